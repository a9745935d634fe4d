#include "unit/support/unit.h"

#include "capture/android/live/layer_audit.h"

#define PAGE "a.app/ChromeChildSurface#0"
#define FRAME_NS (20 * NS_PER_MS)
#define AT(ms) ((10000 + (int64_t)(ms)) * NS_PER_MS)

static struct sightings sightings;
static struct layer_audit audit;
static struct audit_scene scene;

static void begin(enum layer_nature nature, bool has_timeline)
{
    sightings = (struct sightings){0};
    audit = (struct layer_audit){.layer = bytes_hash(bytes_of_text(PAGE)), .nature = nature};
    scene = (struct audit_scene){&sightings, has_timeline, .has_buffer_events = true, .complete_ns = AT(60000)};
}

static void present(int from_ms, int count)
{
    for (int i = 0; i < count; i++)
        audit_hold(&audit, (struct held_present){AT(from_ms) + i * FRAME_NS, false});
}

static void report_rows(const char *layer, int from_ms, int count)
{
    for (int i = 0; i < count; i++) {
        const int64_t time_ns = AT(from_ms) + i * FRAME_NS;
        const struct timeline_row row = {
            .is_actual = true, .is_display = !layer, .start_ns = time_ns, .layer = bytes_of_text(layer ? layer : "")};

        sightings_see(&sightings, &(struct event){.type = EVENT_TIMELINE, .time_ns = time_ns, .timeline = row});
    }
}

static void report_slice(int ms)
{
    sightings_see(
        &sightings,
        &(struct event){.type = EVENT_SLICE_BEGIN, .time_ns = AT(ms), .marker.name = bytes_of_text("DrawFrame")});
}

static void a_layer_without_rows_is_unreported_once_the_trace_is_past_it(void **state)
{
    (void)state;
    begin(NATURE_UNKNOWN, true);
    report_rows("TX - StatusBar#0", 0, 100);
    present(0, 100);
    scene.complete_ns = AT(50);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_PENDING);
    assert_int_equal(audit_first_ns(&audit), AT(0));
    scene.complete_ns = AT(500);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NEEDS_NATURE);
    audit.nature = NATURE_OWN;
    assert_int_equal(audit_review(&audit, &scene), AUDIT_UNREPORTED);
    assert_int_equal(audit.count, 100);
}

static void a_source_is_silent_only_if_nothing_else_explains_it(void **state)
{
    (void)state;
    begin(NATURE_WINDOW, true);
    present(0, 3); /* Held back until the next composition. */
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NOTHING);
    present(1000, 50);
    report_rows("TX - as a vendor names it", 1900, 5); /* After a hole. */
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NOTHING);
    present(5000, 50);
    sightings_see(&sightings, &(struct event){.type = EVENT_GAP, .time_ns = AT(6000)});
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NOTHING);
    present(8000, 10);
    scene.started_ns = AT(7500);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NOTHING);
    present(12000, 10);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_SILENT_SOURCE);
}

static void spans_that_made_room_accuse_no_source(void **state)
{
    (void)state;
    begin(NATURE_WINDOW, false);
    present(0, 10);
    for (int i = 0; i < 2 * COVER_SPANS_MAX; i++)
        report_slice(400 * i);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NOTHING);
    assert_int_equal(audit.count, 0);
}

static void a_clock_that_ticks_in_another_window_hides_no_page(void **state)
{
    (void)state;
    begin(NATURE_OWN, false);
    present(0, 150);
    for (int ms = 0; ms <= 3000; ms += 1000)
        report_slice(ms);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_UNREPORTED);
}

static void a_paused_videos_last_buffers_are_not_counted_twice(void **state)
{
    (void)state;
    begin(NATURE_SURFACE_VIEW, true);
    present(0, 20);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_NOTHING);
    present(400, 100);
    assert_int_equal(audit_review(&audit, &scene), AUDIT_UNREPORTED);
}

static void presents_beyond_the_bound_are_a_gap(void **state)
{
    (void)state;
    begin(NATURE_OWN, true);
    present(0, HELD_PRESENTS_MAX + 2);
    assert_int_equal(audit.gap_until_ns - audit.gap_from_ns, 2 * FRAME_NS);
}

static void compositions_without_any_frame_lack_a_layer(void **state)
{
    (void)state;
    begin(NATURE_OWN, true);
    report_rows(NULL, 0, 200);
    report_rows("TX - a", 2500, 1);
    assert_true(sightings_lack_a_layer(&sightings, AT(100)));
    assert_false(sightings_lack_a_layer(&sightings, AT(2000)));
    assert_false(sightings_lack_a_layer(&sightings, AT(3500)));
}

static void a_window_is_the_toolkits_only_if_it_has_rows(void **state)
{
    const struct bytes dump = bytes_of_text("\ta.app/a.Native/android.view.ViewRootImpl@1 (visibility=0)\n"
                                            "\ta.app/a.Main/android.view.ViewRootImpl@2 (visibility=0)\n"
                                            "---PROFILEDATA---\nFlags,Vsync,\n0,100,\n---PROFILEDATA---\n"
                                            "  a.app/a.Native/android.view.ViewRootImpl@1\n  214 views, 301 kB\n");

    (void)state;
    assert_int_equal(layer_nature_of(dump, "VRI-a.app/a.Main#7"), NATURE_WINDOW);
    assert_int_equal(layer_nature_of(dump, "a.app/a.Native#0"), NATURE_OWN);
    assert_int_equal(layer_nature_of(dump, PAGE), NATURE_OWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layer_without_rows_is_unreported_once_the_trace_is_past_it),
        cmocka_unit_test(a_source_is_silent_only_if_nothing_else_explains_it),
        cmocka_unit_test(spans_that_made_room_accuse_no_source),
        cmocka_unit_test(a_clock_that_ticks_in_another_window_hides_no_page),
        cmocka_unit_test(a_paused_videos_last_buffers_are_not_counted_twice),
        cmocka_unit_test(presents_beyond_the_bound_are_a_gap),
        cmocka_unit_test(compositions_without_any_frame_lack_a_layer),
        cmocka_unit_test(a_window_is_the_toolkits_only_if_it_has_rows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
