/* Wrappers, recognition and every format, through the whole analysis. A refusal is one line. */
#include "capture/files/capture_file.h"
#include "checked_report.h"
#include "memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct read_options options = {.unit_ns = size % 2 ? NS_PER_MS : 0, .values = (enum table_values)(size % 3)};
    const struct memory_file source = memory_file_of(bytes_of(data, size));
    struct capture_file *file = NULL;
    struct error err = {""};
    int result = capture_file_open(source.path, &file, &err);

    if (result == 0) {
        const struct event_sink sink = checked_report_new();

        result = capture_file_read(file, &options, sink, &err);
        checked_report_finish(sink);
    }
    assert(result == 0 || (err.message[0] && !strchr(err.message, '\n')));
    capture_file_free(file);
    close(source.fd);
    return 0;
}
