/* A rack's status, a phone's state and a doctor's checkup. */
#include <errno.h>

#include "transport/codec/fields.h"

/* X(the struct, how a field travels, its name in the message, and in the struct) */
#define STATE_FIELDS(X, own)                                                                                           \
    X(own, TEXT, state, state);                                                                                        \
    X(own, TEXT, detail, detail);                                                                                      \
    X(own, TEXT, fix, fix);                                                                                            \
    X(own, TEXT, platform, platform);                                                                                  \
    X(own, TEXT, model, model);                                                                                        \
    X(own, TEXT, os_version, os_version);                                                                              \
    X(own, TEXT, usb_port, usb_port);                                                                                  \
    X(own, TEXT, rung, rung);                                                                                          \
    X(own, TEXT, profile, profile)

#define STATUS_FIELDS(X, own)                                                                                          \
    X(own, TEXT, reason, reason);                                                                                      \
    X(own, TEXT, version, version);                                                                                    \
    X(own, TEXT, host, host);                                                                                          \
    X(own, TEXT, run_id, run_id);                                                                                      \
    X(own, TEXT, problem, problem);                                                                                    \
    X(own, MS, uptime_ms, uptime_ns);                                                                                  \
    X(own, KNOWN, devices, devices);                                                                                   \
    X(own, KNOWN, capturing, capturing);                                                                               \
    X(own, KNOWN, alerts_firing, alerts_firing);                                                                       \
    X(own, KNOWN, worker_restarts, worker_restarts);                                                                   \
    X(own, KNOWN, outbox_unsent, outbox_unsent);                                                                       \
    X(own, MS, outbox_oldest_ms, outbox_oldest_ns);                                                                    \
    X(own, KNOWN, outbox_bytes, outbox_bytes);                                                                         \
    X(own, KNOWN, outbox_quota_bytes, outbox_quota_bytes);                                                             \
    X(own, KNOWN, memory_bytes, use.memory_bytes);                                                                     \
    X(own, KNOWN, workers_memory_bytes, use.workers_memory_bytes);                                                     \
    X(own, KNOWN, disk_free_bytes, use.disk_free_bytes);                                                               \
    X(own, KNOWN, disk_bytes, use.disk_bytes)

/* Between the function's `message` and the struct `own`. */
#define PUT_FIELD(own, how, field, member) PUT_##how(&message, field, (own)->member)
#define TAKE_FIELD(own, how, field, member) TAKE_##how((own)->member, field)
#define TAKE_TEXT(out, field) GET_TEXT(out, message, field)
#define TAKE_MS(out, field) ((out) = GET_MS(message, field))
#define TAKE_KNOWN(out, field) ((out) = GET_KNOWN(message, field))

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

    STATE_FIELDS(PUT_FIELD, state);
    PUT_IF(&message, left_out, state->left_out > 0, state->left_out);
    PUT_TEXT(&message, own_serial, state->own_serial);
    PUT_IF(&message, arrived_ms, state->arrived_wall_ns > 0, state->arrived_wall_ns / NS_PER_MS);
    message.labels = labels_put(&arena, &state->labels);
    message.n_labels = state->labels.count;
    message.run = run_label_put(&arena, &state->run);
    LIST_RESERVE(&arena, &message, steps_down, state->step_count);
    LIST_RESERVE(&arena, &message, facts, state->facts.count);
    for (size_t i = 0; i < state->step_count; i++) {
        Jankd__V1__StepDown *step = LIST_ADD(&arena, &message, steps_down, jankd__v1__step_down__descriptor);

        PUT_TEXT(step, rung, state->steps[i].rung);
        PUT_TEXT(step, reason, state->steps[i].reason);
    }
    for (size_t i = 0; i < state->facts.count; i++) {
        Jankd__V1__Fact *fact = LIST_ADD(&arena, &message, facts, jankd__v1__fact__descriptor);

        PUT_TEXT(fact, name, state->facts.list[i].name);
        PUT_TEXT(fact, value, state->facts.list[i].value);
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
    GET_TEXT(state->own_serial, message, own_serial);
    state->arrived_wall_ns = max_i64(GET_MS(message, arrived_ms), 0);
    STATE_FIELDS(TAKE_FIELD, state);
    state->left_out += labels_take(&state->labels, message->labels, message->n_labels);
    for (size_t i = 0; i < message->n_steps_down; i++)
        device_state_set_step(state, message->steps_down[i]->rung, message->steps_down[i]->reason);
    for (size_t i = 0; i < message->n_facts; i++)
        device_state_set_fact(state, message->facts[i]->name, message->facts[i]->value);
    return run_label_take(&state->run, message->run, err) < 0 ? -EBADMSG : 0;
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
    STATUS_FIELDS(PUT_FIELD, status);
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
    STATUS_FIELDS(TAKE_FIELD, status);
    losses_take(&status->losses, message->losses, message->n_losses);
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

Jankd__V1__LiveFps live_fps_put(struct fps_point point)
{
    Jankd__V1__LiveFps message = JANKD__V1__LIVE_FPS__INIT;

    PUT_IF(&message, end_ns, is_known(point.start_ns), point.start_ns + NS_PER_S);
    if (isfinite(point.value))
        PUT(&message, fps, (uint32_t)point.value);
    PUT_ENUM(&message, quality, point.quality);
    PUT_ENUM(&message, source, point.source);
    PUT_ENUM(&message, algorithm, point.algorithm);
    return message;
}

struct fps_point live_fps_take(const Jankd__V1__LiveFps *message)
{
    const enum fps_quality quality = GET_ENUM(message, quality, FPS_QUALITY_COUNT, FPS_MISSING);
    const bool needs_value = quality == FPS_VALID || quality == FPS_WARMUP;

    return (struct fps_point){
        .start_ns = known_difference(GET_KNOWN(message, end_ns), NS_PER_S),
        .value = needs_value && message->has_fps ? (double)message->fps : NAN,
        .quality = needs_value && !message->has_fps ? FPS_MISSING : quality,
        .source = GET_ENUM(message, source, SOURCE_COUNT, SOURCE_NONE),
        .algorithm = GET_ENUM(message, algorithm, FPS_ALGORITHM_COUNT, FPS_ALGORITHM_NONE),
    };
}
