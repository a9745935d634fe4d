/* Everything that is found out about one capture file: events go in, and the members are read afterwards. */
#pragma once
#include "analysis/fps/report.h"
#include "analysis/frames/assembler.h"
#include "analysis/report/apps.h"
#include "analysis/report/counters.h"
#include "analysis/report/interactions.h"
#include "analysis/run/meter.h"

enum { REPORT_NOTES_MAX = 8, REPORT_FACTS_MAX = 48 };

struct report_options {
    const char *app; /* NULL, or names, shell patterns and pids parted by commas: only their frames count. */

    /* Each may be NULL. They get what the filter lets through. */
    void (*take_frame)(void *context, const struct frame *frame);
    void (*take_thread_row)(void *context, const struct thread_row *row);
    void (*take_activity)(void *context, const struct thread_activity *activity); /* Not filtered. */
    void *context;
    struct run_meter *meter; /* NULL, or it gets every record that the filter lets through. */
};

/* Over doFrame slices, with Perfetto's limits of 20, 50 and 200 ms of "CPU time". */
struct cpu_counts {
    uint64_t frames;
    uint64_t estimated;
    uint64_t slow;
    uint64_t big;
    uint64_t huge;
};

struct report {
    struct report_options options;
    struct assembler *assembler;
    struct fps_report *fps;
    struct interactions *interactions;
    struct table *counters;
    struct apps_report apps;

    uint64_t events[EVENT_TYPE_COUNT]; /* By type. */
    int64_t start_ns;                  /* Of all events; UNKNOWN without any. */
    int64_t end_ns;
    enum frame_source source;
    struct frame_counts frames;
    struct frame_counts display_frames;
    struct cpu_counts cpu;
    uint64_t native_frames;
    bool knows_refresh;
    uint64_t filtered_out;
    char other_apps[256]; /* Some of the apps that the filter left out. */

    struct losses losses;
    size_t note_count; /* The first detail of each kind of loss. */
    char notes[REPORT_NOTES_MAX][LOSS_DETAIL_MAX];
    size_t fact_count; /* The last value of each. */
    struct report_fact {
        char name[READING_NAME_MAX];
        char value[FACT_VALUE_MAX];
    } facts[REPORT_FACTS_MAX];
};

/* NULL when out of memory. */
struct report *report_new(const struct report_options *options);
void report_free(struct report *report);

struct event_sink report_sink(struct report *report);
MUST_CHECK int report_finish(struct report *report, struct error *err);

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
