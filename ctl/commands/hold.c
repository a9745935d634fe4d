/* jankctl hold. The hold is a short lease that is renewed while the command runs, so it ends with this process. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "ctl/child.h"
#include "ctl/client.h"
#include "ctl/commands.h"
#include "ctl/phone_turn.h"
#include "transport/random.h"

#define RELEASE_NS (5 * NS_PER_S)
#define MANUAL_HOLDER "manual"

struct holder {
    struct client *client;
    const char *device;
    char name[STATUS_WORD_MAX];
    int64_t lease_ns;
    int64_t turn_wait_ns;
    int64_t safe_until_ns;
};

/* A hold can be asked for twice with no harm, so a restart of the rack is no failure. */
static int ask_in_turn(struct holder *holder, int64_t duration_ns, int64_t turn_by_ns, int64_t wait_ns,
                       struct error *err)
{
    const int64_t asked_ns = clock_mono_ns();
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__Hold hold = JANKD__V1__HOLD__INIT;
    int result = -ECONNRESET;

    hold.holder = holder->name;
    PUT_MS(&hold, duration_ms, duration_ns);
    command.hold = &hold;
    while (result == -ECONNRESET) {
        const int64_t left_ns = max_i64(asked_ns, turn_by_ns) + wait_ns - clock_mono_ns();

        result = command_in_turn(holder->client, &command, turn_by_ns, min_i64(left_ns, wait_ns), err);
    }
    if (result < 0)
        return result;
    holder->safe_until_ns = (result > 0 ? clock_mono_ns() : asked_ns) + duration_ns;
    return 0;
}

static int take(struct holder *holder, int64_t duration_ns, struct error *err)
{
    return ask_in_turn(holder, duration_ns, clock_mono_ns() + holder->turn_wait_ns, CLIENT_WAIT_NS, err);
}

static int ask(struct holder *holder, int64_t duration_ns, int64_t wait_ns, struct error *err)
{
    return ask_in_turn(holder, duration_ns, 0, wait_ns, err);
}

/* Returns the command's status. */
static int64_t renew_while_running(struct holder *holder, struct child *child)
{
    int64_t renew_ns = clock_mono_ns() + holder->lease_ns / 4;
    int64_t status = UNKNOWN;
    bool has_lapsed = false;
    struct error err = {"it was not renewed in time"};

    client_interrupt_on(holder->client, &child_has_ended);
    while (!is_known(status = child_status(child, false))) {
        const int64_t was_safe_until_ns = holder->safe_until_ns;

        client_idle(holder->client, renew_ns);
        if (clock_mono_ns() >= renew_ns) {
            renew_ns = clock_mono_ns() + holder->lease_ns / 4;
            ask(holder, holder->lease_ns, holder->lease_ns / 4, &err);
        }
        if (!has_lapsed && clock_mono_ns() > was_safe_until_ns) {
            log_warning("the hold on %s may have run out: %s", holder->device, err.message);
            has_lapsed = true;
        }
    }
    return status;
}

static int hold_while(struct holder *holder, struct child *child, const char *program)
{
    struct error err;

    client_interrupt_on(holder->client, &child_interruption);
    const int result = take(holder, holder->lease_ns, &err);
    if (result < 0)
        log_error("%s; %s was not started", err.message, program);
    else
        log_info("%s is held on rack %s", holder->device, client_rack(holder->client));
    child_release(child, result == 0 ? CHILD_RUNS : CHILD_STAYS);
    const int64_t status = result == 0 ? renew_while_running(holder, child) : child_status(child, true);

    child_interruption = 0;
    client_interrupt_on(holder->client, &child_interruption);
    if ((result == 0 || result == -EINTR) && ask(holder, 0, RELEASE_NS, &err) < 0)
        log_warning("%s; the hold ends by itself within %s", err.message, units_duration(holder->lease_ns).text);
    if (result == 0 && status != 0)
        log_error("%s ended with status %" PRId64, program, status);
    return result == 0 && status == 0 ? EXIT_DONE : EXIT_FAILED;
}

static int hold_for_command(struct holder *holder, const struct options *options)
{
    struct child child;
    struct error err;

    text_format(holder->name, sizeof holder->name, "%016" PRIx64, random_id());
    if (child_prepare(&child, &(struct child_plan){options, "", UNKNOWN, NULL}, &err) < 0)
        return command_finish(-EIO, &err);
    if (client_open(options, &holder->client, &err) == 0) {
        child_catch_signals();
        return hold_while(holder, &child, options->command[0]);
    }
    log_error("%s; %s was not started", err.message, options->command[0]);
    child_release(&child, CHILD_STAYS);
    child_status(&child, true);
    return EXIT_FAILED;
}

static int hold_for_time(struct holder *holder, const struct options *options, int64_t duration_ns)
{
    struct error err;

    if (client_open(options, &holder->client, &err) < 0 || take(holder, duration_ns, &err) < 0)
        return command_finish(-EIO, &err);
    printf("%s/%s: %s%s\n", client_rack(holder->client), holder->device, duration_ns > 0 ? "held for " : "released",
           duration_ns > 0 ? units_duration(duration_ns).text : "");
    return EXIT_DONE;
}

int command_hold(int argc, char **argv)
{
    struct holder holder = {.name = MANUAL_HOLDER};
    int64_t duration_ns = UNKNOWN;
    struct options options;
    const struct command_syntax syntax = {
        .usage = "--device SERIAL [OPTION...] -- COMMAND...\n--device SERIAL [OPTION...] --for TIME",
        .about = "Takes jankd off a phone, and runs COMMAND once it is off.",
        .options =
            OPTIONS(DEVICE_OPTION(&options, "the phone"), RACK_OPTION(&options, "its rack, if two have such a phone"),
                    {"lease", "TIME", "how long the hold outlasts this program, should that be killed",
                     .duration_ns = &holder.lease_ns, .fallback = "1m", .least = "2s"},
                    {"wait", "TIME", "how long to wait for a run on the phone to end",
                     .duration_ns = &holder.turn_wait_ns, .fallback = "30s", .least = "0s", .most = "24h"},
                    {"for", "TIME", "hold it for this long instead, up to 24h; 0 ends such a hold",
                     .duration_ns = &duration_ns}),
        .command = &options.command,
    };
    int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return status;
    if (!options.device || is_known(duration_ns) == (options.command != NULL))
        return options_mistake("hold needs --device, and either -- COMMAND or --for");
    holder.device = options.device;
    status = options.command ? hold_for_command(&holder, &options) : hold_for_time(&holder, &options, duration_ns);
    client_close(holder.client);
    return status;
}
