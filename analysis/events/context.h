/* The facts and gauges that analysis itself acts on. Sources may send others, which are carried along by name. */
#pragma once

/* The value of any fact that the phone was asked for and does not offer. */
#define FACT_UNAVAILABLE "unavailable"

#define FACT_FOREGROUND_APP "foreground_app" /* A package or bundle id, or FOREGROUND_NONE. */
#define FOREGROUND_NONE "none"
#define FACT_SCREEN "screen"     /* "on", "off" or "locked". */
#define FACT_PROFILE "profile"   /* "light" or "deep": what is being traced from now on. */
#define FACT_APP_DIED "app_died" /* "PID NAME", sent once when a process that was in front is found gone. */

/* "yes" while deep is wanted and the host cannot keep up with it, then "no". Never sent before that. */
#define FACT_OVERLOADED "overloaded"

#define GAUGE_FPS "fps" /* SOURCE_GRAPHICS_GAUGE's reading; 60 means "60 or more". */
#define GAUGE_REFRESH_HZ "refresh_hz"
#define GAUGE_THERMAL_STATUS "thermal_status" /* Android's 0 (none) to 6 (shutdown). */
#define GAUGE_BATTERY_CELSIUS "battery_celsius"
#define GAUGE_BATTERY_PERCENT "battery_percent"
#define GAUGE_APP_CPU_PERCENT "app_cpu_percent" /* Of one core. */
#define GAUGE_APP_MEMORY_BYTES "app_memory_bytes"
#define GAUGE_GPU_DEVICE "gpu_device" /* Percent busy. */
