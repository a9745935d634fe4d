#include "unit/formats/transcript.h"

#include <inttypes.h>

#include "capture/android/dumpsys/framestats.h"
#include "capture/android/dumpsys/latency.h"

/* Times in these dumps are 10 s and so many milliseconds. */
#define T(ms) "10" #ms "000000"
#define US(ms) "10" #ms "000"
#define PENDING "9223372036854775807"
#define PERIOD "10000000\n"
#define SHOWN(ms) T(ms) "\t" T(ms) "\t1\n"
#define WAITS(ms) T(ms) "\t" PENDING "\t1\n"
#define PRESENT(ms) "frame present=" US(ms) "\n"

static struct poll_report poll_latency(struct latency *latency, const char *dump)
{
    latency_feed(latency, bytes_of_text(dump));
    return latency_end_poll(latency);
}

static void latency_drops_repeats_and_reads_pending_fences_again(void **state)
{
    struct transcript transcript = transcript_new();
    struct latency *latency = latency_new(transcript_sink(&transcript));

    (void)state;
    struct poll_report report = poll_latency(latency, PERIOD "0\t0\t0\n" SHOWN(010) SHOWN(020) WAITS(030));
    assert_transcript(&transcript, PRESENT(010) PRESENT(020));
    assert_int_equal(report.outcome, POLL_ROWS);
    assert_int_equal(report.new_frames, 2);
    assert_int_equal(report.refresh_ns, 10 * NS_PER_MS);
    assert_int_equal(report.pending_ns, 10020 * NS_PER_MS);

    poll_latency(latency, PERIOD SHOWN(020) SHOWN(030) WAITS(040) SHOWN(500));
    assert_transcript(&transcript, PRESENT(030));
    poll_latency(latency, PERIOD SHOWN(040) SHOWN(500) WAITS(510) SHOWN(520));
    assert_transcript(&transcript, PRESENT(040) PRESENT(500));
    report = poll_latency(latency, PERIOD SHOWN(500) WAITS(510) SHOWN(520));
    assert_transcript(&transcript, "loss presents_without_time 1\nframe after-gap present=" US(520) "\n");
    assert_false(is_known(report.pending_ns));
    latency_free(latency);
}

static void latency_polls_without_overlap_are_a_gap(void **state)
{
    struct transcript transcript = transcript_new();
    struct latency *latency = latency_new(transcript_sink(&transcript));

    (void)state;
    poll_latency(latency, PERIOD SHOWN(010) PERIOD SHOWN(020) WAITS(030) PERIOD SHOWN(300) SHOWN(310));
    assert_transcript(&transcript, PRESENT(010) PRESENT(020) "gap poll_gaps from=" US(020) " to=" US(
                                       300) "\n"
                                            "frame after-gap present=" US(300) "\n" PRESENT(310));
    poll_latency(latency, PERIOD SHOWN(001));
    assert_contains(transcript_text(&transcript), "loss rows_out_of_order 1");
    buffer_done(&transcript.text);
    latency_free(latency);
}

static void latency_skips_history_and_tells_what_it_saw(void **state)
{
    struct transcript transcript = transcript_new();
    struct latency *latency = latency_new(transcript_sink(&transcript));

    (void)state;
    assert_int_equal(poll_latency(latency, "Can't find service: SurfaceFlinger\n").outcome, POLL_UNKNOWN_TEXT);
    assert_int_equal(poll_latency(latency, PERIOD).outcome, POLL_NO_TARGET);
    assert_int_equal(poll_latency(latency, PERIOD "\n").outcome, POLL_NO_ROWS); /* An idle layer on Android 16. */
    assert_int_equal(poll_latency(latency, PERIOD "0\t0\t0\n").outcome, POLL_NO_ROWS);
    latency_set_clock(latency, (struct poll_clock){.offset_ns = 100 * NS_PER_MS, .not_before_ns = 10300 * NS_PER_MS});
    poll_latency(latency, PERIOD SHOWN(010));
    poll_latency(latency, PERIOD SHOWN(190) SHOWN(200));
    assert_transcript(&transcript, PRESENT(300));
    latency_free(latency);
}

static void latency_reads_what_a_spreadsheet_saved(void **state)
{
    struct transcript transcript = transcript_new();
    struct latency *latency = latency_new(transcript_sink(&transcript));

    (void)state;
    poll_latency(latency, "10,000,000\t\t\n0,0,0\n1;10.010.000.000;1\n1,10020000000.0,1\n1 1.00300000E+10 1\n"
                          "10040000000\t1.004E+10\t1\n1\t9.22337E+18\t1\n");
    assert_contains(transcript_text(&transcript), PRESENT(010) PRESENT(020) PRESENT(030) "loss unreadable_lines 1");
    buffer_done(&transcript.text);
    latency_free(latency);
}

#define FENCE "---PROFILEDATA---\n"
#define OLD FENCE "Flags,IntendedVsync,SyncQueued,SyncStart,FrameCompleted,\n"
#define ROW(flags, start, end) #flags "," T(start) ",0,0," T(end) ",\n"
#define FRAME(notes, start, end, deadline) "frame " notes " start=" US(start) " end=" US(end) " deadline=" US(deadline)

static struct poll_report poll_framestats(struct framestats *framestats, const char *dump)
{
    framestats_feed(framestats, bytes_of_text(dump));
    return framestats_end_poll(framestats);
}

static void framestats_judges_as_the_phone_does(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    poll_framestats(framestats,
                    OLD ROW(0, 010, 019) ROW(0, 020, 030) "0," T(040) "," T(041) "," T(045) "," T(052) ",\n");
    assert_transcript(&transcript, FRAME("on-time", 010, 019, 020) "\n" FRAME("missed", 020, 030, 030) "\n" FRAME(
                                       "on-time", 040, 052, 050) "\n");

    /* FrameInterval and FrameStartTime are swapped, as in the 23-column layout. */
    const struct poll_report report = poll_framestats(
        framestats, "GpuCompleted;IntendedVsync;FrameDeadline;FrameInterval;FrameStartTime;FrameCompleted\n" T(
                        069) ";" T(050) ";" T(066) ";" T(051) ";8000000;" T(060) "\n");
    assert_transcript(&transcript, FRAME("missed", 050, 069, 066) "\n");
    assert_int_equal(report.refresh_ns, 8 * NS_PER_MS);
    framestats_free(framestats);
}

static void framestats_measures_the_period_of_a_half_rate_app(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    assert_false(is_known(poll_framestats(framestats, OLD ROW(0, 010, 030)).refresh_ns));
    assert_transcript(&transcript, "frame start=" US(010) " end=" US(030) "\n");
    assert_int_equal(poll_framestats(framestats, OLD ROW(0, 010, 030) ROW(0, 042, 062)).refresh_ns, 16 * NS_PER_MS);
    assert_transcript(&transcript, FRAME("missed", 042, 062, 058) "\n");
    framestats_free(framestats);
}

static void framestats_leftovers_in_memory_are_no_times(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    framestats_set_refresh(framestats, 10 * NS_PER_MS);
    poll_framestats(framestats, OLD "0," T(000) ",0,0,72000000000000123,\n" ROW(0, 010, 011));
    assert_transcript(&transcript, FRAME("on-time", 010, 011, 020) "\nloss frames_without_end 1\n");
    framestats_free(framestats);
}

static void framestats_of_a_spinner_are_a_gap_and_not_a_still_screen(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    framestats_set_refresh(framestats, 10 * NS_PER_MS);
    poll_framestats(framestats, OLD ROW(2, 100, 101) ROW(2, 300, 301) ROW(2, 500, 501));
    assert_transcript(&transcript, "");
    poll_framestats(framestats, OLD ROW(2, 500, 501) ROW(2, 700, 701));
    assert_transcript(&transcript, "gap untimed_animations from=" US(100) " to=" US(700) "\n");
    poll_framestats(framestats, OLD ROW(2, 700, 701));
    assert_transcript(&transcript, "");
    poll_framestats(framestats, OLD ROW(2, 700, 701) ROW(2, 800, 801) ROW(0, 900, 901) ROW(2, 910, 911));
    assert_transcript(&transcript, "gap untimed_animations from=" US(700) " to=" US(800) "\n" FRAME(
                                       "after-gap on-time", 900, 901, 910) "\n");
    framestats_free(framestats);
}

static void framestats_rows_that_are_no_frames(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    framestats_set_refresh(framestats, 10 * NS_PER_MS);
    const struct poll_report report = poll_framestats(
        framestats, OLD "0,0,0,0,0,\n0,-1,0,0,-1,\n0," PENDING ",0,0,1,\n" ROW(1, 000, 009) ROW(0, 010, 011)
                        ROW(8, 020, 021) ROW(0, 030, 031) ROW(2, 050, 051) ROW(0, 040, 061) ROW(0, 070, 001));
    assert_transcript(&transcript, FRAME("opens on-time", 010, 011, 020) "\n" FRAME(
                                       "on-time", 030, 031, 040) "\n" FRAME("after-gap missed", 040, 061, 050) "\n");
    assert_int_equal(report.pending_ns, 10070 * NS_PER_MS);

    poll_framestats(framestats,
                    OLD ROW(2, 050, 051) ROW(0, 040, 061) ROW(0, 070, 075) "0," T(080) ",0,0," PENDING ",\n0,1");
    framestats_finish(framestats);
    assert_transcript(
        &transcript,
        FRAME("on-time", 070, 075,
              080) "\n"
                   "loss unreadable_lines 1: the first unreadable line is line 7: 0,1\nloss frames_without_end 1\n");
    assert_int_equal(poll_framestats(framestats, "No process found for: a\n").outcome, POLL_NO_TARGET);
    assert_int_equal(poll_framestats(framestats, "** Graphics info for pid 7 [a] **\n").outcome, POLL_NO_ROWS);
    assert_int_equal(poll_framestats(framestats, "Vendor: 1,2,3,4,5\n").outcome, POLL_UNKNOWN_TEXT);
    assert_transcript(&transcript, "");
    framestats_free(framestats);
}

static void framestats_makes_no_long_frame_of_a_bad_row(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    framestats_set_refresh(framestats, 10 * NS_PER_MS);
    poll_framestats(framestats, OLD ROW(0, 010, 011) "0,1x\n" ROW(0, 030, 031));
    assert_contains(transcript_text(&transcript), FRAME("after-gap on-time", 030, 031, 040));
    buffer_done(&transcript.text);
    framestats_free(framestats);
}

static void a_frame_that_never_finishes_holds_the_watermark_once(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));
    struct latency *latency = latency_new(transcript_sink(&transcript));

    (void)state;
    for (int poll = 0; poll < 2; poll++) {
        assert_int_equal(is_known(poll_framestats(framestats, OLD ROW(0, 070, 001)).pending_ns), poll == 0);
        assert_int_equal(is_known(poll_latency(latency, PERIOD SHOWN(010) WAITS(020)).pending_ns), poll == 0);
    }
    assert_transcript(&transcript, PRESENT(010));
    framestats_free(framestats);
    latency_free(latency);
}

#define APP "** Graphics info for pid 7 [a] **\n"
#define WINDOW(hash) "\ta/a.Main/android.view.ViewRootImpl@" #hash " (visibility=0)\nWindow: a/a.Main\n" OLD

static void framestats_keeps_windows_apart(void **state)
{
    struct transcript transcript = transcript_new();
    struct framestats *framestats = framestats_new(transcript_sink(&transcript));

    (void)state;
    framestats_set_refresh(framestats, 10 * NS_PER_MS);
    framestats_set_clock(framestats, (struct poll_clock){.not_before_ns = 10010 * NS_PER_MS});
    poll_framestats(framestats, APP WINDOW(1) ROW(0, 000, 001) ROW(0, 010, 011) FENCE WINDOW(2) ROW(0, 010, 012) FENCE);
    poll_framestats(framestats, APP WINDOW(2) ROW(0, 010, 012) FENCE WINDOW(1) ROW(0, 500, 501) FENCE);
    assert_transcript(&transcript,
                      FRAME("on-time", 010, 011, 020) " 'a' 'a/a.Main@1'\n" FRAME(
                          "on-time", 010, 012, 020) " 'a' 'a/a.Main@2'\n"
                                                    "gap poll_gaps from=" US(010) " to=" US(500) "\n" FRAME(
                                                        "after-gap on-time", 500, 501, 510) " 'a' 'a/a.Main@1'\n");
    framestats_free(framestats);
}

struct tally {
    uint64_t frames;
    uint64_t gaps;
    uint64_t after_gap;
};

static void count_events(void *context, const struct event *event)
{
    struct tally *tally = context;

    assert_int_not_equal(event->type, EVENT_LOSS);
    tally->frames += event->type == EVENT_FRAME;
    tally->gaps += event->type == EVENT_GAP;
    tally->after_gap += event->type == EVENT_FRAME && event->frame.follows_gap;
}

/* Both dumps show the last 120 frames of a steady stream, polled at random moments. */
static void every_polled_frame_counts_once_and_every_hole_is_a_gap(void **state)
{
    struct tally expected = {0};
    struct tally tallies[2] = {{0}};
    struct framestats *framestats = framestats_new((struct event_sink){count_events, &tallies[0]});
    struct latency *latency = latency_new((struct event_sink){count_events, &tallies[1]});
    uint64_t seed = 4;
    int64_t drawn = 0;

    (void)state;
    for (int poll = 0; poll < 200; poll++) {
        struct buffer rows = {.limit = MIB};
        struct buffer presents = {.limit = MIB};
        const int64_t fresh = (int64_t)random_below(&seed, poll == 0 ? 100 : 150);

        drawn += fresh;
        expected.frames += (uint64_t)min_i64(fresh, 120);
        expected.gaps += fresh > 120;
        buffer_printf(&rows, OLD);
        buffer_printf(&presents, PERIOD);
        for (int64_t frame = max_i64(0, drawn - 120); frame < drawn; frame++) {
            const int64_t time_ns = NS_PER_S + frame * 10 * NS_PER_MS;

            buffer_printf(&rows, "0,%" PRId64 ",0,0,%" PRId64 ",\n", time_ns, time_ns + 1);
            buffer_printf(&presents, "1\t%" PRId64 "\t1\n", time_ns);
        }
        poll_framestats(framestats, (const char *)rows.data);
        poll_latency(latency, (const char *)presents.data);
        buffer_done(&rows);
        buffer_done(&presents);
    }
    expected.after_gap = expected.gaps;
    assert_true(expected.gaps > 10);
    assert_memory_equal(&tallies[0], &expected, sizeof expected);
    assert_memory_equal(&tallies[1], &expected, sizeof expected);
    framestats_free(framestats);
    latency_free(latency);
}

static void check_layers(const char *dump, const char *expected)
{
    static struct layer_list list;
    struct transcript names = transcript_new();

    layer_list_read(&list, "a.game", bytes_of_text(dump));
    for (size_t i = 0; i < list.count; i++)
        buffer_printf(&names.text, "%s\n", list.choices[i].name);
    assert_transcript(&names, expected);
}

static void layers_are_ranked_on_every_release(void **state)
{
    (void)state;
    check_layers("a.game/a.Main#0\r\nBackground for -SurfaceView - a.game/a.Main#0\r\nSurfaceView - a.game/a.Main#0\r\n"
                 "SurfaceView - a.game2/a.Main#0\r\nStatusBar#0",
                 "SurfaceView - a.game/a.Main#0\na.game/a.Main#0\n");
    check_layers(
        "ActivityRecord{1f u0 a.game/.Main t7}#80\n5e2 a.game/a.Main#81\nSurfaceView[a.game/a.Main](BLAST)#99\n"
        "SurfaceView[a.game/a.Main](BLAST)#90\nSurfaceView[a.game/a.Main]#98\nSplash Screen a.game#70\n"
        "a.game/a.Main#82\n",
        "SurfaceView[a.game/a.Main](BLAST)#99\nSurfaceView[a.game/a.Main](BLAST)#90\n"
        "SurfaceView[a.game/a.Main]#98\na.game/a.Main#82\n5e2 a.game/a.Main#81\n");
    check_layers("RequestedLayerState{VRI-a.game/a.Main#5 parentId=4}\n"
                 "RequestedLayerState{3fa SurfaceView[a.game/{x #1 y}](BLAST)#7 parentId=6 z=-2}\n"
                 "RequestedLayerState{Background for 3fa SurfaceView[a.game/a.Main]#8}\n",
                 "3fa SurfaceView[a.game/{x #1 y}](BLAST)#7\nVRI-a.game/a.Main#5\n");
}

static void decode_both(struct pieces *pieces, struct event_sink sink)
{
    struct framestats *framestats = framestats_new(sink);
    struct latency *latency = latency_new(sink);
    const bool is_framestats = framestats_format.recognises(pieces->rest);
    struct bytes piece;

    while (piece_next(pieces, &piece)) {
        if (is_framestats)
            framestats_feed(framestats, piece);
        else
            latency_feed(latency, piece);
    }
    framestats_end_poll(framestats);
    latency_end_poll(latency);
    framestats_free(framestats);
    latency_free(latency);
}

static void any_split_gives_the_same_frames(void **state)
{
    struct buffer framestats = format_fixture("framestats.txt");
    struct buffer latency = format_fixture("latency.txt");

    (void)state;
    assert_any_split_is_the_same(buffer_bytes(&framestats), decode_both);
    assert_any_split_is_the_same(buffer_bytes(&latency), decode_both);
    buffer_done(&framestats);
    buffer_done(&latency);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(latency_drops_repeats_and_reads_pending_fences_again),
        cmocka_unit_test(latency_polls_without_overlap_are_a_gap),
        cmocka_unit_test(latency_skips_history_and_tells_what_it_saw),
        cmocka_unit_test(latency_reads_what_a_spreadsheet_saved),
        cmocka_unit_test(framestats_judges_as_the_phone_does),
        cmocka_unit_test(framestats_measures_the_period_of_a_half_rate_app),
        cmocka_unit_test(framestats_rows_that_are_no_frames),
        cmocka_unit_test(framestats_of_a_spinner_are_a_gap_and_not_a_still_screen),
        cmocka_unit_test(framestats_leftovers_in_memory_are_no_times),
        cmocka_unit_test(framestats_makes_no_long_frame_of_a_bad_row),
        cmocka_unit_test(a_frame_that_never_finishes_holds_the_watermark_once),
        cmocka_unit_test(framestats_keeps_windows_apart),
        cmocka_unit_test(every_polled_frame_counts_once_and_every_hole_is_a_gap),
        cmocka_unit_test(layers_are_ranked_on_every_release),
        cmocka_unit_test(any_split_gives_the_same_frames),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
