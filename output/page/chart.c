#include "output/page/chart.h"

#include <math.h>

enum { PLOT_WIDTH = 10000, PLOT_HEIGHT = 1000, LINES_MAX = 40, LINE_PITCH = 18, LABEL_DROP = 17 };

/* Values beyond this are drawn at the edge, which keeps the arithmetic of scales finite. */
static const double largest = 1e15;

static double clamp(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

struct scale scale_linear(double low, double high, int steps)
{
    low = clamp(low, -largest, largest);
    const double least = fmax(clamp(high, low, largest) - low, 1) / steps;
    const double power = pow(10, floor(log10(least)));
    const double step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    const double bottom = floor(low / step) * step;

    return (struct scale){bottom, fmax(ceil(fmin(high, largest) / step) * step, bottom + step), step};
}

/* Logarithmic lines stand at 1, 3, 10, 30 and so on. */
double scale_next(const struct scale *scale, double value)
{
    if (scale->step > 0)
        return value + scale->step;
    const double power = pow(10, floor(log10(value) + 0.1));
    return power * (value < 2 * power ? 3 : 10);
}

struct scale scale_logarithmic(double low, double high)
{
    struct scale scale = {.low = 1};

    while (scale_next(&scale, scale.low) < fmin(low, largest))
        scale.low = scale_next(&scale, scale.low);
    scale.high = scale_next(&scale, scale.low);
    while (scale.high < fmin(high, largest))
        scale.high = scale_next(&scale, scale.high);
    return scale;
}

double scale_share(const struct scale *scale, double value)
{
    value = clamp(value, scale->low, scale->high);
    return clamp(scale->step > 0 ? (value - scale->low) / (scale->high - scale->low)
                                 : log(value / scale->low) / log(scale->high / scale->low),
                 0, 1);
}

static struct label percent(double across)
{
    return label_of("%.2f%%", 100 * clamp(across, 0, 1));
}

static struct label grid_label(double value, const char *unit)
{
    if (fabs(value) >= 1e6)
        return label_of("%gM%s", value / 1e6, unit);
    return fabs(value) >= 1e4 ? label_of("%gk%s", value / 1e3, unit) : label_of("%g%s", value, unit);
}

static void write_grid_line(const struct chart *chart, double value, const char *unit)
{
    const struct scale *scale = &chart->scale;
    const bool is_logarithmic = scale->step == 0;
    const bool is_crowded = is_logarithmic && log10(scale->high / scale->low) * 2 * LINE_PITCH > chart->height;
    const struct label y = label_of("%.1f", round(chart->height * (1 - scale_share(scale, value))) + 0.5);

    if (is_crowded && value > scale->low && scale_next(scale, value) > 3.1 * value)
        return;
    html(chart->out, "<line class=\"grid\" x2=\"100%%\" y1=\"%s\" y2=\"%s\"/>", y.text, y.text);
    if (!is_logarithmic || value > 0.9)
        html(chart->out, "<text class=\"end\" x=\"-6\" y=\"%s\" dy=\"4\">%s</text>\n", y.text,
             grid_label(value, unit).text);
}

void chart_open(struct chart *chart, const char *description, const char *unit)
{
    double value = chart->scale.low;

    html(chart->out, "<div class=\"chart\"><svg role=\"img\" aria-label=\"%s\" width=\"100%%\" height=\"%s\">\n",
         description, label_of("%d", chart->height).text);
    for (int line = 0; line < LINES_MAX && value <= chart->scale.high + fabs(chart->scale.high) / 1e6; line++) {
        write_grid_line(chart, value, unit);
        value = scale_next(&chart->scale, value);
    }
}

void chart_label(const struct chart *chart, double across, const char *text, bool minor)
{
    html(chart->out, "<text class=\"tick %s%s\" x=\"%s\" y=\"%s\">%s</text>\n", across > 0.97 ? "end" : "middle",
         minor ? " wide" : "", percent(across).text, label_of("%d", chart->height + LABEL_DROP).text, text);
}

void chart_marker(const struct chart *chart, double across, const char *text, const char *tooltip)
{
    const struct label x = percent(across);

    html(chart->out,
         "<g class=\"marker\"><title>%s</title><line x1=\"%s\" x2=\"%s\" y1=\"-3\" y2=\"100%%\"/>"
         "<text class=\"%s\" x=\"%s\" y=\"-7\">%s</text></g>\n",
         tooltip, x.text, x.text, across > 0.9 ? "end" : "middle", x.text, text);
}

static void open_stretch(const struct chart *chart, double from, double to, const char *top)
{
    html(chart->out, "<svg class=\"stretch\" x=\"%s\" y=\"%s\" width=\"%s\" height=\"16\">", percent(from).text, top,
         percent(clamp(to, 0, 1) - clamp(from, 0, 1)).text);
}

void chart_span(const struct chart *chart, double from, double to, const char *name, bool is_named)
{
    html(chart->out, "<g class=\"marker\"><title>%s</title><line x1=\"%s\" x2=\"%s\" y1=\"%s\" y2=\"100%%\"/>", name,
         percent(from).text, percent(from).text, is_named ? "-18" : "0");
    if (is_named) {
        open_stretch(chart, from, to, "-19");
        html(chart->out, "<text x=\"4\" y=\"12\">%s</text></svg>", name);
    }
    html(chart->out, "</g>\n");
}

void chart_limit(const struct chart *chart, double from, double to, double value, const char *style, const char *text)
{
    const double y = round(chart->height * (1 - scale_share(&chart->scale, value)));
    const bool is_below = y + 16 <= chart->height; /* The text then hides nothing that is over the limit. */
    const char *line_y = is_below ? "1" : "15";

    html(chart->out, "<g class=\"limit %s\"><title>%s</title>", style, text);
    open_stretch(chart, from, to, label_of("%.0f", is_below ? y - 1 : y - 15).text);
    html(chart->out, "<text class=\"end\" x=\"100%%\" dx=\"-3\" y=\"%s\">%s</text>", is_below ? "13" : "10", text);
    html(chart->out, "<line x2=\"100%%\" y1=\"%s\" y2=\"%s\"/></svg></g>\n", line_y, line_y);
}

void chart_gap(const struct chart *chart, double from, double to, const char *tooltip)
{
    html(chart->out, "<rect class=\"gap\" x=\"%s\" width=\"%s\" height=\"100%%\"><title>%s</title></rect>\n",
         percent(from).text, percent(fmin(to, 1) - fmax(from, 0)).text, tooltip);
}

void chart_open_plot(const struct chart *chart)
{
    fprintf(chart->out, "<svg class=\"plot\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n", PLOT_WIDTH,
            PLOT_HEIGHT);
}

static long plot_x(double across)
{
    return lround(PLOT_WIDTH * clamp(across, 0, 1));
}

static long plot_y(const struct chart *chart, double value)
{
    return lround(PLOT_HEIGHT * (1 - scale_share(&chart->scale, value)));
}

void chart_open_path(struct chart *chart, const char *style)
{
    html(chart->out, "<path class=\"%s\" d=\"", style);
    chart->pen_is_down = false;
}

void chart_close_path(const struct chart *chart, const char *tooltip)
{
    html(chart->out, "\"><title>%s</title></path>\n", tooltip);
}

void chart_step(struct chart *chart, double from, double to, double value)
{
    if (!isnan(value))
        fprintf(chart->out, "%c%ld %ldH%ld", chart->pen_is_down ? 'L' : 'M', plot_x(from), plot_y(chart, value),
                plot_x(to));
    chart->pen_is_down = !isnan(value);
}

void chart_bar(const struct chart *chart, double from, double to, double bottom, double top)
{
    if (!isnan(bottom) && !isnan(top))
        fprintf(chart->out, "M%ld %ldV%ldH%ldV%ldZ", plot_x(from), plot_y(chart, bottom), plot_y(chart, top),
                plot_x(to), plot_y(chart, bottom));
}

void chart_close_plot(const struct chart *chart)
{
    fputs("</svg>", chart->out);
}

void chart_dot(const struct chart *chart, struct dot dot)
{
    html(chart->out, "<a href=\"#%s\"><circle class=\"%s\" cx=\"%s\" cy=\"%s\" r=\"%s\"/></a>\n", dot.target, dot.style,
         percent(dot.across).text, percent(1 - scale_share(&chart->scale, dot.value)).text, dot.is_large ? "4" : "2");
}

void chart_close(const struct chart *chart)
{
    fputs("</svg></div>\n", chart->out);
}

void chart_key(FILE *out, const char *style, const char *text)
{
    html(out, "<span><i class=\"%s\"></i>%s</span> ", style, text);
}
