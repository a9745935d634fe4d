/* What the FPS engine needs of a record, small enough to queue and to spool. */
#pragma once
#include "model/record.h"

enum mark_kind {
    MARK_PICTURE, /* A drawn frame that was shown. */
    MARK_UNSHOWN, /* A drawn frame that was dropped, or never finished. */
    MARK_GAP,     /* Frames may be missing from `time_ns` to `gap_end_ns`. */
    MARK_SOURCE,
    MARK_FRONT,   /* `package` came to the front. */
    MARK_READING, /* Of the phone's own FPS gauge. */
};

/* Any other value is a hash of a package's name. */
enum { PACKAGE_UNKNOWN = 0, PACKAGE_NONE = 1 };

struct fps_mark {
    int64_t time_ns;
    union {
        int64_t begun_ns; /* When the app set out to draw it. UNKNOWN unless the source has deadlines. */
        int64_t gap_end_ns;
        double reading;
    };
    int64_t render_ns; /* How long the app took, or UNKNOWN. */
    uint32_t layer;
    uint32_t package;
    uint32_t app;       /* The caller's number for the app. */
    int32_t refresh_ns; /* 0 if unknown. */
    uint8_t kind;
    uint8_t source;
    uint8_t verdict;
    bool at_render_end; /* The source gave no present time. */
    bool follows_gap;
    bool exempt; /* For the caller: it trips no rule. */
};

/* False for a frame that has no bearing on FPS. */
bool fps_mark_of_frame(struct fps_mark *mark, const struct frame *frame);

/* Likewise for any other record. `latest_ns` stands in for a time that the record does not give; it may be UNKNOWN. */
bool fps_mark_of_record(struct fps_mark *mark, const struct record *record, int64_t latest_ns);

/* An app's processes, "com.example" and "com.example:remote", are one package. */
uint32_t fps_package_of(const char *app);

uint32_t fps_layer_of(const struct frame *frame);
