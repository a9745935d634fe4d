#include "model/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool label_set_put(struct label_set *labels, const char *name, const char *value)
{
    struct named_label label = {"", ""};
    size_t index = 0;

    if (!text_copy(label.name, sizeof label.name, name) || !text_copy(label.value, sizeof label.value, value) ||
        strspn(label.name, LETTERS) == 0 || label.name[strspn(label.name, LETTERS "0123456789_")])
        return false;
    while (index < labels->count && strcmp(labels->entries[index].name, label.name) != 0)
        index++;
    if (index == LABEL_SET_MAX)
        return false;
    labels->entries[index] = label;
    labels->count += index == labels->count;
    return true;
}

/* As in "berlin; row=3" or "berlin row=3". */
static bool holds_another_label(const char *value)
{
    const char *separator = strpbrk(value, "; |");

    return separator && strchr(separator, '=');
}

int label_set_parse(struct label_set *labels, const char *text, struct error *err)
{
    struct bytes rest = bytes_trim(bytes_of_text(text));
    struct bytes part;
    struct named_label label;

    for (size_t count = 1; bytes_take_part(&rest, ',', &part); count++) {
        struct bytes value = part;
        struct bytes name;

        if (count > LABEL_SET_MAX / 2)
            return error_set(err, -E2BIG, "there are more than %d labels", LABEL_SET_MAX / 2);
        if (!bytes_take_until(&value, '=', &name) || !text_clean(label.name, sizeof label.name, bytes_trim(name)) ||
            !text_clean(label.value, sizeof label.value, bytes_trim(value)) ||
            !label_set_put(labels, label.name, label.value))
            return error_set(err, -EINVAL,
                             "entry %zu is not a label such as site=berlin: a letter and up to %d letters, digits and "
                             "underscores, then = and up to %d bytes",
                             count, LABEL_NAME_MAX - 2, LABEL_VALUE_MAX - 1);
        if (holds_another_label(label.value))
            return error_set(err, -EINVAL, "entry %zu holds several labels; part them with commas", count);
    }
    return 0;
}

bool device_state_is(const char *word, enum state_trait trait)
{
    static const struct {
        const char *word;
        unsigned traits;
    } states[] = {
#define STATE(constant, word, traits, help) {constant, traits},
#include "model/state_table.h"
#undef STATE
    };

    for (size_t i = 0; i < ARRAY_LENGTH(states); i++) {
        if (strcmp(states[i].word, word) == 0)
            return states[i].traits & trait;
    }
    return trait == STATE_PROBLEM;
}

static bool replace_text(char *kept, size_t capacity, const char *text)
{
    char clean[STATUS_TEXT_MAX];

    text_copy(clean, min_size(capacity, sizeof clean), text);
    if (strcmp(kept, clean) == 0)
        return false;
    text_copy(kept, capacity, clean);
    return true;
}

/* Only the first refusal is a change worth publishing, or a fact that is polled would change the state every time. */
static bool leave_out(struct device_state *state)
{
    return state->left_out++ == 0;
}

bool device_state_set_step(struct device_state *state, const char *rung, const char *reason)
{
    char name[STATUS_WORD_MAX];
    size_t index = 0;

    text_copy(name, sizeof name, rung);
    while (index < state->step_count && strcmp(state->steps[index].rung, name) != 0)
        index++;
    if (index == DEVICE_STEPS_MAX)
        return leave_out(state);
    const bool is_new = index == state->step_count;

    state->step_count += is_new;
    text_copy(state->steps[index].rung, sizeof name, name);
    return replace_text(state->steps[index].reason, STATUS_TEXT_MAX, reason) || is_new;
}

bool device_state_set_fact(struct device_state *state, const char *name, const char *value)
{
    const char *known = device_state_fact(state, name);
    char before[FACT_VALUE_MAX];

    text_copy(before, sizeof before, known);
    const struct fact *fact = fact_list_set(&state->facts, name, value);
    return fact ? !known || strcmp(before, fact->value) != 0 : leave_out(state);
}

const char *device_state_fact(const struct device_state *state, const char *name)
{
    const struct fact *fact = fact_list_find(&state->facts, name);

    return fact ? fact->value : NULL;
}

void rack_status_init(struct rack_status *status)
{
    *status = (struct rack_status){.online = false, .use = HOST_USE_UNKNOWN};
    status->uptime_ns = status->devices = status->capturing = status->alerts_firing = UNKNOWN;
    status->worker_restarts = status->outbox_unsent = status->outbox_oldest_ns = UNKNOWN;
    status->outbox_bytes = status->outbox_quota_bytes = UNKNOWN;
}

void checkup_add(struct checkup *checkup, const char *name, const char *device, enum check_verdict verdict,
                 const char *detail, const char *fix)
{
    if (checkup->count == CHECKS_MAX) {
        checkup->left_out++;
        return;
    }
    struct check *check = &checkup->checks[checkup->count++];

    check->verdict = verdict;
    text_copy(check->name, sizeof check->name, name);
    text_copy(check->device, sizeof check->device, device);
    text_copy(check->detail, sizeof check->detail, detail);
    text_copy(check->fix, sizeof check->fix, verdict == CHECK_OK ? NULL : fix);
}

void checkup_note(struct checkup *checkup, const char *name, enum check_verdict verdict, const char *fix,
                  const char *format, ...)
{
    char detail[2 * STATUS_TEXT_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    checkup_add(checkup, name, NULL, verdict, detail, fix);
}
