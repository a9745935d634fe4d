/* All that comes from the broker: topics, queries, replies, checkups, and the messages that jankctl prints. */
#include <assert.h>

#include "ctl/message.h"
#include "output/rack_writer.h"
#include "output/ranking_writer.h"
#include "recording/segment.h"
#include "transport/codec/ranking_codec.h"

static void print_message(enum topic_kind kind, struct bytes payload)
{
    static struct message message;
    struct error err;

    if (message_decode(&message, &(struct topic){kind, "lab", "phone"}, payload, &err) < 0)
        return;
    message_print(&message, NULL);
    message_print(&message, &(struct feed_text){0});
}

static void read_session(const Jankd__V1__Session *session)
{
    struct stretch stretch;
    struct segment segment;

    if (!session->stretch || !stretch_take(session->stretch, &stretch))
        return;
    for (size_t i = 0; i < session->n_segments; i++) {
        if (segment_take(session->segments[i], &segment) && segment_reaches_into(&segment, &stretch))
            segment_wall_at(&segment, stretch.to.time_ns);
    }
}

static void read_top(const Jankd__V1__Top *top, enum rank_by by)
{
    static const struct racks_asked racks;
    struct ranking *ranking = ranking_new(by);
    const struct ranking_view view = {ranking, &racks, NULL, NS_PER_S, 20};

    ranking_take(ranking, "lab", top);
    ranking_take(ranking, "other", top);
    ranking_sort(ranking);
    ranking_print_json(&view);
    ranking_print_text(&view);
    ranking_write_html(&view, stdout);
    ranking_free(ranking);
}

/* The doctor's socket carries the same checkup. */
static void read_answers(struct bytes payload)
{
    static struct checkup checkup;
    struct arena arena = {0};
    struct error err;
    const Jankd__V1__Reply *reply = message_unpack(&arena, &jankd__v1__reply__descriptor, payload, &err);

    if (reply && reply->doctor) {
        memset(&checkup, 0, sizeof checkup);
        checkup_take(&checkup, reply->doctor);
        checkup_write(&checkup, "lab", true, stdout);
        checkup_write(&checkup, "lab", false, stdout);
    }
    if (reply && reply->session)
        read_session(reply->session);
    if (reply && reply->top)
        read_top(reply->top, (enum rank_by)(payload.size % RANK_BY_COUNT));
    arena_done(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool is_silenced;
    struct bytes payload = bytes_of(data, size);
    uint64_t kind = 0;
    struct topic topic;
    struct query query;
    struct reply reply;
    struct error err;

    is_silenced = is_silenced || freopen("/dev/null", "w", stdout);
    if (topic_parse(payload, &topic))
        assert(bytes_is(payload, topic_name(topic.kind, topic.rack, topic.leaf).text));
    if (!bytes_take_le(&payload, 1, &kind))
        return 0;
    kind %= TOPIC_REPLY + 1;
    if (kind == TOPIC_REPLY)
        read_answers(payload);
    if (kind == TOPIC_QUERY) {
        if (query_decode(payload, &query, &err) == 0)
            assert(topic_leaf_is_valid(query.id) && topic_leaf_is_valid(query.range.device));
    } else if (kind != TOPIC_REPLY) {
        print_message((enum topic_kind)kind, payload);
    } else if (reply_decode(payload, &reply, &err) == 0) {
        while (reply_take_message(&reply, &payload))
            print_message(reply.range.kind, payload);
    }
    return 0;
}
