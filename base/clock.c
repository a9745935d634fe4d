#include "base/clock.h"

#include <sys/timex.h>
#include <time.h>

_Static_assert(sizeof(time_t) == 8, "a 32-bit time_t ends in 2038: this needs glibc 2.34 and _TIME_BITS=64");

static int64_t read_ns(clockid_t id)
{
    struct timespec now = {0};

    clock_gettime(id, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_mono_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

int64_t clock_wall_ns(void)
{
    return max_i64(0, min_i64(read_ns(CLOCK_REALTIME), WALL_MAX_NS));
}

bool clock_is_synchronised(void)
{
    struct timex state = {0};
    const int result = adjtimex(&state);

    return result >= 0 && result != TIME_ERROR;
}
