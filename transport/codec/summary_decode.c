#include <errno.h>

#include "transport/codec/fields.h"

/* Indexes from a newer schema are added to `other`, so that the list still adds up. */
static void take_list(uint64_t *counts, size_t count, size_t other, const int64_t *entries, size_t length)
{
    size_t index = 0;

    for (size_t i = 0; i < length; i++) {
        if (entries[i] >= 0)
            counts[index < count ? index : other] += (uint64_t)entries[i];
        index += entries[i] >= 0 ? 1 : (size_t)-max_i64(entries[i], -(int64_t)count);
    }
}

#define TAKE_LIST(counts, message, field, other)                                                                       \
    take_list((counts)->field, ARRAY_LENGTH((counts)->field), other, (message)->field, (message)->n_##field)

static unsigned abilities_of(bool frames, bool missed, bool overrun, bool jank_types)
{
    return (frames ? KNOWS_FRAMES : 0U) | (missed ? KNOWS_MISSED : 0U) | (overrun ? KNOWS_OVERRUN : 0U) |
           (jank_types ? KNOWS_JANK_TYPES | KNOWS_DROPS : 0U);
}

static void take_counts(struct frame_counts *counts, const Jankd__V1__FrameCounts *message)
{
    uint64_t lost_ns[CAUSE_COUNT] = {0};
    unsigned absent = 0;

    if (!message)
        return;
#define COUNT(name, ability, condition, help)                                                                          \
    counts->name = message->name;                                                                                      \
    absent |= message->has_##name ? 0U : (ability);
#include "model/count_table.h"
#undef COUNT
    counts->abilities = (KNOWS_COUNTS & ~absent) | (message->has_total ? KNOWS_FRAMES : 0U);
    TAKE_LIST(counts, message, jank_types, JANK_TYPE_COUNT - 1);
    TAKE_LIST(counts, message, present_types, PRESENT_UNSPECIFIED);
    TAKE_LIST(counts, message, jank_tags, TAG_UNSPECIFIED);
    TAKE_LIST(counts, message, causes, CAUSE_UNKNOWN);
    take_list(lost_ns, CAUSE_COUNT, CAUSE_UNKNOWN, message->lost_ns, message->n_lost_ns);
    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++)
        counts->lost_ns[cause] = lost_ns[cause] < TIME_MAX_NS ? (int64_t)lost_ns[cause] : TIME_MAX_NS;
    counts->untimed = message->n_lost_ns > 0 || message->lost_nothing ? 0 : counts->missed;
}

static bool take_histogram(struct histogram *histogram, const Jankd__V1__Histogram *message)
{
    int64_t bucket = message ? message->first_bucket : 0;

    for (size_t i = 0; message && i < message->n_counts; i++) {
        const int64_t entry = message->counts[i];

        if (entry < -(int64_t)ARRAY_LENGTH(histogram->buckets) || entry > UINT32_MAX)
            return false;
        if (entry < 0)
            bucket -= entry;
        else if (!histogram_add_to_bucket(histogram, bucket++, (uint32_t)entry))
            return false;
    }
    return true;
}

static bool take_pacing(struct pacing_counts *pacing, const Jankd__V1__Pacing *message)
{
    if (!message)
        return true;
    *pacing = (struct pacing_counts){
        .pictures = message->pictures,
        .jank = message->jank,
        .big_jank = message->big_jank,
        .drawing_ns = message->drawing_ns,
        .jank_ns = message->jank_ns,
        .hitch_ns = message->hitch_ns,
    };
    return pacing->drawing_ns >= 0 && pacing->jank_ns >= 0 && pacing->hitch_ns >= 0;
}

static bool take_apps(struct summary *summary, const Jankd__V1__Summary *message)
{
    const Jankd__V1__FrameTotals *totals = message->frames;

    if (message->n_apps > SUMMARY_APPS_MAX)
        return false;
    for (size_t i = 0; i < message->n_apps; i++) {
        const Jankd__V1__App *entry = message->apps[i];
        struct app_summary *app = &summary->apps[summary->app_count++];

        *app = (struct app_summary){.pid = entry->pid};
        GET_TEXT(app->name, entry, name);
        GET_TEXT(app->version, entry, version);
        for (; app->screen_count < min_size(entry->n_screens, APP_SCREENS_MAX); app->screen_count++) {
            const Jankd__V1__Screen *screen = entry->screens[app->screen_count];

            app->screens[app->screen_count] =
                (struct screen_sum){"", screen->judged, max_i64(GET_KNOWN(screen, lost_ns), 0)};
            GET_TEXT(app->screens[app->screen_count].name, screen, name);
        }
        take_counts(&app->tally.frames, entry->frames);
        frame_counts_merge(&summary->tally.frames, &app->tally.frames);
        if (!take_pacing(&app->tally.pacing, entry->pacing_as_screen ? message->pacing : entry->pacing) ||
            !take_histogram(&app->spread.overrun, entry->overrun) ||
            !take_histogram(&app->spread.frame_time, entry->frame_time))
            return false;
    }
    if (!totals)
        return true;
    summary->tally.frames.abilities |=
        abilities_of(totals->has_total, totals->has_missed, totals->knows_overrun, totals->knows_jank_types);
    return totals->total == summary->tally.frames.total && totals->missed == summary->tally.frames.missed;
}

static int64_t after_start(const struct summary *summary, int64_t offset_ns)
{
    return is_known(summary->start_ns) && is_known(offset_ns) ? summary->start_ns + offset_ns : UNKNOWN;
}

static bool take_fps_run(struct summary *summary, const Jankd__V1__FpsRun *run)
{
    const uint64_t seconds = (uint64_t)run->n_per_second + run->seconds_without_value;
    const int64_t start_ns = after_start(summary, GET_KNOWN(run, offset_ns));

    if (seconds > SUMMARY_POINTS_MAX - summary->point_count)
        return false;
    for (size_t i = 0; i < seconds; i++) {
        summary->points[summary->point_count++] = (struct fps_point){
            .start_ns = is_known(start_ns) ? start_ns + (int64_t)i * NS_PER_S : UNKNOWN,
            .value = i < run->n_per_second ? (double)run->per_second[i] : NAN,
            .quality = GET_ENUM(run, quality, FPS_QUALITY_COUNT, FPS_MISSING),
            .source = GET_ENUM(run, source, SOURCE_COUNT, SOURCE_NONE),
            .algorithm = GET_ENUM(run, algorithm, FPS_ALGORITHM_COUNT, FPS_ALGORITHM_NONE),
        };
    }
    return true;
}

static bool take_gauge(struct summary *summary, const Jankd__V1__Gauge *gauge)
{
    char name[READING_NAME_MAX];
    bool fits = true;

    if (gauge->has_id)
        gauge_name_of(gauge->id, name);
    else
        GET_TEXT(name, gauge, name);
    for (size_t i = 0; fits && i < gauge->n_whole; i++)
        fits = summary_add_sample(summary, name, (double)gauge->whole[i]);
    for (size_t i = 0; fits && i < gauge->n_thousandths; i++)
        fits = summary_add_sample(summary, name, (double)gauge->thousandths[i] / 1000);
    for (size_t i = 0; fits && i < gauge->n_values; i++)
        fits = summary_add_sample(summary, name, isfinite(gauge->values[i]) ? gauge->values[i] : NAN);
    return fits;
}

struct capture_gap gap_take(const Jankd__V1__Gap *entry)
{
    struct capture_gap gap = {.epoch = entry->epoch,
                              .start_ns = GET_KNOWN(entry, start_ns),
                              .end_ns = GET_KNOWN(entry, end_ns),
                              .frames_counted = entry->frames_counted};

    GET_TEXT(gap.reason, entry, reason);
    return gap;
}

static int take_summary(struct summary *summary, const Jankd__V1__Summary *message, struct error *err)
{
    summary_clear(summary);
    summary->wall_ns = GET_MS(message, time_ms);
    summary->clock_synchronised = message->clock_synchronised;
    summary->epoch = message->epoch;
    summary->start_ns = GET_KNOWN(message, start_ns);
    summary->end_ns = after_start(summary, GET_KNOWN(message, duration_ns));
    summary->source = GET_ENUM(message, source, SOURCE_COUNT, SOURCE_NONE);
    summary->profile = GET_ENUM(message, profile, TRACE_PROFILE_COUNT, TRACE_PROFILE_UNKNOWN);
    summary->late_pictures = message->late_pictures;
    summary->tally.held_back = message->frames_held_back;
    take_counts(&summary->display_frames, message->display_frames);
    losses_take(&summary->losses, message->losses, message->n_losses);
    if (!take_apps(summary, message) || !take_pacing(&summary->tally.pacing, message->pacing))
        return error_set(err, -EBADMSG, "its apps are too many, or their figures cannot be right");
    summary->signature_count = min_size(message->n_signatures, SUMMARY_SIGNATURES_MAX);
    for (size_t i = 0; i < summary->signature_count; i++)
        summary->signatures[i] = signature_take(message->signatures[i], summary);
    for (size_t i = 0; i < message->n_fps; i++) {
        if (!take_fps_run(summary, message->fps[i]))
            return error_set(err, -EBADMSG, "it has over %d seconds of FPS", SUMMARY_POINTS_MAX);
    }
    for (size_t i = 0; i < message->n_gauges; i++) {
        if (!take_gauge(summary, message->gauges[i]))
            return error_set(err, -EBADMSG, "it has too many gauge readings");
    }
    for (size_t i = 0; i < message->n_gaps; i++) {
        const struct capture_gap gap = gap_take(message->gaps[i]);

        if (!summary_add_gap(summary, &gap))
            return error_set(err, -EBADMSG, "it has over %d gaps", SUMMARY_GAPS_MAX);
    }
    return 0;
}

int summary_decode(struct bytes payload, struct summary *summary, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__Summary *message = message_unpack(&arena, &jankd__v1__summary__descriptor, payload, err);
    const int result = message ? take_summary(summary, message, err) : -EBADMSG;

    arena_done(&arena);
    return result;
}
