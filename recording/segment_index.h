/* The SQLite index of the segments on disk, and of the stretches that alerts and runs have pinned. The segments' rows
 * can be made again from their files, so commits are not synced. A call that fails reads as "nothing there", and shows
 * in segment_index_check(). */
#pragma once
#include "base/error.h"
#include "model/status.h"
#include "recording/segment.h"

enum { PIN_ID_MAX = 64 };

/* The numbers are stored, and are `PinKind` of jankd.proto. */
enum pin_kind { PIN_ALERT = 1, PIN_RUN, PIN_RECORD };

struct pin {
    enum pin_kind kind;
    char id[PIN_ID_MAX];
    char device[DEVICE_ID_MAX];
    char rule[STATUS_WORD_MAX]; /* Of an alert. */
    struct stretch stretch;
    bool is_open;         /* Its end is yet to come. */
    struct bytes preface; /* Of a run that has ended; borrowed. */
};

struct segment_index;

MUST_CHECK int segment_index_open(const char *folder, struct segment_index **opened, struct error *err);
void segment_index_close(struct segment_index *index);

/* As database_is_displaced() and database_peek(). */
bool segment_index_is_displaced(struct segment_index *index);
MUST_CHECK int segment_index_peek(const char *folder, struct error *err);

/* The first failure since the last call. After -EBADMSG the index has begun anew, empty. */
MUST_CHECK int segment_index_check(struct segment_index *index, struct error *err);

/* How often it has begun anew since the last call, at its opening too. */
unsigned segment_index_take_set_aside(struct segment_index *index);

/* What is put between these two shares one commit. */
void segment_index_begin(struct segment_index *index);
void segment_index_commit(struct segment_index *index);

/* One that is `growing` is never a victim. It stays pinned if it was. */
void segment_index_put(struct segment_index *index, const char *device, const struct segment *segment, bool is_pinned,
                       bool is_growing);
void segment_index_remove(struct segment_index *index, int64_t id);
int64_t segment_index_size(struct segment_index *index, int64_t id); /* UNKNOWN if there is none. */
bool segment_index_is_growing(struct segment_index *index, int64_t id);
int64_t segment_index_after(struct segment_index *index, int64_t id);
int64_t segment_index_highest_id(struct segment_index *index);

/* The oldest segment that is not pinned, else the oldest that is; UNKNOWN if there is none. */
int64_t segment_index_victim(struct segment_index *index, bool *is_pinned);

/* Ends what the last run of jankd left growing or open. */
void segment_index_close_all(struct segment_index *index);

/* Also pins the segments of its stretch. */
void segment_index_put_pin(struct segment_index *index, const struct pin *pin);

/* How many pins have an id of hex digits that begins so. If it is one, `id` becomes the whole of it. */
size_t segment_index_complete_id(struct segment_index *index, enum pin_kind kind, char id[PIN_ID_MAX]);

/* The pin's preface is put in `preface`. */
bool segment_index_get_pin(struct segment_index *index, enum pin_kind kind, const char *id, struct pin *pin,
                           struct buffer *preface);

/* Up to `most` segments that reach into the stretch, in order, from after `after_id`. Returns how many. */
size_t segment_index_within(struct segment_index *index, const char *device, const struct stretch *stretch,
                            int64_t after_id, struct segment *out, size_t most);

/* The newest segment that began by `wall_ns`, else the oldest. */
bool segment_index_near(struct segment_index *index, const char *device, int64_t wall_ns, struct segment *segment);

/* One line of a listing: a pin, or with kind 0 an unbroken row of segments. */
struct listed {
    struct pin pin;
    int64_t bytes;
};

/* The newest first, of `device` or with NULL of all, that end after `since_wall_ns`. */
size_t segment_index_list(struct segment_index *index, const char *device, int64_t since_wall_ns, struct listed *out,
                          size_t most);
