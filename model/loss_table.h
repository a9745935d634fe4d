/* Everything that jankd can lose, refuse or cut: LOSS(constant, name, effect, help). The names are part of the
 * contract, and the order is not. Whoever includes this defines both macros first. */

LOSS_GROUP("The link to a phone")
LOSS(LOSS_OTHER, "other", LOSES_FRAMES,
     "A loss that this version has no name for, or that found no room in a list of 32 kinds.")
LOSS(LOSS_FIRST_CAPTURE, "first_capture", LOSES_FRAMES, "The time before jankd first captured from the phone.")
LOSS(LOSS_AGENT_RESTART, "agent_restart", LOSES_FRAMES, "jankd was stopped and started.")
LOSS(LOSS_RECONNECT, "reconnect", LOSES_FRAMES, "The phone was unplugged, rebooted or otherwise connected anew.")
LOSS(LOSS_RECONFIGURED, "reconfigured", LOSES_FRAMES, "A changed setting needed a new worker.")
LOSS(LOSS_PAUSED, "paused", LOSES_FRAMES, "Capture was paused by config.")
LOSS(LOSS_HELD, "held", LOSES_FRAMES, "The phone was left alone for `jankctl hold`.")
LOSS(LOSS_CAPTURE_FAILED, "capture_failed", LOSES_FRAMES, "The worker gave up, and another was started.")
LOSS(LOSS_WORKER_CRASHED, "worker_crashed", LOSES_FRAMES, "The worker died, which it also does at its memory limit.")
LOSS(LOSS_WORKER_HUNG, "worker_hung", LOSES_FRAMES,
     "The worker was silent for `worker_timeout`, or did not stop in time, and was killed.")
LOSS(LOSS_WORKER_GARBLED, "worker_garbled", LOSES_FRAMES, "The worker sent an invalid message, and was killed.")
LOSS(LOSS_CAPTURE_STALLED, "capture_stalled", LOSES_FRAMES, "The phone confirmed no frames for 8 s of a run.")
LOSS(LOSS_UNCONFIRMED_END, "unconfirmed_end", LOSES_FRAMES,
     "The phone never confirmed that it had sent a run's last frames.")
LOSS(LOSS_CLOCK_JUMPS, "clock_jumps", LOSES_FRAMES,
     "The phone's clock jumped ahead by 10 minutes or 120 periods, or back by 5 s.")
LOSS(LOSS_FRAMES_BETWEEN_EPOCHS, "frames_between_epochs", LOSES_FRAMES, "Frames that came while no stream was open.")
LOSS(LOSS_OUT_OF_MEMORY, "out_of_memory", LOSES_FRAMES, "Something was left out because memory ran out.")

LOSS_GROUP("Live Android capture")
LOSS(LOSS_CAPTURE_FAILURES, "capture_failures", LOSES_FRAMES,
     "A capture method failed; frames are missing until the next one started.")
LOSS(LOSS_RUNG_CHANGES, "rung_changes", LOSES_FRAMES, "A capture method was left for a better one.")
LOSS(LOSS_SESSION_GAPS, "session_gaps", LOSES_FRAMES, "Two runs of `perfetto` did not overlap.")
LOSS(LOSS_RENEWAL_GAPS, "renewal_gaps", LOSES_FRAMES,
     "A new tracing session did not reach back to the last one's end, as when its buffer overflowed at once.")
LOSS(LOSS_POLL_GAPS, "poll_gaps", LOSES_FRAMES, "A dump had turned over between two polls.")
LOSS(LOSS_VANISHED_LAYERS, "vanished_layers", LOSES_FRAMES, "A polled window or layer went away while it was drawing.")
LOSS(LOSS_LATE_FIRST_POLLS, "late_first_polls", LOSES_FRAMES, "A dump was already full when it was first polled.")
LOSS(LOSS_BLIND_POLLS, "blind_polls", LOSES_FRAMES, "Nothing showed what the app in front drew for over 1 s.")
LOSS(LOSS_ENDED_APPS, "ended_apps", LOSES_DETAIL,
     "A polled app's process ended while it drew, and took its last frames, of at most 1 s, with it.")
LOSS(LOSS_UNJUDGED_SILENCES, "unjudged_silences", LOSES_FRAMES,
     "Times that a game showed nothing for over 700 ms, and the phone was not asked in time whether it had paused.")
LOSS(LOSS_STAGES_NOT_FETCHED, "stages_not_fetched", LOSES_DETAIL,
     "Late frames without a stage: their app gave no framestats row for them, or was not asked in time.")
LOSS(LOSS_MISSES_DURING_DUMPS, "misses_during_dumps", LOSES_DETAIL,
     "Late frames that jankd's own framestats dump may have held up. No stage is blamed for them.")
LOSS(LOSS_UNTIMED_ANIMATIONS, "untimed_animations", LOSES_FRAMES,
     "For 0.5 s or more a window drew only flagged rows, as it does for a spinner.")
LOSS(LOSS_UNDRAINED_CAPTURES, "undrained_captures", LOSES_FRAMES,
     "The phone did not hand over its last data at a stop.")
LOSS(LOSS_UNFOLLOWED_LAYERS, "unfollowed_layers", LOSES_FRAMES,
     "Layers of an app beyond those that `--latency` follows.")
LOSS(LOSS_OVERLOADS, "overloads", LOSES_DETAIL, "The host could not keep up with `deep`, and went to `light`.")
LOSS(LOSS_UNMEASURED_PROCESSES, "unmeasured_processes", LOSES_DETAIL,
     "Processes of an app whose CPU time and memory were left out.")
LOSS(LOSS_UNMEASURED_THREADS, "unmeasured_threads", LOSES_DETAIL,
     "Threads of an app that were left out of its CPU load.")
LOSS(LOSS_CONTEXT_POLLS, "context_polls", LOSES_DETAIL,
     "Commands for facts and gauges that failed, wrote too much or took too long.")
LOSS(LOSS_STATUS_NOTES, "status_notes", LOSES_DETAIL, "Notes on a phone's capture that found no room in its state.")

LOSS_GROUP("Perfetto traces")
LOSS(LOSS_TRUNCATED_BYTES, "truncated_bytes", LOSES_FRAMES, "Bytes of a last packet that the file cuts short.")
LOSS(LOSS_DAMAGED_BYTES, "damaged_bytes", LOSES_FRAMES, "Bytes between packets that are no packet.")
LOSS(LOSS_OVERSIZED_PACKETS, "oversized_packets", LOSES_FRAMES, "Packets that are too large to read.")
LOSS(LOSS_MALFORMED_PACKETS, "malformed_packets", LOSES_FRAMES, "Packets that cannot be read.")
LOSS(LOSS_MALFORMED_FRAMES, "malformed_frames", LOSES_FRAMES, "Frame events that cannot be read.")
LOSS(LOSS_FRAME_PACKETS_DROPPED, "frame_packets_dropped", LOSES_FRAMES,
     "The tracing service dropped packets that held frames.")
LOSS(LOSS_TRACE_CHUNKS_DISCARDED, "trace_chunks_discarded", LOSES_FRAMES, "The tracing service discarded chunks.")
LOSS(LOSS_TRACE_WRITER_LOSSES, "trace_writer_losses", LOSES_FRAMES, "A writer on the phone dropped packets.")
LOSS(LOSS_PACKETS_WITHOUT_ROOM, "packets_without_room", LOSES_FRAMES,
     "Packets that found no room to wait for their turn.")
LOSS(LOSS_SEQUENCES_EVICTED, "sequences_evicted", LOSES_FRAMES, "Writers that were forgotten to make room.")
LOSS(LOSS_OPEN_FRAMES_EVICTED, "open_frames_evicted", LOSES_FRAMES, "Frames whose end was no longer waited for.")
LOSS(LOSS_RECORDING_GAPS, "recording_gaps", LOSES_FRAMES, "Holes in a pulled session.")
LOSS(LOSS_OVERLAPPING_FRAMES, "overlapping_frames", LOSES_FRAMES,
     "Frames of a trace that was joined to another, whose clock had already passed them. Analyse each alone.")
LOSS(LOSS_OVERLAPPING_EVENTS, "overlapping_events", LOSES_FRAMES,
     "The same for kernel events, where slices are the only source of frames.")
LOSS(LOSS_PACKETS_NOT_RECORDED, "packets_not_recorded", LOSES_FRAMES,
     "Packets that were analysed live but left out of the recording.")
LOSS(LOSS_NAMES_NOT_REPEATED, "names_not_repeated", LOSES_FRAMES,
     "Names of processes and threads that a segment of a recording does not repeat.")
LOSS(LOSS_PACKET_GAPS, "packet_gaps", LOSES_DETAIL,
     "A writer's packets were dropped. If they held frames, there is also a gap.")
LOSS(LOSS_TRACE_CHUNKS_OVERWRITTEN, "trace_chunks_overwritten", LOSES_DETAIL,
     "The tracing service's buffer overflowed. If that cost frames, there is also a gap.")
LOSS(LOSS_FRAME_ENDS_WITHOUT_START, "frame_ends_without_start", LOSES_DETAIL,
     "Ends of frames that began before the trace.")
LOSS(LOSS_EVENTS_RELEASED_EARLY, "events_released_early", LOSES_DETAIL,
     "Live events that could not wait to be put in order.")

LOSS_GROUP("Kernel events")
LOSS(LOSS_SLICE_GAPS, "slice_gaps", LOSES_FRAMES,
     "Kernel events were lost while slices were the only source of frames.")
LOSS(LOSS_TIME_WENT_BACK, "time_went_back", LOSES_FRAMES, "The time of a text trace stepped back by over 100 ms.")
LOSS(LOSS_EVENTS_OUT_OF_ORDER, "events_out_of_order", LOSES_FRAMES,
     "Events up to 100 ms early, which were moved to the time of the one before.")
LOSS(LOSS_KERNEL_BUFFER_OVERRUNS, "kernel_buffer_overruns", LOSES_DETAIL, "Places where the kernel lost events.")
LOSS(LOSS_KERNEL_EVENTS_LOST, "kernel_events_lost", LOSES_DETAIL, "Events that the kernel says it lost.")
LOSS(LOSS_KERNEL_EVENTS_OVERWRITTEN, "kernel_events_overwritten", LOSES_DETAIL,
     "Events from before the trace's start that a full buffer dropped.")
LOSS(LOSS_MALFORMED_KERNEL_EVENTS, "malformed_kernel_events", LOSES_DETAIL, "Kernel events that cannot be read.")
LOSS(LOSS_MARKERS_BESIDE_A_GAP, "markers_beside_a_gap", LOSES_DETAIL,
     "Slice markers that were not paired, since a CPU was silent meanwhile.")
LOSS(LOSS_EVENTS_BEYOND_CPU_LIMIT, "events_beyond_cpu_limit", LOSES_DETAIL,
     "Events of CPUs beyond those that are followed.")

LOSS_GROUP("Files, dumps and tables")
LOSS(LOSS_WRAPPING_CUT, "wrapping_cut", LOSES_FRAMES, "A compressed file or an archive ends early.")
LOSS(LOSS_WRAPPING_DAMAGED, "wrapping_damaged", LOSES_FRAMES, "A compressed file or an archive is corrupt.")
LOSS(LOSS_FILE_CUT, "file_cut", LOSES_FRAMES, "An HTML or JSON file ends inside its trace.")
LOSS(LOSS_UNREADABLE_LINES, "unreadable_lines", LOSES_FRAMES, "Lines or rows that cannot be read.")
LOSS(LOSS_WINDOWS_FORGOTTEN, "windows_forgotten", LOSES_FRAMES,
     "Windows of a `framestats` dump that were forgotten to make room.")
LOSS(LOSS_FRAMES_WITHOUT_END, "frames_without_end", LOSES_FRAMES, "`framestats` rows that never completed.")
LOSS(LOSS_PRESENTS_WITHOUT_TIME, "presents_without_time", LOSES_FRAMES,
     "Rows of `--latency` whose fence never signalled.")
LOSS(LOSS_ROWS_WITH_UNKNOWN_FLAGS, "rows_with_unknown_flags", LOSES_FRAMES,
     "`framestats` rows with a flag that jankd does not know.")
LOSS(LOSS_ROWS_WITHOUT_TIME, "rows_without_time", LOSES_FRAMES, "Table rows of 0, -1 or a value out of range.")
LOSS(LOSS_ROWS_MISSING, "rows_missing", LOSES_FRAMES,
     "Places where a table's clock jumps further than its frame times.")
LOSS(LOSS_ROWS_OUT_OF_ORDER, "rows_out_of_order", LOSES_FRAMES, "Rows older than those before them.")

LOSS_GROUP("iPhones")
LOSS(LOSS_FRAME_CHAIN_BROKEN, "frame_chain_broken", LOSES_FRAMES, "A frame does not follow the last one that came.")
LOSS(LOSS_FRAMES_OUT_OF_ORDER, "frames_out_of_order", LOSES_FRAMES, "Frames from before the last one.")
LOSS(LOSS_DISPLAYS_OVER_LIMIT, "displays_over_limit", LOSES_FRAMES,
     "Frames of displays beyond those that are followed.")
LOSS(LOSS_SIGNPOSTS_UNKNOWN_LAYOUT, "signposts_unknown_layout", LOSES_FRAMES,
     "Frame signposts without the arguments that give their present time.")
LOSS(LOSS_SIGNPOSTS_LOST_ON_PHONE, "signposts_lost_on_phone", LOSES_FRAMES, "Records that the phone says it dropped.")
LOSS(LOSS_SIGNPOSTS_REFUSED, "signposts_refused", LOSES_FRAMES, "The phone says that it will not log.")
LOSS(LOSS_SIGNPOSTS_OFF_CLOCK, "signposts_off_clock", LOSES_FRAMES,
     "Frames over 10 minutes from the phone's other times.")
LOSS(LOSS_SIGNPOSTS_WITHOUT_TIMEBASE, "signposts_without_timebase", LOSES_FRAMES,
     "Frames that came while the rate of the phone's clock was unknown.")
LOSS(LOSS_TRACE_UNKNOWN_OPCODE, "trace_unknown_opcode", LOSES_FRAMES,
     "The signpost stream holds an instruction that jankd does not know.")
LOSS(LOSS_TRACE_INCONSISTENT, "trace_inconsistent", LOSES_FRAMES, "The signpost stream contradicts itself.")
LOSS(LOSS_TRACE_WITHOUT_TABLES, "trace_without_tables", LOSES_FRAMES,
     "The signpost stream has rows of a table that it never defined.")
LOSS(LOSS_TRACE_TOO_LARGE, "trace_too_large", LOSES_FRAMES,
     "The signpost stream needs more values or memory than it may have.")
LOSS(LOSS_DTX_BAD_HEADER, "dtx_bad_header", LOSES_FRAMES,
     "Damaged framing of Instruments' messages. Reading goes on at the next header.")
LOSS(LOSS_DTX_BAD_LENGTH, "dtx_bad_length", LOSES_FRAMES,
     "A message of Instruments is too large, or its lengths disagree.")
LOSS(LOSS_DTX_BAD_COMPRESSION, "dtx_bad_compression", LOSES_FRAMES, "A message of Instruments cannot be unpacked.")
LOSS(LOSS_DTX_UNFINISHED_MESSAGE, "dtx_unfinished_message", LOSES_FRAMES, "A message of Instruments lacks fragments.")
LOSS(LOSS_DTX_STRAY_FRAGMENT, "dtx_stray_fragment", LOSES_FRAMES, "A fragment belongs to no message.")
LOSS(LOSS_DTX_CUT_SHORT, "dtx_cut_short", LOSES_FRAMES, "The stream ends within a message.")
LOSS(LOSS_RECORDING_DAMAGED, "recording_damaged", LOSES_FRAMES, "A file of a phone's raw bytes is cut or damaged.")
LOSS(LOSS_ARCHIVE_DAMAGED, "archive_damaged", LOSES_FRAMES, "An archived object is damaged, or holds a cycle.")
LOSS(LOSS_ARCHIVE_TOO_LARGE, "archive_too_large", LOSES_FRAMES, "An archived object is too deep or too large.")
LOSS(LOSS_APP_SWITCHES_OVER_LIMIT, "app_switches_over_limit", LOSES_FRAMES,
     "Changes of the app in front that found no room while frames were held back.")
LOSS(LOSS_PROCESS_LIST_LATE, "process_list_late", LOSES_FRAMES,
     "Frames went out before an iPhone had told which app was in front, and may count for the wrong one.")
LOSS(LOSS_PROCESSES_NOT_SAMPLED, "processes_not_sampled", LOSES_DETAIL,
     "Processes whose last sample found no room. Their CPU and memory are missing until they change.")
LOSS(LOSS_HANG_SIGNPOSTS_UNREADABLE, "hang_signposts_unreadable", LOSES_FRAMES,
     "Signposts of a hang whose layout or time cannot be read.")
LOSS(LOSS_CRASH_REPORTS_UNREADABLE, "crash_reports_unreadable", LOSES_DETAIL,
     "Reports that are damaged or of an unknown type. A death that they may be about stays of unknown kind.")
LOSS(LOSS_APPS_NOT_WATCHED, "apps_not_watched", LOSES_DETAIL,
     "Apps that left the front so long ago that their death would go unnoticed.")
LOSS(LOSS_PHONE_CLOCK_STEPS, "phone_clock_steps", LOSES_FRAMES,
     "The phone's clock jumped, and was tied to its frames anew.")
LOSS(LOSS_DTX_UNKNOWN_MESSAGE, "dtx_unknown_message", LOSES_DETAIL,
     "Messages of a class or a service that jankd does not read.")
LOSS(LOSS_GAUGE_SAMPLES_UNUSABLE, "gauge_samples_unusable", LOSES_DETAIL, "Samples without a new time stamp.")
LOSS(LOSS_GPU_MESSAGES_NOT_DECODABLE, "gpu_messages_not_decodable", LOSES_DETAIL,
     "Messages of GPU counters that cannot be read.")
LOSS(LOSS_GPU_FIELDS_OVER_LIMIT, "gpu_fields_over_limit", LOSES_DETAIL, "GPU counters beyond those that are followed.")

LOSS_GROUP("Joining frames and causes")
LOSS(LOSS_EXPECTED_FRAMES_EVICTED, "expected_frames_evicted", LOSES_FRAMES,
     "Deadlines that were forgotten before their frame came.")
LOSS(LOSS_OPEN_SLICES_EVICTED, "open_slices_evicted", LOSES_FRAMES, "Slices that were forgotten before they ended.")
LOSS(LOSS_FRAMES_JOINED_EARLY, "frames_joined_early", LOSES_DETAIL, "Frames that could not wait for their cause.")
LOSS(LOSS_THREAD_FRAMES_EVICTED, "thread_frames_evicted", LOSES_DETAIL,
     "doFrames that were forgotten before their frame came.")
LOSS(LOSS_LAYERS_EVICTED, "layers_evicted", LOSES_DETAIL, "Layers in use that were forgotten to make room.")
LOSS(LOSS_PROCESSES_EVICTED, "processes_evicted", LOSES_DETAIL, "Processes in use that were forgotten to make room.")
LOSS(LOSS_THREADS_EVICTED, "threads_evicted", LOSES_DETAIL, "Threads in use that were forgotten to make room.")
LOSS(LOSS_BINDER_CALLS_EVICTED, "binder_calls_evicted", LOSES_DETAIL,
     "Binder calls that were forgotten before their reply.")
LOSS(LOSS_BLOCK_REQUESTS_EVICTED, "block_requests_evicted", LOSES_DETAIL,
     "Disk requests that were forgotten before they completed.")
LOSS(LOSS_NAMES_CUT, "names_cut", LOSES_DETAIL, "Names that were too long.")

LOSS_GROUP("Summaries, alerts, runs and reports")
LOSS(LOSS_FRAMES_OFF_CLOCK, "frames_off_clock", LOSES_FRAMES,
     "Frames 10 minutes ahead of the phone's clock. They count, but in no FPS.")
LOSS(LOSS_FRAMES_IN_DROPPED_SUMMARIES, "frames_in_dropped_summaries", LOSES_FRAMES,
     "The frames of the phone's `summaries_dropped`, which are in no total.")
LOSS(LOSS_LATE_PICTURES, "late_pictures", LOSES_FRAMES,
     "Frames that came after their second was final. They count, but in no FPS.")
LOSS(LOSS_RECORDS_WITHOUT_TICKS, "records_without_ticks", LOSES_FRAMES,
     "Records that found no room while a run's mark waited for the phone's clock.")
LOSS(LOSS_APPS_OVER_LIMIT, "apps_over_limit", LOSES_DETAIL,
     "An app's alert windows made room for another's while it was still drawing.")
LOSS(LOSS_APPS_OUT_OF_MEMORY, "apps_out_of_memory", LOSES_DETAIL, "An app was not watched because memory ran out.")
LOSS(LOSS_ALERTS_OUT_OF_MEMORY, "alerts_out_of_memory", LOSES_DETAIL, "An alert was not raised because memory ran out.")
LOSS(LOSS_ALERT_CONTEXT_OVER_LIMIT, "alert_context_over_limit", LOSES_DETAIL,
     "Facts and gauges that found no room in alerts.")
LOSS(LOSS_FRAMES_OF_OTHER_APPS, "frames_of_other_apps", LOSES_DETAIL, "Frames that a summary counts under `(other)`.")
LOSS(LOSS_SIGNATURES_NOT_LISTED, "signatures_not_listed", LOSES_DETAIL,
     "Missed frames whose signature found no room in a list. They count in every figure.")
LOSS(LOSS_FRAMES_OF_OTHER_SCREENS, "frames_of_other_screens", LOSES_DETAIL,
     "Frames that a summary counts for their app, but for none of its screens.")
LOSS(LOSS_FRAMES_OF_UNNAMED_APPS, "frames_of_unnamed_apps", LOSES_DETAIL,
     "Frames of no known app, which a run of one app leaves out.")
LOSS(LOSS_FRAMES_UNDER_OTHER_APPS, "frames_under_other_apps", LOSES_DETAIL,
     "Frames that a report counts under `(other)`.")
LOSS(LOSS_FRAMES_UNDER_NO_LAYER, "frames_under_no_layer", LOSES_DETAIL,
     "Frames that a report counts for their app, but for no layer.")
LOSS(LOSS_GAUGES_OVER_LIMIT, "gauges_over_limit", LOSES_DETAIL, "Samples of gauges that found no room.")
LOSS(LOSS_GAUGES_NOT_A_NUMBER, "gauges_not_a_number", LOSES_DETAIL, "Samples of gauges that are no number.")
LOSS(LOSS_COUNTER_SAMPLES_NOT_LISTED, "counter_samples_not_listed", LOSES_DETAIL,
     "Samples of counters that a report does not list.")
LOSS(LOSS_INTERACTIONS_TOO_LONG, "interactions_too_long", LOSES_DETAIL,
     "Interactions with more frames than are kept for one.")
LOSS(LOSS_INTERACTIONS_EVICTED, "interactions_evicted", LOSES_DETAIL,
     "Interactions that were forgotten before they ended.")
LOSS(LOSS_FACTS_NOT_LISTED, "facts_not_listed", LOSES_DETAIL, "Facts that a report does not list.")
LOSS(LOSS_CONDITIONS_NOT_LISTED, "conditions_not_listed", LOSES_DETAIL, "Conditions that a result does not list.")
LOSS(LOSS_DOUBTS_NOT_LISTED, "doubts_not_listed", LOSES_DETAIL, "Doubts that a result does not list.")
LOSS(LOSS_SCREENS_NOT_LISTED, "screens_not_listed", LOSES_DETAIL, "Frames of screens that a result does not list.")
LOSS(LOSS_GAPS_NOT_LISTED, "gaps_not_listed", LOSES_DETAIL, "Gaps that a result does not list.")
LOSS(LOSS_DEATHS_NOT_LISTED, "deaths_not_listed", LOSES_DETAIL, "Deaths and hangs that a result does not list.")
LOSS(LOSS_LAUNCHES_NOT_LISTED, "launches_not_listed", LOSES_DETAIL, "Launches that a result does not list.")
LOSS(LOSS_PROCESSES_NOT_FOLLOWED, "processes_not_followed", LOSES_DETAIL,
     "Apps whose restarts a run no longer follows.")
LOSS(LOSS_ENTRIES_NOT_READ, "entries_not_read", LOSES_FRAMES,
     "Entries of a result file beyond what this version holds.")

LOSS_GROUP("The rack's store and broker")
LOSS(LOSS_SUMMARIES_DROPPED, "summaries_dropped", LOSES_ON_RACK,
     "Unsent summaries that were deleted for the quota, or found no room while the disk failed. The next summary "
     "of their phone counts them too.")
LOSS(LOSS_ALERTS_DROPPED, "alerts_dropped", LOSES_ON_RACK,
     "Unsent alerts that were deleted for the quota, or found no room while the disk failed.")
LOSS(LOSS_CHANGES_DROPPED, "changes_dropped", LOSES_ON_RACK,
     "Other changes to the store that found no room while the disk failed.")
LOSS(LOSS_MESSAGES_DAMAGED, "messages_damaged", LOSES_ON_RACK, "Stored messages that failed their checksum.")
LOSS(LOSS_READS_FAILED, "reads_failed", LOSES_ON_RACK, "Reads of the store that failed.")
LOSS(LOSS_STORES_SET_ASIDE, "stores_set_aside", LOSES_ON_RACK,
     "Corrupt stores that were renamed, and replaced by what could be read of them.")
LOSS(LOSS_PAGES_DAMAGED, "pages_damaged", LOSES_ON_RACK,
     "Pages of 1 KiB in the tables of a corrupt store or history that could not be read.")
LOSS(LOSS_STORES_PUT_BACK, "stores_put_back", LOSES_ON_RACK,
     "The state folder was deleted or replaced. The store and the history were kept whole, but not the recordings.")
LOSS(LOSS_HISTORY_DAYS_EVICTED, "history_days_evicted", LOSES_ON_RACK, "Days of history that its quota took.")
LOSS(LOSS_HISTORY_SET_ASIDE, "history_set_aside", LOSES_ON_RACK,
     "The history was corrupt. What could be read of it was copied into a new one.")
LOSS(LOSS_SUMMARIES_NOT_IN_HISTORY, "summaries_not_in_history", LOSES_ON_RACK,
     "Summaries that were gone or damaged before the history had added them.")
LOSS(LOSS_RUNS_NOT_IN_HISTORY, "runs_not_in_history", LOSES_ON_RACK,
     "Results of runs that the history still refused when jankd stopped, or when a new run needed their place.")
LOSS(LOSS_UNSENT_SALVAGED, "unsent_salvaged", LOSES_ON_RACK, "Unsent messages that were copied from a corrupt store.")
LOSS(LOSS_UNSENT_SET_ASIDE, "unsent_set_aside", LOSES_ON_RACK,
     "Unsent messages that could not be copied from a corrupt store.")
LOSS(LOSS_SENT_SET_ASIDE, "sent_set_aside", LOSES_ON_RACK,
     "Sent messages that could not be copied from a corrupt store. No reader can fetch them again.")
LOSS(LOSS_PUBLISHES_REFUSED, "publishes_refused", LOSES_ON_RACK,
     "Messages that the broker refused. They are kept and tried again.")
LOSS(LOSS_NAME_CONFLICTS, "name_conflicts", LOSES_ON_RACK, "Another agent was seen under this rack's name.")
LOSS(LOSS_QUERIES_MALFORMED, "queries_malformed", LOSES_ON_RACK, "Queries that cannot be read.")
LOSS(LOSS_QUERIES_DROPPED, "queries_dropped", LOSES_ON_RACK, "Queries that found no room to wait.")
LOSS(LOSS_COMMANDS_REFUSED, "commands_refused", LOSES_ON_RACK, "Commands that were malformed, retained or expired.")
LOSS(LOSS_REPLIES_DROPPED, "replies_dropped", LOSES_ON_RACK, "Replies that found no room to wait.")
LOSS(LOSS_REPLIES_FORGOTTEN, "replies_forgotten", LOSES_ON_RACK, "Replies that were no longer kept for a retry.")
LOSS(LOSS_DEVICES_OVER_LIMIT, "devices_over_limit", LOSES_ON_RACK,
     "Phones whose retained state was removed to make room.")
LOSS(LOSS_DEVICE_IDS_REFUSED, "device_ids_refused", LOSES_ON_RACK, "Serials that are too long, or no clean text.")
LOSS(LOSS_PHONES_LEFT_OUT, "phones_left_out", LOSES_ON_RACK, "Phones beyond those that a rack captures from.")
LOSS(LOSS_PHONES_FORGOTTEN, "phones_forgotten", LOSES_ON_RACK, "Absent phones that were forgotten to make room.")
LOSS(LOSS_LABELS_LEFT_OUT, "labels_left_out", LOSES_ON_RACK, "Labels of a rack that a reader has no room for.")

LOSS_GROUP("The rack's recordings")
LOSS(LOSS_SEGMENTS_NOT_WRITTEN, "segments_not_written", LOSES_ON_RACK,
     "Segments that were wanted while the disk was full or failed.")
LOSS(LOSS_SEGMENTS_OVER_DAILY_WRITES, "segments_over_daily_writes", LOSES_ON_RACK,
     "Segments that an alert wanted beyond `daily_writes`.")
LOSS(LOSS_PINNED_SEGMENTS_EVICTED, "pinned_segments_evicted", LOSES_ON_RACK,
     "Segments of an alert or a run that were deleted to make room.")
LOSS(LOSS_SEGMENTS_UNREADABLE, "segments_unreadable", LOSES_ON_RACK,
     "Segments that were deleted at a start, as not even their label was whole.")
LOSS(LOSS_RECORDING_BLOCKS_DROPPED, "recording_blocks_dropped", LOSES_ON_RACK,
     "Blocks that were too large for a segment.")
LOSS(LOSS_PINS_OVER_LIMIT, "pins_over_limit", LOSES_ON_RACK,
     "Alerts and runs whose stretch of recording could not be marked to be kept.")
LOSS(LOSS_RECORDING_INDEX_FAILURES, "recording_index_failures", LOSES_ON_RACK,
     "The recordings' index failed, and was opened again.")
LOSS(LOSS_RECORDING_INDEXES_SET_ASIDE, "recording_indexes_set_aside", LOSES_ON_RACK,
     "Corrupt indexes that were renamed and made again.")
