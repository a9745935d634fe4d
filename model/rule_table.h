/* The alert rules and their keys under [rules]. Whoever includes this defines both macros first.
 *
 * RULE(constant, name, flags, help): in the order of Rule in schemas/jankd.proto. Each has a switch of its name, and
 * analysis/rules/ defines its `name_rule`.
 * KEY(type, name, scope, ...): the rest is part of a struct setting. A duration's member ends in _ns. */

KEY(SWITCH, jank_alerts, PER_APP, .fallback = "on",
    .help = "Off silences missed_frames, frozen_frame, low_fps and stutter.")
KEY(SWITCH, exempt_system_ui, PER_APP, .fallback = "on", .help = "The system UI's frames trip no rule.")
KEY(SWITCH, exempt_new_windows, PER_APP, .fallback = "on", .help = "A new window's first frames trip no rule.")
KEY(SWITCH, exempt_prediction_errors, PER_APP, .fallback = "on",
    .help = "Frames whose only fault is Prediction Error trip no rule.")
KEY(SWITCH, exempt_background, PER_APP, .fallback = "on",
    .help = "Frames that an app began while it was not in front trip no rule.")

RULE(RULE_MISSED_FRAMES, missed_frames, ABOUT_APP | ABOUT_FRAMES | LISTS_LATE_FRAMES,
     "Alert when many of an app's frames miss their deadline.")
KEY(DURATION, missed_frames_window, PER_APP, .fallback = "10s", .least = "1s", .most = "10m",
    .help = "The time over which missed frames are counted.")
KEY(INTEGER, missed_frames_count, PER_APP, .fallback = "10", .least = "1", .most = "100000",
    .help = "Fires only when at least this many frames missed.")
KEY(NUMBER, missed_frames_percent, PER_APP, .fallback = "10", .least = "0.01", .most = "100",
    .help = "Fires only when at least this share of the drawn frames missed.")
KEY(NUMBER, missed_frames_resolve_percent, PER_APP, .fallback = "auto", .least = "0.01", .most = "100", .none = "auto",
    .help = "Resolves under this share; auto is half of missed_frames_percent.")

RULE(RULE_FROZEN_FRAME, frozen_frame, ABOUT_APP | ABOUT_FRAMES | IS_INCIDENT,
     "Alert on a single very long frame, or a game that stops presenting.")
KEY(DURATION, frozen_frame_over, PER_APP, .fallback = "700ms", .least = "20ms", .most = "10m",
    .help = "A frame that takes longer is frozen.")
KEY(DURATION, frozen_frame_resolve_after, PER_APP, .fallback = "10s", .least = "1s", .most = "1h",
    .help = "Resolves after this long without a frozen frame.")

RULE(RULE_LOW_FPS, low_fps, ABOUT_APP | ABOUT_FRAMES | LISTS_LATE_FRAMES | YIELDS,
     "Alert when an app keeps drawing, but too slowly.")
KEY(NUMBER, low_fps_target, PER_APP, .fallback = "auto", .least = "2", .most = "1000", .none = "auto",
    .help = "Fires under this FPS; auto compares with the app's own steady rate.")
KEY(NUMBER, low_fps_percent, PER_APP, .fallback = "75", .least = "1", .most = "99",
    .help = "Without a target, fires under this share of the steady rate.")
KEY(DURATION, low_fps_window, PER_APP, .fallback = "10s", .least = "2s", .most = "1m",
    .help = "How long the rate must be low.")
KEY(SWITCH, low_fps_accept_caps, PER_APP, .fallback = "off",
    .help = "An even 24, 25, 30, 48, 50, 60 or 90 FPS counts as chosen even where the phone does not show that.")
KEY(DURATION, low_fps_accept_after, PER_APP, .fallback = "30m", .least = "10s", .none = "never",
    .help = "Without a target, a low rate becomes the steady rate after this long.")

RULE(RULE_STUTTER, stutter, ABOUT_APP | ABOUT_FRAMES | LISTS_LATE_FRAMES | YIELDS,
     "Alert on repeated stalls while an app draws.")
KEY(DURATION, stutter_window, PER_APP, .fallback = "10s", .least = "1s", .most = "10m",
    .help = "The time over which stalls are counted.")
KEY(INTEGER, stutter_count, PER_APP, .fallback = "3", .least = "1", .most = "10000",
    .help = "Fires only on at least this many stalls.")
KEY(NUMBER, stutter_percent, PER_APP, .fallback = "5", .least = "0.01", .most = "100",
    .help = "Fires only when stalls took at least this share of the drawing time; resolves under half of it.")

RULE(RULE_THERMAL, thermal, 0, "Alert when the phone is too hot.")
KEY(INTEGER, thermal_status, PER_PHONE, .fallback = "3", .least = "1", .most = "6",
    .help = "Fires at this Android thermal status or above; 3 is severe.")
KEY(NUMBER, thermal_battery_celsius, PER_PHONE, .fallback = "45", .least = "20", .most = "100", .none = "off",
    .help = "Fires at this battery temperature or above.")
KEY(DURATION, thermal_after, PER_PHONE, .fallback = "10s", .most = "1h",
    .help = "How long the phone must be hot to fire, and cool to resolve.")

RULE(RULE_PHONE_LOST, phone_lost, ABOUT_LINK | MEANS_NO_DATA, "Alert when a phone stays away.")
KEY(DURATION, phone_lost_after, PER_PHONE, .fallback = "3m", .least = "1s", .most = "7d",
    .help = "The grace, which should cover a reboot.")

RULE(RULE_CAPTURE_STALLED, capture_stalled, ABOUT_LINK | MEANS_NO_DATA,
     "Alert when a phone is there but sends nothing.")
KEY(DURATION, capture_stalled_after, PER_PHONE, .fallback = "30s", .least = "1s", .most = "7d",
    .help = "How long it may send nothing.")

RULE(RULE_CAPTURE_DEGRADED, capture_degraded, ABOUT_LINK,
     "Alert when a phone is captured by a worse method than before.")
KEY(DURATION, capture_degraded_after, PER_PHONE, .fallback = "30s", .most = "7d",
    .help = "How long the worse method may be in use.")
KEY(DURATION, capture_degraded_accept_after, PER_PHONE, .fallback = "1d", .least = "1s", .none = "never",
    .help = "The worse method becomes the phone's normal one after this long.")

RULE(RULE_APP_CRASH, app_crash, ABOUT_APP | IS_INCIDENT,
     "Alert when the app in front crashes, or is killed for lack of memory.")
KEY(DURATION, app_crash_resolve_after, PER_APP, .fallback = "30s", .least = "1s", .most = "1h",
    .help = "Resolves after this long without another crash.")

RULE(RULE_APP_HANG, app_hang, ABOUT_APP | IS_INCIDENT, "Alert when the app in front stops responding.")
KEY(DURATION, app_hang_resolve_after, PER_APP, .fallback = "10s", .least = "1s", .most = "1h",
    .help = "Resolves this long after the app last hung.")

RULE(RULE_REGRESSION, regression, 0, "Alert when a new version of an app is clearly worse than the last on a screen.")

KEY(TEXT, fps_app, PER_PHONE, .check = setting_check_name,
    .help = "The app whose FPS the summaries give; without one, the whole screen's.")
