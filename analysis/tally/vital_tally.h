/* The part of a span's tally that needs no frames: launches, CPU time, memory and heat. Zeroed, nothing is known. */
#pragma once
#include "model/bounds.h"
#include "model/metric.h"
#include "model/vital.h"

struct peak {
    bool is_set;
    double value;
};

/* The length of stretches that come in order, and may overlap. */
struct time_covered {
    int64_t length_ns;
    int64_t until_ns;
};

struct vital_tally {
    struct peak launch_ns;
    struct peak fully_drawn_ns;
    struct peak celsius;
    struct peak thermal_status;

    int64_t cpu_ns;
    struct peak cores;           /* The most that one reading found at work. */
    struct time_covered counted; /* In which `cpu_ns` was spent. */
    struct time_covered watched; /* In which some app was read, whether it counts or not. */

    struct peak memory_bytes;
    struct peak past_growth; /* Of the processes that are no longer followed. */
    size_t process_count;
    struct process_memory {
        uint64_t key;
        int64_t first;
        int64_t last; /* UNKNOWN until there is a second reading. */
    } processes[MEMORY_APPS_MAX];
};

void peak_add(struct peak *peak, double value);

/* `cpu_ns` is UNKNOWN if the reading was of an app that does not count. An empty stretch adds nothing. */
void vital_tally_add_cpu(struct vital_tally *tally, int64_t from_ns, int64_t to_ns, int64_t cpu_ns);
void vital_tally_add_memory(struct vital_tally *tally, const struct vital *memory);

/* Sets the metrics that it knows, of a span of that length. */
void vital_tally_figures(const struct vital_tally *tally, int64_t duration_ns, struct figure metrics[METRIC_COUNT]);
