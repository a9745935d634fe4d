#include "ctl/retained.h"

#include <stdlib.h>

#include "model/bounds.h"

enum { CLAIM_ATTACHED = 1, CLAIM_ONLINE = 2, CLAIM_FULL = 3 };

struct retained {
    struct table *topics;
    struct table *phones; /* The first of each serial's states. */
    size_t bytes;
    uint64_t malformed;
    size_t count;
    size_t sorted_count;
    struct retained_topic *order[RETAINED_TOPICS_MAX];
    struct message message;
};

struct retained *retained_new(void)
{
    struct retained *retained = calloc(1, sizeof *retained);

    if (retained && (retained->topics = table_new(RETAINED_TOPICS_MAX, sizeof(struct retained_topic))) &&
        (retained->phones = table_new(RETAINED_TOPICS_MAX, sizeof(void *))))
        return retained;
    retained_free(retained);
    return NULL;
}

void retained_free(struct retained *retained)
{
    if (!retained)
        return;
    for (size_t i = 0; i < retained->count; i++)
        buffer_done(&retained->order[i]->payload);
    table_free(retained->topics);
    table_free(retained->phones);
    free(retained);
}

static struct retained_topic *find_or_add(struct retained *retained, const struct topic *topic)
{
    const struct table_key key = message_key(topic->kind, topic->rack, topic->leaf);
    struct retained_topic *entry = table_find(retained->topics, key);

    if (entry || !(entry = table_add(retained->topics, key)))
        return entry;
    *entry = (struct retained_topic){.topic = *topic, .rank = retained->count};
    retained->order[retained->count++] = entry;
    if (topic->kind == TOPIC_STATE) {
        const struct table_key serial = message_key(TOPIC_STATE, "", topic->leaf);
        const struct retained_topic **first = table_find(retained->phones, serial);

        first = first ? first : table_add(retained->phones, serial);
        entry->same_phone = *first;
        *first = entry;
    }
    return entry;
}

bool retained_take(struct retained *retained, const struct topic *topic, struct bytes payload)
{
    struct retained_topic *entry = find_or_add(retained, topic);
    struct message *message = &retained->message;

    if (!entry || retained->bytes - entry->payload.size + payload.size > RETAINED_BYTES_MAX)
        return false;
    entry->is_readable = payload.size > 0 && (topic->kind == TOPIC_STATUS || topic->kind == TOPIC_STATE) &&
                         message_read(message, topic, payload, &retained->malformed);
    entry->is_present =
        entry->is_readable &&
        (topic->kind == TOPIC_STATUS ? message->status.online : strcmp(message->state.state, DEVICE_LOST) != 0);
    entry->wall_ns = message->stamp.wall_ns;

    retained->bytes -= entry->payload.size;
    buffer_done(&entry->payload);
    entry->payload = (struct buffer){.limit = payload.size};
    const bool is_kept = payload.size == 0 || buffer_append(&entry->payload, payload.data, payload.size);
    retained->bytes += entry->payload.size;
    return is_kept;
}

static int by_name(const void *left, const void *right)
{
    const struct topic *a = &(*(struct retained_topic *const *)left)->topic;
    const struct topic *b = &(*(struct retained_topic *const *)right)->topic;
    const int by_rack = strverscmp(a->rack, b->rack);

    return by_rack != 0 ? by_rack : strverscmp(a->leaf, b->leaf);
}

const struct retained_topic *retained_next(struct retained *retained, enum topic_kind kind,
                                           const struct retained_topic *previous)
{
    if (!previous && retained->sorted_count < retained->count) {
        qsort(retained->order, retained->count, sizeof(void *), by_name);
        for (size_t i = 0; i < retained->count; i++)
            retained->order[i]->rank = i;
        retained->sorted_count = retained->count;
    }
    for (size_t i = previous ? previous->rank + 1 : 0; i < retained->count; i++) {
        if (retained->order[i]->topic.kind == kind && retained->order[i]->payload.size > 0)
            return retained->order[i];
    }
    return NULL;
}

struct bytes retained_payload(const struct retained *retained, enum topic_kind kind, const char *rack)
{
    const struct retained_topic *entry = table_find(retained->topics, message_key(kind, rack, ""));

    return entry ? buffer_bytes(&entry->payload) : bytes_of(NULL, 0);
}

const struct message *retained_decode(struct retained *retained, const struct retained_topic *entry)
{
    const bool is_read = entry->is_readable && message_read(&retained->message, &entry->topic,
                                                            buffer_bytes(&entry->payload), &retained->malformed);

    return is_read ? &retained->message : NULL;
}

const struct retained_topic *retained_status(const struct retained *retained, const char *rack)
{
    const struct retained_topic *entry = table_find(retained->topics, message_key(TOPIC_STATUS, rack, ""));

    return entry && entry->is_readable ? entry : NULL;
}

bool retained_is_online(const struct retained *retained, const char *rack)
{
    const struct retained_topic *status = retained_status(retained, rack);

    return status && status->is_present;
}

struct whereabouts retained_locate(const struct retained *retained, const char *device)
{
    const struct retained_topic *const *first = table_find(retained->phones, message_key(TOPIC_STATE, "", device));
    struct whereabouts phone = {NULL, NULL, NULL};
    int64_t best_wall_ns = UNKNOWN;
    int best = -1;

    for (const struct retained_topic *state = first ? *first : NULL; state; state = state->same_phone) {
        const char *rack = state->topic.rack;
        const int claim =
            (retained_is_online(retained, rack) ? CLAIM_ONLINE : 0) + (state->is_present ? CLAIM_ATTACHED : 0);

        if (!state->is_readable)
            continue;
        if (claim == CLAIM_FULL && best == CLAIM_FULL) {
            phone.twin = rack;
        } else if (claim > best || (claim == best && state->wall_ns > best_wall_ns)) {
            phone.former = phone.current;
            phone.current = rack;
            best = claim;
            best_wall_ns = state->wall_ns;
        } else {
            phone.former = rack;
        }
    }
    return phone;
}
