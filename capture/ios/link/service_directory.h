/* Remote Service Discovery: which service has which port inside a tunnel. It is RemoteXPC in HTTP/2 frames. */
#pragma once
#include "capture/ios/link/service_stream.h"

/* Uses up `stream`, a new connection to the directory. -ENOSYS if the phone does not list the service. */
MUST_CHECK int directory_find_port(struct stream *stream, const char *udid, const char *service, uint16_t *port,
                                   struct error *err);
