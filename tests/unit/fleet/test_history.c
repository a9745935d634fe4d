/* A rack's history, over a real store. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "history/hourly_tallies.h"
#include "history/stored_runs.h"
#include "transport/store/kept.h"
#include "unit/support/folder.h"
#include "unit/support/unit.h"

#define START_MS (INT64_C(20000) * MS_PER_DAY)
#define SHOP "com.example.shop"

static char folder[FOLDER_PATH_MAX];
static struct outbox *outbox;
static struct history *history;
static struct summary summary;
static struct device_state phone = {.model = "Pixel"};
static struct version_change change;
static struct error err;

static const struct device_state *state_of(void *context, const char *device)
{
    (void)context, (void)device;
    return &phone;
}

static void take_change(void *context, const char *device, const struct version_change *latest)
{
    (void)context, (void)device;
    change = *latest;
}

static const struct history_hooks hooks = {.state_of = state_of, .take_change = take_change};

static void reopen(int64_t quota_bytes)
{
    history_close(history);
    assert_int_equal(history_open(folder, quota_bytes, outbox, &history, &err), 0);
}

static int set_up(void **state)
{
    (void)state;
    folder_make_temporary(folder);
    assert_int_equal(outbox_open(folder, 64 * MIB, &outbox, &err), 0);
    history = NULL;
    reopen(64 * MIB);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    history_close(history);
    outbox_close(outbox);
    folder_remove(folder);
    return 0;
}

static void begin_summary(int64_t wall_ms)
{
    summary_clear(&summary);
    summary.wall_ns = wall_ms * NS_PER_MS;
    summary.source = SOURCE_FRAMETIMELINE;
    frame_counts_expect(&summary.tally.frames, summary.source);
}

/* A frame that lost nothing was on time. */
static void draw(const char *app, const char *version, const char *culprit, int64_t lost_ns)
{
    struct frame frame;

    frame_init(&frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
    frame.pid = 7;
    frame.start_ns = NS_PER_S;
    frame.end_ns = NS_PER_S + 10 * NS_PER_MS + lost_ns;
    frame.deadline_ns = NS_PER_S + 10 * NS_PER_MS;
    frame.verdict = lost_ns > 0 ? VERDICT_MISSED : VERDICT_ON_TIME;
    frame.cause.cause = lost_ns > 0 ? CAUSE_BINDER : CAUSE_NONE;
    text_copy(frame.cause.culprit, sizeof frame.cause.culprit, culprit);
    text_copy(frame.app, sizeof frame.app, app);
    text_copy(frame.layer, sizeof frame.layer, SHOP "/" SHOP ".Cart#1");
    assert_int_equal(frame_lost_ns(&frame), lost_ns);
    summary_add_frame(&summary, &frame);
    summary_add_to_screen(&summary, &frame, version);
}

static void store(const char *device)
{
    assert_true(kept_add_summary((struct kept){outbox, device}, &summary));
    if (outbox_commit_due_ns(outbox) == 0)
        assert_int_equal(outbox_commit(outbox, (struct outbox_observer){0}, &err), 0);
}

static void catch_up(void)
{
    int result = 1;

    assert_int_equal(outbox_commit(outbox, (struct outbox_observer){0}, &err), 0);
    while (result > 0)
        result = hourly_tallies_catch_up(history, &hooks, &err);
    assert_int_equal(result, 0);
}

static struct ranking *rank(enum rank_by by, int64_t now_ms, int64_t length_ms)
{
    struct ranking *ranking = ranking_new(by);

    assert_int_equal(
        hourly_tallies_rank(history, &hooks, &(struct ranking_span){now_ms, length_ms, NULL, NULL}, ranking, &err), 0);
    return ranking;
}

static int64_t lost_since(enum rank_by by, int64_t now_ms, int64_t length_ms)
{
    struct ranking *ranking = rank(by, now_ms, length_ms);
    int64_t lost_ns = ranking->other_lost_ns;

    for (size_t i = 0; i < ranking->count; i++)
        lost_ns += ranking->sorted[i]->lost_ns;
    ranking_free(ranking);
    return lost_ns;
}

static uint64_t counted(enum loss loss)
{
    static struct rack_status status;

    outbox_describe(outbox, 0, &status);
    return losses_get(&status.losses, loss);
}

static void any_span_equals_the_sum_of_its_summaries_across_restarts(void **state)
{
    enum { HOURS = 200 };
    static const char *const apps[] = {SHOP, SHOP ":web", "com.example.game", ""};
    int64_t lost_ns[HOURS] = {0};
    uint64_t seed = 17;

    (void)state;
    for (int i = 0; i < 700; i++) {
        const size_t hour = random_below(&seed, HOURS);

        begin_summary(START_MS + (int64_t)hour * MS_PER_HOUR + (int64_t)random_below(&seed, MS_PER_HOUR));
        for (size_t frames = random_below(&seed, 30); frames > 0; frames--)
            draw(apps[random_below(&seed, 4)], "1", (char[]){(char)('a' + random_below(&seed, 26)), 0},
                 1 + (int64_t)random_below(&seed, NS_PER_S));
        lost_ns[hour] += frame_counts_lost_ns(&summary.tally.frames);
        store(i % 2 ? "A" : "B");
        if (i == 9 || i == 90) {
            catch_up();
            reopen(64 * MIB);
        }
    }
    catch_up();
    catch_up();
    for (int round = 0; round < 40; round++) {
        const size_t last = random_below(&seed, HOURS);
        const size_t first = random_below(&seed, last + 1);
        int64_t expected_ns = 0;

        for (size_t hour = first; hour <= last; hour++)
            expected_ns += lost_ns[hour];
        assert_int_equal(lost_since((enum rank_by)(round % RANK_BY_COUNT), START_MS + (int64_t)last * MS_PER_HOUR + 5,
                                    (int64_t)(last - first) * MS_PER_HOUR),
                         expected_ns);
    }
    assert_int_equal(counted(LOSS_SUMMARIES_NOT_IN_HISTORY), 0);
}

static void a_row_is_new_or_growing_only_against_a_history_that_was_there(void **state)
{
    static const char *const expected[][3] = {
        {"grows", "growing", "1"}, {"stays", "steady", "1"}, {"came", "new", "2"}};

    (void)state;
    for (int64_t hour = 0; hour < 50; hour++) {
        begin_summary(START_MS + hour * MS_PER_HOUR);
        draw(SHOP, hour < 30 ? "1" : "2", "grows", hour < 26 ? NS_PER_MS : NS_PER_S);
        draw(SHOP, hour < 30 ? "1" : "2", "stays", 100 * NS_PER_MS);
        draw(SHOP, hour < 30 ? "1" : "2", "came", hour < 40 ? 0 : NS_PER_MS);
        store(hour % 2 ? "A" : "B");
    }
    catch_up();
    struct ranking *day = rank(RANK_BY_CAUSE, START_MS + 49 * MS_PER_HOUR, MS_PER_DAY);
    struct ranking *week = rank(RANK_BY_CAUSE, START_MS + 49 * MS_PER_HOUR, 7 * MS_PER_DAY);
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        assert_string_equal(day->sorted[i]->parts[PART_CULPRIT], expected[i][0]);
        assert_string_equal(ranked_row_course(day, day->sorted[i]), expected[i][1]);
        assert_string_equal(day->sorted[i]->first_version, expected[i][2]);
        assert_int_equal(ranked_row_phones(day->sorted[i]), 2);
        assert_null(ranked_row_course(week, week->sorted[i]));
    }
    ranking_free(day);
    ranking_free(week);
}

static void the_oldest_days_go_and_a_clock_that_jumps_takes_one(void **state)
{
    const int64_t far_ms = START_MS + 5000 * MS_PER_DAY;

    (void)state;
    for (int64_t day = 0; day <= HISTORY_DAYS_MAX; day++) {
        begin_summary(day < HISTORY_DAYS_MAX ? START_MS + day * MS_PER_DAY : far_ms);
        draw(SHOP, "1", "a", 1 + day);
        store("A");
    }
    catch_up();
    assert_int_equal(lost_since(RANK_BY_APP, far_ms, far_ms), 401 * 402 / 2 - 1);
    assert_int_equal(counted(LOSS_HISTORY_DAYS_EVICTED), 0);
}

static void put_run(uint64_t number, int64_t day, size_t size)
{
    struct run_result *result = run_result_new();
    uint8_t *noise = malloc(size);
    uint64_t seed = number + 1;

    for (size_t i = 0; i < size; i++)
        noise[i] = (uint8_t)(random_next(&seed) >> 32);
    text_format(result->label.id, RUN_ID_MAX, "%016" PRIx64, number);
    result->start_wall_ns = (START_MS + day * MS_PER_DAY) * NS_PER_MS;
    assert_int_equal(stored_runs_put(history, result, bytes_of(noise, size), &err), 0);
    free(noise);
    free(result);
}

static size_t runs_listed(void)
{
    Jankd__V1__RunsQuery query = JANKD__V1__RUNS_QUERY__INIT;
    struct arena arena = {0};
    size_t count = 0;

    do {
        Jankd__V1__Runs runs = JANKD__V1__RUNS__INIT;

        arena.used = 0;
        assert_int_equal(stored_runs_list(history, &query, NULL, &arena, &runs, &err), 0);
        count += runs.n_runs;
        query.cursor = runs.has_next ? runs.next : 0;
    } while (query.cursor > 0);
    arena_done(&arena);
    return count;
}

static struct stat history_file(char path[PATH_MAX])
{
    struct stat file;

    history_close(history);
    history = NULL;
    text_format(path, PATH_MAX, "%s/history.db", folder);
    assert_int_equal(stat(path, &file), 0);
    return file;
}

static void the_quota_takes_the_oldest_runs_but_never_the_latest(void **state)
{
    char path[PATH_MAX];

    (void)state;
    reopen(MIB);
    for (uint64_t number = 0; number < 400; number++)
        put_run(number, (int64_t)number / 10, 3000);
    put_run(400, -10000, 3000); /* From before the clock was set. */
    assert_false(stored_runs_have(history, "0000000000000000"));
    assert_true(stored_runs_have(history, "000000000000018f") && stored_runs_have(history, "0000000000000190"));
    assert_in_range(runs_listed(), RUNS_SPARED_MAX + 1, 300);
    assert_true(counted(LOSS_HISTORY_DAYS_EVICTED) > 0);
    assert_in_range(history_file(path).st_size, MIB / 2, MIB);
}

static void damage_costs_only_what_it_hit_and_nothing_counts_twice(void **state)
{
    static const uint8_t zeros[KIB];
    char path[PATH_MAX];

    (void)state;
    begin_summary(START_MS);
    draw(SHOP, "1", "a", 5);
    store("A");
    catch_up();
    for (uint64_t number = 0; number < 100; number++)
        put_run(number, 0, 300);
    const off_t size = history_file(path).st_size;
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, zeros, sizeof zeros, size - (off_t)KIB), sizeof zeros);
    close(fd);
    reopen(64 * MIB);
    for (uint64_t number = 0; number < 100 && counted(LOSS_HISTORY_SET_ASIDE) == 0; number++) {
        struct buffer json = {.limit = KIB};

        text_format(path, sizeof path, "%016" PRIx64, number);
        assert_true(stored_runs_get(history, path, &json, &err) <= 0);
        assert_true(stored_runs_have(history, "0000000000000000"));
        buffer_done(&json);
    }
    assert_int_equal(counted(LOSS_HISTORY_SET_ASIDE), 1);
    assert_in_range(runs_listed(), 95, 100);
    catch_up();
    assert_int_equal(lost_since(RANK_BY_APP, START_MS, 1), 5);
}

/* Twenty summaries of 600 frames, of which about `missed` lose 17 ms each. */
static enum worsening use_version(const char *version, size_t missed, double thermal_status)
{
    static uint64_t seed = 5;
    static int64_t wall_ms = START_MS;

    for (int i = 0; i < 20; i++) {
        begin_summary(wall_ms += 10000);
        for (int frame = 0; frame < 600; frame++)
            draw(SHOP, version, "", random_below(&seed, 600) < missed ? 17 * NS_PER_MS : 0);
        summary_add_sample(&summary, GAUGE_THERMAL_STATUS, thermal_status);
        store("A");
    }
    catch_up();
    return change.worsening;
}

static void only_a_version_that_is_clearly_worse_under_like_conditions_is_a_regression(void **state)
{
    (void)state;
    assert_int_equal(use_version("1", 10, 0), WORSENING_NONE);
    assert_int_equal(use_version("2", 11, 0), WORSENING_NONE);
    assert_int_equal(use_version("3", 60, 4), WORSENING_NONE);
    assert_int_equal(use_version("4", 30, 0), WORSENING_CLEAR);
    assert_string_equal(change.version_before, "2");
    assert_string_equal(change.screen, "Cart");
    assert_in_range(change.lost_ms, 750, 950);
    assert_int_equal(use_version("5", 10, 0), WORSENING_NONE);
    device_state_set_fact(&phone, FACT_OS_BUILD, "next");
    assert_int_equal(use_version("6", 60, 0), WORSENING_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_span_equals_the_sum_of_its_summaries_across_restarts, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_row_is_new_or_growing_only_against_a_history_that_was_there, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_oldest_days_go_and_a_clock_that_jumps_takes_one, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_quota_takes_the_oldest_runs_but_never_the_latest, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damage_costs_only_what_it_hit_and_nothing_counts_twice, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_a_version_that_is_clearly_worse_under_like_conditions_is_a_regression,
                                        set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
