#include "unit/metrics/rig.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

#define TICK_EVERY_NS (250 * NS_PER_MS)

static bool take_summary(void *context, const struct summary *summary)
{
    struct rig *rig = context;
    struct frame_counts of_apps = {0};

    if (rig->drops_summaries)
        return false;
    for (size_t i = 0; i < summary->app_count; i++)
        frame_counts_merge(&of_apps, &summary->apps[i].tally.frames);
    assert_memory_equal(&of_apps.total, &summary->tally.frames.total,
                        sizeof of_apps - offsetof(struct frame_counts, total));
    assert_true(summary->start_ns <= summary->end_ns);
    for (size_t i = 0; i < summary->point_count; i++) {
        const struct fps_point *point = &summary->points[i];

        assert_int_equal(point->start_ns, summary->points[0].start_ns + (int64_t)i * NS_PER_S);
        assert_int_equal(!isnan(point->value), point->quality == FPS_VALID || point->quality == FPS_WARMUP);
        if (rig->point_count < RIG_POINTS_MAX)
            rig->points[rig->point_count++] = *point;
    }
    rig->summary_count++;
    rig->last = *summary;
    frame_counts_merge(&rig->frames, &summary->tally.frames);
    losses_merge(&rig->losses, &summary->losses);
    return true;
}

static void take_alert(void *context, const struct alert *alert)
{
    struct rig *rig = context;

    assert_true(rig->alert_count < RIG_ALERTS_MAX);
    rig->alert_times_ns[rig->alert_count] = rig->phone_ns;
    rig->alerts[rig->alert_count++] = *alert;
}

static void rules_for(void *context, const char *app, struct rule_settings *rules)
{
    const struct rig *rig = context;

    *rules = app && strcmp(app, GAME) == 0 ? rig->game_rules : rig->rules;
}

static struct monitor_settings settings_of(struct rig *rig)
{
    return (struct monitor_settings){rig->period_ns, rules_for, rig};
}

void rig_restart_agent(struct rig *rig)
{
    monitor_free(rig->monitor);
    rig->monitor = monitor_new("serial", (uint64_t)rig->host.mono_ns, settings_of(rig),
                               (struct monitor_sink){take_summary, take_alert, rig}, rig->host);
    assert_non_null(rig->monitor);
}

void rig_set_presence(struct rig *rig, enum phone_presence presence)
{
    const char *port = presence == PHONE_ABSENT ? NULL : "1-4.2";

    monitor_set_link(rig->monitor, &(struct phone_link){.presence = presence, .usb_port = port}, rig->host);
}

void rig_begin_epoch(struct rig *rig, uint64_t epoch, enum frame_source source)
{
    rig_set_presence(rig, PHONE_EXPECTED);
    monitor_begin_epoch(rig->monitor, epoch, rig->host);
    rig_send(rig, (struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = source});
    rig->tick_ns = UNKNOWN;
}

void rig_configure(struct rig *rig)
{
    monitor_configure(rig->monitor, settings_of(rig), rig->host);
}

int rig_set_up(void **state)
{
    struct rig *rig = *state = calloc(1, sizeof *rig);

    if (!rig)
        return -1;
    settings_init(&rule_setting_table, &rig->rules);
    rig->game_rules = rig->rules;
    rig->period_ns = 10 * NS_PER_S;
    rig->phone_ns = RIG_START_NS;
    rig->stopped_watermark_ns = UNKNOWN;
    rig->host = (struct host_time){5 * NS_PER_S, 1800000000 * NS_PER_S, true};
    rig_restart_agent(rig);
    rig_begin_epoch(rig, 1, SOURCE_FRAMETIMELINE);
    return 0;
}

int rig_tear_down(void **state)
{
    struct rig *rig = *state;

    monitor_free(rig->monitor);
    free(rig);
    return 0;
}

struct record frame_record(struct frame frame)
{
    return (struct record){.type = RECORD_FRAME, .time_ns = frame_time_ns(&frame), .frame = frame};
}

struct record incident_record(enum incident_kind kind, int32_t pid, int64_t since_ns, int64_t time_ns,
                              const char *reason)
{
    struct record record = {
        .type = RECORD_INCIDENT, .time_ns = time_ns, .incident = {kind, pid, since_ns, .app = SHOP}};

    text_copy(record.incident.reason, sizeof record.incident.reason, reason);
    return record;
}

struct record fact_record(int64_t time_ns, const char *name, const char *value)
{
    struct record record = {.type = RECORD_FACT, .time_ns = time_ns};

    text_copy(record.fact.name, sizeof record.fact.name, name);
    text_copy(record.fact.value, sizeof record.fact.value, value);
    return record;
}

struct record gauge_record(int64_t time_ns, const char *name, double value)
{
    struct record record = {.type = RECORD_GAUGE, .time_ns = time_ns, .gauge.value = value};

    text_copy(record.gauge.name, sizeof record.gauge.name, name);
    return record;
}

void rig_send(struct rig *rig, struct record record)
{
    monitor_take(rig->monitor, &record, rig->host);
}

void rig_send_frame(struct rig *rig, struct frame frame)
{
    rig_send(rig, frame_record(frame));
}

void rig_send_fact(struct rig *rig, const char *name, const char *value)
{
    rig_send(rig, fact_record(rig->phone_ns, name, value));
}

void rig_send_gauge(struct rig *rig, const char *name, double value)
{
    rig_send(rig, gauge_record(rig->phone_ns, name, value));
}

void rig_send_tick(struct rig *rig)
{
    const int64_t complete_ns = rig->watermark_stopped ? rig->stopped_watermark_ns : rig->phone_ns - TICK_EVERY_NS;

    rig->tick_ns = rig->phone_ns;
    rig_send(rig, (struct record){.type = RECORD_TICK, .time_ns = rig->phone_ns, .tick = {complete_ns, 0}});
    monitor_pass_time(rig->monitor, rig->host);
}

static void run_host(struct rig *rig, int64_t duration_ns)
{
    rig->host.mono_ns += duration_ns;
    rig->host.wall_ns += duration_ns;
}

static void run_until(struct rig *rig, int64_t until_ns)
{
    if (!is_known(rig->tick_ns))
        rig_send_tick(rig);
    while (rig->phone_ns < until_ns) {
        const int64_t next_tick_ns = max_i64(rig->phone_ns, rig->tick_ns + TICK_EVERY_NS);
        const int64_t next_ns = min_i64(until_ns, next_tick_ns);

        run_host(rig, next_ns - rig->phone_ns);
        rig->phone_ns = next_ns;
        if (next_ns == next_tick_ns)
            rig_send_tick(rig);
    }
}

void rig_wait(struct rig *rig, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        run_host(rig, NS_PER_S);
        monitor_pass_time(rig->monitor, rig->host);
    }
}

struct frame rig_frame(struct spell spell, int64_t present_ns)
{
    struct frame frame;

    frame_init(&frame, FRAME_SURFACE, spell.source != SOURCE_NONE ? spell.source : SOURCE_FRAMETIMELINE);
    text_copy(frame.app, sizeof frame.app, spell.app ? spell.app : SHOP);
    text_format(frame.layer, sizeof frame.layer, "%s/Main", frame.app);
    frame.layer_id = bytes_hash(bytes_of_text(frame.layer)) + spell.layer;
    frame.drawn = true;
    frame.present_ns = present_ns;
    frame.refresh_ns = llround(1e9 / (spell.hz > 0 ? spell.hz : 60));
    if (frame_source_abilities(frame.source) & KNOWS_MISSED) {
        frame.pid = 4000 + (int32_t)(bytes_hash(bytes_of_text(frame.app)) % 20000);
        frame.verdict = VERDICT_ON_TIME;
        frame.start_ns = frame.expected_start_ns = present_ns - 2 * frame.refresh_ns;
        frame.deadline_ns = present_ns - frame.refresh_ns;
        frame.end_ns = frame.deadline_ns - frame.refresh_ns / 2;
    }
    if (frame.source == SOURCE_FRAMETIMELINE) {
        frame.jank_type = JANK_NONE;
        frame.present_type = PRESENT_ON_TIME;
    }
    return frame;
}

void rig_make_late(struct frame *frame, int64_t late_ns)
{
    frame->present_ns += late_ns;
    if (frame->verdict == VERDICT_UNKNOWN)
        return;
    frame->verdict = VERDICT_MISSED;
    frame->end_ns += late_ns;
    frame->cause = (struct explanation){
        .cause = CAUSE_BINDER, .thread = CAUSE_THREAD_UI, .evidence_ns = late_ns, .culprit = "system_server"};
    if (frame->source == SOURCE_FRAMETIMELINE) {
        frame->jank_type = JANK_APP_DEADLINE;
        frame->present_type = PRESENT_LATE;
    }
}

/* From the spell's start, were none late: in the middle of a refresh. */
static int64_t present_offset_ns(struct spell spell, unsigned number)
{
    const double hz = spell.hz > 0 ? spell.hz : 60;

    return llround(0.5e9 / hz) + llround(floor(number * hz / spell.fps) * 1e9 / hz);
}

int64_t rig_frames_until(struct spell spell, int64_t time_ns)
{
    unsigned count = 0;

    while (RIG_START_NS + present_offset_ns(spell, count) <= time_ns)
        count++;
    return count;
}

void rig_play(struct rig *rig, struct spell spell)
{
    const int64_t end_ns = rig->phone_ns + llround(spell.seconds * 1e9);
    int64_t origin_ns = rig->phone_ns;

    for (unsigned number = 0; spell.fps > 0; number++) {
        struct frame frame = rig_frame(spell, origin_ns + present_offset_ns(spell, number));

        if (spell.miss_every > 0 && number % spell.miss_every == spell.miss_every - 1) {
            rig_make_late(&frame, llround(spell.late_ms * 1e6));
            origin_ns += llround(spell.late_ms * 1e6);
        }
        if (frame.present_ns >= end_ns)
            break;
        frame.token = ++rig->token;
        run_until(rig, frame.present_ns);
        if (spell.change)
            spell.change(&frame);
        rig_send_frame(rig, frame);
    }
    run_until(rig, end_ns);
}

const char *rig_story(const struct rig *rig)
{
    static char story[RIG_ALERTS_MAX * 20];

    story[0] = '\0';
    for (size_t i = 0; i < rig->alert_count; i++) {
        const size_t used = strlen(story);

        text_format(story + used, sizeof story - used, "%s%c%s", i > 0 ? " " : "",
                    rig->alerts[i].state == ALERT_FIRING ? '+' : '-', alert_rule_name(rig->alerts[i].rule));
    }
    return story;
}

struct fps_point rig_point(const struct rig *rig, int second)
{
    for (size_t i = 0; i < rig->point_count; i++) {
        if (rig->points[i].start_ns == RIG_START_NS + second * NS_PER_S)
            return rig->points[i];
    }
    fail_msg("no point for second %d", second);
    return rig->points[0];
}
