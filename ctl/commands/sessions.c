/* jankctl sessions */
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "ctl/client.h"
#include "ctl/commands.h"
#include "ctl/sessions/session_pull.h"
#include "output/text_table.h"

struct line {
    const char *rack;
    const char *kind;
    char device[DEVICE_ID_MAX];
    char id[STATUS_NAME_MAX];
    char rule[STATUS_WORD_MAX];
    int64_t from_ns;
    int64_t to_ns; /* UNKNOWN while it grows. */
    int64_t bytes;
};

struct listing {
    const struct options *options;
    uint64_t count;
    struct text_table table;
};

static const char *kind_of(const Jankd__V1__Listed *listed)
{
    static const char *const kinds[] = {"disk", "alert", "run", "record"};

    if (listed->in_memory)
        return "memory";
    return (unsigned)listed->kind < ARRAY_LENGTH(kinds) ? kinds[listed->kind] : "unknown";
}

static void print_json(const struct line *line)
{
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    json_text(&json, "rack", line->rack);
    json_text(&json, "device", line->device);
    json_text(&json, "kind", line->kind);
    json_name(&json, "id", line->id);
    json_name(&json, "rule", line->rule);
    json_int64(&json, "from_ms", is_known(line->from_ns) ? line->from_ns / NS_PER_MS : UNKNOWN);
    json_int64(&json, "to_ms", is_known(line->to_ns) ? line->to_ns / NS_PER_MS : UNKNOWN);
    json_int64(&json, "bytes", line->bytes);
    json_close_object(&json);
    json_end_line(&json);
}

static void add_row(struct text_table *table, const struct line *line, bool is_first)
{
    const struct unit_text from = wall_text(line->from_ns);
    const struct unit_text length = units_duration(known_difference(line->to_ns, line->from_ns));
    const struct unit_text size = size_text(line->bytes);
    const char *const cells[] = {line->rack,
                                 line->device,
                                 line->kind,
                                 from.text,
                                 is_known(line->to_ns) ? length.text : "growing",
                                 line->bytes > 0 ? size.text : "",
                                 line->id,
                                 line->rule};

    if (is_first)
        text_table_open(table, "RACK DEVICE KIND FROM LENGTH SIZE ID RULE");
    for (size_t i = 0; i < ARRAY_LENGTH(cells); i++)
        text_table_cell(table, TONE_PLAIN, "%s", cells[i]);
    text_table_end_row(table);
}

static int list_rack(struct client *client, int64_t wait_ns, void *context, struct error *err)
{
    struct listing *listing = context;
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__SessionsQuery wanted = JANKD__V1__SESSIONS_QUERY__INIT;
    const Jankd__V1__Reply *reply = NULL;

    PUT_IF(&wanted, max_age_ms, listing->options->since_ns > 0, listing->options->since_ns / NS_PER_MS);
    query.sessions = &wanted;
    const int result = client_query(client, &query, wait_ns, &reply, err);
    if (result < 0 || !reply->sessions)
        return result;
    for (size_t i = 0; i < reply->sessions->n_listed; i++, listing->count++) {
        const Jankd__V1__Listed *listed = reply->sessions->listed[i];
        struct line line = {client_rack(client), kind_of(listed), .from_ns = GET_MS(listed, from_ms),
                            .to_ns = GET_MS(listed, to_ms), .bytes = GET_KNOWN(listed, bytes)};

        GET_TEXT(line.device, listed, device);
        GET_TEXT(line.id, listed, id);
        GET_TEXT(line.rule, listed, rule);
        if (listing->options->json)
            print_json(&line);
        else
            add_row(&listing->table, &line, listing->count == 0);
    }
    if (reply->sessions->more)
        log_warning("rack %s has older ones too, which can still be pulled; --device shows more of them",
                    client_rack(client));
    return 0;
}

int command_sessions(int argc, char **argv)
{
    struct options options;
    const struct command_syntax syntax = {
        .about = "Lists what jankctl pull can fetch, the newest first.",
        .options =
            OPTIONS(RACK_OPTION(&options, "only this rack"), DEVICE_OPTION(&options, "only this phone"),
                    {"since", "TIME", "only what is newer than this, such as 1h", .duration_ns = &options.since_ns}),
    };
    struct listing listing = {.options = &options};
    struct client *client = NULL;
    struct error err;
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return status;
    int result = client_open(&options, &client, &err);
    if (result == 0)
        result = client_ask_racks(client, list_rack, &listing, &err);
    client_close(client);
    text_table_close(&listing.table);
    if (result >= 0 && listing.count == 0)
        log_info("no sessions");
    return command_finish(result, &err);
}
