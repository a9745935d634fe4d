#include "analysis/rules/episode.h"

static void take_cause(struct episode *episode, const struct alert *alert, int64_t lost_ns)
{
    episode->profile = alert->profile;
    if (alert->cause.cause != CAUSE_NONE)
        episode->causes[alert->cause.cause] =
            (struct cause_evidence){.frames = 1, .worst = alert->cause, .lost_ns = max_i64(0, lost_ns)};
}

void episode_begin(struct episode *episode, const struct watched_app *app, int64_t from_ns, const struct alert *alert)
{
    episode->tally = window_sum_from(&app->frames, from_ns);
    episode->tally.pacing = window_sum_from(&app->pictures, from_ns).pacing;
    losses_add(&app->phone->summary->losses, LOSS_SIGNATURES_NOT_LISTED,
               app_list_signatures(app, from_ns, episode->signatures, &episode->signature_count));
    take_cause(episode, alert, episode->tally.frames.lost_ns[alert->cause.cause]);
}

void episode_resume(struct episode *episode, const struct alert *alert)
{
    const struct alert_episode *before = &alert->episode;
    struct frame_counts *frames = &episode->tally.frames;

    if (is_known(before->missed)) {
        frames->abilities = KNOWS_FRAMES | KNOWS_MISSED;
        frames->total = frames->judged = (uint64_t)max_i64(0, before->frames);
        frames->missed = (uint64_t)before->missed;
        frames->lost_ns[CAUSE_UNKNOWN] = max_i64(0, before->lost_ns);
    } else {
        episode->tally.pacing.pictures = (uint64_t)max_i64(0, before->frames);
    }
    episode->signature_count = alert->signature_count;
    memcpy(episode->signatures, alert->signatures, sizeof episode->signatures);
    take_cause(episode, alert, before->lost_ns);
}

void episode_add_missed(struct episode *episode, const struct watched_phone *phone, const struct frame *missed)
{
    /* Tracing was deepened to find the cause, so what it finds comes before the stages that were known until then. */
    if (phone->profile == TRACE_PROFILE_DEEP && episode->profile != TRACE_PROFILE_DEEP &&
        frame_cause(missed) != CAUSE_UNKNOWN) {
        memset(episode->causes, 0, sizeof episode->causes);
        episode->profile = TRACE_PROFILE_DEEP;
    }
    causes_add(episode->causes, missed);
    losses_add(&phone->summary->losses, LOSS_SIGNATURES_NOT_LISTED,
               signatures_add_frame(episode->signatures, &episode->signature_count, ALERT_SIGNATURES_MAX, missed));
}

void episode_describe(const struct episode *episode, struct alert *alert)
{
    const struct frame_counts *frames = &episode->tally.frames;
    const struct cause_evidence *top = &episode->causes[CAUSE_UNKNOWN];

    alert->episode.frames = (int64_t)(frames->judged > 0 ? frames->judged : episode->tally.pacing.pictures);
    alert->episode.missed = frames->judged > 0 ? (int64_t)frames->missed : UNKNOWN;
    alert->episode.lost_ns = frames->judged > 0 ? frame_counts_lost_ns(frames) : UNKNOWN;
    alert->signature_count = episode->signature_count;
    memcpy(alert->signatures, episode->signatures, episode->signature_count * sizeof alert->signatures[0]);
    for (const struct cause_evidence *each = top + 1; each < episode->causes + CAUSE_COUNT; each++) {
        if (each->worst.cause != CAUSE_NONE && (top->worst.cause <= CAUSE_UNKNOWN || each->lost_ns > top->lost_ns))
            top = each;
    }
    if (top->worst.cause != CAUSE_NONE)
        alert->cause = top->worst;
    if (alert_rule_is(alert->rule, LISTS_LATE_FRAMES) && episode->tally.late_by_app + frames->compositor > 0)
        alert->blame = blame_of_counts(episode->tally.late_by_app, frames->compositor);
}
