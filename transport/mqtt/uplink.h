/* A rack's way to the fleet: publishes the rack's status, and in order of urgency what waits in the outbox,
 * the phones' states and the replies.
 *
 * The caller's loop calls uplink_process() when uplink_fd() is readable or uplink_deadline_ns() has come, and reads the
 * deadline again after any call here or to those parts. Nothing but uplink_close() waits for the network, and nothing
 * fails after uplink_open(): trouble is logged, counted and shown in the rack's status. */
#pragma once
#include "transport/mqtt/phone_states.h"
#include "transport/mqtt/replies.h"

struct uplink;

struct uplink_settings {
    const char *rack;                   /* Passes rack_name_check(). */
    struct outbox *outbox;              /* Borrowed until uplink_close(). The uplink commits it when that is due. */
    const char *broker_url;             /* Passes broker_url_parse(). */
    const struct broker_access *access; /* NULL for none. */
};

/* Succeeds with no broker in reach. Starts threads, which have all signals blocked. */
MUST_CHECK int uplink_open(const struct uplink_settings *settings, struct uplink **opened, struct error *err);

/* Commits, spends at most `wait_ns` on sending what is left and an offline status, and frees. Accepts NULL. */
void uplink_close(struct uplink *uplink, int64_t wait_ns);

/* The parts that others fill. They last as long as the uplink. */
struct phone_states *uplink_phone_states(const struct uplink *uplink);
struct replies *uplink_replies(const struct uplink *uplink);

int uplink_fd(const struct uplink *uplink);
int64_t uplink_deadline_ns(const struct uplink *uplink); /* On CLOCK_MONOTONIC; never negative. */
void uplink_process(struct uplink *uplink);

/* Gets commands, desired config, and the queries that the uplink does not answer itself, during uplink_process(). */
struct uplink_listener {
    void (*take)(void *context, const struct topic *topic, struct bytes payload, bool is_retained);
    struct host_use (*measure)(void *context); /* For each status that is published. */
    void *context;
};

void uplink_listen(struct uplink *uplink, struct uplink_listener listener);

/* Publishes a ConfigReport, retained, now and on each connect. */
void uplink_set_report(struct uplink *uplink, struct bytes report);

/* For the rack's status. */
void uplink_set_labels(struct uplink *uplink, const struct label_set *labels);
void uplink_set_problem(struct uplink *uplink, const char *text); /* Empty for none. */
void uplink_set_worker_restarts(struct uplink *uplink, int64_t count);

/* The status as it would be published now; returns whether the broker is connected. */
bool uplink_status(struct uplink *uplink, struct rack_status *status);
