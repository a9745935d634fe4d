#include "model/source.h"

#include <string.h>

#define TELLS_PACE "FPS, frame times and stutter"
#define TELLS_MISSED "which frames missed, FPS and frame times"
#define NO_DEADLINES "which frames missed: present times come without deadlines"

const struct source_kind source_kinds[SOURCE_COUNT] = {
    [SOURCE_NONE] = {.cannot_tell = "anything about frames"},
    [SOURCE_FRAMETIMELINE] =
        {"frametimeline", KNOWS_COUNTS | KNOWS_THREADS, "FrameTimeline, from Android 12",
         "which frames missed, by the platform's own verdict, and whether app or compositor was late"},
    [SOURCE_SLICES] = {"slices",
                       KNOWS_FRAMES | KNOWS_MISSED | KNOWS_OVERRUN | KNOWS_THREADS | ESTIMATES_MISSED | SEES_ONLY_APP,
                       "doFrame and DrawFrame slices of an Android trace",
                       "which frames missed, as an estimate from their slices and the measured refresh period",
                       "when frames reached the screen, or whether the compositor was late: no FrameTimeline"},
    [SOURCE_FRAMESTATS] = {"framestats", KNOWS_FRAMES | KNOWS_MISSED | KNOWS_OVERRUN | SEES_ONLY_APP | KEEPS_FEW_ROWS,
                           "`dumpsys gfxinfo framestats`", TELLS_MISSED,
                           .no_cause =
                               "framestats has no thread states; record a Perfetto trace with gfx, view and sched"},
    [SOURCE_BUFFER_EVENTS] = {"buffer_events", KNOWS_FRAMES | FILLS_IN_LAYERS,
                              "SurfaceFlinger's buffer events in an Android trace", TELLS_PACE, NO_DEADLINES},
    [SOURCE_LATENCY] = {"latency", KNOWS_FRAMES | FILLS_IN_LAYERS, "`dumpsys SurfaceFlinger --latency`", TELLS_PACE,
                        NO_DEADLINES},
    [SOURCE_SIGNPOSTS] = {"signposts", KNOWS_FRAMES | KNOWS_MISSED | SEES_WHOLE_SCREEN | CHAINS_FRAMES,
                          "an iPhone's frame signposts", TELLS_MISSED,
                          .no_cause = "iOS tells which frames were late, but not why"},
    [SOURCE_TABLE] = {"table", KNOWS_FRAMES | LISTS_INTERVALS, "a list of frame times or present times", TELLS_PACE,
                      NO_DEADLINES},
    [SOURCE_GRAPHICS_GAUGE] = {"graphics_gauge", SEES_WHOLE_SCREEN | READS_FPS, "an iPhone's FPS gauge",
                               "FPS once a second, where 60 means \"60 or more\"",
                               "frame times or missed frames: no per-frame source was recorded"},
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
