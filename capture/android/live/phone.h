/* What the rungs and the context share about one phone: its link, its clock and the way out for events. Every time
 * of an epoch is on the phone's BOOTTIME, whichever rung gave it. */
#pragma once
#include "capture/android/adb/shell.h"
#include "capture/android/live/overload.h"
#include "capture/android/live/pace.h"
#include "capture/android/live/settings.h"

enum { PACKAGE_MAX = 256, SDK_ANDROID_11 = 30, SDK_ANDROID_12 = 31 };

/* How long before a read a frame may have been shown and still be missing from it; recordings show up to 1.2 s. */
#define FRAME_SETTLE_NS (1250 * NS_PER_MS)

struct android_phone {
    struct live *live;
    const struct android_settings *settings;
    struct adb_phone adb;
    struct live_status status;
    int64_t sdk;

    struct pace pace;
    int64_t now_ns;      /* The latest reading of its clock. */
    int64_t tick_ns;     /* The last tick's; UNKNOWN before the first. */
    int64_t complete_ns; /* The last watermark; likewise. */

    struct overload overload;
    bool says_overloaded;

    struct event_sink events; /* Lets no frame be counted from two sources. */
    enum frame_source source;
    int64_t counted_ns; /* Frames up to here belong to an earlier rung, or to the gap after it. */

    bool needs_foreground; /* Frames are being polled, so the context follows it closely, even when set to off. */
    bool knows_foreground;
    char foreground[PACKAGE_MAX]; /* Empty for none. */
};

/* `phone` must not move afterwards. */
MUST_CHECK int android_phone_init(struct android_phone *phone, struct live *live, struct error *err);

/* Reads the OS version and the clock. Gives -EAGAIN while Android still boots, and -ESTALE if it has restarted. */
MUST_CHECK int phone_probe(struct android_phone *phone, struct error *err);

/* These update `now_ns`: by a shell command, or from an answer that was asked for at `asked_mono_ns` and has just come.
 */
MUST_CHECK int phone_read_clock(struct android_phone *phone, struct error *err);
MUST_CHECK int phone_take_uptime(struct android_phone *phone, struct bytes uptime, int64_t asked_mono_ns,
                                 struct error *err);
void phone_saw_clock(struct android_phone *phone, int64_t now_ns, int64_t asked_mono_ns);

/* Neither time nor watermark ever goes back. `complete_ns` is UNKNOWN if this cycle proves nothing. */
void phone_tick(struct android_phone *phone, int64_t time_ns, int64_t complete_ns);

void phone_set_source(struct android_phone *phone, enum frame_source source);
void phone_set_profile(struct android_phone *phone, enum live_profile profile);

/* Says whether the overload keeps the phone from the deep profile: as the status's problem, a fact and a count. */
void phone_say_overloaded(struct android_phone *phone, bool is_overloaded);

/* Says in the phone's state what it refuses or lacks; NULL takes that back. */
void phone_note(struct android_phone *phone, const char *subject, const char *text);
