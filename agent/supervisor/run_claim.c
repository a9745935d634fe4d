#include "agent/supervisor/run_claim.h"

#include <inttypes.h>
#include <stdlib.h>

#define KEPT_RUN "run"
#define KEPT_JOBS "run_jobs"

enum { SAME_JOB = 3 };

struct job job_of(const Jankd__V1__Job *message)
{
    return message ? (struct job){message->name, message->folder, message->parent} : (struct job){0};
}

/* From 0 for another job for certain, up to SAME_JOB. A job may change its folder, or take each step in a new shell. */
static int likeness(struct job one, struct job other)
{
    return one.name != other.name ? 0 : 1 + (one.folder == other.folder) + (one.parent == other.parent);
}

/* The same for a rival or a former job, of which there may be none. */
static int likeness_if_any(struct job maybe, struct job other)
{
    return maybe.name ? likeness(maybe, other) : 0;
}

struct run_claim run_claim_get(struct kept phone)
{
    const int64_t id = kept_get_integer(phone, KEPT_RUN);
    struct run_claim claim = {0};
    struct job *const jobs[] = {&claim.starter, &claim.rival, &claim.former};
    char text[KEPT_TEXT_MAX];
    char *rest = text;

    if (!is_known(id) || id == 0)
        return claim;
    text_format(claim.id, sizeof claim.id, "%016" PRIx64, (uint64_t)id);
    kept_get_text(phone, KEPT_JOBS, text);
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        jobs[i]->name = strtoull(rest, &rest, 16);
        jobs[i]->folder = strtoull(rest, &rest, 16);
        jobs[i]->parent = strtoull(rest, &rest, 16);
    }
    return claim;
}

static void keep(struct kept phone, const struct run_claim *claim)
{
    const struct job jobs[] = {claim->starter, claim->rival, claim->former};
    char text[KEPT_TEXT_MAX] = "";

    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        const size_t used = strlen(text);

        text_format(text + used, sizeof text - used, "%" PRIx64 " %" PRIx64 " %" PRIx64 " ", jobs[i].name,
                    jobs[i].folder, jobs[i].parent);
    }
    kept_put_text(phone, KEPT_JOBS, text);
    kept_put_integer(phone, KEPT_RUN, (int64_t)strtoull(claim->id, NULL, 16));
}

void run_claim_begin(struct kept phone, const char *id, struct job starter)
{
    struct run_claim claim = {.starter = starter, .former = run_claim_get(phone).starter};

    text_copy(claim.id, sizeof claim.id, id);
    keep(phone, &claim);
}

void run_claim_contest(struct kept phone, struct job rival)
{
    struct run_claim claim = run_claim_get(phone);
    const int like_starter = likeness(claim.starter, rival);

    if (like_starter == SAME_JOB || like_starter <= likeness_if_any(claim.rival, claim.starter))
        return;
    claim.rival = rival;
    keep(phone, &claim);
}

void run_claim_end(struct kept phone)
{
    keep(phone, &(struct run_claim){0});
}

bool run_claim_is_of(const struct run_claim *claim, struct job asker, bool knows_id)
{
    const int like_starter = likeness(claim->starter, asker);

    if (knows_id && (!asker.name || !claim->starter.name))
        return true;
    if (like_starter == 0 || like_starter < likeness_if_any(claim->former, asker))
        return false;
    return knows_id ? like_starter >= likeness_if_any(claim->rival, asker)
                    : like_starter > likeness_if_any(claim->rival, claim->starter);
}
