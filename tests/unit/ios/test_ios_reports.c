/* What an iPhone's reports say, and the packets that bring them. */
#include "capture/ios/live/report_folder.h"
#include "unit/support/unit.h"

#define HEADER(type) "{\"app_name\":\"Shop\",\"bug_type\":\"" type "\"}\n"
#define JSON_CRASH(exception, termination)                                                                             \
    HEADER("309")                                                                                                      \
    "{\n  \"procRole\" : \"Foreground\",\n  \"captureTime\" : \"2024-05-01 14:47:18.2119 -0500\",\n"                   \
    "  \"pid\" : 842,\n  \"exception\" : {\"rawCodes\":[1,18446744073709551615]," exception "},\n"                     \
    "  \"termination\" : {" termination "},\n  \"threads\" : [{\"cut"
#define KILLED "\"type\":\"EXC_CRASH\",\"signal\":\"SIGKILL\""
#define TEXT_CRASH(lines)                                                                                              \
    HEADER("109")                                                                                                      \
    "Process:    My [1] Shop [842]\nRole:  Non UI\nParent Process: launchd [1]\n"                                      \
    "Date/Time:  2024-05-01 21:47:18.2119 +0200\nException Type:  EXC_CRASH (SIGKILL)\n" lines
#define HANG(event)                                                                                                    \
    HEADER("228")                                                                                                      \
    "Date/Time: 2024-05-01 19:47:08.3 +0000\nEnd time: 2024-05-01 19:47:18.211 +0000\n"                                \
    "Reason:  UIKit-runloop-Shop: timeout 9850ms\nEvent:  " event "\n\nProcess:  Shop [842]\n"
#define AT " at 1714592838211 "

static const struct {
    const char *report;
    const char *findings;
} CASES[] = {
    {JSON_CRASH("\"type\":\"EXC_BAD_ACCESS\",\"signal\":\"SIGSEGV\",\"subtype\":\"KERN_INVALID_ADDRESS at 0x10\"",
                "\"namespace\":\"SIGNAL\",\"code\":11"),
     "native_crash 842 Shop in front" AT "EXC_BAD_ACCESS (SIGSEGV): KERN_INVALID_ADDRESS at 0x10\n"},
    {JSON_CRASH("\"type\":\"EXC_BREAKPOINT\"", "\"indicator\":\"Trap\\u001b\""),
     "crash 842 Shop in front" AT "EXC_BREAKPOINT: Trap?\n"},
    {JSON_CRASH(KILLED, "\"namespace\":\"FRONTBOARD\",\"code\":2343432205,\"reasons\":[\"<RBS| explanation:used its "
                        "time allowance of 10.00 seconds\"]"),
     "watchdog 842 Shop in front" AT
     "after 10000 EXC_CRASH (SIGKILL), FRONTBOARD 0x8badf00d: used its time allowance of 10.00 seconds\n"},
    {JSON_CRASH(KILLED, "\"namespace\":\"SIGNAL\",\"code\":9"), "asked 842 Shop in front" AT "EXC_CRASH (SIGKILL)\n"},
    {JSON_CRASH(KILLED, "\"namespace\":\"JETSAM\",\"code\":7"),
     "low_memory 842 Shop in front" AT "EXC_CRASH (SIGKILL), JETSAM 0x7\n"},
    {TEXT_CRASH("Termination Reason: Namespace SPRINGBOARD, Code 0x8badf00d\nTermination Description: scene-create"),
     "watchdog 842 My [1] Shop" AT "EXC_CRASH (SIGKILL), SPRINGBOARD 0x8badf00d: scene-create\n"},
    {TEXT_CRASH("Termination Reason: Namespace SPRINGBOARD, Code 0xdeadfa11\n"),
     "asked 842 My [1] Shop" AT "EXC_CRASH (SIGKILL), SPRINGBOARD 0xdeadfa11\n"},
    {TEXT_CRASH("Exception Note:  SIMULATED (this is NOT a crash)\n"), ""},
    {"{\"bug_type\":\"298\"}\n{\"date\":\"2024-05-01 19:47:18.211 "
     "+0000\",\"processes\":[{\"pid\":1,\"states\":[\"frontmost\"]},"
     "{\"pid\":842,\"name\":\"Shop\",\"reason\":\"per-process-limit\",\"states\":[\"audio\",\"frontmost\"]},"
     "{\"pid\":9,\"name\":\"News\",\"reason\":\"vm-pageshortage\",\"states\":[\"suspended\"]}]}",
     "low_memory 842 Shop in front" AT "Jetsam: per-process-limit\nlow_memory 9 News" AT "Jetsam: vm-pageshortage\n"},
    {HANG("Timed Out Runloop Hang"), "anr 842 Shop" AT "after 9850 UIKit-runloop-Shop: timeout 9850ms\n"},
    {HANG("Extended Launch Runloop Hang"), ""},
    {HEADER("202") "Event: cpu usage\n", ""},
    {"{\"bug_type\":\"211\"}\n{}", ""},
    {HEADER("999") "{}", "unknown 0 Shop a report of type \"999\" on \"Shop\" cannot be read\n"},
    {HEADER("309") "{\"pid\" : 842, \"exc", "unknown 0 Shop a report of type \"309\" on \"Shop\" cannot be read\n"},
    {"", "unknown 0  a report of type \"\" on \"\" cannot be read\n"},
};

static void note_finding(void *out, const struct finding *finding)
{
    assert_true(incident_is(finding->kind, IS_DEATH | IS_HANG));
    buffer_printf(out, "%s %d %s%s ", incident_kinds[finding->kind].name, finding->pid, finding->name,
                  finding->was_in_front ? " in front" : "");
    if (is_known(finding->wall_ns))
        buffer_printf(out, "at %lld ", (long long)(finding->wall_ns / NS_PER_MS));
    if (is_known(finding->waited_ns))
        buffer_printf(out, "after %lld ", (long long)(finding->waited_ns / NS_PER_MS));
    buffer_printf(out, "%s\n", finding->reason);
}

static void each_form_gives_its_kind_and_reason(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
        struct buffer seen = {.limit = 4 * KIB};

        buffer_printf(&seen, "%s", "");
        const bool is_read =
            crash_report_read(bytes_of_text(CASES[i].report), (struct finding_sink){note_finding, &seen});
        assert_string_equal(seen.data, CASES[i].findings);
        assert_int_equal(is_read, !strstr(CASES[i].findings, "unknown 0"));
        buffer_done(&seen);
    }
}

static void a_damaged_report_is_read_or_said_to_be_unreadable(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (size_t round = 0; round < 3000; round++) {
        const char *report = CASES[round % (ARRAY_LENGTH(CASES) - 1)].report;
        struct buffer copy = {.limit = 4 * KIB};
        struct buffer seen = {.limit = 4 * KIB};

        buffer_append(&copy, report, strlen(report));
        random_damage(&seed, copy.data, copy.size);
        copy.size -= round % 3 ? 0 : random_below(&seed, copy.size);
        const bool is_read = crash_report_read(buffer_bytes(&copy), (struct finding_sink){note_finding, &seen});
        assert_int_equal(is_read, !bytes_starts_with(buffer_bytes(&seen), "unknown 0 "));
        buffer_done(&copy);
        buffer_done(&seen);
    }
}

static void a_packet_is_taken_whole_and_within_its_bound(void **state)
{
    uint8_t packet[44] = {'C', 'F',       'A',      '6',      'L',        'P', 'A', 'A',
                          43,  [16] = 40, [24] = 7, [32] = 2, [40] = 'a', 'b', 'c', 'C'};
    struct afc_answer answer;
    struct error err;

    (void)state;
    for (size_t size = 0; size < 43; size++)
        assert_int_equal(afc_take(&(struct bytes){packet, size}, &answer, &err), -EAGAIN);
    struct bytes rest = bytes_of(packet, sizeof packet);
    assert_int_equal(afc_take(&rest, &answer, &err), 0);
    assert_true(answer.packet == 7 && answer.operation == 2 && bytes_is(answer.content, "abc") && rest.size == 1);
    packet[8] = 39;
    assert_int_equal(afc_take(&(struct bytes){packet, sizeof packet}, &answer, &err), -EBADMSG);
    packet[11] = 1;
    assert_int_equal(afc_take(&(struct bytes){packet, sizeof packet}, &answer, &err), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_kind_and_reason),
        cmocka_unit_test(a_damaged_report_is_read_or_said_to_be_unreadable),
        cmocka_unit_test(a_packet_is_taken_whole_and_within_its_bound),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
