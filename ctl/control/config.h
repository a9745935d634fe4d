/* What the parts of `jankctl config` share. */
#pragma once
#include "ctl/control/board.h"
#include "transport/codec/fields.h"

enum { CHANGES_MAX = 256, KEY_TEXT_MAX = 512 };

struct config_job {
    struct options options;
    bool is_fleet;
    char target[RACK_NAME_MAX]; /* The rack, or FLEET. */
    size_t key_count;
    Jankd__V1__Setting keys[CHANGES_MAX]; /* From the command line; one without a value is to be unset or shown. */
    struct board board;                   /* Statuses, reports and desired configs. */
};

/* Both return an exit status. */
int config_show(struct config_job *job);
int config_change(struct config_job *job);

struct key_text {
    char text[KEY_TEXT_MAX];
};

/* "summary.period", "device:R58M.paused"; clean. */
struct key_text config_key_text(const Jankd__V1__Setting *setting);

bool config_is_same_key(const Jankd__V1__Setting *a, const Jankd__V1__Setting *b);

/* The part of a report that is about the job's topic, or NULL. `arena` is emptied first. */
const Jankd__V1__ConfigOutcome *config_outcome(const struct config_job *job, const char *rack, struct arena *arena);

/* The newest config that any rack has in force from the job's topic. While no rack is online to judge it, a newer one
 * that waits at the broker counts too. Never NULL; it lives in `arena`. */
const Jankd__V1__Config *config_current(const struct config_job *job, struct arena *arena);
