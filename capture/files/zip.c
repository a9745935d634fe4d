/* A zip archive that holds one capture, whatever else it holds. */
#include "capture/files/wrapper.h"

#include <errno.h>

#include "base/text.h"
#include "capture/files/formats.h"

enum { ENTRIES_MAX = 64, ENTRY_NAME_MAX = 128 };
enum { LOCAL_HEADER_SIZE = 30, CENTRAL_HEADER_SIZE = 46, END_RECORD_SIZE = 22, COMMENT_MAX = 65535 };
enum { METHOD_STORED = 0, METHOD_DEFLATE = 8, FLAG_ENCRYPTED = 1, FLAG_SIZES_FOLLOW = 8 };

struct entry {
    uint64_t header_offset;
    bool is_listed; /* False in an archive that lost its directory; the next two are then unknown. */
    uint32_t size;
    uint32_t crc;
    char name[ENTRY_NAME_MAX];
};

struct directory {
    size_t count;
    struct entry entries[ENTRIES_MAX];
};

static uint32_t field(const uint8_t *header, size_t offset, size_t size)
{
    struct bytes cursor = bytes_of(header + offset, size);
    uint64_t value = 0;

    bytes_take_le(&cursor, size, &value);
    return (uint32_t)value;
}

static bool is_zip(struct bytes head)
{
    return bytes_starts_with(head, "PK\3\4") || bytes_starts_with(head, "PK\5\6");
}

/* The end record is followed by nothing but its comment. */
static int find_directory(struct unwrapping *job, bool *found, uint64_t *offset, struct error *err)
{
    const size_t most = END_RECORD_SIZE + COMMENT_MAX;
    const uint64_t start = job->input->size > most ? job->input->size - most : 0;
    size_t got = 0;
    const int result = input_read(job->input, start, job->out, most, &got, err);

    for (size_t end = got; !*found && end >= END_RECORD_SIZE; end--) {
        const uint8_t *record = job->out + end - END_RECORD_SIZE;

        *found = memcmp(record, "PK\5\6", 4) == 0 && field(record, 20, 2) <= got - end;
        *offset = field(record, 16, 4);
    }
    return result;
}

static bool is_clutter(struct bytes name)
{
    return bytes_ends_with(name, "/") || bytes_starts_with(name, "__MACOSX/") || bytes_ends_with(name, ".DS_Store");
}

static int list_entries(const struct input *input, uint64_t offset, struct directory *directory, struct error *err)
{
    for (;;) {
        uint8_t header[CENTRAL_HEADER_SIZE + ENTRY_NAME_MAX];
        size_t got = 0;
        const int result = input_read(input, offset, header, sizeof header, &got, err);

        if (result < 0 || got < CENTRAL_HEADER_SIZE || memcmp(header, "PK\1\2", 4) != 0)
            return result;
        const size_t name_size = field(header, 28, 2);
        const struct bytes name =
            bytes_of(header + CENTRAL_HEADER_SIZE, min_size(name_size, got - CENTRAL_HEADER_SIZE));
        offset += CENTRAL_HEADER_SIZE + name_size + field(header, 30, 2) + field(header, 32, 2);
        if (bytes_is(name, "xl/workbook.xml") || bytes_is(name, "META-INF/manifest.xml"))
            return error_set(err, -EBADMSG, "is a spreadsheet: save the sheet that holds the frame times as CSV");
        if (is_clutter(name))
            continue;
        if (directory->count == ENTRIES_MAX)
            return error_set(err, -EFBIG, "is a zip archive of over %d files: unpack the capture first", ENTRIES_MAX);
        struct entry *entry = &directory->entries[directory->count++];
        *entry = (struct entry){.header_offset = field(header, 42, 4),
                                .is_listed = true,
                                .size = field(header, 20, 4),
                                .crc = field(header, 16, 4)};
        text_clean(entry->name, sizeof entry->name, name);
    }
}

/* UINT32_MAX is what zip64 leaves in the size field, and also stands for a size that we were not told. */
static int copy_stored(struct unwrapping *job, uint32_t size, struct error *err)
{
    struct bytes chunk;
    int result = 0;

    if (size == UINT32_MAX)
        return error_set(err, -EBADMSG, "is a zip archive that does not give its file's size: unpack it first");
    job->end = job->offset + size;
    while (result == 0 && (result = unwrapping_read(job, &chunk, err)) == 0 && chunk.size > 0)
        result = unwrapping_write(job, chunk, err);
    if (job->offset < job->end)
        unwrapping_note_cut(job, "zip");
    return result;
}

static int extract(struct unwrapping *job, const struct entry *entry, struct error *err)
{
    uint8_t header[LOCAL_HEADER_SIZE];
    uint32_t crc = 0;
    size_t got = 0;
    int result = input_read(job->input, entry->header_offset, header, sizeof header, &got, err);

    if (result < 0)
        return result;
    if (got < sizeof header || memcmp(header, "PK\3\4", 4) != 0)
        return error_set(err, -EBADMSG, "is a damaged zip archive");
    const uint32_t flags = field(header, 6, 2);
    const uint32_t method = field(header, 8, 2);
    const uint32_t local_size = flags & FLAG_SIZES_FOLLOW ? UINT32_MAX : field(header, 18, 4);
    job->offset = entry->header_offset + sizeof header + field(header, 26, 2) + field(header, 28, 2);
    job->end = job->input->size;
    if (flags & FLAG_ENCRYPTED)
        return error_set(err, -EBADMSG, "is an encrypted zip archive: unpack it first");
    if (method == METHOD_STORED)
        return copy_stored(job, entry->is_listed ? entry->size : local_size, err);
    if (method != METHOD_DEFLATE)
        return error_set(err, -EBADMSG, "is a zip archive packed with method %u, not deflate: unpack it first", method);
    result = unwrapping_inflate(job, &crc, err);
    if (entry->is_listed && crc != entry->crc)
        unwrapping_note_damage(job, "zip", "wrong checksum");
    return result;
}

/* Leaves `job` as it found it. */
static int peek_for_capture(struct unwrapping *job, const struct entry *entry, bool *is_capture, struct error *err)
{
    job->head_only = true;
    int result = extract(job, entry, err);
    const size_t size = job->content.size < FORMAT_HEAD_MAX ? (size_t)job->content.size : FORMAT_HEAD_MAX;

    if (result == 0)
        result = spool_read(&job->content, 0, job->out, size, err);
    *is_capture = result == 0 && (wrapper_of(bytes_of(job->out, size)) || format_of(bytes_of(job->out, size)));
    spool_done(&job->content);
    job->damage.loss = LOSS_NONE;
    job->head_only = false;
    return result;
}

static int extract_only_capture(struct unwrapping *job, const struct directory *directory, struct error *err)
{
    const struct entry *chosen = NULL;

    for (size_t i = 0; i < directory->count; i++) {
        const struct entry *entry = &directory->entries[i];
        bool is_capture = directory->count == 1;
        const int result = is_capture ? 0 : peek_for_capture(job, entry, &is_capture, err);

        if (result < 0)
            return result;
        if (is_capture && chosen)
            return error_set(err, -EBADMSG, "holds several captures, such as %s and %s: unpack the one to analyse",
                             chosen->name, entry->name);
        if (is_capture)
            chosen = entry;
    }
    return chosen ? extract(job, chosen, err) : error_set(err, -EBADMSG, "is a zip archive without a capture in it");
}

static int unwrap_zip(struct unwrapping *job, struct error *err)
{
    struct directory directory = {0};
    uint64_t offset = 0;
    bool found = false;
    int result = find_directory(job, &found, &offset, err);

    if (result == 0 && found && offset != UINT32_MAX) {
        result = list_entries(job->input, offset, &directory, err);
        return result < 0 ? result : extract_only_capture(job, &directory, err);
    }
    if (result == 0)
        result = extract(job, &(struct entry){0}, err);
    if (!found)
        unwrapping_note_cut(job, "zip");
    return result;
}

const struct wrapper zip_wrapper = {.recognises = is_zip, .unwrap = unwrap_zip};
