/* The lines of a trace, once they are out of their container, as events. */
#pragma once
#include "capture/input.h"

/* Process dumps may stand anywhere in a container, so those are read in a pass of their own. */
enum trace_parts { PART_PROCESS_DUMP = 1, PART_EVENTS = 2 };

enum { KNOWN_TASKS = 2048, TASK_NAME_MAX = 16 };
enum trace_section { SECTION_TITLE, SECTION_PROCESSES, SECTION_THREADS, SECTION_EVENTS };

/* Start one as zeroes with `sink` and `parts` set. */
struct trace_text {
    struct event_sink sink;
    unsigned parts;
    enum trace_section section;
    bool has_trace; /* A trace's header or one of its events was seen. */
    int64_t time_ns;
    uint64_t out_of_order;
    uint64_t beyond_cpus;
    struct unreadable_lines unreadable;

    /* What was last sent about a thread. Threads that share a slot are just sent again. */
    struct known_task {
        int32_t tid;
        int32_t pid;
        size_t name_size;
        uint8_t name[TASK_NAME_MAX];
    } tasks[KNOWN_TASKS];
};

/* `is_whole` is false for a last line that may have been cut. */
void trace_text_take_line(struct trace_text *text, uint64_t number, struct bytes line, bool is_whole);

/* Another block of the container begins: until it shows a trace, its lines are not counted as unreadable. */
void trace_text_start_block(struct trace_text *text);

void trace_text_finish(struct trace_text *text);
