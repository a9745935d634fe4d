/* Follows usbmuxd's list of the iPhones on USB, and declares the keys of [ios]. */
#pragma once
#include "base/socket_address.h"
#include "capture/finder.h"

enum { IOS_PATH_MAX = 512 };

struct ios_settings {
    char usbmuxd[SOCKET_ADDRESS_TEXT_MAX];
    char tunnel_daemon[SOCKET_ADDRESS_TEXT_MAX];
    char developer_images[IOS_PATH_MAX];
    char mount_command[IOS_PATH_MAX];
    bool gpu_counters;
    bool context;
    int64_t silence_ns;
    int64_t retry_ns;
};

extern const struct setting_table ios_setting_table;
extern const struct finder_type ios_finder;

/* For the text settings. */
bool ios_setting_is_off(const char *value);
