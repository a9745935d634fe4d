/* What a pull is to fetch. It is saved beside the output, so that the same command resumes the same pull. */
#pragma once
#include "base/units.h"
#include "ctl/client.h"
#include "recording/session_cut.h"

/* The form of wall_text(), or without the Z in local time; "@" and seconds since 1970; or a duration, for that long
 * ago. */
MUST_CHECK int wall_parse(const char *text, int64_t *wall_ns, struct error *err);

#define PLAN_FILE "plan"

enum { PLAN_REQUEST_MAX = 512 };

/* Set `options`, and one of `alert`, `run`, `record`, `last_ns` and `from`. */
struct pull_order {
    const struct options *options; /* The broker, and the rack or phone. A range needs the phone. */
    const char *alert;
    const char *run;
    const char *record;
    int64_t last_ns;
    const char *from; /* As wall_parse() takes it; `to` may be NULL for now. */
    const char *to;

    int64_t patience_ns; /* How long nothing may come; 0 for PULL_PATIENCE_NS. */
    bool is_raw;         /* The plan is the same. */
    bool prints_json;    /* Describes the result on stdout. Else nothing goes there. */
};

/* Zeroed is empty. */
struct plan {
    struct plan_heading {
        char version[STATUS_WORD_MAX];
        char request[PLAN_REQUEST_MAX]; /* The order, in words. */
        char rack[RACK_NAME_MAX];
        char device[DEVICE_ID_MAX];
        char problem[ERROR_MESSAGE_MAX]; /* Why the rack is not writing recordings; empty if it is. */
        struct stretch stretch;
        bool is_open;
        size_t count;
        size_t preface_size;
        uint8_t preface[PREFACE_MAX];
    } heading;
    struct segment *segments;
};

void plan_done(struct plan *plan);

/* Finds the rack if the client has none, and leaves the client with it. */
MUST_CHECK int plan_ask(struct plan *plan, struct client *client, const struct pull_order *order, struct error *err);

/* False if the folder holds no plan for this order. */
bool plan_load(struct plan *plan, int folder_fd, const struct pull_order *order);
MUST_CHECK int plan_save(const struct plan *plan, int folder_fd, struct error *err);
