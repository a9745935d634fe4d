/* Every key of the config file: the agent's own tables, and where the other modules' tables stand. */
#pragma once
#include <limits.h>

#include "capture/finder.h"
#include "model/status.h"
#include "transport/broker.h"

enum { PHONE_LIST_MAX = 4096, LABELS_TEXT_MAX = 1024 };

struct agent_settings {
    char rack[RACK_NAME_MAX];
    char state_dir[PATH_MAX / 2]; /* Leaves room for the names below it. */
    char allow[PHONE_LIST_MAX];
    char deny[PHONE_LIST_MAX];
    int64_t outbox_quota_bytes;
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
