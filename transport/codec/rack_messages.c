/* A rack's status, a phone's state and a doctor's checkup. */
#include <errno.h>

#include "transport/codec/fields.h"

static Jankd__V1__Label **labels_put(struct arena *arena, const struct label_set *labels)
{
    Jankd__V1__Label **list = arena_array(arena, labels->count, sizeof(void *));

    for (size_t i = 0; i < labels->count; i++) {
        list[i] = arena_message(arena, &jankd__v1__label__descriptor);
        PUT_TEXT(list[i], name, labels->entries[i].name);
        PUT_TEXT(list[i], value, labels->entries[i].value);
    }
    return list;
}

/* Returns how many were unfit or found no room. */
static uint64_t labels_take(struct label_set *labels, Jankd__V1__Label *const *list, size_t count)
{
    uint64_t left_out = 0;

    for (size_t i = 0; i < count; i++)
        left_out += !label_set_put(labels, list[i]->name, list[i]->value);
    return left_out;
}

void last_numbers_encode(struct last_numbers last, struct buffer *out)
{
    Jankd__V1__DeviceState message = JANKD__V1__DEVICE_STATE__INIT;

    PUT(&message, last_summary_seq, last.summary);
    PUT(&message, last_alert_seq, last.alert);
    message_pack(&message.base, out);
}

void state_encode(const struct device_state *state, struct buffer *out)
{
    Jankd__V1__DeviceState message = JANKD__V1__DEVICE_STATE__INIT;
    struct arena arena = {0};

    PUT_TEXT(&message, state, state->state);
    PUT_TEXT(&message, detail, state->detail);
    PUT_TEXT(&message, fix, state->fix);
    PUT_TEXT(&message, platform, state->platform);
    PUT_TEXT(&message, model, state->model);
    PUT_TEXT(&message, os_version, state->os_version);
    PUT_TEXT(&message, usb_port, state->usb_port);
    PUT_TEXT(&message, rung, state->rung);
    PUT_TEXT(&message, profile, state->profile);
    PUT_IF(&message, left_out, state->left_out > 0, state->left_out);
    message.labels = labels_put(&arena, &state->labels);
    message.n_labels = state->labels.count;
    LIST_RESERVE(&arena, &message, steps_down, state->step_count);
    LIST_RESERVE(&arena, &message, facts, state->fact_count);
    for (size_t i = 0; i < state->step_count; i++) {
        Jankd__V1__StepDown *step = LIST_ADD(&arena, &message, steps_down, jankd__v1__step_down__descriptor);

        PUT_TEXT(step, rung, state->steps[i].rung);
        PUT_TEXT(step, reason, state->steps[i].reason);
    }
    for (size_t i = 0; i < state->fact_count; i++) {
        Jankd__V1__Fact *fact = LIST_ADD(&arena, &message, facts, jankd__v1__fact__descriptor);

        PUT_TEXT(fact, name, state->facts[i].name);
        PUT_TEXT(fact, value, state->facts[i].value);
    }
    message_pack(&message.base, out);
    arena_done(&arena);
}

static int take_state(struct device_state *state, struct last_numbers *last, const Jankd__V1__DeviceState *message,
                      struct error *err)
{
    if (message->last_summary_seq > SEQ_MAX || message->last_alert_seq > SEQ_MAX)
        return error_set(err, -EBADMSG, "its sequence numbers are out of range");
    *last = (struct last_numbers){.summary = message->last_summary_seq, .alert = message->last_alert_seq};
    *state = (struct device_state){.left_out = message->left_out};
    GET_TEXT(state->state, message, state);
    GET_TEXT(state->detail, message, detail);
    GET_TEXT(state->fix, message, fix);
    GET_TEXT(state->platform, message, platform);
    GET_TEXT(state->model, message, model);
    GET_TEXT(state->os_version, message, os_version);
    GET_TEXT(state->usb_port, message, usb_port);
    GET_TEXT(state->rung, message, rung);
    GET_TEXT(state->profile, message, profile);
    state->left_out += labels_take(&state->labels, message->labels, message->n_labels);
    for (size_t i = 0; i < message->n_steps_down; i++)
        device_state_set_step(state, message->steps_down[i]->rung, message->steps_down[i]->reason);
    for (size_t i = 0; i < message->n_facts; i++)
        device_state_set_fact(state, message->facts[i]->name, message->facts[i]->value);
    return 0;
}

int state_decode(struct bytes payload, struct device_state *state, struct last_numbers *last, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__DeviceState *message = message_unpack(&arena, &jankd__v1__device_state__descriptor, payload, err);
    const int result = message ? take_state(state, last, message, err) : -EBADMSG;

    arena_done(&arena);
    return result;
}

void status_encode(const struct rack_status *status, struct buffer *out)
{
    Jankd__V1__RackStatus message = JANKD__V1__RACK_STATUS__INIT;
    struct arena arena = {0};

    PUT(&message, online, status->online);
    PUT_TEXT(&message, reason, status->reason);
    PUT_TEXT(&message, version, status->version);
    PUT_TEXT(&message, host, status->host);
    PUT_TEXT(&message, run_id, status->run_id);
    PUT_MS(&message, uptime_ms, status->uptime_ns);
    PUT_KNOWN(&message, devices, status->devices);
    PUT_KNOWN(&message, capturing, status->capturing);
    PUT_KNOWN(&message, alerts_firing, status->alerts_firing);
    PUT_KNOWN(&message, worker_restarts, status->worker_restarts);
    PUT_KNOWN(&message, outbox_unsent, status->outbox_unsent);
    PUT_MS(&message, outbox_oldest_ms, status->outbox_oldest_ns);
    PUT_KNOWN(&message, outbox_bytes, status->outbox_bytes);
    PUT_KNOWN(&message, outbox_quota_bytes, status->outbox_quota_bytes);
    PUT_TEXT(&message, problem, status->problem);
    PUT_KNOWN(&message, memory_bytes, status->use.memory_bytes);
    PUT_KNOWN(&message, workers_memory_bytes, status->use.workers_memory_bytes);
    PUT_KNOWN(&message, disk_free_bytes, status->use.disk_free_bytes);
    PUT_KNOWN(&message, disk_bytes, status->use.disk_bytes);
    message.labels = labels_put(&arena, &status->labels);
    message.n_labels = status->labels.count;
    message.losses = losses_put(&arena, &status->losses);
    message.n_losses = status->losses.count;
    message_pack(&message.base, out);
    arena_done(&arena);
}

static int take_status(struct rack_status *status, const Jankd__V1__RackStatus *message, struct error *err)
{
    if (!message->has_online)
        return error_set(err, -EBADMSG, "it does not say whether the rack is online");
    rack_status_init(status);
    status->online = message->online;
    GET_TEXT(status->reason, message, reason);
    GET_TEXT(status->version, message, version);
    GET_TEXT(status->host, message, host);
    GET_TEXT(status->run_id, message, run_id);
    status->uptime_ns = GET_MS(message, uptime_ms);
    status->devices = GET_KNOWN(message, devices);
    status->capturing = GET_KNOWN(message, capturing);
    status->alerts_firing = GET_KNOWN(message, alerts_firing);
    status->worker_restarts = GET_KNOWN(message, worker_restarts);
    status->outbox_unsent = GET_KNOWN(message, outbox_unsent);
    status->outbox_oldest_ns = GET_MS(message, outbox_oldest_ms);
    status->outbox_bytes = GET_KNOWN(message, outbox_bytes);
    status->outbox_quota_bytes = GET_KNOWN(message, outbox_quota_bytes);
    GET_TEXT(status->problem, message, problem);
    losses_take(&status->losses, message->losses, message->n_losses);
    status->use.memory_bytes = GET_KNOWN(message, memory_bytes);
    status->use.workers_memory_bytes = GET_KNOWN(message, workers_memory_bytes);
    status->use.disk_free_bytes = GET_KNOWN(message, disk_free_bytes);
    status->use.disk_bytes = GET_KNOWN(message, disk_bytes);
    losses_add(&status->losses, LOSS_LABELS_LEFT_OUT, labels_take(&status->labels, message->labels, message->n_labels));
    return 0;
}

int status_decode(struct bytes payload, struct rack_status *status, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__RackStatus *message = message_unpack(&arena, &jankd__v1__rack_status__descriptor, payload, err);
    const int result = message ? take_status(status, message, err) : -EBADMSG;

    arena_done(&arena);
    return result;
}

Jankd__V1__Checkup *checkup_put(struct arena *arena, const struct checkup *checkup)
{
    Jankd__V1__Checkup *message = arena_message(arena, &jankd__v1__checkup__descriptor);

    PUT(message, left_out, checkup->left_out);
    LIST_RESERVE(arena, message, checks, checkup->count);
    for (const struct check *check = checkup->checks; check < checkup->checks + checkup->count; check++) {
        Jankd__V1__Check *entry = LIST_ADD(arena, message, checks, jankd__v1__check__descriptor);

        PUT_TEXT(entry, name, check->name);
        PUT_TEXT(entry, device, check->device);
        PUT_ENUM(entry, verdict, check->verdict);
        PUT_TEXT(entry, detail, check->detail);
        PUT_TEXT(entry, fix, check->fix);
    }
    return message;
}

void checkup_take(struct checkup *checkup, const Jankd__V1__Checkup *message)
{
    checkup->left_out += message->left_out;
    for (size_t i = 0; i < message->n_checks; i++) {
        const Jankd__V1__Check *entry = message->checks[i];

        checkup_add(checkup, entry->name, entry->device, GET_ENUM(entry, verdict, CHECK_VERDICT_COUNT, CHECK_UNKNOWN),
                    entry->detail, entry->fix);
    }
}
