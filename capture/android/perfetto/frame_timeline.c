#include "capture/android/perfetto/frame_timeline.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/wire.h"
#include "capture/android/perfetto/recent_frames.h"
#include "capture/android/perfetto/trace_packet.h"

enum member { EXPECTED_DISPLAY = 1, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE };
enum { COOKIE = TIMELINE_COOKIE, TOKEN = 2, DISPLAY_PID = 3, FIELDS_USED = 13 };
enum { SURFACE_DISPLAY_TOKEN = 3, SURFACE_PID = 4, SURFACE_LAYER = 5, SURFACE_IS_BUFFER = 11 };

enum { LAYER_BYTES_MAX = 512 };

/* SurfaceFlinger writes each end right behind its start, so more than one waits only in a trace that was re-sorted. */
#define END_OVERDUE_NS (4 * NS_PER_S)

struct open_start {
    struct event event;
    uint8_t layer[LAYER_BYTES_MAX];
};

/* A start's fields, by number. */
struct fields {
    uint64_t values[FIELDS_USED];
    unsigned given;
    struct bytes layer;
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
    int64_t overlap_max_ns;
    int64_t counted_ns;      /* Rows up to here are not this trace's to count. */
    int64_t next_counted_ns; /* For the next trace. In 0.1.0's recordings, one start of this may yet come. */
    bool awaits_renewal;     /* A phone's next session has yet to give a start. */
    bool has_leftovers;      /* The open starts are of its last session. */
    struct recent_frames recent;
};

struct timeline_decoder *timeline_decoder_new(struct event_sink sink)
{
    struct timeline_decoder *decoder = calloc(1, sizeof *decoder);

    if (!decoder)
        return NULL;
    decoder->sink = sink;
    decoder->counted_ns = decoder->next_counted_ns = UNKNOWN;
    decoder->reached = decoder->repeats_until = (struct position){UNKNOWN, UNKNOWN};
    decoder->starts = table_new(OPEN_STARTS_MAX, sizeof(struct open_start));
    if (decoder->starts)
        return decoder;
    free(decoder);
    return NULL;
}

void timeline_decoder_free(struct timeline_decoder *decoder)
{
    if (!decoder)
        return;
    table_free(decoder->starts);
    recent_frames_done(&decoder->recent);
    free(decoder);
}

static void close_start(struct timeline_decoder *decoder, struct open_start *start, int64_t end_ns)
{
    start->event.time_ns = max_i64(end_ns, start->event.timeline.start_ns);
    start->event.timeline.end_ns = end_ns;
    if (start->event.time_ns > decoder->counted_ns)
        event_emit(decoder->sink, &start->event);
    table_remove(decoder->starts, start);
}

static bool is_of_display(enum member member)
{
    return member == EXPECTED_DISPLAY || member == ACTUAL_DISPLAY;
}

static bool read_fields(enum member member, struct bytes rest, struct fields *fields)
{
    const unsigned required =
        1U << COOKIE | 1U << TOKEN |
        (is_of_display(member) ? 1U << DISPLAY_PID : 1U << SURFACE_PID | 1U << SURFACE_DISPLAY_TOKEN);
    struct wire_field field;

    fields->given = 0;
    fields->layer = bytes_of(NULL, 0);
#pragma GCC unroll FIELDS_USED
    for (uint32_t number = COOKIE; number < FIELDS_USED; number++) {
        fields->values[number] = 0;
        if (wire_take_number(&rest, number, &fields->values[number]) ||
            (number == SURFACE_LAYER && wire_take_bytes(&rest, number, &fields->layer)))
            fields->given |= 1U << number;
    }
    while (wire_next(&rest, &field)) {
        if (field.number >= FIELDS_USED)
            continue;
        fields->given |= 1U << field.number;
        fields->values[field.number] = field.value;
        if (field.number == SURFACE_LAYER)
            fields->layer = field.bytes;
    }
    return rest.size == 0 && (fields->given & required) == required;
}

static void fill_start(struct open_start *start, enum member member, const struct fields *fields, int64_t time_ns)
{
    const bool is_display = is_of_display(member);
    const unsigned present_type = is_display ? 4 : 6; /* The next four fields follow it in both kinds. */
    const unsigned severity = is_display ? 9 : 12;
    const uint64_t *values = fields->values;
    struct timeline_row *row = &start->event.timeline;

    start->event.type = EVENT_TIMELINE;
    start->event.tid = 0;
    start->event.cpu = 0;
    row->is_display = is_display;
    row->is_actual = member == ACTUAL_DISPLAY || member == ACTUAL_SURFACE;
    row->is_buffer = is_display || !(fields->given >> SURFACE_IS_BUFFER & 1) || values[SURFACE_IS_BUFFER];
    row->on_time_finish = values[present_type + 1] != 0;
    row->gpu_composition = values[present_type + 2] != 0;
    row->pid = (int32_t)values[is_display ? DISPLAY_PID : SURFACE_PID];
    row->jank_type = (uint32_t)values[present_type + 3];
    row->present_type = (uint32_t)values[present_type];
    row->prediction_type = (uint32_t)values[present_type + 4];
    row->severity = fields->given >> severity & 1 ? (int64_t)(uint32_t)values[severity] : UNKNOWN;
    row->token = (int64_t)values[TOKEN];
    row->display_token = (int64_t)values[is_display ? TOKEN : SURFACE_DISPLAY_TOKEN];
    row->start_ns = time_ns;
    row->layer = bytes_of(start->layer, min_size(fields->layer.size, sizeof start->layer));
    if (row->layer.size > 0)
        memcpy(start->layer, fields->layer.data, row->layer.size);
}

/* Cookies count up for as long as SurfaceFlinger lives, and every session is given the same ones. */
static bool is_repeat(const struct timeline_decoder *decoder, int64_t cookie, int64_t time_ns)
{
    const struct position *until = &decoder->repeats_until;

    return is_known(until->time_ns) && cookie <= until->cookie && time_ns <= until->time_ns &&
           until->time_ns - time_ns < decoder->overlap_max_ns;
}

/* traced keeps a session's last packet back, which is a row's end. If the next session does not repeat it before its
 * first new row, it never comes, and waiting for it would leave the frame behind the watermark. */
static void close_leftovers(struct timeline_decoder *decoder, int64_t cookie, int64_t time_ns)
{
    if (!decoder->has_leftovers || is_repeat(decoder, cookie, time_ns))
        return;
    decoder->has_leftovers = false;
    timeline_decoder_finish(decoder);
}

/* traced marks no loss before a session's first packet, so only a skipped cookie shows that the new session does not
 * reach back to the old one's end. */
static void check_renewal(struct timeline_decoder *decoder, int64_t cookie, int64_t time_ns)
{
    const int64_t last_cookie = decoder->repeats_until.cookie;

    if (decoder->awaits_renewal && is_known(last_cookie) && cookie > last_cookie && cookie - 1 > last_cookie)
        event_emit_gap(decoder->sink, LOSS_RENEWAL_GAPS, UNKNOWN, time_ns);
    decoder->awaits_renewal = false;
}

/* A file may hold a trace of another boot or phone, whose frames lie in time that is already accounted for. */
static void check_overlap(struct timeline_decoder *decoder, const struct backlog_entry *entry,
                          const struct fields *fields)
{
    const struct position *until = &decoder->repeats_until;
    const int64_t cookie = (int64_t)fields->values[COOKIE];
    const uint64_t digest = bytes_hash(bytes_of(&fields->values[COOKIE], (FIELDS_USED - COOKIE) * sizeof(uint64_t)));
    const int64_t lateness_allowed_ns = cookie > until->cookie ? END_OVERDUE_NS : 0;

    if (is_repeat(decoder, cookie, entry->time_ns)) {
        event_emit_loss(decoder->sink, LOSS_OVERLAPPING_FRAMES, recent_frames_lack(&decoder->recent, entry, digest),
                        NULL);
        return;
    }
    recent_frames_add(&decoder->recent, entry, digest);
    if (is_known(until->time_ns) && entry->time_ns + lateness_allowed_ns < until->time_ns)
        event_emit_loss(decoder->sink, LOSS_OVERLAPPING_FRAMES, 1, NULL);
}

static void take_start(struct timeline_decoder *decoder, enum member member, struct bytes encoded,
                       const struct backlog_entry *entry)
{
    const int64_t time_ns = entry->time_ns;
    struct fields fields;
    struct open_start *start = NULL;

    if (!read_fields(member, encoded, &fields)) {
        event_emit_loss(decoder->sink, LOSS_MALFORMED_FRAMES, 1, NULL);
        return;
    }
    const int64_t cookie = (int64_t)fields.values[COOKIE];
    close_leftovers(decoder, cookie, time_ns);
    check_renewal(decoder, cookie, time_ns);
    if (member == ACTUAL_SURFACE && entry->is_from_file)
        check_overlap(decoder, entry, &fields);
    if (is_repeat(decoder, cookie, time_ns))
        return;
    decoder->reached = (struct position){cookie, max_i64(decoder->reached.time_ns, time_ns)};
    while ((start = table_oldest(decoder->starts)) && start->event.timeline.start_ns + END_OVERDUE_NS < time_ns)
        close_start(decoder, start, UNKNOWN);
    if (table_is_full(decoder->starts)) {
        event_emit_loss(decoder->sink, LOSS_OPEN_FRAMES_EVICTED, 1, NULL);
        close_start(decoder, table_oldest(decoder->starts), UNKNOWN);
    }
    fill_start(table_add_unset(decoder->starts, table_key(0, cookie)), member, &fields, time_ns);
}

static void take_end(struct timeline_decoder *decoder, struct bytes end, int64_t time_ns)
{
    struct wire_field cookie;

    if (!wire_take_number(&end, COOKIE, &cookie.value) && !wire_find(end, COOKIE, &cookie)) {
        event_emit_loss(decoder->sink, LOSS_MALFORMED_FRAMES, 1, NULL);
        return;
    }
    struct open_start *start = table_find(decoder->starts, table_key(0, (int64_t)cookie.value));
    if (start) {
        decoder->reached.time_ns = max_i64(decoder->reached.time_ns, time_ns);
        close_start(decoder, start, time_ns);
    } else if (!is_repeat(decoder, (int64_t)cookie.value, time_ns)) {
        event_emit_loss(decoder->sink, LOSS_FRAME_ENDS_WITHOUT_START, 1, NULL);
    }
}

void timeline_decoder_take(struct timeline_decoder *decoder, const struct backlog_entry *entry)
{
    struct bytes rest = entry->payload;
    struct wire_field member;

    if (entry->ends_trace) {
        timeline_decoder_finish(decoder);
        decoder->next_counted_ns = entry->time_ns;
        return;
    }
    if (entry->session != decoder->session) {
        if (decoder->counted_ns != decoder->next_counted_ns)
            timeline_decoder_finish(decoder);
        decoder->counted_ns = decoder->next_counted_ns;
        decoder->session = entry->session;
        decoder->repeats_until = decoder->reached;
        decoder->overlap_max_ns = backlog_overlap_max_ns(entry);
        decoder->awaits_renewal = !entry->is_from_file; /* A recording has the gap as a note. */
        decoder->has_leftovers = !entry->is_from_file || entry->is_from_recording;
    }
    if (entry->follows_loss) {
        timeline_decoder_finish(decoder);
        event_emit_gap(decoder->sink, LOSS_FRAME_PACKETS_DROPPED, UNKNOWN, entry->time_ns);
    }
    while (wire_next(&rest, &member)) {
        if (member.number == TIMELINE_END)
            take_end(decoder, member.bytes, entry->time_ns);
        else if (member.number < TIMELINE_END)
            take_start(decoder, (enum member)member.number, member.bytes, entry);
    }
    event_emit_loss(decoder->sink, LOSS_MALFORMED_FRAMES, rest.size > 0, NULL);
}

void timeline_decoder_finish(struct timeline_decoder *decoder)
{
    for (struct open_start *start = NULL; (start = table_oldest(decoder->starts));)
        close_start(decoder, start, UNKNOWN);
}
