#include "capture/android/live/polled.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "capture/android/live/context/context.h"
#include "capture/android/live/context/parse.h"
#include "capture/android/live/layers.h"
#include "capture/android/live/windows.h"

#define SLEEP_CHECK_NS (5 * NS_PER_S)

/* The two clocks are printed in whole milliseconds, one after the other. Following that noise would bend intervals. */
#define SLEEP_NOISE_NS (20 * NS_PER_MS)

/* Up to this long, what was drawn unseen is still in the dumps and not yet behind the watermark. */
#define UNSEEN_MAX_NS NS_PER_S

struct polled {
    struct android_phone *phone;
    enum polled_kind kind;
    struct windows *windows; /* NULL unless POLL_FRAMESTATS. */
    struct layers *layers;

    struct poll_clock clock;
    int64_t sleep_checked_ns;
    int64_t polled_ns;
    int64_t seen_ns; /* The last poll that saw. */
};

struct polled *polled_new(struct android_phone *phone, enum polled_kind kind)
{
    struct polled *polled = calloc(1, sizeof *polled);

    if (!polled)
        return NULL;
    *polled = (struct polled){
        .phone = phone,
        .kind = kind,
        .windows = kind == POLL_FRAMESTATS ? windows_new(phone) : NULL,
        .layers = layers_new(phone, kind == POLL_LATENCY, phone->settings->games),
        .clock.not_before_ns = phone->now_ns,
        .sleep_checked_ns = UNKNOWN,
        .polled_ns = phone->now_ns,
        .seen_ns = phone->now_ns,
    };
    phone->needs_foreground = true;
    if (polled->layers && (polled->windows || kind != POLL_FRAMESTATS))
        return polled;
    polled_free(polled);
    return NULL;
}

void polled_free(struct polled *polled)
{
    if (!polled)
        return;
    polled->phone->needs_foreground = false;
    phone_note(polled->phone, "games", NULL);
    windows_free(polled->windows);
    layers_free(polled->layers);
    free(polled);
}

static bool take_sleep(struct polled *polled, struct bytes gfxinfo)
{
    const int64_t slept_ns = parse_slept_ns(gfxinfo);

    if (!is_known(slept_ns))
        return false;
    if (!is_known(polled->sleep_checked_ns) || llabs(slept_ns - polled->clock.offset_ns) > SLEEP_NOISE_NS)
        polled->clock.offset_ns = slept_ns;
    polled->sleep_checked_ns = polled->phone->now_ns;
    return true;
}

/* Dumps are on MONOTONIC, which stands still while the phone sleeps. */
static int check_sleep(struct polled *polled, struct error *err)
{
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output;

    if (is_known(polled->sleep_checked_ns) && polled->phone->now_ns - polled->sleep_checked_ns < SLEEP_CHECK_NS)
        return 0;
    const size_t clocks = script_add(&script, "dumpsys gfxinfo system | grep -e Uptime:");
    int code = shell_run(&shell, &polled->phone->adb, &script, &output, err);
    if (code == 0 && !take_sleep(polled, output.of[clocks]))
        code = error_set(err, -ENODATA, "dumpsys gfxinfo does not tell the clock that dumps are on");
    shell_close(&shell);
    return code;
}

static bool was_long_blind(const struct polled *polled)
{
    return polled->polled_ns - polled->seen_ns > UNSEEN_MAX_NS;
}

static void hold_back(struct polled_view *view, int64_t pending_ns)
{
    if (is_known(pending_ns))
        view->complete_ns = min_i64(view->complete_ns, pending_ns);
}

static int take_answers(struct polled *polled, const struct script_output *output, struct polled_view *view,
                        struct error *err)
{
    const struct bytes gfxinfo = polled->windows ? windows_dump(polled->windows, output) : (struct bytes){0};
    const int code = take_sleep(polled, gfxinfo) ? 0 : check_sleep(polled, err);

    if (code < 0)
        return code;
    if (was_long_blind(polled)) /* That stretch will be a gap, and a part of its frames would pass for all. */
        polled->clock.not_before_ns = polled->polled_ns;
    if (polled->windows)
        hold_back(view, windows_take(polled->windows, output, polled->clock));
    const struct layers_report layers = layers_take(polled->layers, output, polled->clock);
    hold_back(view, layers.pending_ns);

    const bool has_no_app = polled->phone->knows_foreground && !polled->phone->foreground[0];
    const bool has_rows = has_no_app || layers.best == POLL_ROWS || bytes_contains(gfxinfo, FRAMESTATS_MARK);
    view->answers = has_rows || (polled->kind == POLL_LATENCY && layers.best == POLL_NO_ROWS);
    view->sees = !layers.is_mute && (has_rows || polled->kind == POLL_GAMES);
    return 0;
}

static int poll_dumps(struct polled *polled, struct polled_view *view, struct error *err)
{
    struct android_phone *phone = polled->phone;
    const int64_t asked_mono_ns = clock_mono_ns();
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output;
    const size_t uptime = script_add(&script, UPTIME_COMMAND); /* First, so that the dumps hold all before it. */

    if (polled->windows)
        windows_ask(polled->windows, phone->foreground, &script);
    layers_ask(polled->layers, &script);
    int code = shell_run(&shell, &phone->adb, &script, &output, err);
    if (code == 0)
        code = phone_take_uptime(phone, output.of[uptime], asked_mono_ns, err);
    if (code == 0)
        code = take_answers(polled, &output, view, err);
    shell_close(&shell);
    return code;
}

/* While nothing can be seen, an absence of frames proves nothing. */
static void account_for_blindness(struct polled *polled, struct polled_view *view)
{
    struct android_phone *phone = polled->phone;

    if (view->sees && was_long_blind(polled))
        event_emit_gap(phone->events, LOSS_BLIND_POLLS, polled->seen_ns, polled->polled_ns);
    if (polled->kind != POLL_LATENCY)
        phone_note(phone, "games",
                   !view->sees && was_long_blind(polled) ? "dumpsys does not show what the foreground app draws"
                                                         : NULL);
    polled->polled_ns = phone->now_ns;
    if (view->sees)
        polled->seen_ns = phone->now_ns;
    else
        view->complete_ns = UNKNOWN;
}

int polled_fetch(struct polled *polled, struct polled_view *view, struct error *err)
{
    const struct android_phone *phone = polled->phone;
    int code = layers_choose(polled->layers, phone->foreground, err);

    *view = (struct polled_view){.complete_ns = polled->polled_ns - FRAME_SETTLE_NS};
    if (code == 0 && polled->kind == POLL_GAMES && layers_is_empty(polled->layers))
        view->sees = phone->knows_foreground;
    else if (code == 0)
        code = poll_dumps(polled, view, err);
    account_for_blindness(polled, view);
    return code;
}

void polled_follow_games(struct polled **games, struct android_phone *phone, bool is_needed)
{
    struct error why;

    if (!is_needed || !phone->settings->games) {
        polled_free(*games);
        *games = NULL;
    } else if (!*games && !(*games = polled_new(phone, POLL_GAMES))) {
        phone_note(phone, "games", "out of memory");
    } else if (context_read_foreground(phone, &why) < 0) {
        phone_note(phone, "games", why.message);
    }
}

int64_t polled_fetch_games(struct polled *games, int64_t complete_ns)
{
    struct polled_view view;
    struct error why;

    if (!games)
        return complete_ns;
    if (polled_fetch(games, &view, &why) < 0)
        phone_note(games->phone, "games", why.message);
    return min_i64(complete_ns, view.complete_ns); /* UNKNOWN if either is. */
}
