/* jankd doctor. A running agent is asked, as a second capture or broker connection would disturb it. Else the doctor
 * tries both, and writes nothing to the state folder. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "agent/commands/agent_commands.h"
#include "agent/commands/bundle.h"
#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/reconfigure.h"
#include "agent/supervisor/self_check.h"
#include "agent/supervisor/state_dir.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "output/rack_writer.h"
#include "transport/codec/codec.h"
#include "transport/mqtt/mqtt.h"
#include "transport/random.h"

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

/* A phone whose capture is being tried. */
struct attempt {
    const char *id;
    struct condition condition;
    struct process *process;
    bool is_decided; /* What its worker says after that, while it stops, does not count. */
};

struct attempts {
    const struct config *config;
    sd_event *loop;
    size_t platform;
    struct phone_listing listing;
    size_t count;
    struct attempt list[FOUND_PHONES_MAX];
};

static void on_report(void *context, const struct link_report *report)
{
    struct attempt *attempt = context;

    if (report->type != LINK_STATUS || attempt->is_decided)
        return;
    attempt->condition.status = report->status;
    attempt->is_decided = report->status.state != LIVE_STARTING;
}

static void on_ended(void *context, enum process_end end, const char *reason)
{
    struct attempt *attempt = context;

    (void)end;
    attempt->process = NULL;
    if (!attempt->is_decided)
        phone_problem_set(&attempt->condition.failure, DEVICE_FAILED, reason, "");
}

static void start_worker(const struct attempts *attempts, struct attempt *attempt, const char *program)
{
    const struct config_subject subject = {.serial = attempt->condition.found.serial, .device_id = attempt->id};
    struct phone_settings own;
    struct process_plan plan;
    struct error err;

    config_resolve(attempts->config, &phone_keys, subject, &own);
    attempt->condition.left_alone = own.is_paused ? DEVICE_PAUSED : NULL;
    if (own.is_paused || attempt->condition.found.problem.name[0])
        return;
    process_plan_init(&plan, attempts->config, attempts->platform, subject, &attempt->condition.found);
    plan.program = program;
    plan.listener = (struct process_listener){on_report, on_ended, attempt};
    if (process_start(attempts->loop, &plan, &attempt->process, &err) < 0)
        phone_problem_set(&attempt->condition.failure, DEVICE_FAILED, err.message, "");
}

/* Returns when to call again; INT64_MAX once all workers have ended. */
static int64_t tend_workers(struct attempts *attempts, int64_t deadline_ns)
{
    const int64_t now_ns = clock_mono_ns();
    int64_t due_ns = INT64_MAX;

    for (struct attempt *attempt = attempts->list; attempt < attempts->list + attempts->count; attempt++) {
        if (!attempt->process)
            continue;
        if (!attempt->is_decided && now_ns >= deadline_ns) {
            phone_problem_set(&attempt->condition.failure, DEVICE_STALLED, "its capture did not start in time", "");
            attempt->is_decided = true;
        }
        if (attempt->is_decided)
            process_stop(attempt->process, now_ns);
        due_ns = min_i64(due_ns, min_i64(process_tend(attempt->process, now_ns), now_ns + NS_PER_S));
    }
    return due_ns;
}

static void examine_platform(struct attempts *attempts, struct checkup *checkup)
{
    char program[PATH_MAX];
    struct error err;

    if (!discovery_list(attempts->platform, attempts->config, &attempts->listing))
        return;
    self_check_finder(attempts->platform, &attempts->listing.problem, checkup);
    if (process_find_program(platforms[attempts->platform].worker, program, &err) < 0) {
        checkup_add(checkup, platforms[attempts->platform].name, NULL, CHECK_FAILED, err.message,
                    "install jankd again");
        return;
    }
    for (size_t i = 0; i < attempts->listing.count; i++) {
        const struct listed_phone *phone = &attempts->listing.phones[i];

        if (!config_allows(attempts->config, phone->found.serial, phone->id))
            continue;
        attempts->list[attempts->count] =
            (struct attempt){phone->id, .condition = {.is_listed = true, .found = phone->found}};
        start_worker(attempts, &attempts->list[attempts->count++], program);
    }
    const int64_t deadline_ns = clock_mono_ns() + TRIAL_NS;
    for (int64_t due_ns = 0; (due_ns = tend_workers(attempts, deadline_ns)) != INT64_MAX;)
        loop_run_until(attempts->loop, due_ns);
    for (size_t i = 0; i < attempts->count; i++) {
        struct device_state state = {.left_out = 0};

        condition_describe(&attempts->list[i].condition, &state);
        self_check_phone(attempts->list[i].id, &state, checkup);
    }
}

/* Lists the phones, and runs a worker for each until it captures or says why it cannot. */
static void probe_phones(const struct config *config, struct checkup *checkup)
{
    sd_event *loop = NULL;

    process_take_child_signal();
    for (size_t platform = 0; platform < PLATFORM_COUNT; platform++) {
        struct attempts *attempts = calloc(1, sizeof *attempts);

        if (attempts && (loop || sd_event_new(&loop) >= 0)) {
            attempts->config = config;
            attempts->loop = loop;
            attempts->platform = platform;
            examine_platform(attempts, checkup);
        } else {
            checkup_add(checkup, platforms[platform].name, NULL, CHECK_FAILED, "out of memory", NULL);
        }
        free(attempts);
    }
    sd_event_unref(loop);
}

static void check_store(const char *state_dir, struct checkup *checkup)
{
    struct error err;
    const int result = state_dir_peek(state_dir, &err);

    if (result == -EBADMSG)
        checkup_add(checkup, "store", NULL, CHECK_WARNING, err.message, "jankd will set it aside, and begin another");
    else if (result < 0 && result != -ENOTDIR) /* The check of the disk has said so. */
        checkup_add(checkup, "store", NULL, CHECK_FAILED, err.message, "jankd will not start until this is put right");
}

static void examine(const struct config *config, struct checkup *checkup)
{
    struct error err;
    const int code = doctor_socket_ask(config->agent.state_dir, checkup, &err);

    if (code == -ENOENT || code == -ENOTDIR || code == -ECONNREFUSED) {
        checkup_add(checkup, "agent", NULL, CHECK_WARNING, "jankd is not running",
                    broker_is_local(config->broker.url) ? "jankd run" : "systemctl start jankd");
        self_check_host(config, checkup);
        check_store(config->agent.state_dir, checkup);
        if (!broker_is_local(config->broker.url))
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
    const char *config_path = NULL;
    bool as_json = false;
    struct bundle_order order = {0};
    struct config *config = NULL;
    struct error err;
    const struct command_syntax syntax = {
        .usage = "[--config FILE] [--json]\n--device SERIAL [--bundle FILE] [--seconds N] [--config FILE] [--json]",
        .about = "Checks the config, the disk, the broker and each phone, and says how to fix what fails. With "
                 "--device, it tries every way of capture on that phone, and says what it understood. If jankd is "
                 "capturing the phone, run that under jankctl hold.",
        .options = OPTIONS(
            CONFIG_OPTION(&config_path), {"json", NULL, "print one JSON object", .flag = &as_json},
            {"device", "SERIAL", "examine this phone alone", .text = &order.device},
            {"bundle", "FILE", "save all that it says, for a bug report", .text = &order.path, .is_output = true},
            {"seconds", "N", "how long to try each way", .integer = &order.seconds, .fallback = "10", .least = "1",
             .most = "600"}),
    };
    const int early_status = options_parse(argc, argv, &syntax);

    if (early_status != OPTIONS_PARSED)
        return early_status;
    if (order.path && !order.device)
        return options_mistake("--bundle needs --device");
    if (order.device)
        return bundle_make(&order, config_path, as_json);
    signal(SIGPIPE, SIG_IGN);
    config_path = config_choose_path(config_path);
    if (config_load(config_path, &config, &err) < 0 || reconfigurer_peek(&config, &err) < 0) {
        checkup_add(&checkup, "config", NULL, CHECK_FAILED, err.message, "put that right; the other checks need it");
    } else {
        checkup_note(&checkup, "config", CHECK_OK, NULL, "%s is valid, and names rack %s",
                     config_path ? config_path : "the default config", config->agent.rack);
        examine(config, &checkup);
    }
    const int status = checkup_write(&checkup, config ? config->agent.rack : NULL, as_json, stdout);
    config_free(config);
    return fflush(stdout) == 0 ? status : EXIT_FAILED;
}
