#include "agent/supervisor/holds.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"

#define KEPT_HOLDS "holds"
#define KEEP_STEP_NS (60 * NS_PER_S)

void holds_init(struct holds *holds, struct kept kept, struct requests *requests, int64_t now_mono_ns)
{
    char text[KEPT_TEXT_MAX];
    int64_t holder = 0;
    int64_t left_ms = 0;

    *holds = (struct holds){.kept = kept, .requests = requests, .keep_due_ns = INT64_MAX};
    kept_get_text(kept, KEPT_HOLDS, text);
    for (struct bytes rest = bytes_of_text(text);
         holds->count < HOLDERS_MAX && bytes_take_integer(&rest, &holder) && bytes_take_prefix(&rest, ":") &&
         bytes_take_integer(&rest, &left_ms) && bytes_take_prefix(&rest, " ");) {
        const int64_t lease_ns = max_i64(min_i64(left_ms, HOLD_MAX_NS / NS_PER_MS), 0) * NS_PER_MS;

        holds->entries[holds->count++] =
            (struct hold){.holder = holder, .lease_ns = lease_ns, .until_ns = now_mono_ns + lease_ns};
        holds->keep_due_ns = now_mono_ns + KEEP_STEP_NS;
    }
}

/* What is left is rounded up to a minute, so that renewing a short lease writes nothing to the disk. */
static void keep(struct holds *holds, int64_t now_mono_ns)
{
    char text[KEPT_TEXT_MAX] = "";

    for (const struct hold *hold = holds->entries; hold < holds->entries + holds->count; hold++) {
        const int64_t left_ns = ((hold->until_ns - now_mono_ns) / KEEP_STEP_NS + 1) * KEEP_STEP_NS;
        const size_t used = strlen(text);

        text_format(text + used, sizeof text - used, "%" PRId64 ":%" PRId64 " ", hold->holder,
                    min_i64(left_ns, hold->lease_ns) / NS_PER_MS);
    }
    kept_put_text(holds->kept, KEPT_HOLDS, text);
    holds->keep_due_ns = holds->count > 0 ? now_mono_ns + KEEP_STEP_NS : INT64_MAX;
}

static void withdraw(const struct holds *holds, struct hold *hold)
{
    if (hold->is_unconfirmed)
        requests_fail(holds->requests, &hold->asker, &(struct error){"the hold ended before it had begun"});
    hold->is_unconfirmed = false;
}

int holds_take(struct holds *holds, const struct request *request, struct error *err)
{
    const Jankd__V1__Hold *message = request->body;
    const int64_t lease_ns = GET_MS(message, duration_ms);
    const int64_t holder = (int64_t)(bytes_hash(bytes_of_text(message->holder ? message->holder : "")) >> 1);
    struct hold *hold = holds->entries;

    if (!is_known(lease_ns) || lease_ns > HOLD_MAX_NS)
        return error_set(err, -EINVAL, "a hold needs a duration of at most 24 h");
    while (hold < holds->entries + holds->count && hold->holder != holder)
        hold++;
    const bool is_new = hold == holds->entries + holds->count;
    if (is_new && lease_ns > 0 && holds->count == HOLDERS_MAX)
        return error_set(err, -EBUSY, "%s already has %d holders", holds->kept.device, HOLDERS_MAX);
    if (!is_new) {
        withdraw(holds, hold);
        *hold = holds->entries[--holds->count];
    }
    if (lease_ns > 0)
        holds->entries[holds->count++] =
            (struct hold){holder, lease_ns, request->now_mono_ns + lease_ns, true, request->asker};
    else
        requests_reply(request->requests, &request->asker, NULL);
    keep(holds, request->now_mono_ns);
    return 0;
}

int64_t holds_tend(struct holds *holds, bool has_worker, int64_t now_mono_ns)
{
    int64_t due_ns = INT64_MAX;

    for (size_t i = holds->count; i > 0; i--) {
        struct hold *hold = &holds->entries[i - 1];

        if (hold->until_ns <= now_mono_ns) {
            log_device(LOG_LEVEL_INFO, holds->kept.device, "a hold has run out");
            withdraw(holds, hold);
            *hold = holds->entries[--holds->count];
            holds->keep_due_ns = now_mono_ns;
            continue;
        }
        if (hold->is_unconfirmed && !has_worker) {
            requests_reply(holds->requests, &hold->asker, NULL);
            hold->is_unconfirmed = false;
        }
        due_ns = min_i64(due_ns, hold->until_ns);
    }
    if (holds->keep_due_ns <= now_mono_ns)
        keep(holds, now_mono_ns);
    return min_i64(due_ns, holds->keep_due_ns);
}
