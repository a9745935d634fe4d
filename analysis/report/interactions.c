#include "analysis/report/interactions.h"

#include <stdlib.h>

#include "analysis/frames/expectations.h"
#include "base/spool.h"
#include "base/table.h"
#include "base/text.h"

/* The platform drops one that it never marked as ended, and that was this short. */
#define UNMARKED_MIN_NS (4 * NS_PER_MS)

struct open_interaction {
    struct interaction result;
    bool is_cancelled;
    bool has_end_mark;
    int64_t first_token;
    int64_t last_token;
    int64_t layer_number;
    uint64_t frames_before; /* How many had been kept when it began. */
};

struct kept_frame {
    int64_t token;
    int32_t pid;
    uint32_t layer_number : 31; /* 0 if its name has none. */
    uint32_t missed : 1;
};

struct interactions {
    struct losses *losses;
    struct table *open; /* They stay for the join window after their end: counters and frames come later. */
    struct spool finished;
    int failure;
    struct error error;
    bool has_markers;
    uint64_t frame_count;
    struct kept_frame frames[INTERACTION_FRAMES_MAX];
};

struct interactions *interactions_new(struct losses *losses)
{
    struct interactions *interactions = calloc(1, sizeof *interactions);

    if (!interactions)
        return NULL;
    interactions->losses = losses;
    interactions->open = table_new(INTERACTIONS_OPEN_MAX, sizeof(struct open_interaction));
    if (interactions->open)
        return interactions;
    free(interactions);
    return NULL;
}

void interactions_free(struct interactions *interactions)
{
    if (!interactions)
        return;
    table_free(interactions->open);
    spool_done(&interactions->finished);
    free(interactions);
}

void interactions_take_frame(struct interactions *interactions, const struct frame *frame)
{
    const char *hash = strrchr(frame->layer, '#');
    int64_t layer_number = 0;

    if (!interactions->has_markers || !is_known(frame->token) || frame->verdict == VERDICT_UNKNOWN)
        return;
    if (hash)
        bytes_to_integer(bytes_of_text(hash + 1), &layer_number);
    interactions->frames[interactions->frame_count++ % INTERACTION_FRAMES_MAX] = (struct kept_frame){
        frame->token, frame->pid, (uint32_t)layer_number & INT32_MAX, frame->verdict == VERDICT_MISSED};
}

static void count_frames(const struct interactions *interactions, struct open_interaction *open)
{
    struct interaction *result = &open->result;

    if (!is_known(open->first_token) || !is_known(open->last_token) || interactions->frame_count == 0)
        return;
    if (interactions->frame_count - open->frames_before > INTERACTION_FRAMES_MAX) {
        losses_add(interactions->losses, LOSS_INTERACTIONS_TOO_LONG, 1);
        return;
    }
    result->frames = result->missed = 0;
    for (size_t i = 0; i < INTERACTION_FRAMES_MAX && i < interactions->frame_count; i++) {
        const struct kept_frame *frame = &interactions->frames[i];

        if (frame->pid == result->pid && frame->token >= open->first_token && frame->token <= open->last_token &&
            (!is_known(open->layer_number) || frame->layer_number == 0 || frame->layer_number == open->layer_number)) {
            result->frames++;
            result->missed += frame->missed;
        }
    }
}

static void close_interaction(struct interactions *interactions, struct open_interaction *open)
{
    const int64_t duration_ns = known_difference(open->result.end_ns, open->result.start_ns);
    const bool is_latency = open->result.name[0] == 'L';

    if (is_known(duration_ns) && !open->is_cancelled && interactions->failure == 0 &&
        (is_latency || open->has_end_mark || duration_ns > UNMARKED_MIN_NS)) {
        count_frames(interactions, open);
        interactions->failure =
            spool_append(&interactions->finished, bytes_of(&open->result, sizeof open->result), &interactions->error);
    }
    table_remove(interactions->open, open);
}

/* Those that have not ended go only with `also_unended`. */
static void close_past(struct interactions *interactions, int64_t now_ns, bool also_unended)
{
    for (struct open_interaction *open = table_oldest(interactions->open), *next = NULL; open; open = next) {
        next = table_newer(interactions->open, open);
        if (is_known(open->result.end_ns) ? stream_time_has_passed(now_ns, open->result.end_ns, JOIN_WINDOW_NS)
                                          : also_unended)
            close_interaction(interactions, open);
    }
}

static void begin(struct interactions *interactions, struct table_key key, struct bytes name, const struct event *event)
{
    if (table_is_full(interactions->open)) {
        losses_add(interactions->losses, LOSS_INTERACTIONS_EVICTED, 1);
        close_interaction(interactions, table_oldest(interactions->open));
    }
    struct open_interaction *open = table_add(interactions->open, key);
    open->first_token = open->last_token = open->layer_number = UNKNOWN;
    open->frames_before = interactions->frame_count;
    open->result.pid = event->marker.pid;
    open->result.start_ns = event->time_ns;
    open->result.end_ns = open->result.frames = open->result.missed = UNKNOWN;
    open->result.reported_frames = open->result.reported_missed = UNKNOWN;
    losses_add(interactions->losses, LOSS_NAMES_CUT, !text_clean(open->result.name, sizeof open->result.name, name));
}

static void take_mark(struct open_interaction *open, struct bytes mark)
{
    if (bytes_take_prefix(&mark, "FT#beginVsync#"))
        bytes_take_integer(&mark, &open->first_token);
    else if (bytes_take_prefix(&mark, "FT#endVsync#"))
        bytes_take_integer(&mark, &open->last_token);
    else if (bytes_take_prefix(&mark, "FT#layerId#"))
        bytes_take_integer(&mark, &open->layer_number);
    open->has_end_mark |= bytes_starts_with(mark, "FT#end#");
    open->is_cancelled |= bytes_starts_with(mark, "FT#cancel") || bytes_is(mark, "cancel");
    open->result.missed_hwui_callbacks += bytes_starts_with(mark, "FT#MissedHWUICallback");
    open->result.missed_sf_callbacks += bytes_starts_with(mark, "FT#MissedSFCallback");
}

void interactions_take_event(struct interactions *interactions, const struct event *event)
{
    struct bytes rest = event->marker.track.size > 0 ? event->marker.track : event->marker.name;
    struct bytes name;

    interactions->has_markers = true;
    if (table_count(interactions->open) > 0)
        close_past(interactions, event->time_ns, event->type == EVENT_KERNEL_GAP);
    if (event->type == EVENT_KERNEL_GAP || !(bytes_starts_with(rest, "J<") || bytes_starts_with(rest, "L<")) ||
        !bytes_take_until(&rest, '>', &name))
        return;
    name.size++;
    bytes_take_prefix(&rest, "#");

    const struct table_key key = {.high = (uint32_t)event->marker.pid, .low = bytes_hash(name)};
    struct open_interaction *open = table_find(interactions->open, key);
    if (event->type == EVENT_ASYNC_BEGIN)
        begin(interactions, key, name, event);
    else if (!open)
        return;
    else if (event->type == EVENT_ASYNC_END && !is_known(open->result.end_ns))
        open->result.end_ns = event->time_ns;
    else if (event->type == EVENT_INSTANT)
        take_mark(open, event->marker.track.size > 0 ? event->marker.name : rest);
    else if (event->type == EVENT_COUNTER && bytes_is(rest, "totalFrames"))
        open->result.reported_frames = event->marker.value;
    else if (event->type == EVENT_COUNTER && bytes_is(rest, "missedFrames"))
        open->result.reported_missed = event->marker.value;
}

int interactions_finish(struct interactions *interactions, struct error *err)
{
    close_past(interactions, INT64_MAX, true);
    if (interactions->failure < 0)
        *err = interactions->error;
    return interactions->failure;
}

uint64_t interactions_count(const struct interactions *interactions)
{
    return interactions->finished.size / sizeof(struct interaction);
}

int interactions_get(const struct interactions *interactions, uint64_t index, struct interaction *out,
                     struct error *err)
{
    return spool_read(&interactions->finished, index * sizeof *out, out, sizeof *out, err);
}
