/* A tunnel that the lab's own daemon keeps: `pymobiledevice3 remote tunneld` or `ios tunnel start`. */
#pragma once
#include "capture/ios/link/lockdown.h"

struct daemon_tunnel {
    char address[SOCKET_ADDRESS_TEXT_MAX]; /* The phone's, inside the tunnel. */
    uint16_t directory_port;
    uint16_t relay_port; /* Of go-ios's user-space tunnel; 0 if the kernel routes to `address`. */
};

/* Looks for the phone's tunnel in a whole HTTP answer of either daemon. */
bool daemon_read_answer(struct bytes http, const char *udid, struct daemon_tunnel *tunnel);

/* Asks the daemon of the settings which tunnel it has for the phone. */
MUST_CHECK int daemon_find_tunnel(struct phone *phone, struct daemon_tunnel *tunnel, struct error *err);

MUST_CHECK int daemon_connect(struct phone *phone, const struct daemon_tunnel *tunnel, uint16_t port,
                              struct stream *stream, struct error *err);
