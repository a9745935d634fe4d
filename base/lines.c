#include "base/lines.h"

enum { BYTES_PER_CONTROL_CHARACTER_MIN = 200 };

static void hold(struct lines *lines, struct bytes part)
{
    const size_t size = min_size(part.size, sizeof lines->held - lines->held_size);

    if (size > 0)
        memcpy(lines->held + lines->held_size, part.data, size);
    lines->held_size += size;
}

static struct bytes take_held(struct lines *lines)
{
    const struct bytes line = bytes_of(lines->held, lines->held_size);

    lines->held_size = 0;
    return line;
}

static inline struct bytes finish_line(struct lines *lines, struct bytes line)
{
    lines->number++;
    lines->is_too_long = line.size > LINE_SIZE_MAX;
    line.size = min_size(line.size, LINE_SIZE_MAX);
    while (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

bool lines_next(struct lines *lines, struct bytes *chunk, struct bytes *line)
{
    const uint8_t *end = chunk->size > 0 ? memchr(chunk->data, '\n', chunk->size) : NULL;

    if (!end) {
        hold(lines, *chunk);
        chunk->size = 0;
        return false;
    }
    struct bytes found = bytes_of(chunk->data, (size_t)(end - chunk->data));
    *chunk = bytes_of(end + 1, chunk->size - found.size - 1);
    if (lines->held_size > 0) {
        hold(lines, found);
        found = take_held(lines);
    }
    *line = finish_line(lines, found);
    return true;
}

bool lines_last(struct lines *lines, struct bytes *line)
{
    if (lines->held_size == 0)
        return false;
    *line = finish_line(lines, take_held(lines));
    return true;
}

bool lines_look_like_text(struct bytes head)
{
    size_t controls = 0;

    while (head.size > 0 && (head.data[head.size - 1] == '\0' || head.data[head.size - 1] == '\x1a'))
        head.size--; /* Padding, or DOS's end of file. */
    for (size_t i = 0; i < head.size; i++)
        controls += head.data[i] < ' ' && (head.data[i] < '\t' || head.data[i] > '\r') && head.data[i] != '\x1b';
    return head.size > 0 && controls <= head.size / BYTES_PER_CONTROL_CHARACTER_MIN;
}
