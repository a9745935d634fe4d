/* The commands that were taken and have not expired, each with its reply, so that none is carried out twice. */
#pragma once
#include "base/buffer.h"

enum { LOGGED_COMMANDS_MAX = 1024, LOGGED_REPLY_BYTES_MAX = 1024 * 1024 };

struct logged_command {
    uint64_t content_hash;
    int64_t expires_ns;
    bool is_answered;
    struct buffer reply; /* Empty if it found no room. */
};

struct command_log;

/* NULL when out of memory. */
struct command_log *command_log_new(void);
void command_log_free(struct command_log *log);

struct logged_command *command_log_find(struct command_log *log, const char *id, uint64_t number);

/* NULL while it is full of commands that could still be repeated. */
struct logged_command *command_log_add(struct command_log *log, const char *id, uint64_t number);

/* False if the reply could not be kept. */
bool command_log_answer(struct command_log *log, struct logged_command *entry, struct bytes reply);

void command_log_expire(struct command_log *log, int64_t now_ns);
