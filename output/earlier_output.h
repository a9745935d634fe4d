/* What lies where a command is to write: an output of an earlier command, which a failure must not leave standing,
 * or some other file, which a slip on the command line must not destroy. */
#pragma once
#include <stdio.h>

#include "base/error.h"

/* How to tell one kind of output, from any release. */
struct output_kind {
    const char *noun;
    const char *extension;
    const char *start; /* The file begins with this, */
    const char *mark;  /* and has this near its start. */
};

extern const struct output_kind result_output, junit_output, markdown_output, page_output;
extern const struct output_kind frames_output, seconds_output, session_output, raw_session_output, bundle_output;

/* Whether `path`, which may be NULL, is a file that holds such an output. */
bool output_is_at(const char *path, const struct output_kind *kind);

/* Refuses a file that holds something else, unless its name is one for this kind. */
MUST_CHECK int output_check_place(const char *path, const struct output_kind *kind, struct error *err);

/* Empties the file if it holds such an output. */
void output_discard(const char *path, const struct output_kind *kind);

/* Checks the place, and writes there; with a NULL `path`, to stdout. */
MUST_CHECK int output_write(const char *path, const struct output_kind *kind,
                            void (*write)(const void *content, FILE *out), const void *content, struct error *err);
