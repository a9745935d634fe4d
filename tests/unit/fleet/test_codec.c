#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "base/wire.h"
#include "ctl/message.h"
#include "schemas/jankd.pb-c.h"
#include "transport/mqtt/broker.h"
#include "unit/fleet/samples.h"
#include "unit/support/unit.h"

static struct message sent, received;
static struct error err;

static char *json_of(const struct message *message)
{
    char *text = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&text, &size)};

    message_write_json(message, &json);
    message_end_json(&json);
    fclose(json.out);
    return text;
}

/* Encodes `sent` as a rack would. */
static struct buffer encode(enum topic_kind kind)
{
    const bool is_numbered = kind == TOPIC_SUMMARY || kind == TOPIC_ALERT;
    struct buffer out = {.limit = MESSAGE_MAX};

    sent.topic = (struct topic){kind, "lab", "phone"};
    sent.stamp = (struct stamp){UINT64_MAX - 1, is_numbered ? 250000 : 0, is_numbered ? UNKNOWN : 5 * NS_PER_S, true};
    sent.last = (struct last_numbers){9, 0};
    stamp_encode(&sent.stamp, &out);
    if (kind == TOPIC_SUMMARY) {
        summary_encode(&sent.summary, &out);
    } else if (kind == TOPIC_ALERT) {
        alert_encode(&sent.alert, &out);
    } else if (kind == TOPIC_STATUS) {
        status_encode(&sent.status, &out);
    } else {
        last_numbers_encode(sent.last, &out);
        state_encode(&sent.state, &out);
    }
    assert_false(out.overflowed);
    return out;
}

static size_t check_round_trip(enum topic_kind kind)
{
    struct buffer payload = encode(kind);
    const size_t size = payload.size;

    assert_int_equal(message_decode(&received, &sent.topic, buffer_bytes(&payload), &err), 0);
    char *before = json_of(&sent);
    char *after = json_of(&received);
    assert_string_equal(before, after);
    free(before);
    free(after);
    buffer_done(&payload);
    return size;
}

static void one_app_summary_fits_460_bytes_and_keeps_every_bucket(void **state)
{
    size_t largest = 0;

    (void)state;
    for (unsigned seed = 1; seed <= 40; seed++) {
        sample_summary(&sent.summary, seed, seed);
        const size_t size = check_round_trip(TOPIC_SUMMARY);
        largest = size > largest ? size : largest;
        assert_memory_equal(&sent.summary.apps[0].spread.overrun, &received.summary.apps[0].spread.overrun,
                            sizeof(struct histogram));
        assert_memory_equal(&sent.summary.apps[0].spread.frame_time, &received.summary.apps[0].spread.frame_time,
                            sizeof(struct histogram));
    }
    print_message("largest: %zu bytes\n", largest);
    assert_in_range(largest, 200, 460);
}

static void unknown_stays_unknown_and_zero_stays_zero(void **state)
{
    struct frame unjudged;

    (void)state;
    summary_clear(&sent.summary);
    check_round_trip(TOPIC_SUMMARY);
    assert_int_equal(received.summary.tally.frames.abilities, 0);
    assert_false(is_known(received.summary.start_ns));

    for (enum frame_source source = SOURCE_NONE; source < SOURCE_COUNT; source++) {
        summary_clear(&sent.summary);
        frame_counts_expect(&sent.summary.tally.frames, source);
        check_round_trip(TOPIC_SUMMARY);
        assert_int_equal(received.summary.tally.frames.abilities, frame_source_abilities(source));
    }
    frame_init(&unjudged, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
    frame_counts_expect(&sent.summary.tally.frames, SOURCE_FRAMETIMELINE);
    summary_add_frame(&sent.summary, &unjudged);
    check_round_trip(TOPIC_SUMMARY);
    assert_false(received.summary.tally.frames.abilities & KNOWS_MISSED);

    rack_status_init(&sent.status);
    check_round_trip(TOPIC_STATUS);
    assert_false(is_known(received.status.devices));
}

static void fullest_summary_fits_a_message(void **state)
{
    struct summary *summary = &sent.summary;
    char name[APP_NAME_MAX];

    (void)state;
    sample_summary(summary, 1, 10);
    summary->late_pictures = 3;
    summary->tally.held_back = 2;
    summary->tally.pacing.pictures++;
    assert_true(summary_add_gap(summary, &(struct capture_gap){3, UNKNOWN, UNKNOWN, 0, "agent_restart"}));
    while (summary_add_gap(summary, &(struct capture_gap){4, 0, TIME_MAX_NS, 250, "poll_gaps"}))
        continue;
    for (int i = 0; i < SUMMARY_APPS_MAX; i++) {
        text_format(name, sizeof name, "%0127d", i);
        struct app_summary *app = summary_app(summary, name, i);
        for (int bucket = HISTOGRAM_BUCKET_MIN; bucket <= HISTOGRAM_BUCKET_MAX; bucket++) {
            histogram_add_to_bucket(&app->spread.overrun, bucket, 100000000);
            histogram_add_to_bucket(&app->spread.frame_time, bucket, 100000000);
        }
    }
    for (size_t i = summary->point_count; i < SUMMARY_POINTS_MAX; i++)
        summary->points[summary->point_count++] =
            (struct fps_point){(int64_t)i * NS_PER_S, i % 3 ? NAN : 60, i % 3 ? FPS_STALE_SOURCE : FPS_VALID,
                               SOURCE_LATENCY, FPS_BY_PRESENTS};
    for (int i = 0; i < SUMMARY_SAMPLES_MAX; i++) {
        text_format(name, sizeof name, "%063d", i % SUMMARY_GAUGES_MAX);
        assert_true(summary_add_sample(summary, name, i * 0.125));
        losses_add_named(&summary->losses, name + 40, 1);
    }
    check_round_trip(TOPIC_SUMMARY);
}

static void gauges_keep_their_names_and_three_decimals(void **state)
{
    (void)state;
    summary_clear(&sent.summary);
    const size_t empty = check_round_trip(TOPIC_SUMMARY);
    summary_add_sample(&sent.summary, "app_busiest_thread_percent", 16.2027833);
    assert_in_range(check_round_trip(TOPIC_SUMMARY) - empty, 1, 9);
    summary_add_sample(&sent.summary, "battery_celsius", -0.5);
    summary_add_sample(&sent.summary, "REFRESH_HZ", 0);
    summary_add_sample(&sent.summary, "unknown", 1);
    summary_add_sample(&sent.summary, "unknown", 1e300);
    summary_add_sample(&sent.summary, "gpu_device", NAN);
    check_round_trip(TOPIC_SUMMARY);
    assert_int_equal(received.summary.gauge_count, 5);
}

static void alerts_states_and_statuses_survive_the_trip(void **state)
{
    (void)state;
    sample_alert(&sent.alert);
    check_round_trip(TOPIC_ALERT);
    assert_int_equal(received.alert.start_ns, 0);
    sample_state(&sent.state);
    check_round_trip(TOPIC_STATE);
    sample_status(&sent.status);
    check_round_trip(TOPIC_STATUS);
}

static void schema_has_every_enum_value_under_its_own_number(void **state)
{
    char name[64];

    (void)state;
    assert_int_equal(jankd__v1__source__descriptor.n_values, SOURCE_COUNT);
    assert_int_equal(jankd__v1__profile__descriptor.n_values, TRACE_PROFILE_COUNT);
    assert_int_equal(jankd__v1__fps_quality__descriptor.n_values, FPS_QUALITY_COUNT);
    assert_int_equal(jankd__v1__fps_algorithm__descriptor.n_values, FPS_ALGORITHM_COUNT);
    assert_int_equal(jankd__v1__blame__descriptor.n_values, BLAME_COUNT);
    assert_int_equal(jankd__v1__thread__descriptor.n_values, CAUSE_THREAD_COUNT);
    assert_int_equal(jankd__v1__cause__descriptor.n_values, CAUSE_COUNT);
    assert_int_equal(jankd__v1__rule__descriptor.n_values, RULE_COUNT);
    assert_int_equal(JANKD__V1__STREAM__STREAM_SUMMARY, TOPIC_SUMMARY);
    assert_int_equal(JANKD__V1__STREAM__STREAM_ALERT, TOPIC_ALERT);
    for (unsigned cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++) {
        text_format(name, sizeof name, "cause_%s", cause_name(cause));
        assert_int_equal(strcasecmp(name, jankd__v1__cause__descriptor.values[cause].name), 0);
    }
    for (unsigned rule = 0; rule < RULE_COUNT; rule++) {
        text_format(name, sizeof name, "rule_%s", alert_rule_name(rule));
        assert_int_equal(strcasecmp(name, jankd__v1__rule__descriptor.values[rule].name), 0);
    }
}

static void newer_fields_are_passed_over_and_text_is_cleaned(void **state)
{
    (void)state;
    sample_alert(&sent.alert);
    struct buffer payload = encode(TOPIC_ALERT);
    wire_put_number(&payload, 6, 99);
    wire_put_text(&payload, 8, "\033[2Jbad\xff");
    wire_put_text(&payload, 500, "from the future");
    assert_int_equal(message_decode(&received, &sent.topic, buffer_bytes(&payload), &err), 0);
    assert_int_equal(received.alert.rule, RULE_UNKNOWN);
    assert_string_equal(received.alert.message, "?[2Jbad?");
    buffer_done(&payload);
}

static void payload_that_would_swell_is_refused(void **state)
{
    (void)state;
    summary_clear(&sent.summary);
    struct buffer payload = encode(TOPIC_SUMMARY);
    for (int i = 0; i < 30000; i++)
        wire_put_text(&payload, 12, "");
    assert_int_equal(message_decode(&received, &sent.topic, buffer_bytes(&payload), &err), -EBADMSG);
    assert_contains(err.message, "not a valid");
    buffer_done(&payload);
}

static void check_damaged_copies(enum topic_kind kind)
{
    struct buffer payload = encode(kind);
    uint8_t *copy = malloc(payload.size);
    uint64_t seed = 7;
    unsigned refused = 0;

    for (int round = 0; round < 300; round++) {
        memcpy(copy, payload.data, payload.size);
        random_damage(&seed, copy, payload.size);
        const size_t size = round % 4 ? payload.size : random_below(&seed, payload.size);
        if (message_decode(&received, &sent.topic, bytes_of(copy, size), &err) < 0) {
            refused++;
            continue;
        }
        char *line = json_of(&received);
        assert_int_equal(strcspn(line, "\033\r\n"), strlen(line) - 1);
        free(line);
    }
    assert_in_range(refused, 30, 299);
    free(copy);
    buffer_done(&payload);
}

/* False if it is refused. */
static bool decodes_without(const ProtobufCMessage *whole, void **text)
{
    static uint8_t packed[MESSAGE_MAX];
    void *kept = *text;

    *text = NULL;
    const size_t size = protobuf_c_message_pack(whole, packed);
    *text = kept;
    if (message_decode(&received, &sent.topic, bytes_of(packed, size), &err) < 0)
        return false;
    free(json_of(&received));
    return true;
}

/* Leaves out each text in turn, also those of inner messages. */
static void check_absent_texts(enum topic_kind kind, const ProtobufCMessageDescriptor *descriptor)
{
    struct buffer payload = encode(kind);
    ProtobufCMessage *parts[64] = {protobuf_c_message_unpack(descriptor, NULL, payload.size, payload.data)};
    size_t count = 1;
    size_t taken = 0;

    for (size_t part = 0; part < count; part++) {
        for (unsigned i = 0; i < parts[part]->descriptor->n_fields; i++) {
            const ProtobufCFieldDescriptor *field = &parts[part]->descriptor->fields[i];
            const bool is_list = field->label == PROTOBUF_C_LABEL_REPEATED;
            void **member = (void **)((char *)parts[part] + field->offset);

            assert_true(count < ARRAY_LENGTH(parts));
            if (field->type == PROTOBUF_C_TYPE_MESSAGE && *member)
                parts[count++] = is_list ? *(void **)*member : *member;
            else if (field->type == PROTOBUF_C_TYPE_STRING && !is_list)
                taken += decodes_without(parts[0], member);
        }
    }
    assert_true(taken > 2);
    protobuf_c_message_free_unpacked(parts[0], NULL);
    buffer_done(&payload);
}

static void any_text_may_be_absent(void **state)
{
    (void)state;
    sample_summary(&sent.summary, 1, 20);
    check_absent_texts(TOPIC_SUMMARY, &jankd__v1__summary__descriptor);
    sample_alert(&sent.alert);
    check_absent_texts(TOPIC_ALERT, &jankd__v1__alert__descriptor);
    sample_state(&sent.state);
    check_absent_texts(TOPIC_STATE, &jankd__v1__device_state__descriptor);
    sample_status(&sent.status);
    check_absent_texts(TOPIC_STATUS, &jankd__v1__rack_status__descriptor);
}

static void damaged_payloads_are_refused_or_give_one_clean_line(void **state)
{
    (void)state;
    sample_summary(&sent.summary, 1, 20);
    check_damaged_copies(TOPIC_SUMMARY);
    sample_alert(&sent.alert);
    check_damaged_copies(TOPIC_ALERT);
    sample_state(&sent.state);
    check_damaged_copies(TOPIC_STATE);
    sample_status(&sent.status);
    check_damaged_copies(TOPIC_STATUS);
}

static void any_serial_stays_one_level_of_its_topic(void **state)
{
    static const char *const serials[] = {"R58M", "10.0.0.2:5555", "a/b", "+", "#", "%2F", "%", "ü b", "..", "$SYS"};
    char longest[DEVICE_ID_MAX] = "";
    struct topic topic;

    (void)state;
    assert_string_equal(topic_name(TOPIC_ALERT, "lab", "a/+ #%").text, "jankd/v1/lab/device/a%2F%2B%20%23%25/alert");
    assert_string_equal(topic_name(TOPIC_STATE, NULL, NULL).text, "jankd/v1/+/device/+/state");
    memset(longest, '/', sizeof longest - 1);
    for (size_t i = 0; i <= ARRAY_LENGTH(serials); i++) {
        const char *serial = i < ARRAY_LENGTH(serials) ? serials[i] : longest;
        const char *rack = "r23456789012345678901234567890123456789012345678901234567890123";

        for (enum topic_kind kind = 0; kind < TOPIC_KIND_COUNT; kind++) {
            const struct topic_text name = topic_name(kind, rack, serial);

            assert_null(strpbrk(name.text, "+# "));
            assert_true(topic_parse(bytes_of_text(name.text), &topic));
            assert_int_equal(topic.kind, kind);
            assert_string_equal(topic.rack, rack);
            assert_string_equal(topic.leaf,
                                kind == TOPIC_STATUS || kind == TOPIC_QUERY || kind > TOPIC_REPLY ? "" : serial);
        }
    }
}

static void other_spellings_of_topics_and_urls_are_refused(void **state)
{
    static const char *const topics[] = {
        "jankd/v1/lab/device/%41/state", "jankd/v1/lab/device/%2f/state", "jankd/v1/lab/device/%1B/state",
        "jankd/v1/lab/device/%00/state", "jankd/v1/lab/device//state",    "jankd/v1/lab/device/a/state/x",
        "jankd/v1/fleet/status",         "jankd/v1/l b/status",           "jankd/v2/lab/status",
    };
    static const char *const urls[] = {"host", "tcp://h", "mqtt://", "mqtt://h:0", "mqtt://h:70000", "mqtt://h/x"};
    struct broker_url url;
    struct topic topic;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(topics); i++)
        assert_false(topic_parse(bytes_of_text(topics[i]), &topic));
    for (size_t i = 0; i < ARRAY_LENGTH(urls); i++)
        assert_int_equal(broker_url_parse(urls[i], &url, &err), -EINVAL);
    assert_int_equal(broker_url_parse("mqtt://me:secret@h", &url, &err), -EINVAL);
    assert_null(strstr(err.message, "secret"));
    assert_int_equal(broker_url_parse("mqtts://[::1]/", &url, &err), 0);
    assert_true(url.is_tls && url.port == 8883);
    assert_string_equal(url.host, "[::1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_app_summary_fits_460_bytes_and_keeps_every_bucket),
        cmocka_unit_test(unknown_stays_unknown_and_zero_stays_zero),
        cmocka_unit_test(fullest_summary_fits_a_message),
        cmocka_unit_test(gauges_keep_their_names_and_three_decimals),
        cmocka_unit_test(alerts_states_and_statuses_survive_the_trip),
        cmocka_unit_test(schema_has_every_enum_value_under_its_own_number),
        cmocka_unit_test(newer_fields_are_passed_over_and_text_is_cleaned),
        cmocka_unit_test(payload_that_would_swell_is_refused),
        cmocka_unit_test(any_text_may_be_absent),
        cmocka_unit_test(damaged_payloads_are_refused_or_give_one_clean_line),
        cmocka_unit_test(any_serial_stays_one_level_of_its_topic),
        cmocka_unit_test(other_spellings_of_topics_and_urls_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
