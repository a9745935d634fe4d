#include "base/options.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/setting.h"
#include "base/spelling.h"
#include "base/text.h"

enum { HELP_WIDTH = 100, HELP_COLUMN = 25, HELP_TEXT_MAX = 1024 };
enum { OPERAND = 1, FIRST_ROW = 256 }; /* What getopt returns. */

struct parser {
    const struct command_syntax *syntax;
    const char *command;
    const struct option_row *rows[OPTIONS_MAX];
    bool is_given[OPTIONS_MAX];
    size_t count;
    size_t words; /* Verbs and operands so far. */
    size_t operands;
    bool wants_help;
};

static void print_help(const struct parser *parser);

/* A command is asked for its table by running it with --help; `describe` is what then becomes of the table. */
static struct {
    const char *program;
    const char *command;
    void (*describe)(const struct parser *parser);
    const char *last_word; /* Before the one to complete; NULL if that is the command. */
} running = {.describe = print_help};

/* Parsing */

static int choice_index(const char *choices, const char *word)
{
    for (int index = 0;; index++) {
        const size_t size = strcspn(choices, "|");

        if (size == strlen(word) && strncasecmp(choices, word, size) == 0)
            return index;
        if (!choices[size])
            return -1;
        choices += size + 1;
    }
}

static int take_quantity(const struct option_row *row, const char *value, struct error *err)
{
    struct setting setting = {.size = sizeof(int64_t), .least = row->least, .most = row->most};
    void *const places[] = {[SETTING_INTEGER] = row->integer,
                            [SETTING_NUMBER] = row->number,
                            [SETTING_DURATION] = row->duration_ns,
                            [SETTING_SIZE] = row->size_bytes};

    for (setting.type = SETTING_INTEGER; setting.type < SETTING_SIZE && !places[setting.type];)
        setting.type++;
    return setting_parse(&setting, value, places[setting.type], err);
}

static int take_value(const struct parser *parser, const struct option_row *row, const char *value, struct error *err)
{
    assert(!row->choice || row->value);
    if (row->check && row->check(value, err) < 0)
        return -EINVAL;
    if (row->take)
        return row->take(row->context ? row->context : parser->syntax->context, value, err);
    if (row->flag)
        *row->flag = true;
    else if (row->text)
        *row->text = value;
    else if (!row->choice)
        return take_quantity(row, value, err);
    else if ((*row->choice = choice_index(row->value, value)) < 0)
        return error_set(err, -EINVAL, "\"%s\" is not one of %s", value, row->value);
    return 0;
}

static int take_word(struct parser *parser, const char *word, struct error *err)
{
    const struct command_syntax *syntax = parser->syntax;

    if (parser->words++ == 0 && syntax->verbs && (*syntax->verb = choice_index(syntax->verbs, word)) >= 0)
        return 0;
    parser->operands++;
    if (syntax->take_operand)
        return syntax->take_operand(syntax->context, word, err);
    if (!syntax->operand || parser->operands > 1)
        return error_set(err, -EINVAL, "%s takes no %sargument such as '%s'%s", parser->command,
                         syntax->operand ? "second " : "", word,
                         syntax->command ? "; put -- before a command to run" : "");
    *syntax->operand = word;
    return 0;
}

/* What follows a '=' may be a secret, and is not repeated. */
static int refuse_option(const struct parser *parser, const char *argument, struct error *err)
{
    char name[64];
    struct spelling spelling = {.typed = name};

    text_format(name, sizeof name, "%.*s", argument[1] == '-' ? (int)strcspn(argument, "=") : 2, argument);
    spelling.typed += strspn(name, "-");
    for (size_t i = 0; i < parser->count; i++) {
        if (parser->rows[i]->name)
            spelling_offer(&spelling, parser->rows[i]->name);
    }
    if (spelling.best && argument[1] == '-' && strcmp(spelling.best, spelling.typed) == 0)
        return error_set(err, -EINVAL, "%s takes no value", name);
    if (spelling.best)
        return error_set(err, -EINVAL, "%s has no option %s; did you mean --%s?", parser->command, name, spelling.best);
    return error_set(err, -EINVAL, "%s has no option %s", parser->command, name);
}

static int take_option(struct parser *parser, int option, const char *argument, struct error *err)
{
    if (option == ':')
        return error_set(err, -EINVAL, "%s needs a value", argument);
    for (size_t i = 0; i < parser->count; i++) {
        const struct option_row *row = parser->rows[i];
        /* getopt would also take a prefix, and so read --password SECRET as --password-file. */
        const bool is_spelt_out = option == FIRST_ROW + (int)i && strcspn(argument + 2, "=") == strlen(row->name);

        if (is_spelt_out || option == row->letter) {
            parser->is_given[i] = true;
            if (take_value(parser, row, row->value ? optarg : "on", err) < 0)
                return error_wrap(err, -EINVAL, "--%s", row->name);
            return 0;
        }
    }
    return refuse_option(parser, argument, err);
}

static int read_words(struct parser *parser, int argc, char **argv, struct error *err)
{
    struct option known[OPTIONS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * OPTIONS_MAX + sizeof "-:h"] = "-:h";
    int code = 0;

    for (size_t i = 0, count = 1; i < parser->count; i++) {
        const struct option_row *row = parser->rows[i];
        const size_t used = strlen(letters);

        if (row->name)
            known[count++] = (struct option){row->name, row->value != NULL, NULL, FIRST_ROW + (int)i};
        if (row->letter)
            snprintf(letters + used, sizeof letters - used, "%c%s", row->letter, row->value ? ":" : "");
    }
    optind = 0;
    for (int at = 1, option; code >= 0 && (option = getopt_long(argc, argv, letters, known, NULL)) != -1; at = optind) {
        if ((parser->wants_help = option == 'h'))
            return 0;
        code = option == OPERAND ? take_word(parser, optarg, err) : take_option(parser, option, argv[at], err);
    }
    if (optind < argc && parser->syntax->command)
        *parser->syntax->command = argv + optind;
    for (int at = optind; code >= 0 && at < argc && !parser->syntax->command; at++)
        code = take_word(parser, argv[at], err);
    return code;
}

static int fill_in_the_rest(const struct parser *parser, struct error *err)
{
    for (size_t i = 0; i < parser->count; i++) {
        const struct option_row *row = parser->rows[i];

        if (!parser->is_given[i] && row->is_required)
            return error_set(err, -EINVAL, "%s needs --%s %s", parser->command, row->name, row->value);
        if (!parser->is_given[i] && row->fallback && take_value(parser, row, row->fallback, err) < 0)
            return -EINVAL;
    }
    if (parser->syntax->operand && parser->operands == 0)
        return error_set(err, -EINVAL, "%s needs an argument: %s %s", parser->command, parser->command,
                         parser->syntax->usage);
    return 0;
}

/* Word by word, since the mistake may be that another option has taken this one for its value. */
static const char *find_value(const struct option_row *row, int argc, char **argv)
{
    for (int at = 1; at < argc && strcmp(argv[at], "--") != 0; at++) {
        struct bytes word = bytes_of_text(argv[at]);
        const bool is_long = bytes_take_prefix(&word, "--");
        const char short_form[] = {'-', row->letter, '\0'};

        if (is_long ? !bytes_take_prefix(&word, row->name) : !row->letter || !bytes_take_prefix(&word, short_form))
            continue;
        if (word.size == 0)
            return at + 1 < argc ? argv[at + 1] : NULL;
        if (!is_long || bytes_take_prefix(&word, "="))
            return (const char *)word.data;
    }
    return NULL;
}

static void find_outputs(const struct parser *parser, int argc, char **argv)
{
    for (size_t i = 0; i < parser->count; i++) {
        if (parser->rows[i]->is_output && !*parser->rows[i]->text)
            *parser->rows[i]->text = find_value(parser->rows[i], argc, argv);
    }
}

static void add_rows(struct parser *parser, const struct option_row *row)
{
    for (; row && (row->name || row->help); row++) {
        assert(parser->count < OPTIONS_MAX);
        parser->rows[parser->count++] = row;
    }
}

int options_parse(int argc, char **argv, const struct command_syntax *syntax)
{
    struct parser parser = {.syntax = syntax, .command = argv[0]};
    struct error err;

    add_rows(&parser, syntax->options);
    add_rows(&parser, syntax->common);
    if (syntax->verbs)
        *syntax->verb = -1;
    if (read_words(&parser, argc, argv, &err) < 0 || (!parser.wants_help && fill_in_the_rest(&parser, &err) < 0)) {
        log_error("%s", err.message);
        find_outputs(&parser, argc, argv);
        return EXIT_USAGE;
    }
    if (!parser.wants_help)
        return OPTIONS_PARSED;
    running.describe(&parser);
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED;
}

int options_mistake(const char *format, ...)
{
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (running.command)
        log_error("%s; see %s %s --help", message, running.program, running.command);
    else
        log_error("%s", message);
    return EXIT_USAGE;
}

/* Help, the man page and completion */

static const char *program_name(void)
{
    return running.program ? running.program : program_invocation_short_name;
}

/* Takes the next line off the front of `*text`, which may be NULL. Empty lines are skipped. */
static bool next_line(const char **text, char line[HELP_TEXT_MAX])
{
    if (!*text || !*(*text += strspn(*text, "\n")))
        return false;
    const size_t size = strcspn(*text, "\n");
    snprintf(line, HELP_TEXT_MAX, "%.*s", (int)size, *text);
    *text += size;
    return true;
}

static const char *usage_of(const struct parser *parser)
{
    return parser->syntax->usage ? parser->syntax->usage : "[OPTION...]";
}

static void name_row(const struct option_row *row, char term[HELP_TEXT_MAX], char meaning[HELP_TEXT_MAX])
{
    const char short_form[] = {row->letter ? '-' : '\0', row->letter, ',', ' ', '\0'};

    snprintf(term, HELP_TEXT_MAX, "%s--%s%s%s", short_form, row->name, row->value ? " " : "",
             row->value ? row->value : "");
    snprintf(meaning, HELP_TEXT_MAX, row->fallback ? "%s (default: %s)" : "%s", row->help, row->fallback);
}

/* The cursor is already at column `indent`. */
static void print_wrapped(const char *text, int indent)
{
    const size_t room = (size_t)(HELP_WIDTH - indent);

    for (const char *space; strlen(text) > room && (space = memrchr(text, ' ', room + 1)); text = space + 1)
        printf("%.*s\n%*s", (int)(space - text), text, indent, "");
    puts(text);
}

static void print_help(const struct parser *parser)
{
    char line[HELP_TEXT_MAX];
    char term[HELP_TEXT_MAX];
    const char *lead = "usage:";
    bool is_in_list = false;

    for (const char *rest = usage_of(parser); next_line(&rest, line); lead = "")
        printf("%6s %s %s %s\n", lead, program_name(), parser->command, line);
    for (const char *rest = parser->syntax->about; next_line(&rest, line); is_in_list = line[0] == ' ') {
        fputs(is_in_list && line[0] == ' ' ? "" : "\n", stdout);
        if (line[0] == ' ')
            puts(line);
        else
            print_wrapped(line, 0);
    }
    for (size_t i = 0; i < parser->count; i++) {
        if (i == 0 || !parser->rows[i]->name || !parser->rows[i - 1]->name)
            putchar('\n');
        if (!parser->rows[i]->name) {
            print_wrapped(parser->rows[i]->help, 0);
            continue;
        }
        name_row(parser->rows[i], term, line);
        if (strlen(term) + 4 > HELP_COLUMN)
            printf("  %s\n%*s", term, HELP_COLUMN, "");
        else
            printf("  %-*s", HELP_COLUMN - 2, term);
        print_wrapped(line, HELP_COLUMN);
    }
}

static void print_roff(const char *before, const char *text, const char *after)
{
    static const char special[] = "\\-'`~";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ti"};

    printf("%s\\&", before);
    for (; *text; text++) {
        const char *found = strchr(special, *text);

        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
    puts(after);
}

static void print_manual(const struct parser *parser)
{
    char line[HELP_TEXT_MAX];
    char term[HELP_TEXT_MAX];
    const char *lead = ".PP";

    for (const char *rest = usage_of(parser); next_line(&rest, line); lead = ".br") {
        printf("%s\n\\fB%s %s ", lead, program_name(), parser->command);
        print_roff("", line, "\\fR");
    }
    for (const char *rest = parser->syntax->about; next_line(&rest, line);)
        print_roff(line[0] == ' ' ? "" : ".PP\n", line, "");
    for (size_t i = 0; i < parser->count; i++) {
        if (!parser->rows[i]->name) {
            print_roff(".PP\n", parser->rows[i]->help, "");
            continue;
        }
        name_row(parser->rows[i], term, line);
        print_roff(".TP\n\\fB", term, "\\fR");
        print_roff("", line, "");
    }
}

static void print_choices(const char *choices)
{
    for (; *choices; choices++)
        putchar(*choices == '|' ? '\n' : *choices);
    putchar('\n');
}

static bool is_named_by(const struct option_row *row, const char *word)
{
    return word[0] == '-' && (word[1] == '-' ? strcmp(word + 2, row->name) == 0 : word[1] && word[1] == row->letter);
}

static void print_completions(const struct parser *parser)
{
    for (size_t i = 0; i < parser->count && running.last_word; i++) {
        const struct option_row *row = parser->rows[i];

        if (!row->name || !row->value || !is_named_by(row, running.last_word))
            continue;
        if (strchr(row->value, '|') && !strpbrk(row->value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            print_choices(row->value);
        return;
    }
    if (parser->syntax->verbs && !running.last_word)
        print_choices(parser->syntax->verbs);
    puts("--help");
    for (size_t i = 0; i < parser->count; i++) {
        if (parser->rows[i]->name)
            printf("--%s\n", parser->rows[i]->name);
    }
}

/* Programs */

static size_t synopsis_width(const struct program_command *command)
{
    return strlen(command->name) + (command->arguments ? 1 + strlen(command->arguments) : 0);
}

static void list_commands(FILE *out, const struct program_command *commands, size_t count)
{
    size_t width = 0;

    for (size_t i = 0; i < count; i++)
        width = synopsis_width(&commands[i]) > width ? synopsis_width(&commands[i]) : width;
    fprintf(out, "usage: %s COMMAND [OPTION...]\n\n", running.program);
    for (const struct program_command *command = commands; command < commands + count; command++)
        fprintf(out, "  %s %-*s  %s\n", command->name, (int)(width - strlen(command->name)),
                command->arguments ? command->arguments : "", command->summary);
    fprintf(out, "\nEach command takes --help. %s --version prints the version.\n", running.program);
}

static int describe(const struct program_command *command, void (*how)(const struct parser *parser))
{
    running.describe = how;
    return command->run(2, (char *[]){(char *)command->name, "--help", NULL});
}

static int write_manual(const struct program_command *commands, size_t count)
{
    int status = EXIT_DONE;

    puts(".SH COMMANDS");
    for (size_t i = 0; i < count; i++) {
        print_roff(".TP\n\\fB", commands[i].name, "\\fR");
        print_roff("", commands[i].summary, "");
    }
    for (size_t i = 0; i < count && status == EXIT_DONE; i++) {
        printf(".SS \"%s %s\"\n", running.program, commands[i].name);
        status = describe(&commands[i], print_manual);
    }
    return status;
}

static int complete(const struct program_command *commands, size_t count, int typed, char **words)
{
    for (int i = 0; i < typed; i++) {
        if (strcmp(words[i], "--") == 0)
            return EXIT_DONE;
    }
    running.last_word = typed > 1 ? words[typed - 1] : NULL;
    if (typed == 0)
        puts("--help\n--version");
    for (size_t i = 0; i < count; i++) {
        if (typed == 0)
            puts(commands[i].name);
        else if (strcmp(words[0], commands[i].name) == 0)
            return describe(&commands[i], print_completions);
    }
    return EXIT_DONE;
}

int program_run(const char *name, const struct program_command *commands, size_t count, int argc, char **argv)
{
    log_set_name(name);
    running.program = name;
    const char *word = argc > 1 ? argv[1] : "help";
    const bool wants_help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;

    if (wants_help && argc <= 2) {
        list_commands(argc == 2 ? stdout : stderr, commands, count);
        return argc == 2 ? EXIT_DONE : EXIT_USAGE;
    }
    if (strcmp(word, "--version") == 0)
        return printf("%s " JANKD_VERSION "\n", name) < 0 ? EXIT_FAILED : EXIT_DONE;
    if (strcmp(word, "--manual") == 0)
        return write_manual(commands, count);
    if (strcmp(word, "--complete") == 0)
        return complete(commands, count, argc - 2, argv + 2);

    struct spelling spelling = {.typed = wants_help ? argv[2] : word};
    for (const struct program_command *command = commands; command < commands + count; command++) {
        if (strcmp(spelling.typed, command->name) == 0) {
            running.command = command->name;
            return wants_help ? describe(command, print_help) : command->run(argc - 1, argv + 1);
        }
        spelling_offer(&spelling, command->name);
    }
    if (spelling.best)
        log_error("'%s' is not a command; did you mean '%s'?", spelling.typed, spelling.best);
    else
        log_error("'%s' is not a command; %s --help lists them", spelling.typed, name);
    return EXIT_USAGE;
}
