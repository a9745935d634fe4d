#include "agent/recordings/tape.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/alert.h"

/* How long after it was shown a frame may still be on its way from the phone. */
#define ARRIVAL_NS (3 * NS_PER_S)

/* What is kept for an alert that names no stretch, such as that a phone is lost. */
#define BEFORE_ALERT_NS (10 * NS_PER_S)

/* What a reader needs before a run to know the layers, the refresh period and the threads as the worker did. */
#define BEFORE_RUN_NS (2 * NS_PER_S)

struct open_pin {
    enum pin_kind kind;
    char id[PIN_ID_MAX];
    struct stretch stretch;
    int64_t until_ns; /* UNKNOWN if it is closed by a call. */
};

struct tape {
    struct history history;
    struct recording_settings settings;
    struct buffer block; /* The pieces so far. */

    int64_t stream;
    int64_t next_number; /* 0 before the stream's first head. */
    struct position now; /* The last tick; before one, the start of the first stream. */
    int64_t now_wall_ns; /* UNKNOWN before one. */

    size_t pin_count;
    struct open_pin pins[TAPE_OPEN_PINS_MAX];
};

struct tape *tape_new(struct archive *archive, const char *device)
{
    struct tape *tape = calloc(1, sizeof *tape);

    if (!tape)
        return NULL;
    tape->history = (struct history){.archive = archive, .device = device};
    tape->settings.choice = RECORD_OFF;
    tape->block.limit = BLOCK_SIZE_MAX;
    tape->stream = tape->now.stream = archive_new_id(archive);
    tape->now_wall_ns = UNKNOWN;
    return tape;
}

void tape_configure(struct tape *tape, const struct recording_settings *settings)
{
    tape->settings = *settings;
    archive_set_limits(tape->history.archive, settings);
    if (!tape_is_on(tape))
        history_done(&tape->history);
}

bool tape_is_on(const struct tape *tape)
{
    return tape->settings.choice != RECORD_OFF;
}

bool tape_is_running(const struct tape *tape)
{
    return tape->history.is_growing && tape->now.stream == tape->stream && is_known(tape->now_wall_ns);
}

const struct history *tape_history(const struct tape *tape)
{
    return &tape->history;
}

void tape_extend_to_now(const struct tape *tape, struct stretch *stretch)
{
    stretch->to = tape->now;
    stretch->to_wall_ns = is_known(tape->now_wall_ns) ? tape->now_wall_ns : clock_wall_ns();
}

void tape_keep(struct tape *tape, const struct stretch *stretch)
{
    history_keep(&tape->history, stretch, tape->settings.choice == RECORD_ALWAYS ? WANT_ALWAYS : WANT_ASKED);
}

static void store_pin(struct tape *tape, struct pin *pin, const char *id)
{
    struct archive *archive = tape->history.archive;

    text_copy(pin->id, sizeof pin->id, id);
    text_copy(pin->device, sizeof pin->device, tape->history.device);
    if (archive_index(archive))
        index_put_pin(archive_index(archive), pin);
    archive_check(archive);
}

static struct open_pin *find_pin(struct tape *tape, enum pin_kind kind, const char *id)
{
    for (struct open_pin *pin = tape->pins; pin < tape->pins + tape->pin_count; pin++) {
        if (pin->kind == kind && strncmp(pin->id, id, sizeof pin->id - 1) == 0)
            return pin;
    }
    return NULL;
}

static struct open_pin *add_pin(struct tape *tape, enum pin_kind kind, const char *id)
{
    if (tape->pin_count == TAPE_OPEN_PINS_MAX) {
        archive_count(tape->history.archive, LOSS_PINS_OVER_LIMIT, 1);
        return NULL;
    }
    struct open_pin *pin = &tape->pins[tape->pin_count++];
    *pin = (struct open_pin){.kind = kind, .until_ns = UNKNOWN};
    text_copy(pin->id, sizeof pin->id, id);
    tape_extend_to_now(tape, &pin->stretch);
    pin->stretch.from = pin->stretch.to;
    pin->stretch.from_wall_ns = tape_is_running(tape) ? tape->now_wall_ns : clock_wall_ns();
    return pin;
}

/* An alert's pin is open only to keep the recording going: its stretch is the one that the alert names. */
static void close_pin(struct tape *tape, struct open_pin *open, struct bytes preface)
{
    struct pin pin = {.kind = open->kind, .stretch = open->stretch, .preface = preface};

    if (open->kind != PIN_ALERT) {
        tape_extend_to_now(tape, &pin.stretch);
        history_keep(&tape->history, &pin.stretch, WANT_ASKED);
        store_pin(tape, &pin, open->id);
    }
    *open = tape->pins[--tape->pin_count];
}

/* No further back than memory goes, as a pull would call the rest missing. */
static void reach_back(struct tape *tape, struct stretch *stretch, int64_t back_ns)
{
    const struct position wanted = {stretch->from.stream, stretch->from.time_ns - back_ns};
    const struct segment *near = history_near(&tape->history, wanted);

    if (!near)
        return;
    stretch->from.time_ns = max_i64(wanted.time_ns, near->start_ns);
    stretch->from_wall_ns = segment_wall_at(near, stretch->from.time_ns);
    history_keep(&tape->history, stretch, WANT_ASKED);
}

static struct open_pin *open_pin(struct tape *tape, enum pin_kind kind, const char *id)
{
    struct open_pin *open = tape_is_on(tape) && !find_pin(tape, kind, id) ? add_pin(tape, kind, id) : NULL;

    if (!open)
        return NULL;
    if (kind == PIN_RUN && tape_is_running(tape))
        reach_back(tape, &open->stretch, BEFORE_RUN_NS);
    store_pin(tape, &(struct pin){.kind = kind, .stretch = open->stretch, .is_open = true}, id);
    return open;
}

void tape_begin_run(struct tape *tape, const char *id)
{
    open_pin(tape, PIN_RUN, id);
}

void tape_end_run(struct tape *tape, const char *id, struct bytes preface)
{
    struct open_pin *open = find_pin(tape, PIN_RUN, id);

    if (open)
        close_pin(tape, open, preface);
}

bool tape_record(struct tape *tape, const char *id, int64_t duration_ns)
{
    struct open_pin *open = open_pin(tape, PIN_RECORD, id);

    if (open)
        open->until_ns = tape->now.time_ns + duration_ns;
    return open != NULL;
}

bool tape_wants_deep(const struct tape *tape)
{
    for (size_t i = 0; i < tape->pin_count; i++) {
        if (tape->pins[i].kind == PIN_RECORD)
            return true;
    }
    return false;
}

static void close_pins_due(struct tape *tape, int64_t time_ns)
{
    for (size_t i = tape->pin_count; i > 0; i--) {
        if (is_known(tape->pins[i - 1].until_ns) && tape->pins[i - 1].until_ns <= time_ns)
            close_pin(tape, &tape->pins[i - 1], (struct bytes){0});
    }
}

void tape_free(struct tape *tape)
{
    if (!tape)
        return;
    while (tape->pin_count > 0)
        close_pin(tape, &tape->pins[0], (struct bytes){0});
    history_done(&tape->history);
    buffer_done(&tape->block);
    free(tape);
}

/* Under `always` an alert adds no wear, so no allowance limits it. */
static enum want want_for_alerts(const struct tape *tape)
{
    return tape->settings.choice == RECORD_ALWAYS   ? WANT_ASKED
           : tape->settings.choice == RECORD_ALERTS ? WANT_FOR_ALERT
                                                    : WANT_NOT;
}

static enum want want_now(const struct tape *tape)
{
    enum want want = tape->settings.choice == RECORD_ALWAYS ? WANT_ALWAYS : WANT_NOT;

    for (size_t i = 0; i < tape->pin_count; i++) {
        const enum want pinned = tape->pins[i].kind == PIN_ALERT ? want_for_alerts(tape) : WANT_ASKED;

        want = pinned > want ? pinned : want;
    }
    return want;
}

static void take_block(struct tape *tape, const struct block *block)
{
    struct history *history = &tape->history;

    if (block->kind == BLOCK_HEAD) {
        const bool follows_hole =
            tape->next_number > 0 && (!history->is_growing || block->time_ns != tape->now.time_ns);

        tape->next_number += follows_hole;
        history_begin_segment(history, tape->stream, tape->next_number++);
        archive_make_room(history->archive, 0); /* Others fill the disk too. */
    }
    history_add(history, block, buffer_bytes(&tape->block), want_now(tape));
    if (!is_known(block->time_ns))
        return;
    tape->now = (struct position){tape->stream, block->time_ns};
    tape->now_wall_ns = block->wall_ns;
    close_pins_due(tape, block->time_ns);
    history_trim(history, tape->settings.history_ns, tape->settings.history_bytes);
}

void tape_take_piece(struct tape *tape, const struct recorder_piece *piece)
{
    buffer_append(&tape->block, piece->content, piece->block.size);
    if (piece->block.kind == 0)
        return;
    if (tape->block.overflowed)
        archive_count(tape->history.archive, LOSS_RECORDING_BLOCKS_DROPPED, 1);
    else if (tape_is_on(tape) && (tape->history.is_growing || piece->block.kind == BLOCK_HEAD))
        take_block(tape, &piece->block);
    buffer_clear(&tape->block);
    buffer_done(&tape->block);
}

void tape_end_epoch(struct tape *tape)
{
    history_end_segment(&tape->history);
    history_trim(&tape->history, tape->settings.history_ns, tape->settings.history_bytes);
    close_pins_due(tape, INT64_MAX);
    buffer_clear(&tape->block);
    if (tape->next_number > 0)
        tape->stream = archive_new_id(tape->history.archive);
    tape->next_number = 0;
}

static int64_t wall_at(const struct tape *tape, struct position position)
{
    const struct segment *near = history_near(&tape->history, position);

    return near ? segment_wall_at(near, position.time_ns) : clock_wall_ns();
}

/* It ends at the tick by which the alert's frames had come, and no later: a later frame might be worse than the worst
 * that the alert names. */
static struct stretch stretch_of(const struct tape *tape, const struct alert *alert)
{
    struct stretch stretch = {.from = tape->now, .to = tape->now};

    if (is_known(alert->start_ns) && is_known(alert->end_ns)) {
        stretch.from.time_ns = alert->start_ns;
        stretch.to.time_ns = max_i64(alert->end_ns, min_i64(tape->now.time_ns, alert->end_ns + ARRIVAL_NS));
    } else {
        stretch.from.time_ns = max_i64(0, tape->now.time_ns - BEFORE_ALERT_NS);
    }
    stretch.from_wall_ns = wall_at(tape, stretch.from);
    stretch.to_wall_ns = wall_at(tape, stretch.to);
    return stretch;
}

void tape_note_alert(struct tape *tape, const struct alert *alert, bool is_current)
{
    const bool is_firing = alert->state == ALERT_FIRING;
    const bool is_about_frames = alert_rule_is_about_frames(alert->rule);
    struct open_pin *open = is_firing ? NULL : find_pin(tape, PIN_ALERT, alert->id);

    if (open)
        close_pin(tape, open, (struct bytes){0});
    if (!tape_is_on(tape) || (!is_firing && (!is_about_frames || !is_current)))
        return;
    if (is_firing && is_about_frames)
        add_pin(tape, PIN_ALERT, alert->id);
    struct pin pin = {.kind = PIN_ALERT, .stretch = stretch_of(tape, alert)};
    text_copy(pin.rule, sizeof pin.rule, alert_rule_name(alert->rule));
    history_keep(&tape->history, &pin.stretch, want_for_alerts(tape));
    store_pin(tape, &pin, alert->id);
}
