/* Archives, xz and bzip2 are libarchive's work. gzip and zstd go straight to zlib and libzstd, because libarchive does
 * not check gzip's CRC, and cannot bound zstd's window. */
#include "capture/files/containers.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/text.h"

enum { PEEKED_BYTES = 1024 * 1024 }; /* Of each file in an archive. It holds a whole block of bzip2. */
enum { ENTRY_NAME_MAX = 128 };

/* Taking off one container. */
struct unpacking {
    const struct container *container;
    const struct input *input;
    uint64_t original_size; /* Of the outermost file, so that nesting does not multiply the allowed expansion. */
    uint64_t offset;        /* The next byte of `input` to read. */
    bool is_peeking;        /* Reading stops once `content` holds PEEKED_BYTES. */
    likeness_of *judge;
    struct spool content;
    struct damage damage;
    uint8_t in[FORMAT_HEAD_MAX];
    uint8_t out[2 * FORMAT_HEAD_MAX];
};

struct container {
    const char *name;
    bool (*recognises)(struct bytes head);
    int (*unpack)(struct unpacking *job, struct error *err);
};

static int unpack_all(struct unpacked *file, likeness_of *judge, bool *is_whole, struct error *err);

static struct input input_of(const struct spool *spool)
{
    return (struct input){.fd = spool->fd, .size = spool->size};
}

static bool has_enough(const struct unpacking *job)
{
    return job->is_peeking && job->content.size >= PEEKED_BYTES;
}

/* The next chunk, in `job->in`; empty at the end. */
static int read_chunk(struct unpacking *job, struct bytes *chunk, struct error *err)
{
    *chunk = bytes_of(job->in, 0);
    if (job->offset >= job->input->size)
        return 0;
    const int result = input_read(job->input, job->offset, job->in, sizeof job->in, &chunk->size, err);
    job->offset += chunk->size;
    return result;
}

static int write_content(struct unpacking *job, struct bytes content, struct error *err)
{
    const uint64_t size = job->content.size + content.size;
    const double original_read = (double)job->original_size * (double)job->offset / (double)job->input->size;

    if (size > (uint64_t)SPOOLED_GIB_MAX << 30)
        return error_set(err, -EFBIG, "unpacks to over %d GiB: unpack it first", SPOOLED_GIB_MAX);
    if (size > EXPANSION_FREE_BYTES && (double)(size - EXPANSION_FREE_BYTES) > original_read * EXPANSION_MAX)
        return error_set(err, -EFBIG, "unpacks to over %d times its size: if it is a real capture, unpack it first",
                         EXPANSION_MAX);
    return spool_append(&job->content, content, err);
}

/* Only the first damage is kept. */
static void note_cut(struct unpacking *job)
{
    if (job->damage.loss)
        return;
    job->damage.loss = LOSS_WRAPPING_CUT;
    text_format(job->damage.detail, sizeof job->damage.detail,
                "the %s data is cut short at byte %" PRIu64 "; it held %" PRIu64 " bytes up to there",
                job->container->name, job->offset, job->content.size);
}

static void note_damage(struct unpacking *job, const char *reason)
{
    if (job->damage.loss)
        return;
    job->damage.loss = LOSS_WRAPPING_DAMAGED;
    text_format(job->damage.detail, sizeof job->damage.detail,
                "the %s data is damaged (%s); it gave %" PRIu64 " bytes, which may be wrong or incomplete",
                job->container->name, reason, job->content.size);
}

/* gzip, and the zlib stream of `atrace -z` */

enum { WINDOW_ZLIB = 15, WINDOW_GZIP = 31, ATRACE_PREAMBLE_MAX = 4096 };

struct inflation {
    int window_bits;
    size_t added_crs; /* How many CRs a terminal put before each LF of the compressed bytes. */
    z_stream stream;
};

/* CRs at the end of a chunk may belong to the next chunk's LF, so they are read again with it. */
static size_t remove_added_crs(struct unpacking *job, size_t size, size_t added_crs)
{
    size_t kept = 0;

    for (size_t i = 0; i < added_crs && size > 1 && job->offset < job->input->size && job->in[size - 1] == '\r'; i++) {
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

static int refill(struct unpacking *job, struct inflation *inflation, struct error *err)
{
    struct bytes chunk;

    if (inflation->stream.avail_in > 0)
        return 0;
    const int result = read_chunk(job, &chunk, err);
    if (inflation->added_crs > 0)
        chunk.size = remove_added_crs(job, chunk.size, inflation->added_crs);
    inflation->stream.next_in = chunk.data;
    inflation->stream.avail_in = (uInt)chunk.size;
    return result;
}

/* Ends at the stream's end or at damage, which is noted in `job`. */
static int inflate_stream(struct unpacking *job, struct inflation *inflation, struct error *err)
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
        result = write_content(job, bytes_of(job->out, size), err);
        if (result < 0 || has_enough(job))
            return result;
    }
    if (status == Z_BUF_ERROR)
        note_cut(job);
    else if (status != Z_STREAM_END)
        note_damage(job, stream->msg ? stream->msg : zError(status));
    return 0;
}

/* gzip members may follow one another, and zeros may pad them. */
static int find_next_member(struct unpacking *job, struct inflation *inflation, bool *found, struct error *err)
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

static int inflate_all(struct unpacking *job, struct inflation *inflation, struct error *err)
{
    bool has_more = true;
    int result = 0;

    if (inflateInit2(&inflation->stream, inflation->window_bits) != Z_OK)
        return error_set(err, -ENOMEM, "out of memory");
    while (result == 0 && has_more) {
        result = inflate_stream(job, inflation, err);
        has_more = inflation->window_bits == WINDOW_GZIP && !job->damage.loss && !has_enough(job);
        if (result == 0 && has_more)
            result = find_next_member(job, inflation, &has_more, err);
        inflateReset(&inflation->stream);
    }
    inflateEnd(&inflation->stream);
    return result;
}

static bool is_gzip(struct bytes head)
{
    return bytes_starts_with(head, "\x1f\x8b");
}

static int unpack_gzip(struct unpacking *job, struct error *err)
{
    return inflate_all(job, &(struct inflation){.window_bits = WINDOW_GZIP}, err);
}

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

static int unpack_atrace(struct unpacking *job, struct error *err)
{
    struct inflation inflation = {.window_bits = WINDOW_ZLIB};
    struct bytes head;
    const int result = read_chunk(job, &head, err);

    if (result < 0)
        return result;
    if (!find_atrace_stream(head, &job->offset, &inflation.added_crs))
        return error_set(err, -EIO, "changed while it was being read");
    return inflate_all(job, &inflation, err);
}

/* zstd */

/* A frame, or one of the skippable frames that may stand before it. */
static bool is_zstd(struct bytes head)
{
    uint64_t magic = 0;

    return bytes_take_le(&head, 4, &magic) &&
           (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START);
}

/* `status` is zstd's: 0 between frames, an error code, or else how much the open frame still wants. */
static int decompress_chunk(struct unpacking *job, ZSTD_DCtx *context, struct bytes chunk, size_t *status,
                            struct error *err)
{
    ZSTD_inBuffer in = {.src = chunk.data, .size = chunk.size};
    bool has_more = true;
    int result = 0;

    while (result == 0 && has_more) {
        ZSTD_outBuffer out = {.dst = job->out, .size = sizeof job->out};

        *status = ZSTD_decompressStream(context, &out, &in);
        result = write_content(job, bytes_of(job->out, out.pos), err);
        has_more =
            !ZSTD_isError(*status) && !has_enough(job) && (in.pos < in.size || (out.pos == out.size && *status != 0));
    }
    return result;
}

static int decompress_all(struct unpacking *job, ZSTD_DCtx *context, struct error *err)
{
    size_t status = 0;

    while (!ZSTD_isError(status) && !has_enough(job)) {
        struct bytes chunk;
        int result = read_chunk(job, &chunk, err);

        if (result == 0 && chunk.size == 0)
            break;
        if (result == 0)
            result = decompress_chunk(job, context, chunk, &status, err);
        if (result < 0)
            return result;
    }
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return error_set(err, -EFBIG, "needs a zstd window of over %d MiB: pipe it through `zstd -dc --long=31`",
                         (int)(ZSTD_WINDOW_BYTES_MAX / MIB));
    if (ZSTD_isError(status))
        note_damage(job, ZSTD_getErrorName(status));
    else if (status != 0)
        note_cut(job);
    return 0;
}

static int unpack_zstd(struct unpacking *job, struct error *err)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();

    if (!context)
        return error_set(err, -ENOMEM, "out of memory");
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, __builtin_ctz(ZSTD_WINDOW_BYTES_MAX));
    const int result = decompress_all(job, context, err);
    ZSTD_freeDCtx(context);
    return result;
}

/* libarchive. It brings libxml2, ICU and libstdc++ along, so it is loaded only when a file needs it: the agent would
 * otherwise hold megabytes of them all its life. */

#define LIBARCHIVE "libarchive.so.13"
// clang-format off
#define LIBARCHIVE_CALLS(X)                                                                                            \
    X(read_new) X(read_free) X(read_set_seek_callback) X(read_open) X(read_next_header) X(read_data_block)             \
    X(read_support_format_zip) X(read_support_format_tar) X(read_support_format_raw)                                   \
    X(read_support_filter_xz) X(read_support_filter_bzip2)                                                             \
    X(error_string) X(entry_pathname) X(entry_filetype) X(entry_is_encrypted)
// clang-format on
#define DECLARE_CALL(name) __typeof__(archive_##name) *(name);
#define FIND_CALL(name) is_loaded = is_loaded && (libarchive.name = dlsym(library, "archive_" #name));

static struct {
    LIBARCHIVE_CALLS(DECLARE_CALL)
    locale_t utf8; /* In which it gives the names of files. */
} libarchive;

static int load_libarchive(struct error *err)
{
    void *library = dlopen(LIBARCHIVE, RTLD_LAZY);
    bool is_loaded = library != NULL;

    LIBARCHIVE_CALLS(FIND_CALL)
    if (!is_loaded)
        return error_set(err, -ELIBACC, "cannot be unpacked without " LIBARCHIVE ": install it, or unpack the file");
    if (!libarchive.utf8)
        libarchive.utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return 0;
}

struct archive_reader {
    struct unpacking *job;
    struct archive *archive;
    struct archive_entry *entry;
    char name[ENTRY_NAME_MAX]; /* Of `entry`. */
    size_t count;              /* Of the files so far. */
    bool is_at_end;            /* Of the input, so that a failure means that it is cut short. */
    int read_result;
    struct error *err;
};

static la_ssize_t on_read(struct archive *archive, void *context, const void **data)
{
    struct archive_reader *reader = context;
    struct bytes chunk;

    (void)archive;
    if (reader->read_result < 0 || (reader->read_result = read_chunk(reader->job, &chunk, reader->err)) < 0)
        return ARCHIVE_FATAL;
    reader->is_at_end = chunk.size == 0;
    *data = chunk.data;
    return (la_ssize_t)chunk.size;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    struct unpacking *job = ((struct archive_reader *)context)->job;
    const uint64_t base = whence == SEEK_END ? job->input->size : whence == SEEK_CUR ? job->offset : 0;

    (void)archive;
    if (base + (uint64_t)offset > INT64_MAX)
        return ARCHIVE_FATAL;
    job->offset = base + (uint64_t)offset;
    return (la_int64_t)job->offset;
}

static int note_failure(const struct archive_reader *reader)
{
    const char *reason = libarchive.error_string(reader->archive);

    if (reader->is_at_end)
        note_cut(reader->job);
    else
        note_damage(reader->job, reason ? reason : "it cannot be read");
    return reader->read_result;
}

static int unpack_archive(struct unpacking *job, struct error *err);

/* The caller calls close_archive() in any case. */
static int open_archive(struct archive_reader *reader, struct unpacking *job, struct error *err)
{
    const int result = load_libarchive(err);

    *reader = (struct archive_reader){.job = job, .err = err};
    if (result < 0)
        return result;
    if (!(reader->archive = libarchive.read_new()))
        return error_set(err, -ENOMEM, "out of memory");
    if (job->container->unpack == unpack_archive) {
        libarchive.read_support_format_zip(reader->archive);
        libarchive.read_support_format_tar(reader->archive);
        libarchive.read_set_seek_callback(reader->archive, on_seek);
    } else {
        libarchive.read_support_filter_xz(reader->archive);
        libarchive.read_support_filter_bzip2(reader->archive);
        libarchive.read_support_format_raw(reader->archive);
    }
    job->offset = 0;
    if (libarchive.read_open(reader->archive, reader, NULL, on_read, NULL) == ARCHIVE_OK || note_failure(reader) < 0)
        return reader->read_result;
    return error_set(err, -EBADMSG, "holds no readable capture: %s", job->damage.detail);
}

static void close_archive(const struct archive_reader *reader)
{
    if (reader->archive)
        libarchive.read_free(reader->archive);
}

/* 1 at a file, and 0 at the end or at damage, which is noted. Folders, links and what macOS adds are passed over. */
static int next_file(struct archive_reader *reader)
{
    for (;;) {
        const locale_t usual = uselocale(libarchive.utf8);
        const int status = libarchive.read_next_header(reader->archive, &reader->entry);
        const bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;

        text_copy(reader->name, sizeof reader->name, has_entry ? libarchive.entry_pathname(reader->entry) : NULL);
        uselocale(usual);
        if (!has_entry)
            return status == ARCHIVE_EOF ? reader->read_result : note_failure(reader);
        const struct bytes name = bytes_of_text(reader->name);
        if (libarchive.entry_filetype(reader->entry) == AE_IFREG && !bytes_starts_with(name, "__MACOSX/") &&
            !bytes_ends_with(name, ".DS_Store")) {
            reader->count++;
            return 1;
        }
    }
}

/* A wrong checksum is a warning that comes with the last block. */
static int copy_file(struct archive_reader *reader, struct error *err)
{
    struct unpacking *job = reader->job;
    int status = ARCHIVE_OK;
    int result = 0;

    if (libarchive.entry_is_encrypted(reader->entry))
        return error_set(err, -EBADMSG, "is an encrypted %s archive: unpack it first", job->container->name);
    while (result == 0 && status == ARCHIVE_OK && !has_enough(job)) {
        const void *data = NULL;
        size_t size = 0;
        la_int64_t offset = 0;

        status = libarchive.read_data_block(reader->archive, &data, &size, &offset);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            break;
        if (size > 0 && (uint64_t)offset != job->content.size)
            note_damage(job, "its file has holes");
        result = write_content(job, bytes_of(data, size), err);
    }
    return result < 0 || status == ARCHIVE_OK || status == ARCHIVE_EOF ? result : note_failure(reader);
}

/* `number` counts from 1. */
static int extract(struct unpacking *job, size_t number, struct error *err)
{
    struct archive_reader reader;
    int result = open_archive(&reader, job, err);

    while (result >= 0 && reader.count < number && (result = next_file(&reader)) > 0)
        continue;
    if (result > 0)
        result = copy_file(&reader, err);
    close_archive(&reader);
    return result;
}

static int unpack_only_file(struct unpacking *job, struct error *err)
{
    return extract(job, 1, err);
}

/* Judges the reader's file by its start. What cannot be looked into, such as a second archive, may yet be a capture. */
static int peek(struct archive_reader *reader, enum likeness *likeness, struct error *err)
{
    struct unpacking *job = reader->job;
    struct error ignored;

    job->is_peeking = true;
    const int result = copy_file(reader, err);
    struct unpacked start = {.input = input_of(&job->content), .spool = job->content};
    bool is_whole = !has_enough(job);

    if (result == 0)
        *likeness =
            unpack_all(&start, NULL, &is_whole, &ignored) < 0 ? LIKENESS_IN_FORM : job->judge(&start.input, is_whole);
    if (*likeness == LIKENESS_NONE && (job->damage.loss || start.damages[0].loss) && start.input.size < FORMAT_HEAD_MAX)
        *likeness = LIKENESS_IN_FORM;
    spool_done(&start.spool);
    job->content = (struct spool){0};
    job->damage.loss = LOSS_NONE;
    job->is_peeking = false;
    return result;
}

/* The files that are most like a capture. */
struct choice {
    enum likeness likeness;
    size_t count;
    size_t number; /* Of the last. */
    char names[2][ENTRY_NAME_MAX];
};

static int consider_file(struct archive_reader *reader, struct choice *choice, struct error *err)
{
    enum likeness likeness = LIKENESS_NONE;

    if (strcmp(reader->name, "xl/workbook.xml") == 0 || strcmp(reader->name, "META-INF/manifest.xml") == 0)
        return error_set(err, -EBADMSG, "is a spreadsheet: save the sheet that holds the frame times as CSV");
    if (reader->count > PACKED_FILES_MAX)
        return error_set(err, -EFBIG, "is a %s archive of over %d files: unpack the capture first",
                         reader->job->container->name, PACKED_FILES_MAX);
    const int result = peek(reader, &likeness, err);
    if (likeness > choice->likeness)
        *choice = (struct choice){.likeness = likeness};
    if (likeness == choice->likeness) {
        choice->number = reader->count;
        memcpy(choice->names[choice->count++ > 0], reader->name, sizeof reader->name);
    }
    return result;
}

/* An archive that holds one capture, whatever else it holds. */
static int unpack_archive(struct unpacking *job, struct error *err)
{
    struct archive_reader reader;
    struct choice choice = {0};
    int result = open_archive(&reader, job, err);

    while (result == 0 && (result = next_file(&reader)) > 0)
        result = consider_file(&reader, &choice, err);
    close_archive(&reader);
    if (result < 0)
        return result;
    if (choice.likeness == LIKENESS_NONE && reader.count != 1)
        return job->damage.loss
                   ? 0
                   : error_set(err, -EBADMSG, "is a %s archive without a capture in it", job->container->name);
    if (choice.count > 1)
        return error_set(err, -EBADMSG, "holds several captures, such as %s and %s: unpack the one to analyse",
                         choice.names[0], choice.names[1]);

    /* Damage to the file itself says more, but damage elsewhere may hide a second capture. */
    const struct damage elsewhere = job->damage;
    job->damage.loss = LOSS_NONE;
    result = extract(job, choice.number, err);
    if (!job->damage.loss)
        job->damage = elsewhere;
    return result;
}

static bool is_zip(struct bytes head)
{
    return bytes_starts_with(head, "PK\3\4") || bytes_starts_with(head, "PK\5\6");
}

static bool is_tar(struct bytes head)
{
    return bytes_skip(&head, 257) && bytes_take_prefix(&head, "ustar") && head.size >= 3 && memchr(head.data, 0, 3);
}

static bool is_xz(struct bytes head)
{
    return bytes_starts_with(head, "\3757zXZ");
}

static bool is_bzip2(struct bytes head)
{
    return bytes_take_prefix(&head, "BZh") && bytes_skip(&head, 1) && bytes_starts_with(head, "1AY&SY");
}

/* Any container */

static const struct container CONTAINERS[] = {
    {"gzip", is_gzip, unpack_gzip},
    {"zstd", is_zstd, unpack_zstd},
    {"xz", is_xz, unpack_only_file},
    {"bzip2", is_bzip2, unpack_only_file},
    {"zip", is_zip, unpack_archive},
    {"tar", is_tar, unpack_archive},
    {"atrace -z", is_compressed_atrace, unpack_atrace},
};

static const struct container *container_of(struct bytes head)
{
    for (size_t i = 0; i < ARRAY_LENGTH(CONTAINERS); i++) {
        if (CONTAINERS[i].recognises(head))
            return &CONTAINERS[i];
    }
    return NULL;
}

bool containers_recognise(struct bytes head)
{
    return container_of(head) != NULL;
}

/* 1 if there was one to take off. */
static int unpack_outermost(struct unpacked *file, struct unpacking *job, struct error *err)
{
    struct bytes head;
    int result = read_chunk(job, &head, err);

    if (result < 0 || !(job->container = container_of(head)))
        return result;
    if (file->depth == CONTAINERS_MAX || (job->is_peeking && job->container->unpack == unpack_archive))
        return error_set(err, -EFBIG, "is wrapped over %d times: unpack it first", CONTAINERS_MAX);
    job->offset = 0;
    result = job->container->unpack(job, err);
    spool_done(&file->spool);
    file->spool = job->content;
    file->input = input_of(&file->spool);
    file->damages[file->depth++] = job->damage;
    return result < 0 ? result : 1;
}

/* Without a `judge`, this only peeks, and opens no archive; `is_whole` is then cleared if it left something unread. */
static int unpack_all(struct unpacked *file, likeness_of *judge, bool *is_whole, struct error *err)
{
    const uint64_t original_size = file->input.size;
    struct unpacking *job = malloc(sizeof *job);
    int result = job ? 1 : error_set(err, -ENOMEM, "cannot be unpacked: out of memory");

    while (job && result > 0) {
        memset(job, 0, offsetof(struct unpacking, in));
        job->input = &file->input;
        job->original_size = original_size;
        job->judge = judge;
        job->is_peeking = !judge;
        result = unpack_outermost(file, job, err);
        *is_whole &= !has_enough(job);
    }
    free(job);
    return result;
}

int containers_unpack(struct unpacked *file, likeness_of *judge, struct error *err)
{
    bool is_whole = true;

    return unpack_all(file, judge, &is_whole, err);
}
