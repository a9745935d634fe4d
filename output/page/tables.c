/* The lists of a page: budgets, steps, screens, causes, the worst frames, launches, threads and what went wrong. */
#include <inttypes.h>
#include <math.h>

#include "output/findings.h"
#include "output/page/colours.h"
#include "output/page/sections.h"

enum { FIXES_MAX = 3, SIGNATURES_SHOWN_MAX = 12 };

static struct label place_label(const struct run_result *result, int64_t offset_ns)
{
    return label_offset(offset_ns, NS_PER_S / 100, result->whole.duration_ns);
}

struct label label_metric(const struct run_span *span, enum metric metric)
{
    static const char *const units[] = {
        [UNIT_COUNT] = "",         [UNIT_PERCENT] = "%", [UNIT_MS] = " ms",          [UNIT_FPS] = "",
        [UNIT_MS_PER_S] = " ms/s", [UNIT_MIB] = " MiB",  [UNIT_CELSIUS] = " \u00b0C"};
    const enum metric_unit unit = metric_kinds[metric].unit;
    const double value = span->metrics[metric].value;

    return unit == UNIT_MS && value >= 1000 ? label_number(value / 1000, " s") : label_number(value, units[unit]);
}

void page_write_budgets(const struct run_result *result, FILE *out)
{
    if (result->budget_count == 0)
        return;
    html(out, "<ul id=\"budgets\">\n");
    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++) {
        const char *verdict = run_verdict_name(budget->verdict);

        html(out, "<li><b class=\"%s\">%s</b> <code>%s</code> <span class=\"note\">%s</span>\n", verdict, verdict,
             budget->text, budget->reason);
    }
    html(out, "</ul>\n");
}

/* Of the time lost; of the missed frames in a result that tells no time. */
static double percent_of_loss(const struct run_result *result, const struct cause_evidence *cause)
{
    const int64_t lost_ns = frame_counts_lost_ns(&result->whole.frames);

    return fmin(100, lost_ns > 0 && cause->lost_ns >= 0
                         ? 100 * (double)cause->lost_ns / (double)lost_ns
                         : 100 * (double)cause->frames / (double)result->whole.frames.missed);
}

static void write_cause(const struct run_result *result, const struct cause_evidence *cause, bool with_remedy,
                        FILE *out)
{
    const double percent = percent_of_loss(result, cause);
    char sentence[CAUSE_SENTENCE_MAX];

    explanation_sentence(&cause->worst, sentence);
    html(out, "<li><span class=\"number\">");
    if (is_known(cause->lost_ns))
        html(out, "%s \u00b7 ", label_duration(cause->lost_ns).text);
    html(out, "%s</span><b>%s</b><div class=\"meter\"><div class=\"%s\" style=\"width:%s\"></div></div><small>",
         label_of("%.0f%%", percent).text, cause_name(cause->worst.cause),
         shade_kinds[shade_of_cause(cause->worst.cause)].style, label_of("%.1f%%", percent).text);
    if (cause->frames > 0)
        html(out, "%s missed; at worst, %s</small>", label_count(cause->frames).text, sentence);
    else
        html(out, "Beside other causes; at worst, %s</small>", sentence);
    if (with_remedy)
        html(out, "<p class=\"remedy\">%s</p>", cause_remedy(cause->worst.cause));
    html(out, "\n");
}

static void write_worst_span(const char *kind, const struct run_span *span, FILE *out)
{
    if (span)
        html(out, "<p>Worst %s: <a href=\"#%ss\"><b>%s</b></a>, %s.</p>\n", kind, kind, span->name,
             span_loss_text(span).text);
}

void page_write_fixes(const struct run_result *result, FILE *out)
{
    const struct finding_text loss = span_loss_text(&result->whole);

    if (!loss.text[0])
        return;
    html(out, "<div id=\"fixes\"><h2>%s</h2>\n", loss.text);
    write_worst_span("step", worst_span(result->steps, result->step_count), out);
    write_worst_span("screen", worst_span(result->screens, result->screen_count), out);
    html(out, "<ol class=\"causes\">\n");
    for (size_t i = 0; i < min_size(result->cause_count, FIXES_MAX); i++)
        write_cause(result, &result->causes[i], true, out);
    html(out, "</ol>");
    if (run_result_deeper_advice(result))
        html(out, "<p class=\"note\">%s</p>", run_result_deeper_advice(result));
    html(out, "</div>\n");
}

void page_write_causes(const struct run_result *result, FILE *out)
{
    const struct frame_counts *frames = &result->whole.frames;

    html(out, "<section id=\"causes\"><h2>Why frames were missed</h2>\n<p class=\"note\">%s</p>\n<ol class=\"causes\">",
         result->cause_count > 0                     ? "Every cause, by the time that it lost."
         : frames->judged > 0 && frames->missed == 0 ? "None was."
         : frames->abilities & KNOWS_MISSED          ? "No frame has a verdict."
                                                     : "The source does not tell which frames were late.");
    for (size_t i = 0; i < result->cause_count; i++)
        write_cause(result, &result->causes[i], i >= FIXES_MAX, out);
    html(out, "</ol></section>\n");
}

void page_write_signatures(const struct run_result *result, FILE *out)
{
    if (result->signature_count == 0)
        return;
    html(out, "<section id=\"signatures\"><h2>Where the time went</h2>\n<table><tr><th class=\"number\">Lost"
              "<th class=\"number wide\">Frames<th class=\"rest\">App, screen, cause and culprit\n");
    for (size_t i = 0; i < min_size(result->signature_count, SIGNATURES_SHOWN_MAX); i++)
        html(out, "<tr><td class=\"number\">%s<td class=\"number wide\">%s<td>%s\n",
             label_duration(result->signatures[i].lost_ns).text, label_count(result->signatures[i].frames).text,
             signature_text(&result->signatures[i].signature).text);
    html(out, "</table>");
    if (result->signature_count > SIGNATURES_SHOWN_MAX)
        html(out, "<p class=\"note\">The result has %s more.</p>",
             label_count(result->signature_count - SIGNATURES_SHOWN_MAX).text);
    html(out, "</section>\n");
}

/* A column that no row has a value for is left out. */
static const struct column {
    const char *heading;
    enum metric metric;
    const char *style;
} columns[] = {
    {"Lost", METRIC_TIME_LOST, "number"},
    {"Missed", METRIC_MISSED_PERCENT, "number"},
    {"Frames", METRIC_FRAMES, "number wide"},
    {"FPS", METRIC_FPS_AVERAGE, "number wide"},
    {"p99", METRIC_FRAME_TIME_P99, "number wide"},
    {"Launch", METRIC_LAUNCH_TIME, "number wider"},
    {"Input p95", METRIC_INPUT_LATENCY_P95, "number wider"},
    {"CPU", METRIC_CPU_PERCENT, "number wider"},
    {"Memory", METRIC_MEMORY_MAX, "number wider"},
};

static void write_span_table(const struct run_result *result, enum budget_scope scope, const struct run_span *spans,
                             size_t count, FILE *out)
{
    const struct run_span *ranked[RUN_STEPS_MAX + RUN_SCREENS_MAX];
    const bool of_steps = scope == BUDGET_OF_STEPS;
    bool is_shown[ARRAY_LENGTH(columns)] = {false};

    if (count == 0)
        return;
    spans_rank(spans, count, ranked);
    html(out,
         "<section id=\"%s\"><h2>%s, worst first</h2>\n<table><tr><th>Name<th class=\"number wide\">From<th "
         "class=\"number wide\">For",
         of_steps ? "steps" : "screens", of_steps ? "Steps" : "Screens");
    for (size_t column = 0; column < ARRAY_LENGTH(columns); column++) {
        for (size_t i = 0; i < count; i++)
            is_shown[column] |= !isnan(spans[i].metrics[columns[column].metric].value);
        if (is_shown[column])
            html(out, "<th class=\"%s\">%s", columns[column].style, columns[column].heading);
    }
    html(out, "<th class=\"wide\">Chief cause\n");
    for (size_t i = 0; i < count; i++) {
        const struct run_span *span = ranked[i];
        const char *verdict = run_verdict_name(span_verdict(result, scope, span));

        html(out, "<tr><td>%s", span->name);
        if (verdict)
            html(out, " <b class=\"%s\">%s</b>", verdict, verdict);
        html(out, "<td class=\"number wide\">%s<td class=\"number wide\">%s", place_label(result, span->offset_ns).text,
             label_duration(span->duration_ns).text);
        for (size_t column = 0; column < ARRAY_LENGTH(columns); column++) {
            if (is_shown[column])
                html(out, "<td class=\"%s\">%s", columns[column].style,
                     label_metric(span, columns[column].metric).text);
        }
        html(out, "<td class=\"wide\">%s\n", cause_name(frame_counts_top_cause(&span->frames)));
    }
    html(out, "</table></section>\n");
}

void page_write_spans(const struct run_result *result, FILE *out)
{
    write_span_table(result, BUDGET_OF_STEPS, result->steps, result->step_count, out);
    write_span_table(result, BUDGET_OF_SCREENS, result->screens, result->screen_count, out);
}

void page_write_vitals(const struct run_result *result, FILE *out)
{
    if (result->launch_count > 0) {
        html(out, "<section id=\"launches\"><h2>Launches</h2>\n<table><tr><th class=\"number wide\">At<th>Type<th "
                  "class=\"number\">First frame"
                  "<th class=\"number wide\">Fully drawn<th class=\"rest\">Screen\n");
        for (const struct run_launch *launch = result->launches; launch < result->launches + result->launch_count;
             launch++)
            html(out,
                 "<tr><td class=\"number wide\">%s<td class=\"word\">%s<td class=\"number\">%s<td class=\"number "
                 "wide\">%s<td>%s\n",
                 place_label(result, launch->offset_ns).text, launch_type_name(launch->type),
                 label_duration(launch->duration_ns).text, label_duration(launch->fully_drawn_ns).text,
                 launch->screen[0] ? launch->screen : launch->app);
        html(out, "</table></section>\n");
    }
    if (result->thread_count == 0)
        return;
    html(out, "<section id=\"threads\"><h2>The busiest threads</h2>\n<table><tr><th class=\"number\">CPU time<th "
              "class=\"rest\">Thread\n");
    for (const struct run_thread *thread = result->threads; thread < result->threads + result->thread_count; thread++)
        html(out, "<tr><td class=\"number\">%s<td>%s <span class=\"note\">%s</span>\n",
             label_duration(thread->cpu_ns).text, thread->name, thread->app);
    html(out, "</table></section>\n");
}

static void write_frame_details(const struct late_frame *frame, FILE *out)
{
    char jank_types[JANK_TYPES_TEXT_MAX] = "";
    const char *const details[] = {jank_types, frame->layer[0] ? frame->layer : frame->app};
    const char *separator = "";

    if (frame->jank_type != 0)
        jank_types_text(frame->jank_type, jank_types);
    html(out, "<small>");
    if (is_known(frame->token)) {
        html(out, "Frame %s", label_of("%" PRId64, frame->token).text);
        separator = " \u00b7 ";
    }
    for (size_t i = 0; i < ARRAY_LENGTH(details); i++) {
        if (details[i][0]) {
            html(out, "%s%s", separator, details[i]);
            separator = " \u00b7 ";
        }
    }
    html(out, "</small>");
}

void page_write_explanation(const struct run_result *result, const struct late_frame *frame, const char *id, FILE *out)
{
    const int64_t offset_ns = run_result_offset_ns(result, frame->time_ns);
    const struct run_span *step = step_at_offset(result, offset_ns);

    html(out, "<p id=\"%s\">At %s%s%s, a frame took <b>%s</b>", id, place_label(result, offset_ns).text,
         step ? " in " : "", step ? step->name : "", label_duration(frame->duration_ns).text);
    if (frame->overrun_ns > 0)
        html(out, ", %s past its deadline", label_duration(frame->overrun_ns).text);
    if (frame->cause.cause != CAUSE_NONE)
        html(out, ": %s", late_frame_sentence(frame).text);
    html(out, ".");
    write_frame_details(frame, out);
    html(out, "</p>\n");
}

static void write_worst_frame(const struct run_result *result, const struct late_frame *frame, FILE *out)
{
    const bool missed = frame->cause.cause != CAUSE_NONE;
    const struct shade_kind *shade = &shade_kinds[shade_of(&result->whole.frames, frame->tag, missed)];

    html(out,
         "<tr><td class=\"number\">%s<td class=\"number\">%s<td class=\"number wide\">%s"
         "<td><i class=\"%s\" title=\"%s\"></i>%s",
         place_label(result, run_result_offset_ns(result, frame->time_ns)).text,
         label_duration(frame->duration_ns).text, label_duration(frame->overrun_ns).text, shade->style, shade->name,
         missed ? late_frame_sentence(frame).text : shade->name);
    write_frame_details(frame, out);
    html(out, "\n");
}

void page_write_worst_frames(const struct run_result *result, FILE *out)
{
    if (result->worst_count == 0)
        return;
    html(out,
         "<section id=\"worst\"><h2>The worst frames</h2>\n<p class=\"note\">%s</p>\n<table><tr><th class=\"number\">At"
         "<th class=\"number\">Took<th class=\"number wide\">Past deadline<th class=\"rest\">Why\n",
         "Took is a frame's own start to its end. Where the source has no start, it counts from the picture before.");
    for (size_t i = 0; i < result->worst_count; i++)
        write_worst_frame(result, &result->worst[i], out);
    html(out, "</table></section>\n");
}

void page_write_incidents(const struct run_result *result, FILE *out)
{
    if (result->incident_count + result->gap_count + result->losses.count == 0)
        return;
    html(out, "<section id=\"incidents\"><h2>Deaths, hangs, gaps and losses</h2><ul>\n");
    for (size_t i = 0; i < result->incident_count; i++)
        html(out, "<li>%s\n", run_incident_sentence(&result->incidents[i]).text);
    for (const struct run_gap *gap = result->gaps; gap < result->gaps + result->gap_count; gap++) {
        html(out, "<li>No data from %s", place_label(result, gap->offset_ns).text);
        if (is_known(gap->duration_ns))
            html(out, " for %s", label_duration(gap->duration_ns).text);
        html(out, ": <code>%s</code>\n", gap->reason);
    }
    for (const struct loss_count *loss = result->losses.kinds; loss < result->losses.kinds + result->losses.count;
         loss++)
        html(out, "<li><code>%s</code>: %s\n", loss->name, label_count(loss->count).text);
    html(out, "</ul></section>\n");
}
