#include "compositor.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum { HZ = 120, PERIOD_NS = 8333333, APPS = 500, APP_PIDS = 17, FIRST_APP_PID = 3000, COMPOSITOR_PID = 620 };
enum { POLL_SECONDS = 5, BRIEF_PER_POLL = 25, FIRST_BRIEF_PID = 4000, PID_MAX = 32768 };
enum { PRINT = 3, SCHED_SWITCH = 4 };
enum {
    PACKET_KERNEL = 1,
    PACKET_TREE = 2,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_BUFFER_EVENT = 57,
    PACKET_TIMELINE = 76
};
enum { EXPECTED_DISPLAY = 1, ACTUAL_DISPLAY, EXPECTED_SURFACE, ACTUAL_SURFACE, FRAME_END };
enum { ON_TIME = 1, LATE = 2, NO_JANK = 1, APP_DEADLINE_MISSED = 64, PRESENT_FENCE = 8 };

/* No bounds are checked, as the writer must cost less than what reads it. */
struct message {
    size_t size;
    uint8_t data[2048];
};

struct drawing {
    int64_t number;
    int64_t vsync_ns;
    int64_t pid;
    bool is_missed;
    struct bytes layer;
};

static void put_varint(struct message *out, uint64_t value)
{
    uint8_t *at = out->data + out->size;

    for (; value > 0x7f; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    out->size = (size_t)(at - out->data);
}

static void put_number(struct message *out, unsigned field, int64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, (uint64_t)value);
}

static void put_bytes(struct message *out, unsigned field, struct bytes value)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, value.size);
    memcpy(out->data + out->size, value.data, value.size);
    out->size += value.size;
}

/* Empties `content`. */
static void put_message(struct message *out, unsigned field, struct message *content)
{
    put_bytes(out, field, bytes_of(content->data, content->size));
    content->size = 0;
}

static void send_packet(struct perfetto_stream *stream, int64_t time_ns, unsigned field, struct message *content)
{
    struct message packet;

    packet.size = 0;
    put_number(&packet, PACKET_TIME, time_ns);
    put_number(&packet, PACKET_SEQUENCE, field);
    put_message(&packet, field, content);
    perfetto_stream_take(stream, bytes_of(packet.data, packet.size));
}

static void send_event(struct perfetto_stream *stream, int64_t time_ns, unsigned field, unsigned member,
                       struct message *content)
{
    struct message event;

    event.size = 0;
    put_message(&event, member, content);
    send_packet(stream, time_ns, field, &event);
}

static void send_row(struct perfetto_stream *stream, const struct drawing *frame, unsigned member, int64_t start_ns,
                     int64_t duration_ns)
{
    const bool is_display = member <= ACTUAL_DISPLAY;
    const bool is_late = frame->is_missed && !is_display;
    const unsigned verdict = is_display ? 4 : 6;
    static int64_t cookie; /* As on a phone, it counts the rows. */
    struct message row;

    row.size = 0;
    put_number(&row, 1, ++cookie);
    put_number(&row, 2, 2 * frame->number + is_display);
    put_number(&row, 3, is_display ? COMPOSITOR_PID : 2 * frame->number + 1);
    if (!is_display) {
        put_number(&row, 4, frame->pid);
        put_bytes(&row, 5, frame->layer);
    }
    if (member == ACTUAL_DISPLAY || member == ACTUAL_SURFACE) {
        put_number(&row, verdict, is_late ? LATE : ON_TIME);
        put_number(&row, verdict + 1, !is_late);
        put_number(&row, verdict + 3, is_late ? APP_DEADLINE_MISSED : NO_JANK);
        put_number(&row, verdict + 4, 1);
    }
    send_event(stream, start_ns, PACKET_TIMELINE, member, &row);
    put_number(&row, 1, cookie);
    send_event(stream, start_ns + duration_ns, PACKET_TIMELINE, FRAME_END, &row);
}

static void send_present(struct perfetto_stream *stream, const struct drawing *frame)
{
    struct message event;

    event.size = 0;
    put_number(&event, 1, (uint32_t)frame->number);
    put_number(&event, 2, PRESENT_FENCE);
    put_bytes(&event, 3, frame->layer);
    send_event(stream, frame->vsync_ns + 2 * PERIOD_NS, PACKET_BUFFER_EVENT, 1, &event);
}

static void put_kernel_event(struct message *bundle, int64_t time_ns, int64_t tid, unsigned tracepoint,
                             struct message *content)
{
    struct message event;

    event.size = 0;
    put_number(&event, 1, time_ns);
    put_number(&event, 2, tid);
    put_message(&event, tracepoint, content);
    put_message(bundle, 2, &event);
}

static void put_switch(struct message *bundle, int64_t time_ns, int64_t from_tid, int64_t to_tid)
{
    struct message content;

    content.size = 0;
    put_number(&content, 2, from_tid);
    put_number(&content, 4, 1); /* It sleeps. */
    put_number(&content, 6, to_tid);
    put_kernel_event(bundle, time_ns, from_tid, SCHED_SWITCH, &content);
}

/* The thread runs for one slice. */
static void put_slice(struct message *bundle, const struct drawing *frame, int64_t tid, const char *name,
                      int64_t start_ns, int64_t end_ns)
{
    struct message content;
    char text[96];

    content.size = 0;
    put_switch(bundle, start_ns, 0, tid);
    put_bytes(&content, 2,
              bytes_of(text, (size_t)snprintf(text, sizeof text, "B|%" PRId64 "|%s %" PRId64, frame->pid, name,
                                              2 * frame->number)));
    put_kernel_event(bundle, start_ns + 1, tid, PRINT, &content);
    put_bytes(&content, 2, bytes_of_text("E"));
    put_kernel_event(bundle, end_ns - 2, tid, PRINT, &content);
    put_switch(bundle, end_ns - 1, tid, 0);
}

/* A frame after a missed one begins late. Each visit has a new render thread. */
static void send_slices(struct perfetto_stream *stream, const struct drawing *frame, int64_t visit)
{
    static int64_t busy_until_ns;
    const int64_t start_ns = max_i64(frame->vsync_ns, busy_until_ns);
    const int64_t drawn_ns = start_ns + (frame->is_missed ? PERIOD_NS * 4 / 3 : PERIOD_NS / 20);
    struct message bundle;

    bundle.size = 0;
    busy_until_ns = drawn_ns + PERIOD_NS / 20;
    put_slice(&bundle, frame, frame->pid, "Choreographer#doFrame", start_ns, drawn_ns);
    put_slice(&bundle, frame, PID_MAX + visit % APPS, "DrawFrames", drawn_ns, busy_until_ns);
    send_packet(stream, start_ns, PACKET_KERNEL, &bundle);
}

bool compositor_is_deep(int64_t second)
{
    return second / VISIT_SECONDS % 30 < 10;
}

static int64_t app_pid(int64_t second)
{
    return FIRST_APP_PID + second / VISIT_SECONDS % APP_PIDS;
}

void compositor_name_app(int64_t second, char *out, size_t capacity)
{
    text_format(out, capacity, "com.example.app%" PRId64, second / VISIT_SECONDS % APPS);
}

void compositor_draw(int64_t second, struct perfetto_stream *stream, struct ledger *ledger)
{
    const int64_t visit = second / VISIT_SECONDS;
    const bool is_game = visit % 10 == 9;
    const bool is_janky = visit % 30 == 7;
    const bool misses = is_janky && second % VISIT_SECONDS >= 2 && second % VISIT_SECONDS < 10;
    char app[32];
    char layer[96];

    compositor_name_app(second, app, sizeof app);
    text_format(layer, sizeof layer, is_game ? "SurfaceView[%s/.Game](BLAST)#%" PRId64 : "TX - %s/.Main#%" PRId64, app,
                is_game || is_janky ? visit : second);
    for (int64_t i = 0; i < HZ; i++) {
        const struct drawing frame = {second * HZ + i, second * NS_PER_S + i * PERIOD_NS, app_pid(second),
                                      misses && i % 5 == 0, bytes_of_text(layer)};

        send_row(stream, &frame, EXPECTED_DISPLAY, frame.vsync_ns + PERIOD_NS, PERIOD_NS);
        send_row(stream, &frame, ACTUAL_DISPLAY, frame.vsync_ns + PERIOD_NS, PERIOD_NS);
        if (is_game) {
            send_present(stream, &frame);
        } else {
            if (compositor_is_deep(second))
                send_slices(stream, &frame, visit);
            send_row(stream, &frame, EXPECTED_SURFACE, frame.vsync_ns, PERIOD_NS);
            send_row(stream, &frame, ACTUAL_SURFACE, frame.vsync_ns, PERIOD_NS * (frame.is_missed ? 3 : 1) / 2);
        }
        ledger->frames++;
        ledger->missed += frame.is_missed;
    }
}

static void put_process(struct message *tree, int64_t pid, const char *name)
{
    struct message process;

    process.size = 0;
    put_number(&process, 1, pid);
    put_bytes(&process, 3, bytes_of_text(name));
    put_message(tree, 1, &process);
}

void compositor_name_processes(int64_t second, bool begins_session, struct perfetto_stream *stream)
{
    struct message tree;
    char name[32];

    /* An app draws for 3 s before a poll finds it. */
    if (second % POLL_SECONDS != 3 && !begins_session)
        return;
    const bool lists_all = begins_session || second % 60 < POLL_SECONDS;
    tree.size = 0;
    if (lists_all) {
        put_process(&tree, 1, "/system/bin/init");
        put_process(&tree, COMPOSITOR_PID, "/system/bin/surfaceflinger");
    }
    compositor_name_app(second, name, sizeof name);
    if (lists_all || second % VISIT_SECONDS < POLL_SECONDS)
        put_process(&tree, app_pid(second), name);
    for (int64_t i = 0; i < BRIEF_PER_POLL; i++) {
        const int64_t number = second / POLL_SECONDS * BRIEF_PER_POLL + i;

        text_format(name, sizeof name, "/system/bin/job%" PRId64, number);
        put_process(&tree, FIRST_BRIEF_PID + number % (PID_MAX - FIRST_BRIEF_PID), name);
    }
    send_packet(stream, second * NS_PER_S, PACKET_TREE, &tree);
}
