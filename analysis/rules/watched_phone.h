/* What every rule knows of the phone at this moment. */
#pragma once
#include "model/alert.h"
#include "model/version_change.h"

enum { LINK_REASON_MAX = 320, LINK_RUNG_MAX = 32, SCENES_KEPT = 8 };

struct monitor_sink {
    bool (*summary)(void *context, const struct summary *summary); /* False if it had to drop it. */
    void (*alert)(void *context, const struct alert *alert);
    void *context;
};

struct monitor_settings {
    int64_t summary_period_ns;

    /* Fills in what holds for `app` on this phone, or for the phone itself if `app` is NULL. The monitor keeps the
     * answers until the next monitor_configure(). If NULL, the defaults hold. */
    void (*rules_for)(void *context, const char *app, struct rule_settings *rules);
    void *context;
};

enum phone_presence {
    PHONE_ABSENT,   /* Not listed: `phone_lost` after its grace. A new monitor starts so. */
    PHONE_EXPECTED, /* Listed, and data should flow, even while a worker restarts: else `capture_stalled`. */
    PHONE_EXCUSED,  /* Listed, but left alone or waiting for a person or another tool, as its state says. */
};

/* Texts are copied, and may be NULL. */
struct phone_link {
    enum phone_presence presence;
    const char *usb_port; /* The last one given is remembered. */
    const char *reason;   /* Why it gives nothing, or less than it could. */
    bool reads_slowly;    /* Data is coming, though no frame or tick is. */

    /* For `capture_degraded`. A higher rank gives more. Give 0 while it is unknown, or low only to make way. */
    int32_t rank;
    int32_t best_rank; /* From before the agent started, or 0. The monitor keeps track from then on. */
    const char *rung;
};

/* On the host's clock. */
struct link_state {
    enum phone_presence presence;
    int64_t counted_mono_ns;
    int64_t absent_from_mono_ns;
    int64_t heard_mono_ns;
    int64_t overdue_ns; /* The part of the silence in which data was expected. */
    bool reads_slowly;
    int32_t rank;
    int32_t best_rank;
    char rung[LINK_RUNG_MAX];
    char reason[LINK_REASON_MAX];
};

/* What was on the screen from some time on. */
struct scene {
    int64_t from_ns;
    bool is_dark;
    uint32_t front; /* A package; see package_of(). */
    char front_name[APP_NAME_MAX];
};

struct watched_phone {
    struct monitor_sink sink;
    struct monitor_settings settings;
    struct rule_settings rules; /* For the phone itself. */
    struct host_time now;
    uint64_t next_id;
    struct summary *summary; /* The open one. */

    uint64_t epoch;
    enum frame_source source;
    enum trace_profile profile;
    int64_t watched_from_ns; /* Since when data has flowed. An alert resolves only on what was seen since. */
    char usb_port[ALERT_PORT_MAX];
    const struct run_label *run; /* NULL while none is open. */
    struct link_state link;
    struct version_change version_change;

    size_t scene_count;
    struct scene scenes[SCENES_KEPT]; /* The latest first. */
    char app_version[APP_VERSION_MAX];
    int64_t app_version_from_ns; /* When it holds for the app in front. */
    struct alert_context latest; /* Stale gauges too. */
    int64_t gauge_mono_ns[ALERT_GAUGES_MAX];
    int64_t gauge_phone_ns[ALERT_GAUGES_MAX];
};

void phone_rules_for(const struct watched_phone *phone, const char *app, struct rule_settings *rules);

/* Whether data has flowed for `duration_ns` up to `time_ns`. */
bool phone_was_watched(const struct watched_phone *phone, int64_t time_ns, int64_t duration_ns);

void phone_forget_readings(struct watched_phone *phone);
void phone_take_fact(struct watched_phone *phone, const char *name, const char *value, int64_t time_ns);
void phone_take_gauge(struct watched_phone *phone, const char *name, double value, int64_t time_ns);

/* The version of the frame's app, which is known only while that is in front; else NULL. */
const char *phone_version_of(const struct watched_phone *phone, const struct frame *frame);

/* NAN if there is no fresh reading. */
double phone_gauge(const struct watched_phone *phone, const char *name);

/* When it was last read, on the phone's clock; UNKNOWN if never. */
int64_t phone_gauge_read_ns(const struct watched_phone *phone, const char *name);

/* The facts, and the gauges that are fresh. */
void phone_copy_context(const struct watched_phone *phone, struct alert_context *out);

/* The earliest that is kept stands for all time before it. */
const struct scene *phone_scene_at(const struct watched_phone *phone, int64_t time_ns);

void phone_set_link(struct watched_phone *phone, const struct phone_link *link);
void phone_note_data(struct watched_phone *phone);

/* Call about once a second. */
void phone_count_silence(struct watched_phone *phone);

/* Whether it has been absent for longer than its grace. */
bool phone_is_gone(const struct watched_phone *phone);
