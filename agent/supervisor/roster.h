/* The phones that the rack knows: those that its finders list, and those that it remembers. */
#pragma once
#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/rack_phone.h"

/* Zeroed is closed. */
struct roster {
    struct rack *rack;
    struct roster_platform {
        struct roster *roster;
        struct discovery discovery;
        struct phone_problem problem; /* Why its finder can list nothing. */
        struct buffer found;          /* Its last list, of struct found_phone, for when `allow` or `deny` changes. */
        size_t left_out;
    } platforms[PLATFORM_COUNT];

    size_t count;
    struct roster_entry {
        struct rack_phone *phone;
        const char *retire_because; /* Set until its worker has stopped. */
    } entries[RACK_PHONES_MAX];
    int64_t second_due_ns;
};

/* Opens the finders, and takes over the phones and firing alerts of the last run. `roster` must not move afterwards. */
MUST_CHECK int roster_open(struct roster *roster, struct rack *rack, struct error *err);
void roster_close(struct roster *roster);

/* Does all that is due. Returns when to call again; INT64_MAX for never. */
int64_t roster_tend(struct roster *roster, int64_t now_mono_ns);

/* NULL if the rack has no phone with this id. */
struct rack_phone *roster_find(struct roster *roster, const char *id);

/* Takes up the config that is now in force. Accepts a closed roster. */
void roster_reconfigure(struct roster *roster);

/* Retires a phone that the roster has, unless it is attached. */
MUST_CHECK int roster_forget(struct roster *roster, const char *id, struct error *err);

bool roster_has_workers(const struct roster *roster);
