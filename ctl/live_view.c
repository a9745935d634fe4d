#include "ctl/live_view.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "ctl/client.h"

#define ASK_EVERY_NS (250 * NS_PER_MS)

/* An answer that takes longer is not about the present, and a view without one for this long says so. */
#define PATIENCE_NS (2 * NS_PER_S)

enum { ASKS_REMEMBERED = PATIENCE_NS / ASK_EVERY_NS + 1 };

struct view {
    const struct options *options;
    struct client *client;
    struct feed_text text;
    struct ask {
        uint64_t number;
        int64_t sent_ns;
    } asks[ASKS_REMEMBERED];
    int64_t answered_ns;
    struct error trouble; /* Why the last query did not go, or has no answer yet. */
};

static const struct fps_point no_point = {UNKNOWN, NAN, FPS_MISSING, SOURCE_NONE, FPS_ALGORITHM_NONE};

static void print(struct view *view, const struct fps_point *point, const char *why)
{
    struct topic topic = {.kind = TOPIC_STATE};
    struct json json = {.out = stdout};

    text_copy(topic.rack, sizeof topic.rack, client_rack(view->client));
    text_copy(topic.leaf, sizeof topic.leaf, view->options->device);
    if (!view->options->json) {
        feed_text_begin(&view->text, topic.rack, topic.leaf, UNKNOWN);
        feed_text_live(point, why);
        return;
    }
    message_open_json("live", &topic, &json);
    json_int64(&json, "end_ns", is_known(point->start_ns) ? point->start_ns + NS_PER_S : UNKNOWN);
    json_number(&json, "fps", point->value);
    json_text(&json, "quality", fps_quality_name(point->quality));
    json_text(&json, "source", frame_source_name(point->source));
    json_text(&json, "algorithm", fps_algorithm_name(point->algorithm));
    json_text(&json, "problem", why[0] ? why : NULL);
    message_end_json(&json);
}

/* False if the rack is known to be out of reach. */
static bool ask(struct view *view)
{
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__Empty nothing = JANKD__V1__EMPTY__INIT;

    if (client_follow_phone(view->client, &view->trouble) < 0)
        return false;
    query.live = &nothing;
    const uint64_t number = client_send_query(view->client, &query);
    if (number > 0)
        view->asks[number % ASKS_REMEMBERED] = (struct ask){number, clock_mono_ns()};
    text_format(view->trouble.message, sizeof view->trouble.message, "%s does not answer",
                number > 0 ? "the rack" : "the broker");
    return true;
}

static int take_reply(struct view *view, const Jankd__V1__Reply *reply, struct error *err)
{
    const struct ask *asked = &view->asks[reply->number % ASKS_REMEMBERED];
    char why[ERROR_MESSAGE_MAX];

    if (asked->number != reply->number || clock_mono_ns() - asked->sent_ns > PATIENCE_NS ||
        strcmp(client_replier(view->client), client_rack(view->client)) != 0)
        return 0;
    if (reply->refusal == JANKD__V1__REFUSAL__REFUSAL_UNSUPPORTED)
        return error_set(err, -EREMOTE, "the jankd of rack %s is too old for --live", client_rack(view->client));
    text_copy(why, sizeof why, reply->error);
    if (reply->refusal == JANKD__V1__REFUSAL__REFUSAL_NO_PHONE && view->options->rack)
        return error_set(err, -ENOENT, "rack %s has no phone %s", view->options->rack, view->options->device);
    const struct fps_point point = reply->live ? live_fps_take(reply->live) : no_point;
    view->answered_ns = clock_mono_ns();
    print(view, &point, why);
    return 0;
}

static int take_replies(struct view *view, int64_t until_ns, struct error *err)
{
    const Jankd__V1__Reply *reply = NULL;
    int result = 0;

    while (result == 0 && (result = client_next_reply(view->client, until_ns, &reply, err)) == 0)
        result = take_reply(view, reply, err);
    return result == -ETIMEDOUT ? 0 : result;
}

int live_view_show(const struct options *options, const volatile sig_atomic_t *interrupted, struct error *err)
{
    struct view view = {.options = options};
    int result = client_new(options, 0, &view.client, err);

    if (result < 0)
        return result;
    client_interrupt_on(view.client, interrupted);
    result = client_choose_rack(view.client, NULL, err);
    view.answered_ns = clock_mono_ns();
    while (result == 0 && !ferror(stdout)) {
        const int64_t now_ns = clock_mono_ns();

        if (!ask(&view) || now_ns - view.answered_ns > PATIENCE_NS)
            print(&view, &no_point, view.trouble.message);
        result = take_replies(&view, now_ns + ASK_EVERY_NS, err);
    }
    client_close(view.client);
    return result == -EINTR ? 0 : result;
}
