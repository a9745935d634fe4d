/* Draws what has no Perfetto packets of its own as track events, for the Perfetto UI: a track of slices for each
 * layer's frames, and a counter for each gauge. jankd reads the notes beside them instead. */
#pragma once
#include "base/buffer.h"
#include "model/event.h"

/* Past this, the track unused for longest is forgotten, and described again when it is next used. */
enum { TRACKS_MAX = 96 };

struct tracks;

/* NULL when out of memory. */
struct tracks *tracks_new(void);
void tracks_free(struct tracks *tracks);

/* Both take a frame or a gauge, and append framed packets: its track's descriptor if that is new, and then the event.
 */
void tracks_describe(struct tracks *tracks, const struct event *event, struct buffer *out);
void tracks_draw(struct tracks *tracks, const struct event *event, struct buffer *out);

void tracks_describe_all(const struct tracks *tracks, struct buffer *out);
