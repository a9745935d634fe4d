/* Archives, DTX framing, XPC, the activity trace and property lists: their bounds, and what damage does to them. */
#include <errno.h>
#include <stdlib.h>

#include "base/socket_address.h"
#include "capture/ios/wire/activity_trace.h"
#include "capture/ios/wire/dtx.h"
#include "capture/ios/wire/keyed_archive.h"
#include "capture/ios/wire/plists.h"
#include "capture/ios/wire/xpc.h"
#include "unit/ios/trace_writer.h"
#include "unit/support/unit.h"

enum { ROUNDS = 2000, MARKER = 0x77, NESTING = 40, BODY_HEADER_SIZE = 16 };

static struct value_arena arena;
static struct buffer wire = {.limit = 8 * MIB};
static struct buffer seen = {.limit = 8 * MIB};
static struct error err;

static int start_afresh(void **state)
{
    (void)state;
    arena.used = 0;
    buffer_clear(&wire);
    buffer_clear(&seen);
    return !buffer_printf(&seen, "%s", "");
}

/* NOLINTBEGIN(misc-no-recursion) */
static struct value random_value(uint64_t *seed, int depth)
{
    static const char *const texts[] = {"", "a", "four", "a text of more than fifteen characters"};
    const struct bytes text = bytes_of_text(texts[random_below(seed, ARRAY_LENGTH(texts))]);
    const size_t kind = random_below(seed, depth > 0 ? 7 : 5);
    const size_t count = 2 * random_below(seed, 10);

    if (kind < 2)
        return kind == 0 ? INTEGER_VALUE((int64_t)random_next(seed)) : BOOL_VALUE(count > 8);
    if (kind < 5)
        return kind == 2 ? (struct value){0} : value_of_bytes(kind == 3 ? VALUE_TEXT : VALUE_DATA, text);
    struct value *items = value_arena_take(&arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = kind == 6 && i % 2 == 0 ? TEXT_VALUE(texts[i / 2 % 4]) : random_value(seed, depth - 1);
    return value_of_items(kind == 5 ? VALUE_ARRAY : VALUE_DICTIONARY, items, count);
}

static void assert_same(const struct value *found, const struct value *sent)
{
    assert_int_equal(found->type, sent->type);
    if (sent->type == VALUE_ARRAY || sent->type == VALUE_DICTIONARY) {
        assert_int_equal(found->count, sent->count);
        for (size_t i = 0; i < (size_t)sent->count * (sent->type == VALUE_ARRAY ? 1 : 2); i++)
            assert_same(&found->items[i], &sent->items[i]);
    } else if (sent->type == VALUE_TEXT || sent->type == VALUE_DATA) {
        assert_int_equal(bytes_hash(found->bytes), bytes_hash(sent->bytes));
    } else if (sent->type != VALUE_NULL) {
        assert_int_equal(found->integer, sent->integer);
    }
}
/* NOLINTEND(misc-no-recursion) */

static void archives_come_back_as_written_and_survive_damage(void **state)
{
    uint64_t seed = 1;

    for (int round = 0; round < ROUNDS && start_afresh(state) == 0; round++) {
        const struct value sent = random_value(&seed, 2);
        struct value found;

        keyed_archive_encode(&sent, &wire);
        assert_int_equal(keyed_archive_decode(buffer_bytes(&wire), &arena, &found, &err), 0);
        assert_same(&found, &sent);
        random_damage(&seed, wire.data, wire.size);
        const int code = keyed_archive_decode(buffer_bytes(&wire), &arena, &found, &err);
        assert_true(code == 0 || code == -EBADMSG || code == -E2BIG);
    }
}

static void xpc_comes_back_as_written_and_waits_for_the_rest(void **state)
{
    uint64_t seed = 2;

    for (int round = 0; round < ROUNDS && start_afresh(state) == 0; round++) {
        const struct xpc_message sent = {.flags = XPC_ALWAYS, .id = 7, .body = random_value(&seed, 2)};
        struct xpc_message found;

        xpc_write(&wire, &sent);
        struct bytes rest = bytes_of(wire.data, random_below(&seed, wire.size));
        assert_int_equal(xpc_take(&rest, &arena, &found, &err), -EAGAIN);
        rest = buffer_bytes(&wire);
        assert_int_equal(xpc_take(&rest, &arena, &found, &err), 0);
        assert_same(&found.body, &sent.body);
        random_damage(&seed, wire.data, wire.size);
        rest = buffer_bytes(&wire);
        const int code = xpc_take(&rest, &arena, &found, &err);
        assert_true(code == 0 || code == -EBADMSG || code == -EAGAIN);
    }
}

/* [[[..., MARKER], MARKER], MARKER] */
static struct value nested(size_t depth)
{
    struct value value = TEXT_VALUE("core");

    for (size_t i = 0; i < depth; i++) {
        struct value *items = value_arena_take(&arena, 2, sizeof *items);

        items[0] = value;
        items[1] = INTEGER_VALUE(MARKER);
        value = value_of_items(VALUE_ARRAY, items, 2);
    }
    return value;
}

/* Just before each MARKER in `$objects` stands its sibling, and two after it the array that holds both. */
static int decode_with_markers_moved(size_t depth, int step)
{
    struct value value = nested(depth);
    plist_t archive = NULL;
    char *moved = NULL;
    uint32_t size = 0;

    buffer_clear(&wire);
    keyed_archive_encode(&value, &wire);
    plist_from_bin((const char *)wire.data, (uint32_t)wire.size, &archive);
    for (uint32_t i = 0; i < plists_length(archive, "$objects"); i++) {
        plist_t members = plists_get(plist_array_get_item(plists_get(archive, "$objects"), i), "NS.objects");
        uint64_t uid = 0;

        if (!members)
            continue;
        plist_get_uid_val(plist_array_get_item(members, 1), &uid);
        plist_set_uid_val(plist_array_get_item(members, 1), (uint64_t)((int64_t)uid + step));
    }
    plist_to_bin(archive, &moved, &size);
    const int code = keyed_archive_decode(bytes_of(moved, size), &arena, &value, &err);
    free(moved);
    plist_free(archive);
    return code;
}

static void archives_are_bounded_in_cycles_depth_and_sharing(void **state)
{
    (void)state;
    assert_int_equal(decode_with_markers_moved(NESTING, 0), 0);
    assert_int_equal(decode_with_markers_moved(5, -1), 0);
    assert_int_equal(decode_with_markers_moved(1, 2), -EBADMSG);
    assert_contains(err.message, "contains itself");
    assert_int_equal(decode_with_markers_moved(NESTING, -1), -E2BIG);
    assert_contains(err.message, "too many objects");
    assert_int_equal(decode_with_markers_moved(VALUE_DEPTH_MAX + 1, 0), -E2BIG);
    assert_contains(err.message, "nested");
}

static void xpc_is_bounded_in_depth(void **state)
{
    struct xpc_message message = {.body = nested(VALUE_DEPTH_MAX + 1)};

    (void)state;
    xpc_write(&wire, &message);
    struct bytes rest = buffer_bytes(&wire);
    assert_int_equal(xpc_take(&rest, &arena, &message, &err), -EBADMSG);
}

static void note_message(void *context, const struct dtx_message *message)
{
    (void)context;
    buffer_printf(&seen, "%u:", message->address.identifier);
    buffer_append(&seen, message->payload.data, message->payload.size);
    buffer_printf(&seen, " ");
}

static void note_damage(void *context, enum loss loss, const struct dtx_address *address)
{
    (void)context;
    buffer_printf(&seen, "%s%s ", loss_name(loss), address ? "" : "(any)");
}

static void put_data(uint32_t identifier, int32_t channel, const char *text)
{
    dtx_write(&wire, &(struct dtx_message){{identifier, 0, channel, false}, DTX_DATA, {0}, bytes_of_text(text)});
}

/* Fragment `index` of three, of a message whose payload is "abcdef". */
static void put_fragment(uint32_t identifier, int32_t channel, uint8_t index)
{
    const size_t start = wire.size;
    const size_t first_size = BODY_HEADER_SIZE + 2;

    put_data(identifier, channel, "abcdef");
    uint8_t *header = wire.data + start;
    header[8] = index;
    header[10] = 3;
    wire.size = start + DTX_HEADER_SIZE;
    if (index == 0)
        return;
    header[12] = (uint8_t)(index == 1 ? first_size : 4);
    memmove(header + DTX_HEADER_SIZE, header + DTX_HEADER_SIZE + (index == 1 ? 0 : first_size), header[12]);
    wire.size += header[12];
}

/* In random pieces if there is a seed. */
static const char *parse(uint64_t *seed)
{
    struct dtx_parser parser;
    struct bytes piece;

    buffer_clear(&seen);
    dtx_parser_init(&parser, (struct dtx_handler){note_message, note_damage, NULL});
    for (struct bytes rest = buffer_bytes(&wire);
         rest.size > 0 &&
         bytes_take(&rest, seed ? random_below(seed, min_size(rest.size, 50)) + 1 : rest.size, &piece);)
        dtx_parser_feed(&parser, piece);
    buffer_printf(&seen, "%s", dtx_parser_is_mid_message(&parser) ? "..." : ".");
    dtx_parser_done(&parser);
    return (const char *)seen.data;
}

static void put_interleaved_fragments(void)
{
    put_fragment(1, -1, 0);
    put_fragment(2, -2, 0);
    put_fragment(1, -1, 1);
    put_data(3, -3, "x");
    put_fragment(2, -2, 1);
    put_fragment(2, -2, 2);
    put_fragment(1, -1, 2);
}

static void fragments_may_interleave(void **state)
{
    (void)state;
    put_interleaved_fragments();
    assert_string_equal(parse(NULL), "3:x 2:abcdef 1:abcdef .");
}

static void unfinished_messages_are_given_up_and_counted(void **state)
{
    put_fragment(1, -1, 0);
    put_fragment(1, -1, 1);
    assert_string_equal(parse(NULL), "...");
    put_data(2, -1, "newer");
    put_fragment(1, -1, 2);
    assert_string_equal(parse(NULL), "dtx_unfinished_message 2:newer dtx_stray_fragment .");

    start_afresh(state);
    put_fragment(1, -1, 0);
    put_fragment(1, -1, 2);
    assert_string_equal(parse(NULL), "dtx_unfinished_message .");

    start_afresh(state);
    for (uint32_t i = 1; i <= DTX_UNFINISHED_MAX + 1; i++)
        put_fragment(i, -(int32_t)i, 0);
    assert_string_equal(parse(NULL), "dtx_unfinished_message ...");

    start_afresh(state);
    put_fragment(1, -1, 0);
    for (uint32_t i = 0; i <= DTX_UNFINISHED_PATIENCE; i++)
        put_data(2, -2, "");
    assert_true(bytes_ends_with(bytes_of_text(parse(NULL)), "2: dtx_unfinished_message 2: ."));
}

static void a_wrong_length_costs_one_message(void **state)
{
    static const struct {
        size_t offset;
        uint8_t byte;
        const char *result;
    } cases[] = {{15, 0x7F, "dtx_bad_header(any) 2:next ."},
                 {0, 0, "dtx_bad_header(any) 2:next ."},
                 {12, BODY_HEADER_SIZE, "dtx_bad_length dtx_bad_header(any) 2:next ."},
                 {36, 200, "dtx_bad_length 2:next ."},
                 {32, DTX_COMPRESSED, "dtx_bad_compression 2:next ."}};

    for (size_t i = 0; i < ARRAY_LENGTH(cases) && start_afresh(state) == 0; i++) {
        put_data(1, -1, "damaged");
        put_data(2, -1, "next");
        wire.data[cases[i].offset] = cases[i].byte;
        assert_string_equal(parse(NULL), cases[i].result);
    }
}

static void any_split_of_a_damaged_stream_gives_the_same(void **state)
{
    uint64_t seed = 3;

    for (int round = 0; round < ROUNDS && start_afresh(state) == 0; round++) {
        put_interleaved_fragments();
        random_damage(&seed, wire.data, wire.size);
        parse(NULL);
        const uint64_t whole = bytes_hash(buffer_bytes(&seen));
        parse(&seed);
        assert_int_equal(bytes_hash(buffer_bytes(&seen)), whole);
    }
}

static void note_row(void *context, const struct activity_row *row)
{
    uint64_t time = 0;

    (void)context;
    if (activity_number(activity_cell(row, "time"), &time))
        buffer_printf(&seen, "%llu ", (unsigned long long)time);
}

static void note_break(void *context, enum loss loss)
{
    (void)context;
    buffer_printf(&seen, "%s ", loss_name(loss));
}

static void put_row(int64_t time)
{
    trace_signpost(&wire, &(struct test_signpost){"n", "c", "Event", "f", time, 1, ARRAY_VALUE(NUMBER_PAIR(5))});
}

static const char *run_trace(size_t piece_size)
{
    struct activity *activity = activity_new((struct activity_handler){note_row, note_break, NULL});
    struct bytes piece;

    buffer_clear(&seen);
    for (struct bytes rest = buffer_bytes(&wire);
         rest.size > 0 && bytes_take(&rest, min_size(piece_size, rest.size), &piece);)
        activity_feed(activity, piece);
    buffer_printf(&seen, "%s",
                  activity->is_in_step && activity->depth == 0 && activity->memory.used > 0 ? "leak" : ".");
    activity_free(activity);
    return (const char *)seen.data;
}

static void a_broken_trace_resumes_at_the_next_reset(void **state)
{
    static const struct {
        unsigned opcode;
        size_t operand;
        size_t repeats;
        const char *result;
    } cases[] = {{0x05, 0, 1, "400000 2 3 ."},
                 {0x7E, 0, 1, "400000 trace_unknown_opcode 3 ."},
                 {0x69, 0xFF, 1, "400000 trace_unknown_opcode 3 ."},
                 {0x66, 0xFF, 1, "400000 trace_unknown_opcode 3 ."},
                 {0x65, 0, 1, "400000 trace_inconsistent 3 ."},
                 {0x6A, 1, 1, "400000 trace_inconsistent 3 ."},
                 {0x02, 9, 1, "400000 trace_inconsistent 3 ."},
                 {0x68, 0, ACTIVITY_STACK_MAX + 1, "400000 trace_too_large 3 ."},
                 {0x81, 1, ACTIVITY_ITEM_MAX, "400000 trace_too_large 3 ."}};

    for (size_t i = 0; i < ARRAY_LENGTH(cases) && start_afresh(state) == 0; i++) {
        trace_begin(&wire);
        put_row(400000);
        for (size_t repeat = 0; repeat < cases[i].repeats; repeat++)
            trace_op(&wire, cases[i].opcode, cases[i].operand);
        put_row(2);
        trace_begin(&wire);
        put_row(3);
        assert_string_equal(run_trace(SIZE_MAX), cases[i].result);
    }
}

static void any_split_of_a_damaged_trace_gives_the_same(void **state)
{
    uint64_t seed = 4;

    for (int round = 0; round < ROUNDS / 10 && start_afresh(state) == 0; round++) {
        trace_begin(&wire);
        for (int row = 0; row < 5; row++)
            put_row((int64_t)(random_next(&seed) >> random_below(&seed, 64)));
        random_damage(&seed, wire.data, wire.size);
        const uint64_t whole = bytes_hash(bytes_of_text(run_trace(SIZE_MAX)));
        assert_int_equal(bytes_hash(bytes_of_text(run_trace(1 + random_below(&seed, 9)))), whole);
    }
}

static void property_lists_wait_for_the_rest_and_survive_damage(void **state)
{
    uint64_t seed = 5;

    for (int round = 0; round < ROUNDS / 4 && start_afresh(state) == 0; round++) {
        const enum plist_framing framing = round % 2 ? FRAMING_USBMUX : FRAMING_LOCKDOWN;
        plist_t message = plists_request("Request", "<GetValue>");

        plists_write(&wire, framing, message);
        plist_free(message);
        struct bytes rest = bytes_of(wire.data, random_below(&seed, wire.size));
        assert_int_equal(plists_take(&rest, framing, &message, &err), -EAGAIN);
        rest = buffer_bytes(&wire);
        assert_int_equal(plists_take(&rest, framing, &message, &err), 0);
        assert_true(bytes_is(plists_text(message, "Request"), "<GetValue>"));
        assert_int_equal(plists_integer(message, "Request"), UNKNOWN);
        assert_int_equal(plists_data(message, "Request").size, 0);
        plist_free(message);
        random_damage(&seed, wire.data, wire.size);
        rest = buffer_bytes(&wire);
        if (plists_take(&rest, framing, &message, &err) == 0)
            plist_free(message);
    }
}

/* libusbmuxd takes what it cannot read for the machine's own usbmuxd. */
static void only_addresses_that_libusbmuxd_understands_are_accepted(void **state)
{
    static const char *const good[] = {"UNIX:/run/usbmuxd", "127.0.0.1:27015", "localhost:1", "[::1]:65535"};
    static const char *const bad[] = {"/run/usbmuxd", "UNIX:",        "UNIX:run",    "unix:/run/usbmuxd", "127.0.0.1",
                                      "127.0.0.1:0",  "127.0.0.1:1x", "[::1]:65536", "example.org:80",    ""};
    struct socket_address address;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++)
        assert_int_equal(socket_address_parse(good[i], &address, &err), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(socket_address_parse(bad[i], &address, &err), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(archives_come_back_as_written_and_survive_damage, start_afresh),
        cmocka_unit_test_setup(archives_are_bounded_in_cycles_depth_and_sharing, start_afresh),
        cmocka_unit_test_setup(xpc_comes_back_as_written_and_waits_for_the_rest, start_afresh),
        cmocka_unit_test_setup(xpc_is_bounded_in_depth, start_afresh),
        cmocka_unit_test_setup(fragments_may_interleave, start_afresh),
        cmocka_unit_test_setup(unfinished_messages_are_given_up_and_counted, start_afresh),
        cmocka_unit_test(a_wrong_length_costs_one_message),
        cmocka_unit_test(any_split_of_a_damaged_stream_gives_the_same),
        cmocka_unit_test(a_broken_trace_resumes_at_the_next_reset),
        cmocka_unit_test(any_split_of_a_damaged_trace_gives_the_same),
        cmocka_unit_test(property_lists_wait_for_the_rest_and_survive_damage),
        cmocka_unit_test(only_addresses_that_libusbmuxd_understands_are_accepted),
    };

    return !value_arena_init(&arena, ARCHIVE_ARENA_SIZE) || cmocka_run_group_tests(tests, NULL, NULL);
}
