#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "model/budget.h"
#include "output/findings.h"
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
    if (result->device[0])
        write_property("", "device", result->device, out);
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
    char name[RUN_NAME_MAX + 16];
    enum run_verdict verdict; /* RUN_UNJUDGED if the result has no such case. */
    int64_t duration_ns;
    char message[RUN_TEXT_MAX + RUN_NAME_MAX + sizeof(struct finding_text) + 32];
};

/* CI servers follow a case by its class, which must not change with the phone or the folder that a job gets. */
static const char *class_name(const struct run_result *result)
{
    const char *slash = strrchr(result->file, '/');

    return result->app[0] ? result->app : slash ? slash + 1 : result->file[0] ? result->file : "jankd";
}

static void write_case(const struct test_case *test, const char *class, FILE *out)
{
    const char *element = test->verdict == RUN_FAIL ? "failure" : test->verdict == RUN_PASS ? "system-out" : "error";

    fputs("    <testcase", out);
    put_attribute("classname", class, out);
    put_attribute("name", test->name, out);
    fprintf(out, " time=\"%.3f\">\n      <%s", (double)max_i64(0, test->duration_ns) / (double)NS_PER_S, element);
    if (test->verdict != RUN_PASS) {
        put_attribute("type", run_verdict_name(test->verdict), out);
        put_attribute("message", test->message, out);
    }
    putc('>', out);
    put_escaped(test->message, out);
    fprintf(out, "</%s>\n    </testcase>\n", element);
}

static struct test_case case_of(const char *name, enum run_verdict verdict, const char *message)
{
    struct test_case test = {.verdict = verdict};

    text_copy(test.name, sizeof test.name, name);
    text_copy(test.message, sizeof test.message, message);
    return test;
}

static struct test_case budget_case(const struct run_result *result, const struct budget *budget)
{
    struct test_case test =
        case_of(budget->text, budget->verdict == RUN_UNJUDGED ? RUN_INCONCLUSIVE : budget->verdict, budget->reason);

    if (budget->verdict == RUN_FAIL) {
        const struct finding_text finding = budget_finding(result, budget);

        text_format(test.message, sizeof test.message, "%s, against the budget %s%s%s", budget->reason, budget->text,
                    finding.text[0] ? "; " : "", finding.text);
    }
    return test;
}

/* A step answers to the budgets that name it, and for a crash or a hang in it. */
static struct test_case step_case(const struct run_result *result, const struct run_span *step)
{
    const struct run_incident *fatal = run_result_fatal_incident(result);
    const struct finding_text finding = span_finding(result, BUDGET_OF_STEPS, step);
    struct test_case test = case_of("", RUN_PASS, finding.text);
    size_t namesakes = 0;

    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++) {
        if (!budget_covers(budget, BUDGET_OF_STEPS, step->name))
            continue;
        const struct budget judged = budget_in_span(budget, result, step);
        if (run_verdict_worse(test.verdict, judged.verdict) != test.verdict)
            test = budget_case(result, &judged);
    }
    if (test.verdict == RUN_PASS && result->doubt_count > 0)
        test = case_of("", RUN_INCONCLUSIVE, result->doubts[0].text);
    if (fatal && step_at_offset(result, fatal->offset_ns) == step) {
        test.verdict = RUN_FAIL;
        text_format(test.message, sizeof test.message, "in step \"%s\", %s", step->name,
                    run_incident_sentence(fatal).text);
    }
    for (const struct run_span *earlier = result->steps; earlier < step; earlier++)
        namesakes += strcmp(earlier->name, step->name) == 0;
    if (namesakes > 0)
        text_format(test.name, sizeof test.name, "step %s #%zu", step->name, namesakes + 1);
    else
        text_format(test.name, sizeof test.name, "step %s", step->name);
    test.duration_ns = step->duration_ns;
    return test;
}

enum { CASE_MEASUREMENT, CASE_COMMAND, CASE_INCIDENT, CASE_FIRST_BUDGET };

/* Steps follow the budgets. */
static struct test_case case_at(const struct run_result *result, size_t index)
{
    const struct run_incident *fatal = run_result_fatal_incident(result);
    char status[48];

    text_format(status, sizeof status, "exit status %" PRId64, result->command_status);
    if (index == CASE_MEASUREMENT)
        return result->doubt_count > 0 ? case_of("measurement", RUN_INCONCLUSIVE, result->doubts[0].text)
                                       : case_of("measurement", RUN_PASS, "nothing is missing");
    if (index == CASE_COMMAND && is_known(result->command_status))
        return case_of("command", result->command_status == 0 ? RUN_PASS : RUN_FAIL, status);
    if (index == CASE_INCIDENT && fatal)
        return case_of(incident_is(fatal->kind, IS_CRASH) ? "app_crash" : "app_hang", RUN_FAIL,
                       run_incident_sentence(fatal).text);
    if (index < CASE_FIRST_BUDGET)
        return case_of("", RUN_UNJUDGED, "");
    index -= CASE_FIRST_BUDGET;
    return index < result->budget_count ? budget_case(result, &result->budgets[index])
                                        : step_case(result, &result->steps[index - result->budget_count]);
}

/* Where several phones ran, their models tell their cases apart. */
static void write_suite(const struct run_result *result, bool is_one_of_several, FILE *out)
{
    const struct fact *model = is_one_of_several ? fact_list_find(&result->conditions, FACT_MODEL) : NULL;
    char class[RUN_TEXT_MAX + FACT_VALUE_MAX];
    const size_t count = CASE_FIRST_BUDGET + result->budget_count + result->step_count;
    size_t verdicts[RUN_VERDICT_COUNT] = {0};

    text_format(class, sizeof class, "%s%s%s", class_name(result), model ? " on " : "", model ? model->value : "");
    for (size_t i = 0; i < count; i++)
        verdicts[case_at(result, i).verdict]++;
    fputs("  <testsuite", out);
    put_attribute("name", run_result_title(result).text, out);
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"0\" time=\"%.3f\">\n",
            count - verdicts[RUN_UNJUDGED], verdicts[RUN_FAIL], verdicts[RUN_INCONCLUSIVE],
            (double)max_i64(0, result->whole.duration_ns) / (double)NS_PER_S);
    write_properties(result, out);
    for (size_t i = 0; i < count; i++) {
        const struct test_case test = case_at(result, i);

        if (test.verdict != RUN_UNJUDGED)
            write_case(&test, class, out);
    }
    fputs("  </testsuite>\n", out);
}

void run_results_write_junit(const struct run_result *results, size_t count, FILE *out)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"jankd\">\n", out);
    for (size_t i = 0; i < count; i++)
        write_suite(&results[i], count > 1, out);
    fputs("</testsuites>\n", out);
}

void run_result_write_junit(const struct run_result *result, FILE *out)
{
    run_results_write_junit(result, 1, out);
}
