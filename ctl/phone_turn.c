#include "ctl/phone_turn.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

#define LOOK_AGAIN_NS (200 * NS_PER_MS)

/* What tells one job from the next in GitHub Actions, GitLab, Jenkins, Buildkite, CircleCI and Azure Pipelines. */
static const char *const ci_variables[] = {
    "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB",
    "RUNNER_NAME",   "CI_JOB_ID",          "BUILD_TAG",
    "BUILD_BUILDID", "BUILDKITE_JOB_ID",   "CIRCLE_WORKFLOW_JOB_ID",
    "SYSTEM_JOBID",
};

/* Never 0, unless there is nothing to add to 0. */
static uint64_t mix(uint64_t digest, const char *text)
{
    return text && text[0] ? (digest * 31 + bytes_hash(bytes_of_text(text))) | 1 : digest;
}

Jankd__V1__Job this_job(void)
{
    Jankd__V1__Job job = JANKD__V1__JOB__INIT;
    char host[HOST_NAME_MAX + 1] = "";
    char folder[PATH_MAX];
    char user[32];
    uint64_t name = mix(0, getenv("JANKD_JOB"));
    const bool is_named = name != 0;

    for (size_t i = 0; i < ARRAY_LENGTH(ci_variables) && !is_named; i++)
        name = mix(name, getenv(ci_variables[i]));
    gethostname(host, sizeof host - 1);
    text_format(user, sizeof user, "%u", getuid());
    PUT(&job, name, name ? name : mix(mix(mix(0, host), user), getenv("HOME")));
    PUT(&job, folder, mix(0, getcwd(folder, sizeof folder)));
    PUT(&job, parent, mix((uint64_t)getppid(), host));
    return job;
}

/* By queries, since the rack has to remember each command. -EBUSY if it is still open at the deadline. */
static int await_end(struct client *client, const char *id, int64_t deadline_mono_ns, int64_t patience_ns,
                     struct error *err)
{
    while (clock_mono_ns() < deadline_mono_ns) {
        Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
        Jankd__V1__RunQuery run = JANKD__V1__RUN_QUERY__INIT;
        const Jankd__V1__Reply *reply = NULL;

        client_idle(client, min_i64(clock_mono_ns() + LOOK_AGAIN_NS, deadline_mono_ns));
        query.run = &run;
        run.id = (char *)id;
        const int code = client_query(client, &query, patience_ns, &reply, err);
        if (code < 0)
            return code == -EREMOTE ? 0 : code; /* The rack no longer knows it. */
        if (!reply->run || reply->run->phase == JANKD__V1__RUN_PHASE__RUN_PHASE_DONE)
            return 0;
    }
    return -EBUSY;
}

int command_in_turn(struct client *client, Jankd__V1__Command *command, int64_t turn_by_mono_ns, int64_t patience_ns,
                    struct error *err)
{
    for (bool has_waited = false;; has_waited = true) {
        const Jankd__V1__Reply *reply = NULL;
        char id[RUN_ID_MAX];
        int code = client_command(client, command, patience_ns, &reply, err);

        if (code == 0)
            return has_waited;
        if (code != -EREMOTE || !reply || !reply->run || !reply->run->id)
            return code;
        const struct error busy = *err;
        text_copy(id, sizeof id, reply->run->id);
        if (clock_mono_ns() < turn_by_mono_ns)
            log_info("waiting for the phone: %s", busy.message);
        code = await_end(client, id, turn_by_mono_ns, patience_ns, err);
        if (code == -EBUSY)
            return error_set(err, code, "%s; a longer --wait waits for it", busy.message);
        if (code < 0)
            return code;
    }
}
