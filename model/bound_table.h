/* Every bound that a user can reach: BOUND(constant, value, unit, what is bounded, the loss that counts reaching it).
 * LOSS_NONE means that what would pass it is refused with a message. Whoever includes this defines both macros first.
 */

BOUND_GROUP("Reading files")

BOUND_GROUP("Perfetto traces and kernel events")

BOUND_GROUP("Joining frames and causes")

BOUND_GROUP("Live Android capture")

BOUND_GROUP("iPhones")

BOUND_GROUP("Summaries, alerts, runs and reports")
BOUND(LOSS_KINDS_MAX, 32, AS_NUMBER, "Kinds of loss in one list", LOSS_OTHER)

BOUND_GROUP("The agent, its store and the broker")

BOUND_GROUP("Recordings")

BOUND_GROUP("jankctl and the bridge")
