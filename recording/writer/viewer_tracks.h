/* Draws what has no Perfetto packets of its own as track events, for the Perfetto UI: a track of slices for each
 * layer's frames, and a counter for each gauge. jankd reads the notes beside them instead. */
#pragma once
#include "base/buffer.h"
#include "base/table.h"
#include "model/event.h"

/* NULL when out of memory. The caller frees it. */
struct table *viewer_tracks_new(void);

/* Both take a frame or a gauge, and append framed packets: its track's descriptor if that is new, and then the event.
 */
void viewer_tracks_describe(struct table *tracks, const struct event *event, struct buffer *out);
void viewer_tracks_draw(struct table *tracks, const struct event *event, struct buffer *out);

void viewer_tracks_describe_all(const struct table *tracks, struct buffer *out);
