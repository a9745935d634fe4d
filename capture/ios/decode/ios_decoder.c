#include "capture/ios/decode/ios_decoder.h"

#include <errno.h>
#include <stdlib.h>

#include "capture/ios/decode/signposts.h"
#include "capture/ios/wire/bplist.h"
#include "capture/ios/wire/keyed_archive.h"
#include "model/readings.h"

#define SERVICE(name) "com.apple.instruments.server.services." name

/* An answer within this time proves that no backlog stood before it. */
#define PROMPT_NS (250 * NS_PER_MS)

struct ios_decoder {
    struct event_sink sink;
    struct ios_observer observer;
    struct dtx_parser from_phone;
    struct dtx_parser to_phone;
    struct value_arena arena;
    int64_t mono_ns;
    int64_t wall_ns;
    int64_t asked_mono_ns; /* When deviceinfo was last called. */
    bool is_time_asked;
    bool awaits_description; /* Of an app that this chunk has shown in front. The host gives it before it reads on. */

    bool sees_host;
    bool is_greeted;
    bool offers[IOS_SERVICE_COUNT];
    int64_t channels[IOS_SERVICE_COUNT]; /* 0 for none. */

    struct clocks clocks;
    struct foreground foreground;
    struct timeline timeline;
    struct app_health health;
    struct tap tap;
    struct samples samples;
    struct gpu_counters counters;
};

struct call {
    struct bytes selector;
    struct dtx_argument arguments[DTX_ARGUMENTS_MAX]; /* Null past the last. */
};

const char *ios_service_name(enum ios_service service)
{
    static const char *const names[IOS_SERVICE_COUNT] = {
        SERVICE("deviceinfo"),      SERVICE("mobilenotifications"), SERVICE("activitytracetap"),
        SERVICE("graphics.opengl"), SERVICE("sysmontap"),           SERVICE("gpu"),
    };

    return names[service];
}

static bool is_on(const struct ios_decoder *decoder, const struct dtx_address *address, enum ios_service service)
{
    return address->channel != 0 && llabs(address->channel) == decoder->channels[service];
}

static void assign_channel(struct ios_decoder *decoder, enum ios_service service, int64_t code)
{
    if (decoder->channels[service] == code)
        return;
    decoder->channels[service] = code;
    if (service == IOS_ACTIVITY_TAP)
        tap_start(&decoder->tap);
    if (service == IOS_DEVICE_INFO && !decoder->foreground.is_known)
        foreground_notice(&decoder->foreground,
                          &(struct cue){.app.since_ns = UNKNOWN, .came_mono_ns = decoder->mono_ns});
}

/* Whether a message belongs to `service`. Without the host's side, one that `looks_like` it settles that. */
static bool belongs(struct ios_decoder *decoder, const struct dtx_message *message, enum ios_service service,
                    bool looks_like)
{
    if (looks_like && !decoder->sees_host)
        assign_channel(decoder, service, llabs(message->address.channel));
    return is_on(decoder, &message->address, service);
}

static void take_damage(void *context, enum loss loss, const struct dtx_address *address)
{
    struct ios_decoder *decoder = context;

    event_emit_loss(decoder->sink, loss, 1, NULL);
    if (decoder->channels[IOS_ACTIVITY_TAP] != 0 && (!address || is_on(decoder, address, IOS_ACTIVITY_TAP)))
        tap_break(&decoder->tap);
}

static bool report_archive(struct ios_decoder *decoder, const struct dtx_message *message, int status,
                           const struct error *err)
{
    if (status >= 0)
        return true;
    event_emit_loss(decoder->sink, status == -E2BIG ? LOSS_ARCHIVE_TOO_LARGE : LOSS_ARCHIVE_DAMAGED, 1, err->message);
    if (is_on(decoder, &message->address, IOS_ACTIVITY_TAP))
        timeline_doubt(&decoder->timeline);
    return false;
}

static bool unarchive(struct ios_decoder *decoder, const struct dtx_message *message, struct value *object)
{
    struct error err;

    return report_archive(decoder, message, keyed_archive_decode(message->payload, &decoder->arena, object, &err),
                          &err);
}

static bool read_call(struct ios_decoder *decoder, const struct dtx_message *message, struct call *call)
{
    struct value selector;
    struct error err;

    *call = (struct call){0};
    if (!unarchive(decoder, message, &selector))
        return false;
    call->selector = value_text(&selector);
    return report_archive(decoder, message,
                          dtx_read_arguments(message->arguments, &decoder->arena, call->arguments, &err), &err);
}

static void take_capabilities(struct ios_decoder *decoder, const struct value *capabilities)
{
    decoder->is_greeted = true;
    for (enum ios_service service = 0; service < IOS_SERVICE_COUNT; service++)
        decoder->offers[service] = value_get(capabilities, ios_service_name(service)) != NULL;
    clocks_set_timebase(&decoder->clocks,
                        value_integer(value_get(capabilities, "com.apple.instruments.target.mtb.numer")),
                        value_integer(value_get(capabilities, "com.apple.instruments.target.mtb.denom")));
}

static void take_app_state(struct ios_decoder *decoder, const struct value *state)
{
    struct clocks *clocks = &decoder->clocks;
    const int64_t reading_ns = clocks_ticks_to_ns(clocks, value_integer(value_get(state, "mach_absolute_time")));
    const bool can_place = is_known(clocks->offsets_ns[PHONE_CLOCK_ABSOLUTE]);
    const int64_t time_ns = can_place ? clocks_place(clocks, PHONE_CLOCK_ABSOLUTE, reading_ns) : UNKNOWN;
    struct cue cue;

    if (!cue_read(state, &cue))
        return;
    cue.app.since_ns = is_known(time_ns) ? time_ns : clocks->now_ns;
    cue.came_mono_ns = decoder->mono_ns;
    health_notice(&decoder->health, &cue);
    if (decoder->sees_host && decoder->channels[IOS_DEVICE_INFO] == 0)
        foreground_stop_waiting(&decoder->foreground);
}

static void take_call(struct ios_decoder *decoder, const struct dtx_message *message)
{
    struct call call;

    if (!read_call(decoder, message, &call))
        return;
    if (bytes_is(call.selector, "_notifyOfPublishedCapabilities:"))
        take_capabilities(decoder, &call.arguments[0].value);
    else if (bytes_is(call.selector, "applicationStateNotification:"))
        take_app_state(decoder, &call.arguments[0].value);
}

static void take_reply(struct ios_decoder *decoder, const struct dtx_message *message, const struct value *object)
{
    const bool is_info = is_on(decoder, &message->address, IOS_DEVICE_INFO);
    const int64_t waited_ns = known_difference(decoder->mono_ns, decoder->asked_mono_ns);

    if (is_info && waited_ns >= 0 && waited_ns < PROMPT_NS)
        clocks_renew_pairing(&decoder->clocks);
    if (foreground_is_list(object)) {
        if (!decoder->sees_host)
            health_list_asked(&decoder->health);
        health_take_list(&decoder->health, object);
        decoder->awaits_description = decoder->health.has_looked && health_needs(&decoder->health).stranger;
    } else if (is_info && !decoder->is_time_asked) { /* The list is refused. */
        foreground_stop_waiting(&decoder->foreground);
    } else if (is_info && decoder->channels[IOS_SYSMON_TAP] != 0) {
        samples_take_time(&decoder->samples, object);
    } else if (is_on(decoder, &message->address, IOS_GPU) && value_is(value_at(object, 0), VALUE_ARRAY)) {
        for (size_t i = 0; i < value_length(object); i++)
            gpu_counters_take(&decoder->counters, value_at(object, i), &decoder->clocks, decoder->mono_ns);
    }
}

/* These two give false for a message that means nothing to us. */
static bool take_object(struct ios_decoder *decoder, const struct dtx_message *message, const struct value *object)
{
    const struct value *control = tap_control(object);

    if (control) {
        if (belongs(decoder, message, IOS_ACTIVITY_TAP,
                    tap_is_time_mapping(control) || bytes_is(value_class(object), "DTActivityTraceTapMessage")))
            tap_take_control(&decoder->tap, control);
    } else if (samples_is_gauge(object)) {
        samples_take_gauge(&decoder->samples, object);
    } else if (belongs(decoder, message, IOS_GPU, gpu_counters_is_schema(object))) {
        gpu_counters_take(&decoder->counters, object, &decoder->clocks, decoder->mono_ns);
    } else {
        return samples_take_system(&decoder->samples, object);
    }
    return true;
}

static bool take_data(struct ios_decoder *decoder, const struct dtx_message *message)
{
    struct value object;

    if (belongs(decoder, message, IOS_ACTIVITY_TAP, activity_starts_with_reset(message->payload))) {
        tap_take_data(&decoder->tap, message->payload);
        return true;
    }
    if (bytes_starts_with(message->payload, BPLIST_MAGIC))
        return !unarchive(decoder, message, &object) || take_object(decoder, message, &object);
    return decoder->sees_host; /* Then it is the tail of a tap that the host has replaced. */
}

/* The host's wall clock when the phone's read its newest time, however late that has arrived. */
static int64_t host_wall_ns(struct ios_decoder *decoder)
{
    const int64_t wall_ns = known_difference(decoder->wall_ns, clocks_take_arrival(&decoder->clocks, decoder->mono_ns));

    return wall_ns >= 0 ? wall_ns : UNKNOWN;
}

/* On the host's clock where there is one, by which a backlog takes no time. */
static bool list_is_overdue(const struct ios_decoder *decoder)
{
    const struct cue *oldest = &decoder->foreground.cues[0];
    const int64_t waited_ns = is_known(decoder->mono_ns)
                                  ? known_difference(decoder->mono_ns, oldest->came_mono_ns)
                                  : known_difference(decoder->clocks.now_ns, oldest->app.since_ns);

    return decoder->foreground.cue_count > 0 && (!is_known(waited_ns) || waited_ns > PROCESS_LIST_WAIT_S * NS_PER_S);
}

static void release(struct ios_decoder *decoder)
{
    const int64_t wall_ns = host_wall_ns(decoder);

    event_emit_loss(decoder->sink, LOSS_APP_SWITCHES_OVER_LIMIT, decoder->foreground.changes_lost, NULL);
    decoder->foreground.changes_lost = 0;
    gpu_counters_check_freshness(&decoder->counters, decoder->clocks.now_ns, decoder->mono_ns);
    if (list_is_overdue(decoder))
        timeline_stop_waiting(&decoder->timeline);
    if (!decoder->awaits_description)
        timeline_release(&decoder->timeline, wall_ns);
}

static void take_phone_message(void *context, const struct dtx_message *message)
{
    struct ios_decoder *decoder = context;
    const bool is_archive = (message->type == DTX_OBJECT || message->type == DTX_ERROR) && message->payload.size > 0;
    struct value object;
    bool is_understood = true;

    decoder->arena.used = 0;
    const bool has_object = is_archive && unarchive(decoder, message, &object);
    if (message->type == DTX_CALL)
        take_call(decoder, message);
    else if (has_object && message->address.conversation > 0)
        take_reply(decoder, message, &object);
    else if (has_object)
        is_understood = take_object(decoder, message, &object);
    else if (message->type == DTX_DATA || message->type == DTX_COMPRESSED)
        is_understood = take_data(decoder, message);
    event_emit_loss(decoder->sink, LOSS_DTX_UNKNOWN_MESSAGE, !is_understood, NULL);
    release(decoder);
    if (decoder->observer.see)
        decoder->observer.see(decoder->observer.context, message, has_object ? &object : NULL);
}

static void take_host_message(void *context, const struct dtx_message *message)
{
    struct ios_decoder *decoder = context;
    struct call call;

    decoder->sees_host = true;
    decoder->arena.used = 0;
    if (message->type != DTX_CALL || !read_call(decoder, message, &call))
        return;
    if (bytes_is(call.selector, "_requestChannelWithCode:identifier:")) {
        for (enum ios_service service = 0; service < IOS_SERVICE_COUNT; service++)
            if (bytes_is(value_text(&call.arguments[1].value), ios_service_name(service)))
                assign_channel(decoder, service, value_integer(&call.arguments[0].value));
    } else if (is_on(decoder, &message->address, IOS_DEVICE_INFO)) {
        decoder->asked_mono_ns = decoder->mono_ns;
        decoder->is_time_asked = bytes_is(call.selector, "machTimeInfo");
        if (bytes_is(call.selector, "runningProcesses"))
            health_list_asked(&decoder->health);
    } else if (bytes_is(call.selector, "setConfig:") && is_on(decoder, &message->address, IOS_SYSMON_TAP)) {
        samples_configure_system(&decoder->samples, &call.arguments[0].value);
    } else if (bytes_is(call.selector, "startCollectingCounters")) {
        gpu_counters_started(&decoder->counters, decoder->clocks.now_ns);
    } else if (bytes_is(call.selector, "flushRemainingData")) {
        gpu_counters_tell_shapes(&decoder->counters, decoder->clocks.now_ns);
    }
}

struct ios_decoder *ios_decoder_new(struct event_sink sink, struct ios_observer observer)
{
    struct ios_decoder *decoder = calloc(1, sizeof(*decoder));

    if (!decoder)
        return NULL;
    decoder->sink = sink;
    decoder->observer = observer;
    decoder->mono_ns = decoder->wall_ns = decoder->asked_mono_ns = UNKNOWN;
    decoder->counters.sink = sink;
    dtx_parser_init(&decoder->from_phone, (struct dtx_handler){take_phone_message, take_damage, decoder});
    dtx_parser_init(&decoder->to_phone, (struct dtx_handler){take_host_message, take_damage, decoder});
    clocks_init(&decoder->clocks);
    timeline_init(&decoder->timeline, &decoder->clocks, &decoder->foreground, health_sink(&decoder->health));
    if (!samples_init(&decoder->samples, &decoder->timeline, &decoder->health) ||
        !health_init(&decoder->health, &decoder->timeline, &decoder->foreground, sink) ||
        !value_arena_init(&decoder->arena, ARCHIVE_ARENA_SIZE) ||
        !tap_init(&decoder->tap, &decoder->timeline, &decoder->health)) {
        ios_decoder_free(decoder);
        return NULL;
    }
    return decoder;
}

void ios_decoder_free(struct ios_decoder *decoder)
{
    if (!decoder)
        return;
    dtx_parser_done(&decoder->from_phone);
    dtx_parser_done(&decoder->to_phone);
    value_arena_done(&decoder->arena);
    health_done(&decoder->health);
    samples_done(&decoder->samples);
    tap_done(&decoder->tap);
    free(decoder);
}

static void take_battery(struct ios_decoder *decoder, struct bytes content)
{
    const int64_t now_ns = decoder->clocks.now_ns;
    uint64_t percent = 0;
    uint64_t hundredths = 0;

    if (!is_known(now_ns) || !bytes_take_le(&content, 4, &percent) || !bytes_take_le(&content, 4, &hundredths))
        return;
    if ((int32_t)percent != INT32_MIN)
        timeline_take_gauge(&decoder->timeline, now_ns, GAUGE_BATTERY_PERCENT, (int32_t)percent);
    if ((int32_t)hundredths != INT32_MIN)
        timeline_take_gauge(&decoder->timeline, now_ns, GAUGE_BATTERY_CELSIUS, (int32_t)hundredths / 100.0);
}

void ios_decoder_take(struct ios_decoder *decoder, const struct chunk *chunk)
{
    decoder->mono_ns = chunk->mono_ns;
    decoder->wall_ns = chunk->wall_ns;
    decoder->awaits_description = false;
    if (chunk->kind == CHUNK_FROM_PHONE)
        dtx_parser_feed(&decoder->from_phone, chunk->content);
    else if (chunk->kind == CHUNK_TO_PHONE)
        dtx_parser_feed(&decoder->to_phone, chunk->content);
    else if (chunk->kind == CHUNK_BATTERY)
        take_battery(decoder, chunk->content);
    else if (chunk->kind == CHUNK_REPORT)
        health_take_report(&decoder->health, chunk->content);
    else if (chunk->kind == CHUNK_LOOK)
        health_take_look(&decoder->health, chunk->content);
    else if (chunk->kind == CHUNK_APP)
        health_take_app(&decoder->health, chunk->content);
    else if (chunk->kind == CHUNK_SAMPLED)
        samples_take_rows(&decoder->samples, chunk);
}

void ios_decoder_finish(struct ios_decoder *decoder)
{
    event_emit_loss(decoder->sink, LOSS_DTX_CUT_SHORT, dtx_parser_is_mid_message(&decoder->from_phone),
                    "the stream ends in the middle of a message, which is left out");
    gpu_counters_tell_shapes(&decoder->counters, decoder->clocks.now_ns);
    timeline_finish(&decoder->timeline, host_wall_ns(decoder));
}

struct ios_progress ios_decoder_progress(const struct ios_decoder *decoder)
{
    const struct timeline *timeline = &decoder->timeline;
    struct ios_progress progress = {
        .is_greeted = decoder->is_greeted,
        .timebase_numerator = decoder->clocks.numerator,
        .timebase_denominator = decoder->clocks.denominator,
        .now_ns = decoder->clocks.now_ns,
        .source = timeline->source,
        .frames_flow = timeline->frames_flow,
        .frames_are_overdue = timeline->frames_flow && timeline->unmatched_samples > TIMELINE_UNMATCHED_MAX,
        .has_unknown_layout = decoder->tap.has_unknown_layout,
        .tap_refusal = decoder->tap.refusal,
        .needs_new_tap = decoder->tap.is_broken,
        .needs_process_list = decoder->foreground.needs_list,
        .awaits_process_list = decoder->foreground.cue_count > 0,
        .awaits_first_list = decoder->foreground.cue_count > 0 && !decoder->foreground.is_known,
        .gpu_state = decoder->counters.state,
        .health = health_needs(&decoder->health),
    };

    memcpy(progress.offers, decoder->offers, sizeof(progress.offers));
    return progress;
}

struct ios_inside ios_decoder_inside(struct ios_decoder *decoder)
{
    return (struct ios_inside){dtx_parser_is_mid_message(&decoder->from_phone), &decoder->clocks, decoder->tap.activity,
                               (int32_t)(decoder->channels[IOS_ACTIVITY_TAP] & INT32_MAX), &decoder->samples};
}
