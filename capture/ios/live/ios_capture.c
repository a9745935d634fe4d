#include "capture/ios/live/ios_capture.h"

#include "base/clock.h"
#include "capture/ios/link/service_directory.h"
#include "capture/ios/link/tunnel.h"
#include "capture/ios/link/tunnel_daemon.h"
#include "capture/ios/live/ios_session.h"

#define OLD_INSTRUMENTS "com.apple.instruments.remoteserver"
#define SECURE_INSTRUMENTS OLD_INSTRUMENTS ".DVTSecureSocketProxy"
#define TUNNELLED_INSTRUMENTS "com.apple.instruments.dtservicehub"

enum { RETRY_FACTOR_MAX = 8 };

/* The way to the phone's Instruments server. Zeroed is closed. */
struct route {
    const char *name;
    struct tunnel *own_tunnel;
    struct daemon_tunnel daemon_tunnel;
    struct stream instruments;
};

static int connect_inside(struct route *route, struct phone *phone, uint16_t port, struct stream *stream,
                          struct error *err)
{
    return route->own_tunnel ? tunnel_connect(route->own_tunnel, port, stream, err)
                             : daemon_connect(phone, &route->daemon_tunnel, port, stream, err);
}

static int through_tunnel(struct route *route, struct phone *phone, struct error *err)
{
    const bool is_own = phone->version >= IOS_VERSION(17, 4) && ios_setting_is_off(phone->settings->tunnel_daemon);
    struct stream directory = {0};
    uint16_t port = 0;
    int code = is_own ? tunnel_open(phone, &route->own_tunnel, &port, err)
                      : daemon_find_tunnel(phone, &route->daemon_tunnel, err);

    route->name = is_own ? "own tunnel" : "tunnel daemon";
    if (code == 0)
        code = connect_inside(route, phone, is_own ? port : route->daemon_tunnel.directory_port, &directory, err);
    if (code == 0)
        code = directory_find_port(&directory, phone->live->phone.serial, TUNNELLED_INSTRUMENTS, &port, err);
    return code < 0 ? code : connect_inside(route, phone, port, &route->instruments, err);
}

static void close_route(struct route *route)
{
    stream_close(&route->instruments);
    tunnel_close(route->own_tunnel);
    *route = (struct route){0};
}

/* -ENOSYS if the phone has no Instruments server just now. A failure leaves it closed. */
static int open_route(struct route *route, struct phone *phone, struct error *err)
{
    int code = lockdown_identify(phone, err);

    if (code < 0)
        return code;
    route->name = "lockdown";
    if (phone->version < IOS_VERSION(14, 0))
        code = lockdown_open_service(phone, OLD_INSTRUMENTS, TLS_HANDSHAKE_ONLY, &route->instruments, err);
    else if (phone->version < IOS_VERSION(17, 0))
        code = lockdown_open_service(phone, SECURE_INSTRUMENTS, TLS_STAYS_ON, &route->instruments, err);
    else
        code = through_tunnel(route, phone, err);
    if (code < 0)
        close_route(route);
    return code;
}

int ios_capture_once(struct phone *phone, struct mounting *mounting, struct error *err)
{
    struct route route = {0};
    int code = open_route(&route, phone, err);

    if (code == -ENOSYS && (code = image_restore(phone, mounting, err)) == 0)
        code = open_route(&route, phone, err);
    if (code == 0) {
        *mounting = (struct mounting){0};
        code = session_run(phone, &route.instruments, route.name, err);
    }
    close_route(&route);
    return code;
}

/* A connection that falls silent may only have lost its tunnel; a phone that then does not answer a new one is stuck.
 */
static void report_failure(struct phone *phone, int code, const struct error *err)
{
    struct live_status *status = &phone->status;
    const bool is_stuck = code == -ETIMEDOUT && status->state != LIVE_CAPTURING;
    const bool is_described = code == PHONE_REFUSES;

    if (is_stuck)
        phone_problem_set(&status->problem, DEVICE_NOT_ANSWERING, err->message,
                          "If it lasts, replug or restart the phone.");
    else if (!is_described)
        phone_problem_set(&status->problem, "connection_lost", err->message, "");
    status->state = is_stuck || is_described ? LIVE_UNUSABLE : LIVE_STARTING;
    status->rung[0] = '\0';
    status->rank = 0;
    status->note_count = 0;
    live_report(phone->live, status);
}

int ios_capture(struct live *live, struct error *err)
{
    struct mounting mounting = {0};
    struct phone phone;
    int64_t factor = 1;
    int code = ios_phone_init(&phone, live, err);

    if (code < 0)
        return code;
    live_report(live, &phone.status);
    while (!live->stopping) {
        const int64_t began_ns = clock_mono_ns();

        code = ios_capture_once(&phone, &mounting, err);
        if (live->stopping)
            break;
        if (code == -ENOMEM)
            return code;
        live_new_epoch(live);
        if (phone.status.state == LIVE_CAPTURING &&
            clock_mono_ns() - began_ns > RETRY_FACTOR_MAX * phone.settings->retry_ns)
            factor = 1;
        report_failure(&phone, code, err);
        live_idle(live, NULL, 0, clock_mono_ns() + factor * phone.settings->retry_ns);
        factor = min_i64(2 * factor, RETRY_FACTOR_MAX);
    }
    return 0;
}
