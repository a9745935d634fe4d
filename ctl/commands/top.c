/* jankctl top */
#include <errno.h>

#include "base/log.h"
#include "base/units.h"
#include "ctl/commands.h"
#include "ctl/survey.h"
#include "output/earlier_output.h"
#include "output/ranking_writer.h"
#include "transport/codec/ranking_codec.h"

struct inquiry {
    Jankd__V1__TopQuery query;
    struct ranking *ranking;
};

static void ask(void *context, uint64_t cursor, Jankd__V1__Query *query)
{
    (void)cursor;
    query->top = &((struct inquiry *)context)->query;
}

static uint64_t take(void *context, const char *rack, const Jankd__V1__Reply *reply)
{
    const struct inquiry *inquiry = context;

    if (!reply->top)
        return 0;
    ranking_take(inquiry->ranking, rack, reply->top);
    if (reply->top->behind)
        log_warning("rack %s is still adding older summaries to its history; ask again in a minute", rack);
    return 0;
}

static void write_page(const void *view, FILE *out)
{
    ranking_write_html(view, out);
}

int command_top(int argc, char **argv)
{
    struct options options;
    struct ranking_view view = {0};
    struct inquiry inquiry = {JANKD__V1__TOP_QUERY__INIT, NULL};
    const char *page_path = NULL;
    int by = RANK_BY_CAUSE;
    const struct command_syntax syntax = {
        .about = "Ranks what cost users the most time across the fleet. Exits with 4 if a rack gave no answer.",
        .options = OPTIONS({"since", "TIME", "how far back, rounded up to a whole hour", .duration_ns = &view.since_ns,
                            .fallback = "24h", .least = "1s", .most = "400d"},
                           {"app", "NAME", "only this app; may be a list, or a pattern", .text = &view.app},
                           {"by", RANK_BY_NAMES, "what makes a row", .choice = &by, .fallback = "cause"},
                           {"rows", "N", "how many to show; the rest are summed up", .integer = &view.most_rows,
                            .fallback = "20", .least = "1"},
                           {"html", "FILE", "also write a page", .text = &page_path, .is_output = true},
                           RACK_OPTION(&options, "only this rack"), DEVICE_OPTION(&options, "only this phone")),
    };
    struct survey survey = {ask, take, &inquiry, .racks = {0}};
    struct client *client = NULL;
    struct error err;
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != EXIT_DONE)
        output_discard(page_path, &page_output);
    if (status != OPTIONS_PARSED)
        return status;
    PUT(&inquiry.query, max_age_ms, view.since_ns / NS_PER_MS);
    PUT(&inquiry.query, by, (Jankd__V1__TopBy)by);
    inquiry.query.app = (char *)view.app;
    view.ranking = inquiry.ranking = ranking_new((enum rank_by)by);
    view.racks = &survey.racks;
    int result = inquiry.ranking ? client_new(&options, 0, &client, &err) : error_set(&err, -ENOMEM, "out of memory");
    if (result == 0 && (result = survey_run(client, options.rack, &survey, &err)) == 0) {
        ranking_sort(inquiry.ranking);
        if (options.json)
            ranking_print_json(&view);
        else
            ranking_print_text(&view);
        if (page_path)
            result = output_write(page_path, &page_output, write_page, &view, &err);
    }
    client_close(client);
    ranking_free(inquiry.ranking);
    return survey_finish(&survey, result, &err);
}
