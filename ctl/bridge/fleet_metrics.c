#include "ctl/bridge/fleet_metrics.h"

#include <math.h>
#include <stdio.h>

struct scrape {
    const struct fleet *fleet;
    struct moment now;
    struct exposition *out;
    struct labels labels; /* Of the rack, phone or app that is being written. */
    size_t row;           /* Of exported_gauges. */
    const char *bounds[FRAME_TIME_BUCKETS];
};

/* A row has one of the three writers. */
struct family {
    const char *name;
    const char *type;
    const char *help;
    void (*of_rack)(struct scrape *, const struct bridged_rack *);
    void (*of_phone)(struct scrape *, const struct bridged_phone *);
    void (*of_app)(struct scrape *, const struct app_sums *);
};

void metrics_label_phone(struct labels *labels, const char *rack, const char *device)
{
    labels->size = 0;
    labels_add(labels, "rack", rack);
    labels_add(labels, "device", device);
}

static void write_labelled(struct scrape *scrape, const char *name, const char *value, uint64_t count)
{
    const size_t size = scrape->labels.size;

    labels_add(&scrape->labels, name, value);
    exposition_count(scrape->out, &scrape->labels, count);
    scrape->labels.size = size;
}

static void write_losses(struct scrape *scrape, const struct losses *losses)
{
    for (size_t i = 0; losses && i < losses->count; i++)
        write_labelled(scrape, "loss", losses->kinds[i].name, losses->kinds[i].count);
}

/* With a prefix, so that none can clash with one of ours or of Prometheus's. */
static void add_operators_labels(struct scrape *scrape, const struct label_set *labels)
{
    char name[sizeof "label_" + LABEL_NAME_MAX];

    for (size_t i = 0; labels && i < labels->count; i++) {
        snprintf(name, sizeof name, "label_%s", labels->entries[i].name);
        labels_add(&scrape->labels, name, labels->entries[i].value);
    }
}

static void rack_up(struct scrape *scrape, const struct bridged_rack *rack)
{
    exposition_count(scrape->out, &scrape->labels, rack_is_up(rack, scrape->now.mono_ns));
}

static void rack_info(struct scrape *scrape, const struct bridged_rack *rack)
{
    add_operators_labels(scrape, &rack->status.labels);
    labels_add(&scrape->labels, "version", rack->status.version);
    write_labelled(scrape, "host", rack->status.host, 1);
}

static void rack_last_seen(struct scrape *scrape, const struct bridged_rack *rack)
{
    if (is_known(rack->heard_ns))
        exposition_seconds(scrape->out, &scrape->labels, scrape->now.wall_ns - (scrape->now.mono_ns - rack->heard_ns));
}

#define WRITER_OF_STATUS(name, write, field)                                                                           \
    static void name(struct scrape *scrape, const struct bridged_rack *rack)                                           \
    {                                                                                                                  \
        if (rack_is_up(rack, scrape->now.mono_ns))                                                                     \
            write(scrape->out, &scrape->labels, rack->status.field);                                                   \
    }

WRITER_OF_STATUS(rack_worker_restarts, exposition_integer, worker_restarts)
WRITER_OF_STATUS(rack_unsent, exposition_integer, outbox_unsent)
WRITER_OF_STATUS(rack_oldest, exposition_seconds, outbox_oldest_ns)
WRITER_OF_STATUS(rack_bytes, exposition_integer, outbox_bytes)
WRITER_OF_STATUS(rack_quota, exposition_integer, outbox_quota_bytes)
WRITER_OF_STATUS(rack_disk_free, exposition_integer, use.disk_free_bytes)
WRITER_OF_STATUS(rack_disk, exposition_integer, use.disk_bytes)

static void rack_losses(struct scrape *scrape, const struct bridged_rack *rack)
{
    static const enum loss watched[] = {LOSS_SUMMARIES_DROPPED, LOSS_ALERTS_DROPPED};

    if (!rack_is_up(rack, scrape->now.mono_ns))
        return;
    write_losses(scrape, &rack->status.losses);
    for (size_t i = 0; i < ARRAY_LENGTH(watched); i++) { /* Prometheus sees a first rise only if it has seen the 0. */
        if (losses_get(&rack->status.losses, watched[i]) == 0)
            write_labelled(scrape, "loss", loss_name(watched[i]), 0);
    }
}

/* A retained state is true only while its rack is up, and the phone has not left it for another. */
static bool has_true_state(const struct scrape *scrape, const struct bridged_phone *phone)
{
    const struct bridged_rack *rack = fleet_rack(scrape->fleet, phone->rack);

    return phone->store_id != 0 && !phone->has_moved && rack && rack_is_up(rack, scrape->now.mono_ns);
}

static void phone_info(struct scrape *scrape, const struct bridged_phone *phone)
{
    if (!has_true_state(scrape, phone))
        return;
    add_operators_labels(scrape, phone->labels);
    labels_add(&scrape->labels, "platform", phone->platform);
    labels_add(&scrape->labels, "model", phone->model);
    labels_add(&scrape->labels, "os_version", phone->os_version);
    labels_add(&scrape->labels, "usb_port", phone->usb_port);
    write_labelled(scrape, "rung", phone->rung, 1);
}

static void phone_state(struct scrape *scrape, const struct bridged_phone *phone)
{
    if (has_true_state(scrape, phone) && phone->state[0])
        write_labelled(scrape, "state", phone->state, 1);
}

static void phone_capturing(struct scrape *scrape, const struct bridged_phone *phone)
{
    if (has_true_state(scrape, phone))
        exposition_count(scrape->out, &scrape->labels, strcmp(phone->state, DEVICE_CAPTURING) == 0);
}

static void phone_overloaded(struct scrape *scrape, const struct bridged_phone *phone)
{
    if (has_true_state(scrape, phone) && strcmp(phone->state, DEVICE_CAPTURING) == 0)
        exposition_count(scrape->out, &scrape->labels, phone->is_overloaded);
}

static void write_reading(struct scrape *scrape, const struct bridged_phone *phone, const struct reading *reading)
{
    const int64_t now_ns = scrape->now.mono_ns;

    if (now_ns < reading->until_ns && fleet_may_be_capturing(scrape->fleet, phone, now_ns))
        exposition_number(scrape->out, &scrape->labels, reading->value);
}

static void phone_fps(struct scrape *scrape, const struct bridged_phone *phone)
{
    const char *algorithm = fps_algorithm_name(phone->fps_algorithm);

    labels_add(&scrape->labels, "algorithm", algorithm ? algorithm : "");
    write_reading(scrape, phone, &phone->fps);
}

static void phone_reading(struct scrape *scrape, const struct bridged_phone *phone)
{
    const struct exported_gauge *kind = &exported_gauges[scrape->row];

    if (kind->label)
        labels_add(&scrape->labels, kind->label, kind->label_value);
    write_reading(scrape, phone, &phone->readings[scrape->row]);
}

static void phone_summaries(struct scrape *scrape, const struct bridged_phone *phone)
{
    if (is_known(phone->summed_ns))
        exposition_count(scrape->out, &scrape->labels, phone->summary_count);
}

static void phone_held_back(struct scrape *scrape, const struct bridged_phone *phone)
{
    if (is_known(phone->summed_ns))
        exposition_count(scrape->out, &scrape->labels, phone->frames_held_back);
}

static void phone_losses(struct scrape *scrape, const struct bridged_phone *phone)
{
    write_losses(scrape, phone->losses);
}

/* Prometheus sees a first rise only if it has seen the 0. */
static void phone_incidents(struct scrape *scrape, const struct bridged_phone *phone)
{
    for (unsigned rule = 0; is_known(phone->summed_ns) && rule < RULE_COUNT; rule++) {
        if (alert_rule_is(rule, IS_INCIDENT))
            write_labelled(scrape, "rule", alert_rule_name(rule), phone->incidents[rule]);
    }
}

#define WRITER_OF_COUNT(name, ability, field)                                                                          \
    static void name(struct scrape *scrape, const struct app_sums *app)                                                \
    {                                                                                                                  \
        if (app->abilities & (ability))                                                                                \
            exposition_count(scrape->out, &scrape->labels, app->field);                                                \
    }

WRITER_OF_COUNT(app_frames, KNOWS_FRAMES, frames)
WRITER_OF_COUNT(app_judged, KNOWS_MISSED, judged)
WRITER_OF_COUNT(app_missed, KNOWS_MISSED, missed)
WRITER_OF_COUNT(app_dropped, KNOWS_DROPS, dropped)

static void app_causes(struct scrape *scrape, const struct app_sums *app)
{
    for (unsigned cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++) {
        if (app->causes[cause] > 0)
            write_labelled(scrape, "cause", cause_name(cause), app->causes[cause]);
    }
}

static void app_janks(struct scrape *scrape, const struct app_sums *app)
{
    if (app->drawing_ns > 0)
        exposition_count(scrape->out, &scrape->labels, app->jank);
}

static void app_frame_times(struct scrape *scrape, const struct app_sums *app)
{
    if (app->drawing_ns > 0)
        exposition_histogram(scrape->out, &scrape->labels, scrape->bounds, app->frame_times, FRAME_TIME_BUCKETS,
                             app->drawing_ns);
}

static const struct family present[] = {
    {"jankd_rack_up", "gauge", "Whether the rack is online and was heard from lately.", .of_rack = rack_up},
    {"jankd_rack_info", "gauge", "The rack's host and version of jankd.", .of_rack = rack_info},
    {"jankd_rack_last_seen_timestamp_seconds", "gauge", "The rack's last status.", .of_rack = rack_last_seen},
    {"jankd_rack_worker_restarts_total", "counter", "Workers started again.", .of_rack = rack_worker_restarts},
    {"jankd_rack_outbox_unsent_messages", "gauge", "Messages that wait on the rack.", .of_rack = rack_unsent},
    {"jankd_rack_outbox_oldest_seconds", "gauge", "The age of the oldest of them.", .of_rack = rack_oldest},
    {"jankd_rack_outbox_bytes", "gauge", "The size of the rack's store.", .of_rack = rack_bytes},
    {"jankd_rack_outbox_quota_bytes", "gauge", "The store's quota.", .of_rack = rack_quota},
    {"jankd_rack_disk_free_bytes", "gauge", "Room on the disk of the rack's state.", .of_rack = rack_disk_free},
    {"jankd_rack_disk_bytes", "gauge", "The size of that disk.", .of_rack = rack_disk},
    {"jankd_rack_losses_total", "counter", "What the rack lost, refused or cut.", .of_rack = rack_losses},
    {"jankd_device_info", "gauge", "The phone, its port and its capture method.", .of_phone = phone_info},
    {"jankd_device_state", "gauge", "The phone's present state.", .of_phone = phone_state},
    {"jankd_device_capturing", "gauge", "Whether the phone is being captured.", .of_phone = phone_capturing},
    {"jankd_device_overloaded", "gauge", "Whether the host is too slow for deep.", .of_phone = phone_overloaded},
    {"jankd_fps", "gauge", "Mean frames per second over the last summary's valid seconds.", .of_phone = phone_fps},
};

static const struct family sums[] = {
    {"jankd_summaries_total", "counter", "Summaries added up.", .of_phone = phone_summaries},
    {"jankd_capture_losses_total", "counter", "What the capture lost, refused or cut.", .of_phone = phone_losses},
    {"jankd_frames_held_back", "gauge", "The most frames that a still screen keeps back.", .of_phone = phone_held_back},
    {"jankd_incidents_total", "counter", "Alerts about crashes, hangs and freezes.", .of_phone = phone_incidents},
    {"jankd_frames_total", "counter", "App frames.", .of_app = app_frames},
    {"jankd_frames_judged_total", "counter", "Frames that have a verdict.", .of_app = app_judged},
    {"jankd_frames_missed_total", "counter", "Frames that missed their deadline.", .of_app = app_missed},
    {"jankd_frames_dropped_total", "counter", "Frames that were never shown.", .of_app = app_dropped},
    {"jankd_frame_causes_total", "counter", "Missed frames by cause.", .of_app = app_causes},
    {"jankd_janks_total", "counter", "Idle-aware janks, which need no verdict.", .of_app = app_janks},
    {"jankd_frame_time_seconds", "histogram", "Time between pictures while drawing.", .of_app = app_frame_times},
};

static void write_phone(struct scrape *scrape, const struct family *family, const struct bridged_phone *phone)
{
    metrics_label_phone(&scrape->labels, phone->rack, phone->id);
    const size_t size = scrape->labels.size;

    if (family->of_phone)
        family->of_phone(scrape, phone);
    for (size_t i = 0; family->of_app && i < PHONE_APPS_MAX; i++) {
        if (phone->apps[i]) {
            scrape->labels.size = size;
            labels_add(&scrape->labels, "app", phone->apps[i]->name);
            family->of_app(scrape, phone->apps[i]);
        }
    }
}

static void write_family(struct scrape *scrape, const struct family *family)
{
    if (family->help)
        exposition_family(scrape->out, family->name, family->type, family->help);
    if (family->of_rack) {
        TABLE_FOR_EACH (const struct bridged_rack, rack, scrape->fleet->racks) {
            metrics_label_phone(&scrape->labels, rack->name, "");
            family->of_rack(scrape, rack);
        }
    } else {
        TABLE_FOR_EACH (const struct bridged_phone, phone, scrape->fleet->phones) {
            write_phone(scrape, family, phone);
        }
    }
}

void metrics_write_fleet(const struct fleet *fleet, bool is_connected, struct moment now, struct exposition *out)
{
    struct scrape scrape = {.fleet = fleet, .now = now, .out = out};
    char bounds[FRAME_TIME_BUCKETS][16];

    for (size_t i = 0; i < FRAME_TIME_BUCKETS; i++) {
        snprintf(bounds[i], sizeof bounds[i], "%g", frame_time_bounds_ms[i] / 1000.0);
        scrape.bounds[i] = bounds[i];
    }
    for (size_t i = 0; is_connected && i < ARRAY_LENGTH(present); i++)
        write_family(&scrape, &present[i]);
    for (; is_connected && scrape.row < READING_COUNT; scrape.row++) {
        const struct exported_gauge *kind = &exported_gauges[scrape.row];

        write_family(&scrape, &(struct family){kind->metric, "gauge", kind->help, .of_phone = phone_reading});
    }
    for (size_t i = 0; i < ARRAY_LENGTH(sums); i++)
        write_family(&scrape, &sums[i]);
    fleet_costs_write(&fleet->costs, out);
}
