/* What passed between jankd and a phone, as it was spoken. Recordings, `pull --raw` and bundles all keep these.
 *
 * A file of chunks is 8 bytes that name its kind, a 32-bit version, and then for each chunk: its kind and its stream in
 * 16 bits each, a 32-bit size, the host's monotonic and wall nanoseconds in 64 bits each, and the content. Numbers are
 * little-endian. A reader skips kinds that it does not know. */
#pragma once
#include "base/buffer.h"
#include "model/bounds.h"

#define DTX_FILE_MAGIC "JANKDDTX" /* One Instruments connection, from `jankd-ios record`. */
#define RAW_FILE_MAGIC "JANKDRAW" /* From `jankctl pull --raw`. */
#define BUNDLE_MAGIC "JANKDBDL"   /* From `jankd doctor --bundle`. */

enum { CHUNK_FILE_VERSION = 1, CHUNK_FILE_HEADER_SIZE = 12, CHUNK_HEADER_SIZE = 24 };

/* The numbers are part of the format. */
enum chunk_kind {
    CHUNK_FROM_PHONE = 1,
    CHUNK_TO_PHONE = 2,

    /* What an iPhone's decoder is told beside Instruments' bytes. */
    CHUNK_BATTERY = 3,     /* Two signed 32-bit numbers, percent and 0.01 degrees Celsius; INT32_MIN is unknown. */
    CHUNK_DESCRIPTION = 4, /* Text for people: the model and the iOS release. */
    CHUNK_REPORT = 5,      /* From health_write_report(). */
    CHUNK_LOOK = 6,        /* A 32-bit look_outcome, after the reports that the look found. */
    CHUNK_APP = 7,         /* From health_write_app(). */
    CHUNK_SAMPLED = 8,     /* In a recap, from samples_write_rows(). */

    CHUNK_OPENED = 32,  /* The name of the service that this stream leads to. */
    CHUNK_REFUSED = 33, /* The name of one that the phone would not open. */
    CHUNK_HUNG_UP = 34, /* The phone has ended the stream. */
    CHUNK_CLOSED = 35,  /* jankd has. */

    /* The rest hold 64-bit numbers, unless they say otherwise. */
    CHUNK_POLLER = 40,    /* See dump_replay.h. */
    CHUNK_RECAP = 41,     /* See dtx_recap.h. */
    CHUNK_RECAP_END = 42, /* Likewise. */

    /* What follows does not go on from what came before. On the phone's clock, each perhaps UNKNOWN: where it begins,
     * the tick after which it was asked for, and the time up to which. */
    CHUNK_RESUME = 48,
    CHUNK_TRACE = 49, /* The next bytes of the session as a Perfetto trace. */

    CHUNK_TRIAL = 56,    /* In a bundle, the lines of config that the following chunks were captured with. */
    CHUNK_FINDINGS = 57, /* The next bytes of what the doctor understood, as JSON. */
};

/* Other numbers name a stream from its CHUNK_OPENED on, and come round again. */
enum { STREAM_INSTRUMENTS = 0, STREAM_RECAP = UINT16_MAX };

struct chunk {
    enum chunk_kind kind;
    uint16_t stream;
    int64_t mono_ns; /* The host's clocks at arrival: valid times, or UNKNOWN. */
    int64_t wall_ns;
    struct bytes content;
};

/* With the host's clocks as they are now. */
struct chunk chunk_now(enum chunk_kind kind, uint16_t stream, struct bytes content);

struct chunk_writer {
    void (*write)(void *context, struct bytes bytes);
    void *context;
};

void chunk_write_file_header(struct chunk_writer writer, const char *magic);

/* Content over RECORDING_CHUNK_MAX becomes several chunks. */
void chunk_write(struct chunk_writer writer, const struct chunk *chunk);

/* Gives the content's size in `chunk->content`, and no data. False for what cannot be a header. */
MUST_CHECK bool chunk_take_header(struct bytes *cursor, struct chunk *chunk);

/* Takes one whole chunk. On false, nothing was consumed. */
MUST_CHECK bool chunk_take(struct bytes *cursor, struct chunk *chunk);

/* Puts `numbers` into the byte order of a chunk's content, which it then is. */
struct bytes chunk_numbers(int64_t *numbers, size_t count);

/* UNKNOWN past the end. */
int64_t chunk_number(const struct chunk *chunk, size_t index);

/* UNKNOWN also for what is no valid time. */
int64_t chunk_time(const struct chunk *chunk, size_t index);
