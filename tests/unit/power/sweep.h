/* Meets each disk operation of a workload with power cuts and faults, and checks what opens afterwards.
 * $JANKD_POWER_CUTS asks for the long form, with that many seeded cuts, and every kind of fault, at each. */
#pragma once
#include "base/basics.h"

struct workload {
    const char *file;
    unsigned steps;
    bool syncs_commits; /* Otherwise a cut may go back to any earlier commit. */

    void *(*open)(const char *folder); /* NULL if it fails. */
    void (*close)(void *opened);       /* Accepts NULL. */

    /* One commit, which changes some table. If it fails it is called again, with `is_retry`. */
    bool (*step)(void **opened, const char *folder, unsigned number, bool is_retry);

    void *(*create)(const char *folder); /* In place of the first `open`, unless NULL. */
};

/* Whatever is left opens, is sound, and holds the last commit that returned or the one that was under way. */
void sweep_power_cuts(const struct workload *workload);

/* After a failed operation a second try succeeds. What a restarted process sees outlives a cut. */
void sweep_faults(const struct workload *workload);
