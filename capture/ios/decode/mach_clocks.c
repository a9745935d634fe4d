#include "capture/ios/decode/mach_clocks.h"

#include "model/bounds.h"

#define CLOCK_LEAP_MAX_NS (CLOCK_LEAP_MAX_S * NS_PER_S)
#define PAIRING_SPAN_NS (3 * NS_PER_S)

void clocks_init(struct clocks *clocks)
{
    *clocks = (struct clocks){.offsets_ns = {UNKNOWN, UNKNOWN, UNKNOWN},
                              .now_ns = UNKNOWN,
                              .wall_at_zero_ns = UNKNOWN,
                              .host.lead_ns = UNKNOWN};
}

void clocks_set_timebase(struct clocks *clocks, int64_t numerator, int64_t denominator)
{
    if (numerator > 0 && numerator <= INT32_MAX && denominator > 0 && denominator <= INT32_MAX) {
        clocks->numerator = numerator;
        clocks->denominator = denominator;
    }
}

int64_t clocks_ticks_to_ns(const struct clocks *clocks, int64_t ticks)
{
    int64_t whole_ns = 0;

    if (clocks->denominator == 0 || ticks < 0 ||
        __builtin_mul_overflow(ticks / clocks->denominator, clocks->numerator, &whole_ns))
        return UNKNOWN;
    const int64_t time_ns =
        saturating_add(whole_ns, ticks % clocks->denominator * clocks->numerator / clocks->denominator);
    return is_valid_time(time_ns) ? time_ns : UNKNOWN;
}

static void tie(struct clocks *clocks, enum phone_clock clock, int64_t reading_ns)
{
    clocks->offsets_ns[clock] = is_known(clocks->now_ns) ? clocks->now_ns - reading_ns : 0;
    clocks_advance(clocks, reading_ns + clocks->offsets_ns[clock]);
}

int64_t clocks_place(struct clocks *clocks, enum phone_clock clock, int64_t reading_ns)
{
    if (!is_valid_time(reading_ns))
        return UNKNOWN;
    if (!is_known(clocks->offsets_ns[clock]))
        tie(clocks, clock, reading_ns);
    const int64_t time_ns = reading_ns + clocks->offsets_ns[clock];
    const bool is_near = time_ns >= clocks->now_ns - CLOCK_LEAP_MAX_NS && time_ns <= clocks->now_ns + CLOCK_LEAP_MAX_NS;
    return is_near && is_valid_time(time_ns) ? time_ns : UNKNOWN;
}

int64_t clocks_place_sample(struct clocks *clocks, enum phone_clock clock, int64_t reading_ns, int64_t age_max_ns,
                            bool *stepped)
{
    const int64_t time_ns = clocks_place(clocks, clock, reading_ns);

    *stepped = is_valid_time(reading_ns) && time_ns < clocks->now_ns - age_max_ns;
    if (!*stepped)
        return time_ns;
    tie(clocks, clock, reading_ns);
    return clocks->now_ns;
}

void clocks_map(struct clocks *clocks, int64_t absolute_ns, int64_t continuous_ns, int64_t wall_ns)
{
    const bool only_absolute_is_tied =
        is_known(clocks->offsets_ns[PHONE_CLOCK_ABSOLUTE]) && !is_known(clocks->offsets_ns[PHONE_CLOCK_CONTINUOUS]);

    if (!is_known(absolute_ns) || !is_known(continuous_ns))
        return;
    const int64_t placed_ns = only_absolute_is_tied ? clocks_place(clocks, PHONE_CLOCK_ABSOLUTE, absolute_ns)
                                                    : clocks_place(clocks, PHONE_CLOCK_CONTINUOUS, continuous_ns);
    const int64_t time_ns = is_known(placed_ns) ? placed_ns : clocks->now_ns;
    clocks->offsets_ns[PHONE_CLOCK_ABSOLUTE] = time_ns - absolute_ns;
    clocks->offsets_ns[PHONE_CLOCK_CONTINUOUS] = time_ns - continuous_ns;
    clocks->wall_at_zero_ns = known_difference(wall_ns, time_ns);
    clocks_advance(clocks, time_ns);
}

void clocks_advance(struct clocks *clocks, int64_t time_ns)
{
    clocks->now_ns = max_i64(clocks->now_ns, time_ns);
}

int64_t clocks_take_arrival(struct clocks *clocks, int64_t mono_ns)
{
    struct host_pairing *host = &clocks->host;
    const int64_t lead_ns = known_difference(mono_ns, clocks->now_ns);

    if (!is_known(lead_ns))
        return 0;
    if (!is_known(host->lead_ns))
        *host = (struct host_pairing){lead_ns, lead_ns, 0, clocks->now_ns, mono_ns};
    if (clocks->now_ns > host->last_phone_ns) {
        host->flowing_ns += max_i64(0, min_i64(clocks->now_ns - host->last_phone_ns, mono_ns - host->last_mono_ns));
        host->last_phone_ns = clocks->now_ns;
        host->last_mono_ns = mono_ns;
    }
    host->lead_ns = min_i64(host->lead_ns, lead_ns);
    host->recent_lead_ns = min_i64(host->recent_lead_ns, lead_ns);
    return lead_ns - host->lead_ns;
}

void clocks_renew_pairing(struct clocks *clocks)
{
    struct host_pairing *host = &clocks->host;

    if (host->flowing_ns < PAIRING_SPAN_NS)
        return;
    host->lead_ns = host->recent_lead_ns;
    host->recent_lead_ns = INT64_MAX;
    host->flowing_ns = 0;
}
