/* Any bytes as a bare DTX stream or a recording, through the decoder and the whole analysis. */
#include "capture/ios/dtx_file.h"
#include "checked_report.h"
#include "memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes content = bytes_of(data, size);
    const struct input input = {.fd = memory_file_of(content).fd, .size = size};
    const struct event_sink sink = checked_report_new();
    struct error err;

    dtx_format.read(&input, &(struct read_options){0}, sink, &err);
    checked_report_finish(sink);
    close(input.fd);
    return 0;
}
