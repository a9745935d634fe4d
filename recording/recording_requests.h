/* Answers what jankctl asks about recordings. It remembers nothing of a pull, so either end may restart during one. */
#pragma once
#include "recording/phone_recording.h"
#include "transport/mqtt/requests.h"

struct recording_service {
    struct segment_store *store;

    /* The rack's phones, for `index` from 0 up; NULL past the last. */
    struct phone_recording *(*recording_at)(void *context, size_t index);
    void *context;
};

/* `service` is borrowed for good. */
void recording_service_open(struct recording_service *service, struct requests *requests);
