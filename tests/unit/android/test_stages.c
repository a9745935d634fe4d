#include "unit/support/unit.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/android/buffer_stages.h"
#include "capture/android/dumpsys/framestats.h"
#include "capture/android/live/stage_fetch.h"
#include "model/jank.h"

#define MS NS_PER_MS
#define BOOT_NS (100 * NS_PER_S)
#define OLD_HEADER                                                                                                     \
    "Flags,IntendedVsync,HandleInputStart,AnimationStart,PerformTraversalsStart,DrawStart,SyncQueued,SyncStart,"       \
    "IssueDrawCommandsStart,DequeueBufferDuration,QueueBufferDuration,FrameCompleted"
#define NEW_HEADER OLD_HEADER ",SwapBuffersCompleted,GpuCompleted,FrameDeadline,FrameTimelineVsyncId"

enum { APP = 4100, FRAMES_MAX = 16384, RING = 120 };
enum part { BUSY, INPUT, ANIMATION, LAYOUT, DRAW, SYNC_WAIT, UPLOAD, RENDER, DEQUEUE, QUEUE, GPU, PARTS };

/* Each part takes half a millisecond, and the `slow` one `extra_ns` more. */
struct drawn {
    int64_t vsync_ns;
    enum part slow;
    int64_t extra_ns;
};

static int64_t end_of(const struct drawn *frame)
{
    return frame->vsync_ns + PARTS * MS / 2 + frame->extra_ns;
}

static void put_row(struct buffer *dump, const struct drawn *frame, int64_t token, bool is_new)
{
    int64_t took_ns[PARTS];
    int64_t at_ns = frame->vsync_ns;

    buffer_printf(dump, "0,%" PRId64, at_ns);
    for (enum part part = 0; part < PARTS; part++) {
        took_ns[part] = MS / 2 + (part == frame->slow ? frame->extra_ns : 0);
        at_ns += took_ns[part];
        if (part <= UPLOAD)
            buffer_printf(dump, ",%" PRId64, at_ns);
    }
    buffer_printf(dump, ",%" PRId64 ",%" PRId64 ",%" PRId64, took_ns[DEQUEUE], took_ns[QUEUE],
                  is_new ? at_ns : at_ns - took_ns[GPU]);
    if (is_new)
        buffer_printf(dump, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, at_ns - took_ns[GPU], at_ns,
                      frame->vsync_ns + 8 * MS, token);
    buffer_printf(dump, "\n");
}

static void put_dump(struct buffer *dump, const struct drawn *frames, size_t from, size_t to, bool is_new)
{
    buffer_printf(dump, "** Graphics info for pid 4100 [a] **\n---PROFILEDATA---\n%s\n",
                  is_new ? NEW_HEADER : OLD_HEADER);
    for (size_t i = from; i < to; i++)
        put_row(dump, &frames[i], (int64_t)i + 1, is_new);
    buffer_printf(dump, "---PROFILEDATA---\n");
}

static void keep_sentence(void *sentence, const struct event *event)
{
    if (event->type != EVENT_FRAME || event->frame.verdict != VERDICT_MISSED)
        return;
    const struct explanation explanation = explanation_of_stage(&event->frame.stage);

    explanation_sentence(&explanation, sentence);
    if (explanation.cause == CAUSE_NONE)
        text_copy(sentence, CAUSE_SENTENCE_MAX, "none");
}

/* Of the dump's last late row; "" if it has none. */
static void assert_dump_says(struct bytes dump, const char *expected)
{
    char sentence[CAUSE_SENTENCE_MAX] = "";
    struct framestats *decoder = framestats_new((struct event_sink){keep_sentence, sentence});

    framestats_set_refresh(decoder, 8 * MS);
    framestats_feed(decoder, dump);
    framestats_end_poll(decoder);
    framestats_free(decoder);
    assert_string_equal(sentence, expected);
}

static void assert_frames_say(const struct drawn *frames, size_t count, bool is_new, const char *expected)
{
    struct buffer dump = {.limit = MIB};

    put_dump(&dump, frames, 0, count, is_new);
    assert_dump_says(buffer_bytes(&dump), expected);
    buffer_done(&dump);
}

static void each_part_of_a_row_has_its_stage_even_in_a_dumps_first_row(void **state)
{
    static const char *const said[PARTS][2] = {
        [BUSY] = {"other work on the main thread took 40.5 ms, usually 0.5 ms"},
        [INPUT] = {"input took 40.5 ms, usually 0.5 ms"},
        [ANIMATION] = {"animation took 40.5 ms, usually 0.5 ms"},
        [LAYOUT] = {"layout took 40.5 ms, usually 0.5 ms"},
        [DRAW] = {"draw took 40.5 ms, usually 0.5 ms"},
        [SYNC_WAIT] = {"render thread worked 41.0 ms, usually 1.0 ms", ""},
        [UPLOAD] = {"upload took 40.5 ms, usually 0.5 ms"},
        [RENDER] = {"render thread worked 41.0 ms, usually 1.0 ms", "render thread worked 40.5 ms, usually 0.5 ms"},
        [DEQUEUE] = {"waited 40.5 ms for a free buffer, usually 0.5 ms"},
        [QUEUE] = {"waited 41.0 ms for the GPU, usually 1.0 ms", "waited 40.5 ms for the GPU, usually 0.5 ms"},
        [GPU] = {"waited 41.0 ms for the GPU, usually 1.0 ms", ""},
    };

    (void)state;
    for (enum part part = 0; part < PARTS; part++) {
        const struct drawn frames[] = {{BOOT_NS, part, 40 * MS}, {.vsync_ns = BOOT_NS + 48 * MS}};

        assert_frames_say(frames, 2, true, said[part][0]);
        assert_frames_say(frames, 2, false, said[part][said[part][1] != NULL]);
    }
}

static void the_stage_that_grew_wins_over_the_longest(void **state)
{
    (void)state;
    assert_dump_says(bytes_of_text(OLD_HEADER "\n"
                                              "0,1000000000,1000000000,1000000000,1000000000,1000500000,1006500000,"
                                              "1006500000,1006500000,0,0,1007000000\n"
                                              "0,1008000000,1008000000,1008000000,1008000000,1012000000,1018000000,"
                                              "1018000000,1018000000,0,0,1018500000\n"),
                     "layout took 4.0 ms, usually 0.5 ms");
    assert_frames_say(&(struct drawn){BOOT_NS, DRAW, 40 * MS}, 1, true, "draw took 40.5 ms");
}

static void a_wait_behind_the_frame_before_has_that_frames_stage(void **state)
{
    const struct drawn frames[] = {
        {.vsync_ns = BOOT_NS}, {BOOT_NS + 8 * MS, DEQUEUE, 40 * MS}, {BOOT_NS + 16 * MS, SYNC_WAIT, 34 * MS}};

    (void)state;
    assert_frames_say(frames, 3, true, "waited 35.0 ms for a free buffer, usually 0.5 ms");
}

static void time_between_missing_marks_is_not_given_to_another_stage(void **state)
{
    (void)state;
    assert_dump_says(bytes_of_text("IntendedVsync,FrameCompleted\n1000000000,1050000000\n"), "none");
    assert_dump_says(bytes_of_text(OLD_HEADER "\n0,1000000000,1002000000,0,0,1045000000,1046000000,1046000000,"
                                              "1047000000,0,0,1050000000\n"),
                     "none");
}

/* After pictures every 16 ms, each queued 12 ms, ready 9 ms and latched 8 ms before it is shown. */
static enum cause blame_of_next(int64_t queued_ms, int64_t ready_ms, int64_t present_ms)
{
    struct buffer_stages layer = {0};

    for (int64_t at_ns = BOOT_NS - 160 * MS; at_ns <= BOOT_NS; at_ns += 16 * MS) {
        const struct buffer_times times = {at_ns - 12 * MS, at_ns - 9 * MS, at_ns - 8 * MS, at_ns};

        assert_int_equal(buffer_stages_take(&layer, times).stage, CAUSE_NONE);
    }
    const struct buffer_times next = {BOOT_NS + queued_ms * MS, ready_ms ? BOOT_NS + ready_ms * MS : UNKNOWN, UNKNOWN,
                                      BOOT_NS + present_ms * MS};
    return buffer_stages_take(&layer, next).stage;
}

static void a_games_buffer_that_just_misses_its_latch_is_not_the_compositors(void **state)
{
    (void)state;
    assert_int_equal(blame_of_next(4, 7, 32), CAUSE_COMPOSITOR);
    assert_int_equal(blame_of_next(6, 9, 32), CAUSE_APP_WORK);
    assert_int_equal(blame_of_next(4, 9, 32), CAUSE_GPU);
    assert_int_equal(blame_of_next(6, 9, 160), CAUSE_COMPOSITOR);
    assert_int_equal(blame_of_next(12, 15, 24), CAUSE_NONE);       /* The longer interval of a video. */
    assert_int_equal(blame_of_next(2000, 2003, 2016), CAUSE_NONE); /* It may have paused. */
    assert_int_equal(blame_of_next(100, 0, 112), CAUSE_NONE);      /* Its fence is missing. */
}

/* An app that draws without a pause, under reads every half second. */
struct phone {
    struct stage_fetch *fetch;
    int64_t period_ns;
    bool dumps_hurt; /* Each holds up the frame after it. */
    int64_t now_ns;
    int64_t vsync_ns;
    size_t drawn;
    size_t read;
    struct drawn frames[FRAMES_MAX];
    bool is_held;

    uint64_t dumps;
    uint64_t coming;
    uint64_t answers[CAUSE_COUNT];
    uint64_t losses[LOSS_COUNT];
};

static void take_answer(void *context, const struct event *event)
{
    struct phone *phone = context;

    if (event->type == EVENT_LOSS)
        phone->losses[event->loss.kind] += event->loss.count;
    else if (event->stage.is_coming)
        phone->coming++;
    else
        phone->answers[event->stage.grown.stage]++;
}

static struct phone *phone_at(int64_t hz, bool dumps_hurt)
{
    static struct phone phone;

    stage_fetch_free(phone.fetch);
    phone =
        (struct phone){.period_ns = NS_PER_S / hz, .dumps_hurt = dumps_hurt, .now_ns = BOOT_NS, .vsync_ns = BOOT_NS};
    phone.fetch = stage_fetch_new((struct event_sink){take_answer, &phone});
    stage_fetch_switch(phone.fetch, true);
    return &phone;
}

static void answer_script(struct phone *phone, const struct script *script)
{
    struct buffer dump = {.limit = MIB};
    char uptime[32];

    assert_contains(script->line, "dumpsys gfxinfo 4100 framestats");
    put_dump(&dump, phone->frames, phone->drawn - min_size(phone->drawn, RING), phone->drawn, true);
    text_format(uptime, sizeof uptime, "%.2f 1.00\n", (double)phone->now_ns / 1e9 + 0.05);
    stage_fetch_take(phone->fetch, &(struct script_output){{buffer_bytes(&dump), bytes_of_text(uptime)}});
    buffer_done(&dump);
    phone->dumps++;
    phone->is_held = phone->dumps_hurt;
}

/* Every `nth` frame is late in layout; none for 0. */
static void play(struct phone *phone, int64_t seconds, size_t nth)
{
    for (int64_t read = 0; read < 2 * seconds; read++) {
        struct script script = {0};

        for (phone->now_ns += 500 * MS; phone->vsync_ns < phone->now_ns; phone->is_held = false) {
            const bool is_late = phone->is_held || (nth > 0 && phone->drawn % nth == nth - 1);

            phone->frames[phone->drawn++] =
                (struct drawn){phone->vsync_ns, phone->is_held ? SYNC_WAIT : LAYOUT, is_late ? 12 * MS : 0};
            phone->vsync_ns += phone->period_ns * (is_late ? 3 : 1);
        }
        for (; phone->read + 3 < phone->drawn; phone->read++) {
            const struct drawn *frame = &phone->frames[phone->read];

            stage_fetch_see(phone->fetch,
                            &(struct timeline_row){.is_actual = true,
                                                   .is_buffer = true,
                                                   .pid = APP,
                                                   .jank_type = frame->extra_ns ? JANK_APP_DEADLINE : JANK_NONE,
                                                   .token = (int64_t)phone->read + 1,
                                                   .start_ns = frame->vsync_ns,
                                                   .end_ns = end_of(frame)});
        }
        if (stage_fetch_ask(phone->fetch, &script, phone->now_ns))
            answer_script(phone, &script);
    }
}

static void an_app_is_asked_only_after_a_miss_and_before_its_rows_turn_over(void **state)
{
    (void)state;
    for (int64_t hz = 60; hz <= 120; hz += 30) {
        struct phone *phone = phone_at(hz, false);

        play(phone, 10, 0);
        assert_int_equal(phone->dumps, 0);
        play(phone, 20, 7);
        play(phone, 5, 0);
        assert_in_range(phone->dumps, 10, hz == 60 ? 21 : 41);
        assert_in_range(phone->coming, 100, 400);
        assert_int_equal(phone->answers[CAUSE_LAYOUT], phone->coming);
    }
}

static void a_miss_that_a_dump_caused_prompts_no_other_and_is_not_blamed_on_the_app(void **state)
{
    struct phone *phone = phone_at(60, true);

    (void)state;
    play(phone, 1, 40);
    play(phone, 10, 0);
    assert_int_equal(phone->dumps, 1);
    assert_int_equal(phone->answers[CAUSE_LAYOUT], 1);
    assert_int_equal(phone->losses[LOSS_MISSES_DURING_DUMPS], 1);

    /* Lone misses are now not worth one more, but a bad stretch is. */
    play(phone, 20, 200);
    assert_int_equal(phone->dumps, 1);
    assert_in_range(phone->losses[LOSS_STAGES_NOT_FETCHED], 5, 6);
    play(phone, 10, 4);
    play(phone, 5, 0);
    assert_in_range(phone->answers[CAUSE_LAYOUT], 90, 110);
    assert_int_equal(phone->answers[CAUSE_RENDER_THREAD], 0);
    assert_int_equal(phone->losses[LOSS_MISSES_DURING_DUMPS], phone->dumps);
}

static void no_frame_waits_for_an_answer_that_will_not_come(void **state)
{
    struct phone *phone = phone_at(60, false);
    struct script script = {0};
    struct timeline_row row = {.is_actual = true,
                               .is_buffer = true,
                               .pid = APP,
                               .jank_type = JANK_APP_DEADLINE,
                               .start_ns = BOOT_NS,
                               .end_ns = BOOT_NS + 30 * MS};

    (void)state;
    for (row.token = 1; row.token <= WANTED_STAGES_MAX + 10; row.token++)
        stage_fetch_see(phone->fetch, &row);
    assert_int_equal(phone->answers[CAUSE_NONE], 10);
    assert_true(stage_fetch_ask(phone->fetch, &script, BOOT_NS + NS_PER_S));
    stage_fetch_take(phone->fetch, &(struct script_output){0});
    stage_fetch_see(phone->fetch, &row);
    assert_false(stage_fetch_ask(phone->fetch, &script, BOOT_NS + NS_PER_S + 100 * MS));
    stage_fetch_end(phone->fetch);
    row.token++;
    stage_fetch_see(phone->fetch, &row);
    assert_int_equal(phone->coming, WANTED_STAGES_MAX + 11);
    assert_int_equal(phone->answers[CAUSE_NONE], phone->coming);
    assert_int_equal(phone->losses[LOSS_STAGES_NOT_FETCHED], phone->coming);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_of_a_row_has_its_stage_even_in_a_dumps_first_row),
        cmocka_unit_test(the_stage_that_grew_wins_over_the_longest),
        cmocka_unit_test(a_wait_behind_the_frame_before_has_that_frames_stage),
        cmocka_unit_test(time_between_missing_marks_is_not_given_to_another_stage),
        cmocka_unit_test(a_games_buffer_that_just_misses_its_latch_is_not_the_compositors),
        cmocka_unit_test(an_app_is_asked_only_after_a_miss_and_before_its_rows_turn_over),
        cmocka_unit_test(a_miss_that_a_dump_caused_prompts_no_other_and_is_not_blamed_on_the_app),
        cmocka_unit_test(no_frame_waits_for_an_answer_that_will_not_come),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
