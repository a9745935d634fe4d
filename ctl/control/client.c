#include "ctl/control/client.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "ctl/list/snapshot.h"
#include "ctl/reader.h"

#define CONNECT_NS (12 * NS_PER_S)
#define TRAILING_NS (300 * NS_PER_MS) /* For brokers whose retained messages may trail the subscription. */
#define RETRY_NS (1500 * NS_PER_MS)
#define BUSY_NS (100 * NS_PER_MS)
#define FLAG_CHECK_NS (200 * NS_PER_MS)
#define COMMAND_LIFE_NS (300 * NS_PER_S)

struct client {
    struct options options;
    struct reader reader;
    char rack[RACK_NAME_MAX];
    char replier[RACK_NAME_MAX];
    const volatile sig_atomic_t *interrupted;
    uint64_t number;
    struct arena arena;
    struct buffer packed;

    bool has_status;
    struct rack_status status;
    char link_problem[ERROR_MESSAGE_MAX];
};

static const Jankd__V1__Reply no_reply = JANKD__V1__REPLY__INIT;

/* Returns 1 for a reply. */
static int take_message(struct client *client, const struct mqtt_event *event, const Jankd__V1__Reply **reply)
{
    struct topic topic;
    struct error ignored;

    if (!topic_parse(event->topic, &topic))
        return 0;
    if (topic.kind == TOPIC_STATUS && strcmp(topic.rack, client->rack) == 0)
        client->has_status = status_decode(event->payload, &client->status, &ignored) == 0;
    if (topic.kind != TOPIC_REPLY || event->retained)
        return 0;
    client->arena.used = 0;
    text_copy(client->replier, sizeof client->replier, topic.rack);
    const Jankd__V1__Reply *unpacked =
        message_unpack(&client->arena, &jankd__v1__reply__descriptor, event->payload, &ignored);
    *reply = unpacked ? unpacked : &no_reply;
    return unpacked ? 1 : 0;
}

/* Takes one event, or waits for one: 1 for a reply, 0 for anything else. */
static int step(struct client *client, int64_t deadline_ns, const Jankd__V1__Reply **reply, struct error *err)
{
    const int64_t now_ns = clock_mono_ns();
    struct mqtt_event event;

    if (client->interrupted && *client->interrupted)
        return error_set(err, -EINTR, "interrupted");
    if (!mqtt_next(client->reader.mqtt, now_ns, &event)) {
        if (now_ns >= deadline_ns && !mqtt_is_up(client->reader.mqtt))
            return error_set(err, -ETIMEDOUT, "%s: %s", client->options.broker,
                             client->link_problem[0] ? client->link_problem : "the broker does not answer");
        if (now_ns >= deadline_ns)
            return error_set(err, -ETIMEDOUT, "rack %s %s", client->rack,
                             client->has_status && !client->status.online ? "is offline" : "does not answer");
        mqtt_wait(client->reader.mqtt, min_i64(deadline_ns, now_ns + FLAG_CHECK_NS));
        return 0;
    }
    if (event.type == MQTT_DOWN || event.type == MQTT_UP)
        text_copy(client->link_problem, sizeof client->link_problem, event.text);
    if (event.type == MQTT_REFUSED)
        return error_set(err, -EACCES, "the broker refused the request to rack %s: %s", client->rack, event.text);
    return event.type == MQTT_MESSAGE ? take_message(client, &event, reply) : 0;
}

int client_next_reply(struct client *client, int64_t deadline_mono_ns, const Jankd__V1__Reply **reply,
                      struct error *err)
{
    int result = 0;

    while (result == 0)
        result = step(client, deadline_mono_ns, reply, err);
    return result < 0 ? result : 0;
}

static int await_rack(struct client *client, struct error *err)
{
    const int64_t connected_by_ns = clock_mono_ns() + CONNECT_NS;
    const Jankd__V1__Reply *ignored = NULL;

    while (!mqtt_is_up(client->reader.mqtt)) {
        if (step(client, connected_by_ns, &ignored, err) < 0)
            return -ECONNREFUSED;
        if (client->link_problem[0])
            return error_set(err, -ECONNREFUSED, "%s: %s", client->options.broker, client->link_problem);
    }
    const int64_t known_by_ns = clock_mono_ns() + TRAILING_NS;
    while (client->rack[0] && !client->has_status) {
        if (step(client, known_by_ns, &ignored, err) < 0)
            return error_set(err, -ENOENT, "%s knows of no rack %s", client->options.broker, client->rack);
    }
    if (client->rack[0] && !client->status.online)
        return error_set(err, -EHOSTDOWN, "rack %s is offline (%s)", client->rack, client->status.reason);
    return 0;
}

void client_pause(struct client *client)
{
    reader_close(&client->reader);
}

int client_resume(struct client *client, struct error *err)
{
    static const enum topic_kind status = TOPIC_STATUS;

    if (!reader_open(&client->reader, &client->options, &status, 1))
        return error_set(err, -ECONNREFUSED, "%s cannot be used", client->options.broker);
    return await_rack(client, err);
}

int client_open(const struct options *options, struct client **opened, struct error *err)
{
    struct client *client = calloc(1, sizeof *client);

    if (!client)
        return error_set(err, -ENOMEM, "out of memory");
    client->options = *options;
    client->packed.limit = MESSAGE_MAX;
    text_copy(client->rack, sizeof client->rack, options->rack);
    int result = options->device && !options->rack ? snapshot_find_rack(options, client->rack, err) : 0;
    client->options.rack = client->rack[0] ? client->rack : NULL;
    if (result == 0)
        result = client_resume(client, err);
    if (result < 0)
        client_close(client);
    else
        *opened = client;
    return result;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    reader_close(&client->reader);
    arena_done(&client->arena);
    buffer_done(&client->packed);
    free(client);
}

const char *client_rack(const struct client *client)
{
    return client->rack;
}

void client_set_rack(struct client *client, const char *rack)
{
    client->has_status &= strcmp(client->rack, rack) == 0;
    text_copy(client->rack, sizeof client->rack, rack);
}

const char *client_replier(const struct client *client)
{
    return client->replier;
}

bool client_rack_is_online(const struct client *client)
{
    return mqtt_is_up(client->reader.mqtt) && client->has_status && client->status.online;
}

void client_interrupt_on(struct client *client, const volatile sig_atomic_t *flag)
{
    client->interrupted = flag;
}

static bool send_packed(struct client *client, enum topic_kind kind)
{
    if (mqtt_room(client->reader.mqtt) == 0)
        return false;
    mqtt_publish(client->reader.mqtt, topic_name(kind, client->rack, NULL).text, buffer_bytes(&client->packed), false,
                 clock_mono_ns());
    return true;
}

static void pack_query(struct client *client, Jankd__V1__Query *query)
{
    query->id = client->reader.id;
    query->device = query->device ? query->device : (char *)client->options.device;
    PUT(query, number, ++client->number);
    buffer_clear(&client->packed);
    message_pack(&query->base, &client->packed);
}

uint64_t client_send_query(struct client *client, Jankd__V1__Query *query)
{
    pack_query(client, query);
    return send_packed(client, TOPIC_QUERY) ? client->number : 0;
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
            const bool went = send_packed(client, kind);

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
    command->id = client->reader.id;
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
