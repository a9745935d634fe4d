/* Durations and sizes as people write them. */
#pragma once
#include "base/error.h"

/* "700ms", "1.5s", "10m", "1h", "7d"; also "ns" and "us". The unit is required, except on "0". */
MUST_CHECK int units_parse_duration(const char *text, int64_t *duration_ns, struct error *err);

/* "512KiB", "64MiB", "2GiB" or "100B"; K, M and G mean the same, and kB, MB and GB are powers of 1000. */
MUST_CHECK int units_parse_size(const char *text, int64_t *size_bytes, struct error *err);

/* Returned by value, so that it can stand in a printf: `units_duration(ns).text`. */
struct unit_text {
    char text[32];
};

/* "0.42 ms", "38.2 ms", "1.10 s", "12.0 min", "3.5 h"; "-" for UNKNOWN. */
struct unit_text units_duration(int64_t duration_ns);

#define WALL_FORMAT "%Y-%m-%dT%H:%M:%S"

/* "2026-03-01T09:30:00Z", which `jankctl pull --from` takes. */
struct unit_text wall_text(int64_t wall_ns);
