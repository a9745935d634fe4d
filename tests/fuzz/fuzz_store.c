/* Any bytes as a damaged store, and from a log's magic number on as its log. No repair may fail. */
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "transport/store/database.h"
#include "transport/store/outbox_salvage.h"

static void write_file(const char *path, struct bytes content)
{
    FILE *file = fopen(path, "we");

    fwrite(content.data, 1, content.size, file);
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct buffer no_batch;
    static const struct losses no_losses;
    const struct database_kind kind = rack_store_kind();
    const uint8_t *log = size > 0 ? memmem(data, size, "\x37\x7f\x06", 3) : NULL;
    struct salvage salvage = {.extent = (enum salvage_extent)(size % SALVAGE_EXTENTS)};
    char path[64];
    char log_path[64];

    text_format(path, sizeof path, "/dev/shm/jankd-fuzz-%d", (int)getpid());
    text_format(log_path, sizeof log_path, "%s-wal", path);
    write_file(path, bytes_of(data, log ? (size_t)(log - data) : size));
    write_file(log_path, log ? bytes_of(log, size - (size_t)(log - data)) : bytes_of("", 0));
    salvage.old = damaged_file_open(path);
    sqlite3_open(":memory:", &salvage.draft);
    salvage_run(&salvage, "PRAGMA page_size = %d", STORE_PAGE_BYTES);
    for (size_t i = 0; i < kind.migration_count; i++)
        sqlite3_exec(salvage.draft, kind.migrations[i], NULL, NULL, NULL);
    outbox_salvage(&salvage, &(struct outbox_memory){&no_batch, &no_losses});
    assert(salvage.failure == SQLITE_OK); /* Or the repair would fail at every start. */
    assert(
        !salvage_run(&salvage, "SELECT count(*) FROM messages JOIN streams s ON s.id = stream WHERE seq > last_seq"));
    sqlite3_close(salvage.draft);
    damaged_file_close(salvage.old);
    unlink(path);
    unlink(log_path);
    return 0;
}
