#include "capture/android/perfetto/perfetto_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/table.h"
#include "capture/android/perfetto/frame_timeline.h"
#include "capture/android/perfetto/ftrace_bundle.h"
#include "capture/android/perfetto/kernel_merge.h"
#include "capture/android/perfetto/note.h"
#include "capture/android/perfetto/presents.h"
#include "capture/android/perfetto/trace_metadata.h"
#include "capture/android/perfetto/trace_packet.h"

enum { FIRST_TIMED_LANE = LANE_TIMELINE, TIMED_LANES = LANE_COUNT - FIRST_TIMED_LANE };

/* One writer's packets. */
struct sequence {
    uint64_t default_clock;
    enum packet_kind kind;
};

struct perfetto_stream {
    struct event_sink sink;
    struct perfetto_status status;
    struct trace_clocks clocks;
    struct backlog backlog;
    struct kernel_merge *kernel;
    struct timeline_decoder *timeline;
    struct present_decoder *presents;

    uint32_t session;
    bool session_has_data;
    bool session_is_passed_on;
    bool is_unpacking;
    struct expansion expansion;
    int64_t noted_tick_ns;
    /* For the losses that follow from an earlier packet, which a cut may have taken. */
    struct event_sink running_losses;
    struct table *sequences;
    struct loss_totals loss_totals;
    bool lane_lost[LANE_COUNT];

    /* The first entry of each lane that is not a CPU's. */
    bool has_head[TIMED_LANES];
    struct backlog_entry heads[TIMED_LANES];
};

struct perfetto_stream *perfetto_stream_new_for_file(const struct input *file, struct event_sink sink)
{
    struct perfetto_stream *stream = calloc(1, sizeof *stream);

    if (!stream)
        return NULL;
    stream->sink = stream->running_losses = sink;
    stream->status.latest_ns = stream->status.service_ns = stream->status.boot_minus_mono_ns = UNKNOWN;
    stream->noted_tick_ns = UNKNOWN;
    stream->backlog.file = file;
    stream->kernel = kernel_merge_new(&stream->backlog, &stream->clocks, sink);
    stream->timeline = timeline_decoder_new(sink);
    stream->presents = present_decoder_new(sink);
    stream->sequences = table_new(TRACE_WRITERS_MAX, sizeof(struct sequence));
    if (stream->kernel && stream->timeline && stream->presents && stream->sequences)
        return stream;
    perfetto_stream_free(stream);
    return NULL;
}

struct perfetto_stream *perfetto_stream_new(struct event_sink sink)
{
    return perfetto_stream_new_for_file(NULL, sink);
}

void perfetto_stream_free(struct perfetto_stream *stream)
{
    if (!stream)
        return;
    kernel_merge_free(stream->kernel);
    timeline_decoder_free(stream->timeline);
    present_decoder_free(stream->presents);
    table_free(stream->sequences);
    backlog_done(&stream->backlog);
    free(stream);
}

void perfetto_stream_begin_session(struct perfetto_stream *stream)
{
    if (!stream->session_has_data)
        return;
    stream->session++;
    stream->session_has_data = stream->session_is_passed_on = false;
    stream->loss_totals = (struct loss_totals){0};
    stream->status.seen_events = 0;
    table_clear(stream->sequences);
}

static void note_kernel_loss(struct perfetto_stream *stream)
{
    for (size_t cpu = 0; cpu < CPUS_MAX; cpu++)
        stream->lane_lost[cpu] = true;
}

void perfetto_stream_note_loss(struct perfetto_stream *stream)
{
    note_kernel_loss(stream);
    stream->lane_lost[LANE_TIMELINE] = stream->lane_lost[LANE_PRESENTS] = true;
}

static void note_loss_of(struct perfetto_stream *stream, enum packet_kind kind)
{
    if (kind == PACKET_FTRACE)
        note_kernel_loss(stream);
    else if (kind == PACKET_TIMELINE || kind == PACKET_GRAPHICS_FRAME)
        stream->lane_lost[kind == PACKET_TIMELINE ? LANE_TIMELINE : LANE_PRESENTS] = true;
}

/* Applies what the packet's sequence knows to the packet, and the reverse. */
static void follow_sequence(struct perfetto_stream *stream, struct packet *packet)
{
    const struct table_key key = {.low = packet->sequence};
    struct sequence *sequence = table_find(stream->sequences, key);
    const bool is_first = !sequence; /* A first packet always claims to follow a drop. */
    uint64_t evicted = 0;

    if (is_first)
        sequence = table_add_evicting(stream->sequences, key, &evicted);
    table_keep(stream->sequences, sequence);
    event_emit_loss(stream->running_losses, LOSS_SEQUENCES_EVICTED, evicted, NULL);
    if (packet->kind == PACKET_FTRACE || packet->kind == PACKET_TIMELINE || packet->kind == PACKET_GRAPHICS_FRAME)
        sequence->kind = packet->kind;
    if (packet->default_clock)
        sequence->default_clock = packet->default_clock;
    if (!packet->clock)
        packet->clock = sequence->default_clock;
    if (packet->follows_drop && !is_first) {
        event_emit_loss(stream->running_losses, LOSS_PACKET_GAPS, 1, NULL);
        note_loss_of(stream, sequence->kind);
    }
}

static bool enqueue(struct perfetto_stream *stream, unsigned lane, struct bytes payload, int64_t time_ns,
                    int64_t file_offset)
{
    const struct backlog_entry entry = {
        .time_ns = time_ns, .session = stream->session, .follows_loss = stream->lane_lost[lane], .payload = payload};
    const bool kept = (lane >= CPUS_MAX || kernel_merge_notice(stream->kernel, lane)) &&
                      backlog_push(&stream->backlog, lane, &entry, file_offset);

    stream->session_has_data = true;
    stream->lane_lost[lane] = !kept;
    event_emit_loss(stream->sink, LOSS_PACKETS_WITHOUT_ROOM, !kept, NULL);
    if (!stream->backlog.file && stream->backlog.waiting_bytes > BACKLOG_MEMORY_MAX) {
        event_emit_loss(stream->sink, LOSS_EVENTS_RELEASED_EARLY, 1, NULL);
        perfetto_stream_release(stream, TIME_MAX_NS);
    }
    return true;
}

static void note_service_time(struct perfetto_stream *stream, int64_t time_ns)
{
    stream->status.service_ns = max_i64(stream->status.service_ns, time_ns);
    stream->status.latest_ns = max_i64(stream->status.latest_ns, time_ns);
}

static void take_unpacked(void *stream, struct bytes packet)
{
    perfetto_stream_take(stream, packet);
}

static bool take_compressed(struct perfetto_stream *stream, const struct packet *packet)
{
    if (stream->is_unpacking)
        return false;
    stream->is_unpacking = true;
    const bool whole = framing_unpack(packet->kind == PACKET_ZLIB ? PACKING_ZLIB : PACKING_ZSTD, packet->payload,
                                      &stream->expansion, take_unpacked, stream);
    stream->is_unpacking = false;
    if (stream->backlog.file && expansion_is_excessive(&stream->expansion))
        stream->backlog.failure =
            error_set(&stream->backlog.error, -EFBIG, "its compressed packets unpack to over %d times their size",
                      UNPACKED_RATIO_MAX);
    if (!whole)
        perfetto_stream_note_loss(stream);
    return whole;
}

static bool take_frame_packet(struct perfetto_stream *stream, const struct packet *packet, int64_t time_ns,
                              int64_t file_offset)
{
    if (!is_known(time_ns))
        return false;
    stream->status.latest_ns = max_i64(stream->status.latest_ns, time_ns);
    if (packet->kind == PACKET_GRAPHICS_FRAME)
        return enqueue(stream, LANE_PRESENTS, packet->payload, time_ns, file_offset);
    if (stream->status.timeline_packets++ == 0)
        event_emit_source(stream->sink, SOURCE_FRAMETIMELINE);
    return enqueue(stream, LANE_TIMELINE, packet->payload, time_ns, file_offset);
}

static void ignore_event(void *context, const struct event *event)
{
    (void)context;
    (void)event;
}

/* A head that does not follow the last tick stands where part of a recording is missing. */
static bool take_head(struct perfetto_stream *stream, const struct note *head, struct bytes payload)
{
    if (head->version > NOTE_VERSION)
        stream->backlog.failure =
            error_set(&stream->backlog.error, -ENOTSUP,
                      "the recording has format version %" PRIu64 ", and this jankd reads version %d", head->version,
                      NOTE_VERSION);
    stream->backlog.is_recording = true;
    stream->running_losses = head->notes_losses ? (struct event_sink){ignore_event, NULL} : stream->sink;
    if (!is_known(stream->noted_tick_ns) || head->event.time_ns == stream->noted_tick_ns)
        return true;
    perfetto_stream_begin_session(stream);
    return enqueue(stream, LANE_NOTES, payload, 0, UNKNOWN);
}

/* The rack counted no frame of the next rung from before the gap's end, but it recorded that rung's packets whole. */
static void end_trace_at_gap(struct perfetto_stream *stream, const struct event *gap)
{
    const struct backlog_entry end = {.time_ns = gap->time_ns, .ends_trace = true};

    backlog_push(&stream->backlog, LANE_TIMELINE, &end, UNKNOWN);
    backlog_push(&stream->backlog, LANE_PRESENTS, &end, UNKNOWN);
}

static bool take_note(struct perfetto_stream *stream, struct bytes payload)
{
    struct note note;

    if (!note_read(payload, &note))
        return false;
    switch (note.kind) {
    case NOTE_UNKNOWN:
        return true;
    case NOTE_HEAD:
        return take_head(stream, &note, payload);
    case NOTE_SESSION:
        perfetto_stream_begin_session(stream);
        table_clear(stream->sequences);
        return true;
    case NOTE_MARK: /* Its time lies ahead, so in a lane it would hold back all that follows. */
        event_emit(stream->sink, &note.event);
        return true;
    case NOTE_STAGE: /* It was fetched after its frame. In a lane of its own it comes out before. */
        return enqueue(stream, LANE_STAGES, payload, note.event.time_ns, UNKNOWN);
    default:
        if (note.kind == NOTE_TICK)
            stream->noted_tick_ns = max_i64(stream->noted_tick_ns, note.event.time_ns);
        if (is_gap_between_rungs(&note.event))
            end_trace_at_gap(stream, &note.event);
        return enqueue(stream, LANE_NOTES, payload, max_i64(note.event.time_ns, 0), UNKNOWN);
    }
}

static void emit_note(struct perfetto_stream *stream, struct bytes payload)
{
    struct note note;

    if (!note_read(payload, &note))
        return;
    if (note.kind == NOTE_TICK) /* As the rack did after that read. */
        present_decoder_release(stream->presents, note.event.time_ns);
    if (note.kind == NOTE_HEAD)
        event_emit_gap(stream->sink, LOSS_RECORDING_GAPS, UNKNOWN, note.event.time_ns);
    else
        event_emit(stream->sink, &note.event);
}

static void pass_on(struct perfetto_stream *stream, struct bytes encoded, const struct packet *packet)
{
    event_emit(stream->sink, &(struct event){.type = EVENT_PACKET,
                                             .time_ns = UNKNOWN,
                                             .packet = {encoded, packet, !stream->session_is_passed_on}});
    stream->session_is_passed_on = true;
}

static bool take_payload(struct perfetto_stream *stream, const struct packet *packet, int64_t file_offset)
{
    struct perfetto_status *status = &stream->status;
    const int64_t time_ns =
        packet->has_timestamp ? trace_clocks_convert(&stream->clocks, packet->clock, packet->timestamp) : UNKNOWN;
    uint64_t cpu = 0;

    switch (packet->kind) {
    case PACKET_FTRACE:
        status->ftrace_bundles++;
        return bundle_cpu(packet->payload, &cpu) && cpu < CPUS_MAX &&
               enqueue(stream, (unsigned)cpu, packet->payload, UNKNOWN, file_offset);
    case PACKET_TIMELINE:
    case PACKET_GRAPHICS_FRAME:
        return take_frame_packet(stream, packet, time_ns, file_offset);
    case PACKET_PROCESS_TREE:
        /* A name often comes after the frames that need it. It is said again in its place, as pids are reused. */
        metadata_emit_names(packet->payload, UNKNOWN, true, stream->sink);
        return enqueue(stream, LANE_NAMES, packet->payload, max_i64(time_ns, 0), file_offset);
    case PACKET_ZLIB:
    case PACKET_ZSTD:
        return take_compressed(stream, packet);
    case PACKET_CLOCK_SNAPSHOT:
        note_service_time(stream,
                          trace_clocks_take_snapshot(&stream->clocks, packet->payload, &status->boot_minus_mono_ns));
        break;
    case PACKET_SERVICE_EVENT:
        note_service_time(stream, time_ns);
        break;
    case PACKET_CONFIG:
        perfetto_stream_begin_session(stream);
        break;
    case PACKET_FTRACE_STATS:
        metadata_take_ftrace_stats(packet->payload, &stream->loss_totals, stream->running_losses);
        break;
    case PACKET_SERVICE_STATS:
        metadata_take_service_stats(packet->payload, &stream->loss_totals, stream->running_losses);
        break;
    case PACKET_SYSTEM_INFO:
        if (stream->backlog.file) /* A live phone is asked directly. */
            metadata_emit_system(packet->payload, stream->sink);
        break;
    case PACKET_NOTE:
        return !stream->backlog.file || take_note(stream, packet->payload); /* A phone's clock is not theirs to set. */
    case PACKET_OTHER:
        break;
    }
    return true;
}

static bool take(struct perfetto_stream *stream, struct bytes encoded, int64_t file_offset)
{
    struct packet packet;
    bool sound = packet_parse(encoded, &packet) && encoded.size <= PACKET_SIZE_MAX;
    const enum buffer_event_use use =
        packet.kind == PACKET_GRAPHICS_FRAME ? buffer_event_use_of(packet.payload) : BUFFER_EVENT_DECODED;
    const bool tells_of_sequence = packet.follows_drop || packet.default_clock;

    if (sound) {
        const bool is_placed = is_known(file_offset) && packet.kind != PACKET_OTHER;

        /* Out of its place and its session, a packet says nothing about its sequence. */
        if (!stream->backlog.is_recording || !packet_stays_in_force(&packet))
            follow_sequence(stream, &packet);
        sound = use != BUFFER_EVENT_DECODED ||
                take_payload(stream, &packet, is_placed ? file_offset + (packet.payload.data - encoded.data) : UNKNOWN);
    } else if (packet.kind == PACKET_OTHER) {
        perfetto_stream_note_loss(stream);
    }
    if (!sound) {
        note_loss_of(stream, packet.kind);
        event_emit_loss(stream->sink, LOSS_MALFORMED_PACKETS, 1, NULL);
    } else if (!stream->backlog.file && !packet_is_compressed(&packet) &&
               (use != BUFFER_EVENT_DROPPED || tells_of_sequence)) {
        pass_on(stream, encoded, &packet);
    }
    return sound;
}

bool perfetto_stream_take(struct perfetto_stream *stream, struct bytes packet)
{
    return take(stream, packet, UNKNOWN);
}

bool perfetto_stream_take_from_file(struct perfetto_stream *stream, struct bytes packet, uint64_t offset)
{
    return take(stream, packet, (int64_t)offset);
}

void perfetto_stream_take_cut(struct perfetto_stream *stream, struct bytes framed)
{
    struct packet packet;

    if (packet_parse_cut(framed, &packet) && packet_is_compressed(&packet))
        take_compressed(stream, &packet);
}

static void fetch_head(struct perfetto_stream *stream, size_t index)
{
    stream->has_head[index] =
        backlog_pop(&stream->backlog, (unsigned)(FIRST_TIMED_LANE + index), &stream->heads[index]);
}

/* The timed lane whose head is first, if that is not after `until_ns`; else TIMED_LANES. */
static size_t first_timed_lane(const struct perfetto_stream *stream, int64_t until_ns)
{
    size_t first = TIMED_LANES;

    for (size_t i = 0; i < TIMED_LANES; i++) {
        if (stream->has_head[i] && stream->heads[i].time_ns <= until_ns) {
            first = i;
            until_ns = stream->heads[i].time_ns;
        }
    }
    return first;
}

void perfetto_stream_release(struct perfetto_stream *stream, int64_t watermark_ns)
{
    for (size_t i = 0; i < TIMED_LANES; i++) {
        if (!stream->has_head[i])
            fetch_head(stream, i);
    }
    for (size_t first = 0; (first = first_timed_lane(stream, watermark_ns)) < TIMED_LANES;) {
        const struct backlog_entry *entry = &stream->heads[first];

        kernel_merge_release(stream->kernel, entry->time_ns);
        if (FIRST_TIMED_LANE + first == LANE_TIMELINE)
            timeline_decoder_take(stream->timeline, entry);
        else if (FIRST_TIMED_LANE + first == LANE_PRESENTS)
            present_decoder_take(stream->presents, entry);
        else if (FIRST_TIMED_LANE + first >= LANE_NOTES)
            emit_note(stream, entry->payload);
        else
            metadata_emit_names(entry->payload, UNKNOWN, false, stream->sink);
        fetch_head(stream, first);
    }
    kernel_merge_release(stream->kernel, watermark_ns);
    stream->status.seen_events |= kernel_merge_take_seen(stream->kernel);
    stream->status.latest_ns = max_i64(stream->status.latest_ns, kernel_merge_latest_ns(stream->kernel));
    present_decoder_release(stream->presents, min_i64(watermark_ns, stream->status.latest_ns));
}

void perfetto_stream_finish(struct perfetto_stream *stream)
{
    perfetto_stream_release(stream, TIME_MAX_NS);
    timeline_decoder_finish(stream->timeline);
    present_decoder_release(stream->presents, INT64_MAX);

    const int64_t kernel_end_ns = kernel_merge_latest_ns(stream->kernel);
    if (!stream->backlog.file && kernel_end_ns > 0)
        event_emit(stream->sink, &(struct event){.type = EVENT_TRACE_END, .time_ns = kernel_end_ns});
    if (stream->backlog.file && !stream->backlog.is_recording && stream->status.timeline_packets == 0)
        event_emit_loss(stream->sink, LOSS_OVERLAPPING_EVENTS, kernel_merge_overlapping(stream->kernel), NULL);
}

const struct perfetto_status *perfetto_stream_status(const struct perfetto_stream *stream)
{
    return &stream->status;
}

int perfetto_stream_check(const struct perfetto_stream *stream, struct error *err)
{
    if (stream->backlog.failure < 0)
        *err = stream->backlog.error;
    return stream->backlog.failure;
}
