#include "agent/supervisor/open_runs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "model/readings.h"
#include "output/result_forms.h"

#define STORE_RETRY_NS NS_PER_S
#define RESTART_DOUBT "agent_restart", "jankd was stopped or restarted during the run"

struct runs *runs_new(struct run_hooks hooks, const char *rack, struct history *history)
{
    struct runs *runs = calloc(1, sizeof *runs);

    if (!runs)
        return NULL;
    runs->hooks = hooks;
    text_copy(runs->rack, sizeof runs->rack, rack);
    runs->history = history;
    return runs;
}

struct run *runs_find(struct runs *runs, const char *id)
{
    for (struct run *run = runs->list; run < runs->list + runs->count; run++) {
        if (strcmp(run->id, id) == 0)
            return run;
    }
    return NULL;
}

/* OPEN_RUNS_MAX if the phone has no open run. */
static size_t open_on(const struct runs *runs, const char *device)
{
    for (size_t i = 0; runs && i < runs->count; i++) {
        if (runs->list[i].phase != RUN_DONE && strcmp(runs->list[i].device, device) == 0)
            return i;
    }
    return OPEN_RUNS_MAX;
}

const struct run *runs_open_on(const struct runs *runs, const char *device)
{
    const size_t index = open_on(runs, device);

    return index < OPEN_RUNS_MAX ? &runs->list[index] : NULL;
}

enum trace_profile runs_profile(const struct runs *runs, const char *device)
{
    const struct run *run = runs_open_on(runs, device);

    return run ? run->profile : TRACE_PROFILE_UNKNOWN;
}

static void drop_json(struct run *run)
{
    free(run->json);
    run->json = NULL;
}

static bool store(const struct runs *runs, struct run *run, struct error *err)
{
    if (stored_runs_put(runs->history, run->result, bytes_of(run->json, run->json_size), err) < 0)
        return false;
    drop_json(run);
    return true;
}

/* Leaves the JSON in memory if the disk does not take it. */
static void save_result(const struct runs *runs, struct run *run)
{
    FILE *out = open_memstream(&run->json, &run->json_size);
    struct error err;

    if (!out)
        return;
    run_result_write_json(run->result, out);
    if (ferror(out) | fclose(out))
        drop_json(run);
    else if (!store(runs, run, &err))
        log_device(LOG_LEVEL_WARNING, run->device, "run %s: its result is kept only in memory: %s", run->id,
                   err.message);
}

/* Up to the first that is refused again. */
static void store_waiting(struct runs *runs)
{
    struct error ignored;

    for (struct run *run = runs->list; run < runs->list + runs->count; run++) {
        if (run->phase == RUN_DONE && run->json && !store(runs, run, &ignored))
            return;
    }
}

static void finish(struct runs *runs, struct run *run)
{
    const struct run_result *result = run->result;

    live_run_finish(run->live);
    save_result(runs, run);
    log_device(LOG_LEVEL_INFO, run->device, "run %s ended%s%s", run->id, result->doubt_count > 0 ? ": " : "",
               result->doubts[0].text);
    runs->hooks.set_open(runs->hooks.context, run->device, result, false);
    live_run_free(run->live);
    run->live = NULL;
    run->phase = RUN_DONE;
}

static void remove_at(struct runs *runs, size_t index)
{
    struct run *run = &runs->list[index];

    if (run->json) {
        log_device(LOG_LEVEL_WARNING, run->device, "run %s: its result is lost, as it could not be stored", run->id);
        outbox_count_loss(history_outbox(runs->history), LOSS_RUNS_NOT_IN_HISTORY, 1);
    }
    drop_json(run);
    free(run->result);
    memmove(run, run + 1, (--runs->count - index) * sizeof *run);
}

static bool make_room(struct runs *runs)
{
    for (size_t i = 0; i < runs->count && runs->count == OPEN_RUNS_MAX; i++) {
        if (runs->list[i].phase == RUN_DONE)
            remove_at(runs, i);
    }
    return runs->count < OPEN_RUNS_MAX;
}

static void tell_state(struct run_meter *meter, const struct device_state *state)
{
    run_meter_take_fact(meter, FACT_PLATFORM, state->platform);
    run_meter_take_fact(meter, FACT_MODEL, state->model);
    run_meter_take_fact(meter, FACT_OS_VERSION, state->os_version);
    run_meter_take_fact(meter, FACT_PROFILE, state->profile);
    for (size_t i = 0; i < state->facts.count; i++)
        run_meter_take_fact(meter, state->facts.list[i].name, state->facts.list[i].value);
}

static int check_start(struct runs *runs, const char *device, const struct run_order *order, struct run_phone *phone,
                       struct error *err)
{
    if (!runs->hooks.look(runs->hooks.context, device, phone))
        return error_set(err, -ENOENT, "there is no phone %s", device);
    if (runs_find(runs, order->label.id) || stored_runs_have(runs->history, order->label.id))
        return error_set(err, -EEXIST, "there has already been a run %s", order->label.id);
    return make_room(runs) ? 0 : error_set(err, -EBUSY, "the rack has %d open runs", OPEN_RUNS_MAX);
}

/* What is found on disk if jankd does not live to replace it. */
static void save_stand_in(const struct runs *runs, struct run *run)
{
    run_result_doubt(run->result, RESTART_DOUBT);
    save_result(runs, run);
    drop_json(run);
    run->result->doubts[--run->result->doubt_count] = (struct run_doubt){0};
}

int runs_start(struct runs *runs, const char *device, const struct run_order *order, int64_t now_mono_ns,
               struct error *err)
{
    struct run_phone phone;
    const int code = check_start(runs, device, order, &phone, err);

    if (code < 0)
        return code;
    struct run run = {.phase = RUN_WAITING, .lease_ns = order->lease_ns, .due_ns = now_mono_ns + order->lease_ns};
    if ((run.result = run_result_new())) {
        run.result->label = order->label;
        text_copy(run.result->app, sizeof run.result->app, order->app);
        text_copy(run.result->rack, sizeof run.result->rack, runs->rack);
        text_copy(run.result->device, sizeof run.result->device, device);
        run.live = live_run_new(run.result);
    }
    if (!run.live) {
        free(run.result);
        return error_set(err, -ENOMEM, "out of memory");
    }
    text_copy(run.id, sizeof run.id, order->label.id);
    text_copy(run.device, sizeof run.device, device);
    run.profile = order->profile && phone.usual_profile ? order->profile : phone.usual_profile;
    run.needs_profile = run.profile == TRACE_PROFILE_LIGHT || (run.profile && order->profile == TRACE_PROFILE_DEEP);
    run.cool_to_celsius = order->cool_to_celsius;
    run.celsius = NAN;
    live_run_take(run.live, &(struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = phone.source},
                  (struct host_time){.mono_ns = now_mono_ns});
    save_stand_in(runs, &run);
    runs->list[runs->count++] = run;
    runs->hooks.set_open(runs->hooks.context, device, run.result, true);
    return 0;
}

static bool has_its_profile(const struct run *run, const struct device_state *state)
{
    return !run->needs_profile || strcmp(state->profile, trace_profile_name(run->profile)) == 0;
}

static bool is_cool(const struct run *run)
{
    return isnan(run->cool_to_celsius) || run->celsius <= run->cool_to_celsius;
}

void runs_explain_wait(const struct runs *runs, const struct run *run, char text[RUN_TEXT_MAX])
{
    struct run_phone phone;

    if (!runs->hooks.look(runs->hooks.context, run->device, &phone))
        text_copy(text, RUN_TEXT_MAX, "the rack has forgotten the phone");
    else if (strcmp(phone.state->state, DEVICE_CAPTURING) != 0)
        text_format(text, RUN_TEXT_MAX, "the phone's state is %s%s%s", phone.state->state,
                    phone.state->detail[0] ? ": " : "", phone.state->detail);
    else if (run->celsius > run->cool_to_celsius)
        text_format(text, RUN_TEXT_MAX, "the battery is at %.1f C, and is to cool to %g C", run->celsius,
                    run->cool_to_celsius);
    else if (!has_its_profile(run, phone.state))
        text_format(text, RUN_TEXT_MAX, "the phone does not give the %s profile%s%s", trace_profile_name(run->profile),
                    phone.state->detail[0] ? ": " : "", phone.state->detail);
    else if (!is_cool(run) && live_run_is_flowing(run->live))
        text_copy(text, RUN_TEXT_MAX, "the phone does not tell its temperature");
    else
        text_copy(text, RUN_TEXT_MAX, "the phone has not shown that it is sending frames");
}

static void begin_if_ready(struct runs *runs, struct run *run, struct host_time now)
{
    struct run_phone phone;

    if (!live_run_is_flowing(run->live) || !runs->hooks.look(runs->hooks.context, run->device, &phone) ||
        !has_its_profile(run, phone.state) || !is_cool(run))
        return;
    tell_state(live_run_meter(run->live), phone.state);
    live_run_begin(run->live, now.mono_ns);
    run->result->epoch = phone.epoch;
    run->result->start_wall_ns = now.wall_ns;
    run->phase = RUN_MEASURING;
    log_device(LOG_LEVEL_INFO, run->device, "run %s began", run->id);
}

void runs_take(struct runs *runs, const char *device, const struct record *records, size_t count, struct host_time now)
{
    const size_t index = open_on(runs, device);

    if (index == OPEN_RUNS_MAX)
        return;
    struct run *run = &runs->list[index];
    for (const struct record *record = records; record < records + count && !live_run_is_settled(run->live); record++) {
        live_run_take(run->live, record, now);
        if (run->phase == RUN_WAITING && record->type == RECORD_GAUGE &&
            strcmp(record->gauge.name, GAUGE_BATTERY_CELSIUS) == 0)
            run->celsius = record->gauge.value;
    }
    if (run->phase == RUN_WAITING)
        begin_if_ready(runs, run, now);
}

void runs_break(struct runs *runs, const char *device, enum loss reason)
{
    const size_t index = open_on(runs, device);

    if (index < OPEN_RUNS_MAX)
        live_run_break(runs->list[index].live, reason);
}

void runs_stop(struct runs *runs, struct run *run, int64_t now_mono_ns)
{
    char why[RUN_TEXT_MAX];

    if (run->phase == RUN_WAITING) {
        runs_explain_wait(runs, run, why);
        run_result_doubt(run->result, "no_capture", "the run never began: %s", why);
        finish(runs, run);
    } else if (run->phase == RUN_MEASURING) {
        live_run_end(run->live, now_mono_ns);
        run->phase = RUN_SETTLING;
        run->due_ns = now_mono_ns + RUN_SETTLE_MAX_NS;
    }
}

static void tend(struct runs *runs, struct run *run, int64_t now_mono_ns)
{
    if (run->phase < RUN_SETTLING && now_mono_ns >= run->due_ns) {
        run_result_doubt(run->result, "expired", "the run expired, as nothing was heard of it for %s",
                         units_duration(run->lease_ns).text);
        runs_stop(runs, run, now_mono_ns);
    }
    if (run->phase == RUN_SETTLING && (live_run_is_settled(run->live) || now_mono_ns >= run->due_ns))
        finish(runs, run);
}

int64_t runs_tend(struct runs *runs, int64_t now_mono_ns)
{
    int64_t due_ns = INT64_MAX;

    if (runs && now_mono_ns >= runs->store_due_ns) {
        runs->store_due_ns = now_mono_ns + STORE_RETRY_NS;
        store_waiting(runs);
    }
    for (size_t i = runs ? runs->count : 0; i > 0; i--) {
        struct run *run = &runs->list[i - 1];

        tend(runs, run, now_mono_ns);
        if (run->phase != RUN_DONE)
            due_ns = min_i64(due_ns, run->due_ns);
        else if (run->json)
            due_ns = min_i64(due_ns, runs->store_due_ns);
        else
            remove_at(runs, i - 1);
    }
    return due_ns;
}

void runs_free(struct runs *runs)
{
    if (runs)
        store_waiting(runs);
    while (runs && runs->count > 0) {
        struct run *run = &runs->list[runs->count - 1];

        if (run->phase != RUN_DONE)
            run_result_doubt(run->result, RESTART_DOUBT);
        runs_stop(runs, run, clock_mono_ns());
        if (run->phase != RUN_DONE)
            finish(runs, run);
        remove_at(runs, runs->count - 1);
    }
    free(runs);
}
