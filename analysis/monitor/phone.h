/* What every rule knows of the phone at this moment, and how it fires and resolves an alert. */
#pragma once
#include "analysis/monitor/latest.h"
#include "analysis/monitor/monitor.h"

struct watched_phone {
    struct monitor_sink sink;
    struct monitor_settings settings;
    struct rule_settings rules; /* For the phone itself. */
    struct host_time now;
    uint64_t next_id;
    struct summary *summary;        /* The open one. */
    struct capture_gap gap_if_last; /* Of the last one that was not dropped. */

    uint64_t epoch;
    enum frame_source source;
    enum trace_profile profile;
    uint32_t front; /* A package; see fps_package_of(). */
    char front_name[APP_NAME_MAX];
    bool screen_is_dark;
    int64_t watched_from_ns; /* Since when data has flowed. An alert resolves only on what was seen since. */
    char usb_port[ALERT_PORT_MAX];
    const struct run_label *run; /* NULL while none is open. */
    struct latest latest;
};

void phone_rules_for(const struct watched_phone *phone, const char *app, struct rule_settings *rules);

/* Whether data has flowed for `duration_ns` up to `time_ns`. */
bool phone_was_watched(const struct watched_phone *phone, int64_t time_ns, int64_t duration_ns);

/* A rule holds its firing alert in a slot, which is NULL otherwise. It gets an alert from phone_draft_alert(), fills in
 * the rest, and fires it. The draft is NULL when out of memory, which is counted as a loss. */
struct alert *phone_draft_alert(struct watched_phone *phone, enum alert_rule rule);
void phone_fire(struct watched_phone *phone, struct alert **slot, struct alert *alert, const char *format, ...)
    PRINTF_LIKE(4);

/* Does nothing to an empty slot. The message gets the app's name in front. */
void phone_resolve(struct watched_phone *phone, struct alert **slot, const char *format, ...) PRINTF_LIKE(3);

/* Puts a copy of `firing` into the slot. If `slot` is NULL or taken, the alert resolves at once, and this is false. */
bool phone_adopt(struct watched_phone *phone, struct alert **slot, const struct alert *firing);

/* Lengthens a firing alert's stretch of recording, within its epoch. `alert` may be NULL. */
void phone_extend_alert(const struct watched_phone *phone, struct alert *alert, int64_t until_ns);

/* "com.example.shop", "process 4100" or "the screen". */
struct app_label {
    char text[APP_NAME_MAX];
};
struct app_label alert_app_label(const struct alert *alert);

/* NAN if the alert has no such figure. */
struct alert_figure alert_find_figure(const struct alert *alert, const char *name);
