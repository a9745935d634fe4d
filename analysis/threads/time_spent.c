#include "analysis/threads/time_spent.h"

#include "base/text.h"

void account_clear(struct time_account *account)
{
    memset(account->spent_ns, 0, sizeof account->spent_ns);
    account->suspect_count = 0;
}

static size_t least_suspect(const struct time_account *account)
{
    size_t least = 0;
    int64_t least_ns = account->suspects[0].spent_ns;

    for (size_t i = 1; i < ACCOUNT_SUSPECTS; i++) {
        least = account->suspects[i].spent_ns < least_ns ? i : least;
        least_ns = min_i64(least_ns, account->suspects[i].spent_ns);
    }
    return least;
}

char *account_suspect(struct time_account *account, enum cause cause, uint64_t id, int64_t spent_ns)
{
    for (struct suspect *suspect = account->suspects; suspect < account->suspects + account->suspect_count; suspect++) {
        if (suspect->id == id && suspect->cause == cause) {
            suspect->spent_ns = saturating_add(suspect->spent_ns, spent_ns);
            return NULL;
        }
    }
    const size_t slot = account->suspect_count < ACCOUNT_SUSPECTS ? account->suspect_count++ : least_suspect(account);
    account->suspects[slot] = (struct suspect){.id = id, .spent_ns = spent_ns, .cause = cause};
    return account->names[slot];
}

/* Slices nest, so the outermost always has the most work. The telling one is the smallest that still has half. */
static const char *chief_suspect(const struct time_account *account, enum cause cause, int64_t total_ns)
{
    enum { SMALLEST_SHARE = 5 };
    const struct suspect *largest = NULL;
    const struct suspect *innermost = NULL;

    for (size_t i = 0; i < account->suspect_count; i++) {
        const struct suspect *suspect = &account->suspects[i];

        if (suspect->cause != cause || (cause != CAUSE_CPU_WAIT && suspect->spent_ns < total_ns / SMALLEST_SHARE))
            continue;
        if (!largest || suspect->spent_ns > largest->spent_ns)
            largest = suspect;
        if (suspect->spent_ns >= total_ns / 2 && (!innermost || suspect->spent_ns < innermost->spent_ns))
            innermost = suspect;
    }
    const struct suspect *chief = cause_is_work(cause) && innermost ? innermost : largest;
    return chief ? account->names[chief - account->suspects] : NULL;
}

/* The slot of this cause's culprit, else of the cause that matters least, if that matters less than this one. */
static struct culprit *culprit_slot(struct time_spent *spent, enum cause cause)
{
    struct culprit *least = &spent->culprits[0];

    for (size_t i = 0; i < CULPRITS_KEPT; i++) {
        struct culprit *culprit = &spent->culprits[i];

        if (culprit->cause == cause)
            return culprit;
        least = spent->spent_ns[culprit->cause] < spent->spent_ns[least->cause] ? culprit : least;
    }
    return spent->spent_ns[least->cause] < spent->spent_ns[cause] ? least : NULL;
}

void time_spent_from_account(struct time_spent *spent, const struct time_account *account,
                             const int64_t spent_ns[CAUSE_COUNT])
{
    memset(spent, 0, sizeof *spent);
    memcpy(spent->spent_ns, spent_ns, sizeof spent->spent_ns);
    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++) {
        const char *name = spent_ns[cause] > 0 ? chief_suspect(account, cause, spent_ns[cause]) : NULL;
        struct culprit *slot = name ? culprit_slot(spent, cause) : NULL;

        if (slot) {
            slot->cause = cause;
            memcpy(slot->name, name, strlen(name) + 1);
        }
    }
}

static int64_t sum_ns(const struct time_spent *spent)
{
    int64_t total_ns = 0;

    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        total_ns = saturating_add(total_ns, spent->spent_ns[cause]);
    return total_ns;
}

int64_t time_spent_add(struct time_spent *into, const struct time_spent *from, int64_t most_ns)
{
    const int64_t total_ns = sum_ns(from);
    const int64_t added_ns = max_i64(0, min_i64(total_ns, min_i64(most_ns, TIME_MAX_NS)));
    int64_t shares_ns[CAUSE_COUNT];

    if (added_ns == 0)
        return 0;
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
        shares_ns[cause] = (int64_t)((double)from->spent_ns[cause] * ((double)added_ns / (double)total_ns));
        into->spent_ns[cause] = min_i64(into->spent_ns[cause] + shares_ns[cause], TIME_MAX_NS);
    }
    for (size_t i = 0; i < CULPRITS_KEPT; i++) {
        const enum cause cause = from->culprits[i].cause;
        const bool is_most = cause != CAUSE_NONE && shares_ns[cause] > into->spent_ns[cause] / 2;
        struct culprit *slot = is_most ? culprit_slot(into, cause) : NULL;

        if (slot)
            *slot = from->culprits[i];
    }
    return added_ns;
}

const char *time_spent_culprit(const struct time_spent *spent, enum cause cause)
{
    for (size_t i = 0; i < CULPRITS_KEPT; i++) {
        if (spent->culprits[i].cause == cause)
            return spent->culprits[i].name;
    }
    return "";
}
