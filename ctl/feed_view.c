#include "ctl/feed_view.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "ctl/feed.h"
#include "ctl/live_view.h"
#include "model/bounds.h"
#include "output/terminal.h"

#define SIGNAL_CHECK_NS (500 * NS_PER_MS) /* For a signal that comes just before the wait. */

/* What is known of a retained topic. Forgetting one only prints it again. */
struct shown {
    uint64_t digest;
    bool has_status; /* Of a rack. */
    bool has_device; /* A rack that has the phone of --device. */
};

/* A `phone_lost` that its rack has not resolved. That rack cannot see the phone turn up on another, but we can. */
struct lost_phone {
    struct topic topic;
    struct stamp stamp;
    struct alert alert;
};

struct watch {
    struct options options;
    bool alerts_only;
    struct table *lost;
    uint64_t lost_given_up;
    struct message end; /* Of one of those alerts. */
    struct table *shown;
    struct feed_text text;
    uint64_t forgotten;
    struct feed feed;
};

static volatile sig_atomic_t is_interrupted;

static void interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

static struct shown *shown_of(struct watch *watch, enum topic_kind kind, const char *rack, const char *device)
{
    const struct table_key key = message_key(kind, rack, device);
    struct shown *shown = table_find(watch->shown, key);

    if (!shown)
        return table_add_evicting(watch->shown, key, &watch->forgotten);
    table_make_newest(watch->shown, shown);
    return shown;
}

/* Equal for two statuses or states of which the second is not worth a line. */
static uint64_t digest_of(const struct message *message, bool as_json)
{
    const struct rack_status *status = &message->status;
    const struct device_state *state = &message->state;
    struct buffer shown = {.limit = MESSAGE_MAX};

    if (message->topic.kind == TOPIC_STATUS && as_json) {
        stamp_encode(&message->stamp, &shown);
        status_encode(status, &shown);
    } else if (message->topic.kind == TOPIC_STATUS) {
        buffer_printf(&shown, "%s %s %" PRIu64 " %s", terminal_presence(status).text, status->run_id,
                      terminal_dropped(status), status->problem);
    } else if (as_json) {
        state_encode(state, &shown);
    } else {
        buffer_printf(&shown, "%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s", state->state, state->detail, state->fix, state->model,
                      state->os_version, state->rung, state->rung[0] ? state->profile : "", state->usb_port);
    }
    const uint64_t digest = bytes_hash(buffer_bytes(&shown));
    buffer_done(&shown);
    return digest;
}

static void show_if_new(struct watch *watch, struct shown *shown, const struct message *message)
{
    const uint64_t digest = digest_of(message, watch->options.json);

    if (digest != shown->digest && !watch->alerts_only)
        message_print(message, watch->options.json ? NULL : &watch->text);
    shown->digest = digest;
}

static void take_status(struct watch *watch, const struct message *message)
{
    const struct options *options = &watch->options;
    struct shown *shown = shown_of(watch, TOPIC_STATUS, message->topic.rack, "");
    const bool is_first = !shown->has_status;

    shown->has_status = true;
    if (options->device && !options->rack && !shown->has_device)
        return;
    show_if_new(watch, shown, message);
    if (!message->status.online && is_first && options->since_ns > 0)
        log_warning("rack %s is offline; its history will come when it is back", message->topic.rack);
}

/* False for the end of an alert that was ended here already. */
static bool note_lost(struct watch *watch, const struct message *message)
{
    const struct table_key key = message_key(TOPIC_ALERT, message->topic.rack, message->topic.leaf);
    struct lost_phone *lost = table_find(watch->lost, key);
    const bool was_ended =
        lost && lost->alert.state == ALERT_RESOLVED && strcmp(lost->alert.id, message->alert.id) == 0;

    if (lost)
        table_remove(watch->lost, lost);
    if (message->alert.state != ALERT_FIRING)
        return !was_ended;
    if (table_is_full(watch->lost) && watch->lost_given_up == 0)
        log_warning("over %d lost phones: the alerts of the oldest will not resolve if they move", WATCHED_LOST_MAX);
    lost = table_add_evicting(watch->lost, key, &watch->lost_given_up);
    *lost = (struct lost_phone){message->topic, message->stamp, message->alert};
    return true;
}

static void resolve_moved(struct watch *watch)
{
    struct message *end = &watch->end;

    TABLE_FOR_EACH (struct lost_phone, lost, watch->lost) {
        const char *rack = feed_moved_to(&watch->feed, lost->topic.rack, lost->topic.leaf);

        if (!rack || lost->alert.state != ALERT_FIRING)
            continue;
        lost->alert.state = ALERT_RESOLVED;
        lost->alert.wall_ns = lost->stamp.wall_ns = clock_wall_ns();
        text_format(lost->alert.message, sizeof lost->alert.message, "the phone is now on rack %s", rack);
        end->topic = lost->topic;
        end->stamp = lost->stamp;
        end->alert = lost->alert;
        message_print(end, watch->options.json ? NULL : &watch->text);
    }
}

static void take(void *context, const struct message *message)
{
    struct watch *watch = context;
    const struct topic *topic = &message->topic;

    if (ferror(stdout)) /* After a signal has broken one write, the next would block again. */
        return;
    if (topic->kind == TOPIC_STATUS) {
        take_status(watch, message);
    } else if (topic->kind == TOPIC_STATE) {
        shown_of(watch, TOPIC_STATUS, topic->rack, "")->has_device = true;
        show_if_new(watch, shown_of(watch, TOPIC_STATE, topic->rack, topic->leaf), message);
    } else if (topic->kind != TOPIC_ALERT || message->alert.rule != RULE_PHONE_LOST || note_lost(watch, message)) {
        message_print(message, watch->options.json ? NULL : &watch->text);
    }
}

static void take_gap(void *context, const struct topic *topic, const struct gap *gap)
{
    struct watch *watch = context;
    const uint64_t count = gap->last_seq - gap->first_seq + 1;
    struct json json = {.out = stdout};

    if (ferror(stdout))
        return;
    if (watch->options.json) {
        message_open_json("gap", topic, &json);
        json_text(&json, "stream", topic_kind_name(topic->kind));
        message_write_store_id(gap->store_id, &json);
        json_count(&json, "first_seq", gap->first_seq);
        json_count(&json, "last_seq", gap->last_seq);
        json_count(&json, "count", count);
        json_text(&json, "reason", gap->reason == GAP_EXPIRED ? "expired" : "no_answer");
        message_end_json(&json);
        return;
    }
    feed_text_begin(&watch->text, topic->rack, topic->leaf, UNKNOWN);
    terminal_print(TONE_WARNING, 0, "%-9s %" PRIu64 " %s message%s (%" PRIu64 " to %" PRIu64 "): %s", "GAP", count,
                   topic_kind_name(topic->kind), count == 1 ? "" : "s", gap->first_seq, gap->last_seq,
                   gap->reason == GAP_EXPIRED ? "no longer on the rack" : "the rack does not answer");
    putchar('\n');
}

static void take_removal(void *watch, const struct topic *topic)
{
    *shown_of(watch, topic->kind, topic->rack, topic->leaf) = (struct shown){0};
}

static int follow(struct watch *watch)
{
    struct feed *feed = &watch->feed;

    while (!is_interrupted && !ferror(stdout)) {
        const int64_t due_ns = feed_turn(feed);

        if (feed->has_ended)
            break;
        if (!ferror(stdout))
            resolve_moved(watch);
        if (!ferror(stdout))
            mqtt_wait(feed->mqtt, min_i64(due_ns, clock_mono_ns() + SIGNAL_CHECK_NS));
    }
    if (!ferror(stdout))
        feed_turn(feed);
    const int status = command_finish(0, NULL);
    if (is_interrupted && sequencer_held_count(feed->sequencer) > 0)
        log_warning("%zu messages were still waiting for earlier ones", sequencer_held_count(feed->sequencer));
    return status;
}

int feed_view_show(const struct options *options, enum feed_view_kind kind)
{
    static struct watch watch; /* Too large for the stack. */
    const struct feed_hooks hooks = {NULL, take, take_gap, take_removal, &watch};
    const struct sigaction action = {.sa_handler = interrupt};
    struct error err = {"out of memory"};

    watch.options = *options;
    watch.alerts_only = kind == VIEW_ALERTS;
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (kind == VIEW_LIVE)
        return command_finish(live_view_show(&watch.options, &is_interrupted, &err), &err);
    watch.shown = table_new(RETAINED_TOPICS_MAX, sizeof(struct shown));
    watch.lost = table_new(WATCHED_LOST_MAX, sizeof(struct lost_phone));
    const int result = watch.shown && watch.lost ? feed_open(&watch.feed, &watch.options, watch.alerts_only,
                                                             SEQUENCER_PATIENCE_NS, hooks, &err)
                                                 : -ENOMEM;
    const int status = result < 0 ? command_finish(result, &err) : follow(&watch);
    feed_close(&watch.feed);
    table_free(watch.shown);
    table_free(watch.lost);
    return status;
}
