/* The store, a migration and the recordings' index, on a disk that loses what was not synced. */
#include "base/text.h"
#include "recording/segment_index.h"
#include "transport/store/database.h"
#include "unit/fleet/store_fixture.h"
#include "unit/power/sweep.h"
#include "unit/support/unit.h"

enum { STORE_STEPS = 8, SUMMARIES_A_STEP = 6, RESTART_STEP = 3, SMALL_QUOTA = 24 * 1024 };

static struct error err;

static void *open_store(const char *folder)
{
    struct outbox *outbox = NULL;

    return outbox_open(folder, STORE_QUOTA, &outbox, &err) == 0 ? outbox : NULL;
}

static void close_store(void *outbox)
{
    outbox_close(outbox);
}

/* Summaries, of which the broker takes half; an alert that fires or resolves; a phone's state; the rack's config. */
static void change_store(struct store *store, unsigned step)
{
    store_add(store, "a", TOPIC_SUMMARY, step, SUMMARIES_A_STEP);
    for (uint64_t seq = 1; seq <= step * SUMMARIES_A_STEP / 2; seq++)
        outbox_mark_sent(store->outbox, "a", TOPIC_SUMMARY, seq);
    store_add(store, "b", TOPIC_ALERT, step, 1);
    if (step % 2 == 0)
        outbox_keep(store->outbox, KEPT_FIRING, "b", "id", bytes_of_text("firing"));
    else
        outbox_discard(store->outbox, KEPT_FIRING, "b", "id");
    outbox_keep(store->outbox, KEPT_STATE, "a", "", bytes_of(&step, sizeof step));
    outbox_keep(store->outbox, KEPT_VALUE, THE_RACK, "config", bytes_of(&step, sizeof step));
    if (step == RESTART_STEP + 1) {
        outbox_forget(store->outbox, "b");
        outbox_set_quota(store->outbox, SMALL_QUOTA);
    }
}

static bool step_store(void **outbox, const char *folder, unsigned step, bool is_retry)
{
    if (step == RESTART_STEP && !is_retry) {
        outbox_close(*outbox);
        *outbox = NULL;
    }
    const bool is_new = !is_retry || !*outbox;
    if (!*outbox && !(*outbox = open_store(folder)))
        return false;
    struct store store = {.outbox = *outbox};
    if (is_new)
        change_store(&store, step);
    const bool succeeded = outbox_commit(*outbox, (struct outbox_observer){0}, &err) == 0;

    /* A number can be read, and so published, only after its commit. */
    assert_int_equal(outbox_last_seq(*outbox, "a", TOPIC_SUMMARY), (step + succeeded) * SUMMARIES_A_STEP);
    assert_int_equal(store_first(&store, "b", TOPIC_ALERT, step + 1, true), succeeded ? step + 1 : 0);
    assert_true(step + succeeded < STORE_STEPS || store_loss(&store, "summaries_dropped") > 0);
    return succeeded;
}

static const struct workload store = {"jankd.db", STORE_STEPS, true, open_store, close_store, step_store, NULL};

/* The store has had no second migration yet, so this one stands in. It must not run twice, nor by half. */
static const char *const migrations[] = {
    "PRAGMA application_id = 1; CREATE TABLE old (number INTEGER, filling BLOB)",
    "CREATE TABLE new (number INTEGER, filling BLOB); INSERT INTO new SELECT number + 1, filling FROM old;"
    "DROP TABLE old",
};

static struct database *open_version(const char *folder, size_t version)
{
    struct database *database = NULL;
    const struct database_kind kind = {"migrated.db", "test", 1, migrations, version, salvage_every_table, NULL};

    return database_open(kind, folder, STORE_QUOTA, &database, &err) == 0 ? database : NULL;
}

static void close_database(void *database)
{
    database_close(database);
}

static void *open_newest(const char *folder)
{
    return open_version(folder, ARRAY_LENGTH(migrations));
}

static void *open_oldest(const char *folder)
{
    return open_version(folder, 1);
}

static bool step_migration(void **database, const char *folder, unsigned step, bool is_retry)
{
    if (step == 1 && !is_retry) {
        database_close(*database);
        *database = NULL;
    }
    if (!*database && !(*database = open_newest(folder)))
        return false;
    database_run(*database,
                 step == 0 ? "INSERT INTO old VALUES (1, zeroblob(4000))" : "INSERT INTO new VALUES (3, NULL)", "");
    return database_take_failure(*database, &err) == 0;
}

static const struct workload migration = {"migrated.db",  2,          true, open_newest, close_database,
                                          step_migration, open_oldest};

static void *open_index(const char *folder)
{
    struct segment_index *index = NULL;

    return segment_index_open(folder, &index, &err) == 0 ? index : NULL;
}

static void close_index(void *index)
{
    segment_index_close(index);
}

static bool step_index(void **index, const char *folder, unsigned step, bool is_retry)
{
    const int64_t id = step / 3 + 1;
    struct pin pin = {.kind = PIN_ALERT, .device = "a", .stretch = {{1, id * 10}, {1, id * 10 + 5}, 0, 0}};

    (void)folder, (void)is_retry;
    text_format(pin.id, sizeof pin.id, "%u", step);
    if (step % 3 == 0)
        segment_index_put(*index, "a", &(struct segment){id, 1, id, id * 10, id * 10 + 10, .size = 100}, false, false);
    else if (step % 3 == 1)
        segment_index_put_pin(*index, &pin);
    else
        segment_index_remove(*index, id);
    return segment_index_check(*index, &err) == 0;
}

static const struct workload recordings_index = {"index.db", 5, false, open_index, close_index, step_index, NULL};

static void a_cut_at_any_operation_leaves_whole_commits(void **workload)
{
    sweep_power_cuts(*workload);
}

static void a_fault_at_any_operation_neither_loses_nor_repeats(void **workload)
{
    sweep_faults(*workload);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_cut_at_any_operation_leaves_whole_commits, (void *)&store),
        cmocka_unit_test_prestate(a_cut_at_any_operation_leaves_whole_commits, (void *)&migration),
        cmocka_unit_test_prestate(a_cut_at_any_operation_leaves_whole_commits, (void *)&recordings_index),
        cmocka_unit_test_prestate(a_fault_at_any_operation_neither_loses_nor_repeats, (void *)&store),
        cmocka_unit_test_prestate(a_fault_at_any_operation_neither_loses_nor_repeats, (void *)&migration),
        cmocka_unit_test_prestate(a_fault_at_any_operation_neither_loses_nor_repeats, (void *)&recordings_index),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
