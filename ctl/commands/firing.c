/* jankctl alerts */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/survey.h"
#include "output/message_json.h"
#include "output/text_table.h"

enum { SHORT_ID_DIGITS = 8 };

struct listing {
    struct options options;
    char id_start[RUN_ID_MAX];
    struct retained *retained;
    Jankd__V1__FiringQuery query;
    struct text_table table;
    struct feed_text feed;
    struct message message;
    uint64_t count;
    uint64_t malformed;
};

static void ask(void *context, uint64_t cursor, Jankd__V1__Query *query)
{
    struct listing *listing = context;

    jankd__v1__firing_query__init(&listing->query);
    PUT(&listing->query, skip, cursor);
    query->firing = &listing->query;
}

static void show(struct listing *listing, const struct message *message)
{
    const struct alert *alert = &message->alert;
    struct text_table *table = &listing->table;
    struct json json = {.out = stdout};

    if (listing->options.json) {
        message_open_json("alert", &message->topic, &json);
        alert_write_members(alert, &json);
        message_end_json(&json);
    } else if (listing->id_start[0]) {
        message_print(message, &listing->feed);
    } else {
        if (listing->count == 0)
            text_table_open(table, "ID FOR PHONE RULE MESSAGE");
        text_table_cell(table, TONE_PLAIN, "%.*s", SHORT_ID_DIGITS, alert->id);
        text_table_cell(table, TONE_PLAIN, "%s",
                        terminal_age(known_difference(clock_wall_ns(), alert->fired_wall_ns)).text);
        text_table_cell(table, TONE_PLAIN, "%s/%s", message->topic.rack, message->topic.leaf);
        text_table_cell(table, TONE_BAD, "%s", alert_rule_name(alert->rule));
        text_table_cell(table, TONE_PLAIN, "%s", alert->message);
        text_table_end_row(table);
    }
    listing->count++;
}

static uint64_t take(void *context, const char *rack, const Jankd__V1__Reply *reply)
{
    struct listing *listing = context;
    struct message *message = &listing->message;
    struct topic topic = {.kind = TOPIC_ALERT};

    text_copy(topic.rack, sizeof topic.rack, rack);
    for (size_t i = 0; reply->firing && i < reply->firing->n_alerts; i++) {
        const Jankd__V1__FiringAlert *firing = reply->firing->alerts[i];
        struct error why;

        GET_TEXT(topic.leaf, firing, device);
        message->topic = topic;
        if (alert_decode(bytes_of(firing->alert.data, firing->alert.len), &message->alert, &why) < 0) {
            message_warn_malformed(&listing->malformed, bytes_of_text(rack), why.message);
            continue;
        }
        message->stamp.wall_ns = message->alert.wall_ns;
        if (bytes_starts_with(bytes_of_text(message->alert.id), listing->id_start) &&
            !(message->alert.rule == RULE_PHONE_LOST && retained_moved_to(listing->retained, rack, topic.leaf)))
            show(listing, message);
    }
    return reply->firing ? reply->firing->next : 0;
}

static int take_id(void *context, const char *word, struct error *err)
{
    struct listing *listing = context;

    return listing->id_start[0] ? error_set(err, -EINVAL, "alerts takes one id")
                                : id_start_take(word, listing->id_start, err);
}

int command_alerts(int argc, char **argv)
{
    static struct listing listing;
    const struct command_syntax syntax = {
        .usage = "[OPTION...]\nID [OPTION...]",
        .about = "Lists the alerts that are firing now. With an id, or its start, shows that one's worst frames. Exits "
                 "with 4 if a rack gave no answer.",
        .options = OPTIONS(RACK_OPTION(&listing.options, "only this rack"),
                           DEVICE_OPTION(&listing.options, "only this phone")),
        .take_operand = take_id,
        .context = &listing,
    };
    struct survey survey = {ask, take, &listing, .racks = {0}};
    struct client *client = NULL;
    struct error err;
    const int status = command_line_read(argc, argv, &syntax, &listing.options);

    if (status != OPTIONS_PARSED)
        return status;
    int result = client_new(&listing.options, HEAR(TOPIC_STATE) | HEAR_OTHER_RACKS, &client, &err);
    if (result == 0) {
        listing.retained = client_retained(client);
        result = survey_run(client, listing.options.rack, &survey, &err);
    }
    text_table_close(&listing.table);
    client_close(client);
    if (result == 0 && listing.count == 0 && listing.id_start[0])
        result = error_set(&err, -ENOENT, "no alert whose id begins with %s is firing", listing.id_start);
    else if (result == 0 && listing.count == 0)
        log_info("nothing is firing%s", survey.racks.silent_count > 0 ? " on the racks that answered" : "");
    return survey_finish(&survey, result, &err);
}
