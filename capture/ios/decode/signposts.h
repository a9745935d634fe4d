/* activitytracetap: its heartbeats, its status messages, the compositor's FrameLifetime, RenderInterval and
 * FrameUpdate, and the hang tracer's HangInterval. A signpost's arguments are named by its row's own format string. */
#pragma once
#include "capture/ios/decode/app_health.h"
#include "capture/ios/wire/activity_trace.h"

#define SIGNPOST_SUBSYSTEM "com.apple.coreanimation"
#define SIGNPOST_CATEGORY "IOMFBServer"
#define SIGNPOST_LATE_CATEGORY "IOMFBServer.Stalls"
#define RENDER_CATEGORY "WindowServer"
#define RENDER_LATE_CATEGORY "WindowServer.Stalls"
#define HANG_SUBSYSTEM "com.apple.hangtracer"
#define HANG_CATEGORY "always_on_hang"

enum { TAP_REFUSAL_MAX = 160, SIGNPOST_OPEN_MAX = 16 };

struct tap {
    struct timeline *timeline;
    struct app_health *health;
    struct activity *activity;
    bool is_broken;                /* Nothing is read or believed until the phone resets the stream, or a new tap. */
    bool has_unknown_layout;       /* Of the last frame signpost. */
    char refusal[TAP_REFUSAL_MAX]; /* Why the phone will not log; empty if it will. */

    /* Begin rows that wait for their End. An overwritten one costs its frame only the begin time. */
    size_t begun;
    struct swap open[SIGNPOST_OPEN_MAX];

    /* The latest passes of the render server, for the frames that they make. */
    size_t rendered;
    struct render {
        int64_t seed;
        int64_t display;
        int64_t begin; /* Ticks. */
        int64_t end;
    } renders[SIGNPOST_OPEN_MAX];

    /* The Begin row of a hang, whose two rows are logged together. */
    struct finding hang;
    int64_t hang_begin; /* Ticks, or UNKNOWN. */
};

MUST_CHECK bool tap_init(struct tap *tap, struct timeline *timeline, struct app_health *health);
void tap_done(struct tap *tap);

/* The stream of a new channel follows. */
void tap_start(struct tap *tap);

/* Part of the stream was lost on the way. */
void tap_break(struct tap *tap);

void tap_take_data(struct tap *tap, struct bytes content);

/* The content of a DTTapMessage, or NULL for any other object. */
const struct value *tap_control(const struct value *object);
bool tap_is_time_mapping(const struct value *control);
void tap_take_control(struct tap *tap, const struct value *control);
