#include "transport/codec/fields.h"

/* A sparse list being written, with room for one entry for each index. */
struct sparse {
    int64_t *entries;
    size_t length;
    int64_t next_index;
};

static void sparse_add(struct sparse *list, int64_t index, uint64_t count)
{
    if (count == 0)
        return;
    if (index > list->next_index)
        list->entries[list->length++] = list->next_index - index;
    list->entries[list->length++] = count < INT64_MAX ? (int64_t)count : INT64_MAX;
    list->next_index = index + 1;
}

static int64_t *put_list(struct arena *arena, const uint64_t *counts, size_t count, size_t *length)
{
    struct sparse list = {.entries = arena_array(arena, count, sizeof(int64_t))};

    for (size_t i = 0; i < count; i++)
        sparse_add(&list, (int64_t)i, counts[i]);
    *length = list.length;
    return list.entries;
}

#define PUT_LIST(arena, message, counts, field)                                                                        \
    ((message)->field = put_list(arena, (counts)->field, ARRAY_LENGTH((counts)->field), &(message)->n_##field))

static Jankd__V1__FrameCounts *put_counts(struct arena *arena, const struct frame_counts *counts)
{
    if (!(counts->abilities & KNOWS_FRAMES))
        return NULL;
    Jankd__V1__FrameCounts *message = arena_message(arena, &jankd__v1__frame_counts__descriptor);
#define COUNT(name, ability, condition, help) PUT_IF(message, name, frame_counts_know(counts, ability), counts->name);
#include "model/count_table.h"
#undef COUNT
    PUT_LIST(arena, message, counts, jank_types);
    PUT_LIST(arena, message, counts, present_types);
    PUT_LIST(arena, message, counts, jank_tags);
    PUT_LIST(arena, message, counts, causes);
    if (counts->untimed == 0)
        message->lost_ns = put_list(arena, (const uint64_t *)counts->lost_ns, CAUSE_COUNT, &message->n_lost_ns);
    PUT_IF(message, lost_nothing, counts->missed > 0 && frame_counts_lost_ns(counts) == 0, true);
    return message;
}

static Jankd__V1__FrameTotals *put_totals(struct arena *arena, const struct frame_counts *counts)
{
    if (!(counts->abilities & KNOWS_FRAMES))
        return NULL;
    Jankd__V1__FrameTotals *message = arena_message(arena, &jankd__v1__frame_totals__descriptor);
    PUT(message, total, counts->total);
    PUT_IF(message, missed, frame_counts_know(counts, KNOWS_MISSED), counts->missed);
    PUT(message, knows_overrun, (counts->abilities & KNOWS_OVERRUN) != 0);
    PUT(message, knows_jank_types, (counts->abilities & KNOWS_JANK_TYPES) != 0);
    return message;
}

static Jankd__V1__Histogram *put_histogram(struct arena *arena, const struct histogram *histogram)
{
    int first = HISTOGRAM_BUCKET_MIN;

    if (histogram->count == 0)
        return NULL;
    while (first < HISTOGRAM_BUCKET_MAX && histogram_bucket_count(histogram, first) == 0)
        first++;
    struct sparse list = {arena_array(arena, ARRAY_LENGTH(histogram->buckets), sizeof(int64_t)), 0, first};
    for (int bucket = first; bucket <= HISTOGRAM_BUCKET_MAX; bucket++)
        sparse_add(&list, bucket, histogram_bucket_count(histogram, bucket));

    Jankd__V1__Histogram *message = arena_message(arena, &jankd__v1__histogram__descriptor);
    PUT(message, first_bucket, first);
    message->counts = list.entries;
    message->n_counts = list.length;
    return message;
}

static Jankd__V1__Pacing *put_pacing(struct arena *arena, const struct tally *tally)
{
    const struct pacing_counts *pacing = &tally->pacing;
    const bool drew = pacing->drawing_ns > 0;

    if (!(tally->frames.abilities & KNOWS_FRAMES) && pacing->pictures == 0)
        return NULL;
    Jankd__V1__Pacing *message = arena_message(arena, &jankd__v1__pacing__descriptor);
    PUT(message, pictures, pacing->pictures);
    PUT_IF(message, drawing_ns, drew, pacing->drawing_ns);
    PUT_IF(message, jank, drew, pacing->jank);
    PUT_IF(message, big_jank, drew, pacing->big_jank);
    PUT_IF(message, jank_ns, drew, pacing->jank_ns);
    PUT_IF(message, hitch_ns, drew, pacing->hitch_ns);
    return message;
}

static void put_apps(struct arena *arena, Jankd__V1__Summary *message, const struct summary *summary)
{
    LIST_RESERVE(arena, message, apps, summary->app_count);
    for (const struct app_summary *app = summary->apps; app < summary->apps + summary->app_count; app++) {
        Jankd__V1__App *entry = LIST_ADD(arena, message, apps, jankd__v1__app__descriptor);

        PUT_TEXT(entry, name, app->name);
        PUT_IF(entry, pid, app->pid != 0, app->pid);
        entry->frames = put_counts(arena, &app->tally.frames);
        if (app->tally.pacing.pictures > 0 &&
            memcmp(&app->tally.pacing, &summary->tally.pacing, sizeof app->tally.pacing) == 0)
            PUT(entry, pacing_as_screen, true);
        else
            entry->pacing = put_pacing(arena, &app->tally);
        entry->overrun = put_histogram(arena, &app->spread.overrun);
        entry->frame_time = put_histogram(arena, &app->spread.frame_time);
        PUT_TEXT(entry, version, app->version);
        LIST_RESERVE(arena, entry, screens, app->screen_count);
        for (const struct screen_sum *sum = app->screens; sum < app->screens + app->screen_count; sum++) {
            Jankd__V1__Screen *screen = LIST_ADD(arena, entry, screens, jankd__v1__screen__descriptor);

            PUT_TEXT(screen, name, sum->name);
            PUT(screen, judged, sum->judged);
            PUT_IF(screen, lost_ns, sum->lost_ns > 0, sum->lost_ns);
        }
    }
}

static bool continues_run(const struct fps_point *point)
{
    const struct fps_point *before = point - 1;

    return point->start_ns == before->start_ns + NS_PER_S && point->quality == before->quality &&
           point->source == before->source && point->algorithm == before->algorithm &&
           !isnan(point->value) == !isnan(before->value);
}

static void put_fps(struct arena *arena, Jankd__V1__Summary *message, const struct summary *summary)
{
    uint32_t *values = arena_array(arena, summary->point_count, sizeof *values);
    Jankd__V1__FpsRun *run = NULL;

    LIST_RESERVE(arena, message, fps, summary->point_count);
    for (size_t i = 0; i < summary->point_count; i++) {
        const struct fps_point *point = &summary->points[i];

        if (!run || !continues_run(point)) {
            run = LIST_ADD(arena, message, fps, jankd__v1__fps_run__descriptor);
            PUT_KNOWN(run, offset_ns, known_difference(point->start_ns, summary->start_ns));
            PUT(run, quality, (Jankd__V1__FpsQuality)point->quality);
            PUT_ENUM(run, source, point->source);
            PUT_ENUM(run, algorithm, point->algorithm);
            run->per_second = &values[i];
        }
        if (isnan(point->value))
            PUT(run, seconds_without_value, run->seconds_without_value + 1);
        else
            run->per_second[run->n_per_second++] = (uint32_t)fmin(fmax(round(point->value), 0), UINT32_MAX);
    }
}

static void put_gauge_name(Jankd__V1__Gauge *gauge, const char *name)
{
    const unsigned id = gauge_id_of(name);

    PUT_ENUM(gauge, id, id);
    if (id == 0)
        PUT_TEXT(gauge, name, name);
}

/* A double takes eight bytes, and most readings need one to three. */
static void shorten_values(struct arena *arena, Jankd__V1__Gauge *gauge)
{
    bool are_whole = true;

    gauge->whole = arena_array(arena, gauge->n_values, sizeof *gauge->whole);
    gauge->thousandths = arena_array(arena, gauge->n_values, sizeof *gauge->thousandths);
    for (size_t i = 0; i < gauge->n_values; i++) {
        if (!isless(fabs(gauge->values[i]), 1e12))
            return;
        gauge->thousandths[i] = llround(gauge->values[i] * 1000);
        gauge->whole[i] = gauge->thousandths[i] / 1000;
        are_whole &= gauge->thousandths[i] % 1000 == 0;
    }
    *(are_whole ? &gauge->n_whole : &gauge->n_thousandths) = gauge->n_values;
    gauge->n_values = 0;
}

static void put_gauges(struct arena *arena, Jankd__V1__Summary *message, const struct summary *summary)
{
    double *values = arena_array(arena, summary->sample_count, sizeof *values);

    LIST_RESERVE(arena, message, gauges, summary->gauge_count);
    for (size_t index = 0; index < summary->gauge_count; index++) {
        Jankd__V1__Gauge *gauge = LIST_ADD(arena, message, gauges, jankd__v1__gauge__descriptor);

        put_gauge_name(gauge, summary->gauges[index]);
        gauge->values = values;
        for (size_t i = 0; i < summary->sample_count; i++) {
            if (summary->samples[i].gauge == index)
                values[gauge->n_values++] = summary->samples[i].value;
        }
        values += gauge->n_values;
        shorten_values(arena, gauge);
    }
}

void gaps_put(struct arena *arena, Jankd__V1__Summary *message, const struct capture_gap *gaps, size_t count)
{
    LIST_RESERVE(arena, message, gaps, count);
    for (const struct capture_gap *gap = gaps; gap < gaps + count; gap++) {
        Jankd__V1__Gap *entry = LIST_ADD(arena, message, gaps, jankd__v1__gap__descriptor);

        PUT_TEXT(entry, reason, gap->reason);
        PUT(entry, epoch, gap->epoch);
        PUT_KNOWN(entry, start_ns, gap->start_ns);
        PUT_KNOWN(entry, end_ns, gap->end_ns);
        PUT(entry, frames_counted, gap->frames_counted);
    }
}

void summary_encode(const struct summary *summary, struct buffer *out)
{
    Jankd__V1__Summary message = JANKD__V1__SUMMARY__INIT;
    struct arena arena = {0};

    PUT_MS(&message, time_ms, summary->wall_ns);
    PUT(&message, clock_synchronised, summary->clock_synchronised);
    PUT(&message, epoch, summary->epoch);
    PUT_KNOWN(&message, start_ns, summary->start_ns);
    PUT_KNOWN(&message, duration_ns, known_difference(summary->end_ns, summary->start_ns));
    PUT_ENUM(&message, source, summary->source);
    PUT_ENUM(&message, profile, summary->profile);
    PUT_IF(&message, late_pictures, summary->late_pictures > 0, summary->late_pictures);
    PUT_IF(&message, frames_held_back, summary->tally.held_back > 0, summary->tally.held_back);
    message.frames = put_totals(&arena, &summary->tally.frames);
    message.display_frames = put_counts(&arena, &summary->display_frames);
    message.pacing = put_pacing(&arena, &summary->tally);
    put_apps(&arena, &message, summary);
    message.signatures = signatures_put(&arena, summary->signatures, summary->signature_count, summary);
    message.n_signatures = summary->signature_count;
    put_fps(&arena, &message, summary);
    put_gauges(&arena, &message, summary);
    gaps_put(&arena, &message, summary->gaps, summary->gap_count);
    message.losses = losses_put(&arena, &summary->losses);
    message.n_losses = summary->losses.count;
    message_pack(&message.base, out);
    arena_done(&arena);
}
