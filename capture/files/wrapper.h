/* A wrapper is what may stand around a capture: compression, an archive or a text encoding. Taking one off copies the
 * content to a spool, in constant memory. */
#pragma once
#include "base/spool.h"
#include "capture/input.h"

/* A file may unwrap to EXPANSION_FREE_BYTES, and to EXPANSION_MAX times what has been read of it on top of that. */
enum { WRAPPERS_MAX = 4, EXPANSION_MAX = 250, WRAPPER_CHUNK = 64 * 1024, DAMAGE_DETAIL_MAX = 200 };
#define EXPANSION_FREE_BYTES (64 * MIB)
#define SPOOLED_BYTES_MAX (UINT64_C(32) << 30)

/* What was wrong with a wrapper that still gave content. */
struct damage {
    enum loss loss; /* NULL if nothing was. */
    char detail[DAMAGE_DETAIL_MAX];
};

struct unwrapping {
    const struct input *input;
    uint64_t original_size; /* Of the outermost file, so that nesting does not multiply the allowed expansion. */
    uint64_t offset;        /* The next byte of `input` to read. */
    uint64_t end;
    bool head_only; /* Reading stops once `content` holds FORMAT_HEAD_MAX bytes. */
    struct spool content;
    struct damage damage;
    uint8_t in[WRAPPER_CHUNK];
    uint8_t out[2 * WRAPPER_CHUNK];
};

struct wrapper {
    bool (*recognises)(struct bytes head);
    int (*unwrap)(struct unwrapping *job, struct error *err);
};

extern const struct wrapper gzip_wrapper;
extern const struct wrapper atrace_wrapper; /* `atrace -z` */
extern const struct wrapper zstd_wrapper;
extern const struct wrapper zip_wrapper;
extern const struct wrapper utf16_wrapper;
extern const struct wrapper carriage_return_wrapper; /* Text whose lines end in CR alone. */
extern const struct wrapper no_break_space_wrapper;  /* Text copied from a web page. */

static inline bool unwrapping_has_enough(const struct unwrapping *job)
{
    return job->head_only && job->content.size >= FORMAT_HEAD_MAX;
}

/* The next chunk, in `job->in`; empty at the end. */
MUST_CHECK int unwrapping_read(struct unwrapping *job, struct bytes *chunk, struct error *err);
MUST_CHECK int unwrapping_write(struct unwrapping *job, struct bytes content, struct error *err);

/* Only the first damage is kept. */
void unwrapping_note_cut(struct unwrapping *job, const char *wrapping);
void unwrapping_note_damage(struct unwrapping *job, const char *wrapping, const char *reason);

/* A bare deflate stream at `job->offset`, as zip holds them. `crc` is that of the content. */
MUST_CHECK int unwrapping_inflate(struct unwrapping *job, uint32_t *crc, struct error *err);
