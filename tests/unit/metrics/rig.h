/* A monitor with a made-up phone in front of it, and everything that it emits behind. */
#pragma once
#include "unit/support/unit.h"

#include "analysis/monitor/monitor.h"

#define SHOP "com.example.shop"
#define GAME "com.example.game"
#define RIG_START_NS (1000 * NS_PER_S)

enum { RIG_ALERTS_MAX = 48, RIG_POINTS_MAX = 4096 };

/* What the phone does for a while. Zeroed fields mean SHOP, FrameTimeline and 60 Hz. */
struct spell {
    double seconds;
    double fps; /* 0 draws nothing. */
    double hz;
    const char *app;
    uint64_t layer;
    enum frame_source source;
    unsigned miss_every; /* Each such frame is late by `late_ms`, and holds up the ones after it. */
    double late_ms;
    void (*change)(struct frame *frame); /* Has the last word on each frame. */
};

struct rig {
    struct monitor *monitor;
    struct rule_settings rules; /* For the phone, and all apps but GAME. */
    struct rule_settings game_rules;
    int64_t period_ns;
    int64_t phone_ns;
    int64_t tick_ns;
    struct host_time host;
    bool watermark_stopped;
    int64_t stopped_watermark_ns; /* What ticks then give. It starts UNKNOWN. */
    int64_t token;
    bool drops_summaries;

    size_t summary_count;
    struct summary last;
    struct frame_counts frames;
    struct losses losses;
    size_t point_count;
    struct fps_point points[RIG_POINTS_MAX];
    size_t alert_count;
    struct alert alerts[RIG_ALERTS_MAX];
    int64_t alert_times_ns[RIG_ALERTS_MAX]; /* On the phone's clock. */
};

/* cmocka's set-up and tear-down. The rig starts in epoch 1, with FrameTimeline and the phone on port 1-4.2. */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* Replaces the monitor by a new one, as after a restart of the agent: no epoch, and no phone. */
void rig_restart_agent(struct rig *rig);
void rig_begin_epoch(struct rig *rig, uint64_t epoch, enum frame_source source);
void rig_configure(struct rig *rig);
void rig_set_presence(struct rig *rig, enum phone_presence presence);

/* Frames, and a tick four times a second. */
void rig_play(struct rig *rig, struct spell spell);

/* How many it presents from the rig's start up to and with `time_ns`, if none is late. */
int64_t rig_frames_until(struct spell spell, int64_t time_ns);

/* Only the host's clock runs. */
void rig_wait(struct rig *rig, int seconds);

/* An on-time frame of the spell, presented at `present_ns`. */
struct frame rig_frame(struct spell spell, int64_t present_ns);
void rig_make_late(struct frame *frame, int64_t late_ns);

void rig_send(struct rig *rig, struct record record);
void rig_send_frame(struct rig *rig, struct frame frame);
void rig_send_tick(struct rig *rig);
void rig_send_fact(struct rig *rig, const char *name, const char *value);
void rig_send_gauge(struct rig *rig, const char *name, double value);

/* The alerts so far, such as "+stutter -stutter". */
const char *rig_story(const struct rig *rig);

/* The point of the second that begins this long after the rig's start. */
struct fps_point rig_point(const struct rig *rig, int second);

struct record frame_record(struct frame frame);
struct record incident_record(enum incident_kind kind, int32_t pid, int64_t since_ns, int64_t time_ns,
                              const char *reason); /* Of SHOP. */
struct record fact_record(int64_t time_ns, const char *name, const char *value);
struct record gauge_record(int64_t time_ns, const char *name, double value);
