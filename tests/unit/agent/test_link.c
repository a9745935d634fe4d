#include "unit/support/unit.h"

#include <errno.h>

#include "agent/worker/link.h"
#include "base/text.h"
#include "model/tally.h"

static struct link_report report, taken;
static struct link_packet packet;
static struct error err;

/* As a worker would send `report`. */
static struct bytes packed(void)
{
    static const size_t sizes[] = {[LINK_STATUS] = sizeof report.status,
                                   [LINK_HEARTBEAT] = sizeof report.may_block_ns,
                                   [LINK_FAILURE] = sizeof report.failure,
                                   [LINK_RECORDING] = sizeof report.piece.block};

    packet.size = 0;
    for (size_t i = 0; i < report.record_count; i++)
        assert_true(link_put_record(&packet, &report.records[i]));
    if (report.record_count == 0)
        assert_true(link_put(&packet, report.type, bytes_of(report.records, sizes[report.type])));
    return bytes_of(packet.content, packet.size);
}

static int take_all(struct bytes rest)
{
    int result = 0;

    while (result == 0 && rest.size > 0)
        result = link_take(&rest, &taken, &err);
    return result;
}

static struct frame *sound_batch(void)
{
    struct frame *frame = &report.records[1].frame;

    report = (struct link_report){.type = LINK_RECORDS, .record_count = 2};
    report.records[0] = (struct record){.type = RECORD_TICK, .time_ns = 5, .tick = {UNKNOWN, UNKNOWN}};
    report.records[1] = (struct record){.type = RECORD_FRAME, .time_ns = 9};
    frame_init(frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
    frame->present_ns = 9;
    text_copy(frame->app, sizeof frame->app, "caf\xc3\xa9");
    return frame;
}

static void assert_refused(const char *part)
{
    assert_int_equal(take_all(packed()), -EBADMSG);
    assert_contains(err.message, part);
}

static void records_arrive_as_they_left_and_a_cut_one_is_refused(void **state)
{
    struct frame *frame = sound_batch();
    size_t accepted = 0;

    (void)state;
    assert_true(packed().size < sizeof(struct record) / 4);
    assert_int_equal(take_all(packed()), 0);
    assert_memory_equal(&taken.records[1], &report.records[1], sizeof(struct record));
    for (size_t size = 1; size <= packed().size; size++)
        accepted += take_all(bytes_of(packet.content, size)) == 0;
    assert_int_equal(accepted, report.record_count);

    frame->cause.cause = frame->second_cause.chain[CHAIN_HOPS - 1].cause = CAUSE_BINDER;
    memset(frame->layer, 'x', LAYER_NAME_MAX - 1);
    memset(frame->app, 'y', APP_NAME_MAX - 1);
    assert_int_equal(take_all(packed()), 0);
    assert_int_equal(taken.record_count, 2);
    assert_memory_equal(taken.records, report.records, 2 * sizeof(struct record));
    report = (struct link_report){0};
    assert_refused("fits no known type");
}

static void a_recording_may_be_dated_after_2043(void **state)
{
    (void)state;
    report = (struct link_report){.type = LINK_RECORDING};
    report.piece.block = (struct block){BLOCK_TICK, 0, 5, 4102444800 * NS_PER_S};
    assert_int_equal(take_all(packed()), 0);
    report.piece.block.wall_ns = INT64_MAX;
    assert_refused("invalid block");
}

static void each_bad_part_of_a_record_is_named(void **state)
{
    (void)state;
    sound_batch()->source = SOURCE_COUNT;
    assert_refused("invalid frame kind");
    memset(&sound_batch()->drawn, 2, 1);
    assert_refused("invalid frame flag");
    sound_batch()->present_ns = UNKNOWN;
    assert_refused("invalid frame time");
    sound_batch()->deadline_ns = INT64_MAX;
    assert_refused("invalid frame time");
    sound_batch()->cause.cause = CAUSE_COUNT;
    assert_refused("invalid cause");
    sound_batch()->app[0] = '\033';
    assert_refused("invalid frame name");
    sound_batch()->app[4] = '\0'; /* Half a character. */
    assert_refused("invalid frame name");
    sound_batch();
    report.records[0].time_ns = UNKNOWN;
    assert_refused("invalid tick");
    report.records[0].type = RECORD_TYPE_COUNT;
    assert_refused("invalid record type");
}

static void the_other_reports_are_checked_too(void **state)
{
    (void)state;
    report = (struct link_report){.type = LINK_STATUS};
    assert_true(live_status_note(&report.status, "perfetto", "it is too old"));
    assert_int_equal(take_all(packed()), 0);
    report.status.notes[0].text[0] = '\n';
    assert_refused("invalid note");
    report.status.note_count = LIVE_NOTES_MAX + 1;
    assert_refused("invalid state");
    report = (struct link_report){.type = LINK_HEARTBEAT, .may_block_ns = INT64_MAX};
    assert_refused("invalid heartbeat");
    report.type = LINK_FAILURE;
    memset(&report.failure, 'x', sizeof report.failure);
    assert_refused("invalid failure text");
}

static void damage_that_is_accepted_is_harmless(void **state)
{
    uint64_t seed = 7;
    size_t refused = 0;

    (void)state;
    for (int round = 0; round < 5000; round++) {
        const struct frame *frame = &taken.records[1].frame;
        struct frame_counts counts = {0};
        char sentence[CAUSE_SENTENCE_MAX];

        sound_batch()->cause.cause = CAUSE_UNKNOWN;
        random_damage(&seed, packet.content, packed().size);
        if (take_all(bytes_of(packet.content, packet.size)) < 0) {
            refused++;
        } else if (taken.record_count == 2 && taken.records[1].type == RECORD_FRAME) {
            frame_counts_add(&counts, frame); /* The sanitizers judge these. */
            explanation_sentence(&frame->cause, sentence);
            frame_overrun_ns(frame);
            frame_duration_ns(frame);
            assert_true(is_valid_time(frame_time_ns(frame)) && strlen(frame->layer) < LAYER_NAME_MAX);
        }
    }
    assert_in_range(refused, 100, 4900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_arrive_as_they_left_and_a_cut_one_is_refused),
        cmocka_unit_test(a_recording_may_be_dated_after_2043),
        cmocka_unit_test(each_bad_part_of_a_record_is_named),
        cmocka_unit_test(the_other_reports_are_checked_too),
        cmocka_unit_test(damage_that_is_accepted_is_harmless),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
