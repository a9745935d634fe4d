#include "ctl/sessions/session_pull.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "ctl/sessions/pull_plan.h"
#include "output/earlier_output.h"
#include "recording/segment.h"

/* Chunks asked for and not yet had. They are all that can stand in a queue before an alert. */
enum { WINDOW = 4, BAR_WIDTH = 30 };

#define ASK_AGAIN_FIRST_NS NS_PER_S
#define ASK_AGAIN_MOST_NS (8 * NS_PER_S)
#define BUSY_NS (20 * NS_PER_MS)
#define BAR_NS (100 * NS_PER_MS)
#define LINE_NS (5 * NS_PER_S) /* Where stderr is no terminal. */

struct place {
    size_t segment;
    int64_t offset;
};

struct fetch {
    const struct plan *plan;
    struct client *client;
    int folder_fd;
    int64_t *had;        /* Of each segment; its whole size once no more of it is to come. */
    struct place wanted; /* The next chunk to take. */
    struct place asked;  /* The next to ask for. */
    size_t in_flight;

    int64_t total_bytes;
    int64_t done_bytes;
    int64_t heard_ns;
    int64_t ask_again_ns;
    int64_t ask_again_after_ns;
    int64_t shown_ns;
};

struct unit_text size_text(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    struct unit_text out;
    double amount = (double)bytes;
    size_t unit = 0;

    for (; amount >= 1024 && unit + 1 < ARRAY_LENGTH(units); unit++)
        amount /= 1024;
    text_format(out.text, sizeof out.text, "%.*f %s", unit > 0 && amount < 100, amount, units[unit]);
    return out;
}

static void show_progress(struct fetch *fetch, bool is_last)
{
    static const char bar[BAR_WIDTH + 1] = "##############################";
    const bool is_terminal = isatty(STDERR_FILENO);
    const double share = (double)fetch->done_bytes / (double)max_i64(fetch->total_bytes, 1);

    if (is_last ? !is_terminal : clock_mono_ns() - fetch->shown_ns < (is_terminal ? BAR_NS : LINE_NS))
        return;
    fetch->shown_ns = clock_mono_ns();
    fprintf(stderr, "%s[%-*.*s] %3.0f%%  %s of %s%s", is_terminal ? "\r" : "", BAR_WIDTH, (int)(share * BAR_WIDTH), bar,
            100 * share, size_text(fetch->done_bytes).text, size_text(fetch->total_bytes).text,
            !is_terminal ? "\n"
            : is_last    ? "\033[K\n"
                         : "\033[K");
}

static void skip_what_is_had(const struct fetch *fetch, struct place *place)
{
    const struct plan *plan = fetch->plan;

    for (; place->segment < plan->heading.count; *place = (struct place){place->segment + 1, 0}) {
        place->offset = max_i64(place->offset, fetch->had[place->segment]);
        if (place->offset < plan->segments[place->segment].size)
            return;
    }
}

static void go_back(struct fetch *fetch)
{
    skip_what_is_had(fetch, &fetch->wanted);
    fetch->asked = fetch->wanted;
    fetch->in_flight = 0;
    fetch->ask_again_ns = clock_mono_ns() + fetch->ask_again_after_ns;
}

/* False if the broker cannot take a query now. */
static bool fill_window(struct fetch *fetch)
{
    while (fetch->in_flight < WINDOW && fetch->asked.segment < fetch->plan->heading.count) {
        Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
        Jankd__V1__Chunk chunk = JANKD__V1__CHUNK__INIT;

        PUT(&chunk, segment, fetch->plan->segments[fetch->asked.segment].id);
        PUT(&chunk, offset, fetch->asked.offset);
        query.chunk = &chunk;
        if (client_send_query(fetch->client, &query) == 0)
            return false;
        fetch->in_flight++;
        fetch->asked.offset += CHUNK_BYTES;
        skip_what_is_had(fetch, &fetch->asked);
    }
    return true;
}

static int store(struct fetch *fetch, const struct segment *segment, struct bytes data, struct error *err)
{
    const int fd = session_open_part(fetch->folder_fd, segment, O_WRONLY | O_CREAT);

    errno = fd < 0 ? errno : ENOSPC; /* What a short write means. */
    const bool is_written = fd >= 0 && pwrite(fd, data.data, data.size, fetch->wanted.offset) == (ssize_t)data.size;
    const int result = is_written ? 0 : error_from_errno(err, "writing what was pulled");
    if (fd >= 0)
        close(fd);
    return result;
}

/* Only the next chunk is taken. After a loss the rest are dropped, and asked for again. */
static int take_chunk(struct fetch *fetch, const Jankd__V1__Chunk *chunk, struct error *err)
{
    const struct segment *segment = &fetch->plan->segments[fetch->wanted.segment];
    const int64_t left = segment->size - fetch->wanted.offset;

    if (chunk->segment != segment->id || chunk->offset != fetch->wanted.offset)
        return 0;
    const int64_t size = min_i64((int64_t)chunk->data.len, left);
    const int64_t advance = size > 0 ? size : left;
    const int result = size > 0 ? store(fetch, segment, bytes_of(chunk->data.data, (size_t)size), err) : 0;

    fetch->had[fetch->wanted.segment] += advance;
    fetch->done_bytes += advance;
    fetch->in_flight -= fetch->in_flight > 0;
    fetch->heard_ns = clock_mono_ns();
    fetch->ask_again_after_ns = max_i64(ASK_AGAIN_FIRST_NS, fetch->ask_again_after_ns - NS_PER_S / 10);
    fetch->ask_again_ns = fetch->heard_ns + fetch->ask_again_after_ns;
    skip_what_is_had(fetch, &fetch->wanted);
    if (size != min_i64(left, CHUNK_BYTES) || fetch->in_flight == 0)
        go_back(fetch);
    return result;
}

static int step(struct fetch *fetch, int64_t patience_ns, struct error *err)
{
    const int64_t until_ns = fill_window(fetch) ? fetch->ask_again_ns : clock_mono_ns() + BUSY_NS;
    const Jankd__V1__Reply *reply = NULL;
    const int result = client_next_reply(fetch->client, until_ns, &reply, err);

    if (result == 0 && strcmp(client_replier(fetch->client), fetch->plan->heading.rack) != 0)
        return 0;
    if (result == 0 && reply->error) {
        text_format(err->message, sizeof err->message, "rack %s: %s", fetch->plan->heading.rack, reply->error);
        return -EREMOTE;
    }
    if (result == 0)
        return reply->chunk ? take_chunk(fetch, reply->chunk, err) : 0;
    if (result != -ETIMEDOUT || clock_mono_ns() - fetch->heard_ns >= patience_ns)
        return result;
    if (clock_mono_ns() >= fetch->ask_again_ns) {
        /* Repeats would only clog a link that is merely slow. */
        if (client_rack_is_online(fetch->client))
            fetch->ask_again_after_ns = min_i64(2 * fetch->ask_again_after_ns, ASK_AGAIN_MOST_NS);
        go_back(fetch);
    }
    return 0;
}

/* How much of a segment is in the folder. One that is whole and fails its checksum is thrown away. */
static int64_t sound_bytes(int folder_fd, const struct segment *segment, uint64_t *failed)
{
    const int fd = session_open_part(folder_fd, segment, O_RDWR);
    uint64_t checksum = SEGMENT_CHECKSUM_START;
    uint8_t block[CHUNK_BYTES];
    int64_t size = 0;

    if (fd < 0)
        return 0;
    for (ssize_t got = 0; (got = read(fd, block, (size_t)min_i64(sizeof block, segment->size - size))) > 0; size += got)
        checksum = segment_checksum(checksum, bytes_of(block, (size_t)got));
    if (size == segment->size && checksum != segment->checksum && ftruncate(fd, 0) == 0) {
        size = 0;
        ++*failed;
    }
    close(fd);
    return size;
}

static uint64_t take_stock(struct fetch *fetch)
{
    uint64_t failed = 0;

    fetch->total_bytes = fetch->done_bytes = 0;
    for (size_t i = 0; i < fetch->plan->heading.count; i++) {
        fetch->had[i] = sound_bytes(fetch->folder_fd, &fetch->plan->segments[i], &failed);
        fetch->done_bytes += fetch->had[i];
        fetch->total_bytes += fetch->plan->segments[i].size;
    }
    return failed;
}

static int fetch_rest(struct fetch *fetch, int64_t patience_ns, struct error *err)
{
    int result = 0;

    fetch->wanted = (struct place){0};
    fetch->heard_ns = fetch->shown_ns = clock_mono_ns();
    go_back(fetch);
    while (result == 0 && fetch->wanted.segment < fetch->plan->heading.count) {
        result = step(fetch, patience_ns, err);
        show_progress(fetch, false);
    }
    show_progress(fetch, true);
    return result;
}

/* Fetches a plan's segments into a folder, going on from what is already there.
 * It waits out a restart of the rack or the broker, and gives up after `patience_ns` without a byte. A segment that
 * fails its checksum is fetched once more; one that the rack no longer has stays short. */
static int download(const struct plan *plan, struct client *client, int folder_fd, int64_t patience_ns,
                    struct error *err)
{
    struct fetch fetch = {plan, client, folder_fd, calloc(plan->heading.count + 1, sizeof(int64_t)),
                          .ask_again_after_ns = ASK_AGAIN_FIRST_NS};

    if (!fetch.had)
        return error_set(err, -ENOMEM, "out of memory");
    take_stock(&fetch);
    if (fetch.done_bytes > 0)
        log_info("resuming at %s of %s", size_text(fetch.done_bytes).text, size_text(fetch.total_bytes).text);
    int result = fetch_rest(&fetch, patience_ns, err);
    if (result == 0 && take_stock(&fetch) > 0) {
        log_warning("part of it fails its checksum, and is fetched again");
        result = fetch_rest(&fetch, patience_ns, err);
    }
    free(fetch.had);
    return result;
}

#define JOINED_FILE "joined"

struct pull {
    const struct pull_order *order;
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
    if (!output_is_at(path, &raw_session_output) && output_check_place(path, &session_output, err) < 0)
        return -EEXIST;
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

        if (bytes_ends_with(name, SESSION_PART_SUFFIX) || bytes_is(name, PLAN_FILE) || bytes_is(name, JOINED_FILE))
            unlinkat(pull->folder_fd, entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

static int make_plan(struct pull *pull, struct error *err)
{
    const bool resumes = plan_load(&pull->plan, pull->folder_fd, pull->order);
    int result = client_choose_rack(pull->client, resumes ? pull->plan.heading.rack : pull->order->options->rack, err);

    if (result < 0 || resumes)
        return result;
    empty_folder(pull);
    if ((result = plan_ask(&pull->plan, pull->client, pull->order, err)) < 0)
        return result;
    return plan_save(&pull->plan, pull->folder_fd, err);
}

static int write_trace(struct pull *pull, struct error *err)
{
    const int fd = openat(pull->folder_fd, JOINED_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    const struct plan_heading *heading = &pull->plan.heading;
    const struct session_parts parts = {heading->stretch,    bytes_of(heading->preface, heading->preface_size),
                                        pull->plan.segments, heading->count,
                                        pull->folder_fd,     pull->order->is_raw};

    if (!out)
        return error_from_errno(err, "cannot write %s", pull->path);
    const int result = session_cut(&parts, out, &pull->joined, err);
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
    if (strcmp(reason, "not_raw") == 0)
        return "jankd 0.1.0 recorded it, and kept no raw bytes; pull it without --raw";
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
    const int64_t patience_ns = pull->order->patience_ns > 0 ? pull->order->patience_ns : PULL_PATIENCE_NS;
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
    if (pull->order->prints_json)
        tell_scripts(pull);
    return 0;
}

int session_pull(struct client *client, const struct pull_order *order, const char *path, struct error *err)
{
    struct pull pull = {.order = order, .path = path, .client = client, .folder_fd = -1};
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
