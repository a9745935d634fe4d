#include "analysis/tally/pacing.h"

/* An app that waits this long after a picture before it begins the next was not animating. */
#define IDLE_WAIT_NS (50 * NS_PER_MS)

/* Present times alone cannot tell a pause from a freeze. This is just under the beat of a blinking cursor. */
#define IDLE_INTERVAL_NS (450 * NS_PER_MS)

/* Half a refresh at 120 Hz, for sources that give no refresh period. */
#define HITCH_TOLERANCE_NS (4 * NS_PER_MS)

void frame_history_add(struct frame_history *history, int64_t length_ns)
{
    for (size_t i = HISTORY_LENGTH - 1; i > 0; i--)
        history->lengths_ns[i] = history->lengths_ns[i - 1];
    history->lengths_ns[0] = length_ns;
    history->count += history->count < HISTORY_LENGTH;
}

int64_t frame_history_shortest_ns(const struct frame_history *history)
{
    int64_t shortest_ns = history->count > 0 ? INT64_MAX : 0;

    for (size_t i = 0; i < history->count; i++)
        shortest_ns = min_i64(shortest_ns, history->lengths_ns[i]);
    return shortest_ns;
}

bool frame_history_is_doubled_by(const struct frame_history *history, int64_t length_ns)
{
    double sum_ns = 0;

    for (size_t i = 0; i < history->count; i++)
        sum_ns += (double)history->lengths_ns[i];
    return history->count == HISTORY_LENGTH && (double)length_ns * HISTORY_LENGTH > 2 * sum_ns;
}

/* How long after the picture before the app set out to draw this one; UNKNOWN if the source cannot tell. */
static int64_t wait_before(const struct moment *before, const struct moment *picture)
{
    if (source_can(picture->source, LISTS_INTERVALS) || !is_known(picture->begun_ns))
        return UNKNOWN;
    return max_i64(0, picture->begun_ns - before->time_ns);
}

static bool is_idle(const struct moment *before, const struct moment *picture)
{
    const int64_t wait_ns = wait_before(before, picture);
    const int64_t length_ns = picture->time_ns - before->time_ns;

    if (source_can(picture->source, LISTS_INTERVALS) && is_known(picture->begun_ns))
        return false; /* Whoever listed it as a frame time says that it is one. */
    if (is_known(wait_ns))
        return wait_ns > IDLE_WAIT_NS;
    if (picture->verdict == VERDICT_ON_TIME || picture->layer != before->layer)
        return length_ns > JANK_OVER_NS;
    return length_ns >= IDLE_INTERVAL_NS;
}

/* The interval that would have been on time; 0 if there is nothing to go by. */
static int64_t expected_length(const struct pacing *pacing, const struct moment *picture)
{
    int64_t longest_ns = 0;

    if (picture->verdict == VERDICT_MISSED && (pacing->on_time_ns > 0 || picture->refresh_ns > 0))
        return max_i64(pacing->on_time_ns, picture->refresh_ns);
    /* The longest, since 24 FPS video on a 60 Hz display alternates between two lengths and is not late. */
    for (size_t i = 0; i < pacing->history.count; i++)
        longest_ns = max_i64(longest_ns, pacing->history.lengths_ns[i]);
    return pacing->history.count == HISTORY_LENGTH ? longest_ns : 0;
}

static int64_t hitch_of(const struct pacing *pacing, const struct moment *picture, int64_t busy_ns)
{
    const int64_t expected_ns = expected_length(pacing, picture);
    const int64_t tolerance_ns = picture->refresh_ns > 0 ? picture->refresh_ns / 2 : HITCH_TOLERANCE_NS;

    return expected_ns > 0 && busy_ns - expected_ns > tolerance_ns ? busy_ns - expected_ns : 0;
}

/* Apps that are stuck at the same time are one stall of the screen. */
static void judge_by_stall(struct pacing *pacing, struct frame_interval *interval, const struct moment *picture)
{
    const int64_t stall_ns = min_i64(picture->stall_ns, picture->time_ns - pacing->jank_until_ns);

    if (stall_ns <= JANK_OVER_NS)
        return;
    interval->stall_ns = stall_ns;
    interval->is_jank = true;
    interval->is_big_jank = stall_ns > BIG_JANK_OVER_NS;
    pacing->jank_until_ns = picture->time_ns;
}

static bool is_of_another_app(const struct moment *before, const struct moment *picture)
{
    return before->layer != picture->layer &&
           (before->package != picture->package || picture->package == PACKAGE_UNKNOWN);
}

struct frame_interval pacing_judge(struct pacing *pacing, const struct moment *before, const struct moment *picture)
{
    struct frame_interval interval = {.length_ns = picture->time_ns - before->time_ns,
                                      .follows_break = !pacing->has_begun,
                                      .is_idle = is_idle(before, picture)};

    pacing->has_begun = true;
    if (interval.is_idle) {
        interval.is_blind = picture->verdict == VERDICT_UNKNOWN && !is_known(wait_before(before, picture));
        *pacing = (struct pacing){.jank_until_ns = pacing->jank_until_ns, .has_begun = true};
        judge_by_stall(pacing, &interval, picture);
        return interval;
    }
    if (picture->verdict == VERDICT_ON_TIME) {
        pacing->on_time_ns = interval.length_ns;
    } else {
        const int64_t busy_ns = interval.length_ns - max_i64(0, wait_before(before, picture));
        const bool stands_out = frame_history_is_doubled_by(&pacing->history, busy_ns) ||
                                (picture->verdict == VERDICT_MISSED && pacing->history.count < HISTORY_LENGTH);

        interval.is_jank = stands_out && busy_ns > JANK_OVER_NS;
        interval.is_big_jank = stands_out && busy_ns > BIG_JANK_OVER_NS;
        interval.hitch_ns = hitch_of(pacing, picture, busy_ns);
        if (interval.is_jank)
            pacing->jank_until_ns = picture->time_ns;
        else if (is_of_another_app(before, picture))
            judge_by_stall(pacing, &interval, picture);
    }
    frame_history_add(&pacing->history, interval.length_ns);
    return interval;
}
