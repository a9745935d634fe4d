#include "capture/android/dumpsys/context_text.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

#define CLOCK_TICK_NS (10 * NS_PER_MS) /* USER_HZ is 100 on every Android. */

enum { PACKAGE_LENGTH_MAX = 255, THERMAL_STATUS_MAX = 6 };
enum { FIELDS_BEFORE_UTIME = 11, FIELDS_BEFORE_START = 4 }; /* From the name, and from the children's times. */
enum { SENSOR_CPU = 0, SENSOR_GPU = 1, SENSOR_SKIN = 3 };
enum { CELSIUS_MIN = -60, CELSIUS_MAX = 200 }; /* Beyond these a sensor is absent, or in another unit. */

static bool take_within(struct bytes *cursor, int64_t least, int64_t most, int64_t *value)
{
    *cursor = bytes_trim(*cursor);
    return bytes_take_integer(cursor, value) && *value >= least && *value <= most;
}

/* "-12.5" as a count of thousandths; further digits are dropped. */
static bool take_thousandths(struct bytes *cursor, int64_t *value)
{
    const bool is_negative = bytes_take_prefix(cursor, "-");

    if (cursor->size == 0 || !isdigit(cursor->data[0]) || !take_within(cursor, 0, INT32_MAX, value))
        return false;
    *value *= 1000;
    if (bytes_take_prefix(cursor, ".")) {
        for (int64_t place = 100; cursor->size > 0 && isdigit(cursor->data[0]); place /= 10) {
            *value += place * (cursor->data[0] - '0');
            bytes_skip(cursor, 1);
        }
    }
    *value = is_negative ? -*value : *value;
    return true;
}

/* The rest of the first line that starts with `key`. */
static bool find_value(struct bytes text, const char *key, struct bytes *value)
{
    while (bytes_take_part(&text, '\n', value)) {
        *value = bytes_trim(*value);
        if (bytes_take_prefix(value, key)) {
            *value = bytes_trim(*value);
            return true;
        }
    }
    *value = (struct bytes){0};
    return false;
}

static double find_number(struct bytes text, const char *key, int64_t least, int64_t most)
{
    struct bytes value;
    int64_t number = 0;

    return find_value(text, key, &value) && take_within(&value, least, most, &number) && value.size == 0
               ? (double)number
               : NAN;
}

int64_t parse_uptime_ns(struct bytes uptime)
{
    int64_t ms = 0;

    uptime = bytes_trim(uptime);
    return take_thousandths(&uptime, &ms) && ms >= 0 && bytes_starts_with(uptime, " ") ? ms * NS_PER_MS : UNKNOWN;
}

int64_t parse_slept_ns(struct bytes gfxinfo)
{
    const int64_t most_ms = TIME_MAX_NS / NS_PER_MS;
    struct bytes line;
    int64_t awake_ms = 0;
    int64_t boot_ms = 0;

    if (!find_value(gfxinfo, "Uptime:", &line) || !take_within(&line, 0, most_ms, &awake_ms) ||
        !bytes_take_prefix(&line, " Realtime:") || !take_within(&line, 0, most_ms, &boot_ms))
        return UNKNOWN;
    return max_i64(boot_ms - awake_ms, 0) * NS_PER_MS;
}

int64_t parse_refresh_ns(struct bytes latency)
{
    struct bytes line = {0};
    int64_t period_ns = 0;

    bytes_take_part(&latency, '\n', &line);
    return take_within(&line, NS_PER_MS, NS_PER_S, &period_ns) && line.size == 0 ? period_ns : UNKNOWN;
}

/* "DisplayDeviceInfo{..., modeId 2, ... {id=2, width=1080, height=2400, fps=120.0, ... type INTERNAL, ... state ON" */
int64_t parse_panel_refresh_ns(struct bytes displays)
{
    struct bytes line;
    char mode[32];
    int64_t id = 0;
    int64_t millihertz = 0;

    while (bytes_take_part(&displays, '\n', &line)) {
        if (!bytes_contains(line, ", type INTERNAL") || bytes_contains(line, ", state OFF") ||
            !bytes_skip_past(&line, ", modeId ") || !take_within(&line, 0, INT32_MAX, &id))
            continue;
        text_format(mode, sizeof mode, "{id=%d, ", (int)id);
        if (bytes_skip_past(&line, mode) && bytes_skip_past(&line, " fps=") && take_thousandths(&line, &millihertz) &&
            millihertz >= 1000 && millihertz <= 1000000)
            return (1000 * NS_PER_S + millihertz / 2) / millihertz;
    }
    return UNKNOWN;
}

/* The package in "Window{1f2e u0 PACKAGE/ACTIVITY}" or "...ActivityRecord{1f2e u0 PACKAGE/ACTIVITY t7}". */
static struct bytes package_after(struct bytes line, const char *opening)
{
    struct bytes word;

    if (!bytes_skip_past(&line, opening) || !bytes_take_until(&line, ' ', &word) ||
        !bytes_take_until(&line, ' ', &word) || !bytes_take_until(&line, '/', &word) || word.size > PACKAGE_LENGTH_MAX)
        return (struct bytes){0};
    for (size_t i = 0; i < word.size; i++) {
        const uint8_t c = word.data[i];

        if (c >= 0x80 || !(isalpha(c) || (i > 0 && (isdigit(c) || c == '.' || c == '_'))))
            return (struct bytes){0};
    }
    return word;
}

/* Each display has such a line. A pop-up or the notification shade may hold the focus above the focused app. */
static void find_app(struct bytes window, const char *key, const char *opening, struct focus *focus)
{
    struct bytes line;

    while (focus->app.size == 0 && bytes_take_part(&window, '\n', &line)) {
        line = bytes_trim(line);
        if (!bytes_take_prefix(&line, key))
            continue;
        focus->app = package_after(line, opening);
        focus->knows_app = focus->knows_app || focus->app.size > 0 || bytes_is(line, "null");
    }
}

/* An app may show above the lock screen, and then it holds the focus. */
static bool is_locked(struct bytes window)
{
    struct focus above = {0};

    find_app(window, "mCurrentFocus=", "Window{", &above);
    return above.app.size == 0 &&
           (bytes_contains(window, "Lockscreen=true") || bytes_contains(window, "isKeyguardShowing=true"));
}

struct focus parse_focus(struct bytes window, struct bytes power)
{
    struct focus focus = {0};
    struct bytes present = window;
    struct bytes state;

    /* For two hours after any app's ANR, the dump opens with a copy of how things were then. */
    if (bytes_skip_past(&present, "POLICY STATE"))
        window = present;
    if (!find_value(power, "mWakefulness=", &state))
        find_value(power, "getWakefulnessLocked()=", &state); /* Samsung's spelling. */
    if (bytes_is(state, "Asleep") || bytes_is(state, "Dozing"))
        return (struct focus){.screen = "off", .knows_app = true};
    if (bytes_is(state, "Dreaming") || is_locked(window))
        return (struct focus){.screen = "locked", .knows_app = true};
    focus.screen = bytes_is(state, "Awake") ? "on" : NULL;
    find_app(window, "mFocusedApp=", "ActivityRecord{", &focus);
    find_app(window, "mCurrentFocus=", "Window{", &focus);
    return focus;
}

static void take_sensor(struct bytes line, struct thermal *thermal)
{
    int64_t thousandths = 0;
    int64_t type = 0;

    if (!take_thousandths(&line, &thousandths) || !bytes_take_prefix(&line, ", mType=") ||
        !bytes_take_integer(&line, &type))
        return;
    const double celsius = (double)thousandths / 1000;
    double *hottest = type == SENSOR_CPU    ? &thermal->cpu
                      : type == SENSOR_GPU  ? &thermal->gpu
                      : type == SENSOR_SKIN ? &thermal->skin
                                            : NULL;
    if (hottest && thousandths != 0 && celsius > CELSIUS_MIN && celsius < CELSIUS_MAX && !(*hottest > celsius))
        *hottest = celsius;
}

struct thermal parse_thermal(struct bytes thermalservice)
{
    struct thermal thermal = {find_number(thermalservice, "Thermal Status:", 0, THERMAL_STATUS_MAX), NAN, NAN, NAN};
    struct bytes line;

    if (!bytes_skip_past(&thermalservice, "Current temperatures from HAL:")) /* The cached list is stale. */
        return thermal;
    thermalservice = bytes_trim(thermalservice);
    while (bytes_take_part(&thermalservice, '\n', &line)) {
        line = bytes_trim(line);
        if (!bytes_take_prefix(&line, "Temperature{mValue="))
            break;
        take_sensor(line, &thermal);
    }
    return thermal;
}

struct battery parse_battery(struct bytes battery)
{
    struct bytes present;

    /* After `dumpsys battery set` or `unplug` the figures are frozen or invented. */
    if (bytes_contains(battery, "UPDATES STOPPED") ||
        (find_value(battery, "present:", &present) && bytes_is(present, "false")))
        return (struct battery){NAN, NAN};
    const double percent =
        100 * find_number(battery, "level:", 0, INT32_MAX) / find_number(battery, "scale:", 1, INT32_MAX);
    return (struct battery){percent <= 100 ? percent : NAN,
                            find_number(battery, "temperature:", 10 * CELSIUS_MIN, 10 * CELSIUS_MAX) / 10};
}

double parse_gpu_ratio_percent(struct bytes gpubusy, bool *is_offered)
{
    int64_t busy = 0;
    int64_t total = 0;

    *is_offered = take_within(&gpubusy, 0, INT64_MAX, &busy) && take_within(&gpubusy, busy, INT64_MAX, &total) &&
                  gpubusy.size == 0;
    return *is_offered && total > 0 ? 100 * ((double)busy / (double)total) : NAN;
}

double parse_gpu_percent(struct bytes text, bool *is_offered)
{
    int64_t percent = 0;

    *is_offered =
        take_within(&text, 0, 100, &percent) && (text.size == 0 || text.data[0] == ' ' || text.data[0] == '%');
    return *is_offered ? (double)percent : NAN;
}

/* The sum of the next `count` fields, which are in clock ticks. A line may have been cut, so more must follow. */
static int64_t take_ticks_ns(struct bytes *line, int count)
{
    int64_t sum = 0;

    for (int64_t ticks = 0; count > 0; count--, sum += ticks) {
        if (!take_within(line, 0, TIME_MAX_NS / CLOCK_TICK_NS - sum, &ticks) || !bytes_take_prefix(line, " "))
            return UNKNOWN;
    }
    return sum * CLOCK_TICK_NS;
}

static bool skip_fields(struct bytes *line, int count)
{
    struct bytes field;

    while (count > 0 && bytes_take_until(line, ' ', &field))
        count--;
    return count == 0;
}

bool parse_task_time(struct bytes line, struct task_time *task)
{
    if (!take_within(&line, 1, INT32_MAX, &task->id) || !bytes_take_prefix(&line, " ("))
        return false;
    size_t end = line.size; /* A name may hold brackets and spaces. */
    while (end > 0 && line.data[end - 1] != ')')
        end--;
    if (end == 0 || !bytes_take(&line, end - 1, &task->name) || !bytes_take_prefix(&line, ") ") ||
        !skip_fields(&line, FIELDS_BEFORE_UTIME))
        return false;
    task->cpu_ns = take_ticks_ns(&line, 2);
    const int64_t children_ns = take_ticks_ns(&line, 2);
    task->started_ns =
        is_known(children_ns) && skip_fields(&line, FIELDS_BEFORE_START) ? take_ticks_ns(&line, 1) : UNKNOWN;
    task->children_cpu_ns = is_known(task->started_ns) ? children_ns : UNKNOWN;
    return is_known(task->cpu_ns);
}

/* "cpu USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ ..." */
int64_t parse_busy_ns(struct bytes stat)
{
    struct bytes line;

    if (!find_value(stat, "cpu ", &line))
        return UNKNOWN;
    const int64_t tasks_ns = take_ticks_ns(&line, 3);
    const int64_t interrupts_ns = is_known(take_ticks_ns(&line, 2)) ? take_ticks_ns(&line, 2) : UNKNOWN;
    return is_known(tasks_ns) && is_known(interrupts_ns) && interrupts_ns <= TIME_MAX_NS - tasks_ns
               ? tasks_ns + interrupts_ns
               : UNKNOWN;
}

int64_t parse_pid(struct bytes pidof)
{
    int64_t pid = 0;

    return take_within(&pidof, 1, INT32_MAX, &pid) && (pidof.size == 0 || pidof.data[0] == ' ') ? pid : UNKNOWN;
}

bool parse_pid_is_gone(struct bytes pidof, int64_t pid)
{
    int64_t listed = 0;

    for (pidof = bytes_trim(pidof); pidof.size > 0; pidof = bytes_trim(pidof)) {
        if (!bytes_take_integer(&pidof, &listed) || listed == pid)
            return false;
    }
    return true;
}

double parse_rss_bytes(struct bytes status)
{
    double sum = NAN;
    int64_t size_kb = 0;

    for (struct bytes line, value; bytes_take_part(&status, '\n', &line);) {
        if (!find_value(line, "VmRSS:", &value))
            continue;
        if (!take_within(&value, 0, INT32_MAX, &size_kb) || !bytes_is(value, " kB"))
            return NAN;
        sum = fmax(sum, 0) + (double)size_kb * KIB;
    }
    return sum;
}

const char *parse_debuggable(struct bytes package)
{
    struct bytes flags;

    if (!find_value(package, "pkgFlags=[", &flags))
        return NULL;
    return bytes_contains(flags, "DEBUGGABLE") ? "yes" : "no";
}

/* An app may draw into a virtual display of its own, as Flutter does for embedded views. That copies no screen. */
const char *parse_mirroring(struct bytes display)
{
    struct bytes line;

    if (!bytes_contains(display, "DisplayDeviceInfo{"))
        return NULL;
    while (bytes_take_part(&display, '\n', &line)) {
        if ((bytes_contains(line, ", type VIRTUAL") || bytes_contains(line, ", type WIFI")) &&
            !bytes_contains(line, "FLAG_OWN_CONTENT_ONLY") && !bytes_contains(line, ", state OFF"))
            return "yes";
    }
    return "no";
}

/* "null" is a setting that was never changed. */
const char *parse_power_saving(struct bytes setting)
{
    setting = bytes_trim(setting);
    if (bytes_is(setting, "0") || bytes_is(setting, "null"))
        return "no";
    return bytes_is(setting, "1") ? "yes" : NULL;
}

struct bytes parse_version(struct bytes package)
{
    struct bytes version;

    find_value(package, "versionName=", &version);
    return bytes_is(version, "null") ? (struct bytes){0} : version;
}

struct bytes parse_animation_scale(struct bytes setting)
{
    const struct bytes scale = bytes_trim(setting);
    struct bytes rest = scale;
    int64_t thousandths = 0;

    if (bytes_is(scale, "null"))
        return bytes_of_text("1.0");
    return take_thousandths(&rest, &thousandths) && rest.size == 0 ? scale : (struct bytes){0};
}
