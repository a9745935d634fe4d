#include "history/stored_runs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/log.h"
#include "history/hourly_tallies.h"
#include "model/budget.h"
#include "model/comparable.h"
#include "output/result_forms.h"

enum { LISTED_A_REPLY = 128, SCANNED_A_REPLY = 4096 };

static void pack_listed(const struct run_result *result, struct buffer *out)
{
    Jankd__V1__ListedRun listed = JANKD__V1__LISTED_RUN__INIT;
    struct arena arena = {0};

    listed.run = run_label_put(&arena, &result->label);
    PUT_TEXT(&listed, device, result->device);
    PUT_TEXT(&listed, model, run_result_condition(result, FACT_MODEL));
    PUT_TEXT(&listed, app, result->app);
    PUT_TEXT(&listed, app_version, run_result_condition(result, FACT_APP_VERSION));
    PUT_TEXT(&listed, command, result->command);
    PUT_MS(&listed, start_ms, result->start_wall_ns);
    PUT_MS(&listed, duration_ms, result->whole.duration_ns);
    listed.verdict = (char *)run_verdict_name(result->doubt_count > 0 && result->verdict != RUN_FAIL ? RUN_INCONCLUSIVE
                                                                                                     : result->verdict);
    PUT_IF(&listed, frames, frame_counts_know(&result->whole.frames, KNOWS_FRAMES), result->whole.frames.total);
    PUT_NUMBER(&listed, missed_percent, result->whole.metrics[METRIC_MISSED_PERCENT].value);
    message_pack(&listed.base, out);
    arena_done(&arena);
}

static bool compress(struct bytes json, struct buffer *out)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    const size_t bound = ZSTD_compressBound(json.size);
    uint8_t *room = context ? buffer_reserve(out, bound) : NULL;

    if (room) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        out->size = ZSTD_compress2(context, room, bound, json.data, json.size);
    }
    ZSTD_freeCCtx(context);
    return room && !ZSTD_isError(out->size);
}

int stored_runs_put(struct history *history, const struct run_result *result, struct bytes json, struct error *err)
{
    const int64_t time_ms =
        (is_valid_wall_time(result->start_wall_ns) ? result->start_wall_ns : clock_wall_ns()) / NS_PER_MS;
    struct buffer listed = {.limit = MESSAGE_MAX};
    struct buffer packed = {.limit = 2 * RUN_JSON_MAX};
    struct database *database = NULL;
    int code = compress(json, &packed) ? 0 : error_set(err, -ENOMEM, "out of memory");

    pack_listed(result, &listed);
    if (code == 0 && (database = history_begin(history, err))) {
        database_run(database,
                     "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, ?4)"
                     " ON CONFLICT DO UPDATE SET time_ms = ?2, listed = ?3, result = ?4",
                     "tibb", result->label.id, time_ms, buffer_bytes(&listed), buffer_bytes(&packed));
        history_note_day(database, time_ms);
        hourly_tallies_note_run(database, result, time_ms);
        code = history_end(history, err);
    } else if (code == 0) {
        code = -EIO;
    }
    buffer_done(&listed);
    buffer_done(&packed);
    return code;
}

bool stored_runs_have(struct history *history, const char *id)
{
    struct error ignored;
    struct database *database = history_begin(history, &ignored);
    const bool is_there = database && database_run(database, "SELECT 1 FROM runs WHERE id = ?", "t", id);

    return database && history_end(history, &ignored) == 0 && is_there;
}

static bool decompress(struct bytes packed, struct buffer *json)
{
    const unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.size);
    uint8_t *room = size <= RUN_JSON_MAX ? buffer_reserve(json, (size_t)size) : NULL;

    if (!room || ZSTD_decompress(room, (size_t)size, packed.data, packed.size) != size)
        return false;
    json->size += (size_t)size;
    return true;
}

int stored_runs_get(struct history *history, const char *id, struct buffer *json, struct error *err)
{
    struct database *database = history_begin(history, err);

    if (!database)
        return -EIO;
    sqlite3_stmt *row = database_run(database, "SELECT result FROM runs WHERE id = ?", "t", id);
    const bool is_whole = row && decompress(database_column(row, 0), json);
    const int code = history_end(history, err);

    if (code < 0 || is_whole)
        return code;
    return row ? error_set(err, -EBADMSG, "the result of run %s is damaged", id)
               : error_set(err, -ENOENT, "there is no run %s", id);
}

static int apply_outcome(const Jankd__V1__RunOutcome *outcome, struct run_result *result, struct error *err)
{
    struct budgets *budgets = calloc(1, sizeof *budgets);

    if (!budgets)
        return error_set(err, -ENOMEM, "out of memory");
    int code = 0;
    for (size_t i = 0; code == 0 && i < outcome->n_budgets; i++)
        code = budgets_add(budgets, outcome->budgets[i], err);
    if (code == 0) {
        GET_TEXT(result->command, outcome, command);
        result->command_status = GET_KNOWN(outcome, command_status);
        for (size_t i = 0; i < outcome->n_doubts; i++) {
            const Jankd__V1__Fact *doubt = outcome->doubts[i];

            if (doubt->name && doubt->value)
                run_result_doubt(result, doubt->name, "%s", doubt->value);
        }
        budgets->min_frames = max_i64(1, outcome->min_frames);
        budgets_judge(budgets, result);
    }
    free(budgets);
    return code;
}

static int put_anew(struct history *history, const struct run_result *result, struct error *err)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&json, &size);

    if (out)
        run_result_write_json(result, out);
    const int code = out && !(ferror(out) | fclose(out)) ? stored_runs_put(history, result, bytes_of(json, size), err)
                                                         : error_set(err, -ENOMEM, "out of memory");
    free(json);
    return code;
}

int stored_runs_judge(struct history *history, const Jankd__V1__RunOutcome *outcome, struct error *err)
{
    struct run_result *result = run_result_new();
    struct buffer json = {.limit = RUN_JSON_MAX};

    if (!result)
        return error_set(err, -ENOMEM, "out of memory");
    int code = stored_runs_get(history, outcome->id, &json, err);
    if (code == 0 && (code = run_result_read_json(result, buffer_bytes(&json), err)) == 0 &&
        result->verdict == RUN_UNJUDGED && !is_known(result->command_status) &&
        (code = apply_outcome(outcome, result, err)) == 0)
        code = put_anew(history, result, err);
    buffer_done(&json);
    free(result);
    return code;
}

static bool is_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool has_tag(const Jankd__V1__Run *run, const Jankd__V1__Fact *wanted)
{
    for (size_t i = 0; i < run->n_tags; i++) {
        if (is_same(run->tags[i]->name, wanted->name) && is_same(run->tags[i]->value, wanted->value))
            return true;
    }
    return false;
}

static bool is_wanted(const Jankd__V1__ListedRun *listed, const Jankd__V1__RunsQuery *query, const char *device)
{
    if (!listed || !listed->run || (device && !is_same(device, listed->device)) ||
        (query->app && !(listed->app && (is_same(query->app, listed->app) || text_in_list(query->app, listed->app)))))
        return false;
    for (size_t i = 0; i < query->n_tags; i++) {
        if (!has_tag(listed->run, query->tags[i]))
            return false;
    }
    return true;
}

int stored_runs_list(struct history *history, const Jankd__V1__RunsQuery *query, const char *device,
                     struct arena *arena, Jankd__V1__Runs *runs, struct error *err)
{
    const int64_t age_ns = GET_MS(query, max_age_ms);
    const int64_t since_ms = is_known(age_ns) ? (clock_wall_ns() - age_ns) / NS_PER_MS : INT64_MIN;
    struct database *database = history_begin(history, err);
    struct error ignored;
    size_t bytes = 0;
    size_t scanned = 0;

    if (!database)
        return -EIO;
    LIST_RESERVE(arena, runs, runs, LISTED_A_REPLY);
    sqlite3_stmt *row =
        database_run(database,
                     "SELECT number, listed FROM runs WHERE number < ? AND +time_ms >= ? AND instr(id, ?) = 1"
                     " ORDER BY number DESC",
                     "iit", query->cursor > 0 ? (int64_t)(query->cursor & INT64_MAX) : INT64_MAX, since_ms,
                     query->id_start ? query->id_start : "");
    for (; row && bytes < REPLY_BYTES && runs->n_runs < LISTED_A_REPLY && scanned++ < SCANNED_A_REPLY;
         row = database_next_row(database)) {
        const size_t used = arena->used;
        Jankd__V1__ListedRun *listed =
            message_unpack(arena, &jankd__v1__listed_run__descriptor, database_column(row, 1), &ignored);

        runs->next = (uint64_t)sqlite3_column_int64(row, 0);
        if (is_wanted(listed, query, device)) {
            runs->runs[runs->n_runs++] = listed;
            bytes += database_column(row, 1).size;
        } else {
            arena->used = used;
        }
    }
    runs->has_next = row != NULL;
    return history_end(history, err);
}

static int read_whole(int folder_fd, const char *name, struct buffer *content, struct error *err)
{
    const int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    uint8_t part[16 * KIB];
    ssize_t size = -1;

    while (fd >= 0 && (size = read(fd, part, sizeof part)) > 0 && buffer_append(content, part, (size_t)size))
        continue;
    const int code = size < 0 ? error_from_errno(err, "reading it") : 0;
    if (fd >= 0)
        close(fd);
    return code;
}

static int adopt_file(struct history *history, int folder_fd, const char *name, struct error *err)
{
    struct run_result *result = run_result_new();
    struct buffer json = {.limit = RUN_JSON_MAX};

    if (!result)
        return error_set(err, -ENOMEM, "out of memory");
    int code = read_whole(folder_fd, name, &json, err);
    if (code == 0 && (code = run_result_read_json(result, buffer_bytes(&json), err)) == 0)
        code = run_id_is_valid(result->label.id) ? stored_runs_put(history, result, buffer_bytes(&json), err)
                                                 : error_set(err, -EBADMSG, "it names no run");
    buffer_done(&json);
    free(result);
    return code;
}

void stored_runs_adopt_files(struct history *history, const char *state_dir)
{
    struct buffer path = {.limit = PATH_MAX + 8};
    DIR *folder = buffer_printf(&path, "%s/runs", state_dir) ? opendir((const char *)path.data) : NULL;
    struct error err;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!bytes_ends_with(bytes_of_text(entry->d_name), ".json"))
            continue;
        if (adopt_file(history, dirfd(folder), entry->d_name, &err) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
        else
            log_warning("runs/%s stays out of the history: %s", entry->d_name, err.message);
    }
    if (folder) {
        closedir(folder);
        rmdir((const char *)path.data);
    }
    buffer_done(&path);
}
