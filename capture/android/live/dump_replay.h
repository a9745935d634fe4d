/* Polls a recording as if it were the phone: the polling rungs themselves run on the shell's recorded answers, so a
 * mended decoder gives other frames. A CHUNK_POLLER tells each time that the rung started, polled or ended. */
#pragma once
#include "capture/android/live/android_phone.h"

/* The numbers are part of the format. */
enum poller_deed { POLLER_STARTED = 1, POLLER_POLLED, POLLER_ENDED };

/* The numbers of a CHUNK_POLLER. */
enum { POLLER_DEED, POLLER_TIME, POLLER_SOURCE, POLLER_SDK, POLLER_GAMES, POLLER_COUNTED, POLLER_NUMBERS };

/* For the rungs. It says nothing of games that are polled beside a trace. */
void dump_replay_note(const struct android_phone *phone, enum poller_deed deed);

bool source_is_polled(enum frame_source source);

struct dump_replay;

/* The recording begins after the tick at `start_ns`, which may be UNKNOWN. NULL when out of memory. */
struct dump_replay *dump_replay_new(struct event_sink sink, int64_t start_ns);

/* Sends nothing more. Accepts NULL. */
void dump_replay_free(struct dump_replay *replay);

/* Some things are asked only every few seconds. So first give it the chunks here, until it gives false. */
bool dump_replay_look_ahead(struct dump_replay *replay, const struct chunk *chunk);

void dump_replay_take(struct dump_replay *replay, const struct chunk *chunk);
