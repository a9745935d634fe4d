#include "model/incident.h"

#include <string.h>

const struct incident_row incident_kinds[INCIDENT_KIND_COUNT] = {
    [INCIDENT_NONE] = {"none", 0, "is well"},
    [INCIDENT_DIED] = {"unknown", IS_DEATH, "died"},
    [INCIDENT_ENDED] = {"asked", IS_DEATH, "was ended on request"},
    [INCIDENT_CRASH] = {"crash", IS_DEATH | IS_CRASH, "crashed"},
    [INCIDENT_NATIVE_CRASH] = {"native_crash", IS_DEATH | IS_CRASH, "crashed in native code"},
    [INCIDENT_LOW_MEMORY] = {"low_memory", IS_DEATH | IS_CRASH, "was killed for lack of memory while in front"},
    [INCIDENT_WATCHDOG] = {"watchdog", IS_DEATH | IS_HANG, "was killed for not responding"},
    [INCIDENT_ANR] = {"anr", IS_HANG, "is not responding"},
    [INCIDENT_HANG] = {"hang", IS_HANG | LASTS, "hung"},
    [INCIDENT_FREEZE] = {"freeze", IS_FREEZE | LASTS, "froze"},
};

enum incident_kind incident_kind_named(const char *name)
{
    for (enum incident_kind kind = INCIDENT_DIED; kind < INCIDENT_KIND_COUNT; kind++) {
        if (strcmp(incident_kinds[kind].name, name) == 0)
            return kind;
    }
    return INCIDENT_DIED;
}
