#include "capture/ios/live/capture.h"

#include "base/clock.h"
#include "capture/ios/live/session.h"

enum { RETRY_FACTOR_MAX = 8 };

int ios_capture_once(struct phone *phone, struct mounting *mounting, struct recording *recording, struct error *err)
{
    struct route route = {0};
    int code = route_open(&route, phone, err);

    if (code == -ENOSYS && (code = image_restore(phone, mounting, err)) == 0)
        code = route_open(&route, phone, err);
    if (code == 0) {
        *mounting = (struct mounting){0};
        code = session_run(phone, &route, recording, err);
    }
    route_close(&route);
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

        code = ios_capture_once(&phone, &mounting, NULL, err);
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
