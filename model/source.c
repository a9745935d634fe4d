#include "model/source.h"

#include <string.h>

#define TELLS_PACE "FPS, frame times and stutter"
#define TELLS_MISSED "which frames missed, FPS and frame times"
#define NO_DEADLINES "which frames missed: present times come without deadlines"

const struct source_kind source_kinds[SOURCE_COUNT] = {
    [SOURCE_NONE] = {.cannot_tell = "anything about frames"},
#define SOURCE(constant, name, abilities, ...) [constant] = {name, abilities, __VA_ARGS__},
#include "model/source_table.h"
};

static const char *const profile_names[TRACE_PROFILE_COUNT] = {NULL, "light", "deep"};

const char *frame_source_name(enum frame_source source)
{
    return source < SOURCE_COUNT ? source_kinds[source].name : NULL;
}

unsigned frame_source_abilities(enum frame_source source)
{
    return source < SOURCE_COUNT ? source_kinds[source].abilities & KNOWS_COUNTS : 0;
}

const char *trace_profile_name(unsigned profile)
{
    return profile < TRACE_PROFILE_COUNT ? profile_names[profile] : NULL;
}

enum trace_profile trace_profile_named(const char *name)
{
    enum trace_profile profile = TRACE_PROFILE_DEEP;

    while (profile > TRACE_PROFILE_UNKNOWN && strcmp(profile_names[profile], name) != 0)
        profile--;
    return profile;
}

/* SurfaceFlinger is a composition or two behind, and makes none while the screen is still. */
enum { HELD_BACK_MAX = 2 };
#define STILL_AFTER_NS (250 * NS_PER_MS)

uint64_t frames_held_back(int64_t latest_ns, int64_t watermark_ns)
{
    return known_difference(watermark_ns, latest_ns) > STILL_AFTER_NS ? HELD_BACK_MAX : 0;
}
