#include "analysis/monitor/coverage.h"

#include "base/text.h"

static bool is_broken(const struct coverage *coverage)
{
    return coverage->rest.reason[0] != '\0';
}

void coverage_begin(struct coverage *coverage, uint64_t epoch, enum loss reason)
{
    *coverage = (struct coverage){.rest = {.epoch = epoch, .start_ns = UNKNOWN, .end_ns = UNKNOWN},
                                  .latest_frame_ns = UNKNOWN,
                                  .broken_until_ns = UNKNOWN};
    coverage_break(coverage, reason, UNKNOWN);
}

void coverage_break(struct coverage *coverage, enum loss reason, int64_t until_ns)
{
    if (!is_broken(coverage))
        text_copy(coverage->rest.reason, sizeof coverage->rest.reason, loss_name(reason));
    coverage->broken_until_ns = max_i64(coverage->broken_until_ns, until_ns);
    coverage->next_start_ns = UNKNOWN;
}

void coverage_take_frame(struct coverage *coverage, int64_t time_ns)
{
    if (time_ns > coverage->latest_frame_ns) {
        coverage->latest_frame_ns = time_ns;
        coverage->frames_at_latest = 0;
    }
    coverage->frames_at_latest += time_ns == coverage->latest_frame_ns;
    coverage->rest.frames_counted += time_ns > coverage->rest.start_ns;
    coverage->frames_after_next_start += time_ns > coverage->next_start_ns;
}

/* A gap ends at a tick, by which the source is running again. An epoch's first also waits for a frame: a ring buffer
 * does not mark what it lost before its first packet. A gap begins just before the latest frame, as more layers may yet
 * report one of that very time. */
static void choose_next_start(struct coverage *coverage, int64_t tick_ns)
{
    const int64_t latest_ns = coverage->latest_frame_ns;

    if (!is_known(latest_ns))
        return;
    if (!is_broken(coverage) && latest_ns - 1 > coverage->rest.start_ns) {
        coverage->next_start_ns = latest_ns - 1;
        coverage->frames_after_next_start = coverage->frames_at_latest;
    } else if (is_broken(coverage) && tick_ns >= coverage->broken_until_ns) {
        coverage->next_start_ns = max_i64(tick_ns, latest_ns);
        coverage->frames_after_next_start = 0;
    }
}

/* The last entry of a summary is kept for the gap that ends the epoch. */
static void move_start(struct coverage *coverage, struct summary *summary)
{
    struct capture_gap *rest = &coverage->rest;

    if (is_broken(coverage)) {
        if (summary->gap_count >= SUMMARY_GAPS_MAX - 1)
            return;
        rest->end_ns = coverage->next_start_ns;
        rest->frames_counted -= coverage->frames_after_next_start;
        summary_add_gap(summary, rest);
    }
    *rest = (struct capture_gap){.epoch = rest->epoch,
                                 .start_ns = coverage->next_start_ns,
                                 .end_ns = UNKNOWN,
                                 .frames_counted = coverage->frames_after_next_start};
    coverage->next_start_ns = UNKNOWN;
}

void coverage_take_tick(struct coverage *coverage, int64_t tick_ns, int64_t watermark_ns, struct summary *summary)
{
    if (!is_known(watermark_ns))
        return;
    /* The watermark alone is no proof: the last frames before a still screen come only when drawing resumes. */
    if (is_known(coverage->next_start_ns) && min_i64(watermark_ns, coverage->latest_frame_ns) > coverage->next_start_ns)
        move_start(coverage, summary);
    if (!is_known(coverage->next_start_ns))
        choose_next_start(coverage, tick_ns);
}

void coverage_rewind(struct coverage *coverage, struct capture_gap left, struct summary *summary)
{
    const uint64_t epoch = coverage->rest.epoch;

    if (!left.reason[0])
        text_copy(left.reason, sizeof left.reason, loss_name(LOSS_SUMMARIES_DROPPED));
    if (left.epoch != epoch && left.epoch != 0)
        summary_add_gap(summary, &left);
    coverage->rest = left.epoch == epoch ? left : (struct capture_gap){epoch, UNKNOWN, UNKNOWN, 0, ""};
    if (left.epoch != epoch)
        coverage_break(coverage, LOSS_SUMMARIES_DROPPED, UNKNOWN);
    coverage->next_start_ns = UNKNOWN;
}

void coverage_end(struct coverage *coverage, enum loss reason, struct summary *summary)
{
    coverage_break(coverage, reason, UNKNOWN);
    summary_add_gap(summary, &coverage->rest);
    coverage->rest = (struct capture_gap){0};
}
