#include "transport/mqtt/uplink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wire.h"
#include "transport/codec/codec.h"
#include "transport/random.h"
#include "transport/store/kept.h"

enum {
    SUMMARIES_IN_FLIGHT = MQTT_WINDOW - 4, /* A backlog leaves room for what is urgent. */
    REPLIES_IN_FLIGHT = 2,
    EVENTS_PER_TURN = 4096,
    INCOMING_QUEUE_MAX = 512 * 1024,
    OWN_RUNS_MAX = 12,
    QUERY_MESSAGES = 2, /* The field of Query that the uplink answers itself. */
};

#define STATUS_REFRESH_NS (30 * NS_PER_S)
#define STATUS_SPACING_NS NS_PER_S
#define REFUSAL_LOG_SPACING_NS (300 * NS_PER_S)
#define COMMIT_RETRY_NS (2 * NS_PER_S)
#define NAMESAKE_REMEMBERED_NS (120 * NS_PER_S)
#define KEPT_RUNS "runs"
#define KEPT_CLIENT_SECRET "client_secret"

/* Notices another jankd that uses this rack's name, by its status.
 * Run ids tell them apart, even on hosts cloned from one image. */
struct namesake_watch {
    char own_runs[OWN_RUNS_MAX * STATUS_WORD_MAX]; /* A broker that crashed may bring back an earlier run's status. */
    bool has_published;                            /* Until then, a strange status may be a predecessor's. */
    int64_t complain_until_ns;
    char complaint[STATUS_TEXT_MAX];
};

struct uplink {
    char rack[RACK_NAME_MAX];
    char broker_url[STATUS_TEXT_MAX];
    struct rack_status identity; /* The will, and the start of every other status. */
    int64_t started_ns;
    int64_t worker_restarts;
    struct namesake_watch namesake;

    struct outbox *outbox;
    struct send_queue *send_queue;
    struct phone_states *phones;
    struct replies *replies;
    struct uplink_listener listener;
    struct mqtt *mqtt;
    struct buffer payload;

    int64_t processed_ns;
    bool has_news;      /* Something may be ready to publish. */
    uint64_t news_seen; /* Of the parts, at the last turn. */
    int64_t commit_resume_ns;

    struct outgoing outgoing[MQTT_WINDOW]; /* By ticket. */
    unsigned in_flight[TOPIC_KIND_COUNT];
    size_t reply_max;

    bool is_stopping;
    bool said_goodbye;
    uint64_t status_digest; /* Of what matters in the status that was last published. */
    int64_t status_due_ns;
    struct back_off status_back_off;

    struct buffer report;
    bool report_is_new;
    struct back_off report_back_off;

    char store_problem[STATUS_TEXT_MAX];
    char agents_problem[STATUS_TEXT_MAX];
    char link_problem[STATUS_TEXT_MAX];
    char refusal[STATUS_TEXT_MAX];
    int64_t refusal_logged_ns;
};

static const char *problem(const struct uplink *uplink)
{
    if (uplink->store_problem[0])
        return uplink->store_problem;
    if (uplink->agents_problem[0])
        return uplink->agents_problem;
    if (clock_mono_ns() < uplink->namesake.complain_until_ns)
        return uplink->namesake.complaint;
    if (!mqtt_is_up(uplink->mqtt))
        return uplink->link_problem;
    const bool is_refused = send_queue_is_refused(uplink->send_queue) || phone_states_are_refused(uplink->phones) ||
                            uplink->status_back_off.wait_ns > 0 || uplink->report_back_off.wait_ns > 0;
    return is_refused ? uplink->refusal : "";
}

bool uplink_status(struct uplink *uplink, struct rack_status *status)
{
    *status = uplink->identity;
    status->online = !uplink->is_stopping;
    text_copy(status->reason, sizeof status->reason, uplink->is_stopping ? "stopped" : "");
    text_copy(status->problem, sizeof status->problem, problem(uplink));
    status->uptime_ns = clock_mono_ns() - uplink->started_ns;
    status->worker_restarts = uplink->worker_restarts;
    phone_states_describe(uplink->phones, status);
    outbox_describe(uplink->outbox, clock_wall_ns(), status);
    if (!send_queue_is_refused(uplink->send_queue)) /* What is in flight will have arrived before this status does. */
        status->outbox_unsent -=
            min_i64(status->outbox_unsent, uplink->in_flight[TOPIC_SUMMARY] + uplink->in_flight[TOPIC_ALERT]);
    if (status->outbox_unsent == 0)
        status->outbox_oldest_ns = UNKNOWN;
    return mqtt_is_up(uplink->mqtt);
}

/* Leaves out the figures that change all the time, which wait for the next refresh. */
static uint64_t digest_of(struct rack_status status, struct buffer *scratch)
{
    status.uptime_ns = status.outbox_oldest_ns = status.outbox_bytes = UNKNOWN;
    status.outbox_unsent = status.outbox_unsent > 0;
    status_encode(&status, scratch);
    const uint64_t digest = bytes_hash(buffer_bytes(scratch));
    buffer_clear(scratch);
    return digest;
}

static void publish(struct uplink *uplink, struct outgoing *outgoing, int64_t now_ns)
{
    const bool retained =
        outgoing->kind == TOPIC_STATUS || outgoing->kind == TOPIC_STATE || outgoing->kind == TOPIC_REPORTED;
    const int ticket = mqtt_publish(uplink->mqtt, topic_name(outgoing->kind, uplink->rack, outgoing->leaf).text,
                                    buffer_bytes(&uplink->payload), retained, now_ns);

    outgoing->store_id = outbox_store_id(uplink->outbox);
    uplink->outgoing[ticket] = *outgoing;
    uplink->in_flight[outgoing->kind]++;
}

static void publish_status(struct uplink *uplink, int64_t now_ns)
{
    struct rack_status status;

    if (mqtt_room(uplink->mqtt) == 0 || uplink->in_flight[TOPIC_STATUS] > 0 ||
        uplink->status_back_off.resume_ns > now_ns)
        return;
    buffer_clear(&uplink->payload);
    uplink_status(uplink, &status);
    const uint64_t digest = digest_of(status, &uplink->payload);
    if (digest == uplink->status_digest && uplink->status_due_ns > now_ns)
        return;
    if (uplink->listener.measure)
        status.use = uplink->listener.measure(uplink->listener.context);
    stamp_encode(&(struct stamp){outbox_store_id(uplink->outbox), 0, clock_wall_ns(), clock_is_synchronised()},
                 &uplink->payload);
    status_encode(&status, &uplink->payload);
    publish(uplink, &(struct outgoing){.kind = TOPIC_STATUS, .is_goodbye = uplink->is_stopping}, now_ns);
    uplink->status_digest = digest;
    uplink->status_due_ns = now_ns + STATUS_REFRESH_NS;
    uplink->status_back_off.resume_ns = uplink->is_stopping ? 0 : now_ns + STATUS_SPACING_NS;
}

static void take_status_outcome(struct uplink *uplink, const struct outgoing *outgoing,
                                const struct mqtt_event *outcome, int64_t now_ns)
{
    uplink->namesake.has_published |= outcome->type == MQTT_ACCEPTED;
    uplink->said_goodbye = outcome->type == MQTT_ACCEPTED && outgoing->is_goodbye;
    if (outcome->type == MQTT_ACCEPTED) {
        uplink->status_back_off.wait_ns = 0; /* The spacing of statuses stays. */
    } else {
        uplink->status_due_ns = 0;
        back_off_note(&uplink->status_back_off, outcome, now_ns);
    }
}

static void publish_report(struct uplink *uplink, int64_t now_ns)
{
    if (!uplink->report_is_new || uplink->report.size == 0 || mqtt_room(uplink->mqtt) == 0 ||
        uplink->in_flight[TOPIC_REPORTED] > 0 || uplink->report_back_off.resume_ns > now_ns)
        return;
    buffer_clear(&uplink->payload);
    buffer_append(&uplink->payload, uplink->report.data, uplink->report.size);
    publish(uplink, &(struct outgoing){.kind = TOPIC_REPORTED}, now_ns);
    uplink->report_is_new = false;
}

static bool next_outgoing(struct uplink *uplink, int64_t now_ns, struct outgoing *outgoing)
{
    struct buffer *payload = &uplink->payload;
    const bool may_reply = uplink->in_flight[TOPIC_REPLY] < REPLIES_IN_FLIGHT;
    const size_t reply_max =
        min_size(REPLY_BYTES, mqtt_payload_max(uplink->mqtt, topic_name(TOPIC_REPLY, uplink->rack, NULL).text));

    buffer_clear(payload);
    if (send_queue_next(uplink->send_queue, TOPIC_ALERT, now_ns, outgoing, payload) ||
        phone_states_next(uplink->phones, now_ns, uplink->in_flight[TOPIC_SUMMARY] > 0, outgoing, payload))
        return true;
    if (may_reply && replies_next(uplink->replies, min_size(reply_max, uplink->reply_max), outgoing, payload))
        return true;
    if (uplink->in_flight[TOPIC_SUMMARY] < SUMMARIES_IN_FLIGHT &&
        send_queue_next(uplink->send_queue, TOPIC_SUMMARY, now_ns, outgoing, payload))
        return true;
    return may_reply && replies_next_bulk(uplink->replies, outgoing, payload);
}

static void note_refusal(struct uplink *uplink, const struct outgoing *outgoing, const char *reason, int64_t now_ns)
{
    text_format(uplink->refusal, sizeof uplink->refusal, "the broker refused %s: %s",
                topic_name(outgoing->kind, uplink->rack, outgoing->leaf).text, reason);
    outbox_count_loss(uplink->outbox, LOSS_PUBLISHES_REFUSED, 1);
    if (uplink->refusal_logged_ns == 0 || now_ns - uplink->refusal_logged_ns >= REFUSAL_LOG_SPACING_NS) {
        log_warning("%s; it will be tried again", uplink->refusal);
        uplink->refusal_logged_ns = now_ns;
    }
}

static void take_outcome(struct uplink *uplink, const struct mqtt_event *outcome, int64_t now_ns)
{
    const struct outgoing *outgoing = &uplink->outgoing[outcome->ticket];

    uplink->in_flight[outgoing->kind]--;
    if (outcome->type == MQTT_REFUSED)
        note_refusal(uplink, outgoing, outcome->text, now_ns);
    if (outgoing->kind == TOPIC_STATUS) {
        take_status_outcome(uplink, outgoing, outcome, now_ns);
    } else if (outgoing->kind == TOPIC_REPORTED) {
        uplink->report_is_new |= outcome->type != MQTT_ACCEPTED;
        back_off_note(&uplink->report_back_off, outcome, now_ns);
    } else if (outgoing->kind == TOPIC_STATE) {
        phone_states_take_outcome(uplink->phones, outgoing, outcome, now_ns);
    } else if (outgoing->kind == TOPIC_REPLY) {
        if (outcome->reason == MQTT_REASON_TOO_LARGE) /* A limit that the broker did not announce. */
            uplink->reply_max /= 4;
    } else {
        send_queue_take_outcome(uplink->send_queue, outgoing, outcome, now_ns);
    }
}

static void take_up(struct uplink *uplink)
{
    log_info("%s %s", broker_is_local(uplink->broker_url) ? "no broker; jankctl reaches this rack at" : "connected to",
             uplink->broker_url);
    uplink->link_problem[0] = '\0';
    uplink->status_due_ns = uplink->status_back_off.resume_ns = uplink->refusal_logged_ns = 0;
    uplink->reply_max = REPLY_BYTES;
    uplink->report_is_new = true;
    uplink->report_back_off.resume_ns = 0;
    phone_states_publish_again(uplink->phones);
    send_queue_retry_now(uplink->send_queue);
}

/* The rack's own status comes back to it. If that was cleared, or a dead run's will has replaced it, it is published
 * again. */
static void take_status(struct uplink *uplink, struct bytes payload, int64_t now_ns)
{
    struct namesake_watch *watch = &uplink->namesake;
    struct rack_status other;
    struct error ignored;
    const bool is_read = payload.size > 0 && status_decode(payload, &other, &ignored) == 0;

    if (payload.size == 0 || (is_read && !other.online && !uplink->is_stopping))
        uplink->status_due_ns = 0;
    if (!watch->has_published || !is_read || !other.online || strstr(watch->own_runs, other.run_id))
        return;
    text_format(watch->complaint, sizeof watch->complaint,
                "two racks are named %s: the other is on host %s (run %s). Change [agent] rack on one of them",
                uplink->rack, other.host, other.run_id);
    if (now_ns >= watch->complain_until_ns) {
        log_error("%s", watch->complaint);
        outbox_count_loss(uplink->outbox, LOSS_NAME_CONFLICTS, 1);
    }
    watch->complain_until_ns = now_ns + NAMESAKE_REMEMBERED_NS;
}

static void take_message(struct uplink *uplink, const struct mqtt_event *event, int64_t now_ns)
{
    struct wire_field field;
    struct topic topic;

    if (!topic_parse(event->topic, &topic) || (topic.kind == TOPIC_QUERY && event->retained))
        return;
    if (topic.kind == TOPIC_STATUS)
        take_status(uplink, event->payload, now_ns);
    else if (topic.kind == TOPIC_QUERY && wire_find(event->payload, QUERY_MESSAGES, &field))
        replies_take_query(uplink->replies, event->payload);
    else if (uplink->listener.take)
        uplink->listener.take(uplink->listener.context, &topic, event->payload, event->retained);
}

static void take_event(struct uplink *uplink, const struct mqtt_event *event, int64_t now_ns)
{
    switch (event->type) {
    case MQTT_UP:
        take_up(uplink);
        break;
    case MQTT_DOWN:
        if (strcmp(uplink->link_problem, event->text) != 0)
            log_warning("%s: %s; messages wait in the store", uplink->broker_url, event->text);
        text_copy(uplink->link_problem, sizeof uplink->link_problem, event->text);
        replies_drop(uplink->replies, false);
        break;
    case MQTT_MESSAGE:
        take_message(uplink, event, now_ns);
        break;
    case MQTT_OVERRUN:
        outbox_count_loss(uplink->outbox, LOSS_QUERIES_DROPPED, event->count);
        break;
    default:
        take_outcome(uplink, event, now_ns);
    }
}

static void note_unsent(void *context, const char *device, enum topic_kind kind, uint64_t seq)
{
    struct uplink *uplink = context;

    send_queue_note_unsent(uplink->send_queue, device, kind, seq);
    phone_states_note_message(uplink->phones, device, kind);
}

static void commit(struct uplink *uplink)
{
    const uint64_t store_id = outbox_store_id(uplink->outbox);
    const uint64_t repairs = outbox_repairs(uplink->outbox);
    struct error err = {""};
    const bool failed = outbox_commit(uplink->outbox, (struct outbox_observer){note_unsent, uplink}, &err) < 0;

    if (failed && !uplink->store_problem[0])
        log_error("messages cannot be stored, and wait in memory: %s", err.message);
    else if (!failed && uplink->store_problem[0])
        log_info("messages can be stored again");
    text_copy(uplink->store_problem, sizeof uplink->store_problem, failed ? err.message : "");
    uplink->commit_resume_ns = failed ? clock_mono_ns() + COMMIT_RETRY_NS : 0;
    uplink->has_news = true;
    if (outbox_store_id(uplink->outbox) != store_id)
        send_queue_reset(uplink->send_queue);
    if (outbox_repairs(uplink->outbox) != repairs)
        phone_states_keep_again(uplink->phones);
}

static uint64_t news_of_parts(const struct uplink *uplink)
{
    return outbox_news(uplink->outbox) + phone_states_news(uplink->phones) + replies_news(uplink->replies);
}

static int64_t commit_deadline_ns(const struct uplink *uplink)
{
    return max_i64(outbox_commit_due_ns(uplink->outbox), uplink->commit_resume_ns);
}

void uplink_process(struct uplink *uplink)
{
    const int64_t now_ns = clock_mono_ns();
    struct mqtt_event event;
    struct outgoing outgoing;
    unsigned events = 0;

    while (events < EVENTS_PER_TURN && mqtt_next(uplink->mqtt, now_ns, &event)) {
        take_event(uplink, &event, now_ns);
        events++;
    }
    if (commit_deadline_ns(uplink) <= clock_mono_ns()) /* So that a config is stored before it is reported. */
        commit(uplink);
    publish_report(uplink, now_ns);
    if (uplink->status_due_ns <= now_ns) /* On a new connection it goes before a backlog can fill the window. */
        publish_status(uplink, now_ns);
    while (!uplink->is_stopping && mqtt_room(uplink->mqtt) > 0 && next_outgoing(uplink, now_ns, &outgoing))
        publish(uplink, &outgoing, now_ns);
    publish_status(uplink, now_ns);
    uplink->processed_ns = now_ns;
    uplink->news_seen = news_of_parts(uplink);
    uplink->has_news = events == EVENTS_PER_TURN; /* A flood of queries must not keep the loop from the phones. */
}

int uplink_fd(const struct uplink *uplink)
{
    return mqtt_fd(uplink->mqtt);
}

/* What was already due at the last turn waits for room or for a connection, and the descriptor announces both. */
int64_t uplink_deadline_ns(const struct uplink *uplink)
{
    const int64_t last_ns = uplink->processed_ns;
    const int64_t status_ns =
        uplink->status_back_off.resume_ns > last_ns ? uplink->status_back_off.resume_ns : uplink->status_due_ns;
    int64_t deadline_ns = min_i64(mqtt_deadline_ns(uplink->mqtt), commit_deadline_ns(uplink));

    if (uplink->has_news || uplink->news_seen != news_of_parts(uplink))
        return 1;
    if (status_ns > last_ns)
        deadline_ns = min_i64(deadline_ns, status_ns);
    if (uplink->report_back_off.resume_ns > last_ns)
        deadline_ns = min_i64(deadline_ns, uplink->report_back_off.resume_ns);
    deadline_ns = min_i64(deadline_ns, send_queue_deadline_ns(uplink->send_queue, last_ns));
    return max_i64(min_i64(deadline_ns, phone_states_deadline_ns(uplink->phones, last_ns)), 1);
}

static void learn_identity(struct rack_status *identity)
{
    char host[256] = "";

    rack_status_init(identity);
    gethostname(host, sizeof host - 1);
    text_copy(identity->host, sizeof identity->host, host);
    text_copy(identity->version, sizeof identity->version, JANKD_VERSION);
    text_copy(identity->reason, sizeof identity->reason, "connection_lost");
    text_format(identity->run_id, sizeof identity->run_id, "%016" PRIx64, random_id());
}

/* The client id is the same in every run, so that the broker ends a dead run's connection, and sends its will, before
 * the new run says that the rack is online. Whoever knew it could throw the rack out likewise, so it holds a secret. */
static int open_mqtt(struct uplink *uplink, const struct broker_access *access, int64_t secret, struct error *err)
{
    const struct topic_text status = topic_name(TOPIC_STATUS, uplink->rack, NULL);
    const struct topic_text query = topic_name(TOPIC_QUERY, uplink->rack, NULL);
    const struct topic_text command = topic_name(TOPIC_COMMAND, uplink->rack, NULL);
    const struct topic_text fleet_config = topic_name(TOPIC_DESIRED, FLEET, NULL);
    const struct topic_text rack_config = topic_name(TOPIC_DESIRED, uplink->rack, NULL);
    char client_id[RACK_NAME_MAX + 32];

    text_format(client_id, sizeof client_id, "jankd-%s-%016" PRIx64, uplink->rack, (uint64_t)secret);
    status_encode(&uplink->identity, &uplink->payload);
    const struct mqtt_settings settings = {
        .url = uplink->broker_url,
        .access = access,
        .client_id = client_id,
        .will_topic = status.text,
        .will = buffer_bytes(&uplink->payload),
        .filters = {status.text, fleet_config.text, rack_config.text, query.text, command.text},
        .is_rack = true,
        .keeps_retain_flag = true,
        .packet_max = INCOMING_PACKET_MAX,
        .queue_max = INCOMING_QUEUE_MAX,
    };
    return mqtt_open(&settings, &uplink->mqtt, err);
}

static int open_parts(struct uplink *uplink, const struct broker_access *access, struct error *err)
{
    uplink->send_queue = send_queue_new(uplink->outbox);
    uplink->phones = phone_states_new(uplink->outbox);
    uplink->replies = replies_new(uplink->outbox, uplink->send_queue);
    if (!uplink->send_queue || !uplink->phones || !uplink->replies)
        return error_set(err, -ENOMEM, "out of memory");
    const struct kept kept = {uplink->outbox, THE_RACK};
    const struct bytes earlier = kept_get(kept, KEPT_RUNS);

    text_format(uplink->namesake.own_runs, sizeof uplink->namesake.own_runs, "%s %.*s", uplink->identity.run_id,
                (int)earlier.size, earlier.size > 0 ? (const char *)earlier.data : "");
    kept_put(kept, KEPT_RUNS, bytes_of_text(uplink->namesake.own_runs));
    int64_t secret = kept_get_integer(kept, KEPT_CLIENT_SECRET);
    if (!is_known(secret))
        kept_put_integer(kept, KEPT_CLIENT_SECRET, secret = (int64_t)(random_id() >> 1));
    commit(uplink);
    return open_mqtt(uplink, access, secret, err);
}

static void free_parts(struct uplink *uplink)
{
    replies_free(uplink->replies);
    phone_states_free(uplink->phones);
    send_queue_free(uplink->send_queue);
    buffer_done(&uplink->payload);
    buffer_done(&uplink->report);
    free(uplink);
}

int uplink_open(const struct uplink_settings *settings, struct uplink **opened, struct error *err)
{
    struct uplink *uplink = calloc(1, sizeof *uplink);

    if (!uplink)
        return error_set(err, -ENOMEM, "out of memory");
    text_copy(uplink->rack, sizeof uplink->rack, settings->rack);
    text_copy(uplink->broker_url, sizeof uplink->broker_url, settings->broker_url);
    uplink->outbox = settings->outbox;
    learn_identity(&uplink->identity);
    uplink->started_ns = clock_mono_ns();
    uplink->report.limit = MESSAGE_MAX;
    uplink->payload.limit = MESSAGE_MAX + REPLY_BYTES;
    const int result = open_parts(uplink, settings->access, err);
    if (result < 0) {
        free_parts(uplink);
        return result;
    }
    *opened = uplink;
    return 0;
}

/* Sends until nothing is in flight. What the broker refuses does not hold this up, as it waits outside the window. */
static void drain(struct uplink *uplink, int64_t deadline_ns)
{
    if (mqtt_is_up(uplink->mqtt))
        uplink_process(uplink);
    while (mqtt_is_up(uplink->mqtt) && mqtt_in_flight(uplink->mqtt) > 0 && clock_mono_ns() < deadline_ns) {
        mqtt_wait(uplink->mqtt, deadline_ns);
        uplink_process(uplink);
    }
}

void uplink_close(struct uplink *uplink, int64_t wait_ns)
{
    const int64_t deadline_ns = clock_mono_ns() + wait_ns;

    if (!uplink)
        return;
    uplink->listener = (struct uplink_listener){0};
    replies_drop(uplink->replies, true);
    commit(uplink);
    phone_states_stop(uplink->phones);
    drain(uplink, deadline_ns - wait_ns / 4);
    uplink->is_stopping = true;
    uplink->status_due_ns = uplink->status_back_off.resume_ns = 0;
    drain(uplink, deadline_ns - wait_ns / 16);
    mqtt_close(uplink->mqtt, uplink->said_goodbye, min_i64(deadline_ns - clock_mono_ns(), 200 * NS_PER_MS));
    commit(uplink);
    free_parts(uplink);
}

void uplink_listen(struct uplink *uplink, struct uplink_listener listener)
{
    uplink->listener = listener;
}

void uplink_set_report(struct uplink *uplink, struct bytes report)
{
    buffer_clear(&uplink->report);
    buffer_append(&uplink->report, report.data, report.size);
    uplink->report_is_new = uplink->has_news = true;
}

void uplink_set_labels(struct uplink *uplink, const struct label_set *labels)
{
    uplink->identity.labels = *labels;
    uplink->has_news = true;
}

void uplink_set_problem(struct uplink *uplink, const char *text)
{
    uplink->has_news |= !text[0] != !uplink->agents_problem[0];
    text_copy(uplink->agents_problem, sizeof uplink->agents_problem, text);
}

void uplink_set_worker_restarts(struct uplink *uplink, int64_t count)
{
    uplink->has_news |= count != uplink->worker_restarts;
    uplink->worker_restarts = count;
}

struct phone_states *uplink_phone_states(const struct uplink *uplink)
{
    return uplink->phones;
}

struct replies *uplink_replies(const struct uplink *uplink)
{
    return uplink->replies;
}
