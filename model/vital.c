#include "model/vital.h"

bool vital_is_sound(const struct vital *vital, int64_t time_ns)
{
    if ((unsigned)vital->kind >= VITAL_KIND_COUNT || (unsigned)vital->launch >= LAUNCH_TYPE_COUNT ||
        !is_valid_time(time_ns) || !is_valid_time(vital->amount))
        return false;
    return vital->kind == VITAL_MEMORY || (is_valid_time(vital->since_ns) && vital->since_ns <= time_ns);
}

const char *launch_type_name(unsigned type)
{
    static const char *const names[LAUNCH_TYPE_COUNT] = {NULL, "cold", "warm", "hot"};

    return type < LAUNCH_TYPE_COUNT ? names[type] : NULL;
}
