/* A comparison for people: the same tables for a terminal and in Markdown. */
#include <math.h>

#include "base/text.h"
#include "ctl/compare/output.h"
#include "output/forms.h"
#include "output/terminal.h"

enum column { NAME, BEFORE, AFTER, CHANGE, INTERVAL, CONFIDENCE, FINDING, COLUMN_COUNT };
enum { CELL_MAX = 64 };

struct row {
    char cells[COLUMN_COUNT][CELL_MAX];
    enum tone tone;
};

struct printer {
    void (*verdict)(enum finding finding);
    void (*heading)(const char *text, bool has_table);
    void (*item)(const char *text, bool quotes_outside_text);
    void (*row)(const struct row *row);
};

static const struct row column_names = {{"", "baseline", "candidate", "change", "interval", "confidence", ""},
                                        TONE_QUIET};

static const struct {
    const char *headline;
    const char *word;
    enum tone tone;
} findings[] = {
    [FINDING_INCONCLUSIVE] = {"Inconclusive", "", TONE_WARNING},
    [FINDING_NO_CHANGE] = {"No change found", "", TONE_GOOD},
    [FINDING_IMPROVEMENT] = {"Improvement", "better", TONE_GOOD},
    [FINDING_REGRESSION] = {"Regression", "worse", TONE_BAD},
    [FINDING_CHANGE] = {"Change", "changed", TONE_PLAIN},
};

/* Unlike a count, a mean of counts has decimals. */
static struct metric_text mean_text(enum metric metric, double mean)
{
    struct metric_text text = metric_format(metric, mean);

    if (metric_kinds[metric].unit == UNIT_COUNT && !isnan(mean))
        text_format(text.text, sizeof text.text, "%.1f", mean);
    return text;
}

static struct row row_of(const char *name, enum metric metric, const struct change *change)
{
    const enum metric_unit unit = metric_kinds[metric].unit;
    const int decimals = unit == UNIT_PERCENT || unit == UNIT_MS ? 2 : 1;
    struct row row = {.cells = {[CHANGE] = "-", [INTERVAL] = "-"}, .tone = findings[change->finding].tone};

    text_copy(row.cells[NAME], CELL_MAX, name);
    text_copy(row.cells[BEFORE], CELL_MAX, mean_text(metric, sample_mean(&change->sides[BASELINE])).text);
    text_copy(row.cells[AFTER], CELL_MAX, mean_text(metric, sample_mean(&change->sides[CANDIDATE])).text);
    if (!isnan(change_of_mean(change)))
        text_format(row.cells[CHANGE], CELL_MAX, "%+.*f", decimals, change_of_mean(change));
    if (!isnan(change->interval.low)) {
        text_format(row.cells[INTERVAL], CELL_MAX, "%+.*f to %+.*f", decimals, change->interval.low, decimals,
                    change->interval.high);
        text_format(row.cells[CONFIDENCE], CELL_MAX, "%.4g%%", 100 * (1 - change->risk));
    }
    text_copy(row.cells[FINDING], CELL_MAX, findings[change->finding].word);
    return row;
}

static void print_figures(const struct comparison *comparison, const struct printer *printer, bool deciding)
{
    bool has_heading = false;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct change *change = &comparison->figures[metric];

        if (change->decides != deciding || change->sides[BASELINE].count + change->sides[CANDIDATE].count == 0)
            continue;
        if (!has_heading)
            printer->heading(deciding ? "Deciding figures" : "Other figures", true);
        has_heading = true;
        const struct row row = row_of(metric_kinds[metric].name, metric, change);
        printer->row(&row);
    }
}

static void print_causes(const struct comparison *comparison, const struct printer *printer)
{
    const struct cause_change *end = comparison->causes + comparison->grown_count;
    char sentence[CAUSE_SENTENCE_MAX];
    char line[NOTE_MAX];

    if (comparison->grown_count == 0)
        return;
    printer->heading("Causes that grew", true);
    for (const struct cause_change *each = comparison->causes; each < end; each++) {
        const struct row row = row_of(cause_name(each->cause), METRIC_MISSED_PERCENT, &each->change);

        printer->row(&row);
    }
    printer->heading("Their worst cases in the candidate", false);
    for (const struct cause_change *each = comparison->causes; each < end; each++) {
        explanation_sentence(&each->worst, sentence);
        text_format(line, sizeof line, "%s: %s", cause_name(each->cause),
                    each->worst.cause != CAUSE_NONE ? sentence : "not recorded");
        printer->item(line, true);
    }
}

static void print(const struct comparison *comparison, const struct printer *printer)
{
    char line[NOTE_MAX];

    printer->verdict(comparison->finding);
    for (size_t i = 0; i < comparison->reason_count; i++)
        printer->item(comparison->reasons[i].text, comparison->finding == FINDING_INCONCLUSIVE);
    text_format(line, sizeof line, "runs: %zu of the baseline, %zu of the candidate", comparison->runs[BASELINE],
                comparison->runs[CANDIDATE]);
    printer->item(line, false);
    if (comparison->left_out_count > 0)
        printer->heading("Left out", false);
    for (size_t i = 0; i < comparison->left_out_count; i++)
        printer->item(comparison->left_out[i].text, true);
    print_figures(comparison, printer, true);
    print_causes(comparison, printer);
    print_figures(comparison, printer, false);
}

static void print_text_verdict(enum finding finding)
{
    terminal_print(findings[finding].tone, 0, "%s", findings[finding].headline);
    putchar('\n');
}

static void print_text_cells(const char *name, const struct row *row, enum tone tone)
{
    terminal_print(TONE_PLAIN, 27, "%s", name);
    terminal_print(tone, 0, " %10s %10s %8s  %18s %10s", row->cells[BEFORE], row->cells[AFTER], row->cells[CHANGE],
                   row->cells[INTERVAL], row->cells[CONFIDENCE]);
    if (row->cells[FINDING][0])
        terminal_print(row->tone, 0, "  %s", row->cells[FINDING]);
    putchar('\n');
}

static void print_text_heading(const char *text, bool has_table)
{
    putchar('\n');
    if (has_table)
        print_text_cells(text, &column_names, TONE_QUIET);
    else
        puts(text);
}

static void print_text_item(const char *text, bool quotes_outside_text)
{
    (void)quotes_outside_text; /* It is clean. */
    printf("  %s\n", text);
}

static void print_text_row(const struct row *row)
{
    char name[CELL_MAX];

    text_format(name, sizeof name, "  %s", row->cells[NAME]);
    print_text_cells(name, row, TONE_PLAIN);
}

void comparison_print_text(const struct comparison *comparison)
{
    print(comparison, &(struct printer){print_text_verdict, print_text_heading, print_text_item, print_text_row});
}

static void print_markdown_verdict(enum finding finding)
{
    printf("## %s\n\n", findings[finding].headline);
}

/* Cells hold only our own names and numbers. */
static void print_markdown_row(const struct row *row)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        printf("| %s ", row->cells[column]);
    puts("|");
}

static void print_markdown_heading(const char *text, bool has_table)
{
    printf("\n### %s\n\n", text);
    if (has_table) {
        print_markdown_row(&column_names);
        puts("|---|--:|--:|--:|--:|--:|---|");
    }
}

static void print_markdown_item(const char *text, bool quotes_outside_text)
{
    fputs("- ", stdout);
    if (quotes_outside_text)
        markdown_put_code(text, false, stdout);
    else
        fputs(text, stdout);
    putchar('\n');
}

void comparison_print_markdown(const struct comparison *comparison)
{
    print(comparison,
          &(struct printer){print_markdown_verdict, print_markdown_heading, print_markdown_item, print_markdown_row});
}
