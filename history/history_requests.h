/* Keeps a rack's history up with its store, and answers what is asked of it and of the alerts that are firing. */
#pragma once
#include "history/hourly_tallies.h"
#include "transport/mqtt/requests.h"

/* Set the first two. It must not move once it is open. */
struct history_service {
    struct history *history;
    struct history_hooks hooks;
    int64_t due_ns;
    uint64_t added; /* The store's count of messages at the last catching up. */
    bool is_failing;
};

void history_service_open(struct history_service *service, struct requests *requests);

/* Returns when to call again. */
int64_t history_service_tend(struct history_service *service, int64_t now_mono_ns);
