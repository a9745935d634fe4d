#include "history/hourly_tallies.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "history/app_versions.h"
#include "model/comparable.h"
#include "transport/codec/codec.h"

enum { MESSAGES_A_TURN = 512, KIND_ALERT = 1, KIND_RUN = 2 };

/* The cause of what a summary counts and gives no signature for. */
#define UNLISTED "(unlisted)"

/* A signature on a phone, as the columns of `subjects` and `examples` have it. */
struct subject {
    const char *app;
    const char *screen;
    const char *cause;
    const char *name;
    const char *device;
    const char *model;
    const char *version;
};

#define SUBJECT_TYPES "ttttttt"
#define SUBJECT_ARGUMENTS(s) (s)->app, (s)->screen, (s)->cause, (s)->name, (s)->device, (s)->model, (s)->version

static struct subject subject_of(const struct signature *signature, const char *device, const char *model,
                                 const char *version)
{
    const char *cause = cause_name(signature->cause);

    return (struct subject){signature->app, signature->screen, cause ? cause : "", signature->culprit, device, model,
                            version};
}

static void add_cost(struct database *database, const struct subject *subject, int64_t time_ms, uint64_t frames,
                     int64_t lost_ns)
{
    const int64_t id = database_integer(
        database,
        database_run(database,
                     "INSERT INTO subjects VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8) ON CONFLICT DO UPDATE"
                     " SET first_ms = min(first_ms, ?8), last_ms = max(last_ms, ?8) RETURNING id",
                     SUBJECT_TYPES "i", SUBJECT_ARGUMENTS(subject), time_ms),
        0);

    database_run(database,
                 "INSERT INTO tallies VALUES (1, ?1, ?2, ?3, ?4), (24, ?1 / 24 * 24, ?2, ?3, ?4)"
                 " ON CONFLICT DO UPDATE SET frames = frames + ?3, lost_ns = lost_ns + ?4",
                 "iiii", time_ms / MS_PER_HOUR, id, (int64_t)(frames & INT32_MAX), lost_ns);
}

/* All processes of one package in a summary. */
struct package_sum {
    char name[APP_NAME_MAX];
    const char *version;
    uint64_t missed;
    int64_t lost_ns;
};

/* False if an earlier entry is of the same package. A summary of 0.1.0 tells no time, and so adds nothing. */
static bool sum_package(const struct summary *summary, size_t first, struct package_sum *sum)
{
    const char *process = summary->apps[first].name;

    *sum = (struct package_sum){.version = ""};
    text_clean(sum->name, sizeof sum->name, process_package(process));
    for (size_t i = 0; i < summary->app_count; i++) {
        const struct app_summary *app = &summary->apps[i];
        const int64_t lost_ns = frame_counts_lost_ns(&app->tally.frames);

        if (!bytes_is(process_package(app->name), sum->name))
            continue;
        if (i < first)
            return false;
        sum->version = app->version[0] ? app->version : sum->version;
        sum->missed += is_known(lost_ns) ? app->tally.frames.missed : 0;
        sum->lost_ns = saturating_add(sum->lost_ns, max_i64(lost_ns, 0));
    }
    return true;
}

void hourly_tallies_add(struct database *database, const char *device, const struct device_state *phone,
                        const struct summary *summary)
{
    const int64_t time_ms = max_i64(summary->wall_ns, 0) / NS_PER_MS;
    const char *model = phone ? phone->model : "";
    struct package_sum rest;

    for (size_t app = 0; app < summary->app_count; app++) {
        if (!sum_package(summary, app, &rest))
            continue;
        for (size_t i = 0; i < summary->signature_count; i++) {
            const struct signature_cost *cost = &summary->signatures[i];
            const struct subject subject = subject_of(&cost->signature, device, model, rest.version);

            if (strcmp(subject.app, rest.name) != 0 || cost->frames > rest.missed || cost->lost_ns > rest.lost_ns)
                continue;
            add_cost(database, &subject, time_ms, cost->frames, cost->lost_ns);
            rest.missed -= cost->frames;
            rest.lost_ns -= cost->lost_ns;
        }
        if (rest.missed > 0 || rest.lost_ns > 0)
            add_cost(database, &(struct subject){rest.name, "", UNLISTED, "", device, model, rest.version}, time_ms,
                     rest.missed, rest.lost_ns);
    }
    if (summary->tally.frames.total == 0 || is_known(frame_counts_lost_ns(&summary->tally.frames))) {
        history_note_tallied(database, time_ms);
        app_versions_add(database, device, phone, summary);
    }
}

static void add_example(struct database *database, const struct subject *subject, int64_t kind, const char *id,
                        int64_t time_ms, int64_t lost_ns)
{
    database_run(database, "REPLACE INTO examples VALUES (?8, ?9, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?10, ?11)",
                 SUBJECT_TYPES "itii", SUBJECT_ARGUMENTS(subject), time_ms, id, kind, lost_ns);
}

void hourly_tallies_note_run(struct database *database, const struct run_result *result, int64_t time_ms)
{
    for (size_t i = 0; i < min_size(result->signature_count, ALERT_SIGNATURES_MAX); i++) {
        const struct subject subject =
            subject_of(&result->signatures[i].signature, result->device, run_result_condition(result, FACT_MODEL),
                       run_result_condition(result, FACT_APP_VERSION));

        add_example(database, &subject, KIND_RUN, result->label.id, time_ms, result->signatures[i].lost_ns);
    }
}

static void note_alert(struct database *database, const char *device, const struct device_state *phone,
                       const struct alert *alert)
{
    const struct fact *version = fact_list_find(&alert->context.facts, FACT_APP_VERSION);
    const int64_t time_ms = max_i64(alert->fired_wall_ns, 0) / NS_PER_MS;

    for (size_t i = 0; i < alert->signature_count; i++) {
        const struct subject subject = subject_of(&alert->signatures[i].signature, device, phone ? phone->model : "",
                                                  version ? version->value : "");

        add_example(database, &subject, KIND_ALERT, alert->id, time_ms, alert->signatures[i].lost_ns);
        history_note_day(database, time_ms);
    }
}

/* Catching up */

struct catching_up {
    struct outbox *outbox;
    struct database *database;
    const struct history_hooks *hooks;
    size_t room; /* For more messages in this turn. */
    uint64_t missing;
    size_t topic_count;
    struct stored_topic {
        char device[DEVICE_ID_MAX];
        enum topic_kind kind;
        uint64_t last_seq;
    } topics[RACK_PHONES_MAX];
    struct summary summary;
    struct alert alert;
};

static sqlite3_stmt *find_cursor(const struct catching_up *work, const char *device, enum topic_kind kind)
{
    return database_run(work->database, "SELECT seq FROM cursors WHERE device = ? AND kind = ? AND store_id = ?", "tii",
                        device, (int64_t)kind, (int64_t)outbox_store_id(work->outbox));
}

static void list_topic(void *context, const char *device, enum topic_kind kind, uint64_t last_seq)
{
    struct catching_up *work = context;

    if (work->topic_count == ARRAY_LENGTH(work->topics) ||
        (uint64_t)database_integer(work->database, find_cursor(work, device, kind), 0) >= last_seq)
        return;
    struct stored_topic *topic = &work->topics[work->topic_count++];
    *topic = (struct stored_topic){.kind = kind, .last_seq = last_seq};
    text_copy(topic->device, sizeof topic->device, device);
}

/* False for a summary that cannot be read. */
static bool add_message(struct catching_up *work, const struct stored_topic *topic, struct bytes payload,
                        int64_t added_until_ms)
{
    const struct device_state *phone =
        work->hooks->state_of ? work->hooks->state_of(work->hooks->context, topic->device) : NULL;
    struct error ignored;

    if (topic->kind == TOPIC_ALERT) {
        if (alert_decode(payload, &work->alert, &ignored) == 0)
            note_alert(work->database, topic->device, phone, &work->alert);
        return true;
    }
    if (summary_decode(payload, &work->summary, &ignored) < 0)
        return false;
    if (work->summary.wall_ns / NS_PER_MS > added_until_ms)
        hourly_tallies_add(work->database, topic->device, phone, &work->summary);
    return true;
}

/* A store or a history that began anew has no cursor, and may hold messages that were added under other numbers. */
static void catch_up_with(struct catching_up *work, const struct stored_topic *topic)
{
    struct database *database = work->database;
    const int64_t cursor = database_integer(database, find_cursor(work, topic->device, topic->kind), UNKNOWN);
    const int64_t added_until_ms =
        is_known(cursor) ? UNKNOWN
                         : database_integer(database,
                                            database_run(database, "SELECT max(last_ms) FROM subjects WHERE device = ?",
                                                         "t", topic->device),
                                            UNKNOWN);
    const uint64_t first = (uint64_t)max_i64(cursor, 0);
    struct stored_message message = {0};
    uint64_t seq = first;
    uint64_t added = 0;
    int found = 1;

    /* The time to skip is known only now, so a turn does not end within it. */
    while (found > 0 && (work->room > 0 || (topic->kind == TOPIC_SUMMARY && seq > first &&
                                            work->summary.wall_ns / NS_PER_MS <= added_until_ms))) {
        if ((found = outbox_read(work->outbox, topic->device, topic->kind, seq + 1, false, &message)) > 0) {
            added += add_message(work, topic, message.payload, added_until_ms);
            seq = message.seq;
            work->room -= work->room > 0;
        }
    }
    seq = found == 0 && topic->last_seq > seq ? topic->last_seq : seq;
    if (seq == first)
        return;
    if (topic->kind == TOPIC_SUMMARY && is_known(cursor))
        work->missing += seq - first - added;
    database_run(database, "REPLACE INTO cursors VALUES (?, ?, ?, ?)", "tiii", topic->device, (int64_t)topic->kind,
                 (int64_t)outbox_store_id(work->outbox), (int64_t)seq);
    if (topic->kind == TOPIC_SUMMARY && added > 0 && work->hooks->take_change) {
        const struct version_change change =
            app_versions_judge(database, topic->device, work->summary.wall_ns / NS_PER_MS);

        work->hooks->take_change(work->hooks->context, topic->device, &change);
    }
}

int hourly_tallies_catch_up(struct history *history, const struct history_hooks *hooks, struct error *err)
{
    struct catching_up *work = calloc(1, sizeof *work);

    if (!work)
        return error_set(err, -ENOMEM, "out of memory");
    work->outbox = history_outbox(history);
    work->hooks = hooks;
    work->room = MESSAGES_A_TURN;
    if (!(work->database = history_begin(history, err))) {
        free(work);
        return -EIO;
    }
    outbox_each_topic(work->outbox, (struct outbox_observer){list_topic, work});
    for (size_t i = 0; i < work->topic_count && work->room > 0; i++)
        catch_up_with(work, &work->topics[i]);
    int result = history_end(history, err);
    if (result == 0) {
        outbox_count_loss(work->outbox, LOSS_SUMMARIES_NOT_IN_HISTORY, work->missing);
        result = work->room == 0 || (work->topic_count == ARRAY_LENGTH(work->topics) && work->room < MESSAGES_A_TURN);
    }
    free(work);
    return result;
}

/* Ranking */

/* By a subject's id. Sorting or grouping in SQL would take several times as long. */
struct sums {
    size_t count;
    struct sum {
        int64_t frames;
        int64_t lost_ns;
    } * list;
};

static void sum_rows(struct database *database, int64_t hours, int64_t from, int64_t to, struct sums *sums)
{
    for (sqlite3_stmt *row = database_run(
             database,
             "SELECT subject, frames, lost_ns FROM tallies WHERE hours = ? AND first_hour >= ? AND first_hour < ?",
             "iii", hours, from, to);
         row; row = database_next_row(database)) {
        const uint64_t subject = (uint64_t)sqlite3_column_int64(row, 0);

        if (subject >= sums->count)
            continue;
        struct sum *sum = &sums->list[subject];
        sum->frames = saturating_add(sum->frames, sqlite3_column_int64(row, 1));
        sum->lost_ns = saturating_add(sum->lost_ns, sqlite3_column_int64(row, 2));
    }
}

/* Whole days are read as days, and the hours around them as hours. False when out of memory. */
static bool sum_hours(struct database *database, int64_t from, int64_t to, struct sums *sums)
{
    const int64_t last_id = database_integer(database, database_run(database, "SELECT max(id) FROM subjects", ""), 0);
    const int64_t days_from = min_i64((from + 23) / 24 * 24, to);
    const int64_t days_to = max_i64(to / 24 * 24, days_from);

    if (last_id < 0 || last_id >= INT32_MAX || !(sums->list = calloc((size_t)last_id + 1, sizeof *sums->list)))
        return false;
    sums->count = (size_t)last_id + 1;
    sum_rows(database, 1, from, days_from, sums);
    sum_rows(database, 24, days_from, days_to, sums);
    sum_rows(database, 1, days_to, to, sums);
    return true;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);

    return text ? (const char *)text : "";
}

/* The row begins with the parts of a ranking, and then the device. */
static bool read_parts(sqlite3_stmt *row, const struct ranking_span *span, const char *parts[PART_COUNT])
{
    for (int part = 0; part < PART_COUNT; part++)
        parts[part] = text_at(row, part);
    return (!span->app || text_in_list(span->app, parts[PART_APP])) &&
           (!span->device || strcmp(span->device, text_at(row, PART_COUNT)) == 0);
}

/* `earlier` is NULL if the history does not cover that time. */
static void rank_subjects(struct database *database, const struct ranking_span *span, const struct sums *sums,
                          const struct sums *earlier, struct ranking *ranking)
{
    const char *parts[PART_COUNT];

    for (sqlite3_stmt *row = database_run(
             database, "SELECT app, screen, cause, name, model, version, device, first_ms, id FROM subjects", "");
         row; row = database_next_row(database)) {
        const uint64_t id = (uint64_t)sqlite3_column_int64(row, 8);

        if (id >= sums->count || !read_parts(row, span, parts))
            continue;
        const struct sum sum = sums->list[id];
        struct ranked_row *ranked = ranking_add(ranking, parts, (uint64_t)sum.frames, sum.lost_ns);
        if (!ranked)
            continue;
        ranked_row_add_first(ranked, sqlite3_column_int64(row, 7), parts[PART_VERSION]);
        if (earlier && id < earlier->count)
            ranked_row_add_earlier(ranked, earlier->list[id].lost_ns, sum.lost_ns);
        if (sum.frames > 0 || sum.lost_ns > 0) {
            ranked_row_add_phone(ranked, (uint32_t)bytes_hash(database_column(row, PART_COUNT)));
            ranked_row_add_model(ranked, parts[PART_MODEL]);
        }
    }
}

static bool rank_span(struct database *database, const struct ranking_span *span, struct ranking *ranking)
{
    const int64_t from = ranking->from_ms / MS_PER_HOUR;
    const int64_t to = span->now_ms / MS_PER_HOUR + 1;
    const bool has_earlier =
        is_known(ranking->history_from_ms) && ranking->history_from_ms / MS_PER_HOUR <= 2 * from - to;
    struct sums sums = {0};
    struct sums earlier = {0};
    const bool fits =
        sum_hours(database, from, to, &sums) && (!has_earlier || sum_hours(database, 2 * from - to, from, &earlier));

    if (fits)
        rank_subjects(database, span, &sums, has_earlier ? &earlier : NULL, ranking);
    free(sums.list);
    free(earlier.list);
    return fits;
}

static void find_examples(struct database *database, const struct history_hooks *hooks, const struct ranking_span *span,
                          struct ranking *ranking)
{
    const char *parts[PART_COUNT];

    for (sqlite3_stmt *row = database_run(database,
                                          "SELECT app, screen, cause, name, model, version, device, kind, pin, lost_ns"
                                          " FROM examples WHERE time_ms >= ? ORDER BY time_ms DESC LIMIT ?",
                                          "ii", ranking->from_ms, (int64_t)EXAMPLES_SEARCHED_MAX);
         row; row = database_next_row(database)) {
        struct ranked_row *ranked = read_parts(row, span, parts) ? ranking_find(ranking, parts) : NULL;
        struct example example = {.is_run = sqlite3_column_int(row, 7) == KIND_RUN,
                                  .lost_ns = sqlite3_column_int64(row, 9)};

        text_copy(example.id, sizeof example.id, text_at(row, 8));
        if (ranked && example.lost_ns > ranked->example.lost_ns &&
            hooks->is_kept(hooks->context, example.is_run, example.id))
            ranked->example = example;
    }
}

int hourly_tallies_rank(struct history *history, const struct history_hooks *hooks, const struct ranking_span *span,
                        struct ranking *ranking, struct error *err)
{
    struct database *database = history_begin(history, err);

    if (!database)
        return -EIO;
    ranking->from_ms = max_i64(span->now_ms - span->length_ms, 0) / MS_PER_HOUR * MS_PER_HOUR;
    ranking->history_from_ms =
        database_integer(database, database_run(database, "SELECT min(first_ms) FROM days", ""), UNKNOWN);
    const bool fits = rank_span(database, span, ranking);
    if (hooks->is_kept)
        find_examples(database, hooks, span, ranking);
    ranking_sort(ranking);
    const int result = history_end(history, err);
    return result < 0 || fits ? result : error_set(err, -ENOMEM, "out of memory");
}

bool hourly_tallies_know_app(struct history *history, const char *apps)
{
    struct error ignored;
    struct database *database = history_begin(history, &ignored);
    sqlite3_stmt *row =
        database ? database_run(database, "SELECT app FROM versions UNION SELECT app FROM subjects", "") : NULL;

    while (row && !text_in_list(apps, text_at(row, 0)))
        row = database_next_row(database);
    return database && history_end(history, &ignored) == 0 && row;
}
