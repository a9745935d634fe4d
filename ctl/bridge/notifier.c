#include "ctl/bridge/notifier.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "ctl/bridge/notification_body.h"
#include "transport/random.h"

enum { ALERTMANAGER_BATCH = 64, KEY_MAX = 64, CONNECT_S = 10, TOTAL_S = 30 };

#define ALERTMANAGER_PATH "/api/v2/alerts"
#define RETRY_FIRST_NS NS_PER_S
#define RETRY_MAX_NS (120 * NS_PER_S)
#define PAUSE_MAX_NS (3600 * NS_PER_S)
#define DRAIN_NS (2 * NS_PER_S)

/* Alertmanager tells nobody of an alert whose end it has before it has acted on the start. */
#define START_LEAD_NS (500 * NS_PER_MS)
enum { STARTS_REMEMBERED = 256 };

enum fate { FATE_DELIVERED, FATE_REJECTED, FATE_DROPPED, FATE_COUNT };

/* A receiver has one HTTP request at a time. */
struct post {
    CURL *handle; /* NULL unless a request is under way. Its private pointer is the route. */
    struct curl_slist *headers;
};

struct route {
    const struct receiver *receiver;
    struct post post;
    int64_t queued;
    int64_t sending_row; /* The request holds the queue up to here; 0 for a renewal. */
    int64_t resume_ns;
    int64_t retry_ns; /* 0 after a success. */

    int64_t renew_ns; /* An Alertmanager is told again of all that fires, a batch at a time. */
    int64_t renewed_row;
    struct start { /* The latest starts that went to an Alertmanager. */
        uint64_t id_hash;
        int64_t may_end_ns;
    } starts[STARTS_REMEMBERED];
    size_t start_count;

    uint64_t fates[FATE_COUNT];
    uint64_t failures;
    char trouble[STATUS_TEXT_MAX];
};

struct notifier {
    struct bridge_store *store;
    CURLM *multi;
    size_t route_count;
    struct route routes[RECEIVERS_MAX];
    struct notification notification;
};

static void post_cancel(struct post *post, CURLM *multi)
{
    if (post->handle)
        curl_multi_remove_handle(multi, post->handle);
    curl_easy_cleanup(post->handle);
    curl_slist_free_all(post->headers);
    *post = (struct post){0};
}

static size_t ignore_response(char *data, size_t size, size_t count, void *context)
{
    (void)data, (void)context;
    return size * count;
}

static bool add_header(struct post *post, const char *name, const char *value)
{
    char line[RECEIVER_TEXT_MAX + 32];

    text_format(line, sizeof line, "%s: %s", name, value);
    struct curl_slist *longer = curl_slist_append(post->headers, line);
    if (longer)
        post->headers = longer;
    return longer != NULL;
}

/* An Alertmanager may be named by its root, as in Prometheus's config. */
static CURLcode set_url(CURL *handle, const struct receiver *receiver)
{
    struct bytes root = bytes_of_text(receiver->url);
    char url[RECEIVER_TEXT_MAX + sizeof ALERTMANAGER_PATH];

    if (receiver->format != FORMAT_ALERTMANAGER || bytes_contains(root, ALERTMANAGER_PATH))
        return curl_easy_setopt(handle, CURLOPT_URL, receiver->url);
    root.size -= bytes_ends_with(root, "/");
    snprintf(url, sizeof url, "%.*s" ALERTMANAGER_PATH, (int)root.size, receiver->url);
    return curl_easy_setopt(handle, CURLOPT_URL, url);
}

static bool configure(struct post *post, const struct receiver *receiver, const char *body)
{
    CURL *handle = post->handle;

    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, post->headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, ignore_response);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)TOTAL_S);
    return set_url(handle, receiver) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, body) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_PROXY, receiver->proxy) == CURLE_OK && /* "" ignores the environment. */
           (!receiver->ca_file[0] || curl_easy_setopt(handle, CURLOPT_CAINFO, receiver->ca_file) == CURLE_OK);
}

/* Copies `body`. `key`, if not NULL, lets the receiver tell a repeat. False when out of memory. */
static bool post_start(struct post *post, CURLM *multi, const struct receiver *receiver, const char *body,
                       const char *key, void *owner)
{
    post->handle = curl_easy_init();
    if (post->handle && add_header(post, "Content-Type", "application/json") &&
        add_header(post, "User-Agent", "jankctl/" JANKD_VERSION) &&
        (!key || add_header(post, "Idempotency-Key", key)) &&
        (!receiver->authorization[0] || add_header(post, "Authorization", receiver->authorization)) &&
        configure(post, receiver, body) && curl_easy_setopt(post->handle, CURLOPT_PRIVATE, owner) == CURLE_OK &&
        curl_multi_add_handle(multi, post->handle) == CURLM_OK)
        return true;
    post_cancel(post, multi);
    return false;
}

struct notifier *notifier_new(const struct receivers *receivers, struct bridge_store *store, struct moment now)
{
    struct notifier *notifier = calloc(1, sizeof *notifier);

    if (!notifier || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(notifier->multi = curl_multi_init())) {
        free(notifier);
        return NULL;
    }
    const int64_t stale = bridge_store_drop_queued_before(store, now.wall_ns - NOTIFIER_KEPT_S * NS_PER_S);
    if (stale > 0)
        log_warning("dropped %" PRId64 " notifications that had waited for over a week", stale);
    notifier->store = store;
    notifier->route_count = receivers->count;
    for (size_t i = 0; i < receivers->count; i++) {
        const char *name = receivers->all[i].name;

        notifier->routes[i] = (struct route){
            .receiver = &receivers->all[i],
            .queued = bridge_store_queue_length(store, name),
            .resume_ns =
                now.mono_ns + min_i64(max_i64(bridge_store_read_pause(store, name) - now.wall_ns, 0), PAUSE_MAX_NS),
            /* Not at once: what ended while the bridge was away must first be heard of. */
            .renew_ns = receivers->all[i].format == FORMAT_ALERTMANAGER ? now.mono_ns + LATE_NS : INT64_MAX,
        };
    }
    return notifier;
}

void notifier_free(struct notifier *notifier)
{
    if (!notifier)
        return;
    for (size_t i = 0; i < notifier->route_count; i++)
        post_cancel(&notifier->routes[i].post, notifier->multi);
    curl_multi_cleanup(notifier->multi);
    free(notifier);
}

static void count_removed(struct route *route, enum fate fate, int64_t count)
{
    route->queued -= count;
    route->fates[fate] += (uint64_t)count;
}

void notifier_send(struct notifier *notifier, const struct notification *notification, bool is_for_the_record,
                   int64_t wall_ns)
{
    for (struct route *route = notifier->routes; route < notifier->routes + notifier->route_count; route++) {
        const struct receiver *receiver = route->receiver;

        if (!receiver_wants(receiver, &notification->message.alert) ||
            (is_for_the_record && receiver->format == FORMAT_SLACK))
            continue;
        if (route->queued >= NOTIFIER_QUEUE_MAX) {
            if (route->fates[FATE_DROPPED] == 0)
                log_warning("%s: %d notifications are waiting, so the oldest go", receiver->name, NOTIFIER_QUEUE_MAX);
            count_removed(route, FATE_DROPPED, bridge_store_dequeue_oldest(notifier->store, receiver->name));
        }
        bridge_store_enqueue(notifier->store, receiver->name, notification, wall_ns);
        route->queued++;
    }
}

static bool next_queued(struct notifier *notifier, struct route *route)
{
    uint64_t damaged = 0;

    notifier->notification.row = route->sending_row;
    const bool is_found =
        bridge_store_next_queued(notifier->store, route->receiver->name, &notifier->notification, &damaged);
    route->sending_row = notifier->notification.row;
    if (damaged > 0)
        log_warning("%s: passed over %" PRIu64 " damaged notifications", route->receiver->name, damaged);
    return is_found;
}

/* Alertmanager would page for the start of an alert that has long ended; its end says all, unless it is an incident. */
static bool is_overtaken(struct notifier *notifier, int64_t wall_ns)
{
    const struct notification *notification = &notifier->notification;
    bool is_held = false;
    int64_t row = 0;

    return notification->message.alert.state == ALERT_FIRING && wall_ns - notification->changed_ns > LATE_NS &&
           !alert_rule_is(notification->message.alert.rule, IS_INCIDENT) &&
           !bridge_store_find_firing(notifier->store, &notification->message, &row, &is_held);
}

/* Notes a start. For an end that would come too soon after its start it is false, and the route waits. */
static bool keep_apart(struct route *route, const struct alert *alert, int64_t now_ns)
{
    const uint64_t id_hash = bytes_hash(bytes_of_text(alert->id));

    if (alert->state == ALERT_FIRING) {
        route->starts[route->start_count++ % STARTS_REMEMBERED] = (struct start){id_hash, now_ns + START_LEAD_NS};
        return true;
    }
    for (const struct start *start = route->starts; start < route->starts + STARTS_REMEMBERED; start++) {
        if (start->id_hash == id_hash && now_ns < start->may_end_ns) {
            route->resume_ns = start->may_end_ns;
            return false;
        }
    }
    return true;
}

static size_t write_changes(struct notifier *notifier, struct route *route, struct moment now, struct json *json)
{
    size_t count = 0;

    for (int64_t row = 0; count < ALERTMANAGER_BATCH && next_queued(notifier, route); row = route->sending_row) {
        if (is_overtaken(notifier, now.wall_ns))
            continue;
        if (!keep_apart(route, &notifier->notification.message.alert, now.mono_ns)) {
            route->sending_row = row;
            break;
        }
        body_for_alertmanager(&notifier->notification, now.wall_ns, json);
        count++;
    }
    return count;
}

static size_t write_renewals(struct notifier *notifier, struct route *route, struct moment now, struct json *json)
{
    struct firing firing = {.row = route->renewed_row};
    bool is_held = false;
    size_t count = 0;

    while (count < ALERTMANAGER_BATCH) {
        if (!bridge_store_next_firing(notifier->store, false, &firing)) {
            route->renew_ns = now.mono_ns + ALERTMANAGER_RENEW_NS;
            firing.row = 0;
            break;
        }
        if (bridge_store_read_firing(notifier->store, firing.row, &notifier->notification, &is_held) && !is_held &&
            receiver_wants(route->receiver, &notifier->notification.message.alert)) {
            body_for_alertmanager(&notifier->notification, now.wall_ns, json);
            count++;
        }
    }
    route->renewed_row = firing.row;
    return count;
}

/* False if there is nothing to say. */
static bool write_body(struct notifier *notifier, struct route *route, struct moment now, struct json *json)
{
    if (route->receiver->format == FORMAT_ALERTMANAGER) {
        json_open_array(json, NULL);
        const size_t count =
            route->queued > 0 ? write_changes(notifier, route, now, json) : write_renewals(notifier, route, now, json);
        json_close_array(json);
        return count > 0;
    }
    if (!next_queued(notifier, route))
        return false;
    (route->receiver->format == FORMAT_SLACK ? body_for_slack : body_for_webhook)(&notifier->notification, now.wall_ns,
                                                                                  json);
    return true;
}

static void start(struct notifier *notifier, struct route *route, struct moment now)
{
    const struct alert *alert = &notifier->notification.message.alert;
    char key[KEY_MAX];
    char *body = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&body, &size)};

    route->sending_row = 0;
    const bool has_news = json.out && write_body(notifier, route, now, &json);
    const bool is_written = json.out && fclose(json.out) == 0;
    text_format(key, sizeof key, "%s-%s", alert->id, alert_state_name(alert->state));
    if (is_written && !has_news) {
        if (route->sending_row > 0)
            count_removed(route, FATE_DROPPED,
                          bridge_store_dequeue(notifier->store, route->receiver->name, route->sending_row));
        route->queued = bridge_store_queue_length(notifier->store, route->receiver->name);
    } else if (!is_written || !post_start(&route->post, notifier->multi, route->receiver, body,
                                          route->receiver->format == FORMAT_WEBHOOK ? key : NULL, route)) {
        route->failures++;
        route->resume_ns = now.mono_ns + RETRY_FIRST_NS;
    }
    free(body);
}

/* The wait is drawn from the upper half of the back-off, so that bridges do not return all at once. */
static void back_off(struct notifier *notifier, struct route *route, const char *why, int64_t retry_after_ns,
                     struct moment now)
{
    route->failures++;
    route->retry_ns = min_i64(max_i64(2 * route->retry_ns, RETRY_FIRST_NS), RETRY_MAX_NS);
    const int64_t half_ns = route->retry_ns / 2;
    route->resume_ns = now.mono_ns + max_i64(half_ns + (int64_t)(random_id() % (uint64_t)half_ns), retry_after_ns);
    if (retry_after_ns > 0)
        bridge_store_save_pause(notifier->store, route->receiver->name, now.wall_ns + retry_after_ns);
    if (route->receiver->format == FORMAT_ALERTMANAGER) /* It may come back knowing nothing. */
        route->renew_ns = route->renewed_row = 0;
    if (strcmp(route->trouble, why) != 0)
        log_warning("%s: %s; trying again", route->receiver->name, why);
    text_copy(route->trouble, sizeof route->trouble, why);
}

static void finish(struct notifier *notifier, struct route *route, CURLcode code, struct moment now)
{
    const char *name = route->receiver->name;
    char why[STATUS_TEXT_MAX]; /* Without the URL. */
    curl_off_t retry_after_s = 0;
    long status = 0;

    curl_easy_getinfo(route->post.handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(route->post.handle, CURLINFO_RETRY_AFTER, &retry_after_s);
    post_cancel(&route->post, notifier->multi);
    if (status >= 200)
        text_format(why, sizeof why, "HTTP status %ld", status);
    else
        text_copy(why, sizeof why, curl_easy_strerror(code));

    /* The receiver will never take this body. Any other refusal, such as 401 or 404, may be put right. */
    const bool is_rejected = status == 400 || status == 413 || status == 422;
    if (!is_rejected && (status < 200 || status >= 300)) {
        back_off(notifier, route, why, min_i64(max_i64(retry_after_s, 0), PAUSE_MAX_NS / NS_PER_S) * NS_PER_S, now);
        return;
    }
    if (is_rejected)
        log_warning("%s: %s; that notification is given up", name, why);
    else if (route->trouble[0])
        log_info("%s: delivering again", name);
    route->trouble[0] = '\0';
    route->retry_ns = 0;
    if (route->sending_row > 0)
        count_removed(route, is_rejected ? FATE_REJECTED : FATE_DELIVERED,
                      bridge_store_dequeue(notifier->store, name, route->sending_row));
}

/* Returns how many requests are still under way. */
static int advance(struct notifier *notifier, struct moment now)
{
    int running = 0;
    int left = 0;

    curl_multi_perform(notifier->multi, &running);
    for (const CURLMsg *done; (done = curl_multi_info_read(notifier->multi, &left));) {
        char *route = NULL;

        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &route);
        finish(notifier, (struct route *)route, done->data.result, now);
    }
    return running;
}

static int64_t due_ns(const struct route *route)
{
    return route->post.handle ? INT64_MAX : max_i64(route->resume_ns, route->queued > 0 ? 0 : route->renew_ns);
}

int64_t notifier_turn(struct notifier *notifier, struct moment now)
{
    int64_t next_ns = INT64_MAX;

    advance(notifier, now);
    for (struct route *route = notifier->routes; route < notifier->routes + notifier->route_count; route++) {
        if (due_ns(route) <= now.mono_ns)
            start(notifier, route, now);
        next_ns = min_i64(next_ns, due_ns(route));
    }
    return next_ns;
}

unsigned notifier_wait(struct notifier *notifier, const int fds[NOTIFIER_WAIT_FDS], int64_t wait_ns)
{
    struct curl_waitfd waits[NOTIFIER_WAIT_FDS];
    unsigned readable = 0;

    for (size_t i = 0; i < NOTIFIER_WAIT_FDS; i++)
        waits[i] = (struct curl_waitfd){.fd = fds[i], .events = CURL_WAIT_POLLIN};
    curl_multi_poll(notifier->multi, waits, NOTIFIER_WAIT_FDS, (int)((max_i64(wait_ns, 0) + NS_PER_MS - 1) / NS_PER_MS),
                    NULL);
    for (size_t i = 0; i < NOTIFIER_WAIT_FDS; i++)
        readable |= waits[i].revents ? 1U << i : 0;
    return readable;
}

void notifier_drain(struct notifier *notifier)
{
    const int64_t deadline_ns = clock_mono_ns() + DRAIN_NS;

    while (advance(notifier, (struct moment){clock_mono_ns(), clock_wall_ns()}) > 0 && clock_mono_ns() < deadline_ns)
        curl_multi_poll(notifier->multi, NULL, 0, 100, NULL);
}

static struct labels *labels_of(const struct route *route, struct labels *labels)
{
    labels->size = 0;
    labels_add(labels, "receiver", route->receiver->name);
    return labels;
}

void notifier_write_metrics(struct notifier *notifier, int64_t wall_ns, struct exposition *out)
{
    static const char *const fate_names[FATE_COUNT] = {"delivered", "rejected", "dropped"};
    const struct route *end = notifier->routes + notifier->route_count;
    struct labels labels;

    exposition_family(out, "jankd_bridge_notifications_total", "counter", "Notifications that left the queue.");
    for (const struct route *route = notifier->routes; route < end; route++) {
        for (size_t i = 0; i < FATE_COUNT; i++) {
            labels_add(labels_of(route, &labels), "outcome", fate_names[i]);
            exposition_count(out, &labels, route->fates[i]);
        }
    }
    exposition_family(out, "jankd_bridge_request_failures_total", "counter", "Requests that will be tried again.");
    for (const struct route *route = notifier->routes; route < end; route++)
        exposition_count(out, labels_of(route, &labels), route->failures);
    exposition_family(out, "jankd_bridge_notifications_queued", "gauge", "Notifications that wait.");
    for (const struct route *route = notifier->routes; route < end; route++)
        exposition_integer(out, labels_of(route, &labels), route->queued);
    exposition_family(out, "jankd_bridge_notifications_oldest_seconds", "gauge", "How long the first has waited.");
    for (const struct route *route = notifier->routes; route < end; route++)
        exposition_seconds(
            out, labels_of(route, &labels),
            known_difference(wall_ns, bridge_store_queued_since_ns(notifier->store, route->receiver->name)));
}
