#include "capture/android/adb/adb_shell.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define DIVIDER "--jankd--"

static void append(struct script *script, struct bytes text)
{
    if (text.size >= sizeof script->line - script->size) {
        script->overflowed = true;
        return;
    }
    memcpy(script->line + script->size, text.data, text.size);
    script->size += text.size;
    script->line[script->size] = '\0';
}

static size_t begin_command(struct script *script, const char *text)
{
    if (script->count == SCRIPT_COMMANDS_MAX) {
        script->overflowed = true;
        return 0;
    }
    if (script->count > 0)
        append(script, bytes_of_text("; echo " DIVIDER "; "));
    append(script, bytes_of_text(text));
    return script->count++;
}

size_t script_add(struct script *script, const char *format, ...)
{
    char text[SCRIPT_MAX + 1]; /* So that a text which was cut does not fit the line either. */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return begin_command(script, text);
}

size_t script_add_quoting(struct script *script, const char *before, const char *name, const char *after)
{
    const size_t index = begin_command(script, before);

    append(script, bytes_of_text("'"));
    for (const char *next = name; *next; next++)
        append(script, *next == '\'' ? bytes_of_text("'\\''") : bytes_of(next, 1));
    append(script, bytes_of_text("'"));
    append(script, bytes_of_text(after));
    return index;
}

bool script_take_command(struct bytes *line, struct bytes *command)
{
    static const char between[] = "; echo " DIVIDER "; ";
    const struct bytes whole = *line;

    *command = whole;
    if (bytes_skip_past(line, between))
        command->size = whole.size - line->size - strlen(between);
    else
        bytes_skip(line, line->size);
    return whole.size > 0;
}

bool script_split(struct bytes text, size_t count, struct script_output *output)
{
    static const char divider[] = DIVIDER "\n";
    size_t found = 0;

    *output = (struct script_output){0};
    while (found + 1 < min_size(count, SCRIPT_COMMANDS_MAX)) {
        const struct bytes part = text;

        if (!bytes_skip_past(&text, divider))
            break;
        output->of[found++] = bytes_of(part.data, part.size - text.size - strlen(divider));
    }
    output->of[found++] = text;
    if (found == count && (count == 1 || !bytes_contains(text, divider)))
        return true;
    *output = (struct script_output){0};
    return false;
}

enum { SHELL_STDIN, SHELL_STDOUT, SHELL_STDERR, SHELL_EXIT, SHELL_CLOSE_STDIN, SHELL_WINDOW_SIZE };
enum { HEADER_SIZE = 5, LENGTH_SIZE = 4 };

static void keep_last_line(struct shell_result *result, struct bytes text)
{
    struct bytes line;

    text = bytes_trim(text);
    while (bytes_take_part(&text, '\n', &line))
        text_clean(result->complaint, sizeof result->complaint, line);
}

int shell_result_take(struct shell_result *result, struct bytes *cursor, struct error *err)
{
    while (!result->has_exited && cursor->size >= (result->frame_left > 0 ? 1 : HEADER_SIZE)) {
        struct bytes piece = {0};

        if (result->frame_left == 0) {
            bytes_take_le(cursor, 1, &result->frame_id);
            bytes_take_le(cursor, LENGTH_SIZE, &result->frame_left);
            if (result->frame_id > SHELL_WINDOW_SIZE)
                return error_set(err, -EBADMSG, "the answer is not in adb's shell protocol");
        }
        bytes_take(cursor, min_size(cursor->size, (size_t)result->frame_left), &piece);
        result->frame_left -= piece.size;
        if (piece.size == 0)
            continue;
        if (result->frame_id == SHELL_STDOUT && !buffer_append(&result->out, piece.data, piece.size))
            return error_set(err, -ENOBUFS, "the output is over %zu KiB", result->out.limit / KIB);
        if (result->frame_id == SHELL_STDERR)
            keep_last_line(result, piece);
        if (result->frame_id == SHELL_EXIT) {
            result->has_exited = true;
            result->status = piece.data[0];
        }
    }
    return 0;
}

static int take_arrived(struct shell *shell, struct error *err)
{
    struct bytes arrived = buffer_bytes(&shell->stream.in);
    const int code = shell_result_take(&shell->result, &arrived, err);

    adb_stream_keep(&shell->stream, arrived);
    return code;
}

static void recall(struct shell *shell, const struct adb_phone *phone, struct bytes line)
{
    for (struct bytes command; script_take_command(&line, &command);) {
        phone->recall(phone, command, &shell->result.out);
        if (line.size > 0)
            buffer_printf(&shell->result.out, DIVIDER "\n");
    }
    shell->result.has_exited = true;
}

int shell_start(struct shell *shell, const struct adb_phone *phone, const struct script *script, size_t out_max,
                struct error *err)
{
    char service[ADB_REQUEST_MAX];

    if (script->overflowed)
        return error_set(err, -E2BIG, "a command line would be over %d bytes", SCRIPT_MAX);
    snprintf(service, sizeof service, SHELL_SERVICE "%s", script->line);
    *shell = (struct shell){.result.out.limit = out_max, .command_count = script->count};
    if (phone->recall) {
        recall(shell, phone, bytes_of(script->line, script->size));
        return 0;
    }
    const int code = adb_stream_open(&shell->stream, phone, service, 0, err);
    return code < 0 ? error_wrap(err, code, "opening a shell") : take_arrived(shell, err);
}

int shell_feed(struct shell *shell, struct bytes input, struct error *err)
{
    struct buffer out = {.limit = input.size + 2 * HEADER_SIZE};

    buffer_append_le(&out, SHELL_STDIN, 1);
    buffer_append_le(&out, input.size, LENGTH_SIZE);
    buffer_append(&out, input.data, input.size);
    buffer_append_le(&out, SHELL_CLOSE_STDIN, 1);
    buffer_append_le(&out, 0, LENGTH_SIZE);
    const int code = out.overflowed ? error_set(err, -ENOMEM, "out of memory")
                                    : adb_stream_send(&shell->stream, buffer_bytes(&out), err);
    buffer_done(&out);
    return code;
}

int shell_pump(struct shell *shell, struct error *err)
{
    const int code = shell->result.has_exited ? 0 : adb_stream_pump(&shell->stream, err);

    return code < 0 ? code : take_arrived(shell, err);
}

int shell_output(const struct shell *shell, struct script_output *output, struct error *err)
{
    if (!script_split(buffer_bytes(&shell->result.out), shell->command_count, output))
        return error_set(err, -EBADMSG, "the shell did not answer each of %zu commands once", shell->command_count);
    return 0;
}

int shell_run(struct shell *shell, const struct adb_phone *phone, const struct script *script,
              struct script_output *output, struct error *err)
{
    int code = shell_start(shell, phone, script, SHELL_TEXT_MAX, err);

    while (code == 0 && !shell->result.has_exited) {
        code = adb_stream_receive(&shell->stream, err);
        if (code == 0)
            code = take_arrived(shell, err);
    }
    return code < 0 ? code : shell_output(shell, output, err);
}

void shell_close(struct shell *shell)
{
    adb_stream_close(&shell->stream);
    buffer_done(&shell->result.out);
    *shell = (struct shell){0};
}
