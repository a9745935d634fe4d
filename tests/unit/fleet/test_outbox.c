#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/store/database.h"
#include "unit/fleet/samples.h"
#include "unit/fleet/store_fixture.h"
#include "unit/support/unit.h"

static struct error err;

static void run_sql_while_closed(struct store *store, const char *sql)
{
    sqlite3 *sqlite = NULL;

    outbox_close(store->outbox);
    store->outbox = NULL;
    assert_int_equal(sqlite3_open(store->path, &sqlite), SQLITE_OK);
    assert_int_equal(sqlite3_exec(sqlite, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(sqlite);
}

static int64_t file_size(const struct store *store, const char *suffix)
{
    char path[128];
    struct stat status;

    text_format(path, sizeof path, "%s%s", store->path, suffix);
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static void overwrite(const struct store *store, off_t offset, size_t size)
{
    static uint8_t rubbish[STORE_QUOTA];
    const int fd = open(store->path, O_WRONLY);

    memset(rubbish, 0x5a, size);
    assert_int_equal(pwrite(fd, rubbish, size, offset), size);
    close(fd);
}

static void only_what_was_committed_outlives_the_process(void **state)
{
    struct store *store = *state;
    const uint64_t store_id = outbox_store_id(store->outbox);
    struct bytes value;

    store_add(store, "a'; --", TOPIC_SUMMARY, 990, 2);
    store_add(store, "a'; --", TOPIC_ALERT, 991, 1);
    outbox_keep(store->outbox, KEPT_FIRING, "a'; --", "id", bytes_of_text("alert"));
    assert_int_equal(store_first(store, "a'; --", TOPIC_SUMMARY, 1, false), 0);
    store_commit(store);
    outbox_mark_sent(store->outbox, "a'; --", TOPIC_SUMMARY, 1);
    store_commit(store);
    store_add(store, "a'; --", TOPIC_ALERT, 992, 1);
    outbox_discard(store->outbox, KEPT_FIRING, "a'; --", "id");
    assert_false(outbox_get(store->outbox, KEPT_FIRING, "a'; --", "id", &value));

    store_reopen(store);
    assert_int_equal(outbox_store_id(store->outbox), store_id);
    assert_int_equal(store_first(store, "a'; --", TOPIC_SUMMARY, 1, false), 1);
    assert_int_equal(store_first(store, "a'; --", TOPIC_SUMMARY, 1, true), 2);
    assert_int_equal(outbox_last_seq(store->outbox, "a'; --", TOPIC_ALERT), 1);
    assert_true(outbox_get(store->outbox, KEPT_FIRING, "a'; --", "id", &value) && bytes_is(value, "alert"));
    assert_int_equal(store_status(store).outbox_unsent, 2);
    assert_int_equal(store_status(store).outbox_oldest_ns, 10 * NS_PER_S);
    assert_int_equal(store_status(store).alerts_firing, 1);
}

static void add_until_gone(struct store *store, enum topic_kind adding, const char *device, enum topic_kind kind)
{
    for (int round = 0; store_first(store, device, kind, 1, false) > 0; round++) {
        assert_in_range(round, 0, 200);
        store_add(store, "flood", adding, 50, 4);
        store_commit(store);
        assert_in_range(file_size(store, "") + file_size(store, "-wal"), 0, STORE_QUOTA + 8 * KIB);
    }
}

static void quota_takes_sent_then_old_summaries_and_alerts_last(void **state)
{
    struct store *store = *state;

    store_add(store, "old", TOPIC_ALERT, 10, 5);
    store_add(store, "old", TOPIC_SUMMARY, 20, 20);
    store_add(store, "sent", TOPIC_ALERT, 30, 40);
    store_commit(store);
    for (uint64_t seq = 1; seq <= 40; seq++)
        outbox_mark_sent(store->outbox, "sent", TOPIC_ALERT, seq);
    while (store_first(store, "sent", TOPIC_ALERT, 1, false) < 30) {
        store_add(store, "flood", TOPIC_SUMMARY, 50, 4);
        store_commit(store);
    }
    assert_int_equal(store_first(store, "old", TOPIC_SUMMARY, 1, false), 1);
    assert_int_equal(store_loss(store, "summaries_dropped"), 0);

    add_until_gone(store, TOPIC_SUMMARY, "old", TOPIC_SUMMARY);
    assert_int_equal(store_loss(store, "summaries_dropped"), 19 + store_first(store, "flood", TOPIC_SUMMARY, 1, false));
    assert_int_equal(store_first(store, "old", TOPIC_ALERT, 1, false), 1);
    assert_int_equal(store_loss(store, "alerts_dropped"), 0);

    add_until_gone(store, TOPIC_ALERT, "old", TOPIC_ALERT);
    assert_int_equal(store_first(store, "flood", TOPIC_SUMMARY, 1, false), 0);
    const uint64_t alerts_dropped = 4 + store_first(store, "flood", TOPIC_ALERT, 1, false);
    store_add(store, "old", TOPIC_SUMMARY, 60, 30);
    store_commit(store);
    store_reopen(store);
    assert_int_equal(store_loss(store, "alerts_dropped"), alerts_dropped);
    assert_int_equal(outbox_last_seq(store->outbox, "old", TOPIC_SUMMARY), 50);
}

static void history_begins_before_what_may_have_been_evicted(void **state)
{
    struct store *store = *state;

    store_add(store, "a", TOPIC_SUMMARY, 10, 3);
    store_add(store, "a", TOPIC_SUMMARY, 20, 3);
    store_commit(store);
    assert_int_equal(outbox_first_seq_since(store->outbox, "a", TOPIC_SUMMARY, 5 * NS_PER_S), 1);
    assert_int_equal(outbox_first_seq_since(store->outbox, "a", TOPIC_SUMMARY, 20 * NS_PER_S), 4);
    assert_int_equal(outbox_first_seq_since(store->outbox, "a", TOPIC_SUMMARY, 21 * NS_PER_S), 7);
    add_until_gone(store, TOPIC_SUMMARY, "a", TOPIC_SUMMARY);
    assert_int_equal(outbox_first_seq_since(store->outbox, "a", TOPIC_SUMMARY, 20 * NS_PER_S), 1);
    assert_int_equal(outbox_first_seq_since(store->outbox, "a", TOPIC_SUMMARY, 21 * NS_PER_S), 7);
    assert_int_equal(outbox_first_seq_since(store->outbox, "nobody", TOPIC_SUMMARY, 21 * NS_PER_S), 1);
}

static void second_process_and_newer_version_are_refused(void **state)
{
    struct store *store = *state;
    struct outbox *second = NULL;
    struct stat before;
    struct stat after;

    assert_int_equal(outbox_open(store->folder, STORE_QUOTA, &second, &err), -EBUSY);
    assert_contains(err.message, "in use by another jankd");
    run_sql_while_closed(store, "PRAGMA user_version = 99");
    stat(store->path, &before);
    assert_int_equal(outbox_open(store->folder, STORE_QUOTA, &second, &err), -EPROTO);
    assert_contains(err.message, "version 99, from a newer jankd");
    stat(store->path, &after);
    assert_memory_equal(&before.st_mtim, &after.st_mtim, sizeof before.st_mtim);
    assert_int_equal(file_size(store, "-wal"), -1);
    assert_int_equal(file_size(store, ".corrupt"), -1);
}

static void bad_page_found_later_loses_no_new_message(void **state)
{
    struct store *store = *state;
    const uint64_t store_id = outbox_store_id(store->outbox);
    struct stored_message message;

    store_add(store, "a", TOPIC_SUMMARY, 10, 40);
    store_commit(store);
    store_reopen(store);
    overwrite(store, (off_t)(file_size(store, "") - 4096), 4096);
    assert_int_equal(outbox_read(store->outbox, "a", TOPIC_SUMMARY, 40, false, &message), -EBADMSG);
    assert_true(outbox_is_corrupt(store->outbox));
    outbox_mark_sent(store->outbox, "a", TOPIC_SUMMARY, 1);
    store_add(store, "a", TOPIC_SUMMARY, 20, 2);
    store_commit(store);
    assert_int_equal(outbox_store_id(store->outbox), store_id);
    assert_int_equal(store_first(store, "a", TOPIC_SUMMARY, 1, true), 2);
    const uint64_t salvaged = store_loss(store, "unsent_salvaged");
    assert_in_range(salvaged, 39 - 4096 / STORE_BODY_BYTES, 38);
    assert_int_equal(outbox_last_seq(store->outbox, "a", TOPIC_SUMMARY), 42);
    assert_int_equal(store_loss(store, "unsent_set_aside"), 39 - salvaged);
    assert_int_equal(store_loss(store, "stores_set_aside"), 1);
}

static void changed_payload_is_skipped_and_counted_once(void **state)
{
    struct store *store = *state;

    store_add(store, "a", TOPIC_SUMMARY, 10, 3);
    store_commit(store);
    run_sql_while_closed(store, "UPDATE messages SET payload = substr(payload, 2) WHERE seq = 2");
    store_reopen(store);
    assert_int_equal(store_first(store, "a", TOPIC_SUMMARY, 2, true), 3);
    assert_int_equal(store_first(store, "a", TOPIC_SUMMARY, 2, false), 3);
    store_commit(store);
    assert_int_equal(store_loss(store, "messages_damaged"), 1);
    assert_int_equal(store_status(store).outbox_unsent, 2);
}

/* Without its log the store would open as it was before its last commits, and give their numbers again. */
static void setting_aside_never_leaves_the_store_without_its_log(void **state)
{
    struct store *store = *state;
    struct database_kind kind = rack_store_kind();
    struct database *database = NULL;
    char obstacle[128];

    run_sql_while_closed(store, "");
    kind.salvage = salvage_every_table;
    assert_int_equal(database_open(kind, store->folder, STORE_QUOTA, &database, &err), 0);
    database_run(database, "INSERT INTO streams (device, kind, last_seq) VALUES ('a', ?, 7)", "i",
                 (int64_t)TOPIC_ALERT);
    text_format(obstacle, sizeof obstacle, "%s.corrupt", store->path);
    assert_int_equal(mkdir(obstacle, 0700), 0);
    assert_int_equal(database_repair(database, &err), -EISDIR);
    database_close(database);
    assert_int_equal(rmdir(obstacle), 0);
    store_reopen(store);
    assert_int_equal(outbox_last_seq(store->outbox, "a", TOPIC_ALERT), 7);
}

static struct summary summary;

/* Each has one loss. Returns its frames. */
static uint64_t add_summary(struct store *store, const char *device, int64_t number)
{
    struct buffer body = {.limit = MESSAGE_MAX};

    sample_summary(&summary, (uint64_t)number + 1, 5);
    summary.epoch = 1;
    summary.start_ns = number * 10 * NS_PER_S;
    summary.end_ns = summary.start_ns + 10 * NS_PER_S;
    summary.losses = (struct losses){0};
    losses_add(&summary.losses, LOSS_POLL_GAPS, 1);
    summary_encode(&summary, &body);
    outbox_add(store->outbox, device, TOPIC_SUMMARY, 0, buffer_bytes(&body));
    buffer_done(&body);
    return summary.tally.frames.total;
}

static void assert_all_is_told(struct store *store, const char *device, uint64_t summaries, uint64_t frames)
{
    struct stored_message message = {0};
    struct losses losses = {0};
    uint64_t first_seq = 0;

    while (outbox_read(store->outbox, device, TOPIC_SUMMARY, message.seq + 1, true, &message) > 0) {
        assert_int_equal(summary_decode(message.payload, &summary, &err), 0);
        losses_merge(&losses, &summary.losses);
        frames -= summary.tally.frames.total;
        assert_int_equal(summary.gap_count, first_seq == 0);
        if (first_seq > 0)
            continue;
        first_seq = message.seq;
        assert_string_equal(summary.gaps[0].reason, "summaries_dropped");
        assert_int_equal(summary.gaps[0].start_ns, 0);
        assert_int_equal(summary.gaps[0].end_ns, summary.start_ns);
    }
    assert_true(first_seq > 1);
    assert_int_equal(losses_get(&losses, LOSS_SUMMARIES_DROPPED), first_seq - 1);
    assert_int_equal(losses_get(&losses, LOSS_FRAMES_IN_DROPPED_SUMMARIES), frames);
    assert_int_equal(losses_get(&losses, LOSS_POLL_GAPS), summaries);
}

static void the_next_summary_tells_what_the_quota_took(void **state)
{
    struct store *store = *state;
    uint64_t busy_frames = 0;
    uint64_t absent_frames = 0;

    for (int64_t number = 0; number < 3; number++)
        absent_frames += add_summary(store, "absent", number);
    for (int64_t number = 0; number < 500; number++) {
        busy_frames += add_summary(store, "busy", number);
        if (number % 20 == 19)
            store_commit(store);
    }
    assert_int_equal(store_first(store, "absent", TOPIC_SUMMARY, 1, false), 0);
    store_reopen(store);
    absent_frames += add_summary(store, "absent", 3);
    store_commit(store);
    assert_all_is_told(store, "busy", 500, busy_frames);
    assert_all_is_told(store, "absent", 4, absent_frames);
}

static void long_failure_drops_summaries_before_alerts(void **state)
{
    struct store *store = *state;

    store_add(store, "a", TOPIC_SUMMARY, 10, 5000);
    store_add(store, "a", TOPIC_ALERT, 10, 100);
    assert_in_range(store_loss(store, "summaries_dropped"), 1000, 3000);
    assert_int_equal(store_loss(store, "alerts_dropped"), 0);
    assert_in_range(outbox_waiting_bytes(store->outbox), MIB, 2 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(only_what_was_committed_outlives_the_process),
        store_test(quota_takes_sent_then_old_summaries_and_alerts_last),
        store_test(the_next_summary_tells_what_the_quota_took),
        store_test(history_begins_before_what_may_have_been_evicted),
        store_test(second_process_and_newer_version_are_refused),
        store_test(bad_page_found_later_loses_no_new_message),
        store_test(changed_payload_is_skipped_and_counted_once),
        store_test(setting_aside_never_leaves_the_store_without_its_log),
        store_test(long_failure_drops_summaries_before_alerts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
