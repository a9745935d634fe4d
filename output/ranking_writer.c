#include "output/ranking_writer.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "output/page/plain_page.h"
#include "output/text_table.h"

struct totals {
    size_t shown; /* Rows. */
    uint64_t frames;
    int64_t lost_ns;
    uint64_t other_frames;
    int64_t other_lost_ns;
};

static struct totals totals_of(const struct ranking_view *view)
{
    const struct ranking *ranking = view->ranking;
    struct totals totals = {.other_frames = ranking->other_frames, .other_lost_ns = ranking->other_lost_ns};

    for (size_t i = 0; i < ranking->count; i++) {
        const struct ranked_row *row = ranking->sorted[i];

        if ((int64_t)i < view->most_rows && (row->lost_ns > 0 || row->frames > 0)) {
            totals.shown++;
            totals.frames += row->frames;
            totals.lost_ns = saturating_add(totals.lost_ns, row->lost_ns);
        } else {
            totals.other_frames += row->frames;
            totals.other_lost_ns = saturating_add(totals.other_lost_ns, row->lost_ns);
        }
    }
    totals.frames += totals.other_frames;
    totals.lost_ns = saturating_add(totals.lost_ns, totals.other_lost_ns);
    return totals;
}

static int64_t wall_ns_of(int64_t wall_ms)
{
    return wall_ms >= 0 && wall_ms <= WALL_MAX_NS / NS_PER_MS ? wall_ms * NS_PER_MS : UNKNOWN;
}

struct sentence {
    char text[PART_COUNT * RANK_TEXT_MAX];
};

static struct sentence pull_command(const struct example *example)
{
    struct sentence command = {""};

    if (example->id[0])
        text_format(command.text, sizeof command.text, "jankctl pull --rack %s --%s %s -o %.8s.pftrace", example->rack,
                    example->is_run ? "run" : "alert", example->id, example->id);
    return command;
}

/* "com.example.shop, MainActivity: binder system_server" */
static struct sentence title_of(const struct ranked_row *row)
{
    static const char *const joints[PART_COUNT] = {"", ", ", ": ", " ", "", " "};
    struct sentence title = {""};

    for (enum rank_part part = 0; part < PART_COUNT; part++) {
        const size_t used = strlen(title.text);

        if (row->parts[part][0])
            text_format(title.text + used, sizeof title.text - used, "%s%s", used > 0 ? joints[part] : "",
                        row->parts[part]);
    }
    if (!title.text[0])
        text_copy(title.text, sizeof title.text, "(unknown)");
    return title;
}

static struct sentence models_of(const struct ranked_row *row)
{
    struct sentence models = {""};

    for (size_t i = 0; i < row->model_count + row->has_more_models; i++) {
        const size_t used = strlen(models.text);

        text_format(models.text + used, sizeof models.text - used, "%s%s", i > 0 ? ", " : "",
                    i < row->model_count ? row->models[i] : "and more");
    }
    return models;
}

static struct sentence headline_of(const struct ranking_view *view, const struct totals *totals)
{
    const struct ranking *ranking = view->ranking;
    struct sentence headline;

    if (!is_known(ranking->history_from_ms))
        text_copy(headline.text, sizeof headline.text, "No rack that answered has any history yet");
    else
        text_format(
            headline.text, sizeof headline.text, "%s lost in %" PRIu64 " late frames%s%s since %s, on %zu of %zu racks",
            units_duration(totals->lost_ns).text, totals->frames, view->app ? " of " : "", view->app ? view->app : "",
            wall_text(wall_ns_of(max_i64(ranking->from_ms, ranking->history_from_ms))).text, view->racks->answered,
            view->racks->answered + view->racks->silent_count);
    return headline;
}

static double percent_of(int64_t lost_ns, const struct totals *totals)
{
    return 100 * (double)lost_ns / (double)max_i64(totals->lost_ns, 1);
}

static void write_row_json(const struct ranking *ranking, const struct ranked_row *row, struct json *json)
{
    json_open_object(json, NULL);
    for (enum rank_part part = 0; part < PART_COUNT; part++) {
        if (rank_by_shows(ranking->by, part))
            json_name(json, rank_part_names[part], row->parts[part]);
    }
    json_int64(json, "lost_ns", row->lost_ns);
    json_count(json, "frames", row->frames);
    json_count(json, "phones", ranked_row_phones(row));
    json_open_array(json, "models");
    for (size_t i = 0; i < row->model_count; i++)
        json_text(json, NULL, row->models[i]);
    json_close_array(json);
    json_bool(json, "more_models", row->has_more_models);
    json_int64(json, "first_wall_ns", wall_ns_of(row->first_ms));
    json_name(json, "first_version", row->first_version);
    json_text(json, "course", ranked_row_course(ranking, row));
    json_int64(json, "earlier_lost_ns", row->has_earlier ? row->earlier_lost_ns : UNKNOWN);
    json_name(json, "pull", pull_command(&row->example).text);
    json_close_object(json);
}

void ranking_print_json(const struct ranking_view *view)
{
    const struct ranking *ranking = view->ranking;
    const struct totals totals = totals_of(view);
    const bool has_history = is_known(ranking->history_from_ms);
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    json_int64(&json, "from_wall_ns", wall_ns_of(ranking->from_ms));
    json_int64(&json, "history_from_wall_ns", wall_ns_of(ranking->history_from_ms));
    json_int64(&json, "lost_ns", has_history ? totals.lost_ns : UNKNOWN);
    json_int64(&json, "frames", has_history ? (int64_t)(totals.frames & INT64_MAX) : UNKNOWN);
    json_open_array(&json, "rows");
    for (size_t i = 0; i < totals.shown; i++)
        write_row_json(ranking, ranking->sorted[i], &json);
    json_close_array(&json);
    json_open_object(&json, "other");
    json_int64(&json, "lost_ns", totals.other_lost_ns);
    json_count(&json, "frames", totals.other_frames);
    json_close_object(&json);
    racks_asked_write_members(view->racks, &json);
    json_close_object(&json);
    json_end_line(&json);
}

void ranking_print_text(const struct ranking_view *view)
{
    const struct totals totals = totals_of(view);
    struct text_table table;

    printf("%s\n", headline_of(view, &totals).text);
    if (totals.shown == 0)
        return;
    text_table_open(&table, "LOST SHARE FRAMES PHONES COURSE FIRST-IN WHAT");
    for (size_t i = 0; i < totals.shown; i++) {
        const struct ranked_row *row = view->ranking->sorted[i];
        const char *course = ranked_row_course(view->ranking, row);
        const bool is_news = course && (strcmp(course, "new") == 0 || strcmp(course, "growing") == 0);

        text_table_cell(&table, TONE_PLAIN, "%s", units_duration(row->lost_ns).text);
        text_table_cell(&table, TONE_PLAIN, "%.0f%%", percent_of(row->lost_ns, &totals));
        text_table_cell(&table, TONE_PLAIN, "%" PRIu64, row->frames);
        text_table_cell(&table, TONE_PLAIN, "%zu", ranked_row_phones(row));
        text_table_cell(&table, is_news ? TONE_BAD : TONE_PLAIN, "%s", course ? course : "");
        text_table_cell(&table, TONE_PLAIN, "%s", row->first_version);
        text_table_cell(&table, TONE_PLAIN, "%s", title_of(row).text);
        text_table_end_row(&table);
        if (view->ranking->by != RANK_BY_MODEL)
            text_table_note(&table, "on", models_of(row).text);
        text_table_note(&table, "example", pull_command(&row->example).text);
    }
    if (totals.other_frames > 0 || totals.other_lost_ns > 0) {
        text_table_cell(&table, TONE_QUIET, "%s", units_duration(totals.other_lost_ns).text);
        text_table_cell(&table, TONE_QUIET, "%.0f%%", percent_of(totals.other_lost_ns, &totals));
        text_table_cell(&table, TONE_QUIET, "%" PRIu64, totals.other_frames);
        text_table_cell(&table, TONE_QUIET, "(other)");
        text_table_end_row(&table);
    }
    text_table_close(&table);
}

static void write_row_html(const struct ranking *ranking, const struct ranked_row *row, const struct totals *totals,
                           FILE *out)
{
    const char *course = ranked_row_course(ranking, row);

    html(out, "<tr><td>%s", title_of(row).text);
    if (row->example.id[0])
        html(out, "<br><code>%s</code>", pull_command(&row->example).text);
    html(out, "</td><td>%s</td><td><meter max=\"100\" value=\"%s\"></meter></td><td>%s</td><td>%s</td>",
         label_duration(row->lost_ns).text, label_of("%.1f", percent_of(row->lost_ns, totals)).text,
         label_count(row->frames).text, label_count(ranked_row_phones(row)).text);
    html(out, "<td>%s</td><td>%s</td><td>%s</td></tr>\n", models_of(row).text,
         row->first_version[0] ? row->first_version : "-", course ? course : "-");
}

void ranking_write_html(const struct ranking_view *view, FILE *out)
{
    const struct totals totals = totals_of(view);

    plain_page_open("What cost the most time", out);
    html(out, "<p>%s.</p>\n", headline_of(view, &totals).text);
    racks_asked_write_html(view->racks, out);
    html(out, "<section><table><tr><th>What</th><th>Time lost</th><th>Share</th><th>Frames</th><th>Phones</th>"
              "<th>Models</th><th>First in</th><th>Course</th></tr>\n");
    for (size_t i = 0; i < totals.shown; i++)
        write_row_html(view->ranking, view->ranking->sorted[i], &totals, out);
    html(out, "<tr><td>(other)</td><td>%s</td><td></td><td>%s</td></tr>\n</table></section>\n",
         label_duration(totals.other_lost_ns).text, label_count(totals.other_frames).text);
    plain_page_close(out);
}
