#include "ctl/result_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "output/result_forms.h"

#define NOT_A_RESULT "not a run's result; jankd analyze --out makes one from a capture"

static int read_text(FILE *in, struct buffer *text, struct error *err)
{
    struct buffer content = {.limit = RUN_JSON_MAX};
    char chunk[16 * KIB];
    int code = 0;

    for (size_t size; code == 0 && (size = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        if (!buffer_append(&content, chunk, size))
            code =
                error_set(err, -EFBIG, "a result has at most %zu MiB, so this is " NOT_A_RESULT, content.limit / MIB);
    }
    if (code == 0)
        code = ferror(in) ? error_from_errno(err, "cannot be read")
                          : encoding_convert_all(buffer_bytes(&content), text, err);
    buffer_done(&content);
    return code;
}

static int read_stream(FILE *in, struct run_result **result, struct error *err)
{
    struct buffer text = {0};
    int code = read_text(in, &text, err);
    const struct bytes document = bytes_trim(buffer_bytes(&text));

    if (code == 0 && document.size == 0)
        code = error_set(err, -ENODATA, "it is empty, as a run that was cut off leaves it");
    if (code == 0 && document.data[0] != '{')
        code = error_set(err, -EBADMSG, NOT_A_RESULT);
    if (code == 0)
        code = (*result = run_result_new()) ? run_result_read_json(*result, buffer_bytes(&text), err)
                                            : error_set(err, -ENOMEM, "out of memory");
    buffer_done(&text);
    if (code < 0) {
        free(*result);
        *result = NULL;
    }
    return code;
}

static const char *file_of(const char *path, char inner[PATH_MAX])
{
    struct stat status;

    if (strcmp(path, "-") == 0 || stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return path;
    snprintf(inner, PATH_MAX, "%s/result.json", path);
    return inner;
}

bool result_file_is(const char *path, const char *other)
{
    char inner[PATH_MAX];
    struct stat first;
    struct stat second;

    return stat(file_of(path, inner), &first) == 0 && stat(file_of(other, inner), &second) == 0 &&
           S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int result_file_read(const char *path, struct run_result **result, struct error *err)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    char inner[PATH_MAX];

    *result = NULL;
    path = file_of(path, inner);
    FILE *in = is_stdin ? stdin : fopen(path, "re");
    if (!in)
        return error_from_errno(err, "cannot read %s", path);
    const int code = read_stream(in, result, err);
    if (!is_stdin)
        fclose(in);
    return code < 0 ? error_wrap(err, code, "%s", is_stdin ? "stdin" : path) : 0;
}
