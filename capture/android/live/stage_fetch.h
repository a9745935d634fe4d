/* Without slices, FrameTimeline tells that an app was late but not where. So after a miss, and only then, the app is
 * asked for its framestats rows, which are joined by vsync id. Pure.
 *
 * The app writes that dump on its render thread, which may make a frame late. So it is asked as seldom and as late as
 * its ring of rows allows, since by then it may have stopped drawing, and misses during dumps cannot keep the asking
 * going.
 */
#pragma once
#include "capture/android/adb/adb_shell.h"
#include "model/event.h"

struct stage_fetch;

/* It sends EVENT_STAGE and EVENT_LOSS. NULL when out of memory. */
struct stage_fetch *stage_fetch_new(struct event_sink sink);
void stage_fetch_free(struct stage_fetch *fetch);

/* It starts off. Once it is off again, the frames that still wait are asked about after the next read. */
void stage_fetch_switch(struct stage_fetch *fetch, bool is_on);

/* No read follows: switches it off, and gives up on the frames that wait. */
void stage_fetch_end(struct stage_fetch *fetch);

/* Before the row goes on to the analysis, which has to know whether to wait for its stage. */
void stage_fetch_see(struct stage_fetch *fetch, const struct timeline_row *row);

/* After each read: adds the commands that are due to an empty script, and says whether there are any. */
bool stage_fetch_ask(struct stage_fetch *fetch, struct script *script, int64_t now_ns);

/* Their output, whose parts are all empty if the script failed. */
void stage_fetch_take(struct stage_fetch *fetch, const struct script_output *output);
