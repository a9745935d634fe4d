#include "capture/android/dumpsys/dump_poll.h"

void polled_name_set(struct polled_name *name, struct bytes text)
{
    name->size = min_size(text.size, sizeof name->text);
    if (name->size > 0)
        memcpy(name->text, text.data, name->size);
}

struct bytes polled_name_bytes(const struct polled_name *name)
{
    return bytes_of(name->text, name->size);
}

struct poll_report poll_report_empty(void)
{
    return (struct poll_report){.outcome = POLL_UNKNOWN_TEXT, .refresh_ns = UNKNOWN, .pending_ns = UNKNOWN};
}

int64_t poll_time(int64_t value)
{
    return value > 0 && is_valid_time(value) ? value : UNKNOWN;
}

int64_t poll_clock_time(struct poll_clock clock, int64_t dump_ns)
{
    const int64_t time_ns = is_known(dump_ns) ? saturating_add(dump_ns, clock.offset_ns) : UNKNOWN;

    return is_valid_time(time_ns) ? time_ns : UNKNOWN;
}

bool poll_is_history(struct poll_clock clock, int64_t dump_ns)
{
    return poll_clock_time(clock, dump_ns) < max_i64(clock.not_before_ns, 0);
}

bool poll_is_refresh_period(int64_t value)
{
    return value >= NS_PER_MS && value <= NS_PER_S;
}

bool poll_check_gap(struct event_sink sink, struct poll_clock clock, int64_t before_ns, int64_t after_ns,
                    int64_t refresh_ns)
{
    if (poll_is_history(clock, after_ns))
        return false;
    if (after_ns <= before_ns)
        return true; /* Polls out of order: no chain, but no span that is known to be missing either. */
    if (is_known(refresh_ns) && after_ns - before_ns < refresh_ns + refresh_ns / 2)
        return false;
    event_emit_gap(sink, LOSS_POLL_GAPS, max_i64(poll_clock_time(clock, before_ns), clock.not_before_ns),
                   poll_clock_time(clock, after_ns));
    return true;
}
