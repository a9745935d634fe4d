/* The GPU's hardware counters (experimental): raw fields from rows that fit the phone's schema. Named counters such as
 * "ALU Limiter" would need the phone's JavaScript to be run, and are left out. */
#pragma once
#include "capture/ios/decode/mach_clocks.h"
#include "capture/ios/wire/value.h"
#include "model/event.h"
#include "model/readings.h"

#define GPU_FRESH_NS (10 * NS_PER_S)

enum { GPU_GAUGE_NAME_MAX = 64, GPU_SHAPES_MAX = 6, GPU_SHAPE_NAME_MAX = 16 };

enum gpu_state { GPU_NOT_CAPTURED, GPU_NO_ROWS, GPU_NOT_DECODABLE, GPU_VALID, GPU_MISSING };

/* Start one as `{.sink = sink}`. */
struct gpu_counters {
    struct event_sink sink;
    enum gpu_state state;
    int64_t last_row_mono_ns;

    size_t row_fields; /* In the schema; only the first GPU_FIELDS_MAX are read. 0 without one. */
    bool has_previous_row;
    int64_t previous_row_ns;
    struct gpu_field {
        char gauge[GPU_GAUGE_NAME_MAX];
        bool is_cumulative;
        uint64_t previous;
    } fields[GPU_FIELDS_MAX];

    size_t shape_count; /* The last shape takes all that find no room. */
    struct gpu_shape {
        char name[GPU_SHAPE_NAME_MAX];
        uint64_t count;
    } shapes[GPU_SHAPES_MAX];
};

bool gpu_counters_is_schema(const struct value *message);
void gpu_counters_started(struct gpu_counters *counters, int64_t now_ns);

/* A pushed message, or one from the reply to a flush. `mono_ns` is the host's clock, or UNKNOWN. */
void gpu_counters_take(struct gpu_counters *counters, const struct value *message, const struct clocks *clocks,
                       int64_t mono_ns);

void gpu_counters_check_freshness(struct gpu_counters *counters, int64_t now_ns, int64_t mono_ns);

/* Emits the counts of the other messages, such as "[ii] 1246": one letter for the type of each member. */
void gpu_counters_tell_shapes(const struct gpu_counters *counters, int64_t now_ns);

const char *gpu_state_name(enum gpu_state state);
