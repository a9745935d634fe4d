/* jankctl pull and jankctl record */
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/sessions/session_pull.h"
#include "output/earlier_output.h"

#define LOOK_AGAIN_NS (500 * NS_PER_MS)

/* After a failure an earlier session must not pass for the one that was asked for. But it may be the only copy. */
static int set_aside_if_failed(int status, const char *path)
{
    char aside[PATH_MAX + sizeof ".old"];
    struct error err;

    const struct output_kind *kind = output_is_at(path, &raw_session_output) ? &raw_session_output : &session_output;
    if (status == EXIT_DONE || !output_is_at(path, kind))
        return status;
    snprintf(aside, sizeof aside, "%s.old", path);
    if (output_check_place(aside, kind, &err) == 0 && rename(path, aside) == 0)
        log_info("the earlier %s is now %s", path, aside);
    else
        log_warning("%s still holds an earlier session", path);
    return status;
}

static int check_order(const struct pull_order *order, const char *path, struct error *err)
{
    const bool is_range = order->last_ns > 0 || order->from;
    int64_t from_ns = 0;
    int64_t to_ns = WALL_MAX_NS;

    if (!!order->alert + !!order->run + !!order->record + (order->last_ns > 0) + !!order->from != 1)
        return error_set(err, -EINVAL, "name one of --alert, --run, --record, --last and --from");
    if (order->to && !order->from)
        return error_set(err, -EINVAL, "--to goes with --from");
    if (is_range && !order->options->device)
        return error_set(err, -EINVAL, "a range needs --device");
    if ((order->from && wall_parse(order->from, &from_ns, err) < 0) ||
        (order->to && wall_parse(order->to, &to_ns, err) < 0))
        return -EINVAL;
    if (to_ns <= from_ns)
        return error_set(err, -EINVAL, "--to is not after --from");
    return path ? 0 : error_set(err, -EINVAL, "name a file with -o");
}

int command_pull(int argc, char **argv)
{
    struct options options;
    struct pull_order order = {.options = &options};
    const char *path = NULL;
    struct error err;
    struct client *client = NULL;
    const struct command_syntax syntax = {
        .usage = "--alert ID -o FILE\n--run ID -o FILE\n--record ID -o FILE\n--device SERIAL --last 60s -o "
                 "FILE\n--device SERIAL --from WHEN [--to WHEN] -o FILE",
        .about = "Fetches a session as a Perfetto trace, for jankd analyze or the Perfetto UI. If it is cut off, "
                 "the same command resumes it. WHEN is 2026-03-01T09:30:00Z (local without the Z), @SECONDS, or 5m for "
                 "that long ago.",
        .options =
            OPTIONS({"alert", "ID", "the stretch around this alert", .text = &order.alert},
                    {"run", "ID", "this run", .text = &order.run},
                    {"record", "ID", "what jankctl record made", .text = &order.record},
                    {"last", "TIME", "the phone's latest stretch of this length", .duration_ns = &order.last_ns},
                    {"from", "WHEN", "the start of a range", .text = &order.from},
                    {"to", "WHEN", "its end; else now", .text = &order.to}, DEVICE_OPTION(&options, "the phone"),
                    RACK_OPTION(&options, "the rack to ask; else it is looked for"),
                    {"out", "FILE", "where it goes", .text = &path, .letter = 'o', .is_output = true},
                    {"raw", NULL, "the phone's own bytes, which jankd analyze decodes anew", .flag = &order.is_raw},
                    {"wait", "TIME", "give up once nothing has come for this long", .duration_ns = &order.patience_ns,
                     .fallback = "2m"}),
    };
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return set_aside_if_failed(status, path);
    if (check_order(&order, path, &err) < 0)
        return set_aside_if_failed(options_mistake("%s", err.message), path);
    order.prints_json = options.json;
    int result = client_new(&options, 0, &client, &err);
    if (result == 0)
        result = session_pull(client, &order, path, &err);
    client_close(client);
    return set_aside_if_failed(command_finish(result, &err), path);
}

static int start_recording(struct client *client, int64_t duration_ns, char id[STATUS_NAME_MAX], struct error *err)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__Record record = JANKD__V1__RECORD__INIT;
    const Jankd__V1__Reply *reply = NULL;

    PUT_MS(&record, duration_ms, duration_ns);
    command.record = &record;
    const int result = client_command(client, &command, CLIENT_WAIT_NS, &reply, err);
    if (result == 0)
        text_copy(id, STATUS_NAME_MAX, reply->record_id);
    return result;
}

/* It ends on the phone's clock, which stands still while the phone is stalled. */
static int await_end(struct client *client, const struct pull_order *order, int64_t duration_ns, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + duration_ns + PULL_PATIENCE_NS;
    struct plan plan = {0};
    int result = 0;

    do {
        client_idle(client, clock_mono_ns() + LOOK_AGAIN_NS);
        result = plan_ask(&plan, client, order, err);
    } while ((result == -ETIMEDOUT || (result == 0 && plan.heading.is_open)) && clock_mono_ns() < deadline_ns);
    plan_done(&plan);
    return result;
}

static void print_id(const struct options *options, const char *id)
{
    struct json json = {.out = stdout};

    if (!options->json) {
        puts(id);
        return;
    }
    json_open_object(&json, NULL);
    json_text(&json, "rack", options->rack);
    json_text(&json, "device", options->device);
    json_text(&json, "id", id);
    json_close_object(&json);
    json_end_line(&json);
}

static int record(struct options *options, int64_t duration_ns, const char *path, struct error *err)
{
    struct client *client = NULL;
    char id[STATUS_NAME_MAX];
    const struct pull_order order = {.options = options, .record = id, .prints_json = options->json};
    int result = path ? session_check_path(path, err) : 0;

    if (result == 0 && (result = client_open(options, &client, err)) == 0 &&
        (result = start_recording(client, duration_ns, id, err)) == 0) {
        options->rack = client_rack(client);
        print_id(options, id);
        fflush(stdout);
        log_info("recording %s for %s", options->device, units_duration(duration_ns).text);
        if (path && (result = await_end(client, &order, duration_ns, err)) == 0)
            result = session_pull(client, &order, path, err);
    }
    client_close(client);
    return result;
}

int command_record(int argc, char **argv)
{
    struct options options;
    int64_t duration_ns = 0;
    const char *path = NULL;
    struct error err;
    const struct command_syntax syntax = {
        .usage = "--device SERIAL [--for TIME] [-o FILE]",
        .about =
            "Records a phone now, an Android phone with the deep profile, and prints the id for jankctl pull --record.",
        .options = OPTIONS(
            DEVICE_OPTION(&options, "the phone"), RACK_OPTION(&options, "the rack to ask; else it is looked for"),
            {"for", "TIME", "from 1s to 1h", .duration_ns = &duration_ns, .fallback = "10s"},
            {"out", "FILE", "wait for its end, and pull it", .text = &path, .letter = 'o', .is_output = true}),
    };
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return set_aside_if_failed(status, path);
    if (!options.device)
        return set_aside_if_failed(options_mistake("name a phone with --device"), path);
    return set_aside_if_failed(command_finish(record(&options, duration_ns, path, &err), &err), path);
}
