#include "agent/commands/bundle.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/bundle_findings.h"
#include "agent/commands/bundle_streams.h"
#include "agent/commands/lone_phone.h"
#include "agent/supervisor/phone_finding.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/options.h"
#include "capture/android/live/android_settings.h"
#include "output/earlier_output.h"

#define START_NS (30 * NS_PER_S)
#define SIGNAL_LOOK_NS (200 * NS_PER_MS)

enum { TRIAL_BYTES_MAX = BUNDLE_MAX / 4, FINDINGS_ROOM = MIB };

struct examination {
    const struct config *config;
    struct subject subject;
    int64_t span_ns;
    const volatile sig_atomic_t *is_interrupted;
    sd_event *loop;
    struct findings findings;
    struct buffer bundle;
    int64_t trial_count;

    /* Of the trial that runs. */
    struct way *way;
    struct process *process;
    char rung[PHONE_WORD_MAX]; /* The first that captured. */
    struct live_status at_first_capture;
};

static void append(void *bundle, struct bytes bytes)
{
    buffer_append(bundle, bytes.data, bytes.size);
}

static void append_chunk(struct buffer *bundle, enum chunk_kind kind, struct bytes content)
{
    const struct chunk chunk = chunk_now(kind, 0, content);

    chunk_write((struct chunk_writer){append, bundle}, &chunk);
}

static void cut_short(struct examination *exam, const char *reason)
{
    if (!exam->way->problem[0])
        text_copy(exam->way->problem, sizeof exam->way->problem, reason);
    if (exam->process)
        process_stop(exam->process, clock_mono_ns());
}

static void take_status(struct examination *exam, const struct live_status *status)
{
    char reason[PHONE_SENTENCE_MAX];

    exam->way->status = *status;
    if (status->os_version[0])
        exam->findings.identity = *status;
    if (status->state == LIVE_CAPTURING && !exam->rung[0]) {
        memcpy(exam->rung, status->rung, sizeof exam->rung);
        exam->at_first_capture = *status;
    }
    /* An iPhone's worker would connect again, and a trial is one connection. */
    if (status->state != LIVE_CAPTURING && status->problem.name[0] &&
        strcmp(status->problem.name, PROBLEM_BOOTING) != 0) {
        text_format(reason, sizeof reason, "%s%s%s", status->problem.reason, status->problem.fix[0] ? ". " : "",
                    status->problem.fix);
        cut_short(exam, reason);
    }
}

/* What `perfetto` still held when the trial was over is no fault of the phone's. */
static bool is_from_stopping(const struct examination *exam, const struct record *record)
{
    return record->type == RECORD_GAP && record->gap.reason == LOSS_SESSION_GAPS &&
           known_difference(record->gap.start_ns, exam->way->first_tick_ns) >= exam->span_ns;
}

static void on_report(void *context, const struct link_report *report)
{
    struct examination *exam = context;

    if (report->type == LINK_STATUS)
        take_status(exam, &report->status);
    else if (report->type == LINK_RECORDING && exam->bundle.size < BUNDLE_MAX - FINDINGS_ROOM)
        buffer_append(&exam->bundle, report->piece.content, report->piece.block.size);
    for (size_t i = 0; report->type == LINK_RECORDS && i < report->record_count; i++) {
        if (!is_from_stopping(exam, &report->records[i]))
            findings_take_record(&exam->findings, exam->way, &report->records[i]);
    }
}

static void on_ended(void *context, enum process_end end, const char *reason)
{
    struct examination *exam = context;

    exam->process = NULL;
    if (end != PROCESS_STOPPED)
        cut_short(exam, reason);
}

/* A worker that crashes may leave half a chunk. */
static void keep_whole_chunks(struct buffer *bundle, size_t start)
{
    struct bytes rest = bytes_of(bundle->data + start, bundle->size - start);

    for (struct chunk chunk; chunk_take(&rest, &chunk);)
        continue;
    bundle->size -= rest.size;
}

static void await_trial(struct examination *exam, size_t start)
{
    const int64_t deadline_ns = clock_mono_ns() + START_NS + 2 * exam->span_ns;

    while (exam->process) {
        const int64_t now_ns = clock_mono_ns();

        if (*exam->is_interrupted)
            cut_short(exam, "interrupted");
        else if (now_ns >= deadline_ns)
            cut_short(exam, "the phone's clock did not get to the end of the trial in time");
        else if (exam->bundle.size - start > TRIAL_BYTES_MAX)
            cut_short(exam, "cut short, as it has filled its part of the bundle");
        loop_run_until(exam->loop, min_i64(process_tend(exam->process, now_ns), now_ns + SIGNAL_LOOK_NS));
    }
    keep_whole_chunks(&exam->bundle, start);
}

static struct way *add_way(struct findings *findings, const char *name)
{
    struct way *way = &findings->ways[findings->way_count++];

    *way = (struct way){.name = name, .trial = UNKNOWN, .first_tick_ns = UNKNOWN, .last_tick_ns = UNKNOWN};
    return way;
}

/* Runs a worker with the platform's `key` at `value`, and with all that the config may have switched off. */
static int try_way(struct examination *exam, const char *name, const char *key, const char *value, struct error *err)
{
    const struct platform *platform = &platforms[exam->subject.platform];
    const char *const settings[][2] = {{key, value}, {"context", "on"}, {"games", "on"}};
    const bool is_deep = strcmp(name, "deep") == 0;
    char program[PATH_MAX];
    char lines[PHONE_SENTENCE_MAX];
    struct process_plan plan;
    int code = subject_plan(exam->config, &exam->subject, &plan, program, err);

    for (size_t i = 0; code == 0 && i < ARRAY_LENGTH(settings); i++) {
        const struct setting *row = settings_find(platform->finder->settings, settings[i][0]);

        code = row ? setting_parse(row, settings[i][1], plan.order.start.settings, err) : 0;
    }
    plan.order.profile = is_deep ? LIVE_PROFILE_DEEP : LIVE_PROFILE_LIGHT;
    plan.order.is_in_run =
        exam->trial_count > 0; /* The first is as a rack watches; the others also read all at once. */
    plan.order.start.trial_ns = exam->span_ns;
    plan.listener = (struct process_listener){on_report, on_ended, exam};
    exam->way = add_way(&exam->findings, name);
    exam->way->trial = exam->trial_count++;
    exam->rung[0] = '\0';
    snprintf(lines, sizeof lines, "%s = %s\n%s", key, value, is_deep ? "profile = deep\n" : "");
    append_chunk(&exam->bundle, CHUNK_TRIAL, bytes_of_text(lines));
    log_info("trying %s for %" PRId64 " s", name, exam->span_ns / NS_PER_S);
    if (code < 0 || (code = process_start(exam->loop, &plan, &exam->process, err)) < 0)
        return code;
    await_trial(exam, exam->bundle.size);
    if (!way_works(exam->way))
        cut_short(exam, "the phone told neither frames nor its clock");
    return *exam->is_interrupted ? error_set(err, -ECANCELED, "interrupted") : 0;
}

static const char *note_on(const struct live_status *status, const char *subject, const char *fallback)
{
    for (size_t i = 0; i < status->note_count; i++) {
        if (strcmp(status->notes[i].subject, subject) == 0)
            return status->notes[i].text;
    }
    return fallback;
}

/* The ladder steps down by itself, so one trial may speak for several rungs. Gives the last of them. */
static size_t name_rungs(struct examination *exam, size_t asked)
{
    struct findings *findings = &exam->findings;
    struct way tried = findings->ways[--findings->way_count];
    const struct live_status *status = exam->rung[0] ? &exam->at_first_capture : &tried.status;
    size_t rung = asked;

    for (; rung + 1 < RUNG_COUNT && strcmp(RUNG_NAMES[rung], exam->rung) != 0; rung++) {
        const char *why = note_on(status, RUNG_NAMES[rung], NULL);

        if (!why)
            break;
        text_copy(add_way(findings, RUNG_NAMES[rung])->problem, sizeof tried.problem, why);
    }
    tried.name = RUNG_NAMES[rung];
    if (!way_works(&tried) && note_on(status, tried.name, NULL))
        text_copy(tried.problem, sizeof tried.problem, note_on(status, tried.name, NULL));
    for (size_t above = 0; above < rung; above++)
        live_status_note(&tried.status, RUNG_NAMES[above], NULL);
    *add_way(findings, tried.name) = tried;
    return rung;
}

static int try_android(struct examination *exam, struct error *err)
{
    int code = 0;

    for (size_t rung = 0; code == 0 && rung < RUNG_COUNT; rung++) {
        code = try_way(exam, RUNG_NAMES[rung], "best_rung", RUNG_NAMES[rung], err);
        if (code == 0 && (rung = name_rungs(exam, rung)) == RUNG_CONSUMER_SOCKET && exam->rung[0])
            code = try_way(exam, "deep", "best_rung", RUNG_NAMES[rung], err);
    }
    return code;
}

/* Signposts and the graphics gauge come together. The GPU's counters are experimental, so they get a trial apart. */
static int try_iphone(struct examination *exam, struct error *err)
{
    const int code = try_way(exam, "instruments", "gpu_counters", "off", err);

    return code < 0 ? code : try_way(exam, "gpu_counters", "gpu_counters", "on", err);
}

static int save(struct examination *exam, const char *path, struct error *err)
{
    const struct found_phone *found = &exam->subject.found;
    /* An iPhone's chip id follows a dash, and also stands alone. So does the address of a phone on the network. */
    const char *dash = platforms[exam->subject.platform].has_profiles ? NULL : strchr(found->serial, '-');
    char host[PHONE_TEXT_MAX];
    char *json = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&json, &size);

    if (out) {
        findings_write_json(&exam->findings, out);
        fclose(out);
        append_chunk(&exam->bundle, CHUNK_FINDINGS, bytes_of(json, size));
    }
    free(json);
    text_clean(host, sizeof host, bytes_of(found->serial, strcspn(found->serial, ":")));
    const char *const serials[] = {
        exam->subject.id,     found->serial, exam->findings.identity.own_serial, strchr(host, '.') ? host : "",
        dash ? dash + 1 : "", NULL};
    if (size == 0 || exam->bundle.overflowed || !bundle_scrub(&exam->bundle, CHUNK_FILE_HEADER_SIZE, serials))
        return error_set(err, -ENOMEM, "out of memory");
    if (!(out = fopen(path, "we")))
        return error_from_errno(err, "cannot write %s", path);
    const bool is_written = fwrite(exam->bundle.data, exam->bundle.size, 1, out) == 1;
    if (fclose(out) != 0 || !is_written)
        return error_from_errno(err, "cannot write %s", path);
    log_info("%s has %zu KiB. Serials and account names are replaced; the names of apps and their windows are not",
             path, exam->bundle.size / KIB);
    return 0;
}

/* Before the phone is troubled for a minute. */
static int check_path(const char *path, struct error *err)
{
    const bool is_new = access(path, F_OK) < 0;

    if (output_check_place(path, &bundle_output, err) < 0)
        return -EEXIST;
    FILE *out = fopen(path, "ae");
    if (!out)
        return error_from_errno(err, "cannot write %s", path);
    fclose(out);
    if (is_new)
        unlink(path);
    return 0;
}

static int examine(struct examination *exam, const struct bundle_order *order, bool as_json, struct error *err)
{
    struct findings *findings = &exam->findings;
    int code = order->path ? check_path(order->path, err) : 0;

    if (code < 0 || (code = subject_find(exam->config, order->device, &exam->subject, err)) < 0)
        return code;
    if (sd_event_new(&exam->loop) < 0)
        return error_set(err, -ENOMEM, "out of memory");
    exam->is_interrupted = take_interruptions();
    findings->platform = platforms[exam->subject.platform].name;
    findings->device = exam->subject.id;
    chunk_write_file_header((struct chunk_writer){append, &exam->bundle}, BUNDLE_MAGIC);
    if ((code = platforms[exam->subject.platform].has_profiles ? try_android(exam, err) : try_iphone(exam, err)) < 0)
        return code;
    struct bytes chunks = buffer_bytes(&exam->bundle);
    bytes_skip(&chunks, CHUNK_FILE_HEADER_SIZE);
    findings_take_chunks(findings, chunks);
    (as_json ? findings_write_json : findings_write_text)(findings, stdout);
    if (fflush(stdout) != 0)
        return error_from_errno(err, "cannot write the findings");
    if (order->path && (code = save(exam, order->path, err)) < 0)
        return code;
    for (size_t i = 0; i < findings->way_count; i++) {
        if (way_works(&findings->ways[i]))
            return 0;
    }
    return error_set(err, -ENODATA, "no way of capture works on %s", findings->device);
}

int bundle_make(const struct bundle_order *order, const char *config_path, bool as_json)
{
    static struct examination exam;
    struct config *config = NULL;
    struct error err;
    int code = config_load(config_choose_path(config_path), &config, &err);

    exam.config = config;
    exam.span_ns = order->seconds * NS_PER_S;
    exam.bundle.limit = BUNDLE_MAX;
    if (code == 0)
        code = examine(&exam, order, as_json, &err);
    if (code == -EBUSY)
        log_error("%s; have it let go with `jankctl hold --device %s -- jankd doctor ...`", err.message,
                  exam.subject.id);
    else if (code < 0)
        log_error("%s", err.message);
    sd_event_unref(exam.loop);
    buffer_done(&exam.bundle);
    config_free(config);
    return code < 0 ? EXIT_FAILED : EXIT_DONE;
}
