#include "analysis/monitor/phone.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"

void phone_rules_for(const struct watched_phone *phone, const char *app, struct rule_settings *rules)
{
    settings_init(&rule_setting_table, rules);
    if (phone->settings.rules_for)
        phone->settings.rules_for(phone->settings.context, app, rules);
}

bool phone_was_watched(const struct watched_phone *phone, int64_t time_ns, int64_t duration_ns)
{
    return known_difference(time_ns, phone->watched_from_ns) >= duration_ns;
}

/* SplitMix64: every counter value gives another id, and ids differ in their first digits. */
static uint64_t next_id(struct watched_phone *phone)
{
    uint64_t id = phone->next_id += UINT64_C(0x9e3779b97f4a7c15);

    id = (id ^ id >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    id = (id ^ id >> 27) * UINT64_C(0x94d049bb133111eb);
    return id ^ id >> 31;
}

struct alert *phone_draft_alert(struct watched_phone *phone, enum alert_rule rule)
{
    struct alert *alert = malloc(sizeof *alert);

    if (!alert) {
        losses_add(&phone->summary->losses, LOSS_ALERTS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    alert_init(alert, rule);
    text_format(alert->id, sizeof alert->id, "%016" PRIx64, next_id(phone));
    text_copy(alert->usb_port, sizeof alert->usb_port, phone->usb_port);
    alert->fired_wall_ns = phone->now.wall_ns;
    alert->epoch = phone->epoch;
    alert->source = phone->source;
    alert->profile = phone->profile;
    if (phone->run)
        alert->run = *phone->run;
    return alert;
}

static void publish(const struct watched_phone *phone, struct alert *alert, enum alert_state state, const char *message)
{
    text_copy(alert->message, sizeof alert->message, message);
    alert->state = state;
    alert->wall_ns = phone->now.wall_ns;
    alert->clock_synchronised = phone->now.synchronised;
    latest_copy_fresh(&phone->latest, phone->now.mono_ns, &alert->context);
    phone->sink.alert(phone->sink.context, alert);
}

void phone_fire(struct watched_phone *phone, struct alert **slot, struct alert *alert, const char *format, ...)
{
    char message[2 * ALERT_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    *slot = alert;
    publish(phone, alert, ALERT_FIRING, message);
}

void phone_resolve(struct watched_phone *phone, struct alert **slot, const char *format, ...)
{
    struct alert *alert = *slot;
    char message[2 * ALERT_MESSAGE_MAX] = "";
    va_list arguments;

    if (!alert)
        return;
    if (alert_rule_is_about_frames(alert->rule))
        text_format(message, sizeof message, "%s: ", alert_app_label(alert).text);
    const size_t used = strlen(message);
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
    *slot = NULL;
    publish(phone, alert, ALERT_RESOLVED, message);
    free(alert);
}

bool phone_adopt(struct watched_phone *phone, struct alert **slot, const struct alert *firing)
{
    struct alert *alert = phone_draft_alert(phone, firing->rule);

    if (!alert)
        return false;
    *alert = *firing;
    if (!phone->usb_port[0])
        text_copy(phone->usb_port, sizeof phone->usb_port, firing->usb_port);
    if (slot && !*slot) {
        *slot = alert;
        return true;
    }
    phone_resolve(phone, &alert, "no longer followed since jankd restarted");
    return false;
}

void phone_extend_alert(const struct watched_phone *phone, struct alert *alert, int64_t until_ns)
{
    if (alert && alert->epoch == phone->epoch && is_known(alert->start_ns))
        alert->end_ns = max_i64(alert->end_ns, until_ns);
}

struct app_label alert_app_label(const struct alert *alert)
{
    struct app_label label = {"the screen"};

    if (alert->app[0])
        text_copy(label.text, sizeof label.text, alert->app);
    else if (alert->pid != 0)
        text_format(label.text, sizeof label.text, "process %" PRId32, alert->pid);
    return label;
}

struct alert_figure alert_find_figure(const struct alert *alert, const char *name)
{
    for (size_t i = 0; i < alert->figure_count; i++) {
        if (strcmp(alert->figures[i].name, name) == 0)
            return alert->figures[i];
    }
    return (struct alert_figure){.value = NAN, .threshold = NAN};
}
