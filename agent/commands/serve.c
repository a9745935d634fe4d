/* jankd run. Without a broker, a second process prints the feed, so that a terminal that stalls holds no phone up. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/commands/agent_commands.h"
#include "agent/supervisor/supervisor.h"
#include "base/log.h"
#include "ctl/child.h"
#include "ctl/feed_view.h"

enum { LAST_LINES_S = 2 };

/* In a group of its own it outlasts a Ctrl-C, and so prints the last summaries. */
static _Noreturn void print_feed(int ready_fd, const struct options *options)
{
    char ready = 0;

    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    setlocale(LC_CTYPE, "C.UTF-8");
    const pid_t agent = getppid();
    const int status = read(ready_fd, &ready, 1) == 1 ? feed_view_show(options, VIEW_ALL) : EXIT_DONE;
    if (ferror(stdout) && getppid() == agent)
        kill(agent, SIGTERM); /* Nobody reads on. */
    _exit(status);
}

static pid_t feed_pid;

static void end_feed(int number)
{
    (void)number;
    kill(feed_pid, SIGKILL);
}

static int serve_with_feed(struct config *config, const char *config_path, bool as_json, struct error *err)
{
    struct options options = {.json = as_json};
    int ready[2];

    text_copy(options.broker, sizeof options.broker, config->broker.url);
    if (pipe2(ready, O_CLOEXEC) < 0 || (feed_pid = child_fork()) < 0) {
        config_free(config);
        return error_from_errno(err, "starting the feed");
    }
    close(ready[feed_pid == 0]);
    if (feed_pid == 0)
        print_feed(ready[0], &options);

    const int result = supervisor_run(config, config_path, ready[1], err);
    close(ready[1]);
    signal(SIGALRM, end_feed);
    alarm(LAST_LINES_S);
    child_await(feed_pid);
    alarm(0);
    return result;
}

int run_main(int argc, char **argv)
{
    const char *config_path = NULL;
    bool only_checks = false;
    bool as_json = false;
    struct config *config = NULL;
    struct error err;
    const struct command_syntax syntax = {
        .usage = "[--config FILE] [--check] [--json]",
        .about = "Captures every attached phone and publishes summaries and alerts, until SIGTERM. SIGHUP reloads the "
                 "config file.\n"
                 "Without a broker it prints them as `jankctl watch` would, and it needs no config file.",
        .options = OPTIONS(CONFIG_OPTION(&config_path),
                           {"check", NULL, "only check that it would start", .flag = &only_checks},
                           {"json", NULL, "print the feed as JSON, one object a line", .flag = &as_json}),
    };
    const int status = options_parse(argc, argv, &syntax);

    if (status != OPTIONS_PARSED)
        return status;
    config_path = config_choose_path(config_path);
    int result = config_load(config_path, &config, &err);
    if (result >= 0 && only_checks) {
        result = start_check(config, config_path);
        config_free(config);
        return result;
    }
    if (result >= 0)
        result = broker_is_local(config->broker.url) ? serve_with_feed(config, config_path, as_json, &err)
                                                     : supervisor_run(config, config_path, -1, &err);
    if (result < 0)
        log_error("%s", err.message);
    return result < 0 ? EXIT_FAILED : EXIT_DONE;
}
