/* What must not leave a lab in a bundle, wherever chunks and framing part it; and what must stay readable. */
#include <stdlib.h>

#include "agent/commands/bundle_streams.h"
#include "base/wire.h"
#include "capture/android/adb/adb_shell.h"
#include "capture/ios/wire/plists.h"
#include "unit/support/unit.h"

static const char *const SERIALS[] = {"R5CT40ABCDE", "123456", "unknown", "", NULL};

static void append(void *out, struct bytes bytes)
{
    assert_true(buffer_append(out, bytes.data, bytes.size));
}

static void put(struct buffer *out, enum chunk_kind kind, struct bytes content)
{
    chunk_write((struct chunk_writer){append, out}, &(struct chunk){kind, 7, 0, 0, content});
}

/* Scrubs `spoken` as two chunks of a stream to `service`, and puts it together again. */
static void scrub(const char *service, struct buffer *spoken, size_t cut)
{
    struct buffer chunks = {.limit = MIB};
    struct chunk opening;

    put(&chunks, CHUNK_OPENED, bytes_of_text(service));
    put(&chunks, CHUNK_FROM_PHONE, bytes_of(spoken->data, cut));
    put(&chunks, CHUNK_TO_PHONE, bytes_of_text("?"));
    put(&chunks, CHUNK_FROM_PHONE, bytes_of(spoken->data + cut, spoken->size - cut));
    const size_t size = spoken->size;
    assert_true(bundle_scrub(&chunks, 0, SERIALS));
    struct bytes rest = buffer_bytes(&chunks);
    assert_true(chunk_take(&rest, &opening));
    stream_gather((struct stream_cursor){rest, 7, CHUNK_FROM_PHONE}, spoken);
    assert_int_equal(spoken->size, size);
    buffer_done(&chunks);
}

static void put_shell_frame(struct buffer *out, const char *text, size_t size)
{
    buffer_append_le(out, 1, 1);
    buffer_append_le(out, size, 4);
    buffer_append(out, text, size);
}

static void text_is_scrubbed_wherever_it_is_parted(void **state)
{
    static const char *const cases[][2] = {
        {"[ro.serialno]: [r5ct40abcde]", "[ro.serialno]: [x0xx00xxxxx]"},
        {"id 123456 at 9123456000 is unknown", "id 000000 at 9123456000 is unknown"},
        {"sync for Ann.Lee+1@mail.example.org failed", "sync for xxx.xxx+0@xxxx.xxxxxxx.org failed"},
        {"Account {name=ann lee, type=com.chat}", "Account {name=xxx xxx, type=com.chat}"},
        {"UserInfo{0:Ann:c13} running", "UserInfo{0:xxx:c13} running"},
        {"  mBatterySerialNumber: AB12CD34\nSerializer 4", "  mBatterySerialNumber: xx00xx00\nSerializer 4"},
        {"{\"crashReporterKey\" : \"1f2e3d4c\"}", "{\"crashReporterKey\" : \"0x0x0x0x\"}"},
        {"composer@2.4-service ViewRootImpl@8c1f SurfaceView[a.b/c.D]@0#0", NULL},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const char *text = cases[i][0];

        for (size_t cut = 1; cut < strlen(text); cut++) {
            struct buffer spoken = {.limit = KIB};
            struct shell_result result = {.out.limit = KIB};
            struct error err;

            put_shell_frame(&spoken, text, cut);
            put_shell_frame(&spoken, text + cut, strlen(text) - cut);
            scrub(SHELL_SERVICE "dumpsys", &spoken, spoken.size - cut);
            struct bytes rest = buffer_bytes(&spoken);
            assert_int_equal(shell_result_take(&result, &rest, &err), 0);
            buffer_append_le(&result.out, 0, 1);
            assert_string_equal((const char *)result.out.data, cases[i][1] ? cases[i][1] : text);
            buffer_done(&result.out);
            buffer_done(&spoken);
        }
    }
}

/* Some of these lengths are letters or digits. */
static void a_trace_keeps_its_lengths(void **state)
{
    (void)state;
    for (size_t size = 16; size < 127; size++) {
        struct buffer packet = {.limit = KIB};
        struct buffer spoken = {.limit = KIB};
        char name[128];

        memset(name, ' ', size);
        memcpy(name, "ann@example.org", sizeof "ann@example.org" - 1);
        wire_put_bytes(&packet, 2, bytes_of(name, size));
        put_shell_frame(&spoken, (const char *)packet.data, packet.size);
        scrub(SHELL_SERVICE "perfetto -c - -o -", &spoken, 9);
        const struct bytes scrubbed = wire_field_of(bytes_of(spoken.data + 5, packet.size), 2).bytes;
        assert_int_equal(scrubbed.size, size);
        assert_true(bytes_starts_with(scrubbed, "xxx@xxxxxxx.org "));
        buffer_done(&packet);
        buffer_done(&spoken);
    }
}

static void a_binary_property_list_still_reads(void **state)
{
    struct buffer spoken = {.limit = KIB};
    plist_t message = plists_request("Serial", "F8Y1234ABCD");
    char *encoded = NULL;
    uint32_t size = 0;
    struct error err;

    (void)state;
    plist_dict_set_item(message, "Owner", plist_new_string("ann@mail.org"));
    plist_to_bin(message, &encoded, &size);
    plist_free(message);
    buffer_append_be(&spoken, size, 4);
    buffer_append(&spoken, encoded, size);
    free(encoded);
    scrub("com.apple.mobile.diagnostics_relay", &spoken, size / 2);
    struct bytes rest = buffer_bytes(&spoken);
    assert_int_equal(plists_take(&rest, FRAMING_LOCKDOWN, &message, &err), 0);
    assert_true(bytes_is(plists_text(message, "Serial"), "x0x0000xxxx"));
    assert_true(bytes_is(plists_text(message, "Owner"), "xxx@xxxx.org"));
    plist_free(message);
    buffer_done(&spoken);
}

static void a_serial_goes_even_from_garbage(void **state)
{
    static const char *const services[] = {SHELL_SERVICE "x", "localfilesystem:/dev/socket/traced_consumer", "relay"};
    uint64_t seed = 1;

    (void)state;
    for (size_t round = 0; round < 600; round++) {
        struct buffer spoken = {.limit = KIB};

        for (size_t i = random_below(&seed, 60); i > 0; i--)
            buffer_append_le(&spoken, (uint8_t) "\0\0\1\5@.a:\x12"[random_below(&seed, 9)], 1);
        buffer_printf(&spoken, "%s", SERIALS[0]);
        scrub(services[round % ARRAY_LENGTH(services)], &spoken, random_below(&seed, spoken.size));
        assert_false(bytes_contains(buffer_bytes(&spoken), SERIALS[0]));
        buffer_done(&spoken);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_scrubbed_wherever_it_is_parted),
        cmocka_unit_test(a_trace_keeps_its_lengths),
        cmocka_unit_test(a_binary_property_list_still_reads),
        cmocka_unit_test(a_serial_goes_even_from_garbage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
