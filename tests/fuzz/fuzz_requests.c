/* Any bytes as a command or a query get one reply on a valid topic, and a command is never carried out twice. */
#include <assert.h>

#include "transport/mqtt/requests.h"

struct answer_count {
    unsigned replies;
    unsigned commands;
};

static bool knows_phone(void *tally, const char *device)
{
    (void)tally;
    return strcmp(device, "a") == 0;
}

static bool count_reply(void *context, const char *id, struct bytes reply, bool is_bulk)
{
    struct answer_count *tally = context;

    assert(topic_leaf_is_valid(id) && reply.size > 0 && !is_bulk);
    tally->replies++;
    return true;
}

static void ignore_loss(void *tally, enum loss loss)
{
    (void)tally, (void)loss;
}

static int serve(void *context, const struct request *request, struct error *err)
{
    struct answer_count *tally = context;

    (void)err;
    assert(!strpbrk(request->asker.id, "/+#") && (!request->device || !strpbrk(request->device, "/+#")));
    tally->commands += request->asker.is_command;
    requests_reply(request->requests, &request->asker, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct request_row rows[] = {{"hold", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, serve},
                                              {"forget", REQUEST_COMMAND, serve},
                                              {"check_config", 0, serve}};
    struct answer_count tally = {0};
    struct requests *requests =
        requests_new((struct request_hooks){knows_phone, count_reply, ignore_loss, &tally}, "r", 0);

    requests_serve(requests, rows, ARRAY_LENGTH(rows), &tally);
    requests_take(requests, TOPIC_COMMAND, bytes_of(data, size), true, 0);
    assert(tally.commands == 0);
    requests_take(requests, TOPIC_COMMAND, bytes_of(data, size), false, 0);
    requests_take(requests, TOPIC_COMMAND, bytes_of(data, size), false, NS_PER_S);
    requests_take(requests, TOPIC_QUERY, bytes_of(data, size), false, NS_PER_S);
    assert(tally.commands <= 1 && tally.replies == (size > 0 ? 4 : 0));
    requests_free(requests);
    return 0;
}
