#include "ctl/runs/run_phones.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "ctl/child.h"
#include "ctl/runs/run_job.h"
#include "ctl/runs/run_outputs.h"

/* The jobs are processes, as each runs a command and talks to the broker. They leave their findings here. */
struct findings {
    struct phone_names attached;
    int code;
    struct error err;
    struct run_result results[RUN_PHONES_MAX];
};

static int list_fleet(const struct options *options, struct phone_names *attached, struct error *err)
{
    struct client *client = NULL;
    int code = client_new(options, HEAR(TOPIC_STATE), &client, err);

    if (code == 0 && (code = client_sync(client, err)) == 0) {
        RETAINED_FOR_EACH (state, client_retained(client), TOPIC_STATE) {
            if (state->is_present && retained_is_online(client_retained(client), state->topic.rack) && code == 0)
                code = phone_names_add(attached, state->topic.leaf, err);
        }
    }
    client_close(client);
    return code;
}

/* In a process of its own, since the jobs could not be forked from one that has Paho's threads. */
static int list_attached(const struct run_options *asked, struct findings *found, struct error *err)
{
    if (asked->host)
        return asked->host->list(&found->attached, err);
    found->code = error_set(&found->err, -ECHILD, "the phones could not be listed");

    const pid_t pid = child_fork();
    if (pid == 0) {
        found->code = list_fleet(&asked->options, &found->attached, &found->err);
        _exit(EXIT_DONE);
    }
    child_await(pid);
    *err = found->err;
    return found->code;
}

static int expand(const char *given, const struct phone_names *attached, struct phone_names *chosen, struct error *err)
{
    bool has_match = false;
    int code = 0;

    if (!device_is_pattern(given))
        return phone_names_add(chosen, given, err);
    for (size_t i = 0; i < attached->count && code == 0; i++) {
        if (fnmatch(given, attached->names[i], 0) == 0) {
            has_match = true;
            code = phone_names_add(chosen, attached->names[i], err);
        }
    }
    return has_match ? code : error_set(err, -ENOENT, "no attached phone matches %s", given);
}

static int choose(const struct run_options *asked, struct findings *found, struct phone_names *chosen,
                  struct error *err)
{
    bool needs_list = asked->device_count == 0;

    for (size_t i = 0; i < asked->device_count; i++)
        needs_list |= device_is_pattern(asked->devices[i]);
    int code = needs_list ? list_attached(asked, found, err) : 0;

    if (code == 0 && asked->device_count == 0 && found->attached.count > 1)
        return error_set(err, -ENOTUNIQ,
                         "%zu phones are attached; choose with --device, or take all with --device '*': %s",
                         found->attached.count, phone_names_text(&found->attached).message);
    if (code == 0 && asked->device_count == 0)
        return expand("*", &found->attached, chosen, err);
    for (size_t i = 0; i < asked->device_count && code == 0; i++)
        code = expand(asked->devices[i], &found->attached, chosen, err);
    if (code == 0 && chosen->count > RUN_PHONES_MAX)
        return error_set(err, -E2BIG, "that is %zu phones, and the most is %d", chosen->count, RUN_PHONES_MAX);
    return code;
}

/* Two serials that differ only in what a folder's name cannot hold are told apart by their places. */
static void name_folders(const struct phone_names *chosen, struct phone_results *all)
{
    for (size_t i = 0; i < chosen->count; i++) {
        char *folder = all->folders[i];

        device_folder_name(chosen->names[i], folder);
        for (size_t other = 0; other < i; other++) {
            if (strcasecmp(all->folders[other], folder) == 0)
                text_format(folder + strlen(folder), sizeof all->folders[i] - strlen(folder), "~%zu", i + 1);
        }
    }
}

static _Noreturn void run_lane(struct run_options *asked, const char *device, const char *name,
                               struct run_result *result)
{
    char folder[PATH_MAX];
    struct error err;

    snprintf(folder, sizeof folder, "%s/%s", asked->files.folder ? asked->files.folder : "", name);
    asked->files = (struct result_files){.folder = asked->files.folder ? folder : NULL};
    asked->options.device = device;
    asked->is_one_of_many = true;
    setenv(ADB_SERIAL_VARIABLE, device, true);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    _exit((int)run_job(asked, outputs_prepare(asked, &err) < 0 && !asked->is_best_effort ? &err : NULL, result));
}

/* A missed budget is the news, then a failure, then an open question. */
static int graver_status(int one, int other)
{
    static const int order[] = {EXIT_BUDGET_MISSED, EXIT_FAILED, EXIT_INCONCLUSIVE};

    for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
        if (one == order[i] || other == order[i])
            return order[i];
    }
    return one == EXIT_DONE && other == EXIT_DONE ? EXIT_DONE : EXIT_FAILED;
}

static int run_many(struct run_options *asked, const struct phone_names *chosen, struct run_result *results)
{
    struct phone_results all = {.count = chosen->count, .results = results, .has_folders = asked->files.folder != NULL};
    pid_t pids[RUN_PHONES_MAX];
    int status = EXIT_DONE;

    name_folders(chosen, &all);
    child_catch_signals();
    for (size_t i = 0; i < chosen->count; i++) {
        run_result_init(&results[i]);
        if ((pids[i] = child_interruption ? -1 : child_fork()) == 0)
            run_lane(asked, chosen->names[i], all.folders[i], &results[i]);
    }
    for (size_t i = 0; i < chosen->count; i++) {
        status = graver_status(status, child_await(pids[i]));
        if (results[i].reason[0])
            continue;
        text_copy(results[i].device, sizeof results[i].device, chosen->names[i]);
        run_result_doubt(&results[i], "not_measured", "its job ended without a result");
        budgets_judge(&asked->budgets, &results[i]);
    }
    return outputs_write_many(asked, &all) || asked->is_best_effort ? status : graver_status(status, EXIT_FAILED);
}

static int run_chosen(struct run_options *asked, struct findings *found)
{
    static struct phone_names chosen;
    struct error err;
    const int code = asked->verb == VERB_COMMAND ? choose(asked, found, &chosen, &err) : 0;

    if (code == -ENOTUNIQ)
        return options_mistake("%s", err.message);
    if (code == 0 && run_options_name_many(asked))
        return run_many(asked, &chosen, found->results);
    if (code == 0 && chosen.count == 1)
        asked->options.device = chosen.names[0];
    run_result_init(found->results);
    return (int)run_job(asked, code < 0 ? &err : NULL, found->results);
}

int run_phones_main(int argc, char **argv, const struct run_host *host)
{
    static struct run_options asked; /* Too large for the stack. */
    struct error err;
    int status = run_options_read(argc, argv, host, &asked);

    if (status == EXIT_USAGE)
        outputs_discard(&asked);
    if (status != OPTIONS_PARSED)
        return status;
    /* A stop goes ahead all the same, so that the run does not stay open. */
    if (outputs_prepare(&asked, &err) < 0 && asked.verb == VERB_COMMAND && !asked.is_best_effort)
        return command_finish(-EIO, &err);
    if (!asked.options.command && asked.verb == VERB_COMMAND)
        signal(SIGINT, SIG_DFL); /* It is how the run ends, even where a shell has it ignored in the background. */

    struct findings *found = mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED)
        return command_finish(-ENOMEM, &(struct error){"out of memory"});
    status = run_chosen(&asked, found);
    munmap(found, sizeof *found);
    return status;
}
