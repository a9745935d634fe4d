#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/rack/uplink_private.h"
#include "transport/random.h"

/* Far more than a request may have, so that one which is too large still arrives, and is refused with a reply. */
enum { INCOMING_PACKET_MAX = 256 * 1024, INCOMING_QUEUE_MAX = 512 * 1024, EAGER_COMMIT_BYTES = 64 * 1024 };
#define COMMIT_RETRY_NS (2 * NS_PER_S)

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
 * the new run says that the rack is online. */
static int open_mqtt(struct uplink *uplink, const struct broker_access *access, struct error *err)
{
    const struct topic_text status = topic_name(TOPIC_STATUS, uplink->rack, NULL);
    const struct topic_text query = topic_name(TOPIC_QUERY, uplink->rack, NULL);
    const struct topic_text command = topic_name(TOPIC_COMMAND, uplink->rack, NULL);
    const struct topic_text fleet_config = topic_name(TOPIC_DESIRED, FLEET, NULL);
    const struct topic_text rack_config = topic_name(TOPIC_DESIRED, uplink->rack, NULL);
    char client_id[RACK_NAME_MAX + 8];

    text_format(client_id, sizeof client_id, "jankd-%s", uplink->rack);
    status_encode(&uplink->identity, &uplink->payload);
    const struct mqtt_settings settings = {
        .url = uplink->broker_url,
        .access = access,
        .client_id = client_id,
        .will_topic = status.text,
        .will = buffer_bytes(&uplink->payload),
        .filters = {status.text, fleet_config.text, rack_config.text, query.text, command.text},
        .keeps_retain_flag = true,
        .packet_max = INCOMING_PACKET_MAX,
        .queue_max = INCOMING_QUEUE_MAX,
    };
    return mqtt_open(&settings, &uplink->mqtt, err);
}

static int open_parts(struct uplink *uplink, const struct uplink_settings *settings, struct error *err)
{
    const int64_t quota_bytes = settings->quota_bytes > 0 ? settings->quota_bytes : UPLINK_QUOTA_DEFAULT;
    int result = rack_name_check(settings->rack, err);

    if (result == 0)
        result = outbox_open(settings->state_dir, max_i64(quota_bytes, UPLINK_QUOTA_MIN), &uplink->outbox, err);
    if (result < 0)
        return result;
    uplink->sender = sender_new(uplink->outbox);
    uplink->phones = phones_new(uplink->outbox);
    uplink->answers = answers_new(uplink->outbox, uplink->sender);
    if (!uplink->sender || !uplink->phones || !uplink->answers)
        return error_set(err, -ENOMEM, "out of memory");
    rival_watch_init(&uplink->rival, uplink->outbox, uplink->identity.run_id);
    return open_mqtt(uplink, settings->access, err);
}

static void free_parts(struct uplink *uplink)
{
    answers_free(uplink->answers);
    replies_clear(&uplink->replies);
    replies_clear(&uplink->bulk_replies);
    phones_free(uplink->phones);
    sender_free(uplink->sender);
    outbox_close(uplink->outbox);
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
    learn_identity(&uplink->identity);
    uplink->started_ns = clock_mono_ns();
    uplink->report.limit = MESSAGE_MAX;
    uplink->payload.limit = MESSAGE_MAX + REPLY_BYTES;
    const int result = open_parts(uplink, settings, err);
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
    replies_clear(&uplink->bulk_replies);
    uplink_commit(uplink);
    phones_stop(uplink->phones);
    drain(uplink, deadline_ns - wait_ns / 4);
    uplink->is_stopping = true;
    uplink->status_due_ns = uplink->status_resume_ns = 0;
    drain(uplink, deadline_ns - wait_ns / 16);
    mqtt_close(uplink->mqtt, uplink->said_goodbye, min_i64(deadline_ns - clock_mono_ns(), 200 * NS_PER_MS));
    uplink_commit(uplink);
    free_parts(uplink);
}

static void note_unsent(void *context, const char *device, enum topic_kind kind, uint64_t seq)
{
    struct uplink *uplink = context;

    sender_note_unsent(uplink->sender, device, kind, seq);
    phones_note_message(uplink->phones, device);
}

void uplink_commit(struct uplink *uplink)
{
    const uint64_t store_id = outbox_store_id(uplink->outbox);
    struct error err = {""};
    const bool failed = outbox_commit(uplink->outbox, (struct outbox_observer){note_unsent, uplink}, &err) < 0;

    if (failed && !uplink->store_problem[0])
        log_error("messages cannot be stored, and wait in memory: %s", err.message);
    else if (!failed && uplink->store_problem[0])
        log_info("messages can be stored again");
    text_copy(uplink->store_problem, sizeof uplink->store_problem, failed ? err.message : "");
    uplink->commit_due_ns = failed ? 0 : INT64_MAX;
    uplink->commit_resume_ns = failed ? clock_mono_ns() + COMMIT_RETRY_NS : 0;
    uplink->has_news = true;
    if (outbox_store_id(uplink->outbox) != store_id) {
        sender_reset(uplink->sender);
        phones_keep_again(uplink->phones);
        uplink_commit_within(uplink, COMMIT_MESSAGE_NS);
    }
}

void uplink_commit_within(struct uplink *uplink, int64_t delay_ns)
{
    const bool is_large = outbox_waiting_bytes(uplink->outbox) >= EAGER_COMMIT_BYTES;

    uplink->commit_due_ns = min_i64(uplink->commit_due_ns, clock_mono_ns() + (is_large ? 0 : delay_ns));
}

void uplink_listen(struct uplink *uplink, struct uplink_listener listener)
{
    uplink->listener = listener;
}

bool uplink_send_reply(struct uplink *uplink, const char *id, struct bytes reply, bool is_bulk)
{
    uplink->has_news = true;
    return replies_add(is_bulk ? &uplink->bulk_replies : &uplink->replies, id, reply);
}

static bool is_usable_id(struct uplink *uplink, const char *device)
{
    if (topic_leaf_is_valid(device))
        return true;
    uplink_count_loss(uplink, LOSS_DEVICE_IDS_REFUSED, 1);
    return false;
}

bool uplink_send_summary(struct uplink *uplink, const char *device, const struct summary *summary)
{
    if (!is_usable_id(uplink, device))
        return false;
    buffer_clear(&uplink->payload);
    summary_encode(summary, &uplink->payload);
    const size_t waiting_bytes = outbox_waiting_bytes(uplink->outbox);
    outbox_add(uplink->outbox, device, TOPIC_SUMMARY, clock_wall_ns(), buffer_bytes(&uplink->payload));
    uplink_commit_within(uplink, COMMIT_MESSAGE_NS);
    return outbox_waiting_bytes(uplink->outbox) > waiting_bytes;
}

void uplink_send_alert(struct uplink *uplink, const char *device, const struct alert *alert)
{
    if (!is_usable_id(uplink, device))
        return;
    buffer_clear(&uplink->payload);
    alert_encode(alert, &uplink->payload);
    outbox_add(uplink->outbox, device, TOPIC_ALERT, clock_wall_ns(), buffer_bytes(&uplink->payload));
    if (alert->state == ALERT_FIRING)
        outbox_keep(uplink->outbox, SHELF_FIRING, device, alert->id, buffer_bytes(&uplink->payload));
    else
        outbox_discard(uplink->outbox, SHELF_FIRING, device, alert->id);
    uplink_commit_within(uplink, 0);
}

void uplink_set_state(struct uplink *uplink, const char *device, const struct device_state *state)
{
    if (is_usable_id(uplink, device) && phones_set_state(uplink->phones, device, state)) {
        uplink_commit_within(uplink, COMMIT_MESSAGE_NS);
        uplink->has_news = true;
    }
}

void uplink_forget(struct uplink *uplink, const char *device)
{
    phones_forget(uplink->phones, device);
    uplink_commit_within(uplink, 0);
}

void uplink_set_report(struct uplink *uplink, struct bytes report)
{
    buffer_clear(&uplink->report);
    buffer_append(&uplink->report, report.data, report.size);
    uplink->report_is_new = uplink->has_news = true;
}

void uplink_set_quota(struct uplink *uplink, int64_t quota_bytes)
{
    outbox_set_quota(uplink->outbox, max_i64(quota_bytes, UPLINK_QUOTA_MIN));
    uplink->has_news = true;
}

void uplink_set_labels(struct uplink *uplink, const struct label_set *labels)
{
    uplink->identity.labels = *labels;
    uplink->has_news = true;
}

void uplink_count_worker_restart(struct uplink *uplink)
{
    uplink->worker_restarts++;
    uplink->has_news = true;
}

void uplink_count_loss(struct uplink *uplink, enum loss loss, uint64_t count)
{
    outbox_count_loss(uplink->outbox, loss, count);
    uplink_commit_within(uplink, COMMIT_MARK_NS);
    uplink->has_news = true;
}

struct visit {
    void (*take_state)(void *, const char *, const struct device_state *);
    void (*take_alert)(void *, const char *, const struct alert *);
    void *context;
    struct uplink *uplink;
};

static void visit_kept(void *context, const char *device, struct bytes value)
{
    const struct visit *visit = context;
    struct device_state state;
    struct last_numbers unused;
    struct alert alert;
    struct error ignored;

    if (visit->take_state && state_decode(value, &state, &unused, &ignored) == 0)
        visit->take_state(visit->context, device, &state);
    else if (visit->take_alert && alert_decode(value, &alert, &ignored) == 0)
        visit->take_alert(visit->context, device, &alert);
    else
        uplink_count_loss(visit->uplink, LOSS_MESSAGES_DAMAGED, 1);
}

void uplink_each_device(struct uplink *uplink, void (*take)(void *, const char *device, const struct device_state *),
                        void *context)
{
    uplink_commit(uplink);
    outbox_each_kept(uplink->outbox, SHELF_STATE, visit_kept, &(struct visit){take, NULL, context, uplink});
}

void uplink_each_firing(struct uplink *uplink, void (*take)(void *, const char *device, const struct alert *),
                        void *context)
{
    uplink_commit(uplink);
    outbox_each_kept(uplink->outbox, SHELF_FIRING, visit_kept, &(struct visit){NULL, take, context, uplink});
}
