/* The Paho client and its threads. */
#pragma once
#include "transport/mqtt/carrier.h"

extern const struct carrier paho_carrier;

/* "Not authorized", "Packet too large", ... */
const char *paho_reason_name(int code);
