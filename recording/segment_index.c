#include "recording/segment_index.h"

#include <errno.h>

#include "base/text.h"
#include "transport/store/database.h"

enum { APPLICATION_ID = 0x6a6b7263, LOG_BYTES = 256 * 1024 };

static const char *const migrations[] = {
    "PRAGMA application_id = 0x6a6b7263;"
    "CREATE TABLE segments (id INTEGER PRIMARY KEY, stream INTEGER, number INTEGER, start_ns INTEGER, end_ns INTEGER,"
    " start_wall_ns INTEGER, end_wall_ns INTEGER, size INTEGER, checksum INTEGER, device TEXT, pinned INTEGER,"
    " growing INTEGER);"
    "CREATE INDEX segments_by_position ON segments (device, stream, end_ns);"
    "CREATE INDEX segments_by_eviction ON segments (growing, pinned);"
    "CREATE TABLE pins (kind INTEGER, name TEXT, device TEXT, rule TEXT, from_stream INTEGER, from_ns INTEGER,"
    " to_stream INTEGER, to_ns INTEGER, from_wall_ns INTEGER, to_wall_ns INTEGER, open INTEGER, UNIQUE (kind, name));",

    "ALTER TABLE pins ADD COLUMN preface BLOB;",
};

static const struct database_kind index_kind = {
    "index.db", "jankd", APPLICATION_ID, migrations, ARRAY_LENGTH(migrations), salvage_every_table, NULL};

#define IN_STRETCH "device = ?1 AND (stream, end_ns) > (?2, ?3) AND stream <= ?4 AND (stream, start_ns) <= (?4, ?5)"
#define STRETCH_ARGUMENTS(device, stretch)                                                                             \
    (device), (stretch)->from.stream, (stretch)->from.time_ns, (stretch)->to.stream, (stretch)->to.time_ns

/* An index is its database. */
static struct database *database_of(struct segment_index *index)
{
    return (struct database *)index;
}

#define RUN(index, ...) database_run(database_of(index), __VA_ARGS__)
#define INTEGER(index, ...) database_integer(database_of(index), RUN(index, __VA_ARGS__), UNKNOWN)

static void relax(struct segment_index *index)
{
    RUN(index, "PRAGMA synchronous = NORMAL", "");
}

int segment_index_open(const char *folder, struct segment_index **opened, struct error *err)
{
    struct database *database = NULL;
    const int result = database_open(index_kind, folder, LOG_BYTES, &database, err);

    if (result < 0)
        return result;
    *opened = (struct segment_index *)database;
    relax(*opened);
    return 0;
}

bool segment_index_is_displaced(struct segment_index *index)
{
    return database_is_displaced(database_of(index));
}

int segment_index_peek(const char *folder, struct error *err)
{
    return database_peek(index_kind, folder, err);
}

void segment_index_close(struct segment_index *index)
{
    database_close(database_of(index));
}

int segment_index_check(struct segment_index *index, struct error *err)
{
    const int result = database_take_failure(database_of(index), err);
    struct error ignored;

    if (result != -EBADMSG)
        return result;
    if (database_repair(database_of(index), &ignored) < 0)
        return -EIO;
    relax(index);
    return result;
}

unsigned segment_index_take_set_aside(struct segment_index *index)
{
    return database_take_repairs(database_of(index)).count;
}

void segment_index_begin(struct segment_index *index)
{
    RUN(index, "BEGIN", "");
}

void segment_index_commit(struct segment_index *index)
{
    RUN(index, "COMMIT", "");
}

void segment_index_put(struct segment_index *index, const char *device, const struct segment *segment, bool is_pinned,
                       bool is_growing)
{
    RUN(index,
        "INSERT INTO segments VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT DO UPDATE SET"
        " start_ns = ?4, end_ns = ?5, start_wall_ns = ?6, end_wall_ns = ?7, size = ?8, checksum = ?9,"
        " pinned = pinned OR ?11, growing = ?12",
        "iiiiiiiiitii", segment->id, segment->stream, segment->number, segment->start_ns, segment->end_ns,
        segment->start_wall_ns, segment->end_wall_ns, segment->size, (int64_t)segment->checksum, device,
        (int64_t)is_pinned, (int64_t)is_growing);
}

void segment_index_remove(struct segment_index *index, int64_t id)
{
    RUN(index, "DELETE FROM segments WHERE id = ?", "i", id);
}

int64_t segment_index_size(struct segment_index *index, int64_t id)
{
    return INTEGER(index, "SELECT size FROM segments WHERE id = ?", "i", id);
}

bool segment_index_is_growing(struct segment_index *index, int64_t id)
{
    return INTEGER(index, "SELECT growing FROM segments WHERE id = ?", "i", id) > 0;
}

int64_t segment_index_after(struct segment_index *index, int64_t id)
{
    return INTEGER(index, "SELECT min(id) FROM segments WHERE id > ?", "i", id);
}

int64_t segment_index_highest_id(struct segment_index *index)
{
    return INTEGER(
        index, "SELECT max(id) FROM (SELECT max(id) AS id FROM segments UNION SELECT max(to_stream) FROM pins)", "");
}

int64_t segment_index_victim(struct segment_index *index, bool *is_pinned)
{
    sqlite3_stmt *row = RUN(index, "SELECT id, pinned FROM segments WHERE growing = 0 ORDER BY pinned, id LIMIT 1", "");

    *is_pinned = row && sqlite3_column_int(row, 1);
    return database_integer(database_of(index), row, UNKNOWN);
}

void segment_index_close_all(struct segment_index *index)
{
    RUN(index, "UPDATE segments SET growing = 0 WHERE growing = 1", "");
    RUN(index,
        "UPDATE pins SET (to_stream, to_ns, to_wall_ns) = (last.stream, last.end_ns, last.end_wall_ns)"
        " FROM (SELECT max(id), device, stream, end_ns, end_wall_ns FROM segments WHERE end_ns >= 0 GROUP BY device)"
        " AS last WHERE open AND last.device = pins.device AND (last.stream, last.end_ns) > (to_stream, to_ns)",
        "");
    RUN(index, "UPDATE pins SET open = 0 WHERE open", "");
}

void segment_index_put_pin(struct segment_index *index, const struct pin *pin)
{
    const struct stretch *stretch = &pin->stretch;

    segment_index_begin(index);
    RUN(index, "REPLACE INTO pins VALUES (?6, ?7, ?1, ?8, ?2, ?3, ?4, ?5, ?9, ?10, ?11, ?12)", "tiiiiittiiib",
        STRETCH_ARGUMENTS(pin->device, stretch), (int64_t)pin->kind, pin->id, pin->rule, stretch->from_wall_ns,
        stretch->to_wall_ns, (int64_t)pin->is_open, pin->preface);
    RUN(index, "DELETE FROM pins WHERE rowid <= (SELECT rowid FROM pins ORDER BY rowid DESC LIMIT 1 OFFSET ?)", "i",
        (int64_t)PINS_MAX);
    RUN(index, "UPDATE segments SET pinned = 1 WHERE NOT pinned AND " IN_STRETCH, "tiiii",
        STRETCH_ARGUMENTS(pin->device, stretch));
    segment_index_commit(index);
}

static int64_t column(sqlite3_stmt *row, int number)
{
    return sqlite3_column_int64(row, number);
}

static void read_pin(sqlite3_stmt *row, struct pin *pin)
{
    *pin = (struct pin){
        .kind = (enum pin_kind)column(row, 0),
        .stretch = {{column(row, 4), column(row, 5)}, {column(row, 6), column(row, 7)}, column(row, 8), column(row, 9)},
        .is_open = column(row, 10) != 0};
    text_clean(pin->id, sizeof pin->id, database_column(row, 1));
    text_clean(pin->device, sizeof pin->device, database_column(row, 2));
    text_clean(pin->rule, sizeof pin->rule, database_column(row, 3));
}

bool segment_index_get_pin(struct segment_index *index, enum pin_kind kind, const char *id, struct pin *pin,
                           struct buffer *preface)
{
    sqlite3_stmt *row = RUN(index, "SELECT * FROM pins WHERE kind = ? AND name = ?", "it", (int64_t)kind, id);

    if (row) {
        const struct bytes stored = database_column(row, 11);

        read_pin(row, pin);
        buffer_append(preface, stored.data, stored.size);
        pin->preface = buffer_bytes(preface);
    }
    database_finish(database_of(index));
    return row != NULL;
}

size_t segment_index_complete_id(struct segment_index *index, enum pin_kind kind, char id[PIN_ID_MAX])
{
    sqlite3_stmt *row = RUN(index, "SELECT count(*), name FROM pins WHERE kind = ?1 AND name BETWEEN ?2 AND ?2 || 'g'",
                            "it", (int64_t)kind, id);
    const size_t count = row ? (size_t)sqlite3_column_int(row, 0) : 0;

    if (count == 1)
        text_clean(id, PIN_ID_MAX, database_column(row, 1));
    database_finish(database_of(index));
    return count;
}

static struct segment read_segment(sqlite3_stmt *row)
{
    return (struct segment){column(row, 0), column(row, 1), column(row, 2), column(row, 3),          column(row, 4),
                            column(row, 5), column(row, 6), column(row, 7), (uint64_t)column(row, 8)};
}

size_t segment_index_within(struct segment_index *index, const char *device, const struct stretch *stretch,
                            int64_t after_id, struct segment *out, size_t most)
{
    size_t count = 0;

    for (sqlite3_stmt *row =
             RUN(index, "SELECT * FROM segments WHERE " IN_STRETCH " AND end_ns >= 0 AND id > ?6 ORDER BY id LIMIT ?7",
                 "tiiiiii", STRETCH_ARGUMENTS(device, stretch), after_id, (int64_t)most);
         row; row = database_next_row(database_of(index)))
        out[count++] = read_segment(row);
    return count;
}

bool segment_index_near(struct segment_index *index, const char *device, int64_t wall_ns, struct segment *segment)
{
    sqlite3_stmt *row = RUN(index,
                            "SELECT * FROM segments WHERE device = ?1 AND end_ns >= 0"
                            " ORDER BY iif(start_wall_ns <= ?2, -id, id) LIMIT 1",
                            "ti", device, wall_ns);

    if (row)
        *segment = read_segment(row);
    database_finish(database_of(index));
    return row != NULL;
}

/* No segment lasts an hour, which bounds the search for those of a pin. Within a stream, a segment's number less its
 * rank is the same for as long as none is missing. */
size_t segment_index_list(struct segment_index *index, const char *device, int64_t since_wall_ns, struct listed *out,
                          size_t most)
{
    static const char sql[] =
        "SELECT kind, name, device, rule, from_stream, from_ns, to_stream, to_ns, from_wall_ns, to_wall_ns, open,"
        " (SELECT total(size) FROM segments AS s WHERE s.device = pins.device"
        "  AND (stream, end_ns) > (from_stream, from_ns) AND (open OR (stream, start_ns) <= (to_stream, to_ns))"
        "  AND (stream, end_ns) < (iif(open, 1 << 62, to_stream), to_ns + 3600000000000))"
        " FROM (SELECT * FROM pins WHERE ?1 IN ('', device) AND (open OR to_wall_ns >= ?2)"
        "  ORDER BY from_wall_ns DESC LIMIT ?3) AS pins"
        " UNION ALL SELECT 0, '', device, '', stream, min(start_ns), stream, max(end_ns), min(start_wall_ns),"
        "  max(end_wall_ns), max(growing), total(size)"
        " FROM (SELECT *, number - row_number() OVER (PARTITION BY stream ORDER BY number) AS piece FROM segments"
        "  WHERE ?1 IN ('', device) AND end_ns >= 0) GROUP BY stream, piece HAVING max(end_wall_ns) >= ?2"
        " ORDER BY 9 DESC LIMIT ?3";
    size_t count = 0;

    for (sqlite3_stmt *row = RUN(index, sql, "tii", device ? device : "", since_wall_ns, (int64_t)most); row;
         row = database_next_row(database_of(index)), count++) {
        read_pin(row, &out[count].pin);
        out[count].bytes = column(row, 11);
    }
    return count;
}
