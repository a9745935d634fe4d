/* A rack without phones: made-up summaries and alerts go through jankd's own store and broker connection.
 *
 *     simulated-rack NAME STATE_DIR BROKER_URL PHONES PERIOD
 *     simulated-rack --remember STATE_DIR PHONES DAYS    only makes a history, and prints the time that it lost
 *
 * SIGUSR1 stops the phones and prints what they made, as JSON. SIGTERM ends it. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "history/history_requests.h"
#include "model/alert.h"
#include "transport/mqtt/uplink.h"
#include "transport/random.h"
#include "transport/store/kept.h"

enum { FPS = 60, ALERT_EVERY = 60 }; /* Summaries of one phone from one alert to the next. */

struct rack {
    struct outbox *outbox;
    struct uplink *uplink;
    struct requests *requests;
    struct history_service history;
    int64_t phones;
    int64_t period_ns;
    uint64_t summaries, frames, missed, fired, resolved;
    struct summary summary;
    struct alert alert;
    char firing[RACK_PHONES_MAX][ALERT_ID_MAX];
};

static const char *const apps[] = {"com.example.game", "com.android.systemui", "com.example.launcher"};
static const char *const gauges[] = {"cpu_celsius",     "gpu_celsius",      "skin_celsius",
                                     "battery_celsius", "thermal_status",   "battery_percent",
                                     "app_cpu_percent", "app_memory_bytes", "refresh_hz"};

static int64_t below(int64_t limit)
{
    return (int64_t)(random_id() % (uint64_t)limit);
}

static void add_app(struct summary *summary, const char *name, int64_t frames)
{
    struct app_summary *app = summary_app(summary, name, 1000 + (int32_t)summary->app_count);
    const int64_t missed = below(frames / 20 + 2);

    frame_counts_expect(&app->tally.frames, SOURCE_FRAMETIMELINE);
    app->tally.frames.total = app->tally.frames.drawn = app->tally.frames.judged = app->tally.pacing.pictures =
        (uint64_t)frames;
    app->tally.frames.missed = app->tally.frames.app = (uint64_t)missed;
    for (int64_t i = 0; i < frames; i++) {
        const int64_t time_ns = NS_PER_S / FPS * (i < missed ? 2 + below(4) : 1);

        if (i < missed)
            app->tally.frames.causes[CAUSE_APP_WORK + below(4)]++;
        histogram_add(&app->spread.frame_time, time_ns);
        histogram_add(&app->spread.overrun, time_ns - (20 + i % 6) * NS_PER_MS);
        app->tally.pacing.drawing_ns += time_ns;
    }
    frame_counts_merge(&summary->tally.frames, &app->tally.frames);
}

static void send_summary(struct rack *rack, const char *device)
{
    struct summary *summary = &rack->summary;
    const int64_t seconds = min_i64(max_i64(rack->period_ns / NS_PER_S, 1), SUMMARY_POINTS_MAX);

    summary_clear(summary);
    summary->end_ns = clock_mono_ns() + rack->period_ns;
    summary->start_ns = summary->end_ns - rack->period_ns;
    summary->wall_ns = clock_wall_ns();
    summary->clock_synchronised = true;
    summary->source = SOURCE_FRAMETIMELINE;
    for (size_t i = 0; i < ARRAY_LENGTH(apps); i++)
        add_app(summary, apps[i], seconds * (i == 0 ? FPS : 2));
    for (int64_t i = 0; i < seconds; i++)
        summary->points[summary->point_count++] = (struct fps_point){
            summary->start_ns + i * NS_PER_S, (double)(FPS - below(3)), FPS_VALID, summary->source, FPS_BY_PRESENTS};
    for (size_t i = 0; i < ARRAY_LENGTH(gauges); i++)
        summary_add_sample(summary, gauges[i], 30 + (double)below(100) / 10);
    kept_add_summary((struct kept){rack->outbox, device}, summary);
    rack->summaries++;
    rack->frames += summary->tally.frames.total;
    rack->missed += summary->tally.frames.missed;
}

/* Fires an alert if `id` is empty, and else resolves it. */
static void toggle_alert(struct rack *rack, const char *device, char id[ALERT_ID_MAX])
{
    struct alert *alert = &rack->alert;

    alert_init(alert, RULE_MISSED_FRAMES);
    alert->state = id[0] ? ALERT_RESOLVED : ALERT_FIRING;
    if (!id[0])
        text_format(id, ALERT_ID_MAX, "%016" PRIx64, random_id());
    text_copy(alert->id, sizeof alert->id, id);
    text_copy(alert->app, sizeof alert->app, apps[0]);
    text_copy(alert->message, sizeof alert->message, "com.example.game missed 84 of 600 frames in 10 s");
    alert->wall_ns = clock_wall_ns();
    alert->clock_synchronised = true;
    kept_add_alert((struct kept){rack->outbox, device}, alert);
    ++*(alert->state == ALERT_FIRING ? &rack->fired : &rack->resolved);
    if (alert->state == ALERT_RESOLVED)
        id[0] = '\0';
}

static void name_phone(char device[DEVICE_ID_MAX], int64_t phone)
{
    text_format(device, DEVICE_ID_MAX, "R58M%06d%02" PRId64, (int)getpid(), phone);
}

static void close_period(struct rack *rack)
{
    const int64_t phone = (int64_t)(rack->summaries % (uint64_t)rack->phones);
    char device[DEVICE_ID_MAX];

    name_phone(device, phone);
    send_summary(rack, device);
    if (rack->firing[phone][0] || below(ALERT_EVERY) == 0 || rack->summaries == 1)
        toggle_alert(rack, device, rack->firing[phone]);
}

static void plug_phones(struct rack *rack)
{
    static struct device_state state = {
        .platform = "android", .model = "Pixel 7", .os_version = "14", .state = "capturing", .rung = "traced"};
    char device[DEVICE_ID_MAX];

    for (int64_t phone = 0; phone < rack->phones; phone++) {
        name_phone(device, phone);
        text_format(state.usb_port, sizeof state.usb_port, "1-%" PRId64 ".%" PRId64, 1 + phone / 8, 1 + phone % 8);
        phone_states_set(uplink_phone_states(rack->uplink), device, &state);
    }
}

static void print_totals(const struct rack *rack)
{
    printf("{\"summaries\": %" PRIu64 ", \"frames\": %" PRIu64 ", \"missed\": %" PRIu64 ", \"fired\": %" PRIu64
           ", \"resolved\": %" PRIu64 "}\n",
           rack->summaries, rack->frames, rack->missed, rack->fired, rack->resolved);
    fflush(stdout);
}

/* A summary for each phone and hour, with 6 of 24 signatures, and a new version of the app each day. */
static int64_t remember(struct rack *rack, struct database *database, int64_t days)
{
    static struct device_state state;
    struct summary *summary = &rack->summary;
    char device[DEVICE_ID_MAX];
    int64_t lost_ns = 0;

    for (int64_t step = 0; step < days * 24 * rack->phones; step++) {
        const int64_t hour = step / rack->phones;

        summary_clear(summary);
        summary->wall_ns = clock_wall_ns() - (days * 24 - hour) * 3600 * NS_PER_S;
        struct app_summary *app = summary_app(summary, apps[0], 1);
        frame_counts_expect(&app->tally.frames, SOURCE_FRAMETIMELINE);
        text_format(app->version, sizeof app->version, "2.%" PRId64, hour / 24);
        for (int64_t i = 0; i < 6; i++) {
            struct signature_cost *cost = &summary->signatures[summary->signature_count++];

            *cost =
                (struct signature_cost){{.cause = CAUSE_APP_WORK + (unsigned)below(4)}, 1, NS_PER_MS + below(NS_PER_S)};
            text_copy(cost->signature.app, sizeof cost->signature.app, apps[0]);
            text_format(cost->signature.screen, sizeof cost->signature.screen, "Screen%cActivity", 'A' + (int)i);
            app->tally.frames.missed++;
            app->tally.frames.lost_ns[cost->signature.cause] += cost->lost_ns;
            lost_ns += cost->lost_ns;
        }
        name_phone(device, step % rack->phones);
        text_format(state.model, sizeof state.model, "Pixel %" PRId64, 6 + step % rack->phones % 4);
        hourly_tallies_add(database, device, &state, summary);
    }
    return lost_ns;
}

static int make_history(struct rack *rack, int64_t days, struct error *err)
{
    struct database *database = history_begin(rack->history.history, err);

    if (!database)
        return -1;
    printf("%" PRId64 "\n", remember(rack, database, days));
    return history_end(rack->history.history, err);
}

static bool send_reply(void *rack, const char *id, struct bytes reply, bool is_bulk)
{
    return replies_add(uplink_replies(((struct rack *)rack)->uplink), id, reply, is_bulk);
}

static void count_loss(void *rack, enum loss loss)
{
    outbox_count_loss(((struct rack *)rack)->outbox, loss, 1);
}

static void take_request(void *rack, const struct topic *topic, struct bytes payload, bool is_retained)
{
    if (topic->kind == TOPIC_QUERY)
        requests_take(((struct rack *)rack)->requests, topic->kind, payload, is_retained, clock_mono_ns());
}

static int open_stores(struct rack *rack, const char *folder, const char *phones, struct error *err)
{
    if (!bytes_to_integer(bytes_of_text(phones), &rack->phones) || rack->phones < 1 || rack->phones > RACK_PHONES_MAX ||
        outbox_open(folder, 64 * MIB, &rack->outbox, err) < 0)
        return -1;
    return history_open(folder, 512 * MIB, rack->outbox, &rack->history.history, err);
}

static int go_online(struct rack *rack, char **argv, struct error *err)
{
    const struct uplink_settings settings = {.rack = argv[1], .outbox = rack->outbox, .broker_url = argv[3]};

    if (units_parse_duration(argv[5], &rack->period_ns, err) < 0 || rack->period_ns < NS_PER_MS ||
        !(rack->requests = requests_new((struct request_hooks){NULL, send_reply, count_loss, rack}, "", 0)) ||
        uplink_open(&settings, &rack->uplink, err) < 0)
        return -1;
    uplink_listen(rack->uplink, (struct uplink_listener){take_request, NULL, rack});
    history_service_open(&rack->history, rack->requests);
    return 0;
}

static void run(struct rack *rack, int signal_fd)
{
    struct pollfd fds[] = {{.fd = signal_fd, .events = POLLIN}, {.fd = uplink_fd(rack->uplink), .events = POLLIN}};
    const int64_t step_ns = rack->period_ns / rack->phones;
    int64_t next_ns = clock_mono_ns() + below(step_ns);
    struct signalfd_siginfo caught = {0};

    while (caught.ssi_signo != SIGTERM) {
        const int64_t wait_ns = min_i64(next_ns, uplink_deadline_ns(rack->uplink)) - clock_mono_ns();

        poll(fds, ARRAY_LENGTH(fds), (int)(min_i64(max_i64(wait_ns, 0), NS_PER_S) / NS_PER_MS) + 1);
        if (fds[0].revents && read(signal_fd, &caught, sizeof caught) > 0 && caught.ssi_signo == SIGUSR1) {
            next_ns = INT64_MAX;
            print_totals(rack);
        }
        for (; next_ns <= clock_mono_ns(); next_ns += step_ns)
            close_period(rack);
        uplink_process(rack->uplink);
    }
}

int main(int argc, char **argv)
{
    static struct rack rack;
    struct error err = {"usage: simulated-rack NAME STATE_DIR BROKER_URL PHONES PERIOD"};
    sigset_t signals;
    int64_t days = 0;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    const bool remembers =
        argc == 5 && strcmp(argv[1], "--remember") == 0 && bytes_to_integer(bytes_of_text(argv[4]), &days);
    if ((!remembers && argc != 6) || open_stores(&rack, argv[2], argv[remembers ? 3 : 4], &err) < 0 ||
        (remembers ? make_history(&rack, days, &err) : go_online(&rack, argv, &err)) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILED;
    }
    if (!remembers) {
        plug_phones(&rack);
        run(&rack, signalfd(-1, &signals, 0));
        uplink_close(rack.uplink, NS_PER_S);
    }
    history_close(rack.history.history);
    outbox_close(rack.outbox);
    return EXIT_DONE;
}
