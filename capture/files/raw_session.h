/* The file of `jankctl pull --raw`: what a phone said, decoded anew, beside the session's trace. An iPhone's figures
 * come from its bytes alone. An Android phone's polled frames do too, and the trace gives the rest. */
#pragma once
#include "capture/input.h"

extern const struct file_format raw_session_format;
