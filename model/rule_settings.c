#include "model/rule_settings.h"

enum { PER_PHONE = SETTING_PER_DEVICE, PER_APP = SETTING_PER_DEVICE | SETTING_PER_APP };

#define FIELD_SWITCH(name) SETTING_FIELD(struct rule_settings, name)
#define FIELD_INTEGER FIELD_SWITCH
#define FIELD_NUMBER FIELD_SWITCH
#define FIELD_TEXT FIELD_SWITCH
#define FIELD_DURATION(name) FIELD_SWITCH(name##_ns)

static const struct setting keys[] = {
#define KEY(type, name, scope, ...) {#name, SETTING_##type, FIELD_##type(name), .flags = (scope), __VA_ARGS__},
#define RULE(constant, name, traits, sentence)                                                                         \
    KEY(SWITCH, name, (traits)&ABOUT_APP ? PER_APP : PER_PHONE, .fallback = "on", .help = (sentence))
#include "model/rule_table.h"
#undef KEY
#undef RULE
};

const struct setting_table rule_setting_table = {keys, ARRAY_LENGTH(keys), sizeof(struct rule_settings)};

static const struct {
    const char *name;
    unsigned flags;
    size_t switch_offset;
} rules[RULE_COUNT] = {
    [RULE_UNKNOWN] = {"unknown", 0, 0},
#define KEY(type, name, scope, ...)
#define RULE(constant, name, flags, help) [constant] = {#name, flags, offsetof(struct rule_settings, name)},
#include "model/rule_table.h"
};

const char *alert_rule_name(unsigned rule)
{
    return rules[rule < RULE_COUNT ? rule : RULE_UNKNOWN].name;
}

bool alert_rule_is(unsigned rule, unsigned flags)
{
    return rule < RULE_COUNT && (rules[rule].flags & flags);
}

bool rule_is_on(const struct rule_settings *settings, enum alert_rule rule)
{
    const bool *is_on = (const bool *)((const char *)settings + rules[rule].switch_offset);

    return *is_on && (settings->jank_alerts || !alert_rule_is(rule, ABOUT_FRAMES));
}
