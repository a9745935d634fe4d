#include "unit/ios/fake_instruments.h"

#include <stdlib.h>

#include "capture/ios/wire/keyed_archive.h"
#include "unit/support/unit.h"

#define TICKS_PER_MS 24000
#define ABSOLUTE_START_MS INT64_C(1000000)
#define CONTINUOUS_START_MS INT64_C(2400000000)
#define HOST_WALL_START_NS (1800000000 * NS_PER_S)
#define MAPPING_KEY(name) "DTActivityTraceTapDeviceMach" name "Key"

int64_t absolute_ticks(int64_t ms)
{
    return (ABSOLUTE_START_MS + ms) * TICKS_PER_MS;
}

int64_t continuous_ticks(int64_t ms)
{
    return (CONTINUOUS_START_MS + ms) * TICKS_PER_MS;
}

static int ms_of(int64_t time_ns)
{
    return is_known(time_ns) ? (int)(time_ns / NS_PER_MS - CONTINUOUS_START_MS) : -1;
}

static void note_incident(struct fake_phone *phone, const struct incident *incident, int ms)
{
    if (incident->kind == INCIDENT_NONE) {
        assert_true(ms >= phone->clear_ms);
        phone->clear_ms = ms;
        return;
    }
    buffer_printf(&phone->incidents, "%s %s %d ", incident_kinds[incident->kind].name, incident->app, incident->pid);
    if (is_known(incident->since_ns))
        buffer_printf(&phone->incidents, "from %d ", ms_of(incident->since_ns));
    buffer_printf(&phone->incidents, "%sat %d %s\n", incident->is_over ? "over " : "", ms, incident->reason);
}

static void note_event(void *context, const struct event *event)
{
    struct fake_phone *phone = context;
    struct buffer *out = &phone->events;
    const struct source_frame *frame = &event->frame;

    assert_true(!is_known(event->time_ns) || is_valid_time(event->time_ns));
    if (event->type == EVENT_TICK) {
        assert_true(ms_of(event->time_ns) >= phone->tick_ms && event->tick.complete_ns <= event->time_ns);
        phone->tick_ms = ms_of(event->time_ns);
        phone->complete_ms = ms_of(event->tick.complete_ns);
        phone->tick_host_ms = (event->tick.host_wall_ns - HOST_WALL_START_NS) / NS_PER_MS;
    } else if (event->type == EVENT_INCIDENT) {
        note_incident(phone, event->incident, ms_of(event->time_ns));
    } else if (event->type == EVENT_FRAME) {
        assert_int_equal(phone->source, SOURCE_SIGNPOSTS);
        buffer_printf(out, "frame %d-%d '%.*s' %.*s%s%s\n", ms_of(frame->start_ns), ms_of(frame->present_ns),
                      (int)frame->app.size, frame->app.data, (int)frame->layer.size, frame->layer.data,
                      frame->verdict == VERDICT_MISSED ? " late" : "", frame->follows_gap ? " after gap" : "");
        if (frame->stage.stage != CAUSE_NONE)
            buffer_printf(out, "%s %d, usually %d\n", cause_name(frame->stage.stage),
                          (int)(frame->stage.took_ns / NS_PER_MS), (int)(frame->stage.usual_ns / NS_PER_MS));
    } else if (event->type == EVENT_VITAL) {
        if (event->vital->kind == VITAL_CPU)
            buffer_printf(out, "%s ran %d since %d\n", event->vital->app, (int)(event->vital->amount / NS_PER_MS),
                          ms_of(event->vital->since_ns));
    } else if (event->type == EVENT_SOURCE) {
        phone->source = event->source;
    } else if (event->type == EVENT_GAP) {
        buffer_printf(out, "gap %d-%d\n", ms_of(event->gap.start_ns), ms_of(event->time_ns));
    } else if (event->type == EVENT_LOSS) {
        buffer_printf(out, "%s %d\n", loss_name(event->loss.kind), (int)event->loss.count);
    } else if (event->type == EVENT_FACT) {
        buffer_printf(out, "%s=%.*s\n", event->fact.name, (int)event->fact.value.size, event->fact.value.data);
    } else if (strcmp(event->gauge.name, "gpu_sample_hz") != 0) {
        buffer_printf(out, "%s %g at %d\n", event->gauge.name, event->gauge.value, ms_of(event->time_ns));
    }
}

static const char *take_lines(struct buffer *lines)
{
    assert_true(buffer_printf(lines, "%s", ""));
    lines->size = 0;
    return (const char *)lines->data;
}

const char *fake_take_events(struct fake_phone *phone)
{
    return take_lines(&phone->events);
}

const char *fake_take_incidents(struct fake_phone *phone)
{
    return take_lines(&phone->incidents);
}

void fake_chunk(struct fake_phone *phone, enum chunk_kind kind, struct buffer *bytes)
{
    const int64_t host_ns = phone->host_ms * NS_PER_MS;

    assert_false(bytes->overflowed);
    if (kind == CHUNK_FROM_PHONE)
        buffer_append(&phone->sent, bytes->data, bytes->size);
    ios_decoder_take(phone->decoder, &(struct chunk){kind, STREAM_INSTRUMENTS, host_ns, HOST_WALL_START_NS + host_ns,
                                                     buffer_bytes(bytes)});
    buffer_done(bytes);
}

static void call(struct fake_phone *phone, enum chunk_kind kind, int32_t channel, const char *selector,
                 const struct dtx_argument *arguments, size_t count)
{
    struct buffer out = {.limit = MIB};

    dtx_write_call(&out, (struct dtx_address){.channel = channel}, selector, arguments, count);
    fake_chunk(phone, kind, &out);
}

void fake_host_calls(struct fake_phone *phone, int32_t channel, const char *selector, struct value argument)
{
    call(phone, CHUNK_TO_PHONE, channel, selector, &(struct dtx_argument){DTX_ARCHIVE, argument}, 1);
}

void fake_host_opens(struct fake_phone *phone, int32_t channel, enum ios_service service)
{
    const struct dtx_argument arguments[] = {{DTX_INT32, INTEGER_VALUE(channel)},
                                             {DTX_ARCHIVE, TEXT_VALUE(ios_service_name(service))}};

    call(phone, CHUNK_TO_PHONE, 0, "_requestChannelWithCode:identifier:", arguments, 2);
}

static void send_payload(struct fake_phone *phone, int32_t channel, enum dtx_type type, struct buffer *payload)
{
    struct buffer out = {.limit = MIB};

    dtx_write(&out, &(struct dtx_message){{1, channel > 0, channel, false}, type, {0}, buffer_bytes(payload)});
    buffer_done(payload);
    fake_chunk(phone, CHUNK_FROM_PHONE, &out);
}

void fake_object(struct fake_phone *phone, int32_t channel, struct value object)
{
    struct buffer archive = {.limit = MIB};

    keyed_archive_encode(&object, &archive);
    send_payload(phone, channel, channel == -CHANNEL_SYSTEM ? DTX_DATA : DTX_OBJECT, &archive);
}

void fake_tap_control(struct fake_phone *phone, struct value control)
{
    const struct value class_name = TEXT_VALUE("DTTapStatusMessage");
    struct value message = ITEMS_VALUE(VALUE_INSTANCE, PAIR("DTTapMessagePlist", control));

    message.class_name = &class_name;
    fake_object(phone, -CHANNEL_TAP, message);
}

void fake_trace(struct fake_phone *phone, struct buffer *trace)
{
    send_payload(phone, -CHANNEL_TAP, DTX_DATA, trace);
}

void fake_signpost(struct fake_phone *phone, const struct test_signpost *signpost)
{
    struct buffer trace = {.limit = MIB};

    trace_signpost(&trace, signpost);
    fake_trace(phone, &trace);
}

void fake_frame(struct fake_phone *phone, int64_t previous_ms, int64_t present_ms)
{
    const struct value message =
        ARRAY_VALUE(NUMBER_PAIR(continuous_ticks(present_ms - 5)), NUMBER_PAIR(continuous_ticks(present_ms)),
                    NUMBER_PAIR(continuous_ticks(previous_ms)));

    fake_signpost(phone, &(struct test_signpost){"FrameLifetime", "IOMFBServer", "Event",
                                                 "%{signpost.description:begin_time}llu "
                                                 "%{signpost.description:end_time}llu %{name=prev_frame}llu",
                                                 0, present_ms, message});
}

void fake_heartbeat(struct fake_phone *phone, int64_t ms)
{
    fake_tap_control(phone, DICTIONARY_VALUE(PAIR("heart", INTEGER_VALUE(continuous_ticks(ms)))));
}

void fake_gauge(struct fake_phone *phone, int64_t ms, int64_t fps)
{
    fake_object(phone, -CHANNEL_GAUGE,
                DICTIONARY_VALUE(PAIR("XRVideoCardRunTimeStamp", INTEGER_VALUE(ms * 1000)),
                                 PAIR("CoreAnimationFramesPerSecond", INTEGER_VALUE(fps))));
}

void fake_system_sample(struct fake_phone *phone, int64_t ms)
{
    const struct value news = ARRAY_VALUE(INTEGER_VALUE(1), INTEGER_VALUE(2));
    const struct value shop = ARRAY_VALUE(INTEGER_VALUE(4096), {.type = VALUE_REAL, .real = 37.5});
    const struct value rows[] = {INTEGER_VALUE(20), news, INTEGER_VALUE(10), shop};
    const struct value entry =
        DICTIONARY_VALUE(PAIR("StartMachAbsTime", INTEGER_VALUE(absolute_ticks(ms - 1000))),
                         PAIR("EndMachAbsTime", INTEGER_VALUE(absolute_ticks(ms))),
                         PAIR("Processes", value_of_items(VALUE_DICTIONARY, rows,
                                                          phone->is_shop_dead || phone->is_shop_unchanged ? 2 : 4)),
                         PAIR("DeadProcesses", value_of_items(VALUE_ARRAY, &rows[2], phone->is_shop_dead)));

    fake_object(phone, -CHANNEL_SYSTEM, value_of_items(VALUE_ARRAY, &entry, 1));
}

void fake_app_state(struct fake_phone *phone, int64_t ms, int64_t pid, const char *description)
{
    fake_state_of(phone, ms, pid, description, APPS_FOLDER "App.app");
}

void fake_state_of(struct fake_phone *phone, int64_t ms, int64_t pid, const char *description, const char *path)
{
    const struct value app_state = DICTIONARY_VALUE(
        PAIR("pid", INTEGER_VALUE(pid)), PAIR("state_description", TEXT_VALUE(description)),
        PAIR("execName", TEXT_VALUE(path)), PAIR("mach_absolute_time", INTEGER_VALUE(absolute_ticks(ms))));

    call(phone, CHUNK_FROM_PHONE, -CHANNEL_STATES,
         "applicationStateNotification:", &(struct dtx_argument){DTX_ARCHIVE, app_state}, 1);
}

#define PROCESS(pid, path, is_app, is_in_front)                                                                        \
    DICTIONARY_VALUE(PAIR("pid", INTEGER_VALUE(pid)), PAIR("name", TEXT_VALUE(strrchr(path, '/') + 1)),                \
                     PAIR("realAppName", TEXT_VALUE(path)), PAIR("isApplication", BOOL_VALUE(is_app)),                 \
                     PAIR("foregroundRunning", BOOL_VALUE(is_in_front)))

void fake_list_asked(struct fake_phone *phone)
{
    fake_host_calls(phone, CHANNEL_INFO, "runningProcesses", (struct value){0});
}

void fake_list_comes(struct fake_phone *phone, int64_t front_pid, const char *other)
{
    const char *path = other ? other : "/usr/libexec/configd";
    const struct value processes[] = {
        PROCESS(5, "/System/Library/CoreServices/SpringBoard.app/SpringBoard", false, true),
        PROCESS(30, path, other != NULL, other != NULL),
        PROCESS(20, APPS_FOLDER "News.app/News", true, front_pid == 20),
        PROCESS(10, APPS_FOLDER "Shop.app/Shop", true, front_pid == 10)};

    fake_object(phone, CHANNEL_INFO,
                value_of_items(VALUE_ARRAY, processes, ARRAY_LENGTH(processes) - phone->is_shop_dead));
}

void fake_process_list(struct fake_phone *phone, int64_t front_pid)
{
    fake_list_asked(phone);
    fake_list_comes(phone, front_pid, NULL);
}

int fake_phone_start(void **state)
{
    const struct value mapping =
        DICTIONARY_VALUE(PAIR(MAPPING_KEY("AbsoluteTime"), INTEGER_VALUE(absolute_ticks(0))),
                         PAIR(MAPPING_KEY("ContinuousTime"), INTEGER_VALUE(continuous_ticks(0))),
                         PAIR(MAPPING_KEY("TimebaseNumerator"), INTEGER_VALUE(125)),
                         PAIR(MAPPING_KEY("TimebaseDenominator"), INTEGER_VALUE(3)));
    struct fake_phone *phone = malloc(sizeof *phone);
    struct buffer trace = {.limit = MIB};

    *state = phone;
    *phone = (struct fake_phone){.sent.limit = MIB, .events.limit = MIB, .incidents.limit = MIB, .tick_ms = INT32_MIN};
    phone->decoder = ios_decoder_new((struct event_sink){note_event, phone}, (struct ios_observer){0});
    fake_host_opens(phone, CHANNEL_INFO, IOS_DEVICE_INFO);
    fake_process_list(phone, 10);
    fake_host_opens(phone, CHANNEL_TAP, IOS_ACTIVITY_TAP);
    fake_tap_control(phone, DICTIONARY_VALUE(PAIR("status", INTEGER_VALUE(0x90000005)), PAIR("info", mapping)));
    trace_begin(&trace);
    fake_trace(phone, &trace);
    fake_gauge(phone, 0, 0);
    return strcmp(fake_take_events(phone), "foreground_app=Shop\n");
}

int fake_phone_stop(void **state)
{
    struct fake_phone *phone = *state;

    ios_decoder_free(phone->decoder);
    buffer_done(&phone->sent);
    buffer_done(&phone->events);
    buffer_done(&phone->incidents);
    free(phone);
    return 0;
}
