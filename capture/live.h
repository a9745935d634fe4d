/* What the capture of one attached phone gets from the worker that it runs in. Call all of it from one thread. */
#pragma once
#include <poll.h>

#include "capture/finder.h"
#include "model/chunk.h"
#include "model/event.h"

enum { LIVE_SETTINGS_MAX = 8192, LIVE_WAIT_FDS_MAX = 15 };

/* How long a capture has, once asked to stop, to drain the phone and end its tracing. */
#define LIVE_DRAIN_NS (1500 * NS_PER_MS)

/* A phone with this problem gets the grace of a reboot. Other waits are excused only while the capture `yields`. */
#define PROBLEM_BOOTING "booting"

enum live_profile { LIVE_PROFILE_LIGHT, LIVE_PROFILE_DEEP };

enum live_state {
    LIVE_STARTING,  /* Probing or connecting. */
    LIVE_CAPTURING, /* Ticks are due at least every second; without them `capture_stalled` fires. */
    LIVE_WAITING,   /* For something that passes by itself, such as another tool's trace. `problem` says what. */
    LIVE_UNUSABLE,  /* Until a person acts. `problem` says how. The capture keeps trying. */
    LIVE_STATE_COUNT,
};

/* Published in the phone's state. All text is clean, and empty where unknown. Start from a zeroed one. */
struct live_status {
    enum live_state state;
    struct phone_problem problem;

    char rung[PHONE_WORD_MAX]; /* How it captures: "consumer_socket", "perfetto", "framestats", "signposts", ... */

    /* Higher gives more; 0 if unknown. Capturing at a lower rank than the phone once had raises `capture_degraded`. */
    int32_t rank;
    bool yields;       /* The rank is low only to make way for another tool, which raises no alert. */
    bool reads_slowly; /* One read has been bringing data for a while. The worker sets it, and not the capture. */

    char model[PHONE_TEXT_MAX];
    char os_version[PHONE_TEXT_MAX];
    char os_build[PHONE_TEXT_MAX];
    char own_serial[PHONE_TEXT_MAX]; /* What it calls itself, where adb may know it by an address. */

    /* Each step down with its reason, and whatever else the phone refuses or never sends. */
    uint32_t note_count;
    struct live_note {
        char subject[PHONE_WORD_MAX]; /* A rung, or such as "ftrace" or "gpu_counters". */
        char text[PHONE_SENTENCE_MAX];
    } notes[LIVE_NOTES_MAX];
};

/* Replaces the note on `subject`, or removes it if `text` is NULL. False if there is no room. */
bool live_status_note(struct live_status *status, const char *subject, const char *text);

struct live;

/* The worker's side; captures use the functions below. */
struct live_host {
    int (*wait)(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_mono_ns, bool is_idle);
    void (*report)(struct live *live, const struct live_status *status);
    void (*new_epoch)(struct live *live);
    void (*expect_block)(struct live *live, int64_t duration_ns);
    void (*tap)(struct live *live, const struct chunk *chunk); /* May be NULL. */
};

struct live {
    struct found_phone phone;
    const char *id;           /* The phone's name on the fleet: its serial, with the port where two share one. */
    const void *settings;     /* The values of `finder_type.settings` for this phone. */
    struct event_sink events; /* The same for every epoch. It may block while the supervisor is behind. */

    /* These two change only during a wait. The capture tells what it really traces with FACT_PROFILE. */
    enum live_profile profile;
    bool stopping; /* Drain the phone, end its tracing and return, within LIVE_DRAIN_NS. */

    bool is_in_run; /* The app's CPU time and memory, and the phone's heat, are then read every second. */

    uint64_t received_bytes; /* From an Android phone, over all its streams. */

    bool is_trial;    /* For a bundle: traces are tapped too, which a recording keeps as packets. */
    bool wants_recap; /* A segment has begun. A capture that repeats what it was told only once clears this. */
    uint16_t last_stream;

    const struct live_host *host;
};

/* Captures until `live->stopping`, then returns 0. After an error the worker ends, and the supervisor counts a gap,
 * publishes the message and starts another after a back-off. A phone that goes away has its worker stopped. */
typedef int live_capture(struct live *live, struct error *err);

/* poll() for I/O in progress, which commands do not cut short. Every wait first sends the records that are ready, and
 * keeps the heartbeat going. Returns the number of ready descriptors; 0 at the deadline (UNKNOWN for none);
 * -ECANCELED once the time to drain is used up; or another negative errno. */
static inline int live_wait(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_mono_ns)
{
    return live->host->wait(live, fds, count, deadline_mono_ns, false);
}

/* The same between pieces of work, with or without descriptors. It also returns -EINTR: always while `stopping`, and
 * once after each change of `profile`. */
static inline int live_idle(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_mono_ns)
{
    return live->host->wait(live, fds, count, deadline_mono_ns, true);
}

/* Cheap if nothing changed. */
static inline void live_report(struct live *live, const struct live_status *status)
{
    live->host->report(live, status);
}

/* Call before the first event of a new connection, or when the phone's clock starts anew: pending frames are finished,
 * and a gap is counted. Send EVENT_SOURCE and the facts again. Does nothing while the epoch has had no events. */
static inline void live_new_epoch(struct live *live)
{
    live->host->new_epoch(live);
}

/* Call before a library call that may block for this long. A worker that is silent for longer is taken for hung. */
static inline void live_expect_block(struct live *live, int64_t duration_ns)
{
    live->host->expect_block(live, duration_ns);
}

/* Transports pass all that they carry through these, for the recording or a bundle. Keys never come here. */
void live_tap_chunk(struct live *live, const struct chunk *chunk);
void live_tap(struct live *live, enum chunk_kind kind, uint16_t stream, struct bytes content);

/* Gives the new stream's number, which is never 0. */
uint16_t live_tap_open(struct live *live, const char *service);
