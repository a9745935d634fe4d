#include "model/chunk.h"

#include "base/clock.h"

struct chunk chunk_now(enum chunk_kind kind, uint16_t stream, struct bytes content)
{
    return (struct chunk){kind, stream, clock_mono_ns(), clock_wall_ns(), content};
}

void chunk_write_file_header(struct chunk_writer writer, const char *magic)
{
    const uint32_t version = htole32(CHUNK_FILE_VERSION);

    writer.write(writer.context, bytes_of_text(magic));
    writer.write(writer.context, bytes_of(&version, sizeof version));
}

void chunk_write(struct chunk_writer writer, const struct chunk *chunk)
{
    struct bytes rest = chunk->content;

    do {
        struct bytes piece = {0};

        bytes_take(&rest, min_size(rest.size, RECORDING_CHUNK_MAX), &piece);
        int64_t header[] = {(int64_t)piece.size << 32 | (int64_t)chunk->stream << 16 | chunk->kind, chunk->mono_ns,
                            chunk->wall_ns};
        writer.write(writer.context, chunk_numbers(header, ARRAY_LENGTH(header)));
        if (piece.size > 0)
            writer.write(writer.context, piece);
    } while (rest.size > 0);
}

static int64_t time_up_to(uint64_t time_ns, uint64_t most_ns)
{
    return time_ns <= most_ns ? (int64_t)time_ns : UNKNOWN;
}

bool chunk_take_header(struct bytes *cursor, struct chunk *chunk)
{
    if (cursor->size < CHUNK_HEADER_SIZE)
        return false;
    const uint64_t first = word_at(cursor->data);

    *chunk = (struct chunk){.kind = (enum chunk_kind)(first & UINT16_MAX),
                            .stream = (uint16_t)(first >> 16),
                            .mono_ns = time_up_to(word_at(cursor->data + 8), TIME_MAX_NS),
                            .wall_ns = time_up_to(word_at(cursor->data + 16), WALL_MAX_NS),
                            .content.size = (size_t)(first >> 32)};
    return chunk->kind != 0 && chunk->content.size <= RECORDING_CHUNK_MAX && bytes_skip(cursor, CHUNK_HEADER_SIZE);
}

bool chunk_take(struct bytes *cursor, struct chunk *chunk)
{
    struct bytes rest = *cursor;

    if (!chunk_take_header(&rest, chunk) || !bytes_take(&rest, chunk->content.size, &chunk->content))
        return false;
    *cursor = rest;
    return true;
}

struct bytes chunk_numbers(int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int64_t)htole64((uint64_t)numbers[i]);
    return bytes_of(numbers, count * sizeof *numbers);
}

int64_t chunk_number(const struct chunk *chunk, size_t index)
{
    return index < chunk->content.size / 8 ? (int64_t)word_at(chunk->content.data + 8 * index) : UNKNOWN;
}

int64_t chunk_time(const struct chunk *chunk, size_t index)
{
    return time_up_to((uint64_t)chunk_number(chunk, index), TIME_MAX_NS);
}
