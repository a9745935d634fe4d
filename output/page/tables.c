/* The lists of a page: budgets, steps, causes, the worst frames and what went wrong. */
#include <inttypes.h>
#include <math.h>

#include "output/page/colours.h"
#include "output/page/sections.h"

static struct label place_label(const struct run_result *result, int64_t offset_ns)
{
    return label_offset(offset_ns, NS_PER_S / 100, result->whole.duration_ns);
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

void page_write_steps(const struct run_result *result, FILE *out)
{
    if (result->step_count == 0)
        return;
    html(out, "<section id=\"steps\"><h2>Steps</h2>\n<table><tr><th><th>Step<th class=\"number wide\">From"
              "<th class=\"number wide\">For<th class=\"number wide\">Frames<th class=\"number\">Missed"
              "<th class=\"number\">FPS<th class=\"number\">p99<th class=\"wide\">Chief cause\n");
    for (size_t i = 0; i < result->step_count; i++) {
        const struct run_span *step = &result->steps[i];

        html(out,
             "<tr><td class=\"number index\">%s<td>%s<td class=\"number wide\">%s<td class=\"number wide\">%s"
             "<td class=\"number wide\">%s<td class=\"number\">%s<td class=\"number\">%s<td class=\"number\">%s"
             "<td class=\"wide\">%s\n",
             label_count(i + 1).text, step->name, place_label(result, step->offset_ns).text,
             label_duration(step->duration_ns).text, label_number(step->metrics[METRIC_FRAMES].value, "").text,
             label_number(step->metrics[METRIC_MISSED_PERCENT].value, "%").text,
             label_number(step->metrics[METRIC_FPS_AVERAGE].value, "").text,
             label_number(step->metrics[METRIC_FRAME_TIME_P99].value, " ms").text,
             cause_name(frame_counts_top_cause(&step->frames)));
    }
    html(out, "</table></section>\n");
}

void page_write_causes(const struct run_result *result, FILE *out)
{
    const struct frame_counts *frames = &result->whole.frames;

    html(out, "<section id=\"causes\"><h2>Why frames were missed</h2>\n<p class=\"note\">%s</p>\n<ol class=\"causes\">",
         result->cause_count > 0                     ? "Each cause, with its worst case."
         : frames->judged > 0 && frames->missed == 0 ? "None was."
         : frames->abilities & KNOWS_MISSED          ? "No frame has a verdict."
                                                     : "The source does not tell which frames were late.");
    for (const struct cause_evidence *cause = result->causes; cause < result->causes + result->cause_count; cause++) {
        const double percent = fmin(100, 100 * (double)cause->frames / (double)frames->missed);
        char sentence[CAUSE_SENTENCE_MAX];

        explanation_sentence(&cause->worst, sentence);
        html(out,
             "<li><span class=\"number\">%s \u00b7 %s</span><b>%s</b>"
             "<div class=\"meter\"><div class=\"%s\" style=\"width:%s\"></div></div><small>%s</small>\n",
             label_count(cause->frames).text, label_of("%.0f%%", percent).text, cause_name(cause->worst.cause),
             shade_kinds[shade_of_cause(cause->worst.cause)].style, label_of("%.1f%%", percent).text, sentence);
    }
    html(out, "</ol></section>\n");
}

static void write_worst_frame(const struct run_result *result, const struct late_frame *frame, FILE *out)
{
    const bool missed = frame->cause.cause != CAUSE_NONE;
    const struct shade_kind *shade = &shade_kinds[shade_of(&result->whole.frames, frame->tag, missed)];
    char jank_types[JANK_TYPES_TEXT_MAX] = "";
    const char *const details[] = {jank_types, frame->layer[0] ? frame->layer : frame->app};
    const char *separator = "";
    char sentence[CAUSE_SENTENCE_MAX];

    if (frame->jank_type != 0)
        jank_types_text(frame->jank_type, jank_types);
    explanation_sentence(&frame->cause, sentence);
    html(out,
         "<tr><td class=\"number\">%s<td class=\"number\">%s<td class=\"number wide\">%s"
         "<td><i class=\"%s\" title=\"%s\"></i>%s<small>",
         place_label(result, run_result_offset_ns(result, frame->time_ns)).text,
         label_duration(frame->duration_ns).text, label_duration(frame->overrun_ns).text, shade->style, shade->name,
         missed ? sentence : shade->name);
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
    html(out, "</small>\n");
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
