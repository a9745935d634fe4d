#include "transport/codec/fields.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>

enum { ARENA_BYTES = 512 * 1024 };

static void *arena_allocate(void *context, size_t size)
{
    struct arena *arena = context;
    const size_t start = (arena->used + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

    if (!arena->memory)
        arena->memory = malloc(ARENA_BYTES);
    if (!arena->memory || size > ARENA_BYTES - start)
        return NULL;
    arena->used = start + size;
    return arena->memory + start;
}

static void arena_release(void *context, void *pointer)
{
    (void)context;
    (void)pointer;
}

void arena_done(struct arena *arena)
{
    free(arena->memory);
    *arena = (struct arena){0};
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    void *array = arena_allocate(arena, count * size);

    assert(array);
    return array;
}

void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_array(arena, 1, type->sizeof_message);

    protobuf_c_message_init(type, message);
    return message;
}

void message_pack(const ProtobufCMessage *message, struct buffer *out)
{
    const size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *room = size > 0 ? buffer_reserve(out, size) : NULL;

    if (room)
        out->size += protobuf_c_message_pack(message, room);
}

void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes payload,
                     struct error *err)
{
    ProtobufCAllocator allocator = {.alloc = arena_allocate, .free = arena_release, .allocator_data = arena};
    void *message =
        payload.size <= MESSAGE_MAX ? protobuf_c_message_unpack(type, &allocator, payload.size, payload.data) : NULL;

    if (!message)
        error_set(err, -EBADMSG, "its %zu bytes are not a valid %s", payload.size, type->short_name);
    return message;
}

Jankd__V1__Loss **losses_put(struct arena *arena, const struct losses *losses)
{
    Jankd__V1__Loss **list = arena_array(arena, losses->count, sizeof(void *));

    for (size_t i = 0; i < losses->count; i++) {
        list[i] = arena_message(arena, &jankd__v1__loss__descriptor);
        PUT_TEXT(list[i], name, losses->kinds[i].name);
        PUT(list[i], count, losses->kinds[i].count);
    }
    return list;
}

void losses_take(struct losses *losses, Jankd__V1__Loss *const *list, size_t count)
{
    char name[LOSS_NAME_MAX];

    for (size_t i = 0; i < count; i++) {
        GET_TEXT(name, list[i], name);
        losses_add_named(losses, name, list[i]->count);
    }
}

Jankd__V1__Signature **signatures_put(struct arena *arena, const struct signature_cost *list, size_t count,
                                      const struct summary *summary)
{
    Jankd__V1__Signature **entries = arena_array(arena, count, sizeof(void *));

    for (size_t i = 0; i < count; i++) {
        Jankd__V1__Signature *entry = entries[i] = arena_message(arena, &jankd__v1__signature__descriptor);

        for (uint32_t app = 0; summary && app < summary->app_count && !entry->has_app_index; app++)
            PUT_IF(entry, app_index, bytes_is(process_package(summary->apps[app].name), list[i].signature.app), app);
        if (!entry->has_app_index)
            PUT_TEXT(entry, app, list[i].signature.app);
        PUT_TEXT(entry, screen, list[i].signature.screen);
        PUT_ENUM(entry, cause, list[i].signature.cause);
        PUT_TEXT(entry, culprit, list[i].signature.culprit);
        PUT(entry, frames, list[i].frames);
        PUT(entry, lost_ns, list[i].lost_ns);
    }
    return entries;
}

struct signature_cost signature_take(const Jankd__V1__Signature *entry, const struct summary *summary)
{
    const enum cause cause = GET_ENUM(entry, cause, CAUSE_COUNT, CAUSE_NONE);
    struct signature_cost cost = {.signature.cause = cause != CAUSE_NONE ? cause : CAUSE_UNKNOWN,
                                  .frames = entry->frames,
                                  .lost_ns = max_i64(0, GET_KNOWN(entry, lost_ns))};

    if (summary && entry->has_app_index && entry->app_index < summary->app_count)
        text_clean(cost.signature.app, sizeof cost.signature.app,
                   process_package(summary->apps[entry->app_index].name));
    else
        GET_TEXT(cost.signature.app, entry, app);
    GET_TEXT(cost.signature.screen, entry, screen);
    GET_TEXT(cost.signature.culprit, entry, culprit);
    return cost;
}

void gauge_name_of(unsigned id, char name[READING_NAME_MAX])
{
    const ProtobufCEnumDescriptor *ids = &jankd__v1__gauge_id__descriptor;

    if (id >= ids->n_values) {
        text_format(name, READING_NAME_MAX, "gauge_%u", id);
        return;
    }
    text_copy(name, READING_NAME_MAX, ids->values[id].name + strlen("GAUGE_"));
    for (; *name; name++)
        *name = (char)tolower((unsigned char)*name);
}

unsigned gauge_id_of(const char *name)
{
    char known[READING_NAME_MAX];

    for (unsigned id = 1; id < jankd__v1__gauge_id__descriptor.n_values; id++) {
        gauge_name_of(id, known);
        if (strcmp(known, name) == 0)
            return id;
    }
    return 0;
}

Jankd__V1__Run *run_label_put(struct arena *arena, const struct run_label *label)
{
    if (!label->id[0])
        return NULL;
    Jankd__V1__Run *message = arena_message(arena, &jankd__v1__run__descriptor);

    PUT_TEXT(message, id, label->id);
    LIST_RESERVE(arena, message, tags, label->tag_count);
    for (const struct run_tag *tag = label->tags; tag < label->tags + label->tag_count; tag++) {
        Jankd__V1__Fact *entry = LIST_ADD(arena, message, tags, jankd__v1__fact__descriptor);

        PUT_TEXT(entry, name, tag->name);
        PUT_TEXT(entry, value, tag->value);
    }
    return message;
}

int run_label_take(struct run_label *label, const Jankd__V1__Run *message, struct error *err)
{
    int code = 0;

    memset(label, 0, sizeof *label);
    if (!message)
        return 0;
    GET_TEXT(label->id, message, id);
    for (size_t i = 0; i < message->n_tags && code == 0; i++)
        code = run_label_add_tag(label, message->tags[i]->name ? message->tags[i]->name : "", message->tags[i]->value,
                                 err);
    return code;
}
