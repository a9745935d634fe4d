/* The constants of model/state_table.h. */
#pragma once

/* States are words rather than numbers, so that an older reader can show a newer one. */
#define STATE(constant, word, traits, help) static const char constant[] = word;
#include "model/state_table.h"
#undef STATE

enum state_trait {
    STATE_PROBLEM = 1,          /* A person should look at it. */
    STATE_PASSING = 2,          /* It ends by itself. */
    STATE_LEFT_ALONE = 4,       /* On purpose, so it raises no alerts. */
    STATE_MAY_BE_REBOOTING = 8, /* It is excused for as long as a reboot takes. */
};
