/* What decoders emit, whatever the phone and the encoding. Text is borrowed for the call and not yet cleaned. Times
 * are nanoseconds on the phone's clock, and either pass is_valid_time() or are UNKNOWN. */
#pragma once
#include "base/bytes.h"
#include "model/incident.h"
#include "model/losses.h"
#include "model/source.h"
#include "model/stages.h"
#include "model/vital.h"

enum event_type {
    /* About the stream. `time_ns` may be UNKNOWN, except on a tick or a gauge. */
    EVENT_SOURCE,    /* source: frames come from here from now on. Sent before them, and even if none follow. */
    EVENT_TICK,      /* tick: the phone's clock has reached `time_ns`. Live streams and their recordings have them. */
    EVENT_GAP,       /* gap: frames may be missing up to `time_ns`. */
    EVENT_LOSS,      /* loss */
    EVENT_GAUGE,     /* gauge */
    EVENT_FACT,      /* fact */
    EVENT_INCIDENT,  /* incident. It always has a time. */
    EVENT_VITAL,     /* vital. It always has a time. */
    EVENT_MARK,      /* mark: a bound or a step of the run that a session was pulled for. They come before all else. */
    EVENT_TRACE_END, /* A trace of the kernel ends here: what it left open, no later one ends. */
    EVENT_PROCESS,   /* task: names process `pid`. */
    EVENT_THREAD,    /* task: thread `tid` has this name (if not empty) and process (if not 0). */

    /* Frames. `time_ns` is the latest time that the event speaks of. */
    EVENT_TIMELINE, /* timeline */
    EVENT_FRAME,    /* frame */
    EVENT_STAGE,    /* stage: of the FrameTimeline row that starts at `time_ns`, which may come before or after it. */

    /* Kernel events, in time order across CPUs. `tid` is the thread that was running, or TID_UNKNOWN. */
    EVENT_KERNEL_GAP,      /* Events were lost: no state from before holds. The decoder also sends an EVENT_LOSS. */
    EVENT_SLICE_BEGIN,     /* marker: pid, name */
    EVENT_SLICE_END,       /* marker: pid, or 0 */
    EVENT_TOUCH,           /* touched_ns: a touch from that time is delivered to the thread. */
    EVENT_COUNTER,         /* marker: pid, name, value */
    EVENT_ASYNC_BEGIN,     /* marker: pid, name, track (the name again for `S`), value (the cookie) */
    EVENT_ASYNC_END,       /* marker: pid, track, value */
    EVENT_INSTANT,         /* marker: pid, name, track (empty on a thread) */
    EVENT_SWITCH,          /* sched_switch; `tid` leaves `cpu`. */
    EVENT_WAKING,          /* wake: sched_waking */
    EVENT_WAKEUP,          /* wake: sched_wakeup */
    EVENT_BLOCKED_REASON,  /* wake: why its uninterruptible sleep happened */
    EVENT_THREAD_EXIT,     /* task: tid */
    EVENT_CPU_FREQUENCY,   /* frequency */
    EVENT_CPU_LIMIT,       /* frequency: the highest now allowed */
    EVENT_GPU_FREQUENCY,   /* frequency */
    EVENT_BINDER_SEND,     /* binder */
    EVENT_BINDER_RECEIVED, /* binder: id */
    EVENT_BLOCK_ISSUE,     /* block: block_rq_issue */
    EVENT_BLOCK_COMPLETE,  /* block: block_rq_complete */
    EVENT_BIO_QUEUE,       /* block: block_bio_queue */
    EVENT_BIO_COMPLETE,    /* block: block_bio_complete */
    EVENT_SYNC_BEGIN,      /* f2fs_sync_file_enter, ext4_sync_file_enter */
    EVENT_SYNC_END,

    EVENT_PACKET, /* packet: a live phone's Perfetto packet as it came, for the recording. Analysis ignores it. */

    EVENT_TYPE_COUNT,
};

enum { TID_UNKNOWN = -1, TID_IDLE = 0 };

enum mark_role { MARK_BEGINS, MARK_STEPS, MARK_ENDS, MARK_ROLE_COUNT }; /* The numbers are part of recordings. */
enum verdict { VERDICT_UNKNOWN, VERDICT_ON_TIME, VERDICT_MISSED };
enum thread_state { THREAD_UNKNOWN, THREAD_RUNNING, THREAD_RUNNABLE, THREAD_SLEEPING, THREAD_BLOCKED, THREAD_DEAD };

/* One FrameTimeline start with its end. Enum values and jank bits are Perfetto's. */
struct timeline_row {
    bool is_display;
    bool is_actual;
    bool is_buffer; /* True unless the phone says that the transaction drew nothing. */
    bool on_time_finish;
    bool gpu_composition;
    int32_t pid;
    uint32_t jank_type;
    uint32_t present_type;
    uint32_t prediction_type;
    int64_t severity; /* UNKNOWN before Android 14. */
    int64_t token;
    int64_t display_token;
    int64_t start_ns;
    int64_t end_ns; /* UNKNOWN if the end never came. */
    struct bytes layer;
};

/* A frame that its source describes whole. Start from source_frame_unknown() and fill in what is known. */
struct source_frame {
    enum frame_source source;
    enum verdict verdict; /* If unknown, it follows from `end_ns` and `deadline_ns` where both are given. */
    bool follows_gap;     /* Frames may be missing since this layer's last: the time between them is no frame time. */
    bool opens_window;    /* The source marks it as a first frame after a window or layout change. */
    bool tells_drops;     /* Its source also lists the frames that were never shown. */
    int32_t pid;          /* 0 if unknown. */
    struct bytes app;     /* If empty, it is taken from the layer's name where that holds one. */
    struct bytes layer;
    int64_t token;
    int64_t start_ns;
    int64_t end_ns;
    int64_t deadline_ns;
    int64_t present_ns;
    int64_t refresh_ns;
    int64_t input_latency_ns; /* 0 unless it answers a touch. */
    struct grown_stage stage; /* Of a late frame. */
};

struct fetched_stage {
    int32_t pid;
    bool is_coming; /* The frame is to wait: another event follows, with or without a stage. */
    int64_t token;
    struct grown_stage grown;
};

struct packet;

struct event {
    enum event_type type;
    int32_t tid;
    uint32_t cpu; /* Below CPUS_MAX. */
    int64_t time_ns;
    union {
        enum frame_source source;
        int64_t touched_ns;
        struct {
            int64_t complete_ns;  /* The watermark: every frame before it has been sent. UNKNOWN if unproven. */
            int64_t host_wall_ns; /* The host's clock when the phone's read `time_ns`. */
        } tick;
        struct {
            enum loss reason; /* Counted in `losses`; no EVENT_LOSS is needed beside it. */
            int64_t start_ns; /* UNKNOWN: since the last frame or tick. */
        } gap;
        struct {
            enum loss kind;
            uint64_t count;
            const char *detail; /* NULL, or one sentence for people, such as where a file was cut. */
        } loss;
        struct {
            const char *name;
            double value;
        } gauge;
        struct {
            const char *name;
            struct bytes value;
        } fact;
        struct {
            enum mark_role role;
            struct bytes name; /* Of the step; at the beginning, the app whose frames count, or empty for all. */
        } mark;
        struct {
            int32_t pid;
            int32_t tid;
            bool is_hint; /* Read ahead of its place in time: it only fills in what is still unknown. */
            struct bytes name;
        } task;
        const struct incident *incident;
        const struct vital *vital;
        struct timeline_row timeline;
        struct source_frame frame;
        struct fetched_stage stage;
        struct {
            int32_t pid;
            int64_t value;
            struct bytes name;
            struct bytes track;
        } marker;
        struct {
            enum thread_state left_as; /* Pre-empted is THREAD_RUNNABLE, and only `D` is THREAD_BLOCKED. */
            int32_t next_tid;
            struct bytes next_name;
        } sched_switch;
        struct {
            int32_t tid;
            bool io_wait;
        } wake;
        struct {
            uint32_t unit; /* The CPU or GPU that it is about. */
            int64_t khz;
        } frequency;
        struct {
            int64_t id;
            int32_t to_pid;
            int32_t to_tid;
            bool is_reply;
            bool one_way; /* Flag 1. */
        } binder;
        struct {
            uint64_t device; /* In makedev() form. */
            uint64_t sector;
            uint32_t sectors;
            struct bytes rwbs;
        } block;
        struct {
            struct bytes encoded;
            const struct packet *parsed;
            bool begins_session;
        } packet;
    };
};

struct event_sink {
    void (*take)(void *context, const struct event *event);
    void *context;
};

static inline void event_emit(struct event_sink sink, const struct event *event)
{
    sink.take(sink.context, event);
}

struct source_frame source_frame_unknown(enum frame_source source);

void event_emit_frame(struct event_sink sink, const struct source_frame *frame);
void event_emit_source(struct event_sink sink, enum frame_source source);
void event_emit_tick(struct event_sink sink, int64_t phone_ns, int64_t complete_ns, int64_t host_wall_ns);
void event_emit_gap(struct event_sink sink, enum loss reason, int64_t start_ns, int64_t end_ns);
void event_emit_gauge(struct event_sink sink, int64_t time_ns, const char *name, double value);
void event_emit_fact(struct event_sink sink, int64_t time_ns, const char *name, struct bytes value);

void event_emit_incident(struct event_sink sink, int64_t time_ns, const struct incident *incident);

/* Nothing is emitted unless vital_is_sound(). */
void event_emit_vital(struct event_sink sink, int64_t time_ns, const struct vital *vital);

/* Nothing is emitted for a count of 0. */
ALWAYS_INLINE void event_emit_loss(struct event_sink sink, enum loss loss, uint64_t count, const char *detail)
{
    if (count > 0)
        event_emit(sink, &(struct event){.type = EVENT_LOSS, .time_ns = UNKNOWN, .loss = {loss, count, detail}});
}
