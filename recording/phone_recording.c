#include "recording/phone_recording.h"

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
    int64_t until_ns;    /* UNKNOWN if it is closed by a call. */
    bool awaits_capture; /* A run that was started before capture; its stretch begins with the first tick. */
};

struct phone_recording {
    struct recent_segments recent;
    struct recording_settings settings;
    struct buffer block; /* The pieces so far. */

    int64_t stream;
    int64_t next_number; /* 0 before the stream's first head. */
    struct position now; /* The last tick; before one, the start of the first stream. */
    int64_t now_wall_ns; /* UNKNOWN before one. */
    bool is_past_tick;   /* The records up to `now` have been taken, so further ones are from bytes still to come. */

    size_t pin_count;
    struct open_pin pins[OPEN_PINS_MAX];
};

struct phone_recording *phone_recording_new(struct segment_store *store, const char *device)
{
    struct phone_recording *recording = calloc(1, sizeof *recording);

    if (!recording)
        return NULL;
    recording->recent = (struct recent_segments){.store = store, .device = device};
    recording->settings.choice = RECORD_OFF;
    recording->block.limit = BLOCK_SIZE_MAX;
    recording->stream = recording->now.stream = segment_store_new_id(store);
    recording->now_wall_ns = UNKNOWN;
    return recording;
}

void phone_recording_configure(struct phone_recording *recording, const struct recording_settings *settings)
{
    recording->settings = *settings;
    segment_store_set_limits(recording->recent.store, settings);
    if (!phone_recording_is_on(recording))
        recent_segments_done(&recording->recent);
}

bool phone_recording_is_on(const struct phone_recording *recording)
{
    return recording->settings.choice != RECORD_OFF;
}

bool phone_recording_is_running(const struct phone_recording *recording)
{
    return recording->recent.is_growing && recording->now.stream == recording->stream &&
           is_known(recording->now_wall_ns);
}

const struct recent_segments *phone_recording_recent(const struct phone_recording *recording)
{
    return &recording->recent;
}

void phone_recording_extend_to_now(const struct phone_recording *recording, struct stretch *stretch)
{
    stretch->to = recording->now;
    stretch->to_wall_ns = is_known(recording->now_wall_ns) ? recording->now_wall_ns : clock_wall_ns();
}

void phone_recording_keep(struct phone_recording *recording, const struct stretch *stretch)
{
    recent_segments_keep(&recording->recent, stretch,
                         recording->settings.choice == RECORD_ALWAYS ? WANT_ALWAYS : WANT_ASKED);
}

static void store_pin(struct phone_recording *recording, struct pin *pin, const char *id)
{
    struct segment_store *store = recording->recent.store;

    text_copy(pin->id, sizeof pin->id, id);
    text_copy(pin->device, sizeof pin->device, recording->recent.device);
    if (segment_store_index(store))
        segment_index_put_pin(segment_store_index(store), pin);
    segment_store_check(store);
}

static struct open_pin *find_pin(struct phone_recording *recording, enum pin_kind kind, const char *id)
{
    for (struct open_pin *pin = recording->pins; pin < recording->pins + recording->pin_count; pin++) {
        if (pin->kind == kind && strncmp(pin->id, id, sizeof pin->id - 1) == 0)
            return pin;
    }
    return NULL;
}

static struct open_pin *add_pin(struct phone_recording *recording, enum pin_kind kind, const char *id)
{
    if (recording->pin_count == OPEN_PINS_MAX) {
        segment_store_count(recording->recent.store, LOSS_PINS_OVER_LIMIT, 1);
        return NULL;
    }
    struct open_pin *pin = &recording->pins[recording->pin_count++];
    *pin = (struct open_pin){.kind = kind, .until_ns = UNKNOWN};
    text_copy(pin->id, sizeof pin->id, id);
    phone_recording_extend_to_now(recording, &pin->stretch);
    pin->stretch.from = pin->stretch.to;
    pin->stretch.from_wall_ns = phone_recording_is_running(recording) ? recording->now_wall_ns : clock_wall_ns();
    return pin;
}

/* An alert's pin is open only to keep the recording going: its stretch is the one that the alert names. */
static void close_pin(struct phone_recording *recording, struct open_pin *open, struct bytes preface)
{
    struct pin pin = {.kind = open->kind, .stretch = open->stretch, .preface = preface};

    if (open->kind != PIN_ALERT) {
        phone_recording_extend_to_now(recording, &pin.stretch);
        recent_segments_keep(&recording->recent, &pin.stretch, WANT_ASKED);
        store_pin(recording, &pin, open->id);
    }
    *open = recording->pins[--recording->pin_count];
}

/* No further back than memory goes, as a pull would call the rest missing. */
static void reach_back(struct phone_recording *recording, struct stretch *stretch, int64_t back_ns)
{
    const struct position wanted = {stretch->from.stream, stretch->from.time_ns - back_ns};
    const struct segment *near = recent_segments_near(&recording->recent, wanted);

    if (!near)
        return;
    stretch->from.time_ns = max_i64(wanted.time_ns, near->start_ns);
    stretch->from_wall_ns = segment_wall_at(near, stretch->from.time_ns);
    recent_segments_keep(&recording->recent, stretch, WANT_ASKED);
}

static struct open_pin *open_pin(struct phone_recording *recording, enum pin_kind kind, const char *id)
{
    struct open_pin *open =
        phone_recording_is_on(recording) && !find_pin(recording, kind, id) ? add_pin(recording, kind, id) : NULL;

    if (!open)
        return NULL;
    open->awaits_capture = kind == PIN_RUN && !phone_recording_is_running(recording);
    if (kind == PIN_RUN && !open->awaits_capture)
        reach_back(recording, &open->stretch, BEFORE_RUN_NS);
    store_pin(recording, &(struct pin){.kind = kind, .stretch = open->stretch, .is_open = true}, id);
    return open;
}

void phone_recording_begin_run(struct phone_recording *recording, const char *id)
{
    open_pin(recording, PIN_RUN, id);
}

void phone_recording_end_run(struct phone_recording *recording, const char *id, struct bytes preface)
{
    struct open_pin *open = find_pin(recording, PIN_RUN, id);

    if (open)
        close_pin(recording, open, preface);
}

bool phone_recording_record(struct phone_recording *recording, const char *id, int64_t duration_ns)
{
    struct open_pin *open = open_pin(recording, PIN_RECORD, id);

    if (open)
        open->until_ns = recording->now.time_ns + duration_ns;
    return open != NULL;
}

bool phone_recording_wants_deep(const struct phone_recording *recording)
{
    for (size_t i = 0; i < recording->pin_count; i++) {
        if (recording->pins[i].kind == PIN_RECORD)
            return true;
    }
    return false;
}

static void close_pins_due(struct phone_recording *recording, int64_t time_ns)
{
    for (size_t i = recording->pin_count; i > 0; i--) {
        if (is_known(recording->pins[i - 1].until_ns) && recording->pins[i - 1].until_ns <= time_ns)
            close_pin(recording, &recording->pins[i - 1], (struct bytes){0});
    }
}

static void place_waiting_pins(struct phone_recording *recording)
{
    for (struct open_pin *open = recording->pins; open < recording->pins + recording->pin_count; open++) {
        if (!open->awaits_capture)
            continue;
        open->awaits_capture = false;
        phone_recording_extend_to_now(recording, &open->stretch);
        open->stretch.from = open->stretch.to;
        open->stretch.from_wall_ns = open->stretch.to_wall_ns;
        store_pin(recording, &(struct pin){.kind = open->kind, .stretch = open->stretch, .is_open = true}, open->id);
    }
}

void phone_recording_free(struct phone_recording *recording)
{
    if (!recording)
        return;
    while (recording->pin_count > 0)
        close_pin(recording, &recording->pins[0], (struct bytes){0});
    recent_segments_done(&recording->recent);
    buffer_done(&recording->block);
    free(recording);
}

/* Under `always` an alert adds no wear, so no allowance limits it. */
static enum want want_for_alerts(const struct phone_recording *recording)
{
    return recording->settings.choice == RECORD_ALWAYS   ? WANT_ASKED
           : recording->settings.choice == RECORD_ALERTS ? WANT_FOR_ALERT
                                                         : WANT_NOT;
}

static enum want want_now(const struct phone_recording *recording)
{
    enum want want = recording->settings.choice == RECORD_ALWAYS ? WANT_ALWAYS : WANT_NOT;

    for (size_t i = 0; i < recording->pin_count; i++) {
        const enum want pinned = recording->pins[i].kind == PIN_ALERT ? want_for_alerts(recording) : WANT_ASKED;

        want = pinned > want ? pinned : want;
    }
    return want;
}

static void take_block(struct phone_recording *recording, const struct block *block)
{
    struct recent_segments *recent = &recording->recent;

    if (block->kind == BLOCK_HEAD) {
        const bool follows_hole =
            recording->next_number > 0 && (!recent->is_growing || block->time_ns != recording->now.time_ns);

        recording->next_number += follows_hole;
        recent_segments_begin_segment(recent, recording->stream, recording->next_number++);
        segment_store_make_room(recent->store, 0); /* Others fill the disk too. */
    }
    recent_segments_add(recent, block, buffer_bytes(&recording->block), want_now(recording));
    if (!is_known(block->time_ns))
        return;
    recording->now = (struct position){recording->stream, block->time_ns};
    recording->now_wall_ns = block->wall_ns;
    recording->is_past_tick &= block->kind != BLOCK_TICK;
    place_waiting_pins(recording);
    close_pins_due(recording, block->time_ns);
    recent_segments_trim(recent, recording->settings.history_ns, recording->settings.history_bytes);
}

void phone_recording_take_piece(struct phone_recording *recording, const struct recorder_piece *piece)
{
    buffer_append(&recording->block, piece->content, piece->block.size);
    if (piece->block.kind == 0)
        return;
    if (recording->block.overflowed)
        segment_store_count(recording->recent.store, LOSS_RECORDING_BLOCKS_DROPPED, 1);
    else if (phone_recording_is_on(recording) && (recording->recent.is_growing || piece->block.kind == BLOCK_HEAD))
        take_block(recording, &piece->block);
    buffer_clear(&recording->block);
    buffer_done(&recording->block);
}

void phone_recording_pass_tick(struct phone_recording *recording)
{
    recording->is_past_tick = true;
}

void phone_recording_end_epoch(struct phone_recording *recording)
{
    recent_segments_end_segment(&recording->recent);
    recent_segments_trim(&recording->recent, recording->settings.history_ns, recording->settings.history_bytes);
    close_pins_due(recording, INT64_MAX);
    buffer_clear(&recording->block);
    if (recording->next_number > 0)
        recording->stream = segment_store_new_id(recording->recent.store);
    recording->next_number = 0;
}

static int64_t wall_at(const struct phone_recording *recording, struct position position)
{
    const struct segment *near = recent_segments_near(&recording->recent, position);

    return near ? segment_wall_at(near, position.time_ns) : clock_wall_ns();
}

/* It ends at the tick by which the alert's frames and their stages had come, and no later: a later frame might be worse
 * than the worst that the alert names. */
static struct stretch stretch_of(const struct phone_recording *recording, const struct alert *alert)
{
    struct stretch stretch = {.from = recording->now, .to = recording->now};

    if (is_known(alert->start_ns) && is_known(alert->end_ns)) {
        stretch.from.time_ns = alert->start_ns;
        for (const struct late_frame *frame = alert->worst; frame < alert->worst + alert->worst_count; frame++)
            stretch.from.time_ns =
                min_i64(stretch.from.time_ns, max_i64(0, frame->time_ns - max_i64(0, frame->duration_ns)));
        stretch.to.time_ns = max_i64(
            alert->end_ns, min_i64(recording->now.time_ns + recording->is_past_tick, alert->end_ns + ARRIVAL_NS));
    } else {
        stretch.from.time_ns = max_i64(0, recording->now.time_ns - BEFORE_ALERT_NS);
    }
    stretch.from_wall_ns = wall_at(recording, stretch.from);
    stretch.to_wall_ns = wall_at(recording, stretch.to);
    return stretch;
}

void phone_recording_note_alert(struct phone_recording *recording, const struct alert *alert, bool is_current)
{
    const bool is_firing = alert->state == ALERT_FIRING;
    const bool is_about_frames = alert_rule_is(alert->rule, ABOUT_APP);
    struct open_pin *open = is_firing ? NULL : find_pin(recording, PIN_ALERT, alert->id);

    if (open)
        close_pin(recording, open, (struct bytes){0});
    if (!phone_recording_is_on(recording) || (!is_firing && (!is_about_frames || !is_current)))
        return;
    if (is_firing && is_about_frames)
        add_pin(recording, PIN_ALERT, alert->id);
    struct pin pin = {.kind = PIN_ALERT, .stretch = stretch_of(recording, alert)};
    text_copy(pin.rule, sizeof pin.rule, alert_rule_name(alert->rule));
    recent_segments_keep(&recording->recent, &pin.stretch, want_for_alerts(recording));
    store_pin(recording, &pin, alert->id);
}
