/* What a pull is to fetch. It is saved beside the output, so that the same command resumes the same pull. */
#pragma once
#include "ctl/client.h"
#include "ctl/sessions/pull.h"
#include "recording/segment.h"

#define PLAN_FILE "plan"

enum { PLAN_SEGMENTS_MAX = 100000, PLAN_REQUEST_MAX = 512 };

/* Zeroed is empty. */
struct plan {
    struct plan_heading {
        char version[STATUS_WORD_MAX];
        char request[PLAN_REQUEST_MAX]; /* The wish, in words. */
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
MUST_CHECK int plan_ask(struct plan *plan, struct client *client, const struct session_wish *wish, struct error *err);

/* False if the folder holds no plan for this wish. */
bool plan_load(struct plan *plan, int folder_fd, const struct session_wish *wish);
MUST_CHECK int plan_save(const struct plan *plan, int folder_fd, struct error *err);

/* The file in that folder for a segment's bytes. */
int plan_open_segment(int folder_fd, const struct segment *segment, int flags);
