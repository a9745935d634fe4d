/* Carries the rows of a damaged file into a new one that has the same tables. */
#pragma once
#include "transport/store/damaged_file.h"

/* The damaged file is kept, so the disk may lack room for a second of its size. Each of these is tried in turn. */
enum salvage_extent { SALVAGE_ALL, SALVAGE_ESSENTIALS, SALVAGE_NOTHING, SALVAGE_EXTENTS };

struct salvage {
    sqlite3 *draft; /* The new file, in a transaction. */
    struct damaged_file *old;
    enum salvage_extent extent;
    int failure; /* SQLite's code for the first write that failed, or 0. */
};

/* These two take the name of a table or an index, and give whether it was whole. */
bool salvage_read(struct salvage *salvage, const char *name, struct old_row_sink sink);

/* `wants` may be NULL. A row that is there already, or that breaks a constraint, is passed over. */
bool salvage_copy(struct salvage *salvage, const char *table, bool (*wants)(void *context, const struct old_row *row),
                  void *context);

/* For a file whose tables need no mending, and are all essential. */
void salvage_every_table(struct salvage *salvage, void *unused);

/* Runs SQL, formatted by SQLite's rules, on the draft. Gives the first column of the first row, or 0. */
int64_t salvage_run(struct salvage *salvage, const char *format, ...);

/* Notes SQLite's `code` if it is a failure. */
void salvage_check(struct salvage *salvage, int code);

/* A large file takes a Pi minutes. Every salvage in this process calls `show_life` many times a second. */
void salvage_set_heartbeat(void (*show_life)(void));
