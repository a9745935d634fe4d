/* jankctl racks and jankctl devices: what the broker retains of each, as a table or as JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "ctl/client.h"
#include "ctl/commands.h"
#include "model/readings.h"
#include "output/text_table.h"

struct listing {
    enum topic_kind kind;
    const char *plural;
    const char *headings;
    void (*fill)(const struct retained *retained, const struct message *message, struct text_table *table);
    void (*add_notes)(const struct retained *retained, const struct message *message, struct text_table *table);
};

static void add_text(struct text_table *table, enum tone tone, const char *text)
{
    text_table_cell(table, tone, "%s", text);
}

static void add_count(struct text_table *table, enum tone tone_above_zero, int64_t count)
{
    char text[STATUS_WORD_MAX];

    text_format(text, sizeof text, "%" PRId64, count);
    add_text(table, count > 0 ? tone_above_zero : TONE_PLAIN, is_known(count) ? text : "");
}

static void fill_rack(const struct retained *retained, const struct message *message, struct text_table *table)
{
    const struct rack_status *status = &message->status;
    char phones[2 * STATUS_WORD_MAX] = "";

    (void)retained;
    if (is_known(status->capturing) && is_known(status->devices))
        text_format(phones, sizeof phones, "%" PRId64 " of %" PRId64, status->capturing, status->devices);
    add_text(table, TONE_PLAIN, message->topic.rack);
    add_text(table, status->online ? TONE_GOOD : TONE_WARNING, terminal_presence(status).text);
    add_text(table, status->capturing < status->devices ? TONE_WARNING : TONE_PLAIN, phones);
    add_count(table, TONE_BAD, status->alerts_firing);
    add_count(table, TONE_PLAIN, status->outbox_unsent);
    add_count(table, TONE_WARNING,
              message->stamp.store_id != 0 ? (int64_t)(terminal_dropped(status) & INT64_MAX) : UNKNOWN);
    add_text(table, TONE_PLAIN, terminal_age(status->online ? status->uptime_ns : UNKNOWN).text);
    add_text(table, TONE_PLAIN, terminal_age(known_difference(clock_wall_ns(), message->stamp.wall_ns)).text);
    add_text(table, TONE_PLAIN, status->version);
    add_text(table, TONE_PLAIN, status->host);
}

static void add_labels(struct text_table *table, const struct label_set *labels)
{
    char text[sizeof labels->entries + 2 * LABEL_SET_MAX] = "";

    for (size_t i = 0; i < labels->count; i++) {
        const size_t used = strlen(text);

        text_format(text + used, sizeof text - used, "%s%s=%s", i > 0 ? ", " : "", labels->entries[i].name,
                    labels->entries[i].value);
    }
    text_table_note(table, "labels", text);
}

static void add_rack_notes(const struct retained *retained, const struct message *message, struct text_table *table)
{
    (void)retained;
    add_labels(table, &message->status.labels);
    text_table_note(table, "problem", message->status.problem);
}

static void fill_device(const struct retained *retained, const struct message *message, struct text_table *table)
{
    const struct device_state *state = &message->state;
    const char *app = device_state_fact(state, FACT_FOREGROUND_APP);
    const bool is_fresh =
        !retained_status(retained, message->topic.rack) || retained_is_online(retained, message->topic.rack);
    char capture[3 * STATUS_WORD_MAX];

    text_format(capture, sizeof capture, "%s%s%s", state->rung, state->rung[0] && state->profile[0] ? ", " : "",
                state->profile);
    add_text(table, TONE_PLAIN, message->topic.rack);
    add_text(table, TONE_PLAIN, message->topic.leaf);
    add_text(table, is_fresh ? terminal_state_tone(state->state) : TONE_WARNING,
             is_fresh ? state->state : "(rack offline)");
    add_text(table, TONE_PLAIN, state->model);
    add_text(table, TONE_PLAIN, terminal_system(state).text);
    add_text(table, TONE_PLAIN, state->usb_port);
    add_text(table, TONE_PLAIN, is_fresh ? capture : "");
    add_text(table, TONE_PLAIN, is_fresh && app ? app : "");
}

static void add_device_notes(const struct retained *retained, const struct message *message, struct text_table *table)
{
    const char *former = retained_locate(retained, message->topic.leaf).former;
    const struct device_state *state = &message->state;
    char label[2 * STATUS_WORD_MAX];

    add_labels(table, &state->labels);
    if (retained_is_online(retained, message->topic.rack))
        text_table_note(table, "run", run_label_text(&state->run).text);
    text_table_note(table, "moved from", former ? former : "");
    text_table_note(table, "why", state->detail);
    text_table_note(table, "fix", state->fix);
    for (size_t i = 0; i < state->step_count; i++) {
        text_format(label, sizeof label, "not %s", state->steps[i].rung);
        text_table_note(table, label, state->steps[i].reason);
    }
}

/* Begin with `*at` NULL. */
static const struct message *next_listed(struct retained *retained, enum topic_kind kind,
                                         const struct retained_topic **at)
{
    while ((*at = retained_next(retained, kind, *at))) {
        if ((*at)->is_readable && (kind == TOPIC_STATUS || retained_is_current(retained, *at)))
            return retained_decode(retained, *at);
    }
    return NULL;
}

static void print_table(struct retained *retained, const struct listing *listing)
{
    struct text_table table;
    const struct message *message = NULL;

    text_table_open(&table, listing->headings);
    for (const struct retained_topic *cursor = NULL; (message = next_listed(retained, listing->kind, &cursor));) {
        listing->fill(retained, message, &table);
        text_table_end_row(&table);
        listing->add_notes(retained, message, &table);
    }
    text_table_close(&table);
}

static void print_json(struct retained *retained, enum topic_kind kind)
{
    struct json json = {.out = stdout};
    const struct message *message = NULL;

    for (const struct retained_topic *cursor = NULL; (message = next_listed(retained, kind, &cursor));) {
        const struct retained_topic *status = retained_status(retained, message->topic.rack);

        message_write_json(message, &json);
        if (kind == TOPIC_STATE && status)
            json_bool(&json, "rack_online", status->is_present);
        else if (kind == TOPIC_STATE)
            json_unknown(&json, "rack_online");
        if (kind == TOPIC_STATE)
            json_text(&json, "moved_from", retained_locate(retained, message->topic.leaf).former);
        message_end_json(&json);
    }
}

static int list(const struct options *options, const struct listing *listing)
{
    const struct retained_topic *first = NULL;
    struct client *client = NULL;
    struct error err;
    int result = client_new(options, HEAR(listing->kind), &client, &err);

    if (result == 0 && (result = client_sync(client, &err)) == 0) {
        struct retained *retained = client_retained(client);

        if (!next_listed(retained, listing->kind, &first))
            log_info("%s knows of no %s%s", options->broker, options->rack || options->device ? "such " : "",
                     listing->plural);
        else if (options->json)
            print_json(retained, listing->kind);
        else
            print_table(retained, listing);
    }
    client_close(client);
    return command_finish(result, &err);
}

int command_racks(int argc, char **argv)
{
    static const struct listing racks = {
        TOPIC_STATUS, "racks",        "RACK STATUS CAPTURING ALERTS UNSENT DROPPED UP HEARD VERSION HOST",
        fill_rack,    add_rack_notes,
    };
    struct options options;
    const struct command_syntax syntax = {
        .about = "Lists each rack, and how it is doing.",
        .options = OPTIONS(RACK_OPTION(&options, "only this rack")),
    };
    const int status = command_line_read(argc, argv, &syntax, &options);

    return status == OPTIONS_PARSED ? list(&options, &racks) : status;
}

int command_devices(int argc, char **argv)
{
    static const struct listing devices = {
        TOPIC_STATE, "phones", "RACK DEVICE STATE MODEL SYSTEM USB CAPTURE APP", fill_device, add_device_notes,
    };
    struct options options;
    const struct command_syntax syntax = {
        .about = "Lists each phone, its open run, and how to fix those that are not capturing.",
        .options = OPTIONS(RACK_OPTION(&options, "only this rack"), DEVICE_OPTION(&options, "only this phone")),
    };
    const int status = command_line_read(argc, argv, &syntax, &options);

    return status == OPTIONS_PARSED ? list(&options, &devices) : status;
}
