#include "capture/ios/files/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/ios/files/recording.h"

#define NO_FRAMES_ADVICE "the stream holds no frame signposts of activitytracetap; the graphics gauge gives FPS alone"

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

static int check_version(struct replay *replay, struct error *err)
{
    struct bytes header;
    uint64_t version = 0;
    const int status = read_next(replay, RECORDING_HEADER_SIZE, &header, err);

    if (status < 0)
        return status;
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

static int play_recording(struct replay *replay, struct error *err)
{
    int status = check_version(replay, err);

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

static int run(int (*play)(struct replay *, struct error *), const struct input *input, struct event_sink sink,
               struct error *err)
{
    struct replay *replay = calloc(1, sizeof(*replay));
    struct ios_decoder *decoder = ios_decoder_new(sink, (struct ios_observer){0});
    int status = 0;

    if (replay && decoder) {
        replay->input = input;
        replay->sink = sink;
        replay->decoder = decoder;
        status = play(replay, err);
        ios_decoder_finish(decoder);
    } else {
        status = error_set(err, -ENOMEM, "out of memory");
    }
    ios_decoder_free(decoder);
    free(replay);
    return status;
}

static int read_stream(const struct input *input, const struct read_options *options, struct event_sink sink,
                       struct error *err)
{
    (void)options;
    return run(play_stream, input, sink, err);
}

static int read_recording(const struct input *input, const struct read_options *options, struct event_sink sink,
                          struct error *err)
{
    (void)options;
    return run(play_recording, input, sink, err);
}

static bool is_recording(struct bytes head)
{
    return bytes_starts_with(head, RECORDING_MAGIC);
}

const struct file_format dtx_stream_format = {
    .kind = "dtx", .recognises = dtx_starts_with_header, .read = read_stream, .no_frames_advice = NO_FRAMES_ADVICE};

const struct file_format dtx_recording_format = {
    .kind = "dtx", .recognises = is_recording, .read = read_recording, .no_frames_advice = NO_FRAMES_ADVICE};
