#include "agent/supervisor/phone_condition.h"

#include "base/text.h"

static void set_verdict(struct device_state *state, const char *word, const char *detail, const char *fix)
{
    text_copy(state->state, sizeof state->state, word);
    text_copy(state->detail, sizeof state->detail, detail);
    text_copy(state->fix, sizeof state->fix, fix);
}

static void set_problem(struct device_state *state, const char *word, const struct phone_problem *problem)
{
    set_verdict(state, word, problem->reason, problem->fix);
}

static void describe_worker(const struct condition *condition, struct device_state *state)
{
    const struct phone_problem *problem = &condition->status.problem;

    if (condition->status.state == LIVE_UNUSABLE)
        set_problem(state, problem->name[0] ? problem->name : DEVICE_UNSUPPORTED, problem);
    else if (condition->status.state == LIVE_WAITING)
        set_problem(state, DEVICE_WAITING, problem);
    else if (condition->failure.name[0])
        set_problem(state, condition->failure.name, &condition->failure);
    else if (condition->is_stalled && condition->status.reads_slowly)
        set_verdict(state, DEVICE_CAPTURING, "a slow read: the phone is sending, but its frames are late",
                    "use a faster cable, hub or host, or trace fewer phones deeply; the phone itself needs nothing");
    else if (condition->is_stalled)
        set_verdict(state, DEVICE_STALLED, "the phone is attached but sends nothing", "replug or restart the phone");
    else
        set_problem(state, condition->status.state == LIVE_CAPTURING ? DEVICE_CAPTURING : DEVICE_STARTING, problem);
}

static void describe_verdict(const struct condition *condition, struct device_state *state)
{
    const struct phone_problem *problem = &condition->found.problem;

    if (!condition->is_listed && problem->name[0])
        set_problem(state, DEVICE_LOST, problem);
    else if (!condition->is_listed)
        set_verdict(state, DEVICE_LOST, "the phone is no longer attached", "check its cable, its hub and its power");
    else if (condition->is_stopped)
        set_verdict(state, DEVICE_STOPPED, "", "");
    else if (condition->left_alone)
        set_verdict(state, condition->left_alone, "", "");
    else if (problem->name[0])
        set_problem(state, problem->name, problem);
    else
        describe_worker(condition, state);
}

static void keep_unless_known(char *out, size_t capacity, const char *value)
{
    if (value[0])
        text_copy(out, capacity, value);
}

void condition_describe(const struct condition *condition, struct device_state *state)
{
    const struct live_status *status = &condition->status;

    describe_verdict(condition, state);
    keep_unless_known(state->usb_port, sizeof state->usb_port, condition->found.port);
    keep_unless_known(state->model, sizeof state->model, state->model[0] ? "" : condition->found.model);
    keep_unless_known(state->model, sizeof state->model, status->model);
    keep_unless_known(state->os_version, sizeof state->os_version, status->os_version);
    keep_unless_known(state->own_serial, sizeof state->own_serial, status->own_serial);
    text_copy(state->rung, sizeof state->rung, status->rung);
    state->step_count = 0;
    for (size_t i = 0; i < status->note_count; i++)
        device_state_set_step(state, status->notes[i].subject, status->notes[i].text);
}

static enum phone_presence presence_of(const struct condition *condition)
{
    const char *problem = condition->found.problem.name;
    const bool is_rebooting = device_state_is(problem, STATE_MAY_BE_REBOOTING) ||
                              strcmp(condition->status.problem.name, PROBLEM_BOOTING) == 0;
    const bool is_gone = !condition->is_listed || is_rebooting;
    const bool needs_person = problem[0] || condition->status.state == LIVE_UNUSABLE;

    if (condition->left_alone || ((is_gone || needs_person) && !condition->has_captured))
        return PHONE_EXCUSED;
    if (is_gone)
        return PHONE_ABSENT;
    return condition->status.state == LIVE_WAITING && condition->status.yields ? PHONE_EXCUSED : PHONE_EXPECTED;
}

struct phone_link condition_link(const struct condition *condition, const struct device_state *state)
{
    const struct live_status *status = &condition->status;
    const bool is_capturing = status->state == LIVE_CAPTURING;

    return (struct phone_link){
        .presence = presence_of(condition),
        .usb_port = state->usb_port,
        .reason = is_capturing && !state->detail[0] && status->note_count > 0 ? status->notes[0].text : state->detail,
        .rank = is_capturing && !status->yields ? status->rank : 0,
        .rung = state->rung,
        .reads_slowly = status->reads_slowly,
    };
}
