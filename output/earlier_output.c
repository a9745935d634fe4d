#include "output/earlier_output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/log.h"
#include "model/chunk.h"
#include "model/result.h"

enum { HEAD_BYTES = 2048 };

const struct output_kind result_output = {"result", ".json", "{", "\"" RUN_FORMAT "\""};
const struct output_kind junit_output = {"JUnit file", ".xml", "<?xml", "<testsuites name=\"jankd\">"};
const struct output_kind markdown_output = {"summary", ".md", "### ", "\n\nWhy: "};
const struct output_kind page_output = {"page", ".html", "<!DOCTYPE html>\n<html lang=\"en\">",
                                        "content=\"default-src 'none'; style-src 'unsafe-inline'"};
const struct output_kind frames_output = {"list of frames", ".csv", "kind,pid,process,layer,token,", ""};
const struct output_kind seconds_output = {"list of seconds", ".csv", "second,start_ns,fps,", ""};
const struct output_kind session_output = {"session", ".pftrace", "\n", ""};
const struct output_kind raw_session_output = {"raw session", ".raw", RAW_FILE_MAGIC, ""};
const struct output_kind bundle_output = {"bundle", ".bundle", BUNDLE_MAGIC, ""};

/* What /dev/stdout leads to is the caller's own stream. */
static bool has_content(const char *path)
{
    struct stat file;

    return path && !bytes_starts_with(bytes_of_text(path), "/dev/std") &&
           !bytes_starts_with(bytes_of_text(path), "/dev/fd/") && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           file.st_size > 0;
}

bool output_is_at(const char *path, const struct output_kind *kind)
{
    uint8_t content[HEAD_BYTES];
    FILE *in = has_content(path) ? fopen(path, "re") : NULL;

    if (!in)
        return false;
    const struct bytes head = bytes_of(content, fread(content, 1, sizeof content, in));
    fclose(in);
    return bytes_starts_with(head, kind->start) && (!kind->mark[0] || bytes_contains(head, kind->mark));
}

int output_check_place(const char *path, const struct output_kind *kind, struct error *err)
{
    if (!has_content(path) || bytes_ends_with(bytes_of_text(path), kind->extension) || output_is_at(path, kind))
        return 0;
    return error_set(err, -EEXIST, "%s holds no %s of jankd's, and is not overwritten; delete it or name another file",
                     path, kind->noun);
}

int output_write(const char *path, const struct output_kind *kind, void (*write)(const void *content, FILE *out),
                 const void *content, struct error *err)
{
    if (output_check_place(path, kind, err) < 0)
        return -EEXIST;
    FILE *out = path ? fopen(path, "we") : stdout;
    if (!out)
        return error_from_errno(err, "cannot write %s", path);
    write(content, out);
    const bool failed = ferror(out) | (path ? fclose(out) : fflush(out));
    return failed ? error_from_errno(err, "cannot write %s", path ? path : "the output") : 0;
}

void output_discard(const char *path, const struct output_kind *kind)
{
    if (output_is_at(path, kind) && truncate(path, 0) < 0 && unlink(path) < 0)
        log_warning("%s still holds an earlier %s: %s", path, kind->noun, strerror(errno));
}
