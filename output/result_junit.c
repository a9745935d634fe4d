#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "output/result_forms.h"

static void put_escaped(const char *text, FILE *out)
{
    struct bytes rest = bytes_of_text(text);

    while (rest.size > 0) {
        uint32_t code_point = 0;
        const size_t size = text_character(rest, &code_point);

        /* XML 1.0 has no way to write these at all. */
        if (size == 0 || code_point < ' ' || code_point == 0xfffe || code_point == 0xffff)
            putc('?', out);
        else if (size == 1 && strchr("<>&\"'", (int)code_point))
            fprintf(out, "&#%" PRIu32 ";", code_point);
        else
            fwrite(rest.data, 1, size, out);
        bytes_skip(&rest, size > 0 ? size : 1);
    }
}

static void put_attribute(const char *name, const char *value, FILE *out)
{
    fprintf(out, " %s=\"", name);
    put_escaped(value, out);
    putc('"', out);
}

static void write_property(const char *prefix, const char *name, const char *value, FILE *out)
{
    fprintf(out, "      <property name=\"%s", prefix);
    put_escaped(name, out);
    putc('"', out);
    put_attribute("value", value, out);
    fputs("/>\n", out);
}

static void write_properties(const struct run_result *result, FILE *out)
{
    char value[32];

    fputs("    <properties>\n", out);
    if (result->label.id[0])
        write_property("", "run", result->label.id, out);
    for (size_t i = 0; i < result->label.tag_count; i++)
        write_property("tag.", result->label.tags[i].name, result->label.tags[i].value, out);
    for (size_t i = 0; i < result->conditions.count; i++)
        write_property("condition.", result->conditions.list[i].name, result->conditions.list[i].value, out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        text_format(value, sizeof value, "%.10g", result->whole.metrics[metric].value);
        if (!isnan(result->whole.metrics[metric].value))
            write_property("metric.", metric_kinds[metric].name, value, out);
    }
    fputs("    </properties>\n", out);
}

struct test_case {
    const char *name;
    enum run_verdict verdict;
    const char *message;
};

static void write_case(const struct test_case *test, const char *suite, FILE *out)
{
    const char *element = test->verdict == RUN_FAIL ? "failure" : test->verdict == RUN_PASS ? "system-out" : "error";

    fputs("    <testcase", out);
    put_attribute("classname", suite, out);
    put_attribute("name", test->name, out);
    fprintf(out, " time=\"0\">\n      <%s", element);
    if (test->verdict != RUN_PASS) {
        put_attribute("type", run_verdict_name(test->verdict), out);
        put_attribute("message", test->message, out);
    }
    putc('>', out);
    put_escaped(test->message, out);
    fprintf(out, "</%s>\n    </testcase>\n", element);
}

static void write_suite(const struct run_result *result, FILE *out)
{
    const struct run_title title = run_result_title(result);
    struct test_case cases[RUN_BUDGETS_MAX + 3] = {{"measurement", RUN_PASS, "nothing is missing"}};
    size_t count = 1;
    size_t verdicts[RUN_VERDICT_COUNT] = {0};
    const struct run_incident *fatal = run_result_fatal_incident(result);
    const struct incident_sentence trouble = fatal ? run_incident_sentence(fatal) : (struct incident_sentence){""};
    char status[48];

    if (result->doubt_count > 0)
        cases[0] = (struct test_case){cases[0].name, RUN_INCONCLUSIVE, result->doubts[0].text};
    text_format(status, sizeof status, "exit status %" PRId64, result->command_status);
    if (is_known(result->command_status))
        cases[count++] = (struct test_case){"command", result->command_status == 0 ? RUN_PASS : RUN_FAIL, status};
    if (fatal)
        cases[count++] =
            (struct test_case){incident_is(fatal->kind, IS_CRASH) ? "app_crash" : "app_hang", RUN_FAIL, trouble.text};
    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++)
        cases[count++] = (struct test_case){
            budget->text, budget->verdict == RUN_UNJUDGED ? RUN_INCONCLUSIVE : budget->verdict, budget->reason};
    for (size_t i = 0; i < count; i++)
        verdicts[cases[i].verdict]++;

    fputs("  <testsuite", out);
    put_attribute("name", title.text, out);
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"0\" time=\"%.3f\">\n", count,
            verdicts[RUN_FAIL], verdicts[RUN_INCONCLUSIVE],
            (double)max_i64(0, result->whole.duration_ns) / (double)NS_PER_S);
    write_properties(result, out);
    for (size_t i = 0; i < count; i++)
        write_case(&cases[i], title.text, out);
    fputs("  </testsuite>\n", out);
}

void run_results_write_junit(const struct run_result *results, size_t count, FILE *out)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"jankd\">\n", out);
    for (size_t i = 0; i < count; i++)
        write_suite(&results[i], out);
    fputs("</testsuites>\n", out);
}

void run_result_write_junit(const struct run_result *result, FILE *out)
{
    run_results_write_junit(result, 1, out);
}
