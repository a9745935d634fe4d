/* What is left of summaries that nobody will get. The note is a Summary with only gaps and losses, and protobuf joins
 * the lists of two messages that follow each other, so appending it to a later summary makes it part of that. */
#include "transport/codec/fields.h"

struct remains {
    struct losses losses;
    size_t gap_count;
    struct capture_gap gaps[SUMMARY_GAPS_MAX];
};

static bool is_of_dropped(const struct capture_gap *gap)
{
    return strcmp(gap->reason, loss_name(LOSS_SUMMARIES_DROPPED)) == 0;
}

/* Summaries are dropped oldest first, so those of one epoch make one gap. A gap that finds no room still counts under
 * the losses. */
static void add_gap(struct remains *remains, const struct capture_gap *gap)
{
    for (struct capture_gap *known = remains->gaps; known < remains->gaps + remains->gap_count; known++) {
        if (known->epoch == gap->epoch && is_of_dropped(known) && is_of_dropped(gap)) {
            known->start_ns = min_i64(known->start_ns, gap->start_ns);
            known->end_ns =
                is_known(known->end_ns) && is_known(gap->end_ns) ? max_i64(known->end_ns, gap->end_ns) : UNKNOWN;
            known->frames_counted += gap->frames_counted;
            return;
        }
    }
    if (remains->gap_count < SUMMARY_GAPS_MAX)
        remains->gaps[remains->gap_count++] = *gap;
}

static void add_period(struct remains *remains, const Jankd__V1__Summary *message)
{
    const int64_t duration_ns = GET_KNOWN(message, duration_ns);
    struct capture_gap gap = {.epoch = message->epoch, .start_ns = GET_KNOWN(message, start_ns)};

    gap.end_ns = is_known(gap.start_ns) && is_known(duration_ns) ? gap.start_ns + duration_ns : UNKNOWN;
    text_copy(gap.reason, sizeof gap.reason, loss_name(LOSS_SUMMARIES_DROPPED));
    if (message->has_epoch)
        add_gap(remains, &gap);
    if (message->frames)
        losses_add(&remains->losses, LOSS_FRAMES_IN_DROPPED_SUMMARIES, message->frames->total);
}

/* Takes a summary or a note. */
static void add_message(struct remains *remains, struct bytes payload)
{
    struct arena arena = {0};
    struct error ignored;
    const Jankd__V1__Summary *message = message_unpack(&arena, &jankd__v1__summary__descriptor, payload, &ignored);

    if (message) {
        add_period(remains, message);
        losses_take(&remains->losses, message->losses, message->n_losses);
    }
    for (size_t i = 0; message && i < message->n_gaps; i++) {
        const struct capture_gap gap = gap_take(message->gaps[i]);

        add_gap(remains, &gap);
    }
    arena_done(&arena);
}

static void encode(const struct remains *remains, size_t gaps_most, struct buffer *out)
{
    Jankd__V1__Summary message = JANKD__V1__SUMMARY__INIT;
    struct arena arena = {0};

    gaps_put(&arena, &message, remains->gaps, min_size(remains->gap_count, gaps_most));
    message.losses = losses_put(&arena, &remains->losses);
    message.n_losses = remains->losses.count;
    message_pack(&message.base, out);
    arena_done(&arena);
}

void dropped_note_add(struct buffer *note, struct bytes summary)
{
    struct remains remains = {0};

    losses_add(&remains.losses, LOSS_SUMMARIES_DROPPED, 1);
    add_message(&remains, summary);
    add_message(&remains, buffer_bytes(note));
    buffer_clear(note);
    encode(&remains, SUMMARY_GAPS_MAX, note);
}

void dropped_note_attach(struct bytes note, struct buffer *summary)
{
    struct remains remains = {0};
    struct arena arena = {0};
    struct error ignored;
    const Jankd__V1__Summary *heir =
        message_unpack(&arena, &jankd__v1__summary__descriptor, buffer_bytes(summary), &ignored);
    const size_t own_gaps = heir ? min_size(heir->n_gaps, SUMMARY_GAPS_MAX) : SUMMARY_GAPS_MAX;

    arena_done(&arena);
    add_message(&remains, note);
    encode(&remains, SUMMARY_GAPS_MAX - own_gaps, summary);
}
