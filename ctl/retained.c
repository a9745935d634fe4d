#include "ctl/retained.h"

#include <stdlib.h>

#include "base/text.h"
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
    *entry = (struct retained_topic){.topic = *topic, .arrived_ns = UNKNOWN, .rank = retained->count};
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

/* Two racks can have the same address by chance, or a serial that is shared, as those of emulators are. */
static uint64_t identity_of(const char *device, const struct device_state *state)
{
    static const char shared[] = "*@*, emulator-*, EMULATOR*, CUTTLEFISH*, 0123456789ABCDEF, unknown";
    const char *serial = strchr(device, ':') ? state->own_serial : device;

    return serial[0] && !text_in_list(shared, serial) ? bytes_hash(bytes_of_text(serial)) | 1 : 0;
}

/* For a rack that does not say, the first state that shows the phone attached stands in. */
static void note_arrival(struct retained_topic *entry, const struct device_state *state, bool was_present)
{
    entry->identity = entry->is_readable ? identity_of(entry->topic.leaf, state) : 0;
    if (!entry->is_readable)
        entry->arrived_ns = UNKNOWN;
    else if (state->arrived_wall_ns > 0)
        entry->arrived_ns = state->arrived_wall_ns;
    else if (entry->is_present && !was_present)
        entry->arrived_ns = entry->wall_ns;
}

bool retained_take(struct retained *retained, const struct topic *topic, struct bytes payload)
{
    struct retained_topic *entry = find_or_add(retained, topic);
    struct message *message = &retained->message;

    if (!entry || retained->bytes - entry->payload.size + payload.size > RETAINED_BYTES_MAX)
        return false;
    const bool was_present = entry->is_present;
    entry->is_readable = payload.size > 0 && (topic->kind == TOPIC_STATUS || topic->kind == TOPIC_STATE) &&
                         message_read(message, topic, payload, &retained->malformed);
    entry->is_present =
        entry->is_readable &&
        (topic->kind == TOPIC_STATUS ? message->status.online : strcmp(message->state.state, DEVICE_LOST) != 0);
    entry->wall_ns = message->stamp.wall_ns;
    if (topic->kind == TOPIC_STATE)
        note_arrival(entry, &message->state, was_present);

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

static const struct retained_topic *first_state(const struct retained *retained, const char *device)
{
    const struct retained_topic *const *first = table_find(retained->phones, message_key(TOPIC_STATE, "", device));

    return first ? *first : NULL;
}

static int claim_of(const struct retained *retained, const struct retained_topic *state)
{
    return (retained_is_online(retained, state->topic.rack) ? CLAIM_ONLINE : 0) +
           (state->is_present ? CLAIM_ATTACHED : 0);
}

static bool has_better_claim(const struct retained *retained, const struct retained_topic *state,
                             const struct retained_topic *rival)
{
    const int claim = claim_of(retained, state);
    const int rivals = claim_of(retained, rival);

    if (claim != CLAIM_FULL && rivals != CLAIM_FULL && is_known(state->arrived_ns) && is_known(rival->arrived_ns))
        return state->arrived_ns > rival->arrived_ns;
    return claim != rivals ? claim > rivals : state->wall_ns > rival->wall_ns;
}

static bool is_same_phone(const struct retained_topic *state, const struct retained_topic *other)
{
    return state->identity != 0 && state->identity == other->identity;
}

struct whereabouts retained_locate(const struct retained *retained, const char *device)
{
    const struct retained_topic *current = NULL;
    const struct retained_topic *former = NULL;
    const char *twin = NULL;

    for (const struct retained_topic *state = first_state(retained, device); state; state = state->same_phone) {
        if (!state->is_readable)
            continue;
        if (current && claim_of(retained, current) == CLAIM_FULL && claim_of(retained, state) == CLAIM_FULL) {
            twin = state->topic.rack;
        } else if (!current || has_better_claim(retained, state, current)) {
            former = current;
            current = state;
        } else if (!former || has_better_claim(retained, state, former)) {
            former = state;
        }
    }
    return (struct whereabouts){current ? current->topic.rack : NULL, twin,
                                former && is_same_phone(former, current) ? former->topic.rack : NULL};
}

bool retained_is_current(const struct retained *retained, const struct retained_topic *state)
{
    if (claim_of(retained, state) == CLAIM_FULL)
        return true;
    const char *device = state->topic.leaf;
    const struct retained_topic *current =
        table_find(retained->topics, message_key(TOPIC_STATE, retained_locate(retained, device).current, device));

    return current == state || !is_same_phone(state, current);
}

/* A rack that had the serial before it arrived on `rack` has another phone, or is where this one came from. */
const char *retained_moved_to(const struct retained *retained, const char *rack, const char *device)
{
    const struct retained_topic *left = table_find(retained->topics, message_key(TOPIC_STATE, rack, device));
    const struct retained_topic *found = NULL;

    if (!left || !left->is_readable || left->is_present)
        return NULL;
    for (const struct retained_topic *state = first_state(retained, device); state; state = state->same_phone) {
        const bool came_later =
            is_known(left->arrived_ns) ? state->arrived_ns > left->arrived_ns : claim_of(retained, state) == CLAIM_FULL;

        if (came_later && is_same_phone(left, state) && (!found || has_better_claim(retained, state, found)))
            found = state;
    }
    return found ? found->topic.rack : NULL;
}
