#include "capture/android/systrace/kernel_line.h"

#include <ctype.h>
#include <sys/sysmacros.h>

enum { ID_DIGITS_MAX = 9, SECONDS_DIGITS_MAX = 10, FRACTION_DIGITS = 9, FLAGS_MAX = 8 };

/* Every line of a trace has its columns read, so that walks plain pointers. */
typedef const uint8_t *place;

static inline bool is_digit(uint8_t byte)
{
    return (uint8_t)(byte - '0') <= 9;
}

static inline place skip_spaces(place at, place end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

static inline place skip_spaces_back(place start, place at)
{
    while (at > start && at[-1] == ' ')
        at--;
    return at;
}

/* Longer runs wrap around; callers refuse them by their length. */
static inline place take_digits(place at, place end, uint64_t *value)
{
    uint64_t sum = 0;

    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    return at;
}

/* The number that ends at `at`. Returns where it starts, or NULL. */
static inline place take_id_back(place start, place at, int32_t *id)
{
    place end = at;
    int32_t scale = 1;

    for (*id = 0; at > start && is_digit(at[-1]) && end - at < ID_DIGITS_MAX; at--, scale *= 10)
        *id += (at[-1] - '0') * scale;
    return at < end ? at : NULL;
}

/* "SECONDS.FRACTION:". Returns what follows, or NULL. */
static inline place take_time(place at, place end, int64_t *time_ns)
{
    static const uint32_t scales[FRACTION_DIGITS + 1] = {0,     100000000, 10000000, 1000000, 100000,
                                                         10000, 1000,      100,      10,      1};
    uint64_t seconds = 0;
    uint64_t fraction = 0;
    place point = take_digits(at, end, &seconds);

    if (point == at || point - at > SECONDS_DIGITS_MAX || point == end || *point != '.')
        return NULL;
    place colon = take_digits(point + 1, end, &fraction);
    const ptrdiff_t digits = colon - point - 1;
    if (digits == 0 || digits > FRACTION_DIGITS || colon == end || *colon != ':' ||
        seconds >= (uint64_t)(TIME_MAX_NS / NS_PER_S))
        return NULL;
    *time_ns = (int64_t)seconds * NS_PER_S + (int64_t)(fraction * scales[digits]);
    return colon + 1;
}

/* From after "[" to after the time's colon. */
static inline place take_cpu_and_time(place at, place end, struct trace_line *line)
{
    uint64_t cpu = 0;
    place bracket = take_digits(at, end, &cpu);

    if (bracket == at || bracket - at > ID_DIGITS_MAX || bracket == end || *bracket != ']')
        return NULL;
    line->cpu = (uint32_t)cpu;
    at = skip_spaces(bracket + 1, end);
    place after = take_time(at, end, &line->time_ns);
    if (after)
        return after;
    for (place flags = at; at < end && *at != ' '; at++) {
        if (at - flags == FLAGS_MAX)
            return NULL;
    }
    return take_time(skip_spaces(at, end), end, &line->time_ns);
}

/* "( 1234)" or "(-----)", if it ends at `at`. Returns where the columns before it end, or NULL. */
static inline place take_pid_back(place start, place at, int32_t *pid)
{
    *pid = 0;
    if (at == start || at[-1] != ')')
        return at;
    place digits = take_id_back(start, --at, pid);
    if (digits)
        at = digits;
    while (at > start && (at[-1] == ' ' || (at[-1] == '-' && !digits)))
        at--;
    return at > start && at[-1] == '(' ? skip_spaces_back(start, at - 1) : NULL;
}

/* "<...>", "<idle>", or the tid in brackets, as systrace writes names that it could not find. */
static bool is_placeholder(struct bytes task)
{
    return task.size > 2 && task.data[0] == '<' && task.data[task.size - 1] == '>' &&
           (is_digit(task.data[1]) || bytes_is(task, "<...>") || bytes_is(task, "<idle>") ||
            bytes_is(task, "<unknown>"));
}

/* Read leftwards from the CPU column, since the name may hold anything. */
static inline bool read_task(place start, place bracket, struct trace_line *line)
{
    place at = take_pid_back(start, skip_spaces_back(start, bracket), &line->pid);

    if (at)
        at = take_id_back(start, at, &line->tid);
    if (!at || at == start || at[-1] != '-')
        return false;
    start = skip_spaces(start, --at);
    line->task = bytes_of(start, (size_t)(at - start));
    if (is_placeholder(line->task))
        line->task.size = 0;
    return true;
}

/* "TASK-TID CPUFLAGS SECONDS:", the latency form of `trace-cmd report -l`. Returns what follows, or NULL. */
static place take_latency_columns(place start, place end, struct trace_line *line)
{
    for (place at = start + 1; at < end; at++) {
        uint64_t cpu = 0;

        if (at[-1] != ' ' || !is_digit(*at))
            continue;
        place flags = take_digits(at, end, &cpu);
        place blank = memchr(flags, ' ', min_size((size_t)(end - flags), FLAGS_MAX + 1));
        place after = blank && blank > flags ? take_time(skip_spaces(blank, end), end, &line->time_ns) : NULL;
        if (after && flags - at <= ID_DIGITS_MAX && read_task(start, at, line)) {
            line->cpu = (uint32_t)cpu;
            return after;
        }
    }
    return NULL;
}

static inline place take_columns(place start, place end, struct trace_line *line)
{
    for (place bracket = start; (bracket = memchr(bracket, '[', (size_t)(end - bracket))); bracket++) {
        place after = take_cpu_and_time(bracket + 1, end, line);

        if (after && read_task(start, bracket, line))
            return after;
    }
    return take_latency_columns(start, end, line);
}

bool trace_line_parse(struct bytes text, struct trace_line *line)
{
    if (text.size == 0)
        return false;
    place end = text.data + text.size;
    place at = take_columns(text.data, end, line);

    if (!at)
        return false;
    end = skip_spaces_back(at, end);
    at = skip_spaces(at, end);
    if (at < end && *at == '(') { /* "(+12)" of `trace-cmd report --ts-diff`. */
        place closing = memchr(at, ')', (size_t)(end - at));

        at = closing ? skip_spaces(closing + 1, end) : at;
    }
    place colon = memchr(at, ':', (size_t)(end - at));
    line->event = bytes_of(at, colon ? (size_t)(colon - at) : 0);
    at = colon ? skip_spaces(colon + 1, end) : at;
    line->body = bytes_of(at, (size_t)(end - at));
    return true;
}

/* Consumes up to the end of `key`, which ends in '=' and must start a word. Names hold spaces, so bodies are split on
 * their known keys. */
static inline bool skip_to(struct bytes *body, const char *key)
{
    const size_t size = strlen(key);

    for (size_t at = size - 1; at < body->size; at++) {
        const uint8_t *sign = memchr(body->data + at, '=', body->size - at);

        if (!sign)
            return false;
        at = (size_t)(sign - body->data);
        const size_t start = at + 1 - size;
        if (memcmp(body->data + start, key, size) == 0 && (start == 0 || body->data[start - 1] == ' '))
            return bytes_skip(body, at + 1);
    }
    return false;
}

static inline bool take_id(struct bytes *body, int32_t *id)
{
    int64_t value = 0;

    if (!bytes_take_integer(body, &value) || value < 0 || value > INT32_MAX)
        return false;
    *id = (int32_t)value;
    return true;
}

/* These two find their key anywhere: converters print keys in another order than the kernel. */
static inline bool find_number(struct bytes body, const char *key, int64_t *value)
{
    return skip_to(&body, key) && bytes_take_integer(&body, value);
}

static inline bool find_id(struct bytes body, const char *key, int32_t *id)
{
    return skip_to(&body, key) && take_id(&body, id);
}

/* "NAME id_key=ID next_key". Both keys are matched, so that a name cannot pass for them. */
static inline bool take_name_and_id(struct bytes *body, const char *id_key, const char *next_key, struct bytes *name,
                                    int32_t *id)
{
    const uint8_t *start = body->data;

    while (skip_to(body, id_key)) {
        const size_t before = (size_t)(body->data - start) - strlen(id_key);

        *name = bytes_of(start, before > 0 ? before - 1 : 0);
        if (take_id(body, id) && bytes_take_prefix(body, next_key))
            return true;
    }
    return false;
}

/* "NAME:ID [PRIORITY]", as `trace-cmd report` names a thread. A name may hold colons, and ends at the first fit. */
static bool take_short_thread(struct bytes *body, struct bytes *name, int32_t *id)
{
    struct bytes rest = *body;
    int64_t priority = 0;

    while (bytes_skip_past(&rest, ":")) {
        *name = bytes_of(body->data, body->size - rest.size - 1);
        if (take_id(&rest, id) && bytes_take_prefix(&rest, " [") && bytes_take_integer(&rest, &priority) &&
            bytes_take_prefix(&rest, "]")) {
            *body = rest;
            return true;
        }
    }
    return false;
}

static enum thread_state state_from_letters(struct bytes letters)
{
    switch (letters.size > 0 ? letters.data[0] : 0) {
    case 'R':
        return THREAD_RUNNABLE;
    case 'D': /* With "no load" it is an idle kernel thread. */
        return memchr(letters.data, 'N', letters.size) ? THREAD_SLEEPING : THREAD_BLOCKED;
    case 'X':
    case 'Z':
    case 'x':
        return THREAD_DEAD;
    default:
        return letters.size > 0 && isalpha(letters.data[0]) ? THREAD_SLEEPING : THREAD_UNKNOWN;
    }
}

static bool decode_switch(struct trace_line *line, struct event *event)
{
    struct bytes body = line->body;
    struct bytes name;
    struct bytes state;

    const bool is_short = !bytes_take_prefix(&body, "prev_comm=");
    const bool has_previous = is_short ? take_short_thread(&body, &name, &event->tid) && bytes_take_prefix(&body, " ")
                                       : take_name_and_id(&body, "prev_pid=", " prev_prio=", &name, &event->tid) &&
                                             skip_to(&body, "prev_state=");
    if (!has_previous || !bytes_take_until(&body, ' ', &state) || !bytes_take_prefix(&body, "==> "))
        return false;
    if (line->task.size == 0 && line->tid == event->tid)
        line->task = name;
    event->sched_switch.left_as = state_from_letters(state);
    if (is_short)
        return take_short_thread(&body, &event->sched_switch.next_name, &event->sched_switch.next_tid);
    return bytes_take_prefix(&body, "next_comm=") &&
           take_name_and_id(&body, "next_pid=", " next_prio=", &event->sched_switch.next_name,
                            &event->sched_switch.next_tid);
}

static bool decode_wake(struct trace_line *line, struct event *event)
{
    struct bytes body = line->body;
    struct bytes name;

    if (take_name_and_id(&body, "pid=", " prio=", &name, &event->wake.tid))
        return true;
    body = line->body;
    return take_short_thread(&body, &name, &event->wake.tid);
}

static bool decode_blocked_reason(struct trace_line *line, struct event *event)
{
    int64_t io_wait = 0;

    if (!find_number(line->body, "iowait=", &io_wait) && !find_number(line->body, "io_wait=", &io_wait))
        return false;
    event->wake.io_wait = io_wait != 0;
    return find_id(line->body, "pid=", &event->wake.tid);
}

static bool decode_exit(struct trace_line *line, struct event *event)
{
    struct bytes body = line->body;
    struct bytes name;

    return take_name_and_id(&body, "pid=", " prio=", &name, &event->task.tid);
}

static bool decode_naming(struct trace_line *line, struct event *event)
{
    struct bytes name = line->body;

    event->task.tid = line->tid; /* Newer kernels leave the pid out when a thread renames itself. */
    find_id(line->body, "pid=", &event->task.tid);
    if (!skip_to(&name, "newcomm=") && !skip_to(&name, "comm="))
        return false;
    struct bytes after = name;
    const char *next_key = bytes_contains(name, " clone_flags=") ? " clone_flags=" : " oom_score_adj=";
    if (!bytes_skip_past(&after, next_key))
        return false;
    event->task.name = bytes_of(name.data, name.size - after.size - strlen(next_key));
    return true;
}

static bool decode_frequency(struct trace_line *line, struct event *event)
{
    static const char *const keys[] = {"state=", "max=", "max_freq=", "gpu_freq="};
    int32_t unit = 0;

    if (!find_id(line->body, event->type == EVENT_GPU_FREQUENCY ? "gpu_id=" : "cpu_id=", &unit))
        return false;
    event->frequency.unit = (uint32_t)unit;
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (find_number(line->body, keys[i], &event->frequency.khz))
            return event->frequency.khz >= 0;
    }
    return false;
}

static bool decode_binder_send(struct trace_line *line, struct event *event)
{
    struct bytes body = line->body;
    struct bytes flags;
    int64_t reply = 0;

    if (!find_number(body, "transaction=", &event->binder.id) || !find_id(body, "dest_proc=", &event->binder.to_pid) ||
        !find_id(body, "dest_thread=", &event->binder.to_tid) || !find_number(body, "reply=", &reply) ||
        !skip_to(&body, "flags=") || !bytes_take_until(&body, ' ', &flags) || flags.size == 0)
        return false;
    event->binder.is_reply = reply != 0;
    const uint8_t last_digit = flags.data[flags.size - 1]; /* In any even base, it alone holds bit 0. */
    event->binder.one_way = isdigit(last_digit) ? last_digit & 1 : !(last_digit & 1);
    return isxdigit(last_digit);
}

static bool decode_binder_received(struct trace_line *line, struct event *event)
{
    return find_number(line->body, "transaction=", &event->binder.id);
}

/* A flush's sector is all ones, printed as that or as -1. */
static bool take_sector(struct bytes *body, uint64_t *sector)
{
    int64_t value = -1;

    if (!bytes_take_prefix(body, "18446744073709551615") && !bytes_take_integer(body, &value))
        return false;
    *sector = (uint64_t)value;
    return true;
}

/* "dev=2064 sector=7 nr_sector=8 rwbs=R ..." */
static bool decode_named_block(struct bytes body, struct event *event)
{
    struct bytes sector = body;
    struct bytes rwbs = body;
    int64_t device = 0;
    int32_t sectors = 0;

    if (!find_number(body, "dev=", &device) || !find_id(body, "nr_sector=", &sectors) || !skip_to(&sector, "sector=") ||
        !take_sector(&sector, &event->block.sector) || !skip_to(&rwbs, "rwbs="))
        return false;
    bytes_take_part(&rwbs, ' ', &event->block.rwbs);
    event->block.device = (uint64_t)device;
    event->block.sectors = (uint32_t)sectors;
    return true;
}

/* "8,0 W 4096 () 7 + 8 [comm]"; completions have no byte count, and bios no command either. */
static bool decode_block(struct trace_line *line, struct event *event)
{
    const bool has_command = event->type == EVENT_BLOCK_ISSUE || event->type == EVENT_BLOCK_COMPLETE;
    struct bytes body = line->body;
    int32_t major_number = 0;
    int32_t minor_number = 0;
    int32_t sectors = 0;

    if (!take_id(&body, &major_number))
        return decode_named_block(body, event);
    if (!bytes_take_prefix(&body, ",") || !take_id(&body, &minor_number) || !bytes_take_prefix(&body, " ") ||
        !bytes_take_until(&body, ' ', &event->block.rwbs) || (has_command && !bytes_skip_past(&body, ") ")) ||
        !take_sector(&body, &event->block.sector) || !bytes_take_prefix(&body, " + ") || !take_id(&body, &sectors))
        return false;
    event->block.device = makedev((unsigned)major_number, (unsigned)minor_number);
    event->block.sectors = (uint32_t)sectors;
    return bytes_starts_with(body, " ");
}

/* After `print:`, trace-cmd names the caller: by its symbol, or by its address where the kernel hides those. */
static struct bytes without_caller(struct bytes body)
{
    struct bytes rest = body;
    struct bytes word;

    return bytes_take_until(&rest, ' ', &word) && bytes_ends_with(word, ":") && !bytes_contains(word, "|") ? rest
                                                                                                           : body;
}

#define NAMED(name) name, sizeof(name) - 1

/* The most frequent come first. */
static const struct kernel_event {
    const char *name;
    size_t name_size;
    enum event_type type;
    bool (*decode)(struct trace_line *line, struct event *event); /* NULL if the body tells nothing that we use. */
} KERNEL_EVENTS[] = {
    {NAMED("sched_switch"), EVENT_SWITCH, decode_switch},
    {NAMED("sched_waking"), EVENT_WAKING, decode_wake},
    {NAMED("sched_wakeup"), EVENT_WAKEUP, decode_wake},
    {NAMED("sched_blocked_reason"), EVENT_BLOCKED_REASON, decode_blocked_reason},
    {NAMED("binder_transaction"), EVENT_BINDER_SEND, decode_binder_send},
    {NAMED("binder_transaction_received"), EVENT_BINDER_RECEIVED, decode_binder_received},
    {NAMED("cpu_frequency"), EVENT_CPU_FREQUENCY, decode_frequency},
    {NAMED("cpu_frequency_limits"), EVENT_CPU_LIMIT, decode_frequency},
    {NAMED("gpu_frequency"), EVENT_GPU_FREQUENCY, decode_frequency},
    {NAMED("kgsl_gpu_frequency"), EVENT_GPU_FREQUENCY, decode_frequency},
    {NAMED("block_rq_issue"), EVENT_BLOCK_ISSUE, decode_block},
    {NAMED("block_rq_complete"), EVENT_BLOCK_COMPLETE, decode_block},
    {NAMED("block_bio_queue"), EVENT_BIO_QUEUE, decode_block},
    {NAMED("block_bio_complete"), EVENT_BIO_COMPLETE, decode_block},
    {NAMED("f2fs_sync_file_enter"), EVENT_SYNC_BEGIN, NULL},
    {NAMED("f2fs_sync_file_exit"), EVENT_SYNC_END, NULL},
    {NAMED("ext4_sync_file_enter"), EVENT_SYNC_BEGIN, NULL},
    {NAMED("ext4_sync_file_exit"), EVENT_SYNC_END, NULL},
    {NAMED("task_newtask"), EVENT_THREAD, decode_naming},
    {NAMED("task_rename"), EVENT_THREAD, decode_naming},
    {NAMED("sched_process_free"), EVENT_THREAD_EXIT, decode_exit},
};

enum decoding trace_body_decode(struct trace_line *line, struct event *event)
{
    const struct bytes name = line->event;

    if (bytes_is(name, "tracing_mark_write") || bytes_is(name, "0"))
        return marker_decode(line->body, event);
    if (bytes_is(name, "print"))
        return marker_decode(without_caller(line->body), event);
    for (const struct kernel_event *known = KERNEL_EVENTS; known < KERNEL_EVENTS + ARRAY_LENGTH(KERNEL_EVENTS);
         known++) {
        if (name.size == known->name_size && memcmp(name.data, known->name, name.size) == 0) {
            event->type = known->type;
            return !known->decode || known->decode(line, event) ? DECODING_DONE : DECODING_MALFORMED;
        }
    }
    return DECODING_UNUSED;
}
