#include "capture/files/capture_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/android/dumpsys/framestats.h"
#include "capture/android/dumpsys/latency.h"
#include "capture/android/perfetto/perfetto_file.h"
#include "capture/android/systrace/systrace_file.h"
#include "capture/files/containers.h"
#include "capture/files/gfxinfo_totals.h"
#include "capture/files/raw_session.h"
#include "capture/files/time_table.h"
#include "capture/input.h"
#include "capture/ios/dtx_file.h"
#include "model/chunk.h"

enum { FILE_NAME_MAX = 256 };

/* A new kind of capture is one row. The first that fits wins: text comes before Perfetto, whose first byte is also a
 * line feed. */
static const struct {
    const struct file_format *format;
    bool is_text; /* It is recognised, and read, through input_feed(). */
} FORMATS[] = {
    {&raw_session_format, false}, {&dtx_format, false},      {&systrace_format, true}, {&framestats_format, true},
    {&latency_format, true},      {&perfetto_format, false}, {&table_format, true},
};

struct capture_file {
    char name[FILE_NAME_MAX];
    int source_fd;
    struct unpacked content;
    const struct file_format *format;
};

struct head {
    uint8_t data[FORMAT_HEAD_MAX];
    struct bytes bytes;
    bool is_blank;
    const struct file_format *format; /* NULL if nothing fits. */
};

static bool find_format(void *context, struct bytes text)
{
    struct head *head = context;

    head->is_blank = bytes_trim(text).size == 0 && !memchr(text.data, 0, text.size);
    if (bytes_starts_with(head->bytes, BUNDLE_MAGIC)) /* The dumps inside it would pass for a file of them. */
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(FORMATS) && !head->format; i++) {
        if (FORMATS[i].format->recognises(FORMATS[i].is_text ? text : head->bytes))
            head->format = FORMATS[i].format;
    }
    return false;
}

static int read_head(const struct input *input, struct head *head, struct error *err)
{
    head->bytes = bytes_of(head->data, 0);
    head->is_blank = input->size == 0;
    head->format = NULL;
    if (input->size == 0)
        return 0;
    const int result = input_read(input, 0, head->data, sizeof head->data, &head->bytes.size, err);
    return result < 0 ? result : input_feed(input, find_format, head, err);
}

static int refuse(const struct unpacked *content, const struct head *head, struct error *err)
{
    static const struct {
        const char *magic;
        const char *advice;
    } near_misses[] = {
        {BUNDLE_MAGIC, "is a bundle of `jankd doctor`: play it as a phone with `./run lab --bundle`"},
        {"7z\274\257", "is a 7-Zip archive: unpack it first"},
        {"\320\317\021\340", "is a spreadsheet: save the sheet that holds the frame times as CSV"},
        {"\027\010Dtracing", "is a trace-cmd file: turn it into text with `trace-cmd report`"},
    };

    /* Damage to a container explains unreadable content better than the content does. */
    for (size_t i = 0; i < content->depth; i++) {
        if (content->damages[i].loss)
            return error_set(err, -EBADMSG, "holds no readable capture: %s", content->damages[i].detail);
    }
    if (head->is_blank)
        return error_set(err, -ENODATA, "is empty");
    for (size_t i = 0; i < ARRAY_LENGTH(near_misses); i++) {
        if (bytes_starts_with(head->bytes, near_misses[i].magic))
            return error_set(err, -EBADMSG, "%s", near_misses[i].advice);
    }
    return error_set(err, -EBADMSG,
                     "is not a capture that jankd knows (Perfetto trace, systrace, dumpsys framestats or --latency, "
                     "iOS DTX stream, or a table with a frame_time_ms or present_ns column)");
}

static void note_content(void *has_content, const struct event *event)
{
    *(bool *)has_content |= event->type != EVENT_LOSS && event->type != EVENT_SOURCE;
}

/* Any web page or JSON object has the form of a systrace, and some prose that of a table. So a file is read, too. */
static enum likeness judge_likeness(const struct input *start, bool is_whole)
{
    struct head head;
    struct error ignored;
    bool has_content = !is_whole;
    const struct event_sink sink = {.take = note_content, .context = &has_content};

    if (read_head(start, &head, &ignored) < 0 || !head.format)
        return LIKENESS_NONE;
    if (is_whole)
        head.format->read(start, &(struct read_options){0}, sink, &ignored);
    return has_content ? LIKENESS_CAPTURE : LIKENESS_IN_FORM;
}

/* Stops at the pipe's end, or once at least `size` bytes are spooled. 1 if there may be more. */
static int spool_up_to(struct capture_file *file, uint64_t size, struct error *err)
{
    struct unpacked *content = &file->content;
    uint8_t chunk[FORMAT_HEAD_MAX];

    while (content->spool.size < size) {
        const ssize_t count = read(file->source_fd, chunk, sizeof chunk);

        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return count == 0 ? 0 : error_from_errno(err, "cannot be read");
        const int result = spool_append(&content->spool, bytes_of(chunk, (size_t)count), err);
        if (result < 0)
            return result;
        content->input = (struct input){.fd = content->spool.fd, .size = content->spool.size};
    }
    return 1;
}

/* The head is judged first, so that endless garbage is refused before it fills the disk. */
static int spool_pipe(struct capture_file *file, struct error *err)
{
    struct head head;
    int result = spool_up_to(file, TEXT_HEAD_RAW_MAX, err);

    if (result <= 0 || (result = read_head(&file->content.input, &head, err)) < 0)
        return result;
    if (!head.format && !containers_recognise(head.bytes))
        return refuse(&file->content, &head, err);
    result = spool_up_to(file, ((uint64_t)SPOOLED_GIB_MAX << 30) + 1, err);
    return result > 0 ? error_set(err, -EFBIG, "is over %d GiB: save it to a file first", SPOOLED_GIB_MAX) : result;
}

static int open_source(struct capture_file *file, const char *path, struct error *err)
{
    struct stat status;

    file->source_fd =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file->source_fd < 0 || fstat(file->source_fd, &status) < 0)
        return error_from_errno(err, "cannot be opened");
    if (S_ISDIR(status.st_mode))
        return error_set(err, -EISDIR, "is a folder: name a capture file in it");
    if (!S_ISREG(status.st_mode) || status.st_size == 0 || lseek(file->source_fd, 0, SEEK_CUR) != 0)
        return spool_pipe(file, err);
    file->content.input = (struct input){.fd = file->source_fd, .size = (uint64_t)status.st_size};
    return 0;
}

static int recognise(struct capture_file *file, struct error *err)
{
    struct head head;
    int result = containers_unpack(&file->content, judge_likeness, err);

    if (result < 0 || (result = read_head(&file->content.input, &head, err)) < 0)
        return result;
    file->format = head.format;
    return file->format ? 0 : refuse(&file->content, &head, err);
}

int capture_file_open(const char *path, struct capture_file **file, struct error *err)
{
    struct capture_file *opened = calloc(1, sizeof *opened);

    if (!opened)
        return error_set(err, -ENOMEM, "out of memory");
    text_copy(opened->name, sizeof opened->name, strcmp(path, "-") == 0 ? "standard input" : path);
    int result = open_source(opened, path, err);
    if (result == 0)
        result = recognise(opened, err);
    if (result < 0) {
        error_wrap(err, result, "%s", opened->name);
        capture_file_free(opened);
        return result;
    }
    *file = opened;
    return 0;
}

void capture_file_free(struct capture_file *file)
{
    if (!file)
        return;
    if (file->source_fd >= 0)
        close(file->source_fd);
    spool_done(&file->content.spool);
    free(file);
}

const struct file_format *capture_file_format(const struct capture_file *file)
{
    return file->format;
}

const char *capture_file_name(const struct capture_file *file)
{
    return file->name;
}

int capture_file_read(const struct capture_file *file, const struct read_options *options, struct event_sink sink,
                      struct error *err)
{
    for (size_t i = 0; i < file->content.depth; i++) {
        if (file->content.damages[i].loss)
            event_emit_loss(sink, file->content.damages[i].loss, 1, file->content.damages[i].detail);
    }
    int result = file->format->read(&file->content.input, options, sink, err);

    if (result == 0 && file->format == &framestats_format)
        result = gfxinfo_totals_read(&file->content.input, sink, err);
    return result < 0 ? error_wrap(err, result, "%s", file->name) : 0;
}

int read_options_set_unit(struct read_options *options, const char *text, struct error *err)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};

    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (strcmp(text, units[i].name) == 0) {
            options->unit_ns = units[i].ns;
            return 0;
        }
    }
    return error_set(err, -EINVAL, "--unit takes ns, us, ms or s, not \"%s\"", text);
}

int read_options_set_values(struct read_options *options, const char *text, struct error *err)
{
    if (strcmp(text, "present-times") == 0)
        options->values = VALUES_PRESENT_TIMES;
    else if (strcmp(text, "frame-times") == 0)
        options->values = VALUES_FRAME_TIMES;
    else
        return error_set(err, -EINVAL, "--values takes present-times or frame-times, not \"%s\"", text);
    return 0;
}
