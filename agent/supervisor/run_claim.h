/* Whose a phone's run is. A claim lasts from the run's start until its own job stops it, also across restarts. */
#pragma once
#include "model/run_label.h"
#include "transport/codec/fields.h"
#include "transport/store/kept.h"

/* The schema's Job. Zeroed is one that did not say. */
struct job {
    uint64_t name;
    uint64_t folder;
    uint64_t parent;
};

struct run_claim {
    char id[RUN_ID_MAX]; /* Empty if the phone has no claim. */
    struct job starter;
    struct job rival;  /* Of those that found the phone busy, the one most like the starter. */
    struct job former; /* One whose own run ended without it, so that its stop is still to come. */
};

struct job job_of(const Jankd__V1__Job *message);

struct run_claim run_claim_get(struct kept phone);
void run_claim_begin(struct kept phone, const char *id, struct job starter);
void run_claim_contest(struct kept phone, struct job rival);
void run_claim_end(struct kept phone);

/* Without the run's id, a job that might as well be the rival is not taken for the starter. */
bool run_claim_is_of(const struct run_claim *claim, struct job asker, bool knows_id);
