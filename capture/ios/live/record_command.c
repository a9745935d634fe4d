#include "capture/ios/live/record_command.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/ios/ios_finder.h"
#include "capture/ios/live/ios_capture.h"

struct recorder {
    struct live live; /* First, so that the capture's pointer leads back here. */
    struct ios_settings settings;
    const char *path;
    const char *udid;
    int64_t duration_ns;
    int64_t size_limit;

    bool has_list;
    size_t match_count;
    struct phone_problem problem;

    int64_t stop_mono_ns; /* INT64_MAX until the capture runs. */
    FILE *file;
    uint64_t size;
    bool is_full;
    uint64_t frames;
    uint64_t samples;
};

static volatile sig_atomic_t is_interrupted;

static void on_signal(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

static int poll_until(struct pollfd *fds, size_t count, int64_t deadline_ns)
{
    const int64_t timeout_ns = min_i64(max_i64(deadline_ns - clock_mono_ns(), 0), NS_PER_S);
    const int ready = poll(fds, count, (int)((timeout_ns + NS_PER_MS - 1) / NS_PER_MS));

    return ready >= 0 ? ready : errno == EINTR ? 0 : -errno;
}

static int wait_for(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_ns, bool is_idle)
{
    struct recorder *recorder = (struct recorder *)live;

    if (!is_known(deadline_ns))
        deadline_ns = INT64_MAX;
    for (;;) {
        const int64_t now_ns = clock_mono_ns();

        if (is_interrupted)
            recorder->stop_mono_ns = min_i64(recorder->stop_mono_ns, now_ns);
        live->stopping = now_ns >= recorder->stop_mono_ns;
        if (live->stopping && (is_idle || now_ns - recorder->stop_mono_ns > LIVE_DRAIN_NS))
            return is_idle ? -EINTR : -ECANCELED;
        const int ready = poll_until(fds, count, deadline_ns);
        if (ready != 0 || clock_mono_ns() >= deadline_ns)
            return ready;
    }
}

static void take_status(struct live *live, const struct live_status *status)
{
    struct recorder *recorder = (struct recorder *)live;

    if (status->state != LIVE_CAPTURING || recorder->stop_mono_ns != INT64_MAX)
        return;
    recorder->stop_mono_ns = clock_mono_ns() + recorder->duration_ns;
    log_info("recording %s (iOS %s) for %s: scroll, make the app stall, then leave the screen still", status->model,
             status->os_version, units_duration(recorder->duration_ns).text);
}

static void ignore_epoch(struct live *live)
{
    (void)live;
}

static void ignore_block(struct live *live, int64_t duration_ns)
{
    (void)live;
    (void)duration_ns;
}

static void write_bytes(void *context, struct bytes bytes)
{
    struct recorder *recorder = context;

    recorder->size += fwrite(bytes.data, 1, bytes.size, recorder->file);
}

/* The first chunk that would pass the limit, or cannot be written, ends the recording. */
static void take_chunk(struct live *live, const struct chunk *chunk)
{
    struct recorder *recorder = (struct recorder *)live;

    if (chunk->stream != STREAM_INSTRUMENTS || chunk->kind >= CHUNK_OPENED)
        return;
    recorder->is_full |= recorder->size + CHUNK_HEADER_SIZE + chunk->content.size > (uint64_t)recorder->size_limit;
    if (recorder->is_full || ferror(recorder->file))
        recorder->stop_mono_ns = min_i64(recorder->stop_mono_ns, clock_mono_ns());
    else
        chunk_write((struct chunk_writer){write_bytes, recorder}, chunk);
}

static void count_event(void *context, const struct event *event)
{
    struct recorder *recorder = context;

    recorder->frames += event->type == EVENT_FRAME;
    recorder->samples += event->type == EVENT_GAUGE;
}

static void take_list(void *context, const struct phone_list *list)
{
    struct recorder *recorder = context;

    recorder->has_list = true;
    recorder->problem = list->problem;
    for (size_t i = 0; i < list->count; i++) {
        if (!recorder->udid || strcmp(recorder->udid, list->phones[i].serial) == 0) {
            recorder->live.phone = list->phones[i];
            recorder->match_count++;
        }
    }
}

static int find_phone(struct recorder *recorder, struct error *err)
{
    void *finder = NULL;
    const int code = ios_finder.open(&recorder->settings, (struct phone_listener){take_list, recorder}, &finder, err);

    while (finder && !recorder->has_list) {
        const struct finder_wish wish = ios_finder.run(finder, clock_mono_ns());

        if (!recorder->has_list)
            poll_until(&(struct pollfd){.fd = wish.fd, .events = wish.events}, 1, INT64_MAX);
    }
    ios_finder.close(finder);
    if (code < 0 || recorder->match_count == 1)
        return code;
    if (recorder->problem.name[0])
        return error_set(err, -EIO, "%s", recorder->problem.reason);
    if (recorder->match_count > 1)
        return error_set(err, -EINVAL, "%zu iPhones are attached: name one with --device", recorder->match_count);
    return error_set(err, -ENODEV, "usbmuxd at %s lists no iPhone%s%s", recorder->settings.usbmuxd,
                     recorder->udid ? " " : "", recorder->udid ? recorder->udid : "");
}

static int record(struct recorder *recorder, struct error *err)
{
    struct mounting mounting = {0};
    struct phone phone;
    int code = find_phone(recorder, err);

    if (code < 0 || (code = ios_phone_init(&phone, &recorder->live, err)) < 0)
        return code;
    if (!(recorder->file = fopen(recorder->path, "wxe")))
        return error_from_errno(err, "cannot create %s", recorder->path);
    chunk_write_file_header((struct chunk_writer){write_bytes, recorder}, DTX_FILE_MAGIC);
    code = ios_capture_once(&phone, &mounting, err);
    if (code == PHONE_REFUSES)
        error_set(err, code, "%s. %s", phone.status.problem.reason, phone.status.problem.fix);
    const bool has_failed = ferror(recorder->file);
    errno = EIO;
    if (fclose(recorder->file) != 0 || has_failed)
        return error_from_errno(err, "cannot write the recording");
    if (recorder->size <= CHUNK_FILE_HEADER_SIZE)
        unlink(recorder->path);
    else
        log_info("%s has %" PRIu64 " bytes%s, with %" PRIu64 " frames and %" PRIu64 " readings", recorder->path,
                 recorder->size, recorder->is_full ? " and is full" : "", recorder->frames, recorder->samples);
    return code;
}

static int apply_setting(void *settings, const char *assignment, struct error *err)
{
    const size_t key_size = strcspn(assignment, "=");
    char key[PHONE_WORD_MAX];

    text_clean(key, sizeof key, bytes_of(assignment, key_size));
    const struct setting *row = settings_find(&ios_setting_table, key);
    if (!row || assignment[key_size] != '=')
        return error_set(err, -EINVAL, "it needs KEY=VALUE with a key of [ios], which \"%s\" is not", key);
    return setting_parse(row, assignment + key_size + 1, settings, err);
}

static int read_options(struct recorder *recorder, int argc, char **argv)
{
    const struct command_syntax syntax = {
        .usage = "--output FILE [OPTION...]",
        .about = "Records what one iPhone's Instruments server sends, for `jankd analyze FILE`. Ctrl-C ends it early.",
        .options = OPTIONS(
            {"output", "FILE", "the new file", .text = &recorder->path, .letter = 'o', .is_required = true},
            {"device", "UDID", "the iPhone, if several are attached", .text = &recorder->udid},
            {"duration", "TIME", "how long", .duration_ns = &recorder->duration_ns, .fallback = "60s", .least = "1ms"},
            {"max-size", "SIZE", "end when the file is this large", .size_bytes = &recorder->size_limit,
             .fallback = "64MiB", .least = "128KiB"},
            {"set", "KEY=VALUE", "a key of [ios], such as gpu_counters=on", .take = apply_setting,
             .context = &recorder->settings}),
    };

    return options_parse(argc, argv, &syntax);
}

int ios_record_main(int argc, char **argv)
{
    static const struct live_host host = {wait_for, take_status, ignore_epoch, ignore_block, take_chunk};
    const struct sigaction stop = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct recorder recorder = {.stop_mono_ns = INT64_MAX};
    struct error err = {""};

    recorder.live = (struct live){.settings = &recorder.settings, .events = {count_event, &recorder}, .host = &host};
    settings_init(&ios_setting_table, &recorder.settings);
    const int status = read_options(&recorder, argc, argv);
    if (status != OPTIONS_PARSED)
        return status;
    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (record(&recorder, &err) == 0)
        return EXIT_DONE;
    log_error("%s", err.message);
    return EXIT_FAILED;
}
