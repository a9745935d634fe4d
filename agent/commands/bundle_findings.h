/* What the doctor understood of one phone, and its two forms. */
#pragma once
#include <stdio.h>

#include "capture/live.h"
#include "model/readings.h"
#include "model/record.h"
#include "model/tally.h"

enum { WAYS_MAX = 5 };

struct way {
    const char *name;
    int64_t trial;                    /* Which of the bundle's trials it is, from 0; UNKNOWN if it has none. */
    char problem[PHONE_SENTENCE_MAX]; /* Why it does not work, or ended early. */
    struct live_status status;        /* The last that the worker reported. */
    enum frame_source source;
    int64_t first_tick_ns; /* Both UNKNOWN without a tick. */
    int64_t last_tick_ns;
    struct frame_counts frames;
    struct losses losses;
};

struct findings {
    const char *platform;
    const char *device;
    struct live_status identity;
    size_t way_count;
    struct way ways[WAYS_MAX];
    struct fact_list readings; /* The last value of each fact and gauge, unless an earlier one told more. */

    size_t question_count;
    struct question {
        char text[PHONE_SENTENCE_MAX]; /* A command or a service, with N for each long number. */
        uint64_t asked;
        uint64_t answered;
        size_t longest_answer;
    } questions[BUNDLE_QUESTIONS_MAX];
};

void findings_take_record(struct findings *findings, struct way *way, const struct record *record);

/* Lists the commands and services in these chunks. */
void findings_take_chunks(struct findings *findings, struct bytes chunks);

bool way_works(const struct way *way);

void findings_write_json(const struct findings *findings, FILE *out);
void findings_write_text(const struct findings *findings, FILE *out);
