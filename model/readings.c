#include "model/readings.h"

#include <string.h>

#define FACT(constant, name, flags, help) const char constant[] = name;
#define GAUGE FACT
#include "model/reading_table.h"
#undef GAUGE
#undef FACT

const struct reading_kind fact_kinds[FACT_COUNT] = {
#define FACT(constant, name, flags, help) {constant, flags, help},
#define GAUGE(constant, name, flags, help)
#include "model/reading_table.h"
#undef GAUGE
#undef FACT
};

const struct reading_kind gauge_kinds[GAUGE_COUNT] = {
#define FACT(constant, name, flags, help)
#define GAUGE(constant, name, flags, help) {constant, flags, help},
#include "model/reading_table.h"
};

static size_t find(const struct reading_kind *kinds, size_t count, const char *name)
{
    size_t index = 0;

    while (index < count && strcmp(kinds[index].name, name) != 0)
        index++;
    return index;
}

size_t fact_index(const char *name)
{
    return find(fact_kinds, FACT_COUNT, name);
}

size_t gauge_index(const char *name)
{
    return find(gauge_kinds, GAUGE_COUNT, name);
}

bool fact_is(const char *name, enum reading_flag flag)
{
    const size_t index = fact_index(name);

    return index < FACT_COUNT && (fact_kinds[index].flags & flag);
}

bool gauge_is(const char *name, enum reading_flag flag)
{
    const size_t index = gauge_index(name);

    return (index < GAUGE_COUNT ? gauge_kinds[index].flags : IS_STREAMED) & flag;
}
