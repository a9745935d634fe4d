/* What a recording holds: each packet once, all that a later segment needs, and events as they were. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/frames/assembler.h"
#include "base/text.h"
#include "capture/android/perfetto/note.h"
#include "capture/android/perfetto/perfetto_file.h"
#include "capture/android/perfetto/perfetto_stream.h"
#include "capture/android/perfetto/trace_packet.h"
#include "model/readings.h"
#include "model/result.h"
#include "recording/segment.h"
#include "recording/writer/trace_writer.h"
#include "unit/support/trace_builder.h"
#include "unit/support/unit.h"

struct written {
    struct buffer trace;
    struct trace_writer *writer;
};

/* What a reader makes of a trace. */
struct seen {
    uint64_t events[EVENT_TYPE_COUNT];
    uint64_t kernel_digest;
    uint64_t lost;
    uint64_t before_last_mark; /* Events of other types. */
    uint64_t others;
    uint64_t frames_before_last_tick;
    int64_t mark_ns[MARK_ROLE_COUNT];
};

static void take_packets(void *trace, struct bytes packets, bool stand)
{
    (void)stand;
    assert_true(buffer_append(trace, packets.data, packets.size));
}

static void start(struct written *written)
{
    written->trace = (struct buffer){.limit = 16 * MIB};
    written->writer = trace_writer_new((struct trace_output){take_packets, &written->trace});
    assert_non_null(written->writer);
}

static void finish(struct written *written)
{
    trace_writer_free(written->writer);
    buffer_done(&written->trace);
}

/* Leaves out `skipped` packets at the front, and stops before packet `end`. */
static void give_session(struct written *written, struct bytes trace, size_t skipped, size_t end)
{
    struct packet parsed;
    struct event event = {.type = EVENT_PACKET, .time_ns = UNKNOWN, .packet.parsed = &parsed};
    uint64_t size = 0;

    for (size_t i = 0; i < end && framing_take_packet(&trace, &event.packet.encoded, &size) == FRAMING_WHOLE; i++) {
        event.packet.begins_session = i == skipped;
        if (i >= skipped && packet_parse(event.packet.encoded, &parsed))
            trace_writer_take(written->writer, &event);
    }
}

static size_t count_packets(struct bytes trace, enum packet_kind kind)
{
    struct bytes encoded;
    struct packet packet;
    size_t count = 0;

    for (uint64_t size = 0; framing_take_packet(&trace, &encoded, &size) == FRAMING_WHOLE;)
        count += packet_parse(encoded, &packet) && packet.kind == kind;
    assert_int_equal(trace.size, 0);
    return count;
}

static void see(void *context, const struct event *event)
{
    struct seen *seen = context;

    seen->events[event->type]++;
    seen->others += event->type != EVENT_MARK;
    seen->lost += event->type == EVENT_LOSS ? event->loss.count : 0;
    if (event->type == EVENT_MARK) {
        seen->mark_ns[event->mark.role] = event->time_ns;
        seen->before_last_mark = seen->others;
    }
    if (event->type == EVENT_TICK)
        seen->frames_before_last_tick = seen->events[EVENT_FRAME];
    if (event->type == EVENT_SWITCH)
        seen->kernel_digest += (uint64_t)event->time_ns * (uint64_t)event->sched_switch.next_tid +
                               bytes_hash(event->sched_switch.next_name);
    if (event->type == EVENT_WAKING)
        seen->kernel_digest += (uint64_t)event->time_ns * (uint64_t)event->wake.tid;
}

static int replay(struct bytes trace, struct event_sink sink, struct error *err)
{
    const struct input input = {.fd = memfd_create("trace", 0), .size = trace.size};

    assert_int_equal(write(input.fd, trace.data, trace.size), trace.size);
    const int result = perfetto_format.read(&input, &(struct read_options){0}, sink, err);
    close(input.fd);
    return result;
}

static int read_back(struct bytes trace, struct seen *seen, struct error *err)
{
    *seen = (struct seen){0};
    return replay(trace, (struct event_sink){see, seen}, err);
}

static struct seen seen_in(struct bytes trace)
{
    struct seen seen;
    struct error err;

    assert_int_equal(read_back(trace, &seen, &err), 0);
    return seen;
}

static void sessions_that_overlap_anywhere_give_each_packet_once(void **state)
{
    enum { FRAMES = 6, PACKETS = FRAMES * 10 };
    struct trace trace = {.bytes.limit = MIB};

    (void)state;
    for (int64_t i = 1; i <= FRAMES; i++) {
        trace_add_frame(&trace, i, i * 16 * NS_PER_MS, TRACE_ON_TIME);
        trace_add_present(&trace, "game", (uint32_t)i, (i ^ 1) * 16 * NS_PER_MS);
        trace_add_marker(&trace, (uint32_t)i % 2, i * 16 * NS_PER_MS, "B|1|x", false);
    }
    for (size_t old_end = 1; old_end <= PACKETS; old_end++) {
        for (size_t new_start = 0; new_start <= old_end; new_start += 7) {
            struct written written;

            start(&written);
            give_session(&written, buffer_bytes(&trace.bytes), 0, old_end);
            give_session(&written, buffer_bytes(&trace.bytes), new_start, PACKETS);
            trace_writer_finish(written.writer);
            assert_int_equal(count_packets(buffer_bytes(&written.trace), PACKET_TIMELINE), FRAMES * 8);
            assert_int_equal(count_packets(buffer_bytes(&written.trace), PACKET_GRAPHICS_FRAME), FRAMES);
            assert_int_equal(count_packets(buffer_bytes(&written.trace), PACKET_FTRACE), FRAMES);
            finish(&written);
        }
    }
    buffer_done(&trace.bytes);
}

static void write_event(void *writer, const struct event *event)
{
    trace_writer_take(writer, event);
}

static size_t recorded_buffer_events(const char *layer, uint64_t type, bool follows_drop)
{
    struct buffer packet = {.limit = KIB};
    struct written written;

    wire_put_number(&packet, 8, NS_PER_S);
    wire_put_number(&packet, 42, follows_drop);
    const size_t payload = wire_open(&packet, PACKET_GRAPHICS_FRAME);
    const size_t event = wire_open(&packet, 1);
    wire_put_number(&packet, 2, type);
    wire_put_text(&packet, 3, layer);
    wire_close(&packet, event);
    wire_close(&packet, payload);
    start(&written);
    struct perfetto_stream *stream = perfetto_stream_new((struct event_sink){write_event, written.writer});
    perfetto_stream_take(stream, buffer_bytes(&packet));
    perfetto_stream_free(stream);
    const size_t count = count_packets(buffer_bytes(&written.trace), PACKET_GRAPHICS_FRAME);
    finish(&written);
    buffer_done(&packet);
    return count;
}

static void a_windows_buffer_stages_are_left_out_unless_they_mark_a_gap(void **state)
{
    enum { QUEUE = 2, PRESENT_FENCE = 8 };

    (void)state;
    assert_int_equal(recorded_buffer_events("a.b/a.b.Main#0", QUEUE, false), 0);
    assert_int_equal(recorded_buffer_events("a.b/a.b.Main#0", QUEUE, true), 1);
    assert_int_equal(recorded_buffer_events("a.b/a.b.Main#0", PRESENT_FENCE, false), 1);
    assert_int_equal(recorded_buffer_events("SurfaceView[a.b/a.b.Main](BLAST)#0", QUEUE, false), 1);
}

static void put_list(struct buffer *out, uint32_t number, uint64_t first, uint64_t rest, size_t count)
{
    const size_t opened = wire_open(out, number);

    for (size_t i = 0; i < count; i++)
        wire_put_varint(out, i == 0 ? first : rest > 0 ? rest : first + i);
    wire_close(out, opened);
}

/* Switches to threads `first` and on, at 1 ms for each, and a waking 0.5 ms after each. */
static void add_compact_bundle(struct trace *trace, uint64_t first, size_t count)
{
    struct buffer bundle = {.limit = KIB};

    wire_put_number(&bundle, 1, 0);
    const size_t compact = wire_open(&bundle, 4);
    wire_put_text(&bundle, 5, "");
    wire_put_text(&bundle, 5, "worker");
    put_list(&bundle, 1, first * NS_PER_MS, NS_PER_MS, count);
    put_list(&bundle, 2, 1, 1, count);
    put_list(&bundle, 3, first, 0, count);
    put_list(&bundle, 4, 120, 120, count);
    put_list(&bundle, 6, 1, 1, count);
    put_list(&bundle, 7, first * NS_PER_MS + NS_PER_MS / 2, NS_PER_MS, count);
    put_list(&bundle, 8, first + 1, 0, count);
    for (uint32_t number = 9; number <= 11; number++)
        put_list(&bundle, number, 1, 1, count);
    wire_close(&bundle, compact);
    trace_add_packet(trace, PACKET_FTRACE, buffer_bytes(&bundle));
    buffer_done(&bundle);
}

static void a_bundle_that_straddles_the_overlap_keeps_its_new_events(void **state)
{
    struct trace sessions = {.bytes.limit = MIB};
    struct trace whole = {.bytes.limit = MIB};
    struct trace as_one = {.bytes.limit = MIB};
    struct written written;
    struct bytes encoded;
    struct packet packet;

    (void)state;
    add_compact_bundle(&sessions, 100, 10);
    add_compact_bundle(&sessions, 105, 15);
    add_compact_bundle(&whole, 100, 20);
    start(&written);
    give_session(&written, buffer_bytes(&sessions.bytes), 0, 1);
    give_session(&written, buffer_bytes(&sessions.bytes), 1, 2);

    /* Without the notes, as a viewer sees it, so that the reader drops no repeats itself. */
    struct bytes rest = buffer_bytes(&written.trace);
    for (uint64_t size = 0; framing_take_packet(&rest, &encoded, &size) == FRAMING_WHOLE;) {
        if (packet_parse(encoded, &packet) && packet.kind != PACKET_NOTE)
            wire_put_bytes(&as_one.bytes, 1, encoded);
    }
    const struct seen seen = seen_in(buffer_bytes(&as_one.bytes));
    assert_int_equal(seen.events[EVENT_SWITCH], 20);
    assert_int_equal(seen.events[EVENT_WAKING], 20);
    assert_int_equal(seen.kernel_digest, seen_in(buffer_bytes(&whole.bytes)).kernel_digest);
    finish(&written);
    buffer_done(&sessions.bytes);
    buffer_done(&whole.bytes);
    buffer_done(&as_one.bytes);
}

static void a_real_trace_given_twice_is_written_once(void **state)
{
    struct buffer real = corpus_read("android/perfetto/android13-scroll.pftrace");
    const struct seen expected = seen_in(buffer_bytes(&real));
    struct written written;

    (void)state;
    start(&written);
    give_session(&written, buffer_bytes(&real), 0, SIZE_MAX);
    give_session(&written, buffer_bytes(&real), 0, SIZE_MAX);
    trace_writer_finish(written.writer);
    assert_true(expected.events[EVENT_TIMELINE] > 100);
    assert_int_equal(count_packets(buffer_bytes(&written.trace), PACKET_TIMELINE),
                     count_packets(buffer_bytes(&real), PACKET_TIMELINE));
    assert_int_equal(seen_in(buffer_bytes(&written.trace)).events[EVENT_SLICE_BEGIN],
                     expected.events[EVENT_SLICE_BEGIN]);
    finish(&written);
    buffer_done(&real);
}

static void a_head_repeats_the_latest_names_clocks_and_facts(void **state)
{
    struct trace trace = {.bytes.limit = MIB};
    struct written written;

    (void)state;
    trace_add_clocks(&trace, NS_PER_S, 5 * NS_PER_S);
    trace_add_process(&trace, TRACE_APP_PID, "zygote");
    trace_add_process(&trace, TRACE_APP_PID, "com.example.shop");
    trace_add_frame(&trace, 1, NS_PER_S, TRACE_ON_TIME);
    start(&written);
    give_session(&written, buffer_bytes(&trace.bytes), 0, SIZE_MAX);
    trace_writer_take(written.writer, &(struct event){.type = EVENT_FACT, .fact = {"screen", bytes_of_text("on")}});
    buffer_clear(&written.trace);
    trace_writer_head(written.writer, 2 * NS_PER_S);

    const struct bytes head = buffer_bytes(&written.trace);
    assert_true(bytes_contains(head, "com.example.shop") && !bytes_contains(head, "zygote"));
    assert_int_equal(count_packets(head, PACKET_CLOCK_SNAPSHOT), 1);
    assert_int_equal(count_packets(head, PACKET_TIMELINE), 0);
    assert_int_equal(seen_in(head).events[EVENT_FACT], 1);
    finish(&written);
    buffer_done(&trace.bytes);
}

static void a_head_leaves_out_the_processes_that_are_gone(void **state)
{
    (void)state;
    for (int listings = 2; listings <= 3; listings++) {
        struct trace trace = {.bytes.limit = MIB};
        struct written written;

        trace_add_process(&trace, 7, "com.example.gone");
        for (int i = 0; i < listings; i++) {
            trace_add_process(&trace, TRACE_APP_PID, "com.example.shop");
            trace_add_process(&trace, 1, "init");
        }
        start(&written);
        give_session(&written, buffer_bytes(&trace.bytes), 0, SIZE_MAX);
        buffer_clear(&written.trace);
        trace_writer_head(written.writer, NS_PER_S);
        assert_true(bytes_contains(buffer_bytes(&written.trace), "com.example.shop"));
        assert_int_equal(bytes_contains(buffer_bytes(&written.trace), "com.example.gone"), listings == 2);
        finish(&written);
        buffer_done(&trace.bytes);
    }
}

static void a_head_is_a_gap_unless_it_follows_the_last_tick(void **state)
{
    struct buffer trace = {.limit = KIB};

    (void)state;
    note_put_head(&trace, 0);
    note_put_event(&trace, &(struct event){.type = EVENT_TICK, .time_ns = NS_PER_S, .tick = {UNKNOWN, UNKNOWN}});
    note_put_head(&trace, NS_PER_S);
    assert_int_equal(seen_in(buffer_bytes(&trace)).events[EVENT_GAP], 0);
    note_put_head(&trace, 2 * NS_PER_S);
    assert_int_equal(seen_in(buffer_bytes(&trace)).events[EVENT_GAP], 1);
    buffer_done(&trace);
}

static void record_event(void *writer, const struct event *event)
{
    trace_writer_take(writer, event);
}

static void count_frames(void *count, const struct record *record)
{
    *(size_t *)count += record->type == RECORD_FRAME;
}

static size_t frames_in(struct bytes trace)
{
    struct error err;
    size_t frames = 0;
    struct assembler *assembler = assembler_new((struct record_sink){count_frames, &frames});

    assert_int_equal(replay(trace, assembler_sink(assembler), &err), 0);
    assembler_finish(assembler);
    assembler_free(assembler);
    return frames;
}

/* Records a frame's beginning and an end, too close to show a hole between traces. Gives the frames of the replay. */
static size_t frames_replayed(bool is_one_trace)
{
    struct written written;

    start(&written);
    for (int part = 0; part < (is_one_trace ? 1 : 2); part++) {
        struct perfetto_stream *live = perfetto_stream_new((struct event_sink){record_event, written.writer});
        struct trace trace = {.bytes.limit = KIB};
        struct bytes packet;
        uint64_t size = 0;

        if (part == 0)
            trace_add_marker(&trace, 0, NS_PER_S, "B|4100|Choreographer#doFrame 1", false);
        if (part == 1 || is_one_trace)
            trace_add_marker(&trace, 0, 1300 * NS_PER_MS, "E|4100", false);
        for (struct bytes rest = buffer_bytes(&trace.bytes);
             framing_take_packet(&rest, &packet, &size) == FRAMING_WHOLE;)
            assert_true(perfetto_stream_take(live, packet));
        perfetto_stream_finish(live);
        perfetto_stream_free(live);
        buffer_done(&trace.bytes);
    }

    const size_t frames = frames_in(buffer_bytes(&written.trace));
    finish(&written);
    return frames;
}

/* Were the first trace's frame ended by the second trace, it would have a length that it never had. */
static void a_replay_ends_no_slice_with_the_next_trace(void **state)
{
    (void)state;
    assert_int_equal(frames_replayed(true), 1);
    assert_int_equal(frames_replayed(false), 0);
}

static void note_source(struct trace *trace, enum frame_source source)
{
    note_put_event(&trace->bytes, &(struct event){.type = EVENT_SOURCE, .time_ns = UNKNOWN, .source = source});
}

static void a_windows_last_presents_are_no_frames_once_polls_take_over(void **state)
{
    struct trace trace = {.bytes.limit = MIB};

    (void)state;
    note_put_head(&trace.bytes, 0);
    note_source(&trace, SOURCE_SLICES);
    trace_add_present(&trace, "InputMethod#0", 1, NS_PER_S);
    trace_add_present(&trace, "SurfaceView[a.b/a.b.Main]#0", 1, NS_PER_S);
    note_source(&trace, SOURCE_FRAMESTATS);
    assert_int_equal(frames_in(buffer_bytes(&trace.bytes)), 1);
    buffer_done(&trace.bytes);
}

static void a_new_rungs_frames_in_the_gap_before_it_are_left_out(void **state)
{
    static const enum loss reasons[] = {LOSS_RUNG_CHANGES, LOSS_CAPTURE_FAILURES, LOSS_SESSION_GAPS};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++) {
        const struct event gap = {.type = EVENT_GAP, .time_ns = 2500 * NS_PER_MS, .gap = {reasons[i], 0}};
        struct trace trace = {.bytes.limit = MIB};

        note_put_head(&trace.bytes, 0);
        for (int64_t second = 1; second <= 3; second++) {
            trace_add_frame(&trace, second, second * NS_PER_S, TRACE_ON_TIME);
            trace_add_present(&trace, "SurfaceView[a.b/a.b.Main]#0", (uint32_t)second, second * NS_PER_S);
            if (second == 1) {
                note_put_event(&trace.bytes, &gap);
                note_put_session(&trace.bytes);
            }
        }
        /* Each second has the display's frame, the app's and the game's. */
        assert_int_equal(frames_in(buffer_bytes(&trace.bytes)), reasons[i] == LOSS_SESSION_GAPS ? 9 : 6);
        buffer_done(&trace.bytes);
    }
}

static void a_traces_last_start_counts_on_either_side_of_the_gap_after_it(void **state)
{
    const struct event gap = {.type = EVENT_GAP, .time_ns = 9 * NS_PER_S, .gap = {LOSS_CAPTURE_FAILURES, 0}};
    struct trace trace = {.bytes.limit = MIB};

    (void)state;
    trace_add_frame(&trace, 1, NS_PER_S, TRACE_ON_TIME);
    const size_t all_but_an_end = count_packets(buffer_bytes(&trace.bytes), PACKET_TIMELINE) - 1;
    for (int is_of_first_release = 0; is_of_first_release <= 1; is_of_first_release++) {
        struct written written;

        start(&written);
        give_session(&written, buffer_bytes(&trace.bytes), 0, all_but_an_end);
        if (is_of_first_release) {
            note_put_event(&written.trace, &gap);
            trace_writer_finish(written.writer);
        } else {
            trace_writer_take(written.writer, &gap);
        }
        assert_int_equal(frames_in(buffer_bytes(&written.trace)), 2);
        finish(&written);
    }
    buffer_done(&trace.bytes);
}

static void a_replay_holds_a_present_no_longer_than_the_rack_did(void **state)
{
    struct trace trace = {.bytes.limit = MIB};

    (void)state;
    note_put_head(&trace.bytes, 0);
    trace_add_present(&trace, "SurfaceView[a.b/a.b.Main]#0", 1, NS_PER_S);
    note_put_event(&trace.bytes,
                   &(struct event){.type = EVENT_TICK, .time_ns = 2 * NS_PER_S, .tick = {UNKNOWN, UNKNOWN}});
    assert_int_equal(seen_in(buffer_bytes(&trace.bytes)).frames_before_last_tick, 1);
    buffer_done(&trace.bytes);
}

/* Gives a live decoder a packet of the service's own sequence. */
static void give_live(struct perfetto_stream *live, enum packet_kind kind, struct bytes payload, bool follows_drop)
{
    struct buffer packet = {.limit = KIB};

    wire_put_number(&packet, 10, 1);
    wire_put_number(&packet, 42, follows_drop);
    wire_put_bytes(&packet, kind, payload);
    assert_true(perfetto_stream_take(live, buffer_bytes(&packet)));
    buffer_done(&packet);
}

static void a_cut_neither_invents_nor_hides_a_loss_or_a_death(void **state)
{
    const struct bytes empty = bytes_of_text("");
    struct written written;

    (void)state;
    start(&written);
    const struct event_sink sink = {write_event, written.writer};
    struct perfetto_stream *live = perfetto_stream_new(sink);
    trace_writer_head(written.writer, UNKNOWN);
    give_live(live, PACKET_SYSTEM_INFO, empty, true);
    give_live(live, PACKET_CLOCK_SNAPSHOT, empty, false);
    give_live(live, PACKET_SERVICE_STATS, bytes_of_text("\x0a\x02\x18\x05"), false); /* 5 chunks overwritten */
    event_emit_fact(sink, NS_PER_S, FACT_APP_DIED, bytes_of_text("7 com.example"));
    assert_int_equal(seen_in(buffer_bytes(&written.trace)).lost, 5);

    buffer_clear(&written.trace);
    trace_writer_head(written.writer, NS_PER_S);
    give_live(live, PACKET_SERVICE_STATS, bytes_of_text("\x0a\x02\x18\x05"), false);
    assert_int_equal(seen_in(buffer_bytes(&written.trace)).lost, 0);
    assert_int_equal(seen_in(buffer_bytes(&written.trace)).events[EVENT_FACT], 0);
    give_live(live, PACKET_SERVICE_STATS, bytes_of_text("\x0a\x02\x18\x07"), false);
    give_live(live, PACKET_CLOCK_SNAPSHOT, empty, true);
    assert_int_equal(seen_in(buffer_bytes(&written.trace)).lost, 2 + 1);
    perfetto_stream_free(live);
    finish(&written);
}

static void the_marks_of_the_longest_run_fit_and_come_before_all_else(void **state)
{
    struct trace trace = {.bytes.limit = MIB};
    struct run_result *run = run_result_new();

    (void)state;
    run->whole.start_ns = TIME_MAX_NS - 2 * RUN_STEPS_MAX;
    run->whole.end_ns = TIME_MAX_NS;
    memset(run->app, 'a', sizeof run->app - 1);
    for (; run->step_count < RUN_STEPS_MAX; run->step_count++) {
        run->steps[run->step_count].start_ns = run->whole.start_ns + (int64_t)run->step_count;
        memset(run->steps[run->step_count].name, 's', sizeof run->steps[0].name - 1);
    }
    run_result_set_condition(run, FACT_MODEL, "Pixel 8");
    trace_write_preface(&trace.bytes, run);
    assert_true(trace.bytes.size + 5 * (size_t)(READING_NAME_MAX + FACT_VALUE_MAX) < PREFACE_MAX);
    trace_add_frame(&trace, 1, NS_PER_S, TRACE_ON_TIME);

    const struct seen seen = seen_in(buffer_bytes(&trace.bytes));
    assert_int_equal(seen.events[EVENT_MARK], RUN_STEPS_MAX + 1);
    assert_int_equal(seen.before_last_mark, 0);
    assert_int_equal(seen.mark_ns[MARK_BEGINS], run->whole.start_ns);
    assert_int_equal(seen.mark_ns[MARK_STEPS], run->steps[RUN_STEPS_MAX - 1].start_ns);
    assert_int_equal(seen.mark_ns[MARK_ENDS], TIME_MAX_NS);
    assert_int_equal(seen.events[EVENT_FACT], 1);
    assert_int_equal(seen.events[EVENT_TIMELINE], 4);
    buffer_done(&trace.bytes);
    free(run);
}

static void a_newer_version_is_refused_and_damage_breaks_no_contract(void **state)
{
    struct source_frame frame = source_frame_unknown(SOURCE_SIGNPOSTS);
    struct buffer trace = {.limit = KIB};
    uint64_t seed = 6;
    struct seen seen;
    struct error err;

    (void)state;
    note_put_head(&trace, UNKNOWN);
    trace.data[trace.size - 1] = NOTE_VERSION + 1;
    assert_true(read_back(buffer_bytes(&trace), &seen, &err) < 0);
    assert_contains(err.message, "format version 2");

    frame.present_ns = NS_PER_S;
    frame.layer = bytes_of_text("display 1");
    for (size_t i = 0; i < 5000; i++) {
        struct bytes encoded;
        struct packet packet;
        struct note note;
        uint64_t size = 0;

        buffer_clear(&trace);
        note_put_event(&trace, &(struct event){.type = EVENT_FRAME, .frame = frame});
        struct bytes rest = buffer_bytes(&trace);
        assert_int_equal(framing_take_packet(&rest, &encoded, &size), FRAMING_WHOLE);
        assert_true(packet_parse(encoded, &packet));
        if (i > 0)
            random_damage(&seed, trace.data + (packet.payload.data - trace.data), packet.payload.size);
        const bool is_read = note_read(packet.payload, &note);
        assert_true(i > 0 || (is_read && note.event.frame.present_ns == NS_PER_S && !is_known(note.event.frame.token)));
        if (is_read && note.kind == NOTE_FRAME)
            assert_true(is_valid_time(note.event.time_ns) && note.event.frame.source < SOURCE_COUNT);
    }
    buffer_done(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_that_overlap_anywhere_give_each_packet_once),
        cmocka_unit_test(a_windows_buffer_stages_are_left_out_unless_they_mark_a_gap),
        cmocka_unit_test(a_bundle_that_straddles_the_overlap_keeps_its_new_events),
        cmocka_unit_test(a_real_trace_given_twice_is_written_once),
        cmocka_unit_test(a_head_repeats_the_latest_names_clocks_and_facts),
        cmocka_unit_test(a_head_leaves_out_the_processes_that_are_gone),
        cmocka_unit_test(a_head_is_a_gap_unless_it_follows_the_last_tick),
        cmocka_unit_test(a_replay_ends_no_slice_with_the_next_trace),
        cmocka_unit_test(a_windows_last_presents_are_no_frames_once_polls_take_over),
        cmocka_unit_test(a_new_rungs_frames_in_the_gap_before_it_are_left_out),
        cmocka_unit_test(a_traces_last_start_counts_on_either_side_of_the_gap_after_it),
        cmocka_unit_test(a_replay_holds_a_present_no_longer_than_the_rack_did),
        cmocka_unit_test(a_cut_neither_invents_nor_hides_a_loss_or_a_death),
        cmocka_unit_test(the_marks_of_the_longest_run_fit_and_come_before_all_else),
        cmocka_unit_test(a_newer_version_is_refused_and_damage_breaks_no_contract),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
