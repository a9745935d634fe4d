#include "ctl/sessions/pull.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "ctl/sessions/download.h"
#include "ctl/sessions/join.h"
#include "ctl/sessions/words.h"

#define JOINED_FILE "joined"

struct pull {
    const struct session_wish *wish;
    const char *path;
    char folder[PATH_MAX];
    int folder_fd;
    struct client *client;
    struct plan plan;
    struct joined joined;
};

int session_check_path(const char *path, struct error *err)
{
    char parent[PATH_MAX];
    struct stat status;

    if (!path[0] || strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(err, -EINVAL, "a session goes to a plain file, and \"%s\" is none", path);
    if (strlen(path) + sizeof ".part" > sizeof parent)
        return error_set(err, -ENAMETOOLONG, "the path of the output is too long");
    const char *slash = strrchr(path, '/');
    snprintf(parent, sizeof parent, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    return access(parent, W_OK) < 0 ? error_from_errno(err, "cannot write %s", path) : 0;
}

static int open_folder(struct pull *pull, struct error *err)
{
    snprintf(pull->folder, sizeof pull->folder, "%s.part", pull->path);
    if (mkdir(pull->folder, 0777) < 0 && errno != EEXIST)
        return error_from_errno(err, "cannot create %s", pull->folder);
    const int fd = open(pull->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return error_from_errno(err, "cannot use %s", pull->folder);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        close(fd);
        return error_set(err, -EBUSY, "another jankctl is pulling to %s", pull->path);
    }
    pull->folder_fd = fd;
    return 0;
}

/* Only what a pull puts there, should the folder be someone else's. */
static void empty_folder(const struct pull *pull)
{
    DIR *folder = opendir(pull->folder);

    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        const struct bytes name = bytes_of_text(entry->d_name);

        if (bytes_ends_with(name, ".segment") || bytes_is(name, PLAN_FILE) || bytes_is(name, JOINED_FILE))
            unlinkat(pull->folder_fd, entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

static int make_plan(struct pull *pull, struct error *err)
{
    const bool resumes = plan_load(&pull->plan, pull->folder_fd, pull->wish);
    int result = client_choose_rack(pull->client, resumes ? pull->plan.heading.rack : pull->wish->options->rack, err);

    if (result < 0 || resumes)
        return result;
    empty_folder(pull);
    if ((result = plan_ask(&pull->plan, pull->client, pull->wish, err)) < 0)
        return result;
    return plan_save(&pull->plan, pull->folder_fd, err);
}

static int write_trace(struct pull *pull, struct error *err)
{
    const int fd = openat(pull->folder_fd, JOINED_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

    if (!out)
        return error_from_errno(err, "cannot write %s", pull->path);
    const int result = join(&pull->plan, pull->folder_fd, out, &pull->joined, err);
    /* Synced, as the segments are deleted next. */
    const bool is_written = fflush(out) == 0 && !ferror(out) && fsync(fd) == 0;
    if ((fclose(out) != 0 || !is_written) && result == 0)
        return error_from_errno(err, "cannot write %s", pull->path);
    if (result == 0 && pull->joined.ticks > 0 && renameat(pull->folder_fd, JOINED_FILE, AT_FDCWD, pull->path) < 0)
        return error_from_errno(err, "cannot write %s", pull->path);
    return result;
}

static const char *in_words(const char *reason)
{
    if (strcmp(reason, "not_captured") == 0)
        return "the phone was not being captured, or not recorded";
    if (strcmp(reason, "damaged") == 0)
        return "it is damaged on the rack's disk";
    if (strcmp(reason, "other_boot") == 0)
        return "the phone then restarted, and a trace has one clock; pull it alone with --from and --to";
    return "it was not recorded, or has been deleted";
}

static void tell_people(const struct pull *pull)
{
    const struct plan_heading *heading = &pull->plan.heading;
    const struct joined *joined = &pull->joined;

    for (size_t i = 0; i < min_size(joined->missing_count, MISSING_LISTED_MAX); i++) {
        const struct missing *missing = &joined->missing[i];

        log_warning("missing: %s from %s to %s: %s", units_duration(missing->duration_ns).text,
                    wall_text(missing->from_wall_ns).text, wall_text(missing->to_wall_ns).text,
                    in_words(missing->reason));
    }
    if (joined->missing_count > MISSING_LISTED_MAX)
        log_warning("missing: %zu more stretches", joined->missing_count - MISSING_LISTED_MAX);
    if (joined->missing_count > 0 && heading->problem[0])
        log_warning("rack %s is not writing recordings: %s", heading->rack, heading->problem);
    log_info("%s: %s of %s on rack %s, from %s%s; %s, checksums verified", pull->path,
             units_duration(joined->duration_ns).text, heading->device, heading->rack,
             wall_text(joined->from_wall_ns).text, heading->is_open ? " (it has not ended yet)" : "",
             size_text(joined->bytes).text);
}

static void write_span(struct json *json, int64_t from_wall_ns, int64_t to_wall_ns, int64_t duration_ns)
{
    json_int64(json, "from_ms", from_wall_ns / NS_PER_MS);
    json_int64(json, "to_ms", to_wall_ns / NS_PER_MS);
    json_int64(json, "duration_ns", duration_ns);
}

static void tell_scripts(const struct pull *pull)
{
    const struct joined *joined = &pull->joined;
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    json_text(&json, "rack", pull->plan.heading.rack);
    json_text(&json, "device", pull->plan.heading.device);
    json_int64(&json, "bytes", joined->bytes);
    write_span(&json, joined->from_wall_ns, joined->to_wall_ns, joined->duration_ns);
    json_bool(&json, "open", pull->plan.heading.is_open);
    json_count(&json, "missing_count", joined->missing_count);
    json_open_array(&json, "missing");
    for (size_t i = 0; i < min_size(joined->missing_count, MISSING_LISTED_MAX); i++) {
        const struct missing *missing = &joined->missing[i];

        json_open_object(&json, NULL);
        json_text(&json, "reason", missing->reason);
        write_span(&json, missing->from_wall_ns, missing->to_wall_ns, missing->duration_ns);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
    json_end_line(&json);
}

static int nothing_is_left(const struct pull *pull, struct error *err)
{
    const struct plan_heading *heading = &pull->plan.heading;
    const char *reason = pull->joined.missing_count > 0 ? pull->joined.missing[0].reason : "not_kept";

    return error_set(err, -ENODATA, "rack %s has nothing of %s from %s to %s: %s", heading->rack, heading->device,
                     wall_text(heading->stretch.from_wall_ns).text, wall_text(heading->stretch.to_wall_ns).text,
                     heading->problem[0] ? heading->problem : in_words(reason));
}

static int fetch_and_join(struct pull *pull, struct error *err)
{
    const int64_t patience_ns = pull->wish->patience_ns > 0 ? pull->wish->patience_ns : PULL_PATIENCE_NS;
    int result = download(&pull->plan, pull->client, pull->folder_fd, patience_ns, err);

    if (result < 0) {
        log_info("what has come stays in %s, and the same command resumes from there", pull->folder);
        return result;
    }
    if ((result = write_trace(pull, err)) < 0)
        return result;
    empty_folder(pull);
    if (pull->joined.ticks == 0)
        return nothing_is_left(pull, err);
    tell_people(pull);
    if (pull->wish->prints_json)
        tell_scripts(pull);
    return 0;
}

int session_pull(struct client *client, const struct session_wish *wish, const char *path, struct error *err)
{
    struct pull pull = {.wish = wish, .path = path, .client = client, .folder_fd = -1};
    int result = session_check_path(path, err);

    if (result == 0 && (result = open_folder(&pull, err)) == 0 && (result = make_plan(&pull, err)) == 0)
        result = fetch_and_join(&pull, err);
    plan_done(&pull.plan);
    if (pull.folder_fd >= 0) {
        rmdir(pull.folder); /* Fails while there is something to resume. */
        close(pull.folder_fd);
    }
    return result;
}
