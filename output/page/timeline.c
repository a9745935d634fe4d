/* The charts over time. All have the same axis, so that they can be read against each other. */
#include <math.h>

#include "model/budget.h"
#include "output/page/chart.h"
#include "output/page/colours.h"
#include "output/page/sections.h"

enum { TALL = 120, SHORT = 60, TIME_LABELS_MAX = 10, PANEL_GAUGES_MAX = 4 };

/* Phones are asked for gauges at least every 10 s. */
static const int64_t reading_holds_ns = 15 * NS_PER_S;

struct timeline {
    const struct run_result *result;
    int64_t length_ns;
    struct chart chart;
    bool has_named_steps;
};

/* The metrics whose budgets a chart draws, as a set of bits. */
#define METRIC_BIT(metric) (UINT64_C(1) << (metric))
#define METRICS_FROM(first, last) (METRIC_BIT((last) + 1) - METRIC_BIT(first))
_Static_assert(METRIC_COUNT < 64, "a set of metrics is one word");

static const struct panel {
    const char *title;
    const char *unit;
    double divisor;
    double least_top; /* The scale runs from 0 to at least this; NAN to fit it to the values. */
    struct {
        const char *gauge;
        const char *name;
    } lines[PANEL_GAUGES_MAX];
    uint64_t limits;
} panels[] = {
    {"The app's CPU", "%", 1, 100, {{GAUGE_APP_CPU_PERCENT, "Of one core"}}, METRIC_BIT(METRIC_CPU_PERCENT)},
    {"The app's memory, MiB", "", MIB, NAN, {{GAUGE_APP_MEMORY_BYTES, "In use"}}, METRIC_BIT(METRIC_MEMORY_MAX)},
    {"GPU busy",
     "%",
     1,
     100,
     {{GAUGE_GPU_DEVICE, "Device"}, {GAUGE_GPU_RENDERER, "Renderer"}, {GAUGE_GPU_TILER, "Tiler"}},
     0},
    {"Temperature",
     " \u00b0C",
     1,
     NAN,
     {{GAUGE_BATTERY_CELSIUS, "Battery"},
      {GAUGE_CPU_CELSIUS, "CPU"},
      {GAUGE_GPU_CELSIUS, "GPU"},
      {GAUGE_SKIN_CELSIUS, "Skin"}},
     METRIC_BIT(METRIC_TEMPERATURE_MAX)},
    {"Thermal status",
     "",
     1,
     3,
     {{GAUGE_THERMAL_STATUS, "From 0 (none) to 6 (shutdown):"}},
     METRIC_BIT(METRIC_THERMAL_STATUS_MAX)},
};

static int64_t slot_start_ns(const struct run_series *series, size_t slot)
{
    return (int64_t)slot * series->slot_ns;
}

static struct timeline timeline_of(const struct run_result *result, FILE *out)
{
    int64_t length_ns = result->whole.duration_ns;

    if (length_ns <= 0)
        length_ns = max_i64(slot_start_ns(&result->fps, result->fps.count), NS_PER_S);
    return (struct timeline){result, length_ns, {.out = out}, false};
}

static double across(const struct timeline *timeline, int64_t offset_ns)
{
    return (double)offset_ns / (double)timeline->length_ns;
}

static double slot_across(const struct timeline *timeline, const struct run_series *series, size_t slot)
{
    return across(timeline, slot_start_ns(series, slot));
}

/* A series' extremes, as one slot. */
static struct run_slot extremes_of(const struct run_series *series)
{
    struct run_slot all = {.least = NAN, .most = NAN};

    for (const struct run_slot *slot = series->slots; slot < series->slots + series->count; slot++) {
        if (slot->count > 0)
            all = (struct run_slot){
                .count = 1, .least = fminf(all.least, slot->least), .most = fmaxf(all.most, slot->most)};
    }
    return all;
}

static int64_t time_step_ns(int64_t length_ns)
{
    static const int64_t steps_ms[] = {10,    20,    50,    100,    200,    500,    1000,   2000,    5000,   10000,
                                       15000, 30000, 60000, 120000, 300000, 600000, 900000, 1800000, 3600000};
    int64_t step_ns = 0;

    for (size_t i = 0; step_ns * TIME_LABELS_MAX < length_ns; i++)
        step_ns = i < ARRAY_LENGTH(steps_ms) ? steps_ms[i] * NS_PER_MS : 2 * step_ns;
    return step_ns;
}

/* Names stand above the first chart, and above those that are `named`. */
static void write_step_markers(struct timeline *timeline, bool named)
{
    const struct run_result *result = timeline->result;

    for (size_t i = 0; i < result->step_count; i++) {
        if (is_known(result->steps[i].offset_ns))
            chart_span(&timeline->chart, across(timeline, result->steps[i].offset_ns),
                       i + 1 < result->step_count ? across(timeline, result->steps[i + 1].offset_ns) : 1,
                       result->steps[i].name, named || !timeline->has_named_steps);
    }
    timeline->has_named_steps = true;
}

/* The highest limit on any of these metrics, which the scale must hold; NAN if there is none. */
static double highest_limit(const struct run_result *result, uint64_t metrics)
{
    double highest = NAN;

    for (size_t i = 0; i < result->budget_count; i++) {
        if (metrics & METRIC_BIT(result->budgets[i].metric))
            highest = fmax(highest, result->budgets[i].limit);
    }
    return highest;
}

static void write_span_limits(const struct timeline *timeline, const struct budget *budget,
                              const struct run_span *spans, size_t count)
{
    for (const struct run_span *span = spans; span < spans + count; span++) {
        const int64_t length_ns =
            budget->scope == BUDGET_OF_STEPS ? span->duration_ns : known_difference(span->end_ns, span->start_ns);

        if (is_known(span->offset_ns) && is_known(length_ns) && budget_covers(budget, budget->scope, span->name))
            chart_limit(&timeline->chart, across(timeline, span->offset_ns),
                        across(timeline, saturating_add(span->offset_ns, length_ns)), budget->limit,
                        run_verdict_name(budget_in_span(budget, timeline->result, span).verdict), budget->text);
    }
}

static void write_limits(const struct timeline *timeline, uint64_t metrics)
{
    const struct run_result *result = timeline->result;

    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++) {
        if (!(metrics & METRIC_BIT(budget->metric)))
            continue;
        if (budget->scope == BUDGET_OF_RUN)
            chart_limit(&timeline->chart, 0, 1, budget->limit, run_verdict_name(budget->verdict), budget->text);
        else if (budget->scope == BUDGET_OF_STEPS)
            write_span_limits(timeline, budget, result->steps, result->step_count);
        else
            write_span_limits(timeline, budget, result->screens, result->screen_count);
    }
}

static int64_t gap_end_ns(const struct timeline *timeline, const struct run_gap *gap)
{
    return is_known(gap->duration_ns) ? saturating_add(gap->offset_ns, gap->duration_ns) : timeline->length_ns;
}

static void open_chart(struct timeline *timeline, const char *description, const char *unit)
{
    const struct run_result *result = timeline->result;
    const int64_t step_ns = time_step_ns(timeline->length_ns);

    chart_open(&timeline->chart, description, unit);
    for (int64_t i = 0; i * step_ns <= timeline->length_ns; i++)
        chart_label(&timeline->chart, across(timeline, i * step_ns),
                    label_offset(i * step_ns, step_ns, timeline->length_ns).text, i % 2 == 1);
    for (const struct run_gap *gap = result->gaps; gap < result->gaps + result->gap_count; gap++) {
        if (is_known(gap->offset_ns))
            chart_gap(&timeline->chart, across(timeline, gap->offset_ns), across(timeline, gap_end_ns(timeline, gap)),
                      gap->reason);
    }
}

/* Returns whether there are any. */
static bool write_seconds_without_fps(const struct timeline *timeline)
{
    const struct run_series *fps = &timeline->result->fps;
    bool found = false;

    for (size_t first = 0, end = 0; first < fps->count; first = end + 1) {
        for (end = first; end < fps->count && fps->slots[end].count == 0;)
            end++;
        if (end > first)
            chart_gap(&timeline->chart, slot_across(timeline, fps, first), slot_across(timeline, fps, end), "no data");
        found |= end > first;
    }
    return found;
}

static bool has_gap_within(const struct timeline *timeline, int64_t from_ns, int64_t to_ns)
{
    const struct run_result *result = timeline->result;

    for (const struct run_gap *gap = result->gaps; gap < result->gaps + result->gap_count; gap++) {
        if (is_known(gap->offset_ns) && gap->offset_ns < to_ns && gap_end_ns(timeline, gap) > from_ns)
            return true;
    }
    return false;
}

/* Draws the means. A reading stands until the next, if that comes within `hold_ns` and without a gap. */
static void write_line(struct timeline *timeline, const struct run_series *series, double divisor, int64_t hold_ns)
{
    for (size_t i = 0, next = 1; i < series->count; i = next++) {
        size_t end = next;

        while (end < series->count && series->slots[end].count == 0)
            end++;
        const bool holds = end < series->count && slot_start_ns(series, end - i) <= hold_ns &&
                           !has_gap_within(timeline, slot_start_ns(series, next), slot_start_ns(series, end));
        if (series->slots[i].count == 0 || holds)
            next = end;
        chart_step(&timeline->chart, slot_across(timeline, series, i), slot_across(timeline, series, next),
                   run_slot_mean(&series->slots[i]) / divisor);
    }
}

static void write_fps_band(struct timeline *timeline, bool is_range)
{
    const struct run_series *fps = &timeline->result->fps;

    chart_open_path(&timeline->chart, is_range ? "series0 faint range" : "series0 faint");
    for (size_t i = 0; i < fps->count; i++) {
        if (fps->slots[i].count > 0)
            chart_bar(&timeline->chart, slot_across(timeline, fps, i), slot_across(timeline, fps, i + 1),
                      is_range ? fps->slots[i].least : 0, fps->slots[i].most);
    }
    chart_close_path(&timeline->chart, "FPS");
}

static void write_fps(struct timeline *timeline)
{
    const struct run_series *fps = &timeline->result->fps;
    const struct run_slot extremes = extremes_of(fps);
    const uint64_t limits = METRICS_FROM(METRIC_FPS_AVERAGE, METRIC_ONE_PERCENT_LOW);
    const bool is_merged = fps->slot_ns > NS_PER_S;
    struct chart *chart = &timeline->chart;

    html(chart->out, "<div id=\"fps\"><h3>Frames per second</h3>\n");
    if (extremes.count == 0) {
        html(chart->out, "<p class=\"note\">No second has a value.</p></div>\n");
        return;
    }
    *chart = (struct chart){chart->out, TALL,
                            scale_linear(0, fmax(fmax(extremes.most, 10), highest_limit(timeline->result, limits)), 4),
                            false};
    open_chart(timeline, "Frames per second over time", "");
    const bool has_holes = write_seconds_without_fps(timeline);
    write_step_markers(timeline, true);
    chart_open_plot(chart);
    write_fps_band(timeline, is_merged);
    chart_open_path(chart, "series0 line");
    write_line(timeline, fps, 1, 0);
    chart_close_path(chart, "FPS");
    chart_close_plot(chart);
    write_limits(timeline, limits);
    chart_close(chart);

    html(chart->out, "<p class=\"legend\">");
    chart_key(chart->out, "series0",
              is_merged ? label_of("Mean over %s", label_duration(fps->slot_ns).text).text
                        : "New pictures on the screen; 0 is a still screen");
    if (is_merged)
        chart_key(chart->out, "series0 faint range", "Lowest to highest second");
    if (has_holes || timeline->result->gap_count > 0)
        chart_key(chart->out, "gap", "No data");
    if (timeline->result->file[0] && (timeline->result->whole.frames.abilities & KNOWS_FRAMES))
        html(chart->out, "<span>A file's last second is usually partial.</span>");
    html(chart->out, "</p></div>\n");
}

/* Returns whether any slot has this shade. */
static bool write_frame_bars(struct timeline *timeline, enum shade shade)
{
    const struct run_series *times = &timeline->result->frame_times;
    bool found = false;

    for (size_t i = 0; i < times->count; i++) {
        const struct run_slot *slot = &times->slots[i];

        if (slot->count == 0 || shade_of(&timeline->result->whole.frames, slot->tag, slot->missed > 0) != shade)
            continue;
        if (!found)
            chart_open_path(&timeline->chart, shade_kinds[shade].style);
        found = true;
        chart_bar(&timeline->chart, slot_across(timeline, times, i), slot_across(timeline, times, i + 1), 0,
                  slot->most);
    }
    if (found)
        chart_close_path(&timeline->chart, shade_kinds[shade].name);
    return found;
}

static double took_ms(const struct late_frame *frame)
{
    return is_known(frame->duration_ns) ? (double)frame->duration_ns / (double)NS_PER_MS : NAN;
}

static bool is_listed(const struct late_frame *frame, const struct late_frame *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (list[i].time_ns == frame->time_ns && list[i].token == frame->token && list[i].pid == frame->pid &&
            strcmp(list[i].layer, frame->layer) == 0)
            return true;
    }
    return false;
}

/* The late frames that have a place in the chart, each once, and the worst last. NULL for an index that has none. */
static const struct late_frame *plotted_frame(const struct run_result *result, size_t index)
{
    const bool is_worst = index >= result->late.count;
    const struct late_frame *frame = is_worst ? &result->worst[index - result->late.count] : &result->late.list[index];

    if (!is_worst && is_listed(frame, result->worst, result->worst_count))
        return NULL;
    return is_known(run_result_offset_ns(result, frame->time_ns)) && is_known(frame->duration_ns) ? frame : NULL;
}

/* Returns how many there are. */
static size_t write_late_dots(const struct timeline *timeline)
{
    const struct run_result *result = timeline->result;
    size_t count = 0;

    for (size_t i = 0; i < result->late.count + result->worst_count; i++) {
        const struct late_frame *frame = plotted_frame(result, i);

        if (!frame)
            continue;
        const enum shade shade = shade_of(&result->whole.frames, frame->tag, frame->cause.cause != CAUSE_NONE);
        chart_dot(&timeline->chart,
                  (struct dot){across(timeline, run_result_offset_ns(result, frame->time_ns)), took_ms(frame),
                               shade_kinds[shade].style, label_of("late%zu", i).text, i >= result->late.count});
        count++;
    }
    return count;
}

/* The style sheet shows the one that was clicked. */
static void write_explanations(const struct run_result *result, size_t count, FILE *out)
{
    if (count == 0)
        return;
    html(out, "<div id=\"explained\">\n");
    for (size_t i = 0; i < result->late.count + result->worst_count; i++) {
        if (plotted_frame(result, i))
            page_write_explanation(result, plotted_frame(result, i), label_of("late%zu", i).text, out);
    }
    html(out, "<p class=\"note\">Click a late frame's dot for its explanation.");
    if (result->late.count > 0 && result->whole.frames.missed > count)
        html(out, " There are too many for all to have one: these %s are the worst of each stretch.",
             label_count(count).text);
    html(out, "</p></div>\n");
}

static void write_frame_times(struct timeline *timeline)
{
    const struct run_series *times = &timeline->result->frame_times;
    const struct run_slot extremes = extremes_of(times);
    struct chart *chart = &timeline->chart;
    bool is_drawn[SHADE_COUNT];
    const uint64_t limits = METRICS_FROM(METRIC_FRAME_TIME_MEAN, METRIC_FRAME_TIME_MAX);
    double top_ms = fmax(fmax(extremes.most, 30), highest_limit(timeline->result, limits));

    html(chart->out, "<div id=\"frame-times\"><h3>Frame times</h3>\n");
    if (extremes.count == 0) {
        html(chart->out, "<p class=\"note\">%s</p></div>\n",
             timeline->result->whole.frames.abilities & KNOWS_FRAMES ? "Nothing was seen to move."
                                                                     : "The source shows no single frames.");
        return;
    }
    for (size_t i = 0; i < timeline->result->worst_count; i++)
        top_ms = fmax(top_ms, took_ms(&timeline->result->worst[i]));
    *chart = (struct chart){chart->out, TALL, scale_logarithmic(4, top_ms), false};
    open_chart(timeline, "Frame times over time", " ms");
    write_step_markers(timeline, true);
    chart_open_plot(chart);
    for (enum shade shade = 0; shade < SHADE_COUNT; shade++)
        is_drawn[shade] = write_frame_bars(timeline, shade);
    chart_close_plot(chart);
    const size_t dot_count = write_late_dots(timeline);
    write_limits(timeline, limits);
    chart_close(chart);

    html(chart->out, "<p class=\"legend\">");
    for (enum shade shade = 0; shade < SHADE_COUNT; shade++) {
        const struct shade_kind *kind = &shade_kinds[shade];
        const uint64_t count = shade_frames(&timeline->result->whole.frames, shade);

        if (count > 0 || is_drawn[shade])
            chart_key(chart->out, kind->style,
                      count > 0 ? label_of("%s %s", kind->name, label_count(count).text).text : kind->name);
    }
    if (dot_count > 0)
        chart_key(chart->out, "dot", "What a late frame took");
    html(chart->out, "<span>Bars: the longest time between pictures in each %s. Log scale.</span></p>\n",
         label_duration(times->slot_ns).text);
    write_explanations(timeline->result, dot_count, chart->out);
    html(chart->out, "</div>\n");
}

/* Only for a budget's line to stand in, since the frame times show the same frames. */
static void write_missed_share(struct timeline *timeline)
{
    const struct run_series *times = &timeline->result->frame_times;
    const size_t width = (size_t)max_i64(min_i64(NS_PER_S / times->slot_ns, RUN_SLOTS_MAX), 1);
    const double limit = highest_limit(timeline->result, METRIC_BIT(METRIC_MISSED_PERCENT));
    struct chart *chart = &timeline->chart;
    double percents[RUN_SLOTS_MAX] = {0};
    double top = limit;

    if (isnan(limit) || timeline->result->whole.frames.judged == 0)
        return;
    for (size_t first = 0; first < times->count; first += width) {
        double missed = 0;
        double count = 0;

        for (size_t i = first; i < min_size(first + width, times->count); i++) {
            missed += times->slots[i].missed;
            count += times->slots[i].count;
        }
        percents[first] = count > 0 ? 100 * missed / count : 0;
        top = fmax(top, percents[first]);
    }
    html(chart->out, "<div id=\"missed\"><h3>Missed frames, of those in each %s</h3>\n",
         label_duration(slot_start_ns(times, width)).text);
    *chart = (struct chart){chart->out, SHORT, scale_linear(0, top, 3), false};
    open_chart(timeline, "Missed frames over time", "%");
    write_step_markers(timeline, false);
    chart_open_plot(chart);
    chart_open_path(chart, "self-jank faint range");
    for (size_t first = 0; first < times->count; first += width) {
        if (percents[first] > 0)
            chart_bar(chart, slot_across(timeline, times, first), slot_across(timeline, times, first + width), 0,
                      percents[first]);
    }
    chart_close_path(chart, "Missed frames");
    chart_close_plot(chart);
    write_limits(timeline, METRIC_BIT(METRIC_MISSED_PERCENT));
    chart_close(chart);
    html(chart->out, "</div>\n");
}

static struct label range_label(const struct panel *panel, size_t line, struct run_slot extremes)
{
    const struct label most = label_number(extremes.most / panel->divisor, panel->unit);

    if (extremes.least == extremes.most)
        return label_of("%s %s", panel->lines[line].name, most.text);
    return label_of("%s %s to %s", panel->lines[line].name, label_number(extremes.least / panel->divisor, "").text,
                    most.text);
}

/* Returns whether any of its gauges has a reading. */
static bool write_panel(struct timeline *timeline, const struct panel *panel)
{
    struct chart *chart = &timeline->chart;
    struct run_slot extremes[PANEL_GAUGES_MAX] = {0};
    double least = NAN;
    double most = NAN;

    for (size_t i = 0; i < PANEL_GAUGES_MAX && panel->lines[i].name; i++) {
        extremes[i] = extremes_of(&timeline->result->gauges[gauge_index(panel->lines[i].gauge)]);
        least = fmin(least, extremes[i].least / panel->divisor);
        most = fmax(most, extremes[i].most / panel->divisor);
    }
    if (isnan(most))
        return false;
    least = fmin(least, highest_limit(timeline->result, panel->limits));
    most = fmax(most, highest_limit(timeline->result, panel->limits));
    chart->height = SHORT;
    chart->scale = isnan(panel->least_top) ? scale_linear(least - 1, most + 1, 3)
                                           : scale_linear(0, fmax(most, panel->least_top), 3);
    html(chart->out, "<h3>%s</h3>\n", panel->title);
    open_chart(timeline, panel->title, panel->unit);
    write_step_markers(timeline, false);
    chart_open_plot(chart);
    for (size_t i = 0; i < PANEL_GAUGES_MAX; i++) {
        if (extremes[i].count == 0)
            continue;
        chart_open_path(chart, label_of("series%zu line", i).text);
        write_line(timeline, &timeline->result->gauges[gauge_index(panel->lines[i].gauge)], panel->divisor,
                   reading_holds_ns);
        chart_close_path(chart, panel->lines[i].name);
    }
    chart_close_plot(chart);
    write_limits(timeline, panel->limits);
    chart_close(chart);
    html(chart->out, "<p class=\"legend\">");
    for (size_t i = 0; i < PANEL_GAUGES_MAX; i++) {
        if (extremes[i].count > 0)
            chart_key(chart->out, label_of("series%zu", i).text, range_label(panel, i, extremes[i]).text);
    }
    html(chart->out, "</p>\n");
    return true;
}

void page_write_timeline(const struct run_result *result, FILE *out)
{
    struct timeline timeline = timeline_of(result, out);
    bool has_gauges = false;

    html(out,
         "<section id=\"timeline\" data-seconds=\"%s\"><h2>Over time <span id=\"drag-hint\" class=\"note\" hidden>Drag "
         "across a "
         "plot to zoom.</span><button id=\"whole-run\" hidden>Show the whole run</button></h2>\n",
         label_of("%.6f", (double)timeline.length_ns / (double)NS_PER_S).text);
    write_frame_times(&timeline);
    write_missed_share(&timeline);
    write_fps(&timeline);
    html(out, "<div id=\"gauges\">\n");
    for (size_t i = 0; i < ARRAY_LENGTH(panels); i++)
        has_gauges |= write_panel(&timeline, &panels[i]);
    if (!has_gauges)
        html(out, "<p class=\"note\">CPU, memory, GPU and heat: not recorded.</p>\n");
    html(out, "</div></section>\n");
}
