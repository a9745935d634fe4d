/* The keys of [android] that belong to capture. */
#pragma once
#include "base/setting.h"
#include "base/socket_address.h"

/* The ways to capture, best first. */
enum rung_id { RUNG_CONSUMER_SOCKET, RUNG_PERFETTO, RUNG_FRAMESTATS, RUNG_LATENCY, RUNG_COUNT };

/* Ends in NULL. */
extern const char *const RUNG_NAMES[RUNG_COUNT + 1];

enum { ATRACE_APPS_MAX = 512 };

struct android_settings {
    char adb[SOCKET_ADDRESS_TEXT_MAX];
    enum rung_id best_rung;
    bool games;
    bool stages;
    bool context;
    char atrace_apps[ATRACE_APPS_MAX];
    int64_t read_period_ns;
    int64_t session_ns;
    int64_t retry_ns;
    int64_t overload_after_ns;
    int64_t overload_wait_ns;
};

extern const struct setting_table android_setting_table;
