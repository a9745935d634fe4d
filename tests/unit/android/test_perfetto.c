#include "unit/support/unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "analysis/report/file_report.h"
#include "capture/android/marker.h"
#include "capture/android/perfetto/perfetto_file.h"
#include "capture/android/perfetto/perfetto_stream.h"
#include "capture/android/perfetto/trace_packet.h"
#include "unit/support/trace_builder.h"

#define AT_MS(ms) (100 * NS_PER_S + (int64_t)(ms)*NS_PER_MS)

static struct frame last_frame;

static void keep_frame(void *context, const struct frame *frame)
{
    (void)context;
    if (frame->kind == FRAME_SURFACE)
        last_frame = *frame;
}

static struct report *new_report(void)
{
    struct report *report = report_new(&(struct report_options){.take_frame = keep_frame});

    assert_non_null(report);
    return report;
}

static struct report *read_file(struct bytes content)
{
    const struct input input = {.fd = memfd_create("trace", 0), .size = content.size};
    struct report *report = new_report();
    struct error err;

    assert_int_equal(write(input.fd, content.data, content.size), content.size);
    assert_int_equal(perfetto_format.read(&input, &(struct read_options){0}, report_sink(report), &err), 0);
    assert_int_equal(report_finish(report, &err), 0);
    close(input.fd);
    return report;
}

static struct report *read_trace(struct trace *trace)
{
    struct report *report = read_file(buffer_bytes(&trace->bytes));

    buffer_done(&trace->bytes);
    return report;
}

static void add_frames(struct trace *trace, int first, int end)
{
    for (int i = first; i < end; i++)
        trace_add_frame(trace, i + 1, AT_MS(16 * i), i % 10 == 0 ? TRACE_APP_LATE : TRACE_ON_TIME);
}

static const struct latency *slices_of(const struct report *report)
{
    return &tracker_totals(assembler_tracker(report->assembler))->slices;
}

static void a_name_that_comes_last_names_the_first_frame(void **state)
{
    struct trace trace = {0};

    (void)state;
    add_frames(&trace, 0, 1000);
    trace_add_process(&trace, TRACE_APP_PID, "com.example.late");
    struct report *report = read_trace(&trace);
    const struct app_report *app = table_oldest(report->apps.apps);
    assert_int_equal(app->frames.tally.frames.total, 1000);
    assert_string_equal(report->result->worst[0].app, "com.example.late");
    assert_int_equal(report->result->losses.count, 0);
    report_free(report);
}

static void monotonic_times_follow_the_snapshot_before_them(void **state)
{
    struct trace trace = {.clock = 3};

    (void)state;
    trace_add_clocks(&trace, AT_MS(0), AT_MS(5000));
    trace_add_clocks(&trace, AT_MS(1000), AT_MS(9000));
    trace_add_frame(&trace, 1, AT_MS(500), TRACE_ON_TIME);
    report_free(read_trace(&trace));
    assert_int_equal(last_frame.start_ns, AT_MS(5500));
    assert_int_equal(last_frame.present_ns, AT_MS(5532));
    assert_int_equal(frame_overrun_ns(&last_frame), -6 * NS_PER_MS);
}

static void compressed_packets_read_like_plain_ones(void **state)
{
    struct trace plain = {0};
    struct trace packed = {0};
    static uint8_t room[256 * 1024];
    uLongf size = sizeof room;

    (void)state;
    add_frames(&plain, 0, 500);
    assert_int_equal(compress(room, &size, plain.bytes.data, plain.bytes.size), Z_OK);
    trace_add_packet(&packed, 50, bytes_of(room, size));
    buffer_clear(&plain.bytes);
    add_frames(&plain, 500, 1000);
    trace_add_packet(&packed, 133,
                     bytes_of(room, ZSTD_compress(room, sizeof room, plain.bytes.data, plain.bytes.size, 1)));
    trace_add_packet(&packed, 50, bytes_of_text("not zlib"));
    buffer_done(&plain.bytes);
    struct report *report = read_trace(&packed);
    assert_int_equal(report->result->whole.frames.total, 1000);
    assert_int_equal(report->result->whole.frames.missed, 100);
    assert_int_equal(losses_get(&report->result->losses, LOSS_MALFORMED_PACKETS), 1);
    report_free(report);
}

static void a_cut_compressed_packet_gives_the_packets_before_the_cut(void **state)
{
    struct trace plain = {0};
    struct trace packed = {0};
    static uint8_t room[256 * 1024];
    uLongf size = sizeof room;

    (void)state;
    add_frames(&plain, 0, 1000);
    assert_int_equal(compress(room, &size, plain.bytes.data, plain.bytes.size), Z_OK);
    buffer_done(&plain.bytes);
    trace_add_packet(&packed, 50, bytes_of(room, size));
    packed.bytes.size /= 2;
    assert_true(perfetto_format.recognises(buffer_bytes(&packed.bytes)));
    struct report *report = read_trace(&packed);
    assert_in_range(report->result->whole.frames.total, 400, 600);
    assert_contains(report->notes[0].text, "cut short at byte");
    report_free(report);
}

static void an_overlapping_session_repeats_nothing(void **state)
{
    struct trace trace = {0};

    (void)state;
    add_frames(&trace, 0, 60);
    trace_add_marker(&trace, 0, AT_MS(700), "B|4100|repeated", false);
    trace_add_config(&trace);
    add_frames(&trace, 40, 100);
    trace_add_marker(&trace, 0, AT_MS(700), "B|4100|repeated", false);
    trace_add_marker(&trace, 0, AT_MS(900), "E", false);
    struct report *report = read_trace(&trace);
    assert_int_equal(report->result->whole.frames.total, 100);
    assert_int_equal(report->events[EVENT_SLICE_BEGIN], 1);
    assert_int_equal(slices_of(report)->total_ns, 200 * NS_PER_MS);
    assert_int_equal(report->result->losses.count, 0);
    report_free(report);
}

static void an_unrelated_trace_in_the_same_time_is_a_loss(void **state)
{
    struct trace frames = {0};
    struct trace slices = {0};

    (void)state;
    for (int session = 0; session < 2; session++) {
        trace_add_config(&frames);
        for (int i = 0; i < 60 - 10 * session; i++) {
            trace_add_frame(&frames, i + 1, AT_MS(16 * i + session), TRACE_ON_TIME);
            trace_add_present(&frames, "SurfaceView[game]", (uint32_t)i + 1, AT_MS(16 * i + session));
        }
        trace_add_config(&slices);
        trace_add_marker(&slices, 0, AT_MS(100 - session), "B|4100|work", false);
        trace_add_marker(&slices, 0, AT_MS(200 - session), "E", false);
    }
    struct report *report = read_trace(&frames);
    assert_int_equal(losses_get(&report->result->losses, LOSS_OVERLAPPING_FRAMES), 2 * 50);
    report_free(report);
    report = read_trace(&slices);
    assert_int_equal(losses_get(&report->result->losses, LOSS_OVERLAPPING_EVENTS), 2);
    report_free(report);
}

static void a_phones_sessions_may_overlap_for_minutes(void **state)
{
    enum { FRAMES = 6000 };
    struct trace trace = {0};
    struct report *report = new_report();
    struct perfetto_stream *stream = perfetto_stream_new(report_sink(report));
    struct bytes packet;
    struct error err;
    uint64_t size = 0;

    (void)state;
    for (int session = 0; session < 2; session++) {
        trace_add_config(&trace);
        add_frames(&trace, 0, FRAMES);
        trace_add_marker(&trace, 0, AT_MS(1), "B|4100|repeated", false);
        trace_add_marker(&trace, 0, AT_MS(16 * FRAMES), "E", false);
    }
    for (struct bytes rest = buffer_bytes(&trace.bytes); framing_take_packet(&rest, &packet, &size) == FRAMING_WHOLE;)
        assert_true(perfetto_stream_take(stream, packet));
    perfetto_stream_finish(stream);
    assert_int_equal(report_finish(report, &err), 0);
    assert_int_equal(report->result->whole.frames.total, FRAMES);
    assert_int_equal(report->events[EVENT_SLICE_BEGIN], 1);
    perfetto_stream_free(stream);
    report_free(report);
    buffer_done(&trace.bytes);
}

static void cpus_are_merged_however_far_apart_they_lie(void **state)
{
    struct trace trace = {0};

    (void)state;
    for (int cpu = 0; cpu < 2; cpu++) {
        for (int i = 0; i < 3000; i++)
            trace_add_marker(&trace, (uint32_t)cpu, AT_MS(10 * i + (cpu ? 0 : 3)), cpu ? "B|4100|work" : "E|4100",
                             false);
    }
    struct report *report = read_trace(&trace);
    assert_int_equal(slices_of(report)->count, 3000);
    assert_int_equal(slices_of(report)->total_ns, 9 * NS_PER_S);
    report_free(report);
}

static void no_slice_is_paired_across_or_beside_lost_events(void **state)
{
    struct trace trace = {0};

    (void)state;
    trace_add_marker(&trace, 0, AT_MS(0), "B|4100|before", false);
    trace_add_marker(&trace, 1, AT_MS(10), "B|4100|beside", false);
    trace_add_marker(&trace, 1, AT_MS(20), "E", false);
    trace_add_marker(&trace, 0, AT_MS(30), "E", true);
    trace_add_marker(&trace, 0, AT_MS(40), "B|4100|after", false);
    trace_add_marker(&trace, 1, AT_MS(45), "E", false);
    struct report *report = read_trace(&trace);
    assert_int_equal(slices_of(report)->count, 1);
    assert_int_equal(slices_of(report)->total_ns, 5 * NS_PER_MS);
    assert_int_equal(losses_get(&report->result->losses, LOSS_KERNEL_BUFFER_OVERRUNS), 1);
    report_free(report);
}

static void a_drop_marker_counts_except_on_a_first_packet(void **state)
{
    struct trace trace = {.drops_a_packet = true};

    (void)state;
    add_frames(&trace, 0, 5);
    trace.drops_a_packet = true;
    add_frames(&trace, 10, 15);
    struct report *report = read_trace(&trace);
    assert_int_equal(losses_get(&report->result->losses, LOSS_PACKET_GAPS), 1);
    assert_int_equal(losses_get(&report->result->losses, LOSS_FRAME_PACKETS_DROPPED), 1);
    report_free(report);
}

static void reading_goes_on_after_damage_and_says_where_it_was(void **state)
{
    struct trace trace = {0};

    (void)state;
    add_frames(&trace, 0, 10);
    buffer_append(&trace.bytes, "garbage", 7);
    add_frames(&trace, 10, 20);
    trace.bytes.size -= 3;
    struct report *report = read_trace(&trace);
    assert_int_equal(report->result->whole.frames.total, 20);
    assert_int_equal(report->result->whole.frames.unfinished, 1);
    assert_int_equal(losses_get(&report->result->losses, LOSS_DAMAGED_BYTES), 7);
    assert_contains(report->notes[1].text, "cut short at byte");
    report_free(report);
}

static void a_games_presents_are_put_in_order_and_counted_beside_the_timeline(void **state)
{
    static const uint32_t written[] = {2, 1, 3, 5, 4, 4};
    struct trace trace = {0};

    (void)state;
    add_frames(&trace, 0, 1);
    trace_add_present(&trace, "PopupWindow#7", 1, AT_MS(32));
    for (size_t i = 0; i < ARRAY_LENGTH(written); i++)
        trace_add_present(&trace, "SurfaceView[com.example.game/.Main](BLAST)#9", written[i],
                          AT_MS(100 + 16 * written[i]));
    struct report *report = read_trace(&trace);
    assert_int_equal(report->result->whole.frames.total, 1 + 5);
    assert_int_equal(report->result->whole.frames.judged, 1);
    assert_int_equal(last_frame.token, 5);
    assert_string_equal(last_frame.app, "com.example.game");
    report_free(report);
}

/* A phone's reads may end anywhere; the watermark trails them. */
static void a_live_stream_gives_what_its_file_gives(void **state)
{
    struct buffer content = corpus_read("android/perfetto/android15-startup.pftrace");
    struct report *offline = read_file(buffer_bytes(&content));
    struct report *live = new_report();
    struct perfetto_stream *stream = perfetto_stream_new(report_sink(live));
    struct bytes rest = buffer_bytes(&content);
    struct bytes packet;
    struct error err;
    uint64_t size = 0;

    (void)state;
    while (framing_take_packet(&rest, &packet, &size) == FRAMING_WHOLE)
        assert_true(perfetto_stream_take(stream, packet));
    for (int64_t now_ns = offline->start_ns; now_ns < offline->end_ns; now_ns += 70 * NS_PER_MS) {
        perfetto_stream_release(stream, now_ns);
        event_emit_tick(report_sink(live), now_ns + NS_PER_S, now_ns, UNKNOWN);
    }
    perfetto_stream_finish(stream);
    assert_int_equal(report_finish(live, &err), 0);
    assert_int_equal(live->result->whole.frames.total, 120);
    assert_memory_equal(&live->result->whole.frames, &offline->result->whole.frames, sizeof live->result->whole.frames);
    assert_memory_equal(&live->cpu, &offline->cpu, sizeof live->cpu);
    perfetto_stream_free(stream);
    report_free(live);
    report_free(offline);
    buffer_done(&content);
}

static void take_session(struct perfetto_stream *stream, int first_frame, int end_frame, bool has_last_packet)
{
    struct trace trace = {.drops_a_packet = true};
    struct bytes packet;
    uint64_t size = 0;

    perfetto_stream_begin_session(stream);
    add_frames(&trace, first_frame, end_frame);
    for (struct bytes rest = buffer_bytes(&trace.bytes); framing_take_packet(&rest, &packet, &size) == FRAMING_WHOLE;) {
        if (rest.size > 0 || has_last_packet)
            assert_true(perfetto_stream_take(stream, packet));
    }
    perfetto_stream_release(stream, TIME_MAX_NS);
    buffer_done(&trace.bytes);
}

static void a_renewal_that_skips_frames_is_a_gap(void **state)
{
    struct report *live = new_report();
    struct perfetto_stream *stream = perfetto_stream_new(report_sink(live));
    struct error err;

    (void)state;
    take_session(stream, 5, 20, true);
    take_session(stream, 15, 30, true);
    take_session(stream, 30, 40, true);
    take_session(stream, 41, 50, true);
    perfetto_stream_finish(stream);
    assert_int_equal(report_finish(live, &err), 0);
    assert_int_equal(live->result->whole.frames.total, 44);
    assert_int_equal(losses_get(&live->result->losses, LOSS_RENEWAL_GAPS), 1);
    assert_string_equal(live->result->doubts[0].kind, "gap");
    perfetto_stream_free(stream);
    report_free(live);
}

static void count_unfinished(void *count, const struct event *event)
{
    *(int *)count += event->type == EVENT_TIMELINE && !is_known(event->timeline.end_ns);
}

/* traced keeps a session's last packet back, which is a row's end. */
static void a_row_whose_end_a_renewal_took_is_not_held_back(void **state)
{
    int unfinished = 0;
    struct perfetto_stream *stream = perfetto_stream_new((struct event_sink){count_unfinished, &unfinished});

    (void)state;
    take_session(stream, 0, 20, false);
    take_session(stream, 19, 30, false);
    assert_int_equal(unfinished, 0);
    take_session(stream, 30, 31, true);
    assert_int_equal(unfinished, 1);
    perfetto_stream_free(stream);
}

static void damage_anywhere_costs_a_few_frames_at_most(void **state)
{
    struct trace trace = {0};
    uint64_t seed = 5;

    (void)state;
    for (int i = 0; i < 40; i++) {
        trace_add_marker(&trace, (uint32_t)i % 3, AT_MS(16 * i), i % 2 ? "E" : "B|4100|Choreographer#doFrame 1", false);
        add_frames(&trace, i, i + 1);
    }
    for (int round = 0; round < 150; round++) {
        struct buffer copy = {.limit = MIB};

        buffer_append(&copy, trace.bytes.data, trace.bytes.size);
        random_damage(&seed, copy.data, copy.size);
        struct report *report = read_file(buffer_bytes(&copy));
        assert_in_range(report->result->whole.frames.total, report->result->losses.count > 0 ? 1 : 32, 48);
        report_free(report);
        buffer_done(&copy);
    }
    buffer_done(&trace.bytes);
}

static void text_that_starts_with_a_blank_line_is_no_trace(void **state)
{
    struct trace trace = {0};

    (void)state;
    add_frames(&trace, 0, 1);
    assert_true(perfetto_format.recognises(buffer_bytes(&trace.bytes)));
    assert_false(perfetto_format.recognises(bytes_of_text("\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n")));
    assert_false(perfetto_format.recognises(bytes_of("\n\0\n\0\n\0", 6)));
    buffer_done(&trace.bytes);
}

static void every_kind_of_marker_decodes(void **state)
{
    static const struct {
        const char *text, *name, *track;
        enum event_type type;
        int64_t value;
    } cases[] = {
        {"B|7|a|b\n", "a|b", "", EVENT_SLICE_BEGIN, 0},
        {"E", "", "", EVENT_SLICE_END, 0},
        {"E|7|more", "", "", EVENT_SLICE_END, 0},
        {"C|7|heap|-12|extra", "heap", "", EVENT_COUNTER, -12},
        {"C|7|a|b|3", "a|b", "", EVENT_COUNTER, 3},
        {"S|7|load|9", "load", "load", EVENT_ASYNC_BEGIN, 9},
        {"F|7|load|9", "load", "load", EVENT_ASYNC_END, 9},
        {"I|7|tap", "tap", "", EVENT_INSTANT, 0},
        {"N|7|J<A>|FT#end#0", "FT#end#0", "J<A>", EVENT_INSTANT, 0},
        {"G|7|t|n|4", "n", "t", EVENT_ASYNC_BEGIN, 4},
        {"H|7|t|4", "t", "t", EVENT_ASYNC_END, 4},
    };
    struct event event;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(marker_decode(bytes_of_text(cases[i].text), &event), DECODING_DONE);
        assert_int_equal(event.type, cases[i].type);
        assert_true(bytes_is(event.marker.name, cases[i].name) && bytes_is(event.marker.track, cases[i].track));
        assert_int_equal(event.marker.value, cases[i].value);
    }
    assert_int_equal(marker_decode(bytes_of_text("Enter the zone"), &event), DECODING_UNUSED);
    assert_int_equal(marker_decode(bytes_of_text("trace_event_clock_sync: parent_ts=1"), &event), DECODING_UNUSED);
    assert_int_equal(marker_decode(bytes_of_text("C|7|no value"), &event), DECODING_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_that_comes_last_names_the_first_frame),
        cmocka_unit_test(monotonic_times_follow_the_snapshot_before_them),
        cmocka_unit_test(compressed_packets_read_like_plain_ones),
        cmocka_unit_test(a_cut_compressed_packet_gives_the_packets_before_the_cut),
        cmocka_unit_test(an_overlapping_session_repeats_nothing),
        cmocka_unit_test(an_unrelated_trace_in_the_same_time_is_a_loss),
        cmocka_unit_test(a_phones_sessions_may_overlap_for_minutes),
        cmocka_unit_test(cpus_are_merged_however_far_apart_they_lie),
        cmocka_unit_test(no_slice_is_paired_across_or_beside_lost_events),
        cmocka_unit_test(a_drop_marker_counts_except_on_a_first_packet),
        cmocka_unit_test(reading_goes_on_after_damage_and_says_where_it_was),
        cmocka_unit_test(a_games_presents_are_put_in_order_and_counted_beside_the_timeline),
        cmocka_unit_test(a_live_stream_gives_what_its_file_gives),
        cmocka_unit_test(a_renewal_that_skips_frames_is_a_gap),
        cmocka_unit_test(a_row_whose_end_a_renewal_took_is_not_held_back),
        cmocka_unit_test(damage_anywhere_costs_a_few_frames_at_most),
        cmocka_unit_test(text_that_starts_with_a_blank_line_is_no_trace),
        cmocka_unit_test(every_kind_of_marker_decodes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
