#include <errno.h>

#include "transport/codec/fields.h"

static Jankd__V1__Explanation *put_explanation(struct arena *arena, const struct explanation *explanation)
{
    if (explanation->cause == CAUSE_NONE)
        return NULL;
    Jankd__V1__Explanation *message = arena_message(arena, &jankd__v1__explanation__descriptor);
    PUT_ENUM(message, cause, explanation->cause);
    PUT_ENUM(message, thread, explanation->thread);
    PUT_KNOWN(message, evidence_ns, explanation->evidence_ns);
    PUT_TEXT(message, culprit, explanation->culprit);
    PUT_ENUM(message, stage, explanation->stage);
    PUT_IF(message, usual_ns, explanation->has_usual, explanation->usual_ns);
    PUT_IF(message, left_ns, explanation->left_ns > 0, explanation->left_ns);
    LIST_RESERVE(arena, message, chain, CHAIN_HOPS);
    for (size_t i = 0; i < CHAIN_HOPS && explanation->chain[i].cause != CAUSE_NONE; i++) {
        Jankd__V1__Hop *hop = LIST_ADD(arena, message, chain, jankd__v1__hop__descriptor);

        PUT_ENUM(hop, cause, explanation->chain[i].cause);
        PUT_KNOWN(hop, spent_ns, explanation->chain[i].spent_ns);
        PUT_TEXT(hop, culprit, explanation->chain[i].culprit);
    }
    return message;
}

static void take_explanation(struct explanation *explanation, const Jankd__V1__Explanation *message)
{
    *explanation = (struct explanation){.evidence_ns = UNKNOWN};
    if (!message)
        return;
    explanation->cause = GET_ENUM(message, cause, CAUSE_COUNT, CAUSE_UNKNOWN);
    explanation->thread = GET_ENUM(message, thread, CAUSE_THREAD_COUNT, CAUSE_THREAD_NONE);
    explanation->evidence_ns = GET_KNOWN(message, evidence_ns);
    GET_TEXT(explanation->culprit, message, culprit);
    explanation->stage = GET_ENUM(message, stage, CAUSE_COUNT, CAUSE_NONE);
    explanation->has_usual = message->has_usual_ns && is_valid_time(message->usual_ns);
    explanation->usual_ns = explanation->has_usual ? message->usual_ns : 0;
    explanation->left_ns = max_i64(0, GET_KNOWN(message, left_ns));
    for (size_t i = 0; i < min_size(message->n_chain, CHAIN_HOPS); i++) {
        explanation->chain[i].cause = GET_ENUM(message->chain[i], cause, CAUSE_COUNT, CAUSE_NONE);
        explanation->chain[i].spent_ns = GET_KNOWN(message->chain[i], spent_ns);
        GET_TEXT(explanation->chain[i].culprit, message->chain[i], culprit);
    }
}

static void put_worst_frames(struct arena *arena, Jankd__V1__Alert *message, const struct alert *alert)
{
    LIST_RESERVE(arena, message, worst_frames, alert->worst_count);
    for (const struct late_frame *frame = alert->worst; frame < alert->worst + alert->worst_count; frame++) {
        Jankd__V1__WorstFrame *entry = LIST_ADD(arena, message, worst_frames, jankd__v1__worst_frame__descriptor);

        PUT_KNOWN(entry, token, frame->token);
        PUT_KNOWN(entry, time_ns, frame->time_ns);
        PUT_KNOWN(entry, duration_ns, frame->duration_ns);
        PUT_KNOWN(entry, overrun_ns, frame->overrun_ns);
        PUT_IF(entry, jank_type, frame->jank_type != 0, frame->jank_type);
        PUT_TEXT(entry, layer, frame->layer);
        entry->cause = put_explanation(arena, &frame->cause);
    }
}

static void take_worst_frames(struct alert *alert, const Jankd__V1__Alert *message)
{
    alert->worst_count = message->n_worst_frames;
    for (size_t i = 0; i < alert->worst_count; i++) {
        const Jankd__V1__WorstFrame *entry = message->worst_frames[i];
        struct late_frame *frame = &alert->worst[i];

        *frame = late_frame_of_wait(GET_KNOWN(entry, time_ns), GET_KNOWN(entry, duration_ns));
        frame->token = entry->has_token ? entry->token : UNKNOWN;
        frame->overrun_ns = GET_KNOWN(entry, overrun_ns);
        frame->jank_type = entry->jank_type;
        frame->pid = alert->pid;
        memcpy(frame->app, alert->app, sizeof frame->app);
        GET_TEXT(frame->layer, entry, layer);
        take_explanation(&frame->cause, entry->cause);
    }
}

static Jankd__V1__Episode *put_episode(struct arena *arena, const struct alert_episode *episode)
{
    Jankd__V1__Episode *message = arena_message(arena, &jankd__v1__episode__descriptor);

    PUT_KNOWN(message, duration_ns, episode->duration_ns);
    PUT_KNOWN(message, frames, episode->frames);
    PUT_KNOWN(message, missed, episode->missed);
    PUT_KNOWN(message, lost_ns, episode->lost_ns);
    PUT_IF(message, partial, episode->is_partial, true);
    return message;
}

static int64_t size_or_unknown(int64_t value)
{
    return value >= 0 ? value : UNKNOWN;
}

static void take_episode(struct alert_episode *episode, const Jankd__V1__Episode *message)
{
    if (message)
        *episode = (struct alert_episode){size_or_unknown(GET_KNOWN(message, duration_ns)),
                                          size_or_unknown(GET_KNOWN(message, frames)),
                                          size_or_unknown(GET_KNOWN(message, missed)),
                                          size_or_unknown(GET_KNOWN(message, lost_ns)), message->partial};
}

static void put_figure(Jankd__V1__Figure *entry, const char *name, double value, double threshold, double peak)
{
    PUT_NUMBER(entry, peak, peak);
    PUT_TEXT(entry, name, name);
    PUT_NUMBER(entry, value, value);
    PUT_NUMBER(entry, threshold, threshold);
}

static void put_readings(struct arena *arena, Jankd__V1__Alert *message, const struct alert *alert)
{
    const struct alert_context *context = &alert->context;

    LIST_RESERVE(arena, message, figures, alert->figure_count);
    LIST_RESERVE(arena, message, gauges, context->gauge_count);
    LIST_RESERVE(arena, message, facts, context->facts.count);
    for (size_t i = 0; i < alert->figure_count; i++)
        put_figure(LIST_ADD(arena, message, figures, jankd__v1__figure__descriptor), alert->figures[i].name,
                   alert->figures[i].value, alert->figures[i].threshold, alert->figures[i].peak);
    for (size_t i = 0; i < context->gauge_count; i++)
        put_figure(LIST_ADD(arena, message, gauges, jankd__v1__figure__descriptor), context->gauges[i].name,
                   context->gauges[i].value, NAN, NAN);
    for (size_t i = 0; i < context->facts.count; i++) {
        Jankd__V1__Fact *fact = LIST_ADD(arena, message, facts, jankd__v1__fact__descriptor);

        PUT_TEXT(fact, name, context->facts.list[i].name);
        PUT_TEXT(fact, value, context->facts.list[i].value);
    }
}

static void take_readings(struct alert *alert, const Jankd__V1__Alert *message)
{
    struct alert_context *context = &alert->context;

    context->gauge_count = message->n_gauges;
    context->facts.count = message->n_facts;
    for (size_t i = 0; i < message->n_figures; i++) {
        alert_add_figure(alert, message->figures[i]->name, GET_NUMBER(message->figures[i], value),
                         GET_NUMBER(message->figures[i], threshold));
        alert->figures[i].peak = GET_NUMBER(message->figures[i], peak);
    }
    for (size_t i = 0; i < context->gauge_count; i++) {
        GET_TEXT(context->gauges[i].name, message->gauges[i], name);
        context->gauges[i].value = GET_NUMBER(message->gauges[i], value);
    }
    for (size_t i = 0; i < context->facts.count; i++) {
        GET_TEXT(context->facts.list[i].name, message->facts[i], name);
        GET_TEXT(context->facts.list[i].value, message->facts[i], value);
    }
}

void alert_encode(const struct alert *alert, struct buffer *out)
{
    Jankd__V1__Alert message = JANKD__V1__ALERT__INIT;
    struct arena arena = {0};

    PUT_MS(&message, time_ms, alert->wall_ns);
    PUT(&message, clock_synchronised, alert->clock_synchronised);
    PUT_TEXT(&message, id, alert->id);
    PUT_ENUM(&message, rule, alert->rule);
    PUT_ENUM(&message, state, alert->state);
    PUT_TEXT(&message, message, alert->message);
    PUT_MS(&message, fired_ms, alert->fired_wall_ns);
    PUT(&message, epoch, alert->epoch);
    PUT_KNOWN(&message, start_ns, alert->start_ns);
    PUT_KNOWN(&message, end_ns, alert->end_ns);
    PUT_ENUM(&message, source, alert->source);
    PUT_ENUM(&message, profile, alert->profile);
    PUT_TEXT(&message, usb_port, alert->usb_port);
    PUT_TEXT(&message, app, alert->app);
    PUT_IF(&message, pid, alert->pid != 0, alert->pid);
    PUT_ENUM(&message, blame, alert->blame);
    message.cause = put_explanation(&arena, &alert->cause);
    put_worst_frames(&arena, &message, alert);
    message.signatures = signatures_put(&arena, alert->signatures, alert->signature_count, NULL);
    message.n_signatures = alert->signature_count;
    message.episode = put_episode(&arena, &alert->episode);
    put_readings(&arena, &message, alert);
    message.run = run_label_put(&arena, &alert->run);
    message_pack(&message.base, out);
    arena_done(&arena);
}

static int take_alert(struct alert *alert, const Jankd__V1__Alert *message, struct error *err)
{
    const unsigned state = message->state;

    if (!message->id || !message->id[0] || (state != ALERT_FIRING && state != ALERT_RESOLVED))
        return error_set(err, -EBADMSG, "it has no id, or is neither firing nor resolved");
    if (message->n_worst_frames > ALERT_WORST_MAX || message->n_figures > ALERT_FIGURES_MAX ||
        message->n_facts > ALERT_FACTS_MAX || message->n_gauges > ALERT_GAUGES_MAX)
        return error_set(err, -EBADMSG, "it has too many frames, figures, facts or gauges");
    alert_init(alert, GET_ENUM(message, rule, RULE_COUNT, RULE_UNKNOWN));
    alert->state = state;
    alert->wall_ns = GET_MS(message, time_ms);
    alert->clock_synchronised = message->clock_synchronised;
    GET_TEXT(alert->id, message, id);
    GET_TEXT(alert->message, message, message);
    alert->fired_wall_ns = GET_MS(message, fired_ms);
    alert->epoch = message->epoch;
    alert->start_ns = GET_KNOWN(message, start_ns);
    alert->end_ns = GET_KNOWN(message, end_ns);
    alert->source = GET_ENUM(message, source, SOURCE_COUNT, SOURCE_NONE);
    alert->profile = GET_ENUM(message, profile, TRACE_PROFILE_COUNT, TRACE_PROFILE_UNKNOWN);
    GET_TEXT(alert->usb_port, message, usb_port);
    GET_TEXT(alert->app, message, app);
    alert->pid = message->pid;
    alert->blame = GET_ENUM(message, blame, BLAME_COUNT, BLAME_UNKNOWN);
    take_explanation(&alert->cause, message->cause);
    take_worst_frames(alert, message);
    alert->signature_count = min_size(message->n_signatures, ALERT_SIGNATURES_MAX);
    for (size_t i = 0; i < alert->signature_count; i++)
        alert->signatures[i] = signature_take(message->signatures[i], NULL);
    take_episode(&alert->episode, message->episode);
    take_readings(alert, message);
    return run_label_take(&alert->run, message->run, err) < 0 ? -EBADMSG : 0;
}

int alert_decode(struct bytes payload, struct alert *alert, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__Alert *message = message_unpack(&arena, &jankd__v1__alert__descriptor, payload, err);
    const int result = message ? take_alert(alert, message, err) : -EBADMSG;

    arena_done(&arena);
    return result;
}
