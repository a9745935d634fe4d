#include "capture/android/live/stage_fetch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/table.h"
#include "capture/android/dumpsys/context_text.h"
#include "capture/android/dumpsys/framestats.h"
#include "model/jank.h"

/* A window keeps 120 rows. The newest few are of frames that no read has shown yet. */
enum { RING_ROWS = 120, SAFE_ROWS = 100 };

/* The one that drew longest ago makes room. */
enum { APPS_KEPT = 32 };

#define PAUSE_NS (STAGE_DUMP_PAUSE_MS * NS_PER_MS)
#define PATIENCE_NS (700 * NS_PER_MS) /* Alerts wait for the answer. */
#define STILL_NS (150 * NS_PER_MS)
#define UPTIME_STEP_NS (10 * NS_PER_MS)

/* Once a dump seems to have made a frame late, an app that draws is asked only when it is in real trouble. */
#define WARY_NS (60 * NS_PER_S)
#define LONG_FRAME_NS (100 * NS_PER_MS)
enum { MANY_MISSES = 4 };

/* After this many dumps that held up no frame, a miss during the last is taken for the app's own, once. */
enum { HARMLESS_DUMPS = 3 };

struct drawing_app {
    int32_t pid;
    uint64_t rows;
    uint64_t rows_at_read;
    int64_t drew_ns;
    int64_t asked_ns; /* With the next, the span of its last dump. */
    int64_t answered_ns;
    int64_t wary_until_ns;
    unsigned harmless_dumps; /* In a row, each prompted by a miss of the app's own. */
};

struct wanted_frame {
    struct fetched_stage stage;
    int64_t start_ns;
    int64_t end_ns;
    uint64_t row;  /* The app's count at it. */
    bool met_dump; /* It was being drawn while the app was asked. */
    bool was_held; /* And its row shows that it waited for the render thread. */
    bool is_new;
};

struct stage_fetch {
    struct event_sink sink;
    struct framestats *decoder;
    struct table *apps;
    struct table *wanted;
    bool is_on;
    int64_t asked_ns;
    size_t asked_count;
    int32_t asked[STAGE_DUMPS_MAX]; /* In the order of the script. */
    int32_t answering;
    bool found_harm;
};

static struct wanted_frame *find_wanted(const struct stage_fetch *fetch, int64_t token)
{
    return table_find(fetch->wanted, table_key(fetch->answering, token));
}

static bool wants_row(void *context, int64_t token)
{
    return find_wanted(context, token) != NULL;
}

/* Of the windows that one doFrame drew, the one that lost most tells. */
static void take_row(void *context, int64_t token, const struct grown_stage *stage, int64_t sync_wait_ns)
{
    struct stage_fetch *fetch = context;
    struct wanted_frame *frame = find_wanted(fetch, token);

    if (stage_growth_ns(stage) <= stage_growth_ns(&frame->stage.grown))
        return;
    frame->stage.grown = *stage;
    frame->was_held =
        frame->met_dump && stage->stage == CAUSE_RENDER_THREAD && sync_wait_ns > stage_growth_ns(stage) / 2;
    fetch->found_harm |= frame->was_held;
}

/* The frames are FrameTimeline's to count. */
static void drop_event(void *context, const struct event *event)
{
    (void)context;
    (void)event;
}

struct stage_fetch *stage_fetch_new(struct event_sink sink)
{
    struct stage_fetch *fetch = calloc(1, sizeof *fetch);

    if (!fetch)
        return NULL;
    fetch->sink = sink;
    fetch->asked_ns = UNKNOWN;
    fetch->decoder = framestats_new((struct event_sink){drop_event, NULL});
    fetch->apps = table_new(APPS_KEPT, sizeof(struct drawing_app));
    fetch->wanted = table_new(WANTED_STAGES_MAX, sizeof(struct wanted_frame));
    if (!fetch->decoder || !fetch->apps || !fetch->wanted) {
        stage_fetch_free(fetch);
        return NULL;
    }
    framestats_listen(fetch->decoder, (struct row_listener){wants_row, take_row, fetch});
    return fetch;
}

void stage_fetch_free(struct stage_fetch *fetch)
{
    if (!fetch)
        return;
    framestats_free(fetch->decoder);
    table_free(fetch->apps);
    table_free(fetch->wanted);
    free(fetch);
}

static void tell(const struct stage_fetch *fetch, const struct wanted_frame *frame)
{
    event_emit(fetch->sink, &(struct event){.type = EVENT_STAGE, .time_ns = frame->start_ns, .stage = frame->stage});
}

static void answer(struct stage_fetch *fetch, struct wanted_frame *frame)
{
    frame->stage.is_coming = false;
    if (frame->was_held)
        frame->stage.grown = (struct grown_stage){0};
    tell(fetch, frame);
    if (frame->stage.grown.stage == CAUSE_NONE)
        event_emit_loss(fetch->sink, frame->was_held ? LOSS_MISSES_DURING_DUMPS : LOSS_STAGES_NOT_FETCHED, 1, NULL);
    table_remove(fetch->wanted, frame);
}

static void answer_app(struct stage_fetch *fetch, int32_t pid)
{
    for (struct wanted_frame *frame = table_oldest(fetch->wanted), *next = NULL; frame; frame = next) {
        next = table_newer(fetch->wanted, frame);
        if (frame->stage.pid == pid)
            answer(fetch, frame);
    }
}

void stage_fetch_switch(struct stage_fetch *fetch, bool is_on)
{
    fetch->is_on = is_on;
}

void stage_fetch_end(struct stage_fetch *fetch)
{
    fetch->is_on = false;
    while (table_count(fetch->wanted) > 0)
        answer(fetch, table_oldest(fetch->wanted));
}

static struct drawing_app *app_of(struct stage_fetch *fetch, int32_t pid)
{
    struct drawing_app *app = table_find(fetch->apps, table_key(0, pid));

    if (app) {
        table_keep(fetch->apps, app);
        return app;
    }
    if (table_is_full(fetch->apps)) {
        app = table_oldest(fetch->apps);
        answer_app(fetch, app->pid);
        table_remove(fetch->apps, app);
    }
    app = table_add(fetch->apps, table_key(0, pid));
    app->pid = pid;
    return app;
}

void stage_fetch_see(struct stage_fetch *fetch, const struct timeline_row *row)
{
    if (!fetch->is_on || !row->is_actual || row->is_display || !row->is_buffer || row->pid <= 0 || row->token <= 0 ||
        !is_known(row->end_ns))
        return;
    struct drawing_app *app = app_of(fetch, row->pid);

    app->rows++;
    app->drew_ns = max_i64(app->drew_ns, row->end_ns);
    if (!(row->jank_type & JANK_MASK_APP) || table_find(fetch->wanted, table_key(row->pid, row->token)))
        return;
    if (table_is_full(fetch->wanted))
        answer(fetch, table_oldest(fetch->wanted));
    struct wanted_frame *frame = table_add(fetch->wanted, table_key(row->pid, row->token));
    *frame = (struct wanted_frame){.stage = {.pid = row->pid, .token = row->token, .is_coming = true},
                                   .start_ns = row->start_ns,
                                   .end_ns = row->end_ns,
                                   .row = app->rows,
                                   .met_dump = row->start_ns < app->answered_ns && row->end_ns > app->asked_ns,
                                   .is_new = true};
    tell(fetch, frame);
}

/* What one app's missed frames call for. */
struct need {
    size_t waiting;
    size_t own;       /* Those that no dump can have caused, and whose rows are still there. */
    size_t suspected; /* Those during a dump that this read has shown. */
    bool has_long;
    bool can_wait;
};

static struct need need_of(struct stage_fetch *fetch, const struct drawing_app *app, int64_t now_ns)
{
    const uint64_t rows_a_read = app->rows - app->rows_at_read;
    struct need need = {.can_wait = fetch->is_on};

    TABLE_FOR_EACH (struct wanted_frame, frame, fetch->wanted) {
        if (frame->stage.pid != app->pid)
            continue;
        const bool is_long = frame->end_ns - frame->start_ns >= LONG_FRAME_NS;

        need.waiting += app->rows - frame->row < RING_ROWS;
        need.own += !frame->met_dump && app->rows - frame->row < RING_ROWS;
        need.suspected += frame->met_dump && frame->is_new;
        need.has_long |= is_long && !frame->met_dump;
        need.can_wait &= app->rows - frame->row + 2 * rows_a_read <= SAFE_ROWS && now_ns - frame->end_ns < PATIENCE_NS;
        frame->is_new = false;
    }
    return need;
}

static void decide(struct stage_fetch *fetch, struct drawing_app *app, int64_t now_ns)
{
    const struct need need = need_of(fetch, app, now_ns);
    const bool is_still = now_ns - app->drew_ns >= STILL_NS;
    const bool is_in_trouble = need.own >= MANY_MISSES || need.has_long;

    app->rows_at_read = app->rows;
    const bool is_trusted = app->harmless_dumps >= HARMLESS_DUMPS;
    if (need.suspected > 0 && need.own == 0 && !is_trusted)
        app->wary_until_ns = now_ns + WARY_NS;
    const bool is_worth_it = (need.own > 0 || (need.waiting > 0 && is_trusted)) &&
                             (is_still || is_in_trouble || now_ns >= app->wary_until_ns);
    const bool has_turn =
        fetch->asked_count < STAGE_DUMPS_MAX && (fetch->asked_ns <= now_ns - PAUSE_NS || !fetch->is_on);

    if (is_worth_it && has_turn && (is_still || need.has_long || !need.can_wait)) {
        fetch->asked[fetch->asked_count++] = app->pid;
        app->asked_ns = now_ns;
        app->harmless_dumps = need.own > 0 ? app->harmless_dumps + !is_trusted : 0;
    } else if (!need.can_wait && (!is_worth_it || fetch->asked_count == STAGE_DUMPS_MAX)) {
        TABLE_FOR_EACH (struct wanted_frame, frame, fetch->wanted)
            frame->was_held = frame->stage.pid == app->pid && frame->met_dump;
        answer_app(fetch, app->pid);
    }
}

bool stage_fetch_ask(struct stage_fetch *fetch, struct script *script, int64_t now_ns)
{
    fetch->asked_count = 0;
    TABLE_FOR_EACH (struct drawing_app, app, fetch->apps)
        decide(fetch, app, now_ns);
    if (fetch->asked_count == 0)
        return false;
    fetch->asked_ns = now_ns;
    for (size_t i = 0; i < fetch->asked_count; i++)
        script_add(script, "dumpsys gfxinfo %" PRId32 " framestats", fetch->asked[i]);
    script_add(script, UPTIME_COMMAND);
    return true;
}

void stage_fetch_take(struct stage_fetch *fetch, const struct script_output *output)
{
    const int64_t ended_ns = max_i64(fetch->asked_ns, parse_uptime_ns(output->of[fetch->asked_count]));

    for (size_t i = 0; i < fetch->asked_count; i++) {
        fetch->answering = fetch->asked[i];
        fetch->found_harm = false;
        framestats_feed(fetch->decoder, output->of[i]);
        framestats_end_poll(fetch->decoder);
        answer_app(fetch, fetch->answering);

        struct drawing_app *app = app_of(fetch, fetch->answering);
        app->answered_ns = ended_ns + UPTIME_STEP_NS;
        app->harmless_dumps = fetch->found_harm ? 0 : app->harmless_dumps;
    }
}
