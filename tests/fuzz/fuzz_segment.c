/* A segment as a crash may leave it, through the rack's scan and a pull's join; and its bytes as packets that a phone
 * gave the recording. */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/android/perfetto/trace_packet.h"
#include "recording/segment.h"
#include "recording/session_cut.h"
#include "recording/writer/trace_writer.h"

enum { SIZE_AT = 12, CHECKSUM_AT = 32 };

static char folder[] = "/tmp/fuzz_segment.XXXXXX";
static int folder_fd = -1;

static void remove_folder(void)
{
    unlinkat(folder_fd, "1.segment", 0);
    rmdir(folder);
}

/* Each header gets the checksum that it needs, or no change to one would ever be read. */
static void write_mended(int fd, struct bytes rest)
{
    struct buffer mended = {.limit = rest.size};
    struct bytes header;

    while (rest.size >= BLOCK_HEADER_SIZE && bytes_take(&rest, CHECKSUM_AT, &header)) {
        struct bytes content;
        uint64_t size = 0;

        buffer_append(&mended, header.data, header.size);
        buffer_append_le(&mended, segment_checksum(SEGMENT_CHECKSUM_START, header), 8);
        if (bytes_skip(&header, SIZE_AT) && bytes_take_le(&header, 4, &size) && bytes_skip(&rest, 8) &&
            bytes_take(&rest, min_size((size_t)size, rest.size), &content))
            buffer_append(&mended, content.data, content.size);
    }
    buffer_append(&mended, rest.data, rest.size);
    if (write(fd, mended.data, mended.size) != (ssize_t)mended.size)
        abort();
    buffer_done(&mended);
}

static void pull(struct segment *segment)
{
    const struct stretch all = {{segment->stream, segment->start_ns},
                                {segment->stream, segment->end_ns},
                                segment->start_wall_ns,
                                segment->end_wall_ns};
    const struct session_parts parts = {.stretch = all, .segments = segment, .count = 1, .folder_fd = folder_fd};
    FILE *out = fopen("/dev/null", "we");
    struct joined joined;
    struct error err;

    if (session_cut(&parts, out, &joined, &err) == 0)
        assert(joined.duration_ns <= segment->end_ns - segment->start_ns);
    fclose(out);
}

static void read_as_segment(struct bytes content)
{
    struct segment segment = {.id = 1};
    char device[DEVICE_ID_MAX];

    if (folder_fd < 0 &&
        (!mkdtemp(folder) || (folder_fd = open(folder, O_PATH | O_CLOEXEC)) < 0 || atexit(remove_folder)))
        abort();
    const int fd = session_open_part(folder_fd, &segment, O_RDWR | O_CREAT | O_TRUNC);

    write_mended(fd, content);
    if (segment_file_scan(fd, segment.id, &segment, device) == 0) {
        assert(segment.size <= (int64_t)content.size);
        if (is_known(segment.start_ns))
            pull(&segment);
    }
    close(fd);
}

static void check_framing(void *context, struct bytes packets, bool stand)
{
    struct bytes packet;

    (void)context, (void)stand;
    for (uint64_t size = 0; packets.size > 0;) {
        if (framing_take_packet(&packets, &packet, &size) != FRAMING_WHOLE)
            abort();
    }
}

static void record_as_packets(struct bytes rest)
{
    struct trace_writer *writer = trace_writer_new((struct trace_output){check_framing, NULL});
    struct packet parsed;
    struct event event = {.type = EVENT_PACKET, .packet.parsed = &parsed};

    assert(writer);
    for (uint64_t framed = 0; framing_take_packet(&rest, &event.packet.encoded, &framed) == FRAMING_WHOLE;) {
        event.packet.begins_session = framed % 2;
        if (packet_parse(event.packet.encoded, &parsed))
            trace_writer_take(writer, &event);
    }
    trace_writer_head(writer, 0);
    trace_writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_segment(bytes_of(data, size));
    record_as_packets(bytes_of(data, size));
    return 0;
}
