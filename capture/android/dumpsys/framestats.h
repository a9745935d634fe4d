/* `dumpsys gfxinfo PKG framestats`, in every layout. */
#pragma once
#include "capture/android/dumpsys/dump_poll.h"

/* Stands in the dump of any app that has a window which framestats covers. */
#define FRAMESTATS_FENCE "---PROFILEDATA---"

struct framestats;

/* NULL when out of memory. One decoder serves any number of apps, one after another. */
struct framestats *framestats_new(struct event_sink sink);
void framestats_free(struct framestats *framestats);

/* For frames that another source has judged: it hears of each completed row whose vsync id it wants, whatever the row's
 * flags and verdict. `sync_wait_ns` is how long that frame waited for the render thread. */
struct row_listener {
    bool (*wants)(void *context, int64_t token);
    void (*take)(void *context, int64_t token, const struct grown_stage *stage, int64_t sync_wait_ns);
    void *context;
};

void framestats_listen(struct framestats *framestats, struct row_listener rows);

/* May change between polls, as the offset does when the phone has slept. */
void framestats_set_clock(struct framestats *framestats, struct poll_clock clock);

/* Layouts before Android 12 give no deadline. Without this hint their period is measured from the vsync times. */
void framestats_set_refresh(struct framestats *framestats, int64_t refresh_ns);

void framestats_feed(struct framestats *framestats, struct bytes chunk);
struct poll_report framestats_end_poll(struct framestats *framestats);

/* No poll follows: counts the frames that were still being drawn as lost. */
void framestats_finish(struct framestats *framestats);

/* Saved dumps: one poll, or many appended. */
extern const struct file_format framestats_format;
