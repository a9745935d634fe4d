#include "capture/ios/live/session.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/ios/live/battery.h"
#include "capture/ios/live/counters.h"
#include "capture/ios/live/sources.h"

#define LIST_PERIOD_NS (10 * NS_PER_S) /* The process list is 80 KB. */
#define LIST_PERIOD_UNNOTIFIED_NS (2 * NS_PER_S)
#define LIST_PAUSE_NS (100 * NS_PER_MS)
#define BATTERY_PERIOD_NS (10 * NS_PER_S) /* On the phone's clock. */
#define BATTERY_RETRY_NS (60 * NS_PER_S)
#define TAP_PAUSE_MAX_NS (300 * NS_PER_S)

enum { RANK_GAUGE = 1, RANK_SIGNPOSTS = 2, SILENCES_WITHOUT_SAMPLES = 6, RETRIES_OF_A_SOUND_TAP = 10 };

/* Times are on the host's monotonic clock unless named otherwise. */
struct session {
    struct phone *phone;
    struct instruments instruments;
    struct counters counters;
    struct stream battery_relay;
    int32_t channels[IOS_SERVICE_COUNT];
    bool has_started[IOS_SERVICE_COUNT];

    int64_t listed_ns;
    int64_t flushed_ns;
    int64_t tap_started_ns;
    int64_t tap_pause_ns;
    int64_t battery_allowed_ns;
    int64_t battery_due_phone_ns;
    int64_t sampled_ns;
    int64_t sampled_phone_ns;
};

static const struct source {
    enum ios_service service;
    const char *subject; /* Of the note on its refusal. */
    source_start *start;
    const char *stop_selector;
} SOURCES[] = {
    {IOS_DEVICE_INFO, "foreground", start_device_info, NULL},
    {IOS_NOTIFICATIONS, "app_switches", start_app_notifications, NULL},
    {IOS_ACTIVITY_TAP, "signposts", start_signposts, "stop"},
    {IOS_GRAPHICS, "graphics_gauge", start_graphics_gauge, "stopSampling"},
    {IOS_SYSMON_TAP, "app_cpu_and_memory", start_system_samples, "stop"},
};

/* A refusal costs one source, and becomes a note. */
static int tolerate(struct session *session, const char *subject, int code, const struct error *err)
{
    if (code == CALL_REFUSED)
        live_status_note(&session->phone->status, subject, err->message);
    return code == CALL_REFUSED ? 0 : code;
}

static int call(struct session *session, enum ios_service service, const char *selector, struct error *err)
{
    const struct call request = {.channel = session->channels[service], .selector = selector};

    return session->has_started[service] ? instruments_call(&session->instruments, &request, err) : 0;
}

static int list_processes(struct session *session, struct error *err)
{
    const int code = call(session, IOS_DEVICE_INFO, "runningProcesses", err);

    session->listed_ns = clock_mono_ns();
    return tolerate(session, "foreground", code, err);
}

static int start_sources(struct session *session, struct error *err)
{
    const struct ios_settings *settings = session->phone->settings;
    int code = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(SOURCES) && code == 0; i++) {
        const struct source *source = &SOURCES[i];

        if (source->service == IOS_SYSMON_TAP && !settings->context)
            continue;
        code = source->start(&session->instruments, &session->channels[source->service], err);
        session->has_started[source->service] = code == 0;
        code = tolerate(session, source->subject, code, err);
        if (code == 0 && source->service == IOS_NOTIFICATIONS) /* The first frames need to know who is in front. */
            code = list_processes(session, err);
    }
    session->tap_started_ns = session->flushed_ns = session->sampled_ns = clock_mono_ns();
    if (code == 0 && settings->gpu_counters &&
        (code = counters_open(&session->counters, &session->instruments, err)) == 0)
        code = counters_start(&session->counters, &session->instruments, err);
    return tolerate(session, "gpu_counters", code, err);
}

/* Whatever fails here, closing the connection ends it on the phone too. */
static void stop_sources(struct session *session)
{
    struct instruments *instruments = &session->instruments;
    struct error ignored;
    int code = counters_stop(&session->counters, instruments, &ignored);

    for (size_t i = ARRAY_LENGTH(SOURCES); i > 0 && code == 0; i--)
        if (SOURCES[i - 1].stop_selector)
            code = call(session, SOURCES[i - 1].service, SOURCES[i - 1].stop_selector, &ignored);
    const int64_t deadline_ns = clock_mono_ns() + LIVE_DRAIN_NS / 3;
    while (code == 0 && session->has_started[IOS_ACTIVITY_TAP] &&
           instruments->stopped_tap != session->channels[IOS_ACTIVITY_TAP] && clock_mono_ns() < deadline_ns)
        code = instruments_pump(instruments, deadline_ns, &ignored);
}

/* A tap that keeps breaking is replaced ever more slowly. */
static int replace_tap(struct session *session, int64_t now_ns, struct error *err)
{
    const int64_t retry_ns = session->phone->settings->retry_ns;
    const int64_t age_ns = now_ns - session->tap_started_ns;
    int32_t *channel = &session->channels[IOS_ACTIVITY_TAP];

    if (!session->has_started[IOS_ACTIVITY_TAP] || age_ns < session->tap_pause_ns)
        return 0;
    const bool has_lasted = age_ns > session->tap_pause_ns + RETRIES_OF_A_SOUND_TAP * retry_ns;
    session->tap_pause_ns = max_i64(retry_ns, has_lasted ? 0 : min_i64(2 * session->tap_pause_ns, TAP_PAUSE_MAX_NS));
    session->tap_started_ns = now_ns;
    int code = *channel != 0 ? call(session, IOS_ACTIVITY_TAP, "stop", err) : 0;
    if (code == 0 || code == CALL_REFUSED)
        code = instruments_close_channel(&session->instruments, channel, err);
    if (code == 0)
        code = start_signposts(&session->instruments, channel, err);
    return tolerate(session, "signposts", code, err);
}

static int flush_counters(struct session *session, int64_t now_ns, struct error *err)
{
    if (!session->counters.is_collecting || now_ns - session->flushed_ns < COUNTERS_FLUSH_PERIOD_NS)
        return 0;
    session->flushed_ns = now_ns;
    int code = counters_stop(&session->counters, &session->instruments, err);
    if (code == 0)
        code = counters_start(&session->counters, &session->instruments, err);
    return tolerate(session, "gpu_counters", code, err);
}

static void read_battery(struct session *session, int64_t phone_ns, int64_t now_ns)
{
    struct live_status *status = &session->phone->status;
    struct buffer reading = {.limit = BATTERY_READING_SIZE};
    const bool was_open = session->battery_relay.type != NULL;
    struct error err;

    if (!session->phone->settings->context || phone_ns < session->battery_due_phone_ns ||
        now_ns < session->battery_allowed_ns)
        return;
    const int code = battery_read(session->phone, &session->battery_relay, &reading, &err);
    const bool gives_up = code < 0 && !was_open; /* A relay that had closed meanwhile is simply opened again. */
    instruments_note(&session->instruments, CHUNK_BATTERY, buffer_bytes(&reading));
    buffer_done(&reading);
    live_status_note(status, "battery", gives_up ? err.message : NULL);
    status->problem = (struct phone_problem){0}; /* A lock that keeps the relay shut does not stop the capture. */
    session->battery_due_phone_ns = code == 0 ? phone_ns + BATTERY_PERIOD_NS : phone_ns;
    session->battery_allowed_ns = clock_mono_ns() + (gives_up ? BATTERY_RETRY_NS : NS_PER_S);
}

static const char *signpost_note(const struct ios_progress *progress)
{
    if (progress->has_unknown_layout)
        return "the phone logs frames in a layout that jankd does not know; please send us a recording";
    if (progress->tap_refusal[0] && !progress->frames_flow)
        return progress->tap_refusal;
    if (progress->source == SOURCE_GRAPHICS_GAUGE || progress->frames_are_overdue)
        return "the graphics gauge shows drawing, but no frame signposts come";
    return NULL;
}

static void report(struct session *session, const struct ios_progress *progress)
{
    struct live_status *status = &session->phone->status;
    const bool uses_gauge = progress->source == SOURCE_GRAPHICS_GAUGE;
    char text[PHONE_SENTENCE_MAX];

    if (progress->source == SOURCE_NONE)
        return;
    status->state = LIVE_CAPTURING;
    status->problem = (struct phone_problem){0};
    memset(status->rung, 0, sizeof status->rung);
    text_copy(status->rung, sizeof status->rung, uses_gauge ? "graphics_gauge" : "signposts");
    status->rank = uses_gauge ? RANK_GAUGE : progress->frames_flow ? RANK_SIGNPOSTS : 0;
    if (session->has_started[IOS_ACTIVITY_TAP])
        live_status_note(status, "signposts", signpost_note(progress));
    if (session->counters.is_collecting) {
        text_format(text, sizeof text, "experimental: %s", gpu_state_name(progress->gpu_state));
        live_status_note(status, "gpu_counters", text);
    }
    live_report(session->phone->live, status);
}

/* The list also serves as a ping, for a connection on which nothing else comes. */
static int64_t list_due_ns(const struct session *session, const struct ios_progress *progress)
{
    const int64_t period_ns = progress->needs_process_list              ? LIST_PAUSE_NS
                              : session->has_started[IOS_NOTIFICATIONS] ? LIST_PERIOD_NS
                                                                        : LIST_PERIOD_UNNOTIFIED_NS;
    const int64_t ping_ns =
        max_i64(session->instruments.heard_mono_ns, session->listed_ns) + session->phone->settings->silence_ns / 2;

    return min_i64(session->listed_ns + period_ns, ping_ns);
}

static int step(struct session *session, struct error *err)
{
    const struct ios_progress progress = ios_decoder_progress(session->instruments.decoder);
    const int64_t now_ns = clock_mono_ns();
    int code = 0;

    report(session, &progress);
    if (progress.now_ns > session->sampled_phone_ns) {
        session->sampled_phone_ns = progress.now_ns;
        session->sampled_ns = now_ns;
        read_battery(session, progress.now_ns, now_ns);
    } else if (now_ns - session->sampled_ns > SILENCES_WITHOUT_SAMPLES * session->phone->settings->silence_ns) {
        return error_set(err, -ETIMEDOUT, "the phone answers, but sends no samples");
    }
    if (now_ns >= list_due_ns(session, &progress))
        return list_processes(session, err);
    if (progress.needs_new_tap || progress.frames_are_overdue)
        code = replace_tap(session, now_ns, err);
    if (code == 0)
        code = flush_counters(session, now_ns, err);
    return code < 0 ? code
                    : instruments_pump(&session->instruments,
                                       min_i64(list_due_ns(session, &progress), now_ns + NS_PER_S), err);
}

static void describe(struct session *session, const struct route *route)
{
    struct live_status *status = &session->phone->status;
    char text[PHONE_SENTENCE_MAX];

    text_format(text, sizeof text, "%s, iOS %s (%s), jankd " JANKD_VERSION ", through %s", status->model,
                status->os_version, status->os_build, route->name);
    instruments_note(&session->instruments, CHUNK_DESCRIPTION, bytes_of_text(text));
    status->note_count = 0;
    if (!session->phone->settings->gpu_counters)
        event_emit_fact(session->phone->live->events, UNKNOWN, FACT_GPU_COUNTERS,
                        bytes_of_text(gpu_state_name(GPU_NOT_CAPTURED)));
}

int session_run(struct phone *phone, struct route *route, struct recording *recording, struct error *err)
{
    struct session session = {.phone = phone, .sampled_phone_ns = UNKNOWN};
    int code = instruments_open(&session.instruments, &route->instruments, recording, err);

    if (code == 0) {
        describe(&session, route);
        code = start_sources(&session, err);
    }
    if (code == 0 && !session.has_started[IOS_ACTIVITY_TAP] && !session.has_started[IOS_GRAPHICS])
        code = phone_refuses(phone, DEVICE_UNSUPPORTED,
                             "Instruments offers neither frame signposts nor the graphics gauge",
                             "Mount the developer image made for this iOS version.", err);
    while (code == 0 && !phone->live->stopping && !(recording && recording->is_full))
        code = step(&session, err);
    if (code == 0 || code == -ECANCELED)
        stop_sources(&session);
    stream_close(&session.battery_relay);
    instruments_close(&session.instruments);
    return code < 0 && code != -ECANCELED ? error_wrap(err, code, "Instruments, through %s", route->name) : 0;
}
