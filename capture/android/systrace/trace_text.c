#include "capture/android/systrace/trace_text.h"

#include "base/cells.h"
#include "capture/android/systrace/kernel_line.h"

#define STEP_BACK_MAX_NS (100 * NS_PER_MS) /* CPUs' clocks may differ a little. More than this is another trace. */

static void emit_task(struct trace_text *text, enum event_type type, int32_t pid, int32_t tid, struct bytes name)
{
    event_emit(text->sink, &(struct event){.type = type,
                                           .tid = TID_UNKNOWN,
                                           .time_ns = UNKNOWN,
                                           .task = {.pid = pid, .tid = tid, .name = name}});
}

static void note_task(struct trace_text *text, const struct trace_line *line)
{
    struct known_task *known = &text->tasks[line->tid % KNOWN_TASKS];
    const size_t kept = min_size(line->task.size, TASK_NAME_MAX);

    if (line->tid == TID_IDLE)
        return;
    if (known->tid != line->tid)
        *known = (struct known_task){.tid = line->tid};
    const bool has_new_pid = line->pid != 0 && line->pid != known->pid;
    if (!has_new_pid &&
        (kept == 0 || (known->name_size == line->task.size && memcmp(known->name, line->task.data, kept) == 0)))
        return;
    if (has_new_pid)
        known->pid = line->pid;
    if (kept > 0) {
        known->name_size = line->task.size;
        memcpy(known->name, line->task.data, kept);
    }
    emit_task(text, EVENT_THREAD, line->pid, line->tid, line->task);
}

static void emit_kernel_gap(struct trace_text *text, enum loss loss, uint64_t count)
{
    event_emit(text->sink, &(struct event){.type = EVENT_KERNEL_GAP, .tid = TID_UNKNOWN, .time_ns = text->time_ns});
    event_emit_loss(text->sink, loss, count, NULL);
}

static void keep_time_order(struct trace_text *text, struct event *event)
{
    if (event->time_ns >= text->time_ns) {
        text->time_ns = event->time_ns;
    } else if (text->time_ns - event->time_ns <= STEP_BACK_MAX_NS) {
        event->time_ns = text->time_ns;
        text->out_of_order++;
    } else {
        text->time_ns = event->time_ns;
        emit_kernel_gap(text, LOSS_TIME_WENT_BACK, 1);
    }
}

static bool take_event(struct trace_text *text, struct trace_line *line)
{
    struct event event = {.tid = line->tid, .cpu = line->cpu, .time_ns = line->time_ns};
    const enum decoding result = trace_body_decode(line, &event);

    note_task(text, line);
    if (result != DECODING_DONE)
        return result == DECODING_UNUSED;
    if (event.cpu >= CPUS_MAX) {
        text->beyond_cpus++;
        return true;
    }
    keep_time_order(text, &event);
    if (event.type == EVENT_THREAD_EXIT && text->tasks[event.task.tid % KNOWN_TASKS].tid == event.task.tid)
        text->tasks[event.task.tid % KNOWN_TASKS].tid = TID_IDLE;
    event_emit(text->sink, &event);
    return true;
}

static void take_comment(struct trace_text *text, struct bytes line)
{
    int64_t kept = 0;
    int64_t written = 0;

    if (bytes_starts_with(line, "# tracer:")) {
        text->section = SECTION_EVENTS;
        text->has_trace = true;
    } else if (bytes_starts_with(line, "##### CPU ") && bytes_contains(line, "buffer started")) {
        emit_kernel_gap(text, LOSS_KERNEL_BUFFER_OVERRUNS, 1);
    } else if (bytes_skip_past(&line, "entries-written: ") && bytes_take_integer(&line, &kept) &&
               bytes_take_prefix(&line, "/") && bytes_take_integer(&line, &written) && kept >= 0 && written > kept) {
        event_emit_loss(text->sink, LOSS_KERNEL_EVENTS_OVERWRITTEN, (uint64_t)(written - kept),
                        "the kernel's buffer was full, so the start of the trace is missing: record with a larger -b");
    }
}

/* "CPU:3 [LOST 12 EVENTS]" or trace-cmd's "CPU:3 [12 EVENTS DROPPED]", also without the number. */
static bool take_lost_events(struct trace_text *text, struct bytes line)
{
    int64_t count = 0;

    if (!bytes_take_prefix(&line, "CPU:") || !bytes_skip_past(&line, " [") ||
        !(bytes_take_prefix(&line, "LOST ") || bytes_ends_with(line, "EVENTS DROPPED]")))
        return false;
    emit_kernel_gap(text, LOSS_KERNEL_BUFFER_OVERRUNS, 1);
    if (bytes_take_integer(&line, &count) && count > 0)
        event_emit_loss(text->sink, LOSS_KERNEL_EVENTS_LOST, (uint64_t)count, NULL);
    return true;
}

static bool take_id_cell(struct bytes *line, int32_t *id)
{
    struct bytes cell;
    int64_t value = 0;

    if (!cells_next(line, ' ', &cell) || !bytes_to_integer(cell, &value) || value < 0 || value > INT32_MAX)
        return false;
    *id = (int32_t)value;
    return true;
}

/* "USER PID TID CMD", or "USER PID PPID VSZ RSS WCHAN PC S NAME COMM" where WCHAN may be blank. */
static void take_dump_row(struct trace_text *text, struct bytes line)
{
    struct bytes cell;
    int32_t pid = 0;
    int32_t second_id = 0;

    if (!cells_next(&line, ' ', &cell) || !take_id_cell(&line, &pid) || !take_id_cell(&line, &second_id) || pid == 0)
        return;
    if (text->section == SECTION_THREADS) {
        emit_task(text, EVENT_THREAD, pid, second_id, bytes_trim(line));
        return;
    }
    while (cells_next(&line, ' ', &cell)) {
        if (cell.size == 1 && cell.data[0] >= 'A' && cells_next(&line, ' ', &cell)) {
            emit_task(text, EVENT_PROCESS, pid, pid, cell);
            return;
        }
    }
}

static bool is_process_dump(struct trace_text *text, struct bytes line)
{
    if (bytes_is(line, "PROCESS DUMP"))
        text->section = SECTION_PROCESSES;
    if (text->section != SECTION_PROCESSES && text->section != SECTION_THREADS)
        return false;
    if (bytes_starts_with(line, "USER "))
        text->section = bytes_contains(line, " TID ") ? SECTION_THREADS : SECTION_PROCESSES;
    else if (text->parts & PART_PROCESS_DUMP)
        take_dump_row(text, line);
    return true;
}

/* What atrace says around a trace, and the stack traces that the kernel can print inside one. */
static bool is_chatter(struct bytes line)
{
    return line.size == 0 || bytes_starts_with(line, "=> ") || bytes_is(line, "TRACE:") ||
           bytes_starts_with(line, "capturing trace") || bytes_is(line, "done") || bytes_is(line, "```");
}

static bool take_other_line(struct trace_text *text, struct bytes line)
{
    if (bytes_starts_with(line, "#")) {
        take_comment(text, line);
        return true;
    }
    return take_lost_events(text, line) || is_process_dump(text, line) || is_chatter(line) ||
           text->section == SECTION_TITLE;
}

void trace_text_take_line(struct trace_text *text, uint64_t number, struct bytes line, bool is_whole)
{
    struct trace_line parsed;
    bool is_read = false;

    if (!(text->parts & PART_EVENTS)) {
        is_process_dump(text, bytes_trim(line));
        return;
    }
    if (!bytes_starts_with(line, "# ") && trace_line_parse(line, &parsed)) {
        text->section = SECTION_EVENTS;
        text->has_trace = true;
        is_read = take_event(text, &parsed) && (is_whole || parsed.event.size > 0);
    } else {
        is_read = take_other_line(text, bytes_trim(line));
    }
    if (!is_read)
        unreadable_lines_add(&text->unreadable, number, line);
}

void trace_text_start_block(struct trace_text *text)
{
    text->section = SECTION_TITLE;
}

void trace_text_finish(struct trace_text *text)
{
    unreadable_lines_report(&text->unreadable, text->sink);
    event_emit_loss(text->sink, LOSS_EVENTS_OUT_OF_ORDER, text->out_of_order, NULL);
    event_emit_loss(text->sink, LOSS_EVENTS_BEYOND_CPU_LIMIT, text->beyond_cpus, NULL);
}
