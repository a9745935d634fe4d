#include "agent/analyze/analyze.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/analyze/explain_frame.h"
#include "agent/analyze/export.h"
#include "agent/analyze/frames_csv.h"
#include "agent/analyze/gate.h"
#include "agent/analyze/output.h"
#include "agent/analyze/request.h"
#include "base/log.h"
#include "output/forms.h"
#include "output/page/page.h"

static void (*const form_writers[FORM_COUNT])(const struct run_result *result, FILE *out) = {
    [FORM_OUT] = run_result_write_json,
    [FORM_JUNIT] = run_result_write_junit,
    [FORM_MARKDOWN] = run_result_write_markdown,
    [FORM_HTML] = run_page_write,
};

static int open_output(const char *path, const char *capture_path, FILE **out, struct error *err)
{
    struct stat capture;
    struct stat existing;

    if (!path)
        return 0;
    const int found = strcmp(capture_path, "-") == 0 ? fstat(STDIN_FILENO, &capture) : stat(capture_path, &capture);
    if (found == 0 && S_ISREG(capture.st_mode) && stat(path, &existing) == 0 && existing.st_dev == capture.st_dev &&
        existing.st_ino == capture.st_ino)
        return error_set(err, -EEXIST, "%s is the capture itself, and is not overwritten", path);
    *out = fopen(path, "we");
    return *out ? 0 : error_from_errno(err, "cannot write %s", path);
}

/* Passes on an earlier failure. */
static int close_output(FILE *out, const char *path, int result, struct error *err)
{
    if (!out)
        return result;
    const bool failed = ferror(out) | (out == stdout ? fflush(out) : fclose(out));
    return failed && result == 0 ? error_from_errno(err, "cannot write %s", path) : result;
}

static int read_capture(const struct request *request, const struct capture_file *file, struct report *report,
                        struct error *err)
{
    int result = capture_file_read(file, &request->reading, report_sink(report), err);

    if (result == 0)
        result = report_finish(report, err);
    if (result == 0 && report->filtered_out > 0 &&
        report->frames.total + report->cpu.frames + report->native_frames == 0)
        return error_set(err, -ENOENT, "%s has no frames of \"%s\"; it has frames of %s", capture_file_name(file),
                         request->app, report->other_apps);
    return result;
}

static int print_report(const struct request *request, struct report *report, const struct capture_file *file,
                        const struct gate *gate, struct error *err)
{
    const struct run_result *judged = request->budgets.count > 0 ? gate->result : NULL;

    if (request->as_json)
        return output_json(report, file, judged, stdout, err);
    const int result = is_known(request->explain_token) ? 0 : output_text(report, file, stdout, err);
    if (result == 0 && judged) {
        fputs("\nBudgets\n", stdout);
        run_result_write_verdict_text(judged, stdout);
    }
    return result;
}

static int report_on(const struct request *request, const struct capture_file *file, struct gate *gate,
                     struct error *err)
{
    struct csv frames = {0};
    FILE *per_second = NULL;
    FILE *forms[FORM_COUNT] = {0};
    struct report_options options = {.app = request->app, .context = &frames, .meter = gate->meter};
    struct report *report = NULL;
    int result = open_output(request->frames_path, request->path, &frames.out, err);

    if (result == 0)
        result = open_output(request->per_second_path, request->path, &per_second, err);
    for (size_t i = 0; i < FORM_COUNT && result == 0; i++)
        result = open_output(request->form_paths[i], request->path, &forms[i], err);
    if (frames.out) {
        frames_csv_write_header(&frames);
        options.take_frame = frames_csv_write_frame;
        options.take_thread_row = frames_csv_write_thread_row;
    }
    if (result == 0)
        result = (report = report_new(&options)) ? read_capture(request, file, report, err)
                                                 : error_set(err, -ENOMEM, "out of memory");
    if (result == 0 && report && per_second)
        result = fps_report_write_csv(report->fps, per_second, err);
    if (result == 0 && gate->meter)
        gate_judge(gate, &request->budgets);
    for (size_t i = 0; i < FORM_COUNT; i++) {
        if (result == 0 && forms[i])
            form_writers[i](gate->result, forms[i]);
        result = close_output(forms[i], request->form_paths[i], result, err);
    }
    result = close_output(frames.out, request->frames_path, result, err);
    result = close_output(per_second, request->per_second_path, result, err);
    if (result == 0)
        result = print_report(request, report, file, gate, err);
    report_free(report);
    return result;
}

static int export_to(const struct request *request, const struct capture_file *file, struct error *err)
{
    FILE *out = NULL;
    int result = export_check(file, err);

    if (result == 0 && (result = open_output(request->perfetto_path, request->path, &out, err)) == 0)
        result = export_trace(file, &request->reading, out, err);
    return close_output(out, request->perfetto_path, result, err);
}

int analyze_main(int argc, char **argv)
{
    struct request request = {.path = "", .explain_token = UNKNOWN, .budgets.min_frames = BUDGET_MIN_FRAMES};
    struct gate gate = {0};
    struct capture_file *file = NULL;
    struct error err;

    if (request_parse(argc, argv, &request, &err) < 0) {
        log_error("%s; see jankd analyze --help", err.message);
        return EXIT_USAGE;
    }
    if (request.wants_help)
        return fputs(request_usage, stdout) < 0 ? EXIT_FAILED : EXIT_DONE;

    const bool explains = is_known(request.explain_token);
    int result = capture_file_open(request.path, &file, &err);
    if (result == 0 && request.perfetto_path)
        result = export_to(&request, file, &err);
    if (result == 0 && request.wants_result)
        result = gate_open(&gate, capture_file_name(file), request.app, &err);
    if (result == 0 && (!explains || request.frames_path || request.per_second_path || request.wants_result))
        result = report_on(&request, file, &gate, &err);
    if (result == 0 && explains)
        result = explain_token(file, &request.reading, request.app, request.explain_token, stdout, &err);
    capture_file_free(file);
    result = close_output(stdout, "the output", result, &err);
    if (result < 0)
        log_error("%s", err.message);

    const enum run_verdict verdict =
        result == 0 && request.budgets.count > 0 && gate.result ? gate.result->verdict : RUN_UNJUDGED;
    gate_close(&gate);
    return result < 0 ? EXIT_FAILED : (int)run_verdict_exit_status(verdict);
}
