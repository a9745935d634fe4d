#include "ctl/runs/run_outputs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "ctl/sessions/session_pull.h"

#define SESSION_NAME "session.pftrace"

struct path {
    char text[PATH_MAX + NAME_MAX];
};

static struct path artifact(const struct run_options *wish, const char *name)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s", wish->files.folder, name);
    return path;
}

static void discard_session(const struct run_options *wish)
{
    if (wish->files.folder && wish->files.folder[0] && output_is_at(artifact(wish, SESSION_NAME).text, &session_output))
        unlink(artifact(wish, SESSION_NAME).text);
}

void outputs_discard(const struct run_options *wish)
{
    discard_session(wish);
    result_files_discard(&wish->files);
}

int outputs_prepare(const struct run_options *wish, struct error *err)
{
    discard_session(wish);
    return result_files_empty(&wish->files, err);
}

static bool report(int code, const struct error *err)
{
    if (code < 0)
        log_error("%s", err->message);
    if (fflush(stdout) == 0)
        return code == 0;
    log_error("cannot write the output: %s", strerror(errno));
    return false;
}

static void point_to_page(const struct run_options *wish)
{
    if (wish->host && (wish->files.folder || wish->files.paths[FORM_HTML]))
        log_info("the page is %s",
                 wish->files.folder ? artifact(wish, "report.html").text : wish->files.paths[FORM_HTML]);
}

bool outputs_write(const struct run_options *wish, const struct run_result *result)
{
    struct error err;
    const int code = result_files_write(&wish->files, result, &err);

    if (!wish->is_one_of_many)
        (wish->options.json ? run_result_write_json : run_result_write_text)(result, stdout);
    const bool is_written = report(code, &err);
    if (is_written && !wish->is_one_of_many && is_known(result->whole.start_ns))
        point_to_page(wish);
    return is_written;
}

bool outputs_write_many(const struct run_options *wish, const struct phone_results *all)
{
    struct error err;
    const int code = result_files_write_many(&wish->files, all, &err);

    (wish->options.json ? phone_results_write_json : phone_results_write_text)(all, stdout);
    const bool is_written = report(code, &err);
    if (is_written)
        point_to_page(wish);
    return is_written;
}

void outputs_pull_session(struct client *client, const struct run_options *wish, const struct run_result *result)
{
    struct options options = wish->options;
    const struct pull_order session = {.options = &options,
                                       .run = result->label.id,
                                       .patience_ns = wish->is_best_effort ? BEST_EFFORT_PATIENCE_NS : 0};
    struct error err;

    options.rack = result->rack;
    if (session_pull(client, &session, artifact(wish, SESSION_NAME).text, &err) < 0)
        log_warning("the raw session is not among the artifacts: %s", err.message);
}
