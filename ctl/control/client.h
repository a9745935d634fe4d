/* Asks a rack: finds it, sends commands and queries, repeats them until it answers, and reconnects.
 *
 * Errors: -EREMOTE with the rack's words; -ETIMEDOUT; -EINTR; -ECONNRESET if jankd restarted while a command was under
 * way, so that nobody knows whether it was carried out; -ENOENT for a rack or phone that the broker does not know;
 * -EHOSTDOWN for a rack that is offline; -EACCES if the broker refuses; -ECONNREFUSED if there is no broker. */
#pragma once
#include <signal.h>

#include "ctl/options.h"
#include "transport/codec/fields.h"

#define CLIENT_WAIT_NS (15 * NS_PER_S) /* The usual patience. */

struct client;

/* Connects, and chooses the rack: --rack, else the current rack of --device, which must be online. With neither it
 * hears all racks, and client_set_rack() says whom to ask. `options` is borrowed. */
MUST_CHECK int client_open(const struct options *options, struct client **opened, struct error *err);
void client_close(struct client *client);

/* Lends the connection to another reader, such as a snapshot, and takes it back. Replies in between are lost. */
void client_pause(struct client *client);
MUST_CHECK int client_resume(struct client *client, struct error *err);

const char *client_rack(const struct client *client);
void client_set_rack(struct client *client, const char *rack);

/* Whether the broker is connected and the rack's last status says online. */
bool client_rack_is_online(const struct client *client);

/* Waits end with -EINTR, within 0.2 s, while `*flag` is not 0. NULL ends that. */
void client_interrupt_on(struct client *client, const volatile sig_atomic_t *flag);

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

/* The next reply to anything, one with `error` too. With a deadline that has passed it only takes what is there; call
 * it so now and then during a long pause, to stay connected. -ETIMEDOUT if there is none. */
MUST_CHECK int client_next_reply(struct client *client, int64_t deadline_mono_ns, const Jankd__V1__Reply **reply,
                                 struct error *err);

/* Which rack sent the last reply. */
const char *client_replier(const struct client *client);
