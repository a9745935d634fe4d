/* jankctl's connection to the broker. It keeps what the broker retains, finds racks, sends them commands and queries,
 * repeats those until they are answered, and reconnects. A process opens one, as Paho takes a second to make another.
 *
 * Errors: -EREMOTE with the rack's words; -ETIMEDOUT; -EINTR; -ECONNRESET if jankd restarted while a command was under
 * way, so that nobody knows whether it was carried out; -ENOENT for a rack or phone that the broker does not know;
 * -EHOSTDOWN for a rack that is offline; -EACCES if the broker refuses; -ECONNREFUSED if there is no broker. */
#pragma once
#include <signal.h>

#include "ctl/common_options.h"
#include "ctl/retained.h"
#include "transport/codec/fields.h"
#include "transport/mqtt/mqtt.h"

#define CLIENT_WAIT_NS (15 * NS_PER_S) /* The usual patience. */
#define HEAR(kind) (1U << (kind))
#define HEAR_OTHER_RACKS HEAR(TOPIC_KIND_COUNT) /* Their statuses and states, despite --rack. */

struct client;

/* Subscribes to statuses, to replies, to the state of --device and to the `kinds` of topic, each given by HEAR(); all
 * for --rack and --device alone, where those are set. It does not wait for the broker. */
MUST_CHECK int client_new(const struct options *options, unsigned kinds, struct client **made, struct error *err);
void client_close(struct client *client);

/* Waits end with -EINTR, within 0.2 s, while `*flag` is not 0. NULL ends that. */
void client_interrupt_on(struct client *client, const volatile sig_atomic_t *flag);

/* Waits until the broker has sent all that it retains. Every later wait keeps client_retained() up to date. */
MUST_CHECK int client_sync(struct client *client, struct error *err);
struct retained *client_retained(const struct client *client);

/* Takes the next event of the connection. A lost connection is -ECONNRESET, as changes may be missed with it. */
MUST_CHECK int client_await_change(struct client *client, int64_t deadline_mono_ns, struct error *err);

/* Publishes it retained, and waits until the broker has it. An empty payload clears the topic. */
MUST_CHECK int client_retain(struct client *client, const struct topic *topic, struct bytes payload, struct error *err);

/* Chooses whom to ask: `rack`, else --rack, else the current rack of --device, else nobody. It must be online. */
MUST_CHECK int client_choose_rack(struct client *client, const char *rack, struct error *err);

/* The same, but a rack or phone that is starting has until `deadline_mono_ns` to show up. */
MUST_CHECK int client_await_rack(struct client *client, int64_t deadline_mono_ns, struct error *err);

/* The same, but at once with the first rack that has the phone. For a request that a wrong rack would refuse. */
MUST_CHECK int client_await_phone(struct client *client, int64_t deadline_mono_ns, struct error *err);

/* client_new() and client_choose_rack(). Close `*opened` after a failure too. */
MUST_CHECK int client_open(const struct options *options, struct client **opened, struct error *err);

/* Chooses anew by what has been heard so far, as --device may have moved, and never waits. */
MUST_CHECK int client_follow_phone(struct client *client, struct error *err);

/* The chosen rack; empty if there is none. */
const char *client_rack(const struct client *client);

/* Whether the broker is connected and the rack's last status says online. */
bool client_rack_is_online(const struct client *client);

/* Calls `ask` for the chosen rack if there is one, else for each online rack in turn, until it returns 1. Returns 1
 * then, else the last error, else 0. Errors of single racks among many are logged. */
MUST_CHECK int client_ask_racks(struct client *client,
                                int (*ask)(struct client *client, int64_t wait_ns, void *context, struct error *err),
                                void *context, struct error *err);

/* The caller sets the body alone; --device is filled in unless `device` is set. Both wait for at most `wait_ns`, across
 * outages of the broker or the rack. The command is carried out at most once, and not after that time. `*reply`, if
 * asked for, lasts until the next call with this client; its text is not clean. */
MUST_CHECK int client_command(struct client *client, Jankd__V1__Command *command, int64_t wait_ns,
                              const Jankd__V1__Reply **reply, struct error *err);
MUST_CHECK int client_query(struct client *client, Jankd__V1__Query *query, int64_t wait_ns,
                            const Jankd__V1__Reply **reply, struct error *err);

/* For several queries at once. Sends it once, and returns the `number` that its replies will have; 0 if it cannot go
 * now, as the broker is away or busy. */
uint64_t client_send_query(struct client *client, Jankd__V1__Query *query);
uint64_t client_send_query_to(struct client *client, const char *rack, Jankd__V1__Query *query);

/* The next reply to anything, one with `error` too. With a deadline that has passed it only takes what is there.
 * -ETIMEDOUT if there is none. */
MUST_CHECK int client_next_reply(struct client *client, int64_t deadline_mono_ns, const Jankd__V1__Reply **reply,
                                 struct error *err);

/* Which rack sent the last reply. */
const char *client_replier(const struct client *client);

/* Stays connected until then, or until it is interrupted. Replies are dropped. */
void client_idle(struct client *client, int64_t until_mono_ns);

/* For a caller that takes the connection's events in a loop of its own, and so uses none of the waits above. */
struct mqtt *client_mqtt(const struct client *client);

/* Asks a rack once for summaries or alerts. False if the query cannot go now. */
bool client_ask_resend(struct client *client, const char *rack, const struct range *range);
