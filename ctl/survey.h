/* One question to all racks at once. Those that give no whole answer are named. */
#pragma once
#include "ctl/client.h"
#include "output/silent_racks.h"

struct survey {
    /* Sets the body, which it keeps alive. `cursor` is 0 at first. */
    void (*ask)(void *context, uint64_t cursor, Jankd__V1__Query *query);

    /* Gets each reply once, and no error. Returns the cursor from which to ask that rack again, or 0. */
    uint64_t (*take)(void *context, const char *rack, const Jankd__V1__Reply *reply);
    void *context;

    struct racks_asked racks; /* Set by survey_run(); release it with racks_asked_done(). */
};

/* Asks `only_rack`, or with NULL each that the broker knows. It fails only if the broker does, or knows no such rack.
 */
MUST_CHECK int survey_run(struct client *client, const char *only_rack, struct survey *survey, struct error *err);

/* The exit status of a command that has shown the answers: 4 unless every rack gave one. Logs those that did not. */
int survey_finish(struct survey *survey, int result, const struct error *err);
