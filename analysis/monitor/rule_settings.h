/* The settings of the alert rules, as they hold for one app on one phone. The key table says what each means. */
#pragma once
#include "base/setting.h"
#include "model/frame.h"

struct rule_settings {
    bool jank_alerts;
    bool exempt_system_ui;
    bool exempt_new_windows;
    bool exempt_prediction_errors;
    bool exempt_background;

    bool missed_frames;
    int64_t missed_frames_window_ns;
    int64_t missed_frames_count;
    double missed_frames_percent;
    double missed_frames_resolve_percent;

    bool frozen_frame;
    int64_t frozen_frame_over_ns;
    int64_t frozen_frame_resolve_after_ns;

    bool low_fps;
    double low_fps_target; /* NAN: the app's own steady rate. */
    double low_fps_percent;
    int64_t low_fps_window_ns;
    bool low_fps_accept_caps;
    int64_t low_fps_accept_after_ns; /* UNKNOWN: never. */

    bool stutter;
    int64_t stutter_window_ns;
    int64_t stutter_count;
    double stutter_percent;

    bool thermal;
    int64_t thermal_status;
    double thermal_battery_celsius; /* NAN: not judged. */
    int64_t thermal_after_ns;

    bool phone_lost;
    int64_t phone_lost_after_ns;
    bool capture_stalled;
    int64_t capture_stalled_after_ns;
    bool capture_degraded;
    int64_t capture_degraded_after_ns;
    int64_t capture_degraded_accept_after_ns; /* UNKNOWN: never. */

    char fps_app[APP_NAME_MAX];
};

/* The keys of [rules], over struct rule_settings. */
extern const struct setting_table rule_setting_table;
