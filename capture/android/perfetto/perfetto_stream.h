/* Decodes Perfetto packets, from a phone or a file, and puts their events in time order. */
#pragma once
#include "capture/input.h"

struct perfetto_stream;

/* What the packets so far have said about the capture itself. */
struct perfetto_status {
    int64_t latest_ns;          /* The latest time of a packet or a released event; UNKNOWN before the first. */
    int64_t service_ns;         /* The same among the service's own events and clock snapshots. */
    int64_t boot_minus_mono_ns; /* From the last clock snapshot; UNKNOWN before one. */
    uint64_t timeline_packets;
    uint64_t ftrace_bundles;
    uint64_t seen_events; /* Bit `1 << type` for each enum event_type decoded from ftrace in this session. */
};

/* NULL when out of memory. */
struct perfetto_stream *perfetto_stream_new(struct event_sink sink);
void perfetto_stream_free(struct perfetto_stream *stream);

/* Takes one bare TracePacket and keeps no pointer into it. A malformed one is counted, skipped, and gives false.
 * Frames and kernel events wait for perfetto_stream_release(), under a byte cap. A phone's packets are also passed on
 * whole, as EVENT_PACKET. */
bool perfetto_stream_take(struct perfetto_stream *stream, struct bytes packet);

/* The next packets are from another session, which may overlap the last: what it repeats is dropped. Drain the old
 * session first. A config packet, which starts every real session, has the same effect. */
void perfetto_stream_begin_session(struct perfetto_stream *stream);

/* Emits what waits, in time order, up to `watermark_ns`: the time up to which every CPU's events have been read. Pass
 * TIME_MAX_NS where no ftrace is recorded. Call it after each read, then send the tick. */
void perfetto_stream_release(struct perfetto_stream *stream, int64_t watermark_ns);

/* Emits all that is left; frames whose end never came go out as unfinished. */
void perfetto_stream_finish(struct perfetto_stream *stream);

const struct perfetto_status *perfetto_stream_status(const struct perfetto_stream *stream);

/* A stream whose packets all wait, on disk, for perfetto_stream_finish(). Keeps the pointer. */
struct perfetto_stream *perfetto_stream_new_for_file(const struct input *file, struct event_sink sink);

/* perfetto_stream_take() for a packet that lies at `offset` in that file. */
bool perfetto_stream_take_from_file(struct perfetto_stream *stream, struct bytes packet, uint64_t offset);

/* The framed packet in which a file ends. If it is compressed, the whole packets inside it are taken. */
void perfetto_stream_take_cut(struct perfetto_stream *stream, struct bytes framed);

/* Packets were lost here, of any kind. */
void perfetto_stream_note_loss(struct perfetto_stream *stream);

/* 0, or the first error of the disk or of memory. */
MUST_CHECK int perfetto_stream_check(const struct perfetto_stream *stream, struct error *err);
