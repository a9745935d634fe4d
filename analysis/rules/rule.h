/* An alert rule, and how it fires and resolves. A new rule is a file that defines its `struct rule`, and its rows in
 * model/rule_table.h. */
#pragma once
#include "analysis/rules/episode.h"

/* One rule at work on one phone, or on one of its apps. */
struct watch {
    enum alert_rule rule;
    struct watched_phone *phone;
    struct watched_app *app; /* NULL unless the rule is ABOUT_APP. */
    const struct rule_settings *settings;
    struct watch *siblings; /* All for the same phone or app, by rule. */
    struct alert *firing;   /* NULL while none is. */
    void *state;            /* The rule's own; zeroed at first. */
    int64_t bad_ns;         /* While it fires: the latest trouble, in the epoch below. */
    uint64_t bad_epoch;
    struct episode *episode; /* While a rule that is ABOUT_FRAMES fires. */
};

/* Any hook may be NULL. They run also while the rule is switched off. */
struct rule {
    size_t state_size;
    void (*reset)(struct watch *watch);   /* At first, and whenever the evidence so far no longer counts. */
    void (*restore)(struct watch *watch); /* Its alert was firing when the agent last ran. */

    /* What exempt frames give is left out. A missed frame comes at once, the next two in order of time. */
    void (*take_missed)(struct watch *watch, const struct frame *frame, const struct late_frame *late);
    void (*take_interval)(struct watch *watch, int64_t time_ns, const struct frame_interval *interval);
    void (*take_second)(struct watch *watch, const struct fps_second *second);
    void (*take_incident)(struct watch *watch, const struct incident *incident, int64_t time_ns);

    /* Time has passed: the phone's, or the host's for a rule that is ABOUT_LINK. */
    void (*review)(struct watch *watch, int64_t time_ns);
};

#define RULE(constant, name, flags, help) extern const struct rule name##_rule;
#define KEY(type, name, scope, ...)
#include "model/rule_table.h"
#undef KEY
#undef RULE

extern const struct rule *const rule_hooks[RULE_COUNT];

/* Whether a rule other than this one is firing for the same phone or app. */
bool watch_has_other_alert(const struct watch *watch);

/* An alert to fill in and fire, about the time from `first_ns` to `last_ns`, which may be UNKNOWN. NULL if the rule is
 * off, fires already or yields to another, and when out of memory, which is counted. */
struct alert *watch_draft(struct watch *watch, int64_t first_ns, int64_t last_ns);

/* Messages about an app get its name in front and its cause behind, and a resolution gets the episode. */
void watch_fire(struct watch *watch, struct alert *alert, const char *format, ...) PRINTF_LIKE(3);

/* Does nothing unless it is firing. */
void watch_resolve(struct watch *watch, const char *format, ...) PRINTF_LIKE(2);

/* The trouble went on until then. Lengthens a firing alert's episode, and within its epoch its stretch of recording,
 * in which case it returns the alert. */
struct alert *watch_extend(struct watch *watch, int64_t until_ns);

/* Does nothing unless it is firing. */
void watch_note_peak(const struct watch *watch, const char *figure, double value);

/* Takes over a copy of `firing`. If the watch fires already, that copy resolves at once, and this is false. */
bool watch_adopt(struct watch *watch, const struct alert *firing);

/* Adds the phone's heat as figures, with these thresholds, and gives it as the end of a message. */
struct heat_clause {
    char text[96];
};

struct heat_clause watch_add_heat(const struct watch *watch, struct alert *alert, double status_limit,
                                  double celsius_limit);
