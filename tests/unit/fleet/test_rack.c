/* What a rack publishes, and when: its lanes, retained states and replies. */
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/rack/answers.h"
#include "transport/rack/phones.h"
#include "transport/uplink.h"
#include "unit/fleet/samples.h"
#include "unit/fleet/store_fixture.h"
#include "unit/support/unit.h"

enum { NOT_AUTHORIZED = 0x87 };

static uint8_t room[MESSAGE_MAX];
static struct buffer payload = {.data = room, .capacity = sizeof room, .limit = sizeof room};
static struct letter letter;
static struct error err;

static struct mqtt_event outcome_of(int reason)
{
    return (struct mqtt_event){.type = reason == 0 ? MQTT_ACCEPTED : (reason < 0 ? MQTT_UNCONFIRMED : MQTT_REFUSED),
                               .reason = reason};
}

/* Publishes all that may go at `now_ns`; the broker answers `reason` to the one named `refused`. Returns "a1 b1 ". */
static const char *publish_all(struct store *store, struct sender *sender, int64_t now_ns, const char *refused,
                               int reason)
{
    static char order[256];
    char name[DEVICE_ID_MAX];

    order[0] = '\0';
    for (buffer_clear(&payload); sender_next(sender, TOPIC_SUMMARY, now_ns, &letter, &payload);
         buffer_clear(&payload)) {
        text_format(name, sizeof name, "%s%d", letter.leaf, (int)letter.seq);
        const struct mqtt_event outcome = outcome_of(strcmp(name, refused) == 0 ? reason : 0);
        letter.store_id = outbox_store_id(store->outbox);
        sender_take_outcome(sender, &letter, &outcome, now_ns);
        text_format(order, sizeof order, "%s%s ", order, name);
    }
    return order;
}

static struct sender *sender_with_backlog(struct store *store)
{
    store_add(store, "a", TOPIC_SUMMARY, 10, 3);
    store_add(store, "b", TOPIC_SUMMARY, 10, 3);
    store_commit(store);
    return sender_new(store->outbox);
}

static void refused_topic_backs_off_while_others_flow(void **state)
{
    struct store *store = *state;
    struct sender *sender = sender_with_backlog(store);

    assert_string_equal(publish_all(store, sender, 0, "a2", NOT_AUTHORIZED), "a1 b1 a2 b2 b3 ");
    assert_true(sender_is_refused(sender));
    assert_int_equal(sender_deadline_ns(sender, 0), NS_PER_S);
    assert_string_equal(publish_all(store, sender, NS_PER_S - 1, "", 0), "");
    assert_string_equal(publish_all(store, sender, NS_PER_S, "a2", NOT_AUTHORIZED), "a2 ");
    assert_int_equal(sender_deadline_ns(sender, NS_PER_S), 3 * NS_PER_S);
    store_commit(store);
    assert_int_equal(store_status(store).outbox_unsent, 2);
    assert_string_equal(publish_all(store, sender, 3 * NS_PER_S, "", 0), "a2 a3 ");
    assert_false(sender_is_refused(sender));
    assert_int_equal(store_status(store).outbox_unsent, 0);
    sender_free(sender);
}

static void oversized_message_stays_without_blocking_its_topic(void **state)
{
    struct store *store = *state;
    struct sender *sender = sender_with_backlog(store);

    assert_string_equal(publish_all(store, sender, 0, "a1", MQTT_REASON_TOO_LARGE), "a1 b1 a2 b2 a3 b3 ");
    store_commit(store);
    assert_int_equal(store_status(store).outbox_unsent, 1);
    sender_retry_now(sender);
    assert_string_equal(publish_all(store, sender, 1, "", 0), "a1 ");
    sender_free(sender);
}

static void more_topics_than_lanes_all_get_their_turn(void **state)
{
    struct store *store = *state;
    char device[16];

    outbox_close(store->outbox);
    assert_int_equal(outbox_open(store->folder, UPLINK_QUOTA_DEFAULT, &store->outbox, &err), 0);
    for (int i = 0; i < 1100; i++) {
        text_format(device, sizeof device, "%d", i);
        store_add(store, device, TOPIC_SUMMARY, 10, 1);
    }
    store_commit(store);
    struct sender *sender = sender_new(store->outbox);
    for (int round = 0; round < 2; round++) {
        publish_all(store, sender, 0, "", 0);
        store_commit(store);
    }
    assert_int_equal(store_status(store).outbox_unsent, 0);
    sender_free(sender);
}

static int ask(struct store *store, struct sender *sender, struct range range, struct reply *reply)
{
    struct answers *answers = answers_new(store->outbox, sender);

    buffer_clear(&payload);
    query_encode(&(struct query){"me/+", range}, &payload);
    answers_take_query(answers, buffer_bytes(&payload));
    buffer_clear(&payload);
    assert_true(answers_next(answers, KIB, &letter, &payload));
    assert_string_equal(letter.leaf, "me/+");
    assert_in_range(payload.size, 1, KIB);
    answers_free(answers);
    return reply_decode(buffer_bytes(&payload), reply, &err);
}

static void reply_covers_what_fits_and_only_this_store(void **state)
{
    struct store *store = *state;
    struct sender *sender = sender_with_backlog(store);
    struct reply reply;
    struct bytes message;

    assert_int_equal(ask(store, sender, (struct range){"a", TOPIC_SUMMARY, 0, 1, SEQ_MAX, UNKNOWN}, &reply), 0);
    assert_true(reply.range.first_seq == 1 && reply.range.last_seq == 2 && reply.newest_seq == 3);
    assert_true(reply_take_message(&reply, &message) && reply_take_message(&reply, &message));
    assert_false(reply_take_message(&reply, &message));

    assert_int_equal(ask(store, sender, (struct range){"a", TOPIC_SUMMARY, 42, 1, 3, UNKNOWN}, &reply), 0);
    assert_int_equal(reply.range.store_id, outbox_store_id(store->outbox));
    assert_false(reply_take_message(&reply, &message));

    publish_all(store, sender, 0, "a2", NOT_AUTHORIZED);
    assert_int_equal(ask(store, sender, (struct range){"a", TOPIC_SUMMARY, 0, 0, SEQ_MAX, NS_PER_S}, &reply), 0);
    assert_int_equal(reply.range.first_seq, 2); /* Too old, but still to be published. */
    assert_int_equal(ask(store, sender, (struct range){"b", TOPIC_SUMMARY, 0, 0, SEQ_MAX, NS_PER_S}, &reply), 0);
    assert_int_equal(reply.range.first_seq, 4);

    assert_int_equal(ask(store, sender, (struct range){"a", TOPIC_STATE, 0, 1, 3, UNKNOWN}, &reply), -EREMOTE);
    assert_contains(err.message, "neither summaries nor alerts");
    assert_int_equal(store_loss(store, "queries_malformed"), 1);
    sender_free(sender);
}

static bool publish_state(struct phones *phones, int64_t now_ns, int reason)
{
    const struct mqtt_event outcome = outcome_of(reason);

    buffer_clear(&payload);
    if (!phones_next(phones, now_ns, &letter, &payload))
        return false;
    phones_take_outcome(phones, &letter, &outcome, now_ns);
    return true;
}

static void state_goes_at_once_and_its_numbers_soon(void **state)
{
    static struct device_state phone = {.state = "capturing"};
    struct store *store = *state;
    struct phones *phones = phones_new(store->outbox);
    struct last_numbers last;

    assert_true(phones_set_state(phones, "a", &phone));
    assert_false(phones_set_state(phones, "a", &phone));
    assert_true(publish_state(phones, 0, -1) && publish_state(phones, 0, 0));
    store_add(store, "a", TOPIC_SUMMARY, 10, 2);
    store_commit(store);
    phones_note_message(phones, "a");
    assert_false(publish_state(phones, 1, 0));
    assert_in_range(phones_deadline_ns(phones, 1), NS_PER_S, 4 * NS_PER_S);
    assert_true(publish_state(phones, 4 * NS_PER_S, 0));
    phones_free(phones);

    phones = phones_new(store->outbox);
    assert_true(publish_state(phones, 0, 0));
    assert_int_equal(state_decode(buffer_bytes(&payload), &phone, &last, &err), 0);
    assert_string_equal(phone.state, DEVICE_STOPPED);
    assert_true(last.summary == 2 && last.alert == 0);
    phones_forget(phones, "a");
    assert_true(publish_state(phones, 0, 0));
    assert_int_equal(payload.size, 0);
    assert_false(publish_state(phones, 100 * NS_PER_S, 0));
    phones_free(phones);
}

static void full_rack_forgets_its_longest_idle_phone(void **state)
{
    static const struct device_state capturing = {.state = "capturing"};
    static const struct device_state lost = {.state = "lost"};
    struct store *store = *state;
    struct phones *phones = phones_new(store->outbox);
    struct rack_status status;
    struct bytes kept;
    char device[16];

    for (int i = 0; i < UPLINK_DEVICES_MAX + 100; i++) {
        text_format(device, sizeof device, "%d", i);
        assert_true(phones_set_state(phones, device, i == 0 ? &capturing : &lost));
    }
    phones_describe(phones, &status);
    assert_true(status.devices == UPLINK_DEVICES_MAX && status.capturing == 1);
    assert_int_equal(store_loss(store, "devices_over_limit"), 100);
    assert_false(outbox_get(store->outbox, SHELF_STATE, "100", "", &kept));
    assert_true(outbox_get(store->outbox, SHELF_STATE, "101", "", &kept));
    phones_free(phones);
}

static void note_firing(void *ids, const char *device, const struct alert *alert)
{
    text_format(ids, KIB, "%s%s:%s ", (char *)ids, device, alert->id);
}

static void firing_alerts_and_values_survive_a_restart(void **state)
{
    static struct alert alert;
    struct store *store = *state;
    const struct uplink_settings settings = {"lab", store->folder, "mqtt://never-dialled.invalid", 0, NULL};
    struct uplink *uplink = NULL;
    char firing[KIB] = "";

    outbox_close(store->outbox);
    store->outbox = NULL;
    assert_int_equal(uplink_open(&settings, &uplink, &err), 0);
    sample_alert(&alert);
    uplink_send_alert(uplink, "a", &alert);
    uplink_send_alert(uplink, "b", &alert);
    assert_in_range(uplink_deadline_ns(uplink), 0, clock_mono_ns());
    alert.state = ALERT_RESOLVED;
    uplink_send_alert(uplink, "a", &alert);
    uplink_put_integer(uplink, "a", "epoch", 7);
    assert_int_equal(uplink_get_integer(uplink, "a", "epoch"), 7);
    uplink_close(uplink, 0);

    assert_int_equal(uplink_open(&settings, &uplink, &err), 0);
    uplink_each_firing(uplink, note_firing, firing);
    assert_string_equal(firing, "b:00c0ffee00c0ffee ");
    assert_int_equal(uplink_get_integer(uplink, "a", "epoch"), 7);
    assert_false(is_known(uplink_get_integer(uplink, "b", "epoch")));
    uplink_close(uplink, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(refused_topic_backs_off_while_others_flow),
        store_test(oversized_message_stays_without_blocking_its_topic),
        store_test(more_topics_than_lanes_all_get_their_turn),
        store_test(reply_covers_what_fits_and_only_this_store),
        store_test(state_goes_at_once_and_its_numbers_soon),
        store_test(full_rack_forgets_its_longest_idle_phone),
        store_test(firing_alerts_and_values_survive_a_restart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
