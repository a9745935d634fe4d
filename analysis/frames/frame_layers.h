/* The layers that draw: their cleaned names, whose they are, and how new. */
#pragma once
#include "analysis/frames/expectations.h"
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

/* The same for a layer's name in FrameTimeline and beside its present times. Never negative. */
int64_t layer_name_key(struct bytes name);

/* Notes a bare present time, and says whether its layer shows frames that FrameTimeline or slices do not report. */
bool layers_note_present(struct layers *layers, struct bytes name, bool has_timeline);

/* Notes an actual row that carried a buffer, and says whether its present has been counted already. */
bool layers_take_repeated_row(struct layers *layers, const struct timeline_row *row,
                              const struct expectations *expectations);

/* Whether one of the layer's rows is of the frame shown at `present_ns`, which else is to be counted. A row stands for
 * one present only. */
bool layers_take_repeated_present(struct layers *layers, int64_t key, int64_t present_ns,
                                  const struct expectations *expectations);

/* The package in a name such as "TX - com.example/.Main#12" or "SurfaceView[com.example/.Game](BLAST)#3". */
struct bytes layer_package(struct bytes name);
