#include "analysis/tally/vital_tally.h"

#include <math.h>

#include "base/bytes.h"

void peak_add(struct peak *peak, double value)
{
    *peak = (struct peak){true, peak->is_set ? fmax(peak->value, value) : value};
}

static void cover(struct time_covered *covered, int64_t from_ns, int64_t to_ns)
{
    covered->length_ns += max_i64(0, to_ns - max_i64(from_ns, covered->until_ns));
    covered->until_ns = max_i64(covered->until_ns, to_ns);
}

void vital_tally_add_cpu(struct vital_tally *tally, int64_t from_ns, int64_t to_ns, int64_t cpu_ns)
{
    if (to_ns <= from_ns)
        return;
    cover(&tally->watched, from_ns, to_ns);
    if (!is_known(cpu_ns))
        return;
    cover(&tally->counted, from_ns, to_ns);
    tally->cpu_ns = saturating_add(tally->cpu_ns, cpu_ns);
    peak_add(&tally->cores, (double)cpu_ns / (double)(to_ns - from_ns));
}

static void add_growth(struct peak *growth, const struct process_memory *process)
{
    if (is_known(process->last))
        peak_add(growth, (double)(process->last - process->first));
}

void vital_tally_add_memory(struct vital_tally *tally, const struct vital *memory)
{
    const uint64_t key = bytes_hash(bytes_of_text(memory->app)) ^ (uint32_t)memory->pid;

    peak_add(&tally->memory_bytes, (double)memory->amount);
    for (size_t i = 0; i < min_size(tally->process_count, MEMORY_APPS_MAX); i++) {
        if (tally->processes[i].key == key) {
            tally->processes[i].last = memory->amount;
            return;
        }
    }
    struct process_memory *process = &tally->processes[tally->process_count++ % MEMORY_APPS_MAX];
    if (tally->process_count > MEMORY_APPS_MAX)
        add_growth(&tally->past_growth, process);
    *process = (struct process_memory){key, memory->amount, UNKNOWN};
}

static struct figure figure_of(struct peak peak, double per_unit)
{
    return figure_exactly(peak.is_set ? peak.value / per_unit : NAN);
}

/* While nothing was read, the app may have been as busy as it ever was. A span that was mostly unread has no figure. */
static void settle_cpu(const struct vital_tally *tally, int64_t duration_ns, struct figure *metrics)
{
    if (tally->counted.length_ns == 0 || tally->watched.length_ns < duration_ns / 2)
        return;
    const int64_t unread_ns = max_i64(duration_ns, tally->watched.length_ns) - tally->watched.length_ns;
    const double cpu_ms = (double)tally->cpu_ns / (double)NS_PER_MS;

    metrics[METRIC_CPU_PERCENT] = figure_exactly(100 * (double)tally->cpu_ns / (double)tally->counted.length_ns);
    metrics[METRIC_CPU_TIME] =
        (struct figure){cpu_ms, cpu_ms, cpu_ms + tally->cores.value * (double)unread_ns / (double)NS_PER_MS};
}

void vital_tally_figures(const struct vital_tally *tally, int64_t duration_ns, struct figure metrics[METRIC_COUNT])
{
    struct peak growth = tally->past_growth;

    for (size_t i = 0; i < min_size(tally->process_count, MEMORY_APPS_MAX); i++)
        add_growth(&growth, &tally->processes[i]);
    metrics[METRIC_LAUNCH_TIME] = figure_of(tally->launch_ns, (double)NS_PER_MS);
    metrics[METRIC_FULLY_DRAWN_TIME] = figure_of(tally->fully_drawn_ns, (double)NS_PER_MS);
    metrics[METRIC_MEMORY_MAX] = figure_of(tally->memory_bytes, MIB);
    metrics[METRIC_MEMORY_GROWTH] = figure_of(growth, MIB);
    metrics[METRIC_TEMPERATURE_MAX] = figure_of(tally->celsius, 1);
    metrics[METRIC_THERMAL_STATUS_MAX] = figure_of(tally->thermal_status, 1);
    settle_cpu(tally, duration_ns, metrics);
}
