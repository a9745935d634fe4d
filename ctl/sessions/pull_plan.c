#include "ctl/sessions/pull_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "recording/segment.h"

int wall_parse(const char *text, int64_t *wall_ns, struct error *err)
{
    struct tm parts = {.tm_isdst = -1};
    const char *rest = strptime(text, WALL_FORMAT, &parts);
    int64_t seconds = -1;
    int64_t ago_ns = 0;

    if (rest && (!rest[0] || strcmp(rest, "Z") == 0))
        seconds = rest[0] ? timegm(&parts) : mktime(&parts);
    else if (text[0] == '@' && !bytes_to_integer(bytes_of_text(text + 1), &seconds))
        seconds = -1;
    if (seconds >= 0 && seconds <= WALL_MAX_NS / NS_PER_S)
        *wall_ns = seconds * NS_PER_S;
    else if (units_parse_duration(text, &ago_ns, err) == 0)
        *wall_ns = max_i64(0, clock_wall_ns() - ago_ns);
    else
        return error_set(err, -EINVAL,
                         "\"%s\" is no time; write 2026-03-01T09:30:00Z, @1772357400, or 5m for that long ago", text);
    return 0;
}

struct asking {
    struct plan *plan;
    const struct pull_order *order;
};

void plan_done(struct plan *plan)
{
    free(plan->segments);
    *plan = (struct plan){0};
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void describe(const struct pull_order *order, char request[PLAN_REQUEST_MAX])
{
    text_format(request, PLAN_REQUEST_MAX, "%s/%s/%s/%s/%s/%" PRId64 "/%s/%s", or_empty(order->options->rack),
                or_empty(order->options->device), or_empty(order->alert), or_empty(order->run), or_empty(order->record),
                order->last_ns, or_empty(order->from), or_empty(order->to));
}

/* NULL for a range of time. */
static const char *pin_of(const struct pull_order *order)
{
    return order->alert ? order->alert : order->run ? order->run : order->record;
}

static int put_order(Jankd__V1__SessionQuery *query, const struct pull_order *order, struct error *err)
{
    int64_t from_ns = UNKNOWN;
    int64_t to_ns = UNKNOWN;

    if ((order->from && wall_parse(order->from, &from_ns, err) < 0) ||
        (order->to && wall_parse(order->to, &to_ns, err) < 0))
        return -EINVAL;
    query->pin = (char *)pin_of(order);
    PUT_IF(query, kind, query->pin != NULL,
           order->alert ? JANKD__V1__PIN_KIND__PIN_ALERT
           : order->run ? JANKD__V1__PIN_KIND__PIN_RUN
                        : JANKD__V1__PIN_KIND__PIN_RECORD);
    PUT_IF(query, last_ms, order->last_ns > 0, order->last_ns / NS_PER_MS);
    PUT_MS(query, from_ms, from_ns);
    PUT_MS(query, to_ms, to_ns);
    return 0;
}

static int add_segments(struct plan *plan, const Jankd__V1__Session *session, struct error *err)
{
    size_t *count = &plan->heading.count;

    if (*count + session->n_segments > PLAN_SEGMENTS_MAX)
        return error_set(err, -E2BIG, "the range has over %d segments; pull it in parts", PLAN_SEGMENTS_MAX);
    struct segment *grown = realloc(plan->segments, (*count + session->n_segments + 1) * sizeof *grown);
    if (!grown)
        return error_set(err, -ENOMEM, "out of memory");
    plan->segments = grown;
    for (size_t i = 0; i < session->n_segments; i++, ++*count) {
        if (!segment_take(session->segments[i], &grown[*count]) ||
            (*count > 0 && grown[*count].id <= grown[*count - 1].id))
            return error_set(err, -EBADMSG, "rack %s lists a segment that cannot be", plan->heading.rack);
    }
    return 0;
}

/* Later pages name the stretch itself, as "the last minute" moves on. */
static int ask_for_rest(struct client *client, struct plan *plan, bool has_more, struct error *err)
{
    struct arena arena = {0};
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__SessionQuery rest = JANKD__V1__SESSION_QUERY__INIT;
    const Jankd__V1__Reply *reply = NULL;
    int result = 0;

    query.device = plan->heading.device;
    query.session = &rest;
    rest.stretch = stretch_put(&arena, &plan->heading.stretch);
    while (result == 0 && has_more && plan->heading.count > 0) {
        PUT(&rest, after_id, plan->segments[plan->heading.count - 1].id);
        if ((result = client_query(client, &query, CLIENT_WAIT_NS, &reply, err)) < 0 || !reply->session)
            break;
        has_more = reply->session->more && reply->session->n_segments > 0;
        result = add_segments(plan, reply->session, err);
    }
    arena_done(&arena);
    return result;
}

static int ask_rack(struct client *client, int64_t wait_ns, void *context, struct error *err)
{
    const struct asking *asking = context;
    struct plan_heading *heading = &asking->plan->heading;
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__SessionQuery wanted = JANKD__V1__SESSION_QUERY__INIT;
    const Jankd__V1__Reply *reply = NULL;
    int result = put_order(&wanted, asking->order, err);

    query.session = &wanted;
    if (result < 0 || (result = client_query(client, &query, wait_ns, &reply, err)) < 0 || !reply->session)
        return result;
    const Jankd__V1__Session *session = reply->session;
    plan_done(asking->plan);
    text_copy(heading->version, sizeof heading->version, JANKD_VERSION);
    text_copy(heading->rack, sizeof heading->rack, client_rack(client));
    describe(asking->order, heading->request);
    GET_TEXT(heading->device, session, device);
    GET_TEXT(heading->problem, session, problem);
    heading->is_open = session->open;
    if (session->preface.len > sizeof heading->preface)
        return error_set(err, -EBADMSG, "rack %s gives more marks than a run can have", heading->rack);
    if ((heading->preface_size = session->preface.len) > 0)
        memcpy(heading->preface, session->preface.data, heading->preface_size);
    if (!session->stretch || !stretch_take(session->stretch, &heading->stretch))
        return error_set(err, -EBADMSG, "rack %s does not say what the session covers", heading->rack);
    if ((result = add_segments(asking->plan, session, err)) == 0)
        result = ask_for_rest(client, asking->plan, session->more, err);
    return result < 0 ? result : 1;
}

int plan_ask(struct plan *plan, struct client *client, const struct pull_order *order, struct error *err)
{
    const bool has_rack = client_rack(client)[0];
    const int found = client_ask_racks(client, ask_rack, &(struct asking){plan, order}, err);

    if (found != 0)
        return found < 0 ? found : 0;
    return error_set(err, -ENOENT, "%s%s has %s recording of %s %s; see jankctl sessions",
                     has_rack ? "rack " : "no rack that is online", has_rack ? client_rack(client) : "",
                     has_rack ? "no" : "a",
                     order->alert ? "alert"
                     : order->run ? "run"
                                  : "id",
                     or_empty(pin_of(order)));
}

static bool is_saved_for(const struct plan_heading *heading, const struct pull_order *order)
{
    char request[PLAN_REQUEST_MAX];

    describe(order, request);
    return strncmp(heading->version, JANKD_VERSION, sizeof heading->version) == 0 &&
           strncmp(heading->request, request, sizeof request) == 0 && heading->count <= PLAN_SEGMENTS_MAX &&
           heading->preface_size <= sizeof heading->preface;
}

static uint64_t checksum_of(const struct plan *plan)
{
    return segment_checksum(segment_checksum(SEGMENT_CHECKSUM_START, bytes_of(&plan->heading, sizeof plan->heading)),
                            bytes_of(plan->segments, plan->heading.count * sizeof *plan->segments));
}

static bool read_all(int fd, void *out, size_t size)
{
    return read(fd, out, size) == (ssize_t)size;
}

bool plan_load(struct plan *plan, int folder_fd, const struct pull_order *order)
{
    const int fd = openat(folder_fd, PLAN_FILE, O_RDONLY | O_CLOEXEC);
    uint64_t checksum = 0;

    if (fd < 0)
        return false;
    const bool is_loaded = read_all(fd, &plan->heading, sizeof plan->heading) && is_saved_for(&plan->heading, order) &&
                           (plan->segments = calloc(plan->heading.count + 1, sizeof *plan->segments)) &&
                           read_all(fd, plan->segments, plan->heading.count * sizeof *plan->segments) &&
                           read_all(fd, &checksum, sizeof checksum) && checksum == checksum_of(plan);
    close(fd);
    if (!is_loaded)
        plan_done(plan);
    return is_loaded;
}

int plan_save(const struct plan *plan, int folder_fd, struct error *err)
{
    const int fd = openat(folder_fd, PLAN_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    const uint64_t checksum = checksum_of(plan);

    if (!out)
        return error_from_errno(err, "saving the plan of the pull");
    fwrite(&plan->heading, sizeof plan->heading, 1, out);
    fwrite(plan->segments, sizeof *plan->segments, plan->heading.count, out);
    fwrite(&checksum, sizeof checksum, 1, out);
    return ferror(out) | fclose(out) ? error_from_errno(err, "saving the plan of the pull") : 0;
}
