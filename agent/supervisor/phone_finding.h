/* Runs a platform's finder in the event loop, and gives the phones that it lists their ids. */
#pragma once
#include <systemd/sd-event.h>

#include "agent/config/config.h"
#include "capture/finder.h"
#include "model/status.h"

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

/* "SERIAL@PORT": the id of a phone whose serial is not its alone. */
void identity_with_port(const struct found_phone *phone, char id[DEVICE_ID_MAX]);

/* Whether the serial is missing, or stands in the list for a phone on another port too. */
bool identity_needs_port(const struct phone_list *list, const struct found_phone *phone);

/* Whether the list has a better entry with the same serial and port, as it may for a moment after a reconnect. */
bool identity_is_shadowed(const struct phone_list *list, const struct found_phone *phone);
