#include "capture/android/live/phone_context.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/dumpsys/app_reports.h"
#include "capture/android/dumpsys/app_usage.h"
#include "capture/android/live/app_watch.h"
#include "model/readings.h"

static struct sent_fact *find_sent(struct readings *readings, const char *name)
{
    for (size_t i = 0; i < readings->count; i++) {
        if (strcmp(readings->facts[i].name, name) == 0)
            return &readings->facts[i];
    }
    return NULL;
}

void readings_fact(struct readings *readings, const char *name, struct bytes value)
{
    const struct bytes told = value.size > 0 ? value : bytes_of_text(FACT_UNAVAILABLE);
    const uint64_t hash = bytes_hash(told);
    struct sent_fact *sent = find_sent(readings, name);

    if (sent && sent->value_hash == hash)
        return;
    if (!sent && readings->count < READING_NAMES_MAX)
        sent = &readings->facts[readings->count++];
    if (sent)
        *sent = (struct sent_fact){name, hash};
    event_emit_fact(readings->sink, readings->time_ns, name, told);
}

void readings_word(struct readings *readings, const char *name, const char *value)
{
    readings_fact(readings, name, bytes_of_text(value ? value : ""));
}

void readings_gauge(struct readings *readings, const char *name, double value)
{
    if (isnan(value)) {
        readings_word(readings, name, NULL);
        return;
    }
    if (find_sent(readings, name))
        readings_word(readings, name, "available");
    event_emit_gauge(readings->sink, readings->time_ns, name, value);
}

/* Polled frames are those of the foreground app, so a new one must be known before its dump has turned over. */
#define CLOSE_FOCUS_PERIOD_NS (350 * NS_PER_MS)

/* In a run. Polls start after a read, so this is a little under a second. */
#define RUN_PERIOD_NS (900 * NS_PER_MS)

/* A list of all processes costs the phone more than the rest, and a new one still counts from its start. */
#define LISTING_PERIOD_NS (2500 * NS_PER_MS)

enum { THREADS_NAMED_MAX = 3 };

/* Flutter draws ordinary screens on a SurfaceView, from threads named "1.raster" and so on. */
#define FLUTTER_THREAD ".raster) "

enum poll_id { FOCUS, HEALTH, SETUP, INCIDENTS, POLL_COUNT };
_Static_assert((int)POLL_COUNT == (int)CONTEXT_FDS_MAX, "each poll has one descriptor");

/* The order of each poll's commands. */
enum { FOCUS_WINDOW, FOCUS_POWER, FOCUS_REFRESH, FOCUS_DISPLAYS };
enum { HEALTH_THERMAL, HEALTH_BATTERY, HEALTH_GPU_FIRST };
enum { APP_UPTIME, APP_PID, APP_STAT, APP_STATUS, APP_TASKS };
enum { SETUP_ANIMATION, SETUP_POWER_SAVING, SETUP_DISPLAYS, SETUP_PACKAGE };

static const struct gpu_file {
    const char *path;
    double (*parse)(struct bytes text, bool *is_offered);
} GPU_FILES[] = {
    {"/sys/class/kgsl/kgsl-3d0/gpubusy", parse_gpu_ratio_percent},
    {"/sys/kernel/gpu/gpu_busy", parse_gpu_percent},
    {"/sys/kernel/ged/hal/gpu_utilization", parse_gpu_percent},
};

struct context {
    struct android_phone *phone;
    struct readings readings;
    struct running {
        struct shell shell;
        int64_t asked_ns; /* UNKNOWN: due at once. */
        int64_t asked_mono_ns;
    } polls[POLL_COUNT];

    /* The files still in question: all at first, then the one that works, or none. */
    const struct gpu_file *gpu_files;
    size_t gpu_file_count;

    char app[PACKAGE_MAX]; /* Whom the running polls ask about. */
    int64_t pid;
    bool has_run; /* The app has had a pid since it came to the front. */
    struct app_pids pids;
    int64_t polled_ns; /* When `pid` and `left_pid` were last found alive, or UNKNOWN. */
    int64_t listed_ns;
    bool was_in_run;
    size_t listing_part; /* 0 if the running poll lists no processes. */
    struct usage_meter usage;

    char left_app[PACKAGE_MAX]; /* The last to leave the front, until it is found dead. */
    int64_t left_pid;

    struct app_watch watch;
    int64_t look_mono_ns; /* When it wants a look out of turn, or INT64_MAX. */
    int64_t refresh_ns;
    int64_t render_ns;   /* What --latency said when the panel's rate was read. */
    bool asks_for_panel; /* The next look at the focus does. */
    bool draws_on_demand;
};

static void ask_foreground(const struct android_phone *phone, struct script *script)
{
    const bool has_part = phone->sdk >= SDK_ANDROID_10 && !phone->needs_whole_window_dump;

    script_add(script, has_part ? WINDOW_DISPLAYS_COMMAND : WINDOW_COMMAND);
    script_add(script, POWER_COMMAND);
}

static void ask_focus(struct context *context, struct script *script)
{
    ask_foreground(context->phone, script);
    if (context->phone->settings->context)
        script_add(script, REFRESH_COMMAND);
    if (context->asks_for_panel)
        script_add(script, DISPLAYS_COMMAND);
}

static struct focus take_foreground(struct android_phone *phone, const struct script_output *output)
{
    const struct focus focus = parse_focus(output->of[FOCUS_WINDOW], output->of[FOCUS_POWER]);

    /* In turn while neither tells, so that one bad answer does not cost the phone for good. */
    phone->needs_whole_window_dump ^= !focus.knows_app;
    phone->knows_foreground = focus.knows_app;
    text_clean(phone->foreground, sizeof phone->foreground, focus.app);
    return focus;
}

static void ask_again(struct context *context, enum poll_id id)
{
    shell_close(&context->polls[id].shell);
    context->polls[id].asked_ns = UNKNOWN;
}

/* The display manager's dump is long, so the panel is asked about only when the render rate has changed. */
static void take_refresh(struct context *context, const struct script_output *output)
{
    struct android_phone *phone = context->phone;
    const int64_t render_ns = parse_refresh_ns(output->of[FOCUS_REFRESH]);

    if (context->asks_for_panel) {
        phone->panel_refresh_ns = parse_panel_refresh_ns(output->of[FOCUS_DISPLAYS]);
        context->render_ns = render_ns;
    }
    context->asks_for_panel = phone->sdk >= SDK_ANDROID_15 && render_ns != context->render_ns;
    if (context->asks_for_panel) {
        context->polls[FOCUS].asked_ns = UNKNOWN;
        return;
    }
    context->refresh_ns = phone->sdk >= SDK_ANDROID_15 ? phone->panel_refresh_ns : render_ns;
    readings_gauge(&context->readings, GAUGE_REFRESH_HZ,
                   is_known(context->refresh_ns) ? (double)NS_PER_S / (double)context->refresh_ns : NAN);
}

static void take_focus(struct context *context, const struct script_output *output)
{
    struct android_phone *phone = context->phone;
    struct readings *readings = &context->readings;
    const struct focus focus = take_foreground(phone, output);

    readings_word(readings, FACT_SCREEN, focus.screen);
    readings_word(readings, FACT_FOREGROUND_APP,
                  focus.knows_app && focus.app.size == 0 ? FOREGROUND_NONE : phone->foreground);
    if (phone->settings->context)
        take_refresh(context, output);
    if (strcmp(context->app, phone->foreground) != 0) {
        if (is_known(context->pid)) {
            memcpy(context->left_app, context->app, sizeof context->left_app);
            context->left_pid = context->pid;
        }
        memcpy(context->app, phone->foreground, sizeof context->app);
        context->pid = UNKNOWN;
        context->draws_on_demand = context->has_run = false;
        ask_again(context, HEALTH);
        ask_again(context, SETUP);
    }
}

static void ask_each_process(const struct context *context, struct script *script, const char *file, const char *rest)
{
    char paths[LOAD_PROCESSES_MAX * 32] = "";

    for (size_t i = 0; i < context->pids.count; i++)
        text_format(paths + strlen(paths), sizeof paths - strlen(paths), " /proc/%" PRId32 "/%s", context->pids.list[i],
                    file);
    script_add(script, "cat%s%s", paths, rest);
}

static void ask_health(struct context *context, struct script *script)
{
    script_add(script, "dumpsys thermalservice");
    script_add(script, "dumpsys battery");
    for (size_t i = 0; i < context->gpu_file_count; i++)
        script_add(script, "cat %s", context->gpu_files[i].path);
    if (context->left_app[0])
        script_add_quoting(script, "pidof ", context->left_app, "");
    script_add(script, UPTIME_COMMAND);
    context->listing_part = 0;
    if (!context->app[0])
        return;
    script_add_quoting(script, "pidof ", context->app, "");
    if (is_known(context->pid)) {
        ask_each_process(context, script, "stat", "");
        ask_each_process(context, script, "status", " | grep -e VmRSS:");
        ask_each_process(context, script, "task/*/stat", "");
    }
    if (!is_known(context->pid) || context->phone->now_ns - context->listed_ns >= LISTING_PERIOD_NS ||
        context->was_in_run != context->phone->live->is_in_run)
        context->listing_part = script_add_quoting(script, PROCESSES_COMMAND, context->app, "");
    context->was_in_run = context->phone->live->is_in_run;
}

static void take_gpu(struct context *context, const struct bytes *answers)
{
    for (size_t i = 0; i < context->gpu_file_count; i++) {
        bool is_offered = false;
        const double percent = context->gpu_files[i].parse(answers[i], &is_offered);

        if (is_offered && !isnan(percent))
            readings_gauge(&context->readings, GAUGE_GPU_DEVICE, percent);
        if (is_offered) {
            context->gpu_files += i;
            context->gpu_file_count = 1;
            return;
        }
    }
    if (context->gpu_file_count > 1)
        context->gpu_file_count = 0;
    readings_gauge(&context->readings, GAUGE_GPU_DEVICE, NAN);
}

static void take_load(struct context *context, const struct bytes *answers, bool is_of_app)
{
    struct readings *readings = &context->readings;
    struct usage_text text = {.app = context->app, .time_ns = parse_uptime_ns(answers[APP_UPTIME])};
    char names[THREADS_NAMED_MAX * (LOAD_NAME_MAX + 2)] = "";

    if (is_of_app)
        text = (struct usage_text){text.app,          (int32_t)context->pid, text.time_ns,
                                   answers[APP_STAT], answers[APP_STATUS],   answers[APP_TASKS]};
    const struct app_usage usage = usage_meter_read(&context->usage, &text, readings->sink);
    if (!is_of_app)
        return;
    context->draws_on_demand = bytes_contains(answers[APP_TASKS], FLUTTER_THREAD);
    readings_gauge(readings, GAUGE_APP_MEMORY_BYTES, usage.memory_bytes);
    event_emit_loss(readings->sink, LOSS_UNMEASURED_THREADS, usage.left_out, NULL);
    if (usage.is_readable && isnan(usage.percent))
        return;
    readings_gauge(readings, GAUGE_APP_CPU_PERCENT, usage.percent);
    for (size_t i = 0; i < min_size(usage.busiest_count, THREADS_NAMED_MAX); i++)
        text_format(names + strlen(names), sizeof names - strlen(names), "%s%s", i > 0 ? ", " : "",
                    usage.busiest[i].name);
    if (usage.busiest_count > 0)
        readings_gauge(readings, GAUGE_APP_BUSIEST_THREAD_PERCENT, usage.busiest[0].percent);
    readings_word(readings, FACT_APP_BUSIEST_THREADS, usage.percent == 0 ? "none" : names);
}

/* False if the poll has not read all of them. */
static bool take_processes(struct context *context, int64_t pid, const struct script_output *output)
{
    const struct app_pids asked = context->pids;
    bool has_all = pid == context->pid;

    if (pid != context->pid) {
        context->pids = (struct app_pids){is_known(pid), {is_known(pid) ? (int32_t)pid : 0}};
        context->listed_ns = 0;
        if (is_known(pid) && context->has_run)
            ask_again(context, SETUP); /* It may have been installed anew. */
        context->has_run |= is_known(pid);
    }
    context->pid = pid;
    if (!context->listing_part)
        return has_all;
    context->listed_ns = context->phone->now_ns;
    event_emit_loss(context->readings.sink, LOSS_UNMEASURED_PROCESSES,
                    app_pids_take(&context->pids, context->app, output->of[context->listing_part]), NULL);
    return has_all && context->pids.count == asked.count &&
           memcmp(context->pids.list, asked.list, asked.count * sizeof asked.list[0]) == 0;
}

static bool tell_if_dead(struct context *context, const char *app, int64_t pid, struct bytes pidof, int64_t now_ns)
{
    char death[PACKAGE_MAX + 24];

    if (!is_known(pid) || !parse_pid_is_gone(pidof, pid))
        return false;
    text_format(death, sizeof death, "%" PRId64 " %s", pid, app);
    event_emit_fact(context->readings.sink, context->readings.time_ns, FACT_APP_DIED, bytes_of_text(death));
    app_log_found_dead(&context->watch.log, app, (int32_t)pid, context->polled_ns, now_ns);
    return true;
}

static void take_health(struct context *context, const struct script_output *output)
{
    struct readings *readings = &context->readings;
    const struct thermal thermal = parse_thermal(output->of[HEALTH_THERMAL]);
    const struct battery battery = parse_battery(output->of[HEALTH_BATTERY]);
    const struct bytes *left_answer = &output->of[HEALTH_GPU_FIRST + context->gpu_file_count];
    const struct bytes *app_answers = context->left_app[0] ? left_answer + 1 : left_answer;
    const int64_t pid = parse_pid(app_answers[APP_PID]);
    const int64_t now_ns = max_i64(context->polls[HEALTH].asked_ns, parse_uptime_ns(app_answers[APP_UPTIME]));

    readings_gauge(readings, GAUGE_THERMAL_STATUS, thermal.status);
    readings_gauge(readings, GAUGE_CPU_CELSIUS, thermal.cpu);
    readings_gauge(readings, GAUGE_GPU_CELSIUS, thermal.gpu);
    readings_gauge(readings, GAUGE_SKIN_CELSIUS, thermal.skin);
    readings_gauge(readings, GAUGE_BATTERY_PERCENT, battery.percent);
    readings_gauge(readings, GAUGE_BATTERY_CELSIUS, battery.celsius);
    take_gpu(context, &output->of[HEALTH_GPU_FIRST]);
    if (context->left_app[0] && tell_if_dead(context, context->left_app, context->left_pid, *left_answer, now_ns))
        context->left_app[0] = '\0';
    tell_if_dead(context, context->app, context->pid, app_answers[APP_PID], now_ns);
    context->polled_ns = now_ns;
    if (take_processes(context, pid, output) || !is_known(pid))
        take_load(context, app_answers, is_known(pid));
    else
        context->polls[HEALTH].asked_ns = UNKNOWN;
    if (is_known(pid))
        app_log_saw_in_front(&context->watch.log, bytes_of_text(context->app), (int32_t)pid, context->phone->now_ns);
}

static void ask_setup(struct context *context, struct script *script)
{
    script_add(script, "settings get global animator_duration_scale");
    script_add(script, "settings get global low_power");
    script_add(script, DISPLAYS_COMMAND);
    if (context->app[0])
        script_add_quoting(script, "dumpsys package ", context->app, " | grep -e versionName= -e pkgFlags=");
}

static void take_setup(struct context *context, const struct script_output *output)
{
    struct readings *readings = &context->readings;

    if (context->phone->sdk >= SDK_ANDROID_15) /* The panel may change its mode and keep the render rate. */
        context->phone->panel_refresh_ns = parse_panel_refresh_ns(output->of[SETUP_DISPLAYS]);
    readings_word(readings, FACT_OS_BUILD, context->phone->status.os_build);
    readings_fact(readings, FACT_ANIMATION_SCALE, parse_animation_scale(output->of[SETUP_ANIMATION]));
    readings_word(readings, FACT_POWER_SAVING, parse_power_saving(output->of[SETUP_POWER_SAVING]));
    readings_word(readings, FACT_SCREEN_MIRRORING, parse_mirroring(output->of[SETUP_DISPLAYS]));
    readings_fact(readings, FACT_APP_VERSION, parse_version(output->of[SETUP_PACKAGE]));
    readings_word(readings, FACT_APP_DEBUGGABLE, parse_debuggable(output->of[SETUP_PACKAGE]));
}

static struct app_scene scene_of(const struct context *context)
{
    const struct android_phone *phone = context->phone;

    return (struct app_scene){.app = phone->foreground,
                              .draws_on_demand = context->draws_on_demand,
                              .refresh_ns = context->refresh_ns,
                              .tick_ns = phone->tick_ns,
                              .complete_ns = phone->complete_ns,
                              .polled_ns = phone->live->is_in_run ? context->polled_ns : UNKNOWN};
}

static void ask_incidents(struct context *context, struct script *script)
{
    const struct app_scene scene = scene_of(context);

    context->look_mono_ns = INT64_MAX;
    app_watch_ask(&context->watch, script, context->phone->now_ns, &scene);
}

static void take_incidents(struct context *context, const struct script_output *output)
{
    const struct app_scene scene = scene_of(context);
    const int64_t again_ns = app_watch_take(&context->watch, output, &scene);

    context->look_mono_ns = is_known(again_ns) ? clock_mono_ns() + again_ns : INT64_MAX;
    phone_note(context->phone, "incidents", app_watch_problem(&context->watch));
}

static const struct poll_kind {
    void (*ask)(struct context *context, struct script *script);
    void (*take)(struct context *context, const struct script_output *output);
    int64_t period_ns;
} POLLS[POLL_COUNT] = {
    [FOCUS] = {ask_focus, take_focus, 2 * NS_PER_S},
    [HEALTH] = {ask_health, take_health, 10 * NS_PER_S},
    [SETUP] = {ask_setup, take_setup, 60 * NS_PER_S},
    [INCIDENTS] = {ask_incidents, take_incidents, 350 * NS_PER_MS}, /* After each read, so no hang fits between two. */
};

struct context *context_new(struct android_phone *phone)
{
    struct context *context = calloc(1, sizeof *context);

    if (!context)
        return NULL;
    context->phone = phone;
    context->readings.sink = phone->events;
    context->gpu_files = GPU_FILES;
    context->gpu_file_count = ARRAY_LENGTH(GPU_FILES);
    context->pid = context->polled_ns = context->refresh_ns = context->render_ns = UNKNOWN;
    context->asks_for_panel = phone->sdk >= SDK_ANDROID_15 && phone->settings->context;
    context->look_mono_ns = INT64_MAX;
    app_watch_init(&context->watch, phone->live->events, phone->sdk >= SDK_ANDROID_11, phone->now_ns);
    if (phone->settings->context)
        phone->watcher = app_watch_sink(&context->watch);
    for (enum poll_id id = 0; id < POLL_COUNT; id++)
        ask_again(context, id);
    return context;
}

void context_free(struct context *context)
{
    if (!context)
        return;
    context->phone->watcher = (struct event_sink){0};
    for (size_t id = 0; id < POLL_COUNT; id++)
        shell_close(&context->polls[id].shell);
    free(context);
}

static bool is_running(const struct running *poll)
{
    return adb_stream_is_open(&poll->shell.stream);
}

static bool is_due(const struct context *context, enum poll_id id)
{
    const struct android_phone *phone = context->phone;
    const struct running *poll = &context->polls[id];
    const bool follows_closely = id == FOCUS && phone->needs_foreground;
    const int64_t period_ns =
        phone->live->is_in_run && (id == FOCUS || id == HEALTH) ? RUN_PERIOD_NS : POLLS[id].period_ns;

    if (is_running(poll) || !(phone->settings->context || follows_closely))
        return false;
    return !is_known(poll->asked_ns) || (id == INCIDENTS && clock_mono_ns() >= context->look_mono_ns) ||
           phone->now_ns - poll->asked_ns >= (follows_closely ? CLOSE_FOCUS_PERIOD_NS : period_ns);
}

static void give_up(struct context *context, struct running *poll, const struct error *why)
{
    event_emit_loss(context->phone->events, LOSS_CONTEXT_POLLS, 1, why->message);
    shell_close(&poll->shell);
    context->look_mono_ns = INT64_MAX;
}

void context_ask(struct context *context)
{
    const struct android_phone *phone = context->phone;
    struct error why;

    for (enum poll_id id = 0; id < POLL_COUNT && is_known(phone->tick_ns) && !phone->live->stopping; id++) {
        struct running *poll = &context->polls[id];

        if (is_running(poll) && clock_mono_ns() - poll->asked_mono_ns > ADB_PATIENCE_NS) {
            error_set(&why, -ETIMEDOUT, "a context command does not end");
            give_up(context, poll, &why);
        }
        if (!is_due(context, id))
            continue;
        struct script script = {0};
        POLLS[id].ask(context, &script);
        poll->asked_ns = phone->now_ns;
        poll->asked_mono_ns = clock_mono_ns();
        if (shell_start(&poll->shell, &phone->adb, &script, SHELL_TEXT_MAX, &why) < 0) {
            give_up(context, poll, &why);
            break;
        }
    }
    context_collect(context); /* A quick answer may have come along with the shell's acceptance. */
}

int64_t context_due_mono_ns(const struct context *context)
{
    return context->look_mono_ns;
}

size_t context_watch(const struct context *context, struct pollfd watched[CONTEXT_FDS_MAX])
{
    size_t count = 0;

    for (size_t id = 0; id < POLL_COUNT; id++) {
        if (is_running(&context->polls[id]))
            watched[count++] = (struct pollfd){.fd = context->polls[id].shell.stream.fd, .events = POLLIN};
    }
    return count;
}

void context_collect(struct context *context)
{
    context->readings.time_ns = context->phone->tick_ns;
    for (enum poll_id id = 0; id < POLL_COUNT; id++) {
        struct running *poll = &context->polls[id];
        struct script_output output;
        struct error why;
        int code = is_running(poll) ? shell_pump(&poll->shell, &why) : -EAGAIN;

        if (code == -EAGAIN || (code == 0 && !poll->shell.result.has_exited))
            continue;
        if (code < 0 || shell_output(&poll->shell, &output, &why) < 0) {
            give_up(context, poll, &why);
            continue;
        }
        POLLS[id].take(context, &output);
        shell_close(&poll->shell);
    }
}

int context_read_foreground(struct android_phone *phone, struct error *err)
{
    struct script script = {0};
    struct script_output output;

    ask_foreground(phone, &script);
    const int code = phone_run(phone, &script, &output, err);
    if (code == 0)
        take_foreground(phone, &output);
    return code;
}

void context_ask_rare(struct android_phone *phone)
{
    static const char *const commands[] = {(INPUT_WITH_WINDOWS_COMMAND), (PLAYERS_COMMAND), (CODECS_COMMAND),
                                           (VOTES_COMMAND), "dumpsys SurfaceFlinger --list"};
    struct script script = {0};
    struct script_output output;
    struct error why;

    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        script_add(&script, "%s", commands[i]);
    int code = context_read_foreground(phone, &why);
    if (phone->sdk < SDK_ANDROID_11)
        script_add(&script, MEMORY_KILLS_FORMAT, INT64_C(0));
    else if (phone->foreground[0])
        script_add_quoting(&script, "dumpsys activity exit-info ", phone->foreground, "");
    if (code == 0)
        code = phone_run(phone, &script, &output, &why);
    phone_note(phone, "rare_commands", code < 0 ? why.message : NULL);
}
