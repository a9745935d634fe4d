#include "agent/analyze/export.h"

#include <errno.h>

#include "recording/writer/trace_writer.h"

int export_check(const struct capture_file *file, struct error *err)
{
    const char *kind = capture_file_format(file)->kind;

    if (strcmp(kind, "perfetto") == 0 || strcmp(kind, "systrace") == 0)
        return error_set(err, -EINVAL, "%s needs no --perfetto: the Perfetto UI opens it as it is",
                         capture_file_name(file));
    return 0;
}

static void write_packets(void *out, struct bytes packets, bool stand)
{
    (void)stand;
    fwrite(packets.data, 1, packets.size, out);
}

static void take_event(void *writer, const struct event *event)
{
    trace_writer_take(writer, event);
}

int export_trace(const struct capture_file *file, const struct read_options *options, FILE *out, struct error *err)
{
    struct trace_writer *writer = trace_writer_new((struct trace_output){write_packets, out});

    if (!writer)
        return error_set(err, -ENOMEM, "out of memory");
    trace_writer_head(writer, UNKNOWN);
    const int result = capture_file_read(file, options, (struct event_sink){take_event, writer}, err);
    trace_writer_free(writer);
    return result;
}
