/* A doctor's findings to and from the Checkup of schemas/jankd.proto. */
#pragma once
#include "model/checkup.h"
#include "transport/codec/fields.h"

/* Borrows the text. */
Jankd__V1__Checkup *checkup_put(struct arena *arena, const struct checkup *checkup);

/* Adds to what `checkup` has. */
void checkup_take(struct checkup *checkup, const Jankd__V1__Checkup *message);
