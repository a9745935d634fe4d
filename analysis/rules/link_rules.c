/* `phone_lost`, `capture_stalled` and `capture_degraded`. They run on the host's clock. */
#include "analysis/rules/rule.h"
#include "base/text.h"
#include "base/units.h"

#define GONE "the phone is gone"

/* A worker that gives up a silent connection hands over what it held back. That one burst is no sign of life. */
#define FLOWING_MIN_NS (750 * NS_PER_MS)

/* Since when data has come again during a stall, or the capture has been degraded; UNKNOWN while not. */
struct spell {
    int64_t from_mono_ns;
    int64_t heard_mono_ns; /* When the stall began. */
};

struct clause {
    char text[LINK_REASON_MAX + 16];
};

/* `before` and `text`, or nothing if `text` is empty. */
static struct clause clause_of(const char *before, const char *text)
{
    struct clause clause = {""};

    if (text[0])
        text_format(clause.text, sizeof clause.text, "%s%s", before, text);
    return clause;
}

static struct clause port_clause(const struct watch *watch)
{
    return clause_of(" on USB port ", watch->phone->usb_port);
}

static void reset(struct watch *watch)
{
    *(struct spell *)watch->state = (struct spell){UNKNOWN, watch->phone->link.heard_mono_ns};
}

static void review_lost(struct watch *watch, int64_t now_ns)
{
    const struct link_state *link = &watch->phone->link;
    const int64_t away_ns = now_ns - link->absent_from_mono_ns;
    struct alert *alert = phone_is_gone(watch->phone) ? watch_draft(watch, UNKNOWN, UNKNOWN) : NULL;

    if (watch->firing && link->presence != PHONE_ABSENT)
        watch_resolve(watch, "the phone is back%s", port_clause(watch).text);
    if (!alert)
        return;
    alert_add_figure(alert, "away_s", (double)away_ns / 1e9, (double)watch->settings->phone_lost_after_ns / 1e9);
    watch_fire(watch, alert, "the phone%s has been gone for %s%s", port_clause(watch).text,
               units_duration(away_ns).text, clause_of(": ", link->reason).text);
}

const struct rule phone_lost_rule = {.review = review_lost};

static void review_stalled(struct watch *watch, int64_t now_ns)
{
    struct link_state *link = &watch->phone->link;
    struct spell *flowing = watch->state;
    const int64_t limit_ns = watch->settings->capture_stalled_after_ns;

    if (phone_is_gone(watch->phone) || link->presence == PHONE_EXCUSED) {
        link->overdue_ns = 0;
        watch_resolve(watch, "%s", link->presence == PHONE_ABSENT ? GONE : "no data is expected now");
    } else if (watch->firing && link->heard_mono_ns > flowing->heard_mono_ns) {
        if (!is_known(flowing->from_mono_ns))
            flowing->from_mono_ns = now_ns;
        if (link->heard_mono_ns - flowing->from_mono_ns >= FLOWING_MIN_NS)
            watch_resolve(watch, "data flows again");
    }
    struct alert *alert =
        link->presence == PHONE_EXPECTED && link->overdue_ns >= limit_ns ? watch_draft(watch, UNKNOWN, UNKNOWN) : NULL;
    if (!alert)
        return;
    reset(watch);
    alert_add_figure(alert, "silent_s", (double)link->overdue_ns / 1e9, (double)limit_ns / 1e9);
    if (link->reads_slowly) {
        watch_fire(watch, alert,
                   "a slow read has held up the frames of the phone%s for %s: it is sending, and the cable, "
                   "the hub or the host is too slow",
                   port_clause(watch).text, units_duration(link->overdue_ns).text);
        return;
    }
    watch_fire(watch, alert, "the phone%s has sent nothing for %s%s", port_clause(watch).text,
               units_duration(link->overdue_ns).text,
               clause_of(": ", link->rank > 0 ? "" : link->reason).text); /* With a rank, it only explains that rank. */
}

const struct rule capture_stalled_rule = {sizeof(struct spell), reset, .review = review_stalled};

static void review_lower_rank(struct watch *watch, int64_t degraded_ns)
{
    struct link_state *link = &watch->phone->link;
    const int64_t accept_after_ns = watch->settings->capture_degraded_accept_after_ns;

    if (is_known(accept_after_ns) && degraded_ns >= accept_after_ns) {
        link->best_rank = link->rank;
        watch_resolve(watch, "capture%s now counts as normal", clause_of(" by ", link->rung).text);
        return;
    }
    struct alert *alert =
        degraded_ns >= watch->settings->capture_degraded_after_ns ? watch_draft(watch, UNKNOWN, UNKNOWN) : NULL;
    if (!alert)
        return;
    alert_add_figure(alert, "rank", link->rank, link->best_rank);
    watch_fire(watch, alert, "the phone%s gives less than before%s%s", port_clause(watch).text,
               clause_of(", and is captured by ", link->rung).text, clause_of(": ", link->reason).text);
}

static void review_degraded(struct watch *watch, int64_t now_ns)
{
    struct link_state *link = &watch->phone->link;
    struct spell *degraded = watch->state;
    const bool is_ranked = link->presence == PHONE_EXPECTED && link->rank > 0;

    if (phone_is_gone(watch->phone))
        watch_resolve(watch, GONE);
    if (is_ranked && link->rank < link->best_rank) {
        if (!is_known(degraded->from_mono_ns))
            degraded->from_mono_ns = now_ns;
        review_lower_rank(watch, now_ns - degraded->from_mono_ns);
        return;
    }
    if (is_ranked)
        link->best_rank = link->rank;
    if (is_ranked && watch->firing)
        watch_resolve(watch, "capture%s works again", clause_of(" by ", link->rung).text);
    if (!watch->firing)
        degraded->from_mono_ns = UNKNOWN;
}

static void restore_degraded(struct watch *watch)
{
    const double best_rank = alert_find_figure(watch->firing, "rank").threshold;

    if (best_rank > watch->phone->link.best_rank && best_rank <= INT32_MAX)
        watch->phone->link.best_rank = (int32_t)best_rank;
}

const struct rule capture_degraded_rule = {sizeof(struct spell), reset, restore_degraded, .review = review_degraded};
