/* `jankd analyze`: reads a capture file into a report, and writes what was asked for. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/commands/agent_commands.h"
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/files/capture_file.h"
#include "output/report/report_output.h"
#include "output/result_files.h"
#include "recording/writer/trace_writer.h"

enum listing { LISTING_FRAMES, LISTING_SECONDS, LISTING_PERFETTO, LISTING_COUNT };

static const struct output_kind *const listing_kinds[LISTING_COUNT] = {&frames_output, &seconds_output,
                                                                       &session_output};

struct analysis {
    const char *path;
    const char *listing_paths[LISTING_COUNT];
    struct result_files files;
    struct budgets budgets;
    const char *app;
    const char *step;
    int64_t from_ns;
    int64_t to_ns;
    int64_t explain_token;
    bool as_json;
    struct read_options reading;

    struct capture_file *file;
    FILE *listings[LISTING_COUNT];
    enum run_verdict verdict;
};

static int take_unit(void *reading, const char *value, struct error *err)
{
    return read_options_set_unit(reading, value, err);
}

static int take_values(void *reading, const char *value, struct error *err)
{
    return read_options_set_values(reading, value, err);
}

static const char *output_path(const struct analysis *analysis, size_t index)
{
    return index < LISTING_COUNT ? analysis->listing_paths[index] : analysis->files.paths[index - LISTING_COUNT];
}

static int parse(int argc, char **argv, struct analysis *analysis)
{
    const struct command_syntax syntax = {
        .usage = "FILE [OPTION...]",
        .about = "Says which frames of a capture were late, and why. The kind of file is told from its content; - is "
                 "stdin. The session of a run is judged as the run was: between its bounds, and for its app.",
        .operand = &analysis->path,
        .options =
            OPTIONS({"json", NULL, "print one JSON object", .flag = &analysis->as_json},
                    {"frames", "OUT.csv", "write a row for each frame",
                     .text = &analysis->listing_paths[LISTING_FRAMES], .is_output = true},
                    {"per-second", "OUT.csv", "write a row for each second",
                     .text = &analysis->listing_paths[LISTING_SECONDS], .is_output = true},
                    {"app", "NAME",
                     "count only this app and its processes: a name, a pattern such as 'com.example.*', or a pid",
                     .text = &analysis->app},
                    {"from", "TIME", "count from this long after the first picture, or after the run's start",
                     .duration_ns = &analysis->from_ns},
                    {"to", "TIME", "count up to this time, likewise", .duration_ns = &analysis->to_ns},
                    {"step", "NAME", "count only this step of a run's session", .text = &analysis->step},
                    {"explain", "TOKEN", "print what the threads did during the frames with this token",
                     .integer = &analysis->explain_token},
                    RESULT_OPTIONS(&analysis->budgets, &analysis->files),
                    {"perfetto", "OUT", "write an iPhone capture, a dump or a table as a trace for the Perfetto UI",
                     .text = &analysis->listing_paths[LISTING_PERFETTO], .is_output = true},
                    {"unit", "ns|us|ms|s", "the unit of a table's times, where its header does not say",
                     .take = take_unit, .context = &analysis->reading},
                    {"values", "present-times|frame-times", "what a table's numbers are, where its header does not say",
                     .take = take_values, .context = &analysis->reading}),
    };
    const int status = options_parse(argc, argv, &syntax);

    if (status != OPTIONS_PARSED)
        return status;
    if (analysis->as_json && is_known(analysis->explain_token))
        return options_mistake("--explain prints text, so it cannot go with --json");
    if (analysis->step && (is_known(analysis->from_ns) || is_known(analysis->to_ns)))
        return options_mistake("--step cannot go with --from or --to");
    if (is_known(analysis->to_ns) && analysis->to_ns <= max_i64(0, analysis->from_ns))
        return options_mistake("--to must lie after --from");
    for (size_t i = 0; i < LISTING_COUNT + FORM_COUNT; i++) {
        const char *path = output_path(analysis, i);

        for (size_t j = 0; path && j < i; j++) {
            if (output_path(analysis, j) && strcmp(path, output_path(analysis, j)) == 0 &&
                strcmp(path, "/dev/null") != 0)
                return options_mistake("two outputs would both go to %s", path);
        }
    }
    return OPTIONS_PARSED;
}

static bool is_the_capture(const struct analysis *analysis, const char *path)
{
    struct stat capture;
    struct stat output;
    const int found = strcmp(analysis->path, "-") == 0 ? fstat(STDIN_FILENO, &capture) : stat(analysis->path, &capture);

    return found == 0 && S_ISREG(capture.st_mode) && stat(path, &output) == 0 && output.st_dev == capture.st_dev &&
           output.st_ino == capture.st_ino;
}

static bool is_a_capture(const char *path)
{
    struct capture_file *file = NULL;
    struct stat status;
    struct error ignored;
    const bool opens = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                       capture_file_open(path, &file, &ignored) == 0;

    capture_file_free(file);
    return opens;
}

/* First of all, so that no failure leaves an earlier pass standing. */
static void discard_outputs(const struct analysis *analysis)
{
    result_files_discard(&analysis->files);
    for (size_t i = 0; i < LISTING_COUNT; i++) {
        const char *path = analysis->listing_paths[i];

        /* Where no capture is named, this may be the one that was meant. */
        if (path && (analysis->path ? !is_the_capture(analysis, path) : !is_a_capture(path)))
            output_discard(path, listing_kinds[i]);
    }
}

static int check_place(const struct analysis *analysis, const char *path, const struct output_kind *kind,
                       struct error *err)
{
    if (is_the_capture(analysis, path))
        return error_set(err, -EEXIST, "%s is the capture itself, and is not overwritten", path);
    if (!output_is_at(path, kind) && is_a_capture(path))
        return error_set(err, -EEXIST, "%s is a capture, and is not overwritten", path);
    return output_check_place(path, kind, err);
}

/* Before the capture is read, so that a wrong path shows at once. */
static int open_outputs(struct analysis *analysis, struct error *err)
{
    for (size_t i = 0; i < LISTING_COUNT + FORM_COUNT; i++) {
        const struct output_kind *kind =
            i < LISTING_COUNT ? listing_kinds[i] : result_form_kind((enum result_form)(i - LISTING_COUNT));

        if (output_path(analysis, i) && check_place(analysis, output_path(analysis, i), kind, err) < 0)
            return -EEXIST;
    }
    const int code = result_files_empty(&analysis->files, err);
    for (size_t i = 0; i < LISTING_PERFETTO && code == 0; i++) {
        if (analysis->listing_paths[i] && !(analysis->listings[i] = fopen(analysis->listing_paths[i], "we")))
            return error_from_errno(err, "cannot write %s", analysis->listing_paths[i]);
    }
    return code;
}

/* Passes on an earlier failure. */
static int close_output(FILE **out, const char *path, int code, struct error *err)
{
    const bool failed = *out && (ferror(*out) | (*out == stdout ? fflush(*out) : fclose(*out)));

    *out = NULL;
    return failed && code == 0 ? error_from_errno(err, "cannot write %s", path) : code;
}

static void write_packets(void *out, struct bytes packets, bool stand)
{
    (void)stand;
    fwrite(packets.data, 1, packets.size, out);
}

static void take_event(void *writer, const struct event *event)
{
    trace_writer_take(writer, event);
}

static int export_trace(const struct analysis *analysis, struct error *err)
{
    const char *kind = capture_file_format(analysis->file)->kind;
    const char *path = analysis->listing_paths[LISTING_PERFETTO];

    if (strcmp(kind, "perfetto") == 0 || strcmp(kind, "systrace") == 0)
        return error_set(err, -EINVAL, "%s needs no --perfetto: the Perfetto UI opens it as it is",
                         capture_file_name(analysis->file));
    FILE *out = fopen(path, "we");
    if (!out)
        return error_from_errno(err, "cannot write %s", path);
    struct trace_writer *writer = trace_writer_new((struct trace_output){write_packets, out});
    if (!writer)
        return close_output(&out, path, error_set(err, -ENOMEM, "out of memory"), err);
    trace_writer_head(writer, UNKNOWN);
    const int code =
        capture_file_read(analysis->file, &analysis->reading, (struct event_sink){take_event, writer}, err);
    trace_writer_free(writer);
    return close_output(&out, path, code, err);
}

/* One pass over the file. NULL on failure. */
static struct report *read_report(const struct analysis *analysis, struct report_options options, struct error *err)
{
    options.name = capture_file_name(analysis->file);
    struct report *report = report_new(&options);

    if (!report)
        error_set(err, -ENOMEM, "out of memory");
    else if (capture_file_read(analysis->file, &analysis->reading, report_sink(report), err) == 0 &&
             report_finish(report, err) == 0)
        return report;
    report_free(report);
    return NULL;
}

static int find_step(const struct run_result *run, const char *name, struct run_scope *span, struct error *err)
{
    char names[RUN_TEXT_MAX] = "";

    for (const struct run_span *step = run->steps; step < run->steps + run->step_count; step++) {
        const size_t used = strlen(names);

        text_format(names + used, sizeof names - used, "%s%s", used ? ", " : "; it has ", step->name);
        if (strcmp(step->name, name) != 0)
            continue;
        if (is_known(span->from_ns))
            return error_set(err, -EINVAL,
                             "%s has several steps \"%s\"; choose one with --from and --to, such as that at %s",
                             run->file, name, units_duration(step->offset_ns).text);
        span->from_ns = step->start_ns;
        span->to_ns = step->end_ns;
    }
    return is_known(span->from_ns) ? 0 : error_set(err, -ENOENT, "%s has no step \"%s\"%s", run->file, name, names);
}

static int place_offsets(const struct analysis *analysis, const struct report *usual, struct run_scope *span,
                         struct error *err)
{
    const struct run_span *whole = &usual->result->whole;
    const bool is_run = usual->events[EVENT_MARK] > 0;
    const int64_t last_ns = is_run ? usual->end_ns : whole->end_ns;

    if (is_run) {
        span->from_ns = whole->start_ns;
        span->to_ns = whole->end_ns;
    }
    if (is_known(analysis->to_ns) && is_known(whole->start_ns))
        span->to_ns = analysis->to_ns < last_ns - whole->start_ns ? whole->start_ns + analysis->to_ns
                      : is_run                                    ? last_ns
                                                                  : UNKNOWN;
    if (!is_known(whole->start_ns) ||
        analysis->from_ns >= (is_known(span->to_ns) ? span->to_ns : last_ns) - whole->start_ns)
        return error_set(err, -ERANGE, "%s has no frames there: it lasts %s", usual->result->file,
                         units_duration(max_i64(0, whole->duration_ns)).text);
    if (is_known(analysis->from_ns))
        span->from_ns = whole->start_ns + analysis->from_ns;
    return 0;
}

/* Offsets and steps count from a start that only a first pass can tell. */
static int choose_span(const struct analysis *analysis, struct run_scope *span, struct error *err)
{
    if (!analysis->step && !is_known(analysis->from_ns) && !is_known(analysis->to_ns))
        return 0;
    struct report *usual = read_report(analysis, (struct report_options){.app = analysis->app}, err);

    if (!usual)
        return -EIO;
    *span = (struct run_scope){.is_chosen = true, .from_ns = UNKNOWN, .to_ns = UNKNOWN};
    span->history_ns = usual->events[EVENT_MARK] > 0 ? usual->result->whole.start_ns : UNKNOWN;
    const int code = analysis->step ? find_step(usual->result, analysis->step, span, err)
                                    : place_offsets(analysis, usual, span, err);
    report_free(usual);
    return code;
}

static int print_report(const struct analysis *analysis, struct report *report, struct error *err)
{
    const struct file_format *format = capture_file_format(analysis->file);
    const bool has_verdict = analysis->budgets.count > 0;
    struct health health;

    health_check(report, format->no_frames_advice, &health);
    if (is_known(analysis->explain_token)) {
        if (has_verdict)
            run_result_write_verdict_text(report->result, stdout);
        return 0;
    }
    if (!analysis->as_json)
        return report_write_text(report, format->kind, &health, has_verdict, stdout, err);
    for (size_t i = 0; i < health.count && health.lines[i].kind == HEALTH_WARNING; i++)
        log_warning("%s: %s", report->result->file, health.lines[i].text);
    return report_write_json(report, format->kind, &health, has_verdict, stdout, err);
}

static int write_outputs(struct analysis *analysis, struct report *report, struct error *err)
{
    const char *other_apps = run_meter_other_apps(report->meter);
    int code = 0;

    if (analysis->app && other_apps[0] &&
        report->result->whole.frames.total + report->cpu.frames + report->native_frames == 0)
        return error_set(err, -ENOENT, "%s has no frames of \"%s\"; it has frames of %s", report->result->file,
                         analysis->app, other_apps);
    budgets_judge(&analysis->budgets, report->result);
    analysis->verdict = analysis->budgets.count > 0 ? report->result->verdict : RUN_UNJUDGED;
    if (analysis->listings[LISTING_SECONDS])
        code = report_write_seconds_csv(report, analysis->listings[LISTING_SECONDS], err);
    for (size_t i = 0; i < LISTING_COUNT; i++)
        code = close_output(&analysis->listings[i], analysis->listing_paths[i], code, err);
    if (code == 0)
        code = result_files_write(&analysis->files, report->result, err);
    return code < 0 ? code : print_report(analysis, report, err);
}

static int report_on(struct analysis *analysis, struct error *err)
{
    struct csv frames = {.out = analysis->listings[LISTING_FRAMES]};
    struct report_options options = {.app = analysis->app, .context = &frames};

    if (choose_span(analysis, &options.span, err) < 0)
        return -EINVAL;
    if (frames.out) {
        frames_csv_write_header(&frames);
        options.take_frame = frames_csv_write_frame;
        options.take_thread_row = frames_csv_write_thread_row;
    }
    struct report *report = read_report(analysis, options, err);
    const int code = report ? write_outputs(analysis, report, err) : -EIO;
    report_free(report);
    return code;
}

static int explain(const struct analysis *analysis, struct story *story, struct error *err)
{
    struct report *report = read_report(analysis, story_finding(story, analysis->app), err);

    if (!report)
        return -EIO;
    report_free(report);
    if (!story_was_found(story))
        return error_set(err, -ENOENT, "%s has no frame with token %" PRId64 "%s; --frames lists them",
                         capture_file_name(analysis->file), analysis->explain_token,
                         analysis->app ? " of that app" : "");
    if (!(report = read_report(analysis, story_gathering(story), err)))
        return -EIO;
    story_write(story, report, stdout);
    report_free(report);
    return 0;
}

static bool wants_report(const struct analysis *analysis)
{
    for (size_t i = 0; i < LISTING_COUNT + FORM_COUNT; i++) {
        if (i != LISTING_PERFETTO && output_path(analysis, i))
            return true;
    }
    return analysis->budgets.count > 0 || !is_known(analysis->explain_token);
}

static int run_analysis(struct analysis *analysis, struct error *err)
{
    int code = open_outputs(analysis, err);

    if (code == 0)
        code = capture_file_open(analysis->path, &analysis->file, err);
    if (code == 0 && analysis->listing_paths[LISTING_PERFETTO])
        code = export_trace(analysis, err);
    if (code == 0 && wants_report(analysis))
        code = report_on(analysis, err);
    if (code == 0 && is_known(analysis->explain_token)) {
        struct story *story = story_new(analysis->explain_token);

        code = story ? explain(analysis, story, err) : error_set(err, -ENOMEM, "out of memory");
        free(story);
    }
    for (size_t i = 0; i < LISTING_COUNT; i++)
        code = close_output(&analysis->listings[i], analysis->listing_paths[i], code, err);
    capture_file_free(analysis->file);
    return close_output(&(FILE *){stdout}, "the output", code, err);
}

int analyze_main(int argc, char **argv)
{
    struct analysis analysis = {
        .from_ns = UNKNOWN, .to_ns = UNKNOWN, .explain_token = UNKNOWN, .budgets.min_frames = BUDGET_MIN_FRAMES};
    const int status = parse(argc, argv, &analysis);
    struct error err;

    if (status != EXIT_DONE)
        discard_outputs(&analysis);
    if (status != OPTIONS_PARSED)
        return status;
    if (run_analysis(&analysis, &err) == 0)
        return (int)run_verdict_exit_status(analysis.verdict);
    log_error("%s", err.message);
    return EXIT_FAILED;
}
