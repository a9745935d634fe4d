#include "unit/formats/transcript.h"

#include <stdio.h>

#define SOURCE "source table\n"
#define FRAME_TIMES                                                                                                    \
    SOURCE "frame start=0 present=16667\nframe start=16667 present=1267167\nframe start=1267167 present=1283167\n"
#define PRESENTS SOURCE "frame present=0\nframe present=16000\nframe present=1016000\n"

static void check_with(struct read_options options, const char *text, const char *expected)
{
    struct transcript transcript = transcript_new();

    transcript_read_file(&transcript, bytes_of_text(text), options);
    assert_transcript(&transcript, expected);
}

static void check(const char *text, const char *expected)
{
    check_with((struct read_options){0}, text, expected);
}

static void check_refused(struct read_options options, const char *text, const char *part)
{
    struct transcript transcript = transcript_new();

    transcript_read_file(&transcript, bytes_of_text(text), options);
    assert_contains(transcript_text(&transcript), "error: ");
    assert_contains(transcript_text(&transcript), part);
    buffer_done(&transcript.text);
}

static void frame_times_read_the_same_however_they_are_written(void **state)
{
    static const char *const tables[] = {
        "frame_time_ms\n16.667\n1250.5\n16\n",
        "frame_time_ms\n16,667\n1250,5\n16",
        "\357\273\277Frame times\r\nDevice;P\r\n\r\nN;Frame Time (ms);\r\n1;16,667;\r\n2;1.250,5;\r\n3;16;\r\n;;\r\n",
        "\"note\",\"FTime\"\n\"a, \"\"b\"\"\",\"16.667\"\nc,\"1,250.5\"\nd,16\nAverage,427.7\n",
        "time\tFrameTime\nms\tms\n1\t1.6667E1\n2\t1\302\240250,5\n\ntime\tFrameTime\n3\t16\n",
        "```\n| n | FrameTimeUs |\n|---|---|\n| 1 | 16667 |\n| 2 | 1250500 |\n| 3 | 16000 |\n```\n",
        "n  frame_time_s\n1  0.016667\n2  1.2505\n3  .016\n",
        "frame time [\xc2\xb5s]\n16,667\n1,250,500\n16,000\n",
        "frametime\r16.667 ms\r1.2505 s\r16ms\r",
        "TimeInSeconds,MsBetweenPresents,MsBetweenDisplayChange\n1,9,16.667\n2,9,1250.5\n3,9,16\n",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
        check(tables[i], FRAME_TIMES);
}

static void plain_lists_need_their_unit(void **state)
{
    const struct read_options ms = {.unit_ns = NS_PER_MS};

    (void)state;
    check_refused((struct read_options){0}, "16.667\n1250.5\n16\n", "(the values would fit --unit ms)");
    check_refused((struct read_options){0}, "FrameTime\n16667\n16000\n", "(the values would fit --unit us)");
    check_with(ms, "16.667\n1250.5\n16\n", FRAME_TIMES);
    check_with(ms, "[16.667, 1250.5, 16]\n", FRAME_TIMES);
    check_with(ms, "16.667,1250.5,16", FRAME_TIMES);
    check_with(ms, "16,667 1250,5 16", FRAME_TIMES);
    check("Run 3 (ms)\n16.667\n1250.5\n16\n", FRAME_TIMES);
    check_refused(ms, "0\n16\n1016\n", "--values present-times");
    check_with((struct read_options){NS_PER_MS, VALUES_PRESENT_TIMES}, "0\n16\n1016\n", PRESENTS);
}

static void what_is_unclear_is_refused_by_name(void **state)
{
    const struct read_options none = {0};

    (void)state;
    check_refused(none, "Num,time,FPS\n1,0,60\n2,1000,59\n", "holds FPS readings");
    check_refused(none, "a,b\n1,16.7\n2,16.7\n3,16.6\n", "no column is named");
    check_refused(none, "frame_time_ms\n16\n17\n1,250\n", "line 4 (1,250): the comma may mark decimals or thousands");
    check_refused(none, "frame_time_ms\n.016\n.017\n.016\n.017\n.016\n.017\n.016\n.017\n", "would fit --unit s");
    check_refused(none, "Dear all,\nthe time has come.\n12\nBye\n", "is not a capture that jankd knows");
}

static void present_times_keep_every_digit(void **state)
{
    (void)state;
    check("present_ns\n0\n16000000\n1016000000\n", PRESENTS);
    check("frame,Present time (s)\n1,0\n2,0.016\n3,1.016\n", PRESENTS);
    check("present_ns\n123456789001\n123473455668\n",
          SOURCE "frame present=123456789.001\nframe present=123473455.668\n");
}

static void bad_rows_are_counted_and_never_make_a_long_frame(void **state)
{
    (void)state;
    check("present_ms\n0\n5000\n-1\n5032\n5032\n9223372036854775807\nNaN\n5080\n", SOURCE
          "frame present=5000000\nframe after-gap present=5032000\nframe after-gap present=5080000\n"
          "loss unreadable_lines 1: the first unreadable line is line 8: NaN\nloss rows_without_time 3\n"
          "loss rows_out_of_order 1: present times must rise: rows that repeat a time or go back are left out\n");
    check("n,frame_time_ms\n1,16\n2,\n3,16,7\n4,17\n",
          SOURCE "frame start=0 present=16000\nframe after-gap start=16000 present=33000\n"
                 "loss unreadable_lines 2: the first unreadable line is line 3: 2,\n");
    check("frame_time_ms\n\xef\xbc\x91\n",
          "loss unreadable_lines 1: the first unreadable line is line 2: \xef\xbc\x91\n");
    check("frame_time_ms\n", "");
}

#define TWO_FRAMES SOURCE "frame start=0 present=16000\nframe start=16000 present=33000\n"

static void rows_must_match_the_header(void **state)
{
    static const char *const rows[] = {"2,500,3,4", "2,3", "2,500,x,y", "500"};
    char table[128];
    char expected[256];

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        snprintf(table, sizeof table, "n,frame_time_ms,gpu\n1,16,3\n%s\n3,17,\n", rows[i]);
        snprintf(expected, sizeof expected,
                 SOURCE "frame start=0 present=16000\nframe after-gap start=16000 present=33000\n"
                        "loss unreadable_lines 1: the first unreadable line is line 3: %s\n",
                 rows[i]);
        check(table, expected);
    }
    check("n,frame_time_ms,note\n1,16,first\n2,17\n", TWO_FRAMES);
    check("n,frame_time_ms\n1,16\nframe_time_ms,n\n17,2\n", TWO_FRAMES);
    check("EVENTS,FrameTime,GameThreadTime\n,16,9\nmax,17,9,4\n,,\n[platform],1,[config],Test\n",
          SOURCE "frame start=0 present=16000\n"
                 "frame start=16000 present=33000\n");
    check("GameThreadTime,FrameTime,EVENTS\n9,16,\n9,17,\nAndroid,1,[HasHeaderRowAtEnd]\n",
          SOURCE "frame start=0 present=16000\nframe start=16000 present=33000\n");
    check_refused((struct read_options){0}, "frame_time_ms\n16\nframe_time_us\n17000\n", "line 3 (frame_time_us)");
}

#define EIGHT(row) row row row row row row row row

static size_t count_in(const char *table, const char *part)
{
    struct transcript transcript = transcript_new();
    size_t count = 0;

    transcript_read_file(&transcript, bytes_of_text(table), (struct read_options){0});
    for (const char *at = transcript_text(&transcript); (at = strstr(at, part)); at++)
        count++;
    buffer_done(&transcript.text);
    return count;
}

static void totals_and_footers_are_no_frames(void **state)
{
    (void)state;
    check("n,frame_time_ms\n1,16\n2,17\n,33\n", TWO_FRAMES);
    check("n,frame_time_ms\n1,16\n2,17\n\nFrames,2\np99,17\nMax,17\n", TWO_FRAMES);
    check("n,frame_time_ms\n1,16\nTotal,16\n2,17\nTotal,17\n", TWO_FRAMES);
    check("scene,frame_time_ms\nmenu,16\nboss,17\nMin,16\nMax,17\n", TWO_FRAMES);
    assert_int_equal(count_in("frame_time_ms\n" EIGHT("16\n") "128\n", "frame start"), 8);
    assert_int_equal(count_in("frame_time_ms\n" EIGHT("16\n") "128\n", "loss unreadable_lines 1"), 1);
    assert_int_equal(count_in("n,frame_time_ms\n" EIGHT("7,16\n") "8,128\n", "frame start"), 9);
}

static void a_word_for_totals_may_be_a_frames_text(void **state)
{
    (void)state;
    check("quality,frame_time_ms\nmax,16\nmax,17\n", TWO_FRAMES);
    assert_int_equal(count_in("quality,frame_time_ms\nlow,16\nlow,16\nmax,500\n", "frame start"), 3);
    check("quality,frame_time_ms\nmin,16\nlow,17\n", TWO_FRAMES);
    assert_int_equal(count_in("quality,frame_time_ms\nlow,16\nmax,500\nlow,16\nmax,16\n", "frame start"), 4);
    assert_int_equal(count_in("quality,frame_time_ms\nlow,16\nmax,500\nmax,16\nAverage,177\n", "frame start"), 3);
}

static void each_process_has_its_own_frames(void **state)
{
    (void)state;
    check("app,present_ms\na,10\nb,10\na,30\nb,20\n", SOURCE
          "frame present=10000 'a'\nframe present=10000 'b'\nframe present=30000 'a'\nframe present=20000 'b'\n");
    check("Application,TimeInMs,MsBetweenPresents\na,520,20\na,540,20\nb,545,10\na,560,20\na,580,20\n",
          SOURCE "frame start=0 present=20000 'a'\nframe start=20000 present=40000 'a'\n"
                 "frame start=35000 present=45000 'b'\nframe start=40000 present=60000 'a'\n"
                 "frame start=60000 present=80000 'a'\n");
}

static void a_dropped_frame_has_no_present_and_its_time_goes_to_the_next(void **state)
{
    static const char *const tables[] = {
        "MsBetweenPresents,MsBetweenDisplayChange\n16,16\n8,NA\n9,17\n",
        "Dropped,msBetweenPresents,msBetweenDisplayChange\n0,16,16\n1,8,0.000\n0,9,17\n",
        "Dropped,MsBetweenPresents\n0,16\n1,8\n0,9\n",
        "FrameTime,DisplayedTime,SwapChainAddress\n16,17,\n8,NA,\n9,17,\n",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
        check(tables[i], SOURCE "frame start=0 present=16000\nframe start=16000\nframe start=16000 present=33000\n");
}

static void times_are_checked_against_the_tables_clock(void **state)
{
    static const char *const readings[] = {
        "time_s,frame_time_ms,fps\n1,16.7,60\n2,16.7,60\n3,16.7,60\n4,16.7,60\n",
        "elapsed,frametime\n1700000000100,16\n1700000000200,17\n1700000000300,16\n1700000000400,16\n",
        ("Time,FPS,FTime\n2026-05-03 09:59:58,60,16.7\n2026-05-03 "
         "09:59:59,60,16.7\n10:00:00,60,16.7\n10:00:01,60,16.7\n"),
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(readings); i++) {
        check_refused((struct read_options){0}, readings[i], "holds readings");
        check_refused((struct read_options){NS_PER_US, VALUES_PRESENT_TIMES}, readings[i],
                      i < 2 ? "holds readings" : "no column is named"); /* Dates are no present times. */
    }
    assert_int_equal(count_in("frametime,cpu_load,elapsed\n16000,9,0\n17000,9,17000000\n16000,9,33000000\n"
                              "16000,9,49000000\n",
                              "frame start=49000 present=65000"),
                     1);
    assert_int_equal(count_in("time,frame_time_ms\n" EIGHT("1,125\n") EIGHT("2,125\n") EIGHT("3,125\n")
                                  EIGHT("4,125\n"),
                              "frame start"),
                     32);
    check("time_ms,frame_time_ms\n16,16\n32,16\n48,16\n2048,16\n",
          SOURCE "frame start=0 present=16000\nframe start=16000 present=32000\nframe start=32000 present=48000\n"
                 "frame after-gap start=2032000 present=2048000\nloss rows_missing 1: the table's clock jumps further "
                 "than its frame times explain: rows are missing there\n");
}

/* The transcript checks that every time is valid, and the sanitizers the rest. */
static void damage_gives_valid_frames_or_an_error(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 300; round++) {
        struct buffer table = format_fixture("frame-times.csv");
        struct transcript transcript = transcript_new();
        uint64_t seed = round;

        for (size_t left = 1 + random_below(&seed, 6); left > 0; left--)
            table.data[random_below(&seed, table.size)] = (uint8_t) ",.;\"e9-\n 0"[random_below(&seed, 10)];
        transcript_read_file(&transcript, buffer_bytes(&table), (struct read_options){0});
        assert_true(transcript.text.size > 0);
        buffer_done(&transcript.text);
        buffer_done(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_times_read_the_same_however_they_are_written),
        cmocka_unit_test(plain_lists_need_their_unit),
        cmocka_unit_test(what_is_unclear_is_refused_by_name),
        cmocka_unit_test(present_times_keep_every_digit),
        cmocka_unit_test(bad_rows_are_counted_and_never_make_a_long_frame),
        cmocka_unit_test(rows_must_match_the_header),
        cmocka_unit_test(totals_and_footers_are_no_frames),
        cmocka_unit_test(a_word_for_totals_may_be_a_frames_text),
        cmocka_unit_test(each_process_has_its_own_frames),
        cmocka_unit_test(a_dropped_frame_has_no_present_and_its_time_goes_to_the_next),
        cmocka_unit_test(times_are_checked_against_the_tables_clock),
        cmocka_unit_test(damage_gives_valid_frames_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
