/* The whole of what an alert about frames is about: it begins with the app's recent past, and grows while it fires. */
#pragma once
#include "analysis/rules/watched_app.h"

/* Frames count here as they come, and in the alert only once another bad one follows, so the calm at its end is no
 * part of it. */
struct episode {
    struct tally tally;
    size_t signature_count;
    struct signature_cost signatures[ALERT_SIGNATURES_MAX];
    enum trace_profile profile;
    struct cause_evidence causes[CAUSE_COUNT]; /* What the alert's own cause is picked from. */
};

/* `episode` is zeroed. It begins with what the app remembers since `from_ns`, and with the alert's cause. */
void episode_begin(struct episode *episode, const struct watched_app *app, int64_t from_ns, const struct alert *alert);

/* The same for an alert from before a restart, which is all that is left of its beginning. */
void episode_resume(struct episode *episode, const struct alert *alert);

void episode_add_missed(struct episode *episode, const struct watched_phone *phone, const struct frame *missed);

/* Gives the alert its frames, time lost, signatures and cause. */
void episode_describe(const struct episode *episode, struct alert *alert);
