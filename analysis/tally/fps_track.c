#include "analysis/tally/fps_track.h"

#include <math.h>
#include <stdlib.h>

/* Layers that present this close together share a refresh: it is under half a period at 240 Hz. */
#define SAME_REFRESH_NS (2 * NS_PER_MS)

void fps_track_init(struct fps_track *track, struct fps_sink sink, bool is_live, uint32_t target)
{
    *track = (struct fps_track){.sink = sink, .is_live = is_live, .target = target, .covered_from_ns = UNKNOWN};
    track->last.time_ns = track->open.counts.point.start_ns = UNKNOWN;
}

static int64_t open_start(const struct fps_track *track)
{
    return track->open.counts.point.start_ns;
}

static void open_second(struct fps_track *track, int64_t start_ns)
{
    track->open = (struct open_second){.counts = {.point.start_ns = start_ns, .length_ns = NS_PER_S}};
    track->open.is_broken = track->covered_from_ns > start_ns;
}

static void break_chain(struct fps_track *track, int64_t until_ns)
{
    track->chain_holds = false;
    track->covered_from_ns = max_i64(track->covered_from_ns, until_ns);
    if (until_ns >= open_start(track)) {
        track->open.is_broken = true;
        track->open.only_restarted = false;
        track->open.covered_pictures = 0;
    }
}

void fps_track_begin(struct fps_track *track, int64_t origin_ns)
{
    if (is_known(open_start(track)))
        return;
    open_second(track, origin_ns);
    if (track->is_live)
        break_chain(track, origin_ns);
}

void fps_track_cut_from(struct fps_track *track, int64_t origin_ns)
{
    open_second(track, origin_ns);
    track->listed_lead_ns = 0;
}

/* Frames of the whole screen are an app's only while it is in front. */
static bool is_out_of_front(const struct fps_track *track)
{
    const bool has_target = track->target != PACKAGE_UNKNOWN;

    if (!source_can(track->source, SEES_WHOLE_SCREEN) &&
        !(has_target && track->is_live && track->front != PACKAGE_UNKNOWN))
        return false;
    return track->open.lost_front || (has_target ? track->front != track->target : track->front == PACKAGE_NONE);
}

static enum fps_quality count_quality(const struct fps_track *track, struct fps_proof proof, bool chain_proves)
{
    const struct open_second *open = &track->open;
    const int64_t end_ns = open_start(track) + NS_PER_S;
    const bool has_pictures = open->counts.tally.pacing.pictures > 0;
    const bool is_broken = open->is_broken && (has_pictures || !open->only_restarted);

    if (!has_pictures && !source_can(track->source, KNOWS_FRAMES))
        return FPS_MISSING;
    if (is_broken && !(track->is_live && open->covered_pictures > 0))
        return FPS_MISSING;
    if ((end_ns > proof.complete_ns && !chain_proves) || (!has_pictures && open_start(track) < proof.doubted_until_ns))
        return proof.otherwise;
    if (is_broken)
        return end_ns - track->covered_from_ns >= WARMUP_MIN_NS ? FPS_WARMUP : FPS_MISSING;
    return FPS_VALID;
}

static struct fps_point open_point(const struct fps_track *track, struct fps_proof proof, bool chain_proves)
{
    const struct open_second *open = &track->open;
    struct fps_point point = {open_start(track), NAN, FPS_NOT_FOREGROUND, track->source, track->algorithm};
    const bool by_gauge = open->readings > 0 && !track->frames_flowed;

    if (open->counts.tally.pacing.pictures > 0)
        point.source = open->counts.point.source;
    if (is_out_of_front(track))
        return point;
    point.quality = by_gauge ? FPS_VALID : count_quality(track, proof, chain_proves);
    if (by_gauge)
        point.value = round(open->readings_sum / open->readings);
    else if (point.quality == FPS_VALID)
        point.value = (double)open->counts.tally.pacing.pictures;
    else if (point.quality == FPS_WARMUP)
        point.value =
            round(open->covered_pictures * 1e9 / (double)(point.start_ns + NS_PER_S - track->covered_from_ns));
    return point;
}

static void close_second(struct fps_track *track, struct fps_proof proof, bool chain_proves)
{
    track->open.counts.point = open_point(track, proof, chain_proves);
    if (track->sink.second)
        track->sink.second(track->sink.context, &track->open.counts);
    open_second(track, open_start(track) + NS_PER_S);
}

static void close_until(struct fps_track *track, int64_t until_ns, struct fps_proof proof, bool chain_proves)
{
    if (!is_known(open_start(track)) || until_ns < open_start(track) + NS_PER_S)
        return;
    if (until_ns - open_start(track) > TRACK_EMPTY_MAX_NS) {
        const int64_t resume_ns = until_ns - (until_ns - open_start(track)) % NS_PER_S;

        close_second(track, proof, false);
        break_chain(track, resume_ns);
        close_second(track, proof, false);
        track->skipped_seconds += (uint64_t)((resume_ns - open_start(track)) / NS_PER_S);
        open_second(track, resume_ns);
    }
    while (open_start(track) + NS_PER_S <= until_ns)
        close_second(track, proof, chain_proves);
}

void fps_track_close(struct fps_track *track, int64_t until_ns, struct fps_proof proof)
{
    close_until(track, until_ns, proof, false);
}

/* N pictures have only N - 1 intervals between them, so one of them gets the time that it would usually take. */
static void end_with_last_picture(struct fps_track *track)
{
    struct fps_second *second = &track->open.counts;
    const int64_t seen_ns = max_i64(0, known_difference(track->last.time_ns, open_start(track)));
    const int64_t usual_ns = frame_history_shortest_ns(&track->pacing.history);

    second->length_ns = seen_ns + (track->listed_lead_ns > 0 ? track->listed_lead_ns : usual_ns);
    second->is_partial = seen_ns + usual_ns + usual_ns / 2 < NS_PER_S;
}

void fps_track_finish(struct fps_track *track, int64_t end_ns, struct fps_proof proof)
{
    fps_track_close(track, end_ns, proof);
    if (!is_known(open_start(track)) || end_ns == open_start(track))
        return;
    if (track->open.readings == 0 || track->frames_flowed) { /* A reading is always of a whole second. */
        if (track->is_live)
            return;
        if (is_known(end_ns)) {
            track->open.counts.length_ns = max_i64(0, end_ns - open_start(track));
            track->open.counts.is_partial = true;
        } else {
            end_with_last_picture(track);
        }
    }
    close_second(track, proof, false);
}

static bool shares_refresh(const struct moment *before, const struct moment *picture)
{
    const int64_t apart_ns = llabs(picture->time_ns - before->time_ns);

    if (before->layer == picture->layer && before->source == picture->source)
        return apart_ns == 0;
    if (apart_ns < SAME_REFRESH_NS || !picture->at_render_end || !is_known(picture->begun_ns) ||
        !is_known(before->begun_ns))
        return apart_ns < SAME_REFRESH_NS;
    /* Windows that are drawn for one vsync finish one after the other, and two processes do not wake at one instant. */
    return picture->begun_ns == before->begun_ns ||
           (llabs(picture->begun_ns - before->begun_ns) < picture->refresh_ns / 2 && apart_ns < picture->refresh_ns);
}

/* A majority vote that needs no table. */
static void vote_for_layer(struct open_second *open, uint32_t layer)
{
    if (open->layer_lead == 0)
        open->counts.layer = layer;
    open->layer_lead = open->counts.layer == layer ? open->layer_lead + 1 : open->layer_lead - 1;
}

static void count_picture(struct fps_track *track, const struct moment *picture, const struct frame_interval *interval)
{
    struct fps_second *counts = &track->open.counts;

    counts->point.source = picture->source;
    tally_add_picture(&counts->tally, NULL, interval);
    counts->judged += picture->verdict != VERDICT_UNKNOWN;
    counts->missed += picture->verdict == VERDICT_MISSED && !picture->exempt;
    counts->exempt += picture->exempt;
    counts->refresh_ns = (int32_t)max_i64(counts->refresh_ns, picture->refresh_ns);
    track->open.covered_pictures += picture->time_ns >= track->covered_from_ns;
    vote_for_layer(&track->open, picture->layer);
}

static bool interval_before(struct fps_track *track, const struct moment *picture, struct frame_interval *interval)
{
    struct moment before = track->last;

    if (!track->chain_holds) {
        track->pacing = (struct pacing){0};
        /* A list of frame times tells how long even its first frame took. */
        if (!source_can(picture->source, LISTS_INTERVALS) || !is_known(picture->begun_ns) ||
            picture->begun_ns >= picture->time_ns)
            return false;
        before = *picture;
        before.time_ns = picture->begun_ns;
        if (!is_known(track->last.time_ns) && picture->time_ns == open_start(track))
            track->listed_lead_ns = picture->time_ns - picture->begun_ns;
    }
    *interval = pacing_judge(&track->pacing, &before, picture);
    return true;
}

static void take_picture(struct fps_track *track, const struct moment *picture, struct fps_proof proof)
{
    struct frame_interval interval;

    if (is_known(track->last.time_ns) && shares_refresh(&track->last, picture))
        return;
    if (picture->time_ns < track->last.time_ns) {
        track->late_pictures++;
        return;
    }
    fps_track_begin(track, picture->time_ns);
    close_until(track, picture->time_ns, proof, track->chain_holds);
    if (!source_can(track->source, KNOWS_FRAMES))
        track->source = picture->source;
    track->algorithm = picture->at_render_end ? FPS_BY_RENDER_ENDS : FPS_BY_PRESENTS;
    track->frames_flowed = true;

    const struct frame_interval *ended = interval_before(track, picture, &interval) ? &interval : NULL;
    if (picture->time_ns >= open_start(track))
        count_picture(track, picture, ended);
    else
        track->late_pictures++;
    if (track->sink.picture)
        track->sink.picture(track->sink.context, picture, ended);
    track->last = *picture;
    track->chain_holds = picture->time_ns >= track->covered_from_ns;
}

static void take_reading(struct fps_track *track, const struct moment *moment, struct fps_proof proof)
{
    if (track->frames_flowed || source_can(track->source, KNOWS_FRAMES))
        return;
    /* Readings come about once a second: in the middle of theirs, jitter does not push two into one. */
    fps_track_begin(track, track->is_live ? moment->time_ns : moment->time_ns - NS_PER_S / 2);
    fps_track_close(track, moment->time_ns, proof);
    track->source = SOURCE_GRAPHICS_GAUGE;
    track->algorithm = FPS_BY_GAUGE;
    track->open.readings++;
    track->open.readings_sum += moment->reading;
}

static enum fps_algorithm usual_algorithm(enum frame_source source)
{
    if (source_can(source, SEES_ONLY_APP))
        return FPS_BY_RENDER_ENDS;
    if (source_can(source, READS_FPS))
        return FPS_BY_GAUGE;
    return source == SOURCE_NONE ? FPS_ALGORITHM_NONE : FPS_BY_PRESENTS;
}

static void change_source(struct fps_track *track, const struct moment *moment)
{
    if (moment->source == track->source)
        return;
    if (track->is_live && is_known(open_start(track)))
        break_chain(track, moment->time_ns);
    track->source = moment->source;
    track->algorithm = usual_algorithm(track->source);
}

static void change_front(struct fps_track *track, const struct moment *moment)
{
    const uint32_t before = track->front;

    track->front = moment->package;
    if (before == moment->package || before == PACKAGE_UNKNOWN || !is_known(open_start(track)))
        return;
    track->open.lost_front |= track->target != PACKAGE_UNKNOWN ? before == track->target : before != PACKAGE_NONE;
    if (track->is_live) {
        const bool was_whole = !track->open.is_broken || track->open.only_restarted;

        break_chain(track, moment->time_ns);
        track->open.only_restarted = was_whole;
    }
}

void fps_track_take(struct fps_track *track, const struct moment *moment, struct fps_proof proof)
{
    if (moment->follows_gap && is_known(track->last.time_ns))
        break_chain(track, moment->time_ns);
    if (moment->kind == MOMENT_PICTURE) {
        take_picture(track, moment, proof);
    } else if (moment->kind == MOMENT_READING) {
        take_reading(track, moment, proof);
    } else if (moment->kind != MOMENT_UNSHOWN && moment->kind != MOMENT_GAUGE) {
        fps_track_close(track, moment->time_ns, proof);
        if (moment->kind == MOMENT_GAP)
            break_chain(track, moment->gap_end_ns);
        else if (moment->kind == MOMENT_SOURCE)
            change_source(track, moment);
        else
            change_front(track, moment);
    }
}
