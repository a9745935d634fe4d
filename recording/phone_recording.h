/* One phone's recording: takes its worker's blocks, and decides what goes to disk and what is pinned. Nothing here
 * fails; with `record = off` it keeps nothing. */
#pragma once
#include "recording/recent_segments.h"

struct alert;
struct phone_recording;

/* `device` is borrowed. It is off until configured. NULL when out of memory. */
struct phone_recording *phone_recording_new(struct segment_store *store, const char *device);
void phone_recording_free(struct phone_recording *recording);

/* The limits on disk are the same for every phone, and go to the store. */
void phone_recording_configure(struct phone_recording *recording, const struct recording_settings *settings);
bool phone_recording_is_on(const struct phone_recording *recording);
bool phone_recording_is_running(
    const struct phone_recording *recording); /* It is on, and the phone's present epoch has had a tick. */

void phone_recording_take_piece(struct phone_recording *recording, const struct recorder_piece *piece);

/* Call it after the record of each tick has been taken. */
void phone_recording_pass_tick(struct phone_recording *recording);
void phone_recording_end_epoch(struct phone_recording *recording);

/* Pins its stretch, and records on while a rule about frames fires. `is_current`: of the phone's latest epoch. */
void phone_recording_note_alert(struct phone_recording *recording, const struct alert *alert, bool is_current);

/* All from a little before the first call, up to the phone's last tick at the second, is written and pinned. The
 * run's session will begin with `preface`. */
void phone_recording_begin_run(struct phone_recording *recording, const char *id);
void phone_recording_end_run(struct phone_recording *recording, const char *id, struct bytes preface);

/* A PIN_RECORD that closes after this much of the phone's time, or with the epoch. False if too many pins are open. */
MUST_CHECK bool phone_recording_record(struct phone_recording *recording, const char *id, int64_t duration_ns);
bool phone_recording_wants_deep(const struct phone_recording *recording);

/* Moves the end of `stretch` to the phone's last tick. */
void phone_recording_extend_to_now(const struct phone_recording *recording, struct stretch *stretch);

/* Puts on disk what of `stretch` is still in memory, for a pull. */
void phone_recording_keep(struct phone_recording *recording, const struct stretch *stretch);

const struct recent_segments *phone_recording_recent(const struct phone_recording *recording);
