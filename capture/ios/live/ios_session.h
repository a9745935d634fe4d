/* One unbroken capture: from reaching Instruments until the connection fails or the worker is stopped. */
#pragma once
#include "capture/ios/link/lockdown.h"

/* 0 once stopped. `route` names the way that `stream` takes. */
MUST_CHECK int session_run(struct phone *phone, struct stream *stream, const char *route, struct error *err);
