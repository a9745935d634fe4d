/* Facts (text, sent when it changes) and gauges (numbers). They travel by name, since a phone may offer some that
 * model/reading_table.h does not declare, such as its GPU's counters. */
#pragma once
#include "model/bounds.h"

#define FACT_UNAVAILABLE "unavailable" /* The value of a fact that the phone was asked for and does not offer. */
#define FOREGROUND_NONE "none"
#define ASKED_FPS_VIDEO "video"
#define ASKED_FPS_NONE "none"

#define FACT(constant, name, flags, help) extern const char(constant)[];
#define GAUGE FACT
#include "model/reading_table.h"
#undef GAUGE
#undef FACT

enum {
    FACT_COUNT = 0
#define FACT(constant, name, flags, help) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum
#define GAUGE(constant, name, flags, help)
#include "model/reading_table.h"
#undef GAUGE
#undef FACT
    ,
    GAUGE_COUNT = 0
#define FACT(constant, name, flags, help)
#define GAUGE(constant, name, flags, help) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum
#include "model/reading_table.h"
#undef GAUGE
#undef FACT
};

enum { READING_NAME_MAX = 64, FACT_VALUE_MAX = 256 };

enum reading_flag {
    IS_CONDITION = 1, /* Runs record it, and two runs are compared only if they share it. */
    IS_OF_APP = 2,    /* It speaks of whichever app is in front. */
    IS_STREAMED = 4,  /* It comes about once a second, and is soon stale. Others are polled, and slow to change. */
    IS_JUDGED = 8,    /* Rules read it. */
    IS_PLOTTED = 16,  /* A result keeps it over time. */
};

struct reading_kind {
    const char *name;
    unsigned flags;
    const char *help;
};

extern const struct reading_kind fact_kinds[FACT_COUNT];
extern const struct reading_kind gauge_kinds[GAUGE_COUNT];

/* The index of its row, or the table's length if it has none. */
size_t fact_index(const char *name);
size_t gauge_index(const char *name);

/* A fact without a row has none of the flags, and a gauge without one is streamed. */
bool fact_is(const char *name, enum reading_flag flag);
bool gauge_is(const char *name, enum reading_flag flag);

/* "none", "light", "moderate", "severe", ... */
const char *thermal_status_name(double status);

/* The latest value of each fact. Zeroed is empty. */
struct fact_list {
    size_t count;
    struct fact {
        char name[READING_NAME_MAX];
        char value[FACT_VALUE_MAX];
        bool changed; /* For the list's owner to set. */
    } list[FACTS_MAX];
};

/* NULL if there is none of that name. */
const struct fact *fact_list_find(const struct fact_list *facts, const char *name);

/* Cleans both, and replaces a value of the same name. NULL if there is no room. */
struct fact *fact_list_set(struct fact_list *facts, const char *name, const char *value);
