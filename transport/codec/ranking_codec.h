/* A rack's ranking, to and from the message Top. */
#pragma once
#include "model/ranking.h"
#include "transport/codec/fields.h"

/* Adds the rows of a sorted ranking, as far as they fit a reply, and the sums of the rest. It borrows their text. */
void ranking_put(struct arena *arena, const struct ranking *ranking, Jankd__V1__Top *top);

/* Adds to what `ranking` has. */
void ranking_take(struct ranking *ranking, const char *rack, const Jankd__V1__Top *top);
