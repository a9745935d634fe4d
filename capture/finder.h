/* Finds the phones of one platform as they come and go. A finder runs in the supervisor's event loop, so it never
 * blocks, and it talks only to the host's own daemon (the adb server, usbmuxd), never to a phone. */
#pragma once
#include "base/error.h"
#include "base/setting.h"
#include "base/socket_address.h"
#include "base/text.h"
#include "model/bounds.h"
#include "model/states.h"

enum {
    PHONE_TEXT_MAX = 96,     /* Serials, ports, models, versions. */
    PHONE_WORD_MAX = 32,     /* lower_snake_case names. */
    PHONE_SENTENCE_MAX = 256 /* Reasons and fixes. */
};

/* Why something does not work. All empty if it does. */
struct phone_problem {
    char name[PHONE_WORD_MAX];       /* For one that keeps a phone from use, a word of model/state_table.h. */
    char reason[PHONE_SENTENCE_MAX]; /* What was seen. */
    char fix[PHONE_SENTENCE_MAX];    /* What a person should do; empty if jankd recovers unaided. */
};

/* All text is clean, and empty where unknown. */
struct found_phone {
    char serial[PHONE_TEXT_MAX]; /* As the phone gives it, so two may share one. */
    char port[PHONE_TEXT_MAX];   /* The USB port, or the address of a phone on the network. */
    char model[PHONE_TEXT_MAX];

    /* adb's transport id or usbmuxd's device id: how a worker reaches this very phone. A new one gets a new worker. */
    int64_t handle;
    struct socket_address daemon; /* Whose handle it is, where the settings give only a host name. */

    struct phone_problem problem; /* A phone with a problem is published as such, and gets no worker. */
};

/* All that is attached now. Borrowed for the call. */
struct phone_list {
    const struct found_phone *phones;
    size_t count;    /* At most FOUND_PHONES_MAX. */
    size_t left_out; /* Phones beyond that. */

    /* Why the daemon cannot be asked; the list is then empty. A missing usbmuxd socket is no problem, since udev runs
     * usbmuxd only while an iPhone is attached. */
    struct phone_problem problem;
};

struct phone_listener {
    void (*take)(void *context, const struct phone_list *list); /* Repeats of the same list do no harm. */
    void *context;
};

/* When a finder wants to run again: whichever comes first. */
struct finder_wish {
    int fd;                   /* -1 for none. It may differ from run to run. */
    short events;             /* POLLIN, POLLOUT. */
    int64_t deadline_mono_ns; /* UNKNOWN for none. An idle rack should wake rarely: retry every second or two. */
};

struct finder_type {
    /* The keys of the platform's config section; those marked SETTING_PER_DEVICE also stand in [device:SERIAL]. The
     * values are at most LIVE_SETTINGS_MAX bytes, and reach `open` here and `live->settings` in a worker. */
    const struct setting_table *settings;

    /* Copies what it needs of `settings`, and does no I/O. Leaves `*finder` NULL if the platform is set to "off". */
    int (*open)(const void *settings, struct phone_listener listener, void **finder, struct error *err);

    /* Does whatever can be done without waiting. Called once after `open`, then as wished, and perhaps more often.
     * It gives the listener a first list, or a problem, as soon as it can. */
    struct finder_wish (*run)(void *finder, int64_t now_mono_ns);

    void (*close)(void *finder);
};

static inline void phone_problem_set(struct phone_problem *problem, const char *name, const char *reason,
                                     const char *fix)
{
    *problem = (struct phone_problem){0};
    text_copy(problem->name, sizeof problem->name, name);
    text_copy(problem->reason, sizeof problem->reason, reason);
    text_copy(problem->fix, sizeof problem->fix, fix);
}
