#include "model/run_label.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"

enum { ID_DIGITS = 16 };

bool run_id_is_valid(const char *id)
{
    return strlen(id) == ID_DIGITS && strspn(id, "0123456789abcdef") == ID_DIGITS;
}

int run_label_add_tag(struct run_label *label, const char *name, const char *value, struct error *err)
{
    struct run_tag tag = {0};

    if (!name[0] || !text_copy(tag.name, sizeof tag.name, name))
        return error_set(err, -EINVAL, "a tag's name has 1 to %d bytes", RUN_TAG_NAME_MAX - 1);
    if (!text_copy(tag.value, sizeof tag.value, value))
        return error_set(err, -EINVAL, "the value of tag \"%s\" is over %d bytes", tag.name, RUN_TAG_VALUE_MAX - 1);
    for (size_t i = 0; i < label->tag_count; i++) {
        if (strcmp(label->tags[i].name, tag.name) == 0)
            return error_set(err, -EINVAL, "tag \"%s\" is given twice", tag.name);
    }
    if (label->tag_count == RUN_TAGS_MAX)
        return error_set(err, -E2BIG, "a run has at most %d tags", RUN_TAGS_MAX);
    label->tags[label->tag_count++] = tag;
    return 0;
}

struct run_label_text run_label_text(const struct run_label *label)
{
    struct run_label_text out;

    text_copy(out.text, sizeof out.text, label->id);
    for (size_t i = 0; i < label->tag_count; i++) {
        const size_t used = strlen(out.text);

        text_format(out.text + used, sizeof out.text - used, "%s%s=%s%s", i == 0 ? " (" : ", ", label->tags[i].name,
                    label->tags[i].value, i + 1 == label->tag_count ? ")" : "");
    }
    return out;
}

int run_label_take_option(void *label, const char *text, struct error *err)
{
    const char *equals = strchr(text, '=');
    char name[2 * RUN_TAG_NAME_MAX];

    if (!equals)
        return error_set(err, -EINVAL, "a tag is NAME=VALUE, not \"%s\"", text);
    text_clean(name, sizeof name, bytes_of(text, (size_t)(equals - text)));
    return run_label_add_tag(label, name, equals + 1, err);
}

const char *run_label_tag(const struct run_label *label, const char *name)
{
    for (size_t i = 0; i < label->tag_count; i++) {
        if (strcmp(label->tags[i].name, name) == 0)
            return label->tags[i].value;
    }
    return NULL;
}

int id_start_take(const char *word, char start[RUN_ID_MAX], struct error *err)
{
    const size_t length = strlen(word);

    if (length == 0 || length > 16 || strspn(word, "0123456789abcdefABCDEF") < length)
        return error_set(err, -EINVAL, "an id is up to 16 hex digits, not \"%s\"", word);
    for (size_t i = 0; i <= length; i++)
        start[i] = (char)tolower((unsigned char)word[i]);
    return 0;
}
