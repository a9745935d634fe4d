/* Where a thread's time went, by cause, and who or what took most of each. */
#pragma once
#include "model/cause.h"

enum { TALLY_SUSPECTS = 16, EVIDENCE_CULPRITS = 3 };

/* While the time passes. Only the largest suspects are kept; the sums by cause are exact. */
struct tally {
    int64_t spent_ns[CAUSE_COUNT];
    size_t suspect_count;
    struct suspect {
        uint64_t id;
        int64_t spent_ns;
        enum cause cause;
    } suspects[TALLY_SUSPECTS];
    char names[TALLY_SUSPECTS][CULPRIT_MAX];
};

/* Afterwards. Zeroed is empty. */
struct evidence {
    int64_t spent_ns[CAUSE_COUNT];
    struct culprit {
        enum cause cause;
        char name[CULPRIT_MAX];
    } culprits[EVIDENCE_CULPRITS];
};

void tally_clear(struct tally *tally);

/* Credits a suspect, without adding to the cause's sum. Returns room for its name if it is new, else NULL. */
char *tally_suspect(struct tally *tally, enum cause cause, uint64_t id, int64_t spent_ns);

/* `spent_ns` is the tally's own, or an earlier copy of it. */
void evidence_from_tally(struct evidence *evidence, const struct tally *tally, const int64_t spent_ns[CAUSE_COUNT]);

int64_t evidence_total_ns(const struct evidence *evidence);

/* Adds `from`, shrunk in proportion if it is more than `most_ns`. Returns how much that was. */
int64_t evidence_add(struct evidence *into, const struct evidence *from, int64_t most_ns);

/* "" if none is known. */
const char *evidence_culprit(const struct evidence *evidence, enum cause cause);

static inline bool cause_is_work(enum cause cause)
{
    return cause == CAUSE_APP_WORK || cause == CAUSE_RENDER_THREAD;
}
