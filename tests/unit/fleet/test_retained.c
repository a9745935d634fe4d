/* Which rack a phone is on, by what the broker retains. */
#include "base/text.h"
#include "ctl/retained.h"
#include "model/bounds.h"
#include "unit/support/unit.h"

static struct retained *retained;

static bool take(enum topic_kind kind, const char *rack, struct bytes payload)
{
    struct topic topic = {.kind = kind};

    text_copy(topic.rack, sizeof topic.rack, rack);
    text_copy(topic.leaf, sizeof topic.leaf, kind == TOPIC_STATE ? "A" : "");
    return retained_take(retained, &topic, payload);
}

static void retain_arrival(const char *rack, bool is_online, const char *phone_state, int64_t wall_s, int64_t arrived_s)
{
    static struct device_state state;
    struct rack_status status;
    const struct stamp stamp = {.store_id = 7, .wall_ns = wall_s * NS_PER_S};
    struct buffer payload = {.limit = MESSAGE_MAX};

    rack_status_init(&status);
    status.online = is_online;
    status_encode(&status, &payload);
    assert_true(take(TOPIC_STATUS, rack, buffer_bytes(&payload)));
    buffer_clear(&payload);
    text_copy(state.state, sizeof state.state, phone_state);
    state.arrived_wall_ns = arrived_s * NS_PER_S;
    stamp_encode(&stamp, &payload);
    state_encode(&state, &payload);
    assert_true(take(TOPIC_STATE, rack, buffer_bytes(&payload)));
    buffer_done(&payload);
}

static void retain_rack(const char *rack, bool is_online, const char *phone_state, int64_t wall_s)
{
    retain_arrival(rack, is_online, phone_state, wall_s, 0);
}

static void moved_phone_stays_with_the_rack_on_which_it_arrived_last(void **state)
{
    (void)state;
    retained = retained_new();
    retain_arrival("old", true, DEVICE_LOST, 90, 10);
    retain_arrival("earlier", true, DEVICE_CAPTURING, 95, 5);
    assert_null(retained_moved_to(retained, "old", "A"));
    assert_true(take(TOPIC_STATE, "earlier", bytes_of(NULL, 0)));
    for (int is_online = 0; is_online < 2; is_online++) {
        retain_arrival("new", is_online, is_online ? DEVICE_LOST : DEVICE_CAPTURING, 30, 20);
        assert_string_equal(retained_locate(retained, "A").current, "new");
        assert_string_equal(retained_moved_to(retained, "old", "A"), "new");
        assert_null(retained_moved_to(retained, "new", "A"));
    }
    retain_arrival("old", true, DEVICE_CAPTURING, 100, 100);
    assert_null(retained_moved_to(retained, "old", "A"));
    assert_string_equal(retained_moved_to(retained, "new", "A"), "old");
    retained_free(retained);
}

static void phone_is_on_the_rack_with_the_best_claim(void **state)
{
    (void)state;
    retained = retained_new();
    assert_null(retained_locate(retained, "A").current);
    retain_rack("newer", false, DEVICE_CAPTURING, 9);
    retain_rack("older", false, DEVICE_CAPTURING, 8);
    assert_string_equal(retained_locate(retained, "A").current, "newer");
    assert_string_equal(retained_locate(retained, "A").former, "older");
    retain_rack("online", true, DEVICE_LOST, 7);
    assert_string_equal(retained_locate(retained, "A").current, "online");
    retain_rack("attached", true, DEVICE_CAPTURING, 6);
    assert_string_equal(retained_locate(retained, "A").current, "attached");
    assert_null(retained_locate(retained, "A").twin);
    retain_rack("twin", true, DEVICE_CAPTURING, 5);
    assert_non_null(retained_locate(retained, "A").twin);
    assert_true(take(TOPIC_STATE, "attached", bytes_of(NULL, 0)));
    assert_string_equal(retained_locate(retained, "A").current, "twin");
    assert_null(retained_locate(retained, "A").twin);
    retained_free(retained);
}

static void full_store_refuses_new_topics_and_lists_the_rest_in_order(void **state)
{
    char rack[RACK_NAME_MAX];
    int listed = 0;

    (void)state;
    retained = retained_new();
    for (int number = RETAINED_TOPICS_MAX; number >= 0; number--) {
        text_format(rack, sizeof rack, "r%d", number);
        assert_int_equal(take(TOPIC_DESIRED, rack, bytes_of_text("x")), number > 0);
    }
    assert_true(take(TOPIC_DESIRED, "r1", bytes_of_text("changed")));
    assert_true(bytes_is(retained_payload(retained, TOPIC_DESIRED, "r1"), "changed"));
    RETAINED_FOR_EACH (entry, retained, TOPIC_DESIRED) {
        text_format(rack, sizeof rack, "r%d", ++listed);
        assert_string_equal(entry->topic.rack, rack);
    }
    assert_int_equal(listed, RETAINED_TOPICS_MAX);
    retained_free(retained);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phone_is_on_the_rack_with_the_best_claim),
        cmocka_unit_test(moved_phone_stays_with_the_rack_on_which_it_arrived_last),
        cmocka_unit_test(full_store_refuses_new_topics_and_lists_the_rest_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
