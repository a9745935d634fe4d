#include "capture/android/perfetto/timeline.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/wire.h"

enum member { EXPECTED_DISPLAY = 1, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE, FRAME_END };
enum { COOKIE = 1, TOKEN = 2, SURFACE_DISPLAY_TOKEN = 3, SURFACE_LAYER = 5, SURFACE_IS_BUFFER = 11, FIELDS_USED = 13 };

/* SurfaceFlinger writes each end right behind its start, so more than one waits only in a trace that was re-sorted. */
enum { OPEN_STARTS_MAX = 512, LAYER_BYTES_MAX = 512 };
#define END_OVERDUE_NS (4 * NS_PER_S)
#define OVERLAP_MAX_NS (60 * NS_PER_S)

struct open_start {
    struct timeline_row row;
    uint8_t layer[LAYER_BYTES_MAX];
};

struct position {
    int64_t cookie;
    int64_t time_ns;
};

struct timeline_decoder {
    struct event_sink sink;
    struct table *starts;
    uint32_t session;
    struct position reached;       /* The last start's cookie, and the latest time. */
    struct position repeats_until; /* Where the previous session ended. */
};

struct timeline_decoder *timeline_decoder_new(struct event_sink sink)
{
    struct timeline_decoder *decoder = calloc(1, sizeof *decoder);

    if (!decoder)
        return NULL;
    decoder->sink = sink;
    decoder->reached = decoder->repeats_until = (struct position){UNKNOWN, UNKNOWN};
    decoder->starts = table_new(OPEN_STARTS_MAX, sizeof(struct open_start));
    if (decoder->starts)
        return decoder;
    free(decoder);
    return NULL;
}

void timeline_decoder_free(struct timeline_decoder *decoder)
{
    if (decoder)
        table_free(decoder->starts);
    free(decoder);
}

static void close_start(struct timeline_decoder *decoder, struct open_start *start, int64_t end_ns)
{
    struct event event = {.type = EVENT_TIMELINE, .time_ns = max_i64(end_ns, start->row.start_ns)};

    event.timeline = start->row;
    event.timeline.end_ns = end_ns;
    event_emit(decoder->sink, &event);
    table_remove(decoder->starts, start);
}

static bool decode_start(const struct wire_field *member, struct timeline_row *row, int64_t *cookie)
{
    const bool is_display = member->number == EXPECTED_DISPLAY || member->number == ACTUAL_DISPLAY;
    const unsigned pid = is_display ? 3 : 4;
    const unsigned present_type = is_display ? 4 : 6; /* The next four fields follow it in both kinds. */
    const unsigned severity = is_display ? 9 : 12;
    const unsigned required = 1U << COOKIE | 1U << TOKEN | 1U << pid | (is_display ? 0 : 1U << SURFACE_DISPLAY_TOKEN);
    uint64_t values[FIELDS_USED] = {0};
    unsigned given = 0;
    struct bytes rest = member->bytes;
    struct bytes layer = {0};
    struct wire_field field;

#pragma GCC unroll FIELDS_USED
    for (uint32_t number = COOKIE; number < FIELDS_USED; number++) {
        if (wire_take_number(&rest, number, &values[number]) ||
            (number == SURFACE_LAYER && wire_take_bytes(&rest, number, &layer)))
            given |= 1U << number;
    }
    while (wire_next(&rest, &field)) {
        if (field.number >= FIELDS_USED)
            continue;
        given |= 1U << field.number;
        values[field.number] = field.value;
        if (field.number == SURFACE_LAYER)
            layer = field.bytes;
    }
    *cookie = (int64_t)values[COOKIE];
    *row = (struct timeline_row){
        .is_display = is_display,
        .is_actual = member->number == ACTUAL_DISPLAY || member->number == ACTUAL_SURFACE,
        .is_buffer = is_display || !(given >> SURFACE_IS_BUFFER & 1) || values[SURFACE_IS_BUFFER],
        .on_time_finish = values[present_type + 1] != 0,
        .gpu_composition = values[present_type + 2] != 0,
        .pid = (int32_t)values[pid],
        .jank_type = (uint32_t)values[present_type + 3],
        .present_type = (uint32_t)values[present_type],
        .prediction_type = (uint32_t)values[present_type + 4],
        .severity = given >> severity & 1 ? (int64_t)(uint32_t)values[severity] : UNKNOWN,
        .token = (int64_t)values[TOKEN],
        .display_token = (int64_t)values[is_display ? TOKEN : SURFACE_DISPLAY_TOKEN],
        .layer = layer,
    };
    return rest.size == 0 && (given & required) == required;
}

/* Cookies count up for as long as SurfaceFlinger lives, and every session is given the same ones. */
static bool is_repeat(const struct timeline_decoder *decoder, int64_t cookie, int64_t time_ns)
{
    const struct position *until = &decoder->repeats_until;

    return is_known(until->time_ns) && cookie <= until->cookie && time_ns <= until->time_ns &&
           until->time_ns < time_ns + OVERLAP_MAX_NS;
}

static void take_start(struct timeline_decoder *decoder, const struct wire_field *member, int64_t time_ns)
{
    struct timeline_row row;
    struct open_start *start = NULL;
    int64_t cookie = 0;

    if (!decode_start(member, &row, &cookie)) {
        event_emit_loss(decoder->sink, "malformed_frames", 1, NULL);
        return;
    }
    if (is_repeat(decoder, cookie, time_ns))
        return;
    decoder->reached = (struct position){cookie, max_i64(decoder->reached.time_ns, time_ns)};
    while ((start = table_oldest(decoder->starts)) && start->row.start_ns + END_OVERDUE_NS < time_ns)
        close_start(decoder, start, UNKNOWN);
    if (table_is_full(decoder->starts)) {
        event_emit_loss(decoder->sink, "open_frames_evicted", 1, NULL);
        close_start(decoder, table_oldest(decoder->starts), UNKNOWN);
    }
    start = table_add(decoder->starts, table_key(0, cookie));
    start->row = row;
    start->row.start_ns = time_ns;
    start->row.layer = bytes_of(start->layer, min_size(row.layer.size, sizeof start->layer));
    if (row.layer.size > 0)
        memcpy(start->layer, row.layer.data, start->row.layer.size);
}

static void take_end(struct timeline_decoder *decoder, struct bytes end, int64_t time_ns)
{
    struct wire_field cookie;

    if (!wire_take_number(&end, COOKIE, &cookie.value) && !wire_find(end, COOKIE, &cookie)) {
        event_emit_loss(decoder->sink, "malformed_frames", 1, NULL);
        return;
    }
    struct open_start *start = table_find(decoder->starts, table_key(0, (int64_t)cookie.value));
    if (start) {
        decoder->reached.time_ns = max_i64(decoder->reached.time_ns, time_ns);
        close_start(decoder, start, time_ns);
    } else if (!is_repeat(decoder, (int64_t)cookie.value, time_ns)) {
        event_emit_loss(decoder->sink, "frame_ends_without_start", 1, NULL);
    }
}

void timeline_decoder_take(struct timeline_decoder *decoder, const struct backlog_entry *entry)
{
    struct bytes rest = entry->payload;
    struct wire_field member;

    if (entry->session != decoder->session) {
        decoder->session = entry->session;
        decoder->repeats_until = decoder->reached;
    }
    if (entry->follows_loss) {
        timeline_decoder_finish(decoder);
        event_emit_gap(decoder->sink, GAP_PACKETS_DROPPED, UNKNOWN, entry->time_ns);
    }
    while (wire_next(&rest, &member)) {
        if (member.number == FRAME_END)
            take_end(decoder, member.bytes, entry->time_ns);
        else if (member.number < FRAME_END)
            take_start(decoder, &member, entry->time_ns);
    }
    event_emit_loss(decoder->sink, "malformed_frames", rest.size > 0, NULL);
}

void timeline_decoder_finish(struct timeline_decoder *decoder)
{
    for (struct open_start *start = NULL; (start = table_oldest(decoder->starts));)
        close_start(decoder, start, UNKNOWN);
}
