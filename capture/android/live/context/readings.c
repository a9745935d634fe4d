#include "capture/android/live/context/readings.h"

#include <math.h>

#include "model/readings.h"

static struct sent_fact *find_sent(struct readings *readings, const char *name)
{
    for (size_t i = 0; i < readings->count; i++) {
        if (strcmp(readings->facts[i].name, name) == 0)
            return &readings->facts[i];
    }
    return NULL;
}

void readings_fact(struct readings *readings, const char *name, struct bytes value)
{
    const struct bytes told = value.size > 0 ? value : bytes_of_text(FACT_UNAVAILABLE);
    const uint64_t hash = bytes_hash(told);
    struct sent_fact *sent = find_sent(readings, name);

    if (sent && sent->value_hash == hash)
        return;
    if (!sent && readings->count < READING_NAMES_MAX)
        sent = &readings->facts[readings->count++];
    if (sent)
        *sent = (struct sent_fact){name, hash};
    event_emit_fact(readings->sink, readings->time_ns, name, told);
}

void readings_word(struct readings *readings, const char *name, const char *value)
{
    readings_fact(readings, name, bytes_of_text(value ? value : ""));
}

void readings_gauge(struct readings *readings, const char *name, double value)
{
    if (isnan(value)) {
        readings_word(readings, name, NULL);
        return;
    }
    if (find_sent(readings, name))
        readings_word(readings, name, "available");
    event_emit_gauge(readings->sink, readings->time_ns, name, value);
}
