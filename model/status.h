/* What a rack and its phones are like now. Plain data; text is clean, and empty text is unknown. */
#pragma once
#include "model/labels.h"
#include "model/record.h"

enum {
    RACK_NAME_MAX = 64,
    DEVICE_ID_MAX = 128,
    STATUS_WORD_MAX = 32,
    STATUS_NAME_MAX = 96,
    STATUS_TEXT_MAX = 320,
    DEVICE_STEPS_MAX = 6,
    DEVICE_FACTS_MAX = 32,
};

/* The usual states. They are words rather than numbers so that an older reader can show a newer one. */
#define DEVICE_STARTING "starting"
#define DEVICE_CAPTURING "capturing"
#define DEVICE_WAITING "waiting" /* For another tracer to finish, or to try again. */
#define DEVICE_STALLED "stalled"
#define DEVICE_FAILED "failed"
#define DEVICE_UNSUPPORTED "unsupported"
#define DEVICE_UNAUTHORIZED "unauthorized"
#define DEVICE_OFFLINE "offline"
#define DEVICE_NO_PERMISSIONS "no_permissions"
#define DEVICE_NOT_TRUSTED "not_trusted"
#define DEVICE_LOCKED "locked"
#define DEVICE_DEVELOPER_MODE_OFF "developer_mode_off"
#define DEVICE_IMAGE_NOT_MOUNTED "image_not_mounted"
#define DEVICE_PAUSED "paused" /* By its config. */
#define DEVICE_HELD "held"     /* By `jankctl hold`. */
#define DEVICE_LOST "lost"
#define DEVICE_STOPPED "stopped" /* jankd has stopped. */

/* Zeroed is a phone of which nothing is known. */
struct device_state {
    char platform[STATUS_WORD_MAX]; /* "android" or "ios". */
    char model[STATUS_NAME_MAX];
    char os_version[STATUS_WORD_MAX]; /* "13", "17.4" */
    char usb_port[STATUS_NAME_MAX];

    char state[STATUS_WORD_MAX];
    char detail[STATUS_TEXT_MAX]; /* What is the matter. */
    char fix[STATUS_TEXT_MAX];    /* What the operator can do about it. */

    char rung[STATUS_WORD_MAX];    /* The capture method in use. */
    char profile[STATUS_WORD_MAX]; /* "light" or "deep". */
    size_t step_count;
    struct step_down { /* Each better rung, and why it is not in use. */
        char rung[STATUS_WORD_MAX];
        char reason[STATUS_TEXT_MAX];
    } steps[DEVICE_STEPS_MAX];

    size_t fact_count;
    struct device_fact {
        char name[READING_NAME_MAX];
        char value[FACT_VALUE_MAX];
    } facts[DEVICE_FACTS_MAX];
    uint64_t left_out; /* How often a step or a fact found no room. */
    struct label_set labels;
};

/* Both clean their text, replace an entry of the same name, and say whether the state changed. */
bool device_state_set_step(struct device_state *state, const char *rung, const char *reason);
bool device_state_set_fact(struct device_state *state, const char *name, const char *value);

/* NULL if there is no such fact. */
const char *device_state_fact(const struct device_state *state, const char *name);

/* What the agent takes of its host, and what is left. Each may be UNKNOWN. */
struct host_use {
    int64_t memory_bytes;
    int64_t workers_memory_bytes;
    int64_t disk_free_bytes;
    int64_t disk_bytes;
};

#define HOST_USE_UNKNOWN ((struct host_use){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

/* Any int64_t may be UNKNOWN, and all are in the will, which the broker sends for a rack that vanished. */
struct rack_status {
    bool online;
    char reason[STATUS_WORD_MAX]; /* Why it is not online: "stopped" or "connection_lost". */
    char version[STATUS_WORD_MAX];
    char host[STATUS_NAME_MAX];
    char run_id[STATUS_WORD_MAX]; /* Random for each start of jankd. */
    int64_t uptime_ns;
    int64_t devices;
    int64_t capturing;
    int64_t alerts_firing;
    int64_t worker_restarts;
    int64_t outbox_unsent;
    int64_t outbox_oldest_ns; /* The age of the oldest unsent message. */
    int64_t outbox_bytes;
    int64_t outbox_quota_bytes;
    struct host_use use;
    struct label_set labels;
    char problem[STATUS_TEXT_MAX]; /* What holds messages up at present, if anything. */
    struct losses losses;          /* Since the store was made: `summaries_dropped`, `publishes_refused`, ... */
};

/* A status of which nothing is known. */
void rack_status_init(struct rack_status *status);

/* Both add members to an object that is already open. */
void device_state_write_members(const struct device_state *state, struct json *json);
void rack_status_write_members(const struct rack_status *status, struct json *json);
