#include "unit/formats/transcript.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/files/capture_file.h"

enum { SPLIT_ROUNDS = 150 };

static void put_name(struct buffer *out, const char *label, struct bytes name)
{
    char clean[256];

    text_clean(clean, sizeof clean, name);
    if (name.size > 0)
        buffer_printf(out, " %s'%s'", label, clean);
}

static void put_time(struct buffer *out, const char *label, int64_t time_ns)
{
    assert_true(!is_known(time_ns) || is_valid_time(time_ns));
    if (is_known(time_ns))
        buffer_printf(out, " %s%.12g", label, (double)time_ns / 1000);
}

static void put_frame(struct buffer *out, const struct source_frame *frame)
{
    static const char *const verdicts[] = {"", " on-time", " missed"};

    assert_true(is_known(frame->start_ns) || is_known(frame->end_ns) || is_known(frame->present_ns));
    buffer_printf(out, "frame%s%s%s", frame->follows_gap ? " after-gap" : "", frame->opens_window ? " opens" : "",
                  verdicts[frame->verdict]);
    put_time(out, "start=", frame->start_ns);
    put_time(out, "end=", frame->end_ns);
    put_time(out, "deadline=", frame->deadline_ns);
    put_time(out, "present=", frame->present_ns);
    put_name(out, "", frame->app);
    put_name(out, "", frame->layer);
}

static void put_kernel_details(struct buffer *out, const struct event *event)
{
    static const char *const states[] = {"?", "running", "runnable", "sleeping", "blocked", "dead"};
    const enum event_type type = event->type;

    if (type >= EVENT_SLICE_BEGIN && type <= EVENT_INSTANT) {
        buffer_printf(out, " pid=%d value=%" PRId64, event->marker.pid, event->marker.value);
        put_name(out, "", event->marker.name);
    } else if (type == EVENT_SWITCH) {
        buffer_printf(out, " %s next=%d", states[event->sched_switch.left_as], event->sched_switch.next_tid);
        put_name(out, "", event->sched_switch.next_name);
    } else if (type >= EVENT_WAKING && type <= EVENT_BLOCKED_REASON) {
        buffer_printf(out, " of=%d%s", event->wake.tid, event->wake.io_wait ? " io" : "");
    } else if (type == EVENT_THREAD_EXIT) {
        buffer_printf(out, " of=%d", event->task.tid);
    } else if (type >= EVENT_CPU_FREQUENCY && type <= EVENT_GPU_FREQUENCY) {
        buffer_printf(out, " unit=%u khz=%" PRId64, event->frequency.unit, event->frequency.khz);
    } else if (type == EVENT_BINDER_SEND || type == EVENT_BINDER_RECEIVED) {
        buffer_printf(out, " id=%" PRId64 " to=%d/%d%s%s", event->binder.id, event->binder.to_pid, event->binder.to_tid,
                      event->binder.is_reply ? " reply" : "", event->binder.one_way ? " one-way" : "");
    } else if (type >= EVENT_BLOCK_ISSUE && type <= EVENT_BIO_COMPLETE) {
        buffer_printf(out, " device=%" PRIu64 " %" PRIu64 "+%u", event->block.device, event->block.sector,
                      event->block.sectors);
        put_name(out, "", event->block.rwbs);
    }
}

static void put_kernel_event(struct buffer *out, const struct event *event)
{
    static const char *const names[] = {
        [EVENT_KERNEL_GAP] = "kernel-gap",
        [EVENT_SLICE_BEGIN] = "begin",
        [EVENT_SLICE_END] = "end",
        [EVENT_COUNTER] = "counter",
        [EVENT_ASYNC_BEGIN] = "async-begin",
        [EVENT_ASYNC_END] = "async-end",
        [EVENT_INSTANT] = "instant",
        [EVENT_SWITCH] = "switch",
        [EVENT_WAKING] = "waking",
        [EVENT_WAKEUP] = "wakeup",
        [EVENT_BLOCKED_REASON] = "blocked",
        [EVENT_THREAD_EXIT] = "exit",
        [EVENT_CPU_FREQUENCY] = "cpu-frequency",
        [EVENT_CPU_LIMIT] = "cpu-limit",
        [EVENT_GPU_FREQUENCY] = "gpu-frequency",
        [EVENT_BINDER_SEND] = "send",
        [EVENT_BINDER_RECEIVED] = "received",
        [EVENT_BLOCK_ISSUE] = "issue",
        [EVENT_BLOCK_COMPLETE] = "complete",
        [EVENT_BIO_QUEUE] = "bio-queue",
        [EVENT_BIO_COMPLETE] = "bio-complete",
        [EVENT_SYNC_BEGIN] = "sync-begin",
        [EVENT_SYNC_END] = "sync-end",
    };

    assert_true(event->cpu < CPUS_MAX && event->type < ARRAY_LENGTH(names) && names[event->type]);
    buffer_printf(out, "%s", names[event->type]);
    put_time(out, "at=", event->time_ns);
    if (event->type != EVENT_KERNEL_GAP)
        buffer_printf(out, " tid=%d cpu=%u", event->tid, event->cpu);
    put_kernel_details(out, event);
}

static void write_down(void *context, const struct event *event)
{
    struct buffer *out = context;

    if (event->type == EVENT_COUNTER && !is_known(event->time_ns))
        return; /* A dump's own totals, which would repeat in every poll. */
    if (event->type == EVENT_SOURCE) {
        buffer_printf(out, "source %s", frame_source_name(event->source));
    } else if (event->type == EVENT_GAP) {
        buffer_printf(out, "gap %s", loss_name(event->gap.reason));
        put_time(out, "from=", event->gap.start_ns);
        put_time(out, "to=", event->time_ns);
    } else if (event->type == EVENT_LOSS) {
        buffer_printf(out, "loss %s %" PRIu64 "%s%s", loss_name(event->loss.kind), event->loss.count,
                      event->loss.detail ? ": " : "", event->loss.detail ? event->loss.detail : "");
    } else if (event->type == EVENT_PROCESS || event->type == EVENT_THREAD) {
        buffer_printf(out, "%s %d/%d", event->type == EVENT_PROCESS ? "process" : "thread", event->task.pid,
                      event->task.tid);
        put_name(out, "", event->task.name);
    } else if (event->type == EVENT_FRAME) {
        put_frame(out, &event->frame);
    } else {
        put_kernel_event(out, event);
    }
    assert_true(buffer_printf(out, "\n"));
}

struct transcript transcript_new(void)
{
    return (struct transcript){.text = {.limit = 16 * MIB}};
}

struct event_sink transcript_sink(struct transcript *transcript)
{
    return (struct event_sink){.take = write_down, .context = &transcript->text};
}

const char *transcript_text(struct transcript *transcript)
{
    return transcript->text.size > 0 ? (const char *)transcript->text.data : "";
}

void transcript_read_file(struct transcript *transcript, struct bytes content, struct read_options options)
{
    const int fd = memfd_create("capture", MFD_CLOEXEC);
    struct capture_file *file = NULL;
    struct error err;
    char path[64];

    assert_int_equal(write(fd, content.data, content.size), content.size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (capture_file_open(path, &file, &err) < 0 ||
        capture_file_read(file, &options, transcript_sink(transcript), &err) < 0)
        buffer_printf(&transcript->text, "error%s\n", err.message + strlen(path));
    capture_file_free(file);
    close(fd);
}

struct buffer format_fixture(const char *name)
{
    struct buffer content = {.limit = MIB};
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/fixtures/formats/%s", PROJECT_ROOT, name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    content.size = fread(buffer_reserve(&content, 64 * KIB), 1, 64 * KIB, file);
    fclose(file);
    return content;
}

bool piece_next(struct pieces *pieces, struct bytes *piece)
{
    const size_t wanted = pieces->seed ? 1 + random_below(pieces->seed, 1U << random_below(pieces->seed, 9)) : SIZE_MAX;

    return pieces->rest.size > 0 && bytes_take(&pieces->rest, min_size(wanted, pieces->rest.size), piece);
}

void assert_any_split_is_the_same(struct bytes content, void (*decode)(struct pieces *pieces, struct event_sink sink))
{
    for (uint64_t round = 0; round < SPLIT_ROUNDS; round++) {
        struct buffer copy = {.limit = content.size};
        struct transcript whole = transcript_new();
        struct transcript split = transcript_new();
        uint64_t seed = round;

        assert_true(buffer_append(&copy, content.data, content.size));
        if (round % 4 != 0)
            random_damage(&seed, copy.data, copy.size);
        if (round % 4 == 3)
            copy.size = random_below(&seed, copy.size);
        decode(&(struct pieces){.rest = buffer_bytes(&copy)}, transcript_sink(&whole));
        decode(&(struct pieces){.rest = buffer_bytes(&copy), .seed = &seed}, transcript_sink(&split));
        assert_true(round > 0 || whole.text.size > 0);
        if (strcmp(transcript_text(&whole), transcript_text(&split)) != 0)
            print_error("seed %" PRIu64 "\n", round);
        assert_transcript(&split, transcript_text(&whole));
        buffer_done(&whole.text);
        buffer_done(&copy);
    }
}
