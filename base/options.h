/* Command lines. One table for each command drives its parsing, its --help, its part of the man page and completion.
 *
 *     const struct command_syntax syntax = {
 *         .usage = "--device SERIAL [OPTION...]",
 *         .about = "Records a phone deeply, now.",
 *         .options = OPTIONS({"device", "SERIAL", "the phone", .text = &serial, .is_required = true},
 *                            {"for", "TIME", "how long", .duration_ns = &span_ns, .fallback = "30s", .least = "1s"},
 *                            {"json", NULL, "print one JSON object", .flag = &as_json}),
 *     };
 *     const int status = options_parse(argc, argv, &syntax);
 *
 *     if (status != OPTIONS_PARSED)
 *         return status;
 *
 * Rows that commands share are a macro that expands to rows, or the `common` list. A command must do nothing before
 * it calls options_parse, because it is also run to describe itself. */
#pragma once
#include "base/error.h"

enum { OPTIONS_MAX = 64, OPTIONS_PARSED = -1 };

struct option_row {
    const char *name;  /* Without dashes. A row with `help` alone is a paragraph that heads the rows after it. */
    const char *value; /* For the help: "FILE", or "light|deep" to list the choices. NULL for a switch. */
    const char *help;

    /* Where the value goes: set one. What is not given, and has no fallback, stays as it was. */
    bool *flag;
    const char **text;
    int64_t *integer;
    double *number;
    int64_t *duration_ns;
    int64_t *size_bytes;
    int *choice;                                                      /* The index among the choices of `value`. */
    int (*take)(void *context, const char *value, struct error *err); /* Called each time; a switch gives "on". */
    void *context;                                                    /* For `take`; if NULL, the syntax's. */

    const char *fallback; /* The default, as a user would write it. The help shows it. */
    const char *least;    /* Bounds of a quantity, likewise written. */
    const char *most;
    int (*check)(const char *value, struct error *err); /* A further test of the text. */
    char letter;                                        /* A short form, such as 'o'. */
    bool is_required;
    bool is_output; /* Its `text` is set even after a mistake, so that the command can discard an earlier output. */
};

#define OPTIONS(...) ((const struct option_row[]){__VA_ARGS__, {.name = NULL}})

struct command_syntax {
    const char *usage; /* What follows the command's name; a line for each form. */
    const char *about; /* Paragraphs, parted by newlines; the help wraps them. A line that is indented is kept as is. */
    const struct option_row *options; /* Made by OPTIONS, or NULL. So is `common`, which is listed after it. */
    const struct option_row *common;
    void *context;

    const char *verbs; /* Subcommands, as in "start|mark|stop", of which the first operand may be one. */
    int *verb;         /* Gets its index, or -1 if there is none. */

    /* Other words that are no option. With neither of these, there may be none. */
    const char **operand;                                                    /* Takes one, which must be given. */
    int (*take_operand)(void *context, const char *word, struct error *err); /* Gets each in its turn. */
    char ***command; /* Gets what follows "--", ending in NULL; left as it was if nothing does. */
};

/* `argv[0]` is the command. Returns OPTIONS_PARSED, or the exit status after printing help or logging a mistake. */
MUST_CHECK int options_parse(int argc, char **argv, const struct command_syntax *syntax);

/* Logs a mistake that the table cannot see, such as two options that exclude each other. Returns EXIT_USAGE. */
int options_mistake(const char *format, ...) PRINTF_LIKE(1);

struct program_command {
    const char *name;
    int (*run)(int argc, char **argv); /* `argv[0]` is the command. Returns the exit status. */
    const char *summary;
    const char *arguments; /* The chief ones, for the list of commands; may be NULL. */
};

/* For a list of rows `X(name, "summary")`: the prototype of each `command_name`, and its row in the program's table. */
#define COMMAND_PROTOTYPE(name, summary) int command_##name(int argc, char **argv);
#define COMMAND_ROW(name, summary) {#name, command_##name, summary, NULL},

/* The main function of a program whose first argument names a command. It also answers --help, `help COMMAND` and
 * --version; --manual, with the commands in roff; and `--complete WORD...`, with what may follow those words. */
int program_run(const char *name, const struct program_command *commands, size_t count, int argc, char **argv);
