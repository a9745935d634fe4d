/* The constants of model/bound_table.h. Each fits an int, so durations are in seconds. */
#pragma once
#include "base/basics.h"

enum {
#define BOUND_GROUP(title)
#define BOUND(constant, value, unit, what, loss) constant = (int)(value),
#include "model/bound_table.h"
#undef BOUND
#undef BOUND_GROUP
};

enum bound_unit { AS_NUMBER, AS_BYTES, AS_SECONDS };
