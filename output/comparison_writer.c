#include "output/comparison_writer.h"

#include <math.h>

#include "base/text.h"
#include "output/message_json.h"
#include "output/result_forms.h"
#include "output/terminal.h"

enum column { NAME, BEFORE, AFTER, CHANGE, INTERVAL, CONFIDENCE, FINDING, COLUMN_COUNT };
enum { CELL_MAX = 64 };

struct row {
    char cells[COLUMN_COUNT][CELL_MAX];
    enum tone tone;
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

static void print_cells(const char *indent, const char *name, const struct row *row, enum tone tone)
{
    terminal_print(TONE_PLAIN, 27, "%s%s", indent, name);
    terminal_print(tone, 0, " %10s %10s %8s  %18s %10s", row->cells[BEFORE], row->cells[AFTER], row->cells[CHANGE],
                   row->cells[INTERVAL], row->cells[CONFIDENCE]);
    if (row->cells[FINDING][0])
        terminal_print(row->tone, 0, "  %s", row->cells[FINDING]);
    putchar('\n');
}

/* Cells hold only our own names and numbers. */
static void print_row(bool as_markdown, const struct row *row)
{
    if (!as_markdown) {
        print_cells("  ", row->cells[NAME], row, TONE_PLAIN);
        return;
    }
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        printf("| %s ", row->cells[column]);
    puts("|");
}

static void print_heading(bool as_markdown, const char *text, bool has_table)
{
    putchar('\n');
    if (as_markdown)
        printf("### %s\n\n", text);
    else if (has_table)
        print_cells("", text, &column_names, TONE_QUIET);
    else
        puts(text);
    if (as_markdown && has_table) {
        print_row(as_markdown, &column_names);
        puts("|---|--:|--:|--:|--:|--:|---|");
    }
}

static void print_item(bool as_markdown, const char *text, bool quotes_outside_text)
{
    fputs(as_markdown ? "- " : "  ", stdout);
    if (as_markdown && quotes_outside_text)
        markdown_put_code(text, false, stdout);
    else
        fputs(text, stdout);
    putchar('\n');
}

static void print_figures(const struct comparison *comparison, bool as_markdown, bool deciding)
{
    bool has_heading = false;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct change *change = &comparison->figures[metric];

        if (change->decides != deciding || change->sides[BASELINE].count + change->sides[CANDIDATE].count == 0)
            continue;
        if (!has_heading)
            print_heading(as_markdown, deciding ? "Deciding figures" : "Other figures", true);
        has_heading = true;
        const struct row row = row_of(metric_kinds[metric].name, metric, change);
        print_row(as_markdown, &row);
    }
}

static void print_causes(const struct comparison *comparison, bool as_markdown)
{
    const struct cause_change *end = comparison->causes + comparison->grown_count;
    char sentence[CAUSE_SENTENCE_MAX];
    char line[NOTE_MAX];

    if (comparison->grown_count == 0)
        return;
    print_heading(as_markdown, "Causes that grew", true);
    for (const struct cause_change *each = comparison->causes; each < end; each++) {
        const struct row row = row_of(cause_name(each->cause), METRIC_MISSED_PERCENT, &each->change);

        print_row(as_markdown, &row);
    }
    print_heading(as_markdown, "Their worst cases in the candidate", false);
    for (const struct cause_change *each = comparison->causes; each < end; each++) {
        explanation_sentence(&each->worst, sentence);
        text_format(line, sizeof line, "%s: %s", cause_name(each->cause),
                    each->worst.cause != CAUSE_NONE ? sentence : "not recorded");
        print_item(as_markdown, line, true);
    }
}

static void print_build(const struct build *build, enum side side, bool as_markdown)
{
    char line[sizeof build->names + 4 * BUILD_NAMES_MAX];

    text_format(line, sizeof line, "%s:%s", side_name(side), build->count ? "" : " no app_version or tag is recorded");
    for (size_t i = 0; i < build->count; i++) {
        const size_t used = strlen(line);

        text_format(line + used, sizeof line - used, "%s %s%s", i > 0 ? "," : "", build->names[i],
                    i + 1 == build->count && build->has_more ? ", and more" : "");
    }
    print_item(as_markdown, line, true);
}

void comparison_print_text(const struct comparison *comparison, bool as_markdown)
{
    char line[NOTE_MAX];

    terminal_print(as_markdown ? TONE_PLAIN : findings[comparison->finding].tone, 0, "%s%s", as_markdown ? "## " : "",
                   findings[comparison->finding].headline);
    puts(as_markdown ? "\n" : "");
    for (size_t i = 0; i < comparison->reason_count; i++)
        print_item(as_markdown, comparison->reasons[i].text,
                   comparison->finding == FINDING_INCONCLUSIVE || comparison->fatal_runs[CANDIDATE] > 0);
    text_format(line, sizeof line, "runs: %zu of the baseline, %zu of the candidate", comparison->runs[BASELINE],
                comparison->runs[CANDIDATE]);
    print_item(as_markdown, line, false);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        print_build(&comparison->builds[side], side, as_markdown);
    if (comparison->left_out_count > 0)
        print_heading(as_markdown, "Left out", false);
    for (size_t i = 0; i < comparison->left_out_count; i++)
        print_item(as_markdown, comparison->left_out[i].text, true);
    print_figures(comparison, as_markdown, true);
    print_causes(comparison, as_markdown);
    print_figures(comparison, as_markdown, false);
}

static void write_change_members(const struct change *change, struct json *json)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_open_object(json, side_name(side));
        json_count(json, "runs", change->sides[side].count);
        json_number(json, "mean", sample_mean(&change->sides[side]));
        json_number(json, "deviation", sample_deviation(&change->sides[side]));
        json_close_object(json);
    }
    json_number(json, "change", change_of_mean(change));
    json_number(json, "low", change->interval.low);
    json_number(json, "high", change->interval.high);
    json_number(json, "confidence_percent", 100 * (1 - change->risk));
    json_text(json, "verdict", finding_name(change->finding));
}

static void write_notes(const struct note *notes, size_t count, struct json *json, const char *key)
{
    json_open_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, notes[i].text);
    json_close_array(json);
}

static void write_differing(const struct conditions *conditions, struct json *json)
{
    json_open_object(json, "conditions_differing");
    for (const struct condition *each = conditions->list; each < conditions->list + conditions->count; each++) {
        if (!each->other_run)
            continue;
        json_open_array(json, each->name);
        json_text(json, NULL, each->first);
        json_text(json, NULL, each->other);
        json_close_array(json);
    }
    json_close_object(json);
}

static void write_builds(const struct build *builds, struct json *json)
{
    json_open_object(json, "builds");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_open_array(json, side_name(side));
        for (size_t i = 0; i < builds[side].count; i++)
            json_text(json, NULL, builds[side].names[i]);
        if (builds[side].has_more)
            json_text(json, NULL, "and more");
        json_close_array(json);
    }
    json_close_object(json);
}

void comparison_print_json(const struct comparison *comparison)
{
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    json_text(&json, "verdict", finding_name(comparison->finding));
    write_notes(comparison->reasons, comparison->reason_count, &json, "reasons");
    json_open_object(&json, "runs");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        json_count(&json, side_name(side), comparison->runs[side]);
    json_close_object(&json);
    write_builds(comparison->builds, &json);
    write_notes(comparison->left_out, comparison->left_out_count, &json, "left_out");
    write_differing(&comparison->conditions, &json);
    json_open_object(&json, "figures");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        json_open_object(&json, metric_kinds[metric].name);
        write_change_members(&comparison->figures[metric], &json);
        json_bool(&json, "decides", comparison->figures[metric].decides);
        json_close_object(&json);
    }
    json_close_object(&json);
    json_open_array(&json, "causes");
    for (size_t i = 0; i < comparison->grown_count; i++) {
        json_open_object(&json, NULL);
        json_text(&json, "name", cause_name(comparison->causes[i].cause));
        write_change_members(&comparison->causes[i].change, &json);
        explanation_write_json(&comparison->causes[i].worst, &json, "worst");
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
    json_end_line(&json);
}
