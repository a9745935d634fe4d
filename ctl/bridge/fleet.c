#include "ctl/bridge/fleet.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/readings.h"

#define READING_LASTS_NS (45 * NS_PER_S) /* Beyond the period; phones are polled every 10 s. */
#define PERIOD_MAX_NS (3600 * NS_PER_S)
#define STRANGER_NS (600 * NS_PER_S)

/* Each is an edge of the fleet's own buckets, so the counts are exact. They lie just above the usual frame times. */
const int frame_time_bounds_ms[FRAME_TIME_BUCKETS] = {9, 12, 18, 26, 36, 52, 104, 256, 704};

const struct exported_gauge exported_gauges[READING_COUNT] = {
    {GAUGE_REFRESH_HZ, "jankd_display_refresh_hertz", NULL, NULL, 1, "The display's refresh rate."},
    {GAUGE_THERMAL_STATUS, "jankd_thermal_status", NULL, NULL, 1,
     "Android's thermal status: 0 (none) to 6 (shutdown)."},
    {GAUGE_CPU_CELSIUS, "jankd_temperature_celsius", "sensor", "cpu", 1, "The hottest sensor of each kind."},
    {GAUGE_GPU_CELSIUS, "jankd_temperature_celsius", "sensor", "gpu", 1, NULL},
    {GAUGE_SKIN_CELSIUS, "jankd_temperature_celsius", "sensor", "skin", 1, NULL},
    {GAUGE_BATTERY_CELSIUS, "jankd_temperature_celsius", "sensor", "battery", 1, NULL},
    {GAUGE_BATTERY_PERCENT, "jankd_battery_ratio", NULL, NULL, 0.01, "The battery's charge."},
    {GAUGE_GPU_DEVICE, "jankd_gpu_busy_ratio", "part", "device", 0.01, "How busy the GPU is."},
    {GAUGE_GPU_RENDERER, "jankd_gpu_busy_ratio", "part", "renderer", 0.01, NULL},
    {GAUGE_GPU_TILER, "jankd_gpu_busy_ratio", "part", "tiler", 0.01, NULL},
    {GAUGE_APP_CPU_PERCENT, "jankd_app_cpu_ratio", NULL, NULL, 0.01, "CPU use of the app in front; 1 is one core."},
    {GAUGE_APP_MEMORY_BYTES, "jankd_app_memory_bytes", NULL, NULL, 1, "Memory of the app in front."},
};

bool fleet_init(struct fleet *fleet, int64_t linger_ns)
{
    *fleet = (struct fleet){.racks = table_new(FLEET_RACKS_MAX, sizeof(struct bridged_rack)),
                            .phones = table_new(FLEET_PHONES_MAX, sizeof(struct bridged_phone)),
                            .linger_ns = linger_ns};
    return fleet_costs_init(&fleet->costs) && fleet->racks && fleet->phones;
}

void fleet_done(struct fleet *fleet)
{
    while (fleet->phones && table_count(fleet->phones) > 0)
        fleet_remove_phone(fleet, table_oldest(fleet->phones));
    table_free(fleet->phones);
    table_free(fleet->racks);
    fleet_costs_done(&fleet->costs);
}

struct bridged_rack *fleet_rack(const struct fleet *fleet, const char *name)
{
    return table_find(fleet->racks, message_key(TOPIC_STATUS, name, ""));
}

struct bridged_phone *fleet_phone(const struct fleet *fleet, const char *rack, const char *id)
{
    return table_find(fleet->phones, message_key(TOPIC_STATE, rack, id));
}

struct bridged_phone *fleet_add_phone(struct fleet *fleet, const struct topic *topic, int64_t now_ns)
{
    struct bridged_phone *phone = table_add(fleet->phones, message_key(TOPIC_STATE, topic->rack, topic->leaf));

    if (!phone) {
        fleet->phones_refused++;
        return NULL;
    }
    text_copy(phone->rack, sizeof phone->rack, topic->rack);
    text_copy(phone->id, sizeof phone->id, topic->leaf);
    phone->met_ns = now_ns;
    phone->summed_ns = UNKNOWN;
    return phone;
}

static void drop_app(struct bridged_phone *phone, size_t place)
{
    free(phone->apps[place]);
    phone->apps[place] = NULL;
}

static void drop_sums(struct bridged_phone *phone)
{
    for (size_t i = 0; i < PHONE_APPS_MAX; i++)
        drop_app(phone, i);
    free(phone->losses);
    phone->losses = NULL;
    phone->summary_count = 0;
    memset(phone->incidents, 0, sizeof phone->incidents);
    phone->summed_ns = UNKNOWN;
}

void fleet_remove_phone(struct fleet *fleet, struct bridged_phone *phone)
{
    drop_sums(phone);
    free(phone->labels);
    table_remove(fleet->phones, phone);
}

int64_t fleet_age_ns(const struct fleet *fleet, const struct message *message, struct moment now)
{
    const struct bridged_rack *rack = fleet_rack(fleet, message->topic.rack);
    const int64_t made_ns = message->stamp.wall_ns;

    if (!is_known(made_ns))
        return 0;
    if (message->stamp.clock_synchronised)
        return max_i64(now.wall_ns - made_ns, 0);
    if (!rack || !is_known(rack->stamp.wall_ns) || message->topic.kind == TOPIC_STATUS)
        return 0;
    /* A wrong clock still tells how long before its last status the rack made the message. If it has been
     * set since, the age is wrong, but a message from before that is hardly news. */
    const int64_t age_ns = saturating_add(rack->stamp.wall_ns - made_ns, now.mono_ns - rack->stamp_taken_ns);
    return min_i64(max_i64(age_ns, 0), now.wall_ns);
}

void fleet_take_status(struct fleet *fleet, const struct message *message, struct moment now)
{
    struct bridged_rack *rack = fleet_rack(fleet, message->topic.rack);
    const bool is_first = !rack;

    if (is_first) {
        rack = table_add(fleet->racks, message_key(TOPIC_STATUS, message->topic.rack, ""));
        if (!rack) {
            fleet->racks_refused++;
            return;
        }
        text_copy(rack->name, sizeof rack->name, message->topic.rack);
        rack->heard_ns = rack->without_alerts_ns = rack->stamp.wall_ns = UNKNOWN;
    }
    rack->status = message->status;
    if (!message->status.online || message->status.alerts_firing != 0)
        rack->without_alerts_ns = UNKNOWN;
    else if (!is_known(rack->without_alerts_ns))
        rack->without_alerts_ns = now.mono_ns;

    /* The will has no time, and a status that the broker only repeats is no sign of life. */
    if (is_known(message->stamp.wall_ns) ? message->stamp.wall_ns == rack->stamp.wall_ns : !message->status.online)
        return;
    rack->heard_ns = now.mono_ns - (is_first ? fleet_age_ns(fleet, message, now) : 0);
    rack->stamp = message->stamp;
    rack->stamp_taken_ns = now.mono_ns;
}

void fleet_take_state(struct bridged_phone *phone, const struct message *message)
{
    const struct device_state *state = &message->state;
    const char *overloaded = device_state_fact(state, FACT_OVERLOADED);

    if (phone->labels || (state->labels.count > 0 && (phone->labels = malloc(sizeof *phone->labels))))
        *phone->labels = state->labels;
    phone->store_id = message->stamp.store_id;
    phone->last_alert_seq = message->last.alert;
    text_copy(phone->state, sizeof phone->state, state->state);
    text_copy(phone->platform, sizeof phone->platform, state->platform);
    text_copy(phone->model, sizeof phone->model, state->model);
    text_copy(phone->os_version, sizeof phone->os_version, state->os_version);
    text_copy(phone->usb_port, sizeof phone->usb_port, state->usb_port);
    text_copy(phone->rung, sizeof phone->rung, state->rung);
    phone->is_overloaded = overloaded && strcmp(overloaded, "yes") == 0;
}

/* NULL only when out of memory. */
static struct app_sums *sums_of(struct fleet *fleet, struct bridged_phone *phone, const char *name)
{
    const size_t other = PHONE_APPS_MAX - 1;
    const bool is_other = strcmp(name, SUMMARY_OTHER_APPS) == 0;
    size_t place = other;

    for (size_t i = 0; !is_other && i < other; i++) {
        if (phone->apps[i] && strcmp(phone->apps[i]->name, name) == 0)
            return phone->apps[i];
        if (!phone->apps[i] && place == other)
            place = i;
    }
    fleet->apps_folded += place == other && !is_other;
    if (!phone->apps[place] && (phone->apps[place] = calloc(1, sizeof(struct app_sums))))
        text_copy(phone->apps[place]->name, APP_NAME_MAX, place == other ? SUMMARY_OTHER_APPS : name);
    return phone->apps[place];
}

static void add_frame_times(struct app_sums *sums, const struct histogram *histogram)
{
    uint64_t left = histogram->count;
    size_t bound = 0;

    for (int bucket = 0; left > 0 && bucket <= HISTOGRAM_BUCKET_MAX; bucket++) {
        const uint32_t count = histogram_bucket_count(histogram, bucket);

        while (count > 0 && bound < FRAME_TIME_BUCKETS &&
               histogram_bucket_start_ns(bucket) >= frame_time_bounds_ms[bound] * NS_PER_MS)
            bound++;
        sums->frame_times[bound] += count;
        left -= count;
    }
}

static void add_app(struct app_sums *sums, const struct app_summary *app, int64_t now_ns)
{
    sums->seen_ns = now_ns;
    sums->abilities |= app->tally.frames.abilities;
    sums->frames += app->tally.frames.total;
    sums->judged += app->tally.frames.judged;
    sums->missed += app->tally.frames.missed;
    sums->dropped += app->tally.frames.dropped;
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        sums->causes[i] += app->tally.frames.causes[i];
    sums->jank += app->tally.pacing.jank;
    sums->drawing_ns = saturating_add(sums->drawing_ns, app->tally.pacing.drawing_ns);
    add_frame_times(sums, &app->spread.frame_time);
}

static double mean_of_gauge(const struct summary *summary, const char *name)
{
    size_t gauge = 0;
    double sum = 0;
    unsigned count = 0;

    while (gauge < summary->gauge_count && strcmp(summary->gauges[gauge], name) != 0)
        gauge++;
    for (size_t i = 0; gauge < summary->gauge_count && i < summary->sample_count; i++) {
        if (summary->samples[i].gauge == gauge && isfinite(summary->samples[i].value)) {
            sum += summary->samples[i].value;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

static void take_readings(struct bridged_phone *phone, const struct summary *summary, int64_t until_ns)
{
    phone->fps = (struct reading){summary_average_fps(summary), until_ns};
    for (size_t i = 0; i < summary->point_count; i++) {
        if (summary->points[i].quality == FPS_VALID)
            phone->fps_algorithm = summary->points[i].algorithm;
    }
    for (size_t i = 0; i < READING_COUNT; i++) {
        const double mean = mean_of_gauge(summary, exported_gauges[i].gauge);

        if (isfinite(mean))
            phone->readings[i] = (struct reading){mean * exported_gauges[i].scale, until_ns};
    }
}

void fleet_take_summary(struct fleet *fleet, struct bridged_phone *phone, const struct message *message,
                        struct moment now)
{
    const struct summary *summary = &message->summary;

    phone->summed_ns = phone->met_ns = now.mono_ns;
    phone->period_ns = min_i64(max_i64(known_difference(summary->end_ns, summary->start_ns), 0), PERIOD_MAX_NS);
    phone->summary_count++;
    phone->frames_held_back = summary->tally.held_back;
    fleet_costs_add(&fleet->costs, summary, now.mono_ns);
    for (size_t i = 0; i < summary->app_count; i++) {
        struct app_sums *sums = sums_of(fleet, phone, summary->apps[i].name);

        if (sums)
            add_app(sums, &summary->apps[i], now.mono_ns);
    }
    if (summary->losses.count > 0 && (phone->losses || (phone->losses = calloc(1, sizeof *phone->losses))))
        losses_merge(phone->losses, &summary->losses);

    /* A backlog adds to the sums, but its readings are not the present. */
    take_readings(phone, summary,
                  now.mono_ns - fleet_age_ns(fleet, message, now) + phone->period_ns + READING_LASTS_NS);
}

bool rack_is_up(const struct bridged_rack *rack, int64_t now_ns)
{
    return rack->status.online && now_ns - rack->heard_ns < RACK_SILENT_NS;
}

bool fleet_may_be_capturing(const struct fleet *fleet, const struct bridged_phone *phone, int64_t now_ns)
{
    const struct bridged_rack *rack = fleet_rack(fleet, phone->rack);

    return (!rack || rack_is_up(rack, now_ns)) && (phone->store_id == 0 || strcmp(phone->state, DEVICE_CAPTURING) == 0);
}

static void expire_phone(struct fleet *fleet, struct bridged_phone *phone, int64_t now_ns)
{
    for (size_t i = 0; i < PHONE_APPS_MAX; i++) {
        if (phone->apps[i] && now_ns - phone->apps[i]->seen_ns > APP_IDLE_NS + phone->period_ns)
            drop_app(phone, i);
    }
    if (is_known(phone->summed_ns) && now_ns - phone->summed_ns > fleet->linger_ns &&
        !fleet_may_be_capturing(fleet, phone, now_ns))
        drop_sums(phone);
    if (phone->store_id == 0 && now_ns - phone->met_ns > STRANGER_NS)
        fleet_remove_phone(fleet, phone);
}

void fleet_expire(struct fleet *fleet, int64_t now_ns)
{
    fleet_costs_expire(&fleet->costs, now_ns - APP_IDLE_NS);
    for (struct bridged_phone *phone = table_oldest(fleet->phones), *next = NULL; phone; phone = next) {
        next = table_newer(fleet->phones, phone);
        expire_phone(fleet, phone, now_ns);
    }
}
