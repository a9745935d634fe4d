/* What a rack and its phones are like now. Plain data; text is clean, and empty text is unknown. */
#pragma once
#include "base/error.h"
#include "model/bounds.h"
#include "model/readings.h"
#include "model/record.h"
#include "model/run_label.h"
#include "model/states.h"

enum { LABEL_SET_MAX = 16, LABEL_NAME_MAX = 32, LABEL_VALUE_MAX = 64 };

/* The operator's own names for a rack or a phone, such as site=berlin. Zeroed is none. */
struct label_set {
    size_t count;
    struct named_label {
        char name[LABEL_NAME_MAX]; /* Fit for Prometheus: a letter, then letters, digits and underscores. */
        char value[LABEL_VALUE_MAX];
    } entries[LABEL_SET_MAX];
};

/* Replaces one of the same name. False if the name is not fit, the value is too long, or there is no room. */
bool label_set_put(struct label_set *labels, const char *name, const char *value);

/* Sets each of "site=berlin, row=3". There may be up to half of LABEL_SET_MAX, so that two such lists always fit. */
MUST_CHECK int label_set_parse(struct label_set *labels, const char *text, struct error *err);

enum {
    RACK_NAME_MAX = 64,
    DEVICE_ID_MAX = DEVICE_ID_BYTES_MAX + 1,
    STATUS_WORD_MAX = 32,
    STATUS_NAME_MAX = 96,
    STATUS_TEXT_MAX = 320,
    DEVICE_STEPS_MAX = 6,
};

/* A word that the table lacks, as from a newer agent, is a problem. */
bool device_state_is(const char *word, enum state_trait trait);

/* Zeroed is a phone of which nothing is known. */
struct device_state {
    char platform[STATUS_WORD_MAX]; /* "android" or "ios". */
    char model[STATUS_NAME_MAX];
    char os_version[STATUS_WORD_MAX]; /* "13", "17.4" */
    char usb_port[STATUS_NAME_MAX];
    char own_serial[STATUS_NAME_MAX];
    int64_t arrived_wall_ns; /* When the rack last began to list it; 0 if that is not known. */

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

    struct fact_list facts;
    uint64_t left_out; /* How often a step or a fact found no room. */
    struct label_set labels;
    struct run_label run; /* The one that is open on it. */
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

/* The numbers are those of `CheckVerdict` in the schema. */
enum check_verdict { CHECK_UNKNOWN, CHECK_OK, CHECK_WARNING, CHECK_FAILED, CHECK_VERDICT_COUNT };

/* What a doctor found, on the rack or from afar. Zeroed is empty. Large: keep it off the stack. */
struct checkup {
    size_t count;
    struct check {
        char name[STATUS_WORD_MAX]; /* "config", "disk", "broker", "phone", ... */
        char device[DEVICE_ID_MAX];
        enum check_verdict verdict;
        char detail[STATUS_TEXT_MAX];
        char fix[STATUS_TEXT_MAX];
    } checks[CHECKS_MAX];
    uint64_t left_out; /* They count as failed, since nobody can see that they are not. */
};

/* Any text may be NULL. */
void checkup_add(struct checkup *checkup, const char *name, const char *device, enum check_verdict verdict,
                 const char *detail, const char *fix);

/* The same without a device, and with the detail formatted. */
void checkup_note(struct checkup *checkup, const char *name, enum check_verdict verdict, const char *fix,
                  const char *format, ...) PRINTF_LIKE(5);
