/* `phone_lost`, `capture_stalled` and `capture_degraded`. They run on the host's clock. */
#pragma once
#include "analysis/monitor/phone.h"

enum { LINK_REASON_MAX = 320, LINK_RUNG_MAX = 32 };

struct link_rules {
    struct alert *lost;
    struct alert *stalled;
    struct alert *degraded;

    enum phone_presence presence;
    int64_t reviewed_mono_ns;
    int64_t absent_from_mono_ns;
    int64_t heard_mono_ns;
    int64_t overdue_ns;      /* The part of the silence in which data was expected. */
    int64_t stirred_mono_ns; /* When data first came during this stall; UNKNOWN until then. */

    int32_t rank;
    int32_t best_rank;
    int64_t degraded_from_mono_ns; /* UNKNOWN while it is not. */
    char rung[LINK_RUNG_MAX];
    char reason[LINK_REASON_MAX];
};

void link_rules_init(struct link_rules *rules, int64_t now_mono_ns);
void link_rules_done(struct link_rules *rules);

void link_rules_set(struct link_rules *rules, struct watched_phone *phone, const struct phone_link *link);
void link_rules_note_data(struct link_rules *rules, struct watched_phone *phone);

/* Fires and resolves as of now, also where a rule has been switched off. */
void link_rules_review(struct link_rules *rules, struct watched_phone *phone);

/* Why the alerts that rest on the phone's data can no longer be upheld; NULL while they can. */
const char *link_rules_why_unheard(const struct link_rules *rules, const struct watched_phone *phone);

void link_rules_restore(struct link_rules *rules, struct watched_phone *phone, const struct alert *firing);
void link_rules_resolve_all(struct link_rules *rules, struct watched_phone *phone, const char *why);
