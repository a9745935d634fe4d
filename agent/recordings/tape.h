/* One phone's recording: takes its worker's blocks, and decides what goes to disk and what is pinned. Nothing here
 * fails; with `record = off` it keeps nothing. */
#pragma once
#include "agent/recordings/history.h"
#include "agent/worker/recorder.h"

enum { TAPE_OPEN_PINS_MAX = 32 };

struct alert;
struct tape;

/* `device` is borrowed. It is off until configured. NULL when out of memory. */
struct tape *tape_new(struct archive *archive, const char *device);
void tape_free(struct tape *tape);

/* The limits on disk are the same for every phone, and go to the archive. */
void tape_configure(struct tape *tape, const struct recording_settings *settings);
bool tape_is_on(const struct tape *tape);
bool tape_is_running(const struct tape *tape); /* It is on, and the phone's present epoch has had a tick. */

void tape_take_piece(struct tape *tape, const struct recorder_piece *piece);
void tape_end_epoch(struct tape *tape);

/* Pins its stretch, and records on while a rule about frames fires. `is_current`: of the phone's latest epoch. */
void tape_note_alert(struct tape *tape, const struct alert *alert, bool is_current);

/* All from a little before the first call, up to the phone's last tick at the second, is written and pinned. The
 * run's session will begin with `preface`. */
void tape_begin_run(struct tape *tape, const char *id);
void tape_end_run(struct tape *tape, const char *id, struct bytes preface);

/* A PIN_RECORD that closes after this much of the phone's time, or with the epoch. False if too many pins are open. */
MUST_CHECK bool tape_record(struct tape *tape, const char *id, int64_t duration_ns);
bool tape_wants_deep(const struct tape *tape);

/* Moves the end of `stretch` to the phone's last tick. */
void tape_extend_to_now(const struct tape *tape, struct stretch *stretch);

/* Puts on disk what of `stretch` is still in memory, for a pull. */
void tape_keep(struct tape *tape, const struct stretch *stretch);

const struct history *tape_history(const struct tape *tape);
