#include "output/trend_writer.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "output/page/plain_page.h"
#include "output/terminal.h"

enum { PLOTS_MAX = 40, PLOT_WIDTH = 1000, PLOT_HEIGHT = 150, PLOT_MARGIN = 14 };

static struct note title_of(const struct trend_series *series)
{
    struct note title;

    text_format(title.text, NOTE_MAX, "%s%s%s%s%s%s%s", series->test[0] ? series->test : "runs",
                series->step[0] ? ", step " : "", series->step, series->app[0] ? ", " : "", series->app,
                series->model[0] ? " on " : "", series->model);
    return title;
}

static bool share_a_heading(const struct trend_change *a, const struct trend_change *b)
{
    return a->series == b->series && a->first_after.order == b->first_after.order &&
           a->first_after.conditions == b->first_after.conditions && a->condition_count == b->condition_count;
}

static struct note heading_of(const struct trend_change *change)
{
    struct note heading;

    text_format(heading.text, NOTE_MAX, "Build %s, after %s", change->first_after.build, change->last_before.build);
    for (size_t i = 0; i < change->condition_count; i++) {
        const struct condition_step *step = &change->conditions[i];
        const size_t used = strlen(heading.text);

        text_format(heading.text + used, NOTE_MAX - used, "%s %s went from %s to %s",
                    i == 0 ? ", is not to blame, as" : ", and", step->name, step->before, step->after);
    }
    return heading;
}

static struct note figures_of(const struct trend_change *change)
{
    const enum metric metric = change->metric;
    struct note figures;

    text_format(figures.text, NOTE_MAX, "%s from %s to %s (by %s to %s)%s%s", metric_kinds[metric].name,
                metric_format(metric, change->before).text, metric_format(metric, change->after).text,
                metric_format(metric, change->interval.low).text, metric_format(metric, change->interval.high).text,
                change->repaired_in ? ", repaired in " : "", change->repaired_in ? change->repaired_in : "");
    return figures;
}

static struct note growth_of(const struct grown_signature *grown)
{
    struct note growth;

    text_format(growth.text, NOTE_MAX, "%s, from %s to %s a run", signature_text(&grown->signature).text,
                units_duration(grown->before_ns).text, units_duration(grown->after_ns).text);
    return growth;
}

static struct note config_text(const struct config_note *note)
{
    struct note text;

    text_format(text.text, NOTE_MAX, "%s, %s changed the config of %s: %s", wall_text(note->wall_ns).text, note->author,
                note->target, note->text);
    return text;
}

static bool lies_within(const struct config_note *note, const struct trend_change *change)
{
    return note->wall_ns >= change->last_before.start_wall_ns && note->wall_ns <= change->first_after.start_wall_ns;
}

static struct note conclusion_of(const struct trend *trend)
{
    const enum finding finding = trend_finding(trend);
    const struct trend_change *first = trend->changes;
    struct note conclusion;

    while (finding == FINDING_REGRESSION && !trend_change_stands(first))
        first++;
    text_format(conclusion.text, NOTE_MAX, "%s%s (%zu runs of %zu builds, in %zu series)",
                finding == FINDING_REGRESSION ? "A change for the worse still stands; the first bad build is "
                : finding == FINDING_CHANGE   ? "No build's change for the worse still stands"
                : finding == FINDING_NO_CHANGE
                    ? "No change found"
                    : "Inconclusive: no series has 8 like runs of 4 builds; if one test's command varies, tag its runs "
                      "test=NAME",
                finding == FINDING_REGRESSION ? first->first_after.build : "", trend->run_count, trend->build_count,
                trend->series_count);
    return conclusion;
}

static void write_series_members(const struct trend_series *series, struct json *json)
{
    json_name(json, "test", series->test);
    json_name(json, "app", series->app);
    json_name(json, "model", series->model);
    json_name(json, "step", series->step);
}

static void write_notes(const struct trend_view *view, const struct trend_change *only_within, struct json *json)
{
    json_open_array(json, "config_changes");
    for (const struct config_note *note = view->notes; note < view->notes + view->note_count; note++) {
        if (only_within && !lies_within(note, only_within))
            continue;
        json_open_object(json, NULL);
        json_int64(json, "wall_ns", note->wall_ns);
        json_text(json, "config", note->target);
        json_name(json, "author", note->author);
        json_text(json, "change", note->text);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_signatures(const struct trend_change *change, struct json *json)
{
    json_open_array(json, "signatures");
    for (const struct grown_signature *grown = change->grown; grown < change->grown + change->grown_count; grown++) {
        json_open_object(json, NULL);
        json_name(json, "app", grown->signature.app);
        json_name(json, "screen", grown->signature.screen);
        json_text(json, "cause", cause_name(grown->signature.cause));
        json_name(json, "culprit", grown->signature.culprit);
        json_int64(json, "before_lost_ns", grown->before_ns);
        json_int64(json, "after_lost_ns", grown->after_ns);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_conditions(const struct trend_change *change, struct json *json)
{
    json_open_object(json, "conditions");
    for (size_t i = 0; i < change->condition_count; i++) {
        json_open_object(json, change->conditions[i].name);
        json_text(json, "before", change->conditions[i].before);
        json_text(json, "after", change->conditions[i].after);
        json_close_object(json);
    }
    json_close_object(json);
}

static void write_changes(const struct trend_view *view, bool of_conditions, struct json *json)
{
    const struct trend *trend = view->trend;

    json_open_array(json, of_conditions ? "condition_changes" : "changes");
    for (const struct trend_change *change = trend->changes; change < trend->changes + trend->change_count; change++) {
        if ((change->condition_count > 0) != of_conditions)
            continue;
        json_open_object(json, NULL);
        write_series_members(change->series, json);
        json_text(json, "metric", metric_kinds[change->metric].name);
        json_text(json, "first_bad", change->first_after.build);
        json_text(json, "last_good", change->last_before.build);
        json_number(json, "before", change->before);
        json_number(json, "after", change->after);
        json_open_object(json, "interval");
        json_number(json, "low", change->interval.low);
        json_number(json, "high", change->interval.high);
        json_close_object(json);
        json_text(json, "direction", change->is_worse ? "worse" : "better");
        if (of_conditions) {
            write_conditions(change, json);
        } else {
            json_bool(json, "stands", trend_change_stands(change));
            json_text(json, "repaired_in", change->repaired_in);
            write_signatures(change, json);
        }
        write_notes(view, change, json);
        json_close_object(json);
    }
    json_close_array(json);
}

void trend_print_json(const struct trend_view *view)
{
    const struct trend *trend = view->trend;
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    json_text(&json, "verdict", finding_name(trend_finding(trend)));
    json_count(&json, "runs", trend->run_count);
    json_count(&json, "builds", trend->build_count);
    write_changes(view, false, &json);
    write_changes(view, true, &json);
    write_notes(view, NULL, &json);
    json_open_array(&json, "series");
    for (size_t i = 0; i < trend->series_count; i++) {
        json_open_object(&json, NULL);
        write_series_members(trend->series[i], &json);
        json_count(&json, "builds", trend->series[i]->builds);
        json_bool(&json, "examined", trend->series[i]->is_examined);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_count(&json, "left_out_count", trend->left_out_count);
    json_open_array(&json, "left_out");
    for (size_t i = 0; i < min_size(trend->left_out_count, TREND_LEFT_OUT_MAX); i++)
        json_text(&json, NULL, trend->left_out[i].text);
    json_close_array(&json);
    if (view->racks)
        racks_asked_write_members(view->racks, &json);
    json_close_object(&json);
    json_end_line(&json);
}

/* Text and page say the same lines. `out` is NULL for the terminal. */
static void say(FILE *out, enum tone tone, const char *label, const char *text)
{
    static const char *const classes[] = {[TONE_PLAIN] = "plain",
                                          [TONE_QUIET] = "plain",
                                          [TONE_GOOD] = "pass",
                                          [TONE_WARNING] = "inconclusive",
                                          [TONE_BAD] = "fail"};

    if (out) {
        html(out, "<p><b class=\"%s\">%s</b> %s</p>\n", classes[tone], label, text);
        return;
    }
    terminal_print(tone, 12, "  %s ", label);
    terminal_print(TONE_PLAIN, 0, "%s", text);
    putchar('\n');
}

/* Says the changes that share a heading with `first`, and returns the one after them. */
static const struct trend_change *say_group(const struct trend_view *view, const struct trend_change *first, FILE *out)
{
    const struct trend_change *end = first;
    const struct trend_change *grown = first;

    for (; end < view->trend->changes + view->trend->change_count && share_a_heading(first, end); end++) {
        say(out,
            trend_change_stands(end) ? TONE_BAD
            : end->is_worse          ? TONE_WARNING
                                     : TONE_GOOD,
            end->is_worse ? "worse" : "better", figures_of(end).text);
        grown = grown->grown_count > 0 ? grown : end;
    }
    for (size_t i = 0; i < grown->grown_count; i++)
        say(out, TONE_QUIET, "grew", growth_of(&grown->grown[i]).text);
    for (size_t i = 0; i < view->note_count; i++) {
        if (lies_within(&view->notes[i], first))
            say(out, TONE_WARNING, "between", config_text(&view->notes[i]).text);
    }
    return end;
}

static void say_the_rest(const struct trend_view *view, FILE *out)
{
    const struct trend *trend = view->trend;

    for (size_t i = 0; i < view->note_count; i++)
        say(out, TONE_QUIET, "config", config_text(&view->notes[i]).text);
    for (size_t i = 0, said = 0; i < trend->series_count && said <= TREND_LEFT_OUT_MAX; i++) {
        if (!trend->series[i]->is_examined)
            say(out, TONE_WARNING, "too short",
                said++ < TREND_LEFT_OUT_MAX ? title_of(trend->series[i]).text : "and more");
    }
    for (size_t i = 0; i < min_size(trend->left_out_count, TREND_LEFT_OUT_MAX); i++)
        say(out, TONE_WARNING, "left out", trend->left_out[i].text);
    if (trend->left_out_count > TREND_LEFT_OUT_MAX)
        say(out, TONE_WARNING, "left out", label_of("%zu more", trend->left_out_count - TREND_LEFT_OUT_MAX).text);
}

void trend_print_text(const struct trend_view *view)
{
    const struct trend *trend = view->trend;

    for (const struct trend_change *change = trend->changes; change < trend->changes + trend->change_count;) {
        terminal_print(TONE_PLAIN, 0, "%s: %s", heading_of(change).text, title_of(change->series).text);
        putchar('\n');
        change = say_group(view, change, NULL);
        putchar('\n');
    }
    terminal_print(trend_finding(trend) == FINDING_REGRESSION ? TONE_BAD : TONE_PLAIN, 0, "%s",
                   conclusion_of(trend).text);
    putchar('\n');
    say_the_rest(view, NULL);
}

static struct label across(const struct trend *trend, size_t order)
{
    return label_of("%.1f", ((double)order + 0.5) * PLOT_WIDTH / (double)trend->build_count);
}

/* A dot for each build, and a line at the first of each change. False if the series does not tell the metric. */
static bool plot(const struct trend *trend, const struct trend_series *series, enum metric metric, FILE *out)
{
    struct trend_sample *samples = calloc(TREND_BUILDS_MAX, sizeof *samples);
    const size_t count = samples ? trend_samples(trend, series, metric, samples) : 0;
    double low = INFINITY;
    double high = -INFINITY;

    for (size_t i = 0; i < count; i++) {
        low = fmin(low, samples[i].observation.value);
        high = fmax(high, samples[i].observation.value);
    }
    if (count > 0)
        html(out, "<h3>%s</h3>\n<svg viewBox=\"0 0 %s %s\" role=\"img\" aria-label=\"%s of each build\">\n",
             metric_kinds[metric].label, label_of("%d", PLOT_WIDTH).text, label_of("%d", PLOT_HEIGHT).text,
             metric_kinds[metric].label);
    for (const struct trend_change *change = trend->changes; change < trend->changes + trend->change_count; change++) {
        const struct label x = across(trend, change->first_after.order);

        if (count > 0 && change->series == series && change->metric == metric)
            html(out, "<line x1=\"%s\" x2=\"%s\" y2=\"100%%\" stroke-dasharray=\"4\" style=\"stroke:var(--%s)\"/>\n",
                 x.text, x.text,
                 change->condition_count > 0 ? "unsure"
                 : change->is_worse          ? "bad"
                                             : "good");
    }
    for (size_t i = 0; i < count; i++) {
        const double value = samples[i].observation.value;
        const double share = high > low ? (high - value) / (high - low) : 0.5;

        html(out, "<circle cx=\"%s\" cy=\"%s\" r=\"4\" style=\"fill:var(--accent)\"><title>%s: %s</title></circle>\n",
             across(trend, samples[i].order).text,
             label_of("%.1f", PLOT_MARGIN + share * (PLOT_HEIGHT - 2 * PLOT_MARGIN)).text, samples[i].build,
             metric_format(metric, value).text);
    }
    if (count > 0)
        html(out, "</svg>\n<small>From %s to %s, over builds %s to %s.</small>\n", metric_format(metric, low).text,
             metric_format(metric, high).text, samples[0].build, samples[count - 1].build);
    free(samples);
    return count > 0;
}

static void plot_series(const struct trend *trend, const struct trend_series *series, FILE *out)
{
    bool has_plot = false;

    html(out, "<section><h2>%s</h2>\n", title_of(series).text);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        has_plot |= trend->chosen[metric] && plot(trend, series, metric, out);
    for (size_t i = 0; i < LEADING_METRIC_COUNT && !has_plot; i++)
        has_plot = plot(trend, series, leading_metrics[i], out);
    html(out, "</section>\n");
}

void trend_write_html(const struct trend_view *view, FILE *out)
{
    const struct trend *trend = view->trend;
    size_t plots = 0;

    plain_page_open("Builds over time", out);
    html(out, "<section><p class=\"lead\">%s.</p>\n", conclusion_of(trend).text);
    say_the_rest(view, out);
    if (view->racks)
        racks_asked_write_html(view->racks, out);
    html(out, "</section>\n");
    for (const struct trend_change *change = trend->changes; change < trend->changes + trend->change_count;) {
        html(out, "<section><h2>%s: %s</h2>\n", heading_of(change).text, title_of(change->series).text);
        const struct trend_change *next = say_group(view, change, out);
        if (plots++ < PLOTS_MAX)
            plot(trend, change->series, change->metric, out);
        html(out, "</section>\n");
        change = next;
    }
    for (size_t i = 0; i < trend->series_count && plots++ < PLOTS_MAX; i++)
        plot_series(trend, trend->series[i], out);
    if (plots > PLOTS_MAX)
        html(out, "<p>Only %s plots are drawn.</p>\n", label_count(PLOTS_MAX).text);
    plain_page_close(out);
}
