#include "capture/files/gfxinfo_totals.h"

#include <errno.h>
#include <stdlib.h>

#include "base/lines.h"
#include "base/text.h"

static const struct {
    const char *label;
    const char *name;
} TOTALS[] = {
    {"Total frames rendered:", "frames"},
    {"Janky frames:", "janky"},
    {"Janky frames (legacy):", "janky_legacy"},
    {"50th percentile:", "p50_ms"},
    {"90th percentile:", "p90_ms"},
    {"95th percentile:", "p95_ms"},
    {"99th percentile:", "p99_ms"},
    {"Number Missed Vsync:", "missed_vsync"},
    {"Number High input latency:", "high_input_latency"},
    {"Number Slow UI thread:", "slow_ui_thread"},
    {"Number Slow bitmap uploads:", "slow_bitmap_uploads"},
    {"Number Slow issue draw commands:", "slow_issue_draw_commands"},
    {"Number Frame deadline missed:", "deadline_missed"},
};

struct totals_reader {
    struct event_sink sink;
    int32_t pid; /* 0 outside a process's own totals. */
    bool has_count;
    bool has_frames;
    char app[APP_NAME_MAX];
    struct lines lines;
};

/* "** Graphics info for pid 14824 [com.example] **" */
static bool take_title(struct totals_reader *reader, struct bytes line)
{
    struct bytes app;
    int64_t pid = 0;

    if (!bytes_skip_past(&line, "** Graphics info for pid "))
        return false;
    reader->pid = 0;
    reader->has_count = false;
    if (bytes_take_integer(&line, &pid) && pid > 0 && pid <= INT32_MAX && bytes_take_prefix(&line, " [") &&
        bytes_take_until(&line, ']', &app)) {
        reader->pid = (int32_t)pid;
        text_clean(reader->app, sizeof reader->app, app);
    }
    return true;
}

static void take_line(struct totals_reader *reader, struct bytes line)
{
    struct event event = {.type = EVENT_COUNTER, .tid = TID_UNKNOWN, .time_ns = UNKNOWN};

    line = bytes_trim(line);
    if (take_title(reader, line) || reader->pid == 0)
        return;
    /* Each window's totals follow the process's, in the same words. */
    if (bytes_starts_with(line, "Window:") || (reader->has_count && bytes_starts_with(line, TOTALS[0].label))) {
        reader->pid = 0;
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(TOTALS); i++) {
        if (!bytes_take_prefix(&line, TOTALS[i].label))
            continue;
        line = bytes_trim(line);
        event.marker.pid = reader->pid;
        event.marker.name = bytes_of_text(TOTALS[i].name);
        event.marker.track = bytes_of_text(reader->app);
        if (!bytes_take_integer(&line, &event.marker.value) || event.marker.value < 0)
            return;
        if (i == 0) {
            reader->has_count = true;
            reader->has_frames = event.marker.value > 0;
        }
        /* The percentiles of no frames are printed as the histogram's last bucket. */
        if (bytes_ends_with(event.marker.name, "_ms") && !reader->has_frames)
            event.marker.value = UNKNOWN;
        event_emit(reader->sink, &event);
        return;
    }
}

static bool feed(void *context, struct bytes chunk)
{
    struct totals_reader *reader = context;

    for (struct bytes line; lines_next(&reader->lines, &chunk, &line);)
        take_line(reader, line);
    return true;
}

int gfxinfo_totals_read(const struct input *input, struct event_sink sink, struct error *err)
{
    struct totals_reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return error_set(err, -ENOMEM, "out of memory");
    reader->sink = sink;
    const int result = input_feed(input, feed, reader, err); /* A last line without its end may hold a cut number. */
    free(reader);
    return result;
}
