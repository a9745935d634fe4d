/* The alert rules of model/rule_table.h, and their settings as they hold for one app on one phone. */
#pragma once
#include "base/setting.h"
#include "model/incident.h"

/* The numbers are part of the fleet contract. */
enum alert_rule {
    RULE_UNKNOWN, /* From a newer agent. */
#define RULE(constant, name, flags, help) constant,
#define KEY(type, name, scope, ...)
#include "model/rule_table.h"
#undef KEY
#undef RULE
    RULE_COUNT,
};

enum rule_flag {
    ABOUT_APP = 1,          /* Each app has an alert of its own. Other rules have one for the phone. */
    ABOUT_FRAMES = 2,       /* It judges frames, and `jank_alerts` silences it. */
    ABOUT_LINK = 4,         /* It runs on the host's clock, and holds while the phone sends nothing. */
    MEANS_NO_DATA = 8,      /* While it fires, nothing is measured. */
    YIELDS = 16,            /* It stays quiet while another rule fires for the app: one trouble is one alert. */
    LISTS_LATE_FRAMES = 32, /* While it fires, any late frame of the app may join its worst. */
    IS_INCIDENT = 64,       /* It tells of something that happened, which is still news once it has resolved. */
};

/* A duration that is "never" is UNKNOWN, and a number that is "auto" or "off" NAN. */
struct rule_settings {
#define KEY_SWITCH(name) bool name;
#define KEY_INTEGER(name) int64_t name;
#define KEY_NUMBER(name) double name;
#define KEY_DURATION(name) int64_t name##_ns;
#define KEY_TEXT(name) char(name)[APP_NAME_MAX];
#define KEY(type, name, scope, ...) KEY_##type(name)
#define RULE(constant, name, flags, help) KEY_SWITCH(name)
#include "model/rule_table.h"
#undef KEY
#undef RULE
};

/* The keys of [rules], over struct rule_settings. */
extern const struct setting_table rule_setting_table;

/* A value out of range gets the name "unknown", and no flags. */
const char *alert_rule_name(unsigned rule);
bool alert_rule_is(unsigned rule, unsigned flags);

bool rule_is_on(const struct rule_settings *settings, enum alert_rule rule);
