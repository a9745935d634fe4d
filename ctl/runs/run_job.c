#include "ctl/runs/run_job.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "ctl/child.h"
#include "ctl/feed_view.h"
#include "ctl/runs/rack_calls.h"
#include "ctl/runs/run_history.h"
#include "ctl/runs/run_outputs.h"
#include "model/repeats.h"
#include "output/message_json.h"

#define SHOW_UP_NS (3 * NS_PER_S) /* For a rack or phone that is starting. */

/* The rack ends a run when it hears of the end. Later than this, too much that was not the test has been counted. */
#define STOP_LATE_NS (5 * NS_PER_S)

struct job {
    struct run_options asked;
    struct client *client;
    struct run_result *result;
    bool is_on_rack;
    bool has_result;
    int trouble; /* The first thing that went wrong on our side, or 0. */
    struct error trouble_cause;
    int64_t command_status;
    int64_t stop_took_ns;
    bool was_interrupted;
    char lost_mark[RUN_NAME_MAX];
};

static bool went_well(struct job *job, int code, const struct error *err)
{
    if (code >= 0)
        return true;
    log_line(job->asked.is_best_effort ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR, "%s", err->message);
    if (job->trouble == 0) {
        job->trouble = code;
        job->trouble_cause = *err;
    }
    return false;
}

static int64_t patience(const struct job *job)
{
    return job->asked.is_best_effort ? BEST_EFFORT_PATIENCE_NS : CLIENT_WAIT_NS;
}

/* A phone or a rack that is away leaves the question open. Anything else is a mistake that waiting will not mend. */
static enum exit_status status_of_trouble(const struct job *job)
{
    const int code = job->trouble;

    if (code == 0 || job->asked.is_best_effort)
        return EXIT_DONE;
    return code == -ETIME || code == -ETIMEDOUT || code == -EHOSTDOWN || code == -ECONNRESET ? EXIT_INCONCLUSIVE
                                                                                             : EXIT_FAILED;
}

static bool connect_to_rack(struct job *job, int64_t deadline_ns)
{
    struct error err;
    int code = 0;

    if (job->asked.has_no_run)
        code = error_set(&err, -ENOENT,
                         "this job has no run: " RUN_VARIABLE " is empty, as it is after a `run start` that failed");
    else if (!job->client)
        code = client_new(&job->asked.options, 0, &job->client, &err);
    if (code == 0) {
        client_interrupt_on(job->client, &child_interruption);
        code = client_await_rack(
            job->client, job->asked.host ? deadline_ns : min_i64(deadline_ns, clock_mono_ns() + SHOW_UP_NS), &err);
    }
    return went_well(job, code, &err);
}

static bool begin(struct job *job, int64_t deadline_ns)
{
    struct error err;

    if (job->trouble < 0 || !connect_to_rack(job, deadline_ns))
        return false;
    int code = remote_start(job->client, &job->asked, deadline_ns,
                            max_i64(deadline_ns - clock_mono_ns(), patience(job)), &err);
    job->is_on_rack = code >= 0 || code == -EINTR; /* It may have got there, and must not block the phone then. */
    if (code > 0 && !job->asked.is_best_effort)
        deadline_ns = clock_mono_ns() + job->asked.wait_ns;
    if (code >= 0)
        code = remote_await_flow(job->client, &job->asked, deadline_ns, &err);
    return went_well(job, code, &err);
}

static void end(struct job *job, int64_t ended_ns)
{
    const char *id = job->asked.label.id;
    struct error err;

    job->was_interrupted |= child_interruption != 0;
    child_interruption = 0; /* Another signal cuts the waiting short. */
    client_interrupt_on(job->client, &child_interruption);
    int code = remote_stop(job->client, &job->asked, patience(job), &err);
    if (code == -ECONNRESET)
        code = remote_stop(job->client, &job->asked, patience(job), &err);
    job->stop_took_ns = clock_mono_ns() - ended_ns;
    job->has_result = went_well(job, code, &err) &&
                      went_well(job, remote_fetch(job->client, id, patience(job), job->result, &err), &err);
    job->is_on_rack = false;
}

static int64_t await_command(struct job *job, struct child *child)
{
    int64_t renew_ns = 0;
    int64_t status = UNKNOWN;

    client_interrupt_on(job->client, &child_has_ended);
    while (!is_known(status = child_status(child, false))) {
        remote_keep_alive(job->client, &job->asked, &renew_ns);
        client_idle(job->client, renew_ns);
    }
    return status;
}

static void describe_command(char *const *words, char text[RUN_TEXT_MAX])
{
    text[0] = '\0';
    for (; words && *words; words++)
        text_format(text + strlen(text), RUN_TEXT_MAX - strlen(text), "%s%s", text[0] ? " " : "", *words);
}

/* Adds what only this side knows. */
static void complete_result(const struct job *job)
{
    const struct run_options *asked = &job->asked;
    struct run_result *result = job->result;

    if (!job->has_result) {
        result->label = asked->label;
        text_copy(result->rack, sizeof result->rack, job->client ? client_rack(job->client) : asked->options.rack);
        text_copy(result->device, sizeof result->device, asked->options.device);
        text_copy(result->app, sizeof result->app, asked->app);
    }
    describe_command(asked->options.command, result->command);
    result->command_status = job->command_status;
    if (job->trouble < 0 && result->doubt_count == 0)
        run_result_doubt(result, "not_measured", "%s", job->trouble_cause.message);
    if (job->was_interrupted)
        run_result_doubt(result, "interrupted", "the run was interrupted");
    if (job->command_status > 0)
        run_result_doubt(result, "command_failed", "the command failed with status %" PRId64, job->command_status);
    if (job->lost_mark[0])
        run_result_doubt(result, "mark_lost", "the mark \"%s\" did not reach the rack", job->lost_mark);
    if (job->has_result && job->stop_took_ns > STOP_LATE_NS)
        run_result_doubt(result, "late_stop", "the rack heard of the end up to %s late",
                         units_duration(job->stop_took_ns).text);
}

static enum exit_status conclude(struct job *job)
{
    const struct run_options *asked = &job->asked;

    if (job->has_result && asked->baseline.tag_count > 0)
        run_history_add_baseline(&asked->options, &asked->baseline, &job->asked.budgets, job->result);
    budgets_judge(&asked->budgets, job->result);
    if (job->has_result && asked->warmups + asked->repeats <= 1)
        run_history_report(job->client, &asked->budgets, job->result);

    const bool is_written = outputs_write(asked, job->result);
    if (asked->files.folder && is_known(job->result->whole.start_ns) && !job->was_interrupted) {
        child_release_signals();
        outputs_pull_session(job->client, asked, job->result);
    }
    if (run_result_fatal_incident(job->result)) /* A test whose app is gone fails too, but that is not the news. */
        return EXIT_BUDGET_MISSED;
    if (job->command_status > 0 || job->was_interrupted || status_of_trouble(job) == EXIT_FAILED)
        return EXIT_FAILED;
    if (asked->is_best_effort)
        return job->result->verdict == RUN_FAIL ? EXIT_BUDGET_MISSED : EXIT_DONE;
    return is_written ? run_verdict_exit_status(job->result->verdict) : EXIT_FAILED;
}

static int show_feed(const struct options *options)
{
    struct options plain = *options;

    plain.json = false;
    return feed_view_show(&plain, VIEW_ALL);
}

/* Without a command the feed stands in, which ends at Ctrl-C. */
static void measure_once(struct job *job, int64_t deadline_ns)
{
    const struct run_options *asked = &job->asked;
    const bool has_command = asked->options.command != NULL;
    const int64_t cooling_ns = isnan(asked->cool_to_celsius) ? 0 : max_i64(0, asked->cool_wait_ns - asked->wait_ns);
    const struct child_plan plan = {&asked->options, asked->label.id,
                                    asked->is_best_effort && has_command ? deadline_ns + cooling_ns : UNKNOWN,
                                    show_feed};
    struct child child;
    struct error err;

    if (!went_well(job, child_prepare(&child, &plan, &err), &err))
        return;
    child_catch_signals();
    const bool has_begun = begin(job, deadline_ns);
    const bool should_run = (has_begun || (asked->is_best_effort && has_command)) && !child_interruption;

    if (has_begun)
        log_info("run %s has begun on %s%s", asked->label.id, asked->options.device,
                 has_command ? "" : "; use the phone, then press Ctrl-C");
    child_release(&child, !should_run ? CHILD_STAYS : has_begun ? CHILD_RUNS : CHILD_RUNS_UNMEASURED);
    if (!has_begun && job->is_on_rack)
        end(job, clock_mono_ns());
    const int64_t status = has_begun ? await_command(job, &child) : child_status(&child, true);
    text_copy(job->lost_mark, sizeof job->lost_mark, child.lost_mark);
    job->command_status = should_run && has_command ? status : UNKNOWN;
    if (should_run && !has_command)
        child_interruption = 0;
    job->was_interrupted |= child_interruption != 0;
    if (has_begun)
        end(job, clock_mono_ns());
}

static bool went_through(const struct job *job)
{
    return job->trouble == 0 && job->command_status <= 0 && !job->was_interrupted &&
           !run_result_fatal_incident(job->result);
}

/* A warm-up is a run, so that it has the phone to itself, but without the tags by which others would find it. */
static void relabel(struct job *job, const struct run_label *label, int64_t index)
{
    const int64_t warmups = job->asked.warmups;
    const bool warms_up = index < warmups;
    struct error ignored;

    job->asked.label = warms_up ? (struct run_label){0} : *label;
    run_options_new_id(&job->asked);
    if (warms_up)
        (void)!run_label_add_tag(&job->asked.label, WARMUP_TAG, "yes", &ignored);
    if (warmups + job->asked.repeats > 1)
        log_device(LOG_LEVEL_INFO, job->asked.options.device ? job->asked.options.device : "",
                   "%s %" PRId64 " of %" PRId64, warms_up ? "warm-up" : "run", (warms_up ? index : index - warmups) + 1,
                   warms_up ? warmups : job->asked.repeats);
}

/* A run that does not go through ends the series, and is then the result by itself. */
static enum exit_status run_command(struct job *job, int64_t deadline_ns)
{
    const int64_t total = job->asked.warmups + job->asked.repeats;
    const struct run_label label = job->asked.label;
    struct run_result *runs = calloc((size_t)job->asked.repeats, sizeof *runs);
    size_t count = 0;

    if (!runs)
        return (enum exit_status)command_finish(-ENOMEM, &(struct error){"out of memory"});
    for (int64_t index = 0; index < total && (index == 0 || went_through(job)); index++) {
        relabel(job, &label, index);
        run_result_init(job->result);
        job->has_result = false;
        job->command_status = UNKNOWN;
        measure_once(job, index == 0 ? deadline_ns : clock_mono_ns() + job->asked.wait_ns);
        complete_result(job);
        if (job->has_result && total > 1)
            run_history_report(job->client, &job->asked.budgets, job->result);
        if (index >= job->asked.warmups && went_through(job) && job->asked.repeats > 1)
            runs[count++] = *job->result;
    }
    if (count > 0 && went_through(job))
        repeats_combine(runs, count, job->asked.budgets.min_frames, job->result);
    free(runs);
    return conclude(job);
}

/* With --best-effort the id is printed in any case, so that a script's `run stop` cannot reach another job's run. */
static enum exit_status run_start(struct job *job)
{
    struct json json = {.out = stdout};

    child_catch_signals();
    const bool has_begun = begin(job, clock_mono_ns() + job->asked.wait_ns);
    if (!has_begun && job->is_on_rack)
        end(job, clock_mono_ns());
    if (!has_begun && !job->asked.is_best_effort)
        return status_of_trouble(job);
    if (job->asked.options.json) {
        json_open_object(&json, NULL);
        run_label_write_members(&job->asked.label, &json);
        json_close_object(&json);
        json_end_line(&json);
    } else {
        puts(job->asked.label.id);
    }
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED;
}

/* It waits through an outage, so that the step's first gesture still comes after its mark. */
static int send_mark(struct job *job, struct error *err)
{
    const struct run_options *asked = &job->asked;
    const int64_t deadline_ns = clock_mono_ns() + asked->wait_ns;
    int code = client_new(&asked->options, 0, &job->client, err);

    if (code < 0)
        return code;
    code = client_await_phone(job->client, asked->label.id[0] ? deadline_ns : 0, err);
    while (code == -ECONNREFUSED && clock_mono_ns() < deadline_ns && !broker_is_local(asked->options.broker))
        code = client_await_phone(job->client, deadline_ns, err);
    return code < 0 ? code
                    : remote_mark(job->client, asked->label.id, asked->step,
                                  max_i64(deadline_ns - clock_mono_ns(), BEST_EFFORT_PATIENCE_NS), err);
}

/* A script with marks must run on without them. Where one is lost, whoever runs the script doubts the result. */
static enum exit_status run_mark(struct job *job)
{
    const struct run_options *asked = &job->asked;
    struct error err;
    const int code = asked->has_no_run ? 0 : send_mark(job, &err);
    const bool finds_no_run = code == -ENOENT || (code == -EREMOTE && strstr(err.message, RUN_NONE_OPEN));

    if (asked->has_no_run || (!asked->label.id[0] && finds_no_run))
        log_info("no run is open, so the mark \"%s\" does nothing", asked->step);
    else if (code < 0 && child_report_lost_mark(asked->label.id, asked->step))
        log_warning("the mark \"%s\" is lost: %s", asked->step, err.message);
    else
        went_well(job, code, &err);
    return status_of_trouble(job);
}

static enum exit_status run_stop(struct job *job)
{
    const int64_t asked_ns = clock_mono_ns();

    child_catch_signals();
    if (connect_to_rack(job, asked_ns + patience(job)))
        end(job, asked_ns);
    complete_result(job);
    return conclude(job);
}

enum exit_status run_job(const struct run_options *asked, const struct error *trouble, struct run_result *result)
{
    static enum exit_status (*const verbs[])(struct job *) = {
        [VERB_START] = run_start, [VERB_MARK] = run_mark, [VERB_STOP] = run_stop};
    const int64_t deadline_ns = clock_mono_ns() + asked->wait_ns;
    struct job job = {.asked = *asked, .result = result, .command_status = UNKNOWN};
    struct error err;

    if (trouble)
        went_well(&job, -ENOENT, trouble);
    const bool has_host =
        !trouble && asked->host && went_well(&job, asked->host->open(&job.asked, deadline_ns, &err), &err);
    const enum exit_status status =
        asked->verb == VERB_COMMAND ? run_command(&job, deadline_ns) : verbs[asked->verb](&job);

    client_close(job.client);
    if (has_host)
        asked->host->close();
    return status;
}
