/* The graphics gauge, which comes once a second, and sysmontap, whose samples may come many seconds late. */
#pragma once
#include "capture/ios/decode/app_health.h"
#include "model/chunk.h"

#define SYSMON_CPU_ATTRIBUTE "cpuUsage"
#define SYSMON_MEMORY_ATTRIBUTE "physFootprint"

struct samples {
    struct timeline *timeline;
    struct app_health *health;
    int64_t gauge_stamp_ns; /* Of the last sample; UNKNOWN before the first. */
    int64_t gauge_time_ns;
    struct table *rows; /* The last of each process, which a sample repeats only if it has changed. */
    bool has_process_sample;
    size_t cpu_column; /* SIZE_MAX until the tap's configuration has been seen. */
    size_t memory_column;
};

MUST_CHECK bool samples_init(struct samples *samples, struct timeline *timeline, struct app_health *health);
void samples_done(struct samples *samples);

bool samples_is_gauge(const struct value *value);
void samples_take_gauge(struct samples *samples, const struct value *sample);

/* The reply to machTimeInfo. It is never late, so it tells a late sample from a clock that stood still in sleep. */
void samples_take_time(struct samples *samples, const struct value *reply);

void samples_configure_system(struct samples *samples, const struct value *config);

/* The last rows of the apps that were lately in front, for a reader that starts from here: the pid, and the bits of two
 * doubles, for each. The first gives a chunk's content, which lies in `numbers`. */
enum { SAMPLED_NUMBERS_MAX = 3 * FRONT_CHANGES_MAX };
struct bytes samples_write_rows(const struct samples *samples, int64_t numbers[SAMPLED_NUMBERS_MAX]);
void samples_take_rows(struct samples *samples, const struct chunk *chunk);

/* False if it does not have the shape of system samples. */
bool samples_take_system(struct samples *samples, const struct value *entries);
