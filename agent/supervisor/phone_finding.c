#include "agent/supervisor/phone_finding.h"

#include <assert.h>
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/live.h"

#define LIST_NS (10 * NS_PER_S)

int discovery_open(struct discovery *discovery, sd_event *loop, const struct finder_type *type,
                   const struct config *config, struct phone_listener listener, struct error *err)
{
    _Alignas(max_align_t) uint8_t settings[LIVE_SETTINGS_MAX];

    assert(type->settings->values_size <= sizeof settings);
    config_resolve(config, type->settings, (struct config_subject){0}, settings);
    *discovery = (struct discovery){.type = type, .loop = loop};
    return type->open(settings, listener, &discovery->finder, err);
}

void discovery_close(struct discovery *discovery)
{
    sd_event_source_disable_unref(discovery->source);
    if (discovery->finder)
        discovery->type->close(discovery->finder);
    *discovery = (struct discovery){0};
}

static int on_ready(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct discovery *discovery = context;

    (void)source, (void)fd, (void)events;
    discovery->due_ns = 0;
    return 0;
}

int64_t discovery_tend(struct discovery *discovery, int64_t now_mono_ns)
{
    if (!discovery->finder)
        return INT64_MAX;
    if (now_mono_ns < discovery->due_ns)
        return discovery->due_ns;

    /* The finder may close its descriptor, and another may get the same number. */
    discovery->source = sd_event_source_disable_unref(discovery->source);
    const struct finder_wish wish = discovery->type->run(discovery->finder, now_mono_ns);
    const uint32_t events = (wish.events & POLLIN ? EPOLLIN : 0) | (wish.events & POLLOUT ? EPOLLOUT : 0);

    discovery->due_ns = is_known(wish.deadline_mono_ns) ? wish.deadline_mono_ns : INT64_MAX;
    if (wish.fd >= 0 && sd_event_add_io(discovery->loop, &discovery->source, wish.fd, events, on_ready, discovery) < 0)
        discovery->due_ns = min_i64(discovery->due_ns, now_mono_ns + NS_PER_S); /* Slower, but not blind. */
    return discovery->due_ns;
}

void identity_with_port(const struct found_phone *phone, char id[DEVICE_ID_MAX])
{
    char serial[DEVICE_ID_MAX / 2];

    text_copy(serial, sizeof serial, phone->serial[0] ? phone->serial : "unknown"); /* Leaves room for the port. */
    text_format(id, DEVICE_ID_MAX, "%s@%s", serial, phone->port[0] ? phone->port : "unknown");
}

bool identity_needs_port(const struct phone_list *list, const struct found_phone *phone)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->phones[i].serial, phone->serial) == 0 && strcmp(list->phones[i].port, phone->port) != 0)
            return true;
    }
    return !phone->serial[0];
}

/* The usable one, else the newer, else the first. */
static bool is_better(const struct found_phone *one, const struct found_phone *other)
{
    if (!one->problem.name[0] != !other->problem.name[0])
        return !one->problem.name[0];
    return one->handle != other->handle ? one->handle > other->handle : one < other;
}

bool identity_is_shadowed(const struct phone_list *list, const struct found_phone *phone)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct found_phone *other = &list->phones[i];

        if (strcmp(other->serial, phone->serial) == 0 && strcmp(other->port, phone->port) == 0 &&
            is_better(other, phone))
            return true;
    }
    return false;
}

int loop_run_until(sd_event *loop, int64_t due_ns)
{
    const int64_t wait_ns = min_i64(max_i64(due_ns - clock_mono_ns(), 0), 3600 * NS_PER_S);

    return sd_event_run(loop, (uint64_t)((wait_ns + NS_PER_US - 1) / NS_PER_US));
}

static void take_list(void *context, const struct phone_list *list)
{
    struct phone_listing *listing = context;

    listing->is_done = true;
    listing->problem = list->problem;
    listing->count = 0;
    for (size_t i = 0; i < min_size(list->count, FOUND_PHONES_MAX); i++) {
        const struct found_phone *found = &list->phones[i];
        struct listed_phone *phone = &listing->phones[listing->count];

        phone->found = *found;
        if (identity_needs_port(list, found))
            identity_with_port(found, phone->id);
        else
            text_copy(phone->id, sizeof phone->id, found->serial);
        listing->count += !identity_is_shadowed(list, found);
    }
}

bool discovery_list(size_t platform, const struct config *config, struct phone_listing *listing)
{
    const int64_t deadline_ns = clock_mono_ns() + LIST_NS;
    struct discovery discovery = {0};
    sd_event *loop = NULL;
    struct error err;
    int code = sd_event_new(&loop) < 0 ? error_set(&err, -ENOMEM, "out of memory") : 0;

    memset(listing, 0, sizeof *listing);
    if (code == 0)
        code = discovery_open(&discovery, loop, platforms[platform].finder, config,
                              (struct phone_listener){take_list, listing}, &err);
    const bool is_off = code == 0 && !discovery.finder;
    while (code == 0 && !is_off && !listing->is_done) {
        const int64_t now_ns = clock_mono_ns();
        const int64_t due_ns = min_i64(discovery_tend(&discovery, now_ns), deadline_ns);

        if (!listing->is_done && now_ns >= deadline_ns)
            code = error_set(&err, -ETIMEDOUT, "its daemon does not answer");
        else if (!listing->is_done)
            loop_run_until(loop, due_ns);
    }
    if (code < 0)
        phone_problem_set(&listing->problem, DEVICE_FAILED, err.message, "restart the adb server or usbmuxd");
    else if (is_off)
        phone_problem_set(&listing->problem, DEVICE_FAILED, "the config switches the platform off", "");
    discovery_close(&discovery);
    sd_event_unref(loop);
    return !is_off;
}
