/* What names a run: its id and its tags. Alerts carry it too. Zeroed is no run. */
#pragma once
#include "base/error.h"
#include "model/bounds.h"

#define WARMUP_TAG "warmup"
#define RUN_OPEN_WORD "open" /* In place of a verdict. */

enum { RUN_ID_MAX = 24, RUN_TAG_NAME_MAX = 64, RUN_TAG_VALUE_MAX = 256 };

struct run_label {
    char id[RUN_ID_MAX]; /* 16 hex digits. */
    size_t tag_count;
    struct run_tag {
        char name[RUN_TAG_NAME_MAX];
        char value[RUN_TAG_VALUE_MAX];
    } tags[RUN_TAGS_MAX];
};

bool run_id_is_valid(const char *id);

/* The start of a run's or an alert's id, as a user gave it. */
MUST_CHECK int id_start_take(const char *word, char start[RUN_ID_MAX], struct error *err);

/* "NAME=VALUE", as an option's `take` whose context is a label. */
MUST_CHECK int run_label_take_option(void *label, const char *text, struct error *err);

/* NULL if it has no such tag. */
const char *run_label_tag(const struct run_label *label, const char *name);

/* Cleans both. Refuses an empty or repeated name, text that does not fit, and one tag too many. */
MUST_CHECK int run_label_add_tag(struct run_label *label, const char *name, const char *value, struct error *err);

/* "0123456789abcdef (build=7, job=ui)", cut short if need be. Returned by value, to stand in a printf. */
struct run_label_text {
    char text[320];
};

struct run_label_text run_label_text(const struct run_label *label);

/* How a rack's refusal begins when the phone has no run to mark or to stop. */
#define RUN_NONE_OPEN "no run is open on"
