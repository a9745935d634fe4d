/* What the bridge knows of racks and phones: their latest state, and sums over their summaries. Pure. */
#pragma once
#include "base/table.h"
#include "ctl/bridge/fleet_costs.h"
#include "ctl/message.h"
#include "model/bounds.h"

enum {
    FRAME_TIME_BUCKETS = 9,
    READING_COUNT = 12,
};

#define RACK_SILENT_NS (95 * NS_PER_S) /* Three statuses in a row did not come. */
#define APP_IDLE_NS (3600 * NS_PER_S)

extern const int frame_time_bounds_ms[FRAME_TIME_BUCKETS];

/* The gauges that become metrics. Rows of one metric follow each other. */
extern const struct exported_gauge {
    const char *gauge;
    const char *metric;
    const char *label; /* NULL, or a label that tells the metric's rows apart. */
    const char *label_value;
    double scale;
    const char *help;
} exported_gauges[READING_COUNT];

struct moment {
    int64_t mono_ns;
    int64_t wall_ns;
};

struct bridged_rack {
    char name[RACK_NAME_MAX];
    struct rack_status status;
    struct stamp stamp;        /* Of the last status that had a time. */
    int64_t stamp_taken_ns;    /* When that arrived. */
    int64_t heard_ns;          /* When it was made, on our monotonic clock; UNKNOWN if there was none. */
    int64_t without_alerts_ns; /* Since when it has said that nothing fires; else UNKNOWN. */
};

struct app_sums {
    char name[APP_NAME_MAX];
    int64_t seen_ns;
    unsigned abilities;
    uint64_t frames, judged, missed, dropped;
    uint64_t causes[CAUSE_COUNT];
    uint64_t jank;
    int64_t drawing_ns;
    uint64_t frame_times[FRAME_TIME_BUCKETS + 1];
};

/* How far one of a phone's topics has been taken. */
struct cursor {
    uint64_t store_id;
    uint64_t seq;
    bool is_unsaved;
};

struct bridged_phone {
    char rack[RACK_NAME_MAX];
    char id[DEVICE_ID_MAX];
    int64_t met_ns;

    uint64_t store_id; /* 0 until a state has come. */
    uint64_t last_alert_seq;
    char state[STATUS_WORD_MAX];
    char platform[STATUS_WORD_MAX];
    char model[STATUS_NAME_MAX];
    char os_version[STATUS_WORD_MAX];
    char usb_port[STATUS_NAME_MAX];
    char rung[STATUS_WORD_MAX];
    struct label_set *labels; /* NULL for none. */
    bool is_overloaded;
    bool has_moved; /* It is lost here, and has turned up on another rack. The caller keeps this true. */

    struct cursor summaries;
    struct cursor alerts;
    uint64_t history_seq;           /* Alerts up to this number are from before any bridge knew the phone. */
    uint32_t incidents[RULE_COUNT]; /* How often each rule with IS_INCIDENT has fired. */

    int64_t summed_ns; /* When the last summary came; UNKNOWN while there are no sums. */
    int64_t period_ns;
    uint64_t summary_count;
    uint64_t frames_held_back; /* As of the last. */
    struct losses *losses;     /* NULL until there is one. */
    struct app_sums *apps[PHONE_APPS_MAX];
    struct reading {
        double value;
        int64_t until_ns;
    } fps, readings[READING_COUNT];
    enum fps_algorithm fps_algorithm;
};

struct fleet {
    struct table *racks;
    struct table *phones;
    struct fleet_costs costs;
    int64_t linger_ns; /* How long sums outlast the capture, so that a scrape sees their last step. */
    uint64_t racks_refused;
    uint64_t phones_refused;
    uint64_t apps_folded;
};

MUST_CHECK bool fleet_init(struct fleet *fleet, int64_t linger_ns);
void fleet_done(struct fleet *fleet);

struct bridged_rack *fleet_rack(const struct fleet *fleet, const char *name);
struct bridged_phone *fleet_phone(const struct fleet *fleet, const char *rack, const char *id);

/* NULL, and counted, when there is no room. */
struct bridged_phone *fleet_add_phone(struct fleet *fleet, const struct topic *topic, int64_t now_ns);
void fleet_remove_phone(struct fleet *fleet, struct bridged_phone *phone);

void fleet_take_status(struct fleet *fleet, const struct message *message, struct moment now);
void fleet_take_state(struct bridged_phone *phone, const struct message *message);
void fleet_take_summary(struct fleet *fleet, struct bridged_phone *phone, const struct message *message,
                        struct moment now);

/* Drops idle apps, the sums of phones that have stopped, and phones that never had a state. */
void fleet_expire(struct fleet *fleet, int64_t now_ns);

/* How long ago a message was made, by whichever clock can be trusted; 0 if none can. */
int64_t fleet_age_ns(const struct fleet *fleet, const struct message *message, struct moment now);

bool rack_is_up(const struct bridged_rack *rack, int64_t now_ns);

/* False only if the phone's state or its rack's status says so. */
bool fleet_may_be_capturing(const struct fleet *fleet, const struct bridged_phone *phone, int64_t now_ns);
