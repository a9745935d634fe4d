#include "ctl/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "model/bounds.h"
#include "transport/random.h"

#define BROKER_ANSWER_NS (12 * NS_PER_S)
#define GOODBYE_NS (200 * NS_PER_MS)
#define RETRY_NS (1500 * NS_PER_MS)
#define BUSY_NS (100 * NS_PER_MS)
#define FLAG_CHECK_NS (200 * NS_PER_MS)
#define COMMAND_LIFE_NS (300 * NS_PER_S)
#define WAIT_AMONG_MANY_NS (5 * NS_PER_S) /* One silent rack must not hold up a search of the fleet for long. */

/* On some brokers retained messages trail the subscription. They have all come after this much silence, and one that
 * is expected has this long. */
#define QUIET_NS (100 * NS_PER_MS)
#define TRAILING_NS (300 * NS_PER_MS)

struct client {
    struct options options;
    char id[STATUS_WORD_MAX]; /* Random; racks reply to it. */
    struct mqtt *mqtt;
    char link_problem[ERROR_MESSAGE_MAX];
    const volatile sig_atomic_t *interrupted;

    struct retained *retained;
    int64_t quiet_since_ns; /* When the connection came up, or the last retained message came. */
    bool is_synced;
    bool is_cut; /* Some message found no room. */
    uint64_t malformed;

    char rack[RACK_NAME_MAX];
    uint64_t number; /* Of the last request. */
    struct buffer packed;
    struct arena arena; /* Of `reply`. */
    const Jankd__V1__Reply *reply;
    char replier[RACK_NAME_MAX];
};

static const Jankd__V1__Reply no_reply = JANKD__V1__REPLY__INIT;

static int subscribe(struct client *client, unsigned kinds, struct error *err)
{
    /* States come after messages, so that no number falls between the two, and before statuses, for watch --device.
     * Replies come last, so by MQTT_UP a broker that keeps order has sent all that it retains. */
    static const enum topic_kind order[] = {TOPIC_SUMMARY,  TOPIC_ALERT,   TOPIC_STATE, TOPIC_STATUS,
                                            TOPIC_REPORTED, TOPIC_DESIRED, TOPIC_REPLY};
    const struct options *options = &client->options;
    char client_id[sizeof client->id]; /* Not the id in its topics, with which any reader could throw it out. */
    struct mqtt_settings settings = {.url = options->broker,
                                     .access = &options->access,
                                     .client_id = client_id,
                                     .packet_max = 2 * MESSAGE_MAX,
                                     .queue_max = CLIENT_QUEUE_BYTES};
    struct topic_text filters[ARRAY_LENGTH(order)];
    size_t count = 0;

    text_format(client_id, sizeof client_id, "jankctl-%015" PRIx64, random_id() >> 4);
    kinds |= HEAR(TOPIC_STATUS) | HEAR(TOPIC_REPLY) | (options->device ? HEAR(TOPIC_STATE) : 0);
    for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
        const bool is_of_all = (kinds & HEAR_OTHER_RACKS) && (order[i] == TOPIC_STATE || order[i] == TOPIC_STATUS);

        filters[i] = topic_name(order[i], is_of_all ? NULL : options->rack,
                                order[i] == TOPIC_REPLY ? client->id : options->device);
        if (kinds & HEAR(order[i]))
            settings.filters[count++] = filters[i].text;
    }
    return mqtt_open(&settings, &client->mqtt, err) < 0 ? -ECONNREFUSED : 0;
}

int client_new(const struct options *options, unsigned kinds, struct client **made, struct error *err)
{
    struct client *client = calloc(1, sizeof *client);

    if (!client)
        return error_set(err, -ENOMEM, "out of memory");
    client->options = *options;
    client->packed.limit = MESSAGE_MAX;
    client->retained = retained_new();
    text_format(client->id, sizeof client->id, "jankctl-%015" PRIx64, random_id() >> 4);
    text_copy(client->rack, sizeof client->rack, options->rack);
    const int result = client->retained ? subscribe(client, kinds, err) : error_set(err, -ENOMEM, "out of memory");
    if (result < 0)
        client_close(client);
    else
        *made = client;
    return result;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    mqtt_close(client->mqtt, true, GOODBYE_NS);
    retained_free(client->retained);
    arena_done(&client->arena);
    buffer_done(&client->packed);
    free(client);
}

void client_interrupt_on(struct client *client, const volatile sig_atomic_t *flag)
{
    client->interrupted = flag;
}

struct mqtt *client_mqtt(const struct client *client)
{
    return client->mqtt;
}

struct retained *client_retained(const struct client *client)
{
    return client->retained;
}

const char *client_rack(const struct client *client)
{
    return client->rack;
}

const char *client_replier(const struct client *client)
{
    return client->replier;
}

bool client_rack_is_online(const struct client *client)
{
    return mqtt_is_up(client->mqtt) && retained_is_online(client->retained, client->rack);
}

static void take_message(struct client *client, const struct mqtt_event *event)
{
    struct topic topic;
    struct error ignored;

    if (!message_read_topic(event->topic, &topic, &client->malformed))
        return;
    if (topic.kind != TOPIC_REPLY) {
        client->is_cut |= !retained_take(client->retained, &topic, event->payload);
    } else if (!event->retained) {
        client->arena.used = 0;
        client->reply = message_unpack(&client->arena, &jankd__v1__reply__descriptor, event->payload, &ignored);
        text_copy(client->replier, sizeof client->replier, topic.rack);
    }
}

static int link_error(const struct client *client, int code, struct error *err)
{
    return error_set(err, code, "%s: %s", client->options.broker,
                     client->link_problem[0] ? client->link_problem : "the broker does not answer");
}

static int next_event(struct client *client, int64_t deadline_ns, struct mqtt_event *event, struct error *err)
{
    for (;; mqtt_wait(client->mqtt, min_i64(deadline_ns, clock_mono_ns() + FLAG_CHECK_NS))) {
        if (client->interrupted && *client->interrupted)
            return error_set(err, -EINTR, "interrupted");
        if (mqtt_next(client->mqtt, clock_mono_ns(), event))
            break;
        if (clock_mono_ns() >= deadline_ns)
            return link_error(client, -ETIMEDOUT, err);
    }
    if (event->type == MQTT_DOWN || event->type == MQTT_UP)
        text_copy(client->link_problem, sizeof client->link_problem, event->text);
    if (event->type == MQTT_UP || event->retained)
        client->quiet_since_ns = clock_mono_ns();
    if (event->type == MQTT_MESSAGE)
        take_message(client, event);
    client->is_cut |= event->type == MQTT_OVERRUN;
    return 0;
}

/* For callers that rely on having heard everything. */
static int next_event_unbroken(struct client *client, int64_t deadline_ns, struct mqtt_event *event, struct error *err)
{
    const int result = next_event(client, deadline_ns, event, err);

    if (result == 0 && event->type == MQTT_DOWN)
        return link_error(client, -ECONNRESET, err);
    if (result == 0 && client->is_cut)
        return error_set(err, -E2BIG, "the fleet is too large to read at once; use --rack");
    return result;
}

int client_await_change(struct client *client, int64_t deadline_mono_ns, struct error *err)
{
    struct mqtt_event event = {0};

    return next_event_unbroken(client, deadline_mono_ns, &event, err);
}

static int await_broker(struct client *client, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + BROKER_ANSWER_NS;
    int result = 0;

    while (result == 0 && !mqtt_is_up(client->mqtt))
        result = client_await_change(client, deadline_ns, err);
    return result == -ETIMEDOUT || result == -ECONNRESET ? -ECONNREFUSED : result;
}

int client_sync(struct client *client, struct error *err)
{
    int result = await_broker(client, err);

    while (result == 0 && !client->is_synced) {
        result = client_await_change(client, client->quiet_since_ns + QUIET_NS, err);
        client->is_synced = result == -ETIMEDOUT;
    }
    if (result == -ECONNRESET)
        return -ECONNREFUSED;
    return result == -ETIMEDOUT ? 0 : result;
}

int client_retain(struct client *client, const struct topic *topic, struct bytes payload, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + BROKER_ANSWER_NS;
    const struct topic_text name = topic_name(topic->kind, topic->rack, topic->leaf);
    struct mqtt_event event = {0};
    int result = 0;

    /* Once nothing else is in flight, the next outcome is this one's. */
    while (result == 0 && (mqtt_in_flight(client->mqtt) > 0 || !mqtt_is_up(client->mqtt)))
        result = next_event_unbroken(client, deadline_ns, &event, err);
    if (result == 0)
        mqtt_publish(client->mqtt, name.text, payload, true, clock_mono_ns());
    while (result == 0 && mqtt_in_flight(client->mqtt) > 0)
        result = next_event_unbroken(client, deadline_ns, &event, err);
    if (result < 0 || event.type == MQTT_ACCEPTED)
        return result;
    if (event.type == MQTT_REFUSED)
        return error_set(err, -EACCES, "the broker refused %s: %s", name.text, event.text);
    return error_set(err, -ECONNRESET, "%s: the connection was lost", client->options.broker);
}

/* By what has been heard so far. */
static int find_rack(struct client *client, const char *rack, struct error *err)
{
    const char *device = client->options.device;

    if (!rack) {
        const struct whereabouts phone = retained_locate(client->retained, device);

        if (!phone.current)
            return error_set(err, -ENOENT, "no rack has a phone %s; jankctl devices lists them", device);
        if (phone.twin)
            return error_set(err, -ENOTUNIQ, "racks %s and %s both have a phone %s; choose with --rack", phone.twin,
                             phone.current, device);
        rack = phone.current;
    }
    if (rack != client->rack)
        text_copy(client->rack, sizeof client->rack, rack);
    const struct retained_topic *status = retained_status(client->retained, rack);
    const struct message *message = status ? retained_decode(client->retained, status) : NULL;
    if (!message)
        return error_set(err, -ENOENT, "%s knows of no rack %s", client->options.broker, rack);
    return message->status.online ? 0
                                  : error_set(err, -EHOSTDOWN, "rack %s is offline (%s)", rack, message->status.reason);
}

static int await_rack(struct client *client, const char *rack, bool minds_twins, int64_t deadline_ns, struct error *err)
{
    struct mqtt_event event = {0};
    struct error ignored;

    /* A named rack's status is all that is needed, but a phone may be on any rack, or on two. */
    int result = rack || !minds_twins ? await_broker(client, err) : client_sync(client, err);
    if (result < 0 || (!rack && !client->options.device))
        return result;
    const int64_t known_by_ns = max_i64(deadline_ns, client->quiet_since_ns + TRAILING_NS);
    while ((result = find_rack(client, rack, err)) == -ENOENT || result == -EHOSTDOWN) {
        if (next_event(client, result == -ENOENT ? known_by_ns : deadline_ns, &event, &ignored) < 0)
            break;
    }
    return result;
}

int client_choose_rack(struct client *client, const char *rack, struct error *err)
{
    return await_rack(client, rack ? rack : client->options.rack, true, 0, err);
}

int client_await_rack(struct client *client, int64_t deadline_mono_ns, struct error *err)
{
    return await_rack(client, client->options.rack, true, deadline_mono_ns, err);
}

int client_await_phone(struct client *client, int64_t deadline_mono_ns, struct error *err)
{
    return await_rack(client, client->options.rack, false, deadline_mono_ns, err);
}

int client_follow_phone(struct client *client, struct error *err)
{
    return find_rack(client, client->options.rack, err);
}

int client_open(const struct options *options, struct client **opened, struct error *err)
{
    const int result = client_new(options, 0, opened, err);

    return result < 0 ? result : client_choose_rack(*opened, NULL, err);
}

int client_ask_racks(struct client *client,
                     int (*ask)(struct client *client, int64_t wait_ns, void *context, struct error *err),
                     void *context, struct error *err)
{
    size_t failures = 0;

    if (client->rack[0])
        return ask(client, CLIENT_WAIT_NS, context, err);
    RETAINED_FOR_EACH (status, client->retained, TOPIC_STATUS) {
        if (!status->is_present)
            continue;
        text_copy(client->rack, sizeof client->rack, status->topic.rack);
        const int result = ask(client, WAIT_AMONG_MANY_NS, context, err);
        if (result == 1)
            return result;
        if (result < 0) {
            log_warning("%s", err->message);
            failures++;
        }
    }
    return failures > 0 ? error_set(err, -EREMOTE, "%zu of the racks gave no answer", failures) : 0;
}

int client_next_reply(struct client *client, int64_t deadline_mono_ns, const Jankd__V1__Reply **reply,
                      struct error *err)
{
    struct mqtt_event event = {0};

    *reply = &no_reply;
    for (client->reply = NULL; !client->reply;) {
        const int result = next_event(client, deadline_mono_ns, &event, err);

        if (result == -ETIMEDOUT && mqtt_is_up(client->mqtt))
            return error_set(err, result, "rack %s %s", client->rack,
                             retained_status(client->retained, client->rack) && !client_rack_is_online(client)
                                 ? "is offline"
                                 : "does not answer");
        if (result < 0)
            return result;
        if (event.type == MQTT_REFUSED)
            return error_set(err, -EACCES, "the broker refused the request to rack %s: %s", client->rack, event.text);
    }
    *reply = client->reply;
    return 0;
}

void client_idle(struct client *client, int64_t until_mono_ns)
{
    struct mqtt_event event = {0};
    struct error ignored;

    while (next_event(client, until_mono_ns, &event, &ignored) == 0 && clock_mono_ns() < until_mono_ns)
        continue;
}

static bool send_packed(struct client *client, enum topic_kind kind, const char *rack)
{
    if (mqtt_room(client->mqtt) == 0)
        return false;
    mqtt_publish(client->mqtt, topic_name(kind, rack, NULL).text, buffer_bytes(&client->packed), false,
                 clock_mono_ns());
    return true;
}

bool client_ask_resend(struct client *client, const char *rack, const struct range *range)
{
    struct query query = {.range = *range};

    text_copy(query.id, sizeof query.id, client->id);
    buffer_clear(&client->packed);
    query_encode(&query, &client->packed);
    return send_packed(client, TOPIC_QUERY, rack);
}

static void pack_query(struct client *client, Jankd__V1__Query *query)
{
    query->id = client->id;
    query->device = query->device ? query->device : (char *)client->options.device;
    PUT(query, number, ++client->number);
    buffer_clear(&client->packed);
    message_pack(&query->base, &client->packed);
}

uint64_t client_send_query(struct client *client, Jankd__V1__Query *query)
{
    return client_send_query_to(client, client->rack, query);
}

uint64_t client_send_query_to(struct client *client, const char *rack, Jankd__V1__Query *query)
{
    pack_query(client, query);
    return send_packed(client, TOPIC_QUERY, rack) ? client->number : 0;
}

/* Sends what is packed, and again until the reply to it comes. Returns how often it was sent. */
static int exchange(struct client *client, enum topic_kind kind, int64_t deadline_ns, const Jankd__V1__Reply **reply,
                    struct error *err)
{
    int64_t retry_ns = 0;
    int sent = 0;

    if (client->packed.overflowed)
        return error_set(err, -E2BIG, "the request is too large");
    for (;;) {
        if (clock_mono_ns() >= retry_ns) {
            const bool went = send_packed(client, kind, client->rack);

            sent += went;
            retry_ns = clock_mono_ns() + (went ? RETRY_NS : BUSY_NS);
        }
        const int result = client_next_reply(client, min_i64(retry_ns, deadline_ns), reply, err);
        if (result == 0 && (*reply)->number == client->number && strcmp(client->replier, client->rack) == 0)
            return sent;
        if (result < 0 && (result != -ETIMEDOUT || clock_mono_ns() >= deadline_ns))
            return result;
    }
}

static int hand_over(const struct client *client, const Jankd__V1__Reply *answer, const Jankd__V1__Reply **reply,
                     struct error *err)
{
    if (reply)
        *reply = answer;
    if (!answer->error)
        return 0;
    text_format(err->message, sizeof err->message, "rack %s: %s", client->rack, answer->error);
    return -EREMOTE;
}

int client_query(struct client *client, Jankd__V1__Query *query, int64_t wait_ns, const Jankd__V1__Reply **reply,
                 struct error *err)
{
    const Jankd__V1__Reply *answer = &no_reply;

    pack_query(client, query);
    const int result = exchange(client, TOPIC_QUERY, clock_mono_ns() + wait_ns, &answer, err);
    return result < 0 ? result : hand_over(client, answer, reply, err);
}

/* The deadline goes on the rack's own clock. That reading is older than it seems, so the command expires early rather
 * than late. */
static int pack_command(struct client *client, Jankd__V1__Command *command, int64_t deadline_ns, struct error *err)
{
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__Empty nothing = JANKD__V1__EMPTY__INIT;
    const Jankd__V1__Reply *reply = &no_reply;

    query.clock = &nothing;
    const int result = client_query(client, &query, deadline_ns - clock_mono_ns(), &reply, err);
    if (result < 0)
        return result;
    if (!reply->clock || !is_valid_time(GET_MS(reply->clock, uptime_ms)))
        return error_set(err, -EREMOTE, "rack %s does not tell its clock", client->rack);
    Jankd__V1__RackClock expires = *reply->clock;
    expires.uptime_ms += min_i64(deadline_ns - clock_mono_ns(), COMMAND_LIFE_NS) / NS_PER_MS;
    command->id = client->id;
    command->device = command->device ? command->device : (char *)client->options.device;
    command->expires = &expires;
    PUT(command, number, ++client->number);
    buffer_clear(&client->packed);
    message_pack(&command->base, &client->packed);
    command->expires = NULL;
    return 0;
}

int client_command(struct client *client, Jankd__V1__Command *command, int64_t wait_ns, const Jankd__V1__Reply **reply,
                   struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + wait_ns;
    const Jankd__V1__Reply *answer = &no_reply;

    for (;;) {
        int sent = pack_command(client, command, deadline_ns, err);

        if (sent < 0 || (sent = exchange(client, TOPIC_COMMAND, deadline_ns, &answer, err)) < 0)
            return sent;
        if (answer->refusal != JANKD__V1__REFUSAL__REFUSAL_OTHER_RUN)
            return hand_over(client, answer, reply, err);
        if (sent > 1) /* Else the only copy is the one that was refused, and a new one is safe. */
            return error_set(err, -ECONNRESET, "rack %s was restarted, and may or may not have acted", client->rack);
    }
}
