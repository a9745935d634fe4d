#include "capture/android/dumpsys/app_reports.h"

#include <ctype.h>

#include "base/text.h"

enum { MS_PER_S = 1000, FPS_MAX = 1000 };
enum { VISIBLE_ADJ_MAX = 199, VISIBLE_IMPORTANCE_MAX = 200 }; /* The two scales of how much a process matters. */
enum { SHORTENED_NAME_HEAD = 36 };                            /* What the table of layers keeps of a long name. */

/* ApplicationExitInfo's reasons. */
enum {
    EXIT_SELF = 1,
    EXIT_SIGNALED,
    EXIT_LOW_MEMORY,
    EXIT_CRASH,
    EXIT_CRASH_NATIVE,
    EXIT_ANR,
    EXIT_PERMISSION_CHANGE = 8,
    EXIT_USER_REQUESTED = 10,
    EXIT_USER_STOPPED,
    EXIT_PACKAGE_STATE_CHANGE = 15,
    EXIT_PACKAGE_UPDATED,
};

/* ILL, TRAP, ABRT, BUS, FPE, SEGV and SYS, by Android's numbers. */
static const uint32_t FAULT_SIGNALS = 1U << 4 | 1U << 5 | 1U << 6 | 1U << 7 | 1U << 8 | 1U << 11 | 1U << 31;

/* How the reasons of am_kill begin. */
static const struct {
    const char *words;
    enum incident_kind kind;
} KILLS[] = {
    {"stop ", INCIDENT_ENDED},
    {"remove task", INCIDENT_ENDED},
    {"kill background", INCIDENT_ENDED},
    {"kill all", INCIDENT_ENDED},
    {"permissions revoked", INCIDENT_ENDED},
    {"crash", INCIDENT_CRASH},
    {"anr", INCIDENT_WATCHDOG},
    {"bg anr", INCIDENT_WATCHDOG},
    {"user request after error", INCIDENT_WATCHDOG}, /* After a crash too, but then the death is already told. */
};

/* UNKNOWN unless an integer follows the first `key`. */
static int64_t number_after(struct bytes text, const char *key)
{
    int64_t number = UNKNOWN;

    if (!bytes_skip_past(&text, key))
        return UNKNOWN;
    text = bytes_trim(text);
    return bytes_take_integer(&text, &number) ? number : UNKNOWN;
}

/* What stands before the first `end`; all of it if there is none. */
static struct bytes text_before(struct bytes text, const char *end)
{
    struct bytes rest = text;

    return bytes_skip_past(&rest, end) ? bytes_of(text.data, text.size - rest.size - strlen(end)) : text;
}

/* "12.5" as 12500; UNKNOWN for anything else, or for a whole part above `most`. */
static int64_t thousandths_of(struct bytes text, int64_t most)
{
    int64_t value = 0;

    text = bytes_trim(text);
    if (!bytes_take_integer(&text, &value) || value < 0 || value > most || !bytes_take_prefix(&text, "."))
        return UNKNOWN;
    for (int place = 0; place < 3; place++) {
        const bool has_digit = text.size > 0 && isdigit(text.data[0]);

        value = value * 10 + (has_digit ? text.data[0] - '0' : 0);
        bytes_skip(&text, has_digit);
    }
    return value;
}

int64_t parse_wall_ms(struct bytes text)
{
    return thousandths_of(text, UINT32_MAX);
}

/* Of a list that the log prints with commas and without quotes. */
static struct bytes take_field(struct bytes *fields)
{
    struct bytes field = {0};

    bytes_take_part(fields, ',', &field);
    return field;
}

static struct bytes take_last_field(struct bytes *fields)
{
    size_t start = fields->size;

    while (start > 0 && fields->data[start - 1] != ',')
        start--;
    const struct bytes field =
        start < fields->size ? bytes_of(fields->data + start, fields->size - start) : (struct bytes){0};
    fields->size = start > 0 ? start - 1 : 0;
    return field;
}

static bool take_pid(struct bytes *fields, int32_t *pid)
{
    int64_t number = 0;

    if (!bytes_to_integer(take_field(fields), &number) || number <= 0 || number > INT32_MAX)
        return false;
    *pid = (int32_t)number;
    return true;
}

/* "PID,USER,PROCESS,FLAGS,EXCEPTION,MESSAGE,FILE,LINE", and from Android 14 ",RECOVERABLE". The first two are not in
 * the order that the tag declares. A message may hold commas, and one of several lines leaves the first without its
 * end. */
static bool read_crash(struct bytes fields, bool is_whole, struct log_entry *entry)
{
    int64_t number = 0;

    if (!take_pid(&fields, &entry->pid) || !bytes_to_integer(take_field(&fields), &number))
        return false;
    entry->process = take_field(&fields);
    take_field(&fields);
    const struct bytes exception = take_field(&fields);
    const bool is_native = bytes_is(exception, "Native crash");

    if (is_native && bytes_ends_with(fields, ",0,1"))
        return false; /* A sampled memory error, which the process survives. */
    while (is_whole && bytes_to_integer(take_last_field(&fields), &number))
        continue;
    entry->kind = is_native ? INCIDENT_NATIVE_CRASH : INCIDENT_CRASH;
    entry->pid = is_native ? 0 : entry->pid; /* That of system_server, which reports it. */
    text_clean(entry->reason, sizeof entry->reason, is_native ? fields : exception);
    const size_t used = strlen(entry->reason);
    if (!is_native && fields.size > 0 && !bytes_is(fields, "NULL"))
        text_format(entry->reason + used, sizeof entry->reason - used, ": %.*s",
                    (int)min_size(fields.size, INCIDENT_REASON_MAX), (const char *)fields.data);
    return true;
}

/* "USER,PID,PROCESS,OOM_ADJ,REASON", and from Android 15 ",RSS"; am_proc_died has a state in place of the reason. */
static bool read_death(struct bytes fields, bool is_kill, struct log_entry *entry)
{
    int64_t number = 0;

    entry->process = take_field(&fields);
    if (!bytes_to_integer(take_field(&fields), &number))
        return false;
    entry->was_visible = number <= VISIBLE_ADJ_MAX;
    entry->kind = INCIDENT_DIED;
    if (!is_kill)
        return true;
    struct bytes without_size = fields;
    if (bytes_to_integer(take_last_field(&without_size), &number))
        fields = without_size;
    text_clean(entry->reason, sizeof entry->reason, fields);
    for (size_t i = 0; i < ARRAY_LENGTH(KILLS); i++)
        entry->kind = bytes_starts_with(fields, KILLS[i].words) ? KILLS[i].kind : entry->kind;
    return true;
}

static bool read_fields(struct bytes tag, struct bytes fields, bool is_whole, struct log_entry *entry)
{
    if (bytes_is(tag, "am_crash"))
        return read_crash(fields, is_whole, entry);
    if (bytes_ends_with(tag, "m_pause_activity") || bytes_is(tag, "input_focus")) {
        entry->type = LOG_INTERRUPTED;
        return !bytes_is(tag, "input_focus") || bytes_starts_with(fields, "Focus leaving");
    }
    take_field(&fields); /* The user. */
    if (bytes_ends_with(tag, "m_set_resumed_activity")) {
        entry->type = LOG_RESUMED;
        return bytes_take_until(&fields, '/', &entry->process);
    }
    if (!take_pid(&fields, &entry->pid))
        return false;
    if (bytes_is(tag, "am_proc_start")) {
        entry->type = LOG_LAUNCHED;
        take_field(&fields); /* Its uid. */
        entry->process = take_field(&fields);
        return bytes_ends_with(take_field(&fields), "activity"); /* "top-activity", "next-top-activity" and the like. */
    }
    if (bytes_is(tag, "am_anr")) {
        entry->kind = INCIDENT_ANR;
        entry->process = take_field(&fields);
        take_field(&fields); /* Its flags. */
        text_clean(entry->reason, sizeof entry->reason, fields);
        return true;
    }
    return (bytes_is(tag, "am_kill") || bytes_is(tag, "am_proc_died")) &&
           read_death(fields, bytes_is(tag, "am_kill"), entry);
}

/* "SECONDS.MMM PID TID I TAG: [FIELDS]", with the tag padded to eight characters. Leaves the fields in `line`. */
static bool take_log_head(struct bytes *line, int64_t *wall_ms, struct bytes *tag, bool *is_whole)
{
    *wall_ms = parse_wall_ms(*line);
    *line = bytes_trim(*line);
    if (!is_known(*wall_ms) || !bytes_skip_past(line, " I ") || !bytes_take_until(line, ':', tag) ||
        !bytes_take_prefix(line, " ["))
        return false;
    *tag = bytes_trim(*tag);
    *is_whole = bytes_ends_with(*line, "]");
    line->size -= *is_whole;
    return true;
}

bool parse_log_entry(struct bytes line, struct log_entry *entry)
{
    struct bytes tag;
    bool is_whole = false;

    *entry = (struct log_entry){.type = LOG_INCIDENT};
    return take_log_head(&line, &entry->wall_ms, &tag, &is_whole) && read_fields(tag, line, is_whole, entry);
}

/* "KEY,VALUE,KEY,VALUE..."; empty if it has no such key. */
static struct bytes tagged_field(struct bytes fields, const char *key)
{
    while (fields.size > 0) {
        const bool is_it = bytes_is(take_field(&fields), key);
        const struct bytes value = take_field(&fields);

        if (is_it)
            return value;
    }
    return (struct bytes){0};
}

static bool take_launch(struct bytes package, struct bytes milliseconds, struct vital *launch)
{
    int64_t length_ms = 0;

    if (package.size == 0 || !bytes_to_integer(milliseconds, &length_ms) || length_ms < 0 || length_ms > INT32_MAX)
        return false;
    launch->amount = length_ms * NS_PER_MS;
    text_clean(launch->app, sizeof launch->app, package);
    return true;
}

/* ActivityMetricsLogger writes one for a launch that brings another process to the front, and one when that app calls
 * reportFullyDrawn(). The numbers are those of Android's metrics_constants.proto. */
static bool read_transition(struct bytes fields, struct vital *launch)
{
    static const char *const types[LAUNCH_TYPE_COUNT] = {"", "7", "8", "9"};
    const struct bytes category = tagged_field(fields, "757");
    const bool is_launch = bytes_is(category, "761");

    if (!is_launch && !bytes_is(category, "1090"))
        return false;
    launch->kind = is_launch ? VITAL_LAUNCH : VITAL_FULLY_DRAWN;
    for (enum launch_type type = LAUNCH_COLD; type < LAUNCH_TYPE_COUNT && is_launch; type++)
        launch->launch = bytes_is(tagged_field(fields, "758"), types[type]) ? type : launch->launch;
    text_clean(launch->name, sizeof launch->name, tagged_field(fields, "871"));
    return take_launch(tagged_field(fields, "806"), tagged_field(fields, is_launch ? "322" : "1091"), launch);
}

/* "USER,TOKEN,PACKAGE/CLASS,MS", also for an activity that an app starts itself. Android 9 and older give two times,
 * neither of which is the transition's. */
static bool read_displayed(struct bytes fields, struct vital *launch)
{
    struct bytes package;

    take_field(&fields);
    take_field(&fields);
    struct bytes activity = take_field(&fields);
    if (!bytes_take_until(&activity, '/', &package) || !take_launch(package, fields, launch))
        return false;
    text_copy(launch->name, sizeof launch->name, bytes_starts_with(activity, ".") ? launch->app : "");
    text_clean(launch->name + strlen(launch->name), sizeof launch->name - strlen(launch->name), activity);
    return true;
}

bool parse_launch_entry(struct bytes line, int64_t *wall_ms, struct vital *launch)
{
    struct bytes tag;
    bool is_whole = false;

    if (!take_log_head(&line, wall_ms, &tag, &is_whole) || !is_whole)
        return false;
    *launch = (struct vital){.kind = VITAL_LAUNCH, .since_ns = UNKNOWN};
    if (bytes_is(tag, "sysui_multi_action"))
        return read_transition(line, launch);
    return bytes_ends_with(tag, "m_activity_launch_time") && read_displayed(line, launch);
}

static enum incident_kind kind_of_exit(struct bytes record)
{
    const int64_t status = number_after(record, " status=");

    switch (number_after(record, " reason=")) {
    case EXIT_SELF:
        return status == 0 ? INCIDENT_ENDED : INCIDENT_DIED;
    case EXIT_SIGNALED:
        return status > 0 && status < 32 && (FAULT_SIGNALS >> status & 1) ? INCIDENT_NATIVE_CRASH : INCIDENT_DIED;
    case EXIT_LOW_MEMORY:
        return number_after(record, " importance=") <= VISIBLE_IMPORTANCE_MAX ? INCIDENT_LOW_MEMORY : INCIDENT_ENDED;
    case EXIT_CRASH:
        return INCIDENT_CRASH;
    case EXIT_CRASH_NATIVE:
        return INCIDENT_NATIVE_CRASH;
    case EXIT_ANR:
        return INCIDENT_WATCHDOG;
    case EXIT_PERMISSION_CHANGE:
    case EXIT_USER_REQUESTED:
    case EXIT_USER_STOPPED:
    case EXIT_PACKAGE_STATE_CHANGE:
    case EXIT_PACKAGE_UPDATED:
        return INCIDENT_ENDED;
    default:
        return INCIDENT_DIED;
    }
}

/* The newest record comes first. Android 11 gives each field a line, and later releases put several on one. */
enum incident_kind parse_exit_info(struct bytes dump, int32_t pid, char reason[INCIDENT_REASON_MAX])
{
    static const char title[] = "ApplicationExitInfo #";

    while (bytes_skip_past(&dump, title)) {
        const struct bytes record = text_before(dump, title);
        struct bytes words = record;

        if (number_after(record, " pid=") != pid || !bytes_skip_past(&words, " reason=") ||
            !bytes_skip_past(&words, "("))
            continue;
        words = text_before(text_before(words, "\n"), " subreason=");
        words.size -= bytes_ends_with(words, ")");
        const int64_t status = number_after(record, " status=");
        text_format(reason, INCIDENT_REASON_MAX, status > 0 ? "%.*s, status %d" : "%.*s",
                    (int)min_size(words.size, INCIDENT_REASON_MAX), (const char *)words.data, (int)status);
        return kind_of_exit(record);
    }
    return INCIDENT_DIED;
}

/* "Killing 'NAME' (PID), uid ...", and from Android 10 "Kill 'NAME' (PID), uid ...". */
bool parse_memory_kill(struct bytes log, int32_t pid)
{
    struct bytes line;

    while (bytes_take_part(&log, '\n', &line)) {
        if (bytes_skip_past(&line, "lowmemorykiller: Kill") && number_after(line, "' (") == pid)
            return true;
    }
    return false;
}

struct bytes parse_window_package(struct bytes name)
{
    struct bytes before = {0};

    if (!bytes_take_until(&name, '/', &before))
        return before;
    size_t start = before.size;
    while (start > 0 &&
           (isalnum(before.data[start - 1]) || before.data[start - 1] == '.' || before.data[start - 1] == '_'))
        start--;
    bytes_skip(&before, start);
    return before.size < APP_NAME_MAX ? before : (struct bytes){0};
}

/* A window's line is followed by its queues, and only delivered events have a wait. Changes of focus wait there too,
 * as they do all through an app's launch. */
bool parse_input_wait(struct bytes dump, struct input_wait *wait)
{
    struct bytes app = {0};
    struct bytes line;
    bool is_of_app = true;

    *wait = (struct input_wait){.waited_ns = UNKNOWN};
    dump = text_before(dump, "at time of last ANR");
    if (!bytes_skip_past(&dump, "Input Dispatcher State:") || !bytes_skip_past(&dump, "Connections:"))
        return false;
    while (bytes_take_part(&dump, '\n', &line)) {
        line = bytes_trim(line);
        if (bytes_skip_past(&line, "channelName='")) {
            app = parse_window_package(text_before(line, "'"));
            is_of_app = app.size > 0 || bytes_contains(line, "PopupWindow:");
            continue;
        }
        const bool is_key = bytes_starts_with(line, "KeyEvent");
        const int64_t waited_ms = number_after(line, " wait=");
        if (is_of_app && (is_key || bytes_starts_with(line, "MotionEvent")) && waited_ms >= 0 &&
            waited_ms <= INT32_MAX && waited_ms * NS_PER_MS > wait->waited_ns)
            *wait = (struct input_wait){waited_ms * NS_PER_MS, is_key, app};
    }
    return true;
}

static bool holds_decoder(struct bytes codecs, int64_t pid)
{
    struct bytes line;
    bool is_of_process = false;
    bool is_encoder = false;

    codecs = text_before(codecs, "Events logs");
    while (bytes_take_part(&codecs, '\n', &line)) {
        line = bytes_trim(line);
        if (bytes_starts_with(line, "Pid:"))
            is_of_process = is_known(pid) && number_after(line, "Pid:") == pid;
        else if (bytes_starts_with(line, "Name:"))
            is_encoder = bytes_contains(line, "ncoder") || bytes_contains(line, "NCODER");
        else if (is_of_process && !is_encoder && bytes_contains(line, "video-codec"))
            return true;
    }
    return false;
}

/* A player's line has "type:T u/pid:UID/PID state:S attr:...". An app may play from a process of its own for that. */
struct playback parse_playback(struct bytes players, struct bytes codecs, int64_t uid, int64_t pid)
{
    struct playback playback = {.has_video = holds_decoder(codecs, pid)};
    struct bytes line;

    while (is_known(uid) && bytes_take_part(&players, '\n', &line)) {
        struct bytes owner = line;

        if (number_after(line, "u/pid:") != uid || bytes_contains(line, "SoundPool") ||
            !bytes_skip_past(&owner, "u/pid:"))
            continue;
        playback.is_playing |= bytes_contains(line, "state:started");
        playback.has_video |=
            bytes_contains(line, "CONTENT_TYPE_MOVIE") || holds_decoder(codecs, number_after(owner, "/"));
    }
    return playback;
}

int64_t parse_uid(struct bytes status)
{
    return number_after(status, "Uid:");
}

static int64_t rounded_fps(struct bytes text)
{
    const int64_t thousandths = thousandths_of(text, FPS_MAX);

    return is_known(thousandths) ? (thousandths + MS_PER_S / 2) / MS_PER_S : 0;
}

/* A layer's name has a line of its own. The next one's last column is "30.00fps", "30.00 Hz" or "30.00", if it voted.
 */
int64_t parse_voted_fps(struct bytes table, const char *layer)
{
    char head[SHORTENED_NAME_HEAD + 1];
    struct bytes line;
    bool follows_name = false;

    text_copy(head, sizeof head, layer);
    while (bytes_take_part(&table, '\n', &line)) {
        const bool is_row = follows_name && bytes_contains(line, " | ");

        follows_name = bytes_starts_with(bytes_trim(line), head);
        while (is_row && bytes_skip_past(&line, "|"))
            continue;
        if (is_row && rounded_fps(line) > 0)
            return rounded_fps(line);
    }
    return 0;
}

/* "frameRateOverride {uid=10155 frameRateHz=30.0} {uid=...} " */
int64_t parse_overridden_fps(struct bytes displays, int64_t uid)
{
    int64_t listed = 0;

    while (bytes_skip_past(&displays, "{uid=")) {
        if (bytes_take_integer(&displays, &listed) && listed == uid && bytes_take_prefix(&displays, " frameRateHz="))
            return rounded_fps(displays);
    }
    return 0;
}
