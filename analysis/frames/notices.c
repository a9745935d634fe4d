#include "analysis/frames/notices.h"

#include "base/text.h"

bool notice_send(const struct event *event, int64_t now_ns, struct record_sink records)
{
    struct record record;
    bool whole = true;

    memset(&record, 0, sizeof record);
    record.time_ns = is_valid_time(event->time_ns) ? event->time_ns : now_ns;
    switch (event->type) {
    case EVENT_SOURCE:
        record.type = RECORD_SOURCE;
        record.source = event->source;
        break;
    case EVENT_TICK:
        record.type = RECORD_TICK;
        record.tick.complete_ns = event->tick.complete_ns;
        record.tick.host_wall_ns = event->tick.host_wall_ns;
        break;
    case EVENT_GAP:
        record.type = RECORD_GAP;
        record.gap.start_ns = event->gap.start_ns;
        record.gap.reason = event->gap.reason;
        break;
    case EVENT_LOSS:
        record.type = RECORD_LOSS;
        record.loss.count = event->loss.count;
        record.loss.kind = event->loss.kind;
        text_copy(record.loss.detail, sizeof record.loss.detail, event->loss.detail);
        break;
    case EVENT_GAUGE:
        record.type = RECORD_GAUGE;
        record.gauge.value = event->gauge.value;
        whole = text_copy(record.gauge.name, sizeof record.gauge.name, event->gauge.name);
        break;
    case EVENT_INCIDENT:
        record.type = RECORD_INCIDENT;
        record.incident = *event->incident;
        text_copy(record.incident.app, sizeof record.incident.app, event->incident->app);
        text_copy(record.incident.reason, sizeof record.incident.reason, event->incident->reason);
        break;
    case EVENT_MARK:
        record.type = RECORD_MARK;
        record.mark.role = event->mark.role;
        whole = text_clean(record.mark.name, sizeof record.mark.name, event->mark.name);
        break;
    default:
        record.type = RECORD_FACT;
        whole = text_copy(record.fact.name, sizeof record.fact.name, event->fact.name);
        whole &= text_clean(record.fact.value, sizeof record.fact.value, event->fact.value);
        break;
    }
    records.take(records.context, &record);
    return whole;
}
