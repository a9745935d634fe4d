#include "model/record.h"

/* A frame is its numbers, its two names, and its causes if it has any. */
#define NUMBERS_SIZE offsetof(struct record, frame.cause)
#define CAUSES_SIZE (offsetof(struct frame, app) - offsetof(struct frame, cause))

static uint8_t *put_text(uint8_t *out, const char *text, size_t capacity)
{
    const size_t size = strnlen(text, capacity - 1);

    memcpy(out, text, size);
    out[size] = '\0';
    return out + size + 1;
}

size_t record_pack(const struct record *record, uint8_t out[PACKED_RECORD_MAX])
{
    const struct frame *frame = &record->frame;
    size_t size = sizeof *record;

    if (record->type != RECORD_FRAME) {
        while (size > offsetof(struct record, frame) && word_at((const uint8_t *)record + size - 8) == 0)
            size -= 8;
        memcpy(out, record, size);
        return size;
    }
    memcpy(out, record, NUMBERS_SIZE);
    uint8_t *end =
        put_text(put_text(out + NUMBERS_SIZE, frame->app, sizeof frame->app), frame->layer, sizeof frame->layer);
    size = frame->cause.cause != CAUSE_NONE ? CAUSES_SIZE : 0;
    memcpy(end, (const uint8_t *)record + NUMBERS_SIZE, size);
    return (size_t)(end - out) + size;
}

static bool take_text(struct bytes *packed, char *out, size_t capacity)
{
    struct bytes text;

    if (!bytes_take_until(packed, '\0', &text) || text.size >= capacity)
        return false;
    memcpy(out, text.data, text.size);
    return true;
}

bool record_unpack(struct bytes packed, struct record *record)
{
    struct frame *frame = &record->frame;

    if (packed.size < offsetof(struct record, frame) || packed.size > sizeof *record)
        return false;
    memcpy(&record->type, packed.data, sizeof record->type);
    if (record->type != RECORD_FRAME) {
        memcpy(memset(record, 0, sizeof *record), packed.data, packed.size);
        return true;
    }
    const uint8_t *numbers = packed.data;
    frame_init(frame, FRAME_SURFACE, SOURCE_NONE);
    if (!bytes_skip(&packed, NUMBERS_SIZE) || !take_text(&packed, frame->app, sizeof frame->app) ||
        !take_text(&packed, frame->layer, sizeof frame->layer) || (packed.size != 0 && packed.size != CAUSES_SIZE))
        return false;
    memcpy(record, numbers, NUMBERS_SIZE);
    memcpy((uint8_t *)record + NUMBERS_SIZE, packed.data, packed.size);
    return true;
}
