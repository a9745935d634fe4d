/* The host's clocks. Only event loops read them; parsers and analysis are told the time. */
#pragma once
#include "base/basics.h"

/* The year 2116. Dates need more room than TIME_MAX_NS, which they pass in 2043; a sum of one of each still fits. */
#define WALL_MAX_NS (INT64_MAX / 2)

static inline bool is_valid_wall_time(int64_t wall_ns)
{
    return wall_ns >= 0 && wall_ns <= WALL_MAX_NS;
}

int64_t clock_mono_ns(void);
int64_t clock_wall_ns(void); /* Always valid, however the clock is set. */

/* Whether the kernel holds the wall clock to be synchronised. A Pi boots without knowing the date. */
bool clock_is_synchronised(void);
