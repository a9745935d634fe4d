/* What a rack publishes, and when: its lanes, retained states and replies. */
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/mqtt/phone_states.h"
#include "transport/mqtt/replies.h"
#include "transport/mqtt/uplink.h"
#include "transport/store/kept.h"
#include "unit/fleet/samples.h"
#include "unit/fleet/store_fixture.h"
#include "unit/support/unit.h"

enum { NOT_AUTHORIZED = 0x87 };

static uint8_t room[MESSAGE_MAX];
static struct buffer payload = {.data = room, .capacity = sizeof room, .limit = sizeof room};
static struct outgoing outgoing;
static struct error err;

static struct mqtt_event outcome_of(int reason)
{
    return (struct mqtt_event){.type = reason == 0 ? MQTT_ACCEPTED : (reason < 0 ? MQTT_UNCONFIRMED : MQTT_REFUSED),
                               .reason = reason};
}

/* Publishes all that may go at `now_ns`; the broker answers `reason` to the one named `refused`. Returns "a1 b1 ". */
static const char *publish_all(struct store *store, struct send_queue *send_queue, int64_t now_ns, const char *refused,
                               int reason)
{
    static char order[256];
    char name[DEVICE_ID_MAX];

    order[0] = '\0';
    for (buffer_clear(&payload); send_queue_next(send_queue, TOPIC_SUMMARY, now_ns, &outgoing, &payload);
         buffer_clear(&payload)) {
        text_format(name, sizeof name, "%s%d", outgoing.leaf, (int)outgoing.seq);
        const struct mqtt_event outcome = outcome_of(strcmp(name, refused) == 0 ? reason : 0);
        outgoing.store_id = outbox_store_id(store->outbox);
        send_queue_take_outcome(send_queue, &outgoing, &outcome, now_ns);
        text_format(order, sizeof order, "%s%s ", order, name);
    }
    return order;
}

static struct send_queue *sender_with_backlog(struct store *store)
{
    store_add(store, "a", TOPIC_SUMMARY, 10, 3);
    store_add(store, "b", TOPIC_SUMMARY, 10, 3);
    store_commit(store);
    return send_queue_new(store->outbox);
}

static void refused_topic_backs_off_while_others_flow(void **state)
{
    struct store *store = *state;
    struct send_queue *send_queue = sender_with_backlog(store);

    assert_string_equal(publish_all(store, send_queue, 0, "a2", NOT_AUTHORIZED), "a1 b1 a2 b2 b3 ");
    assert_true(send_queue_is_refused(send_queue));
    assert_int_equal(send_queue_deadline_ns(send_queue, 0), NS_PER_S);
    assert_string_equal(publish_all(store, send_queue, NS_PER_S - 1, "", 0), "");
    assert_string_equal(publish_all(store, send_queue, NS_PER_S, "a2", NOT_AUTHORIZED), "a2 ");
    assert_int_equal(send_queue_deadline_ns(send_queue, NS_PER_S), 3 * NS_PER_S);
    store_commit(store);
    assert_int_equal(store_status(store).outbox_unsent, 2);
    assert_string_equal(publish_all(store, send_queue, 3 * NS_PER_S, "", 0), "a2 a3 ");
    assert_false(send_queue_is_refused(send_queue));
    assert_int_equal(store_status(store).outbox_unsent, 0);
    send_queue_free(send_queue);
}

static void oversized_message_stays_without_blocking_its_topic(void **state)
{
    struct store *store = *state;
    struct send_queue *send_queue = sender_with_backlog(store);

    assert_string_equal(publish_all(store, send_queue, 0, "a1", MQTT_REASON_TOO_LARGE), "a1 b1 a2 b2 a3 b3 ");
    store_commit(store);
    assert_int_equal(store_status(store).outbox_unsent, 1);
    send_queue_retry_now(send_queue);
    assert_string_equal(publish_all(store, send_queue, 1, "", 0), "a1 ");
    send_queue_free(send_queue);
}

static void more_topics_than_lanes_all_get_their_turn(void **state)
{
    struct store *store = *state;
    char device[16];

    outbox_close(store->outbox);
    assert_int_equal(outbox_open(store->folder, 64 * MIB, &store->outbox, &err), 0);
    for (int i = 0; i < 1100; i++) {
        text_format(device, sizeof device, "%d", i);
        store_add(store, device, TOPIC_SUMMARY, 10, 1);
    }
    store_commit(store);
    struct send_queue *send_queue = send_queue_new(store->outbox);
    for (int round = 0; round < 2; round++) {
        publish_all(store, send_queue, 0, "", 0);
        store_commit(store);
    }
    assert_int_equal(store_status(store).outbox_unsent, 0);
    send_queue_free(send_queue);
}

static int ask(struct store *store, struct send_queue *send_queue, struct range range, struct reply *reply)
{
    struct replies *replies = replies_new(store->outbox, send_queue);

    buffer_clear(&payload);
    query_encode(&(struct query){"me/+", range}, &payload);
    replies_take_query(replies, buffer_bytes(&payload));
    buffer_clear(&payload);
    assert_true(replies_next(replies, KIB, &outgoing, &payload));
    assert_string_equal(outgoing.leaf, "me/+");
    assert_in_range(payload.size, 1, KIB);
    replies_free(replies);
    return reply_decode(buffer_bytes(&payload), reply, &err);
}

static void reply_covers_what_fits_and_only_this_store(void **state)
{
    struct store *store = *state;
    struct send_queue *send_queue = sender_with_backlog(store);
    struct reply reply;
    struct bytes message;

    assert_int_equal(ask(store, send_queue, (struct range){"a", TOPIC_SUMMARY, 0, 1, SEQ_MAX, UNKNOWN}, &reply), 0);
    assert_true(reply.range.first_seq == 1 && reply.range.last_seq == 2 && reply.newest_seq == 3);
    assert_true(reply_take_message(&reply, &message) && reply_take_message(&reply, &message));
    assert_false(reply_take_message(&reply, &message));

    assert_int_equal(ask(store, send_queue, (struct range){"a", TOPIC_SUMMARY, 42, 1, 3, UNKNOWN}, &reply), 0);
    assert_int_equal(reply.range.store_id, outbox_store_id(store->outbox));
    assert_false(reply_take_message(&reply, &message));

    publish_all(store, send_queue, 0, "a2", NOT_AUTHORIZED);
    assert_int_equal(ask(store, send_queue, (struct range){"a", TOPIC_SUMMARY, 0, 0, SEQ_MAX, NS_PER_S}, &reply), 0);
    assert_int_equal(reply.range.first_seq, 2); /* Too old, but still to be published. */
    assert_int_equal(ask(store, send_queue, (struct range){"b", TOPIC_SUMMARY, 0, 0, SEQ_MAX, NS_PER_S}, &reply), 0);
    assert_int_equal(reply.range.first_seq, 4);

    assert_int_equal(ask(store, send_queue, (struct range){"a", TOPIC_STATE, 0, 1, 3, UNKNOWN}, &reply), -EREMOTE);
    assert_contains(err.message, "neither summaries nor alerts");
    assert_int_equal(store_loss(store, "queries_malformed"), 1);
    send_queue_free(send_queue);
}

static bool publish_state_on(struct phone_states *phones, bool is_link_busy, int64_t now_ns, int reason)
{
    const struct mqtt_event outcome = outcome_of(reason);

    buffer_clear(&payload);
    if (!phone_states_next(phones, now_ns, is_link_busy, &outgoing, &payload))
        return false;
    phone_states_take_outcome(phones, &outgoing, &outcome, now_ns);
    return true;
}

static bool publish_state(struct phone_states *phones, int64_t now_ns, int reason)
{
    return publish_state_on(phones, false, now_ns, reason);
}

static void state_goes_at_once_and_its_numbers_soon(void **state)
{
    static struct device_state phone = {.state = "capturing"};
    struct store *store = *state;
    struct phone_states *phones = phone_states_new(store->outbox);
    struct last_numbers last;

    assert_true(phone_states_set(phones, "a", &phone));
    assert_false(phone_states_set(phones, "a", &phone));
    assert_true(publish_state(phones, 0, -1) && publish_state(phones, 0, 0));
    store_add(store, "a", TOPIC_SUMMARY, 10, 2);
    store_commit(store);
    phone_states_note_message(phones, "a", TOPIC_SUMMARY);
    assert_false(publish_state(phones, 1, 0));
    assert_in_range(phone_states_deadline_ns(phones, 1), NS_PER_S, 4 * NS_PER_S);
    assert_true(publish_state(phones, 4 * NS_PER_S, 0));
    phone_states_free(phones);

    phones = phone_states_new(store->outbox);
    assert_true(publish_state(phones, 0, 0));
    assert_int_equal(state_decode(buffer_bytes(&payload), &phone, &last, &err), 0);
    assert_string_equal(phone.state, DEVICE_STOPPED);
    assert_true(last.summary == 2 && last.alert == 0);
    phone_states_forget(phones, "a");
    assert_true(publish_state(phones, 0, 0));
    assert_int_equal(payload.size, 0);
    assert_false(publish_state(phones, 100 * NS_PER_S, 0));
    phone_states_free(phones);
}

static bool takes_busy_link(struct phone_states *phones, int64_t now_s)
{
    return publish_state_on(phones, true, now_s * NS_PER_S, 0);
}

static void only_a_summarys_number_gives_way_to_a_backlog_and_only_for_a_minute(void **state)
{
    static const struct device_state capturing = {.state = "capturing"};
    static const struct device_state lost = {.state = "lost"};
    struct store *store = *state;
    struct phone_states *phones = phone_states_new(store->outbox);

    phone_states_set(phones, "a", &capturing);
    assert_true(takes_busy_link(phones, 100));
    phone_states_note_message(phones, "a", TOPIC_SUMMARY);
    assert_false(takes_busy_link(phones, 150));
    assert_true(takes_busy_link(phones, 160));
    phone_states_note_message(phones, "a", TOPIC_ALERT);
    assert_true(takes_busy_link(phones, 165));
    phone_states_note_message(phones, "a", TOPIC_SUMMARY);
    assert_false(takes_busy_link(phones, 170));
    phone_states_set(phones, "a", &lost);
    assert_true(takes_busy_link(phones, 170));
    phone_states_free(phones);
}

static void full_rack_forgets_its_longest_idle_phone(void **state)
{
    static const struct device_state capturing = {.state = "capturing"};
    static const struct device_state lost = {.state = "lost"};
    struct store *store = *state;
    struct phone_states *phones = phone_states_new(store->outbox);
    struct rack_status status;
    struct bytes kept;
    char device[16];

    for (int i = 0; i < RACK_PHONES_MAX + 100; i++) {
        text_format(device, sizeof device, "%d", i);
        assert_true(phone_states_set(phones, device, i == 0 ? &capturing : &lost));
    }
    phone_states_describe(phones, &status);
    assert_true(status.devices == RACK_PHONES_MAX && status.capturing == 1);
    assert_int_equal(store_loss(store, "devices_over_limit"), 100);
    assert_false(outbox_get(store->outbox, KEPT_STATE, "100", "", &kept));
    assert_true(outbox_get(store->outbox, KEPT_STATE, "101", "", &kept));
    phone_states_free(phones);
}

static void note_firing(void *ids, const char *device, const struct alert *alert)
{
    text_format(ids, KIB, "%s%s:%s ", (char *)ids, device, alert->id);
}

static void firing_alerts_and_values_survive_a_restart(void **state)
{
    static struct alert alert;
    struct store *store = *state;
    const struct uplink_settings settings = {"lab", store->outbox, "mqtt://never-dialled.invalid", NULL};
    struct uplink *uplink = NULL;
    char firing[KIB] = "";

    assert_int_equal(uplink_open(&settings, &uplink, &err), 0);
    sample_alert(&alert);
    assert_true(outbox_commit_due_ns(store->outbox) == INT64_MAX);
    kept_add_alert((struct kept){store->outbox, "a"}, &alert);
    kept_add_alert((struct kept){store->outbox, "b"}, &alert);
    assert_in_range(uplink_deadline_ns(uplink), 0, clock_mono_ns());
    assert_in_range(outbox_commit_due_ns(store->outbox), 0, clock_mono_ns());
    alert.state = ALERT_RESOLVED;
    kept_add_alert((struct kept){store->outbox, "a"}, &alert);
    kept_put_integer((struct kept){store->outbox, "a"}, "epoch", 7);
    assert_int_equal(kept_get_integer((struct kept){store->outbox, "a"}, "epoch"), 7);
    uplink_close(uplink, 0);

    outbox_close(store->outbox);
    assert_int_equal(outbox_open(store->folder, STORE_QUOTA, &store->outbox, &err), 0);
    kept_visit(store->outbox, (struct kept_visitor){.take_firing = note_firing, .context = firing});
    assert_string_equal(firing, "b:00c0ffee00c0ffee ");
    assert_int_equal(kept_get_integer((struct kept){store->outbox, "a"}, "epoch"), 7);
    assert_false(is_known(kept_get_integer((struct kept){store->outbox, "b"}, "epoch")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(refused_topic_backs_off_while_others_flow),
        store_test(oversized_message_stays_without_blocking_its_topic),
        store_test(more_topics_than_lanes_all_get_their_turn),
        store_test(reply_covers_what_fits_and_only_this_store),
        store_test(state_goes_at_once_and_its_numbers_soon),
        store_test(only_a_summarys_number_gives_way_to_a_backlog_and_only_for_a_minute),
        store_test(full_rack_forgets_its_longest_idle_phone),
        store_test(firing_alerts_and_values_survive_a_restart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
