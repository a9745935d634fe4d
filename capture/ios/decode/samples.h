/* The samples that come about once a second: the graphics gauge and sysmontap. */
#pragma once
#include "capture/ios/decode/app_health.h"

#define SYSMON_CPU_ATTRIBUTE "cpuUsage"
#define SYSMON_MEMORY_ATTRIBUTE "physFootprint"

struct samples {
    struct timeline *timeline;
    struct app_health *health;
    int64_t gauge_stamp_ns; /* Of the last sample; UNKNOWN before the first. */
    int64_t gauge_time_ns;
    int64_t system_time_ns;
    bool has_process_sample;
    size_t cpu_column; /* SIZE_MAX until the tap's configuration has been seen. */
    size_t memory_column;
};

void samples_init(struct samples *samples, struct timeline *timeline, struct app_health *health);

bool samples_is_gauge(const struct value *value);
void samples_take_gauge(struct samples *samples, const struct value *sample);

void samples_configure_system(struct samples *samples, const struct value *config);

/* False if it does not have the shape of system samples. */
bool samples_take_system(struct samples *samples, const struct value *entries);
