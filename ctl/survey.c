#include "ctl/survey.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"

#define REPEAT_NS (3 * NS_PER_S)
#define PATIENCE_NS (10 * NS_PER_S)
#define LOOK_NS (20 * NS_PER_MS)

/* So that the replies fit the broker's queue for one reader. */
enum { AWAITED_MAX = 32 };

struct respondent {
    char rack[RACK_NAME_MAX];
    bool is_done;
    uint64_t cursor;
    uint64_t first_number; /* Of the queries for this cursor; 0 before one went. */
    int64_t repeat_ns;
    int64_t give_up_ns;
};

struct round {
    struct client *client;
    struct survey *survey;
    size_t count;
    size_t open;
    struct respondent *list;
};

static void end_with(struct round *round, struct respondent *respondent, const char *silence)
{
    struct racks_asked *racks = &round->survey->racks;

    respondent->is_done = true;
    round->open--;
    if (!silence) {
        racks->answered++;
        return;
    }
    struct silent_rack *silent = &racks->silent[racks->silent_count++];
    text_copy(silent->name, sizeof silent->name, respondent->rack);
    text_copy(silent->why, sizeof silent->why, silence);
}

static int enlist(struct round *round, const char *only_rack, struct error *err)
{
    struct retained *retained = client_retained(round->client);
    size_t known = 0;

    RETAINED_FOR_EACH (status, retained, TOPIC_STATUS)
        known++;
    round->list = calloc(known + 1, sizeof *round->list);
    round->survey->racks.silent = calloc(known + 1, sizeof(struct silent_rack));
    if (!round->list || !round->survey->racks.silent)
        return error_set(err, -ENOMEM, "out of memory");
    RETAINED_FOR_EACH (status, retained, TOPIC_STATUS) {
        if (only_rack && strcmp(only_rack, status->topic.rack) != 0)
            continue;
        struct respondent *respondent = &round->list[round->count++];
        text_copy(respondent->rack, sizeof respondent->rack, status->topic.rack);
        round->open++;
        if (!status->is_present)
            end_with(round, respondent, "is offline");
    }
    return round->count > 0 ? 0
                            : error_set(err, -ENOENT, "the broker knows of no rack%s%s", only_rack ? " " : "",
                                        only_rack ? only_rack : "");
}

static void send_what_is_due(struct round *round, int64_t now_ns)
{
    size_t awaited = 0;

    for (size_t i = 0; i < round->count; i++)
        awaited += !round->list[i].is_done && round->list[i].repeat_ns > now_ns;
    for (struct respondent *each = round->list; each < round->list + round->count; each++) {
        Jankd__V1__Query query = JANKD__V1__QUERY__INIT;

        if (!each->is_done && each->first_number > 0 && now_ns >= each->give_up_ns)
            end_with(round, each, "does not answer");
        if (each->is_done || each->repeat_ns > now_ns || awaited >= AWAITED_MAX)
            continue;
        round->survey->ask(round->survey->context, each->cursor, &query);
        const uint64_t number = client_send_query_to(round->client, each->rack, &query);
        if (number == 0)
            return;
        if (each->first_number == 0) {
            each->first_number = number;
            each->give_up_ns = now_ns + PATIENCE_NS;
        }
        each->repeat_ns = now_ns + REPEAT_NS;
        awaited++;
    }
}

static void take_reply(struct round *round, const Jankd__V1__Reply *reply)
{
    struct respondent *from = round->list;
    char why[ERROR_MESSAGE_MAX];

    while (from < round->list + round->count && strcmp(from->rack, client_replier(round->client)) != 0)
        from++;
    if (from == round->list + round->count || from->is_done || from->first_number == 0 ||
        reply->number < from->first_number)
        return;
    if (reply->error) {
        text_format(why, sizeof why, "refuses: %s", reply->error);
        end_with(round, from, why);
        return;
    }
    const uint64_t cursor = round->survey->take(round->survey->context, from->rack, reply);
    if (cursor == 0 || cursor == from->cursor)
        end_with(round, from, cursor == 0 ? NULL : "repeats itself");
    from->cursor = cursor;
    from->first_number = 0;
    from->repeat_ns = 0;
}

int survey_run(struct client *client, const char *only_rack, struct survey *survey, struct error *err)
{
    struct round round = {.client = client, .survey = survey};
    int64_t connected_ns = clock_mono_ns();
    int result = client_sync(client, err);

    if (result == 0)
        result = enlist(&round, only_rack, err);
    while (result == 0 && round.open > 0) {
        const Jankd__V1__Reply *reply = NULL;

        send_what_is_due(&round, clock_mono_ns());
        if ((result = client_next_reply(client, clock_mono_ns() + LOOK_NS, &reply, err)) == 0)
            take_reply(&round, reply);
        if (mqtt_is_up(client_mqtt(client)))
            connected_ns = clock_mono_ns();
        if (result == -ETIMEDOUT && clock_mono_ns() - connected_ns < PATIENCE_NS)
            result = 0;
    }
    free(round.list);
    return result;
}

int survey_finish(struct survey *survey, int result, const struct error *err)
{
    const bool is_whole = survey->racks.silent_count == 0;

    for (size_t i = 0; i < survey->racks.silent_count; i++)
        log_warning("rack %s is missing from this: it %s", survey->racks.silent[i].name, survey->racks.silent[i].why);
    racks_asked_done(&survey->racks);
    const int status = command_finish(result, err);
    return status == EXIT_DONE && !is_whole ? EXIT_INCONCLUSIVE : status;
}
