#include "output/message_json.h"

#include <math.h>

bool json_open_if(bool is_known, struct json *json, const char *key)
{
    if (is_known)
        json_open_object(json, key);
    else
        json_unknown(json, key);
    return is_known;
}

double milliseconds_of(int64_t duration_ns)
{
    return is_known(duration_ns) ? (double)duration_ns / (double)NS_PER_MS : NAN;
}

static void write_map(struct json *json, const char *key, bool is_known, const uint64_t *counts, unsigned length,
                      const char *(*name_of)(unsigned))
{
    if (!json_open_if(is_known, json, key))
        return;
    for (unsigned i = 0; i < length; i++) {
        if (counts[i] > 0 && name_of(i))
            json_count(json, name_of(i), counts[i]);
    }
    json_close_object(json);
}

static void write_count(struct json *json, const char *key, bool is_known, uint64_t count)
{
    if (is_known)
        json_count(json, key, count);
    else
        json_unknown(json, key);
}

void frame_counts_write_json(const struct frame_counts *counts, struct json *json, const char *key)
{
    const bool is_typed = frame_counts_know(counts, KNOWS_JANK_TYPES);

    if (!json_open_if(frame_counts_know(counts, KNOWS_FRAMES), json, key))
        return;
#define COUNT(name, ability, condition, help)                                                                          \
    write_count(json, #name, frame_counts_know(counts, ability), counts->name);
#include "model/count_table.h"
#undef COUNT
    write_map(json, "jank_types", is_typed, counts->jank_types, JANK_TYPE_COUNT, jank_type_name);
    write_map(json, "present_types", is_typed, counts->present_types, PRESENT_TYPE_COUNT, present_type_name);
    write_map(json, "jank_tags", is_typed, counts->jank_tags, JANK_TAG_COUNT, jank_tag_name);
    write_map(json, "causes", frame_counts_know(counts, KNOWS_MISSED), counts->causes, CAUSE_COUNT, cause_name);
    json_int64(json, "lost_ns", frame_counts_lost_ns(counts));
    write_map(json, "lost_by_cause_ns", is_known(frame_counts_lost_ns(counts)), (const uint64_t *)counts->lost_ns,
              CAUSE_COUNT, cause_name);
    json_close_object(json);
}

void losses_write_json(const struct losses *losses, struct json *json, const char *key)
{
    json_open_object(json, key);
    for (size_t i = 0; i < losses->count; i++)
        json_count(json, losses->kinds[i].name, losses->kinds[i].count);
    json_close_object(json);
}

void facts_write_json(const struct fact_list *facts, struct json *json, const char *key)
{
    json_open_object(json, key);
    for (const struct fact *fact = facts->list; fact < facts->list + facts->count; fact++)
        json_text(json, fact->name, fact->value);
    json_close_object(json);
}

void pacing_counts_write_members(const struct pacing_counts *counts, struct json *json)
{
    const bool drew = counts->drawing_ns > 0;

    json_count(json, "pictures", counts->pictures);
    json_int64(json, "drawing_ns", counts->drawing_ns);
    json_int64(json, "jank", drew ? (int64_t)counts->jank : UNKNOWN);
    json_int64(json, "big_jank", drew ? (int64_t)counts->big_jank : UNKNOWN);
    json_int64(json, "jank_ns", drew ? counts->jank_ns : UNKNOWN);
    json_number(json, "stutter_percent", pacing_stutter_percent(counts));
    json_number(json, "hitch_ms_per_s_estimate", pacing_hitch_ms_per_s(counts));
}

void run_label_write_members(const struct run_label *label, struct json *json)
{
    json_name(json, "id", label->id);
    json_open_object(json, "tags");
    for (size_t i = 0; i < label->tag_count; i++)
        json_text(json, label->tags[i].name, label->tags[i].value);
    json_close_object(json);
}

void explanation_write_json(const struct explanation *explanation, struct json *json, const char *key)
{
    char sentence[CAUSE_SENTENCE_MAX];

    if (!json_open_if(explanation->cause != CAUSE_NONE, json, key))
        return;
    explanation_sentence(explanation, sentence);
    json_text(json, "name", cause_name(explanation->cause));
    json_name(json, "thread", cause_thread_name(explanation->thread));
    json_number(json, "evidence_ms", milliseconds_of(explanation->evidence_ns));
    json_number(json, "usual_ms", milliseconds_of(explanation->has_usual ? explanation->usual_ns : UNKNOWN));
    json_name(json, "culprit", explanation->culprit);
    json_text(json, "stage", cause_name(explanation->stage));
    json_number(json, "left_ms", explanation->left_ns > 0 ? milliseconds_of(explanation->left_ns) : NAN);
    json_open_array(json, "chain");
    for (size_t i = 0; i < CHAIN_HOPS && explanation->chain[i].cause != CAUSE_NONE; i++) {
        json_open_object(json, NULL);
        json_text(json, "name", cause_name(explanation->chain[i].cause));
        json_number(json, "evidence_ms", milliseconds_of(explanation->chain[i].spent_ns));
        json_name(json, "culprit", explanation->chain[i].culprit);
        json_close_object(json);
    }
    json_close_array(json);
    json_text(json, "text", sentence);
    json_close_object(json);
}

void late_frames_write_json(const struct late_frame *frames, size_t count, int64_t origin_ns, struct json *json,
                            const char *key)
{
    char jank_types[JANK_TYPES_TEXT_MAX];

    json_open_array(json, key);
    for (const struct late_frame *frame = frames; frame < frames + count; frame++) {
        jank_types_text(frame->jank_type, jank_types);
        json_open_object(json, NULL);
        json_name(json, "app", frame->app);
        json_int64(json, "pid", frame->pid != 0 ? frame->pid : UNKNOWN);
        json_name(json, "layer", frame->layer);
        json_int64(json, "token", frame->token);
        json_int64(json, "explain", late_frame_handle(frame));
        json_int64(json, "time_ns", frame->time_ns);
        json_int64(json, "offset_ns", known_difference(frame->time_ns, origin_ns));
        json_int64(json, "duration_ns", frame->duration_ns);
        json_int64(json, "overrun_ns", frame->overrun_ns);
        json_number(json, "duration_ms", milliseconds_of(frame->duration_ns));
        json_number(json, "overrun_ms", milliseconds_of(frame->overrun_ns));
        json_text(json, "jank_type", frame->jank_type != 0 ? jank_types : NULL);
        json_text(json, "jank_tag", frame->tag != TAG_UNSPECIFIED ? jank_tag_name(frame->tag) : NULL);
        explanation_write_json(&frame->cause, json, "cause");
        explanation_write_json(&frame->second_cause, json, "second_cause");
        json_close_object(json);
    }
    json_close_array(json);
}

void causes_write_json(const struct cause_evidence *ranked, size_t count, struct json *json)
{
    json_open_array(json, "causes");
    for (const struct cause_evidence *cause = ranked; cause < ranked + count; cause++) {
        json_open_object(json, NULL);
        json_text(json, "name", cause_name(cause->worst.cause));
        json_count(json, "frames", cause->frames);
        json_int64(json, "lost_ns", cause->lost_ns);
        json_number(json, "evidence_ms",
                    is_known(cause->worst.evidence_ns) ? milliseconds_of(cause->evidence_ns) : NAN);
        explanation_write_json(&cause->worst, json, "worst");
        json_close_object(json);
    }
    json_close_array(json);
}

void signatures_write_json(const struct signature_cost *list, size_t count, struct json *json)
{
    json_open_array(json, "signatures");
    for (const struct signature_cost *cost = list; cost < list + count; cost++) {
        json_open_object(json, NULL);
        json_text(json, "text", signature_text(&cost->signature).text);
        json_name(json, "app", cost->signature.app);
        json_name(json, "screen", cost->signature.screen);
        json_text(json, "cause", cause_name(cost->signature.cause));
        json_name(json, "culprit", cost->signature.culprit);
        json_count(json, "frames", cost->frames);
        json_int64(json, "lost_ns", cost->lost_ns);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_percentiles(const struct histogram *histogram, struct json *json, const char *key)
{
    static const struct {
        const char *name;
        double percent;
    } ranks[] = {{"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}};

    if (!json_open_if(histogram->count > 0, json, key))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(ranks); i++)
        json_number(json, ranks[i].name, (double)histogram_percentile_ns(histogram, ranks[i].percent) / NS_PER_MS);
    json_close_object(json);
}

static void write_pacing(const struct tally *tally, struct json *json)
{
    if (!json_open_if((tally->frames.abilities & KNOWS_FRAMES) || tally->pacing.pictures > 0, json, "idle_aware"))
        return;
    pacing_counts_write_members(&tally->pacing, json);
    json_close_object(json);
}

static void write_app(const struct app_summary *app, struct json *json)
{
    json_open_object(json, NULL);
    json_name(json, "name", app->name);
    json_int64(json, "pid", app->pid != 0 ? app->pid : UNKNOWN);
    frame_counts_write_json(&app->tally.frames, json, "frames");
    write_percentiles(&app->spread.overrun, json, "overrun_ms");
    write_percentiles(&app->spread.frame_time, json, "frame_time_ms");
    write_pacing(&app->tally, json);
    json_name(json, "version", app->version);
    json_open_array(json, "screens");
    for (const struct screen_sum *screen = app->screens; screen < app->screens + app->screen_count; screen++) {
        json_open_object(json, NULL);
        json_name(json, "name", screen->name);
        json_count(json, "judged", screen->judged);
        json_int64(json, "lost_ns", screen->lost_ns);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_point(const struct fps_point *point, struct json *json)
{
    json_open_object(json, NULL);
    json_int64(json, "start_ns", point->start_ns);
    json_number(json, "value", point->value);
    json_text(json, "quality", fps_quality_name(point->quality));
    json_text(json, "source", frame_source_name(point->source));
    json_text(json, "algorithm", fps_algorithm_name(point->algorithm));
    json_close_object(json);
}

static void write_fps(const struct summary *summary, struct json *json)
{
    const struct fps_point *leading = summary_leading_point(summary);

    json_open_object(json, "fps");
    json_text(json, "source", leading ? frame_source_name(leading->source) : NULL);
    json_text(json, "algorithm", leading ? fps_algorithm_name(leading->algorithm) : NULL);
    json_number(json, "average", summary_average_fps(summary));
    json_open_array(json, "per_second");
    for (size_t i = 0; i < summary->point_count; i++)
        json_number(json, NULL, summary->points[i].value);
    json_close_array(json);
    json_open_array(json, "points");
    for (size_t i = 0; i < summary->point_count; i++)
        write_point(&summary->points[i], json);
    json_close_array(json);
    json_count(json, "late_pictures", summary->late_pictures);
    write_pacing(&summary->tally, json);
    json_close_object(json);
}

static void write_gauges(const struct summary *summary, struct json *json)
{
    json_open_object(json, "gauges");
    for (size_t gauge = 0; gauge < summary->gauge_count; gauge++) {
        json_open_array(json, summary->gauges[gauge]);
        for (size_t i = 0; i < summary->sample_count; i++) {
            if (summary->samples[i].gauge == gauge)
                json_number(json, NULL, summary->samples[i].value);
        }
        json_close_array(json);
    }
    json_close_object(json);
}

static void write_gaps(const struct summary *summary, struct json *json)
{
    json_open_array(json, "gaps");
    for (const struct capture_gap *gap = summary->gaps; gap < summary->gaps + summary->gap_count; gap++) {
        json_open_object(json, NULL);
        json_name(json, "reason", gap->reason);
        json_count(json, "epoch", gap->epoch);
        json_int64(json, "start_ns", gap->start_ns);
        json_int64(json, "end_ns", gap->end_ns);
        json_count(json, "frames_counted", gap->frames_counted);
        json_close_object(json);
    }
    json_close_array(json);
}

void summary_write_members(const struct summary *summary, struct json *json)
{
    json_count(json, "epoch", summary->epoch);
    json_int64(json, "start_ns", summary->start_ns);
    json_int64(json, "end_ns", summary->end_ns);
    json_int64(json, "wall_ns", summary->wall_ns);
    json_bool(json, "clock_synchronised", summary->clock_synchronised);
    json_text(json, "source", frame_source_name(summary->source));
    json_text(json, "profile", trace_profile_name(summary->profile));
    frame_counts_write_json(&summary->tally.frames, json, "frames");
    json_count(json, "frames_held_back", summary->tally.held_back);
    frame_counts_write_json(&summary->display_frames, json, "display_frames");
    json_open_array(json, "apps");
    for (size_t i = 0; i < summary->app_count; i++)
        write_app(&summary->apps[i], json);
    json_close_array(json);
    signatures_write_json(summary->signatures, summary->signature_count, json);
    write_fps(summary, json);
    write_gauges(summary, json);
    write_gaps(summary, json);
    losses_write_json(&summary->losses, json, "losses");
}

static void write_figures(const struct alert *alert, struct json *json)
{
    json_open_object(json, "figures");
    for (size_t i = 0; i < alert->figure_count; i++) {
        json_open_object(json, alert->figures[i].name);
        json_number(json, "value", alert->figures[i].value);
        json_number(json, "threshold", alert->figures[i].threshold);
        json_number(json, "peak", alert->figures[i].peak);
        json_close_object(json);
    }
    json_close_object(json);
}

static void write_episode(const struct alert *alert, struct json *json)
{
    json_open_object(json, "episode");
    json_int64(json, "duration_ns", alert_duration_ns(alert));
    json_int64(json, "frames", alert->episode.frames);
    json_int64(json, "missed", alert->episode.missed);
    json_int64(json, "lost_ns", alert->episode.lost_ns);
    json_number(json, "peak", alert->figure_count > 0 ? alert->figures[0].peak : NAN);
    json_bool(json, "partial", alert->episode.is_partial);
    json_close_object(json);
}

static void write_context(const struct alert_context *context, struct json *json)
{
    json_open_object(json, "context");
    facts_write_json(&context->facts, json, "facts");
    json_open_object(json, "gauges");
    for (size_t i = 0; i < context->gauge_count; i++)
        json_number(json, context->gauges[i].name, context->gauges[i].value);
    json_close_object(json);
    json_close_object(json);
}

void alert_write_members(const struct alert *alert, struct json *json)
{
    json_text(json, "id", alert->id);
    json_text(json, "rule", alert_rule_name(alert->rule));
    json_text(json, "state", alert_state_name(alert->state));
    json_text(json, "message", alert->message);
    json_int64(json, "wall_ns", alert->wall_ns);
    json_int64(json, "fired_wall_ns", alert->fired_wall_ns);
    json_bool(json, "clock_synchronised", alert->clock_synchronised);
    json_count(json, "epoch", alert->epoch);
    json_int64(json, "start_ns", alert->start_ns);
    json_int64(json, "end_ns", alert->end_ns);
    json_text(json, "source", frame_source_name(alert->source));
    json_text(json, "profile", trace_profile_name(alert->profile));
    json_name(json, "usb_port", alert->usb_port);
    json_name(json, "app", alert->app);
    json_int64(json, "pid", alert->pid != 0 ? alert->pid : UNKNOWN);
    json_text(json, "blame", alert_rule_is(alert->rule, ABOUT_APP) ? blame_name(alert->blame) : NULL);
    explanation_write_json(&alert->cause, json, "cause");
    late_frames_write_json(alert->worst, alert->worst_count, alert->start_ns, json, "worst_frames");
    signatures_write_json(alert->signatures, alert->signature_count, json);
    write_episode(alert, json);
    write_figures(alert, json);
    write_context(&alert->context, json);
    if (!json_open_if(alert->run.id[0], json, "run"))
        return;
    run_label_write_members(&alert->run, json);
    json_close_object(json);
}
