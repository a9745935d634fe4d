/* Reads what Android says about an app's life: the event log, its record of exits, unanswered input, playback and
 * frame-rate votes. What is not recognised tells nothing. Pure; results borrow from the text. */
#pragma once
#include "base/bytes.h"
#include "model/vital.h"

/* The clock that the log is on. The shell knows it, whereas old builds of `date` give whole seconds. */
#define WALL_CLOCK_COMMAND "echo $EPOCHREALTIME"

/* UNKNOWN unless the text starts with "SECONDS.FRACTION". */
int64_t parse_wall_ms(struct bytes text);

/* Takes the seconds and milliseconds from which to read. Activity events moved from "am" to "wm" in Android 11. */
#define EVENT_LOG_FORMAT                                                                                               \
    "logcat -b events -v threadtime -v epoch -t %" PRId64 ".%03d -s am_crash am_anr am_kill am_proc_died "             \
    "am_proc_start am_set_resumed_activity wm_set_resumed_activity am_pause_activity wm_pause_activity input_focus "   \
    "sysui_multi_action am_activity_launch_time wm_activity_launch_time && echo " EVENT_LOG_END
#define EVENT_LOG_END "end-of-log"

enum log_entry_type {
    LOG_LAUNCHED,    /* A process was started to show an activity. */
    LOG_RESUMED,     /* An activity came to the front; `process` is its package. */
    LOG_INTERRUPTED, /* The activity in front was paused, or lost the focus. */
    LOG_INCIDENT,
};

struct log_entry {
    enum log_entry_type type;
    int64_t wall_ms;
    int32_t pid; /* 0 if the entry does not tell. */
    struct bytes process;

    enum incident_kind kind; /* INCIDENT_DIED for a death whose entry does not say why. */
    bool was_visible;        /* Of a process that was killed or died. */
    char reason[INCIDENT_REASON_MAX];
};

bool parse_log_entry(struct bytes line, struct log_entry *entry);

/* An entry that times a launch. Fills in all but `since_ns`. */
bool parse_launch_entry(struct bytes line, int64_t *wall_ms, struct vital *launch);

/* What `dumpsys activity exit-info` says of a process. INCIDENT_DIED while it says nothing certain: the system may
 * improve its record for a moment after the death. `reason` changes only if there is a record. */
enum incident_kind parse_exit_info(struct bytes dump, int32_t pid, char reason[INCIDENT_REASON_MAX]);

/* Before Android 11, only the main log tells of a kill for memory. */
#define MEMORY_KILLS_FORMAT "logcat -b main -v threadtime -t %" PRId64 ".000 -s lowmemorykiller"
bool parse_memory_kill(struct bytes log, int32_t pid);

/* The windows' names are most of the text, so they are asked for only while something waits. */
#define INPUT_COMMAND "dumpsys input | grep -e Dispatcher.State -e Connections: -e wait="
#define INPUT_WITH_WINDOWS_COMMAND INPUT_COMMAND " -e channelName="

/* The touch or key that has waited longest for an app's answer. */
struct input_wait {
    int64_t waited_ns; /* UNKNOWN if none waits. */
    bool is_key;
    struct bytes app; /* Empty for a pop-up, which is not named after its app, and in a dump without names. */
};

/* False if the text does not show the dispatcher's connections. */
bool parse_input_wait(struct bytes dump, struct input_wait *wait);

/* The package that leads the name of an activity's window or of its SurfaceView; empty if there is none. */
struct bytes parse_window_package(struct bytes name);

#define PLAYERS_COMMAND "dumpsys audio | grep -e u/pid:"
#define CODECS_COMMAND "dumpsys media.resource_manager | grep -e Pid: -e Name: -e video-codec -e Events.logs"

struct playback {
    bool has_video;  /* The app holds a video decoder, or calls its sound a movie's. */
    bool is_playing; /* Its sound runs. */
};

struct playback parse_playback(struct bytes players, struct bytes codecs, int64_t uid, int64_t pid);

/* From /proc/PID/status; UNKNOWN if it is not there. */
int64_t parse_uid(struct bytes status);

/* Releases that do not know the option print their whole dump, which has the same table. */
#define VOTES_COMMAND "dumpsys SurfaceFlinger --hwclayers | grep -e SurfaceView -e NativeActivity -e '|'"
#define OVERRIDES_COMMAND "dumpsys display | grep -e DisplayDeviceInfo"

/* The rate that a layer voted for, and the one that a game mode or a vote has set for a whole app; 0 for none. */
int64_t parse_voted_fps(struct bytes table, const char *layer);
int64_t parse_overridden_fps(struct bytes displays, int64_t uid);
