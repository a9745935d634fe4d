/* A phone's names: its id on the fleet, and its folder on the rack. */
#pragma once
#include "capture/finder.h"
#include "model/status.h"

enum { IDENTITY_FOLDER_MAX = DEVICE_ID_MAX + 24 };

/* "SERIAL@PORT": the id of a phone whose serial is not its alone. */
void identity_with_port(const struct found_phone *phone, char id[DEVICE_ID_MAX]);

/* Whether the serial is missing, or stands in the list for a phone on another port too. */
bool identity_needs_port(const struct phone_list *list, const struct found_phone *phone);

/* Whether the list has a better entry with the same serial and port, as it may for a moment after a reconnect. */
bool identity_is_shadowed(const struct phone_list *list, const struct found_phone *phone);

/* One harmless path component, different for each id. */
void identity_folder(const char *id, char folder[IDENTITY_FOLDER_MAX]);
