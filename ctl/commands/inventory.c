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
#include "output/terminal.h"

enum { COLUMNS_MAX = 10, COLUMN_GAP = 2 };

struct row {
    size_t count;
    struct {
        enum tone tone;
        char text[2 * STATUS_NAME_MAX];
    } cells[COLUMNS_MAX];
};

struct listing {
    enum topic_kind kind;
    const char *plural;
    const char *headings[COLUMNS_MAX];
    void (*fill)(const struct retained *retained, const struct message *message, struct row *row);
    void (*print_notes)(const struct retained *retained, const struct message *message);
};

static void add_text(struct row *row, enum tone tone, const char *text)
{
    row->cells[row->count].tone = tone;
    text_copy(row->cells[row->count].text, sizeof row->cells[0].text, text[0] ? text : "-");
    row->count++;
}

static void add_count(struct row *row, enum tone tone_above_zero, int64_t count)
{
    char text[STATUS_WORD_MAX];

    text_format(text, sizeof text, "%" PRId64, count);
    add_text(row, count > 0 ? tone_above_zero : TONE_PLAIN, is_known(count) ? text : "");
}

static void print_note(const char *label, const char *text)
{
    if (!text[0])
        return;
    terminal_print(TONE_QUIET, 0, "    %s: ", label);
    terminal_print(TONE_PLAIN, 0, "%s", text);
    putchar('\n');
}

static void fill_rack(const struct retained *retained, const struct message *message, struct row *row)
{
    const struct rack_status *status = &message->status;
    char phones[2 * STATUS_WORD_MAX] = "";

    (void)retained;
    if (is_known(status->capturing) && is_known(status->devices))
        text_format(phones, sizeof phones, "%" PRId64 " of %" PRId64, status->capturing, status->devices);
    add_text(row, TONE_PLAIN, message->topic.rack);
    add_text(row, status->online ? TONE_GOOD : TONE_WARNING, terminal_presence(status).text);
    add_text(row, status->capturing < status->devices ? TONE_WARNING : TONE_PLAIN, phones);
    add_count(row, TONE_BAD, status->alerts_firing);
    add_count(row, TONE_PLAIN, status->outbox_unsent);
    add_count(row, TONE_WARNING,
              message->stamp.store_id != 0 ? (int64_t)(terminal_dropped(status) & INT64_MAX) : UNKNOWN);
    add_text(row, TONE_PLAIN, terminal_age(status->online ? status->uptime_ns : UNKNOWN).text);
    add_text(row, TONE_PLAIN, terminal_age(known_difference(clock_wall_ns(), message->stamp.wall_ns)).text);
    add_text(row, TONE_PLAIN, status->version);
    add_text(row, TONE_PLAIN, status->host);
}

static void print_labels(const struct label_set *labels)
{
    char text[sizeof labels->entries + 2 * LABEL_SET_MAX] = "";

    for (size_t i = 0; i < labels->count; i++) {
        const size_t used = strlen(text);

        text_format(text + used, sizeof text - used, "%s%s=%s", i > 0 ? ", " : "", labels->entries[i].name,
                    labels->entries[i].value);
    }
    print_note("labels", text);
}

static void print_rack_notes(const struct retained *retained, const struct message *message)
{
    (void)retained;
    print_labels(&message->status.labels);
    print_note("problem", message->status.problem);
}

static void fill_device(const struct retained *retained, const struct message *message, struct row *row)
{
    const struct device_state *state = &message->state;
    const char *app = device_state_fact(state, FACT_FOREGROUND_APP);
    const bool is_fresh =
        !retained_status(retained, message->topic.rack) || retained_is_online(retained, message->topic.rack);
    char capture[3 * STATUS_WORD_MAX];

    text_format(capture, sizeof capture, "%s%s%s", state->rung, state->rung[0] && state->profile[0] ? ", " : "",
                state->profile);
    add_text(row, TONE_PLAIN, message->topic.rack);
    add_text(row, TONE_PLAIN, message->topic.leaf);
    add_text(row, is_fresh ? terminal_state_tone(state->state) : TONE_WARNING,
             is_fresh ? state->state : "(rack offline)");
    add_text(row, TONE_PLAIN, state->model);
    add_text(row, TONE_PLAIN, terminal_system(state).text);
    add_text(row, TONE_PLAIN, state->usb_port);
    add_text(row, TONE_PLAIN, is_fresh ? capture : "");
    add_text(row, TONE_PLAIN, is_fresh && app ? app : "");
}

static void print_device_notes(const struct retained *retained, const struct message *message)
{
    const char *former = retained_locate(retained, message->topic.leaf).former;
    const struct device_state *state = &message->state;
    char label[2 * STATUS_WORD_MAX];

    print_labels(&state->labels);
    if (retained_is_online(retained, message->topic.rack))
        print_note("run", run_label_text(&state->run).text);
    print_note("moved from", former ? former : "");
    print_note("why", state->detail);
    print_note("fix", state->fix);
    for (size_t i = 0; i < state->step_count; i++) {
        text_format(label, sizeof label, "not %s", state->steps[i].rung);
        print_note(label, state->steps[i].reason);
    }
}

static void print_row(const struct row *row, const size_t *widths)
{
    for (size_t i = 0; i < row->count; i++)
        terminal_print(row->cells[i].tone, i + 1 < row->count ? widths[i] + COLUMN_GAP : 0, "%s", row->cells[i].text);
    putchar('\n');
}

static void widen(size_t *widths, const struct row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        const size_t width = terminal_width(row->cells[i].text);

        widths[i] = width > widths[i] ? width : widths[i];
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
    size_t widths[COLUMNS_MAX] = {0};
    struct row heading = {0};
    struct row row;
    const struct message *message = NULL;

    while (heading.count < COLUMNS_MAX && listing->headings[heading.count])
        add_text(&heading, TONE_QUIET, listing->headings[heading.count]);
    widen(widths, &heading);
    for (const struct retained_topic *cursor = NULL; (message = next_listed(retained, listing->kind, &cursor));) {
        row.count = 0;
        listing->fill(retained, message, &row);
        widen(widths, &row);
    }
    print_row(&heading, widths);
    for (const struct retained_topic *cursor = NULL; (message = next_listed(retained, listing->kind, &cursor));) {
        row.count = 0;
        listing->fill(retained, message, &row);
        print_row(&row, widths);
        listing->print_notes(retained, message);
    }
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
        TOPIC_STATUS,
        "racks",
        {"RACK", "STATUS", "CAPTURING", "ALERTS", "UNSENT", "DROPPED", "UP", "HEARD", "VERSION", "HOST"},
        fill_rack,
        print_rack_notes,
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
        TOPIC_STATE, "phones",           {"RACK", "DEVICE", "STATE", "MODEL", "SYSTEM", "USB", "CAPTURE", "APP"},
        fill_device, print_device_notes,
    };
    struct options options;
    const struct command_syntax syntax = {
        .about = "Lists each phone, its open run, and how to fix those that are not capturing.",
        .options = OPTIONS(RACK_OPTION(&options, "only this rack"), DEVICE_OPTION(&options, "only this phone")),
    };
    const int status = command_line_read(argc, argv, &syntax, &options);

    return status == OPTIONS_PARSED ? list(&options, &devices) : status;
}
