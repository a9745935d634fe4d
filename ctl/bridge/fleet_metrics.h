/* The metrics of racks, phones and apps. What is not known has no series. */
#pragma once
#include "ctl/bridge/exposition.h"
#include "ctl/bridge/fleet.h"

/* Without the broker nothing is known of the present, and only the sums are written. */
void metrics_write_fleet(const struct fleet *fleet, bool is_connected, struct moment now, struct exposition *out);

/* Starts `labels` afresh. */
void metrics_label_phone(struct labels *labels, const char *rack, const char *device);
