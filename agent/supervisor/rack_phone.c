#include "agent/supervisor/rack_phone.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "model/readings.h"

/* The wait before a restart doubles with each failure in a row. A worker that lasted breaks the row. */
#define BACK_OFF_FIRST_NS (250 * NS_PER_MS)
#define BACK_OFF_MOST_NS (30 * NS_PER_S)
#define LASTED_NS (60 * NS_PER_S)

static void read_own_keys(struct rack_phone *phone)
{
    const struct config *config = phone->rack->config;
    const struct setting_table *table = platforms[phone->platform].finder->settings;
    struct phone_settings own;
    struct {
        _Alignas(max_align_t) uint8_t settings[LIVE_SETTINGS_MAX];
        int64_t memory_bytes, timeout_ns;
    } worker = {{0}, config->agent.worker_memory_bytes, config->agent.worker_timeout_ns};

    config_resolve(config, table, phone->stream.subject, worker.settings);
    phone->worker_digest = bytes_hash(bytes_of(&worker, sizeof worker));
    config_resolve(config, &phone_keys, phone->stream.subject, &own);
    phone->is_paused = own.is_paused;
    config_labels(config, phone->stream.subject, &phone->state.labels);
}

struct rack_phone *rack_phone_new(struct rack *rack, size_t platform, const char *id, const char *serial,
                                  const struct device_state *last_state)
{
    struct rack_phone *phone = calloc(1, sizeof *phone);

    if (!phone)
        return NULL;
    phone->rack = rack;
    phone->platform = platform;
    if (last_state)
        phone->state = *last_state;
    phone->state.run = (struct run_label){0}; /* No run stays open across a restart. */
    text_copy(phone->id, sizeof phone->id, id);
    text_copy(phone->serial, sizeof phone->serial, serial);
    if (!phone_stream_init(&phone->stream, rack,
                           (struct config_subject){.serial = phone->serial, .device_id = phone->id})) {
        free(phone);
        return NULL;
    }
    holds_init(&phone->holds, phone->stream.kept, rack->requests, clock_mono_ns());
    read_own_keys(phone);
    return phone;
}

static void publish_state(struct rack_phone *phone)
{
    struct condition *condition = &phone->condition;
    struct device_state *state = &phone->state;
    char before[sizeof state->state + sizeof state->detail];
    char after[sizeof before];

    condition->has_captured = phone->stream.epoch > 0;
    condition->is_stalled = phone->stream.is_stalled;
    text_format(before, sizeof before, "%s%s", state->state, state->detail);
    condition_describe(condition, state);
    text_format(after, sizeof after, "%s%s", state->state, state->detail);
    text_copy(state->platform, sizeof state->platform, platforms[phone->platform].name);
    if (strcmp(before, after) != 0)
        log_device(LOG_LEVEL_INFO, phone->id, "%s%s%s%s%s", state->state, state->detail[0] ? ": " : "", state->detail,
                   state->fix[0] ? "; fix: " : "", state->fix);
    phone->is_changed = false;
    phone_states_set(phone->rack->states, phone->id, state);
}

/* What only a running worker vouches for. */
static void clear_worker_state(struct rack_phone *phone)
{
    phone->condition.status = (struct live_status){0};
    phone->state.facts.count = 0;
    phone->state.profile[0] = '\0';
    phone->is_changed = true;
}

static void end_capture(struct rack_phone *phone)
{
    process_free(phone->process);
    phone_stream_break(&phone->stream, LOSS_WORKER_HUNG, true);
    clear_worker_state(phone);
}

void rack_phone_free(struct rack_phone *phone)
{
    end_capture(phone);
    phone->condition.is_stopped = true;
    if (phone->is_placed)
        publish_state(phone);
    phone_stream_done(&phone->stream);
    free(phone);
}

void rack_phone_retire(struct rack_phone *phone, const char *why)
{
    log_device(LOG_LEVEL_INFO, phone->id, "forgotten: %s", why);
    end_capture(phone);
    monitor_resolve_all(phone->stream.monitor, why, rack_now(phone->rack));
    phone_states_forget(phone->rack->states, phone->id);
    phone_stream_done(&phone->stream);
    free(phone);
}

static void forgive_failures(struct rack_phone *phone)
{
    phone->condition.failure = (struct phone_problem){0};
    phone->failures = 0;
    phone->start_due_ns = 0;
}

void rack_phone_reconfigure(struct rack_phone *phone)
{
    const uint64_t old_digest = phone->worker_digest;

    phone_stream_reconfigure(&phone->stream);
    read_own_keys(phone);
    if (phone->worker_digest != old_digest)
        forgive_failures(phone);
    phone->is_changed = true;
}

void rack_phone_set_listed(struct rack_phone *phone, const struct found_phone *found)
{
    if (!phone->condition.is_listed || found->handle != phone->condition.found.handle)
        forgive_failures(phone);
    if (!phone->condition.is_listed)
        phone->arrived_ns = clock_mono_ns();
    phone->condition.is_listed = true;
    phone->condition.found = *found;
    phone->is_placed = phone->is_changed = true;
}

void rack_phone_set_unlisted(struct rack_phone *phone, const struct phone_problem *finder_problem)
{
    if (phone->condition.is_listed)
        phone->left_ns = clock_mono_ns();
    phone->condition.is_listed = false;
    phone->condition.found.problem = *finder_problem;
    phone->is_placed = phone->is_changed = true;
}

static void take_records(struct rack_phone *phone, const struct record *records, size_t count)
{
    phone->is_changed |= phone_stream_take(&phone->stream, records, count);
    for (const struct record *record = records; record < records + count; record++) {
        if (record->type == RECORD_LOSS && record->loss.detail[0] && phone->details_logged++ < DETAILS_LOGGED_MAX)
            log_device(LOG_LEVEL_WARNING, phone->id, "%s: %s", loss_name(record->loss.kind), record->loss.detail);
        if (record->type != RECORD_FACT)
            continue;
        if (strcmp(record->fact.name, FACT_PROFILE) != 0) {
            phone->is_changed |= device_state_set_fact(&phone->state, record->fact.name, record->fact.value);
        } else {
            text_copy(phone->state.profile, sizeof phone->state.profile, record->fact.value);
            phone->is_changed = true;
        }
    }
    runs_take(phone->rack->runs, phone->id, records, count, rack_now(phone->rack));
}

static void on_report(void *context, const struct link_report *report)
{
    struct rack_phone *phone = context;

    if (report->type == LINK_RECORDS) {
        take_records(phone, report->records, report->record_count);
    } else if (report->type == LINK_RECORDING) {
        phone_recording_take_piece(phone->stream.recording, &report->piece);
    } else if (report->type == LINK_EPOCH_END) {
        phone_stream_break(&phone->stream, LOSS_RECONNECT, false);
    } else {
        phone->condition.status = report->status;
        if (report->status.state != LIVE_STARTING)
            phone->condition.failure = (struct phone_problem){0};
        if (report->status.os_build[0])
            device_state_set_fact(&phone->state, FACT_OS_BUILD, report->status.os_build);
        phone->is_changed = true;
    }
}

static void back_off(struct rack_phone *phone, const char *reason, int64_t now_mono_ns)
{
    if (now_mono_ns - phone->started_ns >= LASTED_NS)
        phone->failures = 0;
    phone->start_due_ns = now_mono_ns + min_i64(BACK_OFF_FIRST_NS << min_size(phone->failures, 16), BACK_OFF_MOST_NS);
    phone->failures++;
    log_device(LOG_LEVEL_WARNING, phone->id, "no worker; trying again in %s",
               units_duration(phone->start_due_ns - now_mono_ns).text);
    phone_problem_set(&phone->condition.failure, DEVICE_FAILED, reason[0] ? reason : "the worker was ended", "");
    phone->is_changed = true;
}

static void on_ended(void *context, enum process_end end, const char *reason)
{
    static const enum loss gap_reasons[] = {
        [PROCESS_STOPPED] = LOSS_RECONNECT,      [PROCESS_FAILED] = LOSS_CAPTURE_FAILED,
        [PROCESS_CRASHED] = LOSS_WORKER_CRASHED, [PROCESS_HUNG] = LOSS_WORKER_HUNG,
        [PROCESS_GARBLED] = LOSS_WORKER_GARBLED,
    };
    struct rack_phone *phone = context;

    phone->process = NULL;
    phone_stream_break(&phone->stream, end == PROCESS_STOPPED && phone->dismissal ? phone->dismissal : gap_reasons[end],
                       end != PROCESS_STOPPED);
    clear_worker_state(phone);
    if (!phone->dismissal)
        back_off(phone, reason, clock_mono_ns());
    else if (end != PROCESS_STOPPED && end != PROCESS_FAILED)
        log_device(LOG_LEVEL_WARNING, phone->id, "%s", reason);
}

static enum live_profile wanted_profile(const struct rack_phone *phone)
{
    const enum trace_profile of_run = runs_profile(phone->rack->runs, phone->id);

    if (!platforms[phone->platform].has_profiles)
        return LIVE_PROFILE_LIGHT;
    if (of_run != TRACE_PROFILE_UNKNOWN)
        return of_run == TRACE_PROFILE_DEEP ? LIVE_PROFILE_DEEP : LIVE_PROFILE_LIGHT;
    return phone_recording_wants_deep(phone->stream.recording) ? LIVE_PROFILE_DEEP
                                                               : profile_wanted(&phone->stream.profile);
}

static bool is_in_run(const struct rack_phone *phone)
{
    return runs_open_on(phone->rack->runs, phone->id) != NULL;
}

static void start_worker(struct rack_phone *phone, int64_t now_mono_ns)
{
    struct rack *rack = phone->rack;
    struct process_plan plan;
    struct error err;

    process_plan_init(&plan, rack->config, phone->platform, phone->stream.subject, &phone->condition.found);
    plan.program = rack->workers[phone->platform];
    plan.listener = (struct process_listener){on_report, on_ended, phone};
    plan.order.profile = wanted_profile(phone);
    plan.order.records = phone_recording_is_on(phone->stream.recording);
    plan.order.is_in_run = phone->process_is_in_run = is_in_run(phone);
    rack->worker_restarts += phone->failures > 0;
    clear_worker_state(phone);
    phone->started_ns = now_mono_ns;
    phone->process_handle = plan.order.start.phone.handle;
    phone->process_profile = plan.order.profile;
    phone->process_records = plan.order.records;
    phone->process_digest = phone->worker_digest;
    phone->dismissal = LOSS_NONE;
    phone->details_logged = 0;
    if (process_start(rack->loop, &plan, &phone->process, &err) < 0)
        back_off(phone, err.message, now_mono_ns);
}

/* DEVICE_HELD, DEVICE_PAUSED or NULL. */
static const char *reason_to_leave_alone(const struct rack_phone *phone)
{
    if (phone->holds.count > 0)
        return DEVICE_HELD;
    return phone->is_paused ? DEVICE_PAUSED : NULL;
}

/* LOSS_NONE if its worker may go on. */
static enum loss reason_to_dismiss(const struct rack_phone *phone, bool is_wanted)
{
    if (phone->dismissal)
        return phone->dismissal;
    if (reason_to_leave_alone(phone))
        return phone->holds.count > 0 ? LOSS_HELD : LOSS_PAUSED;
    if (!is_wanted || phone->process_handle != phone->condition.found.handle)
        return phone->rack->stopping ? LOSS_AGENT_RESTART : LOSS_RECONNECT;
    return phone->process_digest != phone->worker_digest ? LOSS_RECONFIGURED : LOSS_NONE;
}

static int64_t tend_worker(struct rack_phone *phone, int64_t now_mono_ns)
{
    const struct condition *condition = &phone->condition;
    const bool is_wanted = condition->is_listed && !condition->found.problem.name[0] && !phone->rack->stopping &&
                           !reason_to_leave_alone(phone);

    if (!phone->process && is_wanted && now_mono_ns >= phone->start_due_ns)
        start_worker(phone, now_mono_ns);
    if (!phone->process)
        return is_wanted ? phone->start_due_ns : INT64_MAX;

    phone->dismissal = reason_to_dismiss(phone, is_wanted);
    if (phone->dismissal) {
        process_stop(phone->process, now_mono_ns);
    } else if (phone->process_profile != wanted_profile(phone) || phone->process_is_in_run != is_in_run(phone) ||
               phone->process_records != phone_recording_is_on(phone->stream.recording)) {
        phone->process_profile = wanted_profile(phone);
        phone->process_records = phone_recording_is_on(phone->stream.recording);
        phone->process_is_in_run = is_in_run(phone);
        process_steer(phone->process, phone->process_profile, phone->process_records, phone->process_is_in_run);
    }
    return process_tend(phone->process, now_mono_ns);
}

/* Nothing could resolve its alerts from now on, so they end here. */
static void note_if_left_alone(struct rack_phone *phone)
{
    const char *reason = phone->process ? NULL : reason_to_leave_alone(phone);

    if (reason == phone->condition.left_alone)
        return;
    if (reason)
        monitor_resolve_all(phone->stream.monitor, phone->holds.count > 0 ? "the phone is held" : "the phone is paused",
                            rack_now(phone->rack));
    phone->condition.left_alone = reason;
    phone->is_changed = true;
    forgive_failures(phone);
}

/* The date follows the clock, which on a Pi may be set only after its phones have been listed. */
static void date_arrival(struct rack_phone *phone, int64_t now_mono_ns)
{
    if (!phone->is_changed && now_mono_ns - phone->dated_ns < NS_PER_S)
        return;
    phone->dated_ns = now_mono_ns;
    const int64_t wall_ns = clock_wall_ns() - (clock_mono_ns() - phone->arrived_ns);

    if (phone->arrived_ns == 0 || llabs(wall_ns - phone->state.arrived_wall_ns) < NS_PER_S)
        return;
    phone->state.arrived_wall_ns = wall_ns;
    phone->is_changed = true;
}

int64_t rack_phone_tend(struct rack_phone *phone, int64_t now_mono_ns)
{
    const int64_t holds_due_ns = holds_tend(&phone->holds, phone->process, now_mono_ns);

    note_if_left_alone(phone);
    date_arrival(phone, now_mono_ns);
    const int64_t due_ns = min_i64(tend_worker(phone, now_mono_ns), holds_due_ns);
    const bool is_changed = phone->is_changed || phone->condition.is_stalled != phone->stream.is_stalled;

    if (is_changed && phone->is_placed && !phone->rack->stopping) {
        publish_state(phone);
        phone_stream_set_link(&phone->stream, condition_link(&phone->condition, &phone->state));
    }
    return due_ns;
}
