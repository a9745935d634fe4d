#include "ctl/runs/fleet_runs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "ctl/runs/rack_calls.h"

enum { HELD_MAX = 2 * LISTED_RUNS_MAX };

static void ask(void *context, uint64_t cursor, Jankd__V1__Query *query)
{
    struct fleet_runs *runs = context;
    const struct run_filter *filter = runs->filter;
    struct run_label tagged = filter->tagged;
    Jankd__V1__RunsQuery *wanted = &runs->query;

    jankd__v1__runs_query__init(wanted);
    runs->arena.used = 0;
    LIST_RESERVE(&runs->arena, wanted, tags, tagged.tag_count);
    for (size_t i = 0; i < tagged.tag_count; i++) {
        Jankd__V1__Fact *tag = LIST_ADD(&runs->arena, wanted, tags, jankd__v1__fact__descriptor);

        tag->name = (char *)filter->tagged.tags[i].name;
        tag->value = (char *)filter->tagged.tags[i].value;
    }
    wanted->app = (char *)filter->app;
    PUT_TEXT(wanted, id_start, filter->tagged.id);
    PUT_IF(wanted, max_age_ms, filter->since_ns > 0, filter->since_ns / NS_PER_MS);
    PUT_IF(wanted, cursor, cursor > 0, cursor);
    query->runs = wanted;
}

static int latest_first(const void *a, const void *b)
{
    const struct fleet_run *first = a;
    const struct fleet_run *second = b;

    return (first->start_ms < second->start_ms) - (first->start_ms > second->start_ms);
}

static void keep_the_latest(struct fleet_runs *runs)
{
    qsort(runs->list, runs->count, sizeof *runs->list, latest_first);
    for (; runs->count > LISTED_RUNS_MAX; runs->left_out++)
        buffer_done(&runs->list[--runs->count].listed);
}

static uint64_t take(void *context, const char *rack, const Jankd__V1__Reply *reply)
{
    struct fleet_runs *runs = context;

    for (size_t i = 0; reply->runs && i < reply->runs->n_runs; i++) {
        const Jankd__V1__ListedRun *listed = reply->runs->runs[i];

        if (!listed->run || !listed->run->id || !run_id_is_valid(listed->run->id))
            continue;
        if (runs->count == HELD_MAX)
            keep_the_latest(runs);
        struct fleet_run *run = &runs->list[runs->count];
        *run = (struct fleet_run){.start_ms = GET_KNOWN(listed, start_ms), .listed.limit = MESSAGE_MAX};
        text_copy(run->rack, sizeof run->rack, rack);
        message_pack(&listed->base, &run->listed);
        runs->count++;
    }
    return reply->runs && reply->runs->has_next ? reply->runs->next : 0;
}

int fleet_runs_list(struct client *client, const char *only_rack, const struct run_filter *filter,
                    struct fleet_runs *runs, struct error *err)
{
    *runs = (struct fleet_runs){.filter = filter, .survey = {.ask = ask, .take = take, .context = runs}};
    if (!(runs->list = calloc(HELD_MAX, sizeof *runs->list)))
        return error_set(err, -ENOMEM, "out of memory");
    const int result = survey_run(client, only_rack, &runs->survey, err);

    keep_the_latest(runs);
    if (runs->left_out > 0)
        log_warning("%" PRIu64 " runs before the latest %d are left out", runs->left_out, LISTED_RUNS_MAX);
    return result;
}

void fleet_runs_done(struct fleet_runs *runs)
{
    while (runs->count > 0)
        buffer_done(&runs->list[--runs->count].listed);
    free(runs->list);
    runs->list = NULL;
    arena_done(&runs->arena);
}

const Jankd__V1__ListedRun *fleet_runs_get(struct fleet_runs *runs, size_t index)
{
    static Jankd__V1__Run nameless = JANKD__V1__RUN__INIT;
    static Jankd__V1__ListedRun unreadable = JANKD__V1__LISTED_RUN__INIT;
    struct error ignored;

    runs->arena.used = 0;
    const Jankd__V1__ListedRun *listed = message_unpack(&runs->arena, &jankd__v1__listed_run__descriptor,
                                                        buffer_bytes(&runs->list[index].listed), &ignored);
    unreadable.run = &nameless;
    return listed && listed->run ? listed : &unreadable;
}

int fleet_runs_fetch(struct client *client, struct fleet_runs *runs, size_t index, struct run_result *result,
                     struct error *err)
{
    char id[RUN_ID_MAX];
    const Jankd__V1__ListedRun *listed = fleet_runs_get(runs, index);

    GET_TEXT(id, listed->run, id);
    if (listed->verdict && strcmp(listed->verdict, RUN_OPEN_WORD) == 0)
        return error_set(err, -EINPROGRESS, "run %s has not ended", id);
    const int code = client_choose_rack(client, runs->list[index].rack, err);
    return code < 0 ? code : remote_fetch(client, id, CLIENT_WAIT_NS, result, err);
}
