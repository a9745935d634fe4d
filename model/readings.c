#include "model/readings.h"

#include "base/text.h"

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

const char *thermal_status_name(double status)
{
    static const char *const names[] = {"none", "light", "moderate", "severe", "critical", "emergency", "shutdown"};

    return status >= 0 && status <= 6 ? names[(size_t)status] : "unknown";
}

static size_t place_of(const struct fact_list *facts, const char *name)
{
    char clean[READING_NAME_MAX];
    size_t index = 0;

    text_copy(clean, sizeof clean, name);
    while (index < facts->count && strcmp(facts->list[index].name, clean) != 0)
        index++;
    return index;
}

const struct fact *fact_list_find(const struct fact_list *facts, const char *name)
{
    const size_t index = place_of(facts, name);

    return index < facts->count ? &facts->list[index] : NULL;
}

struct fact *fact_list_set(struct fact_list *facts, const char *name, const char *value)
{
    const size_t index = place_of(facts, name);

    if (index == FACTS_MAX)
        return NULL;
    struct fact *fact = &facts->list[index];
    if (index == facts->count) {
        *fact = (struct fact){.changed = false};
        text_copy(fact->name, sizeof fact->name, name);
        facts->count++;
    }
    text_copy(fact->value, sizeof fact->value, value);
    return fact;
}
