#include "capture/android/perfetto/perfetto_file.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "capture/android/perfetto/backlog.h"
#include "capture/android/perfetto/perfetto_stream.h"
#include "capture/android/perfetto/trace_packet.h"

enum { READ_SIZE = 128 * 1024, RESYNC_PACKET_MAX = 64 * 1024, DETAIL_MAX = 160 };

struct reader {
    const struct input *input;
    struct event_sink sink;
    struct perfetto_stream *stream;
    struct buffer window;
    struct bytes rest; /* The part of the window from `offset` on. */
    uint64_t offset;
    uint64_t tried_bytes; /* Parsed in search of the next packet after damage. */
};

static bool is_text(struct bytes bytes)
{
    for (uint32_t code_point = 0; bytes.size > 0;) {
        const size_t size = text_character(bytes, &code_point);

        if (size == 0 || (code_point < ' ' && code_point != '\n' && code_point != '\r' && code_point != '\t'))
            return false;
        bytes_skip(&bytes, size);
    }
    return true;
}

/* Takes a whole packet that is followed by the start of another. */
static bool take_framed(struct bytes bytes, struct bytes *encoded)
{
    struct bytes next;
    uint64_t size = 0;

    return framing_take_packet(&bytes, encoded, &size) == FRAMING_WHOLE &&
           framing_take_packet(&bytes, &next, &size) != FRAMING_MALFORMED;
}

/* Whether a tracing service could have written it. */
static bool is_plausible(struct bytes encoded, bool needs_sequence)
{
    struct packet packet;

    return packet_parse(encoded, &packet) &&
           (packet.sequence != 0 || packet_is_compressed(&packet) ||
            (!needs_sequence && (packet.kind != PACKET_OTHER || packet.has_timestamp)));
}

static bool recognises(struct bytes head)
{
    enum { PACKETS_TRIED = 8, TEXT_TRIED = 256 };
    struct bytes rest = head;
    struct bytes packet;
    uint64_t size = 0;

    if (is_text(bytes_of(head.data, min_size(head.size, TEXT_TRIED))))
        return false; /* The packet tag is also a line feed. */
    for (size_t i = 0; i < PACKETS_TRIED; i++) {
        if (take_framed(rest, &packet) && is_plausible(packet, false))
            return true;
        if (framing_take_packet(&rest, &packet, &size) != FRAMING_WHOLE)
            break;
    }
    /* A packet that runs past the head must be of a kind that can be long. Only its compression vouches for a file that
     * ends there. */
    struct packet cut;
    return size <= PACKET_SIZE_MAX && packet_parse_cut(rest, &cut) &&
           (packet_is_compressed(&cut) ||
            (head.size == FORMAT_HEAD_MAX && (cut.kind == PACKET_FTRACE || cut.kind == PACKET_PROCESS_TREE)));
}

/* Makes `wanted` bytes visible, or as many as the file still has. */
static int look_ahead(struct reader *reader, size_t wanted, struct error *err)
{
    if (reader->rest.size >= wanted || reader->offset + reader->rest.size >= reader->input->size)
        return 0;
    const size_t size = wanted + READ_SIZE;
    uint8_t *room = buffer_reserve(&reader->window, size);
    if (!room)
        return error_set(err, -ENOMEM, "out of memory");
    reader->rest = bytes_of(room, 0);
    return input_read(reader->input, reader->offset, room, size, &reader->rest.size, err);
}

static void move_on(struct reader *reader, uint64_t size)
{
    reader->offset += size;
    if (!bytes_skip(&reader->rest, size))
        reader->rest.size = 0;
}

static int take_cut_packet(struct reader *reader, uint64_t start, struct error *err)
{
    reader->offset = start;

    const int result =
        look_ahead(reader, (size_t)min_i64((int64_t)(reader->input->size - start), PACKET_SIZE_MAX), err);
    if (result == 0)
        perfetto_stream_take_cut(reader->stream, reader->rest);
    move_on(reader, reader->input->size - start);
    return result;
}

/* Any byte may begin a long packet, so the search is held to a few times the work of reading the file. */
static bool is_back_in_step(struct reader *reader)
{
    enum { TRIED_FOR_EACH_BYTE = 8 };
    struct bytes encoded;

    if (!take_framed(reader->rest, &encoded) ||
        reader->tried_bytes + encoded.size > PACKET_SIZE_MAX + TRIED_FOR_EACH_BYTE * reader->offset)
        return false;
    reader->tried_bytes += encoded.size;
    return is_plausible(encoded, true);
}

/* Skips to where packets start again. If they never do, the file was cut inside a packet or ends in something else. */
static int skip_damage(struct reader *reader, bool runs_past_end, struct error *err)
{
    const uint64_t start = reader->offset;
    char detail[DETAIL_MAX];

    do {
        move_on(reader, 1);
        const int result = look_ahead(reader, RESYNC_PACKET_MAX, err);
        if (result < 0)
            return result;
    } while (reader->rest.size > 0 && !is_back_in_step(reader));

    const uint64_t skipped = reader->offset - start;
    if (reader->rest.size == 0 && runs_past_end) {
        const int result = take_cut_packet(reader, start, err);

        if (result < 0)
            return result;
        text_format(detail, sizeof detail,
                    "the trace is cut short at byte %" PRIu64 ", inside a packet that starts at byte %" PRIu64,
                    reader->offset, start);
        event_emit_loss(reader->sink, LOSS_TRUNCATED_BYTES, skipped, detail);
    } else {
        text_format(detail, sizeof detail, "the %" PRIu64 " bytes from byte %" PRIu64 " on are not packets", skipped,
                    start);
        event_emit_loss(reader->sink, LOSS_DAMAGED_BYTES, skipped, detail);
    }
    perfetto_stream_note_loss(reader->stream);
    return 0;
}

static int skip_oversized(struct reader *reader, uint64_t size, struct error *err)
{
    uint8_t next = 0;
    size_t got = 0;
    char detail[DETAIL_MAX];
    const int result = input_read(reader->input, reader->offset + size, &next, 1, &got, err);

    if (result < 0)
        return result;
    struct bytes packet;
    struct bytes following = bytes_of(&next, got);
    uint64_t unused = 0;
    if (framing_take_packet(&following, &packet, &unused) == FRAMING_MALFORMED)
        return skip_damage(reader, false, err);
    text_format(detail, sizeof detail, "the packet at byte %" PRIu64 " is over %zu MiB and was skipped", reader->offset,
                PACKET_SIZE_MAX / MIB);
    event_emit_loss(reader->sink, LOSS_OVERSIZED_PACKETS, 1, detail);
    move_on(reader, size);
    return 0;
}

static int read_packet(struct reader *reader, struct error *err)
{
    struct bytes after = bytes_of(reader->rest.data, reader->rest.size);
    struct bytes packet;
    uint64_t size = 0;
    const enum framing framing = framing_take_packet(&after, &packet, &size);
    const uint64_t left = reader->input->size - reader->offset;

    if (framing == FRAMING_WHOLE) {
        perfetto_stream_take_from_file(reader->stream, packet, reader->offset + size - packet.size);
        move_on(reader, size);
        return perfetto_stream_check(reader->stream, err);
    }
    if (framing == FRAMING_MALFORMED || size > left || reader->rest.size >= left)
        return skip_damage(reader, framing == FRAMING_NEEDS_MORE, err);
    if (size > PACKET_SIZE_MAX)
        return skip_oversized(reader, size, err);

    const size_t visible = reader->rest.size;
    const int result = look_ahead(reader, size > 0 ? (size_t)size : visible + 1, err);
    if (result == 0 && reader->rest.size <= visible)
        return error_set(err, -EIO, "the file became shorter while it was read");
    return result;
}

static int read_trace(const struct input *input, const struct read_options *options, struct event_sink sink,
                      struct error *err)
{
    struct reader reader = {.input = input, .sink = sink, .window.limit = PACKET_SIZE_MAX + READ_SIZE};
    int result = 0;

    (void)options;
    reader.stream = perfetto_stream_new_for_file(input, sink);
    if (!reader.stream)
        return error_set(err, -ENOMEM, "out of memory");
    while (result == 0 && reader.offset < input->size)
        result = read_packet(&reader, err);
    buffer_done(&reader.window);
    if (result == 0) {
        perfetto_stream_finish(reader.stream);
        result = perfetto_stream_check(reader.stream, err);
    }
    perfetto_stream_free(reader.stream);
    return result;
}

const struct file_format perfetto_format = {
    .kind = "perfetto",
    .recognises = recognises,
    .read = read_trace,
    .no_frames_advice = "the data source android.surfaceflinger.frametimeline was not recorded, nor were doFrame "
                        "slices (the atrace categories gfx and view)",
};
