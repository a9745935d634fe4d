/* The developer image, without which a phone has no Instruments server, and which every reboot unmounts. */
#pragma once
#include "capture/ios/link/lockdown.h"

/* Zeroed has not tried yet. */
struct mounting {
    int64_t next_try_mono_ns;
    char failure[PHONE_SENTENCE_MAX]; /* Of the last try. */
};

/* Finds out why there is no Instruments server. 0 if the image was missing and has now been mounted. */
MUST_CHECK int image_restore(struct phone *phone, struct mounting *mounting, struct error *err);
