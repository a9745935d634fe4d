#include "agent/commands/lone_phone.h"

#include <errno.h>

#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/state_dir.h"
#include "base/text.h"

/* Returns how many phones of the platform go by `name`; `subject` is the last of them. */
static size_t match_phones(const struct phone_listing *listing, size_t platform, const char *name,
                           struct subject *subject)
{
    char id_with_port[DEVICE_ID_MAX];
    size_t matches = 0;

    for (const struct listed_phone *phone = listing->phones; phone < listing->phones + listing->count; phone++) {
        identity_with_port(&phone->found, id_with_port);
        if (strcmp(name, phone->found.serial) != 0 && strcmp(name, id_with_port) != 0)
            continue;
        *subject = (struct subject){.platform = platform, .found = phone->found};
        text_copy(subject->id, sizeof subject->id, phone->id);
        matches++;
    }
    return matches;
}

/* An agent that cannot be asked is found out by its tracing session instead. */
static bool is_used_by_agent(const struct config *config, const struct subject *subject)
{
    static struct checkup checkup;
    char id_with_port[DEVICE_ID_MAX];
    struct error ignored;

    identity_with_port(&subject->found, id_with_port);
    if (doctor_socket_ask(config->agent.state_dir, &checkup, &ignored) < 0)
        return false;
    for (const struct check *check = checkup.checks; check < checkup.checks + checkup.count; check++) {
        if (strcmp(check->device, subject->id) == 0 || strcmp(check->device, id_with_port) == 0)
            return !device_state_is(check->detail, STATE_LEFT_ALONE);
    }
    return false;
}

int subject_find(const struct config *config, const char *name, struct subject *subject, struct error *err)
{
    static struct phone_listing listing;
    struct phone_problem unlisted = {0}; /* Of the list that could have had a phone to measure. */
    size_t matches = 0;

    for (size_t platform = 0; platform < PLATFORM_COUNT && matches == 0; platform++) {
        discovery_list(platform, config, &listing);
        matches = match_phones(&listing, platform, name, subject);
        if (platforms[platform].has_profiles)
            unlisted = listing.problem;
    }
    if (matches == 0)
        return error_set(err, -ENOENT, "no phone %s is attached; %s", name,
                         unlisted.name[0] ? unlisted.reason : "`adb devices` lists the serials");
    if (matches > 1)
        return error_set(err, -EINVAL, "%zu phones have that serial; name one as in %s", matches, subject->id);
    const struct phone_problem *problem = &subject->found.problem;
    if (problem->name[0])
        return error_set(err, -EACCES, "%s: %s%s%s", name, problem->reason, problem->fix[0] ? "; fix: " : "",
                         problem->fix);
    if (!config_allows(config, subject->found.serial, subject->id))
        return error_set(err, -EPERM, "[agent] allow or deny keeps jankd from %s", name);
    return is_used_by_agent(config, subject) ? error_set(err, -EBUSY, "jankd is capturing the phone") : 0;
}

int subject_plan(const struct config *config, const struct subject *subject, struct process_plan *plan,
                 char program[PATH_MAX], struct error *err)
{
    const struct config_subject whose = {.serial = subject->found.serial, .device_id = subject->id};

    process_plan_init(plan, config, subject->platform, whose, &subject->found);
    plan->program = program;
    return process_find_program(platforms[subject->platform].worker, program, err);
}

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

const volatile sig_atomic_t *take_interruptions(void)
{
    const struct sigaction interrupt = {.sa_handler = on_interrupt};

    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGTERM, &interrupt, NULL);
    sigaction(SIGHUP, &interrupt, NULL);
    process_take_child_signal();
    return &is_interrupted;
}
