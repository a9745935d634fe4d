#include "capture/ios/decode/screen_timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "model/readings.h"

#define OPENING_NS NS_PER_S /* Frames begun this soon after an app came to the front are its launch or its return. */
#define HEARTBEAT_OVERDUE_NS (2 * NS_PER_S)
#define HELD_TICKS_APART_NS (400 * NS_PER_MS)

void timeline_init(struct timeline *timeline, struct clocks *clocks, struct foreground *foreground,
                   struct event_sink sink)
{
    *timeline = (struct timeline){.sink = sink,
                                  .clocks = clocks,
                                  .foreground = foreground,
                                  .quiet_until_ns = UNKNOWN,
                                  .covered_ns = UNKNOWN,
                                  .heard_ns = UNKNOWN,
                                  .complete_ns = UNKNOWN,
                                  .began_ns = UNKNOWN,
                                  .ticked_ns = UNKNOWN};
}

static void use_source(struct timeline *timeline, enum frame_source source)
{
    if (timeline->told_source != source)
        event_emit_source(timeline->sink, source);
    timeline->source = timeline->told_source = source;
}

static void tell_front_changes(struct timeline *timeline, int64_t time_ns)
{
    struct front change;

    while (foreground_take_change(timeline->foreground, time_ns, &change)) {
        if (timeline->front_is_told && change.pid == timeline->front.pid)
            continue;
        const int64_t since_ns = max_i64(change.since_ns, timeline->ticked_ns);
        timeline->front = change;
        timeline->front.since_ns = is_known(since_ns) ? since_ns : time_ns;
        timeline->front_is_told = true;
        timeline->awaits_first_frame = true;
        event_emit_fact(timeline->sink, timeline->front.since_ns, FACT_FOREGROUND_APP,
                        bytes_of_text(change.pid != 0 ? change.name : FOREGROUND_NONE));
    }
}

static void emit_frame(struct timeline *timeline, const struct held *held)
{
    struct source_frame frame = source_frame_unknown(SOURCE_SIGNPOSTS);
    const int64_t age_ns = (is_known(held->start_ns) ? held->start_ns : held->time_ns) - timeline->front.since_ns;
    char layer[32] = "display";

    if (is_known(held->display))
        snprintf(layer, sizeof(layer), "display %" PRId64, held->display);
    frame.verdict = held->is_late ? VERDICT_MISSED : VERDICT_ON_TIME;
    frame.follows_gap = held->follows_gap;
    frame.opens_window = timeline->awaits_first_frame || (timeline->front_is_told && age_ns < OPENING_NS);
    frame.pid = timeline->front.pid;
    frame.app = bytes_of_text(timeline->front.name);
    frame.layer = bytes_of_text(layer);
    frame.token = held->token;
    frame.start_ns = held->start_ns;
    frame.present_ns = held->time_ns;
    frame.refresh_ns = held->refresh_ns;
    frame.input_latency_ns = held->input_latency_ns;
    frame.stage = held->stage;
    timeline->awaits_first_frame &= age_ns < 0;
    event_emit_frame(timeline->sink, &frame);
    if (is_known(held->refresh_ns) && held->time_ns >= timeline->refresh_due_ns) {
        timeline->refresh_due_ns = held->time_ns + NS_PER_S;
        event_emit_gauge(timeline->sink, held->time_ns, GAUGE_REFRESH_HZ, (double)NS_PER_S / (double)held->refresh_ns);
    }
}

static void release_oldest(struct timeline *timeline)
{
    const struct held *held = &timeline->held[timeline->first_held];

    tell_front_changes(timeline, held->time_ns);
    if (held->follows_gap)
        event_emit_gap(timeline->sink, LOSS_FRAME_CHAIN_BROKEN, held->gap_start_ns, held->time_ns);
    if (held->is_frame)
        emit_frame(timeline, held);
    if (held->is_watermark)
        timeline->complete_ns = max_i64(timeline->complete_ns, held->time_ns);
    timeline->first_held = (timeline->first_held + 1) % TIMELINE_HELD_MAX;
    timeline->held_count--;
}

void timeline_stop_waiting(struct timeline *timeline)
{
    event_emit_loss(timeline->sink, LOSS_PROCESS_LIST_LATE, timeline->foreground->cue_count > 0, NULL);
    foreground_stop_waiting(timeline->foreground);
}

static void hold(struct timeline *timeline, struct held held)
{
    if (timeline->held_count == TIMELINE_HELD_MAX) {
        if (foreground_is_unsettled(timeline->foreground, timeline->held[timeline->first_held].time_ns))
            timeline_stop_waiting(timeline);
        release_oldest(timeline);
    }
    held.gap_start_ns = min_i64(timeline->covered_ns, held.time_ns);
    timeline->held[(timeline->first_held + timeline->held_count++) % TIMELINE_HELD_MAX] = held;
    timeline->covered_ns = max_i64(timeline->covered_ns, held.time_ns);
    timeline->is_in_doubt = false;
    clocks_advance(timeline->clocks, held.time_ns);
}

/* It is not told yet: "0 frames" would be false on a phone that draws but logs none. */
void timeline_tap_started(struct timeline *timeline)
{
    if (timeline->source == SOURCE_NONE)
        timeline->source = SOURCE_SIGNPOSTS;
}

void timeline_tap_refused(struct timeline *timeline)
{
    timeline_doubt(timeline);
    if (!timeline->frames_flow)
        timeline->unmatched_samples = TIMELINE_UNMATCHED_MAX;
}

void timeline_doubt(struct timeline *timeline)
{
    timeline->is_in_doubt = timeline->source == SOURCE_SIGNPOSTS;
}

static struct display *find_display(struct timeline *timeline, int64_t id)
{
    for (size_t i = 0; i < timeline->display_count; i++)
        if (timeline->displays[i].id == id)
            return &timeline->displays[i];
    if (timeline->display_count == TIMELINE_DISPLAYS_MAX)
        return NULL;
    timeline->displays[timeline->display_count] = (struct display){.id = id, .last_present = UNKNOWN};
    return &timeline->displays[timeline->display_count++];
}

static int64_t place(const struct timeline *timeline, int64_t ticks)
{
    return clocks_place(timeline->clocks, PHONE_CLOCK_CONTINUOUS, clocks_ticks_to_ns(timeline->clocks, ticks));
}

/* A frame is a watermark too, but must not vouch afterwards for a still spell that no heartbeat has covered. */
static bool frame_is_watermark(struct timeline *timeline, int64_t present_ns, bool follows_gap)
{
    if (!follows_gap && known_difference(present_ns, timeline->heard_ns) > HEARTBEAT_OVERDUE_NS)
        timeline->watermark_has_stopped = true;
    timeline->heard_ns = max_i64(timeline->heard_ns, present_ns);
    return !timeline->watermark_has_stopped;
}

static int64_t span_ns(const struct timeline *timeline, int64_t begin, int64_t end)
{
    return clocks_ticks_to_ns(timeline->clocks, known_difference(end, begin));
}

/* A frame's life: the app until its commit is rendered, the render server, the GPU, and the wait to be shown. Without
 * the GPU's time, the last two cannot be told apart. */
static struct grown_stage split(const struct timeline *timeline, struct display *display, const struct swap *swap)
{
    const bool knows_gpu = is_known(swap->gpu_end);
    const int64_t ready = max_i64(swap->render_end, swap->gpu_end);
    struct stage_times times = {{
        {CAUSE_APP_WORK, span_ns(timeline, swap->begin, swap->render_begin)},
        {CAUSE_COMPOSITOR_CPU, span_ns(timeline, swap->render_begin, swap->render_end)},
        {CAUSE_GPU, knows_gpu ? span_ns(timeline, swap->render_end, ready) : UNKNOWN},
        {CAUSE_DISPLAY, knows_gpu ? span_ns(timeline, ready, swap->present) : UNKNOWN},
        {CAUSE_UNKNOWN, knows_gpu ? UNKNOWN : span_ns(timeline, ready, swap->present)},
    }};

    if (!is_known(times.of[0].took_ns) || !is_known(times.of[1].took_ns) || ready > swap->present)
        return (struct grown_stage){0};
    if (!swap->is_late) {
        usual_stages_add(&display->usual, &times);
        return (struct grown_stage){0};
    }
    /* Whatever misses one refresh waits for the next. */
    if (swap->present - ready <= swap->refresh)
        times.of[3].took_ns = UNKNOWN;
    const struct grown_stage grown = stage_that_grew(&display->usual, &times);
    return grown.stage == CAUSE_UNKNOWN ? (struct grown_stage){0} : grown;
}

bool timeline_take_swap(struct timeline *timeline, const struct swap *swap)
{
    const int64_t present_ns = place(timeline, swap->present);

    if (!is_known(present_ns))
        return false;
    struct display *display = find_display(timeline, swap->display);
    if (!display || swap->present <= display->last_present) {
        if (!display || swap->id != display->last_swap)
            event_emit_loss(timeline->sink, display ? LOSS_FRAMES_OUT_OF_ORDER : LOSS_DISPLAYS_OVER_LIMIT, 1, NULL);
        return true;
    }
    const bool can_check_chain = is_known(swap->previous_present) && is_known(display->last_present);
    const bool follows_gap = can_check_chain ? swap->previous_present != display->last_present : timeline->is_in_doubt;
    const int64_t refresh_ns = clocks_ticks_to_ns(timeline->clocks, swap->refresh);
    const struct held held = {.is_frame = true,
                              .is_late = swap->is_late,
                              .follows_gap = follows_gap,
                              .is_watermark = frame_is_watermark(timeline, present_ns, follows_gap),
                              .time_ns = present_ns,
                              .start_ns = swap->begin <= swap->present ? place(timeline, swap->begin) : UNKNOWN,
                              .refresh_ns = refresh_ns > 0 && refresh_ns <= NS_PER_S ? refresh_ns : UNKNOWN,
                              .token = swap->id,
                              .display = swap->display,
                              .input_latency_ns =
                                  swap->input > 0 ? max_i64(0, span_ns(timeline, swap->input, swap->present)) : 0,
                              .stage = split(timeline, display, swap)};
    if (known_difference(present_ns, held.start_ns) >= TIMELINE_HOLD_NS)
        timeline->long_frame_ns = present_ns;
    display->last_swap = swap->id;
    display->last_present = swap->present;
    timeline->frames_flow = true;
    timeline->unmatched_samples = 0;
    use_source(timeline, SOURCE_SIGNPOSTS);
    hold(timeline, held);
    return true;
}

/* A heartbeat says that the tap has no more rows. That means "no frames" only on a phone known to log them, so until
 * the first frame it holds just as far as the gauge agrees. */
void timeline_take_heartbeat(struct timeline *timeline, int64_t ticks)
{
    const bool advances = timeline->last_heartbeat > 0 && ticks > timeline->last_heartbeat;

    timeline->last_heartbeat = max_i64(timeline->last_heartbeat, ticks);
    if (!advances || timeline->source != SOURCE_SIGNPOSTS)
        return;
    int64_t watermark_ns = place(timeline, ticks);
    clocks_advance(timeline->clocks, watermark_ns);
    timeline->heard_ns = max_i64(timeline->heard_ns, watermark_ns);
    timeline->watermark_has_stopped &= !is_known(watermark_ns);
    if (!timeline->frames_flow)
        watermark_ns = min_i64(watermark_ns, timeline->quiet_until_ns);
    if (watermark_ns > timeline->covered_ns && timeline->unmatched_samples < TIMELINE_UNMATCHED_MAX)
        hold(timeline,
             (struct held){.time_ns = watermark_ns, .follows_gap = timeline->is_in_doubt, .is_watermark = true});
}

static void emit_vital(const struct timeline *timeline, const struct held_reading *reading, const struct front *front)
{
    const bool is_cpu = reading->gauge == GAUGE_APP_CPU_PERCENT;
    const int64_t span_ns = known_difference(reading->time_ns, reading->since_ns);
    const double amount = is_cpu ? reading->value / 100 * (double)span_ns : reading->value;
    struct vital vital = {.kind = is_cpu ? VITAL_CPU : VITAL_MEMORY, .pid = front->pid, .since_ns = reading->since_ns};

    if (amount > (double)TIME_MAX_NS || (is_cpu && span_ns <= 0))
        return;
    vital.amount = llround(amount);
    text_copy(vital.app, sizeof vital.app, front->name);
    text_copy(vital.name, sizeof vital.name, is_cpu ? "" : MEMORY_FOOTPRINT);
    event_emit_vital(timeline->sink, reading->time_ns, &vital);
}

static void emit_reading(const struct timeline *timeline, const struct held_reading *reading)
{
    const struct front *front = foreground_at(timeline->foreground, reading->time_ns);

    if (reading->pid != 0 && reading->pid != front->pid)
        return;
    event_emit_gauge(timeline->sink, reading->time_ns, reading->gauge, reading->value);
    if (reading->pid != 0)
        emit_vital(timeline, reading, front);
}

static void release_readings(struct timeline *timeline, int64_t time_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < timeline->reading_count; i++) {
        if (timeline->readings[i].time_ns <= time_ns)
            emit_reading(timeline, &timeline->readings[i]);
        else
            timeline->readings[kept++] = timeline->readings[i];
    }
    timeline->reading_count = kept;
}

void timeline_take_reading(struct timeline *timeline, struct held_reading reading)
{
    if (timeline->reading_count == TIMELINE_READINGS_MAX) {
        timeline_stop_waiting(timeline);
        release_readings(timeline, INT64_MAX);
    }
    if (foreground_is_unsettled(timeline->foreground, reading.time_ns) ||
        (timeline->reading_count > 0 && reading.time_ns >= timeline->readings[0].time_ns))
        timeline->readings[timeline->reading_count++] = reading;
    else
        emit_reading(timeline, &reading);
}

void timeline_take_gauge(struct timeline *timeline, int64_t time_ns, const char *gauge, double value)
{
    timeline_take_reading(timeline, (struct held_reading){.gauge = gauge, .value = value, .time_ns = time_ns});
}

static void release_until(struct timeline *timeline, int64_t time_ns)
{
    if (foreground_is_unsettled(timeline->foreground, time_ns))
        return;
    while (timeline->held_count > 0 && timeline->held[timeline->first_held].time_ns <= time_ns)
        release_oldest(timeline);
    tell_front_changes(timeline, time_ns);
    release_readings(timeline, time_ns);
}

void timeline_take_gauge_fps(struct timeline *timeline, int64_t time_ns, double fps)
{
    if (fps > 0 || (timeline->unmatched_samples > 0 && !timeline->frames_flow)) {
        timeline->unmatched_samples += timeline->unmatched_samples <= TIMELINE_UNMATCHED_MAX;
    } else {
        timeline->unmatched_samples = 0;
        timeline->quiet_until_ns = time_ns;
    }
    if (timeline->frames_flow) {
        if (timeline->unmatched_samples >= TIMELINE_UNMATCHED_MAX)
            timeline_doubt(timeline);
        return;
    }
    if (timeline->source == SOURCE_NONE || timeline->unmatched_samples > TIMELINE_UNMATCHED_MAX) {
        release_until(timeline, time_ns);
        use_source(timeline, SOURCE_GRAPHICS_GAUGE);
        timeline->is_in_doubt = false;
    } else if (timeline->unmatched_samples == 0) {
        use_source(timeline, timeline->source);
    }
    timeline_take_gauge(timeline, time_ns, GAUGE_FPS, fps);
}

static void emit_tick(struct timeline *timeline, struct held_tick tick)
{
    release_until(timeline, tick.time_ns);
    /* A tick from before the capture would pass that time off as watched and empty. */
    if (tick.time_ns <= timeline->ticked_ns || tick.time_ns < timeline->began_ns)
        return;
    timeline->ticked_ns = tick.time_ns;
    if (!is_known(timeline->heard_ns))
        timeline->heard_ns = tick.time_ns;
    event_emit_tick(timeline->sink, tick.time_ns,
                    timeline->source == SOURCE_SIGNPOSTS ? min_i64(timeline->complete_ns, tick.time_ns) : UNKNOWN,
                    tick.host_wall_ns);
}

static void hold_tick(struct timeline *timeline, struct held_tick tick)
{
    if (timeline->tick_count > 0 &&
        tick.time_ns - timeline->ticks[timeline->tick_count - 1].time_ns < HELD_TICKS_APART_NS)
        return;
    timeline->tick_count -= timeline->tick_count == TIMELINE_TICKS_MAX;
    timeline->ticks[timeline->tick_count++] = tick;
}

static void tick(struct timeline *timeline, int64_t hold_ns, int64_t host_wall_ns)
{
    const struct held_tick newest = {known_difference(timeline->clocks->now_ns, hold_ns),
                                     known_difference(host_wall_ns, hold_ns)};
    size_t due = 0;

    if (!is_valid_time(newest.time_ns))
        return;
    if (!is_known(timeline->began_ns))
        timeline->began_ns = timeline->clocks->now_ns;
    while (due < timeline->tick_count && !foreground_is_unsettled(timeline->foreground, timeline->ticks[due].time_ns))
        emit_tick(timeline, timeline->ticks[due++]);
    timeline->tick_count -= due;
    memmove(timeline->ticks, timeline->ticks + due, timeline->tick_count * sizeof newest);
    if (foreground_is_unsettled(timeline->foreground, newest.time_ns))
        hold_tick(timeline, newest);
    else
        emit_tick(timeline, newest);
}

/* Frames are held until it is known who was in front. A frame that took as long as that need not be, and may alert. */
void timeline_release(struct timeline *timeline, int64_t host_wall_ns)
{
    tick(timeline, timeline->source == SOURCE_SIGNPOSTS ? TIMELINE_HOLD_NS : 0, host_wall_ns);
    if (timeline->long_frame_ns > max_i64(timeline->ticked_ns, 0))
        release_until(timeline, timeline->long_frame_ns);
}

void timeline_finish(struct timeline *timeline, int64_t host_wall_ns)
{
    foreground_stop_waiting(timeline->foreground);
    if (timeline->told_source == SOURCE_NONE && timeline->unmatched_samples > 0)
        use_source(timeline, SOURCE_GRAPHICS_GAUGE);
    if (timeline->is_in_doubt && is_known(timeline->clocks->now_ns))
        hold(timeline, (struct held){.time_ns = timeline->clocks->now_ns, .follows_gap = true});
    tick(timeline, 0, host_wall_ns);
}
