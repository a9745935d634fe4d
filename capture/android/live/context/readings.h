/* Sends context as events: every gauge that has a value, and a fact only when it changes. What the phone does not
 * offer, gauge or fact, becomes a fact with the value FACT_UNAVAILABLE. Pure. */
#pragma once
#include "model/event.h"

enum { READING_NAMES_MAX = 24 }; /* More than the context has. Beyond it, facts would be sent at every poll. */

/* Start one as `{.sink = sink}`. Names must outlive it. */
struct readings {
    struct event_sink sink;
    int64_t time_ns; /* Of what is sent next. */
    size_t count;
    struct sent_fact {
        const char *name;
        uint64_t value_hash;
    } facts[READING_NAMES_MAX];
};

/* NAN, an empty run and NULL stand for "not offered". */
void readings_gauge(struct readings *readings, const char *name, double value);
void readings_fact(struct readings *readings, const char *name, struct bytes value);
void readings_word(struct readings *readings, const char *name, const char *value);
