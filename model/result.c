#include "model/result.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "model/readings.h"

/* Under a refresh at 240 Hz, so that in a short run each frame has a slot of its own. */
#define FRAME_SLOT_NS (NS_PER_S / 256)

void run_span_init(struct run_span *span)
{
    memset(span, 0, sizeof *span);
    span->start_ns = span->end_ns = span->offset_ns = span->duration_ns = span->fps_seconds = UNKNOWN;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        span->metrics[metric] = figure_exactly(NAN);
}

static void mark_unknown(struct run_result *result)
{
    result->command_status = result->epoch = result->start_wall_ns = UNKNOWN;
    run_span_init(&result->whole);
    result->fps.slot_ns = NS_PER_S;
    result->frame_times.slot_ns = FRAME_SLOT_NS;
    for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
        result->gauges[gauge].slot_ns = NS_PER_S;
}

struct run_result *run_result_new(void)
{
    struct run_result *result = calloc(1, sizeof *result);

    if (result)
        mark_unknown(result);
    return result;
}

void run_result_init(struct run_result *result)
{
    memset(result, 0, sizeof *result);
    mark_unknown(result);
}

void run_result_doubt(struct run_result *result, const char *kind, const char *format, ...)
{
    char text[2 * RUN_TEXT_MAX];
    va_list arguments;

    for (size_t i = 0; i < result->doubt_count; i++) {
        if (strcmp(result->doubts[i].kind, kind) == 0)
            return;
    }
    if (result->doubt_count == RUN_DOUBTS_MAX) {
        losses_add(&result->losses, LOSS_DOUBTS_NOT_LISTED, 1);
        return;
    }
    struct run_doubt *doubt = &result->doubts[result->doubt_count++];
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_copy(doubt->kind, sizeof doubt->kind, kind);
    text_copy(doubt->text, sizeof doubt->text, text);
}

int64_t run_result_offset_ns(const struct run_result *result, int64_t time_ns)
{
    const int64_t offset_ns = known_difference(time_ns, result->whole.start_ns);

    return is_known(offset_ns) ? max_i64(0, offset_ns) : UNKNOWN;
}

static bool share_a_cell(const struct run_result *result, int64_t earlier_ns, int64_t later_ns)
{
    const int64_t cell_ns = result->late.cell_ns;

    if (cell_ns == 0 || earlier_ns / cell_ns != later_ns / cell_ns)
        return false;
    for (size_t i = 0; i < result->step_count; i++) {
        if (result->steps[i].start_ns > earlier_ns && result->steps[i].start_ns <= later_ns)
            return false;
    }
    return true;
}

static void thin_out(struct run_result *result)
{
    struct run_late_frames *late = &result->late;
    size_t kept = 1;

    late->cell_ns = late->cell_ns > 0 ? saturating_add(late->cell_ns, late->cell_ns) : 4 * FRAME_SLOT_NS;
    for (size_t i = 1; i < late->count; i++) {
        if (!share_a_cell(result, late->list[kept - 1].time_ns, late->list[i].time_ns))
            late->list[kept++] = late->list[i];
        else if (late->list[i].badness_ns > late->list[kept - 1].badness_ns)
            late->list[kept - 1] = late->list[i];
    }
    late->count = kept;
}

void run_result_add_late_frame(struct run_result *result, const struct late_frame *frame)
{
    _Static_assert(RUN_LATE_MAX > RUN_STEPS_MAX + 1, "thinning out leaves one for each step");
    struct run_late_frames *late = &result->late;
    struct late_frame *rival = NULL;

    late_frames_rank(result->worst, &result->worst_count, RUN_WORST_MAX, frame);
    while (late->count == RUN_LATE_MAX)
        thin_out(result);
    size_t place = late->count;
    while (place > 0 && late->list[place - 1].time_ns > frame->time_ns)
        place--;
    if (place > 0 && share_a_cell(result, late->list[place - 1].time_ns, frame->time_ns))
        rival = &late->list[place - 1];
    else if (place < late->count && share_a_cell(result, frame->time_ns, late->list[place].time_ns))
        rival = &late->list[place];
    if (!rival) {
        memmove(&late->list[place + 1], &late->list[place], (late->count++ - place) * sizeof *frame);
        late->list[place] = *frame;
    } else if (frame->badness_ns > rival->badness_ns) {
        *rival = *frame;
    }
}

struct fact *run_result_set_condition(struct run_result *result, const char *name, const char *value)
{
    struct fact *condition = fact_list_set(&result->conditions, name, value);

    losses_add(&result->losses, LOSS_CONDITIONS_NOT_LISTED, !condition);
    return condition;
}

/* From "moderate" on, and from this heat of the battery. */
enum { THROTTLING_STATUS = 2, THROTTLING_CELSIUS = 45 };

bool is_throttling_heat(double thermal_status, double battery_celsius)
{
    return thermal_status >= THROTTLING_STATUS || battery_celsius >= THROTTLING_CELSIUS;
}

/* A condition only of a run that it touched, and in few words, so that runs of like heat can be compared. */
void run_result_note_heat(struct run_result *result, double thermal_status, double battery_celsius)
{
    char text[FACT_VALUE_MAX];

    if (thermal_status >= THROTTLING_STATUS)
        text_format(text, sizeof text, "thermal status %.0f (%s)", thermal_status, thermal_status_name(thermal_status));
    else if (battery_celsius >= THROTTLING_CELSIUS)
        text_format(text, sizeof text, "battery at %d C or more", THROTTLING_CELSIUS);
    else
        return;
    run_result_set_condition(result, FACT_HEAT, text);
}

static bool has_app_threads(const struct run_result *result)
{
    const struct fact *name = fact_list_find(&result->conditions, FACT_SOURCE);

    for (enum frame_source source = SOURCE_NONE + 1; name && source < SOURCE_COUNT; source++) {
        if (strcmp(name->value, frame_source_name(source)) == 0)
            return source_can(source, KNOWS_THREADS | SEES_ONLY_APP);
    }
    return false;
}

const char *run_result_deeper_advice(const struct run_result *result)
{
    const struct fact *profile = fact_list_find(&result->conditions, FACT_PROFILE);
    bool is_deep = profile && trace_profile_named(profile->value) == TRACE_PROFILE_DEEP;
    bool has_unknown = false;
    bool has_bare_stage = false;

    for (const struct cause_evidence *each = result->causes; each < result->causes + result->cause_count; each++) {
        const enum cause cause = each->worst.cause;

        has_unknown |= cause == CAUSE_UNKNOWN;
        has_bare_stage |= each->worst.has_usual || (cause >= CAUSE_MAIN_THREAD_BUSY && cause <= CAUSE_UPLOAD);
        is_deep |=
            cause == CAUSE_APP_WORK || cause == CAUSE_CPU_WAIT || cause == CAUSE_IO; /* Only sched tells these. */
    }
    if (!has_app_threads(result) || !(has_unknown || has_bare_stage))
        return NULL;
    if (is_deep)
        return "Trace sections in the app's own code, and more atrace categories, would tell what fills the time that "
               "has no cause or only a stage.";
    return "A trace with sched and atrace's gfx and view (the deep profile, from Android 11) would tell what the app's "
           "threads were running, or what they waited for: a binder call, a lock, storage or a CPU.";
}

const struct run_incident *run_result_fatal_incident(const struct run_result *result)
{
    for (size_t i = 0; i < result->incident_count; i++) {
        if (incident_is(result->incidents[i].kind, IS_CRASH | IS_HANG))
            return &result->incidents[i];
    }
    return NULL;
}

struct incident_sentence run_incident_sentence(const struct run_incident *incident)
{
    const bool lasted = is_known(incident->duration_ns);
    struct incident_sentence sentence;
    char pid[24] = "";

    if (incident->pid != 0 && incident->app[0])
        text_format(pid, sizeof pid, " (pid %d)", (int)incident->pid);
    text_format(sentence.text, sizeof sentence.text, "%s%s %s%s%s at %s%s%s%s",
                app_label_of(incident->pid, incident->app).text, pid, incident_kinds[incident->kind].phrase,
                lasted ? " for " : "", lasted ? units_duration(incident->duration_ns).text : "",
                units_duration(incident->offset_ns).text,
                is_known(incident->restarted_offset_ns) ? ", and came back" : "", incident->reason[0] ? ": " : "",
                incident->reason);
    return sentence;
}

const char *run_verdict_name(unsigned verdict)
{
    static const char *const names[RUN_VERDICT_COUNT] = {NULL, "pass", "fail", "inconclusive"};

    return verdict < RUN_VERDICT_COUNT ? names[verdict] : NULL;
}
