/* A CSV or plain list of present times or frame times. */
#pragma once
#include "capture/input.h"

extern const struct file_format table_format;
