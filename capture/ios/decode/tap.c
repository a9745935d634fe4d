#include "capture/ios/decode/tap.h"

#include "base/text.h"

#define MAPPING_KEY(name) "DTActivityTraceTapDeviceMach" name "Key"

#define STATUS_TIME_MAPPING 0x90000005
#define STATUS_RECORDS_LOST 0x88000064
#define STATUS_BAD_PREDICATE 0x800001F4
#define STATUS_LOGGING_FAILED_FIRST 0x80000384
#define STATUS_LOGGING_FAILED_LAST 0x80000393

static void lose(struct tap *tap, enum loss loss, uint64_t count)
{
    event_emit_loss(tap->timeline->sink, loss, count, NULL);
    timeline_doubt(tap->timeline);
}

static void take_row(void *context, const struct activity_row *row)
{
    struct tap *tap = context;
    struct swap swap;
    const enum signpost_result result = signpost_read(&tap->signposts, row, &swap);

    if (result == SIGNPOST_NO_FRAME)
        return;
    tap->has_unknown_layout = result == SIGNPOST_UNKNOWN_LAYOUT;
    if (tap->has_unknown_layout) {
        lose(tap, LOSS_SIGNPOSTS_UNKNOWN_LAYOUT, 1);
    } else if (timeline_take_swap(tap->timeline, &swap)) {
        tap->is_broken = false;
    } else {
        lose(tap, tap->timeline->clocks->denominator == 0 ? LOSS_SIGNPOSTS_WITHOUT_TIMEBASE : LOSS_SIGNPOSTS_OFF_CLOCK,
             1);
        tap->is_broken = true; /* A new tap maps the clocks anew. */
    }
}

static void take_break(void *context, enum loss loss)
{
    struct tap *tap = context;

    lose(tap, loss, 1);
    tap->is_broken = true;
}

bool tap_init(struct tap *tap, struct timeline *timeline)
{
    *tap = (struct tap){.timeline = timeline,
                        .activity = activity_new((struct activity_handler){take_row, take_break, tap})};
    return tap->activity != NULL;
}

void tap_done(struct tap *tap)
{
    activity_free(tap->activity);
    tap->activity = NULL;
}

void tap_start(struct tap *tap)
{
    if (tap->timeline->source == SOURCE_SIGNPOSTS)
        timeline_doubt(tap->timeline);
    activity_await_reset(tap->activity);
    timeline_tap_started(tap->timeline);
    tap->is_broken = false;
}

void tap_break(struct tap *tap)
{
    activity_await_reset(tap->activity);
    timeline_doubt(tap->timeline);
    tap->is_broken = true;
}

void tap_take_data(struct tap *tap, struct bytes content)
{
    activity_feed(tap->activity, content);
    if (!tap->activity->is_in_step && !tap->is_broken && content.size > 1)
        take_break(tap, LOSS_TRACE_WITHOUT_TABLES);
}

const struct value *tap_control(const struct value *object)
{
    return value_get(object, "DTTapMessagePlist");
}

/* 0 if there is none. */
static uint32_t status_of(const struct value *control)
{
    return (uint32_t)value_integer(value_get(control, "status"));
}

bool tap_is_time_mapping(const struct value *control)
{
    return status_of(control) == STATUS_TIME_MAPPING;
}

static void map_clocks(struct clocks *clocks, const struct value *info)
{
    clocks_set_timebase(clocks, value_integer(value_get(info, MAPPING_KEY("TimebaseNumerator"))),
                        value_integer(value_get(info, MAPPING_KEY("TimebaseDenominator"))));
    clocks_map(clocks, clocks_ticks_to_ns(clocks, value_integer(value_get(info, MAPPING_KEY("AbsoluteTime")))),
               clocks_ticks_to_ns(clocks, value_integer(value_get(info, MAPPING_KEY("ContinuousTime")))));
}

void tap_take_control(struct tap *tap, const struct value *control)
{
    const uint32_t status = status_of(control);
    struct bytes notice = value_text(value_get(control, "notice"));
    int64_t count = 0;

    if (status == STATUS_TIME_MAPPING) {
        map_clocks(tap->timeline->clocks, value_get(control, "info"));
    } else if (status == STATUS_RECORDS_LOST) {
        lose(tap, LOSS_SIGNPOSTS_LOST_ON_PHONE, bytes_take_integer(&notice, &count) && count > 0 ? (uint64_t)count : 1);
    } else if (status == STATUS_BAD_PREDICATE ||
               (status >= STATUS_LOGGING_FAILED_FIRST && status <= STATUS_LOGGING_FAILED_LAST)) {
        text_clean(tap->refusal, sizeof(tap->refusal), notice.size > 0 ? notice : bytes_of_text("no reason given"));
        lose(tap, LOSS_SIGNPOSTS_REFUSED, 1);
        timeline_tap_refused(tap->timeline);
        tap->is_broken = true;
    } else if (value_get(control, "heart") && !tap->is_broken) {
        timeline_take_heartbeat(tap->timeline, value_integer(value_get(control, "heart")));
    }
}
