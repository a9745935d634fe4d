/* What jankd itself writes into a trace: one TracePacket field that other readers skip. It carries the events that no
 * Perfetto packet holds, such as ticks, and the frames of iPhones and of dumpsys. docs/recordings.md has its fields. */
#pragma once
#include "base/buffer.h"
#include "capture/android/perfetto/trace_packet.h"
#include "model/event.h"
#include "model/losses.h"

enum { NOTE_VERSION = 1, NOTE_SEQUENCE = 0x6a6b0001, NOTE_NAME_MAX = 64, NOTE_DETAIL_MAX = 320 };

/* The numbers are part of the format. A reader skips a kind that it does not know. */
enum note_kind {
    NOTE_UNKNOWN,
    NOTE_HEAD,    /* A segment begins after the tick at `event.time_ns`. */
    NOTE_SESSION, /* The next packets are from another tracing session. */
    NOTE_SOURCE,
    NOTE_TICK,
    NOTE_GAP,
    NOTE_LOSS,
    NOTE_GAUGE,
    NOTE_FACT,
    NOTE_FRAME,
    NOTE_INCIDENT,
    NOTE_MARK,
    NOTE_VITAL,
    NOTE_STAGE,
    NOTE_TRACE_END,
    NOTE_KIND_COUNT,
};

/* `event` points into the note and into the bytes that were read. */
struct note {
    enum note_kind kind;
    uint64_t version;  /* Of a head, like the next. */
    bool notes_losses; /* The losses that packets only hint at follow as notes, as they were counted live. */
    struct event event;
    struct incident incident;
    struct vital vital;
    char name[NOTE_NAME_MAX];
    char detail[NOTE_DETAIL_MAX];
};

/* Whatever trace ran before such a gap has been closed. */
static inline bool is_gap_between_rungs(const struct event *event)
{
    return event->type == EVENT_GAP && is_known(event->time_ns) &&
           (event->gap.reason == LOSS_RUNG_CHANGES || event->gap.reason == LOSS_CAPTURE_FAILURES);
}

/* Begins a framed packet on jankd's own sequence, for wire_close(). */
size_t note_open_packet(struct buffer *out);

/* Each appends one framed packet. An event of a type that no note carries appends nothing. */
void note_put_event(struct buffer *out, const struct event *event);
void note_put_head(struct buffer *out, int64_t after_ns);
void note_put_session(struct buffer *out);

/* False if it is malformed, or would break the contract of its event. */
MUST_CHECK bool note_read(struct bytes payload, struct note *note);
