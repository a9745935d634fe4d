/* jankd doctor. A running agent is asked, as a second capture or broker connection would disturb it. Else the doctor
 * tries both, and writes nothing to the state folder. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "agent/commands/agent_commands.h"
#include "agent/config/command_line.h"
#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/self_check.h"
#include "agent/supervisor/state_dir.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "output/rack_writer.h"
#include "transport/codec/codec.h"
#include "transport/mqtt/mqtt.h"
#include "transport/random.h"
#include "transport/store/database.h"

#define PATIENCE_NS (20 * NS_PER_S)

/* Returns the fix for what is in `err`, or NULL if all is well. */
static const char *converse(struct mqtt *mqtt, const char *rack, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + PATIENCE_NS;
    const struct topic_text topic = topic_name(TOPIC_REPLY, rack, "doctor");
    struct mqtt_event event;

    error_set(err, -ETIMEDOUT, "the broker does not answer");
    while (clock_mono_ns() < deadline_ns) {
        if (!mqtt_next(mqtt, clock_mono_ns(), &event)) {
            mqtt_wait(mqtt, deadline_ns);
        } else if (event.type == MQTT_UP) {
            mqtt_publish(mqtt, topic.text, bytes_of(NULL, 0), false, clock_mono_ns());
        } else if (event.type == MQTT_ACCEPTED) {
            return NULL;
        } else if (event.type == MQTT_REFUSED) {
            error_set(err, -EACCES, "the broker refused %s: %s", topic.text, event.text);
            return "[agent] rack must be the name in the client certificate, or the user name; else check the ACL";
        } else if (event.type == MQTT_DOWN) {
            error_set(err, -ECONNREFUSED, "%s", event.text);
            break;
        }
    }
    return "start the broker, or check [broker] against its address, certificates and users";
}

/* Connects as the rack, and publishes one empty reply to see whether it may. */
static void probe_broker(const struct config *config, struct checkup *checkup)
{
    char client_id[2 * STATUS_WORD_MAX];
    const struct mqtt_settings settings = {
        .url = config->broker.url, .access = &config->broker.access, .client_id = client_id, .packet_max = MESSAGE_MAX};
    struct mqtt *mqtt = NULL;
    struct error err;

    text_format(client_id, sizeof client_id, "doctor-%016" PRIx64, random_id());
    const int result = mqtt_open(&settings, &mqtt, &err);
    if (result == -ENOKEY) {
        checkup_note(checkup, "broker", CHECK_WARNING, "start the service, and run this again", "not tried: %s",
                     err.message);
        return;
    }
    const char *fix = result < 0 ? "check the files named under [broker], and who may read them"
                                 : converse(mqtt, config->agent.rack, &err);
    checkup_note(checkup, "broker", fix ? CHECK_FAILED : CHECK_OK, fix, "%s: %s", config->broker.url,
                 fix ? err.message : "connected, and this rack may publish");
    mqtt_close(mqtt, true, 200 * NS_PER_MS);
}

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

static void examine_platform(struct ward *ward, struct checkup *checkup)
{
    char program[PATH_MAX];
    struct error err;

    if (!list_phones(ward))
        return;
    self_check_finder(ward->platform, &ward->problem, checkup);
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
        self_check_phone(ward->patients[i].id, &state, checkup);
    }
}

/* Lists the phones, and runs a worker for each until it captures or says why it cannot. */
static void probe_phones(const struct config *config, struct checkup *checkup)
{
    sd_event *loop = NULL;

    process_take_child_signal();
    for (size_t platform = 0; platform < PLATFORM_COUNT; platform++) {
        struct ward *ward = calloc(1, sizeof *ward);

        if (ward && (loop || sd_event_new(&loop) >= 0)) {
            ward->config = config;
            ward->loop = loop;
            ward->platform = platform;
            examine_platform(ward, checkup);
        } else {
            checkup_add(checkup, platforms[platform].name, NULL, CHECK_FAILED, "out of memory", NULL);
        }
        free(ward);
    }
    sd_event_unref(loop);
}

static const char usage[] = "usage: jankd doctor [--config FILE] [--json]\n"
                            "\n"
                            "Checks the config, the disk, the broker and each phone, and says how to fix what fails.\n"
                            "\n"
                            "  --config FILE   the config file (default: " CONFIG_DEFAULT_PATH ")\n"
                            "  --json          one JSON object\n";

static void check_store(const char *state_dir, struct checkup *checkup)
{
    struct error err;
    const int result = database_peek(state_dir, &err);

    if (result == -EBADMSG)
        checkup_add(checkup, "store", NULL, CHECK_WARNING, err.message, "jankd will set it aside, and begin another");
    else if (result < 0)
        checkup_add(checkup, "store", NULL, CHECK_FAILED, err.message, "jankd will not start until this is put right");
}

static void examine(const struct config *config, struct checkup *checkup)
{
    struct error err;
    const int code = doctor_socket_ask(config->agent.state_dir, checkup, &err);

    if (code == -ENOENT || code == -ENOTDIR || code == -ECONNREFUSED) {
        checkup_add(checkup, "agent", NULL, CHECK_WARNING, "jankd is not running", "systemctl start jankd");
        self_check_host(config, checkup);
        check_store(config->agent.state_dir, checkup);
        probe_broker(config, checkup);
        probe_phones(config, checkup);
    } else if (code < 0) {
        checkup_add(checkup, "agent", NULL, CHECK_FAILED, err.message,
                    code == -EACCES ? "run the doctor as root, or as the user who runs jankd" : "restart jankd");
    }
}

int doctor_main(int argc, char **argv)
{
    static struct checkup checkup;
    struct command_line line;
    struct config *config = NULL;
    struct error err;
    const int early_status = command_line_read(argc, argv, usage, "json", &line);

    if (early_status != COMMAND_LINE_GO_ON)
        return early_status;
    signal(SIGPIPE, SIG_IGN);
    if (config_load(line.config_path, &config, &err) < 0) {
        checkup_add(&checkup, "config", NULL, CHECK_FAILED, err.message, "put that right; the other checks need it");
    } else {
        checkup_note(&checkup, "config", CHECK_OK, NULL, "%s is valid, and names rack %s", line.config_path,
                     config->agent.rack);
        examine(config, &checkup);
    }
    const int status = checkup_write(&checkup, config ? config->agent.rack : NULL, line.has_switch, stdout);
    config_free(config);
    return fflush(stdout) == 0 ? status : EXIT_FAILED;
}
