/* Where frames come from, and what each source can tell about them. Outside its own decoder, ask what a source can do,
 * never which one it is. */
#pragma once
#include "base/basics.h"

/* The numbers are part of the fleet contract. */
enum frame_source {
    SOURCE_NONE,
#define SOURCE(constant, name, abilities, ...) constant,
#include "model/source_table.h"
#undef SOURCE
    SOURCE_COUNT,
};

enum source_ability {
    /* Which counts are known. These five are part of the fleet contract. */
    KNOWS_FRAMES = 1 << 0,
    KNOWS_MISSED = 1 << 1,
    KNOWS_OVERRUN = 1 << 2,
    KNOWS_JANK_TYPES = 1 << 3, /* With them blame, present types, tags and the compositor's own frames. */
    KNOWS_DROPS = 1 << 30,
    KNOWS_COUNTS = KNOWS_FRAMES | KNOWS_MISSED | KNOWS_OVERRUN | KNOWS_JANK_TYPES | KNOWS_DROPS,

    KNOWS_THREADS = 1 << 4,      /* Its frames are in a trace, and can be joined with their threads' work. */
    ESTIMATES_MISSED = 1 << 5,   /* Its deadlines come from a measured refresh period. */
    SEES_ONLY_APP = 1 << 6,      /* It ends where the app's work does: no present times, and every miss is the app's. */
    SEES_WHOLE_SCREEN = 1 << 7,  /* Its frames are the screen's, and belong to whichever app is in front. */
    CHAINS_FRAMES = 1 << 8,      /* Each frame names the one before, so a hole shows by itself. */
    FILLS_IN_LAYERS = 1 << 9,    /* It can run beside another source, for the layers which that one does not see. */
    LISTS_INTERVALS = 1 << 10,   /* A frame's start is when the one before was shown. */
    READS_FPS = 1 << 11,         /* It gives the phone's own FPS reading, and no frames. */
    KEEPS_FEW_ROWS = 1 << 12,    /* It holds only each window's last frames. */
    HOLDS_BACK_FRAMES = 1 << 13, /* It reports a frame only during a later composition. */
};

struct source_kind {
    const char *name; /* NULL for SOURCE_NONE. */
    unsigned abilities;
    const char *origin;
    const char *tells;       /* Completes "This capture can tell". */
    const char *cannot_tell; /* May be NULL. */
    const char *no_cause;    /* Why its missed frames never have a cause; may be NULL. */
};

extern const struct source_kind source_kinds[SOURCE_COUNT];

/* Whether it has any of `abilities`. */
static inline bool source_can(enum frame_source source, unsigned abilities)
{
    return source_kinds[source].abilities & abilities;
}

/* NULL for SOURCE_NONE. */
const char *frame_source_name(enum frame_source source);

/* Its abilities within KNOWS_COUNTS. */
unsigned frame_source_abilities(enum frame_source source);

/* How much is traced. The numbers are part of the fleet contract. */
enum trace_profile { TRACE_PROFILE_UNKNOWN, TRACE_PROFILE_LIGHT, TRACE_PROFILE_DEEP, TRACE_PROFILE_COUNT };

/* "light", "deep"; NULL if unknown. */
const char *trace_profile_name(unsigned profile);
enum trace_profile trace_profile_named(const char *name);

/* How many frames a phone may still be holding back. `latest_ns` is the time of the latest frame from a source that
 * HOLDS_BACK_FRAMES; it and the watermark may be UNKNOWN. */
uint64_t frames_held_back(int64_t latest_ns, int64_t watermark_ns);
