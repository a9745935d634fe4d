#include "capture/android/live/android_phone.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/android/adb/adb_server.h"
#include "capture/android/dumpsys/context_text.h"
#include "model/readings.h"

/* Some builds never set sys.boot_completed. */
#define BOOT_MAX_NS (180 * NS_PER_S)

static bool is_counted_elsewhere(const struct android_phone *phone, const struct event *event)
{
    if (event->type != EVENT_FRAME && event->type != EVENT_TIMELINE)
        return false;
    if (is_known(event->time_ns) && event->time_ns <= phone->counted_ns)
        return true;
    /* The app's own frames stand for every ordinary window, and may carry no layer name by which to tell. */
    return event->type == EVENT_FRAME && event->frame.source == SOURCE_BUFFER_EVENTS &&
           source_can(phone->source, SEES_ONLY_APP) && !bytes_contains(event->frame.layer, "SurfaceView");
}

static void pass_event(void *context, const struct event *event)
{
    struct android_phone *phone = context;

    if (event->type != EVENT_SLICE_BEGIN || phone->source == SOURCE_SLICES) /* Beside rows, slices make no frames. */
        sightings_see(&phone->sightings, event);
    /* The rung knows the source; a decoder can only infer it. */
    if (event->type == EVENT_SOURCE || is_counted_elsewhere(phone, event))
        return;
    if (event->type == EVENT_TIMELINE)
        stage_fetch_see(phone->stages, &event->timeline);
    event_emit(phone->live->events, event);
    if (event->type <= EVENT_SLICE_END && phone->watcher.take)
        event_emit(phone->watcher, event);
}

int android_phone_init(struct android_phone *phone, struct live *live, struct error *err)
{
    *phone = (struct android_phone){
        .live = live,
        .settings = live->settings,
        .adb.live = live,
        .adb.is_polled = &phone->needs_foreground,
        .now_ns = UNKNOWN,
        .tick_ns = UNKNOWN,
        .complete_ns = UNKNOWN,
        .counted_ns = UNKNOWN,
        .step_within_ns = INT64_MAX,
        .panel_refresh_ns = UNKNOWN,
        .events = {pass_event, phone},
    };
    phone->overload.lag_max_ns = phone->settings->overload_after_ns;
    phone->overload.first_wait_ns = phone->settings->overload_wait_ns;
    text_copy(phone->status.model, sizeof phone->status.model, live->phone.model);
    phone->adb.server = adb_server_of(phone->settings->adb, &live->phone);
    phone->stages = stage_fetch_new(live->events);
    return phone->stages ? 0 : error_set(err, -ENOMEM, "out of memory");
}

void android_phone_done(struct android_phone *phone)
{
    shell_close(&phone->shell);
    stage_fetch_free(phone->stages);
}

int phone_run(struct android_phone *phone, const struct script *script, struct script_output *output, struct error *err)
{
    shell_close(&phone->shell);
    const int code = shell_run(&phone->shell, &phone->adb, script, output, err);
    adb_stream_close(&phone->shell.stream);
    return code;
}

int phone_take_uptime(struct android_phone *phone, struct bytes uptime, struct error *err)
{
    const int64_t now_ns = parse_uptime_ns(uptime);

    if (!is_known(now_ns))
        return error_set(err, -EBADMSG, "/proc/uptime does not give the phone's clock");
    if (is_known(phone->now_ns) && now_ns < phone->now_ns - NS_PER_S)
        return error_set(err, -ESTALE, "the phone has restarted");
    phone->now_ns = max_i64(phone->now_ns, now_ns);
    return 0;
}

int phone_read_clock(struct android_phone *phone, struct error *err)
{
    struct script script = {0};
    struct script_output output;
    const size_t uptime = script_add(&script, UPTIME_COMMAND);
    const int code = phone_run(phone, &script, &output, err);

    return code < 0 ? code : phone_take_uptime(phone, output.of[uptime], err);
}

int phone_probe(struct android_phone *phone, struct error *err)
{
    struct live_status *status = &phone->status;
    struct script script = {0};
    struct script_output output;
    const size_t sdk = script_add(&script, "getprop ro.build.version.sdk");
    const size_t release = script_add(&script, "getprop ro.build.version.release");
    const size_t build = script_add(&script, "getprop ro.build.fingerprint");
    const size_t serial = script_add(&script, "getprop ro.serialno");
    const size_t booted = script_add(&script, "getprop sys.boot_completed");
    const size_t uptime = script_add(&script, UPTIME_COMMAND);
    int code = phone_run(phone, &script, &output, err);

    if (code == -EACCES)
        code = error_wrap(err, code, "jankd needs adb's shell protocol, from Android 7 on");
    if (code == 0 && !bytes_to_integer(bytes_trim(output.of[sdk]), &phone->sdk))
        code = error_set(err, -EBADMSG, "getprop gives no SDK level: is this Android?");
    if (code == 0) {
        text_clean(status->os_version, sizeof status->os_version, bytes_trim(output.of[release]));
        text_clean(status->os_build, sizeof status->os_build, bytes_trim(output.of[build]));
        text_clean(status->own_serial, sizeof status->own_serial, bytes_trim(output.of[serial]));
        code = phone_take_uptime(phone, output.of[uptime], err);
    }
    if (code == 0 && !bytes_is(bytes_trim(output.of[booted]), "1") && phone->now_ns < BOOT_MAX_NS)
        code = error_set(err, -EAGAIN, "Android is still booting");
    return code;
}

void phone_tick(struct android_phone *phone, int64_t time_ns, int64_t complete_ns)
{
    phone->tick_ns = max_i64(phone->tick_ns, time_ns);
    if (is_known(complete_ns)) {
        complete_ns = max_i64(phone->complete_ns, min_i64(max_i64(complete_ns, 0), phone->tick_ns));
        phone->complete_ns = complete_ns;
    }
    const int64_t age_ns = max_i64(phone->now_ns, phone->tick_ns) - phone->tick_ns;
    event_emit_tick(phone->events, phone->tick_ns, complete_ns, clock_wall_ns() - age_ns);
}

int phone_fetch_stages(struct android_phone *phone, struct error *err)
{
    struct script script = {0};
    struct script_output output;

    if (!stage_fetch_ask(phone->stages, &script, phone->now_ns))
        return 0;
    const int code = phone_run(phone, &script, &output, err);
    if (code < 0)
        output = (struct script_output){0};
    stage_fetch_take(phone->stages, &output);
    return code == -ETIMEDOUT ? code : 0;
}

void phone_set_source(struct android_phone *phone, enum frame_source source)
{
    if (source != phone->source)
        event_emit_source(phone->live->events, source);
    phone->source = source;
}

void phone_set_profile(struct android_phone *phone, enum live_profile profile)
{
    const char *name = profile == LIVE_PROFILE_DEEP ? "deep" : "light";

    stage_fetch_switch(phone->stages, profile != LIVE_PROFILE_DEEP && phone->settings->stages);
    event_emit_fact(phone->events, phone->tick_ns, FACT_PROFILE, bytes_of_text(name));
}

void phone_say_overloaded(struct android_phone *phone, bool is_overloaded)
{
    char reason[PHONE_SENTENCE_MAX];

    if (is_overloaded != phone->says_overloaded) {
        event_emit_fact(phone->events, phone->tick_ns, FACT_OVERLOADED, bytes_of_text(is_overloaded ? "yes" : "no"));
        event_emit_loss(phone->events, LOSS_OVERLOADS, is_overloaded, "dropping from deep to light");
    }
    phone->says_overloaded = is_overloaded;
    if (!is_overloaded)
        return;
    text_format(
        reason, sizeof reason,
        "the host cannot keep up with deep, so the profile is light and late frames get only a stage; deep returns "
        "after %s without lag",
        units_duration(overload_wait_ns(&phone->overload)).text);
    phone_problem_set(&phone->status.problem, FACT_OVERLOADED, reason,
                      "trace fewer phones deeply, narrow atrace_apps, or use a faster host, hub or cable");
}

void phone_note(struct android_phone *phone, const char *subject, const char *text)
{
    if (!live_status_note(&phone->status, subject, text))
        event_emit_loss(phone->events, LOSS_STATUS_NOTES, 1, text);
}
