/* Files of one Instruments connection. A bare stream is the bytes that the phone sent. A recording is the chunks that
 * the decoder was given; lockdown's traffic, and with it the pair record, is in neither. */
#pragma once
#include "capture/input.h"

extern const struct file_format dtx_format; /* Reads both. */
