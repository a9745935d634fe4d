/* Writes the manual's reference pages from the tables that the product itself reads: write-reference FOLDER. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agent/config/config_keys.h"
#include "model/cause.h"
#include "model/losses.h"
#include "model/metric.h"
#include "model/readings.h"
#include "model/source.h"

/* Ends a table's row. Help may hold code in backticks, inside which Markdown takes no escape but that of a bar. */
static void print_last_cell(FILE *page, const char *text)
{
    bool is_code = false;

    for (const char *letter = text; *letter; letter++) {
        is_code ^= *letter == '`';
        fprintf(page, "%s%c", strchr(is_code ? "|" : "|*<", *letter) ? "\\" : "", *letter);
    }
    fputs(" |\n", page);
}

static void print_values(FILE *page, const struct setting *row)
{
    static const char *const kinds[] = {
        [SETTING_SWITCH] = "switch", [SETTING_INTEGER] = "integer", [SETTING_NUMBER] = "number",
        [SETTING_SIZE] = "size",     [SETTING_CHOICE] = "",         [SETTING_DURATION] = "duration",
        [SETTING_TEXT] = "text"};

    if (row->least && row->most)
        fprintf(page, "%s to %s", row->least, row->most);
    else if (row->least)
        fprintf(page, "from %s", row->least);
    else if (row->most)
        fprintf(page, "up to %s", row->most);
    else
        fputs(kinds[row->type], page);
    for (size_t i = 0; row->choices && row->choices[i]; i++)
        fprintf(page, "%s`%s`", i > 0 ? ", " : "", row->choices[i]);
    if (row->none)
        fprintf(page, ", `%s`", row->none);
}

static const char *scope_of(const struct setting *row)
{
    if (row->flags & SETTING_PER_APP)
        return row->flags & SETTING_PER_DEVICE ? "app, phone " : "app ";
    if (row->flags & SETTING_LOCAL)
        return row->flags & SETTING_PER_DEVICE ? "file, phone " : "file ";
    return row->flags & SETTING_PER_DEVICE ? "phone " : "";
}

static void print_setting(FILE *page, const struct setting *row)
{
    fprintf(page, "| `%s` | ", row->key);
    if (row->fallback && row->fallback[0])
        fprintf(page, "`%s` ", row->fallback);
    fputs("| ", page);
    print_values(page, row);
    fprintf(page, " | %s| ", scope_of(row));
    print_last_cell(page, row->help);
}

static void print_config(FILE *page)
{
    fputs("# Config keys\n\n"
          "[Configuring a rack](configuring.md) explains the syntax. The scope `app` means that a key may also stand\n"
          "under `[app:NAME]`, `phone` under `[device:SERIAL]`, and `file` that it cannot be set remotely.\n",
          page);
    for (size_t i = 0; key_group(i).table; i++) {
        const struct key_group group = key_group(i);

        if (i == 0 || strcmp(group.section, key_group(i - 1).section) != 0)
            fprintf(page, "\n## [%s]\n\n| Key | Default | Values | Scope | Meaning |\n|---|---|---|---|---|\n",
                    group.section);
        for (size_t row = 0; row < group.table->count; row++)
            print_setting(page, &group.table->rows[row]);
    }
}

static void print_readings(FILE *page, const struct reading_kind *kinds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(page, "- `%s`%s: %s\n", kinds[i].name, kinds[i].flags & IS_CONDITION ? "†" : "", kinds[i].help);
}

static void print_metrics(FILE *page)
{
    fputs("# Metrics, sources, facts and gauges\n\n## Metrics\n\n"
          "[Budgets](ci.md#budgets) limit these figures, and [comparisons](comparing.md) compare them.\n"
          "[FPS and jank](fps.md) has the exact definitions.\n\n",
          page);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        fprintf(page, "- `%s`: %s\n", metric_kinds[i].name, metric_kinds[i].help);

    fputs("\n## Sources\n\n| Source | Comes from | Tells |\n|---|---|---|\n", page);
    for (size_t i = SOURCE_NONE + 1; i < SOURCE_COUNT; i++) {
        fprintf(page, "| `%s` | %s | ", source_kinds[i].name, source_kinds[i].origin);
        print_last_cell(page, source_kinds[i].tells);
    }

    fputs("\n## Facts\n\n"
          "Facts stand in a phone's state, and read `" FACT_UNAVAILABLE "` if the phone does not offer them. A run\n"
          "records those marked † among its conditions.\n\n",
          page);
    print_readings(page, fact_kinds, FACT_COUNT);
    fputs("\n## Gauges\n\nGauges stand in a phone's summaries.\n\n", page);
    print_readings(page, gauge_kinds, GAUGE_COUNT);
}

static void print_states(FILE *page)
{
    fputs("# Phone states\n\n"
          "`jankctl devices` shows each phone's state with its fix. jankd keeps trying, so capture resumes by itself\n"
          "once the cause is gone.\n\n",
          page);
#define STATE(constant, word, traits, help) fprintf(page, "- `%s`: %s\n", word, help);
#include "model/state_table.h"
#undef STATE
}

static void print_losses(FILE *page)
{
    static const struct {
        const char *title;
        enum loss loss;
    } lines[] = {
#define LOSS_GROUP(title) {title, LOSS_NONE},
#define LOSS(constant, name, effect, help) {NULL, constant},
#include "model/loss_table.h"
#undef LOSS
#undef LOSS_GROUP
    };

    fputs("# Losses\n\n"
          "jankd counts whatever it loses, refuses or cuts under `losses`, in a summary, a report or a rack's status.\n"
          "A loss marked † may have cost frames, so a run that has it cannot pass. [Bounds](bounds.md) gives the "
          "limits.\n",
          page);
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        const struct loss_kind *kind = &loss_kinds[lines[i].loss];

        if (lines[i].title)
            fprintf(page, "\n## %s\n\n", lines[i].title);
        else
            fprintf(page, "- `%s`%s: %s\n", kind->name, kind->effect == LOSES_FRAMES ? "†" : "", kind->help);
    }
}

/* In the largest unit that divides it, so that no bound is rounded. */
static void print_amount(FILE *page, long long value, enum bound_unit unit)
{
    static const struct {
        enum bound_unit unit;
        long long size;
        const char *suffix;
    } steps[] = {
        {AS_BYTES, 1 << 30, " GiB"}, {AS_BYTES, 1 << 20, " MiB"}, {AS_BYTES, 1 << 10, " KiB"},
        {AS_BYTES, 1, " bytes"},     {AS_SECONDS, 86400, " d"},   {AS_SECONDS, 3600, " h"},
        {AS_SECONDS, 60, " min"},    {AS_SECONDS, 1, " s"},       {AS_NUMBER, 1, ""},
    };
    size_t i = 0;

    while (steps[i].unit != unit || value % steps[i].size != 0)
        i++;
    fprintf(page, "%lld%s", value / steps[i].size, steps[i].suffix);
}

static void print_bounds(FILE *page)
{
    static const struct {
        const char *text;
        long long value;
        enum bound_unit unit;
        enum loss loss;
        bool is_title;
    } lines[] = {
#define BOUND_GROUP(title) {.text = (title), .is_title = true},
#define BOUND(constant, value, unit, what, loss) {what, constant, unit, loss, false},
#include "model/bound_table.h"
#undef BOUND
#undef BOUND_GROUP
    };

    fputs("# Bounds\n\n"
          "Every table, queue and file has a bound. Reaching one is counted as the [loss](losses.md) in brackets.\n"
          "Where none is named, the excess is refused with a message, unless the line says otherwise.\n",
          page);
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        if (lines[i].is_title) {
            fprintf(page, "\n## %s\n\n", lines[i].text);
            continue;
        }
        fprintf(page, "- %s: ", lines[i].text);
        print_amount(page, lines[i].value, lines[i].unit);
        if (lines[i].loss != LOSS_NONE)
            fprintf(page, " (`%s`)", loss_name(lines[i].loss));
        fputc('\n', page);
    }
}

static void print_remedies(FILE *page)
{
    fputs("# Causes and remedies\n\nWhat each cause of a late frame means, and what usually helps. "
          "[Why a frame was late](causes.md) says how jankd picks one.\n",
          page);
    for (unsigned cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++)
        fprintf(page, "\n## `%s`\n\n%s\n%s\n", cause_name(cause), cause_meaning(cause), cause_remedy(cause));
}

static bool write_page(const char *path, void (*print)(FILE *page))
{
    FILE *page = fopen(path, "w");

    if (!page)
        return false;
    fputs("<!-- Written by ./run manual; do not edit. -->\n", page);
    print(page);
    const bool is_whole = !ferror(page);
    return fclose(page) == 0 && is_whole;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(FILE *page);
    } pages[] = {
        {"config", print_config}, {"metrics", print_metrics}, {"states", print_states},
        {"losses", print_losses}, {"bounds", print_bounds},   {"remedies", print_remedies},
    };

    if (argc != 2) {
        fputs("usage: write-reference FOLDER\n", stderr);
        return 2;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(pages); i++) {
        char path[PATH_MAX];

        snprintf(path, sizeof path, "%s/%s.md", argv[1], pages[i].name);
        if (!write_page(path, pages[i].print)) {
            fprintf(stderr, "write-reference: cannot write %s: %s\n", path, strerror(errno));
            return 1;
        }
    }
    return 0;
}
