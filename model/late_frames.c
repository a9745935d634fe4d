#include "model/late_frames.h"

#include "base/text.h"

struct late_frame late_frame_of(const struct frame *frame)
{
    struct late_frame late = {.token = frame->token,
                              .time_ns = frame_time_ns(frame),
                              .duration_ns = frame_length_ns(frame),
                              .overrun_ns = frame_overrun_ns(frame),
                              .badness_ns = frame_lateness(frame).length_ns,
                              .pid = frame->pid,
                              .jank_type = frame->jank_type,
                              .tag = frame_jank_tag(frame),
                              .cause = frame->cause,
                              .second_cause = frame->second_cause};

    memcpy(late.app, frame->app, sizeof late.app);
    memcpy(late.layer, frame->layer, sizeof late.layer);
    return late;
}

struct late_frame late_frame_of_wait(int64_t time_ns, int64_t length_ns)
{
    return (struct late_frame){.token = UNKNOWN,
                               .time_ns = time_ns,
                               .duration_ns = length_ns,
                               .overrun_ns = UNKNOWN,
                               .badness_ns = length_ns,
                               .cause.evidence_ns = UNKNOWN,
                               .second_cause.evidence_ns = UNKNOWN};
}

int64_t late_frame_handle(const struct late_frame *frame)
{
    return is_known(frame->token) ? frame->token : frame->time_ns;
}

struct late_sentence late_frame_sentence(const struct late_frame *frame)
{
    struct explanation causes[] = {frame->cause, frame->second_cause};
    struct late_sentence sentence;
    char first[CAUSE_SENTENCE_MAX] = "a long wait for a picture";
    char second[CAUSE_SENTENCE_MAX] = "";

    if (causes[1].cause != CAUSE_NONE) {
        causes[1].left_ns = causes[0].left_ns; /* That is said last. */
        causes[0].left_ns = 0;
        explanation_sentence(&causes[1], second);
    }
    if (causes[0].cause != CAUSE_NONE)
        explanation_sentence(&causes[0], first);
    text_format(sentence.text, sizeof sentence.text, "%s%s%s", first, second[0] ? "; also " : "", second);
    return sentence;
}

void late_frames_rank(struct late_frame *list, size_t *count, size_t capacity, const struct late_frame *frame)
{
    size_t rank = *count;

    while (rank > 0 && list[rank - 1].badness_ns < frame->badness_ns)
        rank--;
    if (rank == capacity)
        return;
    *count = min_size(*count + 1, capacity);
    memmove(&list[rank + 1], &list[rank], (*count - rank - 1) * sizeof *frame);
    list[rank] = *frame;
}

static void add_evidence(struct cause_evidence *evidence, enum cause cause, const struct explanation *explanation,
                         int64_t lost_ns)
{
    evidence->evidence_ns = saturating_add(evidence->evidence_ns, max_i64(0, explanation->evidence_ns));
    evidence->lost_ns = saturating_add(evidence->lost_ns, lost_ns);
    if (evidence->worst.cause == CAUSE_NONE || explanation->evidence_ns > evidence->worst.evidence_ns) {
        evidence->worst = *explanation;
        evidence->worst.cause = cause;
    }
}

void causes_add(struct cause_evidence causes[CAUSE_COUNT], const struct frame *missed)
{
    const enum cause cause = frame_cause(missed);
    const int64_t second_ns = frame_lost_to_second_ns(missed);

    causes[cause].frames++;
    add_evidence(&causes[cause], cause, &missed->cause, frame_lost_ns(missed) - second_ns);
    if (second_ns > 0)
        add_evidence(&causes[missed->second_cause.cause], missed->second_cause.cause, &missed->second_cause, second_ns);
}

size_t causes_rank(const struct cause_evidence causes[CAUSE_COUNT], struct cause_evidence ranked[CAUSE_COUNT])
{
    size_t count = 0;

    for (const struct cause_evidence *cause = causes; cause < causes + CAUSE_COUNT; cause++) {
        if (cause->worst.cause == CAUSE_NONE)
            continue;
        size_t rank = count++;
        for (; rank > 0 && ranked[rank - 1].lost_ns < cause->lost_ns; rank--)
            ranked[rank] = ranked[rank - 1];
        ranked[rank] = *cause;
    }
    return count;
}
