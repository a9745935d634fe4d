#include "unit/power/sweep.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "transport/store/database.h"
#include "unit/power/cached_disk.h"
#include "unit/support/folder.h"
#include "unit/support/unit.h"

enum { STEPS_MAX = 32, SEEN_MAX = 64, PATH_SIZE = 128 };

struct run {
    const struct workload *workload;
    char folder[FOLDER_PATH_MAX];
    char copy[FOLDER_PATH_MAX];
    void *opened;
    uint64_t seed;
    unsigned operations;
    unsigned cuts;

    unsigned done;                  /* Steps, of which opening is the first. */
    uint64_t states[STEPS_MAX + 1]; /* After each. */
    size_t seen_count;              /* What the cuts during this step left, without repeats. */
    uint64_t seen[SEEN_MAX];
};

static int64_t long_form(void)
{
    const char *text = getenv("JANKD_POWER_CUTS");
    int64_t cuts = 0;

    return text && bytes_to_integer(bytes_of_text(text), &cuts) ? cuts : 0;
}

static sqlite3_stmt *query(sqlite3 *sqlite, const char *sql)
{
    sqlite3_stmt *rows = NULL;

    assert_int_equal(sqlite3_prepare_v2(sqlite, sql, -1, &rows, NULL), SQLITE_OK);
    return rows;
}

static uint64_t digest_table(sqlite3 *sqlite, const char *name, uint64_t digest)
{
    char sql[64];

    text_format(sql, sizeof sql, "SELECT * FROM %s", name);
    sqlite3_stmt *rows = query(sqlite, sql);
    while (sqlite3_step(rows) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            digest = digest * 31 + bytes_hash(database_column(rows, i));
    }
    assert_int_equal(sqlite3_finalize(rows), SQLITE_OK);
    return digest;
}

/* The store's id is left out, as a cut during its making leads to another. Every message holds it. */
static uint64_t digest_file(const char *path)
{
    sqlite3 *sqlite = NULL;
    uint64_t digest = 0;

    assert_int_equal(sqlite3_open_v2(path, &sqlite, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    sqlite3_stmt *rows = query(sqlite, "PRAGMA integrity_check");
    assert_int_equal(sqlite3_step(rows), SQLITE_ROW);
    assert_string_equal((const char *)sqlite3_column_text(rows, 0), "ok");
    sqlite3_finalize(rows);
    rows = query(sqlite, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'store'");
    while (sqlite3_step(rows) == SQLITE_ROW)
        digest = digest_table(sqlite, (const char *)sqlite3_column_text(rows, 0), digest);
    sqlite3_finalize(rows);
    sqlite3_close(sqlite);
    return digest;
}

static void assert_not_set_aside(const struct run *run, const char *folder)
{
    char path[PATH_SIZE];

    text_format(path, sizeof path, "%s/%s.corrupt", folder, run->workload->file);
    if (access(path, F_OK) == 0)
        fail_msg("it was set aside in step %u, after %u operations", run->done, run->operations);
}

static uint64_t state_after(struct run *run, enum power_cut cut)
{
    char path[PATH_SIZE];

    disk_copy_after_cut(cut, &run->seed, run->copy);
    void *opened = run->workload->open(run->copy);
    if (!opened)
        fail_msg("it does not open in step %u, after %u operations", run->done, run->operations);
    assert_not_set_aside(run, run->copy);
    text_format(path, sizeof path, "%s/%s", run->copy, run->workload->file);
    const uint64_t state = digest_file(path);
    run->workload->close(opened);
    folder_empty(run->copy);
    run->cuts++;
    return state;
}

static void try_cut(struct run *run, enum power_cut cut)
{
    const uint64_t state = state_after(run, cut);

    for (size_t i = 0; i < run->seen_count; i++) {
        if (run->seen[i] == state)
            return;
    }
    assert_true(run->seen_count < SEEN_MAX);
    run->seen[run->seen_count++] = state;
}

static void cut_now(void *context)
{
    struct run *run = context;

    try_cut(run, run->operations++ % 3 == 0 || long_form() > 0 ? CUT_TEARS : CUT_SCRAMBLES);
    for (int64_t i = 0; i < long_form(); i++)
        try_cut(run, CUT_SCRAMBLES);
}

static void begin(struct run *run, const struct workload *workload, void (*changed)(void *))
{
    *run = (struct run){.workload = workload, .seed = 1};
    assert_true(workload->steps <= STEPS_MAX);
    folder_make_temporary(run->folder);
    folder_make_temporary(run->copy);
    disk_mount(run->folder, (struct disk_watcher){changed, run});
}

static void end(struct run *run)
{
    run->workload->close(run->opened);
    assert_not_set_aside(run, run->folder);
    disk_unmount();
    folder_remove(run->folder);
    folder_remove(run->copy);
}

static bool try_step(struct run *run, bool is_retry)
{
    const struct workload *workload = run->workload;

    if (run->done > 0)
        return workload->step(&run->opened, run->folder, run->done - 1, is_retry);
    run->opened = workload->create ? workload->create(run->folder) : workload->open(run->folder);
    return run->opened != NULL;
}

/* Judges the cuts that were made during the step, now that its outcome is known. */
static void finish_step(struct run *run)
{
    const unsigned step = run->done;
    const unsigned earliest = run->workload->syncs_commits && step > 0 ? step - 1 : 0;

    run->states[step] = state_after(run, CUT_KEEPS);
    assert_true(step == 0 || run->states[step] != run->states[step - 1]);
    if (run->workload->syncs_commits && state_after(run, CUT_LOSES) != run->states[step])
        fail_msg("step %u returned before it was synced", step);
    while (run->seen_count > 0) {
        const uint64_t seen = run->seen[--run->seen_count];
        unsigned match = earliest;

        while (match <= step && run->states[match] != seen)
            match++;
        if (match > step)
            fail_msg("a cut in step %u left neither it nor the one before", step);
    }
    run->done++;
}

void sweep_power_cuts(const struct workload *workload)
{
    struct run run;

    begin(&run, workload, cut_now);
    while (run.done <= workload->steps) {
        assert_true(try_step(&run, false));
        finish_step(&run);
    }
    workload->close(run.opened);
    run.opened = NULL;
    assert_int_equal(state_after(&run, CUT_LOSES), run.states[workload->steps]);
    assert_true(!workload->syncs_commits || (run.seen_count == 1 && run.seen[0] == run.states[workload->steps]));
    print_message("%s: %u operations, %u cuts\n", workload->file, run.operations, run.cuts);
    end(&run);
}

/* The new process publishes whatever it finds, although the old one may not have lived to sync it. */
static void restart(struct run *run)
{
    run->workload->close(run->opened);
    disk_arm(FAULT_NONE, 0);
    assert_non_null(run->opened = run->workload->open(run->folder));
    if (state_after(run, CUT_LOSES) != state_after(run, CUT_KEEPS))
        fail_msg("a restart in step %u shows a commit that a cut takes back", run->done);
}

/* False if the workload has fewer operations. */
static bool run_with_fault(const struct workload *workload, enum disk_fault fault, unsigned operations_before)
{
    struct run run;
    bool succeeded = true;

    begin(&run, workload, NULL);
    run.operations = operations_before;
    disk_arm(fault, operations_before);
    for (; run.done <= workload->steps; run.done++) {
        succeeded = try_step(&run, false);
        if (disk_has_faulted())
            break;
        assert_true(succeeded);
    }
    const bool has_faulted = disk_has_faulted();
    if (has_faulted && fault == FAULT_DEATH) {
        restart(&run);
    } else if (has_faulted) {
        assert_true(succeeded || try_step(&run, true));
        const uint64_t state = state_after(&run, CUT_KEEPS);
        assert_true(!workload->syncs_commits || state_after(&run, CUT_SCRAMBLES) == state);
    }
    disk_arm(FAULT_NONE, 0);
    end(&run);
    return has_faulted;
}

void sweep_faults(const struct workload *workload)
{
    static const enum disk_fault faults[] = {FAULT_FULL, FAULT_TORN, FAULT_DEATH};
    const unsigned at_each = long_form() > 0 ? ARRAY_LENGTH(faults) : 1; /* Else they take turns. */
    unsigned runs = 0;

    while (run_with_fault(workload, faults[runs % ARRAY_LENGTH(faults)], runs / at_each))
        runs++;
    print_message("%s: %u faults\n", workload->file, runs);
}
