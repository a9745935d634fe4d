/* Answers what jankctl asks about recordings. It remembers nothing of a pull, so either end may restart during one. */
#pragma once
#include "agent/recordings/tape.h"
#include "transport/mqtt/requests.h"

#define RECORD_DURATION_MAX_NS (3600 * NS_PER_S)

struct recording_service {
    struct archive *archive;

    /* The rack's phones, for `index` from 0 up; NULL past the last. */
    struct tape *(*tape_at)(void *context, size_t index);
    void *context;
};

/* `service` is borrowed for good. */
void recording_service_open(struct recording_service *service, struct requests *requests);
