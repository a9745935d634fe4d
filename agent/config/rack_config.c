#include "agent/config/rack_config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/config/host_defaults.h"
#include "base/text.h"
#include "transport/codec/fields.h"
#include "transport/mqtt/local_socket.h"

/* One line's value for one table. A key that two platforms share gives two entries in [device:SERIAL]. */
struct config_entry {
    struct config_entry *next;
    const struct setting_table *table;
    const struct setting *row;
    enum key_scope scope;
    enum config_origin origin;
    unsigned line;
    const char *value; /* In `name`'s memory. */
    char name[];
};

/* `model` has all but the texts. */
static bool append_entry(struct config *config, const struct config_entry *model, const char *name, const char *value)
{
    const size_t name_size = strlen(name) + 1;
    const size_t value_size = strlen(value) + 1;
    struct config_entry *entry = malloc(sizeof *entry + name_size + value_size);

    if (!entry)
        return false;
    *entry = *model;
    entry->next = NULL;
    memcpy(entry->name, name, name_size);
    entry->value = memcpy(entry->name + name_size, value, value_size);
    *config->end = entry;
    config->end = &entry->next;
    config->entry_count++;
    return true;
}

static int add_entry(struct config *config, const struct config_entry *new, const struct ini_entry *line,
                     struct error *err)
{
    const bool is_remote = new->origin > ORIGIN_FILE;
    char key[ERROR_MESSAGE_MAX / 2]; /* As its writer spelt it. */

    if (is_remote)
        text_format(key, sizeof key, "%s%s%.100s.%s", line->section, line->name[0] ? ":" : "", line->name, line->key);
    else
        text_copy(key, sizeof key, line->key);
    if (is_remote && (new->row->flags &SETTING_LOCAL))
        return error_set(err, -EPERM, "%s " CONFIG_ONLY_LOCAL, key);
    for (const struct config_entry *entry = config->first_entry; entry; entry = entry->next) {
        if (new->origin != ORIGIN_DEFAULT && entry->row == new->row && entry->scope == new->scope &&
            entry->origin == new->origin &&strcmp(entry->name, line->name) == 0)
            return error_set(err, -EINVAL, "%s is already set %s %u", key, is_remote ? "by setting" : "on line",
                             entry->line);
    }
    if (setting_parse_line(new->row, line, NULL, err) < 0)
        return error_wrap(err, -EINVAL, "%s", key);
    if (config->entry_count == CONFIG_ENTRIES_MAX)
        return error_set(err, -E2BIG, "more than %d keys are set", CONFIG_ENTRIES_MAX);
    return append_entry(config, new, line->name, line->value) ? 0 : error_set(err, -ENOMEM, "out of memory");
}

static int add_line(struct config *config, enum config_origin origin, const struct ini_entry *line, struct error *err)
{
    bool is_known_key = false;

    for (size_t i = 0; key_group(i).table; i++) {
        const struct key_group group = key_group(i);
        const struct setting *row = settings_find(group.table, line->key);

        if (!row || !placement_allows(line, group, row))
            continue;
        const struct config_entry new = {
            .table = group.table, .row = row, .scope = placement_scope(line), .origin = origin, .line = line->line};
        const int result = add_entry(config, &new, line, err);
        if (result < 0)
            return result;
        is_known_key = true;
    }
    return is_known_key ? 0 : placement_refuse_key(line, err);
}

static int take_line(void *config, const struct ini_entry *line, struct error *err)
{
    return line->key ? add_line(config, ORIGIN_FILE, line, err) : placement_check_header(line, err);
}

static bool is_clean(const char *text)
{
    char cleaned[INI_LINE_MAX];

    return text_copy(cleaned, sizeof cleaned, text) && strcmp(cleaned, text) == 0;
}

int config_add_remote(struct config *config, enum config_origin origin, const struct ini_entry *line, struct error *err)
{
    if (!is_clean(line->section) || !is_clean(line->name) || !is_clean(line->key) || !is_clean(line->value))
        return error_set(err, -EINVAL, "setting %u holds a control character, is not UTF-8, or is over %d bytes",
                         line->line, INI_LINE_MAX - 1);
    return placement_check_header(line, err) < 0 ? -EINVAL : add_line(config, origin, line, err);
}

struct config *config_copy(const struct config *config)
{
    struct config *copy = malloc(sizeof *copy);

    if (!copy)
        return NULL;
    *copy = *config;
    copy->first_entry = NULL;
    copy->end = &copy->first_entry;
    copy->entry_count = 0;
    for (const struct config_entry *entry = config->first_entry; entry; entry = entry->next) {
        if (!append_entry(copy, entry, entry->name, entry->value)) {
            config_free(copy);
            return NULL;
        }
    }
    return copy;
}

static void apply(const struct config_entry *entry, void *values)
{
    struct error err;

    if (setting_parse(entry->row, entry->value, values, &err) < 0)
        abort(); /* It was checked when it was read. */
}

/* Sections that name `name` by a pattern apply first, in the file's order, so that one which spells it out wins. */
static void apply_scope(const struct config *config, const struct setting_table *table, enum key_scope scope,
                        const char *name, void *values)
{
    for (int exact = 0; name && exact <= 1; exact++) {
        for (const struct config_entry *entry = config->first_entry; entry; entry = entry->next) {
            if (entry->table == table && entry->scope == scope &&
                (exact ? strcmp(entry->name, name) == 0 : text_in_list(entry->name, name)))
                apply(entry, values);
        }
    }
}

void config_resolve(const struct config *config, const struct setting_table *table, struct config_subject subject,
                    void *values)
{
    settings_init(table, values);
    apply_scope(config, table, SCOPE_RACK, "", values);
    apply_scope(config, table, SCOPE_APP, subject.app, values);
    apply_scope(config, table, SCOPE_DEVICE, subject.serial, values);
    if (subject.device_id && (!subject.serial || strcmp(subject.serial, subject.device_id) != 0))
        apply_scope(config, table, SCOPE_DEVICE, subject.device_id, values);
}

bool config_allows(const struct config *config, const char *serial, const char *device_id)
{
    const struct agent_settings *agent = &config->agent;

    if (text_in_list(agent->deny, serial) || text_in_list(agent->deny, device_id))
        return false;
    return !agent->allow[0] || text_in_list(agent->allow, serial) || text_in_list(agent->allow, device_id);
}

void config_labels(const struct config *config, struct config_subject subject, struct label_set *labels)
{
    const struct config_subject steps[] = {{0}, subject};
    struct phone_settings settings;
    struct error err;

    *labels = (struct label_set){0};
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        config_resolve(config, &phone_keys, steps[i], &settings);
        if (label_set_parse(labels, settings.labels, &err) < 0)
            abort(); /* Each was checked when it was read, and two always fit. */
    }
}

/* What was adapted to the host stays as it is. */
void config_settle(struct config *config)
{
    const struct config_subject rack = {0};
    const struct agent_settings before = config->agent;

    config_resolve(config, &agent_keys, rack, &config->agent);
    config_resolve(config, &summary_keys, rack, &config->summary);
    memcpy(config->agent.rack, before.rack, sizeof before.rack);
    memcpy(config->agent.state_dir, before.state_dir, sizeof before.state_dir);
}

void config_free(struct config *config)
{
    while (config && config->first_entry) {
        struct config_entry *entry = config->first_entry;

        config->first_entry = entry->next;
        free(entry);
    }
    free(config);
}

int config_set(struct config *config, const char *section, const char *key, const char *value, struct error *err)
{
    const int result = add_line(config, ORIGIN_DEFAULT, &(struct ini_entry){0, section, "", key, .value = value}, err);

    config_settle(config);
    return result;
}

static bool has_key(const struct config *config, const char *key)
{
    for (const struct config_entry *entry = config->first_entry; entry; entry = entry->next) {
        if (entry->scope == SCOPE_RACK && strcmp(entry->row->key, key) == 0)
            return true;
    }
    return false;
}

static int take_variables(struct config *config, struct error *err)
{
    char value[INI_LINE_MAX];
    int result = 0;

    for (const struct host_default *row = host_defaults; row->key && result >= 0; row++) {
        if (!has_key(config, row->key) && (result = row->find(value, err)) > 0)
            result = config_set(config, row->section, row->key, value, err);
        if (result < 0)
            error_wrap(err, result, "%s", row->variables);
    }
    return result;
}

/* Without a file there is nowhere to mend the name. */
static int name_rack_after_host(struct agent_settings *agent, bool has_file, struct error *err)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, HOST_NAME_MAX);
    host[strcspn(host, ".")] = '\0';
    const bool is_fit = rack_name_check(host, err) == 0;
    if (!is_fit && has_file)
        return error_wrap(err, -EINVAL, "set [agent] rack, since the host's name will not do");
    text_copy(agent->rack, sizeof agent->rack, is_fit ? host : "desk");
    return 0;
}

static int place_state_dir(struct agent_settings *agent, const char *path, struct error *err)
{
    const char *from_systemd = getenv("STATE_DIRECTORY");
    const char *last_slash = strrchr(path, '/');
    char placed[sizeof agent->state_dir];
    int size = 0;

    if (!agent->state_dir[0])
        size = snprintf(placed, sizeof placed, "%s", from_systemd && *from_systemd ? from_systemd : SERVICE_STATE_DIR);
    else if (agent->state_dir[0] != '/' && last_slash)
        size = snprintf(placed, sizeof placed, "%.*s/%s", (int)(last_slash - path), path, agent->state_dir);
    else
        return 0;
    if (size < 0 || (size_t)size >= sizeof placed)
        return error_set(err, -ENAMETOOLONG, "the path of the state folder is over %zu bytes", sizeof placed - 1);
    memcpy(agent->state_dir, placed, (size_t)size + 1);
    return 0;
}

static bool has_no_broker(const struct config *config, const char *path)
{
    for (size_t i = 0; i < broker_keys.count; i++) {
        if (has_key(config, broker_keys.rows[i].key))
            return strcmp(config->broker.url, BROKER_OFF) == 0;
    }
    return !path || (strcmp(path, SERVICE_CONFIG) != 0 && !host_has_broker());
}

static int place_rack(struct config *config, const char *path, struct error *err)
{
    struct agent_settings *agent = &config->agent;
    struct broker_settings *broker = &config->broker;
    const bool is_alone = has_no_broker(config, path);
    const bool is_users = !path || (is_alone && !agent->state_dir[0] && !getenv("STATE_DIRECTORY") &&
                                    access(SERVICE_STATE_DIR, W_OK) < 0);

    if ((!agent->rack[0] && name_rack_after_host(agent, path != NULL, err) < 0) ||
        (is_users ? user_state_dir(agent->state_dir, sizeof agent->state_dir, err)
                  : place_state_dir(agent, path, err)) < 0)
        return -EINVAL;
    if (is_alone) {
        *broker = (struct broker_settings){.url = ""};
        return local_socket_url(agent->state_dir, broker->url, err);
    }
    return broker_settings_check(broker, err) < 0 ? -EINVAL : broker_access_place(&broker->access, path, err);
}

static int adapt_to_host(struct config *config, const char *path, struct error *err)
{
    if (take_variables(config, err) < 0)
        return -EINVAL;
    if (place_rack(config, path, err) < 0)
        return path ? error_wrap(err, -EINVAL, "%s", path) : -EINVAL;
    return 0;
}

/* Reads the file at `path`, or else `content`. */
static int build(const char *path, struct bytes content, bool adapts, struct config **loaded, struct error *err)
{
    const struct config_subject rack = {0};
    struct config *config = calloc(1, sizeof *config);

    if (!config)
        return error_set(err, -ENOMEM, "out of memory");
    config->end = &config->first_entry;
    int result = path ? ini_read_file(path, take_line, config, err) : ini_parse(content, take_line, config, err);
    if (result == 0) {
        config_resolve(config, &agent_keys, rack, &config->agent);
        config_resolve(config, &broker_keys, rack, &config->broker);
        config_resolve(config, &summary_keys, rack, &config->summary);
        if (adapts)
            result = adapt_to_host(config, path, err);
        else if (strcmp(config->broker.url, BROKER_OFF) != 0)
            result = broker_settings_check(&config->broker, err);
    }
    if (result < 0)
        config_free(config);
    else
        *loaded = config;
    return result;
}

int config_parse(struct bytes content, struct config **loaded, struct error *err)
{
    return build(NULL, content, false, loaded, err);
}

int config_load(const char *path, struct config **loaded, struct error *err)
{
    return build(path, bytes_of_text(""), true, loaded, err);
}

const char *config_choose_path(const char *given)
{
    return given ? given : access(SERVICE_CONFIG, F_OK) < 0 && errno == ENOENT ? NULL : SERVICE_CONFIG;
}

/* The last entry from `first` on that sets this key in this section; NULL if there is none. */
static const struct config_entry *last_of(const struct config_entry *first, const struct setting *row,
                                          enum key_scope scope, const char *name)
{
    const struct config_entry *last = NULL;

    for (const struct config_entry *entry = first; entry; entry = entry->next) {
        if (entry->row == row && entry->scope == scope && strcmp(entry->name, name) == 0)
            last = entry;
    }
    return last;
}

/* Text is given as it is used: with the host's name filled in, and paths placed. */
static const char *rack_value(const struct config *config, const struct setting_table *table, const struct setting *row)
{
    const struct config_entry *entry = last_of(config->first_entry, row, SCOPE_RACK, "");

    if (row->type == SETTING_TEXT && table == &agent_keys)
        return (const char *)&config->agent + row->offset;
    if (row->type == SETTING_TEXT && table == &broker_keys)
        return (const char *)&config->broker + row->offset;
    if (entry)
        return entry->value;
    return row->fallback ? row->fallback : "";
}

static void each_of_rack(const struct config *config, struct key_group group, config_take *take, void *context)
{
    for (const struct setting *row = group.table->rows; row < group.table->rows + group.table->count; row++) {
        const struct config_entry *entry = last_of(config->first_entry, row, SCOPE_RACK, "");
        const char *value = entry && (row->flags & SETTING_PRIVATE) ? NULL : rack_value(config, group.table, row);

        take(context, &(struct ini_entry){0, group.section, "", row->key, .value = value},
             entry ? entry->origin : ORIGIN_DEFAULT);
    }
}

void config_each_in_force(const struct config *config, config_take *take, void *context)
{
    for (size_t i = 0; key_group(i).table; i++)
        each_of_rack(config, key_group(i), take, context);
    for (const struct config_entry *entry = config->first_entry; entry; entry = entry->next) {
        const bool has_twin = entry->next && entry->next->line == entry->line && entry->next->origin == entry->origin;
        const struct ini_entry line = {0, entry->scope == SCOPE_APP ? "app" : "device", entry->name, entry->row->key,
                                       .value = entry->row->flags & SETTING_PRIVATE ? NULL : entry->value};

        if (entry->scope != SCOPE_RACK && !has_twin && !last_of(entry->next, entry->row, entry->scope, entry->name))
            take(context, &line, entry->origin);
    }
}

/* A local key that can be set for one phone is read by its worker alone, and a new worker takes it up. */
int config_check_reload(const struct config *old, const struct config *new, struct error *err)
{
    for (size_t i = 0; key_group(i).table; i++) {
        const struct key_group group = key_group(i);

        for (const struct setting *row = group.table->rows; row < group.table->rows + group.table->count; row++) {
            if ((row->flags & (SETTING_LOCAL | SETTING_PER_DEVICE)) == SETTING_LOCAL &&
                strcmp(rack_value(old, group.table, row), rack_value(new, group.table, row)) != 0)
                return error_set(err, -EBUSY, "%s.%s has changed, which takes a restart", group.section, row->key);
        }
    }
    return 0;
}
