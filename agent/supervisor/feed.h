/* One phone's results: takes its records to its monitor in epochs, and summaries and alerts on to the uplink. What it
 * must remember across restarts is kept in the store. */
#pragma once
#include "agent/recordings/tape.h"
#include "agent/supervisor/profile.h"
#include "agent/supervisor/rack.h"

struct feed {
    struct rack *rack;
    struct config_subject subject; /* Borrowed for the feed's life. */
    struct monitor *monitor;
    struct tape *tape;
    struct profile_chooser profile;

    int64_t epoch;       /* The latest; 0 if the phone never gave anything. */
    int64_t first_epoch; /* The last of an earlier run of jankd. */
    bool in_epoch;
    enum frame_source source; /* In force. */
    enum loss gap_reason;     /* Counted when the next epoch begins; NULL if it already is. */

    int32_t rank;
    int32_t best_rank;
    bool is_stalled;
};

/* `feed` must not move afterwards. False when out of memory. */
MUST_CHECK bool feed_init(struct feed *feed, struct rack *rack, struct config_subject subject);
void feed_done(struct feed *feed);

/* The first record after feed_break() begins a new epoch. Returns whether one began. */
bool feed_take(struct feed *feed, const struct record *records, size_t count);

/* The stream has ended, and what follows it is a gap under the name `reason`, a string constant. If records were lost
 * with it, the gap is counted at once, in the epoch's last summary. */
void feed_break(struct feed *feed, enum loss reason, bool lost_records);

/* Takes up the config that is now in force, with no break in the stream. */
void feed_reconfigure(struct feed *feed);

void feed_set_link(struct feed *feed, struct phone_link link);
void feed_restore(struct feed *feed, const struct alert *firing);
