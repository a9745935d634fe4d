/* jankctl bridge: follows the fleet, serves its metrics and passes its alerts on, until SIGINT or SIGTERM. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/bridge/alerts.h"
#include "ctl/bridge/fleet_metrics.h"
#include "ctl/bridge/metrics_server.h"
#include "ctl/commands.h"
#include "ctl/feed.h"

enum { HISTORY_ALERTS = 64 }; /* Read from a phone that is new to us, to learn which of its alerts fire already. */
enum { SHARDS_MAX = 1024 };

/* After a longer absence, missed summaries would only be a spike in the rates. */
#define CATCH_UP_NS (600 * NS_PER_S)
/* Messages go missing when the broker is congested, which is also when a rack's answer is slow. */
#define RESEND_PATIENCE_NS (120 * NS_PER_S)
#define CHORES_NS NS_PER_S
#define PRUNE_NS (3600 * NS_PER_S)

struct bridge {
    struct options options;
    const char *listen;
    struct socket_address address;
    const char *state_dir;
    int64_t linger_ns;
    const char *rack_patterns; /* For text_in_list(), or NULL. */
    int64_t shard;             /* From 1. */
    int64_t shard_count;       /* 0 takes all racks. */
    struct receivers receivers;

    struct fleet fleet;
    struct bridge_store *store;
    struct notifier *notifier;
    struct server *server;
    int signal_fd;
    int64_t chores_ns;
    int64_t prune_ns;
    uint64_t taken[TOPIC_KIND_COUNT];
    uint64_t lost[TOPIC_KIND_COUNT];
    struct alerts alerts;
    struct feed feed;
};

static struct moment present(void)
{
    return (struct moment){clock_mono_ns(), clock_wall_ns()};
}

static struct cursor *cursor_of(struct bridged_phone *phone, enum topic_kind kind)
{
    return kind == TOPIC_ALERT ? &phone->alerts : &phone->summaries;
}

static void resume(struct bridge *bridge, struct bridged_phone *phone, struct topic topic, enum topic_kind kind)
{
    struct cursor *cursor = cursor_of(phone, kind);
    const struct moment now = present();
    int64_t saved_ns = 0;

    topic.kind = kind;
    if (bridge_store_read_cursor(bridge->store, &topic, cursor, &saved_ns) &&
        (kind == TOPIC_ALERT || now.wall_ns - saved_ns < CATCH_UP_NS))
        sequencer_resume(bridge->feed.sequencer, &topic, cursor->store_id, cursor->seq, now.mono_ns);
}

/* CRC-32, since bridges of different versions and machines must agree. */
static bool is_our_rack(const struct bridge *bridge, const char *rack)
{
    return (!bridge->rack_patterns || text_in_list(bridge->rack_patterns, rack)) &&
           (bridge->shard_count == 0 ||
            (int64_t)crc32(0, (const Bytef *)rack, (uInt)strlen(rack)) % bridge->shard_count == bridge->shard - 1);
}

static bool admit(void *context, const struct topic *topic)
{
    struct bridge *bridge = context;

    if (!is_our_rack(bridge, topic->rack))
        return false;
    if (topic->kind == TOPIC_STATUS || topic->kind == TOPIC_REPLY ||
        fleet_phone(&bridge->fleet, topic->rack, topic->leaf))
        return true;
    struct bridged_phone *phone = fleet_add_phone(&bridge->fleet, topic, clock_mono_ns());
    if (phone) {
        resume(bridge, phone, *topic, TOPIC_SUMMARY);
        resume(bridge, phone, *topic, TOPIC_ALERT);
    } else if (bridge->fleet.phones_refused == 1) {
        log_warning("over %d phones: further ones are left out; split the fleet with --shard", FLEET_PHONES_MAX);
    }
    return phone != NULL;
}

static void note_if_moved(const struct bridge *bridge, struct bridged_phone *phone)
{
    phone->has_moved = strcmp(phone->state, DEVICE_LOST) == 0 && feed_moved_to(&bridge->feed, phone->rack, phone->id);
}

static void take_state(struct bridge *bridge, struct bridged_phone *phone, const struct message *message)
{
    struct topic topic = message->topic;
    const struct moment now = present();

    fleet_take_state(phone, message);
    note_if_moved(bridge, phone);
    if (phone->alerts.store_id != 0)
        return;
    topic.kind = TOPIC_ALERT;
    phone->history_seq = message->last.alert;
    phone->alerts.store_id = phone->store_id;
    phone->alerts.seq = phone->history_seq > HISTORY_ALERTS ? phone->history_seq - HISTORY_ALERTS : 0;
    bridge_store_save_cursor(bridge->store, phone, TOPIC_ALERT, now.wall_ns);
    sequencer_resume(bridge->feed.sequencer, &topic, phone->store_id, phone->alerts.seq, now.mono_ns);
}

/* False if an earlier run has taken that number. An alert's cursor is saved with what the alert leads to. */
static bool advance(struct bridge *bridge, struct bridged_phone *phone, enum topic_kind kind, uint64_t store_id,
                    uint64_t seq)
{
    struct cursor *cursor = cursor_of(phone, kind);

    if (cursor->store_id == store_id && seq <= cursor->seq)
        return false;
    *cursor = (struct cursor){store_id, seq, true};
    if (kind == TOPIC_ALERT)
        bridge_store_save_cursor(bridge->store, phone, kind, clock_wall_ns());
    return true;
}

static void take_alert(struct bridge *bridge, struct bridged_phone *phone, const struct message *message)
{
    note_if_moved(bridge, phone);
    alerts_take(&bridge->alerts, phone, message, present());
}

static void take(void *context, const struct message *message)
{
    struct bridge *bridge = context;
    const enum topic_kind kind = message->topic.kind;
    struct bridged_phone *phone = fleet_phone(&bridge->fleet, message->topic.rack, message->topic.leaf);

    if (kind == TOPIC_STATUS)
        fleet_take_status(&bridge->fleet, message, present());
    else if (phone && kind == TOPIC_STATE)
        take_state(bridge, phone, message);
    else if (!phone || !advance(bridge, phone, kind, message->stamp.store_id, message->stamp.seq))
        return;
    else if (kind == TOPIC_SUMMARY)
        fleet_take_summary(&bridge->fleet, phone, message, present());
    else
        take_alert(bridge, phone, message);
    bridge->taken[kind]++;
}

static void take_gap(void *context, const struct topic *topic, const struct gap *gap)
{
    struct bridge *bridge = context;
    struct bridged_phone *phone = fleet_phone(&bridge->fleet, topic->rack, topic->leaf);

    if (phone && advance(bridge, phone, topic->kind, gap->store_id, gap->last_seq) &&
        !(topic->kind == TOPIC_ALERT && gap->store_id == phone->store_id && gap->last_seq <= phone->history_seq))
        bridge->lost[topic->kind] += gap->last_seq - gap->first_seq + 1;
}

static void take_removal(void *context, const struct topic *topic)
{
    struct bridge *bridge = context;
    struct bridged_rack *rack = fleet_rack(&bridge->fleet, topic->rack);
    const char *device = topic->kind == TOPIC_STATE ? topic->leaf : NULL;

    alerts_end_all(&bridge->alerts, topic->rack, device, present());
    for (struct bridged_phone *phone = table_oldest(bridge->fleet.phones), *next = NULL; phone; phone = next) {
        next = table_newer(bridge->fleet.phones, phone);
        if (strcmp(phone->rack, topic->rack) == 0 && (!device || strcmp(phone->id, device) == 0))
            fleet_remove_phone(&bridge->fleet, phone);
    }
    if (rack && !device)
        table_remove(bridge->fleet.racks, rack);
}

static void write_one(struct exposition *out, const char *label, const char *value, uint64_t count)
{
    struct labels labels = {0};

    labels_add(&labels, label, value);
    exposition_count(out, &labels, count);
}

static void write_own_metrics(const struct bridge *bridge, struct exposition *out)
{
    exposition_family(out, "jankd_bridge_build_info", "gauge", "The version of jankctl.");
    write_one(out, "version", JANKD_VERSION, 1);
    exposition_family(out, "jankd_bridge_connected", "gauge", "Whether the broker is in reach.");
    exposition_count(out, NULL, mqtt_is_up(bridge->feed.mqtt));
    exposition_family(out, "jankd_bridge_messages_total", "counter", "Messages taken, without repeats.");
    for (enum topic_kind kind = TOPIC_STATUS; kind <= TOPIC_STATE; kind++)
        write_one(out, "type", topic_kind_name(kind), bridge->taken[kind]);
    exposition_family(out, "jankd_bridge_messages_lost_total", "counter", "Messages that no rack could send again.");
    for (enum topic_kind kind = TOPIC_SUMMARY; kind <= TOPIC_ALERT; kind++)
        write_one(out, "type", topic_kind_name(kind), bridge->lost[kind]);
    exposition_family(out, "jankd_bridge_messages_malformed_total", "counter", "Messages that were skipped.");
    exposition_count(out, NULL, bridge->feed.malformed);
    exposition_family(out, "jankd_bridge_over_limit_total", "counter", "Messages or apps that met a bound.");
    write_one(out, "limit", "racks", bridge->fleet.racks_refused);
    write_one(out, "limit", "phones", bridge->fleet.phones_refused);
    write_one(out, "limit", "apps", bridge->fleet.apps_folded);
    write_one(out, "limit", "costs", bridge->fleet.costs.folded);
    write_one(out, "limit", "alerts", bridge->alerts.refused);
    write_one(out, "limit", "queue", bridge->feed.overrun);
}

/* Summaries' cursors are saved here alone: the next run then counts exactly what no scrape has seen. */
static void write_metrics(void *context, struct exposition *out)
{
    struct bridge *bridge = context;
    const struct moment now = present();

    TABLE_FOR_EACH (struct bridged_phone, phone, bridge->fleet.phones) {
        if (phone->summaries.is_unsaved)
            bridge_store_save_cursor(bridge->store, phone, TOPIC_SUMMARY, now.wall_ns);
    }
    metrics_write_fleet(&bridge->fleet, mqtt_is_up(bridge->feed.mqtt), now, out);
    alerts_write_metrics(&bridge->alerts, out);
    notifier_write_metrics(bridge->notifier, now.wall_ns, out);
    write_own_metrics(bridge, out);
}

static void do_chores(struct bridge *bridge, struct moment now)
{
    if (now.mono_ns < bridge->chores_ns)
        return;
    bridge->chores_ns = now.mono_ns + CHORES_NS;
    fleet_expire(&bridge->fleet, now.mono_ns);
    TABLE_FOR_EACH (struct bridged_phone, phone, bridge->fleet.phones) {
        note_if_moved(bridge, phone);
    }
    alerts_review(&bridge->alerts, mqtt_is_up(bridge->feed.mqtt), now);
    if (now.mono_ns >= bridge->prune_ns) {
        bridge->prune_ns = now.mono_ns + PRUNE_NS;
        bridge_store_prune_cursors(bridge->store);
    }
}

/* A store that cannot be written ends it: the next run fetches again what was not kept. */
static int serve(struct bridge *bridge, struct error *err)
{
    const int fds[NOTIFIER_WAIT_FDS] = {bridge->signal_fd, mqtt_fd(bridge->feed.mqtt), server_fd(bridge->server)};

    for (;;) {
        int64_t due_ns = feed_turn(&bridge->feed);

        do_chores(bridge, present());
        due_ns = min_i64(min_i64(due_ns, bridge->chores_ns), server_turn(bridge->server, clock_mono_ns()));
        int result = bridge_store_commit(bridge->store, err);
        if (result < 0)
            return result;
        due_ns = min_i64(due_ns, notifier_turn(bridge->notifier, present()));
        if ((result = bridge_store_commit(bridge->store, err)) < 0)
            return result;
        if (notifier_wait(bridge->notifier, fds, due_ns - clock_mono_ns()) & 1)
            break;
    }
    notifier_drain(bridge->notifier);
    return bridge_store_commit(bridge->store, err);
}

static int open_parts(struct bridge *bridge, struct error *err)
{
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    if ((bridge->signal_fd = signalfd(-1, &stops, SFD_CLOEXEC)) < 0)
        return error_from_errno(err, "watching for signals");
    int result = server_open(&bridge->address, write_metrics, bridge, &bridge->server, err);
    if (result < 0)
        return error_wrap(err, result, "--listen %s", bridge->listen);
    if ((result = bridge_store_open(bridge->state_dir, &bridge->store, err)) < 0)
        return error_wrap(err, result, "--state-dir");
    bridge->notifier = notifier_new(&bridge->receivers, bridge->store, present());
    if (!bridge->notifier || !fleet_init(&bridge->fleet, bridge->linger_ns))
        return error_set(err, -ENOMEM, "out of memory");
    bridge->alerts.fleet = &bridge->fleet;
    bridge->alerts.store = bridge->store;
    bridge->alerts.notifier = bridge->notifier;
    bridge->alerts.started_wall_ns = clock_wall_ns();
    bridge->alerts.connected_ns = UNKNOWN;
    log_info("metrics at http://%s/metrics; state in %s", bridge->listen, bridge->state_dir);
    return 0;
}

static int run(struct bridge *bridge)
{
    const struct feed_hooks hooks = {admit, take, take_gap, take_removal, bridge};
    struct error err;
    int result = open_parts(bridge, &err);

    if (result == 0 &&
        (result = feed_open(&bridge->feed, &bridge->options, false, RESEND_PATIENCE_NS, hooks, &err)) == 0)
        result = serve(bridge, &err);
    feed_close(&bridge->feed);
    server_close(bridge->server);
    notifier_free(bridge->notifier);
    bridge_store_close(bridge->store);
    fleet_done(&bridge->fleet);
    if (bridge->signal_fd >= 0)
        close(bridge->signal_fd);
    return command_finish(result, &err);
}

static int take_listen(void *context, const char *value, struct error *err)
{
    struct bridge *bridge = context;

    bridge->listen = value;
    if (bytes_starts_with(bytes_of_text(value), "UNIX:") || socket_address_parse(value, &bridge->address, err) < 0)
        return error_set(err, -EINVAL, "write HOST:PORT, such as 127.0.0.1:9740, 0.0.0.0:9740 or [::]:9740");
    return 0;
}

static int take_alertmanager(void *bridge, const char *url, struct error *err)
{
    return receivers_add(&((struct bridge *)bridge)->receivers, FORMAT_ALERTMANAGER, url, err);
}

static int take_webhook(void *bridge, const char *url, struct error *err)
{
    return receivers_add(&((struct bridge *)bridge)->receivers, FORMAT_WEBHOOK, url, err);
}

static int take_slack(void *bridge, const char *url, struct error *err)
{
    return receivers_add(&((struct bridge *)bridge)->receivers, FORMAT_SLACK, url, err);
}

static int take_receivers(void *bridge, const char *path, struct error *err)
{
    return receivers_read_file(&((struct bridge *)bridge)->receivers, path, err);
}

static int take_shard(void *context, const char *value, struct error *err)
{
    struct bridge *bridge = context;
    struct bytes rest = bytes_of_text(value);

    if (!bytes_take_integer(&rest, &bridge->shard) || !bytes_take_prefix(&rest, "/") ||
        !bytes_to_integer(rest, &bridge->shard_count) || bridge->shard < 1 || bridge->shard > bridge->shard_count ||
        bridge->shard_count > SHARDS_MAX)
        return error_set(err, -EINVAL, "write 2/3 for the second of three bridges; there can be %d", SHARDS_MAX);
    return 0;
}

/* By port, so that several bridges can run side by side. NULL if there is no home. */
static const char *default_state_dir(const char *listen, char path[PATH_MAX])
{
    const char *of_systemd = getenv("STATE_DIRECTORY");
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    const bool has_state = state && state[0];

    if (of_systemd && of_systemd[0])
        return of_systemd;
    if (!has_state && !(home && home[0]))
        return NULL;
    snprintf(path, PATH_MAX, "%s%s/jankd/bridge-%s", has_state ? state : home, has_state ? "" : "/.local/state",
             strrchr(listen, ':') + 1);
    return path;
}

int command_bridge(int argc, char **argv)
{
    static struct bridge bridge; /* Too large for the stack. */
    static char state_dir[PATH_MAX];
    const struct command_syntax syntax = {
        .usage = "--listen HOST:PORT [OPTION...]",
        .about = "Serves the fleet's metrics to Prometheus, and passes its alerts on.",
        .options =
            OPTIONS({"listen", "HOST:PORT", "serve /metrics here; HOST is localhost or an IP address, 0.0.0.0 for all",
                     .take = take_listen, .is_required = true},
                    {"alertmanager", "URL", "pass alerts to this Alertmanager", .take = take_alertmanager},
                    {"webhook", "URL", "post each alert there as JSON", .take = take_webhook},
                    {"slack", "URL", "the same in Slack's format; all three may be repeated", .take = take_slack},
                    {"receivers", "FILE", "more of them, with secrets and filters", .take = take_receivers},
                    {"state-dir", "DIR", "else $STATE_DIRECTORY, else ~/.local/state/jankd/bridge-PORT",
                     .text = &bridge.state_dir},
                    {"linger", "TIME", "how long a phone's counters outlast its capture",
                     .duration_ns = &bridge.linger_ns, .fallback = "2m"},
                    RACK_OPTION(&bridge.options, "only this rack"),
                    {"racks", "PATTERNS", "only racks that match, such as 'a-*,b-1'", .text = &bridge.rack_patterns,
                     .check = setting_check_list},
                    {"shard", "K/N", "only part of the racks: 2/3 is the second third", .take = take_shard}),
        .context = &bridge,
    };
    const int status = command_line_read(argc, argv, &syntax, &bridge.options);

    if (status != OPTIONS_PARSED)
        return status;
    if (!bridge.state_dir)
        bridge.state_dir = default_state_dir(bridge.listen, state_dir);
    if (!bridge.state_dir || !bridge.state_dir[0])
        return options_mistake("bridge needs --state-dir DIR, where it keeps alerts across restarts");
    return run(&bridge);
}
