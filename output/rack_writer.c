#include "output/rack_writer.h"

#include <inttypes.h>
#include <math.h>

#include "output/message_json.h"

static const char *const verdict_names[CHECK_VERDICT_COUNT] = {"unknown", "ok", "warning", "failed"};

static void write_labels(const struct label_set *labels, struct json *json)
{
    json_open_object(json, "labels");
    for (size_t i = 0; i < labels->count; i++)
        json_text(json, labels->entries[i].name, labels->entries[i].value);
    json_close_object(json);
}

void device_state_write_members(const struct device_state *state, struct json *json)
{
    json_name(json, "state", state->state);
    json_name(json, "detail", state->detail);
    json_name(json, "fix", state->fix);
    json_name(json, "platform", state->platform);
    json_name(json, "model", state->model);
    json_name(json, "os_version", state->os_version);
    json_name(json, "usb_port", state->usb_port);
    json_name(json, "rung", state->rung);
    json_name(json, "profile", state->profile);
    json_open_array(json, "steps_down");
    for (size_t i = 0; i < state->step_count; i++) {
        json_open_object(json, NULL);
        json_text(json, "rung", state->steps[i].rung);
        json_text(json, "reason", state->steps[i].reason);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_object(json, "facts");
    for (size_t i = 0; i < state->facts.count; i++)
        json_text(json, state->facts.list[i].name, state->facts.list[i].value);
    json_close_object(json);
    json_count(json, "left_out", state->left_out);
    write_labels(&state->labels, json);
    if (!json_open_if(state->run.id[0], json, "run"))
        return;
    run_label_write_members(&state->run, json);
    json_close_object(json);
}

static void write_seconds(struct json *json, const char *key, int64_t duration_ns)
{
    json_number(json, key, is_known(duration_ns) ? (double)duration_ns / (double)NS_PER_S : NAN);
}

void rack_status_write_members(const struct rack_status *status, struct json *json)
{
    json_bool(json, "online", status->online);
    json_name(json, "reason", status->reason);
    json_name(json, "version", status->version);
    json_name(json, "host", status->host);
    json_name(json, "run_id", status->run_id);
    write_seconds(json, "uptime_s", status->uptime_ns);
    json_int64(json, "devices", status->devices);
    json_int64(json, "capturing", status->capturing);
    json_int64(json, "alerts_firing", status->alerts_firing);
    json_int64(json, "worker_restarts", status->worker_restarts);
    json_open_object(json, "outbox");
    json_int64(json, "unsent", status->outbox_unsent);
    write_seconds(json, "oldest_s", status->outbox_oldest_ns);
    json_int64(json, "bytes", status->outbox_bytes);
    json_int64(json, "quota_bytes", status->outbox_quota_bytes);
    json_close_object(json);
    json_int64(json, "memory_bytes", status->use.memory_bytes);
    json_int64(json, "workers_memory_bytes", status->use.workers_memory_bytes);
    json_int64(json, "disk_free_bytes", status->use.disk_free_bytes);
    json_int64(json, "disk_bytes", status->use.disk_bytes);
    write_labels(&status->labels, json);
    json_name(json, "problem", status->problem);
    losses_write_json(&status->losses, json, "losses");
}

static void write_checkup_json(const struct checkup *checkup, const char *rack, bool is_ok, FILE *out)
{
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    json_text(&json, "rack", rack);
    json_bool(&json, "ok", is_ok);
    json_open_array(&json, "checks");
    for (const struct check *check = checkup->checks; check < checkup->checks + checkup->count; check++) {
        json_open_object(&json, NULL);
        json_text(&json, "name", check->name);
        json_name(&json, "device", check->device);
        json_text(&json, "verdict", verdict_names[check->verdict]);
        json_name(&json, "detail", check->detail);
        json_name(&json, "fix", check->fix);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_count(&json, "left_out", checkup->left_out);
    json_close_object(&json);
    json_end_line(&json);
}

static void write_checkup_text(const struct checkup *checkup, FILE *out)
{
    for (const struct check *check = checkup->checks; check < checkup->checks + checkup->count; check++) {
        fprintf(out, "%-8s %-8s %s%s%s\n", check->verdict == CHECK_FAILED ? "FAILED" : verdict_names[check->verdict],
                check->name, check->device, check->device[0] ? ": " : "", check->detail);
        if (check->fix[0])
            fprintf(out, "%-17s fix: %s\n", "", check->fix);
    }
    if (checkup->left_out > 0)
        fprintf(out, "%" PRIu64 " more checks found no room; jankctl devices lists every phone\n", checkup->left_out);
}

int checkup_write(const struct checkup *checkup, const char *rack, bool as_json, FILE *out)
{
    bool is_ok = checkup->left_out == 0;

    for (size_t i = 0; i < checkup->count; i++)
        is_ok &= checkup->checks[i].verdict != CHECK_FAILED;
    if (as_json)
        write_checkup_json(checkup, rack, is_ok, out);
    else
        write_checkup_text(checkup, out);
    return is_ok ? EXIT_DONE : EXIT_FAILED;
}
