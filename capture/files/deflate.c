/* The three wrappings of deflate: gzip, the zlib stream of `atrace -z`, and zip's bare one. */
#include "capture/files/wrapper.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

enum { WINDOW_ZLIB = 15, WINDOW_BARE = -15, WINDOW_GZIP = 31, ATRACE_PREAMBLE_MAX = 4096 };

struct inflation {
    const char *wrapping;
    int window_bits;
    size_t added_crs; /* How many CRs a terminal put before each LF of the compressed bytes. */
    uint32_t crc;     /* Kept for WINDOW_BARE only; zlib checks the others itself. */
    z_stream stream;
};

/* CRs at the end of a chunk may belong to the next chunk's LF, so they are read again with it. */
static size_t remove_added_crs(struct unwrapping *job, size_t size, size_t added_crs)
{
    size_t kept = 0;

    for (size_t i = 0; i < added_crs && size > 1 && job->offset < job->end && job->in[size - 1] == '\r'; i++) {
        size--;
        job->offset--;
    }
    for (size_t at = 0; at < size; at++) {
        const uint8_t byte = job->in[at];

        for (size_t i = 0; byte == '\n' && i < added_crs && kept > 0 && job->in[kept - 1] == '\r'; i++)
            kept--;
        job->in[kept++] = byte;
    }
    return kept;
}

static int refill(struct unwrapping *job, struct inflation *inflation, struct error *err)
{
    struct bytes chunk;

    if (inflation->stream.avail_in > 0)
        return 0;
    const int result = unwrapping_read(job, &chunk, err);
    if (inflation->added_crs > 0)
        chunk.size = remove_added_crs(job, chunk.size, inflation->added_crs);
    inflation->stream.next_in = chunk.data;
    inflation->stream.avail_in = (uInt)chunk.size;
    return result;
}

/* Ends at the stream's end or at damage, which is noted in `job`. */
static int inflate_stream(struct unwrapping *job, struct inflation *inflation, struct error *err)
{
    z_stream *stream = &inflation->stream;
    int status = Z_OK;

    while (status == Z_OK) {
        int result = refill(job, inflation, err);

        if (result < 0)
            return result;
        stream->next_out = job->out;
        stream->avail_out = sizeof job->out;
        status = inflate(stream, Z_NO_FLUSH);
        const uInt size = (uInt)sizeof job->out - stream->avail_out;
        if (inflation->window_bits == WINDOW_BARE)
            inflation->crc = (uint32_t)crc32(inflation->crc, job->out, size);
        result = unwrapping_write(job, bytes_of(job->out, size), err);
        if (result < 0 || unwrapping_has_enough(job))
            return result;
    }
    if (status == Z_BUF_ERROR)
        unwrapping_note_cut(job, inflation->wrapping);
    else if (status != Z_STREAM_END)
        unwrapping_note_damage(job, inflation->wrapping, stream->msg ? stream->msg : zError(status));
    return 0;
}

/* gzip members may follow one another, and zeros may pad them. */
static int find_next_member(struct unwrapping *job, struct inflation *inflation, bool *found, struct error *err)
{
    z_stream *stream = &inflation->stream;

    for (;; stream->next_in++, stream->avail_in--) {
        const int result = refill(job, inflation, err);

        *found = stream->avail_in > 0;
        if (result < 0 || !*found)
            return result;
        if (stream->next_in[0] != 0)
            return 0;
    }
}

static int inflate_all(struct unwrapping *job, struct inflation *inflation, struct error *err)
{
    bool has_more = true;
    int result = 0;

    if (inflateInit2(&inflation->stream, inflation->window_bits) != Z_OK)
        return error_set(err, -ENOMEM, "out of memory");
    while (result == 0 && has_more) {
        result = inflate_stream(job, inflation, err);
        has_more = inflation->window_bits == WINDOW_GZIP && !job->damage.loss;
        if (result == 0 && has_more)
            result = find_next_member(job, inflation, &has_more, err);
        inflateReset(&inflation->stream);
    }
    inflateEnd(&inflation->stream);
    return result;
}

int unwrapping_inflate(struct unwrapping *job, uint32_t *crc, struct error *err)
{
    struct inflation inflation = {.wrapping = "zip", .window_bits = WINDOW_BARE};
    const int result = inflate_all(job, &inflation, err);

    *crc = inflation.crc;
    return result;
}

static bool is_gzip(struct bytes head)
{
    return bytes_starts_with(head, "\x1f\x8b");
}

static int unwrap_gzip(struct unwrapping *job, struct error *err)
{
    return inflate_all(job, &(struct inflation){.wrapping = "gzip", .window_bits = WINDOW_GZIP}, err);
}

const struct wrapper gzip_wrapper = {.recognises = is_gzip, .unwrap = unwrap_gzip};

/* Progress text, "TRACE:", a line end, and a zlib header. The line end shows what a terminal did to every LF. */
static bool find_atrace_stream(struct bytes head, uint64_t *offset, size_t *added_crs)
{
    const struct bytes preamble = bytes_of(head.data, min_size(head.size, ATRACE_PREAMBLE_MAX));
    struct bytes rest = preamble;
    uint64_t header = 0;

    if (!bytes_skip_past(&rest, "TRACE:"))
        return false;
    for (*added_crs = 0; bytes_take_prefix(&rest, "\r");)
        ++*added_crs;
    if (!bytes_take_prefix(&rest, "\n"))
        return false;
    *offset = preamble.size - rest.size;
    return bytes_take_be(&rest, 2, &header) && header >> 8 == 0x78 && header % 31 == 0 && !(header & 0x20);
}

static bool is_compressed_atrace(struct bytes head)
{
    uint64_t offset = 0;
    size_t added_crs = 0;

    return find_atrace_stream(head, &offset, &added_crs);
}

static int unwrap_atrace(struct unwrapping *job, struct error *err)
{
    struct inflation inflation = {.wrapping = "atrace -z", .window_bits = WINDOW_ZLIB};
    struct bytes head;
    const int result = unwrapping_read(job, &head, err);

    if (result < 0)
        return result;
    if (!find_atrace_stream(head, &job->offset, &inflation.added_crs))
        return error_set(err, -EIO, "changed while it was being read");
    return inflate_all(job, &inflation, err);
}

const struct wrapper atrace_wrapper = {.recognises = is_compressed_atrace, .unwrap = unwrap_atrace};
