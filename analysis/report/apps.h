/* A whole capture's frames, by app and by layer. */
#pragma once
#include "base/histogram.h"
#include "base/table.h"
#include "model/counts.h"
#include "model/losses.h"

/* Frames of further apps count under "(other apps)"; those of further layers count for their app alone. */
enum { REPORT_APPS_MAX = 256, REPORT_LAYERS_MAX = 1024, WORST_FRAMES_KEPT = 10 };

struct frame_group {
    struct frame_counts counts;
    struct histogram overruns;
    int64_t largest_overrun_ns; /* These three hold only once there is something to hold. */
    int64_t first_present_ns;
    int64_t last_present_ns;
    uint64_t presented; /* Distinct present times. */
};

struct app_report {
    int32_t pid;
    char name[APP_NAME_MAX];
    struct frame_group frames;
    struct cause_report {
        int64_t evidence_ns;
        struct explanation worst;
    } causes[CAUSE_COUNT];
};

struct layer_report {
    const struct app_report *app;
    char name[LAYER_NAME_MAX];
    enum frame_source source;
    struct frame_group frames;
};

struct apps_report {
    struct table *apps;
    struct table *layers;
    size_t worst_count;
    struct frame worst[WORST_FRAMES_KEPT]; /* The latest first. */
};

bool apps_report_init(struct apps_report *report);
void apps_report_done(struct apps_report *report);

void apps_report_add(struct apps_report *report, const struct frame *frame, struct losses *losses);

/* Fills `sorted` with the most missed frames first, and returns how many apps there are. */
size_t apps_report_sort(const struct apps_report *report, const struct app_report *sorted[REPORT_APPS_MAX + 1]);

/* The same for the causes that an app had. */
size_t app_report_rank_causes(const struct app_report *app, enum cause ranked[CAUSE_COUNT]);

/* UNKNOWN, and NAN, where the frames do not tell. */
int64_t frame_group_overrun_ns(const struct frame_group *group, double percent);
double frame_group_presented_per_second(const struct frame_group *group);
