/* Why a frame was late, and the evidence for it. */
#pragma once
#include "base/basics.h"

/* The numbers are part of the fleet contract. */
enum cause {
#define CAUSE(constant, ...) constant,
#include "model/cause_table.h"
#undef CAUSE
    CAUSE_COUNT,
};

enum cause_thread { CAUSE_THREAD_NONE, CAUSE_THREAD_UI, CAUSE_THREAD_RENDER, CAUSE_THREAD_COUNT };
enum { CULPRIT_MAX = 96, HOP_CULPRIT_MAX = 68, CHAIN_HOPS = 3, CAUSE_SENTENCE_MAX = 640 };

/* What the server or lock owner that was waited for did for most of that time. Zeroed is none. */
struct hop {
    int64_t spent_ns;
    enum cause cause; /* CAUSE_APP_WORK for any work, and CAUSE_UNKNOWN for a wait of no known kind. */
    char culprit[HOP_CULPRIT_MAX];
};

struct explanation {
    enum cause cause;
    enum cause_thread thread;
    int64_t evidence_ns;       /* The time that went to it, or UNKNOWN. */
    char culprit[CULPRIT_MAX]; /* The slice, server, rival or lock; for CAUSE_UNKNOWN, what is missing. May be empty. */
    enum cause stage;          /* Beside a cause that is no stage: the one in which its time went, or CAUSE_NONE. */
    bool has_usual;
    int64_t usual_ns; /* What the same took in the window's on-time frames. */
    int64_t left_ns;  /* The part of the frame's lateness that neither of its causes covers; 0 if it is slight. */
    struct hop chain[CHAIN_HOPS]; /* The first is of `culprit`, and each further one of the culprit before it. */
};

/* "binder", "app_work", ...; NULL for CAUSE_NONE. */
const char *cause_name(unsigned cause);

/* What happened, and what usually helps; a sentence or two, empty for CAUSE_NONE. */
const char *cause_meaning(unsigned cause);
const char *cause_remedy(unsigned cause);

/* Whether it lies after the app has done its part. */
bool cause_is_compositors(enum cause cause);

/* "main", "render", or empty. */
const char *cause_thread_name(enum cause_thread thread);

/* "main thread waited 38.0 ms on a binder call to system_server" */
void explanation_sentence(const struct explanation *explanation, char sentence[CAUSE_SENTENCE_MAX]);
