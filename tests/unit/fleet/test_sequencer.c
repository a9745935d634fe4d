#include "base/text.h"
#include "ctl/sequencer.h"
#include "unit/support/unit.h"

enum { STORE = 1, OTHER_STORE = 2 };
#define ONLINE_PATIENCE_NS (60 * NS_PER_S)
#define START_NS (100 * NS_PER_S)

static const struct topic topic = {TOPIC_SUMMARY, "lab", "phone"};

static struct {
    struct sequencer *sequencer;
    int64_t now_ns;
    enum presence presence;
    struct buffer shown; /* "1 2 [3-4 expired] 5 " */
    unsigned asks;
    struct range asked;
} bench;

static bool read_stamp(void *context, const struct topic *where, struct bytes payload, struct stamp *stamp)
{
    struct error ignored;

    (void)context, (void)where;
    return stamp_decode(payload, stamp, &ignored) == 0;
}

static void show(void *context, const struct topic *where, struct bytes payload)
{
    struct stamp stamp;

    assert_true(read_stamp(context, where, payload, &stamp));
    buffer_printf(&bench.shown, "%d%s ", (int)stamp.seq, stamp.store_id == STORE ? "" : "'");
}

static void show_gap(void *context, const struct topic *where, const struct gap *gap)
{
    (void)context, (void)where;
    buffer_printf(&bench.shown, "[%d-%d %s] ", (int)gap->first_seq, (int)gap->last_seq,
                  gap->reason == GAP_EXPIRED ? "expired" : "no answer");
}

static bool ask(void *context, const char *rack, const struct range *range)
{
    (void)context, (void)rack;
    bench.asks++;
    bench.asked = *range;
    return true;
}

static enum presence presence(void *context, const char *rack)
{
    (void)context, (void)rack;
    return bench.presence;
}

static int set_up(void **state)
{
    (void)state;
    memset(&bench, 0, sizeof bench);
    bench.sequencer = sequencer_new((struct sequencer_hooks){show, show_gap, read_stamp, ask, presence, NULL}, START_NS,
                                    ONLINE_PATIENCE_NS);
    bench.now_ns = START_NS;
    bench.presence = RACK_ONLINE;
    bench.shown.limit = MIB;
    return buffer_printf(&bench.shown, "%s", "") ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    sequencer_free(bench.sequencer);
    buffer_done(&bench.shown);
    return 0;
}

#define assert_shown(text) assert_string_equal((const char *)bench.shown.data, text)

static void deliver_from(uint64_t store_id, uint64_t seq)
{
    struct buffer payload = {.limit = KIB};

    stamp_encode(&(struct stamp){store_id, seq, UNKNOWN, false}, &payload);
    sequencer_take_message(bench.sequencer, &topic, buffer_bytes(&payload), bench.now_ns);
    buffer_done(&payload);
}

static void deliver(uint64_t seq)
{
    deliver_from(STORE, seq);
}

static void tell_last(uint64_t seq, bool is_past)
{
    sequencer_take_last(bench.sequencer, &topic, STORE, seq, is_past, bench.now_ns);
}

/* Polls only when the sequencer has asked to be polled. */
static void pass(int64_t duration_ns)
{
    const int64_t until_ns = bench.now_ns + duration_ns;

    for (int64_t due_ns; (due_ns = sequencer_poll(bench.sequencer, bench.now_ns)) <= until_ns;)
        bench.now_ns = due_ns;
    bench.now_ns = until_ns;
}

/* Answers the last query as a rack that has `oldest` to `newest`, and whose history begins at `history_seq`. */
static void answer(uint64_t history_seq, uint64_t oldest, uint64_t newest, uint64_t most)
{
    struct reply reply = {.range = bench.asked, .newest_seq = newest};
    struct range *range = &reply.range;
    struct buffer payload = {.limit = MIB};
    struct error err;

    range->store_id = STORE;
    range->first_seq = is_known(range->max_age_ns) ? history_seq : range->first_seq;
    const uint64_t first = range->first_seq > oldest ? range->first_seq : oldest;
    range->last_seq =
        (uint64_t)min_i64(min_i64((int64_t)range->last_seq, (int64_t)newest), (int64_t)(first + most - 1));
    for (uint64_t seq = first; seq <= range->last_seq; seq++) {
        struct buffer message = {.limit = KIB};

        stamp_encode(&(struct stamp){STORE, seq, UNKNOWN, false}, &message);
        reply_encode_message(TOPIC_SUMMARY, buffer_bytes(&message), &payload);
        buffer_done(&message);
    }
    reply_encode_head(&reply, &payload);
    assert_int_equal(reply_decode(buffer_bytes(&payload), &reply, &err), 0);
    sequencer_take_reply(bench.sequencer, "lab", reply, bench.now_ns);
    buffer_done(&payload);
}

static void repeats_go_and_a_short_swap_needs_no_query(void **state)
{
    (void)state;
    tell_last(4, true);
    deliver(5), deliver(5), deliver(7), deliver(7), deliver(6), deliver(5);
    pass(60 * NS_PER_S);
    assert_shown("5 6 7 ");
    assert_int_equal(bench.asks, 0);
}

static void hole_is_fetched_and_only_what_is_gone_is_a_gap(void **state)
{
    (void)state;
    deliver(1), deliver(8);
    pass(NS_PER_S);
    assert_true(bench.asked.first_seq == 2 && bench.asked.last_seq == 7 && bench.asked.store_id == STORE);
    answer(0, 4, 8, 2);
    assert_shown("1 [2-3 expired] 4 5 ");
    pass(0);
    answer(0, 4, 8, 2);
    assert_shown("1 [2-3 expired] 4 5 6 7 8 ");
}

static void last_number_of_a_state_reveals_a_lost_tail(void **state)
{
    (void)state;
    deliver(1);
    tell_last(3, false);
    bench.presence = RACK_OFFLINE;
    pass(3600 * NS_PER_S);
    assert_int_equal(bench.asks, 0);
    bench.presence = RACK_ONLINE;
    deliver(4);
    pass(NS_PER_S);
    assert_shown("1 ");
    answer(0, 1, 4, 100);
    assert_shown("1 2 3 4 ");
}

static void online_rack_may_take_longer_to_answer(void **state)
{
    (void)state;
    bench.presence = RACK_ONLINE;
    deliver(1), deliver(3);
    pass(ONLINE_PATIENCE_NS);
    answer(0, 1, 3, 100);
    assert_shown("1 2 3 ");
    deliver(5);
    pass(ONLINE_PATIENCE_NS + NS_PER_S);
    assert_shown("1 2 3 [4-4 no answer] 5 ");
}

static void absent_rack_holds_messages_up_only_for_a_while(void **state)
{
    (void)state;
    bench.presence = RACK_UNKNOWN;
    deliver(1), deliver(3), deliver(5);
    pass(SEQUENCER_PATIENCE_NS);
    assert_shown("1 ");
    assert_in_range(bench.asks, 3, 5);
    pass(NS_PER_S);
    assert_shown("1 [2-2 no answer] 3 [4-4 no answer] 5 ");
}

static void phone_that_came_meanwhile_is_shown_from_when_watching_began(void **state)
{
    (void)state;
    pass(30 * NS_PER_S);
    tell_last(5003, false);
    deliver(5004);
    pass(NS_PER_S);
    assert_in_range(bench.asked.max_age_ns, 30 * NS_PER_S, 32 * NS_PER_S);
    answer(5002, 1, 5004, 100);
    assert_shown("5002 5003 5004 ");
}

static void backlog_below_the_last_number_is_shown(void **state)
{
    (void)state;
    tell_last(4, true);
    deliver(2), deliver(3), deliver(4);
    assert_shown("2 3 4 ");
}

static void message_without_a_known_rack_is_shown_soon(void **state)
{
    (void)state;
    bench.presence = RACK_UNKNOWN;
    deliver(9);
    pass(3 * NS_PER_S);
    assert_shown("9 ");
}

static void new_store_counts_from_one_and_the_old_repeats_nothing(void **state)
{
    (void)state;
    deliver(1), deliver(3);
    tell_last(4, false);
    deliver_from(OTHER_STORE, 1);
    deliver(3);
    deliver_from(OTHER_STORE, 1), deliver_from(OTHER_STORE, 2);
    assert_shown("1 [2-2 expired] 3 [4-4 expired] 1' 2' ");
}

static void number_that_the_rack_never_gave_does_not_end_the_feed(void **state)
{
    (void)state;
    deliver(1), deliver(999999);
    pass(NS_PER_S);
    answer(0, 1, 1, 100);
    pass(60 * NS_PER_S);
    deliver(2);
    assert_shown("1 2 ");
}

static void any_loss_and_disorder_end_in_each_message_once(void **state)
{
    enum { COUNT = 4000 };
    struct buffer expected = {.limit = MIB};
    uint64_t seed = 11;

    (void)state;
    tell_last(0, true);
    for (uint64_t newest = 1; newest <= COUNT; newest++) {
        const bool is_outage = newest > 1000 && newest < 1000 + 2 * SEQUENCER_HELD_MAX;

        buffer_printf(&expected, "%d ", (int)newest);
        if (random_below(&seed, 10) > 0)
            deliver(newest);
        if (random_below(&seed, 5) == 0)
            deliver(1 + random_below(&seed, (size_t)newest));
        pass(is_outage ? 0 : 100 * NS_PER_MS);
        if (bench.asks > 0 && !is_outage && random_below(&seed, 2) == 0)
            answer(0, 1, newest, 1 + random_below(&seed, 80));
        assert_in_range(sequencer_held_count(bench.sequencer), 0, SEQUENCER_HELD_MAX);
    }
    tell_last(COUNT, false);
    for (int round = 0; round < 100; round++) {
        pass(NS_PER_S);
        answer(0, 1, COUNT, 80);
    }
    assert_shown((const char *)expected.data);
    buffer_done(&expected);
}

#define bench_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(repeats_go_and_a_short_swap_needs_no_query),
        bench_test(hole_is_fetched_and_only_what_is_gone_is_a_gap),
        bench_test(last_number_of_a_state_reveals_a_lost_tail),
        bench_test(online_rack_may_take_longer_to_answer),
        bench_test(absent_rack_holds_messages_up_only_for_a_while),
        bench_test(phone_that_came_meanwhile_is_shown_from_when_watching_began),
        bench_test(backlog_below_the_last_number_is_shown),
        bench_test(message_without_a_known_rack_is_shown_soon),
        bench_test(new_store_counts_from_one_and_the_old_repeats_nothing),
        bench_test(number_that_the_rack_never_gave_does_not_end_the_feed),
        bench_test(any_loss_and_disorder_end_in_each_message_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
