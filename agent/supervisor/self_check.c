#include "agent/supervisor/self_check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/supervisor/state_dir.h"
#include "base/units.h"
#include "transport/mqtt/tls_check.h"

#define DISK_FULL_BYTES ((int64_t)MIB)
#define NS_PER_DAY (86400 * NS_PER_S)
#define EXPIRY_WARNING_NS (30 * NS_PER_DAY)
#define BACKLOG_WARNING_NS (60 * NS_PER_S)

static int64_t resident_bytes(pid_t pid)
{
    char text[128] = "";
    int64_t pages = 0;

    text_format(text, sizeof text, "/proc/%d/statm", (int)pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return UNKNOWN;
    struct bytes fields = bytes_of(text, fread(text, 1, sizeof text, file));
    fclose(file);
    return bytes_skip_past(&fields, " ") && bytes_take_integer(&fields, &pages) ? pages * sysconf(_SC_PAGESIZE)
                                                                                : UNKNOWN;
}

static void measure_disk(const char *path, struct host_use *use)
{
    struct statvfs disk;

    if (statvfs(path, &disk) < 0)
        return;
    use->disk_free_bytes = (int64_t)disk.f_bavail * (int64_t)disk.f_frsize;
    use->disk_bytes = (int64_t)disk.f_blocks * (int64_t)disk.f_frsize;
}

struct host_use self_check_measure(const struct roster *roster)
{
    struct host_use use = HOST_USE_UNKNOWN;

    use.memory_bytes = resident_bytes(getpid());
    use.workers_memory_bytes = is_known(use.memory_bytes) ? 0 : UNKNOWN;
    for (size_t i = 0; i < roster->count && is_known(use.memory_bytes); i++) {
        const struct process *process = roster->entries[i].phone->process;

        if (process) /* One that cannot be read has just ended. */
            use.workers_memory_bytes += max_i64(resident_bytes(process_id(process)), 0);
    }
    measure_disk(roster->rack->config->agent.state_dir, &use);
    return use;
}

static double in_mib(int64_t bytes)
{
    return (double)bytes / (double)MIB;
}

static void check_disk(const struct agent_settings *agent, struct checkup *checkup)
{
    struct host_use use = HOST_USE_UNKNOWN;
    struct error err = {"the size of the state folder's disk cannot be read"};
    char path[PATH_MAX];

    if (state_dir_find_nearest(agent->state_dir, path, &err) == 0)
        measure_disk(path, &use);
    if (!is_known(use.disk_free_bytes)) {
        checkup_add(checkup, "disk", NULL, CHECK_FAILED, err.message,
                    "give it to the user who runs jankd, or change [agent] state_dir");
        return;
    }
    const enum check_verdict if_low = use.disk_free_bytes < DISK_FULL_BYTES ? CHECK_FAILED : CHECK_WARNING;
    checkup_note(checkup, "disk",
                 use.disk_free_bytes < max_i64(agent->outbox_quota_bytes, DISK_FULL_BYTES) ? if_low : CHECK_OK,
                 "free some space, or lower [agent] outbox_quota", "%.0f of %.0f MiB are free for %s",
                 in_mib(use.disk_free_bytes), in_mib(use.disk_bytes), agent->state_dir);
}

static void check_certificate(struct broker_access access, struct checkup *checkup)
{
    static const char fix[] = "replace the files of cert_file and key_file; jankd reads them at its next connect";
    struct error ignored;

    if (broker_access_find_credentials(&access, &ignored) < 0)
        return;
    const int64_t left_ns = known_difference(tls_client_expiry_ns(&access), clock_wall_ns());
    if (is_known(left_ns) && left_ns < 0)
        checkup_add(checkup, "tls", NULL, CHECK_FAILED, "the client certificate has expired", fix);
    else if (is_known(left_ns))
        checkup_note(checkup, "tls", left_ns < EXPIRY_WARNING_NS ? CHECK_WARNING : CHECK_OK, fix,
                     "the client certificate expires in %" PRId64 " days", left_ns / NS_PER_DAY);
}

void self_check_host(const struct config *config, struct checkup *checkup)
{
    const bool is_synchronised = clock_is_synchronised();

    check_disk(&config->agent, checkup);
    checkup_note(checkup, "clock", is_synchronised ? CHECK_OK : CHECK_WARNING,
                 "run an NTP client, as with `timedatectl set-ntp on`; frame times are not affected", "%s",
                 is_synchronised ? "synchronised" : "not synchronised, so the dates of messages may be wrong");
    check_certificate(config->broker.access, checkup);
}

void self_check_finder(size_t platform, const struct phone_problem *problem, struct checkup *checkup)
{
    checkup_add(checkup, platforms[platform].name, NULL, problem->name[0] ? CHECK_FAILED : CHECK_OK,
                problem->name[0] ? problem->reason : "phones can be listed", problem->fix);
}

static enum check_verdict verdict_of(const struct device_state *state)
{
    if (device_state_is(state->state, STATE_PROBLEM))
        return CHECK_FAILED;
    return device_state_is(state->state, STATE_PASSING) || state->detail[0] ? CHECK_WARNING : CHECK_OK;
}

/* `fps` is the live value, or NULL. */
static void check_phone(const char *id, const struct device_state *state, const struct fps_point *fps,
                        struct checkup *checkup)
{
    const enum check_verdict verdict = verdict_of(state);
    const char *usual_fix = verdict == CHECK_FAILED ? "replug or restart the phone, and read jankd's log" : NULL;
    char rate[2 * STATUS_WORD_MAX] = "";
    char detail[STATUS_TEXT_MAX];

    if (fps && strcmp(state->state, DEVICE_CAPTURING) == 0) {
        if (isnan(fps->value))
            text_format(rate, sizeof rate, ", FPS unknown (%s)", fps_quality_name(fps->quality));
        else
            text_format(rate, sizeof rate, ", now %.0f FPS", fps->value);
    }
    text_format(detail, sizeof detail, "%s%s%s%s%s%s", state->state, state->rung[0] ? " via " : "", state->rung, rate,
                state->detail[0] ? ": " : "", state->detail);
    checkup_add(checkup, "phone", id, verdict, detail, state->fix[0] ? state->fix : usual_fix);
}

void self_check_phone(const char *id, const struct device_state *state, struct checkup *checkup)
{
    check_phone(id, state, NULL, checkup);
}

static void check_layer(const char *whose, const struct remote_layer *layer, struct checkup *checkup)
{
    if (layer->error.message[0])
        checkup_note(checkup, "config", CHECK_FAILED, "`jankctl config set` replaces it with one that is checked",
                     "the %s's latest config was refused: %s", whose, layer->error.message);
    else if (layer->version > 0)
        checkup_note(checkup, "config", CHECK_OK, NULL, "the %s's version %" PRIu64 " is in force", whose,
                     layer->version);
}

static void check_store(const struct rack_status *status, struct checkup *checkup)
{
    const uint64_t dropped = losses_get(&status->losses, LOSS_SUMMARIES_DROPPED) +
                             losses_get(&status->losses, LOSS_ALERTS_DROPPED) +
                             losses_get(&status->losses, LOSS_UNSENT_SET_ASIDE);
    const uint64_t set_aside = losses_get(&status->losses, LOSS_STORES_SET_ASIDE);
    const uint64_t put_back = losses_get(&status->losses, LOSS_STORES_PUT_BACK);

    checkup_note(checkup, "store", status->outbox_oldest_ns > BACKLOG_WARNING_NS ? CHECK_WARNING : CHECK_OK,
                 "see to the broker; messages are dropped once the quota is reached",
                 "%" PRId64 " messages are unsent; %.1f of %.1f MiB are in use", status->outbox_unsent,
                 in_mib(status->outbox_bytes), in_mib(status->outbox_quota_bytes));
    if (put_back > 0)
        checkup_note(checkup, "store", CHECK_WARNING, "stop jankd before you delete or restore its state folder",
                     "times that the state folder was deleted or replaced, and the store put back: %" PRIu64, put_back);
    if (dropped > 0 || set_aside > 0)
        checkup_note(checkup, "store", CHECK_WARNING,
                     set_aside > 0 ? "check the disk and the power supply" : "raise [agent] outbox_quota",
                     "so far, unsent messages lost: %" PRIu64 "; corrupt stores set aside: %" PRIu64, dropped,
                     set_aside);
}

static void check_delivery(const struct rack *rack, const struct rack_status *status, bool is_connected,
                           struct checkup *checkup)
{
    const char *if_no_problem = is_connected ? "connected" : "not connected yet";
    const char *problem = rack->folder_problem.message[0] ? "" : status->problem;

    checkup_note(checkup, "broker", is_connected && !problem[0] ? CHECK_OK : CHECK_FAILED,
                 "check [broker] and [agent] rack against the broker's address, certificates and ACL", "%s: %s",
                 rack->config->broker.url, problem[0] ? problem : if_no_problem);
    if (rack->folder_problem.message[0])
        checkup_add(checkup, "store", NULL, CHECK_FAILED, rack->folder_problem.message,
                    "make the folder again for the user who runs jankd, and do not restart jankd before that");
    check_store(status, checkup);
}

void self_check_agent(const struct roster *roster, struct uplink *uplink, const struct config_layers *layers,
                      struct checkup *checkup)
{
    struct rack_status status;
    const bool is_connected = uplink_status(uplink, &status);

    checkup_note(checkup, "agent", status.worker_restarts > 0 ? CHECK_WARNING : CHECK_OK,
                 "jankd's log says which phones' workers failed, and why",
                 "version %s on %s, up %s; worker restarts: %" PRId64, status.version, status.host,
                 units_duration(status.uptime_ns).text, status.worker_restarts);
    if (layers->file_error.message[0])
        checkup_note(checkup, "config", CHECK_FAILED, "put the file right and reload it, or restart jankd",
                     "the last reload was refused: %s", layers->file_error.message);
    check_layer("fleet", &layers->fleet, checkup);
    check_layer("rack", &layers->rack, checkup);
    self_check_host(roster->rack->config, checkup);
    check_delivery(roster->rack, &status, is_connected, checkup);
    if (segment_store_problem(roster->rack->segments)[0])
        checkup_note(checkup, "disk", CHECK_WARNING, "free some space, or see to the keys of [recording]",
                     "recordings are not being written: %s", segment_store_problem(roster->rack->segments));
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        if (roster->platforms[i].discovery.finder)
            self_check_finder(i, &roster->platforms[i].problem, checkup);
    }
    for (size_t i = 0; i < roster->count; i++) {
        const struct rack_phone *phone = roster->entries[i].phone;
        const struct fps_point fps = monitor_live_fps(phone->stream.monitor, rack_now(roster->rack));

        check_phone(phone->id, &phone->state, &fps, checkup);
    }
}
