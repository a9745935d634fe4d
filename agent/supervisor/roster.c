#include "agent/supervisor/roster.h"

#include <errno.h>

#include "agent/supervisor/phone_finding.h"
#include "base/log.h"
#include "base/text.h"

#define KEPT_SERIAL "serial"
#define NOT_ALLOWED "the allow and deny lists now leave this phone out"

static struct roster_entry *find(struct roster *roster, const char *id)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (strcmp(roster->entries[i].phone->id, id) == 0)
            return &roster->entries[i];
    }
    return NULL;
}

struct rack_phone *roster_find(struct roster *roster, const char *id)
{
    const struct roster_entry *entry = find(roster, id);

    return entry ? entry->phone : NULL;
}

static void retire(struct roster *roster, struct roster_entry *entry, const char *why)
{
    rack_phone_retire(entry->phone, why);
    *entry = roster->entries[--roster->count];
}

static void make_room(struct roster *roster)
{
    struct roster_entry *longest_away = NULL;

    for (struct roster_entry *entry = roster->entries; entry < roster->entries + roster->count; entry++) {
        if (!entry->phone->condition.is_listed &&
            (!longest_away || entry->phone->left_ns < longest_away->phone->left_ns))
            longest_away = entry;
    }
    if (!longest_away)
        return;
    retire(roster, longest_away, "the rack needed room for another phone");
    outbox_count_loss(roster->rack->outbox, LOSS_PHONES_FORGOTTEN, 1);
}

static struct roster_entry *add(struct roster *roster, size_t platform, const char *id, const char *serial,
                                const struct device_state *last_state)
{
    if (roster->count == RACK_PHONES_MAX)
        make_room(roster);
    struct rack_phone *phone =
        roster->count < RACK_PHONES_MAX ? rack_phone_new(roster->rack, platform, id, serial, last_state) : NULL;

    if (!phone) {
        outbox_count_loss(roster->rack->outbox, LOSS_PHONES_LEFT_OUT, 1);
        return NULL;
    }
    roster->entries[roster->count] = (struct roster_entry){.phone = phone};
    return &roster->entries[roster->count++];
}

/* A phone keeps the port in its id after its twin has left. */
static void choose_id(struct roster *roster, const struct phone_list *list, const struct found_phone *found,
                      char id[DEVICE_ID_MAX])
{
    identity_with_port(found, id);
    if (identity_needs_port(list, found)) {
        struct roster_entry *plain = find(roster, found->serial);

        if (plain)
            plain->retire_because = "a second phone has this serial, so both are now named with their port";
    } else if (!find(roster, id)) {
        text_copy(id, DEVICE_ID_MAX, found->serial);
    }
}

static struct rack_phone *admit(struct roster *roster, size_t platform, const struct phone_list *list,
                                const struct found_phone *found)
{
    char id[DEVICE_ID_MAX];

    if (identity_is_shadowed(list, found))
        return NULL;
    choose_id(roster, list, found, id);
    if (!config_allows(roster->rack->config, found->serial, id))
        return NULL;
    struct roster_entry *entry = find(roster, id);
    if (!entry) {
        entry = add(roster, platform, id, found->serial, NULL);
        if (!entry)
            return NULL;
        kept_put_text((struct kept){roster->rack->outbox, id}, KEPT_SERIAL, found->serial);
    }
    if (entry->retire_because)
        rack_phone_reconfigure(entry->phone); /* It missed what changed while it was on its way out. */
    entry->retire_because = NULL;
    entry->phone->platform = platform;
    rack_phone_set_listed(entry->phone, found);
    return entry->phone;
}

static void note_finder_trouble(struct roster_platform *platform, const char *name, const struct phone_list *list)
{
    const struct phone_problem *problem = &list->problem;

    if (strcmp(problem->name, platform->problem.name) != 0) {
        if (problem->name[0])
            log_warning("%s: %s%s%s", name, problem->reason, problem->fix[0] ? "; fix: " : "", problem->fix);
        else
            log_info("%s: phones can be listed again", name);
    }
    if (list->left_out > platform->left_out) {
        log_warning("%s: %zu phones beyond the first %d are left out", name, list->left_out, FOUND_PHONES_MAX);
        outbox_count_loss(platform->roster->rack->outbox, LOSS_PHONES_LEFT_OUT, list->left_out - platform->left_out);
    }
    platform->problem = *problem;
    platform->left_out = list->left_out;
}

static void place_phones(struct roster_platform *from, const struct phone_list *list)
{
    struct roster *roster = from->roster;
    const size_t platform = (size_t)(from - roster->platforms);
    const struct rack_phone *listed[FOUND_PHONES_MAX];
    const size_t count = min_size(list->count, FOUND_PHONES_MAX);

    for (size_t i = 0; i < count; i++)
        listed[i] = admit(roster, platform, list, &list->phones[i]);
    for (size_t i = 0; i < roster->count; i++) {
        struct rack_phone *phone = roster->entries[i].phone;
        size_t at = 0;

        while (at < count && listed[at] != phone)
            at++;
        if (at == count && phone->platform == platform)
            rack_phone_set_unlisted(phone, &list->problem);
    }
}

static void on_list(void *context, const struct phone_list *list)
{
    struct roster_platform *from = context;

    note_finder_trouble(from, platforms[from - from->roster->platforms].name, list);
    buffer_clear(&from->found);
    buffer_append(&from->found, list->phones, min_size(list->count, FOUND_PHONES_MAX) * sizeof *list->phones);
    place_phones(from, list);
}

void roster_reconfigure(struct roster *roster)
{
    for (struct roster_entry *entry = roster->entries; entry < roster->entries + roster->count; entry++) {
        if (config_allows(roster->rack->config, entry->phone->serial, entry->phone->id))
            rack_phone_reconfigure(entry->phone);
        else
            entry->retire_because = NOT_ALLOWED;
    }
    for (struct roster_platform *from = roster->platforms; from < roster->platforms + PLATFORM_COUNT; from++) {
        const struct phone_list list = {.phones = (const void *)from->found.data,
                                        .count = from->found.size / sizeof *list.phones};

        if (list.count > 0)
            place_phones(from, &list);
    }
}

int roster_forget(struct roster *roster, const char *id, struct error *err)
{
    struct roster_entry *entry = find(roster, id);

    if (!entry || entry->phone->condition.is_listed)
        return error_set(err, -EBUSY, "%s is attached; unplug it first, or add it to agent.deny", id);
    entry->retire_because = "it was retired with jankctl forget";
    return 0;
}

static void restore_phone(void *context, const char *id, const struct device_state *state)
{
    struct roster *roster = context;
    char serial[KEPT_TEXT_MAX];
    size_t platform = 0;

    while (platform + 1 < PLATFORM_COUNT && strcmp(platforms[platform].name, state->platform) != 0)
        platform++;
    kept_get_text((struct kept){roster->rack->outbox, id}, KEPT_SERIAL, serial);
    struct roster_entry *entry = add(roster, platform, id, serial, state);

    if (entry && !roster->platforms[platform].discovery.finder)
        entry->retire_because = "its platform is now switched off";
    else if (entry && !config_allows(roster->rack->config, serial, id))
        entry->retire_because = NOT_ALLOWED;
}

static void restore_alert(void *context, const char *id, const struct alert *alert)
{
    struct roster_entry *entry = find(context, id);

    if (entry)
        phone_stream_restore(&entry->phone->stream, alert);
}

int roster_open(struct roster *roster, struct rack *rack, struct error *err)
{
    roster->rack = rack;
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        struct roster_platform *platform = &roster->platforms[i];
        const struct phone_listener listener = {on_list, platform};

        platform->roster = roster;
        platform->found.limit = FOUND_PHONES_MAX * sizeof(struct found_phone);
        int result = discovery_open(&platform->discovery, rack->loop, platforms[i].finder, rack->config, listener, err);
        if (result >= 0 && platform->discovery.finder)
            result = process_find_program(platforms[i].worker, rack->workers[i], err);
        if (result < 0)
            return error_wrap(err, result, "%s", platforms[i].name);
    }
    kept_visit(rack->outbox, (struct kept_visitor){restore_phone, restore_alert, roster});
    return 0;
}

void roster_close(struct roster *roster)
{
    while (roster->count > 0)
        rack_phone_free(roster->entries[--roster->count].phone);
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        discovery_close(&roster->platforms[i].discovery);
        buffer_done(&roster->platforms[i].found);
    }
}

static int64_t pass_time(struct roster *roster, int64_t now_mono_ns)
{
    if (roster->count == 0)
        return INT64_MAX;
    if (now_mono_ns >= roster->second_due_ns) {
        roster->second_due_ns = now_mono_ns + NS_PER_S;
        roster->rack->clock_synchronised = clock_is_synchronised();
        for (size_t i = 0; i < roster->count; i++)
            monitor_pass_time(roster->entries[i].phone->stream.monitor, rack_now(roster->rack));
    }
    return roster->second_due_ns;
}

int64_t roster_tend(struct roster *roster, int64_t now_mono_ns)
{
    int64_t due_ns = INT64_MAX;

    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        if (roster->rack->stopping)
            discovery_close(&roster->platforms[i].discovery);
        due_ns = min_i64(due_ns, discovery_tend(&roster->platforms[i].discovery, now_mono_ns));
    }
    if (!roster->rack->stopping)
        due_ns = min_i64(due_ns, pass_time(roster, now_mono_ns));
    for (size_t i = roster->count; i > 0; i--) {
        struct roster_entry *entry = &roster->entries[i - 1];

        if (entry->retire_because && !entry->phone->process)
            retire(roster, entry, entry->retire_because);
        else
            due_ns = min_i64(due_ns, rack_phone_tend(entry->phone, now_mono_ns));
    }
    return due_ns;
}

bool roster_has_workers(const struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (roster->entries[i].phone->process)
            return true;
    }
    return false;
}
