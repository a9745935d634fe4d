/* The recordings on disk: files in `recordings/` of the state folder, under a quota and a floor of free space. Nothing
 * fails after segment_store_open(): trouble is logged and counted in the rack's status, and the bytes are not kept. */
#pragma once
#include "base/setting.h"
#include "recording/segment_index.h"

#define RECORDINGS_FOLDER "recordings" /* In the state folder. */

/* What goes to disk unasked. All but `off` also keep what a run, a pull or `jankctl record` asks for. */
enum record_choice { RECORD_ALWAYS, RECORD_ALERTS, RECORD_RUNS, RECORD_OFF };

struct recording_settings {
    enum record_choice choice;
    int64_t history_ns;
    int64_t history_bytes;
    int64_t quota_bytes;
    int64_t min_free_bytes;
    int64_t daily_bytes; /* UNKNOWN for no limit. */
};

extern const struct setting_table recording_keys;

struct segment_store_counter {
    void (*count)(void *context, enum loss loss, uint64_t count);
    void *context;
};

struct segment_store;

/* Brings the index in line with the files. Fails only for an index of a newer version, or for want of memory: a rack
 * that cannot record still alerts. */
MUST_CHECK int segment_store_open(const char *state_dir, const struct recording_settings *settings,
                                  struct segment_store_counter counter, struct segment_store **opened,
                                  struct error *err);
void segment_store_close(struct segment_store *store);

/* If its folder was deleted or replaced, goes on in the one that has that name now. */
void segment_store_keep_in_place(struct segment_store *store);

/* Fails where segment_store_open() would, and changes nothing. */
MUST_CHECK int segment_store_peek(const char *state_dir, struct error *err);

void segment_store_set_limits(struct segment_store *store, const struct recording_settings *settings);

/* NULL, with segment_store_problem() saying why, while it cannot be opened. Call segment_store_check() after using it.
 */
struct segment_index *segment_store_index(struct segment_store *store);
void segment_store_check(struct segment_store *store);

/* Why the last write was not made; empty if it was. */
const char *segment_store_problem(const struct segment_store *store);
void segment_store_count(struct segment_store *store, enum loss loss, uint64_t count);

/* For a segment or a stream. */
int64_t segment_store_new_id(struct segment_store *store);

/* Deletes what must go so that `bytes` more may be written. False if they may not. */
bool segment_store_make_room(struct segment_store *store, int64_t bytes);

/* Appends to the file of a segment that has `offset` bytes so far. -ENOENT if that is gone. */
MUST_CHECK int segment_store_write(struct segment_store *store, int64_t id, int64_t offset, struct bytes content);
bool segment_store_holds(const struct segment_store *store, int64_t id);

/* Returns how many bytes it read, or a negative errno. */
int64_t segment_store_read(const struct segment_store *store, int64_t id, int64_t offset, uint8_t *out, size_t size);

/* `daily_writes`, as an allowance that fills steadily, up to one day's worth. */
bool segment_store_allows_alerts(struct segment_store *store, int64_t now_mono_ns);
void segment_store_charge_alerts(struct segment_store *store, int64_t bytes);
