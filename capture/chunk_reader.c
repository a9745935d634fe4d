#include "capture/chunk_reader.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"

static int read_at(struct chunk_reader *reader, uint64_t offset, size_t size, struct bytes *got, struct error *err)
{
    *got = bytes_of(reader->content, 0);
    return input_read(reader->input, offset, reader->content, size, &got->size, err);
}

int chunk_reader_open(struct chunk_reader *reader, const struct input *input, struct error *err)
{
    struct bytes header;
    uint64_t version = 0;

    reader->input = input;
    reader->offset = CHUNK_FILE_HEADER_SIZE;
    reader->is_damaged = false;
    const int code = read_at(reader, 0, CHUNK_FILE_HEADER_SIZE, &header, err);
    if (code < 0)
        return code;
    if (!bytes_skip(&header, strlen(RAW_FILE_MAGIC)) || !bytes_take_le(&header, 4, &version))
        return error_set(err, -EBADMSG, "the recording ends within its header");
    if (version != CHUNK_FILE_VERSION)
        return error_set(err, -ENOTSUP, "the recording has format version %" PRIu64 ", and this jankd reads version %d",
                         version, CHUNK_FILE_VERSION);
    return 0;
}

int chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk, struct error *err)
{
    struct bytes header;

    if (reader->offset >= reader->input->size)
        return 0;
    int code = read_at(reader, reader->offset, CHUNK_HEADER_SIZE, &header, err);
    reader->is_damaged = code == 0 && !chunk_take_header(&header, chunk);
    if (code < 0 || reader->is_damaged)
        return code;
    const size_t size = chunk->content.size;
    code = read_at(reader, reader->offset + CHUNK_HEADER_SIZE, size, &chunk->content, err);
    reader->is_damaged = chunk->content.size < size;
    if (code < 0 || reader->is_damaged)
        return code;
    reader->offset += CHUNK_HEADER_SIZE + size;
    return 1;
}

void chunk_reader_report(const struct chunk_reader *reader, struct event_sink sink)
{
    char detail[128];

    text_format(detail, sizeof detail, "the recording is cut short or damaged at byte %" PRIu64, reader->offset);
    event_emit_loss(sink, LOSS_RECORDING_DAMAGED, reader->is_damaged, detail);
}
