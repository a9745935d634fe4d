#include "recording/writer/trace_head.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/text.h"
#include "base/wire.h"
#include "capture/android/perfetto/note.h"
#include "model/listings.h"
#include "model/readings.h"
#include "model/record.h"

enum { PROCESS_PARENT = 2, PROCESS_UID = 5 };
enum {
    PROCESS_NAME_MAX = 128,
    THREAD_NAME_MAX = 16,
    REPEATED_FACTS_MAX = 32,
    SMALL_PACKET_MAX = 4096,
    TASKS_A_PACKET = 64
};

struct process {
    int32_t pid;
    int32_t parent;
    int32_t uid; /* Negative if unknown. */
    uint32_t listings;
    char name[PROCESS_NAME_MAX];
};

struct thread {
    int32_t tid;
    int32_t pid;
    char name[THREAD_NAME_MAX];
};

struct repeated_fact {
    char name[NOTE_NAME_MAX];
    char value[FACT_VALUE_MAX];
};

struct trace_head {
    struct buffer clocks;
    struct buffer system;
    struct table *processes;
    struct table *threads; /* NULL until a stream describes one, which the light profile seldom does. */
    struct table *facts;
    enum frame_source source;
    uint32_t listings;
    uint64_t forgotten;
};

struct trace_head *trace_head_new(void)
{
    struct trace_head *head = calloc(1, sizeof *head);

    if (!head)
        return NULL;
    head->clocks.limit = head->system.limit = SMALL_PACKET_MAX;
    head->processes = table_new(HEAD_PROCESSES_MAX, sizeof(struct process));
    head->facts = table_new(REPEATED_FACTS_MAX, sizeof(struct repeated_fact));
    if (head->processes && head->facts)
        return head;
    trace_head_free(head);
    return NULL;
}

void trace_head_free(struct trace_head *head)
{
    if (!head)
        return;
    buffer_done(&head->clocks);
    buffer_done(&head->system);
    table_free(head->processes);
    table_free(head->threads);
    table_free(head->facts);
    free(head);
}

static void *renew(struct trace_head *head, struct table *table, uint64_t id)
{
    const struct table_key key = {.low = id};
    void *entry = table_find(table, key);

    if (!entry)
        return table_add_evicting(table, key, &head->forgotten);
    table_make_newest(table, entry);
    return entry;
}

static void begin_listing(struct trace_head *head)
{
    struct process *oldest = NULL;

    head->listings++;
    while ((oldest = table_oldest(head->processes)) && listings_have_left_out(head->listings, oldest->listings))
        table_remove(head->processes, oldest);
}

static void take_process(struct trace_head *head, uint64_t id, struct bytes task)
{
    if (id == INIT_PID)
        begin_listing(head);
    struct process *process = renew(head, head->processes, id);
    struct wire_field uid;

    process->listings = head->listings;
    process->pid = (int32_t)id;
    process->parent = (int32_t)wire_field_of(task, PROCESS_PARENT).value;
    process->uid = wire_find(task, PROCESS_UID, &uid) ? (int32_t)uid.value : -1;
    text_clean(process->name, sizeof process->name, wire_field_of(task, PROCESS_CMDLINE).bytes);
}

static void take_thread(struct trace_head *head, uint64_t id, struct bytes task)
{
    if (!head->threads && !(head->threads = table_new(HEAD_THREADS_MAX, sizeof(struct thread)))) {
        head->forgotten++;
        return;
    }
    struct thread *thread = renew(head, head->threads, id);
    const struct bytes name = wire_field_of(task, THREAD_NAME).bytes;

    thread->tid = (int32_t)id;
    thread->pid = (int32_t)wire_field_of(task, THREAD_TGID).value;
    if (name.size > 0)
        text_clean(thread->name, sizeof thread->name, name);
}

static void take_tree(struct trace_head *head, struct bytes tree)
{
    struct wire_field task;

    while (wire_next(&tree, &task)) {
        const uint64_t id = wire_field_of(task.bytes, TASK_ID).value;

        if (id > 0 && task.number == TREE_PROCESS)
            take_process(head, id, task.bytes);
        else if (id > 0 && task.number == TREE_THREAD)
            take_thread(head, id, task.bytes);
    }
}

static void keep_packet(struct trace_head *head, struct buffer *kept, struct bytes encoded)
{
    buffer_clear(kept);
    wire_put_bytes(kept, TRACE_PACKET, encoded);
    if (kept->overflowed) {
        head->forgotten++;
        buffer_clear(kept);
    }
}

bool trace_head_take_packet(struct trace_head *head, struct bytes encoded, const struct packet *packet)
{
    if (packet->kind == PACKET_PROCESS_TREE)
        take_tree(head, packet->payload);
    else if (packet->kind == PACKET_CLOCK_SNAPSHOT)
        keep_packet(head, &head->clocks, encoded);
    else if (packet->kind == PACKET_SYSTEM_INFO)
        keep_packet(head, &head->system, encoded);
    else
        return false;
    return true;
}

bool trace_head_take_event(struct trace_head *head, const struct event *event)
{
    if (event->type == EVENT_FACT && strcmp(event->fact.name, FACT_APP_DIED) == 0)
        return false; /* It tells of one moment: repeated, it would be another death. */
    if (event->type == EVENT_SOURCE)
        head->source = event->source;
    if (event->type == EVENT_FACT) {
        struct repeated_fact *fact = renew(head, head->facts, bytes_hash(bytes_of_text(event->fact.name)));

        text_copy(fact->name, sizeof fact->name, event->fact.name);
        text_clean(fact->value, sizeof fact->value, event->fact.value);
    }
    return event->type == EVENT_SOURCE || event->type == EVENT_FACT;
}

static void put_process(struct buffer *out, const void *entry)
{
    const struct process *process = entry;
    const size_t opened = wire_open(out, TREE_PROCESS);

    wire_put_number(out, TASK_ID, (uint32_t)process->pid);
    wire_put_number(out, PROCESS_PARENT, (uint32_t)process->parent);
    if (process->name[0])
        wire_put_text(out, PROCESS_CMDLINE, process->name);
    if (process->uid >= 0)
        wire_put_number(out, PROCESS_UID, (uint32_t)process->uid);
    wire_close(out, opened);
}

static void put_thread(struct buffer *out, const void *entry)
{
    const struct thread *thread = entry;
    const size_t opened = wire_open(out, TREE_THREAD);

    wire_put_number(out, TASK_ID, (uint32_t)thread->tid);
    if (thread->name[0])
        wire_put_text(out, THREAD_NAME, thread->name);
    wire_put_number(out, THREAD_TGID, (uint32_t)thread->pid);
    wire_close(out, opened);
}

struct repeater {
    struct buffer out;
    void (*take)(void *context, struct bytes packets);
    void *context;
};

static void pass_on(struct repeater *repeater)
{
    if (!repeater->out.overflowed && repeater->out.size > 0)
        repeater->take(repeater->context, buffer_bytes(&repeater->out));
    buffer_clear(&repeater->out);
}

static void repeat_tasks(struct repeater *repeater, const struct table *tasks,
                         void (*put)(struct buffer *out, const void *entry))
{
    struct buffer *out = &repeater->out;

    for (const void *entry = tasks ? table_oldest(tasks) : NULL; entry;) {
        const size_t packet = note_open_packet(out);
        const size_t tree = wire_open(out, PACKET_PROCESS_TREE);

        for (size_t i = 0; entry && i < TASKS_A_PACKET; i++, entry = table_newer(tasks, entry))
            put(out, entry);
        wire_close(out, tree);
        wire_close(out, packet);
        pass_on(repeater);
    }
}

static void put_event(void *out, const struct event *event)
{
    note_put_event(out, event);
}

void trace_head_repeat(struct trace_head *head, void (*take)(void *context, struct bytes packets), void *context)
{
    struct repeater repeater = {{.limit = 64 * KIB}, take, context};
    const struct event_sink notes = {put_event, &repeater.out};

    buffer_append(&repeater.out, head->clocks.data, head->clocks.size);
    buffer_append(&repeater.out, head->system.data, head->system.size);
    if (head->source != SOURCE_NONE)
        event_emit_source(notes, head->source);
    TABLE_FOR_EACH (struct repeated_fact, fact, head->facts)
        event_emit_fact(notes, UNKNOWN, fact->name, bytes_of_text(fact->value));
    event_emit_loss(notes, LOSS_NAMES_NOT_REPEATED, head->forgotten, NULL);
    head->forgotten = 0;
    pass_on(&repeater);
    repeat_tasks(&repeater, head->processes, put_process);
    repeat_tasks(&repeater, head->threads, put_thread);
    buffer_done(&repeater.out);
}
