/* What a phone tells of an app besides its frames: launches, CPU time and memory. Plain data. */
#pragma once
#include "model/incident.h"

enum { VITAL_NAME_MAX = 128 };

/* The numbers of both enums are part of recordings. A vital's event has the time at which it ended, or was read. */
enum vital_kind {
    VITAL_LAUNCH,      /* It began at `since_ns` and took `amount` ns to its first frame. `name` is what was shown. */
    VITAL_FULLY_DRAWN, /* The same, until the app said that it was ready. */
    VITAL_CPU,         /* Its processes, or one of them, ran for `amount` ns since `since_ns`. Also sent for 0. */
    VITAL_THREAD,      /* The same for its thread `name`. Only the busiest are sent. */
    VITAL_MEMORY,      /* All its processes hold `amount` bytes. `name` is the platform's measure. */
    VITAL_KIND_COUNT,
};

enum launch_type { LAUNCH_UNTOLD, LAUNCH_COLD, LAUNCH_WARM, LAUNCH_HOT, LAUNCH_TYPE_COUNT };

#define MEMORY_RSS "rss"
#define MEMORY_FOOTPRINT "footprint"

struct vital {
    enum vital_kind kind;
    enum launch_type launch;
    int32_t pid; /* Of the app's main process; 0 if unknown. */
    int64_t since_ns;
    int64_t amount;
    char app[APP_NAME_MAX];
    char name[VITAL_NAME_MAX];
};

/* Whether its numbers keep the contract above. */
bool vital_is_sound(const struct vital *vital, int64_t time_ns);

/* "cold", "warm", "hot"; NULL where the phone does not tell. */
const char *launch_type_name(unsigned type);
