/* The phone's lockdown, which admits a paired host and starts services for it. Pairing is never begun. */
#pragma once
#include <errno.h>

#include "capture/ios/ios_finder.h"
#include "capture/ios/link/service_stream.h"

#define IOS_VERSION(major, minor) ((major)*100 + (minor))

/* A failure that `phone_refuses` has described in the status. */
enum { PHONE_REFUSES = -ENOTRECOVERABLE };

struct phone {
    struct live *live;
    const struct ios_settings *settings;
    struct socket_address usbmuxd;
    struct live_status status;
    int64_t version; /* IOS_VERSION; 0 until identified. */
};

MUST_CHECK int ios_phone_init(struct phone *phone, struct live *live, struct error *err);

/* Sets the problem of the status and `err`, and returns PHONE_REFUSES. */
int phone_refuses(struct phone *phone, const char *name, const char *reason, const char *fix, struct error *err);

/* Fills in the model and the version, which any host may ask for. */
MUST_CHECK int lockdown_identify(struct phone *phone, struct error *err);

enum tls_use { TLS_STAYS_ON, TLS_HANDSHAKE_ONLY };

/* -ENOSYS if the phone has no such service. A failure leaves `stream` closed. */
MUST_CHECK int lockdown_open_service(struct phone *phone, const char *name, enum tls_use tls_use, struct stream *stream,
                                     struct error *err);

/* The same for a service that is asked beside a running capture. Frames wait meanwhile, so its patience is short, and
 * its refusal is no problem of the phone's. */
MUST_CHECK int lockdown_open_side_service(struct phone *phone, const char *name, struct stream *stream,
                                          struct error *err);
