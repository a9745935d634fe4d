/* Our own tunnel to a phone with iOS 17.4 or later: CoreDeviceProxy carries IPv6 packets, and lwIP makes TCP of them in
 * this process. It runs only while one of its streams is read or written. */
#pragma once
#include "capture/ios/link/lockdown.h"

/* What opens a tunnel: the phone hands out both ends' addresses, in network order. */
struct handshake {
    uint8_t phone_address[sizeof(struct in6_addr)];
    uint8_t own_address[sizeof(struct in6_addr)];
    uint16_t directory_port;
};

/* Fills in a struct handshake. It takes the whole answer or nothing. */
MUST_CHECK stream_taker handshake_take;

struct tunnel;

/* -ENOSYS if the phone does not offer it. */
MUST_CHECK int tunnel_open(struct phone *phone, struct tunnel **tunnel, uint16_t *directory_port, struct error *err);

/* Close its streams first. */
void tunnel_close(struct tunnel *tunnel);

MUST_CHECK int tunnel_connect(struct tunnel *tunnel, uint16_t port, struct stream *stream, struct error *err);
