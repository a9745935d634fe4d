/* Every bound that a user can reach: BOUND(constant, value, unit, what is bounded, the loss that counts reaching it).
 * LOSS_NONE means that what would pass it is refused with a message. Whoever includes this defines both macros first.
 */

BOUND_GROUP("Reading files")
BOUND(TEXT_LINE_BYTES_MAX, 16 * KIB, AS_BYTES, "A line of a text capture; the rest of it is ignored", LOSS_NONE)
BOUND(CONFIG_FILE_BYTES_MAX, MIB, AS_BYTES, "A config file", LOSS_NONE)
BOUND(RESULT_VALUES_MAX, 256 * 1024, AS_NUMBER, "JSON values in a result that is read", LOSS_NONE)
BOUND(CONTAINERS_MAX, 4, AS_NUMBER, "Layers of compression and archives around a capture", LOSS_NONE)
BOUND(PACKED_FILES_MAX, 64, AS_NUMBER, "Files in a zip or tar archive", LOSS_NONE)
BOUND(EXPANSION_FREE_BYTES, 64 * MIB, AS_BYTES, "What any file may unpack to", LOSS_NONE)
BOUND(EXPANSION_MAX, 250, AS_NUMBER, "Beyond that, unpacked bytes for each packed byte", LOSS_NONE)
BOUND(SPOOLED_GIB_MAX, 32, AS_NUMBER, "GiB that are unpacked, or read from a pipe", LOSS_NONE)
BOUND(ZSTD_WINDOW_BYTES_MAX, 32 * MIB, AS_BYTES, "The window of a zstd file; up to `zstd -20` fits", LOSS_NONE)

BOUND_GROUP("Perfetto traces and kernel events")
BOUND(PACKET_SIZE_MAX, 4 * MIB, AS_BYTES, "One Perfetto packet", LOSS_OVERSIZED_PACKETS)
BOUND(UNPACKED_SIZE_MAX, 128 * MIB, AS_BYTES, "One compressed packet, unpacked", LOSS_MALFORMED_PACKETS)
BOUND(UNPACKED_RATIO_MAX, 250, AS_NUMBER, "How many times their size a file's compressed packets unpack to", LOSS_NONE)
BOUND(CPUS_MAX, 64, AS_NUMBER, "CPUs; in a Perfetto trace, the packets of further ones count as malformed",
      LOSS_EVENTS_BEYOND_CPU_LIMIT)
BOUND(BACKLOG_MEMORY_MAX, 16 * MIB, AS_BYTES, "A phone's packets that wait for their turn", LOSS_EVENTS_RELEASED_EARLY)
BOUND(TRACE_WRITERS_MAX, 2048, AS_NUMBER, "Writers in one tracing session", LOSS_SEQUENCES_EVICTED)
BOUND(OPEN_STARTS_MAX, 512, AS_NUMBER, "Frames whose end has not come", LOSS_OPEN_FRAMES_EVICTED)

BOUND_GROUP("Joining frames and causes")
BOUND(JOIN_WINDOW_S, 5, AS_SECONDS,
      "How far apart a frame and its threads or deadline may come, and still be joined; no loss is counted", LOSS_NONE)
BOUND(EXPECTATIONS_MAX, 8192, AS_NUMBER, "Deadlines within that time", LOSS_EXPECTED_FRAMES_EVICTED)
BOUND(WORK_GROUPS_MAX, 4096, AS_NUMBER, "doFrame slices within that time", LOSS_THREAD_FRAMES_EVICTED)
BOUND(WAITING_FRAMES_MAX, 2048, AS_NUMBER, "Frames that wait to be joined", LOSS_FRAMES_JOINED_EARLY)
BOUND(FETCHED_STAGES_MAX, 1024, AS_NUMBER, "Stages kept for their frames; the oldest goes", LOSS_NONE)
BOUND(USUAL_LAYERS_MAX, 64, AS_NUMBER, "Layers whose usual stage times are known; the least recently used goes",
      LOSS_NONE)
BOUND(NAMED_PROCESSES_MAX, 4096, AS_NUMBER, "Processes; the least recently used goes, which counts if it was drawing",
      LOSS_PROCESSES_EVICTED)
BOUND(TRACKED_THREADS_MAX, 8192, AS_NUMBER, "Threads; the least recently used goes, which counts if it was in a slice",
      LOSS_THREADS_EVICTED)
BOUND(WATCHES_MAX, 256, AS_NUMBER, "Threads that may draw, whose time is put down to causes", LOSS_THREADS_EVICTED)
BOUND(FRAME_LAYERS_MAX, 512, AS_NUMBER,
      "Layers; the least recently used goes, which counts if it drew in the last minute", LOSS_LAYERS_EVICTED)
BOUND(OPEN_SLICES_MAX, 8192, AS_NUMBER, "Slices open at once", LOSS_OPEN_SLICES_EVICTED)
BOUND(BINDER_OPEN_CALLS_MAX, 1024, AS_NUMBER, "Binder calls open at once", LOSS_BINDER_CALLS_EVICTED)
BOUND(BLOCK_OPEN_MAX, 2048, AS_NUMBER, "Block requests open at once", LOSS_BLOCK_REQUESTS_EVICTED)

BOUND_GROUP("Live Android capture")
BOUND(TRACE_PACKET_MAX, 4 * MIB, AS_BYTES, "One packet of a live trace", LOSS_OVERSIZED_PACKETS)
BOUND(FRAMESTATS_WINDOWS_MAX, 64, AS_NUMBER, "Windows that framestats follows", LOSS_WINDOWS_FORGOTTEN)
BOUND(HELD_PRESENTS_MAX, 768, AS_NUMBER, "Presents of a layer that wait for a trace to report them",
      LOSS_LATE_FIRST_POLLS)
BOUND(LAYERS_FOLLOWED_MAX, 4, AS_NUMBER, "Layers of an app that `--latency` follows", LOSS_UNFOLLOWED_LAYERS)
BOUND(LOAD_PROCESSES_MAX, 16, AS_NUMBER, "Processes of an app whose load and memory are measured",
      LOSS_UNMEASURED_PROCESSES)
BOUND(STAGE_DUMPS_MAX, 3, AS_NUMBER, "Apps that are asked for their late frames' stages after one read",
      LOSS_STAGES_NOT_FETCHED)
BOUND(STAGE_DUMP_PAUSE_MS, 400, AS_NUMBER, "Milliseconds at least between two such times", LOSS_STAGES_NOT_FETCHED)
BOUND(WANTED_STAGES_MAX, 256, AS_NUMBER, "Late frames that wait for that", LOSS_STAGES_NOT_FETCHED)
BOUND(LOAD_THREADS_MAX, 512, AS_NUMBER, "Threads of an app whose load is measured", LOSS_UNMEASURED_THREADS)
BOUND(REPLAYED_ANSWERS_MAX, 96, AS_NUMBER, "Commands whose last answer is kept while a raw session is read", LOSS_NONE)
BOUND(SHELL_TEXT_MAX, MIB, AS_BYTES, "The output of one poll of a phone's shell", LOSS_CONTEXT_POLLS)
BOUND(ADB_PATIENCE_S, 30, AS_SECONDS, "A phone's silence when it owes an answer", LOSS_CONTEXT_POLLS)
BOUND(LIVE_NOTES_MAX, 8, AS_NUMBER, "Reasons under a phone's `steps_down`", LOSS_STATUS_NOTES)

BOUND_GROUP("iPhones")
BOUND(DTX_MESSAGE_MAX, 16 * MIB, AS_BYTES, "One message of Instruments, and all unfinished ones together",
      LOSS_DTX_BAD_HEADER)
BOUND(DTX_UNFINISHED_MAX, 4, AS_NUMBER, "Unfinished messages of Instruments at once", LOSS_DTX_UNFINISHED_MESSAGE)
BOUND(DTX_ARGUMENTS_MAX, 16, AS_NUMBER, "Arguments of a call from Instruments", LOSS_ARCHIVE_TOO_LARGE)
BOUND(VALUE_DEPTH_MAX, 48, AS_NUMBER, "Levels of an archive, a property list or an XPC message", LOSS_ARCHIVE_TOO_LARGE)
BOUND(ARCHIVE_ARENA_SIZE, 4 * MIB, AS_BYTES, "The objects of one archive; 350 processes take a tenth",
      LOSS_ARCHIVE_TOO_LARGE)
BOUND(ARCHIVE_VALUES_MAX, 1000000, AS_NUMBER, "References to objects in one archive", LOSS_ARCHIVE_TOO_LARGE)
BOUND(ACTIVITY_STACK_MAX, 8192, AS_NUMBER, "Values that the signpost stream keeps; a phone starts afresh past 5,000",
      LOSS_TRACE_TOO_LARGE)
BOUND(ACTIVITY_MEMORY_SIZE, 2 * MIB, AS_BYTES, "Those values together", LOSS_TRACE_TOO_LARGE)
BOUND(ACTIVITY_ITEM_MAX, 16 * KIB, AS_BYTES, "One of those values", LOSS_TRACE_TOO_LARGE)
BOUND(ACTIVITY_TABLES_MAX, 16, AS_NUMBER, "Tables of the signpost stream", LOSS_TRACE_TOO_LARGE)
BOUND(ACTIVITY_COLUMNS_MAX, 32, AS_NUMBER, "Columns of one such table", LOSS_TRACE_TOO_LARGE)
BOUND(SIGNPOST_ARGUMENTS_MAX, 32, AS_NUMBER, "Arguments of a frame signpost", LOSS_SIGNPOSTS_UNKNOWN_LAYOUT)
BOUND(CLOCK_LEAP_MAX_S, 600, AS_SECONDS, "How far a frame may be from the phone's other times",
      LOSS_SIGNPOSTS_OFF_CLOCK)
BOUND(TIMELINE_DISPLAYS_MAX, 4, AS_NUMBER, "Displays of one iPhone", LOSS_DISPLAYS_OVER_LIMIT)
BOUND(FRONT_CHANGES_MAX, 32, AS_NUMBER, "Switches of apps while frames are held back", LOSS_APP_SWITCHES_OVER_LIMIT)
BOUND(FRONT_CUES_MAX, 64, AS_NUMBER, "Changes of an app's state that wait for an iPhone's process list",
      LOSS_APP_SWITCHES_OVER_LIMIT)
BOUND(PROCESS_LIST_WAIT_S, 12, AS_SECONDS, "How long frames wait for that list", LOSS_PROCESS_LIST_LATE)
BOUND(TIMELINE_HELD_MAX, 2048, AS_NUMBER, "Frames that wait for it", LOSS_PROCESS_LIST_LATE)
BOUND(SAMPLED_PROCESSES_MAX, 4096, AS_NUMBER, "Processes of one iPhone whose CPU and memory are known",
      LOSS_PROCESSES_NOT_SAMPLED)
BOUND(WATCHED_APPS_MAX, 32, AS_NUMBER, "Apps that were in front or have just died, on one iPhone",
      LOSS_APPS_NOT_WATCHED)
BOUND(CRASH_REPORT_MAX, MIB, AS_BYTES, "A report of kills for memory", LOSS_CRASH_REPORTS_UNREADABLE)
BOUND(CRASH_REPORTS_MAX, 8192, AS_NUMBER, "Reports on one iPhone; with more, every death is of unknown kind", LOSS_NONE)
BOUND(INSTALLED_APPS_MAX, 2048, AS_NUMBER, "Apps on one iPhone; further ones are not known as games", LOSS_NONE)
BOUND(GPU_FIELDS_MAX, 64, AS_NUMBER, "Raw fields of the GPU's counters", LOSS_GPU_FIELDS_OVER_LIMIT)
BOUND(RECORDING_CHUNK_MAX, 64 * KIB, AS_BYTES, "A chunk of a raw session, a bundle or `jankd-ios record`",
      LOSS_RECORDING_DAMAGED)
BOUND(RECAP_MESSAGES_MAX, 64, AS_NUMBER, "Messages that each segment repeats; the oldest states of apps give way",
      LOSS_NONE)
BOUND(RECAP_SIZE_MAX, 512 * KIB, AS_BYTES, "Those messages together", LOSS_NONE)
BOUND(PLIST_MESSAGE_MAX, 256 * KIB, AS_BYTES, "A property list from usbmuxd or lockdown", LOSS_NONE)
BOUND(PLIST_COPY_MAX, 4 * MIB, AS_BYTES, "A binary one, with shared objects counted at each use", LOSS_NONE)
BOUND(XPC_MESSAGE_MAX, MIB, AS_BYTES, "A tunnel's list of services", LOSS_NONE)
BOUND(STREAM_IN_MAX, 512 * KIB, AS_BYTES,
      "An HTTP/2 frame, a tunnel daemon's answer, or the names of the crash reports", LOSS_NONE)
BOUND(MOUNT_COMMAND_MAX_S, 300, AS_SECONDS, "A run of `[ios] mount_command`", LOSS_NONE)

BOUND_GROUP("Summaries, alerts, runs and reports")
BOUND(LOSS_KINDS_MAX, 32, AS_NUMBER, "Kinds of loss in one list", LOSS_OTHER)
BOUND(FACTS_MAX, 32, AS_NUMBER, "Facts of a phone or a file, and conditions of a run", LOSS_FACTS_NOT_LISTED)
BOUND(SUMMARY_APPS_MAX, 16, AS_NUMBER, "Apps in a summary, of which the last is `(other)`", LOSS_FRAMES_OF_OTHER_APPS)
BOUND(SUMMARY_GAUGES_MAX, 96, AS_NUMBER, "Gauges in a summary", LOSS_GAUGES_OVER_LIMIT)
BOUND(SUMMARY_SIGNATURES_MAX, 16, AS_NUMBER, "Signatures in a summary; those that lost most time are kept",
      LOSS_SIGNATURES_NOT_LISTED)
BOUND(RUN_SIGNATURES_MAX, 64, AS_NUMBER, "The same in a result or a file's report", LOSS_SIGNATURES_NOT_LISTED)
BOUND(ALERT_SIGNATURES_MAX, 8, AS_NUMBER, "The same in an alert", LOSS_SIGNATURES_NOT_LISTED)
BOUND(APPS_WATCHED_MAX, 32, AS_NUMBER, "Apps that the rules follow on one phone", LOSS_APPS_OVER_LIMIT)
BOUND(ALERT_FACTS_MAX, 24, AS_NUMBER, "Facts in an alert", LOSS_ALERT_CONTEXT_OVER_LIMIT)
BOUND(ALERT_GAUGES_MAX, 24, AS_NUMBER, "Gauges in an alert", LOSS_ALERT_CONTEXT_OVER_LIMIT)
BOUND(RUN_STEPS_MAX, 100, AS_NUMBER, "Steps of a run, `(start)` included", LOSS_NONE)
BOUND(RUN_SCREENS_MAX, 32, AS_NUMBER, "Screens with figures of their own in a result", LOSS_SCREENS_NOT_LISTED)
BOUND(RUN_BUDGETS_MAX, 128, AS_NUMBER, "Budgets of a run", LOSS_NONE)
BOUND(RUN_REPEATS_MAX, 50, AS_NUMBER, "Runs of `--repeat`, and of `--warmup`", LOSS_NONE)
BOUND(LISTED_PHONES_MAX, 4096, AS_NUMBER, "Attached phones among which a pattern chooses", LOSS_NONE)
BOUND(RUN_PHONES_MAX, 32, AS_NUMBER, "Phones that one command measures", LOSS_NONE)
BOUND(RUN_TAGS_MAX, 16, AS_NUMBER, "Tags of a run", LOSS_NONE)
BOUND(RUN_DOUBTS_MAX, 16, AS_NUMBER, "Doubts in a result", LOSS_DOUBTS_NOT_LISTED)
BOUND(RUN_GAPS_MAX, 64, AS_NUMBER, "Gaps in a result", LOSS_GAPS_NOT_LISTED)
BOUND(RUN_INCIDENTS_MAX, 64, AS_NUMBER, "Deaths and hangs in a result; the gravest are kept", LOSS_DEATHS_NOT_LISTED)
BOUND(RUN_LATE_MAX, 256, AS_NUMBER,
      "Late frames that a result explains; of more, the worst of each stretch, as the page says", LOSS_NONE)
BOUND(RUN_LAUNCHES_MAX, 64, AS_NUMBER, "Launches that a result lists; further ones still count",
      LOSS_LAUNCHES_NOT_LISTED)
BOUND(RUN_THREADS_FOLLOWED_MAX, 128, AS_NUMBER, "Names of threads whose CPU time a run adds up; the idlest goes",
      LOSS_UNMEASURED_THREADS)
BOUND(MEMORY_APPS_MAX, 16, AS_NUMBER, "Apps whose memory growth a span follows; the oldest is settled as it stands",
      LOSS_NONE)
BOUND(RUN_PROCESSES_MAX, 64, AS_NUMBER, "Apps whose restarts a run follows", LOSS_PROCESSES_NOT_FOLLOWED)
BOUND(RUN_HELD_MAX, 4 * MIB, AS_BYTES, "Records that wait for a mark's tick", LOSS_RECORDS_WITHOUT_TICKS)
BOUND(REORDER_FRAMES_MAX, 2048, AS_NUMBER, "Frames by which one may be out of order in a run or a file",
      LOSS_LATE_PICTURES)
BOUND(REPORT_APPS_MAX, 256, AS_NUMBER, "Apps in a file's report", LOSS_FRAMES_UNDER_OTHER_APPS)
BOUND(REPORT_LAYERS_MAX, 1024, AS_NUMBER, "Layers in a file's report", LOSS_FRAMES_UNDER_NO_LAYER)
BOUND(REPORT_GAUGES_MAX, 256, AS_NUMBER, "Gauges in a file's report", LOSS_GAUGES_OVER_LIMIT)
BOUND(COUNTERS_MAX, 2048, AS_NUMBER, "Counters in a file's report", LOSS_COUNTER_SAMPLES_NOT_LISTED)
BOUND(INTERACTIONS_OPEN_MAX, 128, AS_NUMBER, "Interactions that are open at once", LOSS_INTERACTIONS_EVICTED)
BOUND(INTERACTION_FRAMES_MAX, 8192, AS_NUMBER, "Frames during one interaction", LOSS_INTERACTIONS_TOO_LONG)

BOUND_GROUP("The agent, its store and the broker")
BOUND(RACK_PHONES_MAX, 256, AS_NUMBER, "Phones that a rack remembers; then it forgets the one that was away longest",
      LOSS_PHONES_FORGOTTEN)
BOUND(FOUND_PHONES_MAX, 128, AS_NUMBER, "Attached phones of one platform", LOSS_PHONES_LEFT_OUT)
BOUND(DEVICE_ID_BYTES_MAX, 127, AS_BYTES, "A phone's id", LOSS_DEVICE_IDS_REFUSED)
BOUND(HOLDERS_MAX, 8, AS_NUMBER, "Holds on one phone", LOSS_NONE)
BOUND(HOLD_MAX_S, 24 * 3600, AS_SECONDS, "One hold", LOSS_NONE)
BOUND(OPEN_RUNS_MAX, 64, AS_NUMBER, "Open runs on a rack", LOSS_NONE)
BOUND(RUN_LEASE_MAX_S, 24 * 3600, AS_SECONDS, "The time after which a run expires", LOSS_NONE)
BOUND(BUNDLE_MAX, 128 * MIB, AS_BYTES, "A bundle; a way of capture that takes a quarter of it is cut short", LOSS_NONE)
BOUND(BUNDLE_QUESTIONS_MAX, 96, AS_NUMBER, "Commands that the doctor lists; the bundle holds further ones too",
      LOSS_NONE)
BOUND(CHECKS_MAX, 150, AS_NUMBER, "Checks of a doctor; further ones count as `left_out`, and fail", LOSS_NONE)
BOUND(CONFIG_ENTRIES_MAX, 4096, AS_NUMBER, "Keys that a config sets", LOSS_NONE)
BOUND(CONFIG_EDITS_BYTES_MAX, 12 * KIB, AS_BYTES, "The history within a remote config; the oldest edits go", LOSS_NONE)
BOUND(CONFIG_BYTES_MAX, 30 * KIB, AS_BYTES, "The remote config of the fleet, and that of one rack", LOSS_NONE)
BOUND(OUTBOX_BATCH_MAX, 2 * MIB, AS_BYTES, "Changes that wait in memory while the store fails; summaries may fill half",
      LOSS_CHANGES_DROPPED)
BOUND(MESSAGE_MAX, 128 * KIB, AS_BYTES, "One message", LOSS_SUMMARIES_DROPPED)
BOUND(LOCAL_READERS_MAX, 64, AS_NUMBER, "Commands connected to a jankd without a broker; further ones try again",
      LOSS_NONE)
BOUND(LOCAL_QUEUE_BYTES, 4 * MIB, AS_BYTES, "What waits for each of them; it asks again for the rest", LOSS_NONE)
BOUND(MQTT_WINDOW, 16, AS_NUMBER, "Publishes in flight, unless the broker allows fewer; further ones wait", LOSS_NONE)
BOUND(REQUEST_BYTES_MAX, 32 * KIB, AS_BYTES, "A command or a query", LOSS_COMMANDS_REFUSED)
BOUND(INCOMING_PACKET_MAX, 256 * KIB, AS_BYTES,
      "A message to a rack; the broker withholds a larger one, so no refusal comes", LOSS_NONE)
BOUND(COMMAND_LIFE_MAX_S, 600, AS_SECONDS, "The time until a command expires", LOSS_COMMANDS_REFUSED)
BOUND(LOGGED_COMMANDS_MAX, 1024, AS_NUMBER, "Commands that have not expired", LOSS_COMMANDS_REFUSED)
BOUND(LOGGED_REPLY_BYTES_MAX, MIB, AS_BYTES, "Their replies, which are kept for retries", LOSS_REPLIES_FORGOTTEN)
BOUND(WAITING_QUERIES_MAX, 256, AS_NUMBER, "Queries for stored messages that wait", LOSS_QUERIES_DROPPED)
BOUND(REPLY_BYTES, 32 * KIB, AS_BYTES, "A reply with more than one message; the reader then asks for the rest",
      LOSS_NONE)
BOUND(REPLIES_BYTES_MAX, 256 * KIB, AS_BYTES, "Replies that wait to be sent", LOSS_REPLIES_DROPPED)

BOUND_GROUP("Recordings")
BOUND(SEGMENT_FILES_MAX, 50000, AS_NUMBER, "Segments on disk; the oldest goes, which counts if it was pinned",
      LOSS_PINNED_SEGMENTS_EVICTED)
BOUND(SEGMENT_SIZE_MAX, 32 * MIB, AS_BYTES, "One segment", LOSS_RECORDING_BLOCKS_DROPPED)
BOUND(BLOCK_SIZE_MAX, 5 * MIB, AS_BYTES, "One block of a segment", LOSS_RECORDING_BLOCKS_DROPPED)
BOUND(OPEN_PINS_MAX, 32, AS_NUMBER, "Alerts, runs and records that keep one phone recording at once",
      LOSS_PINS_OVER_LIMIT)
BOUND(PINS_MAX, 10000, AS_NUMBER, "Alerts, runs and records that can be pulled by id; older ones only by time",
      LOSS_NONE)
BOUND(HEAD_PROCESSES_MAX, 2048, AS_NUMBER, "Processes that each segment names again", LOSS_NAMES_NOT_REPEATED)
BOUND(HEAD_THREADS_MAX, 8192, AS_NUMBER, "Threads that each segment names again", LOSS_NAMES_NOT_REPEATED)
BOUND(PLAN_SEGMENTS_MAX, 100000, AS_NUMBER, "Segments in one pull", LOSS_NONE)
BOUND(RECORD_DURATION_MAX_S, 3600, AS_SECONDS, "One `jankctl record`", LOSS_NONE)
BOUND(SESSIONS_LISTED_MAX, 200, AS_NUMBER, "Lines of one rack in `jankctl sessions`; older ones can still be pulled",
      LOSS_NONE)

BOUND_GROUP("jankctl and the bridge")
BOUND(RETAINED_TOPICS_MAX, 20000, AS_NUMBER, "Retained topics that one command reads; use --rack beyond it", LOSS_NONE)
BOUND(RETAINED_BYTES_MAX, 64 * MIB, AS_BYTES, "Their size together", LOSS_NONE)
BOUND(CLIENT_QUEUE_BYTES, 8 * MIB, AS_BYTES,
      "Messages that wait for the output; further summaries and alerts are fetched again", LOSS_NONE)
BOUND(SEQUENCER_TOPICS_MAX, 32768, AS_NUMBER,
      "Topics that are followed, two for each phone; the quietest is forgotten, with a warning", LOSS_NONE)
BOUND(SEQUENCER_HELD_MAX, 512, AS_NUMBER,
      "Messages of one topic behind a missing one; further ones are fetched in their turn", LOSS_NONE)
BOUND(SEQUENCER_HELD_BYTES, 8 * MIB, AS_BYTES, "The same for all topics together", LOSS_NONE)
BOUND(WATCHED_LOST_MAX, 1024, AS_NUMBER,
      "Lost phones that `watch` looks for on other racks; the one lost longest is given up, with a warning", LOSS_NONE)
BOUND(SIDE_RUNS_MAX, 256, AS_NUMBER, "Results on each side of a comparison", LOSS_NONE)
BOUND(FLEET_RACKS_MAX, 1024, AS_NUMBER,
      "Racks of one bridge; further ones are left out, and counted under the limit `racks`", LOSS_NONE)
BOUND(FLEET_PHONES_MAX, 16384, AS_NUMBER,
      "Phones of one bridge; further ones are left out with their alerts, and counted under `phones`", LOSS_NONE)
BOUND(PHONE_APPS_MAX, 8, AS_NUMBER, "Apps in a phone's metrics, of which the last is `(other)`, counted under `apps`",
      LOSS_NONE)
BOUND(BRIDGE_COSTS_MAX, 512, AS_NUMBER,
      "Signatures of one bridge, and versions of apps; further ones are `(other)`, and counted under `costs`",
      LOSS_NONE)
BOUND(BRIDGE_FIRING_MAX, 32768, AS_NUMBER,
      "Firing alerts; further ones are sent but not renewed, and counted under `alerts`", LOSS_NONE)
BOUND(RECEIVERS_MAX, 16, AS_NUMBER, "Receivers of alerts", LOSS_NONE)
BOUND(NOTIFIER_QUEUE_MAX, 10000, AS_NUMBER,
      "Notifications that wait for one receiver; the oldest is dropped, and counted", LOSS_NONE)
BOUND(NOTIFIER_KEPT_S, 7 * 86400, AS_SECONDS, "How long one may wait; a bridge that starts drops older ones", LOSS_NONE)
BOUND(SCRAPES_MAX, 4, AS_NUMBER, "Scrapes that wait or are being read; a further one gets status 503", LOSS_NONE)
BOUND(SCRAPE_CONNECTIONS_MAX, 64, AS_NUMBER, "HTTP connections to a bridge; further ones wait", LOSS_NONE)
BOUND(SCRAPE_BYTES_MAX, 32 * MIB, AS_BYTES, "One scrape, compressed; split the fleet with --shard beyond it", LOSS_NONE)

BOUND_GROUP("History")
BOUND(HISTORY_DAYS_MAX, 400, AS_NUMBER, "Days with data that a rack keeps; then the oldest goes", LOSS_NONE)
BOUND(RUNS_SPARED_MAX, 128, AS_NUMBER, "The latest results, which the quota never takes", LOSS_NONE)
BOUND(APP_SCREENS_MAX, 6, AS_NUMBER, "Screens of one app in a summary; `regression` does not see further ones",
      LOSS_FRAMES_OF_OTHER_SCREENS)
BOUND(RANKED_ROWS_MAX, 4096, AS_NUMBER, "Rows that `top` tells apart; the cheapest become `(other)`", LOSS_NONE)
BOUND(RANKED_MODELS_MAX, 8, AS_NUMBER, "Models that a row of `top` names; it says if there are more", LOSS_NONE)
BOUND(EXAMPLES_SEARCHED_MAX, 20000, AS_NUMBER,
      "The latest signatures of alerts and runs among which `top` finds examples", LOSS_NONE)
BOUND(LISTED_RUNS_MAX, 10000, AS_NUMBER, "Runs that `runs` lists and `trend` reads; the latest are taken", LOSS_NONE)
BOUND(TREND_SERIES_MAX, 1024, AS_NUMBER, "Series of a trend; runs of further ones are named as left out", LOSS_NONE)
BOUND(TREND_BUILDS_MAX, 1000, AS_NUMBER, "Builds of one series; older ones are counted as left out", LOSS_NONE)
BOUND(BASELINE_RUNS_MAX, 20, AS_NUMBER, "The latest runs that make a baseline", LOSS_NONE)
