#include "history/history_requests.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "history/stored_runs.h"
#include "transport/codec/ranking_codec.h"

/* Many summaries share a commit, to spare the card. */
#define CATCH_UP_NS (60 * NS_PER_S)
#define BETWEEN_TURNS_NS (100 * NS_PER_MS)
enum { MESSAGES_WAITING_MAX = 128, TURNS_FOR_A_QUERY = 4, FIRING_A_REPLY = 256 };

/* False if there is more to add, or it failed. */
static bool catch_up(struct history_service *service, int64_t now_mono_ns)
{
    struct error err;
    const int result = hourly_tallies_catch_up(service->history, &service->hooks, &err);

    if (result < 0 && !service->is_failing)
        log_warning("the history falls behind: %s", err.message);
    service->is_failing = result < 0;
    service->added = outbox_added(history_outbox(service->history));
    service->due_ns = now_mono_ns + (result > 0 ? BETWEEN_TURNS_NS : CATCH_UP_NS);
    return result == 0;
}

int64_t history_service_tend(struct history_service *service, int64_t now_mono_ns)
{
    if (now_mono_ns >= service->due_ns ||
        outbox_added(history_outbox(service->history)) - service->added >= MESSAGES_WAITING_MAX)
        catch_up(service, now_mono_ns);
    return service->due_ns;
}

static int serve_top(void *context, const struct request *request, struct error *err)
{
    struct history_service *service = context;
    const Jankd__V1__TopQuery *query = request->body;
    const struct ranking_span span = {clock_wall_ns() / NS_PER_MS, GET_MS(query, max_age_ms) / NS_PER_MS, query->app,
                                      request->device};
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    Jankd__V1__Top top = JANKD__V1__TOP__INIT;
    struct arena arena = {0};
    bool is_level = false;

    if (span.length_ms < 0 || (unsigned)query->by >= RANK_BY_COUNT)
        return error_set(err, -EINVAL, "a ranking needs an age, and a grouping that this version knows");
    for (int turn = 0; turn < TURNS_FOR_A_QUERY && !is_level; turn++)
        is_level = catch_up(service, request->now_mono_ns);
    struct ranking *ranking = ranking_new((enum rank_by)query->by);
    if (!ranking)
        return error_set(err, -ENOMEM, "out of memory");
    const int result = hourly_tallies_rank(service->history, &service->hooks, &span, ranking, err);
    if (result == 0) {
        ranking_put(&arena, ranking, &top);
        PUT_IF(&top, behind, !is_level, true);
        reply.top = &top;
        requests_reply(request->requests, &request->asker, &reply);
    }
    arena_done(&arena);
    ranking_free(ranking);
    return result;
}

static int serve_runs(void *context, const struct request *request, struct error *err)
{
    const struct history_service *service = context;
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    Jankd__V1__Runs runs = JANKD__V1__RUNS__INIT;
    struct arena arena = {0};
    const int result = stored_runs_list(service->history, request->body, request->device, &arena, &runs, err);

    for (size_t i = 0; i < runs.n_runs && service->hooks.is_run_open; i++) {
        if (runs.runs[i]->run->id && service->hooks.is_run_open(service->hooks.context, runs.runs[i]->run->id))
            runs.runs[i]->verdict = (char *)RUN_OPEN_WORD;
    }
    reply.runs = &runs;
    if (result == 0)
        requests_reply(request->requests, &request->asker, &reply);
    arena_done(&arena);
    return result;
}

static int serve_outcome(void *context, const struct request *request, struct error *err)
{
    const struct history_service *service = context;
    const Jankd__V1__RunOutcome *outcome = request->body;
    const int result = outcome->id && run_id_is_valid(outcome->id)
                           ? stored_runs_judge(service->history, outcome, err)
                           : error_set(err, -EINVAL, "an outcome names its run");

    if (result == 0)
        requests_reply(request->requests, &request->asker, NULL);
    return result;
}

struct firing_page {
    const struct request *request;
    uint64_t passed;
    size_t bytes;
    struct arena arena;
    Jankd__V1__Firing firing;
};

static void add_firing(void *context, const char *device, struct bytes alert)
{
    struct firing_page *page = context;
    const Jankd__V1__FiringQuery *query = page->request->body;

    if ((page->request->device && strcmp(page->request->device, device) != 0) || page->passed++ < query->skip)
        return;
    if (page->bytes >= REPLY_BYTES || page->firing.n_alerts == FIRING_A_REPLY) {
        PUT(&page->firing, next, query->skip + page->firing.n_alerts);
        return;
    }
    Jankd__V1__FiringAlert *entry = LIST_ADD(&page->arena, &page->firing, alerts, jankd__v1__firing_alert__descriptor);
    entry->device = memcpy(arena_array(&page->arena, strlen(device) + 1, 1), device, strlen(device) + 1);
    PUT(entry, alert, ((ProtobufCBinaryData){alert.size, arena_array(&page->arena, alert.size + 1, 1)}));
    if (alert.size > 0)
        memcpy(entry->alert.data, alert.data, alert.size);
    page->bytes += alert.size;
}

static int serve_firing(void *context, const struct request *request, struct error *err)
{
    const struct history_service *service = context;
    struct firing_page page = {.request = request, .firing = JANKD__V1__FIRING__INIT};
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;

    (void)err;
    LIST_RESERVE(&page.arena, &page.firing, alerts, FIRING_A_REPLY);
    outbox_each_kept(history_outbox(service->history), KEPT_FIRING, add_firing, &page);
    reply.firing = &page.firing;
    requests_reply(request->requests, &request->asker, &reply);
    arena_done(&page.arena);
    return 0;
}

void history_service_open(struct history_service *service, struct requests *requests)
{
    static const struct request_row rows[] = {
        {"top", 0, serve_top},
        {"runs", 0, serve_runs},
        {"firing", 0, serve_firing},
        {"run_outcome", REQUEST_COMMAND, serve_outcome},
    };

    requests_serve(requests, rows, ARRAY_LENGTH(rows), service);
}
