/* The format is that of sqlite.org/fileformat2.html. */
#include "transport/store/damaged_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

enum { PAGE = STORE_PAGE_BYTES, FILE_HEADER_SIZE = 100, FIRST_TRUNK_AT = 32 };
enum { LOG_HEADER_SIZE = 32, LOG_SALTS_AT = 16, FRAME_HEADER_SIZE = 24, FRAME_SIZE = FRAME_HEADER_SIZE + PAGE };
enum { INDEX_INNER = 2, TABLE_INNER = 5, INDEX_LEAF = 10, TABLE_LEAF = 13 };
enum { DEPTH_MAX = 20, ROW_BYTES_MAX = 64 * 1024 * 1024 };

struct page_state {
    uint32_t frame; /* Its last committed one in the log, from 1; 0 if it is in the file. */
    uint8_t read_in_pass;
    bool is_free;
    bool is_bad;
};

struct damaged_file {
    int fd;
    int log_fd;
    uint32_t page_count;
    struct page_state *pages; /* By number, from 1. */
    uint8_t pass;
    uint64_t bad_pages;
    struct buffer payload;
};

struct reading {
    struct damaged_file *file;
    const struct old_tree *tree;
    struct old_row_sink sink;
    bool is_whole;
    bool is_searching; /* Among pages that may be any tree's. */
};

static uint32_t number_at(const uint8_t *data, size_t size)
{
    uint64_t number = 0;

    bytes_take_be(&(struct bytes){data, size}, size, &number);
    return (uint32_t)number;
}

static bool read_page(const struct damaged_file *file, uint64_t number, uint8_t page[PAGE])
{
    if (number == 0 || number > file->page_count)
        return false;
    const off_t frame = file->pages[number].frame;
    return (frame > 0 ? pread(file->log_fd, page, PAGE, LOG_HEADER_SIZE + frame * FRAME_SIZE - PAGE)
                      : pread(file->fd, page, PAGE, (off_t)(number - 1) * PAGE)) == PAGE;
}

static void add_to_checksum(uint32_t sums[2], const uint8_t *data, size_t size, bool is_big_endian)
{
    for (size_t word = 0; word < size / 4; word++) {
        const uint32_t value = number_at(data + 4 * word, 4);

        sums[word % 2] += (is_big_endian ? value : __builtin_bswap32(value)) + sums[1 - word % 2];
    }
}

/* The frames up to the last commit whose checksum holds. */
static uint32_t count_committed(int log_fd)
{
    uint8_t header[LOG_HEADER_SIZE];
    uint8_t frame[FRAME_SIZE];
    uint32_t sums[2] = {0, 0};
    uint32_t committed = 0;

    if (pread(log_fd, header, sizeof header, 0) != sizeof header)
        return 0;
    const bool is_big_endian = header[3] & 1;
    add_to_checksum(sums, header, LOG_HEADER_SIZE - sizeof sums, is_big_endian);
    for (uint32_t count = 0;
         pread(log_fd, frame, FRAME_SIZE, LOG_HEADER_SIZE + (off_t)count * FRAME_SIZE) == FRAME_SIZE;) {
        add_to_checksum(sums, frame, 8, is_big_endian);
        add_to_checksum(sums, frame + FRAME_HEADER_SIZE, PAGE, is_big_endian);
        if (memcmp(frame + 8, header + LOG_SALTS_AT, 8) != 0 || sums[0] != number_at(frame + 16, 4) ||
            sums[1] != number_at(frame + 20, 4))
            break;
        count++;
        committed = number_at(frame + 4, 4) != 0 ? count : committed;
    }
    return committed;
}

static void apply_log(struct damaged_file *file, uint32_t frames)
{
    uint8_t number[4];

    for (uint32_t frame = 0; frame < frames; frame++) {
        if (pread(file->log_fd, number, 4, LOG_HEADER_SIZE + (off_t)frame * FRAME_SIZE) == 4 &&
            number_at(number, 4) <= file->page_count)
            file->pages[number_at(number, 4)].frame = frame + 1;
    }
}

/* A free page keeps the rows that were deleted with it. */
static void mark_free_pages(struct damaged_file *file)
{
    uint8_t page[PAGE];

    if (!read_page(file, 1, page) || !bytes_starts_with(bytes_of(page, PAGE), "SQLite format 3"))
        return;
    for (uint32_t trunk = number_at(page + FIRST_TRUNK_AT, 4);
         read_page(file, trunk, page) && !file->pages[trunk].is_free && number_at(page + 4, 4) <= PAGE / 4 - 2;
         trunk = number_at(page, 4)) {
        file->pages[trunk].is_free = true;
        for (size_t i = 0; i < number_at(page + 4, 4); i++) {
            if (number_at(page + 8 + 4 * i, 4) <= file->page_count)
                file->pages[number_at(page + 8 + 4 * i, 4)].is_free = true;
        }
    }
}

struct damaged_file *damaged_file_open(const char *path)
{
    struct damaged_file *file = calloc(1, sizeof *file);
    char log_path[PATH_MAX];
    struct stat status;

    if (!file)
        return NULL;
    snprintf(log_path, sizeof log_path, "%s-wal", path);
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    file->log_fd = open(log_path, O_RDONLY | O_CLOEXEC);
    file->payload.limit = ROW_BYTES_MAX;
    const uint32_t frames = count_committed(file->log_fd);
    /* Each page beyond the file's end has a frame, or is free. */
    file->page_count =
        (uint32_t)min_i64((fstat(file->fd, &status) == 0 ? status.st_size / PAGE : 0) + 2 * (int64_t)frames, INT32_MAX);
    if (!(file->pages = calloc((size_t)file->page_count + 1, sizeof *file->pages))) {
        damaged_file_close(file);
        return NULL;
    }
    apply_log(file, frames);
    mark_free_pages(file);
    return file;
}

void damaged_file_close(struct damaged_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->log_fd >= 0)
        close(file->log_fd);
    buffer_done(&file->payload);
    free(file->pages);
    free(file);
}

uint64_t damaged_file_bad_pages(const struct damaged_file *file)
{
    return file->bad_pages;
}

static bool take_varint(struct bytes *cursor, uint64_t *value)
{
    enum { LONGEST = 9 };
    uint64_t byte = 0x80;

    *value = 0;
    for (size_t size = 1; size <= LONGEST && byte >= 0x80; size++) {
        if (!bytes_take_be(cursor, 1, &byte))
            return false;
        *value = size == LONGEST ? *value << 8 | byte : *value << 7 | (byte & 0x7f);
    }
    return true;
}

static bool take_value(struct bytes *body, uint64_t serial_type, struct old_value *value)
{
    enum { REAL = 7, ZERO = 8, ONE = 9, FIRST_BLOB = 12 };
    static const uint8_t sizes[] = {0, 1, 2, 3, 4, 6, 8, 8};
    uint64_t bits = 0;

    *value = (struct old_value){.type = SQLITE_INTEGER, .number = serial_type == ONE};
    if (serial_type >= FIRST_BLOB) {
        value->type = serial_type % 2 ? SQLITE_TEXT : SQLITE_BLOB;
        return bytes_take(body, (serial_type - FIRST_BLOB) / 2, &value->bytes);
    }
    if (serial_type == 0 || serial_type == REAL)
        value->type = serial_type == 0 ? SQLITE_NULL : SQLITE_FLOAT;
    if (serial_type == 0 || serial_type >= ZERO)
        return serial_type <= ONE;
    const uint64_t sign = UINT64_C(1) << (8 * sizes[serial_type] - 1);
    const bool is_there = bytes_take_be(body, sizes[serial_type], &bits);
    value->number = (int64_t)((bits ^ sign) - sign);
    return is_there;
}

static bool parse_record(struct bytes record, struct old_row *row)
{
    struct bytes header = record;
    uint64_t header_size = 0;
    uint64_t serial_type = 0;

    if (!take_varint(&header, &header_size) || !bytes_take(&record, header_size, &header) ||
        !take_varint(&header, &header_size))
        return false;
    for (row->count = 0; header.size > 0; row->count++) {
        if (row->count == OLD_COLUMNS_MAX || !take_varint(&header, &serial_type) ||
            !take_value(&record, serial_type, &row->values[row->count]))
            return false;
    }
    return record.size == 0;
}

/* A row from before a column was added is short. Away from its tree, only a full one can be told from another's. */
static bool fits_tree(const struct reading *reading, struct old_row *row)
{
    const char *types = reading->tree->types;

    if (row->count == 0 || row->count > strlen(types) || (reading->is_searching && row->count != strlen(types)))
        return false;
    for (size_t i = 0; i < row->count; i++) {
        static const char letters[] = {
            [SQLITE_INTEGER] = 'i', [SQLITE_FLOAT] = 'i', [SQLITE_TEXT] = 't', [SQLITE_BLOB] = 'b'};
        const int type = row->values[i].type;

        if (type != SQLITE_NULL && letters[type] != types[i] && !(type == SQLITE_BLOB && types[i] == 't'))
            return false;
        if (types[i] == 'k')
            row->values[i] = (struct old_value){.type = SQLITE_INTEGER, .number = row->rowid};
    }
    return true;
}

/* What does not fit the cell follows on a chain of pages. */
static bool gather_payload(const struct reading *reading, struct bytes cell, uint64_t size)
{
    enum { LEAST = (PAGE - 12) * 32 / 255 - 23, ON_EACH = PAGE - 4 };
    const uint64_t most = reading->tree->has_rowids ? PAGE - 35 : (PAGE - 12) * 64 / 255 - 23;
    const uint64_t rest = size <= most ? size : LEAST + (size - LEAST) % ON_EACH;
    struct buffer *payload = &reading->file->payload;
    struct bytes local;
    uint8_t page[PAGE];
    uint64_t next = 0;

    buffer_clear(payload);
    if (size / PAGE > reading->file->page_count || !bytes_take(&cell, rest <= most ? rest : LEAST, &local) ||
        !buffer_append(payload, local.data, local.size) || (local.size < size && !bytes_take_be(&cell, 4, &next)))
        return false;
    for (; payload->size < size; next = number_at(page, 4)) {
        if (!read_page(reading->file, next, page) ||
            !buffer_append(payload, page + 4, (size_t)min_i64((int64_t)(size - payload->size), ON_EACH)))
            return false;
    }
    return next == 0;
}

static bool take_row(const struct reading *reading, struct bytes cell)
{
    struct old_row row = {0};
    uint64_t size = 0;
    uint64_t rowid = 0;

    if (!take_varint(&cell, &size) || (reading->tree->has_rowids && !take_varint(&cell, &rowid)))
        return false;
    row.rowid = (int64_t)rowid;
    if (!gather_payload(reading, cell, size) || !parse_record(buffer_bytes(&reading->file->payload), &row) ||
        !fits_tree(reading, &row))
        return false;
    reading->sink.take(reading->sink.context, &row);
    return true;
}

static void note_bad(struct reading *reading, uint64_t number)
{
    struct damaged_file *file = reading->file;
    struct page_state *state = &file->pages[number <= file->page_count ? number : 0];

    if (reading->is_searching)
        return;
    reading->is_whole = false;
    file->bad_pages += !state->is_bad;
    state->is_bad = state != file->pages;
}

/* While searching, it leaves the pages below to the search. */
static void read_node(struct reading *reading, uint64_t number, unsigned depth) /* NOLINT(misc-no-recursion) */
{
    struct damaged_file *file = reading->file;
    const bool has_rowids = reading->tree->has_rowids;
    uint8_t page[PAGE];
    const uint8_t *header = page + (number == 1 ? FILE_HEADER_SIZE : 0);
    const bool is_read =
        depth < DEPTH_MAX && read_page(file, number, page) && file->pages[number].read_in_pass != file->pass;
    const bool is_inner = is_read && header[0] == (has_rowids ? TABLE_INNER : INDEX_INNER);

    if (!is_inner && !(is_read && header[0] == (has_rowids ? TABLE_LEAF : INDEX_LEAF))) {
        note_bad(reading, number);
        return;
    }
    file->pages[number].read_in_pass = file->pass;
    const uint8_t *pointer = header + (is_inner ? 12 : 8);
    for (uint32_t left = number_at(header + 3, 2); left > 0 && pointer + 2 <= page + PAGE; left--, pointer += 2) {
        struct bytes cell = bytes_of(page, PAGE);
        uint64_t child = 0;
        const bool is_placed = bytes_skip(&cell, number_at(pointer, 2)) && cell.data > pointer &&
                               (!is_inner || bytes_take_be(&cell, 4, &child));

        if (is_placed && is_inner && !reading->is_searching)
            read_node(reading, child, depth + 1);
        if (!is_placed || (!(is_inner && has_rowids) && !take_row(reading, cell)))
            note_bad(reading, number);
    }
    if (is_inner && !reading->is_searching)
        read_node(reading, number_at(header + 8, 4), depth + 1);
}

bool damaged_file_read(struct damaged_file *file, const struct old_tree *tree, struct old_row_sink sink)
{
    struct reading reading = {file, tree, sink, .is_whole = true};

    file->pass++;
    read_node(&reading, (uint64_t)tree->root_page, 0);
    reading.is_searching = !reading.is_whole;
    for (uint32_t number = 1; reading.is_searching && number <= file->page_count; number++) {
        if (!file->pages[number].is_free)
            read_node(&reading, number, 0);
    }
    return reading.is_whole;
}
