#include "agent/cost/output.h"

#include <math.h>

#include "base/json.h"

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

void cost_write_text(const struct cost *cost, const char *device, FILE *out)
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

void cost_write_json(const struct cost *cost, const char *device, FILE *out)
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
    json_close_object(&json);
    json_end_line(&json);
}
