/* Finds Android phones by tracking the adb server's long device list. */
#pragma once
#include "base/bytes.h"
#include "capture/finder.h"

struct adb_devices {
    struct found_phone phones[FOUND_PHONES_MAX];
    size_t count;
    size_t left_out;
    bool is_unsettled; /* Some phone's state may change without a word from the server. */
};

/* A phone in any state but `device` gets a problem, with its fix. */
void adb_devices_read(struct bytes list, struct adb_devices *devices);

extern const struct finder_type android_finder;
