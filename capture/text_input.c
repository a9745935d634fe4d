#include "capture/text_input.h"

#include <inttypes.h>

#include "base/text.h"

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

int input_feed(const struct input *input, bool (*feed)(void *context, struct bytes chunk), void *context,
               struct error *err)
{
    uint8_t chunk[FORMAT_HEAD_MAX];

    for (uint64_t offset = 0; offset < input->size; offset += sizeof chunk) {
        const uint64_t left = input->size - offset;
        size_t got = 0;
        const int result =
            input_read(input, offset, chunk, left < sizeof chunk ? (size_t)left : sizeof chunk, &got, err);

        if (result < 0 || got == 0 || !feed(context, bytes_of(chunk, got)))
            return result;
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
