#include "analysis/runs/run_vitals.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

#define READING_PATIENCE_NS (3 * NS_PER_S)

/* How early the phone's log may put a launch, against a mark that was set just before it. */
#define LAUNCH_SLACK_NS (100 * NS_PER_MS)

/* The whole run is span 0, and its steps follow. */
static const struct run_span *span_at(const struct run_vitals *vitals, size_t index)
{
    const struct run_result *result = vitals->timeline->result;

    return index == 0 ? &result->whole : &result->steps[index - 1];
}

static struct vital_tally *tally_at(const struct run_vitals *vitals, size_t index)
{
    return index == 0 ? &vitals->timeline->vitals : &vitals->timeline->steps[index - 1].vitals;
}

static bool holds(const struct run_span *span, int64_t time_ns)
{
    return time_ns >= span->start_ns && (!is_known(span->end_ns) || time_ns < span->end_ns);
}

static int64_t cut_at_end(const struct run_span *span, int64_t time_ns)
{
    return is_known(span->end_ns) ? min_i64(time_ns, span->end_ns) : time_ns;
}

static int64_t share_within(const struct run_span *span, const struct vital *vital, int64_t time_ns)
{
    const int64_t within_ns = cut_at_end(span, time_ns) - max_i64(vital->since_ns, span->start_ns);

    return within_ns > 0 ? llround((double)vital->amount * (double)within_ns / (double)(time_ns - vital->since_ns)) : 0;
}

/* Threads go by their names, since those of a pool come and go. */
static void add_thread(struct run_vitals *vitals, const struct vital *vital, int64_t cpu_ns)
{
    struct run_thread *thread = vitals->threads;
    struct run_thread *idlest = thread;
    struct run_thread *const end = thread + vitals->thread_count;

    for (; thread < end && (strcmp(thread->name, vital->name) != 0 || strcmp(thread->app, vital->app) != 0); thread++)
        idlest = thread->cpu_ns < idlest->cpu_ns ? thread : idlest;
    if (thread == end) {
        if (vitals->thread_count == RUN_THREADS_FOLLOWED_MAX) {
            losses_add(&vitals->timeline->result->losses, LOSS_UNMEASURED_THREADS, 1);
            thread = idlest;
        } else {
            vitals->thread_count++;
        }
        thread->cpu_ns = 0;
        memcpy(thread->app, vital->app, sizeof thread->app);
        memcpy(thread->name, vital->name, sizeof thread->name);
    }
    thread->cpu_ns = saturating_add(thread->cpu_ns, cpu_ns);
}

/* An app says that it is fully drawn after its launch has been told. */
static void list_launch(struct run_result *result, const struct vital *vital)
{
    struct run_launch *launch = result->launches + result->launch_count;

    while (vital->kind == VITAL_FULLY_DRAWN && launch > result->launches) {
        launch--;
        if (strcmp(launch->app, vital->app) != 0 || strcmp(launch->screen, vital->name) != 0)
            continue;
        if (is_known(launch->fully_drawn_ns))
            break;
        launch->fully_drawn_ns = vital->amount;
        return;
    }
    if (result->launch_count == RUN_LAUNCHES_MAX) {
        losses_add(&result->losses, LOSS_LAUNCHES_NOT_LISTED, 1);
        return;
    }
    launch = &result->launches[result->launch_count++];
    *launch = (struct run_launch){.type = vital->launch,
                                  .offset_ns = vital->since_ns,
                                  .duration_ns = vital->kind == VITAL_LAUNCH ? vital->amount : UNKNOWN,
                                  .fully_drawn_ns = vital->kind == VITAL_LAUNCH ? UNKNOWN : vital->amount};
    memcpy(launch->app, vital->app, sizeof launch->app);
    memcpy(launch->screen, vital->name, sizeof launch->screen);
}

static void add_to_span(struct vital_tally *tally, const struct run_span *span, const struct vital *vital,
                        int64_t time_ns, bool counts)
{
    if (vital->kind == VITAL_CPU)
        vital_tally_add_cpu(tally, max_i64(vital->since_ns, span->start_ns), cut_at_end(span, time_ns),
                            counts ? share_within(span, vital, time_ns) : UNKNOWN);
    else if (counts && vital->kind == VITAL_MEMORY && holds(span, time_ns))
        vital_tally_add_memory(tally, vital);
    else if (counts && vital->kind == VITAL_LAUNCH && holds(span, vital->since_ns))
        peak_add(&tally->launch_ns, (double)vital->amount);
    else if (counts && vital->kind == VITAL_FULLY_DRAWN && holds(span, vital->since_ns))
        peak_add(&tally->fully_drawn_ns, (double)vital->amount);
}

static void take_placed(struct run_vitals *vitals, const struct vital *vital, int64_t time_ns)
{
    struct run_result *result = vitals->timeline->result;
    const bool counts = app_filter_takes(result->app, vital->pid, vital->app);

    for (size_t i = 0; i <= result->step_count; i++)
        add_to_span(tally_at(vitals, i), span_at(vitals, i), vital, time_ns, counts);
    if (vital->kind == VITAL_CPU)
        vitals->cpu_until_ns = max_i64(vitals->cpu_until_ns, time_ns);
    else if (counts && vital->kind == VITAL_THREAD && share_within(&result->whole, vital, time_ns) > 0)
        add_thread(vitals, vital, share_within(&result->whole, vital, time_ns));
    else if (counts && vital->kind == VITAL_MEMORY && holds(&result->whole, time_ns))
        text_copy(result->memory_measure, sizeof result->memory_measure, vital->name);
    else if (counts && vital->kind <= VITAL_FULLY_DRAWN && holds(&result->whole, vital->since_ns))
        list_launch(result, vital);
}

void vitals_take(struct run_vitals *vitals, const struct vital *vital, int64_t time_ns)
{
    struct vital placed = *vital;

    for (size_t i = 0; vital->kind <= VITAL_FULLY_DRAWN && i <= vitals->timeline->result->step_count; i++) {
        const int64_t start_ns = span_at(vitals, i)->start_ns;

        if (start_ns > placed.since_ns && start_ns <= min_i64(vital->since_ns + LAUNCH_SLACK_NS, time_ns))
            placed.since_ns = start_ns;
    }
    take_placed(vitals, &placed, time_ns);
}

void vitals_take_gauge(struct run_vitals *vitals, const char *name, double value, int64_t time_ns)
{
    const bool is_status = strcmp(name, GAUGE_THERMAL_STATUS) == 0;

    if (!isfinite(value) || !(is_status || strcmp(name, GAUGE_BATTERY_CELSIUS) == 0))
        return;
    for (size_t i = 0; i <= vitals->timeline->result->step_count; i++) {
        if (holds(span_at(vitals, i), time_ns))
            peak_add(is_status ? &tally_at(vitals, i)->thermal_status : &tally_at(vitals, i)->celsius, value);
    }
}

bool vitals_await_reading(const struct run_vitals *vitals, int64_t now_ns)
{
    return vitals->cpu_until_ns > 0 && holds(span_at(vitals, 0), vitals->cpu_until_ns) &&
           now_ns - vitals->cpu_until_ns < READING_PATIENCE_NS;
}

static int by_cpu_time(const void *one, const void *other)
{
    const struct run_thread *first = one;
    const struct run_thread *second = other;

    return first->cpu_ns != second->cpu_ns ? (first->cpu_ns < second->cpu_ns ? 1 : -1)
                                           : strcmp(first->name, second->name);
}

void vitals_finish(struct run_vitals *vitals)
{
    struct run_result *result = vitals->timeline->result;

    vital_tally_figures(tally_at(vitals, 0), result->whole.duration_ns, result->whole.metrics);
    for (size_t i = 0; i < result->step_count; i++)
        vital_tally_figures(tally_at(vitals, i + 1), result->steps[i].duration_ns, result->steps[i].metrics);
    for (size_t i = 0; i < result->launch_count; i++)
        result->launches[i].offset_ns = run_result_offset_ns(result, result->launches[i].offset_ns);
    qsort(vitals->threads, vitals->thread_count, sizeof vitals->threads[0], by_cpu_time);
    result->thread_count = min_size(vitals->thread_count, RUN_THREADS_MAX);
    memcpy(result->threads, vitals->threads, result->thread_count * sizeof result->threads[0]);
}
