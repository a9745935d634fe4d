/* The recent FrameTimeline rows that other rows are joined to: expected frames, and the display's frames. */
#pragma once
#include "base/table.h"
#include "model/event.h"

/* Records and timeline rows are joined within this much phone time, live and offline alike. */
#define JOIN_WINDOW_NS (JOIN_WINDOW_S * NS_PER_S)

/* Times step back a little all the time. A step of a minute is a new recording, or the end of a wild timestamp. */
static inline int64_t stream_time_after(int64_t now_ns, int64_t time_ns)
{
    return is_known(time_ns) && (time_ns > now_ns || time_ns + 60 * NS_PER_S < now_ns) ? time_ns : now_ns;
}

/* Whether what was stamped at `stamp_ns` is out of the window. Everything is, at INT64_MAX. */
static inline bool stream_time_has_passed(int64_t now_ns, int64_t stamp_ns, int64_t window_ns)
{
    return now_ns == INT64_MAX || (is_known(stamp_ns) && (stamp_ns + window_ns < now_ns || stamp_ns > now_ns));
}

/* One for each process and token. */
struct expectation {
    int64_t stamp_ns;
    int64_t start_ns; /* UNKNOWN until the expected row has come. */
    int64_t end_ns;
    int64_t first_actual_start_ns;
};

struct display_frame {
    int64_t stamp_ns;
    int64_t present_ns;
    int64_t lateness_ns;
};

/* android_frames_overrun of Perfetto's standard library, which joins by token alone. */
struct stdlib_overruns {
    uint64_t rows;
    uint64_t positive;
};

/* Entries age by the timeline's own time: the last frames before a still screen are written only after it. */
struct expectations {
    struct table *by_process_and_token;
    struct table *displays;
    struct table *by_token; /* NULL unless the standard library's figures are wanted. */
    struct stdlib_overruns stdlib;
    int64_t now_ns;
    uint64_t evicted;
};

bool expectations_init(struct expectations *expectations);
bool expectations_count_stdlib(struct expectations *expectations);
void expectations_done(struct expectations *expectations);

void expectations_take(struct expectations *expectations, const struct timeline_row *row);

/* Call once the row has been used. INT64_MAX ends the stream. */
void expectations_advance(struct expectations *expectations, int64_t time_ns);

const struct expectation *expectations_find(const struct expectations *expectations, int32_t pid, int64_t token);
const struct display_frame *expectations_display(const struct expectations *expectations, int64_t display_token);
