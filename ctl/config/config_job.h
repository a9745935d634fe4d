/* One `jankctl config` command, and what the broker holds of the config that it is about. */
#pragma once
#include "base/ini.h"
#include "ctl/client.h"

enum { CHANGES_MAX = 256 };
enum verb { VERB_NONE = -1, VERB_GET, VERB_SET, VERB_UNSET, VERB_HISTORY, VERB_UNDO };

struct config_job {
    struct options options;
    int verb;
    bool is_fleet;
    bool is_dry_run;
    uint64_t undoes;            /* The version of the edit that `keys` take back. */
    char target[RACK_NAME_MAX]; /* The rack, or FLEET. */
    size_t key_count;
    char *words[CHANGES_MAX];             /* Copies of the command line's, which are cut into the parts of `keys`. */
    Jankd__V1__Setting keys[CHANGES_MAX]; /* One without a value is to be unset or shown. */
    struct client *client;
    struct retained *retained; /* Statuses, reports and desired configs. */
};

struct clean_text {
    char text[INI_LINE_MAX];
};

struct clean_text config_clean(const char *text);

/* NULL counts as empty. */
bool is_same_text(const char *a, const char *b);

/* "summary.period", "device:R58M.paused" */
struct clean_text config_key_text(const Jankd__V1__Setting *setting);
bool config_is_same_key(const Jankd__V1__Setting *a, const Jankd__V1__Setting *b);
const char *config_origin_name(const struct config_job *job, const Jankd__V1__Setting *setting);

/* NULL if none has that key. */
const Jankd__V1__Setting *config_find_key(Jankd__V1__Setting *const *settings, size_t count,
                                          const Jankd__V1__Setting *key);

bool config_job_names(const struct config_job *job, const Jankd__V1__Setting *setting);
bool config_job_concerns(const struct config_job *job, const char *rack);

/* What these three give lives in `arena`, which is emptied first. The first two may give NULL. */
const Jankd__V1__ConfigReport *config_report(const struct config_job *job, const char *rack, struct arena *arena);

/* The part of a report that is about the job's topic. */
const Jankd__V1__ConfigOutcome *config_outcome(const struct config_job *job, const char *rack, struct arena *arena);

/* The newest config that any rack has in force from the job's topic. While no rack is online to judge it, a newer one
 * that waits at the broker counts too. */
const Jankd__V1__Config *config_current(const struct config_job *job, struct arena *arena);
