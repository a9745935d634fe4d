/* Puts the times of a phone's three clocks on one. That one is whichever spoke first; the others are tied to it exactly
 * by a Time Mapping, or else to the moment at which they first speak. It also knows what the host's
 * clock read at a time of the phone's. */
#pragma once
#include "base/basics.h"

enum phone_clock {
    PHONE_CLOCK_ABSOLUTE,   /* Stops in sleep: system samples and app states. */
    PHONE_CLOCK_CONTINUOUS, /* Frames and watermarks. */
    PHONE_CLOCK_GAUGE,      /* The wall clock, from when the graphics gauge was started. */
    PHONE_CLOCK_COUNT,
};

struct clocks {
    int64_t numerator; /* Nanoseconds in `denominator` ticks; 0 until the phone has told. */
    int64_t denominator;
    int64_t offsets_ns[PHONE_CLOCK_COUNT];
    int64_t now_ns;          /* The newest time, or UNKNOWN. */
    int64_t wall_at_zero_ns; /* The phone's wall clock at time 0, or UNKNOWN. */

    /* How far the host's monotonic clock is ahead. No message arrives before its time, so it is the least lead seen. */
    struct host_pairing {
        int64_t lead_ns;        /* UNKNOWN until a time has arrived. */
        int64_t recent_lead_ns; /* The least since the last renewal. */
        int64_t flowing_ns;     /* For how long since then both clocks were seen to advance together. */
        int64_t last_phone_ns;
        int64_t last_mono_ns;
    } host;
};

void clocks_init(struct clocks *clocks);

/* Nonsense is ignored. */
void clocks_set_timebase(struct clocks *clocks, int64_t numerator, int64_t denominator);

/* UNKNOWN without a timebase, and out of range. */
int64_t clocks_ticks_to_ns(const struct clocks *clocks, int64_t ticks);

/* All three were read at one instant. */
void clocks_map(struct clocks *clocks, int64_t absolute_ns, int64_t continuous_ns, int64_t wall_ns);

/* A reading of `clock` on the common one, or UNKNOWN if it is unknown or not believed. */
int64_t clocks_place(struct clocks *clocks, enum phone_clock clock, int64_t reading_ns);

/* The same for a reading that is at most `age_max_ns` old. If it seems older, or is not believed, its clock has
 * stepped and is tied anew: `*stepped` is then set. */
int64_t clocks_place_sample(struct clocks *clocks, enum phone_clock clock, int64_t reading_ns, int64_t age_max_ns,
                            bool *stepped);

void clocks_advance(struct clocks *clocks, int64_t time_ns);

/* Call for each message. Gives how long before `mono_ns`, its arrival, the phone's clock read `now_ns`: for a backlog
 * that may be many seconds. */
int64_t clocks_take_arrival(struct clocks *clocks, int64_t mono_ns);

/* The phone has answered at once, so there is no backlog, and a lead that has grown is the two clocks' drift. */
void clocks_renew_pairing(struct clocks *clocks);
