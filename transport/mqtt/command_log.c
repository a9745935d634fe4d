#include "transport/mqtt/command_log.h"

#include <stdlib.h>

#include "base/table.h"

struct command_log {
    struct table *entries;
    size_t reply_bytes;
};

struct command_log *command_log_new(void)
{
    struct command_log *log = calloc(1, sizeof *log);

    if (log && (log->entries = table_new(LOGGED_COMMANDS_MAX, sizeof(struct logged_command))))
        return log;
    free(log);
    return NULL;
}

void command_log_free(struct command_log *log)
{
    if (!log)
        return;
    command_log_expire(log, INT64_MAX);
    table_free(log->entries);
    free(log);
}

static struct table_key key_of(const char *id, uint64_t number)
{
    return (struct table_key){bytes_hash(bytes_of_text(id)), number};
}

struct logged_command *command_log_find(struct command_log *log, const char *id, uint64_t number)
{
    return table_find(log->entries, key_of(id, number));
}

struct logged_command *command_log_add(struct command_log *log, const char *id, uint64_t number)
{
    return table_add(log->entries, key_of(id, number));
}

bool command_log_answer(struct command_log *log, struct logged_command *entry, struct bytes reply)
{
    entry->is_answered = true;
    entry->reply.limit = min_size(reply.size, LOGGED_REPLY_BYTES_MAX - log->reply_bytes);
    const bool is_kept = buffer_append(&entry->reply, reply.data, reply.size);

    log->reply_bytes += entry->reply.size;
    return is_kept;
}

void command_log_expire(struct command_log *log, int64_t now_ns)
{
    struct logged_command *newer = NULL;

    for (struct logged_command *entry = table_oldest(log->entries); entry; entry = newer) {
        newer = table_newer(log->entries, entry);
        if (entry->expires_ns > now_ns)
            continue;
        log->reply_bytes -= entry->reply.size;
        buffer_done(&entry->reply);
        table_remove(log->entries, entry);
    }
}
