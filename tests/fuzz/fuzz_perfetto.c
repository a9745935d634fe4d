/* A Perfetto file, through the decoder and the whole analysis; and its packets as a phone gives them. */
#include <errno.h>

#include "capture/android/perfetto/perfetto_file.h"
#include "capture/android/perfetto/perfetto_stream.h"
#include "capture/android/perfetto/trace_packet.h"
#include "checked_report.h"
#include "memory_file.h"

static void read_as_live(struct bytes rest)
{
    struct perfetto_stream *stream = perfetto_stream_new(CHECKED_SINK);
    struct bytes packet;

    for (uint64_t size = 0; framing_take_packet(&rest, &packet, &size) == FRAMING_WHOLE;) {
        perfetto_stream_take(stream, packet);
        if (size % 4 == 0)
            perfetto_stream_release(stream, max_i64(perfetto_stream_status(stream)->latest_ns, 0));
    }
    perfetto_stream_finish(stream);
    perfetto_stream_free(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct input input = {.fd = memory_file_of(bytes_of(data, size)).fd, .size = size};
    const struct event_sink sink = checked_report_new();
    struct error err;

    perfetto_format.recognises(bytes_of(data, min_size(size, FORMAT_HEAD_MAX)));
    const int result = perfetto_format.read(&input, &(struct read_options){0}, sink, &err);

    assert(result == 0 || result == -EFBIG || result == -ENOTSUP); /* Mere damage is a loss, never an error. */
    checked_report_finish(sink);
    close(input.fd);
    read_as_live(bytes_of(data, size));
    return 0;
}
