#include "recording/writer/trace_writer.h"

#include <stdlib.h>

#include "base/wire.h"
#include "capture/android/perfetto/backlog.h"
#include "capture/android/perfetto/note.h"
#include "model/readings.h"
#include "model/result.h"
#include "recording/writer/overlap_filter.h"
#include "recording/writer/trace_head.h"
#include "recording/writer/viewer_tracks.h"

enum { HELD_START_MAX = 4096, KEPT_SCRATCH_MAX = 64 * 1024 };

struct trace_writer {
    struct trace_output output;
    struct overlap_filter *filter;
    struct trace_head *head;
    struct table *tracks;
    struct buffer scratch;
    struct buffer held_start;
};

struct trace_writer *trace_writer_new(struct trace_output output)
{
    struct trace_writer *writer = malloc(sizeof *writer);

    if (!writer)
        return NULL;
    *writer = (struct trace_writer){output,
                                    overlap_filter_new(),
                                    trace_head_new(),
                                    viewer_tracks_new(),
                                    .scratch.limit = PACKET_SIZE_MAX + 2 * KIB,
                                    .held_start.limit = HELD_START_MAX};
    if (writer->filter && writer->head && writer->tracks)
        return writer;
    trace_writer_free(writer);
    return NULL;
}

void trace_writer_free(struct trace_writer *writer)
{
    if (!writer)
        return;
    overlap_filter_free(writer->filter);
    trace_head_free(writer->head);
    table_free(writer->tracks);
    buffer_done(&writer->scratch);
    buffer_done(&writer->held_start);
    free(writer);
}

static void pass_on(struct trace_writer *writer, bool stays_in_force)
{
    struct buffer *scratch = &writer->scratch;

    if (scratch->overflowed) {
        buffer_clear(scratch);
        note_put_event(
            scratch,
            &(struct event){.type = EVENT_LOSS, .time_ns = UNKNOWN, .loss = {LOSS_PACKETS_NOT_RECORDED, 1, NULL}});
    }
    if (scratch->size > 0 && !scratch->overflowed)
        writer->output.take(writer->output.context, buffer_bytes(scratch), stays_in_force);
    buffer_clear(scratch);
    if (scratch->capacity > KEPT_SCRATCH_MAX)
        buffer_done(scratch);
}

void trace_writer_finish(struct trace_writer *writer)
{
    if (writer->held_start.size > 0)
        writer->output.take(writer->output.context, buffer_bytes(&writer->held_start), false);
    buffer_clear(&writer->held_start);
}

/* A phone keeps a frame's end back until it next writes, so its start waits here, and no cut at a tick parts them. */
static bool hold_if_start(struct trace_writer *writer, const struct packet *packet)
{
    struct bytes rest = packet->payload;

    trace_writer_finish(writer);
    return !wire_take_key(&rest, TIMELINE_END, WIRE_BYTES) && !writer->scratch.overflowed &&
           buffer_append(&writer->held_start, writer->scratch.data, writer->scratch.size);
}

/* The service's events are left out: a viewer drops all ftrace from before the "started" of a later session. */
static bool is_left_out(const struct packet *packet)
{
    return packet->kind == PACKET_SERVICE_EVENT || packet->kind == PACKET_NOTE;
}

static void take_packet(struct trace_writer *writer, const struct event *event)
{
    const struct packet *packet = event->packet.parsed;

    if (event->packet.begins_session) {
        trace_writer_finish(writer);
        overlap_filter_begin_session(writer->filter);
        note_put_session(&writer->scratch);
        pass_on(writer, false);
    }
    if (is_left_out(packet))
        return;
    const struct bytes encoded = overlap_filter_remove(writer->filter, event->packet.encoded, packet);
    if (encoded.size == 0)
        return;
    wire_put_bytes(&writer->scratch, TRACE_PACKET, encoded);
    if (packet->kind == PACKET_TIMELINE && hold_if_start(writer, packet))
        buffer_clear(&writer->scratch);
    pass_on(writer, trace_head_take_packet(writer->head, encoded, packet));
}

/* These show in the frames and kernel events themselves, wherever a recording is cut. */
static bool shows_in_packets(enum loss loss)
{
    return loss == LOSS_MALFORMED_FRAMES || loss == LOSS_FRAME_ENDS_WITHOUT_START || loss == LOSS_OPEN_FRAMES_EVICTED ||
           loss == LOSS_KERNEL_BUFFER_OVERRUNS || loss == LOSS_MALFORMED_KERNEL_EVENTS ||
           loss == LOSS_MARKERS_BESIDE_A_GAP;
}

/* Whether a reader of the phone's packets will come upon it again. */
static bool follows_from_packets(const struct event *event)
{
    switch (event->type) {
    case EVENT_FRAME:
        return event->frame.source == SOURCE_BUFFER_EVENTS;
    case EVENT_STAGE: /* A frame without a note has no stage. */
        return event->stage.grown.stage == CAUSE_NONE;
    case EVENT_GAP:
        return event->gap.reason == LOSS_FRAME_PACKETS_DROPPED;
    case EVENT_LOSS:
        return shows_in_packets(event->loss.kind);
    case EVENT_SOURCE:
    case EVENT_TICK:
    case EVENT_GAUGE:
    case EVENT_FACT:
    case EVENT_INCIDENT:
    case EVENT_VITAL:
    case EVENT_TRACE_END:
        return false;
    default:
        return true;
    }
}

void trace_writer_take(struct trace_writer *writer, const struct event *event)
{
    if (event->type == EVENT_PACKET)
        take_packet(writer, event);
    if (follows_from_packets(event))
        return;
    if (is_gap_between_rungs(event))
        trace_writer_finish(writer);
    if (event->type == EVENT_FRAME || event->type == EVENT_GAUGE) {
        viewer_tracks_describe(writer->tracks, event, &writer->scratch);
        pass_on(writer, true);
        viewer_tracks_draw(writer->tracks, event, &writer->scratch);
    }
    note_put_event(&writer->scratch, event);
    pass_on(writer, trace_head_take_event(writer->head, event));
}

static void pass_head(void *context, struct bytes packets)
{
    const struct trace_writer *writer = context;

    writer->output.take(writer->output.context, packets, true);
}

void trace_writer_head(struct trace_writer *writer, int64_t after_ns)
{
    note_put_head(&writer->scratch, after_ns);
    viewer_tracks_describe_all(writer->tracks, &writer->scratch);
    pass_on(writer, true);
    trace_head_repeat(writer->head, pass_head, writer);
}

static void put_mark(struct buffer *out, enum mark_role role, int64_t time_ns, const char *name)
{
    note_put_event(out, &(struct event){.type = EVENT_MARK, .time_ns = time_ns, .mark = {role, bytes_of_text(name)}});
}

void trace_write_preface(struct buffer *out, const struct run_result *run)
{
    static const char *const facts[] = {FACT_PLATFORM, FACT_MODEL, FACT_OS_VERSION, FACT_OS_BUILD, FACT_PROFILE};

    if (!is_known(run->whole.start_ns) || !is_known(run->whole.end_ns))
        return;
    put_mark(out, MARK_BEGINS, run->whole.start_ns, run->app);
    for (size_t i = 1; i < run->step_count; i++) /* The first step has no mark: it is what came before one. */
        put_mark(out, MARK_STEPS, run->steps[i].start_ns, run->steps[i].name);
    put_mark(out, MARK_ENDS, run->whole.end_ns, "");
    for (size_t i = 0; i < ARRAY_LENGTH(facts); i++) {
        const struct fact *condition = fact_list_find(&run->conditions, facts[i]);

        if (condition)
            note_put_event(out, &(struct event){.type = EVENT_FACT,
                                                .time_ns = UNKNOWN,
                                                .fact = {facts[i], bytes_of_text(condition->value)}});
    }
}
