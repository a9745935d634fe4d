#include "transport/mqtt/phone_states.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "transport/codec/codec.h"

enum { CLEARING_MAX = 64 }; /* Room for forgotten phones whose retained state the broker still has. */
#define NUMBERS_LAG_NS (4 * NS_PER_S)
#define NUMBERS_GIVE_WAY_NS (55 * NS_PER_S)

struct retained_state {
    char device[DEVICE_ID_MAX];
    struct buffer state; /* Encoded, without stamp and numbers. */
    bool is_forgotten;
    bool is_capturing;
    bool is_in_flight;
    bool is_new;          /* The broker's copy is wrong, not merely behind in its numbers. */
    bool has_new_numbers; /* They wait until `numbers_due_ns`. */
    bool has_new_alert;
    int64_t numbers_due_ns;
    struct back_off back_off;
};

struct phone_states {
    struct outbox *outbox;
    struct table *table; /* Oldest is the one that changed longest ago. */
    uint64_t news;
    size_t count; /* Of those not forgotten. */
};

static struct table_key phone_key(const char *device)
{
    return table_key((int64_t)bytes_hash(bytes_of_text(device)), 0);
}

static void remove_phone(struct phone_states *phones, struct retained_state *phone)
{
    buffer_done(&phone->state);
    table_remove(phones->table, phone);
}

void phone_states_forget(struct phone_states *phones, const char *device)
{
    struct retained_state *phone = table_find(phones->table, phone_key(device));

    outbox_forget(phones->outbox, device);
    if (!phone || phone->is_forgotten)
        return;
    buffer_done(&phone->state);
    phone->is_forgotten = phone->is_new = true;
    phone->is_capturing = false;
    phones->count--;
}

static struct retained_state *oldest_idle(const struct phone_states *phones, bool is_forgotten)
{
    TABLE_FOR_EACH (struct retained_state, phone, phones->table) {
        if (phone->is_forgotten == is_forgotten && !phone->is_capturing)
            return phone;
    }
    return NULL;
}

static struct retained_state *admit(struct phone_states *phones, const char *device)
{
    struct retained_state *phone = table_find(phones->table, phone_key(device));

    if (phone && !phone->is_forgotten)
        return phone;
    if (phones->count == RACK_PHONES_MAX) {
        const struct retained_state *idle = oldest_idle(phones, false);

        outbox_count_loss(phones->outbox, LOSS_DEVICES_OVER_LIMIT, 1);
        if (!idle)
            return NULL;
        phone_states_forget(phones, idle->device);
    }
    if (!phone && table_is_full(phones->table))
        remove_phone(phones, oldest_idle(phones, true));
    if (!phone) {
        phone = table_add(phones->table, phone_key(device));
        text_copy(phone->device, sizeof phone->device, device);
    }
    phone->is_forgotten = false;
    phone->is_new = true;
    phones->count++;
    return phone;
}

static bool replace_state(struct retained_state *phone, const struct device_state *state)
{
    struct buffer encoded = {.limit = MESSAGE_MAX};

    state_encode(state, &encoded);
    if (encoded.size == phone->state.size &&
        (encoded.size == 0 || memcmp(encoded.data, phone->state.data, encoded.size) == 0)) {
        buffer_done(&encoded);
        return false;
    }
    buffer_done(&phone->state);
    phone->state = encoded;
    phone->is_capturing = strcmp(state->state, DEVICE_CAPTURING) == 0;
    phone->is_new = true;
    return true;
}

bool phone_states_set(struct phone_states *phones, const char *device, const struct device_state *state)
{
    struct retained_state *phone = outbox_accepts_device(phones->outbox, device) ? admit(phones, device) : NULL;

    if (!phone || !replace_state(phone, state))
        return false;
    table_make_newest(phones->table, phone);
    phones->news++;
    outbox_keep(phones->outbox, KEPT_STATE, device, "", buffer_bytes(&phone->state));
    return true;
}

static void set_not_capturing(void *phones, const char *device, struct bytes encoded)
{
    struct device_state state;
    struct last_numbers unused;
    struct error ignored;

    if (state_decode(encoded, &state, &unused, &ignored) < 0)
        return;
    if (strcmp(state.state, DEVICE_CAPTURING) == 0)
        text_copy(state.state, sizeof state.state, DEVICE_STOPPED);
    struct retained_state *phone = admit(phones, device);
    if (phone)
        replace_state(phone, &state);
}

struct phone_states *phone_states_new(struct outbox *outbox)
{
    struct phone_states *phones = calloc(1, sizeof *phones);

    if (!phones || !(phones->table = table_new(RACK_PHONES_MAX + CLEARING_MAX, sizeof(struct retained_state)))) {
        free(phones);
        return NULL;
    }
    phones->outbox = outbox;
    outbox_each_kept(outbox, KEPT_STATE, set_not_capturing, phones);
    return phones;
}

void phone_states_free(struct phone_states *phones)
{
    if (!phones)
        return;
    TABLE_FOR_EACH (struct retained_state, phone, phones->table)
        buffer_done(&phone->state);
    table_free(phones->table);
    free(phones);
}

void phone_states_note_message(struct phone_states *phones, const char *device, enum topic_kind kind)
{
    struct retained_state *phone = table_find(phones->table, phone_key(device));

    if (!phone || phone->is_forgotten)
        return;
    phone->has_new_numbers = true;
    phone->has_new_alert |= kind == TOPIC_ALERT;
}

void phone_states_publish_again(struct phone_states *phones)
{
    TABLE_FOR_EACH (struct retained_state, phone, phones->table) {
        phone->is_new = true;
        phone->back_off.resume_ns = 0;
    }
}

void phone_states_keep_again(struct phone_states *phones)
{
    phone_states_publish_again(phones);
    TABLE_FOR_EACH (struct retained_state, phone, phones->table) {
        if (!phone->is_forgotten)
            outbox_keep(phones->outbox, KEPT_STATE, phone->device, "", buffer_bytes(&phone->state));
    }
}

void phone_states_stop(struct phone_states *phones)
{
    TABLE_FOR_EACH (struct retained_state, phone, phones->table) {
        phone->is_new |= phone->has_new_numbers;
        if (phone->is_capturing)
            set_not_capturing(phones, phone->device, buffer_bytes(&phone->state));
    }
}

static int64_t due_ns(const struct retained_state *phone)
{
    if (phone->is_in_flight || !(phone->is_new || phone->has_new_numbers))
        return INT64_MAX;
    return max_i64(phone->back_off.resume_ns, phone->is_new ? 0 : phone->numbers_due_ns);
}

static void encode(struct outbox *outbox, const struct retained_state *phone, struct buffer *payload)
{
    stamp_encode(&(struct stamp){outbox_store_id(outbox), 0, clock_wall_ns(), clock_is_synchronised()}, payload);
    last_numbers_encode((struct last_numbers){outbox_last_seq(outbox, phone->device, TOPIC_SUMMARY),
                                              outbox_last_seq(outbox, phone->device, TOPIC_ALERT)},
                        payload);
    buffer_append(payload, phone->state.data, phone->state.size);
}

bool phone_states_next(struct phone_states *phones, int64_t now_ns, bool is_link_busy, struct outgoing *outgoing,
                       struct buffer *payload)
{
    TABLE_FOR_EACH (struct retained_state, phone, phones->table) {
        const bool gives_way = is_link_busy && !phone->is_new && !phone->has_new_alert;

        if (due_ns(phone) > now_ns - (gives_way ? NUMBERS_GIVE_WAY_NS : 0))
            continue;
        *outgoing = outgoing_to(TOPIC_STATE, phone->device);
        if (!phone->is_forgotten)
            encode(phones->outbox, phone, payload);
        phone->is_in_flight = true;
        phone->is_new = phone->has_new_numbers = phone->has_new_alert = false;
        phone->numbers_due_ns = now_ns + NUMBERS_LAG_NS;
        return true;
    }
    return false;
}

void phone_states_take_outcome(struct phone_states *phones, const struct outgoing *outgoing,
                               const struct mqtt_event *outcome, int64_t now_ns)
{
    struct retained_state *phone = table_find(phones->table, phone_key(outgoing->leaf));

    if (!phone)
        return;
    phone->is_in_flight = false;
    phone->is_new |= outcome->type != MQTT_ACCEPTED;
    back_off_note(&phone->back_off, outcome, now_ns);
    if (phone->is_forgotten && !phone->is_new)
        remove_phone(phones, phone);
}

int64_t phone_states_deadline_ns(const struct phone_states *phones, int64_t now_ns)
{
    int64_t deadline_ns = INT64_MAX;

    TABLE_FOR_EACH (const struct retained_state, phone, phones->table) {
        if (due_ns(phone) > now_ns)
            deadline_ns = min_i64(deadline_ns, due_ns(phone));
    }
    return deadline_ns;
}

uint64_t phone_states_news(const struct phone_states *phones)
{
    return phones->news;
}

bool phone_states_are_refused(const struct phone_states *phones)
{
    TABLE_FOR_EACH (const struct retained_state, phone, phones->table) {
        if (phone->back_off.wait_ns > 0)
            return true;
    }
    return false;
}

void phone_states_describe(const struct phone_states *phones, struct rack_status *status)
{
    status->devices = (int64_t)phones->count;
    status->capturing = 0;
    TABLE_FOR_EACH (const struct retained_state, phone, phones->table)
        status->capturing += phone->is_capturing;
}
