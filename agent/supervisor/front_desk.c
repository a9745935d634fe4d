#include "agent/supervisor/front_desk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/supervisor/doctor_socket.h"
#include "agent/supervisor/health.h"
#include "base/log.h"
#include "transport/codec/checkup.h"

static bool knows_phone(void *context, const char *device)
{
    const struct front_desk *desk = context;

    return roster_find(desk->roster, device);
}

static bool send_reply(void *context, const char *id, struct bytes reply, bool is_bulk)
{
    const struct front_desk *desk = context;

    return uplink_send_reply(desk->rack->uplink, id, reply, is_bulk);
}

static void count_loss(void *context, enum loss loss)
{
    const struct front_desk *desk = context;

    uplink_count_loss(desk->rack->uplink, loss, 1);
}

static void take_message(void *context, const struct topic *topic, struct bytes payload, bool is_retained)
{
    struct front_desk *desk = context;

    if (desk->rack->stopping)
        return; /* The asker tries again, and so reaches the next run. */
    if (topic->kind == TOPIC_DESIRED)
        reconfigurer_take(&desk->reconfigurer, strcmp(topic->rack, FLEET) == 0 ? ORIGIN_FLEET : ORIGIN_RACK, payload);
    else
        requests_take(desk->rack->requests, topic->kind, payload, is_retained, clock_mono_ns());
}

static struct host_use measure(void *context)
{
    const struct front_desk *desk = context;

    return health_measure(desk->roster);
}

static int hold(void *context, const struct request *request, struct error *err)
{
    const struct front_desk *desk = context;

    return holds_take(&roster_find(desk->roster, request->device)->holds, request, err);
}

static int forget(void *context, const struct request *request, struct error *err)
{
    const struct front_desk *desk = context;
    const int result = roster_forget(desk->roster, request->device, err);

    if (result == 0)
        requests_reply(request->requests, &request->asker, NULL);
    return result;
}

/* NULL when out of memory. The caller frees it. */
static struct checkup *examine(const struct front_desk *desk)
{
    struct checkup *checkup = calloc(1, sizeof *checkup);

    if (checkup)
        health_check_agent(desk->roster, &desk->reconfigurer.layers, checkup);
    return checkup;
}

static int tell_remote_doctor(void *desk, const struct request *request, struct error *err)
{
    struct checkup *checkup = examine(desk);
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    struct arena arena = {0};

    if (!checkup)
        return error_set(err, -ENOMEM, "out of memory");
    reply.doctor = checkup_put(&arena, checkup);
    requests_reply(request->requests, &request->asker, &reply);
    arena_done(&arena);
    free(checkup);
    return 0;
}

/* The answer fits the socket's buffer, so a reader that stalls holds nothing up. */
static int tell_local_doctor(sd_event_source *source, int fd, uint32_t events, void *desk)
{
    const int visitor = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct checkup *checkup = visitor >= 0 ? examine(desk) : NULL;
    struct buffer answer = {.limit = MESSAGE_MAX};
    struct arena arena = {0};

    (void)source, (void)events;
    if (checkup) {
        message_pack(&checkup_put(&arena, checkup)->base, &answer);
        send(visitor, answer.data, answer.size, MSG_NOSIGNAL);
    }
    if (visitor >= 0)
        close(visitor);
    buffer_done(&answer);
    arena_done(&arena);
    free(checkup);
    return 0;
}

static void listen_for_doctor(struct front_desk *desk)
{
    struct error err = {"the event loop has no room"};
    const int fd = doctor_socket_listen(desk->rack->config->agent.state_dir, &err);

    if (fd >= 0 && sd_event_add_io(desk->rack->loop, &desk->doctor_source, fd, EPOLLIN, tell_local_doctor, desk) >= 0) {
        sd_event_source_set_io_fd_own(desk->doctor_source, true);
        return;
    }
    log_warning("jankd doctor will not see that this agent is running: %s", err.message);
    if (fd >= 0)
        close(fd);
}

int front_desk_open(struct front_desk *desk, struct rack *rack, struct roster *roster, const char *config_path,
                    struct error *err)
{
    static const struct request_row rows[] = {
        {"hold", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, hold},
        {"forget", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, forget},
        {"doctor", 0, tell_remote_doctor},
    };
    const struct request_hooks hooks = {knows_phone, send_reply, count_loss, desk};
    struct rack_status status;

    *desk = (struct front_desk){.rack = rack, .roster = roster};
    uplink_status(rack->uplink, &status);
    rack->requests = requests_new(hooks, status.run_id, clock_mono_ns() - status.uptime_ns);
    if (!rack->requests)
        return error_set(err, -ENOMEM, "out of memory");
    uplink_listen(rack->uplink, (struct uplink_listener){take_message, measure, desk});
    requests_serve(rack->requests, rows, ARRAY_LENGTH(rows), desk);
    listen_for_doctor(desk);
    return reconfigurer_open(&desk->reconfigurer, rack, roster, config_path, err);
}

void front_desk_close(struct front_desk *desk)
{
    sd_event_source_disable_unref(desk->doctor_source);
    reconfigurer_close(&desk->reconfigurer);
    if (desk->rack)
        requests_free(desk->rack->requests);
}
