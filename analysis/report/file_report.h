/* Everything that is found out about one capture file: events go in, and the members are read afterwards. Its figures
 * are those of a run's result, to which it adds each app's and the kernel's. Long lists go to temporary files. */
#pragma once
#include "analysis/frames/assembler.h"
#include "analysis/report/interactions.h"
#include "analysis/report/report_apps.h"
#include "analysis/report/spooled_list.h"
#include "analysis/runs/run_meter.h"

enum { REPORT_NOTES_MAX = 8, COUNTER_NAME_MAX = 1024 }; /* A counter's name is as long as a marker can be. */

struct report_options {
    const char *name;      /* Of the file; this and the next may be NULL. */
    const char *app;       /* See app_filter_takes(). */
    struct run_scope span; /* Only for a chosen one. */
    bool ignores_marks;

    /* Each may be NULL. The first two get what counts. */
    void (*take_frame)(void *context, const struct frame *frame);
    void (*take_thread_row)(void *context, const struct thread_row *row);
    void (*take_activity)(void *context, const struct thread_activity *activity);
    void *context;
};

/* Over doFrame slices, with Perfetto's limits of 20, 50 and 200 ms of "CPU time". */
struct cpu_counts {
    uint64_t frames;
    uint64_t estimated;
    uint64_t slow;
    uint64_t big;
    uint64_t huge;
};

/* The range of a counter, or of a CPU's or GPU's frequency. */
struct counter {
    int32_t pid; /* 0 for the kernel's own. */
    uint64_t samples;
    int64_t lowest;
    int64_t highest;
    int64_t last;
    char name[COUNTER_NAME_MAX];
};

enum { PLATFORM_TOTALS_MAX = 16, TOTAL_NAME_MAX = 32 }; /* More than any dump has. */

/* What the platform itself has counted for one process, as of the file's last dump. */
struct platform_totals {
    int32_t pid;
    char app[APP_NAME_MAX];
    size_t count;
    struct platform_total {
        char name[TOTAL_NAME_MAX];
        int64_t value;
    } list[PLATFORM_TOTALS_MAX];
};

struct logged_reading {
    uint64_t gauge; /* An index into `gauge_names`. */
    double value;
};

struct report {
    struct report_options options;
    struct run_result *result; /* Whole after report_finish(), but not judged. */
    struct run_meter *meter;
    struct assembler *assembler;
    struct interactions *interactions;
    struct table *counters;
    struct table *platform_totals;
    struct apps_report apps;

    uint64_t events[EVENT_TYPE_COUNT]; /* By type. */
    int64_t start_ns;                  /* Of all events; UNKNOWN without any. */
    int64_t end_ns;
    enum frame_source source;
    struct frame_counts display_frames;
    struct cpu_counts cpu;
    uint64_t native_frames;
    bool knows_refresh;

    struct losses listing_losses; /* The report's own, until they join the result's. */
    size_t note_count;
    struct loss_note { /* The first detail of each kind of loss. */
        enum loss kind;
        char text[LOSS_DETAIL_MAX];
    } notes[REPORT_NOTES_MAX];

    size_t gauge_count;
    char gauge_names[REPORT_GAUGES_MAX][READING_NAME_MAX];
    struct spooled_list readings; /* struct logged_reading */

    uint32_t front; /* These two are as of the last moment. */
    enum frame_source moments_source;
    struct spooled_list moments;
    struct spooled_list seconds;
    struct span_meter app_meter;
};

/* NULL when out of memory. */
struct report *report_new(const struct report_options *options);
void report_free(struct report *report);

struct event_sink report_sink(struct report *report);

/* For a source that gives records, not events. */
void report_take_record(struct report *report, const struct record *record);

/* This and the next fail only if a temporary file does. */
MUST_CHECK int report_finish(struct report *report, struct error *err);

/* Measures one app, or the whole span if `app` is NULL. `visit` may be NULL; it gets each struct fps_second. `*meter`
 * holds until the next call. */
MUST_CHECK int report_measure(struct report *report, const struct app_report *app,
                              void (*visit)(void *context, const void *second), void *context,
                              const struct span_meter **meter, struct error *err);

/* What a capture holds besides frames. */
enum trace_part {
    PART_SLICES,
    PART_SCHEDULER,
    PART_WAKEUPS,
    PART_BINDER,
    PART_BLOCK,
    PART_SYNC,
    PART_FREQUENCY,
    PART_PROCESS_NAMES,
    PART_GAUGES,
    TRACE_PART_COUNT
};

bool report_has(const struct report *report, enum trace_part part);
const char *trace_part_name(enum trace_part part);
