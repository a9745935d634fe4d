#include <errno.h>
#include <stdlib.h>

#include "agent/doctor/probes.h"
#include "agent/supervisor/health.h"
#include "agent/supervisor/identity.h"

#define TRIAL_NS (30 * NS_PER_S)

struct patient {
    char id[DEVICE_ID_MAX];
    struct condition condition;
    struct process *process;
    bool is_decided; /* What its worker says after that, while it stops, does not count. */
};

struct ward {
    const struct config *config;
    sd_event *loop;
    size_t platform;
    struct phone_problem problem;
    size_t count;
    struct patient patients[FOUND_PHONES_MAX];
};

static void on_list(void *context, const struct phone_list *list)
{
    struct ward *ward = context;

    ward->problem = list->problem;
    ward->count = 0;
    for (size_t i = 0; i < min_size(list->count, FOUND_PHONES_MAX); i++) {
        const struct found_phone *found = &list->phones[i];
        struct patient *patient = &ward->patients[ward->count];

        *patient = (struct patient){.condition = {.is_listed = true, .found = *found}};
        if (identity_needs_port(list, found))
            identity_with_port(found, patient->id);
        else
            text_copy(patient->id, sizeof patient->id, found->serial);
        ward->count += !identity_is_shadowed(list, found) && config_allows(ward->config, found->serial, patient->id);
    }
}

static void run_loop(const struct ward *ward, int64_t due_ns)
{
    sd_event_run(ward->loop, (uint64_t)(max_i64(due_ns - clock_mono_ns(), 0) / NS_PER_US) + 1);
}

/* False if the platform is off. */
static bool list_phones(struct ward *ward)
{
    struct error err;
    const int code =
        discovery_list(platforms[ward->platform].finder, ward->config, (struct phone_listener){on_list, ward}, &err);

    if (code < 0)
        phone_problem_set(&ward->problem, DEVICE_FAILED, err.message, "restart the adb server or usbmuxd");
    return code != -ENOTSUP;
}

static void on_report(void *context, const struct link_report *report)
{
    struct patient *patient = context;

    if (report->type != LINK_STATUS || patient->is_decided)
        return;
    patient->condition.status = report->status;
    patient->is_decided = report->status.state != LIVE_STARTING;
}

static void on_ended(void *context, enum process_end end, const char *reason)
{
    struct patient *patient = context;

    (void)end;
    patient->process = NULL;
    if (!patient->is_decided)
        phone_problem_set(&patient->condition.failure, DEVICE_FAILED, reason, "");
}

static void start_worker(const struct ward *ward, struct patient *patient, const char *program)
{
    const struct config_subject subject = {.serial = patient->condition.found.serial, .device_id = patient->id};
    const struct agent_settings *agent = &ward->config->agent;
    struct phone_settings own;
    struct link_order order;
    struct error err;
    const struct process_plan plan = {
        program, &order, agent->worker_memory_bytes, agent->worker_timeout_ns, {on_report, on_ended, patient}};

    config_resolve(ward->config, &phone_keys, subject, &own);
    patient->condition.left_alone = own.is_paused ? DEVICE_PAUSED : NULL;
    if (own.is_paused || patient->condition.found.problem.name[0])
        return;
    phone_write_order(ward->config, ward->platform, subject, &patient->condition.found, &order);
    if (process_start(ward->loop, &plan, &patient->process, &err) < 0)
        phone_problem_set(&patient->condition.failure, DEVICE_FAILED, err.message, "");
}

/* Returns when to call again; INT64_MAX once all workers have ended. */
static int64_t tend_workers(struct ward *ward, int64_t deadline_ns)
{
    const int64_t now_ns = clock_mono_ns();
    int64_t due_ns = INT64_MAX;

    for (struct patient *patient = ward->patients; patient < ward->patients + ward->count; patient++) {
        if (!patient->process)
            continue;
        if (!patient->is_decided && now_ns >= deadline_ns) {
            phone_problem_set(&patient->condition.failure, DEVICE_STALLED, "its capture did not start in time", "");
            patient->is_decided = true;
        }
        if (patient->is_decided)
            process_stop(patient->process, now_ns);
        due_ns = min_i64(due_ns, min_i64(process_tend(patient->process, now_ns), now_ns + NS_PER_S));
    }
    return due_ns;
}

static void examine(struct ward *ward, struct checkup *checkup)
{
    char program[PATH_MAX];
    struct error err;

    if (!list_phones(ward))
        return;
    health_check_finder(ward->platform, &ward->problem, checkup);
    if (process_find_program(platforms[ward->platform].worker, program, &err) < 0) {
        checkup_add(checkup, platforms[ward->platform].name, NULL, CHECK_FAILED, err.message, "install jankd again");
        return;
    }
    for (size_t i = 0; i < ward->count; i++)
        start_worker(ward, &ward->patients[i], program);
    const int64_t deadline_ns = clock_mono_ns() + TRIAL_NS;
    for (int64_t due_ns = 0; (due_ns = tend_workers(ward, deadline_ns)) != INT64_MAX;)
        run_loop(ward, due_ns);
    for (size_t i = 0; i < ward->count; i++) {
        struct device_state state = {.left_out = 0};

        condition_describe(&ward->patients[i].condition, &state);
        health_check_phone(ward->patients[i].id, &state, checkup);
    }
}

void probe_phones(const struct config *config, struct checkup *checkup)
{
    sd_event *loop = NULL;

    process_take_child_signal();
    for (size_t platform = 0; platform < PLATFORM_COUNT; platform++) {
        struct ward *ward = calloc(1, sizeof *ward);

        if (ward && (loop || sd_event_new(&loop) >= 0)) {
            ward->config = config;
            ward->loop = loop;
            ward->platform = platform;
            examine(ward, checkup);
        } else {
            checkup_add(checkup, platforms[platform].name, NULL, CHECK_FAILED, "out of memory", NULL);
        }
        free(ward);
    }
    sd_event_unref(loop);
}
