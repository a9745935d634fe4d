#include "output/feed_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "output/terminal.h"

enum { TIME_WIDTH = 10, NAME_WIDTH_MAX = 48, SPARKS_MAX = 12, LOSSES_SHOWN = 3, FPS_PER_BLOCK = 4, BLOCKS_MAX = 36 };
enum { SIGNATURES_SHOWN = 3 };

/* Today's times stand without a date. */
static void print_time(int64_t wall_ns)
{
    const time_t now = (time_t)(clock_wall_ns() / NS_PER_S);
    const time_t then = is_known(wall_ns) ? (time_t)(wall_ns / NS_PER_S) : now;
    struct tm today = {0};
    struct tm parts = {0};
    char text[32];

    localtime_r(&now, &today);
    localtime_r(&then, &parts);
    if (parts.tm_yday == today.tm_yday && parts.tm_year == today.tm_year)
        strftime(text, sizeof text, "%H:%M:%S", &parts);
    else
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    terminal_print(TONE_QUIET, 0, "%s  ", text);
}

void feed_text_begin(struct feed_text *feed, const char *rack, const char *device, int64_t wall_ns)
{
    const size_t width = strlen(rack) + 1 + terminal_width(device);

    if (width > feed->name_width)
        feed->name_width = min_size(width, NAME_WIDTH_MAX);
    print_time(wall_ns);
    terminal_print(TONE_PLAIN, feed->name_width, "%s%s%s", rack, device[0] ? "/" : "", device);
    fputs("  ", stdout);
}

static void begin_note(const struct feed_text *feed, const char *label)
{
    printf("\n%*s", (int)(TIME_WIDTH + feed->name_width + 2), "");
    terminal_print(TONE_QUIET, 10, "%s", label);
}

void feed_text_status(const struct rack_status *status)
{
    terminal_print(status->online ? TONE_GOOD : TONE_WARNING, 0, "%s", terminal_presence(status).text);
    if (status->online && status->version[0])
        terminal_print(TONE_QUIET, 0, "  jankd %s on %s", status->version, status->host[0] ? status->host : "?");
    if (terminal_dropped(status) > 0)
        terminal_print(TONE_WARNING, 0, "  %" PRIu64 " unsent messages dropped so far", terminal_dropped(status));
    if (status->problem[0])
        terminal_print(TONE_WARNING, 0, "  %s", status->problem);
    putchar('\n');
}

void feed_text_state(const struct feed_text *feed, const struct device_state *state)
{
    terminal_print(terminal_state_tone(state->state), 0, "%s", state->state[0] ? state->state : "unknown");
    if (state->platform[0])
        terminal_print(TONE_PLAIN, 0, "  %s%s%s", state->model, state->model[0] ? ", " : "",
                       terminal_system(state).text);
    if (state->rung[0])
        terminal_print(TONE_QUIET, 0, "  via %s%s%s", state->rung, state->profile[0] ? ", " : "", state->profile);
    if (state->usb_port[0])
        terminal_print(TONE_QUIET, 0, "  USB %s", state->usb_port);
    if (state->detail[0]) {
        begin_note(feed, "why");
        terminal_print(TONE_PLAIN, 0, "%s", state->detail);
    }
    if (state->fix[0]) {
        begin_note(feed, "fix");
        terminal_print(TONE_PLAIN, 0, "%s", state->fix);
    }
    putchar('\n');
}

/* FPS over the period, as bars against its best second; a bar that stands for several seconds shows the worst. */
static void print_sparks(const struct summary *summary)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t count = min_size(summary->point_count, SPARKS_MAX);
    double best = 1;

    for (size_t i = 0; i < summary->point_count; i++)
        best = fmax(best, summary->points[i].value);
    for (size_t bar = 0; bar < count; bar++) {
        double worst = NAN;

        for (size_t i = bar * summary->point_count / count; i < (bar + 1) * summary->point_count / count; i++)
            worst = fmin(worst, summary->points[i].value);
        fputs(isnan(worst) ? "·" : bars[lround(worst / best * 7)], stdout);
    }
    printf("%*s", (int)(SPARKS_MAX - count), "");
}

static void print_missed(const struct frame_counts *frames)
{
    const double percent = frame_counts_missed_percent(frames);

    if (!(frames->abilities & KNOWS_FRAMES))
        terminal_print(TONE_QUIET, 12, "    - frames");
    else
        terminal_print(frames->total > 0 ? TONE_PLAIN : TONE_QUIET, 12, "%5" PRIu64 " frames", frames->total);
    if (isnan(percent))
        terminal_print(TONE_QUIET, 20, "    - missed");
    else
        terminal_print(percent >= 10 ? TONE_BAD : (percent >= 1 ? TONE_WARNING : TONE_PLAIN), 20,
                       " %4" PRIu64 " missed %5.1f%%", frames->missed, percent);
}

/* The one that lost most time, else the one that drew most. */
static const struct app_summary *leading_app(const struct summary *summary)
{
    const struct app_summary *leader = summary->app_count > 0 ? summary->apps : NULL;

    for (size_t i = 1; i < summary->app_count; i++) {
        if (frame_counts_are_worse(&summary->apps[i].tally.frames, &leader->tally.frames))
            leader = &summary->apps[i];
    }
    return leader;
}

void feed_text_summary(const struct summary *summary)
{
    const struct app_summary *app = leading_app(summary);
    const enum cause cause = app ? frame_counts_top_cause(&app->tally.frames) : CAUSE_NONE;
    const double fps = summary_average_fps(summary);

    if (isnan(fps))
        terminal_print(TONE_QUIET, 0, "  - fps ");
    else
        terminal_print(TONE_PLAIN, 0, "%3.0f fps ", fps);
    print_sparks(summary);
    print_missed(&summary->tally.frames);
    if (app)
        terminal_print(TONE_PLAIN, 0, "  %s", app->name[0] ? app->name : "(unknown app)");
    if (cause > CAUSE_UNKNOWN)
        terminal_print(TONE_PLAIN, 0, " (%s)", cause_name(cause));
    if (summary->app_count > 1)
        terminal_print(TONE_QUIET, 0, " +%zu", summary->app_count - 1);
    if (summary->tally.held_back > 0)
        terminal_print(TONE_QUIET, 0, "  still: up to %" PRIu64 " frames to come", summary->tally.held_back);
    for (size_t i = 0; i < min_size(summary->losses.count, LOSSES_SHOWN); i++)
        terminal_print(TONE_WARNING, 0, "%s %s %" PRIu64, i == 0 ? "  losses:" : ",", summary->losses.kinds[i].name,
                       summary->losses.kinds[i].count);
    if (summary->losses.count > LOSSES_SHOWN)
        terminal_print(TONE_WARNING, 0, ", ...");
    putchar('\n');
}

void feed_text_alert(const struct feed_text *feed, const struct alert *alert)
{
    const bool is_firing = alert->state == ALERT_FIRING;
    char sentence[CAUSE_SENTENCE_MAX];

    terminal_print(is_firing ? TONE_BAD : TONE_GOOD, 0, "%-9s %s", is_firing ? "FIRING" : "RESOLVED",
                   alert_rule_name(alert->rule));
    terminal_print(TONE_PLAIN, 0, "  %s", alert->message);
    if (!is_firing && !is_known(alert->episode.duration_ns) && is_known(alert_duration_ns(alert)))
        terminal_print(TONE_PLAIN, 0, ", after %s", units_duration(alert_duration_ns(alert)).text);
    terminal_print(TONE_QUIET, 0, "  [%s]", alert->id);
    for (size_t i = 0; !is_firing && i < min_size(alert->signature_count, SIGNATURES_SHOWN); i++) {
        begin_note(feed, i == 0 ? "lost" : "");
        terminal_print(TONE_PLAIN, 0, "%s", signature_cost_text(&alert->signatures[i]).text);
    }
    for (size_t i = 0; is_firing && i < alert->worst_count; i++) {
        const struct late_frame *frame = &alert->worst[i];

        begin_note(feed, i == 0 ? "worst" : "");
        terminal_print(TONE_PLAIN, 0, "%s", units_duration(frame->duration_ns).text);
        explanation_sentence(&frame->cause, sentence);
        if (frame->cause.cause != CAUSE_NONE)
            terminal_print(TONE_PLAIN, 0, "  %s", sentence);
        if (is_known(late_frame_handle(frame)))
            terminal_print(TONE_QUIET, 0, "  (frame %" PRId64 ")", late_frame_handle(frame));
    }
    putchar('\n');
}

void feed_text_live(const struct fps_point *point, const char *why)
{
    if (isnan(point->value))
        terminal_print(TONE_QUIET, 0, "  - fps  ");
    else
        terminal_print(TONE_PLAIN, 0, "%3.0f fps  ", point->value);
    terminal_print(point->quality == FPS_VALID ? TONE_QUIET : TONE_WARNING, sizeof "warmup", "%s",
                   fps_quality_name(point->quality));
    for (int block = 0; block < BLOCKS_MAX && block * FPS_PER_BLOCK < point->value; block++)
        fputs("▇", stdout);
    if (point->algorithm == FPS_BY_GAUGE)
        terminal_print(TONE_QUIET, 0, "  the phone's own reading");
    if (why[0])
        terminal_print(TONE_WARNING, 0, " %s", why);
    putchar('\n');
}
