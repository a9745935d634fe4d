/* What cost users the most time. A rack adds up its history in one, and jankctl the racks' answers. */
#pragma once
#include "base/buffer.h"
#include "base/table.h"
#include "model/bounds.h"
#include "model/run_label.h"
#include "model/status.h"

/* The numbers are those of the schema's TopBy. */
enum rank_by { RANK_BY_CAUSE, RANK_BY_SCREEN, RANK_BY_APP, RANK_BY_MODEL, RANK_BY_VERSION, RANK_BY_COUNT };
#define RANK_BY_NAMES "cause|screen|app|model|version"

enum rank_part { PART_APP, PART_SCREEN, PART_CAUSE, PART_CULPRIT, PART_MODEL, PART_VERSION, PART_COUNT };
enum { RANK_TEXT_MAX = 128 };

extern const char *const rank_part_names[PART_COUNT];

bool rank_by_shows(enum rank_by by, enum rank_part part);

/* The recording that shows the most of a row. */
struct example {
    bool is_run; /* Else an alert. */
    char id[RUN_ID_MAX];
    char rack[RACK_NAME_MAX];
    int64_t lost_ns;
};

struct ranked_row {
    char parts[PART_COUNT][RANK_TEXT_MAX]; /* Empty if unknown, or not told apart. */
    uint64_t frames;
    int64_t lost_ns;

    /* Of the racks whose history covers as long a time before: what was lost then, and now. */
    bool has_earlier;
    int64_t earlier_lost_ns;
    int64_t comparable_lost_ns;

    int64_t first_ms;                  /* UNKNOWN until it is told. */
    char first_version[RANK_TEXT_MAX]; /* The first that is known. */
    int64_t first_version_ms;
    struct buffer phones; /* Sorted digests, each a uint32_t. */
    size_t model_count;
    bool has_more_models;
    char models[RANKED_MODELS_MAX][STATUS_NAME_MAX];
    struct example example; /* Its id is empty if there is none. */
};

struct ranking {
    enum rank_by by;
    int64_t from_ms;         /* Where the span that it covers begins; UNKNOWN until it is told, as is the next. */
    int64_t history_from_ms; /* Where all that is known begins. */
    uint64_t other_frames;   /* What found no row. */
    int64_t other_lost_ns;
    struct table *table;
    size_t count;
    struct ranked_row *sorted[RANKED_ROWS_MAX]; /* After ranking_sort(), the costliest first. */
};

/* NULL when out of memory. */
struct ranking *ranking_new(enum rank_by by);
void ranking_free(struct ranking *ranking);

/* `parts` may hold NULL, and need not be clean. NULL if there is no such row. */
struct ranked_row *ranking_find(const struct ranking *ranking, const char *const parts[PART_COUNT]);

/* Adds to a row, for which the cheapest may make way. NULL if it went to the rest instead. */
struct ranked_row *ranking_add(struct ranking *ranking, const char *const parts[PART_COUNT], uint64_t frames,
                               int64_t lost_ns);

void ranked_row_add_earlier(struct ranked_row *row, int64_t earlier_lost_ns, int64_t lost_ns);
void ranked_row_add_first(struct ranked_row *row, int64_t first_ms, const char *version);
void ranked_row_add_phone(struct ranked_row *row, uint32_t digest);
void ranked_row_add_model(struct ranked_row *row, const char *model);
size_t ranked_row_phones(const struct ranked_row *row);

void ranking_sort(struct ranking *ranking);

/* "new", "growing", "steady" or "falling"; NULL where the history does not reach back far enough to tell. */
const char *ranked_row_course(const struct ranking *ranking, const struct ranked_row *row);
