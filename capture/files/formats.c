#include "capture/files/formats.h"

#include <errno.h>

#include "capture/android/dumpsys/framestats.h"
#include "capture/android/dumpsys/latency.h"
#include "capture/android/perfetto/file.h"
#include "capture/android/systrace/file.h"
#include "capture/files/table/file.h"
#include "capture/ios/dtx_file.h"

/* The first that fits wins. Text comes before Perfetto, whose first byte is also a line feed. */
static const struct file_format *const FORMATS[] = {
    &dtx_format, &systrace_format, &framestats_format, &latency_format, &perfetto_format, &table_format,
};

static const struct wrapper *const WRAPPERS[] = {
    &gzip_wrapper,           &zstd_wrapper, &zip_wrapper, &atrace_wrapper, &utf16_wrapper, &carriage_return_wrapper,
    &no_break_space_wrapper,
};

const struct file_format *format_of(struct bytes head)
{
    for (size_t i = 0; i < ARRAY_LENGTH(FORMATS); i++) {
        if (FORMATS[i]->recognises(head))
            return FORMATS[i];
    }
    return NULL;
}

const struct wrapper *wrapper_of(struct bytes head)
{
    for (size_t i = 0; i < ARRAY_LENGTH(WRAPPERS); i++) {
        if (WRAPPERS[i]->recognises(head))
            return WRAPPERS[i];
    }
    return NULL;
}

int format_refuse(struct bytes head, struct error *err)
{
    static const struct {
        size_t offset;
        const char *magic;
        const char *advice;
    } near_misses[] = {
        {0, "\3757zXZ", "is compressed with xz: unpack it first, or pipe it through xzcat"},
        {0, "BZh", "is compressed with bzip2: unpack it first, or pipe it through bzcat"},
        {0, "7z\274\257", "is a 7-Zip archive: unpack it first"},
        {257, "ustar", "is a tar archive: unpack it first"},
        {0, "\320\317\021\340", "is a spreadsheet: save the sheet that holds the frame times as CSV"},
        {0, "\027\010Dtracing", "is a trace-cmd file: turn it into text with `trace-cmd report`"},
    };

    if (bytes_trim(head).size == 0 && !(head.size > 0 && memchr(head.data, 0, head.size)))
        return error_set(err, -ENODATA, "is empty");
    for (size_t i = 0; i < ARRAY_LENGTH(near_misses); i++) {
        struct bytes rest = head;

        if (bytes_skip(&rest, near_misses[i].offset) && bytes_starts_with(rest, near_misses[i].magic))
            return error_set(err, -EBADMSG, "%s", near_misses[i].advice);
    }
    return error_set(err, -EBADMSG,
                     "is not a capture that jankd knows (Perfetto trace, systrace, dumpsys framestats or --latency, "
                     "iOS DTX stream, or a table with a frame_time_ms or present_ns column)");
}
