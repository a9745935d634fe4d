#include "model/series.h"

#include <math.h>

static struct run_slot merged(struct run_slot a, struct run_slot b)
{
    if (a.count == 0 || b.count == 0)
        return a.count > 0 ? a : b;
    const bool a_is_worse = (a.missed > 0) != (b.missed > 0) ? a.missed > 0 : a.most >= b.most;

    return (struct run_slot){.count = a.count + b.count,
                             .tag = a_is_worse ? a.tag : b.tag,
                             .missed = a.missed + b.missed,
                             .least = fminf(a.least, b.least),
                             .most = fmaxf(a.most, b.most),
                             .sum = a.sum + b.sum};
}

static void widen(struct run_series *series)
{
    for (size_t i = 0; i < RUN_SLOTS_MAX; i++) {
        const bool has_pair = 2 * i < RUN_SLOTS_MAX;

        series->slots[i] = has_pair ? merged(series->slots[2 * i], series->slots[2 * i + 1]) : (struct run_slot){0};
    }
    series->count = (series->count + 1) / 2;
    series->slot_ns *= 2;
}

void run_series_add(struct run_series *series, int64_t offset_ns, struct run_slot values)
{
    while (offset_ns / series->slot_ns >= RUN_SLOTS_MAX)
        widen(series);
    const size_t index = (size_t)(offset_ns / series->slot_ns);

    series->slots[index] = merged(series->slots[index], values);
    if (index >= series->count)
        series->count = index + 1;
}

struct run_slot run_slot_of(double value)
{
    /* Beyond any real reading, and within a float. */
    value = fmax(-1e30, fmin(value, 1e30));
    return (struct run_slot){.count = 1, .least = (float)value, .most = (float)value, .sum = value};
}

double run_slot_mean(const struct run_slot *slot)
{
    return slot->count > 0 ? slot->sum / slot->count : NAN;
}
