/* Runs several commands as one line of the phone's shell, through adb's shell protocol, version 2. */
#pragma once
#include "capture/android/adb/adb_stream.h"
#include "model/bounds.h"

#define SHELL_SERVICE "shell,v2,raw:"

enum { SCRIPT_MAX = 3900, SCRIPT_COMMANDS_MAX = 16 };

/* Zeroed is empty. */
struct script {
    char line[SCRIPT_MAX];
    size_t size;
    size_t count;
    bool overflowed; /* Such a script is never run. */
};

/* Both give the index of the command's output. The text is trusted shell syntax: only `name`, which stands between
 * `before` and `after`, may come from outside, and reaches the command as one argument whatever it holds. */
size_t script_add(struct script *script, const char *format, ...) PRINTF_LIKE(2);
size_t script_add_quoting(struct script *script, const char *before, const char *name, const char *after);

/* Takes a line apart again. False once nothing is left of it. */
bool script_take_command(struct bytes *line, struct bytes *command);

struct script_output {
    struct bytes of[SCRIPT_COMMANDS_MAX]; /* Empty past the last command. */
};

/* False, with all parts empty, unless `text` has exactly `count` of them. A lone command may write anything. */
bool script_split(struct bytes text, size_t count, struct script_output *output);

enum { SHELL_COMPLAINT_MAX = 160 };

/* What a command has written so far. Start one as `{.out.limit = N}`. */
struct shell_result {
    struct buffer out;
    char complaint[SHELL_COMPLAINT_MAX]; /* The last line on stderr. */
    bool has_exited;
    int status; /* 128 + the signal for one that was killed. */

    uint64_t frame_id;
    uint64_t frame_left;
};

/* Consumes frames, whole or in part, and leaves at most a part of a header. Pure. */
MUST_CHECK int shell_result_take(struct shell_result *result, struct bytes *cursor, struct error *err);

/* Zeroed is not running. */
struct shell {
    struct adb_stream stream;
    struct shell_result result;
    size_t command_count;
};

/* Output beyond `out_max` bytes is an error. A caller may make room by dropping what it has used of `result.out`. */
MUST_CHECK int shell_start(struct shell *shell, const struct adb_phone *phone, const struct script *script,
                           size_t out_max, struct error *err);

/* Sends all of stdin. */
MUST_CHECK int shell_feed(struct shell *shell, struct bytes input, struct error *err);

/* Takes one read's worth of output without waiting; -EAGAIN if there is none. */
MUST_CHECK int shell_pump(struct shell *shell, struct error *err);

/* After the exit. The parts last until shell_close(). */
MUST_CHECK int shell_output(const struct shell *shell, struct script_output *output, struct error *err);

/* Starts, waits for the exit and parts the output. The caller closes the shell, whatever the result. */
MUST_CHECK int shell_run(struct shell *shell, const struct adb_phone *phone, const struct script *script,
                         struct script_output *output, struct error *err);

/* A command that still runs gets SIGHUP. */
void shell_close(struct shell *shell);
