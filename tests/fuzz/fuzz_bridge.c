/* Any message that decodes, through the bridge's sums, its metrics and its three kinds of body. */
#include <assert.h>

#include "ctl/bridge/fleet_metrics.h"
#include "ctl/bridge/notification_body.h"

static void write_bodies(const struct notification *notification, int64_t wall_ns)
{
    static FILE *nowhere;

    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    body_for_alertmanager(notification, wall_ns, &(struct json){.out = nowhere});
    body_for_webhook(notification, wall_ns, &(struct json){.out = nowhere});
    body_for_slack(notification, wall_ns, &(struct json){.out = nowhere});
}

/* The input is a run of messages, each after a byte for its kind and two for its length. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct notification notification;
    static struct exposition out;
    const struct moment now = {NS_PER_S, 1800000000 * NS_PER_S};
    struct topic topic = {.rack = "lab", .leaf = "A"};
    struct buffer gzip = {.limit = MIB};
    struct bytes input = bytes_of(data, size);
    uint64_t kind = 0;
    uint64_t length = 0;
    struct bytes payload;
    struct fleet fleet;
    struct error err;
    bool is_fine = fleet_init(&fleet, 0);
    struct bridged_phone *phone = fleet_add_phone(&fleet, &topic, now.mono_ns);

    while (bytes_take_le(&input, 1, &kind) && bytes_take_le(&input, 2, &length) &&
           bytes_take(&input, length, &payload)) {
        topic.kind = kind % (TOPIC_STATE + 1);
        if (message_decode(&notification.message, &topic, payload, &err) < 0)
            continue;
        notification.began_ns = notification.changed_ns =
            now.wall_ns - fleet_age_ns(&fleet, &notification.message, now);
        if (topic.kind == TOPIC_STATUS)
            fleet_take_status(&fleet, &notification.message, now);
        else if (topic.kind == TOPIC_STATE)
            fleet_take_state(phone, &notification.message);
        else if (topic.kind == TOPIC_SUMMARY)
            fleet_take_summary(&fleet, phone, &notification.message, now);
        else
            write_bodies(&notification, now.wall_ns);
    }
    is_fine &= exposition_begin(&out, &gzip);
    metrics_write_fleet(&fleet, true, now, &out);
    is_fine &= exposition_end(&out);
    assert(is_fine);
    buffer_done(&gzip);
    fleet_done(&fleet);
    return 0;
}
