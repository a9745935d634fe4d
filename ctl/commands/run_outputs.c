#include "ctl/commands/run_outputs.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "ctl/sessions/session_pull.h"
#include "output/forms.h"
#include "output/page/page.h"

#define SESSION_NAME "session.pftrace"

static const struct {
    const char *artifact;
    void (*write)(const struct run_result *result, FILE *out);
} forms[FORM_COUNT] = {
    [FORM_OUT] = {"result.json", run_result_write_json},
    [FORM_JUNIT] = {"junit.xml", run_result_write_junit},
    [FORM_MARKDOWN] = {"summary.md", run_result_write_markdown},
    [FORM_HTML] = {"report.html", run_page_write},
};

struct path {
    char text[PATH_MAX + NAME_MAX];
};

static struct path artifact(const struct run_options *wish, const char *name)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s", wish->artifacts, name);
    return path;
}

/* Those that lead to `path`. What fails here shows when the file is opened. */
static void make_folders(const char *path)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
}

/* Without a result it only empties the file. */
static int write_form(const char *path, enum run_form form, const struct run_result *result, struct error *err)
{
    struct stat existing;

    if (!result && stat(path, &existing) == 0 && S_ISFIFO(existing.st_mode))
        return 0; /* Its reader would take that for the end. */
    make_folders(path);
    FILE *out = fopen(path, "we");
    if (out && result)
        forms[form].write(result, out);
    return out && !(ferror(out) | fclose(out)) ? 0 : error_from_errno(err, "cannot write %s", path);
}

/* Goes on after a failure, and logs all but the last. */
static int write_all(const struct run_options *wish, const struct run_result *result, struct error *err)
{
    struct error latest;
    int code = 0;

    for (enum run_form form = 0; form < FORM_COUNT; form++) {
        const struct path kept = wish->artifacts ? artifact(wish, forms[form].artifact) : (struct path){""};
        const char *const paths[] = {wish->paths[form], wish->artifacts ? kept.text : NULL};

        for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
            if (!paths[i] || write_form(paths[i], form, result, &latest) == 0)
                continue;
            if (code < 0 && result)
                log_error("%s", err->message);
            *err = latest;
            code = -EIO;
        }
    }
    return code;
}

int outputs_prepare(const struct run_options *wish, struct error *err)
{
    if (wish->artifacts)
        unlink(artifact(wish, SESSION_NAME).text);
    return write_all(wish, NULL, err);
}

bool outputs_write(const struct run_options *wish, const struct run_result *result)
{
    struct error err;
    const bool is_written = write_all(wish, result, &err) == 0;

    if (!is_written)
        log_error("%s", err.message);
    (wish->options.json ? run_result_write_json : run_result_write_text)(result, stdout);
    if (fflush(stdout) == 0)
        return is_written;
    log_error("cannot write the output: %s", strerror(errno));
    return false;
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
