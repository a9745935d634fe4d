/* Tells when the host, or its link to a phone, cannot keep up with the trace, and when to try the deep profile again.
 * Whatever is slow (the cable, adb, this process or the supervisor), reads come late, and each then has more to carry
 * than the last, until the phone's ring buffers wrap. Pure; times are the host's monotonic ones. */
#pragma once
#include "base/basics.h"

/* A read is late if it ends this long after the one before, or brings this much: a quarter of the kernel events' ring,
 * and half of what the decoder can put in order. */
#define OVERLOAD_LATE_NS (3 * NS_PER_S)
#define OVERLOAD_LATE_BYTES (8 * MIB)

/* The wait doubles with each overload that comes within OVERLOAD_STEADY_WAITS first waits of the last one's end. */
enum { OVERLOAD_DOUBLINGS_MAX = 6, OVERLOAD_STEADY_WAITS = 10 };

/* Start one from its first two fields. */
struct overload {
    /* Reads that are late for this long on end are an overload. The longest silence among them is left out, since one
     * stall of either side says nothing about the reads after it. */
    int64_t lag_max_ns;
    int64_t first_wait_ns;

    bool is_on;
    int doublings;
    int64_t lagged_ns; /* When the lag was last too long. */
    int64_t ended_ns;  /* 0 before the first overload has. */

    int64_t heard_ns;
    int64_t read_ns; /* When the last read ended. */
    uint64_t read_bytes;
    int64_t caught_up_ns; /* When the last one ended that was not late. */
    int64_t longest_silence_ns;
};

/* Reading starts anew. An overload that is on stays on. */
void overload_begin(struct overload *overload, int64_t now_ns);

/* A part of a read has come. An overload can begin here, as a read that falls behind need never end. */
void overload_take_part(struct overload *overload, size_t size, int64_t now_ns);

void overload_end_read(struct overload *overload, int64_t now_ns);

/* How long the lag must stay away for the overload to end. */
int64_t overload_wait_ns(const struct overload *overload);
