/* Units, the "unknown" value and the few macros that every module uses. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline)) /* Keeps a rare path from weighing on a busy caller. */
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* Decoders refuse times outside 0..TIME_MAX_NS (73 years), so that sums of a few differences cannot overflow. */
#define TIME_MAX_NS (INT64_MAX / 4)

/* An int64_t that the input does not give. Unknown doubles are NAN. Both are written as null or an empty cell. */
#define UNKNOWN INT64_MIN

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_BUDGET_MISSED = 3, EXIT_INCONCLUSIVE = 4 };

static inline bool is_known(int64_t value)
{
    return value != UNKNOWN;
}

static inline bool is_valid_time(int64_t time_ns)
{
    return time_ns >= 0 && time_ns <= TIME_MAX_NS;
}

static inline int64_t known_difference(int64_t later, int64_t earlier)
{
    return is_known(later) && is_known(earlier) ? later - earlier : UNKNOWN;
}

/* For totals over a whole input, which no bound on single values keeps in range. */
static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum = 0;

    if (__builtin_add_overflow(a, b, &sum))
        return b > 0 ? INT64_MAX : INT64_MIN + 1;
    return sum;
}

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* UNKNOWN is below every value, so this also picks the known one of the two. */
static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}
