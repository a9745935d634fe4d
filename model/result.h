/* All that is known of one run or one capture file. Plain data of one size for any length, but large: get one from
 * run_result_new(). Text is clean, and empty text is unknown; any int64_t may be UNKNOWN.
 *
 * An `offset_ns` counts from the run's start, and goes on across a reboot. Other times are on the phone's clock. */
#pragma once
#include "base/histogram.h"
#include "model/late_frames.h"
#include "model/metric.h"
#include "model/run_label.h"
#include "model/series.h"
#include "model/status.h"

#define RUN_FORMAT "jankd-run"

enum {
    RUN_FORMAT_VERSION = 1, /* Raised only by a change that an older reader would misread. */
    RUN_JSON_MAX = 8 * 1024 * 1024,

    RUN_NAME_MAX = 128,
    RUN_TEXT_MAX = 320,
    RUN_WORST_MAX = 10,
    RUN_THREADS_MAX = 8,
};

enum run_verdict { RUN_UNJUDGED, RUN_PASS, RUN_FAIL, RUN_INCONCLUSIVE, RUN_VERDICT_COUNT };
enum budget_relation { BUDGET_BELOW, BUDGET_AT_MOST, BUDGET_ABOVE, BUDGET_AT_LEAST };
enum budget_scope { BUDGET_OF_RUN, BUDGET_OF_STEPS, BUDGET_OF_SCREENS };

#define RUN_FIRST_STEP "(start)" /* What comes before the first mark. */

struct budget {
    char text[RUN_NAME_MAX]; /* As it was written. */
    enum budget_scope scope;
    char pattern[RUN_NAME_MAX]; /* Of the steps or screens that it limits. */
    enum metric metric;
    enum budget_relation relation;
    double limit; /* In the metric's unit. */
    enum run_verdict verdict;
    char reason[RUN_TEXT_MAX]; /* "missed_percent is 2.10%", or why that cannot be told. */
    char span[RUN_NAME_MAX];   /* The step or screen that decided: the worst of those that match. */
    double value;              /* The figure there; NAN if unknown. */
};

/* The whole run, or one step: the frames from `start_ns` up to but not including `end_ns`. A screen has its own frames
 * alone, from its first to its last, and its `duration_ns` is the time for which it was drawing. */
struct run_span {
    char name[RUN_NAME_MAX]; /* Of a step or screen. */
    int64_t start_ns;
    int64_t end_ns;
    int64_t offset_ns;
    int64_t duration_ns;
    int64_t fps_seconds; /* Those with a value. */
    struct frame_counts frames;
    struct figure metrics[METRIC_COUNT];
};

/* Why the figures may not be the whole truth. A result with a doubt never passes. */
struct run_doubt {
    char kind[STATUS_WORD_MAX]; /* "gap", "phone_lost", ... There is one doubt of each kind. */
    char text[RUN_TEXT_MAX];
};

struct run_gap {
    int64_t offset_ns;
    int64_t duration_ns;
    char reason[LOSS_NAME_MAX];
};

/* A death, a hang or a freeze of the app that is measured. */
struct run_incident {
    enum incident_kind kind;
    int32_t pid;
    int64_t offset_ns;           /* When it happened or began; for an unexplained death, when the process last drew. */
    int64_t duration_ns;         /* Of a hang or a freeze, as far as it was seen. */
    int64_t restarted_offset_ns; /* After a death: the first frame of the process's successor. */
    char app[APP_NAME_MAX];
    char reason[INCIDENT_REASON_MAX];
};

/* In order of time. Once they are too many, one stands for all of its step within `cell_ns`: the worst. */
struct run_late_frames {
    int64_t cell_ns;
    size_t count;
    struct late_frame list[RUN_LATE_MAX];
};

struct run_launch {
    enum launch_type type;
    int64_t offset_ns; /* When it began. */
    int64_t duration_ns;
    int64_t fully_drawn_ns;
    char app[APP_NAME_MAX];
    char screen[VITAL_NAME_MAX];
};

struct run_thread {
    int64_t cpu_ns;
    char app[APP_NAME_MAX];
    char name[VITAL_NAME_MAX];
};

/* Of a result that stands for several runs. Each figure of its spans is then their median, with the median's interval
 * for its range; its plots and evidence are those of the run `shown`. */
struct run_repeats {
    size_t count; /* 0 for a single run. */
    size_t shown;
    double confidence; /* That an interval holds the true median, from 0 to 1. */
    struct run_repeat {
        char id[RUN_ID_MAX];
        double values[METRIC_COUNT];
    } list[RUN_REPEATS_MAX];
};

struct run_result {
    struct run_label label; /* A run has an id, a rack and a device; a capture has a file. */
    char rack[RACK_NAME_MAX];
    char device[DEVICE_ID_MAX];
    char file[RUN_TEXT_MAX];
    char app[RUN_TEXT_MAX]; /* Whose frames count; empty for all. */
    char command[RUN_TEXT_MAX];
    int64_t command_status;
    int64_t epoch;
    int64_t start_wall_ns; /* The rack's clock. */

    enum run_verdict verdict;
    char reason[RUN_TEXT_MAX]; /* One sentence. */
    int64_t min_frames;        /* That the budgets asked of a span. */

    size_t budget_count;
    size_t doubt_count;
    size_t step_count;
    size_t screen_count;
    size_t gap_count;
    size_t incident_count;
    size_t cause_count;
    size_t worst_count;
    size_t signature_count;
    struct budget budgets[RUN_BUDGETS_MAX];
    struct run_doubt doubts[RUN_DOUBTS_MAX];
    struct fact_list conditions; /* What two runs must share to be compared. One may have changed within the run. */
    struct run_span whole;
    struct run_span steps[RUN_STEPS_MAX];     /* None without marks; else they add up to `whole`. */
    struct run_span screens[RUN_SCREENS_MAX]; /* In the order of their first frames. */
    struct run_repeats repeats;
    struct run_gap gaps[RUN_GAPS_MAX];
    struct run_incident incidents[RUN_INCIDENTS_MAX];
    struct cause_evidence causes[CAUSE_COUNT]; /* Most time lost first. */
    struct late_frame worst[RUN_WORST_MAX];    /* The latest against its deadline first. */
    struct signature_cost signatures[RUN_SIGNATURES_MAX];
    struct run_late_frames late;
    struct losses losses;

    size_t launch_count;
    size_t thread_count;
    struct run_launch launches[RUN_LAUNCHES_MAX];
    struct run_thread threads[RUN_THREADS_MAX]; /* The busiest first. */
    char memory_measure[STATUS_WORD_MAX];

    struct histogram distribution; /* Of frame times while drawing. */
    struct run_series fps;         /* A value for each second that has one. A wide slot can hide one of `gaps`. */
    struct run_series frame_times; /* In ms, while drawing. Any other missed frame stands with its duration. */
    struct run_series gauges[GAUGE_COUNT]; /* Those that are plotted. */
};

/* A result of which nothing is known; free() it. NULL when out of memory. */
struct run_result *run_result_new(void);
void run_result_init(struct run_result *result);
void run_span_init(struct run_span *span);

/* The first text of each kind stands. */
void run_result_doubt(struct run_result *result, const char *kind, const char *format, ...) PRINTF_LIKE(3);

/* What lies just before the start, such as a dropped frame before the first picture, is at 0. */
int64_t run_result_offset_ns(const struct run_result *result, int64_t time_ns);

/* Into `worst` and `late`. */
void run_result_add_late_frame(struct run_result *result, const struct late_frame *frame);

/* Counted if there is no room. */
struct fact *run_result_set_condition(struct run_result *result, const char *name, const char *value);

/* Either may be NAN. */
bool is_throttling_heat(double thermal_status, double battery_celsius);

/* Sets the condition `heat` if the phone was hot enough to throttle. The arguments are the highest readings. */
void run_result_note_heat(struct run_result *result, double thermal_status, double battery_celsius);

/* What a deeper capture would tell about its causes, to be said once in a report; NULL if nothing. */
const char *run_result_deeper_advice(const struct run_result *result);

/* The first crash or hang; NULL if there was none. */
const struct run_incident *run_result_fatal_incident(const struct run_result *result);

/* "com.example.shop (pid 7) crashed at 6.20 s: java.lang.Error". Returned by value, to stand in a printf. */
struct incident_sentence {
    char text[APP_NAME_MAX + INCIDENT_REASON_MAX + 128];
};

struct incident_sentence run_incident_sentence(const struct run_incident *incident);

/* "pass", "fail", "inconclusive"; NULL for RUN_UNJUDGED. */
const char *run_verdict_name(unsigned verdict);
