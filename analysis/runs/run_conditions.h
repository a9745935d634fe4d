/* The circumstances of a run that bear on its figures: those which two runs must share to be compared. */
#pragma once
#include "model/result.h"

enum { REFRESH_HZ_MAX = 255 };

/* Start one as `{.result = result}`. */
struct run_conditions {
    struct run_result *result;
    struct fact_list facts; /* All of them, conditions or not. */
    bool is_overloaded;
    bool is_running; /* A new value is then a change. */

    /* A phone reports these for whichever app is in front, and only when they change. */
    bool app_is_in_front;
    int64_t in_front_since_ns;

    uint64_t frames_from[SOURCE_COUNT];
    uint64_t frames_at_hz[REFRESH_HZ_MAX + 1];
    uint64_t readings_at_hz[REFRESH_HZ_MAX + 1];
    uint64_t compositions_at_hz[REFRESH_HZ_MAX + 1];
    int64_t last_composition_ns;
    double thermal_status; /* The highest in the span, or else the last before it; likewise the next. */
    double battery_celsius;
};

void conditions_take_fact(struct run_conditions *conditions, const char *name, const char *value);

void conditions_take_front(struct run_conditions *conditions, bool is_the_app, int64_t time_ns);
void conditions_take_source(struct run_conditions *conditions, enum frame_source source);
void conditions_take_frame(struct run_conditions *conditions, const struct frame *frame);
void conditions_take_composition(struct run_conditions *conditions, const struct frame *display_frame);
void conditions_take_gauge(struct run_conditions *conditions, const char *name, double value, bool is_in_span);
void conditions_finish(struct run_conditions *conditions, int64_t end_ns);
