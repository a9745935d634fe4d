/* All rules at work on one phone and on its apps. It hands each what it takes, and knows none by name. */
#pragma once
#include "analysis/rules/rule.h"

struct ruled_app {
    struct watched_app app;
    struct watch watches[RULE_COUNT];
};

/* It must not move. The app that drew longest ago makes way for a new one, unless an alert fires for it. */
struct rule_set {
    struct watched_phone *phone;
    struct watch watches[RULE_COUNT];
    uint32_t last_number;
    uint64_t uses;
    size_t app_count;
    struct ruled_app *apps[APPS_WATCHED_MAX];
};

/* `set` is zeroed. False when out of memory; it must be done with either way. */
bool rule_set_init(struct rule_set *set, struct watched_phone *phone);
void rule_set_done(struct rule_set *set);

/* Runs the rules that need no order, and fills in the moment's `app` and `exempt`. */
void rule_set_take_frame(struct rule_set *set, const struct frame *frame, struct moment *moment);
void rule_set_take_incident(struct rule_set *set, const struct incident *incident, int64_t time_ns);

/* The same moments and all others, once they are in order. */
void rule_set_take_moment(struct rule_set *set, const struct moment *moment, struct fps_proof proof);
void rule_set_settle(struct rule_set *set, int64_t until_ns, struct fps_proof proof);

/* The phone's own rules: those that are ABOUT_LINK, and the others. */
void rule_set_review_link(struct rule_set *set);
void rule_set_review_phone(struct rule_set *set, int64_t time_ns);

/* The phone's clock starts anew. Firing alerts and steady rates stay. */
void rule_set_restart(struct rule_set *set);

/* Alerts whose rule is off resolve. */
void rule_set_configure(struct rule_set *set);
void rule_set_restore(struct rule_set *set, const struct alert *firing);

/* All but those with one of `spared_flags`. */
void rule_set_resolve_all(struct rule_set *set, unsigned spared_flags, const char *why);
