#include "agent/supervisor/recording_desk.h"

static void count_loss(void *uplink, enum loss loss, uint64_t count)
{
    if (count > 0)
        uplink_count_loss(uplink, loss, count);
}

static struct tape *tape_at(void *context, size_t index)
{
    const struct roster *roster = context;

    return index < roster->count ? roster->entries[index].phone->feed.tape : NULL;
}

int recording_desk_open(struct recording_service *service, struct rack *rack, struct roster *roster, struct error *err)
{
    struct recording_settings settings;

    config_resolve(rack->config, &recording_keys, (struct config_subject){0}, &settings);
    const int result = archive_open(rack->config->agent.state_dir, &settings,
                                    (struct archive_counter){count_loss, rack->uplink}, &rack->archive, err);
    if (result < 0)
        return result;
    *service = (struct recording_service){rack->archive, tape_at, roster};
    recording_service_open(service, rack->requests);
    return 0;
}
