/* All that is known of one run or one capture file. Plain data of one size for any length, but large: get one from
 * run_result_new(). Text is clean, and empty text is unknown; any int64_t may be UNKNOWN.
 *
 * An `offset_ns` counts from the run's start, and goes on across a reboot. Other times are on the phone's clock. */
#pragma once
#include "base/histogram.h"
#include "model/counts.h"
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
    RUN_STEPS_MAX = 100,
    RUN_BUDGETS_MAX = 32,

    /* What finds no room in these is counted under `losses`. */
    RUN_CONDITIONS_MAX = 32,
    RUN_DOUBTS_MAX = 16,
    RUN_GAPS_MAX = 64,
    RUN_DEATHS_MAX = 64,

    RUN_WORST_MAX = 10,
};

enum run_verdict { RUN_UNJUDGED, RUN_PASS, RUN_FAIL, RUN_INCONCLUSIVE, RUN_VERDICT_COUNT };
enum budget_relation { BUDGET_BELOW, BUDGET_AT_MOST, BUDGET_ABOVE, BUDGET_AT_LEAST };

struct budget {
    char text[RUN_NAME_MAX]; /* As it was written. */
    enum metric metric;
    enum budget_relation relation;
    double limit; /* In the metric's unit. */
    enum run_verdict verdict;
    char reason[RUN_TEXT_MAX]; /* "missed_percent is 2.10%", or why that cannot be told. */
};

/* The whole run, or one step: the frames from `start_ns` up to but not including `end_ns`. */
struct run_span {
    char name[RUN_NAME_MAX]; /* Of a step. */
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

/* "model", "platform", "os_version", "os_build", "refresh_hz", "source", "profile", "app_version", "power_saving", ...
 */
struct run_condition {
    char name[READING_NAME_MAX];
    char value[FACT_VALUE_MAX]; /* The last one. */
    bool changed;               /* Within the run. */
};

struct run_gap {
    int64_t offset_ns;
    int64_t duration_ns;
    char reason[LOSS_NAME_MAX];
};

struct run_death {
    int64_t offset_ns;           /* When the process was last seen drawing, or else found gone. */
    int64_t restarted_offset_ns; /* The first frame of its successor. */
    int32_t pid;
    char app[APP_NAME_MAX];
};

struct run_frame {
    int64_t offset_ns;
    int64_t time_ns;
    int64_t token;
    int64_t duration_ns; /* Where the source has only present times, since the picture before. */
    int64_t overrun_ns;
    enum jank_tag tag; /* TAG_UNSPECIFIED without FrameTimeline. */
    struct explanation cause;
    char jank_type[JANK_TYPES_TEXT_MAX];
    char app[APP_NAME_MAX];
    char layer[LAYER_NAME_MAX];
};

struct run_cause {
    uint64_t frames;
    struct explanation worst; /* Its `cause` says which; the rest is the strongest evidence seen. */
};

enum run_gauge {
    RUN_GPU_DEVICE,
    RUN_GPU_RENDERER,
    RUN_GPU_TILER,
    RUN_THERMAL_STATUS,
    RUN_BATTERY_CELSIUS,
    RUN_CPU_CELSIUS,
    RUN_GPU_CELSIUS,
    RUN_SKIN_CELSIUS,
    RUN_APP_CPU_PERCENT,
    RUN_APP_MEMORY_BYTES,
    RUN_GAUGE_COUNT,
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

    size_t budget_count;
    size_t doubt_count;
    size_t condition_count;
    size_t step_count;
    size_t gap_count;
    size_t death_count;
    size_t cause_count;
    size_t worst_count;
    struct budget budgets[RUN_BUDGETS_MAX];
    struct run_doubt doubts[RUN_DOUBTS_MAX];
    struct run_condition conditions[RUN_CONDITIONS_MAX];
    struct run_span whole;
    struct run_span steps[RUN_STEPS_MAX]; /* None without marks; else they add up to `whole`. */
    struct run_gap gaps[RUN_GAPS_MAX];
    struct run_death deaths[RUN_DEATHS_MAX];
    struct run_cause causes[CAUSE_COUNT];  /* Most frequent first. */
    struct run_frame worst[RUN_WORST_MAX]; /* Worst first: by overrun, else by duration. */
    struct losses losses;

    struct histogram distribution; /* Of frame times while drawing. */
    struct run_series fps;         /* A value for each second that has one. A wide slot can hide one of `gaps`. */
    struct run_series frame_times; /* In ms, while drawing. Any other missed frame stands with its duration. */
    struct run_series gauges[RUN_GAUGE_COUNT];
};

/* A result of which nothing is known; free() it. NULL when out of memory. */
struct run_result *run_result_new(void);
void run_span_init(struct run_span *span);

/* The first text of each kind stands. */
void run_result_doubt(struct run_result *result, const char *kind, const char *format, ...) PRINTF_LIKE(3);

/* NULL if it is not known. */
const struct run_condition *run_result_condition(const struct run_result *result, const char *name);

/* Finds or adds it. NULL, and counted, if there is no room. */
struct run_condition *run_result_add_condition(struct run_result *result, const char *name);

/* "pass", "fail", "inconclusive"; NULL for RUN_UNJUDGED. */
const char *run_verdict_name(unsigned verdict);

/* "gpu_device", "battery_celsius", ... */
const char *run_gauge_name(enum run_gauge gauge);

/* One object and a newline. */
void run_result_write_json(const struct run_result *result, FILE *out);

/* `verdict`, `reason`, `budgets` and `doubts`, as members of an open object. */
void run_result_write_verdict(const struct run_result *result, struct json *json);

/* `result` is fresh from run_result_new(). Members that this version does not know are skipped. */
MUST_CHECK int run_result_read_json(struct run_result *result, struct bytes document, struct error *err);
