#include "agent/cost/subject.h"

#include <errno.h>

#include "agent/supervisor/discovery.h"
#include "agent/supervisor/doctor_socket.h"
#include "agent/supervisor/identity.h"
#include "base/text.h"

struct search {
    const char *name;
    size_t platform;
    size_t matches;
    struct subject *subject;
    struct phone_problem problem; /* Of the list that could have had a phone to measure. */
};

static void on_list(void *context, const struct phone_list *list)
{
    struct search *search = context;

    search->matches = 0;
    if (platforms[search->platform].has_profiles)
        search->problem = list->problem;
    for (const struct found_phone *found = list->phones; found < list->phones + list->count; found++) {
        struct subject subject = {.platform = search->platform, .found = *found};

        identity_with_port(found, subject.id);
        if (identity_is_shadowed(list, found) ||
            (strcmp(search->name, found->serial) != 0 && strcmp(search->name, subject.id) != 0))
            continue;
        if (!identity_needs_port(list, found))
            text_copy(subject.id, sizeof subject.id, found->serial);
        *search->subject = subject;
        search->matches++;
    }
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
            return !text_in_list(DEVICE_HELD " " DEVICE_PAUSED, check->detail);
    }
    return false;
}

int subject_find(const struct config *config, const char *name, struct subject *subject, struct error *err)
{
    struct search search = {.name = name, .subject = subject};

    for (; search.platform < PLATFORM_COUNT && search.matches == 0; search.platform++) {
        const struct platform *platform = &platforms[search.platform];
        const int code = discovery_list(platform->finder, config, (struct phone_listener){on_list, &search}, err);

        if (code < 0 && platform->has_profiles)
            phone_problem_set(&search.problem, DEVICE_FAILED, err->message, "");
    }
    if (search.matches == 0)
        return error_set(err, -ENOENT, "no phone %s is attached; %s", name,
                         search.problem.name[0] ? search.problem.reason : "`adb devices` lists the serials");
    if (search.matches > 1)
        return error_set(err, -EINVAL, "%zu phones have that serial; name one as in %s", search.matches, subject->id);
    if (!platforms[subject->platform].has_profiles)
        return error_set(err, -ENOTSUP,
                         "%s is an iPhone, which has no profiles and no shell to read CPU times from; only Android "
                         "phones can be measured",
                         name);
    const struct phone_problem *problem = &subject->found.problem;
    if (problem->name[0])
        return error_set(err, -EACCES, "%s: %s%s%s", name, problem->reason, problem->fix[0] ? "; fix: " : "",
                         problem->fix);
    if (!config_allows(config, subject->found.serial, subject->id))
        return error_set(err, -EPERM, "[agent] allow or deny keeps jankd from %s", name);
    return is_used_by_agent(config, subject) ? error_set(err, -EBUSY, "jankd is capturing the phone") : 0;
}
