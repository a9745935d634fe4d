/* A recorder and a recording over a real folder: what reaches the disk, what leaves it first, and what a crash leaves.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "model/alert.h"
#include "recording/phone_recording.h"
#include "recording/segment.h"
#include "recording/writer/recorder.h"
#include "unit/support/folder.h"
#include "unit/support/unit.h"

enum { SEGMENTS_MAX = 64, NOISE_BYTES = 512, PATH_SIZE = 128 };

#define DEVICE "../a/phone"
#define WALL_NS (1700000000 * NS_PER_S)

struct bench {
    char state_dir[FOLDER_PATH_MAX];
    char folder[PATH_SIZE];
    struct recording_settings settings;
    struct losses losses;
    struct segment_store *store;
    struct phone_recording *recording;
    struct recorder *recorder;
    int64_t second;
    uint64_t seed;
    struct segment segments[SEGMENTS_MAX];
};

static void count_loss(void *losses, enum loss loss, uint64_t count)
{
    losses_add(losses, loss, count);
}

static void take_piece(void *recording, const struct recorder_piece *piece)
{
    phone_recording_take_piece(recording, piece);
}

static void start(struct bench *bench)
{
    struct error err;

    assert_int_equal(segment_store_open(bench->state_dir, &bench->settings,
                                        (struct segment_store_counter){count_loss, &bench->losses}, &bench->store,
                                        &err),
                     0);
    bench->recording = phone_recording_new(bench->store, DEVICE);
    phone_recording_configure(bench->recording, &bench->settings);
    bench->recorder = recorder_new((struct recorder_output){take_piece, bench->recording}, true);
}

static void stop(struct bench *bench)
{
    recorder_free(bench->recorder);
    phone_recording_free(bench->recording);
    segment_store_close(bench->store);
}

static int set_up(void **state)
{
    static struct bench bench;

    bench = (struct bench){.seed = 1};
    folder_make_temporary(bench.state_dir);
    text_format(bench.folder, sizeof bench.folder, "%s/recordings", bench.state_dir);
    settings_init(&recording_keys, &bench.settings);
    bench.settings.min_free_bytes = 0;
    *state = &bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    stop(bench);
    folder_remove(bench->state_dir);
    return 0;
}

/* An event that does not compress, and a tick, each second. */
static void play_until(struct bench *bench, int64_t second)
{
    for (; bench->second <= second; bench->second++) {
        struct event event = {.type = EVENT_LOSS, .time_ns = bench->second * NS_PER_S};
        char noise[NOISE_BYTES + 1] = "";

        for (size_t i = 0; i < NOISE_BYTES; i++)
            noise[i] = (char)(1 + random_below(&bench->seed, 255));
        event.loss.kind = LOSS_OTHER;
        event.loss.detail = noise;
        recorder_take(bench->recorder, &event);
        event =
            (struct event){.type = EVENT_TICK, .time_ns = event.time_ns, .tick = {UNKNOWN, WALL_NS + event.time_ns}};
        recorder_take(bench->recorder, &event);
    }
}

static void note_alert(struct bench *bench, const char *id, enum alert_state state, int64_t from_s, int64_t to_s)
{
    static struct alert alert;

    alert_init(&alert, RULE_MISSED_FRAMES);
    text_copy(alert.id, sizeof alert.id, id);
    alert.state = state;
    alert.start_ns = from_s * NS_PER_S;
    alert.end_ns = to_s * NS_PER_S;
    phone_recording_note_alert(bench->recording, &alert, true);
}

static size_t list_segments(struct bench *bench)
{
    const struct stretch all = {.to = {TIME_MAX_NS, TIME_MAX_NS}};

    return segment_index_within(segment_store_index(bench->store), DEVICE, &all, 0, bench->segments, SEGMENTS_MAX);
}

/* `expected` has the second at which each segment on disk starts. */
static void assert_on_disk(struct bench *bench, const char *expected)
{
    struct buffer starts = {.limit = KIB};
    const size_t count = list_segments(bench);

    buffer_printf(&starts, "%s", "");
    for (size_t i = 0; i < count; i++) {
        assert_true(segment_store_holds(bench->store, bench->segments[i].id));
        buffer_printf(&starts, "%s%d", i > 0 ? " " : "", (int)(bench->segments[i].start_ns / NS_PER_S));
    }
    assert_string_equal((const char *)starts.data, expected);
    buffer_done(&starts);
}

static void by_default_only_alerts_and_runs_reach_the_disk(void **state)
{
    struct bench *bench = *state;

    start(bench);
    play_until(bench, 125);
    assert_on_disk(bench, "");
    assert_int_equal(recent_segments_near_wall(phone_recording_recent(bench->recording), 0)->start_ns, 60 * NS_PER_S);
    note_alert(bench, "a", ALERT_FIRING, 115, 124);
    play_until(bench, 150);
    note_alert(bench, "a", ALERT_RESOLVED, 115, 141);
    play_until(bench, 205);
    phone_recording_begin_run(bench->recording, "r");
    play_until(bench, 225);
    phone_recording_end_run(bench->recording, "r", (struct bytes){0});
    play_until(bench, 300);
    assert_on_disk(bench, "100 120 140 200 220");
    assert_int_equal(bench->losses.count, 0);
}

static int64_t end_of_pin(struct bench *bench, const char *id)
{
    struct pin pin;
    struct buffer preface = {.limit = PREFACE_MAX};

    assert_true(segment_index_get_pin(segment_store_index(bench->store), PIN_ALERT, id, &pin, &preface));
    buffer_done(&preface);
    return pin.stretch.to.time_ns;
}

/* A frame may wait a read for its stage, which is then recorded behind the last tick. */
static void an_alert_from_between_two_ticks_reaches_to_the_second(void **state)
{
    struct bench *bench = *state;

    start(bench);
    play_until(bench, 10);
    note_alert(bench, "by the tick", ALERT_FIRING, 5, 9);
    phone_recording_pass_tick(bench->recording);
    note_alert(bench, "by a frame", ALERT_FIRING, 5, 9);
    assert_int_equal(end_of_pin(bench, "by the tick"), 10 * NS_PER_S);
    assert_true(end_of_pin(bench, "by a frame") > 10 * NS_PER_S);
}

static void a_run_keeps_what_led_up_to_it_and_its_preface_across_a_restart(void **state)
{
    struct bench *bench = *state;
    struct buffer preface = {.limit = PREFACE_MAX};
    struct pin pin;

    start(bench);
    play_until(bench, 41);
    phone_recording_begin_run(bench->recording, "r");
    play_until(bench, 130);
    phone_recording_end_run(bench->recording, "r", bytes_of_text("marks"));
    stop(bench);
    start(bench);
    assert_on_disk(bench, "20 40 60 80 100 120");
    assert_true(segment_index_get_pin(segment_store_index(bench->store), PIN_RUN, "r", &pin, &preface));
    assert_int_equal(pin.stretch.from.time_ns, 39 * NS_PER_S);
    assert_true(bytes_is(pin.preface, "marks"));
    buffer_done(&preface);
}

static void the_quota_takes_the_oldest_first_and_the_pinned_last(void **state)
{
    struct bench *bench = *state;

    bench->settings.choice = RECORD_ALWAYS;
    bench->settings.quota_bytes = 4 * (16 * (int64_t)KIB);
    start(bench);
    play_until(bench, 30);
    note_alert(bench, "a", ALERT_FIRING, 25, 30);
    note_alert(bench, "a", ALERT_RESOLVED, 25, 30);
    play_until(bench, 210);
    assert_on_disk(bench, "20 160 180 200");
    assert_int_equal(bench->losses.count, 0);

    phone_recording_begin_run(bench->recording, "r");
    play_until(bench, 270);
    assert_on_disk(bench, "200 220 240 260");
    assert_int_equal(losses_get(&bench->losses, LOSS_PINNED_SEGMENTS_EVICTED), 1);
}

static void a_full_disk_stops_the_writing_and_memory_makes_up_for_it(void **state)
{
    struct bench *bench = *state;

    bench->settings.choice = RECORD_ALWAYS;
    start(bench);
    play_until(bench, 45);
    bench->settings.min_free_bytes = INT64_MAX / 2;
    phone_recording_configure(bench->recording, &bench->settings);
    play_until(bench, 85);
    assert_on_disk(bench, "");
    assert_contains(segment_store_problem(bench->store), "min_free");
    assert_int_equal(losses_get(&bench->losses, LOSS_SEGMENTS_NOT_WRITTEN), 2);

    bench->settings.min_free_bytes = 0;
    phone_recording_configure(bench->recording, &bench->settings);
    note_alert(bench, "a", ALERT_FIRING, 50, 85);
    assert_on_disk(bench, "40 60 80");
    assert_string_equal(segment_store_problem(bench->store), "");
}

static void alerts_stop_writing_at_the_daily_allowance_but_runs_do_not(void **state)
{
    struct bench *bench = *state;

    bench->settings.daily_bytes = 16 * (int64_t)KIB;
    start(bench);
    play_until(bench, 5);
    note_alert(bench, "a", ALERT_FIRING, 1, 5);
    play_until(bench, 90);
    assert_on_disk(bench, "0 20");
    assert_int_equal(losses_get(&bench->losses, LOSS_SEGMENTS_OVER_DAILY_WRITES), 3);
    phone_recording_begin_run(bench->recording, "r");
    play_until(bench, 91);
    assert_on_disk(bench, "0 20 80");
}

enum { SAMPLE_MAX = 4096, SAMPLE_BLOCKS_MAX = 16 };

/* What follows the last byte that a power cut let through. */
enum ending { ENDS_THERE, ENDS_IN_ZEROS, ENDS_IN_NOISE, ENDINGS };

/* A segment's bytes, and how it is described after each of its blocks. */
struct sample {
    uint8_t content[SAMPLE_MAX];
    size_t count;
    struct segment after[SAMPLE_BLOCKS_MAX];
    struct segment whole;
    char path[2 * PATH_SIZE];
};

static void record_sample(struct bench *bench, struct sample *sample)
{
    struct buffer whole = {.limit = SAMPLE_MAX};
    struct block block;

    bench->settings.choice = RECORD_ALWAYS;
    start(bench);
    play_until(bench, 3);
    phone_recording_end_epoch(bench->recording);
    bench->settings.choice = RECORD_OFF;
    assert_int_equal(list_segments(bench), 1);
    *sample = (struct sample){.whole = bench->segments[0]};
    struct segment segment = segment_empty(sample->whole.id, sample->whole.stream, sample->whole.number);
    assert_int_equal(segment_store_read(bench->store, segment.id, 0, sample->content, SAMPLE_MAX), sample->whole.size);
    text_format(sample->path, sizeof sample->path, "%s/%s", bench->folder, segment_file_name(segment.id).text);
    const int fd = open(sample->path, O_RDONLY);
    while (sample->count < SAMPLE_BLOCKS_MAX && block_read(fd, segment.size, &block, &whole) == 0) {
        segment_add_block(&segment, &block, buffer_bytes(&whole));
        sample->after[sample->count++] = segment;
    }
    assert_memory_equal(&segment, &sample->whole, sizeof segment);
    buffer_done(&whole);
    close(fd);
}

/* Returns what is left whole, or NULL if not even the label is. */
static const struct segment *write_cut(struct bench *bench, const struct sample *sample, int fd, int64_t size,
                                       enum ending ending)
{
    const int64_t length = ending == ENDS_THERE ? size : sample->whole.size;
    const struct segment *left = NULL;
    uint8_t content[SAMPLE_MAX] = {0};

    memcpy(content, sample->content, (size_t)size);
    for (int64_t at = size; at < length && ending == ENDS_IN_NOISE; at++)
        content[at] = (uint8_t)random_next(&bench->seed);
    assert_int_equal(pwrite(fd, content, (size_t)length, 0), length);
    assert_int_equal(ftruncate(fd, length), 0);
    for (const struct segment *after = sample->after; after < sample->after + sample->count; after++) {
        if (after->size <= length && memcmp(content, sample->content, (size_t)after->size) == 0)
            left = after;
    }
    return left;
}

static void a_segment_cut_at_any_byte_gives_its_whole_blocks(void **state)
{
    struct bench *bench = *state;
    const int fd = memfd_create("segment", 0);
    char device[DEVICE_ID_MAX];
    struct segment scanned;
    struct sample sample;

    record_sample(bench, &sample);
    for (int64_t size = 0; size <= sample.whole.size; size++) {
        for (enum ending ending = ENDS_THERE; ending < ENDINGS; ending++) {
            const struct segment *left = write_cut(bench, &sample, fd, size, ending);
            const int result = segment_file_scan(fd, sample.whole.id, &scanned, device);

            if (!left) { /* A label has no checksum, but alone it holds no time, and is never listed. */
                assert_true(result == -EBADMSG || (ending != ENDS_THERE && !is_known(scanned.end_ns)));
                continue;
            }
            assert_int_equal(result, 0);
            assert_string_equal(device, DEVICE);
            assert_memory_equal(&scanned, left, sizeof scanned);
        }
    }
    close(fd);
}

/* `row` is what the index says of the sample when the power goes; NULL for nothing. */
static void restart_after_cut(struct bench *bench, const struct sample *sample, const struct segment *row, int64_t size,
                              enum ending ending)
{
    segment_index_remove(segment_store_index(bench->store), sample->whole.id);
    if (row)
        segment_index_put(segment_store_index(bench->store), DEVICE, row, true, true);
    stop(bench);
    const int fd = open(sample->path, O_WRONLY | O_CREAT, 0600);
    const struct segment *left = write_cut(bench, sample, fd, size, ending);
    close(fd);
    start(bench);
    assert_int_equal(list_segments(bench), left && is_known(left->end_ns));
    if (left && is_known(left->end_ns))
        assert_memory_equal(&bench->segments[0], left, sizeof *left);
}

static void the_index_may_be_ahead_of_a_cut_segment_or_behind_it(void **state)
{
    struct bench *bench = *state;
    struct sample sample;

    record_sample(bench, &sample);
    const struct segment *const rows[] = {NULL, &sample.after[1], &sample.whole};
    const int64_t sizes[] = {0, sample.whole.size / 2, sample.whole.size - 100};
    for (size_t row = 0; row < ARRAY_LENGTH(rows); row++) {
        for (size_t size = 0; size < ARRAY_LENGTH(sizes); size++) {
            for (enum ending ending = ENDS_THERE; ending < ENDINGS; ending++)
                restart_after_cut(bench, &sample, rows[row], sizes[size], ending);
        }
    }
    assert_int_equal(losses_get(&bench->losses, LOSS_SEGMENTS_UNREADABLE), ARRAY_LENGTH(rows) * ENDINGS);
}

static void overwrite(const struct bench *bench, const char *name, const char *content)
{
    char path[2 * PATH_SIZE];

    text_format(path, sizeof path, "%s/%s", bench->folder, name);
    const int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(fd, content, strlen(content)), strlen(content));
    close(fd);
}

static void a_corrupt_index_is_made_again_from_the_files(void **state)
{
    struct bench *bench = *state;

    bench->settings.choice = RECORD_ALWAYS;
    start(bench);
    play_until(bench, 50);
    stop(bench);
    overwrite(bench, "index.db", "no database at all");
    overwrite(bench, "7.pftrace.zst", "no segment");
    bench->settings.choice = RECORD_OFF;
    start(bench);
    assert_on_disk(bench, "0 20 40");
    assert_int_equal(bench->segments[2].end_ns, 50 * NS_PER_S);
    assert_int_equal(losses_get(&bench->losses, LOSS_SEGMENTS_UNREADABLE), 1);
    assert_int_equal(losses_get(&bench->losses, LOSS_RECORDING_INDEXES_SET_ASIDE), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_alert_from_between_two_ticks_reaches_to_the_second, set_up, tear_down),
        cmocka_unit_test_setup_teardown(by_default_only_alerts_and_runs_reach_the_disk, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_run_keeps_what_led_up_to_it_and_its_preface_across_a_restart, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_quota_takes_the_oldest_first_and_the_pinned_last, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_full_disk_stops_the_writing_and_memory_makes_up_for_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(alerts_stop_writing_at_the_daily_allowance_but_runs_do_not, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_segment_cut_at_any_byte_gives_its_whole_blocks, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_index_may_be_ahead_of_a_cut_segment_or_behind_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_corrupt_index_is_made_again_from_the_files, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
