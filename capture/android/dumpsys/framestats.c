/* Finds the apps, windows and blocks of rows in the dump's text. */
#include "capture/android/dumpsys/framestats.h"

#include <stdlib.h>

#include "base/lines.h"
#include "base/table.h"
#include "capture/android/dumpsys/framestats_window.h"
#include "capture/text_input.h"

#define DUMP_TITLE "Applications Graphics Acceleration Info"
#define APP_TITLE "** Graphics info for pid "
#define BLOCK_FENCE "---PROFILEDATA---"
#define NOT_RUNNING "No process found for"
#define VISIBILITY " (visibility="
#define VIEW_ROOT "/android.view.ViewRootImpl"

struct framestats {
    struct event_sink sink;
    struct poll_clock clock;
    struct table *windows;
    struct poll_report report;
    struct polled_name app;
    struct polled_name window; /* Empty between a block and the next window's name. */
    bool in_block;
    bool awaits_header;
    bool follows_bad_row;
    struct framestats_layout layout;
    struct framestats_block block;
    struct unreadable_lines unreadable;
    struct lines lines;
};

struct framestats *framestats_new(struct event_sink sink)
{
    struct framestats *framestats = calloc(1, sizeof *framestats);

    if (!framestats)
        return NULL;
    framestats->sink = sink;
    framestats->report = poll_report_empty();
    framestats->block.refresh_hint_ns = UNKNOWN;
    framestats->windows = table_new(FRAMESTATS_WINDOWS_MAX, sizeof(struct framestats_window));
    if (!framestats->windows) {
        free(framestats);
        return NULL;
    }
    return framestats;
}

void framestats_free(struct framestats *framestats)
{
    if (framestats)
        table_free(framestats->windows);
    free(framestats);
}

void framestats_set_clock(struct framestats *framestats, struct poll_clock clock)
{
    framestats->clock = clock;
}

void framestats_set_refresh(struct framestats *framestats, int64_t refresh_ns)
{
    framestats->block.refresh_hint_ns = poll_is_refresh_period(refresh_ns) ? refresh_ns : UNKNOWN;
}

static void note_outcome(struct framestats *framestats, enum poll_outcome outcome)
{
    if (outcome > framestats->report.outcome)
        framestats->report.outcome = outcome;
}

static void take_block(struct framestats *framestats)
{
    struct framestats_block *block = &framestats->block;
    uint64_t forgotten = 0;

    if (block->count == 0)
        return;
    block->app = polled_name_bytes(&framestats->app);
    block->layer = polled_name_bytes(&framestats->window);
    const struct table_key key = {.high = (uint64_t)block->pid, .low = bytes_hash(block->layer)};
    struct framestats_window *window = table_find(framestats->windows, key);
    if (window)
        table_make_newest(framestats->windows, window);
    else
        window = table_add_evicting(framestats->windows, key, &forgotten);
    event_emit_loss(framestats->sink, LOSS_WINDOWS_FORGOTTEN, forgotten, NULL);
    framestats_window_take(window, block, framestats->clock, framestats->sink, &framestats->report);
    note_outcome(framestats, POLL_ROWS);
    block->count = 0;
}

static void end_block(struct framestats *framestats)
{
    if (!framestats->in_block)
        return;
    take_block(framestats);
    framestats->in_block = false;
    framestats->window.size = 0;
}

static void add_row(struct framestats *framestats, const struct framestats_row *row)
{
    struct framestats_block *block = &framestats->block;
    const bool follows_bad_row = framestats->follows_bad_row && block->count > 0;

    framestats->follows_bad_row = !is_known(row->intended_ns);
    if (!is_known(row->intended_ns))
        return;
    if (block->count == WINDOW_ROWS_MAX) {
        take_block(framestats);
        block->continues = true;
    }
    block->rows[block->count] = *row;
    block->rows[block->count++].follows_bad_row = follows_bad_row;
}

static void start_app(struct framestats *framestats, struct bytes title)
{
    struct bytes app = {0};
    int64_t pid = 0;

    end_block(framestats);
    if (bytes_take_integer(&title, &pid) && bytes_skip_past(&title, "["))
        bytes_take_until(&title, ']', &app);
    framestats->block.pid = pid > 0 && pid <= INT32_MAX ? (int32_t)pid : 0;
    framestats->window.size = 0;
    polled_name_set(&framestats->app, app);
}

/* "TITLE/android.view.ViewRootImpl@HASH (visibility=0)" becomes "TITLE@HASH": windows may share a title. */
static void name_window(struct framestats *framestats, struct bytes line)
{
    struct polled_name *name = &framestats->window;
    struct bytes after = line;
    struct bytes hash;

    end_block(framestats);
    if (!bytes_skip_past(&after, VIEW_ROOT) || !bytes_take_until(&after, ' ', &hash)) {
        after = line;
        bytes_skip_past(&after, VISIBILITY);
        polled_name_set(name, bytes_of(line.data, line.size - after.size - strlen(VISIBILITY)));
        return;
    }
    polled_name_set(name, bytes_of(line.data, (size_t)(hash.data - line.data) - strlen(VIEW_ROOT)));
    hash.size = min_size(hash.size, sizeof name->text - name->size);
    memcpy(name->text + name->size, hash.data, hash.size);
    name->size += hash.size;
}

/* False for text that says nothing about where the next rows belong. */
static bool take_heading(struct framestats *framestats, struct bytes line)
{
    if (bytes_contains(line, BLOCK_FENCE)) {
        framestats->awaits_header = !framestats->in_block && !framestats->awaits_header;
        end_block(framestats);
    } else if (bytes_skip_past(&line, APP_TITLE)) {
        start_app(framestats, line);
        note_outcome(framestats, POLL_NO_ROWS);
    } else if (bytes_contains(line, VISIBILITY)) {
        name_window(framestats, line);
    } else if (bytes_take_prefix(&line, "Window: ")) {
        end_block(framestats);
        if (framestats->window.size == 0)
            polled_name_set(&framestats->window, line);
    } else if (bytes_contains(line, NOT_RUNNING) || bytes_contains(line, DUMP_TITLE)) {
        end_block(framestats);
        framestats->awaits_header = false;
        if (bytes_contains(line, NOT_RUNNING))
            note_outcome(framestats, POLL_NO_TARGET);
    } else {
        return false;
    }
    return true;
}

static bool has_digit(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] >= '0' && line.data[i] <= '9')
            return true;
    }
    return false;
}

static void take_line(struct framestats *framestats, struct bytes line)
{
    struct framestats_layout layout;
    struct framestats_row row;

    if (framestats->in_block && framestats_read_row(&framestats->layout, line, &row)) {
        add_row(framestats, &row);
    } else if (framestats_read_header(line, &layout)) {
        take_block(framestats);
        framestats->layout = layout;
        framestats->in_block = true;
        framestats->awaits_header = false;
        framestats->block.continues = false;
        note_outcome(framestats, POLL_NO_ROWS);
    } else if (!take_heading(framestats, bytes_trim(line)) && has_digit(line) &&
               (framestats->in_block || framestats->awaits_header)) {
        unreadable_lines_add(&framestats->unreadable, framestats->lines.number, line);
        framestats->follows_bad_row = true;
    }
}

void framestats_feed(struct framestats *framestats, struct bytes chunk)
{
    struct bytes line;

    while (lines_next(&framestats->lines, &chunk, &line))
        take_line(framestats, line);
}

struct poll_report framestats_end_poll(struct framestats *framestats)
{
    struct bytes line;

    if (lines_last(&framestats->lines, &line))
        take_line(framestats, line);
    start_app(framestats, bytes_of("", 0));
    unreadable_lines_report(&framestats->unreadable, framestats->sink);

    const struct poll_report report = framestats->report;
    framestats->report = poll_report_empty();
    framestats->awaits_header = false;
    framestats->lines.number = 0;
    return report;
}

void framestats_finish(struct framestats *framestats)
{
    uint64_t pending = 0;

    TABLE_FOR_EACH (struct framestats_window, window, framestats->windows) {
        pending += window->pending;
        window->pending = 0;
    }
    event_emit_loss(framestats->sink, LOSS_FRAMES_WITHOUT_END, pending, NULL);
}

bool framestats_recognises(struct bytes head)
{
    struct framestats_layout layout;
    struct bytes line;

    if (bytes_contains(head, DUMP_TITLE) || bytes_contains(head, APP_TITLE) || bytes_contains(head, BLOCK_FENCE) ||
        bytes_contains(head, NOT_RUNNING))
        return true;
    while (bytes_take_part(&head, '\n', &line)) {
        if (framestats_read_header(line, &layout))
            return true;
    }
    return false;
}
