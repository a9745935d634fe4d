/* From Instruments messages to frames, gaps, watermarks and gauges. */
#include "base/text.h"
#include "unit/ios/fake_instruments.h"
#include "unit/support/unit.h"

#define LIFETIME_FORMAT                                                                                                \
    "100%% %{public, name=display_id}u %{public, signpost.description:end_time}llu "                                   \
    "%{public, signpost.description:begin_time}llu"

#define assert_events(phone, lines) assert_string_equal(fake_take_events(phone), lines)

static const char *finish(struct fake_phone *phone)
{
    ios_decoder_finish(phone->decoder);
    return fake_take_events(phone);
}

static void lifetime_arguments_are_matched_by_name(void **state)
{
    const struct value words = ARRAY_VALUE(TEXT_VALUE("narrative-text"), TEXT_VALUE("100% "));
    const struct value message =
        ARRAY_VALUE(words, NUMBER_PAIR(2), NUMBER_PAIR(continuous_ticks(50)), NUMBER_PAIR(continuous_ticks(20)));
    const struct test_signpost late = {"FrameLifetime", "IOMFBServer.Stalls", "Event", LIFETIME_FORMAT, 1, 7, message};
    const struct test_signpost foreign = {"FrameLifetime", "Other", "Event", LIFETIME_FORMAT, 1, 8, message};

    fake_signpost(*state, &late);
    fake_signpost(*state, &late);
    fake_signpost(*state, &foreign);
    assert_string_equal(finish(*state), "frame 20-50 'Shop' display 2 late\n");
}

static void begin_and_end_rows_make_one_frame(void **state)
{
    const struct value message = ARRAY_VALUE(NUMBER_PAIR(3));
    struct test_signpost row = {"FrameLifetime", "IOMFBServer", "Begin", LIFETIME_FORMAT, 0, 1, message};

    for (; row.identifier <= 2; row.identifier++) {
        row.time = continuous_ticks(10 * row.identifier);
        fake_signpost(*state, &row);
    }
    row.event_type = "End";
    for (row.identifier = 1; row.identifier <= 2; row.identifier++) {
        row.time = continuous_ticks(30 + 10 * row.identifier);
        fake_signpost(*state, &row);
        row.message = (struct value){0};
    }
    assert_string_equal(finish(*state), "frame 10-40 'Shop' display 3\nframe 20-50 'Shop' display 3\n");
}

static void an_update_is_presented_at_its_base_plus_the_low_half(void **state)
{
    const int64_t ms = continuous_ticks(1) - continuous_ticks(0);
    const struct value message = ARRAY_VALUE(NUMBER_PAIR(2 * ms << 32 | 40 * ms), NUMBER_PAIR(0x0504300000000321),
                                             NUMBER_PAIR(continuous_ticks(100)));

    fake_signpost(*state, &(struct test_signpost){"FrameUpdate", "IOMFBServer", "Event",
                                                  "%{name=FrameLifetimeInterval,signpost.generator:begin_end_32b}llu "
                                                  "%{public, name=args1}#llx %{signpost.generator:base_mct}llu",
                                                  1, 0x400000007, message});
    assert_string_equal(finish(*state), "frame 102-140 'Shop' display 4\n");
}

static void unknown_layouts_are_counted_and_never_guessed(void **state)
{
    const struct value time = NUMBER_PAIR(continuous_ticks(50));
    const struct value withheld = ARRAY_VALUE(TEXT_VALUE("private"), INTEGER_VALUE(continuous_ticks(50)));
    const struct test_signpost rows[] = {
        {"FrameLifetime", "IOMFBServer", "Event", "%{name=closed}llu", 1, 1, ARRAY_VALUE(time)},
        {"FrameLifetime", "IOMFBServer", "End", "%{name=closed}llu", continuous_ticks(50), 2, ARRAY_VALUE(time)},
        {"FrameLifetime", "IOMFBServer", "Event", LIFETIME_FORMAT, 1, 3, ARRAY_VALUE(time, time)},
        {"FrameLifetime", "IOMFBServer", "Event", LIFETIME_FORMAT, 1, 4, ARRAY_VALUE(time, withheld, time)},
        {"FrameUpdate", "IOMFBServer", "Event", "%{signpost.generator:base_mct}llu", 1, 5, ARRAY_VALUE(time)}};

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        fake_signpost(*state, &rows[i]);
        assert_events(*state, "signposts_unknown_layout 1\n");
    }
    fake_frame(*state, 50, 60);
    assert_string_equal(finish(*state), "gap -1-60\nframe 55-60 'Shop' display after gap\n");
}

static void a_broken_chain_is_a_gap_and_a_whole_one_is_not(void **state)
{
    const struct value lost =
        DICTIONARY_VALUE(PAIR("status", INTEGER_VALUE(0x88000064)), PAIR("notice", TEXT_VALUE("12 messages lost")));

    fake_frame(*state, 0, 10);
    fake_tap_control(*state, lost);
    fake_frame(*state, 10, 20);
    fake_frame(*state, 80, 90);
    fake_frame(*state, 30, 40);
    assert_string_equal(finish(*state), "signposts_lost_on_phone 12\nframes_out_of_order 1\n"
                                        "frame 5-10 'Shop' display\nframe 15-20 'Shop' display\n"
                                        "gap 20-90\nframe 85-90 'Shop' display after gap\n");
}

static void no_tick_is_older_than_the_capture(void **state)
{
    struct fake_phone *phone = *state;
    const int64_t before_ms = phone->tick_ms;

    fake_system_sample(phone, 100);
    fake_system_sample(phone, 300);
    assert_int_equal(phone->tick_ms, before_ms);
    fake_system_sample(phone, 1000);
    assert_int_equal(phone->tick_ms, 400);
}

static void sample_arrives(struct fake_phone *phone, int64_t ms, int64_t host_ms)
{
    phone->host_ms = host_ms;
    fake_system_sample(phone, ms);
}

static void a_backlog_ticks_with_the_host_times_at_which_it_was_made(void **state)
{
    struct fake_phone *phone = *state;

    for (int64_t ms = 1000; ms <= 4000; ms += 1000)
        sample_arrives(phone, ms, ms + 30);
    for (int64_t ms = 5000; ms <= 40000; ms += 1000) {
        sample_arrives(phone, ms, 40000);
        fake_process_list(phone, 10);
        assert_int_equal(phone->tick_ms, ms - 600);
        assert_in_range(phone->tick_host_ms, phone->tick_ms, phone->tick_ms + 30);
    }
}

static void drift_is_followed_only_while_the_phone_answers_at_once(void **state)
{
    struct fake_phone *phone = *state;

    for (int64_t ms = 1000; ms <= 20000; ms += 1000)
        sample_arrives(phone, ms, ms + ms / 100);
    assert_int_equal(phone->tick_host_ms, phone->tick_ms);
    for (int64_t ms = 21000; ms <= 40000; ms += 1000) {
        sample_arrives(phone, ms, ms + ms / 100);
        fake_process_list(phone, 10);
    }
    assert_in_range(phone->tick_host_ms - phone->tick_ms, 340, 400);
}

static void only_an_advancing_watermark_proves_a_still_screen(void **state)
{
    struct fake_phone *phone = *state;

    fake_frame(phone, 0, 10);
    fake_heartbeat(phone, 500);
    fake_heartbeat(phone, 500);
    fake_system_sample(phone, 3000);
    assert_int_equal(phone->tick_ms, 2400);
    assert_int_equal(phone->complete_ms, 10);
    fake_heartbeat(phone, 3100);
    fake_system_sample(phone, 4000);
    assert_int_equal(phone->complete_ms, 3100);
}

static void a_frame_does_not_vouch_for_a_still_spell_without_heartbeats(void **state)
{
    struct fake_phone *phone = *state;

    fake_frame(phone, 0, 10);
    fake_frame(phone, 10, 10000);
    fake_system_sample(phone, 11000);
    assert_events(phone, "frame 5-10 'Shop' display\nframe 9995-10000 'Shop' display\n");
    assert_int_equal(phone->complete_ms, 10);
    fake_heartbeat(phone, 11000);
    fake_heartbeat(phone, 11500);
    fake_frame(phone, 10000, 12000);
    fake_system_sample(phone, 13000);
    assert_int_equal(phone->complete_ms, 12000);
}

static void a_broken_tap_proves_nothing_until_it_is_replaced(void **state)
{
    struct fake_phone *phone = *state;
    struct buffer trace = {.limit = KIB};

    fake_frame(phone, 0, 10);
    fake_heartbeat(phone, 500);
    trace_op(&trace, 0x7E, 0);
    fake_trace(phone, &trace);
    fake_heartbeat(phone, 1000);
    fake_system_sample(phone, 3000);
    assert_int_equal(phone->complete_ms, 10);
    assert_true(ios_decoder_progress(phone->decoder).needs_new_tap);
    fake_host_opens(phone, CHANNEL_TAP + 100, IOS_ACTIVITY_TAP);
    assert_false(ios_decoder_progress(phone->decoder).needs_new_tap);
    assert_string_equal(finish(phone), "trace_unknown_opcode 1\nframe 5-10 'Shop' display\ngap 10-3000\n");
}

static void a_phone_that_logs_no_frames_falls_back_without_false_zeros(void **state)
{
    struct fake_phone *phone = *state;

    for (int64_t second = 1; second <= 5; second++) {
        fake_gauge(phone, second * 1000, second <= 2 ? 0 : 60);
        fake_heartbeat(phone, second * 1000 + 100);
    }
    assert_int_equal(phone->complete_ms, 2000);
    assert_int_equal(phone->source, SOURCE_SIGNPOSTS);
    fake_take_events(phone);
    fake_gauge(phone, 6000, 59);
    fake_gauge(phone, 6000, 59);
    assert_events(phone, "fps 59 at 6000\ngauge_samples_unusable 1\n");
    assert_int_equal(phone->source, SOURCE_GRAPHICS_GAUGE);
    assert_int_equal(phone->complete_ms, -1);
}

static void a_tap_that_has_shown_nothing_is_not_called_a_source(void **state)
{
    struct fake_phone *phone = *state;

    fake_gauge(phone, 1000, 60);
    assert_int_equal(phone->source, SOURCE_NONE);
    assert_string_equal(finish(phone), "fps 60 at 1000\n");
    assert_int_equal(phone->source, SOURCE_GRAPHICS_GAUGE);
}

static void the_gauge_never_fills_holes_once_frames_flow(void **state)
{
    struct fake_phone *phone = *state;

    fake_frame(phone, 0, 10);
    for (int64_t second = 1; second <= 9; second++) {
        fake_gauge(phone, second * 1000, 60);
        fake_heartbeat(phone, second * 1000 + 100);
    }
    assert_events(phone, "frame 5-10 'Shop' display\n");
    assert_in_range(phone->complete_ms, 10, 2100);
    assert_true(ios_decoder_progress(phone->decoder).frames_are_overdue);
}

static void frames_count_for_an_app_only_while_it_is_confirmed(void **state)
{
    struct fake_phone *phone = *state;

    fake_frame(phone, 0, 100);
    fake_frame(phone, 100, 200);
    fake_frame(phone, 200, 300);
    fake_app_state(phone, 150, 10, "Suspended");
    fake_app_state(phone, 250, 20, "Running");
    fake_system_sample(phone, 1000);
    assert_events(phone, "");
    assert_true(ios_decoder_progress(phone->decoder).needs_process_list);
    fake_process_list(phone, 20);
    assert_events(phone, "frame 95-100 'Shop' display\nforeground_app=none\nframe 195-200 '' display\n"
                         "foreground_app=News\nframe 295-300 'News' display\n");
}

static void a_notification_that_changes_nothing_leaves_no_mark(void **state)
{
    fake_app_state(*state, 50, 10, "Running");
    fake_app_state(*state, 150, 20, "Suspended");
    fake_frame(*state, 0, 100);
    fake_process_list(*state, 10);
    assert_string_equal(finish(*state), "frame 95-100 'Shop' display\n");
}

static void frames_wait_for_a_slow_list_and_their_ticks_keep_their_times(void **state)
{
    struct fake_phone *phone = *state;

    fake_app_state(phone, 50, 20, "Running");
    fake_list_asked(phone);
    phone->host_ms = 100;
    fake_frame(phone, 0, 100);
    for (int64_t ms = 1000; ms <= 5000; ms += 1000)
        sample_arrives(phone, ms, ms);
    fake_app_state(phone, 4000, 40, "Running");
    assert_events(phone, "");
    fake_list_comes(phone, 20, NULL);
    assert_events(phone, "foreground_app=News\nframe 95-100 'News' display\n");
    assert_int_equal(phone->tick_ms, 3400);
    assert_int_equal(phone->tick_host_ms, 3400);
}

static void frames_do_not_wait_for_ever_for_the_process_list(void **state)
{
    struct fake_phone *phone = *state;

    fake_app_state(phone, 50, 10, "Suspended");
    fake_frame(phone, 0, 100);
    sample_arrives(phone, 13000, 13000);
    assert_events(phone, "process_list_late 1\nforeground_app=none\nframe 95-100 '' display\n");
}

static void widgets_and_overlays_are_never_in_front(void **state)
{
    static const char *const others[] = {
        APPS_FOLDER "News.app/PlugIns/Today.appex/Today", "/Applications/InputUI.app/InputUI",
        "/Applications/PosterBoard.app/PosterBoard", "/System/Library/CoreServices/Helper.app/Helper"};
    struct fake_phone *phone = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        const int64_t ms = 10000 * (int64_t)i;

        fake_state_of(phone, ms + 100, 30, "Running", others[i]);
        assert_false(ios_decoder_progress(phone->decoder).needs_process_list);
        fake_app_state(phone, ms + 200, 10, "Suspended");
        fake_list_asked(phone);
        fake_list_comes(phone, 0, others[i]);
        fake_app_state(phone, ms + 300, 10, "Running");
        fake_list_asked(phone);
        fake_list_comes(phone, 10, others[i]);
        fake_system_sample(phone, ms + 1000);
        assert_events(phone, "foreground_app=none\nforeground_app=Shop\n");
    }
}

static void of_several_in_front_an_installed_app_goes_first_and_then_the_latest(void **state)
{
    static const struct {
        const char *other;
        const char *events;
    } cases[] = {{"/Applications/Tamale.app/Tamale", ""}, {APPS_FOLDER "Maps.app/Maps", "foreground_app=Maps\n"}};
    struct fake_phone *phone = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        fake_state_of(phone, 1000 * (int64_t)i + 100, 30, "Running", cases[i].other);
        fake_list_asked(phone);
        fake_list_comes(phone, 10, cases[i].other);
        fake_system_sample(phone, 1000 * (int64_t)i + 1000);
        assert_events(phone, cases[i].events);
    }
}

static void a_list_does_not_undo_what_was_notified_while_it_was_made(void **state)
{
    struct fake_phone *phone = *state;

    fake_list_asked(phone);
    fake_app_state(phone, 150, 10, "Suspended");
    fake_app_state(phone, 250, 20, "Running");
    for (int64_t ms = 100; ms <= 300; ms += 100)
        fake_frame(phone, ms - 100, ms);
    fake_list_comes(phone, 10, NULL);
    assert_true(ios_decoder_progress(phone->decoder).needs_process_list);
    fake_process_list(phone, 20);
    assert_string_equal(finish(phone), "frame 95-100 'Shop' display\nforeground_app=none\nframe 195-200 '' display\n"
                                       "foreground_app=News\nframe 295-300 'News' display\n");
}

static void a_visit_shorter_than_the_list_counts_where_the_phone_says_foreground(void **state)
{
    struct fake_phone *phone = *state;

    fake_app_state(phone, 150, 10, "Background Running");
    fake_app_state(phone, 150, 20, "Foreground Running");
    fake_app_state(phone, 250, 20, "Background Running");
    fake_app_state(phone, 250, 10, "Foreground Running");
    fake_frame(phone, 0, 200);
    fake_process_list(phone, 10);
    fake_system_sample(phone, 1000);
    assert_events(phone, "foreground_app=News\nframe 195-200 'News' display\nforeground_app=Shop\n");
}

static void start_sampling(struct fake_phone *phone)
{
    const struct value names = ARRAY_VALUE(TEXT_VALUE("physFootprint"), TEXT_VALUE("cpuUsage"));

    fake_host_opens(phone, CHANNEL_SYSTEM, IOS_SYSMON_TAP);
    fake_host_calls(phone, CHANNEL_SYSTEM, "setConfig:", DICTIONARY_VALUE(PAIR("procAttrs", names)));
}

static void a_late_sample_keeps_its_time_and_its_app(void **state)
{
    struct fake_phone *phone = *state;

    start_sampling(phone);
    fake_app_state(phone, 1500, 20, "Running");
    fake_process_list(phone, 20);
    fake_heartbeat(phone, 15000);
    fake_heartbeat(phone, 16000);
    fake_take_events(phone);
    fake_system_sample(phone, 1000);
    fake_system_sample(phone, 16000);
    assert_events(phone, "app_memory_bytes 4096 at 1000\napp_cpu_percent 2 at 16000\nNews ran 20 since "
                         "15000\napp_memory_bytes 1 at 16000\n");
    assert_int_equal(phone->tick_ms, 15400);
}

static void a_clock_that_slept_is_found_out_by_asking_the_time(void **state)
{
    struct fake_phone *phone = *state;

    start_sampling(phone);
    fake_heartbeat(phone, 29000);
    fake_heartbeat(phone, 30000);
    fake_host_calls(phone, CHANNEL_INFO, "machTimeInfo", (struct value){0});
    fake_object(phone, CHANNEL_INFO, ARRAY_VALUE(INTEGER_VALUE(absolute_ticks(1000))));
    fake_system_sample(phone, 2000);
    assert_events(phone, "phone_clock_steps 1\napp_memory_bytes 4096 at 31000\n");
}

/* A frame that begins at `ms`; the others are offsets, and the GPU's may be 0 for none. */
static void update(struct fake_phone *phone, int64_t ms, const int64_t phases[4], bool is_late)
{
    const int64_t tick = continuous_ticks(1) - continuous_ticks(0);
    const struct value arguments[] = {
        NUMBER_PAIR(continuous_ticks(ms)), NUMBER_PAIR(10 * tick), NUMBER_PAIR(phases[3] * tick),
        NUMBER_PAIR(phases[0] * tick << 32 | phases[1] * tick), NUMBER_PAIR(phases[2] * tick)};
    char format[256];

    text_format(
        format, sizeof format, "%s%s",
        "%{signpost.generator:base_mct}llu %{name=args2}llx %{name=FrameLifetimeInterval}llu %{name=FrameRender}llu",
        phases[2] ? " %{name=FrameGPUExecute}llu" : "");
    fake_signpost(phone,
                  &(struct test_signpost){"FrameUpdate", is_late ? "IOMFBServer.Stalls" : "IOMFBServer", "Event",
                                          format, 1, ms, value_of_items(VALUE_ARRAY, arguments, phases[2] ? 5 : 4)});
}

static void a_late_update_is_split_into_commit_render_server_gpu_and_display(void **state)
{
    static const struct {
        int64_t phases[4]; /* The pass begins and ends, the GPU ends, and it is shown. */
        const char *stage;
    } cases[] = {{{40, 44, 48, 50}, "app_work 40, usually 10\n"},
                 {{10, 17, 21, 30}, "compositor_cpu 7, usually 4\n"},
                 {{10, 14, 35, 40}, "gpu 21, usually 4\n"},
                 {{10, 14, 18, 40}, "display 22, usually 2\n"},
                 {{10, 15, 0, 40}, ""},
                 {{10, 14, 99, 40}, ""}};
    struct fake_phone *phone = *state;

    update(phone, 0, (int64_t[]){10, 14, 18, 20}, false);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        update(phone, 1000 * (int64_t)i + 100, cases[i].phases, true);
        fake_system_sample(phone, 1000 * (int64_t)i + 1000);
        const char *events = fake_take_events(phone);
        assert_contains(events, " late\n");
        assert_int_equal(strstr(events, "usually") != NULL, cases[i].stage[0] != 0);
        assert_contains(events, cases[i].stage);
    }
}

static void lifetime_with_pass(struct fake_phone *phone, int64_t ms, int64_t pass_seed, int64_t pass_end_ms)
{
    fake_signpost(phone, &(struct test_signpost){"RenderInterval", "WindowServer", "Event",
                                                 "%{signpost.description:begin_time}llu", continuous_ticks(pass_end_ms),
                                                 pass_seed, ARRAY_VALUE(NUMBER_PAIR(continuous_ticks(ms + 10)))});
    fake_signpost(phone,
                  &(struct test_signpost){
                      "FrameLifetime", ms > 0 ? "IOMFBServer.Stalls" : "IOMFBServer", "Event",
                      "%{signpost.description:begin_time}llu %{name=frame_seed}x %{signpost.description:end_time}llu",
                      1, ms,
                      ARRAY_VALUE(NUMBER_PAIR(continuous_ticks(ms)), NUMBER_PAIR(ms + 1),
                                  NUMBER_PAIR(continuous_ticks(pass_end_ms + 6)))});
}

static void a_late_lifetime_is_split_by_the_pass_of_its_own_seed(void **state)
{
    lifetime_with_pass(*state, 0, 1, 14);
    lifetime_with_pass(*state, 100, 101, 144);
    lifetime_with_pass(*state, 200, 999, 244);
    assert_string_equal(finish(*state), "frame 0-20 'Shop' display\nframe 100-150 'Shop' display late\ncompositor_cpu "
                                        "34, usually 4\nframe 200-250 'Shop' display late\n");
}

static void system_samples_are_the_front_apps_and_on_the_frames_clock(void **state)
{
    struct fake_phone *phone = *state;

    start_sampling(phone);
    fake_system_sample(phone, 1000);
    phone->is_shop_unchanged = true;
    fake_system_sample(phone, 2000);
    assert_events(*state, "app_memory_bytes 4096 at 1000\napp_cpu_percent 37.5 at 2000\nShop ran 375 since "
                          "1000\napp_memory_bytes 4096 at 2000\n");
}

static void a_wild_time_does_not_move_the_clock(void **state)
{
    struct fake_phone *phone = *state;

    fake_system_sample(phone, 1000);
    fake_frame(phone, 0, 100000000);
    fake_gauge(phone, 60000, 0);
    fake_system_sample(phone, 100000000);
    assert_events(phone, "signposts_off_clock 1\nfps 0 at 1000\nphone_clock_steps 1\n");
    fake_system_sample(phone, 100001000);
    assert_int_equal(phone->tick_ms, 1400);
}

static void push_gpu_rows(struct fake_phone *phone, int64_t count, const int64_t *cells, size_t cell_count)
{
    struct buffer data = {.limit = KIB};
    const struct value zero = INTEGER_VALUE(0);

    for (size_t i = 0; i < cell_count; i++)
        buffer_append_le(&data, (uint64_t)cells[i], 8);
    const struct value rows = ARRAY_VALUE(INTEGER_VALUE(1), zero, zero, INTEGER_VALUE(count),
                                          value_of_bytes(VALUE_DATA, buffer_bytes(&data)), zero, zero);
    fake_object(phone, -CHANNEL_GPU, rows);
    buffer_done(&data);
}

static void gpu_counters_come_only_from_fresh_rows_that_fit(void **state)
{
    struct fake_phone *phone = *state;
    const struct value zero = INTEGER_VALUE(0);
    const struct value busy = ARRAY_VALUE(TEXT_VALUE("ALU Busy"), zero);
    const struct value depth = ARRAY_VALUE(TEXT_VALUE("Depth"), INTEGER_VALUE(1));
    const struct value fields = ARRAY_VALUE(busy, depth);
    const struct value schema = DICTIONARY_VALUE(INTEGER_VALUE(1), fields);
    const int64_t cells[] = {absolute_ticks(0), 900, 9, absolute_ticks(100), 50, 9, absolute_ticks(600), 350, 0};

    fake_host_opens(phone, CHANNEL_GPU, IOS_GPU);
    fake_host_calls(phone, CHANNEL_GPU, "startCollectingCounters", zero);
    fake_object(phone, -CHANNEL_GPU, ARRAY_VALUE(zero, zero, zero, zero, schema, zero));
    fake_object(phone, -CHANNEL_GPU, ARRAY_VALUE(INTEGER_VALUE(1), INTEGER_VALUE(55)));
    assert_events(phone, "gpu_counters=no-rows\n");
    push_gpu_rows(phone, 3, cells, ARRAY_LENGTH(cells));
    assert_events(phone,
                  "experimental_gpu_alu_busy_per_s 600 at 0\nexperimental_gpu_depth 0 at 0\ngpu_counters=valid\n");
    phone->host_ms = 10001;
    fake_object(phone, -CHANNEL_GPU, ARRAY_VALUE(INTEGER_VALUE(1), INTEGER_VALUE(56)));
    assert_events(phone, "gpu_counters=missing\n");
    push_gpu_rows(phone, 2, cells, ARRAY_LENGTH(cells) - 1);
    assert_string_equal(finish(phone),
                        "gpu_messages_not_decodable 1\ngpu_counters=not-decodable\ngpu_other_messages=[ii] 2\n");
}

static void count_frames(void *context, const struct event *event)
{
    assert_true(!is_known(event->time_ns) || is_valid_time(event->time_ns));
    *(size_t *)context += event->type == EVENT_FRAME;
}

static size_t frames_in_bare_stream(struct bytes stream)
{
    size_t frames = 0;
    struct ios_decoder *decoder = ios_decoder_new((struct event_sink){count_frames, &frames}, (struct ios_observer){0});

    ios_decoder_take(decoder, &(struct chunk){CHUNK_FROM_PHONE, STREAM_INSTRUMENTS, UNKNOWN, UNKNOWN, stream});
    ios_decoder_finish(decoder);
    ios_decoder_free(decoder);
    return frames;
}

static void a_bare_stream_gives_its_frames_and_damage_never_adds_any(void **state)
{
    struct fake_phone *phone = *state;
    struct buffer copy = {.limit = MIB};
    uint64_t seed = 6;

    for (int64_t second = 1; second <= 5; second++) {
        fake_frame(phone, (second - 1) * 1000, second * 1000);
        fake_heartbeat(phone, second * 1000 + 500);
        fake_gauge(phone, second * 1000, 1);
        fake_system_sample(phone, second * 1000);
        fake_app_state(phone, second * 1000, 10, "Running");
    }
    assert_int_equal(frames_in_bare_stream(buffer_bytes(&phone->sent)), 5);
    for (int round = 0; round < 300; round++) {
        buffer_clear(&copy);
        buffer_append(&copy, phone->sent.data, phone->sent.size);
        random_damage(&seed, copy.data, copy.size);
        assert_in_range(frames_in_bare_stream(buffer_bytes(&copy)), 0, 5);
    }
    buffer_done(&copy);
}

#define PHONE_TEST(name) cmocka_unit_test_setup_teardown(name, fake_phone_start, fake_phone_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PHONE_TEST(lifetime_arguments_are_matched_by_name),
        PHONE_TEST(begin_and_end_rows_make_one_frame),
        PHONE_TEST(an_update_is_presented_at_its_base_plus_the_low_half),
        PHONE_TEST(unknown_layouts_are_counted_and_never_guessed),
        PHONE_TEST(a_broken_chain_is_a_gap_and_a_whole_one_is_not),
        PHONE_TEST(no_tick_is_older_than_the_capture),
        PHONE_TEST(a_backlog_ticks_with_the_host_times_at_which_it_was_made),
        PHONE_TEST(drift_is_followed_only_while_the_phone_answers_at_once),
        PHONE_TEST(only_an_advancing_watermark_proves_a_still_screen),
        PHONE_TEST(a_frame_does_not_vouch_for_a_still_spell_without_heartbeats),
        PHONE_TEST(a_broken_tap_proves_nothing_until_it_is_replaced),
        PHONE_TEST(a_phone_that_logs_no_frames_falls_back_without_false_zeros),
        PHONE_TEST(a_tap_that_has_shown_nothing_is_not_called_a_source),
        PHONE_TEST(the_gauge_never_fills_holes_once_frames_flow),
        PHONE_TEST(frames_count_for_an_app_only_while_it_is_confirmed),
        PHONE_TEST(a_notification_that_changes_nothing_leaves_no_mark),
        PHONE_TEST(frames_wait_for_a_slow_list_and_their_ticks_keep_their_times),
        PHONE_TEST(frames_do_not_wait_for_ever_for_the_process_list),
        PHONE_TEST(widgets_and_overlays_are_never_in_front),
        PHONE_TEST(of_several_in_front_an_installed_app_goes_first_and_then_the_latest),
        PHONE_TEST(a_list_does_not_undo_what_was_notified_while_it_was_made),
        PHONE_TEST(a_visit_shorter_than_the_list_counts_where_the_phone_says_foreground),
        PHONE_TEST(a_late_sample_keeps_its_time_and_its_app),
        PHONE_TEST(a_clock_that_slept_is_found_out_by_asking_the_time),
        PHONE_TEST(a_late_update_is_split_into_commit_render_server_gpu_and_display),
        PHONE_TEST(a_late_lifetime_is_split_by_the_pass_of_its_own_seed),

        PHONE_TEST(system_samples_are_the_front_apps_and_on_the_frames_clock),
        PHONE_TEST(a_wild_time_does_not_move_the_clock),
        PHONE_TEST(gpu_counters_come_only_from_fresh_rows_that_fit),
        PHONE_TEST(a_bare_stream_gives_its_frames_and_damage_never_adds_any),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
