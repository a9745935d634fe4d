#include "capture/ios/wire/keyed_archive.h"

#include <errno.h>
#include <plist/plist.h>
#include <stdlib.h>

#include "base/text.h"
#include "capture/ios/wire/bplist.h"

/* libplist has signed integers from 2.3 on. Before that, 8 bytes of an unsigned one are read as signed. */
#ifdef PLIST_IS_INT
#define NEW_SIGNED(integer) plist_new_int(integer)
#else
#define NEW_SIGNED(integer) plist_new_uint((uint64_t)(integer))
#endif

enum { ARCHIVE_VERSION = 100000, FIELD_NAME_MAX = 64 };

/* An entry of `$objects`. It is decoded once, however often it is referred to. */
struct entry {
    enum { ENTRY_UNREAD, ENTRY_READING, ENTRY_READ } state;
    uint32_t values;
    struct value value;
};

struct reader {
    struct bplist list;
    struct bplist_object objects;
    struct entry *entries;
    struct value_arena *arena;
    struct error *err;
    uint32_t values;
};

static int damaged(const struct reader *reader, const char *what)
{
    return error_set(reader->err, -EBADMSG, "the archive %s", what);
}

static int too_large(const struct reader *reader)
{
    return error_set(reader->err, -E2BIG, "the archive holds too many objects");
}

static bool is_class(struct bytes name, const char *kind)
{
    return bytes_take_prefix(&name, "NS") &&
           (bytes_is(name, kind) || (bytes_take_prefix(&name, "Mutable") && bytes_is(name, kind)));
}

static int pair_up(struct reader *reader, struct value *value)
{
    const struct value *keys = value_get(value, "NS.keys");
    const struct value *objects = value_get(value, "NS.objects");

    if (!value_is(keys, VALUE_ARRAY) || !value_is(objects, VALUE_ARRAY) || keys->count != objects->count)
        return damaged(reader, "has a dictionary whose keys and values do not pair up");
    struct value *items = value_arena_take(reader->arena, keys->count, 2 * sizeof(*items));
    if (!items)
        return too_large(reader);
    for (size_t i = 0; i < keys->count; i++) {
        items[2 * i] = keys->items[i];
        items[2 * i + 1] = objects->items[i];
    }
    *value = value_of_items(VALUE_DICTIONARY, items, 2 * (size_t)keys->count);
    return 0;
}

/* Turns the fields of an object into what its class stands for. */
static int apply_class(struct reader *reader, struct value *value)
{
    static const struct {
        const char *kind;
        const char *field;
    } wrappers[] = {{"Array", "NS.objects"}, {"String", "NS.string"}, {"Data", "NS.data"}};
    const struct value *name = value_get(value_get(value, "$class"), "$classname");

    if (!value_is(name, VALUE_TEXT))
        return 0;
    if (is_class(name->bytes, "Dictionary"))
        return pair_up(reader, value);
    for (size_t i = 0; i < ARRAY_LENGTH(wrappers); i++) {
        const struct value *content = value_get(value, wrappers[i].field);

        if (content && is_class(name->bytes, wrappers[i].kind)) {
            *value = *content;
            return 0;
        }
    }
    value->type = VALUE_INSTANCE;
    value->class_name = name;
    return 0;
}

/* NOLINTBEGIN(misc-no-recursion): VALUE_DEPTH_MAX bounds it. */
static int read_object(struct reader *reader, const struct bplist_object *object, int depth, struct value *value);

static int read_entry(struct reader *reader, uint64_t uid, int depth, struct value *value)
{
    struct bplist_object object;

    if (uid == 0) {
        *value = (struct value){.type = VALUE_NULL};
        return 0;
    }
    if (uid >= reader->objects.number || !bplist_member(&reader->list, &reader->objects, uid, &object))
        return damaged(reader, "refers to an object that it does not hold");
    struct entry *entry = &reader->entries[uid];
    if (entry->state == ENTRY_READING)
        return damaged(reader, "has an object that contains itself");
    if (entry->state == ENTRY_READ) {
        reader->values += entry->values;
    } else {
        const uint32_t before = reader->values;

        entry->state = ENTRY_READING;
        const int status = read_object(reader, &object, depth, &entry->value);
        if (status < 0)
            return status;
        entry->state = ENTRY_READ;
        entry->values = reader->values - before;
    }
    *value = entry->value;
    return reader->values > ARCHIVE_VALUES_MAX ? too_large(reader) : 0;
}

static int read_container(struct reader *reader, const struct bplist_object *object, int depth, struct value *value)
{
    const bool is_array = object->marker == BPLIST_ARRAY;
    const size_t count = (size_t)object->number * (is_array ? 1 : 2);
    struct value *items = value_arena_take(reader->arena, count, sizeof(*items));

    if (!items)
        return too_large(reader);
    for (size_t i = 0; i < count; i++) {
        struct bplist_object member;

        if (!bplist_member(&reader->list, object, is_array ? i : i / 2 + i % 2 * object->number, &member))
            return damaged(reader, "has a damaged object");
        const int status = read_object(reader, &member, depth, &items[i]);
        if (status < 0)
            return status;
    }
    *value = value_of_items(is_array ? VALUE_ARRAY : VALUE_DICTIONARY, items, count);
    return is_array ? 0 : apply_class(reader, value);
}

static int read_object(struct reader *reader, const struct bplist_object *object, int depth, struct value *value)
{
    /* One level of a collection is a UID, its fields and the array of its members. */
    if (depth > 3 * VALUE_DEPTH_MAX)
        return error_set(reader->err, -E2BIG, "the archive is nested more than %d deep", VALUE_DEPTH_MAX);
    reader->values++;
    if (object->marker == BPLIST_UID)
        return read_entry(reader, object->number, depth + 1, value);
    if (object->marker == BPLIST_ARRAY || object->marker == BPLIST_DICTIONARY)
        return read_container(reader, object, depth + 1, value);
    return bplist_scalar(object, reader->arena, value) ? 0 : too_large(reader);
}
/* NOLINTEND(misc-no-recursion) */

int keyed_archive_decode(struct bytes content, struct value_arena *arena, struct value *root, struct error *err)
{
    struct reader reader = {.arena = arena, .err = err};
    struct bplist_object archive;
    struct bplist_object top;
    struct bplist_object named_root;

    if (!bplist_open(&reader.list, content) || !bplist_read(&reader.list, reader.list.top, &archive))
        return damaged(&reader, "is not a binary property list");
    if (!bplist_find(&reader.list, &archive, "$objects", &reader.objects) || reader.objects.marker != BPLIST_ARRAY ||
        !bplist_find(&reader.list, &archive, "$top", &top))
        return damaged(&reader, "lacks $objects or $top");
    reader.entries = value_arena_take(arena, reader.objects.number, sizeof(*reader.entries));
    if (!reader.entries)
        return too_large(&reader);
    return read_object(&reader, bplist_find(&reader.list, &top, "root", &named_root) ? &named_root : &top, 0, root);
}

/* Lists `object` in `$objects`, and gives its UID. */
static plist_t enter(plist_t objects, plist_t object)
{
    plist_array_append_item(objects, object);
    return plist_new_uid(plist_array_get_size(objects) - 1);
}

static plist_t new_text(struct bytes text)
{
    char *copy = strndup((const char *)text.data, text.size);
    plist_t node = plist_new_string(copy ? copy : "");

    free(copy);
    return node;
}

static plist_t enter_instance(plist_t objects, plist_t fields, struct bytes class_name)
{
    plist_t description = plist_new_dict();
    plist_t lineage = plist_new_array();

    plist_array_append_item(lineage, new_text(class_name));
    plist_array_append_item(lineage, plist_new_string("NSObject"));
    plist_dict_set_item(description, "$classname", new_text(class_name));
    plist_dict_set_item(description, "$classes", lineage);
    plist_dict_set_item(fields, "$class", enter(objects, description));
    return enter(objects, fields);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as our own messages. */
static plist_t enter_value(plist_t objects, const struct value *value);

static plist_t enter_members(plist_t objects, const struct value *container, size_t first, size_t stride)
{
    plist_t members = plist_new_array();

    for (size_t i = 0; i < container->count; i++)
        plist_array_append_item(members, enter_value(objects, &container->items[first + i * stride]));
    return members;
}

static plist_t enter_container(plist_t objects, const struct value *value)
{
    plist_t fields = plist_new_dict();

    if (value->type == VALUE_ARRAY) {
        plist_dict_set_item(fields, "NS.objects", enter_members(objects, value, 0, 1));
        return enter_instance(objects, fields, bytes_of_text("NSArray"));
    }
    if (value->type == VALUE_DICTIONARY) {
        plist_dict_set_item(fields, "NS.keys", enter_members(objects, value, 0, 2));
        plist_dict_set_item(fields, "NS.objects", enter_members(objects, value, 1, 2));
        return enter_instance(objects, fields, bytes_of_text("NSDictionary"));
    }
    for (size_t i = 0; i < value->count; i++) {
        char key[FIELD_NAME_MAX];

        text_clean(key, sizeof key, value_text(&value->items[2 * i]));
        plist_dict_set_item(fields, key, enter_value(objects, &value->items[2 * i + 1]));
    }
    return enter_instance(objects, fields, value_class(value));
}

static plist_t enter_value(plist_t objects, const struct value *value)
{
    switch (value->type) {
    case VALUE_NULL:
        return plist_new_uid(0);
    case VALUE_BOOL:
        return enter(objects, plist_new_bool(value->integer != 0));
    case VALUE_INTEGER:
    case VALUE_UNSIGNED:
        return enter(objects, NEW_SIGNED(value->integer));
    case VALUE_REAL:
        return enter(objects, plist_new_real(value->real));
    case VALUE_TEXT:
        return enter(objects, new_text(value->bytes));
    case VALUE_DATA:
    case VALUE_UUID:
        return enter(objects, plist_new_data((const char *)value->bytes.data, value->bytes.size));
    default:
        return enter_container(objects, value);
    }
}
/* NOLINTEND(misc-no-recursion) */

void keyed_archive_encode(const struct value *root, struct buffer *out)
{
    plist_t archive = plist_new_dict();
    plist_t objects = plist_new_array();
    plist_t top = plist_new_dict();
    char *encoded = NULL;
    uint32_t size = 0;

    plist_array_append_item(objects, plist_new_string("$null"));
    plist_dict_set_item(top, "root", enter_value(objects, root));
    plist_dict_set_item(archive, "$top", top);
    plist_dict_set_item(archive, "$objects", objects);
    plist_dict_set_item(archive, "$archiver", plist_new_string("NSKeyedArchiver"));
    plist_dict_set_item(archive, "$version", plist_new_uint(ARCHIVE_VERSION));
    plist_to_bin(archive, &encoded, &size);
    buffer_append(out, encoded, size);
    out->overflowed |= !encoded;
    free(encoded);
    plist_free(archive);
}
