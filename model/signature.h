/* What late frames with the same trouble have in common, in words that are equal across phones and builds. */
#pragma once
#include "model/frame.h"

enum { SCREEN_NAME_MAX = 96, SIGNATURE_TEXT_MAX = APP_NAME_MAX + SCREEN_NAME_MAX + CULPRIT_MAX + 96 };

/* "MainActivity" for an activity's window or surface, "StatusBar" for another. Empty if the source names none. */
struct screen_name {
    char text[SCREEN_NAME_MAX];
};

struct screen_name screen_of_layer(const char *layer);

/* Any text may be empty. */
struct signature {
    enum cause cause;
    char app[APP_NAME_MAX]; /* The package, without the name of its process. */
    char screen[SCREEN_NAME_MAX];
    char culprit[CULPRIT_MAX]; /* The slice, server or lock, without ids, addresses and numbers. */
};

struct signature signature_of(const struct frame *missed);
bool signatures_equal(const struct signature *one, const struct signature *other);

/* "com.example.shop / Cart / binder / system_server", without the parts that are empty. */
struct signature_text {
    char text[SIGNATURE_TEXT_MAX];
};

struct signature_text signature_text(const struct signature *signature);

struct signature_cost {
    struct signature signature;
    uint64_t frames; /* Those whose first cause it was. */
    int64_t lost_ns;
};

/* "1.20 s in 14 frames: com.example.shop / Cart / gc" */
struct signature_text signature_cost_text(const struct signature_cost *cost);

/* One for each of the frame's causes. Returns how many. */
size_t signature_costs_of(const struct frame *missed, struct signature_cost costs[2]);

/* Adds `cost` to `list`, which has the most time lost first. In a full list, the last or `cost` is left out, whichever
 * lost less. Returns how many frames that was, and at least 1. */
uint64_t signatures_add(struct signature_cost *list, size_t *count, size_t capacity, const struct signature_cost *cost);

/* The same for one missed frame. */
uint64_t signatures_add_frame(struct signature_cost *list, size_t *count, size_t capacity, const struct frame *missed);
