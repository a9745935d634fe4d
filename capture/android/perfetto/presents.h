/* Present times from android.surfaceflinger.frame, which sees the layers that FrameTimeline does not. A present is
 * written only when its buffer is next used, so each layer's are put back in order here. */
#pragma once
#include "capture/android/perfetto/backlog.h"

struct present_decoder;

/* The data source has no filter, and the stages of windows would be a quarter of a light recording. */
enum buffer_event_use {
    BUFFER_EVENT_DROPPED,
    BUFFER_EVENT_RECORDED, /* Any stage of a game's buffer, of which nothing else tells. */
    BUFFER_EVENT_DECODED,  /* Also recorded: a present, or a game's buffer on its way there. */
};

enum buffer_event_use buffer_event_use_of(struct bytes graphics_frame_event);

/* NULL when out of memory. */
struct present_decoder *present_decoder_new(struct event_sink sink);
void present_decoder_free(struct present_decoder *decoder);

void present_decoder_take(struct present_decoder *decoder, const struct backlog_entry *entry);

/* Stops waiting for the predecessors of presents that are well before `now_ns`; INT64_MAX releases all. */
void present_decoder_release(struct present_decoder *decoder, int64_t now_ns);
