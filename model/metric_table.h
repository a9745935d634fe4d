/* The named figures of a run: METRIC(constant, name, label, unit, flags, help). The names are part of the contract. */
METRIC(METRIC_FRAMES, "frames", "Frames", UNIT_COUNT, HAS_NO_BETTER | ONLY_GROWS, "`frames.total`.")
METRIC(METRIC_MISSED, "missed", "Missed frames", UNIT_COUNT, NEEDS_VERDICTS | ONLY_GROWS,
       "Frames that were shown late, or never.")
METRIC(METRIC_MISSED_PERCENT, "missed_percent", "Missed", UNIT_PERCENT, NEEDS_VERDICTS,
       "Their share of the frames that have a verdict.")
METRIC(METRIC_APP_MISSED_PERCENT, "app_missed_percent", "Missed by the app", UNIT_PERCENT, NEEDS_VERDICTS,
       "The share that the app made late. Needs FrameTimeline, as do the next two.")
METRIC(METRIC_COMPOSITOR_MISSED_PERCENT, "compositor_missed_percent", "Missed by the compositor", UNIT_PERCENT,
       NEEDS_VERDICTS, "The share that the compositor made late.")
METRIC(METRIC_DROPPED_PERCENT, "dropped_percent", "Dropped", UNIT_PERCENT, NEEDS_VERDICTS,
       "The share that was never shown.")
METRIC(METRIC_TIME_LOST, "time_lost", "Time lost", UNIT_MS, NEEDS_VERDICTS | ONLY_GROWS,
       "How long apps kept the user waiting for missed frames.")
METRIC(METRIC_FROZEN_FRAMES, "frozen_frames", "Frozen frames", UNIT_COUNT, ONLY_GROWS,
       "Frames that kept the screen waiting for over 700 ms. A dropped frame is none.")
METRIC(METRIC_FRAME_TIME_MEAN, "frame_time_mean", "Frame time, mean", UNIT_MS, 0,
       "The mean time between pictures while drawing.")
METRIC(METRIC_FRAME_TIME_P50, "frame_time_p50", "Frame time, median", UNIT_MS, 0, "Its median.")
METRIC(METRIC_FRAME_TIME_P90, "frame_time_p90", "Frame time, p90", UNIT_MS, 0, "Its 90th percentile.")
METRIC(METRIC_FRAME_TIME_P95, "frame_time_p95", "Frame time, p95", UNIT_MS, 0, "Its 95th percentile.")
METRIC(METRIC_FRAME_TIME_P99, "frame_time_p99", "Frame time, p99", UNIT_MS, 0, "Its 99th percentile.")
METRIC(METRIC_FRAME_TIME_MAX, "frame_time_max", "Frame time, longest", UNIT_MS, ONLY_GROWS,
       "The longest, or the time that a missed frame took, if that is more.")
METRIC(METRIC_OVERRUN_P50, "overrun_p50", "Overrun, median", UNIT_MS, 0,
       "The median of a frame's end minus its deadline. Needs deadlines.")
METRIC(METRIC_OVERRUN_P90, "overrun_p90", "Overrun, p90", UNIT_MS, 0, "Its 90th percentile.")
METRIC(METRIC_OVERRUN_P95, "overrun_p95", "Overrun, p95", UNIT_MS, 0, "Its 95th percentile.")
METRIC(METRIC_OVERRUN_P99, "overrun_p99", "Overrun, p99", UNIT_MS, 0, "Its 99th percentile.")
METRIC(METRIC_OVERRUN_MAX, "overrun_max", "Overrun, largest", UNIT_MS, ONLY_GROWS, "The largest.")
METRIC(METRIC_FPS_AVERAGE, "fps_average", "FPS, average", UNIT_FPS, IS_BETTER_HIGH,
       "Pictures over the time that they cover, still screens included.")
METRIC(METRIC_FPS_MEDIAN, "fps_median", "FPS, median", UNIT_FPS, IS_BETTER_HIGH, "The median of the whole seconds.")
METRIC(METRIC_FPS_DRAWING, "fps_drawing", "FPS while drawing", UNIT_FPS, IS_BETTER_HIGH,
       "The average without still screens.")
METRIC(METRIC_ONE_PERCENT_LOW, "one_percent_low", "1% low", UNIT_FPS, IS_BETTER_HIGH,
       "The FPS that the longest 1% of frame times amount to.")
METRIC(METRIC_JANK, "jank", "Janks", UNIT_COUNT, ONLY_GROWS,
       "Frame times over 84 ms and twice the mean of the three before, and missed frames as long that hide in none.")
METRIC(METRIC_BIG_JANK, "big_jank", "Big janks", UNIT_COUNT, ONLY_GROWS, "Janks of over 125 ms.")
METRIC(METRIC_STUTTER_PERCENT, "stutter_percent", "Stutter", UNIT_PERCENT, 0, "The janks' share of the drawing time.")
METRIC(METRIC_HITCH_MS_PER_S, "hitch_ms_per_s", "Hitch time, estimated", UNIT_MS_PER_S, 0,
       "Estimated lateness for each second of drawing.")
METRIC(METRIC_LAUNCH_TIME, "launch_time", "Launch", UNIT_MS, NEEDS_NO_FRAMES | ONLY_GROWS,
       "The slowest launch, until its first frame, as the platform timed it.")
METRIC(METRIC_FULLY_DRAWN_TIME, "fully_drawn_time", "Fully drawn", UNIT_MS, NEEDS_NO_FRAMES | ONLY_GROWS,
       "The slowest launch, until the app called `reportFullyDrawn()`.")
METRIC(METRIC_INPUT_LATENCY_P50, "input_latency_p50", "Input latency, median", UNIT_MS, NEEDS_TOUCHES,
       "From a touch until the frame that answers it is shown. Android needs the deep profile.")
METRIC(METRIC_INPUT_LATENCY_P95, "input_latency_p95", "Input latency, p95", UNIT_MS, NEEDS_TOUCHES,
       "Its 95th percentile.")
METRIC(METRIC_INPUT_LATENCY_MAX, "input_latency_max", "Input latency, longest", UNIT_MS, NEEDS_TOUCHES | ONLY_GROWS,
       "The longest.")
METRIC(METRIC_CPU_PERCENT, "cpu_percent", "CPU", UNIT_PERCENT, NEEDS_NO_FRAMES,
       "The mean load of all the app's processes while it is in front. One busy core is 100.")
METRIC(METRIC_CPU_TIME, "cpu_time", "CPU time", UNIT_MS, NEEDS_NO_FRAMES | ONLY_GROWS, "The time for which they ran.")
METRIC(METRIC_MEMORY_MAX, "memory_max", "Memory, highest", UNIT_MIB, NEEDS_NO_FRAMES | ONLY_GROWS,
       "The most that they held together: `rss` on Android, `footprint` on iPhones.")
METRIC(METRIC_MEMORY_GROWTH, "memory_growth", "Memory growth", UNIT_MIB, NEEDS_NO_FRAMES,
       "The last reading minus the first. Of several apps, or of one that restarted, the largest.")
METRIC(METRIC_TEMPERATURE_MAX, "temperature_max", "Temperature, highest", UNIT_CELSIUS, NEEDS_NO_FRAMES | ONLY_GROWS,
       "The battery's highest temperature.")
METRIC(METRIC_THERMAL_STATUS_MAX, "thermal_status_max", "Thermal status, highest", UNIT_COUNT,
       NEEDS_NO_FRAMES | ONLY_GROWS, "The highest thermal status, from 0 (none) to 6 (shutdown).")
