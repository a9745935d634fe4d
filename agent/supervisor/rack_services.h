/* Hands what comes from the broker, or from the doctor, to the part of the agent that serves it. */
#pragma once
#include "agent/supervisor/reconfigure.h"
#include "agent/supervisor/roster.h"
#include "history/history_requests.h"
#include "recording/recording_requests.h"

/* Zeroed is closed. */
struct rack_services {
    struct rack *rack;
    struct roster *roster;
    struct uplink *uplink;
    struct reconfigurer reconfigurer;
    struct recording_service recordings;
    struct history_service history;
    sd_event_source *doctor_source;
};

/* Makes the rack's `requests`, `segments` and `runs`, and puts remote config in force on top of the file at
 * `config_path`. `services` must not move afterwards. */
MUST_CHECK int rack_services_open(struct rack_services *services, struct rack *rack, struct roster *roster,
                                  struct uplink *uplink, const char *config_path, struct error *err);
void rack_services_close(struct rack_services *services);

/* Makes the doctor's socket anew, as when the state folder was. */
void rack_services_listen_for_doctor(struct rack_services *services);
