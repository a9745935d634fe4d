/* jankctl run: has the rack measure, then judges what it found. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "ctl/child.h"
#include "ctl/client.h"
#include "ctl/commands.h"
#include "ctl/commands/run_outputs.h"
#include "ctl/phone_turn.h"
#include "output/message_json.h"

#define RENEW_MAX_NS (10 * NS_PER_S)
#define POLL_NS (50 * NS_PER_MS)
#define SHOW_UP_NS (3 * NS_PER_S) /* For a rack or phone that is starting. */
#define SETTLE_NS (60 * NS_PER_S) /* A rack waits 20 s for a run's last frames. */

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
};

/* Returns as command_in_turn() does. */
static int remote_start(struct client *client, const struct run_options *asked, int64_t turn_by_ns, int64_t wait_ns,
                        struct error *err)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__RunStart start = JANKD__V1__RUN_START__INIT;
    Jankd__V1__Job job = this_job();
    struct arena arena = {0};

    command.run_start = &start;
    start.run = run_label_put(&arena, &asked->label);
    start.job = &job;
    start.app = (char *)asked->app;
    PUT_ENUM(&start, profile, asked->profile);
    PUT_MS(&start, expire_ms, asked->expire_ns);

    const int code = command_in_turn(client, &command, turn_by_ns, wait_ns, err);
    arena_done(&arena);
    return code;
}

/* Without a name it only keeps the run from expiring. */
static int remote_mark(struct client *client, const char *id, const char *name, int64_t wait_ns, struct error *err)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__RunMark mark = JANKD__V1__RUN_MARK__INIT;
    Jankd__V1__Job job = this_job();

    command.run_mark = &mark;
    PUT_TEXT(&mark, id, id);
    mark.job = &job;
    mark.name = (char *)name;
    return client_command(client, &command, wait_ns, NULL, err);
}

static int status_of(const Jankd__V1__Reply *reply, const Jankd__V1__RunStatus **status, struct error *err)
{
    *status = reply->run;
    if (reply->run && reply->run->id && run_id_is_valid(reply->run->id))
        return 0;
    error_set(err, -EREMOTE, "the rack's reply says nothing about the run");
    return -EREMOTE;
}

/* Fills in an empty id. */
static int remote_stop(struct client *client, struct run_options *asked, int64_t wait_ns, struct error *err)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__RunStop stop = JANKD__V1__RUN_STOP__INIT;
    Jankd__V1__Job job = this_job();
    const Jankd__V1__Reply *reply = NULL;
    const Jankd__V1__RunStatus *status = NULL;

    command.run_stop = &stop;
    PUT_TEXT(&stop, id, asked->label.id);
    PUT(&stop, force, asked->forces);
    stop.job = asked->was_handed_id ? NULL : &job;
    int code = client_command(client, &command, wait_ns, &reply, err);
    if (code == 0 && (code = status_of(reply, &status, err)) == 0)
        text_copy(asked->label.id, RUN_ID_MAX, status->id);
    return code;
}

static int ask(struct client *client, const char *id, size_t offset, int64_t wait_ns,
               const Jankd__V1__RunStatus **status, struct error *err)
{
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__RunQuery run = JANKD__V1__RUN_QUERY__INIT;
    const Jankd__V1__Reply *reply = NULL;

    query.run = &run;
    run.id = (char *)id;
    PUT(&run, offset, offset);
    const int code = client_query(client, &query, wait_ns, &reply, err);
    return code < 0 ? code : status_of(reply, status, err);
}

/* -ETIME if capture does not flow by the deadline. */
static int remote_await_flow(struct client *client, const char *id, int64_t deadline_mono_ns, struct error *err)
{
    const Jankd__V1__RunStatus *status = NULL;

    for (;; client_idle(client, clock_mono_ns() + POLL_NS)) {
        const int code = ask(client, id, 0, max_i64(deadline_mono_ns - clock_mono_ns(), NS_PER_S), &status, err);

        if (code < 0)
            return code;
        if (status->phase != JANKD__V1__RUN_PHASE__RUN_PHASE_WAITING &&
            status->phase != JANKD__V1__RUN_PHASE__RUN_PHASE_MEASURING)
            return error_set(err, -ETIME, "the run ended before it began");
        if (clock_mono_ns() >= deadline_mono_ns)
            return error_set(err, -ETIME, "capture did not flow in time%s%s", status->detail ? ": " : "",
                             status->detail ? status->detail : "");
        if (status->phase == JANKD__V1__RUN_PHASE__RUN_PHASE_MEASURING)
            return 0;
    }
}

static int download(struct client *client, const char *id, int64_t wait_ns, struct buffer *json, struct error *err)
{
    const int64_t settled_by_ns = clock_mono_ns() + SETTLE_NS;
    const Jankd__V1__RunStatus *status = NULL;

    for (;;) {
        const int code = ask(client, id, json->size, wait_ns, &status, err);

        if (code < 0)
            return code;
        if (status->phase == JANKD__V1__RUN_PHASE__RUN_PHASE_DONE) {
            if (status->result.len == 0 || !buffer_append(json, status->result.data, status->result.len))
                return error_set(err, -EBADMSG, "the rack's result is empty or too large");
            if (json->size >= status->result_size)
                return 0;
        } else if (clock_mono_ns() >= settled_by_ns) {
            return error_set(err, -ETIMEDOUT, "the rack does not finish run %s", id);
        } else {
            client_idle(client, clock_mono_ns() + POLL_NS);
        }
    }
}

/* Waits until the run is done. `result` is fresh, and stays so on failure. */
static int remote_fetch(struct client *client, const char *id, int64_t wait_ns, struct run_result *result,
                        struct error *err)
{
    struct buffer json = {.limit = RUN_JSON_MAX};
    int code = download(client, id, wait_ns, &json, err);

    if (code == 0 && (code = run_result_read_json(result, buffer_bytes(&json), err)) < 0)
        error_wrap(err, code, "the rack's result");
    buffer_done(&json);
    return code;
}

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
    int code = job->asked.has_no_run ? error_set(&err, -ENOENT,
                                                 "this job has no run: " RUN_VARIABLE
                                                 " is empty, as it is after a `run start` that failed")
                                     : client_new(&job->asked.options, 0, &job->client, &err);

    if (code == 0) {
        client_interrupt_on(job->client, &child_interruption);
        code = client_await_rack(job->client, min_i64(deadline_ns, clock_mono_ns() + SHOW_UP_NS), &err);
    }
    return went_well(job, code, &err);
}

static bool begin(struct job *job, int64_t deadline_ns)
{
    struct error err;

    if (!connect_to_rack(job, deadline_ns))
        return false;
    int code = remote_start(job->client, &job->asked, deadline_ns,
                            max_i64(deadline_ns - clock_mono_ns(), patience(job)), &err);
    job->is_on_rack = code >= 0 || code == -EINTR; /* It may have got there, and must not block the phone then. */
    if (code > 0 && !job->asked.is_best_effort)
        deadline_ns = clock_mono_ns() + job->asked.wait_ns;
    if (code >= 0)
        code = remote_await_flow(job->client, job->asked.label.id, deadline_ns, &err);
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

/* A renewal that fails needs no word here: if the run expires for it, the result says so. */
static int64_t await_command(struct job *job, struct child *child)
{
    const int64_t period_ns = min_i64(job->asked.expire_ns / 4, RENEW_MAX_NS);
    int64_t renew_ns = 0;
    int64_t status = UNKNOWN;
    struct error ignored;

    client_interrupt_on(job->client, &child_has_ended);
    while (!is_known(status = child_status(child, false))) {
        if (clock_mono_ns() < renew_ns) {
            client_idle(job->client, renew_ns);
        } else {
            renew_ns = clock_mono_ns() + period_ns;
            (void)!remote_mark(job->client, job->asked.label.id, NULL, period_ns, &ignored);
        }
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
        run_result_doubt(result, "interrupted", "jankctl was interrupted");
    if (job->command_status > 0)
        run_result_doubt(result, "command_failed", "the command failed with status %" PRId64, job->command_status);
    if (job->has_result && job->stop_took_ns > STOP_LATE_NS)
        run_result_doubt(result, "late_stop", "the rack heard of the end up to %s late",
                         units_duration(job->stop_took_ns).text);
}

static enum exit_status conclude(struct job *job)
{
    const struct run_options *asked = &job->asked;

    complete_result(job);
    budgets_judge(&asked->budgets, job->result);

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

static enum exit_status run_command(struct job *job)
{
    const int64_t deadline_ns = clock_mono_ns() + job->asked.wait_ns;
    struct child child;
    struct error err;

    if (child_prepare(&child, &job->asked.options, job->asked.label.id,
                      job->asked.is_best_effort ? deadline_ns : UNKNOWN, &err) < 0)
        return (enum exit_status)command_finish(-EIO, &err);
    child_catch_signals();
    const bool has_begun = begin(job, deadline_ns);
    const bool should_run = (has_begun || job->asked.is_best_effort) && !child_interruption;

    if (has_begun)
        log_info("run %s has begun on %s", job->asked.label.id, job->asked.options.device);
    child_release(&child, should_run);
    if (!has_begun && job->is_on_rack)
        end(job, clock_mono_ns());
    const int64_t status = has_begun ? await_command(job, &child) : child_status(&child, true);
    job->command_status = should_run ? status : UNKNOWN;
    job->was_interrupted |= child_interruption != 0;
    if (has_begun)
        end(job, clock_mono_ns());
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

static enum exit_status run_mark(struct job *job)
{
    struct error err;

    if (connect_to_rack(job, 0))
        went_well(job, remote_mark(job->client, job->asked.label.id, job->asked.step, patience(job), &err), &err);
    return status_of_trouble(job);
}

static enum exit_status run_stop(struct job *job)
{
    const int64_t asked_ns = clock_mono_ns();

    child_catch_signals();
    if (connect_to_rack(job, asked_ns + patience(job)))
        end(job, asked_ns);
    return conclude(job);
}

int command_run(int argc, char **argv)
{
    static enum exit_status (*const verbs[])(struct job *) = {
        [VERB_START] = run_start, [VERB_MARK] = run_mark, [VERB_STOP] = run_stop};
    struct job job = {.command_status = UNKNOWN};
    struct error err;
    int status = run_options_read(argc, argv, &job.asked);

    if (status == EXIT_USAGE)
        outputs_discard(&job.asked);
    if (status != OPTIONS_PARSED)
        return status;
    /* A stop goes ahead all the same, so that the run does not stay open. */
    if (outputs_prepare(&job.asked, &err) < 0 && job.asked.verb == VERB_COMMAND && !job.asked.is_best_effort)
        return command_finish(-EIO, &err);
    if (!(job.result = run_result_new())) {
        log_error("out of memory");
        return EXIT_FAILED;
    }
    status = (int)(job.asked.verb == VERB_COMMAND ? run_command : verbs[job.asked.verb])(&job);
    client_close(job.client);
    free(job.result);
    return status;
}
