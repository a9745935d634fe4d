#include "capture/ios/live/ios_session.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/ios/decode/samples.h"
#include "capture/ios/decode/signposts.h"
#include "capture/ios/live/app_catalog.h"
#include "capture/ios/live/instruments.h"
#include "capture/ios/live/report_folder.h"

#define LIST_PERIOD_NS (10 * NS_PER_S) /* The process list is 80 KB. */
#define LIST_PERIOD_UNTOLD_NS (2 * NS_PER_S)
#define LIST_PAUSE_NS (100 * NS_PER_MS)
#define PING_PERIOD_NS (5 * NS_PER_S)
#define BATTERY_PERIOD_NS (10 * NS_PER_S)          /* On the phone's clock. */
#define BATTERY_PERIOD_IN_RUN_NS (900 * NS_PER_MS) /* So that each second of that clock brings one. */
#define BATTERY_PAUSE_NS (200 * NS_PER_MS)
#define BATTERY_RETRY_NS (60 * NS_PER_S)
#define TAP_PAUSE_MAX_NS (300 * NS_PER_S)
#define COUNTERS_FLUSH_PERIOD_NS (GPU_FRESH_NS / 4)
#define RELAY_SERVICE "com.apple.mobile.diagnostics_relay"
#define LOOK_PERIOD_NS (10 * NS_PER_S) /* For reports of hangs. This and the next are on the phone's clock. */
#define LOOK_PERIOD_AFTER_DEATH_NS (500 * NS_PER_MS)
#define LOOK_RETRY_NS (30 * NS_PER_S)

/* Late frames are logged under a category of their own: without it, exactly those would be lost. */
#define CATEGORY(name) "(category == '" name "')"
#define FRAME_CATEGORIES CATEGORY(SIGNPOST_CATEGORY) " OR " CATEGORY(SIGNPOST_LATE_CATEGORY)
#define RENDER_CATEGORIES CATEGORY(RENDER_CATEGORY) " OR " CATEGORY(RENDER_LATE_CATEGORY)
#define PREDICATE                                                                                                      \
    "((subsystem == '" SIGNPOST_SUBSYSTEM "') AND (" FRAME_CATEGORIES " OR " RENDER_CATEGORIES                         \
    ")) OR ((subsystem == '" HANG_SUBSYSTEM "') AND " CATEGORY(HANG_CATEGORY) ")"

enum { POLLED = 0, TAP_PERIOD_MS = 500, SYSTEM_PERIOD_MS = 1000, TAP_ALL_PROCESSES = -3 };
enum { LIMITER_PROFILE = 3, NO_WINDOW_LIMIT = -1, GPU_ALL_PROCESSES = -1 };
enum { RANK_GAUGE = 1, RANK_SIGNPOSTS = 2, SILENCES_WITHOUT_SAMPLES = 6, RETRIES_OF_A_SOUND_TAP = 10 };

/* Times are on the host's monotonic clock unless named otherwise. */
struct session {
    struct phone *phone;
    struct instruments instruments;
    struct stream battery_relay;
    struct report_folder reports;
    struct buffer catalog;
    int32_t channels[IOS_SERVICE_COUNT];
    bool has_started[IOS_SERVICE_COUNT];
    int64_t gpu_id;
    int64_t gpu_profile;

    bool is_listing;
    int64_t listed_ns;
    int64_t asked_ns; /* For the list or the time. */
    int64_t flushed_ns;
    int64_t tap_started_ns;
    int64_t tap_pause_ns;
    int64_t battery_allowed_ns;
    int64_t battery_read_phone_ns;
    int64_t look_allowed_ns;
    int64_t looked_phone_ns;
    int64_t sampled_ns;
    int64_t sampled_phone_ns;
};

static int open_channel(struct session *session, enum ios_service service, struct error *err)
{
    return instruments_open_channel(&session->instruments, service, &session->channels[service], err);
}

static int call(struct session *session, enum ios_service service, struct call request, struct error *err)
{
    request.channel = session->channels[service];
    return instruments_call(&session->instruments, &request, err);
}

static int call_if_started(struct session *session, enum ios_service service, const char *selector, struct error *err)
{
    return session->has_started[service] ? call(session, service, (struct call){.selector = selector}, err) : 0;
}

static int open_and_call(struct session *session, enum ios_service service, const char *selector, struct value argument,
                         struct error *err)
{
    const int code = open_channel(session, service, err);

    return code < 0
               ? code
               : call(session, service, (struct call){.selector = selector, ARGUMENTS({DTX_ARCHIVE, argument})}, err);
}

static int start_tap(struct session *session, enum ios_service service, struct value config, struct error *err)
{
    int code = open_and_call(session, service, "setConfig:", config, err);

    /* The first sample may be late, and must not be what ties its clock to the others. */
    if (code == 0 && service == IOS_SYSMON_TAP &&
        (code = call_if_started(session, IOS_DEVICE_INFO, "machTimeInfo", err)) == CALL_REFUSED)
        code = 0;
    return code < 0 ? code : call(session, service, (struct call){.selector = "start"}, err);
}

static int start_device_info(struct session *session, struct error *err)
{
    return open_channel(session, IOS_DEVICE_INFO, err);
}

static int start_app_notifications(struct session *session, struct error *err)
{
    return open_and_call(session, IOS_NOTIFICATIONS, "setApplicationStateNotificationsEnabled:", BOOL_VALUE(true), err);
}

static int start_signposts(struct session *session, struct error *err)
{
    const struct ios_progress progress = ios_decoder_progress(session->instruments.decoder);
    const struct value config = DICTIONARY_VALUE(
        PAIR("bm", INTEGER_VALUE(POLLED)), PAIR("ur", INTEGER_VALUE(TAP_PERIOD_MS)),
        PAIR("onlySignposts", BOOL_VALUE(true)), PAIR("signpostsAndLogs", BOOL_VALUE(false)),
        PAIR("targetPID", INTEGER_VALUE(TAP_ALL_PROCESSES)), PAIR("trackExpiredPIDs", BOOL_VALUE(true)),
        PAIR("machTimebaseNumer", INTEGER_VALUE(progress.timebase_numerator)),
        PAIR("machTimebaseDenom", INTEGER_VALUE(progress.timebase_denominator)),
        PAIR("combineDataScope", INTEGER_VALUE(0)), PAIR("pidToInjectCombineDYLIB", INTEGER_VALUE(-1)),
        PAIR("predicate", TEXT_VALUE(PREDICATE)));

    if (progress.timebase_denominator == 0)
        return error_set(err, CALL_REFUSED, "the phone does not publish the rate of its clock");
    return start_tap(session, IOS_ACTIVITY_TAP, config, err);
}

static int start_graphics_gauge(struct session *session, struct error *err)
{
    return open_and_call(session, IOS_GRAPHICS, "startSamplingAtTimeInterval:", INTEGER_VALUE(0), err);
}

static int start_system_samples(struct session *session, struct error *err)
{
    const struct value of_processes =
        ARRAY_VALUE(TEXT_VALUE("pid"), TEXT_VALUE(SYSMON_CPU_ATTRIBUTE), TEXT_VALUE(SYSMON_MEMORY_ATTRIBUTE));
    const struct value of_system = ARRAY_VALUE(TEXT_VALUE("physMemSize"));
    const struct value config = DICTIONARY_VALUE(
        PAIR("bm", INTEGER_VALUE(POLLED)), PAIR("ur", INTEGER_VALUE(SYSTEM_PERIOD_MS)),
        PAIR("sampleInterval", INTEGER_VALUE(SYSTEM_PERIOD_MS * NS_PER_MS)), PAIR("cpuUsage", BOOL_VALUE(true)),
        PAIR("procAttrs", of_processes), PAIR("sysAttrs", of_system));

    return start_tap(session, IOS_SYSMON_TAP, config, err);
}

static void take_gpu_info(void *context, const struct value *gpus)
{
    struct session *session = context;
    const struct value *profiles = value_get(value_at(gpus, 0), "supported-counter-profiles");

    session->gpu_id = value_integer(value_get(value_at(gpus, 0), "accelerator-id"));
    session->gpu_profile = value_integer(value_at(profiles, 0));
    for (size_t i = 0; i < value_length(profiles); i++)
        if (value_integer(value_at(profiles, i)) == LIMITER_PROFILE)
            session->gpu_profile = LIMITER_PROFILE;
}

static int collect_counters(struct session *session, struct error *err)
{
    const struct call configure = {.selector = "configureCounters:counterProfile:interval:windowLimit:tracingPID:",
                                   ARGUMENTS({DTX_INT64, INTEGER_VALUE(session->gpu_id)},
                                             {DTX_INT64, INTEGER_VALUE(session->gpu_profile)},
                                             {DTX_INT64, INTEGER_VALUE(0)}, {DTX_INT64, INTEGER_VALUE(NO_WINDOW_LIMIT)},
                                             {DTX_INT32, INTEGER_VALUE(GPU_ALL_PROCESSES)})};
    const int code = call(session, IOS_GPU, configure, err);

    return code < 0 ? code : call(session, IOS_GPU, (struct call){.selector = "startCollectingCounters"}, err);
}

static int start_counters(struct session *session, struct error *err)
{
    const struct call ask = {.selector = "requestDeviceGPUInfo", .take_reply = take_gpu_info, .context = session};
    int code = open_channel(session, IOS_GPU, err);

    if (code == 0)
        code = call(session, IOS_GPU, ask, err);
    if (code == 0 && (!is_known(session->gpu_id) || !is_known(session->gpu_profile)))
        return error_set(err, CALL_REFUSED, "the phone names no GPU with a counter profile");
    return code < 0 ? code : collect_counters(session, err);
}

/* Each service is started in this order, and stopped in the reverse. Starting may give CALL_REFUSED. */
static const struct source {
    const char *subject; /* Of the note on its refusal. */
    int (*start)(struct session *session, struct error *err);
    const char *stop_selectors[2];
} SOURCES[IOS_SERVICE_COUNT] = {
    [IOS_DEVICE_INFO] = {"foreground", start_device_info, {NULL}},
    [IOS_NOTIFICATIONS] = {"app_switches", start_app_notifications, {NULL}},
    [IOS_ACTIVITY_TAP] = {"signposts", start_signposts, {"stop"}},
    [IOS_GRAPHICS] = {"graphics_gauge", start_graphics_gauge, {"stopSampling"}},
    [IOS_SYSMON_TAP] = {"app_cpu_and_memory", start_system_samples, {"stop"}},
    [IOS_GPU] = {"gpu_counters", start_counters, {"stopCollectingCounters", "flushRemainingData"}},
};

/* A refusal costs one source, and becomes a note. */
static int tolerate(struct session *session, enum ios_service service, int code, const struct error *err)
{
    if (code == CALL_REFUSED)
        live_status_note(&session->phone->status, SOURCES[service].subject, err->message);
    return code == CALL_REFUSED ? 0 : code;
}

static int start_sources(struct session *session, struct error *err)
{
    const struct ios_settings *settings = session->phone->settings;
    int code = 0;

    for (enum ios_service service = 0; service < IOS_SERVICE_COUNT && code == 0; service++) {
        if ((service == IOS_SYSMON_TAP && !settings->context) || (service == IOS_GPU && !settings->gpu_counters))
            continue;
        code = SOURCES[service].start(session, err);
        session->has_started[service] = code == 0;
        code = tolerate(session, service, code, err);
    }
    session->tap_started_ns = session->flushed_ns = session->sampled_ns = clock_mono_ns();
    return code;
}

static int stop_source(struct session *session, enum ios_service service, struct error *err)
{
    const char *const *selectors = SOURCES[service].stop_selectors;
    int code = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(SOURCES[service].stop_selectors) && selectors[i] && code == 0; i++)
        code = call_if_started(session, service, selectors[i], err);
    return code;
}

static bool has_more_to_say(const struct session *session)
{
    const struct instruments *instruments = &session->instruments;

    return (session->has_started[IOS_ACTIVITY_TAP] &&
            instruments->stopped_tap != session->channels[IOS_ACTIVITY_TAP]) ||
           (instruments->open_question != 0 && ios_decoder_progress(instruments->decoder).awaits_process_list);
}

/* Whatever fails here, closing the connection ends it on the phone too. */
static void stop_sources(struct session *session)
{
    struct instruments *instruments = &session->instruments;
    struct error ignored;
    int code = 0;

    for (enum ios_service after = IOS_SERVICE_COUNT; after > 0 && code == 0; after--)
        code = stop_source(session, after - 1, &ignored);
    const int64_t deadline_ns = clock_mono_ns() + LIVE_DRAIN_NS / 3;
    while (code == 0 && has_more_to_say(session) && clock_mono_ns() < deadline_ns)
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
    int code = *channel != 0 ? stop_source(session, IOS_ACTIVITY_TAP, err) : 0;
    if (code == 0 || code == CALL_REFUSED)
        code = instruments_close_channel(&session->instruments, channel, err);
    if (code == 0)
        code = start_signposts(session, err);
    return tolerate(session, IOS_ACTIVITY_TAP, code, err);
}

/* Left alone, a phone sends the GPU's counters in batches that are tens of seconds apart, and so always stale. The
 * reply to a flush brings them sooner. */
static int flush_counters(struct session *session, int64_t now_ns, struct error *err)
{
    if (!session->has_started[IOS_GPU] || now_ns - session->flushed_ns < COUNTERS_FLUSH_PERIOD_NS)
        return 0;
    session->flushed_ns = now_ns;
    int code = stop_source(session, IOS_GPU, err);
    if (code == 0)
        code = collect_counters(session, err);
    session->has_started[IOS_GPU] = code == 0;
    return tolerate(session, IOS_GPU, code, err);
}

static void put_reading(struct buffer *reading, int64_t value, int64_t least, int64_t most)
{
    buffer_append_le(reading, (uint32_t)(value >= least && value <= most ? value : INT32_MIN), 4);
}

/* Some models count capacity in mAh, which a maximum other than 100 shows. */
static int64_t percent_of(plist_t battery)
{
    const int64_t current = plists_integer(battery, "CurrentCapacity");
    const int64_t most = plists_integer(battery, "MaxCapacity");

    return most > 0 && current >= 0 && current <= INT32_MAX ? current * 100 / most : current;
}

/* Opens `relay` if it is closed, and closes it after a failure. Appends the content of a CHUNK_BATTERY. */
static int ask_battery(struct phone *phone, struct stream *relay, struct buffer *reading, struct error *err)
{
    plist_t answer = NULL;
    int code = relay->type ? 0 : lockdown_open_side_service(phone, RELAY_SERVICE, relay, err);

    if (code < 0)
        return code;
    plist_t request = plists_request("Request", "IORegistry");
    plist_dict_set_item(request, "EntryClass", plist_new_string("IOPMPowerSource"));
    code = stream_exchange(relay, FRAMING_LOCKDOWN, request, &answer, err);
    plist_t battery = plists_get(plists_get(answer, "Diagnostics"), "IORegistry");
    if (battery) {
        put_reading(reading, percent_of(battery), 0, 100);
        put_reading(reading, plists_integer(battery, "Temperature"), -4000, 12000);
    } else if (code == 0) {
        code = error_set(err, -ENODATA, "the phone does not describe its battery");
    }
    plist_free(answer);
    if (code < 0)
        stream_close(relay);
    return code;
}

static void read_battery(struct session *session, int64_t phone_ns, int64_t now_ns)
{
    struct live_status *status = &session->phone->status;
    struct buffer reading = {.limit = KIB};
    const int64_t period_ns = session->phone->live->is_in_run ? BATTERY_PERIOD_IN_RUN_NS : BATTERY_PERIOD_NS;
    const bool was_open = session->battery_relay.type != NULL;
    struct error err;

    if (!session->phone->settings->context || phone_ns - period_ns < session->battery_read_phone_ns ||
        now_ns < session->battery_allowed_ns)
        return;
    const int code = ask_battery(session->phone, &session->battery_relay, &reading, &err);
    const bool gives_up = code < 0 && !was_open; /* A relay that had closed meanwhile is simply opened again. */
    instruments_note(&session->instruments, CHUNK_BATTERY, buffer_bytes(&reading));
    buffer_done(&reading);
    live_status_note(status, "battery", gives_up ? err.message : NULL);
    session->battery_read_phone_ns = code == 0 ? phone_ns : UNKNOWN;
    session->battery_allowed_ns = clock_mono_ns() + (gives_up   ? BATTERY_RETRY_NS
                                                     : code < 0 ? NS_PER_S
                                                                : BATTERY_PAUSE_NS);
}

static void note_finding(void *instruments, const struct finding *finding)
{
    struct buffer content = {.limit = KIB};

    health_write_report(&content, finding);
    instruments_note(instruments, CHUNK_REPORT, buffer_bytes(&content));
    buffer_done(&content);
}

static void look_for_reports(struct session *session, const char *unreported_app)
{
    const struct finding_sink sink = {note_finding, &session->instruments};
    struct buffer outcome = {.limit = KIB};
    struct installed_app app;
    struct error err;

    if (unreported_app && unreported_app[0] &&
        app_catalog_find(&session->catalog, session->phone, unreported_app, &app, &err) == 0 && app.executable[0])
        unreported_app = app.executable;
    const int code = report_folder_look(&session->reports, session->phone, unreported_app, sink, &err);

    buffer_append_le(&outcome, code < 0 ? LOOK_FAILED : LOOK_DONE, 4);
    instruments_note(&session->instruments, CHUNK_LOOK, buffer_bytes(&outcome));
    buffer_done(&outcome);
    live_status_note(&session->phone->status, "crash_reports", code < 0 ? err.message : NULL);
    session->look_allowed_ns = code < 0 ? clock_mono_ns() + LOOK_RETRY_NS : 0;
}

static void look_if_due(struct session *session, const struct ios_progress *progress, int64_t now_ns)
{
    const struct health_needs *needs = &progress->health;
    const int64_t period_ns = needs->awaits_report ? LOOK_PERIOD_AFTER_DEATH_NS : LOOK_PERIOD_NS;

    if (!is_known(session->looked_phone_ns))
        session->looked_phone_ns = progress->now_ns;
    if (!needs->unreported_app &&
        (progress->now_ns - session->looked_phone_ns < period_ns || now_ns < session->look_allowed_ns))
        return;
    session->looked_phone_ns = progress->now_ns;
    look_for_reports(session, needs->unreported_app);
}

static void describe_app(struct session *session, const struct front *front)
{
    struct buffer content = {.limit = KIB};
    struct installed_app app;
    struct error err;
    const int code = app_catalog_find(&session->catalog, session->phone, front->name, &app, &err);

    health_write_app(&content, front->pid, app.is_game, app.bundle_id, app.version);
    instruments_note(&session->instruments, CHUNK_APP, buffer_bytes(&content));
    buffer_done(&content);
    live_status_note(&session->phone->status, "games", code < 0 ? err.message : NULL);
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

    if (progress->source == SOURCE_NONE || progress->awaits_first_list)
        return;
    status->state = LIVE_CAPTURING;
    status->problem = (struct phone_problem){0};
    memset(status->rung, 0, sizeof status->rung);
    text_copy(status->rung, sizeof status->rung, uses_gauge ? "graphics_gauge" : "signposts");
    status->rank = uses_gauge ? RANK_GAUGE : progress->frames_flow ? RANK_SIGNPOSTS : 0;
    if (session->has_started[IOS_ACTIVITY_TAP])
        live_status_note(status, "signposts", signpost_note(progress));
    if (session->has_started[IOS_GPU]) {
        text_format(text, sizeof text, "experimental: %s", gpu_state_name(progress->gpu_state));
        live_status_note(status, "gpu_counters", text);
    }
    live_report(session->phone->live, status);
}

/* The list is needed less often where notifications tell of switches, and system samples of deaths. */
static int64_t list_due_ns(const struct session *session, const struct ios_progress *progress)
{
    const bool is_told = session->has_started[IOS_NOTIFICATIONS] && session->has_started[IOS_SYSMON_TAP];

    return session->listed_ns + (progress->needs_process_list ? LIST_PAUSE_NS
                                 : is_told                    ? LIST_PERIOD_NS
                                                              : LIST_PERIOD_UNTOLD_NS);
}

/* Between two lists the time is asked for, which also keeps a connection alive on which nothing else comes. */
static int64_t question_due_ns(const struct session *session, const struct ios_progress *progress)
{
    if (!session->has_started[IOS_DEVICE_INFO] || session->instruments.open_question != 0)
        return INT64_MAX;
    return min_i64(list_due_ns(session, progress),
                   session->asked_ns + min_i64(PING_PERIOD_NS, session->phone->settings->silence_ns / 2));
}

/* The phone takes up to 5 s over a list, so all else goes on meanwhile. */
static int ask_if_due(struct session *session, const struct ios_progress *progress, int64_t now_ns, struct error *err)
{
    struct instruments *instruments = &session->instruments;

    if (instruments->open_question != 0 &&
        now_ns - session->asked_ns > SILENCES_WITHOUT_SAMPLES * session->phone->settings->silence_ns)
        return error_set(err, -ETIMEDOUT, "the phone does not list its processes");
    if (instruments->open_question == 0 && session->is_listing) {
        session->is_listing = false;
        session->listed_ns = now_ns;
        live_status_note(&session->phone->status, SOURCES[IOS_DEVICE_INFO].subject,
                         instruments->was_refused ? "the phone refused runningProcesses" : NULL);
    }
    if (now_ns < question_due_ns(session, progress))
        return 0;
    session->asked_ns = now_ns;
    session->is_listing = now_ns >= list_due_ns(session, progress);
    return instruments_ask(instruments,
                           &(struct call){.channel = session->channels[IOS_DEVICE_INFO],
                                          .selector = session->is_listing ? "runningProcesses" : "machTimeInfo"},
                           err);
}

static int step(struct session *session, struct error *err)
{
    const struct ios_progress progress = ios_decoder_progress(session->instruments.decoder);
    const int64_t now_ns = clock_mono_ns();
    int code = ask_if_due(session, &progress, now_ns, err);

    if (code < 0)
        return code;
    report(session, &progress);
    if (progress.health.stranger)
        describe_app(session, progress.health.stranger);
    if (progress.now_ns > session->sampled_phone_ns) {
        session->sampled_phone_ns = progress.now_ns;
        session->sampled_ns = now_ns;
        read_battery(session, progress.now_ns, now_ns);
        look_if_due(session, &progress, now_ns);
    } else if (now_ns - session->sampled_ns > SILENCES_WITHOUT_SAMPLES * session->phone->settings->silence_ns) {
        return error_set(err, -ETIMEDOUT, "the phone answers, but sends no samples");
    }
    if (progress.needs_new_tap || progress.frames_are_overdue)
        code = replace_tap(session, now_ns, err);
    if (code == 0)
        code = flush_counters(session, now_ns, err);
    return code < 0 ? code
                    : instruments_pump(&session->instruments,
                                       min_i64(question_due_ns(session, &progress), now_ns + NS_PER_S), err);
}

static void describe(struct session *session, const char *route)
{
    struct live_status *status = &session->phone->status;
    char text[PHONE_SENTENCE_MAX];

    text_format(text, sizeof text, "%s, iOS %s (%s), jankd " JANKD_VERSION ", through %s", status->model,
                status->os_version, status->os_build, route);
    instruments_note(&session->instruments, CHUNK_DESCRIPTION, bytes_of_text(text));
    status->note_count = 0;
    if (!session->phone->settings->gpu_counters)
        event_emit_fact(session->phone->live->events, UNKNOWN, FACT_GPU_COUNTERS,
                        bytes_of_text(gpu_state_name(GPU_NOT_CAPTURED)));
}

int session_run(struct phone *phone, struct stream *stream, const char *route, struct error *err)
{
    struct session session = {
        .phone = phone, .sampled_phone_ns = UNKNOWN, .battery_read_phone_ns = UNKNOWN, .looked_phone_ns = UNKNOWN};
    int code = instruments_open(&session.instruments, stream, err);

    if (code == 0) {
        describe(&session, route);
        look_for_reports(&session, NULL); /* Those that are there already are from before the capture. */
        code = start_sources(&session, err);
    }
    if (code == 0 && !session.has_started[IOS_ACTIVITY_TAP] && !session.has_started[IOS_GRAPHICS])
        code = phone_refuses(phone, DEVICE_UNSUPPORTED,
                             "Instruments offers neither frame signposts nor the graphics gauge",
                             "Mount the developer image made for this iOS version.", err);
    while (code == 0 && !phone->live->stopping)
        code = step(&session, err);
    if (code == 0 || code == -ECANCELED)
        stop_sources(&session);
    stream_close(&session.battery_relay);
    report_folder_done(&session.reports);
    buffer_done(&session.catalog);
    instruments_close(&session.instruments);
    return code < 0 && code != -ECANCELED ? error_wrap(err, code, "Instruments, through %s", route) : 0;
}
