/* The histogram of frame times. Both axes are logarithmic, since the rare long frames are what matters. */
#include <math.h>

#include "output/page/chart.h"
#include "output/page/sections.h"

enum { HEIGHT = 150 };

/* Under one frame, so that a bar of one has a height. */
static const double count_floor = 0.3;

/* The share of the width that a percentile's name needs. */
static const double marker_room = 0.1;

static double bucket_start_ms(int bucket)
{
    return (double)histogram_bucket_start_ns(bucket) / (double)NS_PER_MS;
}

static void write_axis(const struct chart *chart, const struct scale *times)
{
    double ms = times->low;

    while (ms <= times->high) {
        if (times->high <= 300 * times->low || scale_next(times, ms) < 3.1 * ms)
            chart_label(chart, scale_share(times, ms),
                        (ms < 1000 ? label_of("%g ms", ms) : label_of("%g s", ms / 1000)).text, false);
        ms = scale_next(times, ms);
    }
}

static void write_percentiles(const struct chart *chart, const struct scale *times, const struct run_span *span)
{
    static const struct {
        enum metric metric;
        const char *name;
    } percentiles[] = {{METRIC_FRAME_TIME_P50, "p50"}, {METRIC_FRAME_TIME_P90, "p90"}, {METRIC_FRAME_TIME_P99, "p99"}};
    double marked_at = -1;

    for (size_t i = 0; i < ARRAY_LENGTH(percentiles); i++) {
        const double ms = span->metrics[percentiles[i].metric].value;

        if (isnan(ms) || scale_share(times, ms) - marked_at < marker_room)
            continue;
        marked_at = scale_share(times, ms);
        chart_marker(chart, marked_at, percentiles[i].name, label_number(ms, " ms").text);
    }
}

static void write_figures(const struct run_span *span, FILE *out)
{
    static const char *const names[] = {"p50", "p90", "p95", "p99", "max"};

    html(out, "<p class=\"legend\">");
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        html(out, "<span>%s <b>%s</b></span> ", names[i],
             label_number(span->metrics[METRIC_FRAME_TIME_P50 + i].value, " ms").text);
    html(out, "</p>");
}

void page_write_distribution(const struct run_result *result, FILE *out)
{
    const struct histogram *histogram = &result->distribution;
    double shortest_ms = NAN;
    double longest_ms = NAN;
    double most = 0;

    for (int bucket = 0; bucket <= HISTOGRAM_BUCKET_MAX; bucket++) {
        if (histogram_bucket_count(histogram, bucket) == 0)
            continue;
        shortest_ms = fmin(shortest_ms, bucket_start_ms(bucket));
        longest_ms = bucket_start_ms(bucket + 1);
        most = fmax(most, histogram_bucket_count(histogram, bucket));
    }
    if (most == 0)
        return;
    const struct scale times = scale_logarithmic(shortest_ms, fmax(longest_ms, 30));
    struct chart chart = {.out = out, .height = HEIGHT, .scale = scale_logarithmic(1, most)};

    chart.scale.low = count_floor;
    html(out, "<section id=\"distribution\"><h2>Distribution of frame times</h2>\n"
              "<p class=\"note\">How many frames took how long. Log scales.</p>\n");
    chart_open(&chart, "Distribution of frame times", "");
    write_axis(&chart, &times);
    write_percentiles(&chart, &times, &result->whole);
    chart_open_plot(&chart);
    chart_open_path(&chart, "series0");
    for (int bucket = 0; bucket <= HISTOGRAM_BUCKET_MAX; bucket++) {
        if (histogram_bucket_count(histogram, bucket) > 0)
            chart_bar(&chart, scale_share(&times, bucket_start_ms(bucket)),
                      scale_share(&times, bucket_start_ms(bucket + 1)), 0, histogram_bucket_count(histogram, bucket));
    }
    chart_close_path(&chart, "Frames");
    chart_close_plot(&chart);
    chart_close(&chart);
    write_figures(&result->whole, out);
    html(out, "</section>\n");
}
