/* Every key of the config file: which section it may stand in, and what to tell someone who got that wrong. */
#pragma once
#include <limits.h>

#include "base/ini.h"
#include "capture/finder.h"
#include "model/status.h"
#include "transport/mqtt/broker.h"

enum { PHONE_LIST_MAX = 4096, LABELS_TEXT_MAX = 1024 };

struct agent_settings {
    char rack[RACK_NAME_MAX];
    char state_dir[PATH_MAX / 2]; /* Leaves room for the names below it. */
    char allow[PHONE_LIST_MAX];
    char deny[PHONE_LIST_MAX];
    int64_t outbox_quota_bytes;
    int64_t history_quota_bytes;
    int64_t worker_memory_bytes; /* UNKNOWN for no limit. */
    int64_t worker_timeout_ns;
};

struct phone_settings {
    bool is_paused;
    char labels[LABELS_TEXT_MAX];
};

struct summary_settings {
    int64_t period_ns;
};

enum profile_choice { CHOICE_LIGHT, CHOICE_DEEP, CHOICE_AUTO };

struct profile_settings {
    enum profile_choice choice;
    int64_t deep_duration_ns;
    int64_t deep_cooldown_ns;
};

extern const struct setting_table agent_keys;
extern const struct setting_table phone_keys;
extern const struct setting_table summary_keys;
extern const struct setting_table profile_keys;

/* One kind of phone. */
struct platform {
    const char *name;   /* Its config section, and `platform` in a phone's state. */
    const char *worker; /* The program that captures it. */
    const struct finder_type *finder;
    bool has_profiles;
};

enum { PLATFORM_COUNT = 2 };
extern const struct platform platforms[PLATFORM_COUNT];

/* A table and the section that its keys stand in. A section may have several. */
struct key_group {
    const char *section;
    const struct setting_table *table;
};

/* For `index` from 0 up; past the last group, `table` is NULL. */
struct key_group key_group(size_t index);

enum key_scope { SCOPE_RACK, SCOPE_APP, SCOPE_DEVICE };

enum key_scope placement_scope(const struct ini_entry *line);

MUST_CHECK int placement_check_header(const struct ini_entry *line, struct error *err);

/* Whether `row` of `group` may stand in the line's section. */
bool placement_allows(const struct ini_entry *line, struct key_group group, const struct setting *row);

/* The error for a key that no group allows there, with where it belongs or what was probably meant. */
MUST_CHECK int placement_refuse_key(const struct ini_entry *line, struct error *err);
