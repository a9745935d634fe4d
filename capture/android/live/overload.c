#include "capture/android/live/overload.h"

static void catch_up(struct overload *overload, int64_t now_ns)
{
    overload->caught_up_ns = now_ns;
    overload->longest_silence_ns = 0;
}

void overload_begin(struct overload *overload, int64_t now_ns)
{
    overload->heard_ns = overload->read_ns = now_ns;
    overload->read_bytes = 0;
    catch_up(overload, now_ns);
}

static void turn_on(struct overload *overload, int64_t now_ns)
{
    const bool is_relapse =
        overload->ended_ns != 0 && now_ns - overload->ended_ns < OVERLOAD_STEADY_WAITS * overload->first_wait_ns;

    overload->is_on = true;
    overload->doublings = is_relapse ? (int)min_i64(overload->doublings + 1, OVERLOAD_DOUBLINGS_MAX) : 0;
}

void overload_take_part(struct overload *overload, size_t size, int64_t now_ns)
{
    overload->read_bytes += size;
    overload->longest_silence_ns = max_i64(overload->longest_silence_ns, now_ns - overload->heard_ns);
    overload->heard_ns = now_ns;
    if (now_ns - overload->caught_up_ns - overload->longest_silence_ns < overload->lag_max_ns)
        return;
    overload->lagged_ns = now_ns;
    if (!overload->is_on)
        turn_on(overload, now_ns);
}

void overload_end_read(struct overload *overload, int64_t now_ns)
{
    overload_take_part(overload, 0, now_ns);
    const bool is_late = now_ns - overload->read_ns > OVERLOAD_LATE_NS || overload->read_bytes > OVERLOAD_LATE_BYTES;

    overload->read_ns = now_ns;
    overload->read_bytes = 0;
    if (!is_late)
        catch_up(overload, now_ns);
    if (!is_late && overload->is_on && now_ns - overload->lagged_ns >= overload_wait_ns(overload)) {
        overload->is_on = false;
        overload->ended_ns = now_ns;
    }
}

int64_t overload_wait_ns(const struct overload *overload)
{
    return overload->first_wait_ns << overload->doublings;
}
