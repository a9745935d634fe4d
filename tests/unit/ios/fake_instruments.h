/* Plays both sides of an Instruments connection into a decoder, and keeps a line for each event that comes out.
 * Times are milliseconds since the connection began, which the phone's three clocks each tell in their own way. */
#pragma once
#include "capture/ios/decode/ios_decoder.h"
#include "unit/ios/trace_writer.h"

#define APPS_FOLDER "/var/containers/Bundle/Application/A88CDE70/"

enum { CHANNEL_INFO = 1, CHANNEL_STATES, CHANNEL_TAP, CHANNEL_SYSTEM, CHANNEL_GAUGE, CHANNEL_GPU };

struct fake_phone {
    struct ios_decoder *decoder;
    int64_t host_ms;
    struct buffer sent; /* All of the phone's side. */
    struct buffer events;
    struct buffer incidents;
    bool is_shop_dead;
    bool is_shop_unchanged; /* Samples then leave it out. */
    int64_t clear_ms;
    int64_t tick_host_ms;
    enum frame_source source;
    int64_t tick_ms;
    int64_t complete_ms;
};

int64_t absolute_ticks(int64_t ms);
int64_t continuous_ticks(int64_t ms);

/* cmocka fixtures. The first leaves the phone greeted, with "Shop" (pid 10) in front and its tap running. */
int fake_phone_start(void **state);
int fake_phone_stop(void **state);

void fake_chunk(struct fake_phone *phone, enum chunk_kind kind, struct buffer *bytes); /* Frees it. */
void fake_host_calls(struct fake_phone *phone, int32_t channel, const char *selector, struct value argument);
void fake_host_opens(struct fake_phone *phone, int32_t channel, enum ios_service service);

/* A negative channel pushes, a positive one replies. */
void fake_object(struct fake_phone *phone, int32_t channel, struct value object);
void fake_tap_control(struct fake_phone *phone, struct value control);
void fake_trace(struct fake_phone *phone, struct buffer *trace); /* Frees it. */
void fake_signpost(struct fake_phone *phone, const struct test_signpost *signpost);
void fake_frame(struct fake_phone *phone, int64_t previous_ms, int64_t present_ms);
void fake_heartbeat(struct fake_phone *phone, int64_t ms);
void fake_gauge(struct fake_phone *phone, int64_t ms, int64_t fps);
void fake_system_sample(struct fake_phone *phone, int64_t ms);
void fake_app_state(struct fake_phone *phone, int64_t ms, int64_t pid, const char *description);
void fake_state_of(struct fake_phone *phone, int64_t ms, int64_t pid, const char *description, const char *path);

/* Asks for the list and answers, or does only one of them. Shop is 10 and News 20. `other` is a process that is marked
 * as in front as well, with pid 30, or NULL. */
void fake_process_list(struct fake_phone *phone, int64_t front_pid);
void fake_list_asked(struct fake_phone *phone);
void fake_list_comes(struct fake_phone *phone, int64_t front_pid, const char *other);

/* The lines since the last call. */
const char *fake_take_events(struct fake_phone *phone);
const char *fake_take_incidents(struct fake_phone *phone);
