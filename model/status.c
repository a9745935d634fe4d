#include "model/status.h"

#include <math.h>

#include "base/text.h"

static bool replace_text(char *kept, size_t capacity, const char *text)
{
    char clean[STATUS_TEXT_MAX];

    text_copy(clean, min_size(capacity, sizeof clean), text);
    if (strcmp(kept, clean) == 0)
        return false;
    text_copy(kept, capacity, clean);
    return true;
}

/* Whether entry `index` of `*count` can be written; one past the end is added. Only the first refusal is a change
 * worth publishing, or a fact that is polled would change the state every time. */
static bool has_room(struct device_state *state, size_t index, size_t *count, size_t capacity, bool *changed)
{
    if (index == capacity) {
        *changed = state->left_out++ == 0;
        return false;
    }
    *changed = index == *count;
    *count += *changed;
    return true;
}

bool device_state_set_step(struct device_state *state, const char *rung, const char *reason)
{
    char name[STATUS_WORD_MAX];
    size_t index = 0;
    bool changed = false;

    text_copy(name, sizeof name, rung);
    while (index < state->step_count && strcmp(state->steps[index].rung, name) != 0)
        index++;
    if (!has_room(state, index, &state->step_count, DEVICE_STEPS_MAX, &changed))
        return changed;
    text_copy(state->steps[index].rung, sizeof name, name);
    return replace_text(state->steps[index].reason, STATUS_TEXT_MAX, reason) || changed;
}

static size_t place_of_fact(const struct device_state *state, const char *name)
{
    char clean[READING_NAME_MAX];
    size_t index = 0;

    text_copy(clean, sizeof clean, name);
    while (index < state->fact_count && strcmp(state->facts[index].name, clean) != 0)
        index++;
    return index;
}

bool device_state_set_fact(struct device_state *state, const char *name, const char *value)
{
    const size_t index = place_of_fact(state, name);
    bool changed = false;

    if (!has_room(state, index, &state->fact_count, DEVICE_FACTS_MAX, &changed))
        return changed;
    text_copy(state->facts[index].name, READING_NAME_MAX, name);
    return replace_text(state->facts[index].value, FACT_VALUE_MAX, value) || changed;
}

const char *device_state_fact(const struct device_state *state, const char *name)
{
    const size_t index = place_of_fact(state, name);

    return index < state->fact_count ? state->facts[index].value : NULL;
}

void rack_status_init(struct rack_status *status)
{
    *status = (struct rack_status){.online = false, .use = HOST_USE_UNKNOWN};
    status->uptime_ns = status->devices = status->capturing = status->alerts_firing = UNKNOWN;
    status->worker_restarts = status->outbox_unsent = status->outbox_oldest_ns = UNKNOWN;
    status->outbox_bytes = status->outbox_quota_bytes = UNKNOWN;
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
    for (size_t i = 0; i < state->fact_count; i++)
        json_text(json, state->facts[i].name, state->facts[i].value);
    json_close_object(json);
    json_count(json, "left_out", state->left_out);
    label_set_write_json(&state->labels, json);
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
    json_integer(json, "devices", status->devices);
    json_integer(json, "capturing", status->capturing);
    json_integer(json, "alerts_firing", status->alerts_firing);
    json_integer(json, "worker_restarts", status->worker_restarts);
    json_open_object(json, "outbox");
    json_integer(json, "unsent", status->outbox_unsent);
    write_seconds(json, "oldest_s", status->outbox_oldest_ns);
    json_integer(json, "bytes", status->outbox_bytes);
    json_integer(json, "quota_bytes", status->outbox_quota_bytes);
    json_close_object(json);
    json_integer(json, "memory_bytes", status->use.memory_bytes);
    json_integer(json, "workers_memory_bytes", status->use.workers_memory_bytes);
    json_integer(json, "disk_free_bytes", status->use.disk_free_bytes);
    json_integer(json, "disk_bytes", status->use.disk_bytes);
    label_set_write_json(&status->labels, json);
    json_name(json, "problem", status->problem);
    losses_write_json(&status->losses, json, "losses");
}
