#include <errno.h>

#include "transport/mqtt/requests.h"
#include "unit/support/unit.h"

#define STARTED_NS (1000 * NS_PER_S)
#define REFUSAL(name) JANKD__V1__REFUSAL__REFUSAL_##name

static struct rig {
    struct requests *requests;
    unsigned served;
    bool replies_later;
    struct asker asker;
    unsigned replies;
    struct buffer reply;
} rig;

static bool knows_phone(void *context, const char *device)
{
    (void)context;
    return strcmp(device, "odd/serial") == 0;
}

static bool keep_reply(void *context, const char *id, struct bytes reply, bool is_bulk)
{
    (void)context, (void)is_bulk;
    assert_true(topic_leaf_is_valid(id));
    rig.replies++;
    buffer_clear(&rig.reply);
    return buffer_append(&rig.reply, reply.data, reply.size);
}

static void ignore_loss(void *context, enum loss loss)
{
    (void)context, (void)loss;
}

static int serve(void *context, const struct request *request, struct error *err)
{
    (void)context;
    rig.asker = request->asker;
    rig.served++;
    return rig.replies_later ? 0 : error_set(err, -EBUSY, "answer %u", rig.served);
}

static int set_up(void **state)
{
    static const struct request_row rows[] = {{"hold", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, serve},
                                              {"forget", REQUEST_COMMAND, serve}};

    (void)state;
    rig = (struct rig){.reply.limit = MESSAGE_MAX};
    rig.requests = requests_new((struct request_hooks){knows_phone, keep_reply, ignore_loss, NULL}, "run", STARTED_NS);
    requests_serve(rig.requests, rows, ARRAY_LENGTH(rows), NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    requests_free(rig.requests);
    buffer_done(&rig.reply);
    return 0;
}

static struct buffer hold_command(uint64_t number, int64_t expires_s, bool also_forgets)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__RackClock expires = JANKD__V1__RACK_CLOCK__INIT;
    Jankd__V1__Hold hold = JANKD__V1__HOLD__INIT;
    Jankd__V1__Empty nothing = JANKD__V1__EMPTY__INIT;
    struct buffer packed = {.limit = MESSAGE_MAX};

    PUT_TEXT(&expires, run_id, "run");
    PUT(&expires, uptime_ms, expires_s * 1000);
    PUT_TEXT(&command, id, "me");
    PUT_TEXT(&command, device, "odd/serial");
    PUT(&command, number, number);
    command.expires = expires_s > 0 ? &expires : NULL;
    command.hold = &hold;
    command.forget = also_forgets ? &nothing : NULL;
    message_pack(&command.base, &packed);
    return packed;
}

/* Frees the command, and returns the refusal of the latest reply. */
static unsigned send_at(struct buffer command, int64_t uptime_s)
{
    struct arena arena = {0};
    struct error err;

    requests_take(rig.requests, TOPIC_COMMAND, buffer_bytes(&command), false, STARTED_NS + uptime_s * NS_PER_S);
    const Jankd__V1__Reply *reply =
        message_unpack(&arena, &jankd__v1__reply__descriptor, buffer_bytes(&rig.reply), &err);
    assert_non_null(reply);
    const unsigned refusal = reply->refusal;
    arena_done(&arena);
    buffer_done(&command);
    return refusal;
}

static void retry_gets_the_first_answer_until_the_command_expires(void **state)
{
    (void)state;
    assert_int_equal(send_at(hold_command(1, 30, false), 10), REFUSAL(FAILED));
    assert_int_equal(send_at(hold_command(1, 31, false), 11), REFUSAL(REPEATED));
    send_at(hold_command(2, 30, false), 12);
    send_at(hold_command(1, 30, false), 29);
    assert_true(bytes_contains(buffer_bytes(&rig.reply), "answer 1"));
    assert_int_equal(send_at(hold_command(1, 30, false), 30), REFUSAL(EXPIRED));
    assert_int_equal(rig.served, 2);
}

static void retry_of_an_unfinished_command_waits_for_its_one_reply(void **state)
{
    (void)state;
    rig.replies_later = true;
    send_at(hold_command(1, 30, false), 10);
    send_at(hold_command(1, 30, false), 11);
    assert_int_equal(rig.replies, 0);
    requests_reply(rig.requests, &rig.asker, NULL);
    assert_int_equal(send_at(hold_command(1, 30, false), 12), 0);
    assert_int_equal(rig.replies, 2);
    assert_int_equal(rig.served, 1);
}

static void command_needs_one_body_and_a_near_deadline(void **state)
{
    (void)state;
    assert_int_equal(send_at(hold_command(1, 30, true), 10), REFUSAL(MALFORMED));
    assert_int_equal(send_at(hold_command(1, 0, false), 10), REFUSAL(MALFORMED));
    assert_int_equal(send_at(hold_command(1, 611, false), 10), REFUSAL(MALFORMED));
    assert_int_equal(rig.served, 0);
}

static void full_log_refuses_rather_than_forgets(void **state)
{
    (void)state;
    for (uint64_t number = 1; number <= LOGGED_COMMANDS_MAX; number++)
        send_at(hold_command(number, 30, false), 10);
    assert_int_equal(send_at(hold_command(0, 60, false), 10), REFUSAL(BUSY));
    send_at(hold_command(1, 30, false), 10);
    assert_int_equal(rig.served, LOGGED_COMMANDS_MAX);
    assert_int_equal(send_at(hold_command(0, 60, false), 30), REFUSAL(FAILED));
}

static void damaged_command_always_gets_one_reply(void **state)
{
    uint64_t seed = 6;

    (void)state;
    for (unsigned round = 1; round <= 2000; round++) {
        struct buffer command = hold_command(round, round + 5, false);

        random_damage(&seed, command.data, command.size);
        send_at(command, round);
        assert_int_equal(rig.replies, round);
    }
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(retry_gets_the_first_answer_until_the_command_expires),
        rig_test(retry_of_an_unfinished_command_waits_for_its_one_reply),
        rig_test(command_needs_one_body_and_a_near_deadline),
        rig_test(full_log_refuses_rather_than_forgets),
        rig_test(damaged_command_always_gets_one_reply),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
