/* One Instruments connection, from bytes to events: the same for a live phone, a recording and a bare DTX stream. A
 * channel is known by the host's request for it or, in a stream without the host's side, by what it carries. */
#pragma once
#include "capture/ios/decode/app_health.h"
#include "capture/ios/decode/gpu_counters.h"
#include "capture/ios/decode/samples.h"
#include "capture/ios/wire/activity_trace.h"
#include "capture/ios/wire/dtx.h"
#include "model/chunk.h"

enum ios_service {
    IOS_DEVICE_INFO,
    IOS_NOTIFICATIONS,
    IOS_ACTIVITY_TAP,
    IOS_GRAPHICS,
    IOS_SYSMON_TAP,
    IOS_GPU,
    IOS_SERVICE_COUNT,
};

/* What a live capture steers by. */
struct ios_progress {
    bool is_greeted;
    bool offers[IOS_SERVICE_COUNT];
    int64_t timebase_numerator;
    int64_t timebase_denominator;
    int64_t now_ns; /* On the phone, or UNKNOWN. */

    enum frame_source source;
    bool frames_flow;
    bool frames_are_overdue; /* The gauge shows drawing that the signposts do not. */
    bool has_unknown_layout;
    const char *tap_refusal; /* Empty if none. */
    bool needs_new_tap;
    bool needs_process_list;
    bool awaits_process_list; /* Frames are held back for it. */
    bool awaits_first_list;
    enum gpu_state gpu_state;
    struct health_needs health;
};

/* Sees each whole message of the phone after the decoder. `object` is its unarchived payload, or NULL. */
struct ios_observer {
    void (*see)(void *context, const struct dtx_message *message, const struct value *object);
    void *context;
};

struct ios_decoder;

/* NULL when out of memory. `observer` may be zeroed. */
struct ios_decoder *ios_decoder_new(struct event_sink sink, struct ios_observer observer);
void ios_decoder_free(struct ios_decoder *decoder);

void ios_decoder_take(struct ios_decoder *decoder, const struct chunk *chunk);

/* The connection has ended: emits what was held back. */
void ios_decoder_finish(struct ios_decoder *decoder);

struct ios_progress ios_decoder_progress(const struct ios_decoder *decoder);

/* What a recap needs of the decoder's state. */
struct ios_inside {
    bool is_mid_message;
    struct clocks *clocks;
    const struct activity *activity;
    int32_t activity_channel;
    const struct samples *samples;
};

struct ios_inside ios_decoder_inside(struct ios_decoder *decoder);

const char *ios_service_name(enum ios_service service);
