/* What the assembler makes of events: the input of windows, rules and reports. Plain data, like a frame. */
#pragma once
#include "model/frame.h"
#include "model/losses.h"
#include "model/readings.h"

enum { LOSS_DETAIL_MAX = 320, MARK_NAME_MAX = 320 };

/* Each mirrors the event of the same name; see model/event.h. */
enum record_type {
    RECORD_FRAME,
    RECORD_SOURCE,
    RECORD_TICK,
    RECORD_GAP,
    RECORD_LOSS,
    RECORD_GAUGE,
    RECORD_FACT,
    RECORD_INCIDENT,
    RECORD_VITAL,
    RECORD_MARK,
    RECORD_TYPE_COUNT,
};

struct record {
    enum record_type type;
    int64_t time_ns; /* frame_time_ns() for a frame. UNKNOWN only before the stream has told any time. */
    union {
        struct frame frame;
        enum frame_source source;
        struct incident incident;
        struct vital vital;
        struct {
            int64_t complete_ns; /* Held back while earlier frames still wait in the assembler. */
            int64_t host_wall_ns;
        } tick;
        struct {
            int64_t start_ns;
            enum loss reason; /* Whoever keeps `losses` adds one of it. */
        } gap;
        struct {
            uint64_t count;
            enum loss kind;
            char detail[LOSS_DETAIL_MAX];
        } loss;
        struct {
            double value;
            char name[READING_NAME_MAX];
        } gauge;
        struct {
            char name[READING_NAME_MAX];
            char value[FACT_VALUE_MAX];
        } fact;
        struct {
            enum mark_role role;
            char name[MARK_NAME_MAX];
        } mark;
    };
};

/* A record without its unused bytes, for a queue or a socket: a sixth of the size for a frame that was on time. Only
 * the same build can read it. */
enum { PACKED_RECORD_MAX = sizeof(struct record) };

size_t record_pack(const struct record *record, uint8_t out[PACKED_RECORD_MAX]);

/* False if the bytes have no record's shape. The values are not checked. */
bool record_unpack(struct bytes packed, struct record *record);

/* When a record reached the host. */
struct host_time {
    int64_t mono_ns;
    int64_t wall_ns;
    bool synchronised;
};

struct record_sink {
    void (*take)(void *context, const struct record *record);
    void *context;
};
