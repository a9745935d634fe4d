#include "unit/fleet/samples.h"

#include <math.h>

#include "base/text.h"
#include "unit/support/unit.h"

#define VSYNC_NS INT64_C(8333333)
#define UPTIME_NS (INT64_C(30) * 86400 * NS_PER_S)
#define WALL_NS (INT64_C(1800000000123) * NS_PER_MS)
#define APP "com.example.shopping.android"

static int64_t random_ns(uint64_t *seed, int64_t limit_ns)
{
    return (int64_t)random_below(seed, (size_t)limit_ns);
}

static struct frame random_frame(uint64_t *seed, int64_t start_ns, unsigned missed_percent)
{
    static const uint32_t faults[] = {JANK_APP_DEADLINE, JANK_APP_DEADLINE, JANK_APP_DEADLINE | JANK_BUFFER_STUFFING,
                                      JANK_SF_CPU,       JANK_DISPLAY_HAL,  JANK_PREDICTION_ERROR};
    const bool is_missed = random_below(seed, 100) < missed_percent;
    struct frame frame;

    frame_init(&frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
    text_copy(frame.app, sizeof frame.app, APP);
    frame.pid = 28114;
    frame.drawn = true;
    frame.deadline_ns = start_ns + VSYNC_NS;
    frame.end_ns = is_missed ? frame.deadline_ns + random_ns(seed, 1 + random_ns(seed, 60 * NS_PER_MS))
                             : frame.deadline_ns - random_ns(seed, 6 * NS_PER_MS);
    frame.verdict = is_missed ? VERDICT_MISSED : VERDICT_ON_TIME;
    frame.jank_type = is_missed ? faults[random_below(seed, ARRAY_LENGTH(faults))] : JANK_NONE;
    frame.present_type = is_missed ? PRESENT_LATE : PRESENT_ON_TIME;
    frame.cause.cause = frame.jank_type == JANK_SF_CPU ? CAUSE_COMPOSITOR_CPU : CAUSE_UNKNOWN;
    return frame;
}

static void add_picture(struct summary *summary, int64_t shown_ns, int64_t frame_time_ns)
{
    struct app_summary *app = &summary->apps[0];

    histogram_add(&app->spread.frame_time, frame_time_ns);
    app->tally.pacing.pictures++;
    app->tally.pacing.drawing_ns += frame_time_ns;
    app->tally.pacing.jank += frame_time_ns > 4 * VSYNC_NS;
    app->tally.pacing.jank_ns += frame_time_ns > 4 * VSYNC_NS ? frame_time_ns : 0;
    app->tally.pacing.hitch_ns += max_i64(frame_time_ns - VSYNC_NS, 0);
    summary->points[(shown_ns - summary->start_ns) / NS_PER_S].value++;
}

void sample_summary(struct summary *summary, uint64_t seed, unsigned missed_percent)
{
    summary_clear(summary);
    summary->epoch = 12;
    summary->start_ns = UPTIME_NS;
    summary->end_ns = UPTIME_NS + 10 * NS_PER_S;
    summary->wall_ns = WALL_NS;
    summary->clock_synchronised = true;
    summary->source = SOURCE_FRAMETIMELINE;
    summary->profile = TRACE_PROFILE_LIGHT;
    for (int64_t second = 0; second < 10; second++)
        summary->points[summary->point_count++] =
            (struct fps_point){UPTIME_NS + second * NS_PER_S, 0, FPS_VALID, SOURCE_FRAMETIMELINE, FPS_BY_PRESENTS};
    for (int64_t now_ns = summary->start_ns; now_ns < summary->end_ns;) {
        struct frame frame = random_frame(&seed, now_ns, missed_percent);
        const int64_t vsyncs = 1 + (frame.end_ns - now_ns) / VSYNC_NS;

        summary_add_frame(summary, &frame);
        add_picture(summary, now_ns, vsyncs * VSYNC_NS + random_ns(&seed, 200 * NS_PER_US) - 100 * NS_PER_US);
        frame.kind = FRAME_DISPLAY;
        if (frame.jank_type & JANK_APP_DEADLINE) {
            frame.jank_type = JANK_NONE;
            frame.verdict = VERDICT_ON_TIME;
        }
        summary_add_frame(summary, &frame);
        now_ns += vsyncs * VSYNC_NS;
    }
    summary->tally.pacing = summary->apps[0].tally.pacing;
}

void sample_alert(struct alert *alert)
{
    alert_init(alert, RULE_MISSED_FRAMES);
    text_copy(alert->id, sizeof alert->id, "00c0ffee00c0ffee");
    text_copy(alert->message, sizeof alert->message, APP " missed 31% of its frames");
    text_copy(alert->usb_port, sizeof alert->usb_port, "1-1.4");
    text_copy(alert->app, sizeof alert->app, APP);
    alert->episode = (struct alert_episode){8 * NS_PER_S, 400, 144, 2 * NS_PER_S, true};
    alert->signatures[alert->signature_count++] =
        (struct signature_cost){{CAUSE_BINDER, APP, "Cart", "system_server"}, 144, 2 * NS_PER_S};
    alert->wall_ns = WALL_NS;
    alert->fired_wall_ns = WALL_NS - NS_PER_S;
    alert->clock_synchronised = true;
    alert->epoch = 3;
    alert->start_ns = 0;
    alert->end_ns = UPTIME_NS;
    alert->source = SOURCE_FRAMETIMELINE;
    alert->profile = TRACE_PROFILE_DEEP;
    alert->pid = 28114;
    alert->blame = BLAME_APP;
    alert->cause =
        (struct explanation){.cause = CAUSE_BINDER,
                             .thread = CAUSE_THREAD_UI,
                             .evidence_ns = 38 * NS_PER_MS,
                             .culprit = "system_server",
                             .left_ns = 9 * NS_PER_MS,
                             .chain = {{30 * NS_PER_MS, CAUSE_LOCK, "PackageManager"}, {29 * NS_PER_MS, CAUSE_IO, ""}}};
    alert->worst[0] = late_frame_of_wait(UPTIME_NS, 52 * NS_PER_MS);
    alert->worst[0].token = 77;
    alert->worst[0].overrun_ns = -1;
    alert->worst[0].jank_type = JANK_APP_DEADLINE;
    alert->worst[0].cause = alert->cause;
    text_copy(alert->worst[0].layer, sizeof alert->worst[0].layer, "Main#1");
    alert->worst[1] = late_frame_of_wait(UNKNOWN, UNKNOWN);
    for (size_t i = 0; i < 2; i++) {
        alert->worst[i].pid = alert->pid;
        memcpy(alert->worst[i].app, alert->app, sizeof alert->app);
    }
    alert->worst_count = 2;
    alert_add_figure(alert, "missed_percent", 31.25, 10);
    alert_add_figure(alert, "missed", 0, NAN);
    fact_list_set(&alert->context.facts, "screen", "on");
    alert->context.gauges[alert->context.gauge_count++] = (struct alert_gauge){"app_memory_bytes", 4294967297.0};
}

void sample_state(struct device_state *state)
{
    *state = (struct device_state){
        .platform = "android",
        .model = "Pixel 7 Ünï",
        .os_version = "13",
        .usb_port = "1-1.4",
        .state = "waiting",
        .detail = "another tracer is running",
        .fix = "wait for it",
        .rung = "framestats",
        .profile = "light",
        .left_out = 2,
    };
    device_state_set_step(state, "consumer", "permission denied");
    device_state_set_fact(state, "screen", "on");
    device_state_set_fact(state, "empty", "");
}

void sample_status(struct rack_status *status)
{
    *status = (struct rack_status){
        .reason = "stopped",
        .version = "1.2.3",
        .host = "pi",
        .run_id = "0123",
        .uptime_ns = 5 * NS_PER_S,
        .devices = 16,
        .capturing = 0,
        .alerts_firing = 1,
        .worker_restarts = 2,
        .outbox_unsent = 3,
        .outbox_oldest_ns = 4 * NS_PER_MS,
        .outbox_bytes = 5,
        .outbox_quota_bytes = 6,
        .problem = "the disk is full",
    };
    losses_add(&status->losses, LOSS_SUMMARIES_DROPPED, 7);
}
