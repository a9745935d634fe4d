/* Captures one iPhone for as long as it is attached, and says why not whenever it cannot. */
#pragma once
#include "capture/ios/live/developer_image.h"

live_capture ios_capture;

/* One try: mounts the image if that is needed and allowed, and captures until something ends it. */
MUST_CHECK int ios_capture_once(struct phone *phone, struct mounting *mounting, struct error *err);
