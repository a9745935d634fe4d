#include "ctl/sessions/racks.h"

#include <errno.h>

#include "base/log.h"
#include "ctl/list/snapshot.h"

/* One silent rack must not hold up a search of the fleet for long. */
#define WAIT_AMONG_MANY_NS (5 * NS_PER_S)

int racks_ask(struct client *client, const struct options *options,
              int (*ask)(struct client *client, int64_t wait_ns, void *context, struct error *err), void *context,
              struct error *err)
{
    if (client_rack(client)[0])
        return ask(client, CLIENT_WAIT_NS, context, err);
    client_pause(client);
    struct snapshot *snapshot = snapshot_take(options, false);
    const struct message *message = NULL;
    int result =
        snapshot ? client_resume(client, err) : error_set(err, -ECONNREFUSED, "the racks could not be looked up");
    size_t failures = 0;

    if (result < 0) {
        snapshot_free(snapshot);
        return result;
    }
    for (size_t cursor = 0; result != 1 && (message = snapshot_next(snapshot, TOPIC_STATUS, &cursor));) {
        if (!message->status.online)
            continue;
        client_set_rack(client, message->topic.rack);
        if ((result = ask(client, WAIT_AMONG_MANY_NS, context, err)) < 0) {
            log_warning("%s", err->message);
            failures++;
        }
    }
    snapshot_free(snapshot);
    if (result != 1 && failures > 0)
        return error_set(err, -EREMOTE, "%zu of the racks gave no answer", failures);
    return result;
}
