#include "recording/writer/recorder.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/wire.h"
#include "capture/android/perfetto/note.h"
#include "recording/writer/trace_writer.h"

/* The window holds a whole block, which is both faster and denser than a smaller one. zstd touches only as much of its
 * memory as the largest block so far needed. */
enum { LEVEL = 1, WINDOW_LOG = 18, HASH_LOG = 13 };
enum { BLOCK_PLAIN_BYTES = 1 << WINDOW_LOG };

/* Chunks need a window that reaches the poll before, and a level that looks for matches inside earlier matches. */
enum { CHUNKS_LEVEL = 5, CHUNKS_WINDOW_LOG = 17, CHUNKS_PIECE_MAX = 4096 };

struct recorder {
    struct recorder_output output;
    struct trace_writer *writer;
    ZSTD_CCtx *zstd; /* NULL before the first segment. */
    bool is_wanted;
    bool is_on;
    bool is_in_head;

    int64_t segment_start_ns;
    size_t segment_bytes;
    size_t plain_bytes;   /* Of the open block; 0 if there is none. */
    enum block_role kind; /* Likewise. */
    int64_t tick_ns;
    int64_t tick_wall_ns;
    struct recorder_piece piece;

    bool has_begun_segment;
    ZSTD_CCtx *chunks_zstd; /* NULL before the segment's first chunk. */
    uint64_t chunks_offset;
    size_t chunks_size;
    uint8_t chunks_piece[CHUNKS_PIECE_MAX];
};

static void hand_over(struct recorder *recorder, enum block_role ending)
{
    struct block *block = &recorder->piece.block;

    *block = (struct block){ending, block->size, recorder->tick_ns, recorder->tick_wall_ns};
    recorder->output.take(recorder->output.context, &recorder->piece);
    recorder->segment_bytes += block->size;
    block->size = 0;
}

static void give_up(struct recorder *recorder, const char *reason)
{
    log_warning("no recording: %s", reason);
    recorder->is_on = recorder->is_wanted = false;
}

/* zstd fails only for want of memory, and does so before a frame's first byte. */
static void compress(struct recorder *recorder, struct bytes plain, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {plain.data, plain.size, 0};
    struct recorder_piece *piece = &recorder->piece;

    for (size_t left = 1; recorder->is_on && (directive == ZSTD_e_end ? left > 0 : in.pos < in.size);) {
        if (piece->block.size == sizeof piece->content)
            hand_over(recorder, 0);
        ZSTD_outBuffer out = {piece->content, sizeof piece->content, piece->block.size};

        left = ZSTD_compressStream2(recorder->zstd, &out, &in, directive);
        piece->block.size = (uint32_t)out.pos;
        if (ZSTD_isError(left))
            give_up(recorder, ZSTD_getErrorName(left));
    }
}

static void end_block(struct recorder *recorder, enum block_role kind)
{
    if (recorder->plain_bytes == 0)
        return;
    compress(recorder, (struct bytes){0}, ZSTD_e_end);
    if (recorder->is_on)
        hand_over(recorder, kind);
    recorder->plain_bytes = 0;
}

static void take_packets(void *context, struct bytes packets, bool stays_in_force)
{
    struct recorder *recorder = context;
    const enum block_role kind = recorder->is_in_head ? BLOCK_HEAD : stays_in_force ? BLOCK_IN_FORCE : BLOCK_DATA;

    if (!recorder->is_on)
        return;
    if (kind != recorder->kind || (kind != BLOCK_HEAD && recorder->plain_bytes >= BLOCK_PLAIN_BYTES))
        end_block(recorder, recorder->kind);
    recorder->kind = kind;
    recorder->plain_bytes += packets.size;
    compress(recorder, packets, ZSTD_e_continue);
}

static ZSTD_CCtx *compressor_new(int level, int window_log)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();

    if (!zstd)
        return NULL;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, window_log);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, HASH_LOG);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, HASH_LOG);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    return zstd;
}

static void put_chunks_piece(struct recorder *recorder)
{
    struct buffer out = {.limit = CHUNKS_PIECE_MAX + KIB};
    const size_t packet = wire_open(&out, TRACE_PACKET);

    wire_put_bytes(&out, PACKET_CHUNKS, bytes_of(recorder->chunks_piece, recorder->chunks_size));
    wire_put_number(&out, PACKET_CHUNKS_OFFSET, recorder->chunks_offset);
    wire_put_number(&out, PACKET_SEQUENCE, NOTE_SEQUENCE);
    wire_close(&out, packet);
    if (!out.overflowed)
        take_packets(recorder, buffer_bytes(&out), false);
    buffer_done(&out);
    recorder->chunks_offset += recorder->chunks_size;
    recorder->chunks_size = 0;
}

static void compress_chunks(struct recorder *recorder, struct bytes plain, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {plain.data, plain.size, 0};

    for (size_t left = 1; recorder->is_on && (directive == ZSTD_e_flush ? left > 0 : in.pos < in.size);) {
        ZSTD_outBuffer out = {recorder->chunks_piece, CHUNKS_PIECE_MAX, recorder->chunks_size};

        left = ZSTD_compressStream2(recorder->chunks_zstd, &out, &in, directive);
        recorder->chunks_size = out.pos;
        if (ZSTD_isError(left))
            give_up(recorder, ZSTD_getErrorName(left));
        else if (out.pos == out.size || (directive == ZSTD_e_flush && out.pos > 0))
            put_chunks_piece(recorder);
    }
}

static void flush_chunks(struct recorder *recorder)
{
    if (recorder->chunks_zstd)
        compress_chunks(recorder, (struct bytes){0}, ZSTD_e_flush);
}

static void write_chunk_bytes(void *recorder, struct bytes bytes)
{
    compress_chunks(recorder, bytes, ZSTD_e_continue);
}

void recorder_take_chunk(struct recorder *recorder, const struct chunk *chunk)
{
    if (recorder->is_on && !recorder->chunks_zstd &&
        !(recorder->chunks_zstd = compressor_new(CHUNKS_LEVEL, CHUNKS_WINDOW_LOG)))
        give_up(recorder, "out of memory");
    chunk_write((struct chunk_writer){write_chunk_bytes, recorder}, chunk);
}

bool recorder_has_begun_segment(struct recorder *recorder)
{
    const bool has_begun = recorder->has_begun_segment;

    recorder->has_begun_segment = false;
    return has_begun;
}

/* A new compressor gives back the memory that one long read took. A phone that fills its segments needs it all. */
static void begin_segment(struct recorder *recorder)
{
    if (recorder->segment_bytes < SEGMENT_BYTES) {
        ZSTD_freeCCtx(recorder->zstd);
        recorder->zstd = compressor_new(LEVEL, WINDOW_LOG);
    }
    if (!recorder->zstd) {
        give_up(recorder, "out of memory");
        return;
    }
    ZSTD_freeCCtx(recorder->chunks_zstd);
    recorder->chunks_zstd = NULL;
    recorder->chunks_offset = recorder->chunks_size = 0;
    recorder->is_on = recorder->is_in_head = recorder->has_begun_segment = true;
    trace_writer_head(recorder->writer, recorder->tick_ns);
    put_chunks_piece(recorder);
    end_block(recorder, BLOCK_HEAD);
    recorder->is_in_head = false;
    recorder->segment_start_ns = recorder->tick_ns;
    recorder->segment_bytes = 0;
}

struct recorder *recorder_new(struct recorder_output output, bool is_on)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);

    if (!recorder)
        return NULL;
    recorder->output = output;
    recorder->is_wanted = is_on;
    recorder->tick_ns = recorder->tick_wall_ns = UNKNOWN;
    recorder->writer = trace_writer_new((struct trace_output){take_packets, recorder});
    if (!recorder->writer) {
        recorder_free(recorder);
        return NULL;
    }
    if (is_on)
        begin_segment(recorder);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    flush_chunks(recorder);
    ZSTD_freeCCtx(recorder->chunks_zstd);
    if (recorder->writer)
        trace_writer_finish(recorder->writer);
    end_block(recorder, recorder->kind);
    trace_writer_free(recorder->writer);
    ZSTD_freeCCtx(recorder->zstd);
    free(recorder);
}

static void take_tick(struct recorder *recorder, const struct event *tick)
{
    recorder->tick_ns = max_i64(recorder->tick_ns, tick->time_ns);
    recorder->tick_wall_ns = is_valid_wall_time(tick->tick.host_wall_ns) ? tick->tick.host_wall_ns : clock_wall_ns();
    end_block(recorder, BLOCK_TICK);
    if (!is_known(recorder->segment_start_ns))
        recorder->segment_start_ns = recorder->tick_ns;
    if (!recorder->is_wanted)
        recorder->is_on = false;
    else if (!recorder->is_on || recorder->segment_bytes >= SEGMENT_BYTES ||
             recorder->tick_ns - recorder->segment_start_ns >= SEGMENT_SPAN_NS)
        begin_segment(recorder);
}

void recorder_take(struct recorder *recorder, const struct event *event)
{
    if (event->type == EVENT_TICK)
        flush_chunks(recorder);
    trace_writer_take(recorder->writer, event);
    if (event->type == EVENT_TICK)
        take_tick(recorder, event);
}

void recorder_switch(struct recorder *recorder, bool is_on)
{
    recorder->is_wanted = is_on;
}
