/* Every reading of every gauge of a capture. */
#pragma once
#include "analysis/fps/series.h"
#include "model/record.h"

enum { GAUGE_LOG_NAMES_MAX = 256 };

struct gauge_log {
    uint64_t over_limit; /* Readings of gauges that found no room. */
    size_t name_count;
    struct series readings;
    char names[GAUGE_LOG_NAMES_MAX][READING_NAME_MAX];
};

/* `log` must be zeroed. */
void gauge_log_init(struct gauge_log *log);
void gauge_log_done(struct gauge_log *log);

MUST_CHECK int gauge_log_add(struct gauge_log *log, const char *name, double value, struct error *err);

/* name -> list of values */
MUST_CHECK int gauge_log_write_json(const struct gauge_log *log, struct json *json, const char *key, struct error *err);
