#include "unit/support/unit.h"

#include "analysis/frames/frame_layers.h"
#include "analysis/report/file_report.h"
#include "base/text.h"
#include "capture/android/marker.h"
#include "model/readings.h"

enum { APP = 10, RENDER = 11, SERVER = 20, RIVAL = 30, COMPOSITOR = 40, FRAMES_KEPT = 256 };

struct bench {
    struct report *report;
    size_t count;
    struct frame frames[FRAMES_KEPT];
};

static int64_t at(double ms)
{
    return 100 * NS_PER_S + (int64_t)(ms * (double)NS_PER_MS);
}

static void keep_frame(void *context, const struct frame *frame)
{
    struct bench *bench = context;

    if (frame->kind == FRAME_SURFACE)
        bench->frames[bench->count++ % FRAMES_KEPT] = *frame;
}

static int set_up(void **state)
{
    struct bench *bench = *state = test_calloc(1, sizeof *bench);

    bench->report = report_new(&(struct report_options){.take_frame = keep_frame, .context = bench});
    return bench->report ? 0 : -1;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    report_free(bench->report);
    test_free(bench);
    return 0;
}

static void send(struct bench *bench, double ms, int32_t tid, struct event event)
{
    event.time_ns = at(ms);
    event.tid = tid;
    event_emit(report_sink(bench->report), &event);
}

static void finish(struct bench *bench)
{
    struct error err;

    assert_int_equal(report_finish(bench->report, &err), 0);
}

static void mark(struct bench *bench, double ms, int32_t tid, const char *text)
{
    struct event event = {0};

    assert_int_equal(marker_decode(bytes_of_text(text), &event), DECODING_DONE);
    send(bench, ms, tid, event);
}

static void run(struct bench *bench, double ms, int32_t leaving, enum thread_state left_as, int32_t next)
{
    send(bench, ms, leaving,
         (struct event){.type = EVENT_SWITCH, .sched_switch = {left_as, next, bytes_of_text("hog")}});
}

static void wake(struct bench *bench, double ms, int32_t tid)
{
    send(bench, ms, TID_IDLE, (struct event){.type = EVENT_WAKING, .wake.tid = tid});
}

static void name(struct bench *bench, int32_t pid, const char *text)
{
    send(bench, 0, 0, (struct event){.type = EVENT_PROCESS, .task = {.pid = pid, .name = bytes_of_text(text)}});
}

/* Expected from `start_ms` for 16 ms, and presented 16 ms after its end. */
static void timeline_frame(struct bench *bench, int64_t token, double start_ms, double end_ms, uint32_t jank_type)
{
    struct timeline_row row = {.is_display = true,
                               .is_actual = true,
                               .is_buffer = true,
                               .pid = COMPOSITOR,
                               .jank_type = JANK_NONE,
                               .severity = UNKNOWN,
                               .token = token + 1000,
                               .display_token = token + 1000,
                               .start_ns = at(end_ms),
                               .end_ns = at(end_ms + 16)};

    send(bench, end_ms + 16, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
    row.is_display = row.is_actual = false;
    row.pid = APP;
    row.token = token;
    row.layer = bytes_of_text("TX - Dialog#1");
    row.start_ns = at(start_ms);
    row.end_ns = at(start_ms + 16);
    send(bench, start_ms + 16, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
    row.is_actual = true;
    row.end_ns = at(end_ms);
    row.jank_type = jank_type;
    send(bench, end_ms, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
}

static struct bench *with_timeline(void **state)
{
    struct bench *bench = *state;

    event_emit_source(report_sink(bench->report), SOURCE_FRAMETIMELINE);
    name(bench, APP, "com.example");
    name(bench, SERVER, "system_server");
    run(bench, -50, TID_IDLE, THREAD_RUNNABLE, APP);
    return bench;
}

static void assert_sentence(const struct explanation *explanation, const char *expected)
{
    char sentence[CAUSE_SENTENCE_MAX];

    explanation_sentence(explanation, sentence);
    assert_string_equal(sentence, expected);
}

static void call_server(struct bench *bench, double from_ms, double to_ms)
{
    send(bench, from_ms, APP, (struct event){.type = EVENT_BINDER_SEND, .binder = {.id = 1, .to_pid = SERVER}});
    run(bench, from_ms, APP, THREAD_SLEEPING, SERVER);
    send(bench, from_ms + 2, SERVER, (struct event){.type = EVENT_BINDER_RECEIVED, .binder.id = 1});
    send(bench, to_ms - 1, SERVER,
         (struct event){.type = EVENT_BINDER_SEND, .binder = {.id = 2, .to_tid = APP, .is_reply = true}});
    wake(bench, to_ms, APP);
    run(bench, to_ms, SERVER, THREAD_SLEEPING, APP);
    send(bench, to_ms, APP, (struct event){.type = EVENT_BINDER_RECEIVED, .binder.id = 2});
}

static void a_binder_wait_is_measured_and_names_its_server(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    call_server(bench, 1, 39);
    mark(bench, 40, APP, "E");
    timeline_frame(bench, 5, 0, 40, JANK_APP_DEADLINE);
    finish(bench);
    assert_sentence(&bench->frames[0].cause,
                    "main thread waited 38.0 ms on a binder call to system_server, which worked 35.0 ms");
    assert_int_equal(bench->frames[0].second_cause.cause, CAUSE_NONE);

    const struct binder_totals *binder = tracker_totals(assembler_tracker(bench->report->assembler))->binder;
    assert_int_equal(binder->delivery.total_ns, 2 * NS_PER_MS);
    assert_int_equal(binder->server.total_ns, 35 * NS_PER_MS);
    assert_int_equal(binder->round_trip.total_ns, 38 * NS_PER_MS);
}

static void what_kept_the_thread_from_starting_the_frame_is_its_cause(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, -1, APP, "B|10|onClick");
    call_server(bench, -1, 30);
    mark(bench, 30, APP, "E");
    mark(bench, 30, APP, "B|10|Choreographer#doFrame 5");
    mark(bench, 32, APP, "E");
    timeline_frame(bench, 5, 0, 32, JANK_APP_DEADLINE);
    finish(bench);
    assert_sentence(&bench->frames[0].cause,
                    "main thread waited 30.0 ms on a binder call to system_server (stage: main_thread_busy)");
}

/* A doFrame and its DrawFrame, of a trace without ids or scheduler events. */
static void slices_of_frame(struct bench *bench, double ms, double animation_ms)
{
    mark(bench, ms, APP, "B|10|Choreographer#doFrame");
    mark(bench, ms, APP, "B|10|animation");
    mark(bench, ms + 0.5, APP, "B|10|draw"); /* The app's own section, and no stage. */
    mark(bench, ms += animation_ms, APP, "E");
    mark(bench, ms, APP, "E");
    mark(bench, ms + 1, RENDER, "B|10|DrawFrame");
    mark(bench, ms + 1, APP, "E");
    mark(bench, ms + 3, RENDER, "E");
}

static void slices_alone_tell_the_stage_and_a_frame_that_began_late(void **state)
{
    struct bench *bench = *state;

    for (int i = 0; i < 5; i++)
        slices_of_frame(bench, 16 * i, 1);
    slices_of_frame(bench, 80, 41);
    mark(bench, 127, APP, "B|10|inflate");
    mark(bench, 180, APP, "E");
    slices_of_frame(bench, 180.1, 1);

    /* After a pause nothing shows that a frame was due during the work. */
    mark(bench, 1000, APP, "B|10|inflate");
    mark(bench, 1060, APP, "E");
    slices_of_frame(bench, 1060.1, 1);
    finish(bench);
    assert_sentence(&bench->frames[5].cause, "animation took 41.0 ms, usually 1.0 ms, chiefly in draw");
    assert_sentence(&bench->frames[6].cause,
                    "other work on the main thread took 37.1 ms, usually 0.0 ms, chiefly in inflate");
    assert_int_equal(bench->frames[7].verdict, VERDICT_ON_TIME);
}

static void a_frame_waits_for_the_stage_that_is_being_fetched(void **state)
{
    struct bench *bench = with_timeline(state);
    struct event stage = {.type = EVENT_STAGE, .stage = {.pid = APP, .is_coming = true, .token = 5}};

    send(bench, 0, 0, stage);
    timeline_frame(bench, 5, 0, 45, JANK_APP_DEADLINE);
    timeline_frame(bench, 6, 900, 945, JANK_APP_DEADLINE);
    assert_int_equal(bench->count, 0);
    stage.stage = (struct fetched_stage){APP, false, 5, {CAUSE_LAYOUT, 41 * NS_PER_MS, 800 * NS_PER_US}};
    send(bench, 0, 0, stage);
    assert_int_equal(bench->count, 2);
    assert_sentence(&bench->frames[0].cause, "layout took 41.0 ms, usually 0.8 ms");
    assert_sentence(&bench->frames[1].cause, "cause unknown");
}

static void call(struct bench *bench, double ms, int32_t caller, int32_t server, int32_t next)
{
    send(bench, ms, caller, (struct event){.type = EVENT_BINDER_SEND, .binder = {.id = caller, .to_pid = server}});
    run(bench, ms, caller, THREAD_SLEEPING, next);
    send(bench, ms, next, (struct event){.type = EVENT_BINDER_RECEIVED, .binder.id = caller});
}

static void a_wait_is_followed_through_servers_and_owners(void **state)
{
    enum { OWNER = 21, INSTALLER = 50 };
    struct bench *bench = with_timeline(state);

    name(bench, INSTALLER, "installd");
    run(bench, -20, APP, THREAD_SLEEPING, OWNER);
    mark(bench, -20, OWNER, "B|20|scan"); /* It is busy before anyone waits for it. */
    call(bench, -19, OWNER, INSTALLER, INSTALLER);
    mark(bench, -19, INSTALLER, "B|50|dexopt");
    run(bench, 0, INSTALLER, THREAD_BLOCKED, APP);
    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    mark(bench, 0, APP, "B|10|traversal");
    call(bench, 1, APP, SERVER, SERVER);
    mark(bench, 5, SERVER, "B|20|monitor contention with owner PackageManager (21) at void a.b(A.java:1) waiters=0");
    mark(bench, 5, SERVER, "B|20|Lock contention on a monitor lock (owner tid: 21)");
    run(bench, 5, SERVER, THREAD_SLEEPING, TID_IDLE);
    for (int ms = 10; ms <= 60; ms += 5) { /* More waits for storage than an account has trails. */
        wake(bench, ms, INSTALLER);
        send(bench, ms, TID_IDLE,
             (struct event){.type = EVENT_BLOCKED_REASON, .wake = {.tid = INSTALLER, .io_wait = true}});
        run(bench, ms, TID_IDLE, THREAD_RUNNABLE, INSTALLER);
        run(bench, ms, INSTALLER, ms < 60 ? THREAD_BLOCKED : THREAD_RUNNABLE, TID_IDLE);
    }
    run(bench, 63, TID_IDLE, THREAD_RUNNABLE, OWNER);
    run(bench, 66, OWNER, THREAD_SLEEPING, SERVER);
    run(bench, 69, SERVER, THREAD_SLEEPING, APP);
    mark(bench, 70, APP, "E");
    mark(bench, 70, APP, "E");
    timeline_frame(bench, 5, 0, 70, JANK_APP_DEADLINE);
    finish(bench);
    assert_sentence(
        &bench->frames[0].cause,
        "main thread waited 68.0 ms on a binder call to system_server, which waited 61.0 ms for a lock held by "
        "PackageManager, which waited 58.0 ms on a binder call to installd, which waited 55.0 ms for storage in "
        "dexopt (stage: layout)");
}

static void a_deadlock_ends_after_three_hops(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    mark(bench, 0, APP, "B|10|Lock contention on InternTable lock (owner tid: 30)");
    run(bench, 0, APP, THREAD_SLEEPING, RIVAL);
    mark(bench, 0, RIVAL, "B|10|monitor contention with owner main (10) at a");
    run(bench, 0, RIVAL, THREAD_SLEEPING, TID_IDLE);
    mark(bench, 40, APP, "E");
    mark(bench, 40, APP, "E");
    timeline_frame(bench, 5, 0, 40, JANK_APP_DEADLINE);
    finish(bench);
    assert_string_equal(bench->frames[0].cause.culprit, "hog (InternTable lock)");
    assert_string_equal(bench->frames[0].cause.chain[0].culprit, "main");
    assert_string_equal(bench->frames[0].cause.chain[CHAIN_HOPS - 1].culprit, "main");
}

static void shader_compilation_is_called_that_and_gets_its_share_of_the_time(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    mark(bench, 60, APP, "E");
    run(bench, 60, APP, THREAD_SLEEPING, RENDER);
    mark(bench, 60, RENDER, "B|10|DrawFrames 5");
    mark(bench, 60, RENDER, "B|10|shader_compile");
    run(bench, 70, RENDER, THREAD_SLEEPING, TID_IDLE);
    mark(bench, 100, RENDER, "E");
    mark(bench, 100, RENDER, "E");
    timeline_frame(bench, 5, 0, 100, JANK_APP_DEADLINE);
    finish(bench);
    assert_sentence(&bench->frames[0].second_cause, "render thread spent 40.0 ms on shader compilation");
    assert_int_equal(bench->report->result->whole.frames.lost_ns[CAUSE_SHADER_COMPILE], 84 * NS_PER_MS * 2 / 5);
    assert_int_equal(frame_counts_lost_ns(&bench->report->result->whole.frames), 84 * NS_PER_MS);
}

static void frames_that_wait_together_lose_that_time_once(void **state)
{
    struct bench *bench = with_timeline(state);

    timeline_frame(bench, 1, 0, 116, JANK_APP_DEADLINE);
    timeline_frame(bench, 2, 16, 120, JANK_APP_DEADLINE);
    timeline_frame(bench, 3, 200, 226, JANK_APP_DEADLINE);
    finish(bench);
    assert_int_equal(frame_lateness(&bench->frames[1]).length_ns, 88 * NS_PER_MS);
    assert_int_equal(frame_counts_lost_ns(&bench->report->result->whole.frames), (100 + 4 + 10) * NS_PER_MS);
}

/* The display frame that shows it is `off_ms` late. */
static void mispredicted_frame(struct bench *bench, int64_t token, double start_ms, double end_ms, double off_ms)
{
    const struct timeline_row expected = {.is_display = true,
                                          .pid = COMPOSITOR,
                                          .token = token + 1000,
                                          .display_token = token + 1000,
                                          .start_ns = at(end_ms),
                                          .end_ns = at(end_ms + 16 - off_ms)};

    send(bench, end_ms, 0, (struct event){.type = EVENT_TIMELINE, .timeline = expected});
    timeline_frame(bench, token, start_ms, end_ms, JANK_PREDICTION_ERROR);
}

static void a_cause_is_named_only_for_a_real_share_and_says_what_is_left(void **state)
{
    struct bench *bench = with_timeline(state);

    mispredicted_frame(bench, 1, 0, 10, 5);
    mispredicted_frame(bench, 2, 100, 131, 5);
    mispredicted_frame(bench, 3, 200, 534, 5);
    finish(bench);
    assert_sentence(&bench->frames[0].cause, "the compositor's vsync prediction was 5.0 ms off");
    assert_sentence(&bench->frames[1].cause,
                    "the compositor's vsync prediction was 5.0 ms off; 10.0 ms of the delay went elsewhere");
    assert_int_equal(bench->frames[2].cause.cause, CAUSE_UNKNOWN);
    assert_int_equal(bench->frames[2].second_cause.cause, CAUSE_NONE);
}

static void a_late_frame_after_a_still_spell_is_a_jank(void **state)
{
    struct bench *bench = with_timeline(state);
    const struct figure *metrics = bench->report->result->whole.metrics;

    for (int i = 0; i < 10; i++)
        timeline_frame(bench, 1 + i, 16 * i, 16 * i + 10, JANK_NONE);
    timeline_frame(bench, 20, 1000, 1130, JANK_APP_DEADLINE);
    finish(bench);
    assert_int_equal(metrics[METRIC_BIG_JANK].value, 1);
    assert_int_equal(metrics[METRIC_FRAME_TIME_MAX].value, 130);
    assert_int_equal(metrics[METRIC_STUTTER_PERCENT].value, 100 * 130 / (9 * 16 + 130));
}

static void a_wait_for_a_cpu_names_who_had_it(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    run(bench, 1, APP, THREAD_RUNNABLE, RIVAL);
    run(bench, 26, RIVAL, THREAD_SLEEPING, APP);
    mark(bench, 27, APP, "E");
    timeline_frame(bench, 5, 0, 27, JANK_APP_DEADLINE);
    finish(bench);
    assert_sentence(&bench->frames[0].cause, "main thread waited 25.0 ms for a CPU, held longest by hog");
}

static void a_frame_drawn_under_its_resynced_token_keeps_its_main_thread(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    mark(bench, 0, APP, "B|10|Choreographer#doFrame - resynced to 7 in 3.0ms");
    mark(bench, 0, APP, "B|10|traversal");
    mark(bench, 1, APP, "B|10|inflate");
    mark(bench, 29, APP, "E");
    run(bench, 30, APP, THREAD_SLEEPING, RENDER);
    mark(bench, 30, RENDER, "B|10|DrawFrames 7");
    mark(bench, 32, RENDER, "E");
    timeline_frame(bench, 7, 0, 32, JANK_APP_DEADLINE);
    for (int i = 0; i < 3; i++)
        mark(bench, 50, APP, "E");
    finish(bench);
    assert_sentence(&bench->frames[0].cause, "main thread worked 30.0 ms, chiefly in inflate (stage: layout)");
    assert_int_equal(bench->report->cpu.frames, 1);
}

static void no_cause_is_made_up_across_a_gap(void **state)
{
    struct bench *bench = with_timeline(state);

    mark(bench, 0, APP, "B|10|Choreographer#doFrame 5");
    send(bench, 10, TID_UNKNOWN, (struct event){.type = EVENT_KERNEL_GAP});
    mark(bench, 40, APP, "E");
    timeline_frame(bench, 5, 0, 40, JANK_APP_DEADLINE);
    finish(bench);
    assert_int_equal(bench->frames[0].cause.cause, CAUSE_UNKNOWN);
    assert_int_equal(bench->frames[0].cause.evidence_ns, UNKNOWN);
    assert_int_equal(bench->report->cpu.frames, 0);
}

static void a_frame_waits_for_its_process_name_but_not_for_ever(void **state)
{
    struct bench *bench = *state;

    name(bench, SERVER, "system_server");
    name(bench, APP, "<pre-initialized>");
    timeline_frame(bench, 1, 0, 10, JANK_NONE);
    assert_int_equal(bench->count, 0);
    event_emit_tick(report_sink(bench->report), at(6000), at(6000), UNKNOWN);
    assert_int_equal(bench->count, 1);
    assert_string_equal(bench->frames[0].app, "");
    name(bench, APP, "com.example");
    timeline_frame(bench, 2, 6000, 6010, JANK_NONE);
    assert_string_equal(bench->frames[1].app, "com.example");
}

static void a_reused_pid_does_not_keep_the_name_of_a_process_that_is_gone(void **state)
{
    struct bench *bench = *state;
    struct source_frame frame = source_frame_unknown(SOURCE_FRAMESTATS);

    name(bench, APP, "/system/bin/sh");
    frame.pid = APP;
    frame.layer = bytes_of_text("com.example/.Main");
    for (int listings = 1; listings <= 3; listings++) {
        name(bench, 1, "init");
        frame.present_ns = at(listings * 100);
        event_emit_frame(report_sink(bench->report), &frame);
    }
    finish(bench);
    assert_string_equal(bench->frames[1].app, "/system/bin/sh");
    assert_string_equal(bench->frames[2].app, "com.example");
}

static void only_a_windows_first_second_opens_it(void **state)
{
    struct bench *bench = with_timeline(state);

    timeline_frame(bench, 1, 0, 1100, JANK_APP_DEADLINE);
    for (int i = 0; i < 100; i++)
        timeline_frame(bench, 2 + i, 1100 + 16 * i, 1110 + 16 * i, JANK_NONE);
    assert_true(bench->frames[0].opens_window && bench->frames[63].opens_window);
    assert_false(bench->frames[64].opens_window);
}

static void slices_are_judged_against_the_measured_period(void **state)
{
    struct bench *bench = *state;

    for (int i = 0; i < 10; i++) {
        mark(bench, 11 * i, COMPOSITOR, i % 2 ? "C|40|VSYNC-app|1" : "C|40|VSYNC-app|0");
        if (i % 2)
            continue;
        mark(bench, 11 * i, APP, "B|10|Choreographer#doFrame");
        mark(bench, 11 * i + 1, RENDER, "B|10|DrawFrame");
        mark(bench, 11 * i + 2, APP, "E");
        mark(bench, 11 * i + (i == 4 ? 12 : 10), RENDER, "E");
    }
    finish(bench);
    assert_int_equal(bench->report->source, SOURCE_SLICES);
    assert_int_equal(bench->report->result->whole.frames.judged, 5);
    assert_int_equal(bench->report->result->whole.frames.causes[CAUSE_RENDER_THREAD], 1);
    assert_int_equal(bench->report->result->whole.frames.missed, 1);
    assert_int_equal(assembler_stdlib_figures(bench->report->assembler).frames, 5);
}

static void without_layers_a_new_app_in_front_opens_a_window(void **state)
{
    struct bench *bench = *state;

    for (int i = 0; i < 201; i++) {
        event_emit_fact(report_sink(bench->report), UNKNOWN, "foreground_app", bytes_of_text(i < 200 ? "a.b" : "c.d"));
        mark(bench, 16 * i, APP, "B|10|Choreographer#doFrame");
        mark(bench, 16 * i + 2, APP, "E");
    }
    finish(bench);
    assert_false(bench->frames[199].opens_window);
    assert_true(bench->frames[200].opens_window);
}

/* A doFrame of 40 ms, which is late on any display, around the slices that `inside` names with commas between. */
static void slow_do_frame(struct bench *bench, double ms, const char *inside)
{
    struct bytes rest = bytes_of_text(inside);
    size_t depth = 1;

    mark(bench, ms, APP, "B|10|Choreographer#doFrame");
    for (struct bytes slice; bytes_take_part(&rest, ',', &slice); depth++)
        send(bench, ms, APP, (struct event){.type = EVENT_SLICE_BEGIN, .marker = {.pid = APP, .name = slice}});
    for (; depth > 0; depth--)
        mark(bench, ms + 40, APP, "E");
}

static void without_draw_frames_a_do_frames_own_slices_show_whether_it_drew(void **state)
{
    static const struct {
        const char *inside;
        bool drew;
    } cases[] = {{"animation", false},         {"input,commit", false},  {"", false},
                 {"traversal,layout", false},  {"traversal,draw", true}, {"traversal,layout,draw-VRI[Main]", true},
                 {"animation,traversal", true}};
    struct bench *bench = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slow_do_frame(bench, 50 * (double)i, cases[i].inside);
    finish(bench);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(bench->frames[i].drawn, cases[i].drew);
        assert_int_equal(bench->frames[i].verdict, cases[i].drew ? VERDICT_MISSED : VERDICT_UNKNOWN);
    }
    assert_int_equal(bench->report->cpu.frames, ARRAY_LENGTH(cases));
}

static void do_frames_that_drew_nothing_stay_out_of_the_missed_share(void **state)
{
    struct bench *bench = *state;

    slow_do_frame(bench, 0, "traversal,draw");
    mark(bench, 40, RENDER, "B|10|DrawFrame");
    mark(bench, 41, RENDER, "E");
    slow_do_frame(bench, 50, "traversal,draw");
    slow_do_frame(bench, 100, "traversal,draw,queueBuffer"); /* In software. */
    finish(bench);

    const struct frame_counts *frames = &bench->report->result->whole.frames;
    assert_true(frames->total == 3 && frames->drawn == 2 && frames->judged == 2 && frames->overrun_positive <= 2);
}

static void do_frames_that_show_nothing_of_themselves_are_kept(void **state)
{
    struct bench *bench = *state;

    slow_do_frame(bench, 0, "");
    slow_do_frame(bench, 50, "inflate");
    finish(bench);
    assert_int_equal(bench->report->result->whole.frames.drawn, 2);
}

#define GAME_LAYER "SurfaceView[com.example/.Game](BLAST)#3"
#define WINDOW_LAYER "com.example/.Main#2"

/* Frame `number` is ready 25 ms before it is shown, so another present lies between the two. */
static void rows_of_present(struct bench *bench, const char *layer, int number)
{
    char layer_name[LAYER_NAME_MAX];
    struct timeline_row row = {.is_actual = true,
                               .is_buffer = true,
                               .pid = APP,
                               .jank_type = JANK_NONE,
                               .severity = UNKNOWN,
                               .token = 1 + number,
                               .display_token = 5000 + number,
                               .start_ns = at(20 * number - 30),
                               .end_ns = at(20 * number - 25)};

    text_format(layer_name, sizeof layer_name, "TX - %s", layer);
    row.layer = bytes_of_text(layer_name);
    send(bench, 20 * number - 25, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
    row.is_display = true;
    row.pid = COMPOSITOR;
    row.token = row.display_token;
    row.end_ns = at(20 * number);
    send(bench, 20 * number, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
}

/* 600 presents at 50 FPS. Each `every`th has a row, which comes `row_lag` frames after its present. */
static const struct run_span *play(void **state, const char *layer, int every, int row_lag)
{
    struct bench *bench = with_timeline(state);
    struct source_frame frame = source_frame_unknown(SOURCE_BUFFER_EVENTS);

    frame.layer = bytes_of_text(layer);
    for (int number = -200; number < 800; number++) {
        const int row = number - row_lag;

        frame.present_ns = at(20 * number);
        if (number >= 0 && number < 600)
            event_emit_frame(report_sink(bench->report), &frame);
        if (row >= 0 && row < 600 && (row + 1) % every == 0)
            rows_of_present(bench, layer, row);
    }
    finish(bench);
    assert_int_equal(bench->report->apps.count, 1);
    assert_true(bench->report->result->whole.metrics[METRIC_FRAME_TIME_MAX].value == 20);
    return &bench->report->result->whole;
}

static void one_timeline_row_takes_the_place_of_one_present(void **state)
{
    assert_int_equal(play(state, GAME_LAYER, 400, -2)->frames.total, 600);
}

static void rows_that_follow_their_presents_are_counted_once(void **state)
{
    assert_int_equal(play(state, GAME_LAYER, 2, 2)->frames.total, 600);
}

/* Polled presents run ahead of a trace, by seconds if the `perfetto` command makes it. */
static void rows_long_after_their_presents_are_repeats(void **state)
{
    assert_int_equal(play(state, GAME_LAYER, 50, 180)->frames.total, 600);
}

static void a_late_row_counts_if_it_was_shown_before_the_first_present(void **state)
{
    struct bench *bench = with_timeline(state);
    struct source_frame frame = source_frame_unknown(SOURCE_LATENCY);

    frame.layer = bytes_of_text(GAME_LAYER);
    for (int number = 0; number < 100; number++) {
        frame.present_ns = at(20 * number);
        event_emit_frame(report_sink(bench->report), &frame);
    }
    rows_of_present(bench, GAME_LAYER, -10);
    rows_of_present(bench, GAME_LAYER, 0);
    finish(bench);
    assert_int_equal(bench->report->result->whole.frames.total, 101);
}

static void presents_long_after_their_rows_are_repeats(void **state)
{
    assert_int_equal(play(state, GAME_LAYER, 1, -120)->frames.total, 600);
}

static void an_ordinary_windows_presents_are_repeats(void **state)
{
    assert_int_equal(play(state, WINDOW_LAYER, 1, 20)->frames.total, 600);
}

static void a_row_does_not_hide_a_game_that_draws_on_its_window(void **state)
{
    assert_int_equal(play(state, WINDOW_LAYER, 400, 0)->frames.total, 600 - 32); /* Those prove it to be one. */
}

static void an_interaction_counts_its_frames_and_a_cancelled_one_is_left_out(void **state)
{
    struct bench *bench = with_timeline(state);
    struct interaction interaction;
    struct error err;

    mark(bench, 0, APP, "S|10|J<SCROLL>|1");
    mark(bench, 0, APP, "I|10|J<SCROLL>#FT#beginVsync#2");
    for (int token = 1; token <= 6; token++)
        timeline_frame(bench, token, 16 * token, 16 * token + 10, token % 2 ? JANK_APP_DEADLINE : JANK_NONE);
    mark(bench, 130, APP, "N|10|J<SCROLL>|FT#endVsync#5");
    mark(bench, 130, APP, "F|10|J<SCROLL>|1");
    mark(bench, 150, APP, "N|10|J<SCROLL>|FT#MissedSFCallback#4");
    mark(bench, 150, APP, "C|10|J<SCROLL>#totalFrames|3");
    mark(bench, 200, APP, "S|10|J<FLING>|2");
    mark(bench, 250, APP, "N|10|J<FLING>|FT#cancel#17");
    mark(bench, 250, APP, "F|10|J<FLING>|2");
    finish(bench);
    assert_int_equal(interactions_count(bench->report->interactions), 1);
    assert_int_equal(interactions_get(bench->report->interactions, 0, &interaction, &err), 0);
    assert_int_equal(interaction.end_ns - interaction.start_ns, 130 * NS_PER_MS);
    assert_true(interaction.frames == 4 && interaction.missed == 2);
    assert_true(interaction.reported_frames == 3 && interaction.missed_sf_callbacks == 1);
}

static void slices_that_never_end_reach_a_bound_that_is_counted(void **state)
{
    struct bench *bench = *state;

    for (int i = 0; i < 8200; i++)
        mark(bench, i, APP, "B|10|open");
    mark(bench, 9000, APP, "E");
    finish(bench);
    assert_int_equal(losses_get(&bench->report->result->losses, LOSS_OPEN_SLICES_EVICTED), 8);
    assert_int_equal(tracker_totals(assembler_tracker(bench->report->assembler))->slices.count, 1);
}

static void a_package_is_taken_only_from_an_apps_own_layer(void **state)
{
    (void)state;
    assert_true(bytes_is(layer_package(bytes_of_text("TX - com.a.b/com.a.b.Main#1")), "com.a.b"));
    assert_true(bytes_is(layer_package(bytes_of_text("1f SurfaceView[com.a_b/.Game](BLAST)#3")), "com.a_b"));
    assert_int_equal(layer_package(bytes_of_text("TX - Surface(name=f8 com.a/com.a.M)/@0x8b - leash")).size, 0);
    assert_int_equal(layer_package(bytes_of_text("TX - StatusBar#2")).size, 0);
}

#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void gauges_near_an_unexplained_frame_are_evidence_and_no_cause(void **state)
{
    struct bench *bench = *state;
    const struct event_sink sink = report_sink(bench->report);
    struct source_frame frame = source_frame_unknown(SOURCE_SIGNPOSTS);

    event_emit_source(sink, SOURCE_SIGNPOSTS);
    event_emit_gauge(sink, at(0), GAUGE_GPU_DEVICE, 97);
    event_emit_gauge(sink, at(0), GAUGE_APP_BUSIEST_THREAD_PERCENT, 88);
    event_emit_fact(sink, at(0), FACT_APP_BUSIEST_THREADS, bytes_of_text("UnityMain, Worker"));
    event_emit_gauge(sink, at(0), GAUGE_THERMAL_STATUS, 3);
    frame.verdict = VERDICT_MISSED;
    for (int64_t second = 1; second <= 21; second += 10) {
        frame.present_ns = at(1000 * (double)second);
        event_emit_frame(sink, &frame);
    }
    finish(bench);
    assert_int_equal(bench->frames[0].cause.cause, CAUSE_UNKNOWN);
    assert_string_equal(bench->frames[0].cause.culprit,
                        "its signposts do not tell; meanwhile GPU 97% busy, thread UnityMain at 88%, heat severe");
    assert_string_equal(bench->frames[1].cause.culprit, "its signposts do not tell; meanwhile heat severe");
    assert_string_equal(bench->frames[2].cause.culprit, "its signposts do not tell");
}

static void an_expired_transaction_gets_the_deadline_that_a_later_layer_brings(void **state)
{
    struct bench *bench = *state;
    struct timeline_row row = {.is_actual = true,
                               .pid = APP + 1,
                               .jank_type = JANK_NONE,
                               .prediction_type = 2, /* Expired. */
                               .severity = UNKNOWN,
                               .token = 1,
                               .display_token = 1001,
                               .start_ns = at(118),
                               .end_ns = at(120)};

    timeline_frame(bench, 1, 100, 110, JANK_NONE);
    send(bench, 120, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
    row.is_actual = false;
    row.start_ns = at(100);
    row.end_ns = at(116);
    send(bench, 116, 0, (struct event){.type = EVENT_TIMELINE, .timeline = row});
    finish(bench);
    assert_int_equal(bench->report->result->whole.frames.overrun_positive, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(an_expired_transaction_gets_the_deadline_that_a_later_layer_brings),
        BENCH_TEST(gauges_near_an_unexplained_frame_are_evidence_and_no_cause),
        BENCH_TEST(a_binder_wait_is_measured_and_names_its_server),
        BENCH_TEST(what_kept_the_thread_from_starting_the_frame_is_its_cause),
        BENCH_TEST(slices_alone_tell_the_stage_and_a_frame_that_began_late),
        BENCH_TEST(a_frame_waits_for_the_stage_that_is_being_fetched),
        BENCH_TEST(a_wait_is_followed_through_servers_and_owners),
        BENCH_TEST(a_deadlock_ends_after_three_hops),
        BENCH_TEST(shader_compilation_is_called_that_and_gets_its_share_of_the_time),
        BENCH_TEST(frames_that_wait_together_lose_that_time_once),
        BENCH_TEST(a_cause_is_named_only_for_a_real_share_and_says_what_is_left),
        BENCH_TEST(a_late_frame_after_a_still_spell_is_a_jank),
        BENCH_TEST(a_wait_for_a_cpu_names_who_had_it),
        BENCH_TEST(a_frame_drawn_under_its_resynced_token_keeps_its_main_thread),
        BENCH_TEST(no_cause_is_made_up_across_a_gap),
        BENCH_TEST(a_frame_waits_for_its_process_name_but_not_for_ever),
        BENCH_TEST(a_reused_pid_does_not_keep_the_name_of_a_process_that_is_gone),
        BENCH_TEST(only_a_windows_first_second_opens_it),
        BENCH_TEST(slices_are_judged_against_the_measured_period),
        BENCH_TEST(without_layers_a_new_app_in_front_opens_a_window),
        BENCH_TEST(without_draw_frames_a_do_frames_own_slices_show_whether_it_drew),
        BENCH_TEST(do_frames_that_drew_nothing_stay_out_of_the_missed_share),
        BENCH_TEST(do_frames_that_show_nothing_of_themselves_are_kept),
        BENCH_TEST(one_timeline_row_takes_the_place_of_one_present),
        BENCH_TEST(rows_that_follow_their_presents_are_counted_once),
        BENCH_TEST(rows_long_after_their_presents_are_repeats),
        BENCH_TEST(a_late_row_counts_if_it_was_shown_before_the_first_present),
        BENCH_TEST(presents_long_after_their_rows_are_repeats),
        BENCH_TEST(an_ordinary_windows_presents_are_repeats),
        BENCH_TEST(a_row_does_not_hide_a_game_that_draws_on_its_window),
        BENCH_TEST(an_interaction_counts_its_frames_and_a_cancelled_one_is_left_out),
        BENCH_TEST(slices_that_never_end_reach_a_bound_that_is_counted),
        cmocka_unit_test(a_package_is_taken_only_from_an_apps_own_layer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
