/* Damage to each page of a store in turn may cost only the rows that have bytes on that page. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/wire.h"
#include "transport/codec/codec.h"
#include "transport/store/database.h"
#include "unit/fleet/store_fixture.h"
#include "unit/support/unit.h"

enum { PAGE = STORE_PAGE_BYTES, PHONES = 3, EACH = 24, EVICTED = 4, SENT = 12, VALUES = 12, MARK_SIZE = 8 };
enum { IMAGE_MAX = 1024 * 1024 };

static const char *const phones[PHONES] = {"a", "b", "c"};

struct image {
    size_t size;
    uint8_t content[IMAGE_MAX];
};

static struct image file, log_file;
static uint64_t store_id;

struct mark {
    char text[MARK_SIZE + 1];
};

static struct mark mark_of(size_t owner, uint64_t number)
{
    struct mark mark;

    text_format(mark.text, sizeof mark.text, "<%zu:%04u>", owner, (unsigned)number);
    return mark;
}

/* The mark over and over, so that each page that holds a part shows it. Some rows take several pages. */
static struct bytes filling_of(size_t owner, uint64_t number)
{
    static char filling[3 * PAGE];
    const size_t size = number % 5 == 0 ? 2400 : 240;

    for (size_t at = 0; at < size; at += MARK_SIZE)
        memcpy(filling + at, mark_of(owner, number).text, MARK_SIZE);
    return bytes_of(filling, size);
}

static void read_image(const struct store *store, const char *suffix, struct image *image)
{
    char path[128];

    text_format(path, sizeof path, "%s%s", store->path, suffix);
    FILE *in = fopen(path, "rbe");
    image->size = in ? fread(image->content, 1, sizeof image->content, in) : 0;
    if (in)
        fclose(in);
}

static void write_image(const struct store *store, const char *suffix, const struct image *image)
{
    char path[128];

    text_format(path, sizeof path, "%s%s", store->path, suffix);
    FILE *out = fopen(path, "wbe");
    assert_int_equal(fwrite(image->content, 1, image->size, out), image->size);
    fclose(out);
}

static void close_store(struct store *store)
{
    outbox_close(store->outbox);
    store->outbox = NULL;
}

static void run_sql(struct store *store, const char *sql)
{
    sqlite3 *sqlite = NULL;

    close_store(store);
    assert_int_equal(sqlite3_open(store->path, &sqlite), SQLITE_OK);
    assert_int_equal(sqlite3_exec(sqlite, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(sqlite);
}

/* The evicted messages stay on free pages, from which they must not come back. */
static void fill(struct store *store, const char *then_sql)
{
    struct buffer body = {.limit = MESSAGE_MAX};

    outbox_set_quota(store->outbox, IMAGE_MAX);
    for (uint64_t seq = 1; seq <= EACH; seq++) {
        for (size_t phone = 0; phone < PHONES; phone++) {
            buffer_clear(&body);
            wire_put_bytes(&body, 100, filling_of(phone, seq));
            outbox_add(store->outbox, phones[phone], TOPIC_SUMMARY, 0, buffer_bytes(&body));
        }
    }
    for (uint64_t number = 0; number < VALUES; number++)
        outbox_keep(store->outbox, KEPT_VALUE, THE_RACK, mark_of(PHONES, number).text,
                    bytes_of(filling_of(PHONES, number).data, 160));
    store_commit(store);
    store_id = outbox_store_id(store->outbox);
    run_sql(store, "PRAGMA secure_delete = OFF; UPDATE messages SET unsent = 0 WHERE seq <= 12");
    run_sql(store, "PRAGMA secure_delete = OFF; DELETE FROM messages WHERE seq <= 4");
    run_sql(store, then_sql);
    read_image(store, "", &file);
    log_file.size = 0;
    buffer_done(&body);
}

static void open_with_damage(struct store *store, size_t page, uint64_t *seed)
{
    static struct image damaged;

    close_store(store);
    damaged = file;
    for (size_t at = page * PAGE; at < (page + 1) * PAGE; at++)
        damaged.content[at] = seed ? (uint8_t)random_below(seed, 256) : 0;
    write_image(store, "", &damaged);
    write_image(store, "-wal", &log_file);
    store_reopen(store);
    outbox_set_quota(store->outbox, IMAGE_MAX);
}

/* A repair comes with the commit after a read that met the damage. */
static void use_all(struct store *store)
{
    struct bytes value;

    for (size_t phone = 0; phone < PHONES; phone++) {
        for (uint64_t seq = 1; seq <= EACH; seq++)
            store_first(store, phones[phone], TOPIC_SUMMARY, seq, false);
        outbox_last_seq(store->outbox, phones[phone], TOPIC_SUMMARY);
    }
    for (uint64_t number = 0; number < VALUES; number++)
        outbox_get(store->outbox, KEPT_VALUE, THE_RACK, mark_of(PHONES, number).text, &value);
    store_commit(store);
}

static bool page_holds(size_t page, size_t owner, uint64_t number)
{
    return bytes_contains(bytes_of(file.content + page * PAGE, PAGE), mark_of(owner, number).text);
}

static void assert_only_page_is_lost(struct store *store, size_t page)
{
    uint64_t lost = 0;
    struct bytes value;

    assert_int_equal(outbox_store_id(store->outbox), store_id);
    for (size_t phone = 0; phone < PHONES; phone++) {
        assert_int_equal(outbox_last_seq(store->outbox, phones[phone], TOPIC_SUMMARY), EACH);
        for (uint64_t seq = 1; seq <= EACH; seq++) {
            const bool is_there = store_first(store, phones[phone], TOPIC_SUMMARY, seq, false) == seq;

            if (seq <= EVICTED ? is_there : !is_there && !page_holds(page, phone, seq))
                fail_msg("damage to page %zu changed message %s", page + 1, mark_of(phone, seq).text);
            assert_int_equal(store_first(store, phones[phone], TOPIC_SUMMARY, seq, true) == seq,
                             is_there && seq > SENT);
            lost += seq > EVICTED && !is_there;
        }
    }
    assert_int_equal(store_loss(store, "unsent_set_aside") + store_loss(store, "sent_set_aside") +
                         store_loss(store, "messages_damaged"),
                     lost);
    for (uint64_t number = 0; number < VALUES; number++) {
        if (!outbox_get(store->outbox, KEPT_VALUE, THE_RACK, mark_of(PHONES, number).text, &value))
            assert_true(page_holds(page, PHONES, number) && store_loss(store, "pages_damaged") == 1);
    }
}

static void each_page_in_turn_costs_only_its_own_rows(void **state)
{
    struct store *store = *state;
    uint64_t seed = 1;
    size_t repairs = 0;

    fill(store, "");
    for (size_t page = 0; page < file.size / PAGE; page++) {
        open_with_damage(store, page, page % 2 ? NULL : &seed);
        use_all(store);
        assert_only_page_is_lost(store, page);
        repairs += (size_t)store_loss(store, "stores_set_aside");
    }
    assert_true(repairs > file.size / PAGE / 2);
}

static void a_bad_header_loses_nothing_that_was_only_in_the_log(void **state)
{
    static struct image kept;
    struct store *store = *state;

    fill(store, "");
    store_reopen(store);
    outbox_set_quota(store->outbox, IMAGE_MAX);
    store_add(store, "new", TOPIC_ALERT, 1, 1);
    store_commit(store);
    read_image(store, "-wal", &log_file);
    assert_true(log_file.size > 0);
    memset(file.content + PAGE, 0,
           PAGE); /* The log has a sound copy of the header's page, but not of the store's id. */
    open_with_damage(store, 0, NULL);
    assert_only_page_is_lost(store, 0);
    assert_int_equal(store_first(store, "new", TOPIC_ALERT, 1, true), 1);
    read_image(store, ".corrupt", &kept);
    assert_int_equal(store_loss(store, "stores_set_aside"), 1);
    assert_true(kept.size >= file.size);
}

/* Nothing is left of the numbers of the phone "gone", and a reader would drop them if they came again. */
static void numbers_that_are_not_sure_begin_anew_without_the_sent_messages(void **state)
{
    enum { STREAMS_PAGE = 2 };
    struct store *store = *state;

    fill(store, "INSERT INTO streams (device, kind, last_seq) VALUES ('gone', 1, 7)");
    open_with_damage(store, STREAMS_PAGE, NULL);
    use_all(store);
    assert_int_not_equal(outbox_store_id(store->outbox), store_id);
    for (size_t phone = 0; phone < PHONES; phone++) {
        assert_int_equal(outbox_last_seq(store->outbox, phones[phone], TOPIC_SUMMARY), EACH - SENT);
        for (uint64_t seq = 1; seq <= EACH - SENT; seq++) {
            struct stored_message message;

            assert_int_equal(store_first(store, phones[phone], TOPIC_SUMMARY, seq, true), seq);
            outbox_read(store->outbox, phones[phone], TOPIC_SUMMARY, seq, true, &message);
            assert_true(bytes_ends_with(message.payload, mark_of(phone, SENT + seq).text));
        }
    }
    assert_int_equal(store_loss(store, "unsent_set_aside"), 0);
    assert_int_equal(store_loss(store, "sent_set_aside"), PHONES * (SENT - EVICTED));
}

/* As after a power cut between the renamings. */
static void a_repair_that_was_cut_short_is_finished(void **state)
{
    struct store *store = *state;
    char path[128];

    fill(store, "");
    text_format(path, sizeof path, "%s.salvaged", store->path);
    assert_int_equal(rename(store->path, path), 0);
    store_reopen(store);
    assert_only_page_is_lost(store, 0);
}

static void random_damage_never_gives_a_wrong_message_or_a_number_twice(void **state)
{
    enum { ROUNDS = 40, HITS = 30 };
    static struct image sound;
    struct store *store = *state;
    uint64_t seed = 2;

    fill(store, "");
    sound = file;
    for (int round = 0; round < ROUNDS; round++) {
        file = sound;
        for (int hit = 0; hit < HITS; hit++)
            file.content[random_below(&seed, file.size)] = (uint8_t)random_below(&seed, 256);
        open_with_damage(store, 0, &seed);
        for (size_t phone = 0; phone < PHONES && outbox_store_id(store->outbox) == store_id; phone++) {
            struct stored_message message = {0};

            while (outbox_read(store->outbox, phones[phone], TOPIC_SUMMARY, message.seq + 1, false, &message) > 0) {
                assert_true(bytes_ends_with(message.payload, mark_of(phone, message.seq).text));
                assert_true(message.seq <= outbox_last_seq(store->outbox, phones[phone], TOPIC_SUMMARY));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(each_page_in_turn_costs_only_its_own_rows),
        store_test(a_bad_header_loses_nothing_that_was_only_in_the_log),
        store_test(numbers_that_are_not_sure_begin_anew_without_the_sent_messages),
        store_test(a_repair_that_was_cut_short_is_finished),
        store_test(random_damage_never_gives_a_wrong_message_or_a_number_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
