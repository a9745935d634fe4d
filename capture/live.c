#include "capture/live.h"

#include "base/text.h"

bool live_status_note(struct live_status *status, const char *subject, const char *text)
{
    uint32_t index = 0;

    while (index < status->note_count && strcmp(status->notes[index].subject, subject) != 0)
        index++;
    struct live_note *note = status->notes + index;

    if (!text) {
        if (index < status->note_count) {
            status->note_count--;
            memmove(note, note + 1, (status->note_count - index) * sizeof *note);
            status->notes[status->note_count] = (struct live_note){0};
        }
        return true;
    }
    if (index == LIVE_NOTES_MAX)
        return false;
    if (index == status->note_count)
        status->note_count++;
    *note = (struct live_note){0};
    text_copy(note->subject, sizeof note->subject, subject);
    text_copy(note->text, sizeof note->text, text);
    return true;
}

void live_tap_chunk(struct live *live, const struct chunk *chunk)
{
    if (live->host && live->host->tap)
        live->host->tap(live, chunk);
}

void live_tap(struct live *live, enum chunk_kind kind, uint16_t stream, struct bytes content)
{
    const struct chunk chunk = chunk_now(kind, stream, content);

    live_tap_chunk(live, &chunk);
}

uint16_t live_tap_open(struct live *live, const char *service)
{
    live->last_stream = (uint16_t)(live->last_stream % (STREAM_RECAP - 1) + 1);
    live_tap(live, CHUNK_OPENED, live->last_stream, bytes_of_text(service));
    return live->last_stream;
}
