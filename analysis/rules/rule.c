#include "analysis/rules/rule.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* What led up to an app's first bad frame belongs to the stretch of recording. */
#define LEAD_IN_NS NS_PER_S

bool watch_has_other_alert(const struct watch *watch)
{
    for (enum alert_rule other = RULE_UNKNOWN; other < RULE_COUNT; other++) {
        if (other != watch->rule && watch->siblings[other].firing)
            return true;
    }
    return false;
}

/* SplitMix64: every counter value gives another id, and ids differ in their first digits. */
static uint64_t next_id(struct watched_phone *phone)
{
    uint64_t id = phone->next_id += UINT64_C(0x9e3779b97f4a7c15);

    id = (id ^ id >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    id = (id ^ id >> 27) * UINT64_C(0x94d049bb133111eb);
    return id ^ id >> 31;
}

static struct alert *new_alert(const struct watch *watch)
{
    struct alert *alert = malloc(sizeof *alert);

    losses_add(&watch->phone->summary->losses, LOSS_ALERTS_OUT_OF_MEMORY, !alert);
    return alert;
}

struct alert *watch_draft(struct watch *watch, int64_t first_ns, int64_t last_ns)
{
    struct watched_phone *phone = watch->phone;
    const bool may_fire = !watch->firing && rule_is_on(watch->settings, watch->rule) &&
                          !(alert_rule_is(watch->rule, YIELDS) && watch_has_other_alert(watch));
    struct alert *alert = may_fire ? new_alert(watch) : NULL;

    if (!alert)
        return NULL;
    alert_init(alert, watch->rule);
    text_format(alert->id, sizeof alert->id, "%016" PRIx64, next_id(phone));
    text_copy(alert->usb_port, sizeof alert->usb_port, phone->usb_port);
    alert->fired_wall_ns = phone->now.wall_ns;
    alert->epoch = phone->epoch;
    alert->source = phone->source;
    alert->profile = phone->profile;
    alert->start_ns = watch->app && is_known(first_ns) ? max_i64(0, first_ns - LEAD_IN_NS) : first_ns;
    alert->end_ns = last_ns;
    alert->episode.duration_ns = known_difference(last_ns, first_ns);
    if (phone->run)
        alert->run = *phone->run;
    if (watch->app)
        app_describe(watch->app, alert);
    return alert;
}

static void publish(const struct watched_phone *phone, struct alert *alert, enum alert_state state, const char *words)
{
    const bool is_about_app = alert_rule_is(alert->rule, ABOUT_APP);
    const bool has_cause = alert->cause.cause > CAUSE_UNKNOWN;
    const bool has_episode = state == ALERT_RESOLVED && alert->episode.duration_ns > 0;
    char message[2 * ALERT_MESSAGE_MAX];
    char cause[CAUSE_SENTENCE_MAX];

    explanation_sentence(&alert->cause, cause);
    text_format(message, sizeof message, "%s%s%s%s%s%s%s",
                is_about_app ? app_label_of(alert->pid, alert->app).text : "",
                !is_about_app           ? ""
                : state == ALERT_FIRING ? " "
                                        : ": ",
                words, has_episode ? "; " : "", has_episode ? alert_episode_text(alert).text : "",
                has_cause ? ": " : "", has_cause ? cause : "");
    text_copy(alert->message, sizeof alert->message, message);
    alert->state = state;
    alert->wall_ns = phone->now.wall_ns;
    alert->clock_synchronised = phone->now.synchronised;
    phone_copy_context(phone, &alert->context);
    phone->sink.alert(phone->sink.context, alert);
}

/* Without memory for an episode, the alert still tells how long it lasted. */
static void begin_firing(struct watch *watch, struct alert *alert)
{
    watch->firing = alert;
    watch->bad_ns = alert->end_ns;
    watch->bad_epoch = alert->epoch;
    if (alert_rule_is(watch->rule, ABOUT_FRAMES))
        watch->episode = calloc(1, sizeof *watch->episode);
}

void watch_fire(struct watch *watch, struct alert *alert, const char *format, ...)
{
    char words[2 * ALERT_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    begin_firing(watch, alert);
    if (watch->episode) {
        episode_begin(watch->episode, watch->app, known_difference(alert->end_ns, alert->episode.duration_ns), alert);
        episode_describe(watch->episode, alert);
    }
    publish(watch->phone, alert, ALERT_FIRING, words);
}

void watch_resolve(struct watch *watch, const char *format, ...)
{
    struct alert *alert = watch->firing;
    char words[2 * ALERT_MESSAGE_MAX];
    va_list arguments;

    if (!alert)
        return;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    watch->firing = NULL;
    publish(watch->phone, alert, ALERT_RESOLVED, words);
    free(alert);
    free(watch->episode);
    watch->episode = NULL;

    /* The frames that this alert was about must not raise another. */
    for (struct watch *other = watch->siblings; watch->app && other < watch->siblings + RULE_COUNT; other++) {
        if (alert_rule_is(other->rule, YIELDS) && !other->firing)
            rule_hooks[other->rule]->reset(other);
    }
}

struct alert *watch_extend(struct watch *watch, int64_t until_ns)
{
    struct alert *alert = watch->firing;

    if (!alert)
        return NULL;
    if (watch->bad_epoch != watch->phone->epoch || !is_known(watch->bad_ns)) {
        watch->bad_epoch = watch->phone->epoch;
        watch->bad_ns = until_ns;
        alert->episode.is_partial = true;
    }
    if (until_ns > watch->bad_ns) {
        alert->episode.duration_ns =
            min_i64(max_i64(0, alert->episode.duration_ns) + until_ns - watch->bad_ns, TIME_MAX_NS);
        watch->bad_ns = until_ns;
    }
    if (watch->episode)
        episode_describe(watch->episode, alert);
    if (alert->epoch != watch->phone->epoch || !is_known(alert->start_ns))
        return NULL;
    alert->end_ns = max_i64(alert->end_ns, until_ns);
    return alert;
}

void watch_note_peak(const struct watch *watch, const char *figure, double value)
{
    if (watch->firing)
        alert_note_peak(watch->firing, figure, value);
}

bool watch_adopt(struct watch *watch, const struct alert *firing)
{
    struct alert *alert = new_alert(watch);

    if (!alert)
        return false;
    *alert = *firing;
    alert->episode.is_partial = is_known(alert->episode.duration_ns);
    if (!watch->phone->usb_port[0])
        text_copy(watch->phone->usb_port, sizeof watch->phone->usb_port, firing->usb_port);
    if (watch->firing || watch->rule == RULE_UNKNOWN) {
        publish(watch->phone, alert, ALERT_RESOLVED, "no longer followed since jankd restarted");
        free(alert);
        return false;
    }
    begin_firing(watch, alert);
    if (watch->episode)
        episode_resume(watch->episode, alert);
    return true;
}

struct heat_clause watch_add_heat(const struct watch *watch, struct alert *alert, double status_limit,
                                  double celsius_limit)
{
    const double status = phone_gauge(watch->phone, GAUGE_THERMAL_STATUS);
    const double celsius = phone_gauge(watch->phone, GAUGE_BATTERY_CELSIUS);
    struct heat_clause clause = {""};

    if (!isnan(status)) {
        alert_add_figure(alert, GAUGE_THERMAL_STATUS, status, status_limit);
        text_format(clause.text, sizeof clause.text, "; thermal status %.0f (%s)", status, thermal_status_name(status));
    }
    if (!isnan(celsius)) {
        const size_t used = strlen(clause.text);

        alert_add_figure(alert, GAUGE_BATTERY_CELSIUS, celsius, celsius_limit);
        text_format(clause.text + used, sizeof clause.text - used, "; battery at %.1f C", celsius);
    }
    return clause;
}

const struct rule *const rule_hooks[RULE_COUNT] = {
    [RULE_UNKNOWN] = &(const struct rule){.state_size = 0},
#define RULE(constant, name, flags, help) [constant] = &name##_rule,
#define KEY(type, name, scope, ...)
#include "model/rule_table.h"
};
