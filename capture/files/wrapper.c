#include "capture/files/wrapper.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"

int unwrapping_read(struct unwrapping *job, struct bytes *chunk, struct error *err)
{
    const bool is_done = job->offset >= job->end || unwrapping_has_enough(job);
    const uint64_t left = is_done ? 0 : job->end - job->offset;
    const size_t most = sizeof job->in;
    size_t got = 0;
    const int result = input_read(job->input, job->offset, job->in, left < most ? (size_t)left : most, &got, err);

    job->offset += got;
    *chunk = bytes_of(job->in, got);
    return result;
}

int unwrapping_write(struct unwrapping *job, struct bytes content, struct error *err)
{
    const uint64_t size = job->content.size + content.size;
    const double original_read = (double)job->original_size * (double)job->offset / (double)job->input->size;

    if (size > SPOOLED_BYTES_MAX)
        return error_set(err, -EFBIG, "unpacks to over %" PRIu64 " GiB: unpack it first", SPOOLED_BYTES_MAX >> 30);
    if (size > EXPANSION_FREE_BYTES && (double)(size - EXPANSION_FREE_BYTES) > original_read * EXPANSION_MAX)
        return error_set(err, -EFBIG, "unpacks to over %d times its size: if it is a real capture, unpack it first",
                         EXPANSION_MAX);
    return spool_append(&job->content, content, err);
}

void unwrapping_note_cut(struct unwrapping *job, const char *wrapping)
{
    if (job->damage.loss)
        return;
    job->damage.loss = LOSS_WRAPPING_CUT;
    text_format(job->damage.detail, sizeof job->damage.detail,
                "the %s data is cut short at byte %" PRIu64 "; it held %" PRIu64 " bytes up to there", wrapping,
                job->offset, job->content.size);
}

void unwrapping_note_damage(struct unwrapping *job, const char *wrapping, const char *reason)
{
    if (job->damage.loss)
        return;
    job->damage.loss = LOSS_WRAPPING_DAMAGED;
    text_format(job->damage.detail, sizeof job->damage.detail,
                "the %s data is damaged (%s); it gave %" PRIu64 " bytes, which may be wrong or incomplete", wrapping,
                reason, job->content.size);
}
