/* One phone that the rack knows, attached or not: keeps a worker running for it, and its published state true. */
#pragma once
#include "agent/supervisor/holds.h"
#include "agent/supervisor/phone_condition.h"
#include "agent/supervisor/phone_stream.h"
#include "agent/supervisor/worker_process.h"

enum { DETAILS_LOGGED_MAX = 10 }; /* Of one worker's losses. All of them are counted in summaries. */

struct rack_phone {
    char id[DEVICE_ID_MAX];
    char serial[PHONE_TEXT_MAX];
    size_t platform; /* An index of `platforms`. */
    struct rack *rack;

    struct condition condition;
    struct device_state state;
    bool is_placed;     /* Its finder has said whether it is there. Until then the state of the last run stands. */
    bool is_changed;    /* The state is to be described and published anew. */
    int64_t left_ns;    /* When it was last listed. */
    int64_t arrived_ns; /* When it last began to be; 0 if it has not been in this run. */
    int64_t dated_ns;   /* When that was last put on the wall clock. */

    struct phone_stream stream;
    struct holds holds;
    bool is_paused;
    uint64_t worker_digest; /* Of all in its config that takes a new worker. */

    struct process *process; /* NULL while it has no worker. */
    int64_t process_handle;
    enum live_profile process_profile;
    bool process_records;
    bool process_is_in_run;
    uint64_t process_digest;
    enum loss dismissal; /* Why its worker was told to stop, which names the gap; else LOSS_NONE. */
    int64_t started_ns;
    int64_t start_due_ns;
    unsigned failures; /* In a row. */
    uint64_t details_logged;
};

/* `last_state` is NULL for a phone that is new to the rack. NULL when out of memory. */
struct rack_phone *rack_phone_new(struct rack *rack, size_t platform, const char *id, const char *serial,
                                  const struct device_state *last_state);

/* Kills its worker if need be, and sends its last summary and state. Firing alerts stay firing. */
void rack_phone_free(struct rack_phone *phone);

/* The same for a phone that is no longer the rack's: its alerts resolve with `why`, and its state is cleared. */
void rack_phone_retire(struct rack_phone *phone, const char *why);

/* Takes up the config that is now in force. Its worker is replaced only if that worker's own keys have changed. */
void rack_phone_reconfigure(struct rack_phone *phone);

void rack_phone_set_listed(struct rack_phone *phone, const struct found_phone *found);
void rack_phone_set_unlisted(struct rack_phone *phone, const struct phone_problem *finder_problem);

/* Starts, steers or stops its worker, and publishes what changed. Returns when to call again; INT64_MAX for never. */
int64_t rack_phone_tend(struct rack_phone *phone, int64_t now_mono_ns);
