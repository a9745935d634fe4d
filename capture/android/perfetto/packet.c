#include "capture/android/perfetto/packet.h"

#include "base/wire.h"

enum { PREVIOUS_PACKET_DROPPED = 42, CLOCK_ID = 58, DEFAULTS = 59 };
enum { TRUSTED_UID = 3, TRUSTED_PID = 79 };

/* A frame's packet, as SurfaceFlinger writes it and traced adds to it. Other writers put the clock second. */
static void take_usual_fields(struct bytes *encoded, struct packet *packet)
{
    uint64_t unused = 0;

    wire_take_number(encoded, CLOCK_ID, &packet->clock);
    packet->has_timestamp = wire_take_number(encoded, PACKET_TIMESTAMP, &packet->timestamp);
    wire_take_number(encoded, CLOCK_ID, &packet->clock);
    if (wire_take_bytes(encoded, PACKET_TIMELINE, &packet->payload))
        packet->kind = PACKET_TIMELINE;
    else if (wire_take_bytes(encoded, PACKET_GRAPHICS_FRAME, &packet->payload))
        packet->kind = PACKET_GRAPHICS_FRAME;
    wire_take_number(encoded, TRUSTED_UID, &unused);
    wire_take_number(encoded, PACKET_SEQUENCE, &packet->sequence);
    wire_take_number(encoded, TRUSTED_PID, &unused);
}

bool packet_parse(struct bytes encoded, struct packet *packet)
{
    struct wire_field field;

    *packet = (struct packet){.kind = PACKET_OTHER};
    take_usual_fields(&encoded, packet);
    while (wire_next(&encoded, &field)) {
        switch (field.number) {
        case PACKET_TIMESTAMP:
            packet->has_timestamp = field.type == WIRE_VARINT;
            packet->timestamp = field.value;
            break;
        case PACKET_SEQUENCE:
            packet->sequence = field.value;
            break;
        case PREVIOUS_PACKET_DROPPED:
            packet->follows_drop = field.value != 0;
            break;
        case CLOCK_ID:
            packet->clock = field.value;
            break;
        case DEFAULTS:
            packet->default_clock = wire_find(field.bytes, CLOCK_ID, &field) ? field.value : 0;
            break;
        case PACKET_FTRACE:
        case PACKET_PROCESS_TREE:
        case PACKET_CLOCK_SNAPSHOT:
        case PACKET_CONFIG:
        case PACKET_FTRACE_STATS:
        case PACKET_SERVICE_STATS:
        case PACKET_SYSTEM_INFO:
        case PACKET_ZLIB:
        case PACKET_GRAPHICS_FRAME:
        case PACKET_SERVICE_EVENT:
        case PACKET_TIMELINE:
        case PACKET_ZSTD:
        case PACKET_NOTE:
            if (field.type != WIRE_BYTES)
                return false;
            packet->kind = (enum packet_kind)field.number;
            packet->payload = field.bytes;
            break;
        default:
            break;
        }
    }
    return encoded.size == 0;
}

bool packet_parse_cut(struct bytes framed, struct packet *packet)
{
    struct wire_field field;
    uint64_t key = 0;
    uint64_t size = 0;

    if (!bytes_take_prefix(&framed, "\n") || !wire_take_varint(&framed, &size) || size <= framed.size)
        return false;
    while (wire_next(&framed, &field))
        continue;
    if (!wire_take_varint(&framed, &key) || (key & 7) != WIRE_BYTES || !wire_take_varint(&framed, &size))
        return false;
    *packet = (struct packet){.kind = key >> 3 <= PACKET_ZSTD ? (enum packet_kind)(key >> 3) : PACKET_OTHER,
                              .payload = framed};
    return true;
}
