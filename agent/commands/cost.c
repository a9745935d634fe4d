/* jankd cost: finds the phone, has it measured, and writes what capture costs it. */
#include <errno.h>
#include <math.h>

#include "agent/commands/agent_commands.h"
#include "agent/commands/cost_trial.h"
#include "agent/commands/lone_phone.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"

enum { LABEL_WIDTH = 24, CELL_WIDTH = 10 };

static void write_cell(double value, FILE *out)
{
    if (isnan(value))
        fprintf(out, "%*s", CELL_WIDTH, "unknown");
    else
        fprintf(out, "%*.1f", CELL_WIDTH, value);
}

static void write_capture_row(const char *label, double light, double deep, FILE *out)
{
    fprintf(out, "%-*s%*s", LABEL_WIDTH, label, CELL_WIDTH, "-");
    write_cell(light, out);
    write_cell(deep, out);
    fputc('\n', out);
}

static void write_reasons(const struct trial *trial, const char *name, FILE *out)
{
    if (trial->problem[0])
        fprintf(out, "%s was not measured: %s\n", name, trial->problem);
    for (size_t user = 0; user < CPU_USER_COUNT; user++) {
        if (trial->cpu[user].unknown)
            fprintf(out, "%s, %s: %s\n", name, CPU_USER_NAMES[user], trial->cpu[user].unknown);
    }
}

static void cost_write_text(const struct cost *cost, const char *device, FILE *out)
{
    const struct trial *light = &cost->trials[TRIAL_LIGHT];
    const struct trial *deep = &cost->trials[TRIAL_DEEP];

    fprintf(out, "%s: %s%sAndroid %s%s%s\n\n", device, cost->model, cost->model[0] ? ", " : "", cost->os_version,
            light->rung[0] ? ", via " : "", light->rung);
    fprintf(out, "%-*s", LABEL_WIDTH, "CPU, % of one core");
    for (size_t i = 0; i < TRIAL_COUNT; i++)
        fprintf(out, "%*s", CELL_WIDTH, TRIAL_NAMES[i]);
    for (size_t user = 0; user < CPU_USER_COUNT; user++) {
        fprintf(out, "\n  %-*s", LABEL_WIDTH - 2, CPU_USER_NAMES[user]);
        for (size_t i = 0; i < TRIAL_COUNT; i++)
            write_cell(cost->trials[i].cpu[user].percent, out);
    }
    fputc('\n', out);
    write_capture_row("kB/s from the phone", light->link_bytes_per_second / 1000, deep->link_bytes_per_second / 1000,
                      out);
    write_capture_row("Frames a second", light->frames_per_second, deep->frames_per_second, out);
    if (isnan(cost->dump_ms))
        fputs("A framestats dump was not measured: the app in front gives none\n", out);
    else
        fprintf(out,
                "A framestats dump takes %.0f ms and %.0f kB. From Android 12, light asks for one only after a miss, "
                "and %d ms apart at least.\n",
                cost->dump_ms, cost->dump_bytes / 1000, STAGE_DUMP_PAUSE_MS);
    for (size_t i = 0; i < TRIAL_COUNT; i++)
        write_reasons(&cost->trials[i], TRIAL_NAMES[i], out);
}

static void write_trial(const struct trial *trial, const char *name, struct json *json)
{
    json_open_object(json, name);
    json_name(json, "problem", trial->problem);
    json_name(json, "rung", trial->rung);
    json_number(json, "seconds", trial->seconds);
    json_open_object(json, "cpu_percent");
    for (size_t user = 0; user < CPU_USER_COUNT; user++)
        json_number(json, CPU_USER_NAMES[user], trial->cpu[user].percent);
    json_close_object(json);
    json_open_object(json, "unknown");
    for (size_t user = 0; user < CPU_USER_COUNT; user++) {
        if (trial->cpu[user].unknown)
            json_text(json, CPU_USER_NAMES[user], trial->cpu[user].unknown);
    }
    json_close_object(json);
    json_number(json, "link_bytes_per_second", trial->link_bytes_per_second);
    json_number(json, "frames_per_second", trial->frames_per_second);
    json_close_object(json);
}

static void cost_write_json(const struct cost *cost, const char *device, FILE *out)
{
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    json_text(&json, "device", device);
    json_name(&json, "model", cost->model);
    json_name(&json, "os_version", cost->os_version);
    json_open_object(&json, "profiles");
    for (size_t i = 0; i < TRIAL_COUNT; i++)
        write_trial(&cost->trials[i], TRIAL_NAMES[i], &json);
    json_close_object(&json);
    json_open_object(&json, "stage_dump");
    json_number(&json, "duration_ms", cost->dump_ms);
    json_number(&json, "bytes", cost->dump_bytes);
    json_close_object(&json);
    json_close_object(&json);
    json_end_line(&json);
}

static int measure(const struct config *config, const struct subject *subject, int64_t span_ns, struct cost *cost,
                   struct error *err)
{
    char program[PATH_MAX];
    struct process_plan worker;

    if (!platforms[subject->platform].has_profiles)
        return error_set(err, -ENOTSUP,
                         "%s is an iPhone, which has no profiles and no shell to read CPU times from; only Android "
                         "phones can be measured",
                         subject->id);
    int code = subject_plan(config, subject, &worker, program, err);
    if (code < 0)
        return code;
    const volatile sig_atomic_t *is_interrupted = take_interruptions();
    worker.order.start.tells_received = true;
    code = cost_measure(&worker, span_ns, is_interrupted, cost, err);
    return code < 0 && *is_interrupted ? error_set(err, -ECANCELED, "interrupted") : code;
}

int cost_main(int argc, char **argv)
{
    const char *device = NULL;
    const char *config_path = NULL;
    int64_t seconds = 0;
    bool as_json = false;
    struct config *config = NULL;
    struct subject subject = {.id = ""};
    struct cost cost = {.model = ""};
    struct error err;
    const struct command_syntax syntax = {
        .usage = "--device SERIAL [--config FILE] [--seconds N] [--json]",
        .about = "Measures what capture costs an Android phone: the CPU of traced, adbd and others without capture, in "
                 "the light profile and in the deep one. Keep the phone doing the same thing throughout. If jankd is "
                 "capturing the phone, run this under jankctl hold.",
        .options = OPTIONS({"device", "SERIAL", "the phone", .text = &device, .is_required = true},
                           CONFIG_OPTION(&config_path),
                           {"seconds", "N", "how long to measure each of the three", .integer = &seconds,
                            .fallback = "20", .least = "1", .most = "3600"},
                           {"json", NULL, "print one JSON object", .flag = &as_json}),
    };
    const int status = options_parse(argc, argv, &syntax);

    if (status != OPTIONS_PARSED)
        return status;
    int code = config_load(config_choose_path(config_path), &config, &err);
    if (code == 0 && (code = subject_find(config, device, &subject, &err)) == 0)
        code = measure(config, &subject, seconds * NS_PER_S, &cost, &err);
    config_free(config);
    if (code == -EBUSY)
        log_error("%s, which would spoil the figures; end other tools' traces, and have jankd let go with `jankctl "
                  "hold --device %s -- jankd cost ...`",
                  err.message, subject.id);
    else if (code < 0)
        log_error("%s", err.message);
    if (code < 0)
        return EXIT_FAILED;
    (as_json ? cost_write_json : cost_write_text)(&cost, subject.id, stdout);
    return fflush(stdout) == 0 && !cost.trials[TRIAL_LIGHT].problem[0] ? EXIT_DONE : EXIT_FAILED;
}
