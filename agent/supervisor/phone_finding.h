/* Runs a platform's finder in the event loop, and gives the phones that it lists their ids. */
#pragma once
#include <systemd/sd-event.h>

#include "agent/config/rack_config.h"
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

/* Runs the finder if it is due. Returns when to call again; INT64_MAX for never. */
int64_t discovery_tend(struct discovery *discovery, int64_t now_mono_ns);

/* "SERIAL@PORT": the id of a phone whose serial is not its alone. */
void identity_with_port(const struct found_phone *phone, char id[DEVICE_ID_MAX]);

/* Whether the serial is missing, or stands in the list for a phone on another port too. */
bool identity_needs_port(const struct phone_list *list, const struct found_phone *phone);

/* Whether the list has a better entry with the same serial and port, as it may for a moment after a reconnect. */
bool identity_is_shadowed(const struct phone_list *list, const struct found_phone *phone);

/* The phones of one platform, each once and under its id. Large: keep it off the stack. */
struct phone_listing {
    struct phone_problem problem;
    size_t count;
    struct listed_phone {
        char id[DEVICE_ID_MAX];
        struct found_phone found;
    } phones[FOUND_PHONES_MAX];
    bool is_done;
};

/* For commands: runs a finder of its own for at most 10 s. False if the config switches the platform off. */
bool discovery_list(size_t platform, const struct config *config, struct phone_listing *listing);

/* One turn of the loop, which ends by `due_ns`. Returns what sd_event_run() does. */
int loop_run_until(sd_event *loop, int64_t due_ns);
