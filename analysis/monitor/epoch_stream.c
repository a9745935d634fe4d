#include "analysis/monitor/epoch_stream.h"

#include <math.h>

/* The phone's clock has jumped, rather than run, if it is ahead by more than either of these. */
#define JUMP_AHEAD_NS (600 * NS_PER_S)
enum { JUMP_AHEAD_PERIODS = 120 };

/* Or if a tick is behind the last tick, or far behind the frames. */
#define JUMP_BEHIND_TICK_NS (5 * NS_PER_S)
#define JUMP_BEHIND_FRAMES_NS (120 * NS_PER_S)

/* After a longer gap, alerts resolve only on what is seen from its end on. */
#define LONG_GAP_NS (2 * NS_PER_S)

static bool lies_in_gap(const struct epoch_stream *stream, const struct summary *summary)
{
    return is_known(stream->gap_end_ns) && summary->start_ns >= stream->gap_start_ns &&
           summary->end_ns <= stream->gap_end_ns;
}

/* The next summary speaks for one that could not be stored. */
static void drop_summary(struct epoch_stream *stream, struct summary *summary)
{
    struct losses losses = summary->losses;

    losses_add(&losses, LOSS_SUMMARIES_DROPPED, 1);
    losses_add(&losses, LOSS_FRAMES_IN_DROPPED_SUMMARIES, summary->tally.frames.total);
    summary_clear(summary);
    summary->losses = losses;
    coverage_rewind(&stream->coverage, stream->gap_if_last, summary);
}

static void close_summary(struct epoch_stream *stream)
{
    struct watched_phone *phone = stream->phone;
    struct summary *summary = phone->summary;

    summary->epoch = phone->epoch;
    summary->end_ns = stream->clock_ns;
    summary->wall_ns = phone->now.wall_ns;
    summary->clock_synchronised = phone->now.synchronised;
    summary->source = phone->source;
    summary->profile = phone->profile;
    summary->late_pictures = stream->screen.late_pictures;
    summary->tally.held_back = frames_held_back(stream->holder_ns, stream->watermark_ns);
    summary->gap_if_last = stream->coverage.rest;
    if (summary->tally.frames.total > 0 || !lies_in_gap(stream, summary)) {
        frame_counts_expect(&summary->tally.frames, phone->source);
        if (source_can(phone->source, KNOWS_JANK_TYPES))
            frame_counts_expect(&summary->display_frames, phone->source);
    }
    if (phone->sink.summary(phone->sink.context, summary)) {
        summary_clear(summary);
        stream->gap_if_last = stream->coverage.rest;
    } else {
        drop_summary(stream, summary);
    }
    summary->start_ns = stream->clock_ns;
    stream->screen.late_pictures = 0;
    stream->has_news = false;
}

void stream_cut_summary(struct epoch_stream *stream)
{
    if (stream->clock_ns > stream->phone->summary->start_ns)
        close_summary(stream);
}

static void take_second(void *context, const struct fps_second *second)
{
    struct epoch_stream *stream = context;
    struct summary *summary = stream->phone->summary;

    if (summary->point_count == SUMMARY_POINTS_MAX)
        close_summary(stream);
    summary->points[summary->point_count++] = second->point;
    stream->has_news = true;
}

static void take_picture(void *context, const struct moment *picture, const struct frame_interval *interval)
{
    struct epoch_stream *stream = context;

    fps_window_add(&stream->window, picture->time_ns);
    tally_add_picture(&stream->phone->summary->tally, NULL, interval);
    stream->has_news = true;
}

static void take_ordered_moment(void *context, const struct moment *moment, struct fps_proof proof)
{
    struct epoch_stream *stream = context;

    if (moment->time_ns >= stream->first_ns && is_known(stream->first_ns))
        fps_track_begin(&stream->screen, stream->first_ns);
    if (!moment_is_frame(moment) || stream->screen.target == PACKAGE_UNKNOWN ||
        stream->screen.target == moment->package)
        fps_track_take(&stream->screen, moment, proof);
    rule_set_take_moment(stream->rules, moment, proof);
}

static void take_settled(void *context, int64_t until_ns, struct fps_proof proof)
{
    struct epoch_stream *stream = context;

    if (until_ns >= stream->first_ns)
        fps_track_begin(&stream->screen, stream->first_ns);
    fps_track_close(&stream->screen, until_ns, proof);
    rule_set_settle(stream->rules, until_ns, proof);
}

static void reset_clock(struct epoch_stream *stream, enum loss reason)
{
    struct watched_phone *phone = stream->phone;
    const struct fps_proof none = {.complete_ns = UNKNOWN};

    stream->clock_ns = stream->first_ns = stream->latest_ns = stream->due_ns = UNKNOWN;
    stream->gap_start_ns = stream->gap_end_ns = stream->holder_ns = stream->watermark_ns = UNKNOWN;
    phone->summary->start_ns = phone->watched_from_ns = UNKNOWN;
    fps_window_init(&stream->window, &stream->screen, &stream->live);
    coverage_begin(&stream->coverage, phone->epoch, reason);
    rule_set_restart(stream->rules);
    fps_live_init(&stream->live, (struct fps_live_sink){take_ordered_moment, take_settled, stream});
    fps_track_init(&stream->screen, (struct fps_sink){take_second, take_picture, stream}, true,
                   package_of(phone->rules.fps_app));
    fps_track_take(&stream->screen, &(struct moment){.kind = MOMENT_SOURCE, .source = (uint8_t)phone->source}, none);
    fps_track_take(&stream->screen, &(struct moment){.kind = MOMENT_FRONT, .package = phone->scenes[0].front}, none);
}

void stream_begin(struct epoch_stream *stream, struct watched_phone *phone, struct rule_set *rules, enum loss reason)
{
    stream->phone = phone;
    stream->rules = rules;
    stream->has_news = false;
    reset_clock(stream, reason);
}

void stream_done(struct epoch_stream *stream)
{
    fps_live_done(&stream->live);
}

void stream_end(struct epoch_stream *stream, enum loss reason)
{
    fps_live_flush(&stream->live);
    fps_track_finish(&stream->screen, UNKNOWN, fps_live_proof(&stream->live));
    if (!stream->has_news && !is_known(stream->clock_ns))
        return;
    coverage_end(&stream->coverage, reason, stream->phone->summary);
    close_summary(stream);
}

/* Starts the clock, or starts it anew if it has jumped. */
static void check_clock(struct epoch_stream *stream, int64_t time_ns, bool is_tick)
{
    struct watched_phone *phone = stream->phone;
    const int64_t ahead_max_ns = min_i64(JUMP_AHEAD_NS, JUMP_AHEAD_PERIODS * phone->settings.summary_period_ns);
    const bool went_back = is_tick && (time_ns + JUMP_BEHIND_TICK_NS < stream->live.tick_ns ||
                                       time_ns + JUMP_BEHIND_FRAMES_NS < stream->clock_ns);

    if (went_back || known_difference(time_ns, stream->clock_ns) > ahead_max_ns) {
        stream_end(stream, LOSS_CLOCK_JUMPS);
        reset_clock(stream, LOSS_CLOCK_JUMPS);
        losses_add(&phone->summary->losses, LOSS_CLOCK_JUMPS, 1);
    }
    if (!is_known(stream->clock_ns)) {
        stream->clock_ns = stream->first_ns = phone->summary->start_ns = phone->watched_from_ns = time_ns;
        stream->due_ns = time_ns + phone->settings.summary_period_ns;
    }
}

static void run_clock(struct epoch_stream *stream, int64_t time_ns)
{
    while (time_ns >= stream->due_ns) {
        stream->clock_ns = max_i64(stream->clock_ns, stream->due_ns);
        fps_live_release(&stream->live, stream->due_ns);
        close_summary(stream);
        stream->due_ns = stream->clock_ns + stream->phone->settings.summary_period_ns;
    }
    stream->has_news |= time_ns > stream->clock_ns;
    stream->clock_ns = max_i64(stream->clock_ns, time_ns);
}

/* False if the time is so far ahead of the ticks that it cannot be on their clock. */
static bool tell_time(struct epoch_stream *stream, int64_t time_ns)
{
    if (!is_known(time_ns) || known_difference(time_ns, stream->live.tick_ns) > JUMP_AHEAD_NS)
        return false;
    check_clock(stream, time_ns, false);
    run_clock(stream, time_ns);
    return true;
}

static void take_tick(struct epoch_stream *stream, const struct record *tick)
{
    if (!is_known(tick->time_ns))
        return;
    check_clock(stream, tick->time_ns, true);
    fps_live_tick(&stream->live, tick->time_ns, tick->tick.complete_ns);
    stream->watermark_ns = min_i64(tick->tick.complete_ns, tick->time_ns);
    coverage_take_tick(&stream->coverage, tick->time_ns, stream->watermark_ns, stream->phone->summary);
    run_clock(stream, tick->time_ns);
    stream->latest_ns = max_i64(stream->latest_ns, tick->time_ns);
}

static void take_frame(struct epoch_stream *stream, const struct frame *frame)
{
    struct summary *summary = stream->phone->summary;
    const bool is_on_clock = tell_time(stream, frame_time_ns(frame));
    struct moment moment;

    summary_add_frame(summary, frame);
    const char *version = frame->kind == FRAME_SURFACE ? phone_version_of(stream->phone, frame) : NULL;
    if (version)
        summary_add_to_screen(summary, frame, version);
    if (frame->kind == FRAME_SURFACE)
        coverage_take_frame(&stream->coverage, is_on_clock ? frame_time_ns(frame) : stream->clock_ns);
    if (!is_on_clock) {
        losses_add(&summary->losses, LOSS_FRAMES_OFF_CLOCK, 1);
        moment = (struct moment){.kind = MOMENT_GAP, .time_ns = stream->clock_ns, .gap_end_ns = stream->clock_ns};
        fps_live_add(&stream->live, &moment);
        return;
    }
    stream->latest_ns = max_i64(stream->latest_ns, frame_time_ns(frame));
    if (source_can(frame->source, HOLDS_BACK_FRAMES))
        stream->holder_ns = max_i64(stream->holder_ns, frame_time_ns(frame));
    if (moment_of_frame(&moment, frame)) {
        rule_set_take_frame(stream->rules, frame, &moment);
        fps_live_add(&stream->live, &moment);
    }
}

static void take_gauge(struct epoch_stream *stream, const struct record *record)
{
    struct summary *summary = stream->phone->summary;

    tell_time(stream, record->time_ns);
    if (summary->sample_count == SUMMARY_SAMPLES_MAX)
        close_summary(stream);
    if (!isfinite(record->gauge.value))
        losses_add(&summary->losses, LOSS_GAUGES_NOT_A_NUMBER, 1);
    else if (!summary_add_sample(summary, record->gauge.name, record->gauge.value))
        losses_add(&summary->losses, LOSS_GAUGES_OVER_LIMIT, 1);
}

static void add_moment(struct epoch_stream *stream, const struct record *record)
{
    struct watched_phone *phone = stream->phone;
    struct moment moment;

    if (!moment_of_record(&moment, record, stream->latest_ns))
        return;
    /* Only ticks and frames move the clock far; no other time may run ahead of it without bound. */
    const int64_t horizon_ns = is_known(stream->clock_ns) ? stream->clock_ns + JUMP_AHEAD_NS : INT64_MAX;
    if (moment.time_ns > horizon_ns)
        moment.time_ns = stream->clock_ns;
    if (moment.kind == MOMENT_GAP) {
        moment.gap_end_ns = min_i64(moment.gap_end_ns, horizon_ns);
        if (moment.gap_end_ns > stream->gap_end_ns) {
            stream->gap_start_ns =
                moment.time_ns > stream->gap_end_ns ? moment.time_ns : min_i64(moment.time_ns, stream->gap_start_ns);
            stream->gap_end_ns = moment.gap_end_ns;
        }
        if (known_difference(moment.gap_end_ns, moment.time_ns) > LONG_GAP_NS)
            phone->watched_from_ns = max_i64(phone->watched_from_ns, moment.gap_end_ns);
    }
    if (moment.kind == MOMENT_READING)
        fps_window_take_reading(&stream->window, &moment, phone->now.mono_ns);
    if (moment.kind != MOMENT_READING || !stream->screen.frames_flowed)
        fps_live_add(&stream->live, &moment);
}

void stream_take_record(struct epoch_stream *stream, const struct record *record)
{
    if (record->type == RECORD_TICK) {
        take_tick(stream, record);
    } else if (record->type == RECORD_FRAME) {
        take_frame(stream, &record->frame);
        stream->has_news = true;
    } else if (record->type == RECORD_INCIDENT) {
        rule_set_take_incident(stream->rules, &record->incident, record->time_ns);
    } else if (record->type != RECORD_VITAL) {
        if (record->type == RECORD_GAUGE)
            take_gauge(stream, record);
        /* Whatever the outgoing source could tell of this summary so far stays known. */
        if (record->type == RECORD_SOURCE && stream->clock_ns > stream->phone->summary->start_ns)
            frame_counts_expect(&stream->phone->summary->tally.frames, stream->phone->source);
        if (record->type == RECORD_GAP)
            coverage_break(&stream->coverage, record->gap.reason, record->time_ns);
        add_moment(stream, record);
        stream->has_news |= record->type != RECORD_SOURCE && record->type != RECORD_FACT;
    }
    fps_live_release(&stream->live, stream->clock_ns);
    if (record->type == RECORD_TICK)
        fps_window_advance(&stream->window, stream->phone->now.mono_ns);
}

void stream_configure(struct epoch_stream *stream)
{
    const struct watched_phone *phone = stream->phone;
    const uint32_t target = package_of(phone->rules.fps_app);

    if (is_known(stream->clock_ns))
        stream->due_ns = phone->summary->start_ns + phone->settings.summary_period_ns;
    if (target == stream->screen.target)
        return;
    stream->screen.target = target;
    if (is_known(stream->screen.open.counts.point.start_ns)) {
        const int64_t open_ns = stream->screen.open.counts.point.start_ns;
        const struct moment restart = {.kind = MOMENT_GAP, .time_ns = open_ns, .gap_end_ns = open_ns + NS_PER_S};

        fps_track_take(&stream->screen, &restart, fps_live_proof(&stream->live));
    }
}
