/* Which app is in front, and since when. A state notification tells when that may have changed, and the process list
 * whether it did. The list takes seconds to make, so it settles only what was notified before it was asked for. */
#pragma once
#include "capture/ios/wire/value.h"

enum { FRONT_NAME_MAX = 128 };

struct front {
    int64_t since_ns; /* UNKNOWN: from the start. */
    int32_t pid;      /* 0 while no app is confirmed. */
    char name[FRONT_NAME_MAX];
};

enum app_state {
    APP_ENDED,
    APP_BEHIND,
    APP_RUNS, /* In front or behind: from iOS 17 on, the phone does not say which. */
    APP_IN_FRONT,
};

/* A notification that waits for the list. Pid 0 stands for the start of the capture. */
struct cue {
    enum app_state state;
    struct front app;     /* It has a name once a list has shown it. */
    int64_t came_mono_ns; /* On the host's clock, or UNKNOWN. */
    bool is_asked;        /* The list has been asked for since. */
    bool is_confirmed;    /* A list has shown it in front. */
};

/* Zeroed knows nothing. */
struct foreground {
    bool is_known;
    struct front latest;

    bool needs_list;
    size_t cue_count;
    struct cue cues[FRONT_CUES_MAX]; /* Oldest first. */

    size_t change_count;
    size_t changes_taken;                    /* These stay while there is room, for samples that come late. */
    struct front changes[FRONT_CHANGES_MAX]; /* Oldest first. */
    uint64_t changes_lost;
};

/* False for a process that is never the app in front, such as a widget or the keyboard. */
bool cue_read(const struct value *notification, struct cue *cue);

void foreground_notice(struct foreground *foreground, const struct cue *cue);
void foreground_list_asked(struct foreground *foreground);
void foreground_take_list(struct foreground *foreground, const struct value *processes, int64_t now_ns);

/* Settles every cue without a list: an app that has left is believed, and one that claims the front is not. */
void foreground_stop_waiting(struct foreground *foreground);

/* Whether a list has yet to tell who was in front at that time. */
bool foreground_is_unsettled(const struct foreground *foreground, int64_t time_ns);

/* Its pid is 0 if there was none, or it is forgotten. */
const struct front *foreground_at(const struct foreground *foreground, int64_t time_ns);

/* That pid, and those that had claimed the front by then. Returns how many. */
size_t foreground_candidates(const struct foreground *foreground, int64_t time_ns, int32_t pids[FRONT_CUES_MAX + 1]);

bool foreground_is_list(const struct value *value);
bool foreground_list_has(const struct value *processes, int32_t pid);

/* Takes the oldest change that happened by `time_ns`. */
bool foreground_take_change(struct foreground *foreground, int64_t time_ns, struct front *change);
