#include "output/repeat_forms.h"

#include <math.h>

#include "base/text.h"
#include "output/page/html.h"

struct sentence {
    char text[RUN_TEXT_MAX];
};

static struct sentence introduction(const struct run_repeats *repeats)
{
    struct sentence sentence;

    text_format(sentence.text, sizeof sentence.text,
                "Figures are medians of %zu runs. Each interval holds the true median with a chance of %.0f%%%s. All "
                "else is of run %zu.",
                repeats->count, floor(100 * repeats->confidence),
                repeats->confidence < 0.95 ? "; six runs give 95%" : "", repeats->shown + 1);
    return sentence;
}

static struct label interval_of(enum metric metric, struct figure figure)
{
    return label_of("%s to %s", metric_format(metric, figure.low).text, metric_format(metric, figure.high).text);
}

void repeats_write_text(const struct run_result *result, FILE *out)
{
    if (result->repeats.count == 0)
        return;
    fprintf(out, "%s\n\n", introduction(&result->repeats).text);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct figure figure = result->whole.metrics[metric];

        if (!isnan(figure.value))
            fprintf(out, "  %-26s %12s   %s\n", metric_kinds[metric].name, metric_format(metric, figure.value).text,
                    interval_of(metric, figure).text);
    }
    putc('\n', out);
}

void repeats_write_markdown(const struct run_result *result, FILE *out)
{
    if (result->repeats.count == 0)
        return;
    fprintf(out, "\n%s\n\n| Metric | Median | Interval |\n|---|--:|--:|\n", introduction(&result->repeats).text);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct figure figure = result->whole.metrics[metric];

        if (!isnan(figure.value))
            fprintf(out, "| %s | %s | %s |\n", metric_kinds[metric].label, metric_format(metric, figure.value).text,
                    interval_of(metric, figure).text);
    }
}

void repeats_write_page_section(const struct run_result *result, FILE *out)
{
    const struct run_repeats *repeats = &result->repeats;

    if (repeats->count == 0)
        return;
    html(out,
         "<section id=\"repeats\"><h2>Repeated runs</h2>\n<p class=\"note\">%s</p>\n<table><tr><th>Metric"
         "<th class=\"number\">Median<th class=\"number\">Interval<th class=\"wide\">Each run, in turn\n",
         introduction(repeats).text);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct figure figure = result->whole.metrics[metric];

        if (isnan(figure.value))
            continue;
        html(out, "<tr><td>%s<td class=\"number\">%s<td class=\"number\">%s<td class=\"wide note\">",
             metric_kinds[metric].label, metric_format(metric, figure.value).text, interval_of(metric, figure).text);
        for (size_t i = 0; i < repeats->count; i++)
            html(out, "%s%s", i > 0 ? ", " : "", label_number(repeats->list[i].values[metric], "").text);
        html(out, "\n");
    }
    html(out, "</table></section>\n");
}
