/* A rack's way to the fleet: the store, the broker connection, retained state, and answers to queries.
 *
 * The caller's loop calls uplink_process() when uplink_fd() is readable or uplink_deadline_ns() has come, and reads the
 * deadline again after any call here. Nothing but uplink_close() waits for the network, and nothing fails after
 * uplink_open(): trouble is logged, counted and shown in the rack's status. */
#pragma once
#include "base/bytes.h"
#include "transport/mqtt/broker.h"
#include "transport/topic.h"

struct alert;
struct summary;
struct uplink;

enum { UPLINK_DEVICES_MAX = 256, UPLINK_VALUE_MAX = 256 };
#define UPLINK_QUOTA_MIN (INT64_C(128) * 1024)
#define UPLINK_QUOTA_DEFAULT (INT64_C(64) * 1024 * 1024)

struct uplink_settings {
    const char *rack;                   /* Passes rack_name_check() of transport/topic.h. */
    const char *state_dir;              /* Exists. The store is `jankd.db` in it. */
    const char *broker_url;             /* Passes broker_url_parse() of transport/url.h. */
    int64_t quota_bytes;                /* Of the store; 0 for the default. */
    const struct broker_access *access; /* NULL for none. */
};

/* Succeeds with no broker in reach. Fails if the store is of a newer version, in use by another process or cannot be
 * written. Starts threads, which have all signals blocked. */
MUST_CHECK int uplink_open(const struct uplink_settings *settings, struct uplink **opened, struct error *err);

/* Commits, spends at most `wait_ns` on sending what is left and an offline status, and frees. Accepts NULL. */
void uplink_close(struct uplink *uplink, int64_t wait_ns);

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

/* Sends a Reply to RACK/reply/`id` after alerts and states, and a bulk one after summaries too. It is not stored, and
 * is dropped with the connection. False if too many wait. */
bool uplink_send_reply(struct uplink *uplink, const char *id, struct bytes reply, bool is_bulk);

/* `device` is a phone's id, unescaped, of under DEVICE_ID_MAX bytes. A summary is committed within 1 s and an alert at
 * the next uplink_process(). A firing alert is also kept, in the same commit, until one with its id resolves it.
 * False if the summary is dropped, which is counted. */
bool uplink_send_summary(struct uplink *uplink, const char *device, const struct summary *summary);
void uplink_send_alert(struct uplink *uplink, const char *device, const struct alert *alert);

/* Keeps and publishes a phone's retained state. Cheap when nothing changed. */
void uplink_set_state(struct uplink *uplink, const char *device, const struct device_state *state);

/* Removes all that is kept of a phone but its messages, and clears its retained state. */
void uplink_forget(struct uplink *uplink, const char *device);

/* Publishes a ConfigReport, retained, now and on each connect. */
void uplink_set_report(struct uplink *uplink, struct bytes report);

void uplink_set_quota(struct uplink *uplink, int64_t quota_bytes);

/* For the rack's status. */
void uplink_set_labels(struct uplink *uplink, const struct label_set *labels);

void uplink_count_worker_restart(struct uplink *uplink);
void uplink_count_loss(struct uplink *uplink, enum loss loss, uint64_t count);

/* The status as it would be published now; returns whether the broker is connected. */
bool uplink_status(struct uplink *uplink, struct rack_status *status);

/* What the store holds, from before a restart too: each phone with its last state, and the alerts that are firing.
 * The callback may call any function here but uplink_close(). */
void uplink_each_device(struct uplink *uplink, void (*take)(void *, const char *device, const struct device_state *),
                        void *context);
void uplink_each_firing(struct uplink *uplink, void (*take)(void *, const char *device, const struct alert *),
                        void *context);

/* Small values for each phone, committed no later than the next message. A missing one is "" or UNKNOWN. */
void uplink_put_text(struct uplink *uplink, const char *device, const char *name, const char *value);
void uplink_get_text(struct uplink *uplink, const char *device, const char *name, char value[UPLINK_VALUE_MAX]);
void uplink_put_integer(struct uplink *uplink, const char *device, const char *name, int64_t value);
int64_t uplink_get_integer(struct uplink *uplink, const char *device, const char *name);

/* The same for the whole rack, of up to 64 KiB, and committed at once. A missing one is empty; what is got lasts until
 * the next call here. */
void uplink_put_rack_value(struct uplink *uplink, const char *name, struct bytes value);
struct bytes uplink_get_rack_value(struct uplink *uplink, const char *name);
