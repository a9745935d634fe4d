#include "analysis/monitor/link_rules.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

#define SWITCHED_OFF "the rule is switched off"
#define GONE "the phone is gone"

/* However short the grace of `phone_lost`, a phone that is listed gets this long to be heard again. */
#define UNHEARD_MIN_NS (60 * NS_PER_S)

/* A worker that gives up a silent connection hands over what it held back. That one burst is no sign of life. */
#define FLOWING_MIN_NS (750 * NS_PER_MS)

/* Reviews come every second. A longer wait is jankd's own, as on a stuck disk, and says nothing about the phone. */
#define REVIEW_OVERDUE_NS (2 * NS_PER_S)

struct clause {
    char text[LINK_REASON_MAX + 16];
};

void link_rules_init(struct link_rules *rules, int64_t now_mono_ns)
{
    *rules = (struct link_rules){.reviewed_mono_ns = now_mono_ns,
                                 .absent_from_mono_ns = now_mono_ns,
                                 .heard_mono_ns = now_mono_ns,
                                 .stirred_mono_ns = UNKNOWN,
                                 .degraded_from_mono_ns = UNKNOWN};
}

void link_rules_done(struct link_rules *rules)
{
    free(rules->lost);
    free(rules->stalled);
    free(rules->degraded);
}

/* `before` and `text`, or nothing if `text` is empty. */
static struct clause clause_of(const char *before, const char *text)
{
    struct clause clause = {""};

    if (text[0])
        text_format(clause.text, sizeof clause.text, "%s%s", before, text);
    return clause;
}

static struct clause port_clause(const struct watched_phone *phone)
{
    return clause_of(" on USB port ", phone->usb_port);
}

static bool is_gone(const struct link_rules *rules, const struct watched_phone *phone)
{
    return rules->presence == PHONE_ABSENT &&
           phone->now.mono_ns - rules->absent_from_mono_ns >= phone->rules.phone_lost_after_ns;
}

static void review_lost(struct link_rules *rules, struct watched_phone *phone)
{
    const int64_t away_ns = phone->now.mono_ns - rules->absent_from_mono_ns;

    if (!phone->rules.phone_lost) {
        phone_resolve(phone, &rules->lost, SWITCHED_OFF);
    } else if (rules->presence != PHONE_ABSENT) {
        phone_resolve(phone, &rules->lost, "the phone is back%s", port_clause(phone).text);
    } else if (!rules->lost && is_gone(rules, phone)) {
        struct alert *alert = phone_draft_alert(phone, RULE_PHONE_LOST);

        if (!alert)
            return;
        alert_add_figure(alert, "away_s", (double)away_ns / 1e9, (double)phone->rules.phone_lost_after_ns / 1e9);
        phone_fire(phone, &rules->lost, alert, "the phone%s has been gone for %s%s", port_clause(phone).text,
                   units_duration(away_ns).text, clause_of(": ", rules->reason).text);
    }
}

static void review_stalled(struct link_rules *rules, struct watched_phone *phone)
{
    const int64_t limit_ns = phone->rules.capture_stalled_after_ns;

    if (!phone->rules.capture_stalled) {
        phone_resolve(phone, &rules->stalled, SWITCHED_OFF);
    } else if (is_gone(rules, phone) || rules->presence == PHONE_EXCUSED) {
        rules->overdue_ns = 0;
        phone_resolve(phone, &rules->stalled, "%s", rules->presence == PHONE_ABSENT ? GONE : "no data is expected now");
    } else if (!rules->stalled && rules->presence == PHONE_EXPECTED && rules->overdue_ns >= limit_ns) {
        struct alert *alert = phone_draft_alert(phone, RULE_CAPTURE_STALLED);
        const char *reason = rules->rank > 0 ? "" : rules->reason; /* With a rank, it only explains that rank. */

        if (!alert)
            return;
        rules->stirred_mono_ns = UNKNOWN;
        alert_add_figure(alert, "silent_s", (double)rules->overdue_ns / 1e9, (double)limit_ns / 1e9);
        phone_fire(phone, &rules->stalled, alert, "the phone%s has sent nothing for %s%s", port_clause(phone).text,
                   units_duration(rules->overdue_ns).text, clause_of(": ", reason).text);
    }
}

static void review_lower_rank(struct link_rules *rules, struct watched_phone *phone)
{
    if (!is_known(rules->degraded_from_mono_ns))
        rules->degraded_from_mono_ns = phone->now.mono_ns;
    const int64_t degraded_ns = phone->now.mono_ns - rules->degraded_from_mono_ns;
    const int64_t accept_after_ns = phone->rules.capture_degraded_accept_after_ns;

    if (is_known(accept_after_ns) && degraded_ns >= accept_after_ns) {
        rules->best_rank = rules->rank;
        phone_resolve(phone, &rules->degraded, "capture%s now counts as normal", clause_of(" by ", rules->rung).text);
    } else if (!rules->degraded && phone->rules.capture_degraded &&
               degraded_ns >= phone->rules.capture_degraded_after_ns) {
        struct alert *alert = phone_draft_alert(phone, RULE_CAPTURE_DEGRADED);

        if (!alert)
            return;
        alert_add_figure(alert, "rank", rules->rank, rules->best_rank);
        phone_fire(phone, &rules->degraded, alert, "the phone%s gives less than before%s%s", port_clause(phone).text,
                   clause_of(", and is captured by ", rules->rung).text, clause_of(": ", rules->reason).text);
    }
}

static void review_degraded(struct link_rules *rules, struct watched_phone *phone)
{
    const bool is_ranked = rules->presence == PHONE_EXPECTED && rules->rank > 0;

    if (!phone->rules.capture_degraded || is_gone(rules, phone))
        phone_resolve(phone, &rules->degraded, "%s", phone->rules.capture_degraded ? GONE : SWITCHED_OFF);
    if (is_ranked && rules->rank < rules->best_rank) {
        review_lower_rank(rules, phone);
        return;
    }
    if (is_ranked) {
        rules->best_rank = rules->rank;
        phone_resolve(phone, &rules->degraded, "capture%s works again", clause_of(" by ", rules->rung).text);
    }
    if (!rules->degraded)
        rules->degraded_from_mono_ns = UNKNOWN;
}

static void count_silence(struct link_rules *rules, const struct watched_phone *phone)
{
    const int64_t waited_ns = max_i64(0, phone->now.mono_ns - rules->reviewed_mono_ns);

    if (rules->presence == PHONE_EXPECTED)
        rules->overdue_ns += min_i64(waited_ns, REVIEW_OVERDUE_NS);
    rules->reviewed_mono_ns = phone->now.mono_ns;
}

void link_rules_review(struct link_rules *rules, struct watched_phone *phone)
{
    count_silence(rules, phone);
    review_lost(rules, phone);
    review_stalled(rules, phone);
    review_degraded(rules, phone);
}

void link_rules_set(struct link_rules *rules, struct watched_phone *phone, const struct phone_link *link)
{
    count_silence(rules, phone);
    if (link->presence == PHONE_ABSENT && rules->presence != PHONE_ABSENT)
        rules->absent_from_mono_ns = phone->now.mono_ns;
    if (link->usb_port && link->usb_port[0])
        text_copy(phone->usb_port, sizeof phone->usb_port, link->usb_port);
    if (rules->best_rank == 0)
        rules->best_rank = link->best_rank;
    rules->presence = link->presence;
    rules->rank = link->rank;
    text_copy(rules->rung, sizeof rules->rung, link->rung);
    text_copy(rules->reason, sizeof rules->reason, link->reason);
    link_rules_review(rules, phone);
}

void link_rules_note_data(struct link_rules *rules, struct watched_phone *phone)
{
    rules->heard_mono_ns = rules->reviewed_mono_ns = phone->now.mono_ns;
    rules->overdue_ns = 0;
    if (!rules->stalled)
        return;
    if (!is_known(rules->stirred_mono_ns))
        rules->stirred_mono_ns = phone->now.mono_ns;
    if (phone->now.mono_ns - rules->stirred_mono_ns >= FLOWING_MIN_NS)
        phone_resolve(phone, &rules->stalled, "data flows again");
}

const char *link_rules_why_unheard(const struct link_rules *rules, const struct watched_phone *phone)
{
    if (is_gone(rules, phone))
        return GONE;
    if (phone->now.mono_ns - rules->heard_mono_ns >= max_i64(phone->rules.phone_lost_after_ns, UNHEARD_MIN_NS))
        return "the phone sends no data";
    return NULL;
}

void link_rules_restore(struct link_rules *rules, struct watched_phone *phone, const struct alert *firing)
{
    const double best_rank = alert_find_figure(firing, "rank").threshold;

    if (firing->rule == RULE_PHONE_LOST)
        phone_adopt(phone, &rules->lost, firing);
    else if (firing->rule == RULE_CAPTURE_STALLED)
        phone_adopt(phone, &rules->stalled, firing);
    else if (phone_adopt(phone, firing->rule == RULE_CAPTURE_DEGRADED ? &rules->degraded : NULL, firing) &&
             best_rank > rules->best_rank && best_rank <= INT32_MAX)
        rules->best_rank = (int32_t)best_rank;
}

void link_rules_resolve_all(struct link_rules *rules, struct watched_phone *phone, const char *why)
{
    phone_resolve(phone, &rules->lost, "%s", why);
    phone_resolve(phone, &rules->stalled, "%s", why);
    phone_resolve(phone, &rules->degraded, "%s", why);
}
