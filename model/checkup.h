/* What a doctor found, on the rack or from afar. Zeroed is empty. Large: keep it off the stack. */
#pragma once
#include "model/status.h"

enum { CHECKS_MAX = 150 }; /* As many as fit one message. */

/* The numbers are those of `CheckVerdict` in the schema. */
enum check_verdict { CHECK_UNKNOWN, CHECK_OK, CHECK_WARNING, CHECK_FAILED, CHECK_VERDICT_COUNT };

struct checkup {
    size_t count;
    struct check {
        char name[STATUS_WORD_MAX]; /* "config", "disk", "broker", "phone", ... */
        char device[DEVICE_ID_MAX];
        enum check_verdict verdict;
        char detail[STATUS_TEXT_MAX];
        char fix[STATUS_TEXT_MAX];
    } checks[CHECKS_MAX];
    uint64_t left_out; /* They count as failed, since nobody can see that they are not. */
};

/* Any text may be NULL. */
void checkup_add(struct checkup *checkup, const char *name, const char *device, enum check_verdict verdict,
                 const char *detail, const char *fix);

/* The same without a device, and with the detail formatted. */
void checkup_note(struct checkup *checkup, const char *name, enum check_verdict verdict, const char *fix,
                  const char *format, ...) PRINTF_LIKE(5);

/* Writes it as one JSON object, or for people. Returns EXIT_FAILED if a check failed, else EXIT_DONE. */
int checkup_write(const struct checkup *checkup, const char *rack, bool as_json, FILE *out);
