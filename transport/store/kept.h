/* What one phone, or the rack, puts in the store: summaries, alerts, and small values that outlive the process. Nothing
 * here fails: trouble is counted, and shown in the rack's status. */
#pragma once
#include "transport/store/outbox.h"

enum { KEPT_TEXT_MAX = 256 };

struct alert;
struct summary;

/* Passed by value. Both members are borrowed. */
struct kept {
    struct outbox *outbox;
    const char *device; /* A phone's id, unescaped, or THE_RACK. */
};

/* False if it is dropped. */
bool kept_add_summary(struct kept kept, const struct summary *summary);

/* A firing alert is also kept, in the same commit, until one with its id resolves it. */
void kept_add_alert(struct kept kept, const struct alert *alert);

/* Values are committed no later than the next message. A missing one is empty or UNKNOWN. The bytes that are got last
 * until the next call with the outbox. */
void kept_put(struct kept kept, const char *name, struct bytes value);
struct bytes kept_get(struct kept kept, const char *name);
void kept_put_text(struct kept kept, const char *name, const char *value);
void kept_get_text(struct kept kept, const char *name, char value[KEPT_TEXT_MAX]);
void kept_put_integer(struct kept kept, const char *name, int64_t value);
int64_t kept_get_integer(struct kept kept, const char *name);

/* Either may be NULL, and may call the outbox. */
struct kept_visitor {
    void (*take_state)(void *context, const char *device, const struct device_state *state);
    void (*take_firing)(void *context, const char *device, const struct alert *alert);
    void *context;
};

/* Gives what is committed: each phone with its last state, and then the alerts that are firing. */
void kept_visit(struct outbox *outbox, struct kept_visitor visitor);

/* Appends a value of the rack's from the store in `folder`, which it leaves as it is; nothing if that cannot be had. */
void kept_peek(const char *folder, const char *name, struct buffer *value);
