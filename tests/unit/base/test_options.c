#include "unit/support/unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"

static struct request {
    bool as_json;
    const char *device;
    const char *path;
    int64_t span_ns;
    int64_t size_bytes;
    int64_t count;
    double share;
    int profile;
    int verb;
    char tags[64];
    char **command;
} request;

static char printed[4096];

static int take_tag(void *tags, const char *value, struct error *err)
{
    const size_t used = strlen(tags);

    (void)err;
    return snprintf((char *)tags + used, sizeof request.tags - used, "%s;", value);
}

static int command_measure(int argc, char **argv)
{
    const struct command_syntax syntax = {
        .usage = "FILE -- CMD...\nstop FILE",
        .about = "Measures a phone.",
        .options = OPTIONS({"device", "S", "the phone", .text = &request.device, .letter = 'd', .is_required = true},
                           {"for", "TIME", "how long", .duration_ns = &request.span_ns, .fallback = "30s"},
                           {"max-size", "SIZE", "how much", .size_bytes = &request.size_bytes},
                           {"count", "N", "how many", .integer = &request.count, .least = "1", .most = "9"},
                           {"share", "X", "what part", .number = &request.share},
                           {"profile", "light|deep", "what is traced", .choice = &request.profile},
                           {"tag", "TAG", "may be repeated", .take = take_tag, .context = request.tags}),
        .common = OPTIONS({.help = "For all commands:"}, {"json", NULL, "print JSON", .flag = &request.as_json}),
        .verbs = "start|stop",
        .verb = &request.verb,
        .operand = &request.path,
        .command = &request.command,
    };
    const int status = options_parse(argc, argv, &syntax);

    return status == OPTIONS_PARSED ? EXIT_DONE : status;
}

/* Runs "tool LINE", and keeps what it prints to stdout and stderr. */
static int run(const char *line)
{
    static const struct program_command commands[] = {COMMAND_ROW(measure, "measure a phone")};
    static char words[256];
    static char *argv[32] = {"tool"};
    const int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    FILE *output = tmpfile();
    int argc = 1;

    assert_non_null(output);
    snprintf(words, sizeof words, "%s", line);
    for (char *rest = words; (argv[argc] = strsep(&rest, " "));)
        argc++;
    request = (struct request){.count = UNKNOWN};
    fflush(stdout);
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    const int status = program_run("tool", commands, ARRAY_LENGTH(commands), argc, argv);
    fflush(stdout);
    for (int i = 0; i < 2; i++) {
        dup2(saved[i], STDOUT_FILENO + i);
        close(saved[i]);
    }
    memset(printed, 0, sizeof printed);
    assert_true(pread(fileno(output), printed, sizeof printed - 1, 0) >= 0);
    fclose(output);
    return status;
}

static void expect(const char *line, int status, const char *part)
{
    assert_int_equal(run(line), status);
    assert_contains(printed, part);
}

static void each_kind_of_value_reaches_its_place(void **state)
{
    (void)state;
    assert_int_equal(run("measure stop -d R58 --tag a --max-size=2KiB f --count 9 --share 2.5 --profile deep --tag b "
                         "--json -- make --help"),
                     EXIT_DONE);
    assert_string_equal(request.device, "R58");
    assert_string_equal(request.path, "f");
    assert_string_equal(request.tags, "a;b;");
    assert_true(request.as_json && request.verb == 1 && request.profile == 1 && request.share == 2.5);
    assert_true(request.size_bytes == 2048 && request.count == 9 && request.span_ns == 30 * NS_PER_S);
    assert_string_equal(request.command[1], "--help");
    assert_null(request.command[2]);

    assert_int_equal(run("measure - --device R58 --for 1m"), EXIT_DONE);
    assert_string_equal(request.path, "-");
    assert_true(request.verb == -1 && request.span_ns == 60 * NS_PER_S && !is_known(request.count) && !request.command);
}

static void a_mistake_is_named_and_exits_with_2(void **state)
{
    (void)state;
    expect("measure f", EXIT_USAGE, "measure needs --device S");
    expect("measure -d a", EXIT_USAGE, "measure needs an argument");
    expect("measure -d a f g", EXIT_USAGE, "no second argument such as 'g'");
    expect("measure f --device", EXIT_USAGE, "--device needs a value");
    expect("measure f --devic a", EXIT_USAGE, "no option --devic; did you mean --device?");
    expect("measure f --password=hunter2", EXIT_USAGE, "no option --password\n");
    expect("measure f --json=1", EXIT_USAGE, "--json takes no value");
    expect("measure f --count 10", EXIT_USAGE, "the most is 9");
    expect("measure f --profile dee", EXIT_USAGE, "not one of light|deep");
    expect("mesure", EXIT_USAGE, "did you mean 'measure'?");
}

static void help_manual_and_completion_come_from_the_table(void **state)
{
    (void)state;
    expect("help measure", EXIT_DONE, "usage: tool measure FILE -- CMD...\n       tool measure stop FILE\n\nMeasures");
    expect("measure --help", EXIT_DONE, "\n  -d, --device S         the phone\n  --for TIME             how long (def");
    expect("--manual", EXIT_DONE, ".TP\n\\fB\\&\\-\\-max\\-size SIZE\\fR\n\\&how much\n");
    expect("--complete", EXIT_DONE, "\nmeasure\n");
    expect("--complete measure", EXIT_DONE, "start\nstop\n--help\n--device\n");
    expect("--complete measure --profile", EXIT_DONE, "light\ndeep\n");
    assert_int_equal(run("--complete measure -d"), EXIT_DONE);
    assert_string_equal(printed, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_value_reaches_its_place),
        cmocka_unit_test(a_mistake_is_named_and_exits_with_2),
        cmocka_unit_test(help_manual_and_completion_come_from_the_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
