#include "unit/support/unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/android/adb/adb_server.h"
#include "capture/android/adb/adb_shell.h"
#include "capture/android/live/android_finder.h"

static const char LIST[] =
    "1A2B3C                 device usb:1-4.2 product:panther model:Pixel_7 device:panther transport_id:3\n"
    "0123456789ABCDEF       device usb:1-1 product:cheap usb:9-9 transport_id:9 model:X1 device:x transport_id:4\n"
    "0123456789ABCDEF       unauthorized 2-1.3 transport_id:5\n"
    "(no serial number)     offline usb:3-1 transport_id:6\n"
    "R58M                   no permissions (user in plugdev group; are your udev rules wrong?); see "
    "[http://developer.android.com/tools/device.html] usb:1-2 transport_id:7\n"
    "192.0.2.7:5555         device product:p model:Tab device:d transport_id:8\n"
    "adb-R5 (2)._adb-tls-connect._tcp recovery transport_id:10\n"
    "NEW                    detached usb:1-7 product:a device transport_id:11\n"
    "OLD                    device usb:1-8 product:p model:M device:d\n";

static struct adb_devices devices;

static void each_listed_phone_gets_its_serial_port_id_and_problem(void **state)
{
    static const struct {
        const char *serial, *port, *model, *problem;
        int64_t handle;
    } expected[] = {
        {"1A2B3C", "1-4.2", "Pixel_7", "", 3},
        {"0123456789ABCDEF", "1-1", "X1", "", 4},
        {"0123456789ABCDEF", "2-1.3", "", "unauthorized", 5},
        {"no-serial", "3-1", "", "offline", 6},
        {"R58M", "1-2", "", "no_permissions", 7},
        {"192.0.2.7:5555", "192.0.2.7:5555", "Tab", "", 8},
        {"adb-R5 (2)._adb-tls-connect._tcp", "", "", "not_booted", 10},
        {"NEW", "1-7", "", "unknown_state", 11},
        {"OLD", "1-8", "M", "adb_too_old", 0},
    };

    (void)state;
    adb_devices_read(bytes_of_text(LIST), &devices);
    assert_int_equal(devices.count, ARRAY_LENGTH(expected));
    assert_true(devices.is_unsettled);
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        const struct found_phone *phone = &devices.phones[i];

        assert_string_equal(phone->serial, expected[i].serial);
        assert_string_equal(phone->port, expected[i].port);
        assert_string_equal(phone->model, expected[i].model);
        assert_string_equal(phone->problem.name, expected[i].problem);
        assert_int_equal(phone->handle, expected[i].handle);
        assert_int_equal(phone->problem.fix[0] != '\0', expected[i].problem[0] != '\0');
    }
    assert_contains(devices.phones[4].problem.fix, "udev");
}

static void phones_beyond_the_bound_are_counted(void **state)
{
    struct buffer list = {.limit = MIB};

    (void)state;
    for (int i = 1; i <= FOUND_PHONES_MAX + 3; i++)
        buffer_printf(&list, "S%d device transport_id:%d\n", i, i);
    adb_devices_read(buffer_bytes(&list), &devices);
    assert_int_equal(devices.count, FOUND_PHONES_MAX);
    assert_int_equal(devices.left_out, 3);
    assert_false(devices.is_unsettled);
    buffer_done(&list);
}

static void a_damaged_list_never_offers_a_phone_that_cannot_be_selected(void **state)
{
    uint64_t seed = 1;
    uint8_t list[sizeof LIST];

    (void)state;
    for (int round = 0; round < 2000; round++) {
        memcpy(list, LIST, sizeof list);
        random_damage(&seed, list, sizeof list);
        adb_devices_read(bytes_of(list, random_below(&seed, sizeof list)), &devices);
        for (size_t i = 0; i < devices.count; i++) {
            assert_true(devices.phones[i].problem.name[0] || devices.phones[i].handle > 0);
            assert_null(strpbrk(devices.phones[i].serial, "\n\033"));
        }
    }
}

static void a_status_is_taken_only_when_whole(void **state)
{
    static const char refusal[] = "FAIL0019device unauthorized.\nmore";
    struct error err;

    (void)state;
    for (size_t size = 0; size < strlen(refusal); size++) {
        struct bytes part = bytes_of(refusal, size);

        assert_int_equal(adb_take_status(&part, &err), -EAGAIN);
        assert_int_equal(part.size, size);
    }
    struct bytes answer = bytes_of_text(refusal);
    assert_int_equal(adb_take_status(&answer, &err), -ENODEV);
    assert_string_equal(err.message, "adb says \"device unauthorized.\"");
    answer = bytes_of_text("OKAYdata");
    assert_int_equal(adb_take_status(&answer, &err), 0);
    assert_true(bytes_is(answer, "data"));
    answer = bytes_of_text("HTTP/1.1 400");
    assert_int_equal(adb_take_status(&answer, &err), -EBADMSG);
}

static void put_frame(struct buffer *stream, uint64_t id, const char *text)
{
    buffer_append_le(stream, id, 1);
    buffer_append_le(stream, strlen(text), 4);
    buffer_append(stream, text, strlen(text));
}

static void shell_frames_read_the_same_however_they_are_split(void **state)
{
    struct buffer stream = {.limit = KIB};
    uint64_t seed = 2;
    struct error err;

    (void)state;
    put_frame(&stream, 1, "first ");
    put_frame(&stream, 2, "?");
    put_frame(&stream, 1, "");
    put_frame(&stream, 1, "second\n");
    put_frame(&stream, 3, "\x89");
    for (int round = 0; round < 500; round++) {
        struct shell_result result = {.out.limit = KIB};
        struct bytes arrived = bytes_of(stream.data, 0);

        for (size_t left = stream.size; left > 0;) {
            const size_t more = 1 + random_below(&seed, min_size(left, 9));

            assert_false(result.has_exited);
            arrived.size += more;
            left -= more;
            assert_int_equal(shell_result_take(&result, &arrived, &err), 0);
        }
        assert_true(bytes_is(buffer_bytes(&result.out), "first second\n"));
        assert_string_equal(result.complaint, "?");
        assert_int_equal(result.status, 137);
        buffer_done(&result.out);
    }
    buffer_done(&stream);
}

static void a_flood_or_foreign_bytes_from_a_shell_are_errors(void **state)
{
    struct shell_result result = {.out.limit = 4};
    struct bytes flood = bytes_of("\1\5\0\0\0hello", 10);
    struct bytes text = bytes_of_text("plain text");
    struct error err;

    (void)state;
    assert_int_equal(shell_result_take(&result, &flood, &err), -ENOBUFS);
    result = (struct shell_result){.out.limit = KIB};
    assert_int_equal(shell_result_take(&result, &text, &err), -EBADMSG);
}

static struct bytes run_in_sh(const struct script *script, char *out, size_t capacity)
{
    int ends[2];
    size_t size = 0;
    ssize_t got = 0;

    assert_int_equal(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", script->line, NULL);
        _exit(EXIT_FAILED);
    }
    close(ends[1]);
    while ((got = read(ends[0], out + size, capacity - size)) > 0)
        size += (size_t)got;
    close(ends[0]);
    waitpid(child, NULL, 0);
    return bytes_of(out, size);
}

static void any_name_reaches_a_real_shell_as_one_argument(void **state)
{
    static const char alphabet[] = "''\"\\$`();&|#*[]{} \n\t~!-=Q";
    uint64_t seed = 3;

    (void)state;
    for (int round = 0; round < 20; round++) {
        char names[SCRIPT_COMMANDS_MAX][24] = {{0}};
        char text[KIB];
        struct script script = {0};
        struct script_output output;

        for (size_t i = 0; i < SCRIPT_COMMANDS_MAX; i++) {
            for (size_t size = random_below(&seed, sizeof names[i]); size > 0; size--)
                names[i][size - 1] = alphabet[random_below(&seed, sizeof alphabet - 1)];
            assert_int_equal(script_add_quoting(&script, "printf %s ", names[i], ""), i);
        }
        assert_false(script.overflowed);
        assert_true(script_split(run_in_sh(&script, text, sizeof text), script.count, &output));
        for (size_t i = 0; i < SCRIPT_COMMANDS_MAX; i++)
            assert_true(bytes_is(output.of[i], names[i]));
    }
}

static void output_with_a_forged_or_missing_divider_is_refused(void **state)
{
    const struct bytes text = bytes_of_text("a--jankd--\nb\n--jankd--\nc");
    struct script_output output;

    (void)state;
    assert_true(script_split(text, 3, &output));
    assert_false(script_split(text, 2, &output));
    assert_int_equal(output.of[0].size, 0);
    assert_false(script_split(text, 4, &output));
    assert_true(script_split(text, 1, &output));
    assert_int_equal(output.of[0].size, text.size);
}

/* Such a request would abort the adb server that the whole lab shares. */
static void an_overlong_line_is_never_sent(void **state)
{
    char name[SCRIPT_MAX / 4] = {0};
    struct script script = {0};
    struct shell shell = {0};
    struct error err;

    (void)state;
    memset(name, '\'', sizeof name - 1);
    script_add_quoting(&script, "echo ", name, "");
    assert_int_equal(shell_start(&shell, NULL, &script, KIB, &err), -E2BIG);
}

static void the_server_may_have_a_name_but_no_mistyped_address(void **state)
{
    static const char *const good[] = {"adb:5037", "lab_adb-1.example.org:5037", "10.0.0.2:5037", "[::1]:1", "UNIX:/a"};
    static const char *const bad[] = {"adb",      "adb:",         "adb:0", "adb:65536", ":5037", "10.0.0.256:5037",
                                      "a b:5037", "tcp:adb:5037", "UNIX:a"};
    struct error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++)
        assert_int_equal(adb_server_check(good[i], &err), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(adb_server_check(bad[i], &err), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_listed_phone_gets_its_serial_port_id_and_problem),
        cmocka_unit_test(phones_beyond_the_bound_are_counted),
        cmocka_unit_test(a_damaged_list_never_offers_a_phone_that_cannot_be_selected),
        cmocka_unit_test(a_status_is_taken_only_when_whole),
        cmocka_unit_test(shell_frames_read_the_same_however_they_are_split),
        cmocka_unit_test(a_flood_or_foreign_bytes_from_a_shell_are_errors),
        cmocka_unit_test(any_name_reaches_a_real_shell_as_one_argument),
        cmocka_unit_test(output_with_a_forged_or_missing_divider_is_refused),
        cmocka_unit_test(an_overlong_line_is_never_sent),
        cmocka_unit_test(the_server_may_have_a_name_but_no_mistyped_address),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
