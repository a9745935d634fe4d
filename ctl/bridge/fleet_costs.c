#include "ctl/bridge/fleet_costs.h"

#include "base/text.h"

enum { PARTS_MAX = 4 };

struct cost {
    char parts[PARTS_MAX][APP_NAME_MAX];
    uint64_t frames;
    int64_t lost_ns;
    int64_t seen_ns;
};

bool fleet_costs_init(struct fleet_costs *costs)
{
    *costs = (struct fleet_costs){.signatures = table_new(BRIDGE_COSTS_MAX + 1, sizeof(struct cost)),
                                  .versions = table_new(BRIDGE_COSTS_MAX + 1, sizeof(struct cost))};
    return costs->signatures && costs->versions;
}

void fleet_costs_done(struct fleet_costs *costs)
{
    table_free(costs->signatures);
    table_free(costs->versions);
}

static struct table_key key_of(const char *const parts[PARTS_MAX])
{
    struct table_key key = {0};

    for (size_t i = 0; i < PARTS_MAX; i++)
        key.low = key.low * 31 + bytes_hash(bytes_of_text(parts[i] ? parts[i] : ""));
    return key;
}

static void add(struct fleet_costs *costs, struct table *table, const char *const parts[PARTS_MAX], uint64_t frames,
                int64_t lost_ns, int64_t now_ns)
{
    static const char *const other[PARTS_MAX] = {SUMMARY_OTHER_APPS};
    struct cost *cost = table_find(table, key_of(parts));

    if (!cost && table_count(table) >= BRIDGE_COSTS_MAX) {
        costs->folded++;
        parts = other;
        cost = table_find(table, key_of(parts));
    }
    if (!cost && (cost = table_add(table, key_of(parts)))) {
        for (size_t i = 0; i < PARTS_MAX; i++)
            text_copy(cost->parts[i], APP_NAME_MAX, parts[i]);
    }
    if (!cost)
        return;
    cost->frames += frames;
    cost->lost_ns = saturating_add(cost->lost_ns, lost_ns);
    cost->seen_ns = now_ns;
    table_make_newest(table, cost);
}

void fleet_costs_add(struct fleet_costs *costs, const struct summary *summary, int64_t now_ns)
{
    for (size_t i = 0; i < summary->signature_count; i++) {
        const struct signature_cost *cost = &summary->signatures[i];
        const struct signature *signature = &cost->signature;
        const char *const parts[PARTS_MAX] = {signature->app, signature->screen, cause_name(signature->cause),
                                              signature->culprit};

        add(costs, costs->signatures, parts, cost->frames, cost->lost_ns, now_ns);
    }
    for (const struct app_summary *app = summary->apps; app < summary->apps + summary->app_count; app++) {
        const char *const parts[PARTS_MAX] = {app->name, app->version};
        const int64_t lost_ns = frame_counts_lost_ns(&app->tally.frames);

        if (app->version[0] && is_known(lost_ns))
            add(costs, costs->versions, parts, app->tally.frames.judged, lost_ns, now_ns);
    }
}

static void expire(struct table *table, int64_t before_ns)
{
    for (struct cost *oldest; (oldest = table_oldest(table)) && oldest->seen_ns < before_ns;)
        table_remove(table, oldest);
}

void fleet_costs_expire(struct fleet_costs *costs, int64_t before_ns)
{
    expire(costs->signatures, before_ns);
    expire(costs->versions, before_ns);
}

static void write_table(const struct table *table, const char *const names[PARTS_MAX], bool as_time,
                        struct exposition *out)
{
    struct labels labels;

    TABLE_FOR_EACH (const struct cost, cost, table) {
        labels.size = 0;
        for (size_t i = 0; i < PARTS_MAX && names[i]; i++)
            labels_add(&labels, names[i], cost->parts[i]);
        if (as_time)
            exposition_seconds(out, &labels, cost->lost_ns);
        else
            exposition_count(out, &labels, cost->frames);
    }
}

void fleet_costs_write(const struct fleet_costs *costs, struct exposition *out)
{
    static const char *const signature[PARTS_MAX] = {"app", "screen", "cause", "culprit"};
    static const char *const version[PARTS_MAX] = {"app", "version"};

    exposition_family(out, "jankd_signature_lost_seconds_total", "counter", "Time lost to a signature.");
    write_table(costs->signatures, signature, true, out);
    exposition_family(out, "jankd_signature_frames_total", "counter", "Missed frames with a signature.");
    write_table(costs->signatures, signature, false, out);
    exposition_family(out, "jankd_version_lost_seconds_total", "counter", "Time lost in a version of an app.");
    write_table(costs->versions, version, true, out);
    exposition_family(out, "jankd_version_frames_total", "counter", "Its frames that have a verdict.");
    write_table(costs->versions, version, false, out);
}
