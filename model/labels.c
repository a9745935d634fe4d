#include "model/labels.h"

#include <errno.h>

#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool label_set_put(struct label_set *labels, const char *name, const char *value)
{
    struct named_label label = {"", ""};
    size_t index = 0;

    if (!text_copy(label.name, sizeof label.name, name) || !text_copy(label.value, sizeof label.value, value) ||
        strspn(label.name, LETTERS) == 0 || label.name[strspn(label.name, LETTERS "0123456789_")])
        return false;
    while (index < labels->count && strcmp(labels->entries[index].name, label.name) != 0)
        index++;
    if (index == LABEL_SET_MAX)
        return false;
    labels->entries[index] = label;
    labels->count += index == labels->count;
    return true;
}

int label_set_parse(struct label_set *labels, const char *text, struct error *err)
{
    struct bytes rest = bytes_trim(bytes_of_text(text));
    struct bytes part;
    struct named_label label;

    for (size_t count = 1; bytes_take_part(&rest, ',', &part); count++) {
        struct bytes value = part;
        struct bytes name;

        if (count > LABEL_SET_MAX / 2)
            return error_set(err, -E2BIG, "there are more than %d labels", LABEL_SET_MAX / 2);
        if (!bytes_take_until(&value, '=', &name) || !text_clean(label.name, sizeof label.name, bytes_trim(name)) ||
            !text_clean(label.value, sizeof label.value, bytes_trim(value)) ||
            !label_set_put(labels, label.name, label.value))
            return error_set(err, -EINVAL,
                             "\"%.*s\" is not a label such as site=berlin: a letter and up to %d letters, digits and "
                             "underscores, then = and up to %d bytes",
                             (int)min_size(part.size, 100), (const char *)part.data, LABEL_NAME_MAX - 2,
                             LABEL_VALUE_MAX - 1);
    }
    return 0;
}

void label_set_write_json(const struct label_set *labels, struct json *json)
{
    json_open_object(json, "labels");
    for (size_t i = 0; i < labels->count; i++)
        json_text(json, labels->entries[i].name, labels->entries[i].value);
    json_close_object(json);
}
