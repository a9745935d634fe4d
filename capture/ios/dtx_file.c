#include "capture/ios/dtx_file.h"

#include <errno.h>

#include "capture/chunk_reader.h"
#include "capture/ios/decode/ios_decoder.h"

#define NO_FRAMES_ADVICE "the stream holds no frame signposts of activitytracetap; the graphics gauge gives FPS alone"

static int play_stream(const struct input *input, struct ios_decoder *decoder, struct error *err)
{
    uint8_t block[RECORDING_CHUNK_MAX];
    struct chunk chunk = {.kind = CHUNK_FROM_PHONE, .mono_ns = UNKNOWN, .wall_ns = UNKNOWN, .content.data = block};

    for (uint64_t offset = 0;; offset += chunk.content.size) {
        const int status = input_read(input, offset, block, sizeof block, &chunk.content.size, err);

        if (status < 0 || chunk.content.size == 0)
            return status;
        ios_decoder_take(decoder, &chunk);
    }
}

static int play_recording(const struct input *input, struct ios_decoder *decoder, struct event_sink sink,
                          struct error *err)
{
    struct chunk_reader reader;
    struct chunk chunk;
    int status = chunk_reader_open(&reader, input, err);

    while (status >= 0 && (status = chunk_reader_next(&reader, &chunk, err)) > 0) {
        if (chunk.stream == STREAM_INSTRUMENTS)
            ios_decoder_take(decoder, &chunk);
    }
    chunk_reader_report(&reader, sink);
    return status;
}

static bool is_dtx_file(struct bytes head)
{
    return bytes_starts_with(head, DTX_FILE_MAGIC) || dtx_starts_with_header(head);
}

static int read_file(const struct input *input, const struct read_options *options, struct event_sink sink,
                     struct error *err)
{
    struct ios_decoder *decoder = ios_decoder_new(sink, (struct ios_observer){0});
    uint8_t start[CHUNK_FILE_HEADER_SIZE];
    size_t size = 0;

    (void)options;
    if (!decoder)
        return error_set(err, -ENOMEM, "out of memory");
    int status = input_read(input, 0, start, sizeof start, &size, err);
    if (status == 0)
        status = bytes_starts_with(bytes_of(start, size), DTX_FILE_MAGIC) ? play_recording(input, decoder, sink, err)
                                                                          : play_stream(input, decoder, err);
    ios_decoder_finish(decoder);
    ios_decoder_free(decoder);
    return status;
}

const struct file_format dtx_format = {
    .kind = "dtx", .recognises = is_dtx_file, .read = read_file, .no_frames_advice = NO_FRAMES_ADVICE};
