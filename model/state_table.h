/* Every state of a phone: STATE(constant, word, traits, what it means). Whoever includes this defines STATE first. */

STATE(DEVICE_STARTING, "starting", STATE_PASSING, "Its worker is connecting to it.")
STATE(DEVICE_CAPTURING, "capturing", 0, "Its data is flowing.")
STATE(DEVICE_WAITING, "waiting", STATE_PASSING,
      "jankd waits for something that passes by itself, such as a boot or another tool's trace.")
STATE(DEVICE_PAUSED, "paused", STATE_LEFT_ALONE, "jankd leaves it alone, because its config says `paused = on`.")
STATE(DEVICE_HELD, "held", STATE_LEFT_ALONE, "jankd leaves it alone for `jankctl hold`.")
STATE(DEVICE_STOPPED, "stopped", STATE_PROBLEM, "jankd has stopped.")
STATE(DEVICE_LOST, "lost", STATE_PROBLEM, "It is not attached, or the adb server or usbmuxd cannot be asked.")
STATE(DEVICE_STALLED, "stalled", STATE_PROBLEM, "It is attached and sends nothing. Replug or restart it.")
STATE(DEVICE_FAILED, "failed", STATE_PROBLEM, "Its worker ended, for the reason given, and another will be started.")
STATE(DEVICE_UNSUPPORTED, "unsupported", STATE_PROBLEM,
      "No way of capturing works on it; `detail` and `steps_down` say why.")

STATE(DEVICE_OFFLINE, "offline", STATE_PROBLEM | STATE_MAY_BE_REBOOTING,
      "Android: it does not answer adb. That passes while a phone attaches; if it stays, try another cable or port.")
STATE(DEVICE_UNAUTHORIZED, "unauthorized", STATE_PROBLEM, "Android: accept the host's adb key on the phone.")
STATE(DEVICE_NO_PERMISSIONS, "no_permissions", STATE_PROBLEM,
      "Android: the adb server may not open it. Install udev rules, and add the server's user to `plugdev`.")
STATE(DEVICE_NOT_BOOTED, "not_booted", STATE_PROBLEM, "Android: boot it out of recovery or the bootloader.")
STATE(DEVICE_ADB_TOO_OLD, "adb_too_old", STATE_PROBLEM, "Android: run the adb server of platform-tools 27 or later.")
STATE(DEVICE_UNKNOWN_STATE, "unknown_state", STATE_PROBLEM,
      "Android: adb lists it in a state that jankd does not know.")

STATE(DEVICE_NOT_TRUSTED, "not_trusted", STATE_PROBLEM,
      "iOS: the rack has no pair record, or the phone has forgotten it.")
STATE(DEVICE_LOCKED, "locked", STATE_PROBLEM, "iOS: it starts no service until it is unlocked.")
STATE(DEVICE_DEVELOPER_MODE_OFF, "developer_mode_off", STATE_PROBLEM, "iOS 16 and later: switch Developer Mode on.")
STATE(DEVICE_IMAGE_NOT_MOUNTED, "image_not_mounted", STATE_PROBLEM,
      "iOS: no way to mount the developer image is configured, or mounting failed.")
STATE(DEVICE_NO_INSTRUMENTS, "no_instruments", STATE_PROBLEM,
      "iOS: an image is mounted but offers no Instruments, as when it is for another version.")
STATE(DEVICE_NO_TUNNEL, "no_tunnel", STATE_PROBLEM,
      "iOS: the tunnel daemon that it needs is not configured, is not running or has no tunnel to it.")
STATE(DEVICE_NOT_ANSWERING, "not_answering", STATE_PROBLEM,
      "iOS: it is attached, but does not answer a new connection.")
