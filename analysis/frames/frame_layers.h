/* The layers that draw: their cleaned names, whose they are, and how new. */
#pragma once
#include "base/table.h"
#include "model/frame.h"

/* One that comes back after it has had to make room counts as a new window. */
struct layer {
    uint64_t id;
    uint64_t frames;
    int64_t opened_ns; /* When its first frame ended. */
    int64_t used_ns;
    char name[LAYER_NAME_MAX];
    char package[APP_NAME_MAX]; /* From its name; may be empty. */
};

struct layers {
    struct table *by_id;
    struct table *sources; /* By name alone, which is all that present times come with. */
    uint64_t foreground;
    uint64_t names_cut;
    uint64_t evicted; /* Only those that drew in the last minute. */
};

bool layers_init(struct layers *layers);
void layers_done(struct layers *layers);

/* `owner` tells apart layers of one name: a pid, a tid, or a hash of the app's name. */
struct layer *layers_get(struct layers *layers, int64_t owner, struct bytes name, int64_t time_ns);

/* Counts a frame on the layer, and says whether it is among the window's first. */
bool layer_opens_window(struct layer *layer, const struct frame *frame);

/* Slices do not tell windows apart, so a new app in front stands for a new window of every thread. */
void layers_note_foreground(struct layers *layers, struct bytes app);

void layers_note_timeline_frame(struct layers *layers, struct bytes name);

/* Whether a bare present time on this layer is of a frame that FrameTimeline or slices do not report. */
bool layers_present_is_new(struct layers *layers, struct bytes name, bool has_timeline);

/* The package in a name such as "TX - com.example/.Main#12" or "SurfaceView[com.example/.Game](BLAST)#3". */
struct bytes layer_package(struct bytes name);
