#include "output/result_files.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/ini.h"
#include "base/log.h"

static const struct {
    const char *usual_name;
    const struct output_kind *kind;
    void (*write)(const struct run_result *result, FILE *out);
    void (*write_many)(const struct phone_results *all, FILE *out);
} forms[FORM_COUNT] = {
    [FORM_OUT] = {"result.json", &result_output, run_result_write_json, phone_results_write_json},
    [FORM_JUNIT] = {"junit.xml", &junit_output, run_result_write_junit, phone_results_write_junit},
    [FORM_MARKDOWN] = {"summary.md", &markdown_output, run_result_write_markdown, phone_results_write_markdown},
    [FORM_HTML] = {"report.html", &page_output, run_page_write, phone_results_write_page},
};

int take_budget_option(void *budgets, const char *text, struct error *err)
{
    return budgets_add(budgets, text, err);
}

/* An empty list would let every build through. */
int take_budgets_option(void *context, const char *path, struct error *err)
{
    struct budgets *budgets = context;
    const size_t before = budgets->count;
    const int code = ini_read_list(path, take_budget_option, budgets, err);

    return code < 0 || budgets->count > before ? code : error_set(err, -EINVAL, "%s holds no budget", path);
}

const struct output_kind *result_form_kind(enum result_form form)
{
    return forms[form].kind;
}

/* NULL without a folder. */
static const char *in_folder(const struct result_files *files, enum result_form form, char path[PATH_MAX + NAME_MAX])
{
    if (!files->folder || !files->folder[0])
        return NULL;
    snprintf(path, PATH_MAX + NAME_MAX, "%s/%s", files->folder, forms[form].usual_name);
    return path;
}

void result_files_discard(const struct result_files *files)
{
    char path[PATH_MAX + NAME_MAX];

    for (enum result_form form = 0; form < FORM_COUNT; form++) {
        output_discard(files->paths[form], forms[form].kind);
        output_discard(in_folder(files, form, path), forms[form].kind);
    }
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

/* One of the two, or neither for an empty file. */
struct content {
    const struct run_result *result;
    const struct phone_results *all;
};

static int write_form(const char *path, enum result_form form, struct content content, struct error *err)
{
    struct stat existing;

    if (!content.result && !content.all && stat(path, &existing) == 0 && S_ISFIFO(existing.st_mode))
        return 0; /* Its reader would take that for the end. */
    if (output_check_place(path, forms[form].kind, err) < 0)
        return -EEXIST;
    make_folders(path);
    FILE *out = fopen(path, "we");
    if (out && content.result)
        forms[form].write(content.result, out);
    if (out && content.all)
        forms[form].write_many(content.all, out);
    return out && !(ferror(out) | fclose(out)) ? 0 : error_from_errno(err, "cannot write %s", path);
}

static int write_forms(const struct result_files *files, struct content content, struct error *err)
{
    char path[PATH_MAX + NAME_MAX];
    struct error latest;
    int code = 0;

    for (enum result_form form = 0; form < FORM_COUNT; form++) {
        const char *const paths[] = {files->paths[form], in_folder(files, form, path)};

        for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
            if (!paths[i] || write_form(paths[i], form, content, &latest) == 0)
                continue;
            if (code < 0 && (content.result || content.all))
                log_error("%s", err->message);
            *err = latest;
            code = -EIO;
        }
    }
    return code;
}

int result_files_write(const struct result_files *files, const struct run_result *result, struct error *err)
{
    return write_forms(files, (struct content){.result = result}, err);
}

int result_files_write_many(const struct result_files *files, const struct phone_results *all, struct error *err)
{
    return write_forms(files, (struct content){.all = all}, err);
}

int result_files_empty(const struct result_files *files, struct error *err)
{
    result_files_discard(files); /* Also those that cannot be written. */
    return result_files_write(files, NULL, err);
}
