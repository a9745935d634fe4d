#include "analysis/report/counters.h"

#include "base/text.h"

static void name_counter(struct counter *counter, const struct event *event, struct losses *losses)
{
    if (event->type == EVENT_COUNTER) {
        counter->pid = event->marker.pid;
        losses_add(losses, LOSS_NAMES_CUT, !text_clean(counter->name, sizeof counter->name, event->marker.name));
    } else {
        text_format(counter->name, sizeof counter->name, "%s%u_%s_khz",
                    event->type == EVENT_GPU_FREQUENCY ? "gpu" : "cpu", event->frequency.unit,
                    event->type == EVENT_CPU_LIMIT ? "limit" : "frequency");
    }
}

void counters_take(struct table *counters, const struct event *event, struct losses *losses)
{
    const bool is_marker = event->type == EVENT_COUNTER;
    const struct table_key key = is_marker ? table_key(event->marker.pid, (int64_t)bytes_hash(event->marker.name))
                                           : table_key(-(int64_t)event->type, event->frequency.unit);
    const int64_t value = is_marker ? event->marker.value : event->frequency.khz;
    struct counter *counter = table_find(counters, key);

    if (!counter) {
        if (!(counter = table_add(counters, key))) {
            losses_add(losses, LOSS_COUNTER_SAMPLES_NOT_LISTED, 1);
            return;
        }
        name_counter(counter, event, losses);
        counter->lowest = counter->highest = value;
    }
    counter->samples++;
    counter->lowest = min_i64(counter->lowest, value);
    counter->highest = max_i64(counter->highest, value);
    counter->last = value;
}
