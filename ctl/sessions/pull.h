/* Pulls a raw session from its rack into a file, which is a Perfetto trace for every kind of phone. */
#pragma once
#include "ctl/client.h"

/* Set `options`, and one of `alert`, `run`, `record`, `last_ns` and `from`. */
struct session_wish {
    const struct options *options; /* The broker, and the rack or phone. A range needs the phone. */
    const char *alert;
    const char *run;
    const char *record;
    int64_t last_ns;
    const char *from; /* As wall_parse() takes it; `to` may be NULL for now. */
    const char *to;

    int64_t patience_ns; /* How long nothing may come; 0 for PULL_PATIENCE_NS. */
    bool prints_json;    /* Describes the result on stdout. Else nothing goes there. */
};

#define PULL_PATIENCE_NS (120 * NS_PER_S)

/* Chooses the client's rack. Progress and what is missing go to stderr; it fails only if nothing is left. Until it
 * is whole the pull lies in the folder `path`.part, from which a call with the same wish resumes. */
MUST_CHECK int session_pull(struct client *client, const struct session_wish *wish, const char *path,
                            struct error *err);

/* Whether `path` is fit to be pulled to. */
MUST_CHECK int session_check_path(const char *path, struct error *err);
