/* The Android worker with a generator where adb would be, so that a week passes in minutes. It takes lines "FROM TO"
 * from the pipe $SOAK_ORDERS, draws in those seconds of the phone's uptime, keeps still for one visit more, and appends
 * "FRAMES MISSED" to the file $SOAK_LEDGER. An order that does not follow on from the last is a reconnect. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/worker/worker.h"
#include "base/clock.h"
#include "capture/android/live/android_phone.h"
#include "capture/android/live/android_settings.h"
#include "compositor.h"
#include "model/readings.h"

enum { SESSION_SECONDS = 300 };

struct player {
    struct live *live;
    struct perfetto_stream *stream;
    int64_t second;
};

static void disconnect(struct player *player)
{
    if (player->stream)
        perfetto_stream_finish(player->stream);
    perfetto_stream_free(player->stream);
    player->stream = NULL;
    live_new_epoch(player->live);
}

static void play_second(struct player *player, bool is_first, struct ledger *ledger)
{
    const struct event_sink events = player->live->events;
    const int64_t now_ns = (player->second + 1) * NS_PER_S;
    const bool begins_session = is_first || player->second % SESSION_SECONDS == 0;
    char app[32];

    if (begins_session)
        perfetto_stream_begin_session(player->stream);
    if (player->second % VISIT_SECONDS == 0) {
        compositor_name_app(player->second, app, sizeof app);
        event_emit_fact(events, now_ns - NS_PER_S, FACT_FOREGROUND_APP, bytes_of_text(app));
        event_emit_gauge(events, now_ns - NS_PER_S, GAUGE_BATTERY_CELSIUS, 30);
        event_emit_fact(events, now_ns - NS_PER_S, FACT_PROFILE,
                        bytes_of_text(compositor_is_deep(player->second) ? "deep" : "light"));
    }
    if (ledger)
        compositor_draw(player->second, player->stream, ledger);
    compositor_name_processes(player->second, begins_session, player->stream);
    perfetto_stream_release(player->stream, TIME_MAX_NS);
    event_emit_tick(events, now_ns, now_ns - FRAME_SETTLE_NS, clock_wall_ns());
    player->second++;
    live_wait(player->live, NULL, 0, 0);
}

static int play(struct player *player, int64_t from, int64_t to, int ledger_fd, struct error *err)
{
    struct ledger ledger = {0};

    if (from != player->second) {
        disconnect(player);
        if (!(player->stream = perfetto_stream_new(player->live->events)))
            return error_set(err, -ENOMEM, "out of memory");
        player->second = from;
    }
    while (player->second < to + VISIT_SECONDS && !player->live->stopping)
        play_second(player, player->second == from, player->second < to ? &ledger : NULL);
    dprintf(ledger_fd, "%" PRId64 " %" PRId64 "\n", ledger.frames, ledger.missed);
    return 0;
}

static int open_from_environment(const char *variable, int flags)
{
    const char *path = getenv(variable);

    return open(path ? path : "", flags | O_CLOEXEC);
}

static int follow_orders(struct live *live, struct error *err)
{
    struct pollfd orders = {.fd = open_from_environment("SOAK_ORDERS", O_RDWR), .events = POLLIN};
    const int ledger_fd = open_from_environment("SOAK_LEDGER", O_WRONLY | O_APPEND);
    struct player player = {.live = live, .second = UNKNOWN};
    int result = orders.fd < 0 || ledger_fd < 0 ? error_from_errno(err, "opening $SOAK_ORDERS and $SOAK_LEDGER") : 0;

    live_report(live, &(struct live_status){.state = LIVE_CAPTURING, .rung = "soak"});
    while (result == 0 && !live->stopping) {
        char line[64];
        int64_t from = 0;
        int64_t to = 0;

        if (live_idle(live, &orders, 1, UNKNOWN) <= 0)
            continue;
        struct bytes order = bytes_of(line, (size_t)max_i64(read(orders.fd, line, sizeof line), 0));
        result = bytes_take_integer(&order, &from) && bytes_take_prefix(&order, " ") && bytes_take_integer(&order, &to)
                     ? play(&player, from, to, ledger_fd, err)
                     : error_set(err, -EINVAL, "an order is two numbers");
    }
    disconnect(&player);
    return result;
}

int main(int argc, char **argv)
{
    return worker_main(argc, argv, &android_setting_table, follow_orders);
}
