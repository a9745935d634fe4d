/* Runs one platform's finder in the event loop. */
#pragma once
#include <systemd/sd-event.h>

#include "agent/config/config.h"

/* Zeroed is closed, and so is one whose platform is switched off. */
struct discovery {
    const struct finder_type *type;
    void *finder;
    sd_event *loop;
    sd_event_source *source;
    int64_t due_ns;
};

MUST_CHECK int discovery_open(struct discovery *discovery, sd_event *loop, const struct finder_type *type,
                              const struct config *config, struct phone_listener listener, struct error *err);
void discovery_close(struct discovery *discovery);

/* Runs a finder of its own until the listener has had a list, for at most 10 s. Gives -ENOTSUP if the platform is off.
 */
MUST_CHECK int discovery_list(const struct finder_type *type, const struct config *config,
                              struct phone_listener listener, struct error *err);

/* Runs the finder if it is due. Returns when to call again; INT64_MAX for never. */
int64_t discovery_tend(struct discovery *discovery, int64_t now_mono_ns);
