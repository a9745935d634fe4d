#include "recording/writer/viewer_tracks.h"

#include <math.h>

#include "base/text.h"
#include "base/wire.h"
#include "capture/android/perfetto/note.h"

enum { PACKET_TRACK_EVENT = 11, PACKET_TRACK = 60 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_COUNTER = 8 };
enum {
    ANNOTATION = 4,
    TYPE = 9,
    ON_TRACK = 11,
    NAME = 23,
    DOUBLE_VALUE = 44,
    ANNOTATION_INT = 4,
    ANNOTATION_NAME = 10
};
enum track_event_type { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };

/* Past that many, the track unused for longest is forgotten, and described again when it is next used. */
enum { TRACKS_MAX = 96, TRACK_NAME_MAX = 192 };

/* A picture that stood for longer than this was a still screen, not a slow frame. */
#define INTERVAL_MAX_NS (5 * NS_PER_S)

struct track {
    uint64_t uuid;
    bool is_counter;
    int64_t drawn_ns; /* Where its last slice ended. */
    char name[TRACK_NAME_MAX];
};

struct table *viewer_tracks_new(void)
{
    return table_new(TRACKS_MAX, sizeof(struct track));
}

static struct table_key key_of(const struct event *event)
{
    const uint64_t hash = event->type == EVENT_GAUGE
                              ? bytes_hash(bytes_of_text(event->gauge.name))
                              : bytes_hash(event->frame.app) * 3 + bytes_hash(event->frame.layer) * 5;

    return (struct table_key){.low = hash >> 16 | 1};
}

static void put_descriptor(struct buffer *out, const struct track *track)
{
    const size_t packet = note_open_packet(out);
    const size_t descriptor = wire_open(out, PACKET_TRACK);

    wire_put_number(out, TRACK_UUID, track->uuid);
    wire_put_text(out, TRACK_NAME, track->name);
    if (track->is_counter)
        wire_put_text(out, TRACK_COUNTER, "");
    wire_close(out, descriptor);
    wire_close(out, packet);
}

void viewer_tracks_describe(struct table *tracks, const struct event *event, struct buffer *out)
{
    const struct table_key key = key_of(event);
    char app[TRACK_NAME_MAX];
    char layer[TRACK_NAME_MAX];
    uint64_t forgotten = 0;

    if (table_find(tracks, key))
        return;
    struct track *track = table_add_evicting(tracks, key, &forgotten);
    *track = (struct track){.uuid = key.low, .is_counter = event->type == EVENT_GAUGE, .drawn_ns = UNKNOWN};
    if (track->is_counter) {
        text_copy(track->name, sizeof track->name, event->gauge.name);
    } else {
        text_clean(app, sizeof app, event->frame.app);
        text_clean(layer, sizeof layer, event->frame.layer);
        text_format(track->name, sizeof track->name, "Frames%s%s%s%s", app[0] ? " of " : "", app,
                    layer[0] ? " on " : "", layer);
    }
    put_descriptor(out, track);
}

void viewer_tracks_describe_all(const struct table *tracks, struct buffer *out)
{
    TABLE_FOR_EACH (struct track, track, tracks)
        put_descriptor(out, track);
}

static void put_frame_members(struct buffer *out, const struct source_frame *frame)
{
    const bool is_missed = frame->verdict == VERDICT_UNKNOWN ? known_difference(frame->end_ns, frame->deadline_ns) > 0
                                                             : frame->verdict == VERDICT_MISSED;

    wire_put_text(out, NAME, is_missed ? "Missed frame" : "Frame");
    if (!is_known(frame->token))
        return;
    const size_t annotation = wire_open(out, ANNOTATION);
    wire_put_text(out, ANNOTATION_NAME, "token");
    wire_put_number(out, ANNOTATION_INT, (uint64_t)frame->token);
    wire_close(out, annotation);
}

static void put_event(struct buffer *out, const struct track *track, enum track_event_type type, int64_t time_ns,
                      const struct event *event)
{
    const size_t packet = note_open_packet(out);
    uint64_t bits = 0;

    wire_put_number(out, PACKET_TIMESTAMP, (uint64_t)time_ns);
    const size_t track_event = wire_open(out, PACKET_TRACK_EVENT);
    wire_put_number(out, TYPE, type);
    wire_put_number(out, ON_TRACK, track->uuid);
    if (type == COUNTER) {
        memcpy(&bits, &event->gauge.value, sizeof bits);
        wire_put_varint(out, DOUBLE_VALUE << 3 | WIRE_FIXED64);
        buffer_append_le(out, bits, sizeof bits);
    } else if (type != SLICE_END) {
        put_frame_members(out, &event->frame);
    }
    wire_close(out, track_event);
    wire_close(out, packet);
}

/* A frame with a start and an end is drawn as that; any other as the wait for its picture. Slices of one track cannot
 * overlap, so none begins before the last has ended. */
static void draw_frame(struct track *track, const struct event *event, struct buffer *out)
{
    const struct source_frame *frame = &event->frame;
    const bool has_span = is_known(frame->start_ns) && is_known(frame->end_ns);
    const int64_t end_ns = has_span ? frame->end_ns : event->time_ns;
    const bool follows_last = !frame->follows_gap && track->drawn_ns > end_ns - INTERVAL_MAX_NS;
    const int64_t begin_ns = has_span       ? max_i64(frame->start_ns, track->drawn_ns)
                             : follows_last ? track->drawn_ns
                                            : end_ns;

    if (begin_ns < end_ns) {
        put_event(out, track, SLICE_BEGIN, begin_ns, event);
        put_event(out, track, SLICE_END, end_ns, event);
    } else {
        put_event(out, track, INSTANT, end_ns, event);
    }
    track->drawn_ns = max_i64(track->drawn_ns, end_ns);
}

void viewer_tracks_draw(struct table *tracks, const struct event *event, struct buffer *out)
{
    struct track *track = table_find(tracks, key_of(event));

    if (!track || !is_known(event->time_ns))
        return;
    table_make_newest(tracks, track);
    if (event->type == EVENT_FRAME)
        draw_frame(track, event, out);
    else if (!isnan(event->gauge.value))
        put_event(out, track, COUNTER, event->time_ns, event);
}
