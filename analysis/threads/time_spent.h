/* Where a thread's time went, by cause, and who or what took most of each; and the frame slices that carry this. */
#pragma once
#include "model/cause.h"
#include "model/event.h"

enum { ACCOUNT_SUSPECTS = 16, ACCOUNT_TRAILS = 8, CULPRITS_KEPT = 3 };

/* One way in which a chain of waits has stood: the thread's own wait, then each hop. Unused steps are zeroed. */
struct trail {
    struct trail_step {
        enum cause cause;
        uint64_t id; /* Of a binder call or a lock, the same as its suspect's. */
    } steps[1 + CHAIN_HOPS];
    int64_t spent_ns;
    char names[CHAIN_HOPS][HOP_CULPRIT_MAX];
};

/* While the time passes. Only the largest suspects are kept; the sums by cause are exact. */
struct time_account {
    int64_t spent_ns[CAUSE_COUNT];
    size_t suspect_count;
    struct suspect {
        uint64_t id;
        int64_t spent_ns;
        enum cause cause;
    } suspects[ACCOUNT_SUSPECTS];
    char names[ACCOUNT_SUSPECTS][CULPRIT_MAX];
    size_t trail_count;
    struct trail trails[ACCOUNT_TRAILS];
};

/* Afterwards. Zeroed is empty. */
struct time_spent {
    int64_t spent_ns[CAUSE_COUNT];
    struct culprit {
        enum cause cause;
        char name[CULPRIT_MAX];
    } culprits[CULPRITS_KEPT];
    enum cause chained; /* Binder calls or locks, whichever took longer: the cause whose culprit `chain` follows. */
    struct hop chain[CHAIN_HOPS];
};

void account_clear(struct time_account *account);

/* Credits a suspect, without adding to the cause's sum. Returns room for its name if it is new, else NULL. */
char *account_suspect(struct time_account *account, enum cause cause, uint64_t id, int64_t spent_ns);

/* The same for a trail. */
struct trail *account_trail(struct time_account *account, const struct trail_step steps[1 + CHAIN_HOPS],
                            int64_t spent_ns);

/* Changes a step in every trail that has it. */
void account_rename_step(struct time_account *account, struct trail_step from, struct trail_step to);

/* `spent_ns` is the account's own, or an earlier copy of it. */
void time_spent_from_account(struct time_spent *spent, const struct time_account *account,
                             const int64_t spent_ns[CAUSE_COUNT]);

/* Adds `from`, shrunk in proportion if it is more than `most_ns`. Returns how much that was. */
int64_t time_spent_add(struct time_spent *into, const struct time_spent *from, int64_t most_ns);

/* "" if none is known. */
const char *time_spent_culprit(const struct time_spent *spent, enum cause cause);

static inline bool cause_is_work(enum cause cause)
{
    return cause == CAUSE_APP_WORK || cause == CAUSE_RENDER_THREAD;
}

enum slice_role {
    ROLE_NONE,
    ROLE_VSYNC_REQUEST, /* The thread will run a doFrame. */
    ROLE_DO_FRAME,
    ROLE_NATIVE_FRAME, /* AChoreographer_vsyncCallback */
    ROLE_DRAW_FRAME,
    ROLE_RESYNC,          /* Inside a doFrame: some releases then draw the frame under this token. */
    ROLE_ANIMATION,       /* The render thread animates by itself, as for a spinner or a ripple. */
    ROLE_ANIMATION_FRAME, /* The same, once it is seen to draw. */
};

/* What the slices inside a doFrame show of it. */
enum frame_sign {
    SIGN_CALLBACKS = 1 << 0, /* Choreographer ran a step that draws nothing: input, animation or commit. */
    SIGN_TRAVERSAL = 1 << 1,
    SIGN_LAYOUT = 1 << 2,
    SIGN_DRAW = 1 << 3,    /* The traversal came to its draw, which may find nothing to do. */
    SIGN_PICTURE = 1 << 4, /* It recorded or queued one. */
};

enum { THREAD_NAME_MAX = 32, THREAD_STATES = THREAD_BLOCKED + 1 };

/* A frame slice. Only the first block is set when it begins. */
struct thread_frame {
    enum slice_role role;
    int32_t pid;
    int32_t tid;
    int64_t token; /* From its name; or UNKNOWN. */
    int64_t group; /* What it shares with its DrawFrames: the token, else a negative number of ours, else UNKNOWN. */
    bool is_bare;
    bool serves_resynced; /* A DrawFrame whose doFrame, still open, began under another token. */
    int64_t start_ns;

    int64_t end_ns;
    unsigned signs;
    int64_t drawn_group;             /* A doFrame's `group`, unless it was drawn under the token that it resynced to. */
    int64_t state_ns[THREAD_STATES]; /* By enum thread_state; UNKNOWN where the trace does not tell. */
    int64_t stage_ns[STAGE_NONE + 1]; /* By enum window_stage; for a doFrame, as far as `own`. */
    int64_t busy_since_ns;     /* Other slices ran from then up to its start, soon after a frame; else UNKNOWN. */
    struct time_spent lead_in; /* What the thread had been busy with, since it last had nothing to do. */
    struct time_spent own;     /* For a doFrame, only up to where the render thread took over. */
};

/* A finished slice (`state` is THREAD_UNKNOWN), or a stretch in one state, of a thread that draws. */
struct thread_activity {
    int32_t tid;
    int64_t start_ns;
    int64_t end_ns;
    uint32_t depth;
    enum thread_state state;
    enum cause cause;
    const char *name; /* Clean text, valid for the call. */
};

struct tracker_listener {
    void (*frame_begun)(void *context, const struct thread_frame *frame);
    void (*frame_ended)(void *context, const struct thread_frame *frame);
    void *context;
};

struct activity_listener {
    void (*take)(void *context, const struct thread_activity *activity);
    void *context;
};
