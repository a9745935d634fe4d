/* An SVG chart that stretches to its column while its text keeps its size. Open it, label it, open its plot, draw,
 * and close both. Places across are shares of the width, from 0 to 1. */
#pragma once
#include "output/page/html.h"

struct scale {
    double low;
    double high;
    double step; /* Between grid lines; 0 for a logarithmic scale. */
};

/* Both hold `low` to `high` between round ends. */
struct scale scale_linear(double low, double high, int steps);
struct scale scale_logarithmic(double low, double high);

/* From 0 at the low end to 1 at the high one; a value outside is put on the edge. */
double scale_share(const struct scale *scale, double value);

/* The grid line after the one at `value`. */
double scale_next(const struct scale *scale, double value);

struct chart {
    FILE *out;
    int height; /* In pixels. */
    struct scale scale;
    bool pen_is_down;
};

void chart_open(struct chart *chart, const char *description, const char *unit);

/* Under the chart. A narrow screen hides those that are `minor`. */
void chart_label(const struct chart *chart, double across, const char *text, bool minor);

/* A dashed line over the chart's height, with `text` above it. */
void chart_marker(const struct chart *chart, double across, const char *text, const char *tooltip);

/* The same where a stretch begins. Its name is cut where the stretch ends. */
void chart_span(const struct chart *chart, double from, double to, const char *name, bool is_named);

/* A hatched stretch of which nothing is known. */
void chart_gap(const struct chart *chart, double from, double to, const char *tooltip);

void chart_open_plot(const struct chart *chart);

/* `style` names classes of the style sheet. Between these two come steps or bars. */
void chart_open_path(struct chart *chart, const char *style);
void chart_close_path(const struct chart *chart, const char *tooltip);

/* Continues a line at `value` from `from` to `to`. NAN breaks the line. */
void chart_step(struct chart *chart, double from, double to, double value);

/* Nothing if either value is NAN. */
void chart_bar(const struct chart *chart, double from, double to, double bottom, double top);

void chart_close_plot(const struct chart *chart);

/* A link to the element `target`. It comes after the plot, and so lies on top of it. */
struct dot {
    double across;
    double value;
    const char *style;
    const char *target;
    bool is_large;
};

void chart_dot(const struct chart *chart, struct dot dot);

/* Likewise: a budget's line. */
void chart_limit(const struct chart *chart, double from, double to, double value, const char *style, const char *text);

void chart_close(const struct chart *chart);

/* One entry of a `<p class="legend">`. */
void chart_key(FILE *out, const char *style, const char *text);
