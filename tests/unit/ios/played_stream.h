/* A stream that gives these bytes, `step` at a time, and then ends. What is written to it goes nowhere. */
#pragma once
#include <errno.h>

#include "capture/ios/link/service_stream.h"

struct playback {
    struct bytes rest;
    size_t step;
};

static inline int playback_read(struct stream *stream, void *out, size_t size, struct error *err)
{
    struct playback *playback = stream->state;
    const size_t count = min_size(min_size(size, playback->step), playback->rest.size);

    if (count == 0)
        return error_set(err, -EPIPE, "the connection was closed");
    memcpy(out, playback->rest.data, count);
    bytes_skip(&playback->rest, count);
    return (int)count;
}

static inline int playback_write(struct stream *stream, struct bytes content, struct error *err)
{
    (void)stream;
    (void)err;
    return (int)content.size;
}

static inline void playback_close(struct stream *stream)
{
    (void)stream;
}

static inline struct stream played_stream(struct playback *playback)
{
    static const struct stream_type type = {playback_read, playback_write, playback_close};

    return (struct stream){.type = &type, .state = playback, .in.limit = STREAM_IN_MAX};
}
