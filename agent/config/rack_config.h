/* The agent's configuration: checked whole when it is read, and resolved for a phone or an app when that is needed. */
#pragma once
#include "agent/config/config_keys.h"
#include "base/ini.h"

#define SERVICE_CONFIG "/etc/jankd/jankd.conf"
#define SERVICE_STATE_DIR "/var/lib/jankd"

/* The numbers are those of `Origin` in the schema. */
enum config_origin { ORIGIN_DEFAULT = 1, ORIGIN_FILE, ORIGIN_FLEET, ORIGIN_RACK };

struct config_entry;

struct config {
    struct agent_settings agent;
    struct broker_settings broker;
    struct summary_settings summary;

    struct config_entry *first_entry;
    struct config_entry **end;
    size_t entry_count;
};

/* Both leave `*loaded` alone on failure. config_load() also fills in the defaults that depend on the host, and makes a
 * relative `state_dir` start at the file's folder. With `path` NULL the state is the user's, and there is no broker. */
MUST_CHECK int config_parse(struct bytes content, struct config **loaded, struct error *err);
MUST_CHECK int config_load(const char *path, struct config **loaded, struct error *err);
void config_free(struct config *config);

/* `given`, else the service's file if there is one, else NULL. */
const char *config_choose_path(const char *given);

/* Sets a key on top of the file, for the program's own ends. The rack's name, its folder and its broker stay. */
MUST_CHECK int config_set(struct config *config, const char *section, const char *key, const char *value,
                          struct error *err);

/* To put remote config on top of a file's: copy it (NULL when out of memory), add lines in the order of their origins,
 * and settle it. A line is not trusted to be clean, and may not set a local key. */
struct config *config_copy(const struct config *config);
MUST_CHECK int config_add_remote(struct config *config, enum config_origin origin, const struct ini_entry *line,
                                 struct error *err);
void config_settle(struct config *config);

/* Fails if a key differs that a running agent cannot change. */
MUST_CHECK int config_check_reload(const struct config *old, const struct config *new, struct error *err);

/* Gives each key of each section, and then each that is set for apps or phones. A value that might hold a secret is
 * NULL. */
typedef void config_take(void *context, const struct ini_entry *line, enum config_origin origin);
void config_each_in_force(const struct config *config, config_take *take, void *context);

/* Whom values are wanted for. Any member may be NULL. */
struct config_subject {
    const char *app;
    const char *serial;
    const char *device_id;
};

/* Fills `values` from the defaults, the table's own section, [app:NAME] and [device:SERIAL]; the later wins. */
void config_resolve(const struct config *config, const struct setting_table *table, struct config_subject subject,
                    void *values);

/* Whether `allow` and `deny` let jankd have anything to do with this phone. */
bool config_allows(const struct config *config, const char *serial, const char *device_id);

/* The rack's labels, with those of the subject on top. */
void config_labels(const struct config *config, struct config_subject subject, struct label_set *labels);
