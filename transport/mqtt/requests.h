/* Commands and queries from the broker. A feature gives a row for each field of Command or Query that it serves, and
 * gets only requests that are well-formed; of commands, only those that are live, unexpired and new. */
#pragma once
#include "transport/codec/fields.h"

enum { REQUEST_ROWS_MAX = 32 };
#define COMMAND_LIFE_MAX_NS (COMMAND_LIFE_MAX_S * NS_PER_S)

/* Where a reply goes. Keep a copy to reply later. */
struct asker {
    char id[DEVICE_ID_MAX];
    uint64_t number;
    bool is_command;
};

/* Borrowed for the call. */
struct request {
    struct asker asker;
    const char *device; /* NULL if it names none. Else one of the rack's phones, or text that is no path or filter. */
    const void *body;   /* The message in the row's field. Its text is not clean yet. */
    int64_t now_mono_ns;
    struct requests *requests;
};

enum request_flag {
    REQUEST_COMMAND = 1,     /* The field is one of Command; else of Query. */
    REQUEST_NEEDS_PHONE = 2, /* Refused unless `device` is one of the rack's phones. */
};

struct request_row {
    const char *field;
    unsigned flags;

    /* Returns 0, and replies now or later; or changes nothing and returns an error, which becomes the reply. */
    int (*serve)(void *context, const struct request *request, struct error *err);
};

struct request_hooks {
    bool (*knows_phone)(void *context, const char *device);
    bool (*send)(void *context, const char *id, struct bytes reply, bool is_bulk); /* False if there is no room. */
    void (*count)(void *context, enum loss loss);
    void *context;
};

struct requests;

/* The rack's clock, as requests see it, is `run_id` and the time since `started_mono_ns`. NULL when out of memory. */
struct requests *requests_new(struct request_hooks hooks, const char *run_id, int64_t started_mono_ns);
void requests_free(struct requests *requests);

/* `rows` is borrowed for good. */
void requests_serve(struct requests *requests, const struct request_row *rows, size_t count, void *context);

/* `kind` is TOPIC_COMMAND or TOPIC_QUERY. */
void requests_take(struct requests *requests, enum topic_kind kind, struct bytes payload, bool is_retained,
                   int64_t now_mono_ns);

/* Sends `reply`, which may be NULL for a plain "done". A command has one reply, which its retries get too; a query may
 * have any number. Alerts and states go first. A reply can be lost, and the asker then asks again. */
void requests_reply(struct requests *requests, const struct asker *asker, const Jankd__V1__Reply *reply);
void requests_fail(struct requests *requests, const struct asker *asker, const struct error *err);

/* For a part of a long answer to a query, of about REPLY_BYTES: it goes after all else, summaries too. False, with
 * nothing sent, while about 256 KiB of such parts wait. */
bool requests_reply_bulk(struct requests *requests, const struct asker *asker, const Jankd__V1__Reply *reply);
