#include "analysis/threads/time_spent.h"

#include "base/text.h"

void account_clear(struct time_account *account)
{
    memset(account->spent_ns, 0, sizeof account->spent_ns);
    account->suspect_count = account->trail_count = 0;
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

static bool steps_equal(const struct trail_step *one, const struct trail_step *other, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (one[i].cause != other[i].cause || one[i].id != other[i].id)
            return false;
    }
    return true;
}

struct trail *account_trail(struct time_account *account, const struct trail_step steps[1 + CHAIN_HOPS],
                            int64_t spent_ns)
{
    struct trail *slot = account->trails;

    for (struct trail *trail = account->trails; trail < account->trails + account->trail_count; trail++) {
        if (steps_equal(trail->steps, steps, 1 + CHAIN_HOPS)) {
            trail->spent_ns = saturating_add(trail->spent_ns, spent_ns);
            return NULL;
        }
        slot = trail->spent_ns < slot->spent_ns ? trail : slot;
    }
    if (account->trail_count < ACCOUNT_TRAILS)
        slot = &account->trails[account->trail_count++];
    memcpy(slot->steps, steps, sizeof slot->steps);
    slot->spent_ns = spent_ns;
    return slot;
}

void account_rename_step(struct time_account *account, struct trail_step from, struct trail_step to)
{
    for (size_t i = account->trail_count; i > 0; i--) {
        for (size_t hop = 1; hop <= CHAIN_HOPS; hop++) {
            if (!steps_equal(&account->trails[i - 1].steps[hop], &from, 1))
                continue;
            struct trail renamed = account->trails[i - 1];

            account->trails[i - 1] = account->trails[--account->trail_count];
            renamed.steps[hop] = to;
            struct trail *fresh = account_trail(account, renamed.steps, renamed.spent_ns);
            if (fresh)
                *fresh = renamed;
            break;
        }
    }
}

/* The time of the trails that run as `leader` does up to `hop`. Work is the same step in whatever slice. */
static int64_t time_along(const struct time_account *account, const struct trail *leader, size_t hop)
{
    const enum cause cause = leader->steps[hop].cause;
    int64_t spent_ns = 0;

    for (const struct trail *trail = account->trails; trail < account->trails + account->trail_count; trail++) {
        if (trail->steps[hop].cause == cause &&
            steps_equal(trail->steps, leader->steps, hop + (cause == CAUSE_BINDER || cause == CAUSE_LOCK)))
            spent_ns = saturating_add(spent_ns, trail->spent_ns);
    }
    return spent_ns;
}

/* Each hop is what took most of the wait before it, if that is a real share. */
static void follow_trails(struct hop chain[CHAIN_HOPS], const struct time_account *account,
                          const struct suspect *suspect, int64_t waited_ns)
{
    enum { SMALLEST_SHARE = 3 };
    const struct trail_step own = {suspect->cause, suspect->id};
    const struct trail_step *path = &own;

    for (size_t hop = 1; hop <= CHAIN_HOPS; hop++) {
        const struct trail *best = NULL;
        int64_t best_ns = 0;

        for (const struct trail *trail = account->trails; trail < account->trails + account->trail_count; trail++) {
            const bool goes_on = trail->steps[hop].cause != CAUSE_NONE && steps_equal(trail->steps, path, hop);
            const int64_t along_ns = goes_on ? time_along(account, trail, hop) : 0;

            if (along_ns > best_ns || (best && along_ns == best_ns && trail->spent_ns > best->spent_ns)) {
                best = trail;
                best_ns = along_ns;
            }
        }
        if (!best || best_ns < waited_ns / SMALLEST_SHARE)
            return;
        const enum cause cause = best->steps[hop].cause;

        waited_ns = min_i64(best_ns, waited_ns);
        chain[hop - 1] = (struct hop){.spent_ns = waited_ns, .cause = cause};
        if (cause == CAUSE_BINDER || cause == CAUSE_LOCK || best->spent_ns >= best_ns / 2)
            text_copy(chain[hop - 1].culprit, HOP_CULPRIT_MAX, best->names[hop - 1]);
        path = best->steps;
    }
}

/* Slices nest, so the outermost always has the most work. The telling one is the smallest that still has half. */
static const struct suspect *chief_suspect(const struct time_account *account, enum cause cause, int64_t total_ns)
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
    return cause_is_work(cause) && innermost ? innermost : largest;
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
        const struct suspect *chief = spent_ns[cause] > 0 ? chief_suspect(account, cause, spent_ns[cause]) : NULL;
        struct culprit *slot = chief ? culprit_slot(spent, cause) : NULL;

        if (!slot)
            continue;
        const char *name = account->names[chief - account->suspects];

        slot->cause = cause;
        memcpy(slot->name, name, strlen(name) + 1);
        if (account->trail_count > 0 &&
            cause == (spent_ns[CAUSE_LOCK] > spent_ns[CAUSE_BINDER] ? CAUSE_LOCK : CAUSE_BINDER)) {
            spent->chained = cause;
            follow_trails(spent->chain, account, chief, min_i64(spent_ns[cause], TIME_MAX_NS));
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

        if (!slot)
            continue;
        *slot = from->culprits[i];
        if (cause == into->chained)
            into->chained = CAUSE_NONE;
        if (cause != from->chained || into->spent_ns[cause] < into->spent_ns[into->chained])
            continue;
        into->chained = cause;
        for (size_t hop = 0; hop < CHAIN_HOPS; hop++) {
            into->chain[hop] = from->chain[hop];
            into->chain[hop].spent_ns =
                (int64_t)((double)from->chain[hop].spent_ns * ((double)added_ns / (double)total_ns));
        }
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
