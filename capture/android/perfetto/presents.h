/* Present times from android.surfaceflinger.frame, which sees the layers that FrameTimeline does not. A present is
 * written only when its buffer is next used, so each layer's are put back in order here. */
#pragma once
#include "capture/android/perfetto/backlog.h"

struct present_decoder;

/* Whether a GraphicsFrameEvent tells of a present, or of a game's buffer on its way there; the other kinds need not be
 * kept. */
bool present_decoder_wants(struct bytes graphics_frame_event);

/* Presents are, and every stage of a SurfaceView's buffer, of which nothing else tells. The data source has no filter,
 * and the stages of windows would be a quarter of a light recording. */
bool buffer_event_is_worth_recording(struct bytes graphics_frame_event);

/* NULL when out of memory. */
struct present_decoder *present_decoder_new(struct event_sink sink);
void present_decoder_free(struct present_decoder *decoder);

void present_decoder_take(struct present_decoder *decoder, const struct backlog_entry *entry);

/* Stops waiting for the predecessors of presents that are well before `now_ns`; INT64_MAX releases all. */
void present_decoder_release(struct present_decoder *decoder, int64_t now_ns);
