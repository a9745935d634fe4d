#include "ctl/runs/run_history.h"

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "ctl/runs/fleet_runs.h"
#include "model/baseline.h"

#define REPORT_PATIENCE_NS (3 * NS_PER_S)
enum { FETCHED_MAX = 5 * BASELINE_RUNS_MAX };

static bool is_worth_fetching(const Jankd__V1__ListedRun *listed, const struct run_result *candidate)
{
    const char *test = listed->command;

    for (size_t i = 0; i < listed->run->n_tags; i++) {
        if (listed->run->tags[i]->name && strcmp(listed->run->tags[i]->name, "test") == 0)
            test = listed->run->tags[i]->value;
    }
    return strcmp(test ? test : "", run_result_test(candidate)) == 0 &&
           strcmp(listed->model ? listed->model : "", run_result_condition(candidate, FACT_MODEL)) == 0;
}

static int gather(struct client *client, struct fleet_runs *runs, struct baseline *baseline, struct error *err)
{
    size_t fetched = 0;
    bool is_enough = false;

    for (size_t i = 0; i < runs->count && fetched < FETCHED_MAX && !is_enough; i++) {
        if (!is_worth_fetching(fleet_runs_get(runs, i), baseline->candidate))
            continue;
        struct run_result *earlier = run_result_new();
        const int code =
            earlier ? fleet_runs_fetch(client, runs, i, earlier, err) : error_set(err, -ENOMEM, "out of memory");

        is_enough = code == 0 && baseline_offer(baseline, earlier);
        free(earlier);
        fetched++;
        if (code < 0 && code != -EINPROGRESS && code != -EREMOTE && code != -EBADMSG)
            return code;
    }
    if (fetched == 0 && runs->count > 0)
        text_format(baseline->first_unlike.text, NOTE_MAX, "; %zu are of another test or model", runs->count);
    return 0;
}

void run_history_add_baseline(const struct options *options, const struct run_label *tags, struct budgets *budgets,
                              struct run_result *result)
{
    const struct run_filter filter = {.tagged = *tags};
    struct options everywhere = *options;
    struct baseline baseline = {.candidate = result, .min_frames = budgets->min_frames};
    struct fleet_runs runs = {0};
    struct client *client = NULL;
    char named[RUN_TEXT_MAX] = "";
    struct error err;

    for (size_t i = 0; i < tags->tag_count; i++)
        text_format(named + strlen(named), sizeof named - strlen(named), "%s%s=%s", i > 0 ? ", " : "",
                    tags->tags[i].name, tags->tags[i].value);
    everywhere.rack = everywhere.device = NULL;
    if (client_new(&everywhere, 0, &client, &err) < 0 || fleet_runs_list(client, NULL, &filter, &runs, &err) < 0 ||
        gather(client, &runs, &baseline, &err) < 0 || baseline_apply(&baseline, named, budgets, result, &err) < 0)
        run_result_doubt(result, DOUBT_NO_BASELINE, "the baseline could not be had: %s", err.message);
    else if (baseline.count >= BASELINE_RUNS_MIN)
        log_info("the baseline is %zu runs with %s", baseline.count, named);
    for (size_t i = 0; i < runs.survey.racks.silent_count; i++)
        log_warning("the baseline lacks rack %s: it %s", runs.survey.racks.silent[i].name,
                    runs.survey.racks.silent[i].why);
    racks_asked_done(&runs.survey.racks);
    fleet_runs_done(&runs);
    client_close(client);
}

void run_history_report(struct client *client, const struct budgets *budgets, const struct run_result *result)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__RunOutcome outcome = JANKD__V1__RUN_OUTCOME__INIT;
    struct arena arena = {0};
    struct error err;

    PUT_TEXT(&outcome, id, result->label.id);
    PUT_TEXT(&outcome, command, result->command);
    PUT_KNOWN(&outcome, command_status, result->command_status);
    PUT(&outcome, min_frames, budgets->min_frames);
    LIST_RESERVE(&arena, &outcome, budgets, budgets->count);
    for (; outcome.n_budgets < budgets->count; outcome.n_budgets++)
        outcome.budgets[outcome.n_budgets] = (char *)budgets->list[outcome.n_budgets].text;
    LIST_RESERVE(&arena, &outcome, doubts, result->doubt_count);
    for (size_t i = 0; i < result->doubt_count; i++) {
        Jankd__V1__Fact *doubt = LIST_ADD(&arena, &outcome, doubts, jankd__v1__fact__descriptor);

        doubt->name = (char *)result->doubts[i].kind;
        doubt->value = (char *)result->doubts[i].text;
    }
    command.run_outcome = &outcome;
    if (client_command(client, &command, REPORT_PATIENCE_NS, NULL, &err) < 0)
        log_warning("the rack's history lacks this run's verdict: %s", err.message);
    arena_done(&arena);
}
