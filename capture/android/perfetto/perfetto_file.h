/* Perfetto trace files. */
#pragma once
#include "capture/input.h"

extern const struct file_format perfetto_format;
