#include "model/counts.h"

#include <math.h>

void frame_counts_expect(struct frame_counts *counts, enum frame_source source)
{
    counts->abilities |= frame_source_abilities(source);
}

static void add_jank_types(struct frame_counts *counts, const struct frame *frame)
{
    counts->abilities |= KNOWS_JANK_TYPES;
    counts->app += (frame->jank_type & JANK_MASK_APP) != 0;
    counts->compositor += (frame->jank_type & JANK_MASK_COMPOSITOR) != 0;
    counts->dropped += frame_was_dropped(frame);
    for (uint32_t left = jank_type_indexes(frame->jank_type); left; left &= left - 1)
        counts->jank_types[__builtin_ctz(left)]++;
    counts->present_types[frame->present_type < PRESENT_TYPE_COUNT ? frame->present_type : PRESENT_UNSPECIFIED]++;
    counts->jank_tags[jank_tag_of(frame->jank_type, frame->present_type, frame->kind == FRAME_DISPLAY)]++;
}

void frame_counts_add(struct frame_counts *counts, const struct frame *frame)
{
    const int64_t overrun_ns = frame_overrun_ns(frame);

    counts->abilities |= KNOWS_FRAMES;
    counts->total++;
    counts->unfinished += frame->unfinished;
    counts->drawn += frame->drawn;
    if (frame->verdict != VERDICT_UNKNOWN) {
        counts->abilities |= KNOWS_MISSED;
        counts->judged++;
    }
    if (frame->verdict == VERDICT_MISSED) {
        const enum cause cause = frame->cause.cause;

        counts->missed++;
        counts->causes[cause > CAUSE_NONE && cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN]++;
    }
    if (is_known(overrun_ns)) {
        counts->abilities |= KNOWS_OVERRUN;
        counts->overrun_positive += overrun_ns > 0;
    }
    if (frame->source == SOURCE_FRAMETIMELINE)
        add_jank_types(counts, frame);
}

static void add_all(uint64_t *into, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        into[i] += from[i];
}

void frame_counts_merge(struct frame_counts *into, const struct frame_counts *from)
{
    into->abilities |= from->abilities;
    into->total += from->total;
    into->unfinished += from->unfinished;
    into->drawn += from->drawn;
    into->judged += from->judged;
    into->missed += from->missed;
    into->overrun_positive += from->overrun_positive;
    into->app += from->app;
    into->compositor += from->compositor;
    into->dropped += from->dropped;
    add_all(into->causes, from->causes, CAUSE_COUNT);
    add_all(into->jank_types, from->jank_types, JANK_TYPE_COUNT);
    add_all(into->present_types, from->present_types, PRESENT_TYPE_COUNT);
    add_all(into->jank_tags, from->jank_tags, JANK_TAG_COUNT);
}

uint64_t frame_counts_of_jank_type(const struct frame_counts *counts, uint32_t jank_type)
{
    return counts->jank_types[__builtin_ctz(jank_type_indexes(jank_type))];
}

double frame_counts_missed_percent(const struct frame_counts *counts)
{
    return counts->judged > 0 ? 100.0 * (double)counts->missed / (double)counts->judged : NAN;
}

enum cause frame_counts_top_cause(const struct frame_counts *counts)
{
    enum cause top = CAUSE_NONE;
    uint64_t most = 0;

    for (enum cause cause = CAUSE_UNKNOWN + 1; cause < CAUSE_COUNT; cause++) {
        if (counts->causes[cause] > most) {
            most = counts->causes[cause];
            top = cause;
        }
    }
    return top == CAUSE_NONE && counts->causes[CAUSE_UNKNOWN] > 0 ? CAUSE_UNKNOWN : top;
}

static void write_count(struct json *json, const char *key, bool known, uint64_t count)
{
    if (known)
        json_count(json, key, count);
    else
        json_unknown(json, key);
}

static void write_map(struct json *json, const char *key, bool known, const uint64_t *counts, unsigned length,
                      const char *(*name_of)(unsigned))
{
    if (!known) {
        json_unknown(json, key);
        return;
    }
    json_open_object(json, key);
    for (unsigned i = 0; i < length; i++) {
        if (counts[i] > 0 && name_of(i))
            json_count(json, name_of(i), counts[i]);
    }
    json_close_object(json);
}

void frame_counts_write_json(const struct frame_counts *counts, struct json *json, const char *key)
{
    /* A source that could judge frames, but judged none of those that it saw, has not shown that none was missed. */
    const bool none_judged = counts->total > 0 && counts->judged == 0;
    const bool judged = (counts->abilities & KNOWS_MISSED) && !none_judged;
    const bool typed = (counts->abilities & KNOWS_JANK_TYPES) && !none_judged;

    if (!(counts->abilities & KNOWS_FRAMES)) {
        json_unknown(json, key);
        return;
    }
    json_open_object(json, key);
    json_count(json, "total", counts->total);
    json_count(json, "unfinished", counts->unfinished);
    json_count(json, "drawn", counts->drawn);
    json_count(json, "judged", counts->judged);
    write_count(json, "overrun_positive", (counts->abilities & KNOWS_OVERRUN) && !none_judged,
                counts->overrun_positive);
    write_count(json, "missed", judged, counts->missed);
    write_count(json, "app", typed, counts->app);
    write_count(json, "compositor", typed, counts->compositor);
    write_count(json, "dropped", typed, counts->dropped);
    write_map(json, "jank_types", typed, counts->jank_types, JANK_TYPE_COUNT, jank_type_name);
    write_map(json, "present_types", typed, counts->present_types, PRESENT_TYPE_COUNT, present_type_name);
    write_map(json, "jank_tags", typed, counts->jank_tags, JANK_TAG_COUNT, jank_tag_name);
    write_map(json, "causes", judged, counts->causes, CAUSE_COUNT, cause_name);
    json_close_object(json);
}

void losses_write_json(const struct losses *losses, struct json *json, const char *key)
{
    json_open_object(json, key);
    for (size_t i = 0; i < losses->count; i++)
        json_count(json, losses->kinds[i].name, losses->kinds[i].count);
    json_close_object(json);
}
