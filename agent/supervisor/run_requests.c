#include "agent/supervisor/run_requests.h"

#include <errno.h>
#include <math.h>

#include "agent/supervisor/open_runs.h"
#include "agent/supervisor/run_claim.h"
#include "base/units.h"
#include "recording/writer/trace_writer.h"

#define LEASE_MIN_NS NS_PER_S
#define LEASE_MAX_NS (RUN_LEASE_MAX_S * NS_PER_S)

enum { RESULT_PART_BYTES = 32 * 1024 };

static struct kept kept_of(const struct runs *runs, const char *device)
{
    const struct roster *roster = runs->hooks.context;

    return (struct kept){roster->rack->outbox, device};
}

static void reply_with(const struct request *request, Jankd__V1__RunStatus *status)
{
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;

    reply.run = status;
    requests_reply(request->requests, &request->asker, &reply);
}

static void reply_with_phase(struct runs *runs, const struct request *request, const char *id)
{
    Jankd__V1__RunStatus status = JANKD__V1__RUN_STATUS__INIT;
    const struct run *run = runs_find(runs, id);
    char why[RUN_TEXT_MAX] = "";

    if (run && run->phase == RUN_WAITING)
        runs_explain_wait(runs, run, why);
    status.id = (char *)id;
    PUT_ENUM(&status, phase, run ? run->phase : RUN_DONE);
    PUT_TEXT(&status, detail, why);
    if (run)
        PUT_NUMBER(&status, celsius, run->celsius);
    reply_with(request, &status);
}

bool run_requests_refuse_if_busy(struct runs *runs, const struct request *request)
{
    const struct run *run = runs_open_on(runs, request->device);
    Jankd__V1__RunStatus status = JANKD__V1__RUN_STATUS__INIT;
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    char words[ERROR_MESSAGE_MAX];

    if (!run)
        return false;
    text_format(words, sizeof words, "run %s is open on %s; if its job is gone, it ends in %s",
                run_label_text(&run->result->label).text, run->device,
                units_duration(max_i64(0, run->due_ns - request->now_mono_ns)).text);
    status.id = (char *)run->id;
    PUT_ENUM(&status, phase, run->phase);
    reply.run = &status;
    reply.error = words;
    PUT(&reply, refusal, JANKD__V1__REFUSAL__REFUSAL_FAILED);
    requests_reply(request->requests, &request->asker, &reply);
    return true;
}

static int check_id(const char *id, struct error *err)
{
    return id && run_id_is_valid(id) ? 0 : error_set(err, -EINVAL, "a run's id is 16 hex digits in lower case");
}

static int serve_start(void *runs, const struct request *request, struct error *err)
{
    const Jankd__V1__RunStart *start = request->body;
    struct run_order order = {.profile = GET_ENUM(start, profile, TRACE_PROFILE_COUNT, TRACE_PROFILE_COUNT),
                              .lease_ns = GET_MS(start, expire_ms),
                              .cool_to_celsius = GET_NUMBER(start, cool_to_celsius)};
    int code = check_id(start->run ? start->run->id : NULL, err);

    if (code < 0 || (code = run_label_take(&order.label, start->run, err)) < 0)
        return code;
    if (!GET_TEXT(order.app, start, app))
        return error_set(err, -EINVAL, "the app's name is over %d bytes", RUN_TEXT_MAX - 1);
    if (order.profile == TRACE_PROFILE_COUNT)
        return error_set(err, -EINVAL, "the profile is unknown");
    if (order.lease_ns < LEASE_MIN_NS || order.lease_ns > LEASE_MAX_NS)
        return error_set(err, -EINVAL, "a run expires after 1 s to 24 h");
    if (run_requests_refuse_if_busy(runs, request)) {
        run_claim_contest(kept_of(runs, request->device), job_of(start->job));
        return 0;
    }
    if ((code = runs_start(runs, request->device, &order, request->now_mono_ns, err)) < 0)
        return code;
    run_claim_begin(kept_of(runs, request->device), order.label.id, job_of(start->job));
    reply_with_phase(runs, request, order.label.id);
    return 0;
}

/* Without an id it is the phone's run that nobody has stopped: never an earlier one, whose result might pass. */
static int identify(struct runs *runs, const char *device, const char *given, char id[RUN_ID_MAX], struct error *err)
{
    if (!given && device)
        text_copy(id, RUN_ID_MAX, run_claim_get(kept_of(runs, device)).id);
    else if (check_id(given, err) == 0)
        text_copy(id, RUN_ID_MAX, given);
    else
        return -EINVAL;
    if (!id[0])
        return error_set(err, -ENOENT, RUN_NONE_OPEN " %s", device);

    const struct run *run = runs_find(runs, id);
    if (run && device && strcmp(run->device, device) != 0)
        return error_set(err, -EINVAL, "run %s is on %s", id, run->device);
    if (!run && !stored_runs_have(runs->history, id))
        return error_set(err, -ENOENT, "there is no run %s in the history", id);
    return 0;
}

static int refuse_stranger(struct runs *runs, const char *device, const char *id, struct error *err)
{
    const struct run *run = runs_find(runs, id);

    if (!run || run->phase == RUN_DONE)
        return error_set(err, -ENOENT, RUN_NONE_OPEN " %s; another job's run %s has ended", device, id);
    return error_set(err, -EPERM,
                     "run %s on %s is not known to be this job's. If it is, put its id in JANKD_RUN; if not, "
                     "`run stop --force` ends it as inconclusive",
                     run_label_text(&run->result->label).text, device);
}

static int serve_mark(void *runs, const struct request *request, struct error *err)
{
    const Jankd__V1__RunMark *mark = request->body;
    char id[RUN_ID_MAX];
    char name[RUN_NAME_MAX];
    const int code = identify(runs, request->device, mark->id, id, err);

    if (code < 0)
        return code;
    const struct run_claim claim = run_claim_get(kept_of(runs, request->device));
    if (!mark->id && !run_claim_is_of(&claim, job_of(mark->job), false))
        return refuse_stranger(runs, request->device, id, err);
    struct run *run = runs_find(runs, id);
    if (!GET_TEXT(name, mark, name))
        return error_set(err, -EINVAL, "a step's name has at most %d bytes", RUN_NAME_MAX - 1);
    if (!run || run->phase >= RUN_SETTLING)
        return error_set(err, -ESTALE, "run %s has ended", id);
    if (name[0] && run->phase == RUN_WAITING)
        return error_set(err, -EAGAIN, "run %s has not begun", id);
    if (name[0] && !live_run_mark(run->live, name, request->now_mono_ns))
        return error_set(err, -E2BIG, "a run has at most %d marks", RUN_STEPS_MAX - 1);
    run->due_ns = request->now_mono_ns + run->lease_ns;
    reply_with_phase(runs, request, id);
    return 0;
}

static int serve_stop(void *context, const struct request *request, struct error *err)
{
    struct runs *runs = context;
    const Jankd__V1__RunStop *stop = request->body;
    char id[RUN_ID_MAX];
    const int code = identify(runs, request->device, stop->id, id, err);

    if (code < 0)
        return code;
    const struct run_claim claim = run_claim_get(kept_of(runs, request->device));
    const bool is_own = !stop->force && run_claim_is_of(&claim, job_of(stop->job), stop->id != NULL);
    if (!is_own && !stop->force && !stop->id)
        return refuse_stranger(runs, request->device, id, err);

    struct run *run = runs_find(runs, id);
    if (run && run->phase < RUN_SETTLING && !is_own)
        run_result_doubt(run->result, "stopped_by_other", "the run was stopped by force or by another job");
    if (run)
        runs_stop(runs, run, request->now_mono_ns);
    if (is_own && strcmp(claim.id, id) == 0)
        run_claim_end(kept_of(runs, request->device));
    reply_with_phase(runs, request, id);
    return 0;
}

static int reply_with_result(struct runs *runs, const struct request *request, const char *id, uint64_t offset,
                             struct error *err)
{
    Jankd__V1__RunStatus status = JANKD__V1__RUN_STATUS__INIT;
    const struct run *run = runs_find(runs, id);
    struct buffer stored = {.limit = RUN_JSON_MAX};
    int code = run && run->json ? 0 : stored_runs_get(runs->history, id, &stored, err);
    struct bytes rest = run && run->json ? bytes_of(run->json, run->json_size) : buffer_bytes(&stored);

    status.id = (char *)id;
    PUT_ENUM(&status, phase, RUN_DONE);
    PUT(&status, result_size, rest.size);
    if (code == 0 && (offset > rest.size || !bytes_skip(&rest, (size_t)offset)))
        code = error_set(err, -EINVAL, "the offset is past the end of the result");
    PUT(&status, result, ((ProtobufCBinaryData){min_size(rest.size, RESULT_PART_BYTES), (uint8_t *)rest.data}));
    if (code == 0)
        reply_with(request, &status);
    buffer_done(&stored);
    return code;
}

static int serve_query(void *runs, const struct request *request, struct error *err)
{
    const Jankd__V1__RunQuery *query = request->body;
    char id[RUN_ID_MAX];
    const int code = identify(runs, request->device, query->id, id, err);

    if (code < 0)
        return code;
    const struct run *run = runs_find(runs, id);
    if (!run || run->phase == RUN_DONE)
        return reply_with_result(runs, request, id, query->offset, err);
    reply_with_phase(runs, request, id);
    return 0;
}

static bool look(void *roster, const char *device, struct run_phone *seen)
{
    const struct rack_phone *phone = roster_find(roster, device);

    if (!phone)
        return false;
    *seen = (struct run_phone){.state = &phone->state, .source = phone->stream.source, .epoch = phone->stream.epoch};
    if (platforms[phone->platform].has_profiles)
        seen->usual_profile =
            phone->stream.profile.settings.choice == CHOICE_DEEP ? TRACE_PROFILE_DEEP : TRACE_PROFILE_LIGHT;
    return true;
}

static void set_open(void *roster, const char *device, const struct run_result *result, bool is_open)
{
    struct rack_phone *phone = roster_find(roster, device);
    struct buffer preface = {.limit = PREFACE_MAX};

    if (!phone)
        return;
    phone->state.run = is_open ? result->label : (struct run_label){0};
    phone->is_changed = true;
    monitor_set_run(phone->stream.monitor, is_open ? &result->label : NULL);
    if (is_open) {
        phone_recording_begin_run(phone->stream.recording, result->label.id);
        return;
    }
    trace_write_preface(&preface, result);
    phone_recording_end_run(phone->stream.recording, result->label.id,
                            preface.overflowed ? (struct bytes){0} : buffer_bytes(&preface));
    buffer_done(&preface);
}

int run_requests_open(struct rack *rack, struct roster *roster, struct error *err)
{
    static const struct request_row rows[] = {
        {"run_start", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, serve_start},
        {"run_mark", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, serve_mark},
        {"run_stop", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, serve_stop},
        {"run", 0, serve_query},
    };

    rack->runs = runs_new((struct run_hooks){look, set_open, roster}, rack->config->agent.rack, rack->history);
    if (!rack->runs)
        return error_set(err, -ENOMEM, "out of memory");
    requests_serve(rack->requests, rows, ARRAY_LENGTH(rows), rack->runs);
    return 0;
}
