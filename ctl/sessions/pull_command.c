/* jankctl pull and jankctl record */
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/sessions/plan.h"
#include "ctl/sessions/words.h"

#define RECORD_DEFAULT_NS (10 * NS_PER_S)
#define LOOK_AGAIN_NS (500 * NS_PER_MS)

static const char pull_usage[] =
    "usage: jankctl pull --alert ID -o FILE\n"
    "       jankctl pull --run ID -o FILE\n"
    "       jankctl pull --record ID -o FILE\n"
    "       jankctl pull --device S --last 60s -o FILE\n"
    "       jankctl pull --device S --from TIME [--to TIME] -o FILE\n\n"
    "Fetches a raw session as a Perfetto trace, for jankd analyze or the Perfetto UI. If it is cut off, the same\n"
    "command resumes it. TIME is 2026-03-01T09:30:00Z (local without the Z), @SECONDS, or 5m for that long ago.\n\n"
    "  --rack NAME        the rack to ask; else it is looked for\n"
    "  -o, --out FILE     where it goes\n"
    "  --wait DURATION    give up once nothing has come for this long (default: 2m)\n";

static const char record_usage[] =
    "usage: jankctl record --device S [--for 10s] [-o FILE]\n\n"
    "Records a phone now, an Android phone with the deep profile, and prints the id for jankctl pull --record.\n\n"
    "  --for DURATION     from 1s to 1h (default: 10s)\n"
    "  --rack NAME        the rack to ask; else it is looked for\n"
    "  -o, --out FILE     wait for its end, and pull it\n";

static int check_wish(const struct session_wish *wish, const char *path, struct error *err)
{
    const bool is_range = wish->last_ns > 0 || wish->from;
    int64_t from_ns = 0;
    int64_t to_ns = WALL_MAX_NS;

    if (!!wish->alert + !!wish->run + !!wish->record + (wish->last_ns > 0) + !!wish->from != 1)
        return error_set(err, -EINVAL, "name one of --alert, --run, --record, --last and --from");
    if (wish->to && !wish->from)
        return error_set(err, -EINVAL, "--to goes with --from");
    if (is_range && !wish->options->device)
        return error_set(err, -EINVAL, "a range needs --device");
    if ((wish->from && wall_parse(wish->from, &from_ns, err) < 0) ||
        (wish->to && wall_parse(wish->to, &to_ns, err) < 0))
        return -EINVAL;
    if (to_ns <= from_ns)
        return error_set(err, -EINVAL, "--to is not after --from");
    return path ? 0 : error_set(err, -EINVAL, "name a file with -o");
}

static int finish(int result, const struct error *err)
{
    if (result < 0)
        log_error("%s", err->message);
    return result < 0 || fflush(stdout) != 0 ? EXIT_FAILED : EXIT_DONE;
}

int command_pull(int argc, char **argv)
{
    struct options options;
    struct session_wish wish = {.options = &options};
    const char *path = NULL;
    struct error err;
    const struct syntax syntax = {.usage = pull_usage,
                                  .allowed = OPTION_RACK | OPTION_DEVICE,
                                  .own = {{"alert", .text = &wish.alert},
                                          {"run", .text = &wish.run},
                                          {"record", .text = &wish.record},
                                          {"last", .duration_ns = &wish.last_ns},
                                          {"from", .text = &wish.from},
                                          {"to", .text = &wish.to},
                                          {"wait", .duration_ns = &wish.patience_ns},
                                          {"out", .text = &path}}};
    const int status = options_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_GO_ON)
        return status;
    if (check_wish(&wish, path, &err) < 0) {
        log_error("%s; see jankctl pull --help", err.message);
        return EXIT_USAGE;
    }
    wish.prints_json = options.json;
    return finish(session_pull(&wish, path, &err), &err);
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
static int await_end(struct client *client, const struct session_wish *wish, int64_t duration_ns, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + duration_ns + PULL_PATIENCE_NS;
    struct plan plan = {0};
    const Jankd__V1__Reply *stray = NULL;
    int result = 0;

    do {
        for (const int64_t until_ns = clock_mono_ns() + LOOK_AGAIN_NS;
             client_next_reply(client, until_ns, &stray, err) == 0;)
            continue;
        result = plan_ask(&plan, client, wish, err);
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
    const struct session_wish wish = {.options = options, .record = id, .prints_json = options->json};
    int result = path ? session_check_path(path, err) : 0;

    if (result == 0 && (result = client_open(options, &client, err)) == 0 &&
        (result = start_recording(client, duration_ns, id, err)) == 0) {
        options->rack = client_rack(client);
        print_id(options, id);
        fflush(stdout);
        log_info("recording %s for %s", options->device, units_duration(duration_ns).text);
        if (path && (result = await_end(client, &wish, duration_ns, err)) == 0)
            result = session_pull(&wish, path, err);
    }
    client_close(client);
    return result;
}

int command_record(int argc, char **argv)
{
    struct options options;
    int64_t duration_ns = RECORD_DEFAULT_NS;
    const char *path = NULL;
    struct error err;
    const struct syntax syntax = {.usage = record_usage,
                                  .allowed = OPTION_RACK | OPTION_DEVICE,
                                  .own = {{"for", .duration_ns = &duration_ns}, {"out", .text = &path}}};
    const int status = options_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_GO_ON)
        return status;
    if (!options.device) {
        log_error("name a phone with --device; see jankctl record --help");
        return EXIT_USAGE;
    }
    return finish(record(&options, duration_ns, path, &err), &err);
}
