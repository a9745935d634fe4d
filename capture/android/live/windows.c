#include "capture/android/live/windows.h"

#include <stdlib.h>

#include "base/text.h"
#include "capture/android/dumpsys/framestats.h"
#include "capture/android/live/context/parse.h"

#define ROOT_MARK "ViewRootImpl@"

enum { FULL_DUMP_FRAMES = 118 }; /* Of 120 rows, the last few may be pending. */
enum { ROOT_ID_MAX = 32 };

struct asked_app {
    char name[PACKAGE_MAX]; /* Empty for none. */
    size_t part;
    int64_t not_before_ns;
    int64_t polled_ns; /* UNKNOWN before its first poll. */

    /* Its windows, if it drew between its last two polls. */
    size_t root_count;
    char roots[FRAMESTATS_WINDOWS_MAX][ROOT_ID_MAX];
};

struct windows {
    struct android_phone *phone;
    struct framestats *decoder;
    struct asked_app app;
    struct asked_app last_app;
    size_t refresh_part;
    int64_t refresh_ns;
};

struct windows *windows_new(struct android_phone *phone)
{
    struct windows *windows = calloc(1, sizeof *windows);

    if (!windows || !(windows->decoder = framestats_new(phone->events))) {
        free(windows);
        return NULL;
    }
    windows->phone = phone;
    windows->refresh_ns = UNKNOWN;
    return windows;
}

void windows_free(struct windows *windows)
{
    if (!windows)
        return;
    framestats_finish(windows->decoder);
    framestats_free(windows->decoder);
    free(windows);
}

size_t windows_add_command(struct script *script, const char *app)
{
    return script_add_quoting(script, "dumpsys gfxinfo ", app, " framestats");
}

static bool needs_refresh_hint(const struct windows *windows)
{
    return windows->phone->sdk < SDK_ANDROID_12;
}

void windows_ask(struct windows *windows, const char *app, struct script *script)
{
    if (strcmp(app, windows->app.name) != 0) {
        windows->last_app = windows->app;
        /* What it drew unwatched before the watermark can no longer be counted in its place. */
        windows->app = (struct asked_app){.not_before_ns = windows->phone->complete_ns, .polled_ns = UNKNOWN};
        text_copy(windows->app.name, sizeof windows->app.name, app);
    }
    if (needs_refresh_hint(windows))
        windows->refresh_part = script_add(script, REFRESH_COMMAND);
    if (windows->last_app.name[0])
        windows->last_app.part = windows_add_command(script, windows->last_app.name);
    if (app[0])
        windows->app.part = windows_add_command(script, app);
}

struct bytes windows_dump(const struct windows *windows, const struct script_output *output)
{
    return windows->app.name[0] ? output->of[windows->app.part] : (struct bytes){0};
}

/* Old layouts are judged by the refresh period. Around a change the longer one holds, so that no frame is wronged. */
static void take_refresh(struct windows *windows, struct bytes latency)
{
    const int64_t refresh_ns = parse_refresh_ns(latency);

    framestats_set_refresh(windows->decoder, is_known(refresh_ns) ? max_i64(refresh_ns, windows->refresh_ns) : UNKNOWN);
    windows->refresh_ns = refresh_ns;
}

static bool has_lost_window(const struct asked_app *app, struct bytes dump)
{
    for (size_t i = 0; i < app->root_count; i++) {
        if (!bytes_contains(dump, app->roots[i]))
            return true;
    }
    return false;
}

static void remember_windows(struct asked_app *app, struct bytes dump)
{
    struct bytes id;

    while (app->root_count < FRAMESTATS_WINDOWS_MAX && bytes_skip_past(&dump, ROOT_MARK)) {
        struct bytes rest = dump;

        if (bytes_take_until(&rest, '\n', &id) && bytes_take_until(&id, ' ', &rest) && rest.size < ROOT_ID_MAX / 2)
            text_format(app->roots[app->root_count++], ROOT_ID_MAX, ROOT_MARK "%.*s", (int)rest.size,
                        (const char *)rest.data);
    }
}

static int64_t take_dump(struct windows *windows, struct asked_app *app, struct bytes dump, struct poll_clock clock)
{
    const struct android_phone *phone = windows->phone;

    clock.not_before_ns = max_i64(clock.not_before_ns, app->not_before_ns);
    framestats_set_clock(windows->decoder, clock);
    framestats_feed(windows->decoder, dump);
    const struct poll_report report = framestats_end_poll(windows->decoder);

    /* A window takes its rows with it, those since the last poll too. */
    if (has_lost_window(app, dump))
        event_emit_gap(phone->events, LOSS_VANISHED_LAYERS, app->polled_ns, phone->now_ns);
    if (!is_known(app->polled_ns) && report.new_frames >= FULL_DUMP_FRAMES)
        event_emit_gap(phone->events, LOSS_LATE_FIRST_POLLS, clock.not_before_ns, phone->now_ns);
    app->polled_ns = phone->now_ns;
    app->root_count = 0;
    if (report.new_frames > 0)
        remember_windows(app, dump);
    return report.pending_ns;
}

int64_t windows_take(struct windows *windows, const struct script_output *output, struct poll_clock clock)
{
    if (needs_refresh_hint(windows))
        take_refresh(windows, output->of[windows->refresh_part]);
    if (windows->last_app.name[0])
        take_dump(windows, &windows->last_app, output->of[windows->last_app.part], clock);
    windows->last_app.name[0] = '\0';
    return windows->app.name[0] ? take_dump(windows, &windows->app, output->of[windows->app.part], clock) : UNKNOWN;
}
