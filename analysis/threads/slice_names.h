/* What the names of Android's own slices say about a thread. */
#pragma once
#include "base/bytes.h"
#include "model/cause.h"

enum slice_role {
    ROLE_NONE,
    ROLE_VSYNC_REQUEST, /* The thread will run a doFrame. */
    ROLE_DO_FRAME,
    ROLE_NATIVE_FRAME, /* AChoreographer_vsyncCallback */
    ROLE_DRAW_FRAME,
    ROLE_RESYNC, /* Inside a doFrame: some releases then draw the frame under this token. */
};

struct slice_meaning {
    enum slice_role role;
    int64_t token;        /* UNKNOWN if the name has no valid one. */
    bool is_bare;         /* A frame slice from before Android 12, whose name has no id at all. */
    enum cause waits_for; /* What a wait inside it is for, or CAUSE_NONE. */
    struct bytes label;   /* The part of the name worth showing. */
};

struct slice_meaning slice_meaning_of(struct bytes name);

static inline bool role_is_frame(enum slice_role role)
{
    return role == ROLE_DO_FRAME || role == ROLE_NATIVE_FRAME || role == ROLE_DRAW_FRAME;
}
