/* Chunks on their way through segments into a raw session, and the signpost stream's state in a recap. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/files/raw_session.h"
#include "capture/ios/wire/activity_trace.h"
#include "capture/ios/wire/dtx.h"
#include "recording/session_cut.h"
#include "recording/writer/recorder.h"
#include "unit/support/folder.h"
#include "unit/support/unit.h"

enum { SECONDS = 50, SEGMENTS_MAX = 8 };

#define WALL_NS (1700000000 * NS_PER_S)

struct bench {
    char folder[FOLDER_PATH_MAX];
    int folder_fd;
    struct buffer block;
    size_t count;
    struct segment segments[SEGMENTS_MAX];
    struct buffer said[SECONDS + 1];
};

static void take_piece(void *context, const struct recorder_piece *piece)
{
    struct bench *bench = context;
    struct block block = piece->block;
    uint8_t header[BLOCK_HEADER_SIZE];

    buffer_append(&bench->block, piece->content, block.size);
    if (block.kind == 0)
        return;
    if (block.kind == BLOCK_HEAD) {
        bench->segments[bench->count] = segment_empty((int64_t)bench->count + 1, 1, (int64_t)bench->count);
        bench->count++;
    }
    struct segment *segment = &bench->segments[bench->count - 1];
    const int fd = session_open_part(bench->folder_fd, segment, O_WRONLY | O_CREAT | O_APPEND);
    block.size = (uint32_t)bench->block.size;
    block_write_header(&block, header);
    assert_int_equal(write(fd, header, sizeof header), sizeof header);
    assert_int_equal(write(fd, bench->block.data, block.size), block.size);
    close(fd);
    segment_extend(segment, &block);
    buffer_clear(&bench->block);
}

/* Each second the phone says something that does not compress, of up to two chunks. */
static int set_up(void **state)
{
    static struct bench bench;
    uint64_t seed = 1;

    bench = (struct bench){.block.limit = MIB};
    folder_make_temporary(bench.folder);
    bench.folder_fd = open(bench.folder, O_RDONLY | O_CLOEXEC);
    struct recorder *recorder = recorder_new((struct recorder_output){take_piece, &bench}, true);
    for (int64_t second = 0; second <= SECONDS; second++) {
        struct buffer *said = &bench.said[second];
        const int64_t time_ns = second * NS_PER_S;

        said->limit = MIB;
        for (size_t i = 1 + random_below(&seed, second % 10 == 0 ? 12000 : 100); i > 0; i--)
            buffer_append_le(said, random_next(&seed), 8);
        recorder_take_chunk(recorder, &(struct chunk){CHUNK_FROM_PHONE, 1, time_ns, WALL_NS, buffer_bytes(said)});
        recorder_take(recorder,
                      &(struct event){.type = EVENT_TICK, .time_ns = time_ns, .tick = {time_ns, WALL_NS + time_ns}});
    }
    recorder_free(recorder);
    *state = &bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    for (size_t i = 0; i <= SECONDS; i++)
        buffer_done(&bench->said[i]);
    buffer_done(&bench->block);
    close(bench->folder_fd);
    folder_remove(bench->folder);
    return 0;
}

/* From 25 s to 45 s, which begins inside the second segment. The caller frees the data. */
static struct bytes pull(const struct bench *bench, bool is_raw)
{
    const struct session_parts parts = {{{1, 25 * NS_PER_S}, {1, 45 * NS_PER_S}, WALL_NS, WALL_NS},
                                        .segments = bench->segments + 1,
                                        .count = bench->count - 1,
                                        .folder_fd = bench->folder_fd,
                                        .is_raw = is_raw};
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    struct joined joined;
    struct error err;

    assert_int_equal(session_cut(&parts, out, &joined, &err), 0);
    fclose(out);
    assert_int_equal(joined.missing_count, 0);
    assert_int_equal(joined.bytes, size);
    assert_int_equal(joined.duration_ns, 20 * NS_PER_S);
    return bytes_of(data, size);
}

static void a_tick_that_steps_back_does_not_lengthen_the_session(void **state)
{
    const struct bench *bench = *state;
    const int fd = session_open_part(bench->folder_fd, &bench->segments[1], O_RDWR);
    uint8_t header[BLOCK_HEADER_SIZE];
    struct block block;
    int64_t offset = 0;

    for (;; offset += BLOCK_HEADER_SIZE + block.size) {
        assert_int_equal(block_read(fd, offset, &block, NULL), 0);
        if (block.kind == BLOCK_TICK && block.time_ns == 30 * NS_PER_S)
            break;
    }
    block.time_ns = 26 * NS_PER_S;
    block_write_header(&block, header);
    assert_int_equal(pwrite(fd, header, sizeof header, offset), sizeof header);
    free((void *)pull(bench, false).data);
    block.time_ns = 30 * NS_PER_S;
    block_write_header(&block, header);
    assert_int_equal(pwrite(fd, header, sizeof header, offset), sizeof header);
    close(fd);
}

static void append(void *out, struct bytes bytes)
{
    buffer_append(out, bytes.data, bytes.size);
}

static void a_raw_session_has_every_byte_and_the_trace_has_none(void **state)
{
    const struct bench *bench = *state;
    const struct bytes trace = pull(bench, false);
    const struct bytes raw = pull(bench, true);
    struct buffer heard = {.limit = MIB};
    struct buffer traced = {.limit = MIB};
    struct bytes rest = raw;

    assert_true(bytes_take_prefix(&rest, RAW_FILE_MAGIC) && bytes_skip(&rest, 4));
    for (struct chunk chunk; chunk_take(&rest, &chunk);) {
        if (chunk.kind == CHUNK_RESUME)
            assert_int_equal(chunk_time(&chunk, 1), 25 * NS_PER_S);
        else
            append(chunk.kind == CHUNK_TRACE ? &traced : &heard, chunk.content);
    }
    assert_int_equal(rest.size, 0);
    rest = buffer_bytes(&heard);
    for (size_t second = 21; second <= 45; second++) {
        assert_true(rest.size >= bench->said[second].size);
        assert_memory_equal(rest.data, bench->said[second].data, bench->said[second].size);
        bytes_skip(&rest, bench->said[second].size);
    }
    assert_int_equal(rest.size, 0);
    assert_int_equal(traced.size, trace.size);
    assert_memory_equal(traced.data, trace.data, trace.size);
    assert_in_range(trace.size, 1, 2 * KIB);
    buffer_done(&heard);
    buffer_done(&traced);
    free((void *)trace.data);
    free((void *)raw.data);
}

static void count_event(void *counts, const struct event *event)
{
    ((size_t *)counts)[event->type]++;
}

static void a_cut_raw_session_gives_its_start_and_says_so(void **state)
{
    const struct bytes raw = pull(*state, true);
    FILE *file = tmpfile();
    uint64_t seed = 2;

    assert_int_equal(pwrite(fileno(file), raw.data, raw.size, 0), raw.size);
    for (size_t round = 0; round < 50; round++) {
        const struct input input = {fileno(file), raw.size - (round > 0) - (round > 1) * random_below(&seed, 60000)};
        size_t counts[EVENT_TYPE_COUNT] = {0};
        struct error err;

        assert_int_equal(ftruncate(input.fd, (off_t)input.size), 0);
        assert_int_equal(
            raw_session_format.read(&input, &(struct read_options){0}, (struct event_sink){count_event, counts}, &err),
            0);
        assert_int_equal(counts[EVENT_LOSS], round > 0);
        assert_in_range(counts[EVENT_TICK], round > 0 ? 1 : 20, round > 0 ? 19 : 20);
        assert_int_equal(pwrite(input.fd, raw.data, raw.size, 0), raw.size);
    }
    fclose(file);
    free((void *)raw.data);
}

static void hash_row(void *context, const struct activity_row *row)
{
    uint64_t *hash = context;

    for (size_t i = 0; i < row->table->column_count; i++) {
        const struct value *cell = &row->cells[i];

        *hash = *hash * 31 + bytes_hash(bytes_of_text(row->table->columns[i])) + bytes_hash(value_text(cell)) +
                cell->type + value_length(cell) + bytes_hash(value_text(value_at(value_at(cell, 0), 1))) +
                bytes_hash(value_text(value_at(cell, 0)));
    }
}

static void fail_on_break(void *context, enum loss loss)
{
    (void)context;
    fail_msg("%s", loss_name(loss));
}

static void take_tap_data(void *words, const struct dtx_message *message)
{
    if (message->type == DTX_DATA && !bytes_starts_with(message->payload, "bplist"))
        append(words, message->payload);
}

static void ignore_damage(void *context, enum loss loss, const struct dtx_address *address)
{
    (void)context, (void)loss, (void)address;
}

/* Cut anywhere, even inside a word. */
static void a_recap_brings_a_new_reader_into_step(void **state)
{
    static uint8_t recording[MIB];
    FILE *file = fopen(PROJECT_ROOT "/fixtures/releases/0.1.0/iphone.dtx", "re");
    struct bytes rest = bytes_of(recording, fread(recording, 1, sizeof recording, file));
    struct buffer words = {.limit = 16 * MIB};
    struct dtx_parser parser;
    uint64_t seed = 3;

    (void)state;
    dtx_parser_init(&parser, (struct dtx_handler){take_tap_data, ignore_damage, &words});
    fclose(file);
    bytes_skip(&rest, CHUNK_FILE_HEADER_SIZE);
    for (struct chunk chunk; chunk_take(&rest, &chunk);) {
        if (chunk.kind == CHUNK_FROM_PHONE)
            dtx_parser_feed(&parser, chunk.content);
    }
    dtx_parser_done(&parser);
    words.size = min_size(words.size, 64 * KIB);
    for (size_t round = 0; round < 60; round++) {
        const size_t cut = 2 + random_below(&seed, words.size * 3 / 4);
        struct buffer recap = {.limit = MIB};
        uint64_t hashes[2] = {0};
        struct activity *first = activity_new((struct activity_handler){hash_row, fail_on_break, &hashes[0]});
        struct activity *second = activity_new((struct activity_handler){hash_row, fail_on_break, &hashes[1]});

        activity_feed(first, bytes_of(words.data, cut));
        activity_write_state(first, &recap);
        activity_feed(second, buffer_bytes(&recap));
        hashes[0] = 0;
        activity_feed(first, bytes_of(words.data + cut, words.size - cut));
        activity_feed(second, bytes_of(words.data + cut, words.size - cut));
        assert_int_not_equal(hashes[0], 0);
        assert_int_equal(hashes[1], hashes[0]);
        activity_free(first);
        activity_free(second);
        buffer_done(&recap);
    }
    buffer_done(&words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tick_that_steps_back_does_not_lengthen_the_session),
        cmocka_unit_test(a_raw_session_has_every_byte_and_the_trace_has_none),
        cmocka_unit_test(a_cut_raw_session_gives_its_start_and_says_so),
        cmocka_unit_test(a_recap_brings_a_new_reader_into_step),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
