/* The recordings on disk: files in `recordings/` of the state folder, under a quota and a floor of free space. Nothing
 * fails after archive_open(): trouble is logged and counted in the rack's status, and the bytes are not kept. */
#pragma once
#include "agent/config/recording_keys.h"
#include "agent/recordings/index.h"

/* A file counts against the quota as whole units. Their number is a second quota, which keeps the index quick. */
enum { ARCHIVE_FILE_UNIT = 4096, ARCHIVE_FILES_MAX = 50000 };

struct archive_counter {
    void (*count)(void *context, enum loss loss, uint64_t count);
    void *context;
};

struct archive;

/* Brings the index in line with the files. Fails only for an index of a newer version, or for want of memory: a rack
 * that cannot record still alerts. */
MUST_CHECK int archive_open(const char *state_dir, const struct recording_settings *settings,
                            struct archive_counter counter, struct archive **opened, struct error *err);
void archive_close(struct archive *archive);

void archive_set_limits(struct archive *archive, const struct recording_settings *settings);

/* NULL, with archive_problem() saying why, while it cannot be opened. Call archive_check() after using it. */
struct index *archive_index(struct archive *archive);
void archive_check(struct archive *archive);

/* Why the last write was not made; empty if it was. */
const char *archive_problem(const struct archive *archive);
void archive_count(struct archive *archive, enum loss loss, uint64_t count);

/* For a segment or a stream. */
int64_t archive_new_id(struct archive *archive);

/* Deletes what must go so that `bytes` more may be written. False if they may not. */
bool archive_make_room(struct archive *archive, int64_t bytes);

/* Appends to the file of a segment that has `offset` bytes so far. -ENOENT if that is gone. */
MUST_CHECK int archive_write(struct archive *archive, int64_t id, int64_t offset, struct bytes content);
bool archive_holds(const struct archive *archive, int64_t id);

/* Returns how many bytes it read, or a negative errno. */
int64_t archive_read(const struct archive *archive, int64_t id, int64_t offset, uint8_t *out, size_t size);

/* `daily_writes`, as an allowance that fills steadily, up to one day's worth. */
bool archive_allows_alerts(struct archive *archive, int64_t now_mono_ns);
void archive_charge_alerts(struct archive *archive, int64_t bytes);
