#include "ctl/result_file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* Spares reading a large capture that was named by mistake. 0xef begins a byte order mark. */
static bool may_be_result(struct bytes front)
{
    front = bytes_trim(front);
    return front.size == 0 || front.data[0] == '{' || front.data[0] == 0xef;
}

static int read_all(FILE *in, struct buffer *content, struct error *err)
{
    char chunk[16 * KIB];

    for (size_t size; (size = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        if (content->size == 0 && !may_be_result(bytes_of(chunk, size)))
            return error_set(err, -EBADMSG, "not a run's result; jankd analyze --out makes one from a capture");
        if (!buffer_append(content, chunk, size))
            return error_set(err, -EFBIG, "not a run's result, which has at most %zu MiB", content->limit / MIB);
    }
    return ferror(in) ? error_from_errno(err, "cannot be read") : 0;
}

static int read_stream(FILE *in, struct run_result **result, struct error *err)
{
    struct buffer content = {.limit = RUN_JSON_MAX};
    int code = read_all(in, &content, err);

    if (code == 0)
        code = (*result = run_result_new()) ? run_result_read_json(*result, buffer_bytes(&content), err)
                                            : error_set(err, -ENOMEM, "out of memory");
    buffer_done(&content);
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
