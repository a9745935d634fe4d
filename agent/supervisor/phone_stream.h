/* One phone's stream of records: takes it to the monitor in epochs, and summaries and alerts on to the store, which
 * also keeps what must be remembered across restarts. */
#pragma once
#include "agent/config/config_keys.h"
#include "agent/supervisor/rack.h"
#include "capture/live.h"
#include "recording/phone_recording.h"

/* Chooses what a phone traces. `auto` is light until a jank alert fires, then deep for a set time, then light for at
 * least a cool-down. It runs on the phone's clock, and counts only time that was captured.
 * Start one as `{.settings = ..., .clock_ns = UNKNOWN}`. */
struct profile_chooser {
    struct profile_settings settings;
    int64_t clock_ns;
    int64_t deep_left_ns;
    int64_t cooldown_left_ns;
};

void profile_note_alert(struct profile_chooser *chooser);

/* UNKNOWN ends an epoch: the next time is not compared with the last. */
void profile_note_time(struct profile_chooser *chooser, int64_t phone_ns);

enum live_profile profile_wanted(const struct profile_chooser *chooser);

struct phone_stream {
    struct rack *rack;
    struct config_subject subject; /* Borrowed for the stream's life. */
    struct kept kept;
    struct monitor *monitor;
    struct phone_recording *recording;
    struct profile_chooser profile;

    int64_t epoch;       /* The latest; 0 if the phone never gave anything. */
    int64_t first_epoch; /* The last of an earlier run of jankd. */
    bool in_epoch;
    enum frame_source source; /* In force. */
    enum loss gap_reason;     /* Counted when the next epoch begins; LOSS_NONE if it already is. */

    int32_t rank;
    int32_t best_rank;
    bool is_stalled;
};

/* `stream` must not move afterwards. False when out of memory. */
MUST_CHECK bool phone_stream_init(struct phone_stream *stream, struct rack *rack, struct config_subject subject);
void phone_stream_done(struct phone_stream *stream);

/* The first record after phone_stream_break() begins a new epoch. Returns whether one began. */
bool phone_stream_take(struct phone_stream *stream, const struct record *records, size_t count);

/* The stream has ended, and what follows it is a gap under the name `reason`. If records were lost
 * with it, the gap is counted at once, in the epoch's last summary. */
void phone_stream_break(struct phone_stream *stream, enum loss reason, bool lost_records);

/* Takes up the config that is now in force, with no break in the stream. */
void phone_stream_reconfigure(struct phone_stream *stream);

void phone_stream_set_link(struct phone_stream *stream, struct phone_link link);
void phone_stream_restore(struct phone_stream *stream, const struct alert *firing);
