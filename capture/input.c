#include "capture/input.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"

int input_read(const struct input *input, uint64_t offset, void *out, size_t size, size_t *got, struct error *err)
{
    size_t done = 0;

    while (done < size) {
        const ssize_t count = pread(input->fd, (uint8_t *)out + done, size - done, (off_t)(offset + done));

        if (count == 0)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return error_from_errno(err, "cannot read");
    }
    *got = done;
    return 0;
}

enum { SHOWN_MAX = 120 };

void unreadable_lines_add(struct unreadable_lines *unreadable, uint64_t number, struct bytes line)
{
    char shown[SHOWN_MAX];

    if (unreadable->count++ > 0)
        return;
    const bool is_whole = text_clean(shown, sizeof shown, bytes_trim(line));
    text_format(unreadable->first, sizeof unreadable->first, "the first unreadable line is line %" PRIu64 ": %s%s",
                number, shown, is_whole ? "" : "...");
}

void unreadable_lines_report(struct unreadable_lines *unreadable, struct event_sink sink)
{
    event_emit_loss(sink, LOSS_UNREADABLE_LINES, unreadable->count, unreadable->first);
    unreadable->count = 0;
}

static bool ends_lines_in_cr_alone(struct bytes head)
{
    head = bytes_trim(head);
    return bytes_contains(head, "\r") && !bytes_contains(head, "\n");
}

int input_feed(const struct input *input, bool (*feed)(void *context, struct bytes chunk), void *context,
               struct error *err)
{
    uint8_t raw[TEXT_HEAD_RAW_MAX];
    uint8_t text[FORMAT_HEAD_MAX];
    enum encoding encoding = ENCODING_UTF8;
    bool has_lone_crs = false;

    for (uint64_t offset = 0; offset < input->size;) {
        /* More than fills `text`, so that a character at its end is whole. */
        const size_t most = offset > 0 && encoding == ENCODING_UTF8 ? sizeof text + UTF8_CHARACTER_MAX : sizeof raw;
        const uint64_t left = input->size - offset;
        size_t got = 0;
        const int result = input_read(input, offset, raw, left < most ? (size_t)left : most, &got, err);
        struct bytes rest = bytes_of(raw, got);

        encoding = offset == 0 ? encoding_of(rest) : encoding;
        size_t size = encoding_convert(encoding, &rest, text, sizeof text);
        size = encoding_replace(text, size, NO_BREAK_SPACE, " ");
        has_lone_crs = offset == 0 ? ends_lines_in_cr_alone(bytes_of(text, size)) : has_lone_crs;
        if (has_lone_crs)
            encoding_replace(text, size, "\r", "\n");
        if (result < 0 || rest.size == got || !feed(context, bytes_of(text, size)))
            return result;
        offset += got - rest.size;
    }
    return 0;
}

static void announce_and_pass(void *context, const struct event *event)
{
    struct source_announcer *announcer = context;

    if (event->type == EVENT_FRAME && !announcer->has_announced) {
        event_emit_source(announcer->sink, event->frame.source);
        announcer->has_announced = true;
    }
    event_emit(announcer->sink, event);
}

struct event_sink source_announcer_sink(struct source_announcer *announcer)
{
    return (struct event_sink){.take = announce_and_pass, .context = announcer};
}
