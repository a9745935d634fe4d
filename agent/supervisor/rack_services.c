#include "agent/supervisor/rack_services.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/supervisor/run_requests.h"
#include "agent/supervisor/self_check.h"
#include "agent/supervisor/state_dir.h"
#include "base/log.h"
#include "transport/codec/fields.h"

static bool knows_phone(void *context, const char *device)
{
    const struct rack_services *services = context;

    return roster_find(services->roster, device);
}

static bool send_reply(void *context, const char *id, struct bytes reply, bool is_bulk)
{
    const struct rack_services *services = context;

    return replies_add(uplink_replies(services->uplink), id, reply, is_bulk);
}

static void count_loss(void *context, enum loss loss)
{
    const struct rack_services *services = context;

    outbox_count_loss(services->rack->outbox, loss, 1);
}

static void take_message(void *context, const struct topic *topic, struct bytes payload, bool is_retained)
{
    struct rack_services *services = context;

    if (services->rack->stopping)
        return; /* The asker tries again, and so reaches the next run. */
    if (topic->kind == TOPIC_DESIRED)
        reconfigurer_take(&services->reconfigurer, strcmp(topic->rack, FLEET) == 0 ? ORIGIN_FLEET : ORIGIN_RACK,
                          payload);
    else
        requests_take(services->rack->requests, topic->kind, payload, is_retained, clock_mono_ns());
}

static struct host_use measure(void *context)
{
    const struct rack_services *services = context;

    return self_check_measure(services->roster);
}

static int hold(void *context, const struct request *request, struct error *err)
{
    const struct rack_services *services = context;
    struct holds *holds = &roster_find(services->roster, request->device)->holds;

    /* A run on a phone that is already held is only waiting for it. */
    if (holds->count == 0 && GET_MS((const Jankd__V1__Hold *)request->body, duration_ms) > 0 &&
        run_requests_refuse_if_busy(services->rack->runs, request))
        return 0;
    return holds_take(holds, request, err);
}

static int forget(void *context, const struct request *request, struct error *err)
{
    const struct rack_services *services = context;
    const int result = roster_forget(services->roster, request->device, err);

    if (result == 0)
        requests_reply(request->requests, &request->asker, NULL);
    return result;
}

static int tell_live_fps(void *context, const struct request *request, struct error *err)
{
    const struct rack_services *services = context;
    const struct rack_phone *phone = roster_find(services->roster, request->device);
    Jankd__V1__LiveFps live = live_fps_put(monitor_live_fps(phone->stream.monitor, rack_now(services->rack)));
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;

    (void)err;
    reply.live = &live;
    requests_reply(request->requests, &request->asker, &reply);
    return 0;
}

/* NULL when out of memory. The caller frees it. */
static struct checkup *examine(const struct rack_services *services)
{
    struct checkup *checkup = calloc(1, sizeof *checkup);

    if (checkup)
        self_check_agent(services->roster, services->uplink, &services->reconfigurer.layers, checkup);
    return checkup;
}

static int tell_remote_doctor(void *services, const struct request *request, struct error *err)
{
    struct checkup *checkup = examine(services);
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
static int tell_local_doctor(sd_event_source *source, int fd, uint32_t events, void *services)
{
    const int visitor = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct checkup *checkup = visitor >= 0 ? examine(services) : NULL;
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

void rack_services_listen_for_doctor(struct rack_services *services)
{
    struct error err = {"the event loop has no room"};

    services->doctor_source = sd_event_source_disable_unref(services->doctor_source);
    const int fd = doctor_socket_listen(services->rack->config->agent.state_dir, &err);

    if (fd >= 0 && sd_event_add_io(services->rack->loop, &services->doctor_source, fd, EPOLLIN, tell_local_doctor,
                                   services) >= 0) {
        sd_event_source_set_io_fd_own(services->doctor_source, true);
        return;
    }
    log_warning("jankd doctor will not see that this agent is running: %s", err.message);
    if (fd >= 0)
        close(fd);
}

static void count_recording_loss(void *outbox, enum loss loss, uint64_t count)
{
    outbox_count_loss(outbox, loss, count);
}

static struct phone_recording *recording_at(void *context, size_t index)
{
    const struct roster *roster = context;

    return index < roster->count ? roster->entries[index].phone->stream.recording : NULL;
}

static int open_recordings(struct rack_services *services, struct error *err)
{
    struct rack *rack = services->rack;
    struct recording_settings settings;

    config_resolve(rack->config, &recording_keys, (struct config_subject){0}, &settings);
    const int result =
        segment_store_open(rack->config->agent.state_dir, &settings,
                           (struct segment_store_counter){count_recording_loss, rack->outbox}, &rack->segments, err);
    if (result < 0)
        return result;
    services->recordings = (struct recording_service){rack->segments, recording_at, services->roster};
    recording_service_open(&services->recordings, rack->requests);
    return 0;
}

static const struct device_state *state_of(void *roster, const char *device)
{
    const struct rack_phone *phone = roster_find(roster, device);

    return phone ? &phone->state : NULL;
}

static void take_version_change(void *roster, const char *device, const struct version_change *change)
{
    const struct rack_phone *phone = roster_find(roster, device);

    if (phone)
        monitor_set_version_change(phone->stream.monitor, change);
}

static bool is_recording_kept(void *roster, bool is_run, const char *id)
{
    struct segment_store *segments = ((struct roster *)roster)->rack->segments;
    struct segment_index *index = segment_store_index(segments);
    struct buffer preface = {.limit = 0};
    struct segment first;
    struct pin pin;
    const bool is_kept = index && segment_index_get_pin(index, is_run ? PIN_RUN : PIN_ALERT, id, &pin, &preface) &&
                         segment_index_within(index, pin.device, &pin.stretch, 0, &first, 1) > 0;

    segment_store_check(segments);
    buffer_done(&preface);
    return is_kept;
}

static bool is_run_open(void *roster, const char *id)
{
    const struct run *run = runs_find(((struct roster *)roster)->rack->runs, id);

    return run && run->phase != RUN_DONE;
}

int rack_services_open(struct rack_services *services, struct rack *rack, struct roster *roster, struct uplink *uplink,
                       const char *config_path, struct error *err)
{
    static const struct request_row rows[] = {
        {"hold", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, hold},
        {"forget", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, forget},
        {"live", REQUEST_NEEDS_PHONE, tell_live_fps},
        {"doctor", 0, tell_remote_doctor},
    };
    const struct request_hooks hooks = {knows_phone, send_reply, count_loss, services};
    struct rack_status status;

    *services = (struct rack_services){.rack = rack, .roster = roster, .uplink = uplink};
    uplink_status(uplink, &status);
    rack->requests = requests_new(hooks, status.run_id, clock_mono_ns() - status.uptime_ns);
    if (!rack->requests)
        return error_set(err, -ENOMEM, "out of memory");
    uplink_listen(uplink, (struct uplink_listener){take_message, measure, services});
    requests_serve(rack->requests, rows, ARRAY_LENGTH(rows), services);
    services->history = (struct history_service){
        .history = rack->history, .hooks = {state_of, take_version_change, is_recording_kept, is_run_open, roster}};
    history_service_open(&services->history, rack->requests);
    rack_services_listen_for_doctor(services);
    int result = reconfigurer_open(&services->reconfigurer, rack, roster, uplink, config_path, err);
    if (result == 0)
        result = open_recordings(services, err);
    return result < 0 ? result : run_requests_open(rack, roster, err);
}

void rack_services_close(struct rack_services *services)
{
    sd_event_source_disable_unref(services->doctor_source);
    reconfigurer_close(&services->reconfigurer);
    if (services->rack)
        requests_free(services->rack->requests);
}
