/* Frames of traced's consumer socket, each read as every kind of result. */
#include <assert.h>

#include "capture/android/live/traced_wire.h"

static void take_packet(void *input_size, struct bytes packet)
{
    assert(packet.size <= *(size_t *)input_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct packet_joiner joiner = {.packet.limit = 256};
    struct bytes rest = bytes_of(data, size);
    struct ipc_reply reply;
    struct error err;

    while (ipc_take_reply(&rest, &reply, &err) == 0) {
        struct traced_state state = {0};
        struct ipc_port port;

        assert(ipc_read_port(reply.result, &port, &err) < 0 || port.methods[IPC_READ] != 0);
        assert(traced_state_add(&state, reply.result, &err) <= 0);
        if (packet_joiner_take(&joiner, reply.result, (struct packet_sink){take_packet, &size}, &err) < 0)
            break;
    }
    buffer_done(&joiner.packet);
    return 0;
}
