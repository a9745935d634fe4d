#include "transport/mqtt/mqtt.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/mqtt/local_socket.h"
#include "transport/mqtt/paho.h"
#include "transport/random.h"
#include "transport/topic.h"

enum { KEEP_ALIVE_S = 20, FIRST_REFUSAL = 0x80, PUBLISH_HEADER_MAX = 10 };

#define RETRY_FIRST_NS (500 * NS_PER_MS)
#define RETRY_MAX_NS (10 * NS_PER_S)
#define STEADY_NS (10 * NS_PER_S) /* A shorter connection does not reset the back-off, so two rivals slow down. */
#define ANSWER_NS (60 * NS_PER_S) /* Paho should report every outcome sooner; this is for when it does not. */
#define HURRY_FIRST_NS (2 * NS_PER_MS)
#define HURRY_ONCE_NS (20 * NS_PER_MS)
#define HURRY_LAST_NS (300 * NS_PER_MS)

enum phase { PHASE_WAITING, PHASE_CONNECTING, PHASE_SUBSCRIBING, PHASE_UP };

struct flight {
    bool is_open;
    int token; /* 0 if it never reached Paho. */
    int code;  /* The outcome if Paho has given none by `due_ns`. */
    int64_t due_ns;
};

struct mqtt {
    const struct carrier *carrier;
    void *link;
    int64_t hurry_ns; /* When to hurry the carrier, if an answer is then still out. */
    int64_t hurry_after_ns;
    char filters[MQTT_FILTERS_MAX][TOPIC_MAX];
    size_t subscribed;

    enum phase phase;
    int64_t phase_ends_ns;
    int64_t up_since_ns;
    int64_t retry_ns;
    int keep_alive_s;
    size_t window;
    size_t packet_max;

    size_t in_flight;
    struct flight flights[MQTT_WINDOW];
    char why[ERROR_MESSAGE_MAX];
};

int mqtt_open(const struct mqtt_settings *settings, struct mqtt **opened, struct error *err)
{
    struct mqtt *mqtt = calloc(1, sizeof *mqtt);

    if (!mqtt)
        return error_set(err, -ENOMEM, "out of memory");
    for (size_t i = 0; i < MQTT_FILTERS_MAX; i++)
        text_copy(mqtt->filters[i], TOPIC_MAX, settings->filters[i]);
    mqtt->keep_alive_s = KEEP_ALIVE_S;
    mqtt->retry_ns = RETRY_FIRST_NS;
    mqtt->hurry_ns = INT64_MAX;
    mqtt->carrier = broker_is_local(settings->url) ? &local_carrier : &paho_carrier;
    const int result = mqtt->carrier->open(settings, &mqtt->link, err);
    if (result < 0) {
        free(mqtt);
        return result;
    }
    *opened = mqtt;
    return 0;
}

static void expect_answer(struct mqtt *mqtt, int64_t now_ns)
{
    mqtt->hurry_after_ns = HURRY_FIRST_NS;
    mqtt->hurry_ns = mqtt->carrier->hurry ? min_i64(mqtt->hurry_ns, now_ns + HURRY_FIRST_NS) : INT64_MAX;
}

/* Behind a backlog a publish goes out at each answer, so each gets one wake-up rather than a series. */
static void expect_another_answer(struct mqtt *mqtt, int64_t now_ns)
{
    if (mqtt->hurry_ns != INT64_MAX || !mqtt->carrier->hurry)
        return;
    mqtt->hurry_after_ns = HURRY_LAST_NS;
    mqtt->hurry_ns = now_ns + HURRY_ONCE_NS;
}

static void hurry(struct mqtt *mqtt, int64_t now_ns)
{
    if (now_ns < mqtt->hurry_ns)
        return;
    mqtt->carrier->hurry(mqtt->link);
    mqtt->hurry_after_ns *= 3;
    mqtt->hurry_ns = mqtt->hurry_after_ns < HURRY_LAST_NS ? now_ns + mqtt->hurry_after_ns : INT64_MAX;
}

static void wait_for_notice(const struct mqtt *mqtt, int64_t deadline_ns)
{
    struct pollfd readable = {.fd = mqtt_fd(mqtt), .events = POLLIN};
    const int64_t left_ns = min_i64(max_i64(deadline_ns - clock_mono_ns(), 0), ANSWER_NS);

    poll(&readable, 1, (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
}

void mqtt_wait(const struct mqtt *mqtt, int64_t deadline_ns)
{
    wait_for_notice(mqtt, min_i64(deadline_ns, mqtt_deadline_ns(mqtt)));
}

void mqtt_close(struct mqtt *mqtt, bool cancel_will, int64_t wait_ns)
{
    const int64_t deadline_ns = clock_mono_ns() + wait_ns;
    struct notice notice = {0};

    if (!mqtt)
        return;
    /* While connecting, Paho may hold its lock through a slow name lookup. */
    if (mqtt->phase > PHASE_CONNECTING && mqtt->carrier->disconnect(mqtt->link, cancel_will)) {
        expect_answer(mqtt, clock_mono_ns());
        while (notice.type != NOTICE_CLOSED && notice.type != NOTICE_LINK_LOST && clock_mono_ns() < deadline_ns) {
            hurry(mqtt, clock_mono_ns());
            if (!mqtt->carrier->next(mqtt->link, &notice))
                wait_for_notice(mqtt, min_i64(deadline_ns, mqtt->hurry_ns));
        }
    }
    mqtt->carrier->retire(mqtt->link);
    free(mqtt);
}

int mqtt_fd(const struct mqtt *mqtt)
{
    return mqtt->carrier->fd(mqtt->link);
}

int64_t mqtt_deadline_ns(const struct mqtt *mqtt)
{
    int64_t deadline_ns = min_i64(mqtt->phase_ends_ns, mqtt->hurry_ns);

    for (size_t i = 0; i < MQTT_WINDOW; i++) {
        if (mqtt->flights[i].is_open)
            deadline_ns = min_i64(deadline_ns, mqtt->flights[i].due_ns);
    }
    return deadline_ns;
}

static void enter(struct mqtt *mqtt, enum phase phase, int64_t ends_ns)
{
    mqtt->phase = phase;
    mqtt->phase_ends_ns = ends_ns;
}

/* The wait is drawn from the upper half of the back-off, so that a fleet does not return all at once. */
static bool go_down(struct mqtt *mqtt, int64_t now_ns, struct mqtt_event *event)
{
    if (mqtt->phase == PHASE_UP && now_ns - mqtt->up_since_ns >= STEADY_NS)
        mqtt->retry_ns = RETRY_FIRST_NS;
    const int64_t half_ns = mqtt->retry_ns / 2;
    enter(mqtt, PHASE_WAITING, now_ns + half_ns + (int64_t)(random_id() % (uint64_t)half_ns));
    mqtt->retry_ns = min_i64(mqtt->retry_ns + half_ns, RETRY_MAX_NS);
    *event = (struct mqtt_event){.type = MQTT_DOWN, .text = mqtt->why};
    return true;
}

static bool take_failure(struct mqtt *mqtt, const struct notice *notice, int64_t now_ns, struct mqtt_event *event)
{
    const bool was_connected = notice->type == NOTICE_LINK_LOST;

    if (mqtt->phase == PHASE_WAITING || (was_connected && mqtt->phase == PHASE_CONNECTING))
        return false; /* A second report of the same loss. */
    if (notice->code >= FIRST_REFUSAL)
        text_format(mqtt->why, sizeof mqtt->why, "the broker %s the connection: %s",
                    was_connected ? "ended" : "refused", paho_reason_name(notice->code));
    else if (notice->text.size > 0)
        text_clean(mqtt->why, sizeof mqtt->why, notice->text);
    else
        text_copy(mqtt->why, sizeof mqtt->why,
                  was_connected ? "the connection was lost" : "no MQTT 5 broker answers at that address");
    return go_down(mqtt, now_ns, event);
}

/* One at a time, so that the retained messages of each filter come before the next is confirmed. If Paho refuses, the
 * link is gone and a notice says so. */
static bool subscribe_next(struct mqtt *mqtt, int64_t now_ns, struct mqtt_event *event)
{
    if (mqtt->subscribed < MQTT_FILTERS_MAX && mqtt->filters[mqtt->subscribed][0]) {
        enter(mqtt, PHASE_SUBSCRIBING, now_ns + ANSWER_NS);
        expect_answer(mqtt, now_ns);
        mqtt->carrier->subscribe(mqtt->link, mqtt->filters[mqtt->subscribed]);
        return false;
    }
    enter(mqtt, PHASE_UP, INT64_MAX);
    mqtt->up_since_ns = now_ns;
    *event = (struct mqtt_event){.type = MQTT_UP};
    return true;
}

static bool take_connected(struct mqtt *mqtt, const struct notice *notice, int64_t now_ns, struct mqtt_event *event)
{
    mqtt->window = notice->receive_max > 0 ? min_size((size_t)notice->receive_max, MQTT_WINDOW) : MQTT_WINDOW;
    mqtt->packet_max = notice->packet_max > 0 ? (size_t)notice->packet_max : SIZE_MAX;
    if (notice->keep_s > 0 && notice->keep_s < mqtt->keep_alive_s)
        mqtt->keep_alive_s = (int)notice->keep_s; /* Paho ignores it on this connection; the next one obeys. */
    mqtt->subscribed = 0;
    return subscribe_next(mqtt, now_ns, event);
}

static bool take_subscribed(struct mqtt *mqtt, int code, int64_t now_ns, struct mqtt_event *event)
{
    if (mqtt->phase != PHASE_SUBSCRIBING || code < 0)
        return false;
    if (code >= FIRST_REFUSAL)
        log_warning("the broker refused a subscription to %s: %s", mqtt->filters[mqtt->subscribed],
                    paho_reason_name(code));
    mqtt->subscribed++;
    return subscribe_next(mqtt, now_ns, event);
}

static bool end_flight(struct mqtt *mqtt, int ticket, int code, struct mqtt_event *event)
{
    const enum mqtt_event_type failure = code >= FIRST_REFUSAL ? MQTT_REFUSED : MQTT_UNCONFIRMED;

    mqtt->flights[ticket].is_open = false;
    mqtt->in_flight--;
    *event = (struct mqtt_event){
        .type = code == 0 ? MQTT_ACCEPTED : failure, .ticket = ticket, .reason = code, .text = paho_reason_name(code)};
    return true;
}

static bool take_published(struct mqtt *mqtt, const struct notice *notice, struct mqtt_event *event)
{
    for (int ticket = 0; ticket < MQTT_WINDOW; ticket++) {
        if (mqtt->flights[ticket].is_open && mqtt->flights[ticket].token == notice->token)
            return end_flight(mqtt, ticket, notice->code, event);
    }
    return false;
}

static bool take_notice(struct mqtt *mqtt, const struct notice *notice, int64_t now_ns, struct mqtt_event *event)
{
    switch (notice->type) {
    case NOTICE_CONNECTED:
        return take_connected(mqtt, notice, now_ns, event);
    case NOTICE_NOT_CONNECTED:
    case NOTICE_LINK_LOST:
        return take_failure(mqtt, notice, now_ns, event);
    case NOTICE_SUBSCRIBED:
        return take_subscribed(mqtt, notice->code, now_ns, event);
    case NOTICE_PUBLISHED:
        return take_published(mqtt, notice, event);
    case NOTICE_MESSAGE:
        *event = (struct mqtt_event){
            .type = MQTT_MESSAGE, .topic = notice->text, .payload = notice->payload, .retained = notice->retained};
        return true;
    case NOTICE_OVERRUN:
        *event = (struct mqtt_event){.type = MQTT_OVERRUN, .count = notice->count};
        return true;
    default:
        return false;
    }
}

static bool end_phase(struct mqtt *mqtt, int64_t now_ns, struct mqtt_event *event)
{
    if (mqtt->phase == PHASE_WAITING && mqtt->carrier->connect(mqtt->link, mqtt->keep_alive_s)) {
        enter(mqtt, PHASE_CONNECTING, now_ns + ANSWER_NS);
        expect_answer(mqtt, now_ns);
        return false;
    }
    if (mqtt->phase > PHASE_CONNECTING)
        mqtt->carrier->disconnect(mqtt->link, false);
    text_copy(mqtt->why, sizeof mqtt->why, "the broker does not answer");
    return go_down(mqtt, now_ns, event);
}

bool mqtt_next(struct mqtt *mqtt, int64_t now_ns, struct mqtt_event *event)
{
    struct notice notice;

    while (mqtt->carrier->next(mqtt->link, &notice)) {
        if (take_notice(mqtt, &notice, now_ns, event))
            return true;
    }
    if (mqtt->phase == PHASE_WAITING || (mqtt->phase == PHASE_UP && mqtt->in_flight == 0))
        mqtt->hurry_ns = INT64_MAX;
    hurry(mqtt, now_ns);
    for (int ticket = 0; ticket < MQTT_WINDOW; ticket++) {
        if (mqtt->flights[ticket].is_open && mqtt->flights[ticket].due_ns <= now_ns)
            return end_flight(mqtt, ticket, mqtt->flights[ticket].code, event);
    }
    return mqtt->phase_ends_ns <= now_ns && end_phase(mqtt, now_ns, event);
}

bool mqtt_is_up(const struct mqtt *mqtt)
{
    return mqtt->phase == PHASE_UP;
}

size_t mqtt_in_flight(const struct mqtt *mqtt)
{
    return mqtt->in_flight;
}

size_t mqtt_room(const struct mqtt *mqtt)
{
    return mqtt_is_up(mqtt) && mqtt->window > mqtt->in_flight ? mqtt->window - mqtt->in_flight : 0;
}

size_t mqtt_payload_max(const struct mqtt *mqtt, const char *topic)
{
    return mqtt->packet_max - min_size(mqtt->packet_max, strlen(topic) + PUBLISH_HEADER_MAX);
}

int mqtt_publish(struct mqtt *mqtt, const char *topic, struct bytes payload, bool retained, int64_t now_ns)
{
    int ticket = 0;

    assert(mqtt_room(mqtt) > 0);
    while (mqtt->flights[ticket].is_open)
        ticket++;
    struct flight *flight = &mqtt->flights[ticket];
    *flight = (struct flight){.is_open = true, .code = -1, .due_ns = now_ns + ANSWER_NS};
    if (mqtt->in_flight++ == 0)
        expect_answer(mqtt, now_ns);
    else
        expect_another_answer(mqtt, now_ns);
    if (payload.size > mqtt_payload_max(mqtt, topic)) { /* The broker would hang up on it. */
        flight->code = MQTT_REASON_TOO_LARGE;
        flight->due_ns = now_ns;
    } else if (!mqtt->carrier->publish(mqtt->link, topic, payload, retained, &flight->token)) {
        flight->due_ns = now_ns + 100 * NS_PER_MS; /* Time for Paho to say that the link is gone. */
    }
    return ticket;
}
