#include "agent/cost/probe.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "capture/android/adb/shell.h"
#include "capture/android/live/settings.h"
#include "capture/android/live/traced/consumer.h"

enum { PIDS_MAX = 64 };

static int wait_for(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_mono_ns, bool is_idle)
{
    const struct probe *probe = (const struct probe *)live;

    (void)is_idle;
    while (!*probe->is_interrupted) {
        const int ready = poll(fds, count, (int)(SIGNAL_LOOK_NS / NS_PER_MS));

        if (ready < 0 && errno != EINTR)
            return -errno;
        if (ready > 0 || (ready == 0 && clock_mono_ns() >= deadline_mono_ns))
            return ready;
    }
    return -ECANCELED;
}

int probe_init(struct probe *probe, const struct link_start *start, const volatile sig_atomic_t *is_interrupted,
               struct error *err)
{
    static const struct live_host host = {.wait = wait_for};
    const struct android_settings *settings = (const void *)start->settings;

    *probe = (struct probe){
        .live = {.phone = start->phone, .host = &host}, .adb.live = &probe->live, .is_interrupted = is_interrupted};
    return socket_address_parse(settings->adb, &probe->adb.server, err);
}

/* Appends the path of each daemon's stat file. */
static int find_daemons(struct probe *probe, struct buffer *command, struct error *err)
{
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output;
    size_t count = 0;

    for (size_t user = 0; user < CPU_DAEMON_COUNT; user++)
        script_add(&script, "pidof %s", CPU_USER_NAMES[user]);
    const int code = shell_run(&shell, &probe->adb, &script, &output, err);
    for (size_t user = 0; code == 0 && user < CPU_DAEMON_COUNT; user++) {
        struct bytes pids = bytes_trim(output.of[user]);
        struct bytes word;

        for (; count < PIDS_MAX && bytes_take_part(&pids, ' ', &word) && is_known(parse_pid(word)); count++)
            buffer_printf(command, " /proc/%" PRId64 "/stat", parse_pid(word));
    }
    shell_close(&shell);
    return code;
}

int probe_read_cpu(struct probe *probe, struct cpu_reading *reading, struct error *err)
{
    struct buffer command = {.limit = SCRIPT_MAX};
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output;
    int code = buffer_printf(&command, CPU_COMMAND) ? find_daemons(probe, &command, err)
                                                    : error_set(err, -ENOMEM, "out of memory");
    const size_t times = script_add(&script, "%.*s", (int)command.size, (const char *)command.data);

    if (code == 0 && (code = shell_run(&shell, &probe->adb, &script, &output, err)) == 0) {
        *reading = cpu_reading_parse(output.of[times]);
        if (!is_known(reading->time_ns))
            code = error_set(err, -EBADMSG, "/proc/uptime does not give the phone's clock");
    }
    shell_close(&shell);
    buffer_done(&command);
    return code < 0 ? error_wrap(err, code, "reading the phone's CPU times") : 0;
}

int probe_check_untraced(struct probe *probe, struct error *err)
{
    struct consumer consumer = {0};
    struct traced_state state = {0};
    int code = consumer_open(&consumer, &probe->adb, NULL, err);

    if (code == 0)
        code = consumer_query(&consumer, &state, err);
    consumer_close(&consumer);
    if (code == 0 && state.sessions > 0)
        return error_set(err, -EBUSY, "the phone is being traced");
    return code == -EACCES || code == -ENOSYS ? 0 : code;
}
