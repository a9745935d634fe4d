/* jankctl runs */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/units.h"
#include "ctl/commands.h"
#include "ctl/runs/fleet_runs.h"
#include "output/message_json.h"
#include "output/result_forms.h"
#include "output/text_table.h"

struct line {
    struct run_label label;
    char device[DEVICE_ID_MAX];
    char model[STATUS_NAME_MAX];
    char app[RUN_TEXT_MAX];
    char app_version[FACT_VALUE_MAX];
    char command[RUN_TEXT_MAX];
    char verdict[STATUS_WORD_MAX];
};

static void read_line(const Jankd__V1__ListedRun *listed, struct line *line)
{
    struct error ignored;

    if (run_label_take(&line->label, listed->run, &ignored) < 0)
        line->label.tag_count = 0;
    GET_TEXT(line->device, listed, device);
    GET_TEXT(line->model, listed, model);
    GET_TEXT(line->app, listed, app);
    GET_TEXT(line->app_version, listed, app_version);
    GET_TEXT(line->command, listed, command);
    GET_TEXT(line->verdict, listed, verdict);
}

static void print_json(const char *rack, const Jankd__V1__ListedRun *listed, const struct line *line)
{
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    run_label_write_members(&line->label, &json);
    json_text(&json, "rack", rack);
    json_name(&json, "device", line->device);
    json_name(&json, "model", line->model);
    json_name(&json, "app", line->app);
    json_name(&json, "app_version", line->app_version);
    json_name(&json, "command", line->command);
    json_int64(&json, "start_wall_ns", GET_MS(listed, start_ms));
    json_int64(&json, "duration_ns", GET_MS(listed, duration_ms));
    json_name(&json, "verdict", line->verdict);
    json_int64(&json, "frames", listed->has_frames ? (int64_t)(listed->frames & INT64_MAX) : UNKNOWN);
    json_number(&json, "missed_percent", GET_NUMBER(listed, missed_percent));
    json_close_object(&json);
    json_end_line(&json);
}

static void add_row(struct text_table *table, const char *rack, const Jankd__V1__ListedRun *listed,
                    const struct line *line)
{
    char tags[RUN_TEXT_MAX] = "";

    for (size_t i = 0; i < line->label.tag_count; i++)
        text_format(tags + strlen(tags), sizeof tags - strlen(tags), "%s%s=%s", i > 0 ? " " : "",
                    line->label.tags[i].name, line->label.tags[i].value);
    text_table_cell(table, TONE_PLAIN, "%s", line->label.id);
    text_table_cell(table, TONE_PLAIN, "%s", wall_text(GET_MS(listed, start_ms)).text);
    text_table_cell(table, TONE_PLAIN, "%s", units_duration(GET_MS(listed, duration_ms)).text);
    text_table_cell(table, TONE_PLAIN, "%s/%s", rack, line->device);
    text_table_cell(table, TONE_PLAIN, "%s", line->model);
    text_table_cell(table, TONE_PLAIN, "%s", line->app);
    text_table_cell(table, TONE_PLAIN, "%s", line->app_version);
    text_table_cell(table, strcmp(line->verdict, "fail") == 0 ? TONE_BAD : TONE_PLAIN, "%s", line->verdict);
    text_table_cell(table, TONE_PLAIN, "%s",
                    metric_format(METRIC_MISSED_PERCENT, GET_NUMBER(listed, missed_percent)).text);
    text_table_cell(table, TONE_PLAIN, "%s", tags);
    text_table_end_row(table);
}

static void print_list(struct fleet_runs *runs, bool as_json)
{
    struct text_table table;
    struct line line;

    if (runs->count == 0) {
        log_info("no such runs");
        return;
    }
    if (!as_json)
        text_table_open(&table, "RUN START LENGTH PHONE MODEL APP VERSION VERDICT MISSED TAGS");
    for (size_t i = 0; i < runs->count; i++) {
        const Jankd__V1__ListedRun *listed = fleet_runs_get(runs, i);

        read_line(listed, &line);
        if (as_json)
            print_json(runs->list[i].rack, listed, &line);
        else
            add_row(&table, runs->list[i].rack, listed, &line);
    }
    if (!as_json)
        text_table_close(&table);
}

static int print_one(struct client *client, struct fleet_runs *runs, bool as_json, struct error *err)
{
    const char *id = runs->filter->tagged.id;

    if (runs->count != 1)
        return runs->count == 0
                   ? error_set(err, -ENOENT, "no rack that answered has a run whose id begins with %s", id)
                   : error_set(err, -ENOTUNIQ, "the ids of %zu runs begin with %s; give more of it", runs->count, id);
    struct run_result *result = run_result_new();
    const int code = result ? fleet_runs_fetch(client, runs, 0, result, err) : error_set(err, -ENOMEM, "out of memory");

    if (code == 0 && as_json)
        run_result_write_json(result, stdout);
    else if (code == 0)
        run_result_write_text(result, stdout);
    if (code == 0)
        racks_asked_done(&runs->survey.racks); /* What the others hold no longer matters. */
    free(result);
    return code;
}

static int take_id(void *context, const char *word, struct error *err)
{
    struct run_filter *filter = context;

    return filter->tagged.id[0] ? error_set(err, -EINVAL, "runs takes one id")
                                : id_start_take(word, filter->tagged.id, err);
}

int command_runs(int argc, char **argv)
{
    struct options options;
    struct run_filter filter = {0};
    const struct command_syntax syntax = {
        .usage = "[OPTION...]\nID [OPTION...]",
        .about = "Lists the runs that racks remember, the latest first. With an id, or its start, prints that run's "
                 "result; --json then gives what `run --out` would. Exits with 4 if a rack gave no answer.",
        .options = OPTIONS(RUN_FILTER_OPTIONS(&filter), RACK_OPTION(&options, "only this rack"),
                           DEVICE_OPTION(&options, "only this phone")),
        .take_operand = take_id,
        .context = &filter,
    };
    struct fleet_runs runs = {0};
    struct client *client = NULL;
    struct error err;
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return status;
    int result = client_new(&options, 0, &client, &err);
    if (result == 0)
        result = fleet_runs_list(client, options.rack, &filter, &runs, &err);
    if (result == 0 && filter.tagged.id[0])
        result = print_one(client, &runs, options.json, &err);
    else if (result == 0)
        print_list(&runs, options.json);
    fleet_runs_done(&runs);
    client_close(client);
    return survey_finish(&runs.survey, result, &err);
}
