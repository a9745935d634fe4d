#include "unit/support/unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "capture/android/live/app_watch.h"

#define APP "a.game"
#define LAYER "SurfaceView[a.game/a.Main](BLAST)#7"

/* Times are milliseconds on the boot clock. */
enum { START_MS = 10000, READ_MS = 500, WATERMARK_MS = 1750, PID = 41, TEXT_MAX = 2048 };

struct phone {
    struct app_watch watch;
    int64_t now_ms;
    int64_t wall_ms; /* At boot. */
    int64_t clear_ms;
    char told[TEXT_MAX]; /* Each incident as it begins and as it is over, and each fact. */
    int64_t lasting_since_ns;
    int64_t death_since_ns;
    int64_t polled_ns;

    char log[TEXT_MAX];
    const char *exits;
    const char *votes;
    int64_t touched_ms;
    int64_t audio_takes_ms;
    bool has_no_log, has_no_layer, has_decoder, is_paused, draws_on_demand;
    int dear_commands;
};

#define APPEND(text, ...) snprintf((text) + strlen(text), TEXT_MAX - strlen(text), __VA_ARGS__)

static void take_event(void *context, const struct event *event)
{
    struct phone *phone = context;
    const int64_t time_ms = event->time_ns / NS_PER_MS;

    if (event->type == EVENT_FACT)
        APPEND(phone->told, "wants %.*s\n", (int)event->fact.value.size, (const char *)event->fact.value.data);
    if (event->type != EVENT_INCIDENT)
        return;
    const struct incident *incident = event->incident;
    if (incident->kind == INCIDENT_NONE) {
        phone->clear_ms = time_ms;
    } else if (!incident_is(incident->kind, LASTS)) {
        assert_true(time_ms >= phone->clear_ms);
        phone->death_since_ns = incident->since_ns;
        APPEND(phone->told, "%s %d at %" PRId64 "\n", incident_kinds[incident->kind].name, incident->pid, time_ms);
    } else {
        if (incident->since_ns != phone->lasting_since_ns) {
            assert_true(incident->since_ns / NS_PER_MS >= phone->clear_ms);
            APPEND(phone->told, "%s from %" PRId64 "\n", incident_kinds[incident->kind].name,
                   incident->since_ns / NS_PER_MS);
        }
        if (incident->is_over)
            APPEND(phone->told, "over at %" PRId64 "\n", time_ms);
        phone->lasting_since_ns = incident->since_ns;
    }
}

static struct phone *new_phone(void)
{
    static struct phone phone;

    phone =
        (struct phone){.now_ms = START_MS, .wall_ms = 1700000000000, .polled_ns = UNKNOWN, .exits = "", .votes = ""};
    app_watch_init(&phone.watch, (struct event_sink){take_event, &phone}, true, START_MS * NS_PER_MS);
    app_log_saw_in_front(&phone.watch.log, bytes_of_text(APP), PID, START_MS * NS_PER_MS);
    return &phone;
}

static void log_at(struct phone *phone, int64_t time_ms, const char *entry)
{
    time_ms += phone->wall_ms;
    APPEND(phone->log, "%" PRId64 ".%03d 1 1 I %s\n", time_ms / 1000, (int)(time_ms % 1000), entry);
}

static void answer_input(const struct phone *phone, struct bytes command, char *out)
{
    APPEND(out, "Input Dispatcher State:\nConnections:\n%s",
           bytes_contains(command, "channelName") ? "7: channelName='8c " APP "/a.Main (server)'\n" : "");
    if (phone->touched_ms)
        APPEND(out, "MotionEvent, wait=%" PRId64 "ms\n", phone->now_ms - phone->touched_ms);
}

static void answer(struct phone *phone, struct bytes command, char *out)
{
    const int64_t wall_ms = phone->wall_ms + phone->now_ms;

    out[0] = '\0';
    if (bytes_contains(command, "uptime"))
        APPEND(out, "%" PRId64 ".%03d 1.00\n", phone->now_ms / 1000, (int)(phone->now_ms % 1000));
    else if (bytes_contains(command, "EPOCHREALTIME"))
        APPEND(out, "%" PRId64 ".%03d\n", wall_ms / 1000, (int)(wall_ms % 1000));
    else if (bytes_contains(command, "logcat"))
        APPEND(out, "%s%s", phone->log, phone->has_no_log ? "" : "end-of-log\n");
    else if (bytes_contains(command, "dumpsys input"))
        answer_input(phone, command, out);
    else
        phone->dear_commands++;
    if (bytes_contains(command, "exit-info"))
        APPEND(out, "%s", phone->exits);
    if (bytes_contains(command, "--list"))
        APPEND(out, "StatusBar#1\n%s\n", phone->has_no_layer ? "" : LAYER);
    if (bytes_contains(command, "Uid:"))
        APPEND(out, "Uid:\t10041\n");
    if (bytes_contains(command, "audio")) {
        phone->now_ms += phone->audio_takes_ms;
        APPEND(out, "u/pid:10041/41 state:%s\n", phone->is_paused ? "paused" : "started");
    }
    if (bytes_contains(command, "resource_manager") && phone->has_decoder)
        APPEND(out, "Pid: 41\nnon-secure-codec/video-codec:1\n");
    if (bytes_contains(command, "--hwclayers"))
        APPEND(out, "%s", phone->votes);
}

static int64_t look(struct phone *phone)
{
    static char answers[SCRIPT_COMMANDS_MAX][TEXT_MAX];
    const struct app_scene scene = {APP,
                                    phone->draws_on_demand,
                                    20 * NS_PER_MS,
                                    phone->now_ms * NS_PER_MS,
                                    (phone->now_ms - WATERMARK_MS) * NS_PER_MS,
                                    phone->polled_ns};
    struct script script = {0};
    struct script_output output = {0};

    app_watch_ask(&phone->watch, &script, scene.tick_ns, &scene);
    assert_false(script.overflowed);
    struct bytes rest = bytes_of_text(script.line);
    for (size_t i = 0; i < script.count; i++) {
        const struct bytes from = rest;

        answer(phone, bytes_of(from.data, from.size - (bytes_skip_past(&rest, "--jankd--") ? rest.size : 0)),
               answers[i]);
        output.of[i] = bytes_of_text(answers[i]);
    }
    return app_watch_take(&phone->watch, &output, &scene);
}

/* The surface shows a frame every `frame_ms`, or none. */
static void play(struct phone *phone, int64_t span_ms, int64_t frame_ms)
{
    for (const int64_t until_ms = phone->now_ms + span_ms; phone->now_ms < until_ms;) {
        struct source_frame frame = source_frame_unknown(SOURCE_LATENCY);

        frame.layer = bytes_of_text(LAYER);
        for (int64_t ms = frame_ms; frame_ms > 0 && ms <= READ_MS; ms += frame_ms) {
            frame.present_ns = (phone->now_ms + ms) * NS_PER_MS;
            event_emit_frame(app_watch_sink(&phone->watch), &frame);
        }
        phone->now_ms += READ_MS;
        look(phone);
    }
}

/* One that has presented at the display's rate up to 15000. */
static struct phone *new_game(bool has_decoder)
{
    struct phone *phone = new_phone();

    phone->has_decoder = has_decoder;
    play(phone, 5000, 20);
    assert_string_equal(phone->told, has_decoder ? "wants video\n" : "wants none\n");
    phone->told[0] = '\0';
    return phone;
}

static void assert_told(struct phone *phone, const char *expected)
{
    assert_string_equal(phone->told, expected);
    assert_in_range(phone->now_ms - phone->clear_ms, 0, 1500);
}

static void each_death_is_told_once_and_none_from_before_or_of_a_stranger(void **state)
{
    struct phone *phone = new_phone();

    (void)state;
    log_at(phone, 9990, "am_crash: [40,0,a.game,1,Old,NULL,A.kt,1]");
    log_at(phone, 11000, "am_crash: [77,0,a.service,1,Other,NULL,A.kt,1]");
    log_at(phone, 11100, "am_proc_died: [0,42,a.game:push,900,19]");
    log_at(phone, 11200, "am_crash: [1300,0,a.game,1,Native crash,Aborted,unknown,0]");
    log_at(phone, 11300, "am_proc_died: [0,41,a.game,0,2]");
    log_at(phone, 11400, "am_proc_start: [0,50,10050,a.new,top-activity,{a.new/.Main}]");
    log_at(phone, 11500, "am_crash: [50,0,a.new,1,AtLaunch,NULL,A.kt,1]");
    log_at(phone, 11600, "am_kill : [0,50,a.new,0,crash]");
    log_at(phone, 11700, "am_proc_start: [0,51,10041,a.game,top-activity,{a.game/.Main}]");
    log_at(phone, 12000, "am_anr  : [0,51,a.game,1,Slow]");
    log_at(phone, 13000, "am_kill : [0,51,a.game,0,stop a.game]");
    play(phone, 6000, 0);
    app_log_found_dead(&phone->watch.log, APP, PID, START_MS * NS_PER_MS, phone->now_ms * NS_PER_MS);
    play(phone, 4000, 0);
    assert_told(phone, "native_crash 41 at 11200\ncrash 50 at 11500\nanr 51 at 12000\nasked 51 at 13000\n");
    assert_int_equal(phone->dear_commands, 0);
}

static void a_bare_death_holds_the_all_clear_until_it_is_explained(void **state)
{
    static const char *const cases[][3] = {
        {"0", "ApplicationExitInfo #0: pid=41 reason=3 (LOW_MEMORY) importance=100", "low_memory 41 at 11000\n"},
        {"0", "ApplicationExitInfo #0: pid=41 reason=2 (SIGNALED) status=9", "unknown 41 at 11000\n"},
        {"900", "", "asked 41 at 11000\n"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct phone *phone = new_phone();
        char entry[TEXT_MAX] = "";

        APPEND(entry, "am_proc_died: [0,41,a.game,%s,2]", cases[i][0]);
        log_at(phone, 11000, entry);
        play(phone, 2000, 0);
        phone->exits = cases[i][1];
        play(phone, 3000, 0);
        assert_told(phone, cases[i][2]);
    }
}

static void a_cleared_log_and_a_changed_date_hide_no_death(void **state)
{
    struct phone *phone = new_phone();

    (void)state;
    play(phone, 2000, 0);
    phone->exits = "ApplicationExitInfo #0: pid=41 reason=4 (APP CRASH(EXCEPTION))";
    app_log_found_dead(&phone->watch.log, APP, PID, START_MS * NS_PER_MS, phone->now_ms * NS_PER_MS);
    phone->wall_ms -= 3600000;
    log_at(phone, 12400, "am_crash: [42,0,a.game,1,Error,NULL,A.kt,1]");
    play(phone, 4000, 0);
    assert_contains(phone->told, "crash 41 at 12000\n");
    assert_contains(phone->told, "crash 42 at 12400\n");
}

static void a_run_waits_for_the_poll_that_shows_an_unlogged_death(void **state)
{
    (void)state;
    for (int is_logged = 0; is_logged <= 1; is_logged++) {
        struct phone *phone = new_phone();

        phone->polled_ns = 10500 * NS_PER_MS;
        phone->exits = "ApplicationExitInfo #0: pid=41 reason=4 (APP CRASH(EXCEPTION))";
        play(phone, 2000, 0);
        assert_int_equal(phone->clear_ms, 10500);
        app_log_found_dead(&phone->watch.log, APP, PID, phone->polled_ns, phone->now_ms * NS_PER_MS);
        if (is_logged)
            log_at(phone, 11900, "am_crash: [41,0,a.game,1,Error,NULL,A.kt,1]");
        play(phone, 10000, 0); /* No poll ends again, and that holds nothing up for good. */
        assert_told(phone, is_logged ? "crash 41 at 11900\n" : "crash 41 at 12000\n");
        assert_int_equal(phone->death_since_ns, is_logged ? UNKNOWN : phone->polled_ns);
    }
}

static void without_the_log_there_is_no_all_clear(void **state)
{
    struct phone *phone = new_phone();

    (void)state;
    phone->has_no_log = true;
    play(phone, 5000, 0);
    assert_int_equal(phone->clear_ms, START_MS);
    assert_contains(app_watch_problem(&phone->watch), "event log");
}

static void a_touch_is_looked_at_again_as_it_turns_into_a_hang(void **state)
{
    struct phone *phone = new_phone();

    (void)state;
    play(phone, 2000, 0);
    phone->touched_ms = phone->now_ms;
    phone->now_ms += 400;
    assert_int_equal(look(phone), 300 * NS_PER_MS);
    phone->now_ms += 310;
    look(phone);
    phone->touched_ms = 0;
    play(phone, 2000, 0);
    assert_told(phone, "hang from 12000\nover at 12710\n");
}

static void slice(struct phone *phone, enum event_type type, const char *name)
{
    event_emit(app_watch_sink(&phone->watch), &(struct event){.type = type,
                                                              .tid = PID,
                                                              .time_ns = phone->now_ms * NS_PER_MS,
                                                              .marker = {.pid = PID, .name = bytes_of_text(name)}});
}

static void a_frame_that_does_not_end_is_a_hang_unless_events_were_lost(void **state)
{
    (void)state;
    for (int loses = 0; loses <= 1; loses++) {
        struct phone *phone = new_phone();

        play(phone, 6000, 0);
        slice(phone, EVENT_SLICE_BEGIN, "Choreographer#doFrame");
        slice(phone, EVENT_SLICE_END, "");
        slice(phone, EVENT_SLICE_BEGIN, "Choreographer#doFrame");
        slice(phone, EVENT_SLICE_BEGIN, "input");
        slice(phone, loses ? EVENT_KERNEL_GAP : EVENT_SLICE_END, "");
        play(phone, 4000, 0);
        assert_told(phone, loses ? "" : "hang from 16000\n");
    }
}

static void a_game_freezes_briefly_for_good_or_until_its_user_gives_up(void **state)
{
    struct phone *phone = new_game(false);

    (void)state;
    play(phone, 1000, 0);
    play(phone, 3000, 20);
    assert_told(phone, "freeze from 15000\nover at 16020\n");

    phone = new_game(false);
    play(phone, 5000, 0);
    assert_told(phone, "freeze from 15000\n");

    phone = new_game(false);
    log_at(phone, 16200, "wm_pause_activity: [0,1,a.game/.Main]");
    play(phone, 1500, 0);
    phone->has_no_layer = true;
    play(phone, 3000, 0);
    assert_told(phone, "freeze from 15000\nover at 16200\n");

    phone = new_game(true);
    play(phone, 2000, 0);
    play(phone, 2000, 20);
    assert_told(phone, "freeze from 15000\nover at 17020\n");
}

static void what_the_phone_shows_to_be_a_pause_is_no_freeze(void **state)
{
    enum { PAUSED, DESTROYED, LEFT, SHADE, CRASHED, FLUTTER, GAP, WAYS };

    (void)state;
    for (int round = 0; round < 2 * WAYS; round++) {
        const int way = round / 2;
        struct phone *phone = new_game(way == PAUSED);

        phone->is_paused = way == PAUSED;
        phone->has_no_layer = way == DESTROYED;
        phone->draws_on_demand = way == FLUTTER;
        if (way == LEFT)
            log_at(phone, 15050, "am_pause_activity: [0,1,a.game/.Main]");
        if (way == SHADE)
            log_at(phone, 15010, "input_focus: [Focus leaving 8c a.game/a.Main (server),reason=x]");
        if (way == CRASHED)
            log_at(phone, 16100, "am_crash: [1300,0,a.game,1,Native crash,Aborted,unknown,0]");
        if (way == GAP)
            event_emit_gap(app_watch_sink(&phone->watch), LOSS_POLL_GAPS, UNKNOWN, 15000 * NS_PER_MS);
        play(phone, round % 2 && way != CRASHED ? 1000 : 6000, 0);
        phone->is_paused = phone->has_no_layer = false;
        play(phone, 2000, 20);
        assert_null(strstr(phone->told, "freeze"));
        assert_in_range(phone->now_ms - phone->clear_ms, 0, 1500);
    }
}

static void a_video_that_resumes_while_the_phone_is_asked_did_not_freeze(void **state)
{
    struct phone *phone = new_game(true);

    (void)state;
    phone->now_ms += 1000;
    phone->audio_takes_ms = 400;
    look(phone);
    phone->now_ms -= 400;
    phone->audio_takes_ms = 0;
    play(phone, 3000, 20);
    assert_null(strstr(phone->told, "freeze"));
}

static void the_phone_is_asked_about_a_rate_once_it_has_changed(void **state)
{
    struct phone *phone = new_game(false);

    (void)state;
    phone->dear_commands = 0;
    play(phone, 20000, 20);
    assert_int_equal(phone->dear_commands, 0);
    phone->votes = " " LAYER "\n 0 | DEVICE | 20.00 Hz Default\n";
    play(phone, 20000, 50);
    phone->votes = "";
    play(phone, 20000, 100);
    assert_told(phone, "wants 20\nwants none\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_death_is_told_once_and_none_from_before_or_of_a_stranger),
        cmocka_unit_test(a_bare_death_holds_the_all_clear_until_it_is_explained),
        cmocka_unit_test(a_cleared_log_and_a_changed_date_hide_no_death),
        cmocka_unit_test(a_run_waits_for_the_poll_that_shows_an_unlogged_death),
        cmocka_unit_test(without_the_log_there_is_no_all_clear),
        cmocka_unit_test(a_touch_is_looked_at_again_as_it_turns_into_a_hang),
        cmocka_unit_test(a_frame_that_does_not_end_is_a_hang_unless_events_were_lost),
        cmocka_unit_test(a_game_freezes_briefly_for_good_or_until_its_user_gives_up),
        cmocka_unit_test(what_the_phone_shows_to_be_a_pause_is_no_freeze),
        cmocka_unit_test(a_video_that_resumes_while_the_phone_is_asked_did_not_freeze),
        cmocka_unit_test(the_phone_is_asked_about_a_rate_once_it_has_changed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
