/* A file's frames by app and by layer. */
#pragma once
#include "base/table.h"
#include "model/late_frames.h"

struct frame_group {
    struct tally tally; /* Of frames alone. */
    struct tally_spread spread;
    int64_t first_present_ns; /* These two hold only once there is something to hold. */
    int64_t last_present_ns;
    uint64_t presented; /* Distinct present times. */
};

struct app_report {
    uint32_t number; /* From 1; it stands for the app in moments. */
    int32_t pid;
    char name[APP_NAME_MAX];
    struct frame_group frames;
    struct cause_evidence causes[CAUSE_COUNT];

    /* Where its moments lie among the file's, and what held at the first. */
    uint64_t first_moment;
    uint64_t end_moment;
    uint32_t front;
    enum frame_source source;
};

struct layer_report {
    const struct app_report *app;
    char name[LAYER_NAME_MAX];
    enum frame_source source;
    struct frame_group frames;
};

/* Frames of further apps count under "(other apps)"; those of further layers count for their app alone. */
struct apps_report {
    struct table *apps;
    struct table *layers;
    size_t count;
    struct app_report *list[REPORT_APPS_MAX + 1]; /* By number, until it is sorted. */
};

bool apps_report_init(struct apps_report *report);
void apps_report_done(struct apps_report *report);

/* Returns the app's number. */
uint32_t apps_report_add(struct apps_report *report, const struct frame *frame, struct losses *losses);

/* Most time lost first. */
void apps_report_sort(struct apps_report *report);

/* NAN where the frames do not tell. */
double frame_group_presented_per_second(const struct frame_group *group);
