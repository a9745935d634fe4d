/* What the parts of the uplink hand to it for publishing, and how they back off when the broker refuses. */
#pragma once
#include "base/buffer.h"
#include "transport/mqtt/mqtt.h"
#include "transport/topic.h"

/* A message on its way. The uplink keeps it, without the payload, until the broker has answered. */
struct letter {
    enum topic_kind kind;
    char leaf[DEVICE_ID_MAX];
    uint64_t seq;
    uint64_t store_id;
    bool is_goodbye; /* The status that ends a run. */
};

#define REFUSED_FIRST_NS NS_PER_S
#define REFUSED_MAX_NS (30 * NS_PER_S)

/* The next wait after a refusal; `wait_ns` is 0 after a success. */
static inline int64_t longer_wait_ns(int64_t wait_ns)
{
    return min_i64(max_i64(2 * wait_ns, REFUSED_FIRST_NS), REFUSED_MAX_NS);
}
