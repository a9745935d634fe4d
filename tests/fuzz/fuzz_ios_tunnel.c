/* Any bytes as a tunnel's handshake, a tunnel daemon's answer, and the frames of the service directory. */
#include <stdlib.h>

#include "../unit/ios/played_stream.h"
#include "capture/ios/link/service_directory.h"
#include "capture/ios/link/tunnel.h"
#include "capture/ios/link/tunnel_daemon.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes rest = bytes_of(data, size);
    struct playback playback = {rest, 1 + size / 3};
    struct stream stream = played_stream(&playback);
    struct daemon_tunnel tunnel;
    struct handshake handshake;
    struct error err;
    uint16_t port = 0;

    if (daemon_read_answer(rest, "U", &tunnel) && tunnel.directory_port == 0)
        abort();
    if (handshake_take(&rest, &handshake, &err) == 0 ? handshake.directory_port == 0 : rest.size != size)
        abort();
    if (directory_find_port(&stream, "U", "S", &port, &err) == 0 && port == 0)
        abort();
    return 0;
}
