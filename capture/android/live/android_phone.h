/* What the rungs and the context share about one phone: its link, its clock and the way out for events. Every time
 * of an epoch is on the phone's BOOTTIME, whichever rung gave it. */
#pragma once
#include "capture/android/adb/adb_shell.h"
#include "capture/android/live/android_settings.h"
#include "capture/android/live/layer_audit.h"
#include "capture/android/live/overload.h"
#include "capture/android/live/stage_fetch.h"

enum { PACKAGE_MAX = 256, SDK_ANDROID_10 = 29, SDK_ANDROID_11, SDK_ANDROID_12, SDK_ANDROID_15 = 35 };

/* How long before a read a frame may have been shown and still be missing from it; recordings show up to 1.2 s. */
#define FRAME_SETTLE_NS (1250 * NS_PER_MS)

struct android_phone {
    struct live *live;
    const struct android_settings *settings;
    struct adb_phone adb;
    struct shell shell; /* Of the last phone_run(). */
    struct live_status status;
    int64_t sdk;

    int64_t now_ns;      /* The latest reading of its clock. */
    int64_t tick_ns;     /* The last tick's; UNKNOWN before the first. */
    int64_t complete_ns; /* The last watermark; likewise. */

    struct overload overload;
    bool says_overloaded;

    struct other_tools {
        uint64_t identity;    /* Of the sessions that other adb tools have; 0 for none. */
        int64_t ftrace_on_ns; /* When they were last not known to leave ftrace off. */
        bool leave_ftrace_off;
    } others;

    struct event_sink events;  /* Lets no frame be counted from two sources. */
    struct event_sink watcher; /* Gets them too, but for the scheduler's and later ones; may be zeroed. */
    struct stage_fetch *stages;
    enum frame_source source;
    int64_t counted_ns; /* Frames up to here belong to an earlier rung, or to the gap after it. */
    struct sightings sightings;
    int64_t step_within_ns; /* While a polled dump is too short for the rung's own period; else INT64_MAX. */

    bool needs_foreground; /* Frames are being polled, so the context follows it closely, even when set to off. */
    bool knows_foreground;
    bool needs_whole_window_dump; /* Its part on displays did not tell the foreground. */
    int64_t panel_refresh_ns;     /* From Android 15; else UNKNOWN. */
    char foreground[PACKAGE_MAX]; /* Empty for none. */
};

/* `phone` must not move afterwards. */
MUST_CHECK int android_phone_init(struct android_phone *phone, struct live *live, struct error *err);
void android_phone_done(struct android_phone *phone);

/* Runs a script and waits for its output, which lasts until the next one runs. */
MUST_CHECK int phone_run(struct android_phone *phone, const struct script *script, struct script_output *output,
                         struct error *err);

/* Reads the OS version and the clock. Gives -EAGAIN while Android still boots, and -ESTALE if it has restarted. */
MUST_CHECK int phone_probe(struct android_phone *phone, struct error *err);

/* These update `now_ns`: by a shell command, or from the answer to UPTIME_COMMAND. */
MUST_CHECK int phone_read_clock(struct android_phone *phone, struct error *err);
MUST_CHECK int phone_take_uptime(struct android_phone *phone, struct bytes uptime, struct error *err);

/* Neither time nor watermark ever goes back. `complete_ns` is UNKNOWN if this cycle proves nothing. */
void phone_tick(struct android_phone *phone, int64_t time_ns, int64_t complete_ns);

/* After a read of FrameTimeline, and before its tick. Fails only if the phone does not answer: a tick after that wait
 * would pass for a sign of life. */
MUST_CHECK int phone_fetch_stages(struct android_phone *phone, struct error *err);

void phone_set_source(struct android_phone *phone, enum frame_source source);
void phone_set_profile(struct android_phone *phone, enum live_profile profile);

/* Says whether the overload keeps the phone from the deep profile: as the status's problem, a fact and a count. */
void phone_say_overloaded(struct android_phone *phone, bool is_overloaded);

/* Says in the phone's state what it refuses or lacks; NULL takes that back. */
void phone_note(struct android_phone *phone, const char *subject, const char *text);

/* What each way gives, for `live_status.rank`. The numbers are stored, so they never change. */
enum rank { RANK_LATENCY = 10, RANK_FRAMESTATS = 20, RANK_SLICES = 30, RANK_PERFETTO = 40, RANK_TIMELINE = 50 };

/* One way to capture frames; the ladder runs the best that works. Three errors mean more than failure: -ENOTSUP, that
 * this OS version never has the rung; -EBUSY, that the rung would disturb another tool; and -ENOMSG, that its source
 * reports nothing while the app draws. */
struct rung {
    /* Whether it is worth leaving a lower rung for. Changes nothing on the phone, and sends no event. The last has
     * none. */
    int (*check)(struct android_phone *phone, struct error *err);

    /* Sets the source, profile and rank. Whatever the result, a state that it leaves is given to `close`. */
    int (*start)(struct android_phone *phone, void **state, struct error *err);

    /* Fetches what is new and ticks. Returns within a few round trips. */
    int (*step)(void *state, struct error *err);

    /* The last step: fetches all that the phone still holds. */
    int (*drain)(void *state, struct error *err);

    /* Sends what waits in the decoders, and ends any tracing. Takes NULL. */
    void (*close)(void *state);

    int period_percent; /* The time between steps, as a share of the setting read_period. */
};

extern const struct rung consumer_socket_rung;
extern const struct rung perfetto_rung;
extern const struct rung framestats_rung;
extern const struct rung latency_rung;
