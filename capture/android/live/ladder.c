#include "capture/android/live/ladder.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/android/live/android_phone.h"
#include "capture/android/live/phone_context.h"

#define PROBE_AGAIN_NS NS_PER_S

enum { BACK_OFF_DOUBLINGS_MAX = 6 };

/* Only a try shows whether a silent source speaks again, and one that fails costs seconds of frames. */
enum { SILENT_DOUBLINGS_MIN = 4 };

/* A rung that failed after delivering for this many `retry` periods gets another chance at once. */
enum { STEADY_RETRIES = 2 };

static const struct rung *const RUNGS[RUNG_COUNT] = {&consumer_socket_rung, &perfetto_rung, &framestats_rung,
                                                     &latency_rung};

struct ladder {
    struct android_phone phone;
    struct context *context;

    enum rung_id current; /* RUNG_COUNT while none runs. */
    void *state;
    int64_t started_mono_ns;
    int64_t started_ns;
    int64_t step_mono_ns;
    enum loss gap_reason; /* Why the last rung ended; LOSS_NONE before any has. */
    int32_t rank_before;  /* Of the rung that ran before this one. */

    struct attempts {
        int error; /* The last one, or 0. */
        int failures;
        bool was_silent; /* And has reported no frame since. */
        int64_t next_mono_ns;
    } attempts[RUNG_COUNT];
};

static void hold_off(struct ladder *ladder, enum rung_id id, int code, const struct error *why)
{
    struct attempts *attempts = &ladder->attempts[id];

    if (code == -ENOMSG) {
        attempts->was_silent = true;
        attempts->failures = (int)max_i64(attempts->failures, SILENT_DOUBLINGS_MIN);
    }
    const int64_t wait_ns = ladder->phone.settings->retry_ns << min_i64(attempts->failures, BACK_OFF_DOUBLINGS_MAX);

    if (code != attempts->error && code != -ENOTSUP)
        log_info("no capture by %s: %s", RUNG_NAMES[id], why->message);
    attempts->error = code;
    attempts->failures = code == -EBUSY ? 0 : (int)min_i64(attempts->failures + 1, BACK_OFF_DOUBLINGS_MAX);
    attempts->next_mono_ns = code == -ENOTSUP ? INT64_MAX : clock_mono_ns() + wait_ns;
    phone_note(&ladder->phone, RUNG_NAMES[id], why->message);
}

/* A rung is to blame only if the phone still answers. Otherwise the capture ends with the error. */
static int judge_failure(struct ladder *ladder, enum rung_id id, int code, const struct error *why, struct error *err)
{
    if (code == -ECANCELED || code == -ENOMEM || code == -ESTALE) {
        *err = *why;
        return code;
    }
    const int link = code == -ENOTSUP || code == -EBUSY ? 0 : phone_read_clock(&ladder->phone, err);
    if (link < 0)
        return error_wrap(err, link, "the link to the phone is lost");
    hold_off(ladder, id, code, why);
    if (code == -ENOMSG && id == RUNG_CONSUMER_SOCKET && ladder->phone.sdk >= SDK_ANDROID_12) {
        ladder->attempts[RUNG_PERFETTO] = ladder->attempts[id]; /* It has the same source. */
        phone_note(&ladder->phone, RUNG_NAMES[RUNG_PERFETTO], why->message);
    }
    return 0;
}

static void close_rung(struct ladder *ladder, enum loss gap_reason)
{
    if (ladder->current == RUNG_COUNT)
        return;
    RUNGS[ladder->current]->close(ladder->state);
    stage_fetch_end(ladder->phone.stages);
    ladder->state = NULL;
    ladder->current = RUNG_COUNT;
    ladder->gap_reason = gap_reason;
}

static void drain_rung(struct ladder *ladder)
{
    struct error why;

    stage_fetch_switch(ladder->phone.stages, false);
    if (ladder->current != RUNG_COUNT && RUNGS[ladder->current]->drain(ladder->state, &why) < 0)
        event_emit_loss(ladder->phone.events, LOSS_UNDRAINED_CAPTURES, 1, why.message);
    close_rung(ladder, LOSS_RUNG_CHANGES);
}

/* Two sources see one frame at different times and under different names, so they cannot overlap. The hand-over is a
 * gap instead, from the last watermark on, whose frames are left out even if the new rung has them. */
static int start_rung(struct ladder *ladder, enum rung_id id, struct error *why)
{
    struct android_phone *phone = &ladder->phone;

    ladder->rank_before = phone->status.rank;
    int code = RUNGS[id]->start(phone, &ladder->state, why);

    if (code == 0 && ladder->gap_reason && (code = phone_read_clock(phone, why)) == 0) {
        phone->counted_ns = phone->now_ns;
        event_emit_gap(phone->events, ladder->gap_reason, max_i64(phone->complete_ns, ladder->started_ns),
                       phone->now_ns);
    }
    if (code < 0) {
        RUNGS[id]->close(ladder->state);
        ladder->state = NULL;
        return code;
    }
    ladder->current = id;
    ladder->started_mono_ns = ladder->step_mono_ns = clock_mono_ns();
    ladder->started_ns = phone->now_ns;
    ladder->attempts[id].error = 0;
    if (!ladder->attempts[id].was_silent)
        phone_note(phone, RUNG_NAMES[id], NULL);
    for (size_t lower = id + 1; lower < RUNG_COUNT; lower++) {
        ladder->attempts[lower] = (struct attempts){0};
        phone_note(phone, RUNG_NAMES[lower], NULL);
    }
    return 0;
}

static int climb(struct ladder *ladder, struct error *err)
{
    struct android_phone *phone = &ladder->phone;

    for (enum rung_id id = phone->settings->best_rung; id < RUNG_COUNT && id < ladder->current; id++) {
        struct error why;

        if (phone->live->stopping || clock_mono_ns() < ladder->attempts[id].next_mono_ns)
            continue;
        /* A rung that found nothing to read would start well enough, and keep a lower one out for seconds. */
        const bool needs_check = ladder->current != RUNG_COUNT || ladder->attempts[id].error == -ENODATA;
        int code = needs_check && RUNGS[id]->check ? RUNGS[id]->check(phone, &why) : 0;
        if (code == 0) {
            drain_rung(ladder);
            code = start_rung(ladder, id, &why);
        }
        if (code < 0 && (code = judge_failure(ladder, id, code, &why, err)) < 0)
            return code;
    }
    return 0;
}

static int step(struct ladder *ladder, struct error *err)
{
    const enum rung_id id = ladder->current;
    const int64_t now_mono_ns = clock_mono_ns();
    struct error why;
    int code = RUNGS[id]->step(ladder->state, &why);

    ladder->step_mono_ns =
        now_mono_ns +
        min_i64(ladder->phone.settings->read_period_ns * RUNGS[id]->period_percent / 100, ladder->phone.step_within_ns);
    if (ladder->attempts[id].was_silent &&
        sightings_have_since(&ladder->phone.sightings, COVER_JUDGED, ladder->started_ns + NS_PER_S)) {
        ladder->attempts[id].was_silent = false;
        phone_note(&ladder->phone, RUNG_NAMES[id], NULL);
    }
    if (code == 0)
        return 0;
    const bool was_steady = code != -ENOMSG && ladder->phone.complete_ns > ladder->started_ns &&
                            now_mono_ns - ladder->started_mono_ns >= STEADY_RETRIES * ladder->phone.settings->retry_ns;
    if (code == -EBUSY)
        drain_rung(ladder);
    close_rung(ladder, LOSS_CAPTURE_FAILURES);
    code = judge_failure(ladder, id, code, &why, err);
    if (was_steady) {
        ladder->attempts[id].failures = 0;
        ladder->attempts[id].next_mono_ns = 0;
    }
    return code;
}

static void report(struct ladder *ladder)
{
    struct android_phone *phone = &ladder->phone;
    struct live_status *status = &phone->status;
    const bool is_capturing = ladder->current != RUNG_COUNT;

    status->yields = phone->settings->best_rung > RUNG_CONSUMER_SOCKET && ladder->current == phone->settings->best_rung;
    for (size_t id = 0; id < ladder->current; id++)
        status->yields = status->yields || ladder->attempts[id].error == -EBUSY;
    status->state = is_capturing ? LIVE_CAPTURING : status->yields ? LIVE_WAITING : LIVE_UNUSABLE;
    status->problem = (struct phone_problem){0};
    phone_say_overloaded(phone, ladder->current == RUNG_CONSUMER_SOCKET && phone->overload.is_on &&
                                    phone->live->profile == LIVE_PROFILE_DEEP);
    strncpy(status->rung, is_capturing ? RUNG_NAMES[ladder->current] : "", sizeof status->rung - 1);
    if (!is_capturing) {
        status->rank = 0;
        phone_problem_set(&status->problem, DEVICE_UNSUPPORTED, "no rung of the capture ladder works on this phone now",
                          "See each rung's reason. jankd keeps trying them.");
    }
    const int32_t rank = status->rank;
    if (is_capturing && ladder->attempts[ladder->current].was_silent) /* It is no better until it shows a frame. */
        status->rank = ladder->rank_before;
    live_report(phone->live, status);
    status->rank = rank;
}

static int idle(struct ladder *ladder, struct error *err)
{
    struct pollfd watched[CONTEXT_FDS_MAX];
    const size_t count = context_watch(ladder->context, watched);
    const int64_t until_mono_ns = ladder->current != RUNG_COUNT
                                      ? min_i64(ladder->step_mono_ns, context_due_mono_ns(ladder->context))
                                      : clock_mono_ns() + min_i64(ladder->phone.settings->retry_ns, PROBE_AGAIN_NS);
    const int ready = live_idle(ladder->phone.live, watched, count, until_mono_ns);

    if (ready == -EINTR)
        ladder->step_mono_ns = 0;
    else if (ready < 0)
        return error_set(err, ready, "waiting: %s", strerror(-ready));
    else if (ready > 0)
        context_collect(ladder->context);
    return 0;
}

static int run_once(struct ladder *ladder, struct error *err)
{
    int code = climb(ladder, err);

    if (code == 0 && ladder->current != RUNG_COUNT && clock_mono_ns() >= ladder->step_mono_ns) {
        code = step(ladder, err);
        if (code < 0 || ladder->current == RUNG_COUNT)
            return code;
        context_ask(ladder->context); /* Straight after a step, when the next is furthest off. */
    } else if (code == 0 && clock_mono_ns() >= context_due_mono_ns(ladder->context)) {
        context_ask(ladder->context);
    }
    if (code < 0 || ladder->phone.live->stopping)
        return code;
    report(ladder);
    return idle(ladder, err);
}

static int await_boot(struct android_phone *phone, struct error *err)
{
    int code = 0;

    while (!phone->live->stopping && (code = phone_probe(phone, err)) == -EAGAIN) {
        phone->status.state = LIVE_WAITING;
        phone_problem_set(&phone->status.problem, PROBLEM_BOOTING, err->message, "");
        live_report(phone->live, &phone->status);
        live_idle(phone->live, NULL, 0, clock_mono_ns() + phone->settings->read_period_ns);
    }
    return code;
}

int android_capture(struct live *live, struct error *err)
{
    struct ladder ladder = {.current = RUNG_COUNT};
    int code = android_phone_init(&ladder.phone, live, err);

    if (code == 0)
        code = await_boot(&ladder.phone, err);
    if (code == 0 && !(ladder.context = context_new(&ladder.phone)))
        code = error_set(err, -ENOMEM, "out of memory");
    for (size_t id = 0; code == 0 && id < ladder.phone.settings->best_rung; id++)
        phone_note(&ladder.phone, RUNG_NAMES[id], "ruled out by the setting best_rung");
    if (code == 0 && live->is_trial)
        context_ask_rare(&ladder.phone);
    live_new_epoch(live);
    while (code == 0 && !live->stopping)
        code = run_once(&ladder, err);
    context_free(ladder.context);
    if (code == 0)
        drain_rung(&ladder);
    close_rung(&ladder, LOSS_NONE);
    android_phone_done(&ladder.phone);
    return live->stopping ? 0 : code;
}
