#include "transport/topic.h"

#include <errno.h>

#include "base/text.h"

#define TOPIC_ROOT "jankd/v1/"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* After the rack comes `before`; if there is an `after`, the leaf stands between them. */
static const struct {
    const char *name, *before, *after;
} kinds[TOPIC_KIND_COUNT] = {
    [TOPIC_STATUS] = {"status", "status", NULL},
    [TOPIC_SUMMARY] = {"summary", "device/", "/summary"},
    [TOPIC_ALERT] = {"alert", "device/", "/alert"},
    [TOPIC_STATE] = {"state", "device/", "/state"},
    [TOPIC_QUERY] = {"query", "query", NULL},
    [TOPIC_REPLY] = {"reply", "reply/", ""},
    [TOPIC_COMMAND] = {"command", "cmd", NULL},
    [TOPIC_DESIRED] = {"desired", "config/desired", NULL},
    [TOPIC_REPORTED] = {"reported", "config/reported", NULL},
};

static const char hex_digits[] = "0123456789ABCDEF";

const char *topic_kind_name(enum topic_kind kind)
{
    return kinds[kind].name;
}

static void escape(char out[3 * DEVICE_ID_MAX], const char *leaf)
{
    for (size_t i = 0; leaf[i] && i < DEVICE_ID_MAX - 1; i++) {
        const uint8_t byte = (uint8_t)leaf[i];

        if (strchr(LETTERS_AND_DIGITS "._-:@", byte)) {
            *out++ = leaf[i];
        } else {
            *out++ = '%';
            *out++ = hex_digits[byte >> 4];
            *out++ = hex_digits[byte & 15];
        }
    }
    *out = '\0';
}

/* Lenient, because topic_parse() compares the result's own spelling with what came. */
static void unescape(char leaf[DEVICE_ID_MAX], struct bytes escaped)
{
    size_t used = 0;

    for (size_t i = 0; i < escaped.size && used < DEVICE_ID_MAX - 1; i++) {
        const bool is_escape = escaped.data[i] == '%' && escaped.size - i > 2;
        const char *high = is_escape ? strchr(hex_digits, escaped.data[i + 1]) : NULL;
        const char *low = is_escape ? strchr(hex_digits, escaped.data[i + 2]) : NULL;

        if (high && low) {
            leaf[used++] = (char)((high - hex_digits) * 16 + (low - hex_digits));
            i += 2;
        } else {
            leaf[used++] = (char)escaped.data[i];
        }
    }
    leaf[used] = '\0';
}

struct topic_text topic_name(enum topic_kind kind, const char *rack, const char *leaf)
{
    const char *after = kinds[kind].after;
    char escaped[3 * DEVICE_ID_MAX] = "+";
    struct topic_text name;

    if (leaf)
        escape(escaped, leaf);
    text_format(name.text, sizeof name.text, TOPIC_ROOT "%s/%s%s%s", rack ? rack : "+", kinds[kind].before,
                after ? escaped : "", after ? after : "");
    return name;
}

bool topic_parse(struct bytes text, struct topic *topic)
{
    struct bytes rest = text;
    struct bytes rack = {0};
    struct bytes leaf = {0};
    struct error ignored;

    if (!bytes_take_prefix(&rest, TOPIC_ROOT) || !bytes_take_until(&rest, '/', &rack))
        return false;
    text_clean(topic->rack, sizeof topic->rack, rack);
    if (rack_name_check(topic->rack, &ignored) < 0 && !bytes_is(text, topic_name(TOPIC_DESIRED, FLEET, NULL).text))
        return false;
    if (!bytes_starts_with(rest, "config/") && bytes_skip_past(&rest, "/"))
        bytes_take_part(&rest, '/', &leaf);
    unescape(topic->leaf, leaf);
    for (topic->kind = 0; topic->kind < TOPIC_KIND_COUNT; topic->kind++) {
        if (bytes_is(text, topic_name(topic->kind, topic->rack, topic->leaf).text))
            return !kinds[topic->kind].after || topic_leaf_is_valid(topic->leaf);
    }
    return false;
}

int rack_name_check(const char *name, struct error *err)
{
    const size_t size = strlen(name);

    if (size == 0 || size >= RACK_NAME_MAX)
        return error_set(err, -EINVAL, "a rack's name has 1 to %d characters", RACK_NAME_MAX - 1);
    if (strspn(name, LETTERS_AND_DIGITS "._-") != size || !strchr(LETTERS_AND_DIGITS, name[0]))
        return error_set(
            err, -EINVAL,
            "the value cannot name a rack: use letters, digits, '.', '_' and '-', and start with a letter or "
            "digit");
    if (strcmp(name, FLEET) == 0)
        return error_set(err, -EINVAL, "no rack may be named 'fleet', which stands for all racks");
    return 0;
}

bool topic_leaf_is_valid(const char *leaf)
{
    char clean[DEVICE_ID_MAX];

    return leaf[0] && text_copy(clean, sizeof clean, leaf) && strcmp(clean, leaf) == 0;
}
