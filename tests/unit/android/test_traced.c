#include "unit/support/unit.h"

#include <errno.h>

#include "capture/android/live/trace_config.h"
#include "capture/android/live/traced_wire.h"
#include "model/event.h"

static void put_read_reply(struct buffer *stream, struct bytes slice_data, bool is_last)
{
    struct buffer frame = {.limit = IPC_FRAME_MAX};

    wire_put_number(&frame, 2, 7);
    const size_t reply = wire_open(&frame, 6);
    wire_put_number(&frame, 1, 1);
    wire_put_number(&frame, 2, 1);
    const size_t result = wire_open(&frame, 3);
    const size_t slice = wire_open(&frame, 2);
    wire_put_bytes(&frame, 1, slice_data);
    wire_put_number(&frame, 2, is_last);
    wire_close(&frame, slice);
    wire_close(&frame, result);
    wire_close(&frame, reply);
    buffer_append_le(stream, frame.size, 4);
    buffer_append(stream, frame.data, frame.size);
    buffer_done(&frame);
}

static void collect_packet(void *packets, struct bytes packet)
{
    buffer_append(packets, packet.data, packet.size);
    buffer_append(packets, "|", 1);
}

static int read_replies(struct bytes *arrived, struct packet_joiner *joiner, struct buffer *packets)
{
    struct ipc_reply reply;
    struct error err;
    int code = 0;

    while (code == 0 && (code = ipc_take_reply(arrived, &reply, &err)) == 0)
        code = packet_joiner_take(joiner, reply.result, (struct packet_sink){collect_packet, packets}, &err);
    return code;
}

static struct buffer three_packets(void)
{
    struct buffer stream = {.limit = KIB};

    put_read_reply(&stream, bytes_of_text("one"), true);
    put_read_reply(&stream, bytes_of_text("a long "), false);
    put_read_reply(&stream, bytes_of_text("second"), true);
    put_read_reply(&stream, bytes_of_text("three"), true);
    return stream;
}

static void packets_are_joined_however_the_stream_is_split(void **state)
{
    struct buffer stream = three_packets();
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 500; round++) {
        const bool is_tight = round % 2;
        struct packet_joiner joiner = {.packet.limit = is_tight ? 8 : KIB};
        struct buffer packets = {.limit = KIB};
        struct bytes arrived = bytes_of(stream.data, 0);

        for (size_t left = stream.size; left > 0;) {
            const size_t more = 1 + random_below(&seed, left);

            arrived.size += more;
            left -= more;
            assert_int_equal(read_replies(&arrived, &joiner, &packets), -EAGAIN);
        }
        assert_true(bytes_is(buffer_bytes(&packets), is_tight ? "one|three|" : "one|a long second|three|"));
        assert_int_equal(joiner.oversized, is_tight);
        buffer_done(&packets);
        buffer_done(&joiner.packet);
    }
    buffer_done(&stream);
}

static void damaged_frames_stall_or_fail_and_never_grow(void **state)
{
    uint64_t seed = 2;
    int refusals = 0;

    (void)state;
    for (int round = 0; round < 3000; round++) {
        struct buffer stream = three_packets();
        struct packet_joiner joiner = {.packet.limit = KIB};
        struct buffer packets = {.limit = MIB};
        struct bytes arrived = buffer_bytes(&stream);

        random_damage(&seed, stream.data, stream.size);
        const int code = read_replies(&arrived, &joiner, &packets);
        assert_true(code == -EAGAIN || code == -EBADMSG);
        assert_true(packets.size < stream.size);
        refusals += code == -EBADMSG;
        buffer_done(&packets);
        buffer_done(&joiner.packet);
        buffer_done(&stream);
    }
    assert_true(refusals > 1000);
}

static void an_oversized_frame_is_refused_at_its_header(void **state)
{
    struct bytes header = bytes_of("\1\0\2\0", 4);
    struct ipc_reply reply;
    struct error err;

    (void)state;
    assert_int_equal(ipc_take_reply(&header, &reply, &err), -EBADMSG);
}

static void a_missing_method_is_named(void **state)
{
    static const char *const names[] = {"FreeBuffers", "Flush", "EnableTracing", "ReadBuffers", "DisableTracing"};
    struct buffer answer = {.limit = KIB};
    struct ipc_port port;
    struct error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const size_t method = wire_open(&answer, 3);

        wire_put_number(&answer, 1, i + 1);
        wire_put_text(&answer, 2, names[i]);
        wire_close(&answer, method);
    }
    assert_int_equal(ipc_read_port(buffer_bytes(&answer), &port, &err), -ENOSYS);
    assert_string_equal(err.message, "traced has no method QueryServiceState");
    assert_int_equal(port.methods[IPC_ENABLE], 3);
    buffer_done(&answer);
}

static bool config_names(struct trace_plan plan, const char *text)
{
    const struct trace_config config = {plan, NS_PER_S, 2, "com.a, com.b"};
    struct buffer encoded = {.limit = TRACE_CONFIG_MAX};

    trace_config_put(&encoded, &config);
    assert_false(encoded.overflowed);
    const bool found = bytes_contains(buffer_bytes(&encoded), text);
    buffer_done(&encoded);
    return found;
}

static void each_plan_asks_only_for_what_it_needs(void **state)
{
    const struct trace_plan light = {.timeline = true};
    const struct trace_plan deep = {.timeline = true, .deep = true};
    const struct trace_plan slices = {0};

    (void)state;
    assert_false(config_names(light, DATA_SOURCE_FTRACE));
    assert_true(config_names(deep, "sched/sched_waking"));
    assert_true(config_names(deep, "\x1a\5com.a\x1a\5com.b"));
    assert_true(config_names(slices, "view"));
    assert_false(config_names(slices, "sched/"));
    assert_true(config_names((struct trace_plan){.deep = true}, "sched/sched_wakeup"));
}

static void silent_events_leave_out_the_seen_and_the_refused(void **state)
{
    const uint64_t missing = UINT64_C(1) << EVENT_CPU_FREQUENCY | UINT64_C(1) << EVENT_CPU_LIMIT |
                             UINT64_C(1) << EVENT_SLICE_BEGIN | UINT64_C(1) << EVENT_BLOCK_ISSUE;
    const struct trace_plan deep = {.timeline = true, .deep = true};
    struct buffer statistics = {.limit = 4 * KIB};
    char silent[256];

    (void)state;
    for (int i = 0; i < 68; i++)
        wire_put_text(&statistics, 6, "mdss/mdp_perf_update_bus");
    wire_put_text(&statistics, 6, "power/cpu_frequency_limits");
    wire_put_text(&statistics, 7, "block/block_rq_issue");
    const uint32_t refused = trace_plan_refusals(deep, buffer_bytes(&statistics));
    buffer_done(&statistics);
    trace_plan_refused_events(deep, refused, silent, sizeof silent);
    assert_string_equal(silent, "block/block_rq_issue power/cpu_frequency_limits");
    trace_plan_silent_events(deep, ~missing, refused, silent, sizeof silent);
    assert_string_equal(silent, "atrace cpu_frequency");
    trace_plan_silent_events((struct trace_plan){.timeline = true}, 0, 0, silent, sizeof silent);
    assert_string_equal(silent, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_are_joined_however_the_stream_is_split),
        cmocka_unit_test(damaged_frames_stall_or_fail_and_never_grow),
        cmocka_unit_test(an_oversized_frame_is_refused_at_its_header),
        cmocka_unit_test(a_missing_method_is_named),
        cmocka_unit_test(each_plan_asks_only_for_what_it_needs),
        cmocka_unit_test(silent_events_leave_out_the_seen_and_the_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
