/* Who has asked jankd to leave one phone alone, and until when. Holds outlive a restart. */
#pragma once
#include "transport/mqtt/requests.h"
#include "transport/store/kept.h"

#define HOLD_MAX_NS (HOLD_MAX_S * NS_PER_S)

struct holds {
    struct kept kept;
    struct requests *requests;
    size_t count;
    struct hold {
        int64_t holder; /* A hash of the name. */
        int64_t lease_ns;
        int64_t until_ns;
        bool is_unconfirmed;
        struct asker asker;
    } entries[HOLDERS_MAX];
    int64_t keep_due_ns;
};

/* Starts with the holds of the last run. The time that jankd was away does not count against them. */
void holds_init(struct holds *holds, struct kept kept, struct requests *requests, int64_t now_mono_ns);

/* Serves a Hold command. */
MUST_CHECK int holds_take(struct holds *holds, const struct request *request, struct error *err);

/* Ends those that have run out, and confirms new ones once there is no worker. Returns when to call again. */
int64_t holds_tend(struct holds *holds, bool has_worker, int64_t now_mono_ns);
