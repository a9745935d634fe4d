/* A Perfetto file, through the decoder and the whole analysis. */
#include "capture/android/perfetto/file.h"
#include "checked_report.h"
#include "memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct input input = {.fd = memory_file_of(bytes_of(data, size)).fd, .size = size};
    const struct event_sink sink = checked_report_new();
    struct error err;

    perfetto_format.recognises(bytes_of(data, min_size(size, FORMAT_HEAD_MAX)));
    if (perfetto_format.read(&input, &(struct read_options){0}, sink, &err) < 0)
        abort();
    checked_report_finish(sink);
    close(input.fd);
    return 0;
}
