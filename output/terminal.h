/* Text for people: colour where stdout is a terminal, and words for states. */
#pragma once
#include "model/status.h"

enum tone { TONE_PLAIN, TONE_QUIET, TONE_GOOD, TONE_WARNING, TONE_BAD };

/* Prints clean text to stdout, padded with spaces to `width` columns. NO_COLOR turns colour off. */
void terminal_print(enum tone tone, size_t width, const char *format, ...) PRINTF_LIKE(3);

/* The columns that clean text takes. */
size_t terminal_width(const char *text);

enum tone terminal_state_tone(const char *state);

struct phrase {
    char text[2 * STATUS_NAME_MAX];
};

/* "Android 13", "iOS 17.4"; "-" if unknown. */
struct phrase terminal_system(const struct device_state *state);

/* "online", "stopped", "connection lost" */
struct phrase terminal_presence(const struct rack_status *status);

/* "12 s", "5 min", "3 h", "9 d"; "-" for UNKNOWN. */
struct phrase terminal_age(int64_t duration_ns);

/* Unsent messages that the rack had to give up. */
uint64_t terminal_dropped(const struct rack_status *status);
