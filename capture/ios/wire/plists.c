#include "capture/ios/wire/plists.h"

#include <errno.h>
#include <stdlib.h>

#include "capture/ios/wire/bplist.h"

enum { USBMUX_HEADER_SIZE = 16, USBMUX_VERSION = 1, USBMUX_TYPE_PLIST = 8, USBMUX_TAG = 1 };

enum { NODE_SIZE = 128 }; /* About what libplist allocates for an object, beside its content. */

static int damaged(struct error *err)
{
    return error_set(err, -EBADMSG, "the answer is not a property list");
}

/* libplist copies a shared object each time that it is referred to, so the cost of that is added up first. */
/* NOLINTNEXTLINE(misc-no-recursion): VALUE_DEPTH_MAX bounds it. */
static int check_cost(const struct bplist *list, const struct bplist_object *object, int depth, size_t *cost,
                      struct error *err)
{
    const bool is_container = object->marker == BPLIST_ARRAY || object->marker == BPLIST_DICTIONARY;
    struct bplist_object member;
    int code = 0;

    *cost += NODE_SIZE + object->body.size;
    if (*cost > PLIST_COPY_MAX)
        return error_set(err, -EBADMSG, "the property list unfolds to over %zu MiB", (size_t)PLIST_COPY_MAX / MIB);
    if (is_container && depth == VALUE_DEPTH_MAX)
        return error_set(err, -EBADMSG, "the property list is nested more than %d deep", VALUE_DEPTH_MAX);
    for (size_t i = 0; code == 0 && is_container && i < object->body.size / list->reference_size; i++)
        code = bplist_member(list, object, i, &member) ? check_cost(list, &member, depth + 1, cost, err) : damaged(err);
    return code;
}

static int check_binary(struct bytes content, struct error *err)
{
    struct bplist list;
    struct bplist_object top;
    size_t cost = 0;

    return bplist_open(&list, content) && bplist_read(&list, list.top, &top) ? check_cost(&list, &top, 0, &cost, err)
                                                                             : damaged(err);
}

int plists_parse(struct bytes content, plist_t *dictionary, struct error *err)
{
    *dictionary = NULL;
    if (!bytes_starts_with(content, BPLIST_MAGIC))
        plist_from_xml((const char *)content.data, (uint32_t)content.size, dictionary);
    else if (check_binary(content, err) == 0)
        plist_from_bin((const char *)content.data, (uint32_t)content.size, dictionary);
    else
        return -EBADMSG;
    if (plist_get_node_type(*dictionary) == PLIST_DICT)
        return 0;
    plist_free(*dictionary);
    *dictionary = NULL;
    return damaged(err);
}

int plists_take(struct bytes *stream, enum plist_framing framing, plist_t *message, struct error *err)
{
    struct bytes rest = *stream;
    struct bytes content;
    uint64_t size = 0;

    if (framing == FRAMING_LOCKDOWN ? !bytes_take_be(&rest, 4, &size)
                                    : !bytes_take_le(&rest, 4, &size) || !bytes_skip(&rest, USBMUX_HEADER_SIZE - 4))
        return -EAGAIN;
    if (framing == FRAMING_USBMUX)
        size -= USBMUX_HEADER_SIZE;
    if (size == 0 || size > PLIST_MESSAGE_MAX)
        return error_set(err, -EBADMSG, "the answer is not a property list of at most %d bytes", PLIST_MESSAGE_MAX);
    if (!bytes_take(&rest, size, &content))
        return -EAGAIN;
    if (plists_parse(content, message, err) < 0)
        return -EBADMSG;
    *stream = rest;
    return 0;
}

void plists_write(struct buffer *out, enum plist_framing framing, plist_t message)
{
    char *xml = NULL;
    uint32_t size = 0;

    plist_to_xml(message, &xml, &size);
    if (framing == FRAMING_LOCKDOWN) {
        buffer_append_be(out, size, 4);
    } else {
        buffer_append_le(out, USBMUX_HEADER_SIZE + size, 4);
        buffer_append_le(out, USBMUX_VERSION, 4);
        buffer_append_le(out, USBMUX_TYPE_PLIST, 4);
        buffer_append_le(out, USBMUX_TAG, 4);
    }
    buffer_append(out, xml, size);
    out->overflowed |= !xml;
    free(xml);
}

plist_t plists_request(const char *key, const char *text)
{
    plist_t request = plist_new_dict();

    plist_dict_set_item(request, key, plist_new_string(text));
    plist_dict_set_item(request, strcmp(key, "MessageType") == 0 ? "ProgName" : "Label", plist_new_string("jankd"));
    return request;
}

plist_t plists_get(plist_t dictionary, const char *key)
{
    return plist_get_node_type(dictionary) == PLIST_DICT ? plist_dict_get_item(dictionary, key) : NULL;
}

static struct bytes borrow(const char *(*pointer_of)(plist_t, uint64_t *), plist_t node)
{
    uint64_t size = 0;
    const char *content = node ? pointer_of(node, &size) : NULL;

    return content ? bytes_of(content, (size_t)size) : bytes_of_text("");
}

struct bytes plists_text(plist_t dictionary, const char *key)
{
    return borrow(plist_get_string_ptr, plists_get(dictionary, key));
}

struct bytes plists_data(plist_t dictionary, const char *key)
{
    return borrow(plist_get_data_ptr, plists_get(dictionary, key));
}

int64_t plists_integer(plist_t dictionary, const char *key)
{
    plist_t node = plists_get(dictionary, key);
    uint64_t number = 0;

    if (plist_get_node_type(node) == PLIST_BOOLEAN)
        return plist_bool_val_is_true(node) != 0;
    if (plist_get_node_type(node) != PLIST_UINT)
        return UNKNOWN;
    plist_get_uint_val(node, &number);
    return (int64_t)number;
}

uint32_t plists_length(plist_t dictionary, const char *key)
{
    plist_t node = plists_get(dictionary, key);

    return plist_get_node_type(node) == PLIST_ARRAY ? plist_array_get_size(node) : 0;
}
