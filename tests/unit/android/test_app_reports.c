#include "unit/support/unit.h"

#include "capture/android/dumpsys/app_reports.h"

#define TEXT(text) bytes_of_text(text)
#define LOGGED "         1700000012.345  1300  1345 I "

static void each_entry_gives_its_kind_process_and_reason(void **state)
{
    static const struct {
        const char *line;
        enum incident_kind kind;
        int32_t pid;
        const char *reason;
    } cases[] = {
        {LOGGED "am_crash: [41,0,a.shop,9527,java.lang.Error,no cart, 2,Cart.kt,42]", INCIDENT_CRASH, 41,
         "java.lang.Error: no cart, 2"},
        {LOGGED "am_crash: [41,0,a.shop,9527,java.lang.Error,NULL,Cart.kt,-2,0]\r", INCIDENT_CRASH, 41,
         "java.lang.Error"},
        {LOGGED "am_crash: [41,10,a.shop,9527,a.Fault,first line, of two", INCIDENT_CRASH, 41,
         "a.Fault: first line, of two"},
        {LOGGED "am_crash: [1300,0,a.shop,9527,Native crash,Aborted,unknown,0,0]", INCIDENT_NATIVE_CRASH, 0, "Aborted"},
        {LOGGED "am_anr  : [0,41,a.shop,9527,Input timed out (a, b)]", INCIDENT_ANR, 41, "Input timed out (a, b)"},
        {LOGGED "am_kill : [0,41,a.shop,0,stop a.shop due to from pid 7,18432]", INCIDENT_ENDED, 41,
         "stop a.shop due to from pid 7"},
        {LOGGED "am_kill : [0,41,a.shop,0,user request after error]", INCIDENT_WATCHDOG, 41,
         "user request after error"},
        {LOGGED "am_kill : [0,41,a.shop,0,a vendor's own]", INCIDENT_DIED, 41, "a vendor's own"},
        {LOGGED "am_proc_died: [0,41,a.shop,0,2]", INCIDENT_DIED, 41, ""},
    };
    struct log_entry entry;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_true(parse_log_entry(TEXT(cases[i].line), &entry));
        assert_int_equal(entry.wall_ms, 1700000012345);
        assert_int_equal(entry.kind, cases[i].kind);
        assert_int_equal(entry.pid, cases[i].pid);
        assert_true(bytes_is(entry.process, "a.shop"));
        assert_string_equal(entry.reason, cases[i].reason);
    }
}

static void what_is_no_incident_is_passed_over(void **state)
{
    static const char *const lines[] = {
        "--------- beginning of events",
        LOGGED "am_crash: second line,Cart.kt,42]",
        LOGGED "am_crash: [1300,0,a.shop,9527,Native crash,Segmentation fault,unknown,0,1]",
        LOGGED "am_proc_start: [0,41,10041,a.shop,service,{a.shop/.Sync}]",
        LOGGED "input_focus: [Focus entering 1f a.shop/a.Main (server),reason=setFocusedWindow]",
        LOGGED "am_wtf  : [0,41,a.shop,9527,Tag,message]",
    };
    struct log_entry entry;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++)
        assert_false(parse_log_entry(TEXT(lines[i]), &entry));
}

static void exit_records_are_read_in_both_layouts(void **state)
{
    const struct bytes dump = TEXT(
        "  ApplicationExitInfo #0:\n   timestamp=2023-11-14 22:13:20.000\n   pid=1\n   realUid=2\n   process=a\n"
        "   reason=3 (LOW_MEMORY)\n   status=0\n   importance=100\n"
        "  ApplicationExitInfo #1:\n   timestamp=x pid=2 realUid=1\n"
        "   process=a reason=3 (LOW_MEMORY) subreason=0 (UNKNOWN) status=0\n   importance=400 pss=1MB\n"
        "  ApplicationExitInfo #2:\n   pid=3\n   process=a reason=1 (EXIT_SELF) subreason=0 (UNKNOWN) status=0\n"
        "  ApplicationExitInfo #3:\n   pid=4\n   process=a reason=1 (EXIT_SELF) subreason=0 (UNKNOWN) status=10\n"
        "  ApplicationExitInfo #4:\n   pid=5\n   process=a reason=2 (SIGNALED) subreason=0 (UNKNOWN) status=9\n"
        "  ApplicationExitInfo #5:\n   pid=6\n   process=a reason=2 (SIGNALED) subreason=0 (UNKNOWN) status=11\n"
        "  ApplicationExitInfo #6:\n   pid=7\n   reason=4 (APP CRASH(EXCEPTION)) subreason=0 (UNKNOWN) status=0\n");
    const enum incident_kind kinds[] = {INCIDENT_LOW_MEMORY, INCIDENT_ENDED,        INCIDENT_ENDED, INCIDENT_DIED,
                                        INCIDENT_DIED,       INCIDENT_NATIVE_CRASH, INCIDENT_CRASH, INCIDENT_DIED};
    char reason[INCIDENT_REASON_MAX];

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        assert_int_equal(parse_exit_info(dump, (int32_t)i + 1, reason), kinds[i]);
    assert_string_equal(reason, "APP CRASH(EXCEPTION)");
    parse_exit_info(dump, 5, reason);
    assert_string_equal(reason, "SIGNALED, status 9");
    assert_true(parse_memory_kill(TEXT("1 I lowmemorykiller: Killing 'a' (41), uid 10041, adj 0\n"), 41));
    assert_false(parse_memory_kill(TEXT("1 I lowmemorykiller: Kill 'a' (410), uid 41, oom_adj 0\n"), 41));
}

#define DISPATCHER "Input Dispatcher State:\n  Connections:\n"
#define WINDOW(name) "    7: channelName='" name " (server)', windowName='x/y', status=NORMAL\n"

static void only_touches_and_keys_that_wait_for_an_app_count(void **state)
{
    struct input_wait wait;

    (void)state;
    assert_true(parse_input_wait(
        TEXT(DISPATCHER WINDOW("4b StatusBar") "MotionEvent, age=9000ms, wait=9000ms\n" WINDOW(
            "8c a.shop/a.Main") "FocusEvent(hasFocus=true), seq=1, age=3000ms, wait=3000ms\n"
                                "KeyEvent, targetFlags=0x00000101, resolvedAction=0, age=812.9ms, wait=812.5ms\n"
                                "MotionEvent, seq=3, age=20ms, wait=20ms\n"
                                "Input Dispatcher State at time of last ANR:\n" WINDOW(
                                    "1 b/c") "MotionEvent, wait=5001ms\n"),
        &wait));
    assert_int_equal(wait.waited_ns, 812 * NS_PER_MS);
    assert_true(wait.is_key && bytes_is(wait.app, "a.shop"));
    assert_true(parse_input_wait(TEXT(DISPATCHER), &wait));
    assert_false(is_known(wait.waited_ns));
    assert_false(parse_input_wait(TEXT("Can't find service: input\n"), &wait));
}

#define PLAYER(type, owner, state) "  ID:15 -- type:android.media." type " -- u/pid:" owner " -- state:" state "\n"
#define CODEC(pid, name) "  Pid: " pid "\n  Name: " name "\n  non-secure-codec/video-codec:[]:1\n"

static void playback_is_that_of_the_app_alone(void **state)
{
    const struct bytes players = TEXT(PLAYER("AudioTrack", "10044/45", "paused") PLAYER(
        "SoundPool", "10044/44", "started") PLAYER("AudioTrack", "10043/43", "started"));
    const struct bytes codecs = TEXT(CODEC("45", "c2.qti.avc.decoder") CODEC(
        "43", "c2.qti.avc.encoder") "  Events logs (most recent at top):\n" CODEC("43", "OMX.decoder"));
    const struct playback video = parse_playback(players, codecs, 10044, 44);
    const struct playback game = parse_playback(players, codecs, 10043, 43);

    (void)state;
    assert_true(video.has_video && !video.is_playing);
    assert_true(!game.has_video && game.is_playing);
}

#define LAYER "SurfaceView[a.very.long.game/a.very.long.game.MainActivity](BLAST)#9"
#define ROW "  rel     -2 |  0 |  DEVICE |  0 |  0  0 1080 2400 |  0.0  0.0 1080.0 2400.0 | "

static void votes_are_read_in_each_release_s_words(void **state)
{
    (void)state;
    assert_int_equal(parse_voted_fps(TEXT(" " LAYER "\n" ROW " 29.97fps  Default [*]\n"), LAYER), 30);
    assert_int_equal(parse_voted_fps(TEXT(" SurfaceView[a.very.long.game/a.very.[...]T)#9\n" ROW "45.00 Hz\n"), LAYER),
                     45);
    assert_int_equal(parse_voted_fps(TEXT(" " LAYER "\n" ROW "   [*]\n SurfaceView[b/c]\n" ROW "30.00\n"), LAYER), 0);
    const struct bytes displays = TEXT("frameRateOverride {uid=101 frameRateHz=60.0} {uid=10 frameRateHz=40.000004} ,");
    assert_int_equal(parse_overridden_fps(displays, 10), 40);
    assert_int_equal(parse_overridden_fps(displays, 1), 0);
}

static void damaged_text_gives_clean_reasons_and_sane_numbers(void **state)
{
    static const char whole[] = LOGGED "am_crash: [41,0,a.shop,9527,a.Error,no cart,Cart.kt,42]\n" DISPATCHER WINDOW(
        "8c a.shop/a.Main") "MotionEvent, wait=812ms\nApplicationExitInfo #0:\n pid=4 reason=2 (SIGNALED) status=9\n";
    uint64_t seed = 5;

    (void)state;
    for (int round = 0; round < 5000; round++) {
        uint8_t text[sizeof whole];
        struct log_entry entry;
        struct input_wait wait;

        memcpy(text, whole, sizeof text);
        random_damage(&seed, text, sizeof text);
        const struct bytes cut = bytes_of(text, random_below(&seed, sizeof text));
        parse_log_entry(cut, &entry);
        parse_exit_info(cut, 4, entry.reason);
        assert_null(strpbrk(entry.reason, "\n\x1b"));
        parse_input_wait(cut, &wait);
        assert_true(!is_known(wait.waited_ns) || is_valid_time(wait.waited_ns));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_entry_gives_its_kind_process_and_reason),
        cmocka_unit_test(what_is_no_incident_is_passed_over),
        cmocka_unit_test(exit_records_are_read_in_both_layouts),
        cmocka_unit_test(only_touches_and_keys_that_wait_for_an_app_count),
        cmocka_unit_test(playback_is_that_of_the_app_alone),
        cmocka_unit_test(votes_are_read_in_each_release_s_words),
        cmocka_unit_test(damaged_text_gives_clean_reasons_and_sane_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
