/* One worker process, from its start to its end: its link, its limits, and the watch for hangs. */
#pragma once
#include <systemd/sd-event.h>

#include "agent/config/rack_config.h"
#include "agent/worker/link.h"

/* A worker that is asked to stop is killed after this long. */
#define PROCESS_STOP_NS (LIVE_DRAIN_NS + 300 * NS_PER_MS)

enum process_end {
    PROCESS_STOPPED, /* As asked, with all its records delivered. */
    PROCESS_FAILED,  /* Its capture gave up, and said why. */
    PROCESS_CRASHED,
    PROCESS_HUNG,
    PROCESS_GARBLED, /* It sent a message that is not valid. */
};

struct process_listener {
    /* Records, a piece of recording, a status or the end of an epoch; all checked. */
    void (*take)(void *context, const struct link_report *report);

    /* The last call. The process has been freed. */
    void (*ended)(void *context, enum process_end end, const char *reason);
    void *context;
};

struct process_plan {
    const char *program;
    struct link_order order; /* LINK_START. */
    int64_t memory_bytes;    /* UNKNOWN for no limit. */
    int64_t timeout_ns;      /* A worker that is silent for this long is hung. */
    struct process_listener listener;
};

/* All but `program` and `listener`, for a worker that traces lightly and records nothing. */
void process_plan_init(struct process_plan *plan, const struct config *config, size_t platform,
                       struct config_subject subject, const struct found_phone *found);

struct process;

/* Blocks SIGCHLD, and undoes its being ignored by inheritance. Else no worker's end would be seen. */
void process_take_child_signal(void);

/* SIGCHLD must be blocked. */
MUST_CHECK int process_start(sd_event *loop, const struct process_plan *plan, struct process **started,
                             struct error *err);

/* Kills it, and calls the listener no more. Accepts NULL. */
void process_free(struct process *process);

void process_steer(struct process *process, enum live_profile profile, bool records, bool is_in_run);
pid_t process_id(const struct process *process);
void process_stop(struct process *process, int64_t now_mono_ns);

/* Kills a worker that is overdue. Returns when to call again; INT64_MAX for never. */
int64_t process_tend(struct process *process, int64_t now_mono_ns);

/* The path of worker `name`: beside this program in a build tree, else where it was installed relative to it. */
MUST_CHECK int process_find_program(const char *name, char path[PATH_MAX], struct error *err);
