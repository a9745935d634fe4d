#include "agent/commands/bundle_findings.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "agent/commands/bundle_streams.h"
#include "base/json.h"
#include "capture/android/adb/adb_shell.h"

#define INSTRUMENTS "Instruments: "
#define INCIDENTS "incidents"

/* Which readings come from which question. The first row that it contains counts. */
static const struct {
    const char *part;
    const char *readings;
} MEANINGS[] = {
    {"dumpsys window", "foreground_app screen"},
    {"dumpsys power", "screen"},
    {"--latency '", ""},
    {"SurfaceFlinger --latency", "refresh_hz"},
    {"dumpsys thermalservice", "thermal_status cpu_celsius gpu_celsius skin_celsius"},
    {"dumpsys battery", "battery_percent battery_celsius"},
    {"cat /sys/", "gpu_device"},
    {"/task/", "app_busiest_thread_percent app_busiest_threads"},
    {"VmRSS", "app_memory_bytes"},
    {"Uid:", ""},
    {"/proc/N/stat", "app_cpu_percent"},
    {"animator_duration_scale", "animation_scale"},
    {"low_power", "power_saving"},
    {"dumpsys display", "screen_mirroring"},
    {"dumpsys package", "app_version app_debuggable"},
    {"logcat -b events", INCIDENTS},
    {"diagnostics_relay", "battery_percent battery_celsius"},
    {"crashreportcopymobile", INCIDENTS},
    {INSTRUMENTS "deviceinfo", "foreground_app"},
    {INSTRUMENTS "activitytracetap", "refresh_hz"},
    {INSTRUMENTS "graphics", "gpu_device gpu_renderer gpu_tiler gpu_memory_used_bytes"},
    {INSTRUMENTS "sysmontap", "app_cpu_percent app_memory_bytes"},
    {INSTRUMENTS "gpu", "gpu_counters"},
};

static void note_reading(struct findings *findings, const char *name, const char *value)
{
    if (strcmp(value, FACT_UNAVAILABLE) != 0 || !fact_list_find(&findings->readings, name))
        fact_list_set(&findings->readings, name, value);
}

void findings_take_record(struct findings *findings, struct way *way, const struct record *record)
{
    char number[32];

    if (record->type == RECORD_FRAME && record->frame.kind == FRAME_SURFACE) {
        frame_counts_add(&way->frames, &record->frame);
    } else if (record->type == RECORD_SOURCE) {
        way->source = record->source;
        frame_counts_expect(&way->frames, record->source);
    } else if (record->type == RECORD_TICK) {
        way->first_tick_ns = is_known(way->first_tick_ns) ? way->first_tick_ns : record->time_ns;
        way->last_tick_ns = record->time_ns;
    } else if (record->type == RECORD_GAP) {
        losses_add(&way->losses, record->gap.reason, 1);
    } else if (record->type == RECORD_LOSS) {
        losses_add(&way->losses, record->loss.kind, record->loss.count);
    } else if (record->type == RECORD_FACT) {
        note_reading(findings, record->fact.name, record->fact.value);
    } else if (record->type == RECORD_GAUGE && gauge_index(record->gauge.name) < GAUGE_COUNT) {
        text_format(number, sizeof number, record->gauge.value < 1e6 ? "%.4g" : "%.0f", record->gauge.value);
        note_reading(findings, record->gauge.name, number);
    } else if (record->type == RECORD_INCIDENT && record->incident.kind != INCIDENT_NONE) {
        note_reading(findings, INCIDENTS, incident_kinds[record->incident.kind].name);
    } else if (record->type == RECORD_INCIDENT && !fact_list_find(&findings->readings, INCIDENTS)) {
        note_reading(findings, INCIDENTS, "none");
    }
}

/* Times and pids differ from one asking to the next. `answer` is NULL if none came. */
static void note_question(struct findings *findings, struct bytes asked, const struct bytes *answer)
{
    uint8_t plain[PHONE_SENTENCE_MAX];
    struct question heard = {0};
    size_t size = 0;

    for (size_t at = 0, digits = 0; at < asked.size && size<sizeof plain; at += digits> 2 ? digits : 1) {
        for (digits = 0; at + digits < asked.size && isdigit(asked.data[at + digits]);)
            digits++;
        plain[size++] = digits > 2 ? 'N' : asked.data[at];
    }
    text_clean(heard.text, sizeof heard.text, bytes_of(plain, size));
    struct question *question = findings->questions;
    while (question < findings->questions + findings->question_count && strcmp(question->text, heard.text) != 0)
        question++;
    if (question == findings->questions + BUNDLE_QUESTIONS_MAX)
        return;
    if (question == findings->questions + findings->question_count)
        findings->questions[findings->question_count++] = heard;
    question->asked++;
    question->answered += answer != NULL;
    question->longest_answer =
        answer && answer->size > question->longest_answer ? answer->size : question->longest_answer;
}

static void take_shell(struct findings *findings, struct bytes line, struct bytes spoken)
{
    struct shell_result result = {.out.limit = BUNDLE_MAX};
    struct bytes commands[SCRIPT_COMMANDS_MAX];
    struct script_output output;
    struct error ignored;
    size_t count = 0;

    while (count < SCRIPT_COMMANDS_MAX && script_take_command(&line, &commands[count]))
        count++;
    const bool is_answered = shell_result_take(&result, &spoken, &ignored) == 0 && result.has_exited &&
                             script_split(buffer_bytes(&result.out), count, &output);
    for (size_t i = 0; i < count; i++)
        note_question(findings, commands[i], is_answered ? &output.of[i] : NULL);
    buffer_done(&result.out);
}

/* Instruments' channels share one stream, so the bytes of each are not told apart. */
static void take_instruments(struct findings *findings, struct bytes spoken)
{
    static const char *const channels[] = {INSTRUMENTS "deviceinfo", INSTRUMENTS "activitytracetap",
                                           INSTRUMENTS "graphics", INSTRUMENTS "sysmontap", INSTRUMENTS "gpu"};

    for (size_t i = 0; i < ARRAY_LENGTH(channels) && spoken.size > 0; i++)
        note_question(findings, bytes_of_text(channels[i]), &spoken);
}

void findings_take_chunks(struct findings *findings, struct bytes chunks)
{
    struct buffer spoken = {.limit = BUNDLE_MAX};

    for (struct chunk chunk; chunk_take(&chunks, &chunk);) {
        struct bytes name = chunk.content;

        if (chunk.kind == CHUNK_REFUSED)
            note_question(findings, name, NULL);
        if (!chunk_begins_stream(&chunk))
            continue;
        stream_gather((struct stream_cursor){chunks, chunk.stream, CHUNK_FROM_PHONE}, &spoken);
        const struct bytes answer = buffer_bytes(&spoken);
        if (chunk.kind == CHUNK_TRIAL)
            take_instruments(findings, answer);
        else if (bytes_take_prefix(&name, SHELL_SERVICE))
            take_shell(findings, name, answer);
        else
            note_question(findings, name, &answer);
    }
    buffer_done(&spoken);
}

bool way_works(const struct way *way)
{
    return is_known(way->first_tick_ns) && way->source != SOURCE_NONE;
}

static double seconds_of(const struct way *way)
{
    return (double)(way->last_tick_ns - way->first_tick_ns) / (double)NS_PER_S;
}

static struct bytes readings_of(const struct question *question)
{
    for (size_t i = 0; i < ARRAY_LENGTH(MEANINGS); i++) {
        if (strstr(question->text, MEANINGS[i].part))
            return bytes_of_text(MEANINGS[i].readings);
    }
    return (struct bytes){0};
}

/* Its value is empty if nothing was understood. */
static bool take_reading(const struct findings *findings, struct bytes *names, struct fact *reading)
{
    struct bytes name;

    if (!bytes_take_part(names, ' ', &name))
        return false;
    text_clean(reading->name, sizeof reading->name, name);
    const struct fact *found = fact_list_find(&findings->readings, reading->name);
    text_copy(reading->value, sizeof reading->value,
              found && strcmp(found->value, FACT_UNAVAILABLE) != 0 ? found->value : NULL);
    return true;
}

static void write_way_json(const struct way *way, struct json *json)
{
    json_open_object(json, NULL);
    json_text(json, "name", way->name);
    json_bool(json, "works", way_works(way));
    json_name(json, "problem", way->problem);
    json_int64(json, "trial", way->trial);
    json_text(json, "source", frame_source_name(way->source));
    json_number(json, "seconds", way_works(way) ? seconds_of(way) : NAN);
    json_open_object(json, "frames");
#define COUNT(name, ability, condition, help)                                                                          \
    json_int64(json, #name, frame_counts_know(&way->frames, ability) ? (int64_t)way->frames.name : UNKNOWN);
#include "model/count_table.h"
#undef COUNT
    json_close_object(json);
    json_text(json, "top_cause", way->frames.missed > 0 ? cause_name(frame_counts_top_cause(&way->frames)) : NULL);
    json_open_object(json, "losses");
    for (size_t i = 0; i < way->losses.count; i++)
        json_count(json, way->losses.kinds[i].name, way->losses.kinds[i].count);
    json_close_object(json);
    json_open_object(json, "notes");
    for (size_t i = 0; i < way->status.note_count; i++)
        json_text(json, way->status.notes[i].subject, way->status.notes[i].text);
    json_close_object(json);
    json_close_object(json);
}

static void write_question_json(const struct findings *findings, const struct question *question, struct json *json)
{
    struct bytes names = readings_of(question);

    json_open_object(json, NULL);
    json_text(json, "command", question->text);
    json_count(json, "asked", question->asked);
    json_count(json, "answered", question->answered);
    json_count(json, "longest_answer_bytes", question->longest_answer);
    json_open_object(json, "understood");
    for (struct fact reading; take_reading(findings, &names, &reading);)
        json_name(json, reading.name, question->longest_answer > 0 ? reading.value : "");
    json_close_object(json);
    json_close_object(json);
}

void findings_write_json(const struct findings *findings, FILE *out)
{
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    json_text(&json, "version", JANKD_VERSION);
    json_text(&json, "device", findings->device);
    json_text(&json, "platform", findings->platform);
    json_name(&json, "model", findings->identity.model);
    json_name(&json, "os_version", findings->identity.os_version);
    json_name(&json, "os_build", findings->identity.os_build);
    json_open_array(&json, "ways");
    for (size_t i = 0; i < findings->way_count; i++)
        write_way_json(&findings->ways[i], &json);
    json_close_array(&json);
    json_open_array(&json, "commands");
    for (size_t i = 0; i < findings->question_count; i++)
        write_question_json(findings, &findings->questions[i], &json);
    json_close_array(&json);
    json_close_object(&json);
    json_end_line(&json);
}

static void write_way_text(const struct way *way, FILE *out)
{
    const struct frame_counts *frames = &way->frames;

    fprintf(out, "  %-16s ", way->name);
    if (!way_works(way)) {
        fprintf(out, "does not work: %s\n", way->problem);
        return;
    }
    if (frame_counts_know(frames, KNOWS_FRAMES))
        fprintf(out, "%" PRIu64 " frames", frames->total);
    else
        fputs("no count of frames", out);
    fprintf(out, " in %.1f s from %s", seconds_of(way), frame_source_name(way->source));
    if (frame_counts_know(frames, KNOWS_MISSED))
        fprintf(out, ", %" PRIu64 " missed", frames->missed);
    if (frames->missed > 0)
        fprintf(out, " (%s)", cause_name(frame_counts_top_cause(frames)));
    fputc('\n', out);
    if (way->problem[0])
        fprintf(out, "%19s%s\n", "", way->problem);
    for (size_t i = 0; i < way->losses.count; i++)
        fprintf(out, "%19slost: %s %" PRIu64 "\n", "", way->losses.kinds[i].name, way->losses.kinds[i].count);
    for (size_t i = 0; i < way->status.note_count; i++)
        fprintf(out, "%19s%s: %s\n", "", way->status.notes[i].subject, way->status.notes[i].text);
}

static void write_question_text(const struct findings *findings, const struct question *question, FILE *out)
{
    enum { WIDTH = 52 };
    struct bytes names = readings_of(question);
    char start[WIDTH + 1];

    text_clean(start, sizeof start, bytes_trim(bytes_of(question->text, strcspn(question->text, "|"))));
    fprintf(out, "  %-*s ", WIDTH, start);
    if (question->longest_answer == 0)
        fputs(question->answered > 0 ? "an empty answer" : "no answer", out);
    else if (names.size == 0)
        fprintf(out, "%zu bytes", question->longest_answer);
    for (struct fact reading; question->longest_answer > 0 && take_reading(findings, &names, &reading);)
        fprintf(out, "%s %s%s", reading.name, reading.value[0] ? reading.value : "unknown", names.size ? ", " : "");
    fputc('\n', out);
}

void findings_write_text(const struct findings *findings, FILE *out)
{
    const struct live_status *identity = &findings->identity;

    fprintf(out, "%s: %s, %s %s\n\nWays of capture\n", findings->device,
            identity->model[0] ? identity->model : "unknown model", findings->platform,
            identity->os_version[0] ? identity->os_version : "of unknown version");
    for (size_t i = 0; i < findings->way_count; i++)
        write_way_text(&findings->ways[i], out);
    fputs("\nCommands and services, with what was read from each\n", out);
    for (size_t i = 0; i < findings->question_count; i++)
        write_question_text(findings, &findings->questions[i], out);
}
