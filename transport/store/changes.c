#include "transport/store/changes.h"

bool batch_append(struct buffer *batch, size_t limit, struct change change)
{
    const char *name = change.name ? change.name : "";
    const size_t device_size = strlen(change.device) + 1;
    const size_t name_size = strlen(name) + 1;
    const size_t size = sizeof change + device_size + name_size + change.value.size;

    if (batch->size + size > limit || !buffer_reserve(batch, size))
        return false;
    buffer_append(batch, &change, sizeof change);
    buffer_append(batch, change.device, device_size);
    buffer_append(batch, name, name_size);
    buffer_append(batch, change.value.data, change.value.size);
    return true;
}

bool batch_take(struct bytes *batch, struct change *change)
{
    struct bytes head;
    struct bytes device;
    struct bytes name;

    if (!bytes_take(batch, sizeof *change, &head) || !bytes_take_until(batch, '\0', &device) ||
        !bytes_take_until(batch, '\0', &name))
        return false;
    memcpy(change, head.data, sizeof *change);
    change->device = (const char *)device.data;
    change->name = (const char *)name.data;
    return bytes_take(batch, change->value.size, &change->value);
}

int64_t message_checksum(struct bytes payload)
{
    uint32_t hash = 0x811c9dc5;

    for (size_t i = 0; i < payload.size; i++)
        hash = (hash ^ payload.data[i]) * 0x01000193;
    return hash;
}
