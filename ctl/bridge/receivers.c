#include "ctl/bridge/receivers.h"

#include <curl/curl.h>
#include <errno.h>

#include "base/ini.h"
#include "base/setting.h"
#include "base/text.h"

static const char *const format_names[FORMAT_COUNT] = {"alertmanager", "webhook", "slack"};
static const char *const kind_names[] = {"all", "jank", "phone", "infrastructure", NULL};

/* The message does not repeat the URL. */
static int check_url(const char *text, struct error *err)
{
    const struct bytes bytes = bytes_of_text(text);

    if (!bytes_starts_with(bytes, "http://") && !bytes_starts_with(bytes, "https://"))
        return error_set(err, -EINVAL, "the URL must start with http:// or https://");
    if (bytes.size >= RECEIVER_TEXT_MAX)
        return error_set(err, -EINVAL, "the URL is over %d bytes long", RECEIVER_TEXT_MAX - 1);
    CURLU *url = curl_url();
    const CURLUcode code = url ? curl_url_set(url, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;
    curl_url_cleanup(url);
    return code == CURLUE_OK ? 0 : error_set(err, -EINVAL, "the URL is not valid: %s", curl_url_strerror(code));
}

static const struct setting rows[] = {
    {"authorization", SETTING_TEXT, SETTING_FIELD(struct receiver, authorization), .fallback = ""},
    {"proxy", SETTING_TEXT, SETTING_FIELD(struct receiver, proxy), .fallback = ""},
    {"ca_file", SETTING_TEXT, SETTING_FIELD(struct receiver, ca_file), .fallback = ""},
    {"kind", SETTING_CHOICE, SETTING_FIELD(struct receiver, kind), .fallback = "all", .choices = kind_names},
    {"apps", SETTING_TEXT, SETTING_FIELD(struct receiver, apps), .fallback = "", .check = setting_check_list,
     .flags = SETTING_LIST},
};
static const struct setting_table keys = {rows, ARRAY_LENGTH(rows), sizeof(struct receiver)};

static bool has_name(const struct receivers *receivers, const char *name)
{
    for (size_t i = 0; i < receivers->count; i++) {
        if (strcmp(receivers->all[i].name, name) == 0)
            return true;
    }
    return false;
}

static int add(struct receivers *receivers, enum receiver_format format, const char *name, struct error *err)
{
    if (receivers->count == RECEIVERS_MAX)
        return error_set(err, -EINVAL, "there can be at most %d receivers", RECEIVERS_MAX);
    if (has_name(receivers, name))
        return error_set(err, -EINVAL, "two receivers are named '%s'", name);
    struct receiver *receiver = &receivers->all[receivers->count];
    *receiver = (struct receiver){.format = format};
    if (!text_copy(receiver->name, sizeof receiver->name, name))
        return error_set(err, -EINVAL, "a receiver's name has at most %d bytes", RECEIVER_NAME_MAX - 1);
    receivers->count++;
    return 0;
}

static int set_url(struct receiver *receiver, const char *url, struct error *err)
{
    text_copy(receiver->url, sizeof receiver->url, url);
    return check_url(url, err);
}

int receivers_add(struct receivers *receivers, enum receiver_format format, const char *url, struct error *err)
{
    char name[RECEIVER_NAME_MAX];

    text_copy(name, sizeof name, format_names[format]);
    for (unsigned number = 2; has_name(receivers, name); number++)
        text_format(name, sizeof name, "%s-%u", format_names[format], number);
    const int result = add(receivers, format, name, err);
    return result < 0 ? result : set_url(&receivers->all[receivers->count - 1], url, err);
}

static int take_header(struct receivers *receivers, const struct ini_entry *entry, struct error *err)
{
    for (enum receiver_format format = 0; format < FORMAT_COUNT; format++) {
        if (strcmp(entry->section, format_names[format]) == 0)
            return add(receivers, format, entry->name[0] ? entry->name : entry->section, err);
    }
    return error_set(err, -EINVAL, "unknown section [%s]; there are [alertmanager:NAME], [webhook:NAME], [slack:NAME]",
                     entry->section);
}

static int take_entry(void *context, const struct ini_entry *entry, struct error *err)
{
    struct receivers *receivers = context;

    if (!entry->key)
        return take_header(receivers, entry, err);
    struct receiver *receiver = &receivers->all[receivers->count - 1]; /* The reader refuses a key before a header. */
    if (strcmp(entry->key, "url") == 0)
        return set_url(receiver, entry->value, err);
    const struct setting *row = settings_find(&keys, entry->key);
    if (!row)
        return error_set(err, -EINVAL, "unknown key '%s'; there are url, authorization, proxy, ca_file, kind and apps",
                         entry->key);
    if (strlen(entry->value) >= RECEIVER_TEXT_MAX)
        return error_set(err, -EINVAL, "%s is over %d bytes long", entry->key, RECEIVER_TEXT_MAX - 1);
    if ((row->flags & SETTING_LIST) && receiver->apps[0])
        return error_set(err, -EINVAL, "%s is already set; give all entries on one line", entry->key);
    return setting_parse_line(row, entry, receiver, err) < 0 ? error_wrap(err, -EINVAL, "%s", entry->key) : 0;
}

int receivers_read_file(struct receivers *receivers, const char *path, struct error *err)
{
    const int result = ini_read_file(path, take_entry, receivers, err);

    for (size_t i = 0; result == 0 && i < receivers->count; i++) {
        if (!receivers->all[i].url[0])
            return error_set(err, -EINVAL, "%s: receiver '%s' has no url", path, receivers->all[i].name);
    }
    return result;
}

/* A rule from a newer agent must not page before anybody has chosen that. */
static enum alert_kind kind_of(enum alert_rule rule)
{
    if (alert_rule_is(rule, MEANS_NO_DATA))
        return KIND_INFRASTRUCTURE;
    return alert_rule_is(rule, ABOUT_APP) ? KIND_JANK : KIND_PHONE;
}

const char *alert_kind_name(enum alert_rule rule)
{
    return kind_names[kind_of(rule)];
}

bool receiver_wants(const struct receiver *receiver, const struct alert *alert)
{
    return (receiver->kind == KIND_ALL || receiver->kind == kind_of(alert->rule)) &&
           (!receiver->apps[0] || (alert->app[0] && text_in_list(receiver->apps, alert->app)));
}
