#include "capture/ios/dtx_file.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

#define NO_FRAMES_ADVICE "the stream holds no frame signposts of activitytracetap; the graphics gauge gives FPS alone"
#define RECORDING_MAGIC "JANKDDTX"

enum { RECORDING_VERSION = 1, RECORDING_CHUNK_HEADER_SIZE = 24 };

static void write_out(struct recording *recording, struct buffer *content)
{
    recording->is_full |= content->overflowed || content->size > recording->size_limit - recording->size;
    if (!recording->is_full && fwrite(content->data, content->size, 1, recording->file) != 1) {
        recording->write_errno = errno;
        recording->is_full = true;
    }
    recording->size += recording->is_full ? 0 : content->size;
    buffer_done(content);
}

int recording_open(struct recording *recording, const char *path, uint64_t size_limit, struct error *err)
{
    struct buffer header = {.limit = RECORDING_HEADER_SIZE};

    *recording = (struct recording){.file = fopen(path, "wxe"), .size_limit = size_limit};
    if (!recording->file)
        return error_from_errno(err, "cannot create %s", path);
    buffer_append(&header, RECORDING_MAGIC, strlen(RECORDING_MAGIC));
    buffer_append_le(&header, RECORDING_VERSION, 4);
    write_out(recording, &header);
    return 0;
}

void recording_append(struct recording *recording, const struct chunk *chunk)
{
    struct buffer entry = {.limit = RECORDING_CHUNK_HEADER_SIZE + RECORDING_CHUNK_MAX};

    buffer_append_le(&entry, chunk->kind, 4);
    buffer_append_le(&entry, chunk->content.size, 4);
    buffer_append_le(&entry, (uint64_t)chunk->mono_ns, 8);
    buffer_append_le(&entry, (uint64_t)chunk->wall_ns, 8);
    buffer_append(&entry, chunk->content.data, chunk->content.size);
    write_out(recording, &entry);
}

int recording_close(struct recording *recording, struct error *err)
{
    if (fclose(recording->file) != 0 && recording->write_errno == 0)
        recording->write_errno = errno;
    recording->file = NULL;
    errno = recording->write_errno;
    return errno != 0 ? error_from_errno(err, "cannot write the recording") : 0;
}

struct replay {
    const struct input *input;
    struct event_sink sink;
    struct ios_decoder *decoder;
    uint64_t offset;
    uint8_t block[RECORDING_CHUNK_MAX];
};

/* Fewer bytes only at the end of the file. */
static int read_next(struct replay *replay, size_t size, struct bytes *content, struct error *err)
{
    size_t got = 0;
    const int status = input_read(replay->input, replay->offset, replay->block, size, &got, err);

    replay->offset += got;
    *content = bytes_of(replay->block, got);
    return status;
}

static int play_stream(struct replay *replay, struct error *err)
{
    struct chunk chunk = {.kind = CHUNK_FROM_PHONE, .mono_ns = UNKNOWN, .wall_ns = UNKNOWN};
    int status = 0;

    while ((status = read_next(replay, sizeof(replay->block), &chunk.content, err)) == 0 && chunk.content.size > 0)
        ios_decoder_take(replay->decoder, &chunk);
    return status;
}

static int check_version(struct bytes header, struct error *err)
{
    uint64_t version = 0;

    if (!bytes_take_prefix(&header, RECORDING_MAGIC) || !bytes_take_le(&header, 4, &version))
        return error_set(err, -EBADMSG, "the recording ends within its header");
    if (version != RECORDING_VERSION)
        return error_set(err, -ENOTSUP, "the recording has format version %" PRIu64 ", and this jankd reads version %d",
                         version, RECORDING_VERSION);
    return 0;
}

static int64_t take_time(struct bytes *header, uint64_t most_ns)
{
    uint64_t time_ns = 0;

    return bytes_take_le(header, 8, &time_ns) && time_ns <= most_ns ? (int64_t)time_ns : UNKNOWN;
}

/* Positive for a chunk, 0 if none can be read here. */
static int read_chunk(struct replay *replay, struct chunk *chunk, struct error *err)
{
    struct bytes header;
    uint64_t kind = 0;
    uint64_t size = 0;
    int status = read_next(replay, RECORDING_CHUNK_HEADER_SIZE, &header, err);

    if (status < 0 || header.size < RECORDING_CHUNK_HEADER_SIZE || !bytes_take_le(&header, 4, &kind) ||
        !bytes_take_le(&header, 4, &size) || kind == 0 || size > RECORDING_CHUNK_MAX)
        return status;
    chunk->kind = (enum chunk_kind)kind;
    chunk->mono_ns = take_time(&header, TIME_MAX_NS);
    chunk->wall_ns = take_time(&header, WALL_MAX_NS);
    status = read_next(replay, (size_t)size, &chunk->content, err);
    return status < 0 ? status : chunk->content.size == size;
}

static int play_recording(struct replay *replay, struct bytes header, struct error *err)
{
    int status = check_version(header, err);

    while (status >= 0 && replay->offset < replay->input->size) {
        const uint64_t offset = replay->offset;
        struct chunk chunk;
        char detail[128];

        status = read_chunk(replay, &chunk, err);
        if (status > 0) {
            ios_decoder_take(replay->decoder, &chunk);
        } else if (status == 0) {
            text_format(detail, sizeof(detail), "the recording is cut short or damaged at byte %" PRIu64, offset);
            event_emit_loss(replay->sink, LOSS_RECORDING_DAMAGED, 1, detail);
            break;
        }
    }
    return status < 0 ? status : 0;
}

static bool is_recording(struct bytes head)
{
    return bytes_starts_with(head, RECORDING_MAGIC);
}

static bool is_dtx_file(struct bytes head)
{
    return is_recording(head) || dtx_starts_with_header(head);
}

static int play(struct replay *replay, struct error *err)
{
    struct bytes header;
    const int status = read_next(replay, RECORDING_HEADER_SIZE, &header, err);

    if (status < 0)
        return status;
    if (is_recording(header))
        return play_recording(replay, header, err);
    replay->offset = 0;
    return play_stream(replay, err);
}

static int read_file(const struct input *input, const struct read_options *options, struct event_sink sink,
                     struct error *err)
{
    struct replay replay = {.input = input, .sink = sink, .decoder = ios_decoder_new(sink, (struct ios_observer){0})};

    (void)options;
    if (!replay.decoder)
        return error_set(err, -ENOMEM, "out of memory");
    const int status = play(&replay, err);
    ios_decoder_finish(replay.decoder);
    ios_decoder_free(replay.decoder);
    return status;
}

const struct file_format dtx_format = {
    .kind = "dtx", .recognises = is_dtx_file, .read = read_file, .no_frames_advice = NO_FRAMES_ADVICE};
