#include "capture/android/live/android_settings.h"

#include <errno.h>
#include <string.h>

#include "capture/android/adb/adb_server.h"

#define FIELD(name) SETTING_FIELD(struct android_settings, name)

const char *const RUNG_NAMES[RUNG_COUNT + 1] = {"consumer_socket", "perfetto", "framestats", "latency", NULL};

static int check_adb(const char *value, struct error *err)
{
    return strcmp(value, "off") == 0 ? 0 : adb_server_check(value, err);
}

static int check_packages(const char *value, struct error *err)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._:*, ";

    if (value[strspn(value, allowed)] != '\0')
        return error_set(err, -EINVAL, "the value is not a list of packages, such as com.example.shop, com.example.*");
    return 0;
}

static const struct setting ROWS[] = {
    {"adb", SETTING_TEXT, FIELD(adb), .fallback = "127.0.0.1:5037", .check = check_adb, .flags = SETTING_LOCAL,
     .help = "The adb server, as HOST:PORT with a name or an IP address, or off."},
    {"best_rung", SETTING_CHOICE, FIELD(best_rung), .fallback = "consumer_socket", .choices = RUNG_NAMES,
     .flags = SETTING_PER_DEVICE, .help = "The highest rung of the capture ladder to try."},
    {"games", SETTING_SWITCH, FIELD(games), .fallback = "on", .flags = SETTING_PER_DEVICE,
     .help = "Whether to take the present times of SurfaceViews too: games, video, Flutter."},
    {"stages", SETTING_SWITCH, FIELD(stages), .fallback = "on", .flags = SETTING_PER_DEVICE,
     .help = "Whether the light profile asks an app that missed a frame for its framestats, which name the stage."},
    {"context", SETTING_SWITCH, FIELD(context), .fallback = "on", .flags = SETTING_PER_DEVICE,
     .help = "Whether to poll the foreground app, screen, heat, battery, load and test conditions."},
    {"atrace_apps", SETTING_TEXT, FIELD(atrace_apps), .fallback = "*", .check = check_packages,
     .flags = SETTING_PER_DEVICE | SETTING_LIST,
     .help = "The packages whose own trace sections and CUJs the deep profile records."},
    {"read_period", SETTING_DURATION, FIELD(read_period_ns), .fallback = "500ms", .least = "20ms", .most = "500ms",
     .flags = SETTING_PER_DEVICE, .help = "How often frames are fetched; sooner news costs the phone more."},
    {"session", SETTING_DURATION, FIELD(session_ns), .fallback = "10m", .least = "4s", .most = "24h",
     .flags = SETTING_PER_DEVICE,
     .help = "How long a tracing session lasts if the host hangs; it is renewed halfway through."},
    {"retry", SETTING_DURATION, FIELD(retry_ns), .fallback = "5s", .least = "100ms", .most = "10m",
     .flags = SETTING_PER_DEVICE,
     .help = "The first wait before a failed rung is tried again; it doubles, up to 64-fold."},
    {"overload_after", SETTING_DURATION, FIELD(overload_after_ns), .fallback = "5s", .least = "1s", .most = "10m",
     .flags = SETTING_PER_DEVICE, .help = "How long reads must be late on end before deep drops to light."},
    {"overload_wait", SETTING_DURATION, FIELD(overload_wait_ns), .fallback = "1m", .least = "1s", .most = "1d",
     .flags = SETTING_PER_DEVICE,
     .help = "How long an overloaded host must keep up before deep is tried again; it doubles, up to 64-fold."},
};

const struct setting_table android_setting_table = {ROWS, ARRAY_LENGTH(ROWS), sizeof(struct android_settings)};
