#include "ctl/bridge/notification_body.h"

#include <time.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "ctl/bridge/receivers.h"

enum { LINE_MAX_BYTES = 5400, TAGS_TEXT_MAX = 1024, SIGNATURES_SHOWN = 3, SIGNATURES_TEXT_MAX = 1200 };

static void write_time(struct json *json, const char *key, int64_t wall_ns)
{
    const time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm parts = {0};
    char date[32];
    char text[64];

    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts) ? &parts : &(struct tm){0});
    text_format(text, sizeof text, "%s.%03dZ", date, (int)(wall_ns % NS_PER_S / NS_PER_MS));
    json_text(json, key, text);
}

static void write_if_set(struct json *json, const char *key, const char *text)
{
    if (text && text[0])
        json_text(json, key, text);
}

/* "missed_frames" gives "JankdMissedFrames". */
static void write_alert_name(struct json *json, const char *rule)
{
    char name[2 * STATUS_WORD_MAX] = "Jankd";
    size_t size = strlen(name);

    for (const char *letter = rule; *letter && size < sizeof name - 1; letter++) {
        if (*letter != '_')
            name[size++] = (char)(letter == rule || letter[-1] == '_' ? *letter - 'a' + 'A' : *letter);
    }
    json_text(json, "alertname", name);
}

static void explain(const struct alert *alert, char sentence[CAUSE_SENTENCE_MAX])
{
    sentence[0] = '\0';
    if (alert->cause.cause != CAUSE_NONE)
        explanation_sentence(&alert->cause, sentence);
}

/* People paste it into a shell. */
static bool has_safe_id(const struct alert *alert)
{
    return alert->id[strspn(alert->id, "0123456789abcdef")] == '\0';
}

/* Empty unless the alert has a recording. */
static void pull_command(const struct alert *alert, char command[STATUS_TEXT_MAX])
{
    command[0] = '\0';
    if (is_known(alert->start_ns) && has_safe_id(alert))
        text_format(command, STATUS_TEXT_MAX, "jankctl pull --alert %s -o %s.trace", alert->id, alert->id);
}

/* "build=123, branch=main", cut where it does not fit. */
static void list_tags(const struct run_label *run, char list[TAGS_TEXT_MAX])
{
    size_t size = 0;

    list[0] = '\0';
    for (size_t i = 0; i < run->tag_count; i++) {
        if (!text_format(list + size, TAGS_TEXT_MAX - size, "%s%s=%s", i > 0 ? ", " : "", run->tags[i].name,
                         run->tags[i].value))
            return;
        size = strlen(list);
    }
}

/* The top ones, each on a line that begins with `lead`. */
static void list_signatures(const struct alert *alert, const char *lead, char list[SIGNATURES_TEXT_MAX])
{
    list[0] = '\0';
    for (size_t i = 0; i < min_size(alert->signature_count, SIGNATURES_SHOWN); i++)
        snprintf(list + strlen(list), SIGNATURES_TEXT_MAX - strlen(list), "\n%s%s", lead,
                 signature_cost_text(&alert->signatures[i]).text);
}

static void write_annotations(const struct alert *alert, struct json *json)
{
    char sentence[CAUSE_SENTENCE_MAX];
    char command[STATUS_TEXT_MAX];
    char tags[TAGS_TEXT_MAX];
    char signatures[SIGNATURES_TEXT_MAX];

    list_signatures(alert, "", signatures);
    list_tags(&alert->run, tags);
    explain(alert, sentence);
    pull_command(alert, command);
    json_open_object(json, "annotations");
    write_if_set(json, "summary", alert->message);
    write_if_set(json, "description", sentence);
    write_if_set(json, "cause", cause_name(alert->cause.cause));
    write_if_set(json, "signatures", signatures + (signatures[0] == '\n'));
    write_if_set(json, "episode", alert->state == ALERT_RESOLVED ? alert_episode_text(alert).text : NULL);
    write_if_set(json, "blame", alert_rule_is(alert->rule, ABOUT_APP) ? blame_name(alert->blame) : NULL);
    write_if_set(json, "usb_port", alert->usb_port);
    write_if_set(json, "run", alert->run.id);
    write_if_set(json, "tags", tags);
    write_if_set(json, "pull", command);
    json_close_object(json);
}

void body_for_alertmanager(const struct notification *notification, int64_t wall_ns, struct json *json)
{
    const struct alert *alert = &notification->message.alert;

    json_open_object(json, NULL);
    json_open_object(json, "labels");
    write_alert_name(json, alert_rule_name(alert->rule));
    json_text(json, "rule", alert_rule_name(alert->rule));
    json_text(json, "kind", alert_kind_name(alert->rule));
    json_text(json, "rack", notification->message.topic.rack);
    json_text(json, "device", notification->message.topic.leaf);
    write_if_set(json, "app", alert->app);
    write_if_set(json, "alert_id", alert->id);
    json_close_object(json);
    write_annotations(alert, json);
    write_time(json, "startsAt", notification->began_ns);
    write_time(json, "endsAt",
               max_i64(alert->state == ALERT_FIRING ? wall_ns + ALERTMANAGER_LEASE_NS : notification->changed_ns,
                       notification->began_ns));
    json_close_object(json);
}

void body_for_webhook(const struct notification *notification, int64_t wall_ns, struct json *json)
{
    message_write_json(&notification->message, json);
    json_text(json, "kind", alert_kind_name(notification->message.alert.rule));
    json_bool(json, "late", wall_ns - notification->changed_ns > LATE_NS);
    json_close_object(json);
}

/* Even with its markup off, Slack reads <...> as a link or a mention. */
static void write_for_slack(struct json *json, const char *key, const char *text)
{
    char escaped[sizeof "&amp;" * LINE_MAX_BYTES];
    char *end = escaped;

    for (; *text; text++) {
        const char *entity = *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : NULL;

        if (entity)
            end = stpcpy(end, entity);
        else
            *end++ = *text;
    }
    *end = '\0';
    json_text(json, key, escaped);
}

void body_for_slack(const struct notification *notification, int64_t wall_ns, struct json *json)
{
    const struct message *message = &notification->message;
    const bool is_firing = message->alert.state == ALERT_FIRING;
    const int64_t age_ns = wall_ns - notification->changed_ns;
    char sentence[CAUSE_SENTENCE_MAX] = "";
    char command[STATUS_TEXT_MAX] = "";
    char delay[STATUS_NAME_MAX] = "";
    char tags[TAGS_TEXT_MAX];
    char id[ALERT_ID_MAX + 4] = "";
    char lasted[STATUS_NAME_MAX] = "";
    char signatures[SIGNATURES_TEXT_MAX];
    char text[LINE_MAX_BYTES];

    list_tags(&message->alert.run, tags);
    if (age_ns > LATE_NS)
        text_format(delay, sizeof delay, " (%s ago)", units_duration(age_ns).text);
    if (is_firing)
        explain(&message->alert, sentence);
    pull_command(&message->alert, command);
    list_signatures(&message->alert, "Signature: ", signatures);
    if (!is_firing && !is_known(message->alert.episode.duration_ns)) /* Otherwise its message tells. */
        text_format(lasted, sizeof lasted, " after %s", units_duration(alert_duration_ns(&message->alert)).text);
    if (has_safe_id(&message->alert))
        text_format(id, sizeof id, " [%s]", message->alert.id);
    snprintf(text, sizeof text, "%s%s: %s on %s/%s%s\n%s%s%s%s%s%s%s%s%s", is_firing ? "Firing" : "Resolved", delay,
             alert_rule_name(message->alert.rule), message->topic.rack, message->topic.leaf, lasted,
             message->alert.message, id, sentence[0] ? "\nCause: " : "", sentence, signatures, tags[0] ? "\nRun: " : "",
             tags, command[0] ? "\n" : "", command);
    json_open_object(json, NULL);
    write_for_slack(json, "text", text);
    json_bool(json, "mrkdwn", false);
    json_bool(json, "unfurl_links", false);
    json_close_object(json);
}
