#include "capture/ios/live/report_folder.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define FOLDER_SERVICE "com.apple.crashreportcopymobile"
#define MOVER_SERVICE "com.apple.crashreportmover"
#define AFC_MAGIC "CFA6LPAA"
#define MEMORY_KILLS_PREFIX "JetsamEvent"

enum { AFC_STATUS = 1, AFC_DATA = 2, AFC_LIST = 3, AFC_OPEN = 13, AFC_OPENED = 14, AFC_READ = 15, AFC_CLOSE = 20 };
enum { AFC_HEADER_SIZE = 40, AFC_READ_ONLY = 1 };

/* A phone writes no further report of a kind once it has this many. */
enum { REPORTS_OF_A_KIND = 25 };

/* libimobiledevice's client would allocate whatever a header asks for, and block the worker while it waits. */
int afc_take(struct bytes *stream, struct afc_answer *answer, struct error *err)
{
    struct bytes rest = *stream;
    uint64_t size = 0;

    if (rest.size < AFC_HEADER_SIZE)
        return -EAGAIN;
    if (!bytes_take_prefix(&rest, AFC_MAGIC) || !bytes_take_le(&rest, 8, &size) || !bytes_skip(&rest, 8) ||
        !bytes_take_le(&rest, 8, &answer->packet) || !bytes_take_le(&rest, 8, &answer->operation) ||
        size < AFC_HEADER_SIZE || size > STREAM_IN_MAX)
        return error_set(err, -EBADMSG, "the answer is no AFC packet of at most %d bytes", STREAM_IN_MAX);
    if (!bytes_take(&rest, size - AFC_HEADER_SIZE, &answer->content))
        return -EAGAIN;
    *stream = rest;
    return 0;
}

struct request {
    uint64_t packet;
    uint64_t expected_operation;
    struct buffer *content;
};

static int take_answer(struct bytes *rest, void *context, struct error *err)
{
    const struct request *request = context;
    struct afc_answer answer = {0};
    const int code = afc_take(rest, &answer, err);

    if (code < 0)
        return code;
    if (answer.packet != request->packet)
        return error_set(err, -EBADMSG, "the answer is to another request");
    if (answer.operation != request->expected_operation)
        return error_set(err, answer.operation == AFC_STATUS ? -ENOENT : -EBADMSG, "the phone refuses");
    buffer_append(request->content, answer.content.data, answer.content.size);
    return 0;
}

/* A request is some numbers and perhaps a path. Appends the answer to `content`. -ENOENT if it is a refusal. */
static int ask(struct report_folder *folder, uint64_t operation, const uint64_t *numbers, size_t count,
               const char *path, struct buffer *content, struct error *err)
{
    const size_t path_size = path ? strlen(path) + 1 : 0;
    const uint64_t size = AFC_HEADER_SIZE + count * sizeof *numbers + path_size;
    const uint64_t header[] = {size, size, ++folder->last_packet, operation};
    const uint64_t expected = operation == AFC_OPEN ? AFC_OPENED : operation == AFC_CLOSE ? AFC_STATUS : AFC_DATA;
    struct buffer out = {.limit = KIB};

    buffer_append(&out, AFC_MAGIC, strlen(AFC_MAGIC));
    for (size_t i = 0; i < ARRAY_LENGTH(header); i++)
        buffer_append_le(&out, header[i], 8);
    for (size_t i = 0; i < count; i++)
        buffer_append_le(&out, numbers[i], 8);
    if (path)
        buffer_append(&out, path, path_size);
    const int code = stream_send_buffer(&folder->service, &out, err);
    return code < 0 ? code
                    : stream_take(&folder->service, take_answer,
                                  &(struct request){folder->last_packet, expected, content}, err);
}

/* Up to the limit of `content`. */
static int read_file(struct report_folder *folder, const char *path, struct buffer *content, struct error *err)
{
    struct buffer opened = {.limit = KIB};
    uint64_t handle = 0;
    int code = ask(folder, AFC_OPEN, &(uint64_t){AFC_READ_ONLY}, 1, path, &opened, err);
    struct bytes answer = buffer_bytes(&opened);

    bytes_take_le(&answer, 8, &handle);
    for (size_t before = SIZE_MAX; code == 0 && content->size != before && content->size < content->limit;) {
        before = content->size;
        code = ask(folder, AFC_READ, (uint64_t[]){handle, min_size(content->limit - before, STREAM_READ_SIZE)}, 2, NULL,
                   content, err);
    }
    if (handle != 0 && (code == 0 || code == -ENOENT))
        code = ask(folder, AFC_CLOSE, &handle, 1, NULL, &opened, err);
    buffer_done(&opened);
    return code;
}

static void ignore_finding(void *context, const struct finding *finding)
{
    (void)context;
    (void)finding;
}

/* -EAGAIN if it cannot be read and is worth another try, since the phone may still be writing it. */
static int read_report(struct report_folder *folder, struct bytes name, bool may_retry, struct finding_sink sink,
                       struct error *err)
{
    struct buffer content = {.limit = bytes_starts_with(name, MEMORY_KILLS_PREFIX) ? CRASH_REPORT_MAX
                                                                                   : CRASH_REPORT_HEAD_SIZE};
    char path[NAME_MAX + 2];

    snprintf(path, sizeof path, "/%.*s", (int)name.size, name.data);
    int code = read_file(folder, path, &content, err);
    if (code == 0 || code == -ENOENT) {
        code = may_retry && !crash_report_read(buffer_bytes(&content), (struct finding_sink){ignore_finding, NULL})
                   ? -EAGAIN
                   : 0;
        if (code == 0)
            crash_report_read(buffer_bytes(&content), sink);
    }
    buffer_done(&content);
    return code;
}

static int compare_hashes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

static bool holds(const struct buffer *hashes, uint64_t hash)
{
    return hashes->size > 0 && bsearch(&hash, hashes->data, hashes->size / sizeof hash, sizeof hash, compare_hashes);
}

/* A report that could not be read is remembered by its hash inverted, and given up at the second try. */
static int read_new_reports(struct report_folder *folder, struct bytes names, bool is_last_chance,
                            struct finding_sink sink, struct error *err)
{
    struct buffer seen = {.limit = CRASH_REPORTS_MAX * sizeof(uint64_t)};
    int code = 0;

    for (struct bytes name; code == 0 && bytes_take_until(&names, '\0', &name);) {
        uint64_t hash = bytes_hash(name);

        if (!bytes_ends_with(name, ".ips") && !bytes_ends_with(name, ".ips.beta"))
            continue;
        if (folder->is_listed && !holds(&folder->seen, hash))
            code = read_report(folder, name, !is_last_chance && !holds(&folder->seen, ~hash), sink, err);
        if (code == -EAGAIN) {
            hash = ~hash;
            code = 0;
        }
        if (code == 0 && !buffer_append(&seen, &hash, sizeof hash))
            code = error_set(err, -E2BIG, "the phone holds over %d reports; remove them with `idevicecrashreport`",
                             CRASH_REPORTS_MAX);
    }
    if (code < 0) {
        buffer_done(&seen);
        return code;
    }
    if (seen.size > 0)
        qsort(seen.data, seen.size / sizeof(uint64_t), sizeof(uint64_t), compare_hashes);
    buffer_done(&folder->seen);
    folder->seen = seen;
    folder->is_listed = true;
    return 0;
}

/* Reports are named for their process, as in "Shop-2024-05-01-144718.ips". */
static int check_room(struct bytes names, const char *app, struct error *err)
{
    size_t count = 0;

    for (struct bytes name; bytes_take_until(&names, '\0', &name);)
        count += bytes_take_prefix(&name, app) && bytes_starts_with(name, "-");
    if (count < REPORTS_OF_A_KIND)
        return 0;
    return error_set(err, -ENOSPC,
                     "the phone holds %zu reports on %s and may write no more; remove them with `idevicecrashreport`",
                     count, app);
}

static int take_ping(struct bytes *rest, void *context, struct error *err)
{
    (void)context;
    if (rest->size < strlen("ping"))
        return -EAGAIN;
    return bytes_starts_with(*rest, "ping") ? 0
                                            : error_set(err, -EBADMSG, "the mover of reports gives an unknown answer");
}

static int bring_in_reports(struct phone *phone, struct error *err)
{
    struct stream mover = {0};
    int code = lockdown_open_side_service(phone, MOVER_SERVICE, &mover, err);

    if (code == 0)
        code = stream_take(&mover, take_ping, NULL, err);
    stream_close(&mover);
    return code;
}

static int list_reports(struct report_folder *folder, struct phone *phone, struct buffer *names, struct error *err)
{
    /* A service that has closed meanwhile is simply opened again. */
    int code = folder->service.type ? ask(folder, AFC_LIST, NULL, 0, "/", names, err) : -EPIPE;

    if (code != -EPIPE && code != -ECONNRESET)
        return code;
    stream_close(&folder->service);
    code = lockdown_open_side_service(phone, FOLDER_SERVICE, &folder->service, err);
    return code < 0 ? code : ask(folder, AFC_LIST, NULL, 0, "/", names, err);
}

int report_folder_look(struct report_folder *folder, struct phone *phone, const char *unreported_app,
                       struct finding_sink sink, struct error *err)
{
    struct buffer names = {.limit = STREAM_IN_MAX};
    int code = unreported_app ? bring_in_reports(phone, err) : 0;

    if (code == 0)
        code = list_reports(folder, phone, &names, err);
    if (code == 0)
        code = read_new_reports(folder, buffer_bytes(&names), unreported_app != NULL, sink, err);
    if (code < 0)
        stream_close(&folder->service);
    else if (unreported_app)
        code = check_room(buffer_bytes(&names), unreported_app, err);
    buffer_done(&names);
    return code;
}

void report_folder_done(struct report_folder *folder)
{
    stream_close(&folder->service);
    buffer_done(&folder->seen);
}
