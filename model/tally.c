#include "model/tally.h"

#include <math.h>

void frame_counts_expect(struct frame_counts *counts, enum frame_source source)
{
    counts->abilities |= frame_source_abilities(source);
}

/* A source that could judge frames, but judged none of those that it saw, has not shown that none was missed. */
bool frame_counts_know(const struct frame_counts *counts, enum source_ability ability)
{
    return (counts->abilities & ability) &&
           ((ability & (KNOWS_FRAMES | KNOWS_DROPS)) || counts->total == 0 || counts->judged > 0);
}

static unsigned abilities_shown_by(const struct frame *frame)
{
    return KNOWS_FRAMES | (frame->verdict != VERDICT_UNKNOWN ? KNOWS_MISSED : 0U) |
           (is_known(frame_overrun_ns(frame)) ? KNOWS_OVERRUN : 0U) |
           (frame->present_type != PRESENT_UNSPECIFIED ? KNOWS_DROPS : 0U) |
           (source_kinds[frame->source].abilities & (KNOWS_JANK_TYPES | KNOWS_DROPS));
}

void frame_counts_add(struct frame_counts *counts, const struct frame *frame)
{
    const unsigned shown = abilities_shown_by(frame);

    counts->abilities |= shown;
#define COUNT(name, ability, condition, help) counts->name += (shown & (ability)) && (condition);
#include "model/count_table.h"
#undef COUNT
    if (frame->verdict == VERDICT_MISSED) {
        const enum cause cause = frame_cause(frame);
        const int64_t second_ns = frame_lost_to_second_ns(frame);

        counts->causes[cause]++;
        counts->lost_ns[cause] = saturating_add(counts->lost_ns[cause], frame_lost_ns(frame) - second_ns);
        if (second_ns > 0)
            counts->lost_ns[frame->second_cause.cause] =
                saturating_add(counts->lost_ns[frame->second_cause.cause], second_ns);
    }
    if (!(shown & KNOWS_JANK_TYPES))
        return;
    for (uint32_t left = jank_type_indexes(frame->jank_type); left; left &= left - 1)
        counts->jank_types[__builtin_ctz(left)]++;
    counts->present_types[frame->present_type < PRESENT_TYPE_COUNT ? frame->present_type : PRESENT_UNSPECIFIED]++;
    counts->jank_tags[frame_jank_tag(frame)]++;
}

static void add_all(uint64_t *into, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        into[i] += from[i];
}

void frame_counts_merge(struct frame_counts *into, const struct frame_counts *from)
{
    into->abilities |= from->abilities;
#define COUNT(name, ability, condition, help) into->name += from->name;
#include "model/count_table.h"
#undef COUNT
    add_all(into->causes, from->causes, CAUSE_COUNT);
    for (size_t cause = 0; from->missed > 0 && cause < CAUSE_COUNT; cause++)
        into->lost_ns[cause] = saturating_add(into->lost_ns[cause], from->lost_ns[cause]);
    into->untimed += from->untimed;
    add_all(into->jank_types, from->jank_types, JANK_TYPE_COUNT);
    add_all(into->present_types, from->present_types, PRESENT_TYPE_COUNT);
    add_all(into->jank_tags, from->jank_tags, JANK_TAG_COUNT);
}

uint64_t frame_counts_of_jank_type(const struct frame_counts *counts, uint32_t jank_type)
{
    return counts->jank_types[__builtin_ctz(jank_type_indexes(jank_type))];
}

int64_t frame_counts_lost_ns(const struct frame_counts *counts)
{
    int64_t lost_ns = 0;

    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        lost_ns = saturating_add(lost_ns, counts->lost_ns[cause]);
    return frame_counts_know(counts, KNOWS_MISSED) && counts->untimed == 0 ? lost_ns : UNKNOWN;
}

bool frame_counts_are_worse(const struct frame_counts *one, const struct frame_counts *other)
{
    const int64_t lost_ns = max_i64(0, frame_counts_lost_ns(one));
    const int64_t other_ns = max_i64(0, frame_counts_lost_ns(other));

    if (lost_ns != other_ns)
        return lost_ns > other_ns;
    return one->missed != other->missed ? one->missed > other->missed : one->total > other->total;
}

enum cause frame_counts_top_cause(const struct frame_counts *counts)
{
    enum cause top = CAUSE_NONE;

    for (enum cause cause = CAUSE_UNKNOWN + 1; cause < CAUSE_COUNT; cause++) {
        if (counts->lost_ns[cause] != counts->lost_ns[top] ? counts->lost_ns[cause] > counts->lost_ns[top]
                                                           : counts->causes[cause] > counts->causes[top])
            top = cause;
    }
    return top == CAUSE_NONE && counts->causes[CAUSE_UNKNOWN] > 0 ? CAUSE_UNKNOWN : top;
}

void tally_add_frame(struct tally *tally, struct tally_spread *spread, const struct frame *frame)
{
    const int64_t overrun_ns = frame_overrun_ns(frame);

    frame_counts_add(&tally->frames, frame);
    tally->late_by_app += frame_is_late_by_app(frame);
    tally->frozen += frame_is_frozen(frame, FROZEN_OVER_NS);
    tally->unjudgeable += frame->drawn && frame->verdict == VERDICT_UNKNOWN && !source_can(frame->source, KNOWS_MISSED);
    if (spread && frame->input_latency_ns > 0) {
        histogram_add(&spread->input_latency, frame->input_latency_ns);
        spread->longest_input_latency_ns = max_i64(spread->longest_input_latency_ns, frame->input_latency_ns);
    }
    if (frame->verdict == VERDICT_MISSED && frame->drawn && !frame_was_dropped(frame))
        tally->longest_missed_ns = max_i64(tally->longest_missed_ns, frame_duration_ns(frame));
    if (!spread || !is_known(overrun_ns))
        return;
    if (spread->overrun.count == 0 || overrun_ns > spread->largest_overrun_ns)
        spread->largest_overrun_ns = overrun_ns;
    histogram_add(&spread->overrun, overrun_ns);
}

void tally_add_picture(struct tally *tally, struct tally_spread *spread, const struct frame_interval *interval)
{
    struct pacing_counts *pacing = &tally->pacing;

    pacing->pictures++;
    if (interval && interval->is_blind) {
        tally->blind_pauses++;
        tally->long_blind_pauses += interval->length_ns > FROZEN_OVER_NS;
        tally->blind_ns = saturating_add(tally->blind_ns, interval->length_ns);
    }
    if (!interval || (interval->is_idle && interval->stall_ns == 0))
        return;
    tally->frame_times++;
    pacing->jank += interval->is_jank;
    pacing->big_jank += interval->is_big_jank;
    pacing->drawing_ns = saturating_add(pacing->drawing_ns, interval_frame_time_ns(interval));
    if (interval->is_jank)
        pacing->jank_ns =
            saturating_add(pacing->jank_ns, interval->stall_ns > 0 ? interval->stall_ns : interval->length_ns);
    pacing->hitch_ns = saturating_add(pacing->hitch_ns, interval->hitch_ns);
    if (spread)
        histogram_add(&spread->frame_time, interval_frame_time_ns(interval));
}

void tally_add_second(struct tally *tally, const struct fps_point *point, int64_t length_ns)
{
    if (point->quality != FPS_VALID || !(point->value >= 0))
        return;
    tally->covered_ns = saturating_add(tally->covered_ns, length_ns);
    tally->covered_pictures += (uint64_t)point->value;
}

void tally_merge(struct tally *into, const struct tally *from)
{
    frame_counts_merge(&into->frames, &from->frames);
    into->pacing.pictures += from->pacing.pictures;
    into->pacing.jank += from->pacing.jank;
    into->pacing.big_jank += from->pacing.big_jank;
    into->pacing.drawing_ns = saturating_add(into->pacing.drawing_ns, from->pacing.drawing_ns);
    into->pacing.jank_ns = saturating_add(into->pacing.jank_ns, from->pacing.jank_ns);
    into->pacing.hitch_ns = saturating_add(into->pacing.hitch_ns, from->pacing.hitch_ns);
    into->frame_times += from->frame_times;
    into->late_by_app += from->late_by_app;
    into->unjudgeable += from->unjudgeable;
    into->frozen += from->frozen;
    into->longest_freeze_ns = max_i64(into->longest_freeze_ns, from->longest_freeze_ns);
    into->longest_missed_ns = max_i64(into->longest_missed_ns, from->longest_missed_ns);
    into->blind_pauses += from->blind_pauses;
    into->long_blind_pauses += from->long_blind_pauses;
    into->blind_ns = saturating_add(into->blind_ns, from->blind_ns);
    into->covered_ns = saturating_add(into->covered_ns, from->covered_ns);
    into->covered_pictures += from->covered_pictures;
}

static double ratio(double scale, double part, double whole)
{
    return whole > 0 ? scale * part / whole : NAN;
}

double tally_average_fps(const struct tally *tally)
{
    return ratio(1e9, (double)tally->covered_pictures, (double)tally->covered_ns);
}

double tally_drawing_fps(const struct tally *tally)
{
    return ratio(1e9, (double)tally->frame_times, (double)tally->pacing.drawing_ns);
}

double pacing_stutter_percent(const struct pacing_counts *counts)
{
    return ratio(100, (double)min_i64(counts->jank_ns, counts->drawing_ns), (double)counts->drawing_ns);
}

double pacing_hitch_ms_per_s(const struct pacing_counts *counts)
{
    return ratio(1000, (double)counts->hitch_ns, (double)counts->drawing_ns);
}

double frame_counts_missed_percent(const struct frame_counts *counts)
{
    return ratio(100, (double)counts->missed, (double)counts->judged);
}

int64_t spread_overrun_ns(const struct tally_spread *spread, double percent)
{
    if (spread->overrun.count == 0)
        return UNKNOWN;
    if (percent >= 100)
        return spread->largest_overrun_ns;
    return min_i64(histogram_percentile_ns(&spread->overrun, percent), spread->largest_overrun_ns);
}
