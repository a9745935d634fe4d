/* jankctl trend: which build brought it? */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/config/config_edits.h"
#include "ctl/result_file.h"
#include "ctl/runs/fleet_runs.h"
#include "model/budget.h"
#include "output/earlier_output.h"
#include "output/trend_writer.h"

enum { CONFIG_NOTES_MAX = 1024 };

struct request {
    struct options options;
    struct run_filter filter;
    const char *page_path;
    size_t path_count;
    const char *paths[LISTED_RUNS_MAX];
    struct trend trend;
    struct fleet_runs runs;

    int64_t first_wall_ns; /* Of the runs that were read. */
    int64_t last_wall_ns;
    size_t note_count;
    struct config_note notes[CONFIG_NOTES_MAX];
};

static int take_path(void *context, const char *path, struct error *err)
{
    struct request *request = context;

    if (request->path_count == LISTED_RUNS_MAX)
        return error_set(err, -E2BIG, "trend takes at most %d results", LISTED_RUNS_MAX);
    request->paths[request->path_count++] = path;
    return 0;
}

static int take_metric(void *context, const char *name, struct error *err)
{
    enum metric metric = METRIC_COUNT;

    if (deciding_metric_parse(name, &metric, err) < 0)
        return -EINVAL;
    ((struct request *)context)->trend.chosen[metric] = true;
    return 0;
}

static bool is_wanted(const struct request *request, const struct run_result *result)
{
    const struct run_filter *filter = &request->filter;
    const struct options *options = &request->options;

    for (size_t i = 0; i < filter->tagged.tag_count; i++) {
        const char *value = run_label_tag(&result->label, filter->tagged.tags[i].name);

        if (!value || strcmp(value, filter->tagged.tags[i].value) != 0)
            return false;
    }
    return (!filter->app || strcmp(filter->app, result->app) == 0 || text_in_list(filter->app, result->app)) &&
           (filter->since_ns == 0 || result->start_wall_ns >= clock_wall_ns() - filter->since_ns) &&
           (!options->rack || strcmp(options->rack, result->rack) == 0) &&
           (!options->device || strcmp(options->device, result->device) == 0);
}

static int read_files(struct request *request, struct error *err)
{
    for (size_t i = 0; i < request->path_count; i++) {
        struct run_result *result = NULL;
        const int code = result_file_read(request->paths[i], &result, err);

        if (code == -ENODATA)
            trend_leave_out(&request->trend, request->paths[i], "it is empty");
        else if (code < 0)
            return code;
        else if (is_wanted(request, result))
            trend_add(&request->trend, request->paths[i], result);
        free(result);
    }
    return 0;
}

static void take_config_edit(void *context, const char *target, int64_t wall_ns, const char *author, const char *text)
{
    struct request *request = context;

    if (wall_ns < request->first_wall_ns || wall_ns > request->last_wall_ns ||
        request->note_count++ >= CONFIG_NOTES_MAX)
        return;
    struct config_note *note = &request->notes[request->note_count - 1];
    note->wall_ns = wall_ns;
    text_copy(note->target, sizeof note->target, target);
    text_copy(note->author, sizeof note->author, author);
    text_copy(note->text, sizeof note->text, text);
}

static int by_time(const void *a, const void *b)
{
    const struct config_note *first = a;
    const struct config_note *second = b;

    return (first->wall_ns > second->wall_ns) - (first->wall_ns < second->wall_ns);
}

/* Those of the fleet, and of each rack that made one of the runs. */
static void read_config_edits(struct request *request, struct retained *retained)
{
    const struct fleet_runs *runs = &request->runs;

    config_edits_each(retained, FLEET, take_config_edit, request);
    for (size_t i = 0; i < runs->count; i++) {
        size_t first = 0;

        while (strcmp(runs->list[first].rack, runs->list[i].rack) != 0)
            first++;
        if (first == i)
            config_edits_each(retained, runs->list[i].rack, take_config_edit, request);
    }
    if (request->note_count > CONFIG_NOTES_MAX)
        log_warning("%zu changes of config are left out", request->note_count - CONFIG_NOTES_MAX);
    request->note_count = min_size(request->note_count, CONFIG_NOTES_MAX);
    qsort(request->notes, request->note_count, sizeof request->notes[0], by_time);
}

static int read_run(struct request *request, struct client *client, size_t index, struct error *err)
{
    struct run_result *result = run_result_new();
    char name[RUN_TEXT_MAX];

    if (!result)
        return error_set(err, -ENOMEM, "out of memory");
    text_format(name, sizeof name, "run %s", fleet_runs_get(&request->runs, index)->run->id);
    const int code = fleet_runs_fetch(client, &request->runs, index, result, err);
    if (code == 0)
        trend_add(&request->trend, name, result);
    else if (code == -EREMOTE || code == -EBADMSG || code == -EINPROGRESS)
        trend_leave_out(&request->trend, name, err->message);
    if (code == 0 && is_known(result->start_wall_ns)) {
        request->first_wall_ns = min_i64(request->first_wall_ns, result->start_wall_ns);
        request->last_wall_ns = max_i64(request->last_wall_ns, result->start_wall_ns);
    }
    free(result);
    return code == -EREMOTE || code == -EBADMSG || code == -EINPROGRESS ? 0 : code;
}

static int read_racks(struct request *request, struct error *err)
{
    struct client *client = NULL;
    int result = client_new(&request->options, HEAR(TOPIC_REPORTED) | HEAR(TOPIC_DESIRED), &client, err);

    request->first_wall_ns = INT64_MAX;
    if (result == 0)
        result = fleet_runs_list(client, request->options.rack, &request->filter, &request->runs, err);
    for (size_t i = request->runs.count; result == 0 && i > 0; i--)
        result = read_run(request, client, i - 1, err);
    if (result == 0)
        read_config_edits(request, client_retained(client));
    fleet_runs_done(&request->runs);
    client_close(client);
    return result;
}

static void write_page(const void *view, FILE *out)
{
    trend_write_html(view, out);
}

static int show(const struct request *request, struct error *err)
{
    const struct trend_view view = {&request->trend, request->path_count > 0 ? NULL : &request->runs.survey.racks,
                                    request->note_count, request->notes};

    if (request->options.json)
        trend_print_json(&view);
    else
        trend_print_text(&view);
    return request->page_path ? output_write(request->page_path, &page_output, write_page, &view, err) : 0;
}

int command_trend(int argc, char **argv)
{
    static struct request kept; /* Too large for the stack. */
    struct request *request = &kept;
    const struct command_syntax syntax = {
        .usage = "[RESULT...] [OPTION...]",
        .about = "Finds the builds at which the figures of a test changed. A RESULT is a file of --out or a folder of "
                 "--artifacts; without any, the racks are asked for their runs. Exits with 3 if a change for the worse "
                 "still stands, and else with 4 if there are too few runs or a rack gave no answer.",
        .options = OPTIONS({"by", "TAG", "what names a run's build; without it, the tag build, else the app's version",
                            .text = &request->trend.by},
                           {"metric", "METRIC", "look only at this figure; may be repeated", .take = take_metric},
                           RUN_FILTER_OPTIONS(&request->filter), IGNORE_OPTION(request->trend.ignored),
                           {"min-frames", "N", "leave out a run or step that drew fewer",
                            .integer = &request->trend.min_frames, .fallback = "50", .least = "0"},
                           {"html", "FILE", "also write a page", .text = &request->page_path, .is_output = true},
                           RACK_OPTION(&request->options, "only this rack"),
                           DEVICE_OPTION(&request->options, "only this phone")),
        .take_operand = take_path,
        .context = request,
    };
    struct error err;
    struct access_options access = {.config = NULL};
    int status = command_line_parse(argc, argv, &syntax, &request->options, &access);

    if (status != EXIT_DONE)
        output_discard(request->page_path, &page_output);
    if (status != OPTIONS_PARSED)
        return status;
    if (request->path_count == 0 && options_find_broker(&request->options, &access, &err) < 0)
        return options_mistake("%s", err.message);
    int result = request->path_count > 0 ? read_files(request, &err) : read_racks(request, &err);
    if (result == 0 && (result = trend_judge(&request->trend, &err)) == 0)
        result = show(request, &err);
    const enum finding finding = trend_finding(&request->trend);
    trend_done(&request->trend);
    status = survey_finish(&request->runs.survey, result, &err);
    if (status == EXIT_FAILED)
        return status;
    return finding == FINDING_REGRESSION     ? EXIT_BUDGET_MISSED
           : finding == FINDING_INCONCLUSIVE ? EXIT_INCONCLUSIVE
                                             : status;
}
