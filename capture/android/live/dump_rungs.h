/* Frames of the foreground app from polled dumps: framestats for its windows, --latency for its layers. They make the
 * two lowest rungs, and show games to a traced rung whose trace does not. */
#pragma once
#include "capture/android/live/android_phone.h"

struct poller;

/* A traced rung goes on whatever becomes of these polls. The first makes or frees `*games`, as needed and allowed by
 * the settings. The second takes NULL, and gives `complete_ns`, lowered where the polls demand it. */
void poller_follow_games(struct poller **games, struct android_phone *phone, bool is_needed);
int64_t poller_fetch_games(struct poller *games, int64_t complete_ns);
