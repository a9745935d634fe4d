/* Reads the rows of a damaged SQLite file from its pages, and from its log's. SQLite itself reaches nothing behind a
 * bad header or a bad inner page, and Debian's build lacks the recovery extension. */
#pragma once
#include <sqlite3.h>

#include "base/bytes.h"

enum { STORE_PAGE_BYTES = 1024 }; /* A commit rewrites half a dozen pages for one message of a few hundred bytes. */
enum { OLD_COLUMNS_MAX = 16 };

struct old_row {
    int64_t rowid;
    size_t count;
    struct old_value {
        int type;       /* SQLITE_INTEGER and so on. */
        int64_t number; /* For SQLITE_FLOAT, the bits of the double. */
        struct bytes bytes;
    } values[OLD_COLUMNS_MAX];
};

/* A table or an index. `types` has a letter for each stored column: i, t or b as for database_run(), or k for an
 * INTEGER PRIMARY KEY, which is given the rowid. */
struct old_tree {
    int64_t root_page;
    bool has_rowids;
    char types[OLD_COLUMNS_MAX + 1];
};

struct old_row_sink {
    void (*take)(void *context, const struct old_row *row);
    void *context;
};

struct damaged_file;

/* A file that cannot be opened has no rows. NULL when out of memory. */
struct damaged_file *damaged_file_open(const char *path);
void damaged_file_close(struct damaged_file *file);

/* Gives the tree's rows, and whether they are all. If a page is bad, they are followed by the rows of like types on
 * every page that is not known to be free. */
bool damaged_file_read(struct damaged_file *file, const struct old_tree *tree, struct old_row_sink sink);

/* How many of the pages that those trees needed were bad. */
uint64_t damaged_file_bad_pages(const struct damaged_file *file);
