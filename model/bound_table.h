/* Every bound that a user can reach: BOUND(constant, value, unit, what is bounded, the loss that counts reaching it).
 * LOSS_NONE means that what would pass it is refused with a message. Whoever includes this defines both macros first.
 */

BOUND_GROUP("Reading files")

BOUND_GROUP("Perfetto traces and kernel events")

BOUND_GROUP("Joining frames and causes")

BOUND_GROUP("Live Android capture")
BOUND(TRACE_PACKET_MAX, 4 * MIB, AS_BYTES, "One packet of a live trace", LOSS_OVERSIZED_PACKETS)
BOUND(FRAMESTATS_WINDOWS_MAX, 64, AS_NUMBER, "Windows that framestats follows", LOSS_WINDOWS_FORGOTTEN)
BOUND(LAYERS_FOLLOWED_MAX, 4, AS_NUMBER, "Layers of an app that `--latency` follows", LOSS_UNFOLLOWED_LAYERS)
BOUND(LOAD_THREADS_MAX, 512, AS_NUMBER, "Threads of an app whose load is measured", LOSS_UNMEASURED_THREADS)
BOUND(SHELL_TEXT_MAX, MIB, AS_BYTES, "The output of one poll of a phone's shell", LOSS_CONTEXT_POLLS)
BOUND(ADB_PATIENCE_S, 30, AS_SECONDS, "A phone's silence when it owes an answer", LOSS_CONTEXT_POLLS)
BOUND(LIVE_NOTES_MAX, 8, AS_NUMBER, "Reasons under a phone's `steps_down`", LOSS_STATUS_NOTES)

BOUND_GROUP("iPhones")

BOUND_GROUP("Summaries, alerts, runs and reports")
BOUND(LOSS_KINDS_MAX, 32, AS_NUMBER, "Kinds of loss in one list", LOSS_OTHER)

BOUND_GROUP("The agent, its store and the broker")

BOUND_GROUP("Recordings")

BOUND_GROUP("jankctl and the bridge")
