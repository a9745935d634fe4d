#include "ctl/compare/conditions.h"

#include "base/text.h"
#include "model/readings.h"

/* Whose frames were counted is a condition too. */
#define CONDITION_APP "app"
#define NOT_RECORDED "not recorded"

static bool is_ignored(const struct conditions *conditions, const char *name)
{
    for (size_t i = 0; i < CONDITIONS_MAX && conditions->ignored[i]; i++) {
        if (text_in_list(conditions->ignored[i], name))
            return true;
    }
    return strcmp(name, FACT_APP_VERSION) == 0; /* That is what is being compared. */
}

static void describe(const struct run_result *result, const char *name, char value[CONDITION_VALUE_MAX])
{
    const struct run_condition *condition = run_result_condition(result, name);

    if (strcmp(name, CONDITION_APP) == 0)
        text_copy(value, CONDITION_VALUE_MAX, result->app[0] ? result->app : "every app");
    else if (condition && condition->value[0])
        text_format(value, CONDITION_VALUE_MAX, "%s%s", condition->value, condition->changed ? " after a change" : "");
    else
        text_copy(value, CONDITION_VALUE_MAX, NOT_RECORDED);
}

static void learn_name(struct conditions *conditions, const char *name)
{
    for (size_t i = 0; i < conditions->count; i++) {
        if (strcmp(conditions->list[i].name, name) == 0)
            return;
    }
    if (is_ignored(conditions, name))
        return;
    if (conditions->count == CONDITIONS_MAX) {
        conditions->overflowed = true;
        return;
    }
    struct condition *condition = &conditions->list[conditions->count++];
    text_copy(condition->name, sizeof condition->name, name);
    text_copy(condition->first, sizeof condition->first, NOT_RECORDED);
}

void conditions_add(struct conditions *conditions, const char *run, const struct run_result *result)
{
    learn_name(conditions, CONDITION_APP);
    for (size_t i = 0; i < result->condition_count; i++)
        learn_name(conditions, result->conditions[i].name);
    for (struct condition *condition = conditions->list; condition < conditions->list + conditions->count;
         condition++) {
        if (!conditions->first_run) {
            describe(result, condition->name, condition->first);
        } else if (!condition->other_run) {
            describe(result, condition->name, condition->other);
            condition->other_run = strcmp(condition->first, condition->other) != 0 ? run : NULL;
        }
    }
    if (!conditions->first_run)
        conditions->first_run = run;
}
