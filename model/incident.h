/* The worst that an app can do, by the platform's own account: it died, or it stopped responding. Plain data. */
#pragma once
#include "base/basics.h"

enum { APP_NAME_MAX = 128, INCIDENT_REASON_MAX = 256 };

/* The numbers are part of recordings. */
enum incident_kind {
    INCIDENT_NONE, /* The all-clear: whatever happened or began before this time has been reported. */
    INCIDENT_DIED, /* Of unknown kind. A later incident of the same process may tell which. */
    INCIDENT_ENDED,
    INCIDENT_CRASH,
    INCIDENT_NATIVE_CRASH,
    INCIDENT_LOW_MEMORY,
    INCIDENT_WATCHDOG,
    INCIDENT_ANR,
    INCIDENT_HANG,
    INCIDENT_FREEZE,
    INCIDENT_KIND_COUNT,
};

enum incident_trait {
    IS_DEATH = 1,
    IS_CRASH = 2,  /* It raises `app_crash`, and fails a run. */
    IS_HANG = 4,   /* It raises `app_hang`, and fails a run. */
    IS_FREEZE = 8, /* It counts as a frozen frame. */
    LASTS = 16,    /* It is reported again while it lasts, with the same `since_ns`, and once more when it is over. */
};

struct incident_row {
    const char *name;
    unsigned traits;
    const char *phrase; /* Follows the app's name. */
};

extern const struct incident_row incident_kinds[INCIDENT_KIND_COUNT];

/* Its event's time is when it happened; for one that lasts, up to when it is known to have. A death of which the
 * phone gives no time happened between `since_ns` and then. */
struct incident {
    enum incident_kind kind;
    int32_t pid;      /* 0 if unknown. */
    int64_t since_ns; /* When the wait began, or the process was last seen alive; else UNKNOWN. */
    bool is_over;
    char app[APP_NAME_MAX];
    char reason[INCIDENT_REASON_MAX]; /* The exception, signal or ANR reason, or a frozen surface's layer. */
};

static inline bool incident_is(enum incident_kind kind, unsigned traits)
{
    return incident_kinds[kind].traits & traits;
}

/* At the earliest, for one whose event has that time. */
static inline int64_t incident_began_ns(const struct incident *incident, int64_t time_ns)
{
    return is_known(incident->since_ns) ? incident->since_ns : time_ns;
}

/* INCIDENT_DIED if this version has none of that name. */
enum incident_kind incident_kind_named(const char *name);
