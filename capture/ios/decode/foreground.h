/* Which app is in front, and since when. A state notification only casts doubt; the process list settles it. */
#pragma once
#include "capture/ios/wire/value.h"

enum { FRONT_NAME_MAX = 128, FRONT_CUES_MAX = 16 };

struct front {
    int64_t since_ns; /* UNKNOWN: from the start. */
    int32_t pid;      /* 0 while no app is confirmed. */
    char name[FRONT_NAME_MAX];
};

/* Zeroed knows nothing. */
struct foreground {
    bool is_known;
    struct front latest;

    bool needs_list;    /* A notification has come since the list was last asked for. */
    bool is_unsettled;  /* A notification has come since the last list that counted. */
    int32_t claimed_by; /* The last process that was said to be in front. */
    size_t cue_count;
    struct cue {
        int32_t pid;
        int64_t time_ns;
    } cues[FRONT_CUES_MAX]; /* The newest notifications since then. */

    size_t change_count;
    struct front changes[FRONT_CHANGES_MAX]; /* Not yet taken, oldest first. */
    uint64_t changes_lost;
};

void foreground_notice(struct foreground *foreground, const struct value *state, int64_t time_ns);

/* Only a list that was asked for after the last notification counts. */
void foreground_list_asked(struct foreground *foreground);
void foreground_take_list(struct foreground *foreground, const struct value *processes, int64_t now_ns);
bool foreground_is_list(const struct value *value);
bool foreground_list_has(const struct value *processes, int32_t pid);

/* The process's last notification since the last list that counted, or UNKNOWN. */
int64_t foreground_noticed_at(const struct foreground *foreground, int32_t pid);

/* Takes the oldest change that happened by `time_ns`. */
bool foreground_take_change(struct foreground *foreground, int64_t time_ns, struct front *change);
