/* The apps that have come to the front during a run, for a run that names none. */
#pragma once
#include "model/result.h"

/* Zeroed is a phone that has not told what is in front, where any app may be. */
struct front_apps {
    bool is_told;
    size_t count;
    char names[RUN_PROCESSES_MAX][APP_NAME_MAX];
    size_t earlier_count;
    uint32_t earlier[RUN_PROCESSES_MAX]; /* Packages that drew before the run. */
};

/* Of what was in front before the run, only the last stays. */
void front_apps_take_fact(struct front_apps *apps, const char *name, bool is_before_run, struct losses *losses);

/* The phone is asked what is in front only now and then, but an activity's new window shows it at once. To a capture
 * that has just begun every window is new, so that does not hold for an app that drew before the run. */
void front_apps_take_frame(struct front_apps *apps, const struct frame *frame, bool is_before_run,
                           struct losses *losses);

bool front_apps_have(const struct front_apps *apps, const char *process);

/* Writes them as a filter, unless there are none or they do not fit. */
void front_apps_name(const struct front_apps *apps, char filter[RUN_TEXT_MAX]);
