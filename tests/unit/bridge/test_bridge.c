/* What takes minutes or thousands of messages: expiry, orphaned alerts and bounds. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "ctl/bridge/alerts.h"
#include "ctl/bridge/fleet_metrics.h"
#include "unit/support/unit.h"

static struct rig {
    char folder[64];
    struct moment now;
    struct fleet fleet;
    struct bridged_phone *phone;
    struct receivers receivers; /* Never called: the notifier gets no turn. */
    struct alerts alerts;
    struct message message;
    struct exposition out;
    char text[64 * 1024];
} rig;

static struct message *new_message(enum topic_kind kind)
{
    rig.message.topic = (struct topic){kind, "lab", "A"};
    rig.message.stamp = (struct stamp){7, 1, rig.now.wall_ns, true};
    return &rig.message;
}

static void send_status(int64_t alerts_firing)
{
    struct message *message = new_message(TOPIC_STATUS);

    rack_status_init(&message->status);
    message->status.online = true;
    message->status.alerts_firing = alerts_firing;
    fleet_take_status(&rig.fleet, message, rig.now);
}

static void send_summary(const char *app)
{
    struct message *message = new_message(TOPIC_SUMMARY);

    summary_clear(&message->summary);
    summary_app(&message->summary, app, 1)->tally.frames = (struct frame_counts){.abilities = KNOWS_FRAMES, .total = 5};
    summary_add_sample(&message->summary, "cpu_celsius", 40);
    fleet_take_summary(&rig.fleet, rig.phone, message, rig.now);
}

static void send_alert(enum alert_state state, int64_t age_s)
{
    struct message *message = new_message(TOPIC_ALERT);

    alert_init(&message->alert, RULE_PHONE_LOST);
    text_copy(message->alert.id, ALERT_ID_MAX, "1");
    message->alert.state = state;
    message->stamp.wall_ns -= age_s * NS_PER_S;
    alerts_take(&rig.alerts, rig.phone, message, rig.now);
}

/* The rack keeps reporting, unless `alerts_firing` is UNKNOWN. */
static void pass(int64_t seconds, int64_t alerts_firing)
{
    for (int64_t i = 0; i < seconds; i++) {
        rig.now = (struct moment){rig.now.mono_ns + NS_PER_S, rig.now.wall_ns + NS_PER_S};
        if (is_known(alerts_firing))
            send_status(alerts_firing);
        fleet_expire(&rig.fleet, rig.now.mono_ns);
        alerts_review(&rig.alerts, true, rig.now);
    }
}

static const char *scrape(void)
{
    struct buffer gzip = {.limit = MIB};

    assert_true(exposition_begin(&rig.out, &gzip));
    metrics_write_fleet(&rig.fleet, true, rig.now, &rig.out);
    alerts_write_metrics(&rig.alerts, &rig.out);
    notifier_write_metrics(rig.alerts.notifier, rig.now.wall_ns, &rig.out);
    assert_true(exposition_end(&rig.out));
    z_stream stream = {.next_in = gzip.data,
                       .avail_in = (uInt)gzip.size,
                       .next_out = (Bytef *)rig.text,
                       .avail_out = sizeof rig.text - 1};
    assert_int_equal(inflateInit2(&stream, 31), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    rig.text[stream.total_out] = '\0';
    inflateEnd(&stream);
    buffer_done(&gzip);
    return rig.text;
}

static int64_t queued(void)
{
    return bridge_store_queue_length(rig.alerts.store, "webhook");
}

static int set_up(void **state)
{
    struct error err;

    (void)state;
    memset(&rig, 0, sizeof rig);
    rig.now = (struct moment){NS_PER_S, 1800000000 * NS_PER_S};
    text_copy(rig.folder, sizeof rig.folder, "/tmp/jankd-bridge-XXXXXX");
    if (!mkdtemp(rig.folder) || !fleet_init(&rig.fleet, 120 * NS_PER_S) ||
        bridge_store_open(rig.folder, &rig.alerts.store, &err) < 0 ||
        receivers_add(&rig.receivers, FORMAT_WEBHOOK, "http://unused.invalid/", &err) < 0)
        return -1;
    rig.alerts.fleet = &rig.fleet;
    rig.alerts.notifier = notifier_new(&rig.receivers, rig.alerts.store, rig.now);
    rig.phone = fleet_add_phone(&rig.fleet, &new_message(TOPIC_STATE)->topic, rig.now.mono_ns);
    text_copy(rig.message.state.state, STATUS_WORD_MAX, DEVICE_CAPTURING);
    fleet_take_state(rig.phone, &rig.message);
    send_status(0);
    return 0;
}

static int tear_down(void **state)
{
    char path[128];
    struct error err;
    const int result = bridge_store_commit(rig.alerts.store, &err);

    (void)state;
    notifier_free(rig.alerts.notifier);
    bridge_store_close(rig.alerts.store);
    fleet_done(&rig.fleet);
    for (int is_lock = 0; is_lock < 2; is_lock++) {
        text_format(path, sizeof path, "%s/bridge.db%s", rig.folder, is_lock ? ".lock" : "");
        unlink(path);
    }
    return result < 0 ? result : rmdir(rig.folder);
}

static void a_rack_that_falls_silent_is_down_and_its_sums_linger(void **state)
{
    (void)state;
    send_summary("game");
    pass(94, UNKNOWN);
    assert_contains(scrape(), "jankd_rack_up{rack=\"lab\"} 1\n");
    pass(2, UNKNOWN);
    assert_contains(scrape(), "jankd_rack_up{rack=\"lab\"} 0\n");
    assert_contains(scrape(), "jankd_frames_total{rack=\"lab\",device=\"A\",app=\"game\"} 5\n");
    pass(25, UNKNOWN);
    assert_null(strstr(scrape(), "device="));
}

static void readings_and_idle_apps_expire(void **state)
{
    (void)state;
    send_summary("game");
    pass(44, 0);
    assert_contains(scrape(), "sensor=\"cpu\"} 40\n");
    pass(2, 0);
    assert_null(strstr(scrape(), "celsius"));
    send_summary("shop");
    pass(3560, 0);
    assert_null(strstr(scrape(), "game"));
    assert_contains(scrape(), "app=\"shop\"} 5\n");
}

static void a_late_alert_waits_for_the_rest_of_its_backlog(void **state)
{
    (void)state;
    rig.phone->alerts = (struct cursor){7, 1, false};
    rig.phone->last_alert_seq = 2;
    send_alert(ALERT_FIRING, 600);
    pass(119, 1);
    assert_int_equal(queued(), 0);
    pass(1, 1);
    assert_int_equal(queued(), 1);
}

static void a_backlog_from_before_the_clock_was_set_is_late(void **state)
{
    struct message *message = new_message(TOPIC_ALERT);

    (void)state;
    message->stamp = (struct stamp){7, 1, rig.now.wall_ns - 600 * NS_PER_S, false};
    assert_int_equal(fleet_age_ns(&rig.fleet, message, rig.now), 600 * NS_PER_S);
}

static void an_alert_whose_end_was_lost_is_ended(void **state)
{
    (void)state;
    send_alert(ALERT_FIRING, 0);
    pass(600, 1);
    pass(600, UNKNOWN);
    pass(119, 0);
    assert_contains(scrape(), "rule=\"phone_lost\",kind=\"infrastructure\"} 1\n");
    pass(10, 0);
    assert_null(strstr(scrape(), "jankd_alerts_firing"));
    assert_int_equal(queued(), 2);
}

static void a_full_queue_drops_the_oldest_and_counts_it(void **state)
{
    (void)state;
    for (int i = 0; i < NOTIFIER_QUEUE_MAX + 3; i++)
        send_alert(i % 2 ? ALERT_RESOLVED : ALERT_FIRING, 0);
    assert_int_equal(queued(), NOTIFIER_QUEUE_MAX);
    assert_contains(scrape(), "outcome=\"dropped\"} 3\n");
}

static void phones_beyond_the_bound_are_counted(void **state)
{
    struct topic topic = {.rack = "big"};

    (void)state;
    for (int i = 0; i < FLEET_PHONES_MAX; i++) {
        text_format(topic.leaf, sizeof topic.leaf, "%d", i);
        assert_int_equal(fleet_add_phone(&rig.fleet, &topic, rig.now.mono_ns) != NULL, i < FLEET_PHONES_MAX - 1);
    }
    assert_int_equal(rig.fleet.phones_refused, 1);
    fleet_expire(&rig.fleet, rig.now.mono_ns + 601 * NS_PER_S); /* None of them ever had a state. */
    assert_int_equal(table_count(rig.fleet.phones), 1);
}

static void every_bucket_bound_is_an_edge_of_the_fleet_histogram(void **state)
{
    (void)state;
    for (size_t i = 0; i < FRAME_TIME_BUCKETS; i++) {
        int bucket = 0;

        while (histogram_bucket_start_ns(bucket) < frame_time_bounds_ms[i] * NS_PER_MS)
            bucket++;
        assert_int_equal(histogram_bucket_start_ns(bucket), frame_time_bounds_ms[i] * NS_PER_MS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_rack_that_falls_silent_is_down_and_its_sums_linger, set_up, tear_down),
        cmocka_unit_test_setup_teardown(readings_and_idle_apps_expire, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_late_alert_waits_for_the_rest_of_its_backlog, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_backlog_from_before_the_clock_was_set_is_late, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_alert_whose_end_was_lost_is_ended, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_full_queue_drops_the_oldest_and_counts_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(phones_beyond_the_bound_are_counted, set_up, tear_down),
        cmocka_unit_test(every_bucket_bound_is_an_edge_of_the_fleet_histogram),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
