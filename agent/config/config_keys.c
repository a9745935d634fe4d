#include "agent/config/config_keys.h"

#include <errno.h>

#include "base/spelling.h"
#include "base/text.h"
#include "capture/android/live/android_finder.h"
#include "capture/ios/ios_finder.h"
#include "model/rule_settings.h"
#include "recording/segment_store.h"
#include "transport/topic.h"

#define AGENT(field) SETTING_FIELD(struct agent_settings, field)
static const struct setting agent_rows[] = {
    {"rack", SETTING_TEXT, AGENT(rack), .check = rack_name_check, .flags = SETTING_LOCAL,
     .help = "This rack's name in topics: letters, digits, dots, dashes and underscores. If not set, the host's name."},
    {"state_dir", SETTING_TEXT, AGENT(state_dir), .flags = SETTING_LOCAL,
     .help = "The folder for the store and the phones' files. If not set, $STATE_DIRECTORY, or else /var/lib/jankd; "
             "without a broker, ~/.local/state/jankd."},
    {"allow", SETTING_TEXT, AGENT(allow), .check = setting_check_list, .flags = SETTING_LIST,
     .help = "If set, only the phones in this list are used."},
    {"deny", SETTING_TEXT, AGENT(deny), .check = setting_check_list, .flags = SETTING_LIST,
     .help = "Phones that are neither touched nor published, even if allowed."},
    {"outbox_quota", SETTING_SIZE, AGENT(outbox_quota_bytes), .fallback = "64MiB", .least = "128KiB",
     .help = "The most that the store of messages may take on disk."},
    {"history_quota", SETTING_SIZE, AGENT(history_quota_bytes), .fallback = "512MiB", .least = "1MiB",
     .help = "The most that results of runs and hourly tallies may take on disk."},
    {"worker_memory", SETTING_SIZE, AGENT(worker_memory_bytes), .fallback = "128MiB", .least = "1MiB", .most = "2GiB",
     .none = "off", .help = "The most memory that one phone's worker may reserve."},
    {"worker_timeout", SETTING_DURATION, AGENT(worker_timeout_ns), .fallback = "15s", .least = "2s", .most = "10m",
     .help = "A worker that is silent for this long is killed and started again."},
};
const struct setting_table agent_keys = {agent_rows, ARRAY_LENGTH(agent_rows), sizeof(struct agent_settings)};

static int check_labels(const char *value, struct error *err)
{
    return label_set_parse(&(struct label_set){0}, value, err);
}

#define PHONE(field) SETTING_FIELD(struct phone_settings, field), .flags = SETTING_PER_DEVICE
static const struct setting phone_rows[] = {
    {"paused", SETTING_SWITCH, PHONE(is_paused), .fallback = "off",
     .help = "Whether to leave the phone alone and raise no alerts about it; it stays listed."},
    {"labels", SETTING_TEXT, SETTING_FIELD(struct phone_settings, labels), .check = check_labels,
     .flags = SETTING_PER_DEVICE | SETTING_LIST,
     .help = "Up to 8 names of your own, such as site=berlin, row=3. A phone has the rack's, and its own on top."},
};
const struct setting_table phone_keys = {phone_rows, ARRAY_LENGTH(phone_rows), sizeof(struct phone_settings)};

static const struct setting summary_rows[] = {
    {"period", SETTING_DURATION, SETTING_FIELD(struct summary_settings, period_ns), .fallback = "10s", .least = "1s",
     .most = "5m", .help = "The phone time that one summary covers."},
};
const struct setting_table summary_keys = {summary_rows, ARRAY_LENGTH(summary_rows), sizeof(struct summary_settings)};

#define PROFILE(field) SETTING_FIELD(struct profile_settings, field), .flags = SETTING_PER_DEVICE
static const struct setting profile_rows[] = {
    {"profile", SETTING_CHOICE, PROFILE(choice), .fallback = "light", SETTING_CHOICES("light", "deep", "auto"),
     .help = "What is traced: frames alone, also what explains them, or the latter only after a jank alert."},
    {"deep_duration", SETTING_DURATION, PROFILE(deep_duration_ns), .fallback = "1m", .least = "1s", .most = "1d",
     .help = "How long auto stays deep after an alert."},
    {"deep_cooldown", SETTING_DURATION, PROFILE(deep_cooldown_ns), .fallback = "5m", .most = "7d",
     .help = "How long auto then stays light, whatever fires."},
};
const struct setting_table profile_keys = {profile_rows, ARRAY_LENGTH(profile_rows), sizeof(struct profile_settings)};

const struct platform platforms[PLATFORM_COUNT] = {
    {"android", "jankd-android", &android_finder, .has_profiles = true},
    {"ios", "jankd-ios", &ios_finder, .has_profiles = false},
};

struct key_group key_group(size_t index)
{
    const struct key_group groups[] = {
        {"agent", &agent_keys},         {"agent", &phone_keys},
        {"broker", &broker_keys},       {"android", android_finder.settings},
        {"android", &profile_keys},     {"ios", ios_finder.settings},
        {"summary", &summary_keys},     {"rules", &rule_setting_table},
        {"recording", &recording_keys},
    };

    return index < ARRAY_LENGTH(groups) ? groups[index] : (struct key_group){0};
}

enum key_scope placement_scope(const struct ini_entry *line)
{
    if (strcmp(line->section, "app") == 0)
        return SCOPE_APP;
    return strcmp(line->section, "device") == 0 ? SCOPE_DEVICE : SCOPE_RACK;
}

static int refuse_section(const char *section, struct error *err)
{
    struct spelling spelling = {.typed = section};
    char known[ERROR_MESSAGE_MAX / 2] = "";
    const char *previous = "";

    spelling_offer(&spelling, "app");
    spelling_offer(&spelling, "device");
    const char *named = spelling.best;

    for (size_t i = 0; key_group(i).table; i++) {
        const char *candidate = key_group(i).section;
        const size_t used = strlen(known);

        spelling_offer(&spelling, candidate);
        if (strcmp(candidate, previous) != 0)
            text_format(known + used, sizeof known - used, "[%s], ", candidate);
        previous = candidate;
    }
    if (spelling.best)
        return error_set(err, -EINVAL, "unknown section [%s]; did you mean [%s%s]?", section, spelling.best,
                         spelling.best == named ? ":NAME" : "");
    return error_set(err, -EINVAL, "unknown section [%.80s]; there are %s[app:NAME] and [device:SERIAL]", section,
                     known);
}

int placement_check_header(const struct ini_entry *line, struct error *err)
{
    const enum key_scope scope = placement_scope(line);

    if (scope != SCOPE_RACK && !line->name[0])
        return error_set(err, -EINVAL, "[%s] needs a name, as in %s", line->section,
                         scope == SCOPE_APP ? "[app:com.example.shop]" : "[device:SERIAL]");
    if (scope != SCOPE_RACK)
        return setting_check_list(line->name, err) < 0 ? error_wrap(err, -EINVAL, "the name of [%s]", line->section)
                                                       : 0;
    for (size_t i = 0; key_group(i).table; i++) {
        if (strcmp(key_group(i).section, line->section) == 0)
            return line->name[0] ? error_set(err, -EINVAL, "[%s] takes no name after a colon", line->section) : 0;
    }
    return refuse_section(line->section, err);
}

bool placement_allows(const struct ini_entry *line, struct key_group group, const struct setting *row)
{
    switch (placement_scope(line)) {
    case SCOPE_APP:
        return row->flags & SETTING_PER_APP;
    case SCOPE_DEVICE:
        return row->flags & SETTING_PER_DEVICE;
    default:
        return strcmp(group.section, line->section) == 0;
    }
}

int placement_refuse_key(const struct ini_entry *line, struct error *err)
{
    const char *colon = line->name[0] ? ":" : "";
    struct spelling spelling = {.typed = line->key};

    if (strcmp(line->key, "password") == 0)
        return error_set(err, -EINVAL, BROKER_NO_PASSWORD_KEY);
    for (size_t i = 0; key_group(i).table; i++) {
        const struct key_group group = key_group(i);

        if (settings_find(group.table, line->key))
            return error_set(err, -EINVAL, "%s belongs in [%s], not in [%s%s%s]", line->key, group.section,
                             line->section, colon, line->name);
        for (size_t row = 0; row < group.table->count; row++) {
            if (placement_allows(line, group, &group.table->rows[row]))
                spelling_offer(&spelling, group.table->rows[row].key);
        }
    }
    if (spelling.best)
        return error_set(err, -EINVAL, "unknown key \"%s\" in [%s%s%s]; did you mean \"%s\"?", line->key, line->section,
                         colon, line->name, spelling.best);
    return error_set(err, -EINVAL, "unknown key \"%.80s\" in [%s%s%s]", line->key, line->section, colon, line->name);
}
