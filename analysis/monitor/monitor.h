/* Watches one phone for as long as the agent knows it: records in, summaries and alerts out. It outlives workers and
 * reads no clock. Callbacks run inside the calls below, must not call back in, and may keep no pointer. */
#pragma once
#include "analysis/rules/watched_phone.h"

#define SUMMARY_PERIOD_MIN_NS NS_PER_S
#define SUMMARY_PERIOD_MAX_NS (300 * NS_PER_S)

struct monitor;

/* `id_seed` must be random, as alert ids come from it. NULL when out of memory. */
struct monitor *monitor_new(const char *serial, uint64_t id_seed, struct monitor_settings settings,
                            struct monitor_sink sink, struct host_time now);

/* Emits nothing: firing alerts stay firing, to be restored. Call monitor_end_epoch() first. */
void monitor_free(struct monitor *monitor);

/* Alerts whose rule is now off resolve. */
void monitor_configure(struct monitor *monitor, struct monitor_settings settings, struct host_time now);

/* Takes over an alert that was firing when the agent last ran: it will not fire again, and will resolve once. Call it
 * before any record, also for a phone that is no longer there. */
void monitor_restore(struct monitor *monitor, const struct alert *firing, struct host_time now);

/* An epoch is one unbroken stream. Beginning one ends any that is open, and ending one emits its last, short summary
 * unless nothing came. Between epochs only losses and gaps are kept, for the next summary. */
void monitor_begin_epoch(struct monitor *monitor, uint64_t epoch, struct host_time now);
void monitor_end_epoch(struct monitor *monitor, struct host_time now);

/* Why the stream breaks or is broken: the reason of the gaps that end and begin epochs. */
void monitor_name_break(struct monitor *monitor, enum loss reason);

/* Publishes, in the first summary, the gap that was left when the agent last ran. Call it before any epoch. */
void monitor_restore_gap(struct monitor *monitor, const struct capture_gap *gap);

/* Names must be terminated, enums in range, and times valid or UNKNOWN: check what comes from another process. */
void monitor_take(struct monitor *monitor, const struct record *record, struct host_time now);

/* For losses that the caller sees, such as a worker's crash. */
void monitor_add_loss(struct monitor *monitor, enum loss loss, uint64_t count);

/* Call the first when anything in `link` changes, and the second about once a second. */
void monitor_set_link(struct monitor *monitor, const struct phone_link *link, struct host_time now);
void monitor_pass_time(struct monitor *monitor, struct host_time now);

/* Alerts that fire from now on carry `run`, which is borrowed until the next call, and may be NULL. */
void monitor_set_run(struct monitor *monitor, const struct run_label *run);

/* For `regression`: what the rack's history says of the phone now. */
void monitor_set_version_change(struct monitor *monitor, const struct version_change *change);

/* Resolves all that fires, for a phone that is retired or newly denied. `why` ends the message. */
void monitor_resolve_all(struct monitor *monitor, const char *why, struct host_time now);

/* The live value: over a sliding second of which everything is known. */
struct fps_point monitor_live_fps(const struct monitor *monitor, struct host_time now);
