/* The uplink's turn in the event loop: broker events in, commits, and publishes out in order of urgency. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wire.h"
#include "transport/codec/codec.h"
#include "transport/rack/uplink_private.h"

enum {
    SUMMARIES_IN_FLIGHT = MQTT_WINDOW - 4, /* A backlog leaves room for what is urgent. */
    REPLIES_IN_FLIGHT = 2,
    EVENTS_PER_TURN = 4096,
    QUERY_MESSAGES = 2, /* The field of Query that the uplink answers itself. */
};

#define STATUS_REFRESH_NS (30 * NS_PER_S)
#define STATUS_SPACING_NS NS_PER_S
#define REFUSAL_LOG_SPACING_NS (300 * NS_PER_S)

static const char *problem(const struct uplink *uplink)
{
    const char *rival = rival_watch_complaint(&uplink->rival, clock_mono_ns());

    if (uplink->store_problem[0] || rival[0])
        return uplink->store_problem[0] ? uplink->store_problem : rival;
    if (!mqtt_is_up(uplink->mqtt))
        return uplink->link_problem;
    const bool is_refused = sender_is_refused(uplink->sender) || phones_are_refused(uplink->phones) ||
                            uplink->status_wait_ns > 0 || uplink->report_wait_ns > 0;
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
    phones_describe(uplink->phones, status);
    outbox_describe(uplink->outbox, clock_wall_ns(), status);
    if (!sender_is_refused(uplink->sender)) /* What is in flight will have arrived before this status does. */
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

static void publish(struct uplink *uplink, struct letter *letter, int64_t now_ns)
{
    const bool retained = letter->kind == TOPIC_STATUS || letter->kind == TOPIC_STATE || letter->kind == TOPIC_REPORTED;
    const int ticket = mqtt_publish(uplink->mqtt, topic_name(letter->kind, uplink->rack, letter->leaf).text,
                                    buffer_bytes(&uplink->payload), retained, now_ns);

    letter->store_id = outbox_store_id(uplink->outbox);
    uplink->letters[ticket] = *letter;
    uplink->in_flight[letter->kind]++;
}

static void publish_status(struct uplink *uplink, int64_t now_ns)
{
    struct rack_status status;

    if (mqtt_room(uplink->mqtt) == 0 || uplink->in_flight[TOPIC_STATUS] > 0 || uplink->status_resume_ns > now_ns)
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
    publish(uplink, &(struct letter){.kind = TOPIC_STATUS, .is_goodbye = uplink->is_stopping}, now_ns);
    uplink->status_digest = digest;
    uplink->status_due_ns = now_ns + STATUS_REFRESH_NS;
    uplink->status_resume_ns = uplink->is_stopping ? 0 : now_ns + STATUS_SPACING_NS;
}

static void take_status_outcome(struct uplink *uplink, const struct letter *letter, const struct mqtt_event *outcome,
                                int64_t now_ns)
{
    uplink->rival.has_published |= outcome->type == MQTT_ACCEPTED;
    uplink->said_goodbye = outcome->type == MQTT_ACCEPTED && letter->is_goodbye;
    uplink->status_wait_ns = outcome->type == MQTT_REFUSED ? longer_wait_ns(uplink->status_wait_ns) : 0;
    if (outcome->type != MQTT_ACCEPTED) {
        uplink->status_due_ns = 0;
        uplink->status_resume_ns = now_ns + uplink->status_wait_ns;
    }
}

static void publish_report(struct uplink *uplink, int64_t now_ns)
{
    if (!uplink->report_is_new || uplink->report.size == 0 || mqtt_room(uplink->mqtt) == 0 ||
        uplink->in_flight[TOPIC_REPORTED] > 0 || uplink->report_resume_ns > now_ns)
        return;
    buffer_clear(&uplink->payload);
    buffer_append(&uplink->payload, uplink->report.data, uplink->report.size);
    publish(uplink, &(struct letter){.kind = TOPIC_REPORTED}, now_ns);
    uplink->report_is_new = false;
}

static void take_report_outcome(struct uplink *uplink, const struct mqtt_event *outcome, int64_t now_ns)
{
    uplink->report_is_new |= outcome->type != MQTT_ACCEPTED;
    uplink->report_wait_ns = outcome->type == MQTT_REFUSED ? longer_wait_ns(uplink->report_wait_ns) : 0;
    uplink->report_resume_ns = now_ns + uplink->report_wait_ns;
}

static bool next_letter(struct uplink *uplink, int64_t now_ns, struct letter *letter)
{
    struct buffer *payload = &uplink->payload;
    const bool may_reply = uplink->in_flight[TOPIC_REPLY] < REPLIES_IN_FLIGHT;
    const size_t reply_max =
        min_size(REPLY_BYTES, mqtt_payload_max(uplink->mqtt, topic_name(TOPIC_REPLY, uplink->rack, NULL).text));

    buffer_clear(payload);
    if (sender_next(uplink->sender, TOPIC_ALERT, now_ns, letter, payload) ||
        phones_next(uplink->phones, now_ns, letter, payload))
        return true;
    if (may_reply && (replies_next(&uplink->replies, letter, payload) ||
                      answers_next(uplink->answers, min_size(reply_max, uplink->reply_max), letter, payload)))
        return true;
    if (uplink->in_flight[TOPIC_SUMMARY] < SUMMARIES_IN_FLIGHT &&
        sender_next(uplink->sender, TOPIC_SUMMARY, now_ns, letter, payload))
        return true;
    return may_reply && replies_next(&uplink->bulk_replies, letter, payload);
}

static void note_refusal(struct uplink *uplink, const struct letter *letter, const char *reason, int64_t now_ns)
{
    text_format(uplink->refusal, sizeof uplink->refusal, "the broker refused %s: %s",
                topic_name(letter->kind, uplink->rack, letter->leaf).text, reason);
    outbox_count_loss(uplink->outbox, LOSS_PUBLISHES_REFUSED, 1);
    if (uplink->refusal_logged_ns == 0 || now_ns - uplink->refusal_logged_ns >= REFUSAL_LOG_SPACING_NS) {
        log_warning("%s; it will be tried again", uplink->refusal);
        uplink->refusal_logged_ns = now_ns;
    }
}

static void take_outcome(struct uplink *uplink, const struct mqtt_event *outcome, int64_t now_ns)
{
    const struct letter *letter = &uplink->letters[outcome->ticket];

    uplink->in_flight[letter->kind]--;
    if (outcome->type == MQTT_REFUSED)
        note_refusal(uplink, letter, outcome->text, now_ns);
    if (letter->kind == TOPIC_STATUS) {
        take_status_outcome(uplink, letter, outcome, now_ns);
    } else if (letter->kind == TOPIC_REPORTED) {
        take_report_outcome(uplink, outcome, now_ns);
    } else if (letter->kind == TOPIC_STATE) {
        phones_take_outcome(uplink->phones, letter, outcome, now_ns);
    } else if (letter->kind == TOPIC_REPLY) {
        if (outcome->reason == MQTT_REASON_TOO_LARGE) /* A limit that the broker did not announce. */
            uplink->reply_max /= 4;
    } else {
        sender_take_outcome(uplink->sender, letter, outcome, now_ns);
        uplink_commit_within(uplink, COMMIT_MARK_NS);
    }
}

static void take_up(struct uplink *uplink)
{
    log_info("connected to %s", uplink->broker_url);
    uplink->link_problem[0] = '\0';
    uplink->status_due_ns = uplink->status_resume_ns = uplink->refusal_logged_ns = 0;
    uplink->reply_max = REPLY_BYTES;
    uplink->report_is_new = true;
    uplink->report_resume_ns = 0;
    phones_publish_again(uplink->phones);
    sender_retry_now(uplink->sender);
}

/* The rack's own status comes back to it. If someone has cleared that, it is published again. */
static void take_status(struct uplink *uplink, struct bytes payload, int64_t now_ns)
{
    if (payload.size == 0)
        uplink->status_due_ns = 0;
    else if (rival_watch_take(&uplink->rival, uplink->rack, payload, now_ns))
        outbox_count_loss(uplink->outbox, LOSS_NAME_CONFLICTS, 1);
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
        answers_take_query(uplink->answers, event->payload);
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
        replies_clear(&uplink->replies);
        replies_clear(&uplink->bulk_replies);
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

static int64_t commit_deadline_ns(const struct uplink *uplink)
{
    return max_i64(outbox_is_corrupt(uplink->outbox) ? 0 : uplink->commit_due_ns, uplink->commit_resume_ns);
}

void uplink_process(struct uplink *uplink)
{
    const int64_t now_ns = clock_mono_ns();
    struct mqtt_event event;
    struct letter letter;
    unsigned events = 0;

    while (events < EVENTS_PER_TURN && mqtt_next(uplink->mqtt, now_ns, &event)) {
        take_event(uplink, &event, now_ns);
        events++;
    }
    if (commit_deadline_ns(uplink) <= clock_mono_ns()) /* So that a config is stored before it is reported. */
        uplink_commit(uplink);
    publish_report(uplink, now_ns);
    if (uplink->status_due_ns <= now_ns) /* On a new connection it goes before a backlog can fill the window. */
        publish_status(uplink, now_ns);
    while (!uplink->is_stopping && mqtt_room(uplink->mqtt) > 0 && next_letter(uplink, now_ns, &letter))
        publish(uplink, &letter, now_ns);
    publish_status(uplink, now_ns);
    uplink->processed_ns = now_ns;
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
    const int64_t status_ns = uplink->status_resume_ns > last_ns ? uplink->status_resume_ns : uplink->status_due_ns;
    int64_t deadline_ns = min_i64(mqtt_deadline_ns(uplink->mqtt), commit_deadline_ns(uplink));

    if (uplink->has_news)
        return 1;
    if (status_ns > last_ns)
        deadline_ns = min_i64(deadline_ns, status_ns);
    if (uplink->report_resume_ns > last_ns)
        deadline_ns = min_i64(deadline_ns, uplink->report_resume_ns);
    deadline_ns = min_i64(deadline_ns, sender_deadline_ns(uplink->sender, last_ns));
    return max_i64(min_i64(deadline_ns, phones_deadline_ns(uplink->phones, last_ns)), 1);
}
