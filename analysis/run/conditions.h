/* The circumstances of a run that bear on its figures: those which two runs must share to be compared. */
#pragma once
#include "model/result.h"

enum { APP_FACT_COUNT = 2, REFRESH_HZ_MAX = 255 };

/* Start one as `{.result = result}`. */
struct conditions {
    struct run_result *result;
    bool is_overloaded;
    bool is_running; /* A new value is then a change. */

    /* A phone reports these for whichever app is in front, and only when they change. */
    bool app_is_in_front;
    int64_t in_front_since_ns;
    char app_facts[APP_FACT_COUNT][FACT_VALUE_MAX];

    uint64_t frames_from[SOURCE_COUNT];
    uint64_t frames_at_hz[REFRESH_HZ_MAX + 1];
    uint64_t readings_at_hz[REFRESH_HZ_MAX + 1];
    uint64_t compositions_at_hz[REFRESH_HZ_MAX + 1];
    int64_t last_composition_ns;
};

/* Facts that are no conditions are passed over. */
void conditions_take_fact(struct conditions *conditions, const char *name, const char *value);

void conditions_take_front(struct conditions *conditions, bool is_the_app, int64_t time_ns);
void conditions_take_source(struct conditions *conditions, enum frame_source source);
void conditions_take_frame(struct conditions *conditions, const struct frame *frame);
void conditions_take_composition(struct conditions *conditions, const struct frame *display_frame);
void conditions_take_refresh(struct conditions *conditions, double hz);
void conditions_finish(struct conditions *conditions, int64_t end_ns);
