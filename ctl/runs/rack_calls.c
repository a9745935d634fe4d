#include "ctl/runs/rack_calls.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/phone_turn.h"

#define POLL_NS (50 * NS_PER_MS)
#define RENEW_MAX_NS (10 * NS_PER_S)
#define SETTLE_NS (60 * NS_PER_S) /* A rack waits 20 s for a run's last frames. */

int remote_start(struct client *client, const struct run_options *asked, int64_t turn_by_ns, int64_t wait_ns,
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
    PUT_NUMBER(&start, cool_to_celsius, asked->cool_to_celsius);

    const int code = command_in_turn(client, &command, turn_by_ns, wait_ns, err);
    arena_done(&arena);
    return code;
}

int remote_mark(struct client *client, const char *id, const char *name, int64_t wait_ns, struct error *err)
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

int remote_stop(struct client *client, struct run_options *asked, int64_t wait_ns, struct error *err)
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

void remote_keep_alive(struct client *client, const struct run_options *asked, int64_t *due_mono_ns)
{
    const int64_t period_ns = min_i64(asked->expire_ns / 4, RENEW_MAX_NS);
    struct error ignored;

    if (clock_mono_ns() < *due_mono_ns)
        return;
    *due_mono_ns = clock_mono_ns() + period_ns;
    (void)!remote_mark(client, asked->label.id, NULL, period_ns, &ignored);
}

int remote_await_flow(struct client *client, const struct run_options *asked, int64_t deadline_mono_ns,
                      struct error *err)
{
    const int64_t cool_by_ns = deadline_mono_ns - asked->wait_ns + asked->cool_wait_ns;
    const Jankd__V1__RunStatus *status = NULL;
    int64_t renew_ns = clock_mono_ns() + NS_PER_S / 4;
    bool is_cooling = false;

    for (;; client_idle(client, clock_mono_ns() + POLL_NS)) {
        remote_keep_alive(client, asked, &renew_ns);
        const int code = ask(client, asked->label.id, 0,
                             min_i64(max_i64(deadline_mono_ns - clock_mono_ns(), NS_PER_S), asked->wait_ns + NS_PER_S),
                             &status, err);

        if (code < 0)
            return code;
        const char *detail = status->detail ? status->detail : "";
        if (status->phase != JANKD__V1__RUN_PHASE__RUN_PHASE_WAITING &&
            status->phase != JANKD__V1__RUN_PHASE__RUN_PHASE_MEASURING)
            return error_set(err, -ETIME, "the run ended before it began");
        if (!is_cooling && GET_NUMBER(status, celsius) > asked->cool_to_celsius) {
            log_device(LOG_LEVEL_INFO, asked->options.device, "waiting: %s", detail);
            is_cooling = true;
            deadline_mono_ns = cool_by_ns;
        }
        if (clock_mono_ns() >= deadline_mono_ns)
            return error_set(err, -ETIME, "%s in time%s%s",
                             is_cooling ? "the phone did not cool" : "capture did not flow", detail[0] ? ": " : "",
                             detail);
        if (status->phase != JANKD__V1__RUN_PHASE__RUN_PHASE_MEASURING)
            continue;
        if (!isnan(asked->cool_to_celsius) && !status->has_celsius)
            return error_set(err, -ENOTSUP, "the jankd of rack %s is too old for --cool-to", client_rack(client));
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

int remote_fetch(struct client *client, const char *id, int64_t wait_ns, struct run_result *result, struct error *err)
{
    struct buffer json = {.limit = RUN_JSON_MAX};
    int code = download(client, id, wait_ns, &json, err);

    if (code == 0 && (code = run_result_read_json(result, buffer_bytes(&json), err)) < 0)
        error_wrap(err, code, "the rack's result");
    buffer_done(&json);
    return code;
}
