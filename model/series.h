/* A quantity over a run of any length, in fixed memory: slots of equal width, which doubles whenever the run outgrows
 * them. Each slot keeps its extremes, so no spike is lost. */
#pragma once
#include "base/basics.h"

enum { RUN_SLOTS_MAX = 1024 };

struct run_slot {
    uint32_t count;  /* Of values. At 0 there are none, and the slot is no 0. */
    uint8_t tag;     /* Frame times only: the enum jank_tag of the longest missed frame, else of the longest. */
    uint32_t missed; /* Frame times only: how many of them missed. */
    float least;
    float most;
    double sum;
};

/* Slot i starts i * slot_ns after the run's start. Start one zeroed, with `slot_ns` set. */
struct run_series {
    int64_t slot_ns;
    size_t count;
    struct run_slot slots[RUN_SLOTS_MAX];
};

/* Adds a slot's worth of values at `offset_ns`, which is not negative. With a count of 0 it only extends the series. */
void run_series_add(struct run_series *series, int64_t offset_ns, struct run_slot values);

struct run_slot run_slot_of(double value);

/* NAN for an empty slot. */
double run_slot_mean(const struct run_slot *slot);
