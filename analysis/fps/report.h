/* FPS statistics and gauges of a whole capture, in fixed memory: what does not fit goes to a temporary file. */
#pragma once
#include "base/error.h"
#include "model/fps.h"
#include "model/record.h"

/* An app is known by its pid, or by its name where the pid is 0. */
struct fps_app {
    int32_t pid;
    const char *name;
};

/* For plain output. Doubles are NAN, and integers UNKNOWN, where the input cannot tell. */
struct fps_headline {
    enum frame_source source;
    enum fps_algorithm algorithm; /* FPS_ALGORITHM_NONE if there is no FPS at all. */
    int64_t seconds;              /* With a value. */
    double average;
    double median;
    double idle_percent;
    double while_drawing; /* Pictures a second, with still spells left out. */
    double one_percent_low;
    int64_t frame_time_p50_ns; /* While drawing. */
    int64_t frame_time_p99_ns;
    int64_t jank; /* Idle-aware. */
    int64_t big_jank;
    double stutter_percent;
    int64_t perfdog_jank;
    int64_t perfdog_big_jank;
    double perfdog_stutter_percent;
};

struct fps_report;

/* NULL when out of memory. */
struct fps_report *fps_report_new(void);
void fps_report_free(struct fps_report *report);

/* Give it every record but the frames that a filter leaves out. */
void fps_report_take(struct fps_report *report, const struct record *record);

/* Call once, before any of the rest. Adds the report's own losses (not those of the records) to `losses`. This and the
 * rest fail only if the temporary file does. */
MUST_CHECK int fps_report_finish(struct fps_report *report, struct losses *losses, struct error *err);

/* `app` is NULL for the whole capture. The JSON value is null if there is no source of FPS. */
MUST_CHECK int fps_report_headline(struct fps_report *report, const struct fps_app *app, struct fps_headline *out,
                                   struct error *err);
MUST_CHECK int fps_report_write_json(struct fps_report *report, const struct fps_app *app, struct json *json,
                                     const char *key, struct error *err);

/* name -> list of values */
MUST_CHECK int fps_report_write_gauges(struct fps_report *report, struct json *json, const char *key,
                                       struct error *err);

/* The header, and a row for each second of the whole capture. */
MUST_CHECK int fps_report_write_csv(struct fps_report *report, FILE *out, struct error *err);
