#include "model/alert.h"

#include <math.h>

#include "base/text.h"

void alert_init(struct alert *alert, enum alert_rule rule)
{
    memset(alert, 0, sizeof *alert);
    alert->rule = rule;
    alert->state = ALERT_FIRING;
    alert->wall_ns = alert->fired_wall_ns = alert->start_ns = alert->end_ns = UNKNOWN;
    alert->cause.evidence_ns = UNKNOWN;
}

void alert_add_figure(struct alert *alert, const char *name, double value, double threshold)
{
    if (alert->figure_count == ALERT_FIGURES_MAX)
        return;
    struct alert_figure *figure = &alert->figures[alert->figure_count++];
    text_copy(figure->name, sizeof figure->name, name);
    figure->value = value;
    figure->threshold = threshold;
}

const char *alert_rule_name(unsigned rule)
{
    static const char *const names[RULE_COUNT] = {
        "unknown", "missed_frames", "frozen_frame",    "low_fps",          "stutter",
        "thermal", "phone_lost",    "capture_stalled", "capture_degraded",
    };

    return names[rule < RULE_COUNT ? rule : RULE_UNKNOWN];
}

const char *alert_state_name(unsigned state)
{
    return state == ALERT_FIRING ? "firing" : state == ALERT_RESOLVED ? "resolved" : "unknown";
}

const char *blame_name(unsigned blame)
{
    static const char *const names[BLAME_COUNT] = {"unknown", "app", "compositor", "both"};

    return names[blame < BLAME_COUNT ? blame : BLAME_UNKNOWN];
}

bool alert_rule_is_about_frames(enum alert_rule rule)
{
    return rule == RULE_MISSED_FRAMES || rule == RULE_FROZEN_FRAME || rule == RULE_LOW_FPS || rule == RULE_STUTTER;
}

static double milliseconds(int64_t duration_ns)
{
    return is_known(duration_ns) ? (double)duration_ns / NS_PER_MS : NAN;
}

static void write_frame(const struct alert_frame *frame, struct json *json)
{
    char jank_types[JANK_TYPES_TEXT_MAX];

    jank_types_text(frame->jank_type, jank_types);
    json_open_object(json, NULL);
    json_int64(json, "token", frame->token);
    json_int64(json, "time_ns", frame->time_ns);
    json_number(json, "duration_ms", milliseconds(frame->duration_ns));
    json_number(json, "overrun_ms", milliseconds(frame->overrun_ns));
    json_text(json, "jank_type", frame->jank_type != 0 ? jank_types : NULL);
    json_name(json, "layer", frame->layer);
    explanation_write_json(&frame->cause, json, "cause");
    json_close_object(json);
}

static void write_figures(const struct alert *alert, struct json *json)
{
    json_open_object(json, "figures");
    for (size_t i = 0; i < alert->figure_count; i++) {
        json_open_object(json, alert->figures[i].name);
        json_number(json, "value", alert->figures[i].value);
        json_number(json, "threshold", alert->figures[i].threshold);
        json_close_object(json);
    }
    json_close_object(json);
}

static void write_context(const struct alert_context *context, struct json *json)
{
    json_open_object(json, "context");
    json_open_object(json, "facts");
    for (size_t i = 0; i < context->fact_count; i++)
        json_text(json, context->facts[i].name, context->facts[i].value);
    json_close_object(json);
    json_open_object(json, "gauges");
    for (size_t i = 0; i < context->gauge_count; i++)
        json_number(json, context->gauges[i].name, context->gauges[i].value);
    json_close_object(json);
    json_close_object(json);
}

void alert_write_members(const struct alert *alert, struct json *json)
{
    json_text(json, "id", alert->id);
    json_text(json, "rule", alert_rule_name(alert->rule));
    json_text(json, "state", alert_state_name(alert->state));
    json_text(json, "message", alert->message);
    json_int64(json, "wall_ns", alert->wall_ns);
    json_int64(json, "fired_wall_ns", alert->fired_wall_ns);
    json_bool(json, "clock_synchronised", alert->clock_synchronised);
    json_count(json, "epoch", alert->epoch);
    json_int64(json, "start_ns", alert->start_ns);
    json_int64(json, "end_ns", alert->end_ns);
    json_text(json, "source", frame_source_name(alert->source));
    json_text(json, "profile", trace_profile_name(alert->profile));
    json_name(json, "usb_port", alert->usb_port);
    json_name(json, "app", alert->app);
    json_int64(json, "pid", alert->pid != 0 ? alert->pid : UNKNOWN);
    json_text(json, "blame", alert_rule_is_about_frames(alert->rule) ? blame_name(alert->blame) : NULL);
    explanation_write_json(&alert->cause, json, "cause");
    json_open_array(json, "worst_frames");
    for (size_t i = 0; i < alert->worst_count; i++)
        write_frame(&alert->worst[i], json);
    json_close_array(json);
    write_figures(alert, json);
    write_context(&alert->context, json);
    if (!alert->run.id[0]) {
        json_unknown(json, "run");
        return;
    }
    json_open_object(json, "run");
    run_label_write_members(&alert->run, json);
    json_close_object(json);
}
