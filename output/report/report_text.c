#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "output/report/report_output.h"
#include "output/result_forms.h"

enum { NAME_WIDTH_MAX = 64, INTERACTIONS_SHOWN = 20, SIGNATURES_SHOWN = 5 };

static struct unit_text number_or_dash(double value, int decimals, const char *unit)
{
    struct unit_text result = {"-"};

    if (isfinite(value))
        snprintf(result.text, sizeof result.text, "%.*f%s", decimals, value, unit);
    return result;
}

static struct unit_text count_or_dash(bool known, uint64_t count)
{
    return number_or_dash(known ? (double)count : NAN, 0, "");
}

static struct unit_text integer_or_dash(int64_t value)
{
    return count_or_dash(is_known(value), (uint64_t)value);
}

static void print_health(const struct report *report, const char *kind, const struct health *health, FILE *out)
{
    static const char *const labels[] = {
        [HEALTH_CAN] = "Can tell", [HEALTH_CANNOT] = "Cannot tell", [HEALTH_WARNING] = "Warning"};
    const char *source = frame_source_name(report->source);
    bool has_any = source && !source_can(report->source, ESTIMATES_MISSED); /* Slices are listed as a part. */
    const struct losses *losses = &report->result->losses;

    fprintf(out, "%s: %s, %s\n  %-13s%s", report->result->file, kind,
            is_known(report->start_ns) ? units_duration(report->end_ns - report->start_ns).text : "no timed events",
            "Has", has_any ? source : "");
    for (enum trace_part part = 0; part < TRACE_PART_COUNT; part++) {
        if (report_has(report, part)) {
            fprintf(out, "%s%s", has_any ? ", " : "", trace_part_name(part));
            has_any = true;
        }
    }
    if (table_count(report->platform_totals) > 0) {
        fprintf(out, "%sthe platform's own totals", has_any ? ", " : "");
        has_any = true;
    }
    fprintf(out, "%s\n  %-13s%s", has_any ? "" : "nothing that jankd reads", "Lost",
            losses->count > 0 ? "" : "nothing");
    for (size_t i = 0; i < losses->count; i++)
        fprintf(out, "%s%s %" PRIu64, i > 0 ? ", " : "", losses->kinds[i].name, losses->kinds[i].count);
    fputc('\n', out);
    for (size_t i = 0; i < health->count; i++)
        fprintf(out, "  %-13s%s\n", labels[health->lines[i].kind], health->lines[i].text);
}

static void print_time_lost(const struct run_result *result, FILE *out)
{
    const struct late_frame *worst = &result->worst[0];

    fprintf(out, "Time lost to missed frames: %s. At worst, %s was %s late.\n",
            units_duration(frame_counts_lost_ns(&result->whole.frames)).text, app_label_of(worst->pid, worst->app).text,
            units_duration(worst->badness_ns).text);
}

static void print_totals(const struct report *report, FILE *out)
{
    const struct frame_counts *frames = &report->result->whole.frames;

    if (!(frames->abilities & KNOWS_FRAMES))
        return;
    fputc('\n', out);
    if (frames->missed > 0 && report->result->worst_count > 0)
        print_time_lost(report->result, out);
    fprintf(out, "%" PRIu64 " frame%s", frames->total, frames->total == 1 ? "" : "s");
    if (frames->judged > 0)
        fprintf(out, ", %" PRIu64 " missed (%.1f%%%s)", frames->missed, frame_counts_missed_percent(frames),
                source_can(report->source, ESTIMATES_MISSED) ? ", estimated" : "");
    if (frames->abilities & KNOWS_JANK_TYPES)
        fprintf(out, ": %" PRIu64 " by the app, %" PRIu64 " by the compositor, %" PRIu64 " dropped", frames->app,
                frames->compositor, frames->dropped);
    else if (frames->abilities & KNOWS_DROPS)
        fprintf(out, ", %" PRIu64 " dropped", frames->dropped);
    if (frames->drawn < frames->total && !(frames->abilities & KNOWS_JANK_TYPES))
        fprintf(out, "; %" PRIu64 " drew nothing", frames->total - frames->drawn);
    if (frames->unfinished > 0)
        fprintf(out, "; %" PRIu64 " unfinished", frames->unfinished);
    fputc('\n', out);
}

static struct unit_text duration_of(struct figure figure_ms)
{
    return units_duration(isnan(figure_ms.value) ? UNKNOWN : llround(figure_ms.value * 1e6));
}

static void print_fps(const struct report *report, FILE *out)
{
    const struct statistics *statistics = &run_meter_whole(report->meter)->statistics;
    const struct figure *metrics = report->result->whole.metrics;

    if (statistics->points == 0)
        return;
    fprintf(out, "%sFPS %s on average, median %s, %s idle",
            report->result->whole.frames.abilities & KNOWS_FRAMES ? "" : "\n",
            number_or_dash(metrics[METRIC_FPS_AVERAGE].value, 1, "").text,
            number_or_dash(metrics[METRIC_FPS_MEDIAN].value, 0, "").text,
            number_or_dash(rates_percent_within(&statistics->rates, 0, 0), 0, "%").text);
    if (statistics->frame_times.count > 0)
        fprintf(out,
                "; while drawing %.1f, frame time p50 %s, p99 %s\nJank %.0f, BigJank %.0f, Stutter %.1f%% (as PerfDog "
                "counts: "
                "%" PRIu64 ", %" PRIu64 ", %.1f%%)",
                metrics[METRIC_FPS_DRAWING].value, duration_of(metrics[METRIC_FRAME_TIME_P50]).text,
                duration_of(metrics[METRIC_FRAME_TIME_P99]).text, metrics[METRIC_JANK].value,
                metrics[METRIC_BIG_JANK].value, metrics[METRIC_STUTTER_PERCENT].value, statistics->perfdog.jank,
                statistics->perfdog.big_jank, statistics_perfdog_stutter_percent(statistics));
    fputc('\n', out);
}

/* Where the figures are not of the whole file. */
static void print_span(const struct report *report, FILE *out)
{
    const struct run_result *result = report->result;

    if (report->events[EVENT_MARK] == 0 && !report->options.span.is_chosen)
        return;
    fprintf(out, "  %-13s%s of %s, %s\n", "Counts", report->options.span.is_chosen ? "the chosen span" : "the run",
            units_duration(result->whole.duration_ns).text, result->app[0] ? result->app : "every app");
    if (result->step_count > 0) {
        fputc('\n', out);
        run_result_write_spans_text(result, out);
    }
}

static int print_apps(struct report *report, struct app_report *const *apps, size_t count, FILE *out, struct error *err)
{
    static const char row[] = "%-*s %7s %9s %7s %7s %7s %8s %11s %10s %6s\n";
    size_t width = strlen("App");

    for (size_t i = 0; i < count; i++) {
        const size_t length = min_size(strlen(app_label_of(apps[i]->pid, apps[i]->name).text), NAME_WIDTH_MAX);

        width = length > width ? length : width;
    }
    fputc('\n', out);
    fprintf(out, row, (int)width, "App", "PID", "Time lost", "Frames", "Missed", "Share", "Stuffed", "Overrun p50",
            "p99", "FPS");
    for (size_t i = 0; i < count; i++) {
        const struct app_report *app = apps[i];
        const struct frame_counts *counts = &app->frames.tally.frames;
        const struct span_meter *meter = NULL;
        const int result = report_measure(report, app, NULL, NULL, &meter, err);

        if (result < 0)
            return result;
        fprintf(
            out, row, (int)width, app_label_of(app->pid, app->name).text,
            count_or_dash(app->pid > 0, (uint64_t)app->pid).text, units_duration(frame_counts_lost_ns(counts)).text,
            count_or_dash(true, counts->total).text, count_or_dash(counts->judged > 0, counts->missed).text,
            number_or_dash(frame_counts_missed_percent(counts), 1, "%").text,
            count_or_dash(counts->abilities & KNOWS_JANK_TYPES, frame_counts_of_jank_type(counts, JANK_BUFFER_STUFFING))
                .text,
            units_duration(spread_overrun_ns(&app->frames.spread, 50)).text,
            units_duration(spread_overrun_ns(&app->frames.spread, 99)).text,
            number_or_dash(tally_drawing_fps(&meter->tally), 1, "").text);
    }
    return 0;
}

static void print_causes(struct app_report *const *apps, size_t count, FILE *out)
{
    fputs("\nCauses, with the time lost, the frames and the worst case of each\n", out);
    for (size_t i = 0; i < count && apps[i]->frames.tally.frames.missed > 0; i++) {
        struct cause_evidence ranked[CAUSE_COUNT];
        const size_t kinds = causes_rank(apps[i]->causes, ranked);

        fprintf(out, "  %s\n", app_label_of(apps[i]->pid, apps[i]->name).text);
        for (size_t rank = 0; rank < kinds; rank++) {
            char sentence[CAUSE_SENTENCE_MAX];

            explanation_sentence(&ranked[rank].worst, sentence);
            fprintf(out, "  %9s %6s  %-16s  %s\n", units_duration(ranked[rank].lost_ns).text,
                    count_or_dash(ranked[rank].frames > 0, ranked[rank].frames).text,
                    cause_name(ranked[rank].worst.cause), sentence);
        }
    }
}

static void print_signatures(const struct run_result *result, FILE *out)
{
    fputs("\nSignatures, which are the same on other phones and builds\n", out);
    for (size_t i = 0; i < min_size(result->signature_count, SIGNATURES_SHOWN); i++)
        fprintf(out, "  %s\n", signature_cost_text(&result->signatures[i]).text);
}

static void print_worst_frames(const struct run_result *result, FILE *out)
{
    int width = 10;

    for (size_t i = 0; i < result->worst_count; i++)
        width = (int)max_i64(width, snprintf(NULL, 0, "%" PRId64, late_frame_handle(&result->worst[i])));
    fprintf(out, "\nWorst frames\n  %9s %9s %9s %*s  %s\n", "Took", "Overrun", "At", width, "Token", "App and cause");
    for (const struct late_frame *frame = result->worst; frame < result->worst + result->worst_count; frame++) {
        const int64_t offset_ns = max_i64(0, run_result_offset_ns(result, frame->time_ns));

        fprintf(out, "  %9s %9s %7.3f s %*" PRId64 "  %s: %s\n", units_duration(frame->duration_ns).text,
                units_duration(frame->overrun_ns).text, (double)offset_ns / (double)NS_PER_S, width,
                late_frame_handle(frame), app_label_of(frame->pid, frame->app).text, late_frame_sentence(frame).text);
    }
    fprintf(out, "  To follow one step by step, add its token to this command: --explain %" PRId64 "\n",
            late_frame_handle(&result->worst[0]));
}

static int print_interactions(const struct report *report, FILE *out, struct error *err)
{
    const uint64_t count = interactions_count(report->interactions);

    if (count > 0)
        fprintf(out, "\nInteractions\n  %9s %7s %7s %11s  %s\n", "Duration", "Frames", "Missed", "Incomplete", "Name");
    for (uint64_t i = 0; i < count && i < INTERACTIONS_SHOWN; i++) {
        struct interaction interaction;
        const int result = interactions_get(report->interactions, i, &interaction, err);

        if (result < 0)
            return result;
        fprintf(out, "  %9s %7s %7s %11" PRIu64 "  %s\n",
                units_duration(interaction.end_ns - interaction.start_ns).text,
                integer_or_dash(interaction.frames).text, integer_or_dash(interaction.missed).text,
                interaction.missed_hwui_callbacks + interaction.missed_sf_callbacks, interaction.name);
    }
    if (count > INTERACTIONS_SHOWN)
        fprintf(out, "  and %" PRIu64 " more, which --json lists\n", count - INTERACTIONS_SHOWN);
    return 0;
}

static void print_platform_totals(const struct report *report, FILE *out)
{
    TABLE_FOR_EACH (struct platform_totals, totals, report->platform_totals) {
        fprintf(out, "\nThe platform's own totals for %s (%" PRId32 "), since it started or they were reset\n",
                totals->app, totals->pid);
        for (size_t i = 0; i < totals->count; i++)
            fprintf(out, "  %-26s %7s\n", totals->list[i].name, integer_or_dash(totals->list[i].value).text);
    }
}

static void print_latency(FILE *out, const char *what, const struct latency *latency)
{
    if (latency->count > 0)
        fprintf(out, "  %-16s %7" PRIu64 ", %s in all, the longest %s\n", what, latency->count,
                units_duration(latency->total_ns).text, units_duration(latency->longest_ns).text);
}

static void print_kernel(const struct report *report, FILE *out)
{
    const struct tracker_totals *totals = tracker_totals(assembler_tracker(report->assembler));
    const struct cpu_counts *cpu = &report->cpu;

    if (totals->slices.count + totals->binder->round_trip.count + totals->requests->paired.count +
            totals->syncs.count ==
        0)
        return;
    fputs("\nThreads and kernel\n", out);
    if (cpu->frames > 0)
        fprintf(out,
                "  %-16s %7" PRIu64 ": %" PRIu64 " over 20 ms, %" PRIu64 " over 50 ms, %" PRIu64
                " over 200 ms; %" PRIu64 " estimated\n",
                "doFrame slices", cpu->frames, cpu->slow, cpu->big, cpu->huge, cpu->estimated);
    print_latency(out, "All slices", &totals->slices);
    print_latency(out, "Binder calls", &totals->binder->round_trip);
    print_latency(out, "Block requests", &totals->requests->paired);
    print_latency(out, "File syncs", &totals->syncs);
}

int report_write_text(struct report *report, const char *kind, const struct health *health, bool has_verdict, FILE *out,
                      struct error *err)
{
    const struct run_result *result = report->result;

    print_health(report, kind, health, out);
    print_span(report, out);
    print_totals(report, out);
    print_fps(report, out);
    int code = report->apps.count > 0 ? print_apps(report, report->apps.list, report->apps.count, out, err) : 0;
    if (result->incident_count > 0)
        fputs("\nDeaths and hangs\n", out);
    run_result_write_incidents_text(result, out);
    if (result->whole.frames.missed > 0)
        print_causes(report->apps.list, report->apps.count, out);
    if (result->signature_count > 0)
        print_signatures(result, out);
    if (result->worst_count > 0)
        print_worst_frames(result, out);
    if (run_result_deeper_advice(result))
        fprintf(out, "\n%s\n", run_result_deeper_advice(result));
    if (code == 0)
        code = print_interactions(report, out, err);
    print_kernel(report, out);
    print_platform_totals(report, out);
    if (has_verdict) {
        fputs("\nBudgets\n", out);
        run_result_write_verdict_text(result, out);
    }
    return code;
}
