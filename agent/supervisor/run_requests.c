#include "agent/supervisor/run_requests.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "agent/supervisor/open_runs.h"
#include "recording/writer/trace_writer.h"

#define LEASE_MIN_NS NS_PER_S
#define LEASE_MAX_NS (RUN_LEASE_MAX_S * NS_PER_S)

enum { RESULT_PART_BYTES = 32 * 1024 };

#define KEPT_RUN "run"

/* The phone's run that nobody has stopped yet is kept across restarts; empty for none. */
static void remember(const struct runs *runs, const char *device, const char *id)
{
    const struct roster *roster = runs->hooks.context;

    kept_put_integer((struct kept){roster->rack->outbox, device}, KEPT_RUN, (int64_t)strtoull(id, NULL, 16));
}

static void recall(const struct runs *runs, const char *device, char id[RUN_ID_MAX])
{
    const struct roster *roster = runs->hooks.context;
    const int64_t kept = kept_get_integer((struct kept){roster->rack->outbox, device}, KEPT_RUN);

    id[0] = '\0';
    if (is_known(kept) && kept != 0)
        text_format(id, RUN_ID_MAX, "%016" PRIx64, (uint64_t)kept);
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
    reply_with(request, &status);
}

static int check_id(const char *id, struct error *err)
{
    return id && run_id_is_valid(id) ? 0 : error_set(err, -EINVAL, "a run's id is 16 hex digits in lower case");
}

static int serve_start(void *runs, const struct request *request, struct error *err)
{
    const Jankd__V1__RunStart *start = request->body;
    struct run_order order = {.profile = GET_ENUM(start, profile, TRACE_PROFILE_COUNT, TRACE_PROFILE_COUNT),
                              .lease_ns = GET_MS(start, expire_ms)};
    int code = check_id(start->run ? start->run->id : NULL, err);

    if (code < 0 || (code = run_label_take(&order.label, start->run, err)) < 0)
        return code;
    if (!GET_TEXT(order.app, start, app))
        return error_set(err, -EINVAL, "the app's name is over %d bytes", RUN_TEXT_MAX - 1);
    if (order.profile == TRACE_PROFILE_COUNT)
        return error_set(err, -EINVAL, "the profile is unknown");
    if (order.lease_ns < LEASE_MIN_NS || order.lease_ns > LEASE_MAX_NS)
        return error_set(err, -EINVAL, "a run expires after 1 s to 24 h");
    if ((code = runs_start(runs, request->device, &order, request->now_mono_ns, err)) < 0)
        return code;
    remember(runs, request->device, order.label.id);
    reply_with_phase(runs, request, order.label.id);
    return 0;
}

/* Without an id it is the phone's run that nobody has stopped: never an earlier one, whose result might pass. */
static int identify(struct runs *runs, const char *device, const char *given, char id[RUN_ID_MAX], struct error *err)
{
    if (!given && device)
        recall(runs, device, id);
    else if (check_id(given, err) == 0)
        text_copy(id, RUN_ID_MAX, given);
    else
        return -EINVAL;
    if (!id[0])
        return error_set(err, -ENOENT, "no run is open on %s", device);

    const struct run *run = runs_find(runs, id);
    if (run && device && strcmp(run->device, device) != 0)
        return error_set(err, -EINVAL, "run %s is on %s", id, run->device);
    if (!run && !is_known(run_files_size(&runs->files, id)))
        return error_set(err, -ENOENT, "there is no run %s; the last %d are kept", id, RUN_RESULTS_MAX);
    return 0;
}

static int serve_mark(void *runs, const struct request *request, struct error *err)
{
    const Jankd__V1__RunMark *mark = request->body;
    char id[RUN_ID_MAX];
    char name[RUN_NAME_MAX];
    const int code = identify(runs, request->device, mark->id, id, err);

    if (code < 0)
        return code;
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
    char unstopped[RUN_ID_MAX];
    const int code = identify(runs, request->device, stop->id, id, err);

    if (code < 0)
        return code;
    struct run *run = runs_find(runs, id);
    if (run)
        runs_stop(runs, run, request->now_mono_ns);
    recall(runs, request->device, unstopped);
    if (strcmp(unstopped, id) == 0)
        remember(runs, request->device, "");
    reply_with_phase(runs, request, id);
    return 0;
}

static int reply_with_result(struct runs *runs, const struct request *request, const char *id, uint64_t offset,
                             struct error *err)
{
    Jankd__V1__RunStatus status = JANKD__V1__RUN_STATUS__INIT;
    const struct run *run = runs_find(runs, id);
    const bool is_in_memory = run && run->json;
    const uint64_t size = is_in_memory ? run->json_size : (uint64_t)max_i64(0, run_files_size(&runs->files, id));
    struct buffer part = {.limit = 2 * RESULT_PART_BYTES};
    int code = offset <= size ? 0 : error_set(err, -EINVAL, "the offset is past the end of the result");

    if (code == 0 && is_in_memory)
        buffer_append(&part, run->json + offset, min_size(run->json_size - (size_t)offset, RESULT_PART_BYTES));
    else if (code == 0)
        code = run_files_read(&runs->files, id, offset, RESULT_PART_BYTES, &part, err);
    status.id = (char *)id;
    PUT_ENUM(&status, phase, RUN_DONE);
    PUT(&status, result_size, size);
    PUT(&status, result, ((ProtobufCBinaryData){part.size, part.data}));
    if (code == 0)
        reply_with(request, &status);
    buffer_done(&part);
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

    rack->runs =
        runs_new((struct run_hooks){look, set_open, roster}, rack->config->agent.rack, rack->config->agent.state_dir);
    if (!rack->runs)
        return error_set(err, -ENOMEM, "out of memory");
    requests_serve(rack->requests, rows, ARRAY_LENGTH(rows), rack->runs);
    return 0;
}
