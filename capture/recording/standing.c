#include "capture/recording/standing.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/text.h"
#include "base/wire.h"
#include "capture/android/perfetto/note.h"
#include "model/listings.h"
#include "model/readings.h"

enum { TRACE_PACKET = 1, PACKET_SEQUENCE = 10 };
enum { TREE_PROCESS = 1, TREE_THREAD = 2, TASK_ID = 1, PROCESS_PARENT = 2, PROCESS_CMDLINE = 3, PROCESS_UID = 5 };
enum { THREAD_NAME = 2, THREAD_TGID = 3 };
enum {
    PROCESS_NAME_MAX = 128,
    THREAD_NAME_MAX = 16,
    FACT_TEXT_MAX = 256,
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

struct fact {
    char name[NOTE_NAME_MAX];
    char value[FACT_TEXT_MAX];
};

struct standing {
    struct buffer clocks;
    struct buffer system;
    struct table *processes;
    struct table *threads; /* NULL until a stream describes one, which the light profile seldom does. */
    struct table *facts;
    enum frame_source source;
    uint32_t listings;
    uint64_t forgotten;
};

struct standing *standing_new(void)
{
    struct standing *standing = calloc(1, sizeof *standing);

    if (!standing)
        return NULL;
    standing->clocks.limit = standing->system.limit = SMALL_PACKET_MAX;
    standing->processes = table_new(STANDING_PROCESSES_MAX, sizeof(struct process));
    standing->facts = table_new(STANDING_FACTS_MAX, sizeof(struct fact));
    if (standing->processes && standing->facts)
        return standing;
    standing_free(standing);
    return NULL;
}

void standing_free(struct standing *standing)
{
    if (!standing)
        return;
    buffer_done(&standing->clocks);
    buffer_done(&standing->system);
    table_free(standing->processes);
    table_free(standing->threads);
    table_free(standing->facts);
    free(standing);
}

static void *renew(struct standing *standing, struct table *table, uint64_t id)
{
    const struct table_key key = {.low = id};
    void *entry = table_find(table, key);

    if (!entry)
        return table_add_evicting(table, key, &standing->forgotten);
    table_make_newest(table, entry);
    return entry;
}

static struct wire_field field_or(struct bytes message, uint32_t number, uint64_t otherwise)
{
    struct wire_field field;

    return wire_find(message, number, &field) ? field : (struct wire_field){.value = otherwise};
}

static void begin_listing(struct standing *standing)
{
    struct process *oldest = NULL;

    standing->listings++;
    while ((oldest = table_oldest(standing->processes)) && listings_have_left_out(standing->listings, oldest->listings))
        table_remove(standing->processes, oldest);
}

static void take_process(struct standing *standing, uint64_t id, struct bytes task)
{
    if (id == INIT_PID)
        begin_listing(standing);
    struct process *process = renew(standing, standing->processes, id);

    process->listings = standing->listings;
    process->pid = (int32_t)id;
    process->parent = (int32_t)field_or(task, PROCESS_PARENT, 0).value;
    process->uid = (int32_t)field_or(task, PROCESS_UID, UINT32_MAX).value;
    text_clean(process->name, sizeof process->name, field_or(task, PROCESS_CMDLINE, 0).bytes);
}

static void take_thread(struct standing *standing, uint64_t id, struct bytes task)
{
    if (!standing->threads && !(standing->threads = table_new(STANDING_THREADS_MAX, sizeof(struct thread)))) {
        standing->forgotten++;
        return;
    }
    struct thread *thread = renew(standing, standing->threads, id);
    const struct bytes name = field_or(task, THREAD_NAME, 0).bytes;

    thread->tid = (int32_t)id;
    thread->pid = (int32_t)field_or(task, THREAD_TGID, 0).value;
    if (name.size > 0)
        text_clean(thread->name, sizeof thread->name, name);
}

static void take_tree(struct standing *standing, struct bytes tree)
{
    struct wire_field task;

    while (wire_next(&tree, &task)) {
        const uint64_t id = field_or(task.bytes, TASK_ID, 0).value;

        if (id > 0 && task.number == TREE_PROCESS)
            take_process(standing, id, task.bytes);
        else if (id > 0 && task.number == TREE_THREAD)
            take_thread(standing, id, task.bytes);
    }
}

static void keep_packet(struct standing *standing, struct buffer *kept, struct bytes encoded)
{
    buffer_clear(kept);
    wire_put_bytes(kept, TRACE_PACKET, encoded);
    if (kept->overflowed) {
        standing->forgotten++;
        buffer_clear(kept);
    }
}

bool standing_take_packet(struct standing *standing, struct bytes encoded, const struct packet *packet)
{
    if (packet->kind == PACKET_PROCESS_TREE)
        take_tree(standing, packet->payload);
    else if (packet->kind == PACKET_CLOCK_SNAPSHOT)
        keep_packet(standing, &standing->clocks, encoded);
    else if (packet->kind == PACKET_SYSTEM_INFO)
        keep_packet(standing, &standing->system, encoded);
    else
        return false;
    return true;
}

bool standing_take_event(struct standing *standing, const struct event *event)
{
    if (event->type == EVENT_FACT && strcmp(event->fact.name, FACT_APP_DIED) == 0)
        return false; /* It tells of one moment: repeated, it would be another death. */
    if (event->type == EVENT_SOURCE)
        standing->source = event->source;
    if (event->type == EVENT_FACT) {
        struct fact *fact = renew(standing, standing->facts, bytes_hash(bytes_of_text(event->fact.name)));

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
        const size_t packet = wire_open(out, TRACE_PACKET);

        wire_put_number(out, PACKET_SEQUENCE, NOTE_SEQUENCE);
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

void standing_repeat(struct standing *standing, void (*take)(void *context, struct bytes packets), void *context)
{
    struct repeater repeater = {{.limit = 64 * KIB}, take, context};
    const struct event_sink notes = {put_event, &repeater.out};

    buffer_append(&repeater.out, standing->clocks.data, standing->clocks.size);
    buffer_append(&repeater.out, standing->system.data, standing->system.size);
    if (standing->source != SOURCE_NONE)
        event_emit_source(notes, standing->source);
    TABLE_FOR_EACH (struct fact, fact, standing->facts)
        event_emit_fact(notes, UNKNOWN, fact->name, bytes_of_text(fact->value));
    event_emit_loss(notes, LOSS_NAMES_NOT_REPEATED, standing->forgotten, NULL);
    standing->forgotten = 0;
    pass_on(&repeater);
    repeat_tasks(&repeater, standing->processes, put_process);
    repeat_tasks(&repeater, standing->threads, put_thread);
    buffer_done(&repeater.out);
}
