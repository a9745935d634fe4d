#include "agent/config/recording_keys.h"

#define FIELD(field) SETTING_FIELD(struct recording_settings, field)
static const struct setting rows[] = {
    {"record", SETTING_CHOICE, FIELD(choice), .fallback = "alerts", SETTING_CHOICES("always", "alerts", "runs", "off"),
     .flags = SETTING_PER_DEVICE,
     .help = "What is written to disk: everything, alerts and runs, runs alone, or nothing."},
    {"history", SETTING_DURATION, FIELD(history_ns), .fallback = "1m", .least = "10s", .most = "1h",
     .flags = SETTING_PER_DEVICE, .help = "How much of each phone's past is held in memory, for alerts and pulls."},
    {"history_memory", SETTING_SIZE, FIELD(history_bytes), .fallback = "5MiB", .least = "64KiB", .most = "256MiB",
     .flags = SETTING_PER_DEVICE, .help = "The most memory that one phone's past may take, beside its newest segment."},
    {"quota", SETTING_SIZE, FIELD(quota_bytes), .fallback = "1GiB", .least = "64KiB",
     .help = "The most that recordings may take on disk."},
    {"min_free", SETTING_SIZE, FIELD(min_free_bytes), .fallback = "256MiB",
     .help = "Recordings are deleted, and then not written, to keep this much of the disk free."},
    {"daily_writes", SETTING_SIZE, FIELD(daily_bytes), .fallback = "2GiB", .least = "1KiB", .none = "off",
     .help = "The most that alerts may have written in a day, under `record = alerts`."},
};
const struct setting_table recording_keys = {rows, ARRAY_LENGTH(rows), sizeof(struct recording_settings)};
