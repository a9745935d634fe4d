#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "model/budget.h"
#include "output/result_forms.h"

#define READ_TEXT(object, key, field) json_to_text(json_object_get(object, key), field, sizeof(field))

static bool is_text(const json_t *value, const char *text)
{
    return bytes_is(bytes_of(json_string_value(value), json_string_length(value)), text);
}

static int64_t count_up_to(const json_t *value, int64_t most)
{
    return max_i64(0, min_i64(json_to_integer(value), most));
}

static uint64_t count_of(const json_t *value)
{
    return (uint64_t)count_up_to(value, TIME_MAX_NS);
}

/* Within the range in which sums of times cannot overflow. */
static int64_t time_at(const json_t *object, const char *key)
{
    const int64_t time_ns = json_to_integer(json_object_get(object, key));

    return time_ns >= -TIME_MAX_NS && time_ns <= TIME_MAX_NS ? time_ns : UNKNOWN;
}

/* `count` if there is none of that name. */
static unsigned index_named(const char *name, unsigned count, const char *(*name_of)(unsigned))
{
    unsigned index = 0;

    while (index < count && !(name_of(index) && strcmp(name_of(index), name) == 0))
        index++;
    return index;
}

static unsigned choice_of(const json_t *value, unsigned count, const char *(*name_of)(unsigned), unsigned otherwise)
{
    char name[JSON_NAME_MAX];

    json_to_text(value, name, sizeof name);
    const unsigned index = index_named(name, count, name_of);
    return index < count ? index : otherwise;
}

static void read_map(const json_t *frames, const char *key, uint64_t *counts, unsigned count,
                     const char *(*name_of)(unsigned))
{
    JSON_FOR_EACH (items, frames, key) {
        const unsigned index = index_named(items.key, count, name_of);

        if (index < count)
            counts[index] = count_of(items.value);
    }
}

static uint64_t read_count(const json_t *frames, const char *key, unsigned ability, unsigned *abilities)
{
    const json_t *value = json_object_get(frames, key);

    *abilities |= is_known(json_to_integer(value)) ? ability : 0;
    return count_of(value);
}

static void read_counts(const json_t *frames, struct frame_counts *counts)
{
#define COUNT(name, ability, condition, help) counts->name = read_count(frames, #name, ability, &counts->abilities);
#include "model/count_table.h"
#undef COUNT
    read_map(frames, "jank_types", counts->jank_types, JANK_TYPE_COUNT, jank_type_name);
    read_map(frames, "present_types", counts->present_types, PRESENT_TYPE_COUNT, present_type_name);
    read_map(frames, "jank_tags", counts->jank_tags, JANK_TAG_COUNT, jank_tag_name);
    read_map(frames, "causes", counts->causes, CAUSE_COUNT, cause_name);
    read_map(frames, "lost_by_cause_ns", (uint64_t *)counts->lost_ns, CAUSE_COUNT, cause_name);
    counts->untimed = is_known(time_at(frames, "lost_ns")) ? 0 : counts->missed;
}

static void read_span(const json_t *object, struct run_span *span)
{
    run_span_init(span);
    READ_TEXT(object, "name", span->name);
    span->start_ns = time_at(object, "start_ns");
    span->end_ns = time_at(object, "end_ns");
    span->offset_ns = time_at(object, "offset_ns");
    span->duration_ns = time_at(object, "duration_ns");
    span->fps_seconds = time_at(object, "fps_seconds");
    read_counts(json_object_get(object, "frames"), &span->frames);

    const json_t *ranges = json_object_get(object, "ranges");
    JSON_FOR_EACH (items, object, "metrics") {
        const enum metric metric = metric_named(items.key);
        const json_t *range = json_object_get(ranges, items.key);
        const double value = json_to_number(items.value);

        if (metric < METRIC_COUNT && !isnan(value))
            span->metrics[metric] = (struct figure){value, fmin(value, json_to_number(json_array_get(range, 0))),
                                                    fmax(value, json_to_number(json_array_get(range, 1)))};
    }
}

static int64_t span_at(const json_t *object, const char *key)
{
    const double span_ms = json_to_number(json_object_get(object, key));

    return fabs(span_ms) < 1e12 ? llround(span_ms * 1e6) : UNKNOWN;
}

static struct explanation read_explanation(const json_t *object)
{
    const json_t *thread = json_object_get(object, "thread");
    struct explanation explanation = {.cause = choice_of(json_object_get(object, "name"), CAUSE_COUNT, cause_name,
                                                         json_is_object(object) ? CAUSE_UNKNOWN : CAUSE_NONE),
                                      .thread = is_text(thread, "main")     ? CAUSE_THREAD_UI
                                                : is_text(thread, "render") ? CAUSE_THREAD_RENDER
                                                                            : CAUSE_THREAD_NONE,
                                      .evidence_ns = span_at(object, "evidence_ms")};

    READ_TEXT(object, "culprit", explanation.culprit);
    explanation.stage = choice_of(json_object_get(object, "stage"), CAUSE_COUNT, cause_name, CAUSE_NONE);
    explanation.has_usual = is_known(span_at(object, "usual_ms"));
    explanation.usual_ns = max_i64(0, span_at(object, "usual_ms"));
    explanation.left_ns = max_i64(0, span_at(object, "left_ms"));
    for (size_t i = 0; i < CHAIN_HOPS; i++) {
        const json_t *hop = json_array_get(json_object_get(object, "chain"), i);

        explanation.chain[i].cause = choice_of(json_object_get(hop, "name"), CAUSE_COUNT, cause_name, CAUSE_NONE);
        explanation.chain[i].spent_ns = hop ? span_at(hop, "evidence_ms") : 0;
        READ_TEXT(hop, "culprit", explanation.chain[i].culprit);
    }
    return explanation;
}

static enum run_verdict verdict_at(const json_t *object)
{
    const json_t *value = json_object_get(object, "verdict");

    return choice_of(value, RUN_VERDICT_COUNT, run_verdict_name,
                     json_is_string(value) ? RUN_INCONCLUSIVE : RUN_UNJUDGED);
}

static bool has_room(struct run_result *result, size_t count, size_t capacity)
{
    losses_add(&result->losses, LOSS_ENTRIES_NOT_READ, count == capacity);
    return count < capacity;
}

static void read_verdict(const json_t *top, struct run_result *result)
{
    char text[RUN_TEXT_MAX];
    char kind[STATUS_WORD_MAX];
    struct error ignored;

    result->verdict = verdict_at(top);
    result->min_frames = count_up_to(json_object_get(top, "min_frames"), TIME_MAX_NS);
    READ_TEXT(top, "reason", result->reason);
    JSON_FOR_EACH (items, top, "budgets") {
        struct budget budget;

        READ_TEXT(items.value, "budget", text);
        if (budget_parse(text, &budget, &ignored) < 0) {
            losses_add(&result->losses, LOSS_ENTRIES_NOT_READ, 1);
        } else if (has_room(result, result->budget_count, RUN_BUDGETS_MAX)) {
            budget.verdict = verdict_at(items.value);
            READ_TEXT(items.value, "reason", budget.reason);
            READ_TEXT(items.value, budget.scope == BUDGET_OF_STEPS ? "step" : "screen", budget.span);
            budget.value = json_to_number(json_object_get(items.value, "value"));
            result->budgets[result->budget_count++] = budget;
        }
    }
    JSON_FOR_EACH (items, top, "doubts") {
        json_to_text(items.value, text, sizeof text);
        text_copy(kind, sizeof kind, items.key);
        run_result_doubt(result, kind, "%s", text);
    }
}

static void read_setting(const json_t *top, struct run_result *result)
{
    char text[FACT_VALUE_MAX];
    struct error ignored;

    READ_TEXT(top, "id", result->label.id);
    READ_TEXT(top, "rack", result->rack);
    READ_TEXT(top, "device", result->device);
    READ_TEXT(top, "file", result->file);
    READ_TEXT(top, "app", result->app);
    READ_TEXT(top, "command", result->command);
    result->command_status = time_at(top, "command_status");
    result->epoch = time_at(top, "epoch");
    const int64_t start_wall_ns = json_to_integer(json_object_get(top, "start_wall_ns"));
    result->start_wall_ns = is_valid_wall_time(start_wall_ns) ? start_wall_ns : UNKNOWN;
    JSON_FOR_EACH (items, top, "tags") {
        json_to_text(items.value, text, sizeof text);
        losses_add(&result->losses, LOSS_ENTRIES_NOT_READ,
                   run_label_add_tag(&result->label, items.key, text, &ignored) < 0);
    }
    JSON_FOR_EACH (items, top, "conditions") {
        json_to_text(items.value, text, sizeof text);
        run_result_set_condition(result, items.key, text);
    }
    JSON_FOR_EACH (items, top, "conditions_changed") {
        json_to_text(items.value, text, sizeof text);
        for (size_t i = 0; i < result->conditions.count; i++)
            result->conditions.list[i].changed |= strcmp(result->conditions.list[i].name, text) == 0;
    }
}

static void read_gap(const json_t *object, struct run_gap *gap)
{
    gap->offset_ns = time_at(object, "offset_ns");
    gap->duration_ns = time_at(object, "duration_ns");
    READ_TEXT(object, "reason", gap->reason);
}

static void read_incidents(const json_t *top, const char *key, struct run_result *result)
{
    char kind[JSON_NAME_MAX];

    JSON_FOR_EACH (items, top, key) {
        if (!has_room(result, result->incident_count, RUN_INCIDENTS_MAX))
            continue;
        struct run_incident *incident = &result->incidents[result->incident_count++];

        READ_TEXT(items.value, "kind", kind);
        incident->kind = incident_kind_named(kind);
        incident->offset_ns = time_at(items.value, "offset_ns");
        incident->duration_ns = time_at(items.value, "duration_ns");
        incident->restarted_offset_ns = time_at(items.value, "restarted_offset_ns");
        incident->pid = (int32_t)count_up_to(json_object_get(items.value, "pid"), INT32_MAX);
        READ_TEXT(items.value, "app", incident->app);
        READ_TEXT(items.value, "reason", incident->reason);
    }
}

static void read_frame(const json_t *object, struct late_frame *frame)
{
    char jank_types[JANK_TYPES_TEXT_MAX];

    *frame = late_frame_of_wait(time_at(object, "time_ns"), time_at(object, "duration_ns"));
    frame->token = json_to_integer(json_object_get(object, "token"));
    frame->overrun_ns = time_at(object, "overrun_ns");
    frame->pid = (int32_t)count_up_to(json_object_get(object, "pid"), INT32_MAX);
    frame->tag = choice_of(json_object_get(object, "jank_tag"), JANK_TAG_COUNT, jank_tag_name, TAG_UNSPECIFIED);
    frame->cause = read_explanation(json_object_get(object, "cause"));
    frame->second_cause = read_explanation(json_object_get(object, "second_cause"));
    READ_TEXT(object, "jank_type", jank_types);
    frame->jank_type = jank_types_named(jank_types);
    READ_TEXT(object, "app", frame->app);
    READ_TEXT(object, "layer", frame->layer);
}

static void read_vitals(const json_t *top, struct run_result *result)
{
    READ_TEXT(top, "memory_measure", result->memory_measure);
    JSON_FOR_EACH (items, top, "launches") {
        struct run_launch launch = {
            .type = choice_of(json_object_get(items.value, "type"), LAUNCH_TYPE_COUNT, launch_type_name, LAUNCH_UNTOLD),
            .offset_ns = time_at(items.value, "offset_ns"),
            .duration_ns = time_at(items.value, "duration_ns"),
            .fully_drawn_ns = time_at(items.value, "fully_drawn_ns")};

        READ_TEXT(items.value, "app", launch.app);
        READ_TEXT(items.value, "screen", launch.screen);
        if (has_room(result, result->launch_count, RUN_LAUNCHES_MAX))
            result->launches[result->launch_count++] = launch;
    }
    JSON_FOR_EACH (items, top, "busiest_threads") {
        struct run_thread thread = {.cpu_ns = time_at(items.value, "cpu_ns")};

        READ_TEXT(items.value, "app", thread.app);
        READ_TEXT(items.value, "name", thread.name);
        if (has_room(result, result->thread_count, RUN_THREADS_MAX))
            result->threads[result->thread_count++] = thread;
    }
}

static void read_repeats(const json_t *object, struct run_result *result)
{
    struct run_repeats *repeats = &result->repeats;

    JSON_FOR_EACH (items, object, "runs") {
        if (!has_room(result, repeats->count, RUN_REPEATS_MAX))
            continue;
        struct run_repeat *run = &repeats->list[repeats->count++];
        const json_t *metrics = json_object_get(items.value, "metrics");

        READ_TEXT(items.value, "id", run->id);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            run->values[metric] = json_to_number(json_object_get(metrics, metric_kinds[metric].name));
    }
    if (repeats->count == 0)
        return;
    repeats->confidence = json_to_number(json_object_get(object, "confidence"));
    repeats->shown = (size_t)count_up_to(json_object_get(object, "shown"), (int64_t)repeats->count - 1);
}

static void read_signature(const json_t *object, struct signature_cost *cost)
{
    READ_TEXT(object, "app", cost->signature.app);
    READ_TEXT(object, "screen", cost->signature.screen);
    READ_TEXT(object, "culprit", cost->signature.culprit);
    cost->signature.cause = choice_of(json_object_get(object, "cause"), CAUSE_COUNT, cause_name, CAUSE_UNKNOWN);
    cost->frames = count_of(json_object_get(object, "frames"));
    cost->lost_ns = max_i64(0, time_at(object, "lost_ns"));
}

static void read_lists(const json_t *top, struct run_result *result)
{
    JSON_FOR_EACH (items, top, "steps") {
        if (has_room(result, result->step_count, RUN_STEPS_MAX))
            read_span(items.value, &result->steps[result->step_count++]);
    }
    JSON_FOR_EACH (items, top, "screens") {
        if (has_room(result, result->screen_count, RUN_SCREENS_MAX))
            read_span(items.value, &result->screens[result->screen_count++]);
    }
    read_repeats(json_object_get(top, "repeats"), result);
    JSON_FOR_EACH (items, top, "gaps") {
        if (has_room(result, result->gap_count, RUN_GAPS_MAX))
            read_gap(items.value, &result->gaps[result->gap_count++]);
    }
    read_incidents(top, "deaths", result);
    read_incidents(top, "hangs", result);
    JSON_FOR_EACH (items, top, "late_frames") {
        if (has_room(result, result->late.count, RUN_LATE_MAX))
            read_frame(items.value, &result->late.list[result->late.count++]);
    }
    JSON_FOR_EACH (items, top, "worst_frames") {
        if (has_room(result, result->worst_count, RUN_WORST_MAX))
            read_frame(items.value, &result->worst[result->worst_count++]);
    }
    JSON_FOR_EACH (items, top, "signatures") {
        if (has_room(result, result->signature_count, RUN_SIGNATURES_MAX))
            read_signature(items.value, &result->signatures[result->signature_count++]);
    }
    JSON_FOR_EACH (items, top, "causes") {
        struct cause_evidence cause = {
            count_of(json_object_get(items.value, "frames")), span_at(items.value, "evidence_ms"),
            read_explanation(json_object_get(items.value, "worst")), time_at(items.value, "lost_ns")};

        cause.worst.cause = choice_of(json_object_get(items.value, "name"), CAUSE_COUNT, cause_name, CAUSE_UNKNOWN);
        if (has_room(result, result->cause_count, CAUSE_COUNT))
            result->causes[result->cause_count++] = cause;
    }
}

static uint32_t small_count_of(const json_t *value)
{
    return (uint32_t)count_up_to(value, UINT32_MAX);
}

static void read_distribution(const json_t *top, struct histogram *histogram)
{
    JSON_FOR_EACH (items, top, "distribution") {
        const int64_t from_ns = json_to_integer(json_array_get(items.value, 0));
        int bucket = 0;

        while (bucket < HISTOGRAM_BUCKET_MAX && histogram_bucket_start_ns(bucket + 1) <= from_ns)
            bucket++;
        histogram_add_to_bucket(histogram, bucket, small_count_of(json_array_get(items.value, 2)));
    }
}

static void read_series(const json_t *object, struct run_series *series)
{
    const int64_t slot_ns = time_at(object, "slot_ns");

    if (slot_ns <= 0 || slot_ns > 2 * (TIME_MAX_NS / RUN_SLOTS_MAX))
        return;
    series->slot_ns = slot_ns;
    series->count = (size_t)count_up_to(json_object_get(object, "length"), RUN_SLOTS_MAX);
    JSON_FOR_EACH (items, object, "slots") {
        const uint64_t index = count_of(json_array_get(items.value, 0));
        const uint32_t count = small_count_of(json_array_get(items.value, 1));
        const double mean = json_to_number(json_array_get(items.value, 3));

        if (index >= series->count || isnan(mean))
            continue;
        series->slots[index] = (struct run_slot){
            .count = count,
            .least = run_slot_of(fmin(mean, json_to_number(json_array_get(items.value, 2)))).least,
            .most = run_slot_of(fmax(mean, json_to_number(json_array_get(items.value, 4)))).most,
            .sum = run_slot_of(mean).sum * count,
            .tag = (uint8_t)choice_of(json_array_get(items.value, 5), JANK_TAG_COUNT, jank_tag_name, TAG_UNSPECIFIED),
            .missed = small_count_of(json_array_get(items.value, 6))};
    }
}

static int check_format(const json_t *top, struct error *err)
{
    const int64_t version = json_to_integer(json_object_get(top, "format_version"));

    if (json_is_array(json_object_get(top, "results")))
        return error_set(err, -EBADMSG, "it holds the results of several phones; name the folder of one of them");
    if (!is_text(json_object_get(top, "format"), RUN_FORMAT) || version < 1)
        return error_set(err, -EBADMSG, "not a run's result, such as --out writes");
    if (version > RUN_FORMAT_VERSION)
        return error_set(err, -ENOTSUP, "the result has format version %" PRId64 ", and this program reads only %d",
                         version, RUN_FORMAT_VERSION);
    if (!json_is_object(json_object_get(top, "metrics")) || !json_is_object(json_object_get(top, "doubts")))
        return error_set(err, -EBADMSG, "the result lacks its metrics or its doubts");
    return 0;
}

static void read_result(const json_t *top, struct run_result *result)
{
    JSON_FOR_EACH (items, top, "losses") {
        losses_add_named(&result->losses, items.key, count_of(items.value));
    }
    read_verdict(top, result);
    read_setting(top, result);
    read_span(top, &result->whole);
    read_lists(top, result);
    read_vitals(top, result);
    read_distribution(top, &result->distribution);

    const json_t *series = json_object_get(top, "series");
    read_series(json_object_get(series, "fps"), &result->fps);
    read_series(json_object_get(series, "frame_time_ms"), &result->frame_times);
    for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
        read_series(json_object_get(series, gauge_kinds[gauge].name), &result->gauges[gauge]);
}

static double highest(const struct run_result *result, const char *gauge)
{
    const struct run_series *series = &result->gauges[gauge_index(gauge)];
    double most = NAN;

    for (const struct run_slot *slot = series->slots; slot < series->slots + series->count; slot++) {
        if (slot->count > 0)
            most = fmax(most, slot->most);
    }
    return most;
}

int run_result_read_json(struct run_result *result, struct bytes document, struct error *err)
{
    json_t *top = NULL;
    int code = json_parse(document, &top, err);

    if (code == 0)
        code = check_format(top, err);
    if (code == 0)
        read_result(top, result);
    if (code == 0 && !fact_list_find(&result->conditions, FACT_HEAT)) /* 0.1.0 recorded only the readings. */
        run_result_note_heat(result, highest(result, GAUGE_THERMAL_STATUS), highest(result, GAUGE_BATTERY_CELSIUS));
    json_decref(top);
    return code;
}
