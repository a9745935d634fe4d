#include "capture/ios/decode/crash_report.h"

#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

#define CODE_WATCHDOG 0x8badf00d
#define CODE_FORCE_QUIT 0xdeadfa11
#define CODE_TOO_HOT 0xc00010ff
#define STACKS_KEY "\n  \"threads\" :"

enum { SIGNAL_KILL = 9, SIGNAL_TERMINATE = 15, WORD_MAX = 48, WAIT_MAX_S = 3600 };

/* What a crash report says, in either of its forms. */
struct account {
    bool is_survived;
    char exception[2 * WORD_MAX]; /* "EXC_BAD_ACCESS (SIGSEGV)" */
    char ender[WORD_MAX];         /* The namespace of `code`, such as "SIGNAL" or "FRONTBOARD". */
    uint64_t code;
    char detail[INCIDENT_REASON_MAX];
};

/* Reports hold unsigned 64-bit numbers, which are too large for JSON's integers. */
static json_t *parse(struct bytes text)
{
    return json_loadb((const char *)text.data, text.size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

static struct bytes text_of(const json_t *value)
{
    return json_is_string(value) ? bytes_of(json_string_value(value), json_string_length(value)) : bytes_of_text("");
}

static struct bytes text_at(const json_t *object, const char *key)
{
    return text_of(json_object_get(object, key));
}

/* 0 if it is none, or above `most`. */
static uint64_t number_at(const json_t *object, const char *key, uint32_t most)
{
    const double number = json_number_value(json_object_get(object, key));

    return number > 0 && number <= most ? (uint64_t)number : 0;
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key)) || number_at(object, key, 1) == 1;
}

/* The rest of the first line that starts with `label`. The first line of the body follows the header's. */
static struct bytes field(struct bytes body, const char *label)
{
    for (struct bytes line; bytes_take_part(&body, '\n', &line);) {
        if (bytes_take_prefix(&line, label))
            return bytes_trim(line);
    }
    return bytes_of_text("");
}

/* "2022-01-21 18:14:25.9296 +0200" */
static int64_t read_date(struct bytes text)
{
    char copy[WORD_MAX];
    struct tm date = {0};
    struct tm zone = {0};
    int64_t fraction_ns = 0;

    text_clean(copy, sizeof copy, text);
    const char *rest = strptime(copy, "%Y-%m-%d %H:%M:%S", &date);
    if (!rest)
        return UNKNOWN;
    rest += *rest == '.';
    for (int64_t unit_ns = NS_PER_S / 10; *rest >= '0' && *rest <= '9'; rest++, unit_ns /= 10)
        fraction_ns += (*rest - '0') * unit_ns;
    if (!strptime(rest, " %z", &zone))
        return UNKNOWN;
    const int64_t seconds = (int64_t)timegm(&date) - zone.tm_gmtoff;
    return seconds >= 0 && seconds < WALL_MAX_NS / NS_PER_S ? seconds * NS_PER_S + fraction_ns : UNKNOWN;
}

/* The whole units that follow `words`. */
static int64_t read_wait(struct bytes text, const char *words, int64_t unit_ns)
{
    int64_t count = 0;

    return bytes_skip_past(&text, words) && bytes_take_integer(&text, &count) && count >= 0 &&
                   count <= WAIT_MAX_S * NS_PER_S / unit_ns
               ? count * unit_ns
               : UNKNOWN;
}

/* "Process:   Shop [4100]" */
static void read_process(struct bytes body, struct finding *finding)
{
    struct bytes text = field(body, "Process:");
    const uint8_t *bracket = text.size > 0 ? memrchr(text.data, '[', text.size) : NULL;
    struct bytes name;
    int64_t pid = 0;

    if (!bracket || !bytes_take(&text, (size_t)(bracket - text.data), &name) || !bytes_skip(&text, 1) ||
        !bytes_take_integer(&text, &pid) || pid <= 0 || pid > INT32_MAX)
        return;
    finding->pid = (int32_t)pid;
    text_clean(finding->name, sizeof finding->name, bytes_trim(name));
}

static enum incident_kind kind_of(const struct account *account)
{
    const struct bytes exception = bytes_of_text(account->exception);
    const bool is_signalled = strcmp(account->ender, "SIGNAL") == 0;

    if (account->code == CODE_WATCHDOG)
        return INCIDENT_WATCHDOG;
    if (strcmp(account->ender, "JETSAM") == 0)
        return INCIDENT_LOW_MEMORY;
    if (account->code == CODE_TOO_HOT)
        return INCIDENT_DIED;
    if (account->code == CODE_FORCE_QUIT ||
        (is_signalled && (account->code == SIGNAL_KILL || account->code == SIGNAL_TERMINATE)))
        return INCIDENT_ENDED;
    return bytes_starts_with(exception, "EXC_BAD_") || bytes_starts_with(exception, "EXC_ARITHMETIC")
               ? INCIDENT_NATIVE_CRASH
               : INCIDENT_CRASH;
}

static bool conclude(const struct account *account, struct finding *finding, struct finding_sink sink)
{
    struct bytes detail = bytes_of_text(account->detail);
    char code[2 * WORD_MAX] = "";

    if (finding->pid == 0 || !account->exception[0])
        return false;
    if (account->is_survived)
        return true;
    bytes_skip_past(&detail, "explanation:");
    if (account->ender[0] && strcmp(account->ender, "SIGNAL") != 0)
        text_format(code, sizeof code, ", %s 0x%llx", account->ender, (unsigned long long)account->code);
    finding->kind = kind_of(account);
    finding->waited_ns = read_wait(detail, "time allowance of ", NS_PER_S);
    text_format(finding->reason, sizeof finding->reason, "%s%s%s%.*s", account->exception, code,
                detail.size > 0 ? ": " : "", (int)detail.size, detail.data);
    sink.take(sink.context, finding);
    return true;
}

/* Up to iOS 14. */
static bool read_text_crash(struct bytes body, struct finding *finding, struct finding_sink sink)
{
    const struct bytes note = field(body, "Exception Note:");
    struct account account = {.is_survived = bytes_contains(note, "SIMULATED") || bytes_contains(note, "NON-FATAL")};
    struct bytes termination = field(body, "Termination Reason:");
    struct bytes detail = field(body, "Termination Description:");
    struct bytes ender;
    char code[WORD_MAX];

    read_process(body, finding);
    finding->was_in_front = bytes_is(field(body, "Role:"), "Foreground");
    finding->wall_ns = read_date(field(body, "Date/Time:"));
    text_clean(account.exception, sizeof account.exception, field(body, "Exception Type:"));
    if (bytes_take_prefix(&termination, "Namespace ") && bytes_take_until(&termination, ',', &ender) &&
        bytes_take_prefix(&termination, " Code ")) {
        text_clean(account.ender, sizeof account.ender, ender);
        text_clean(code, sizeof code, termination);
        account.code = strtoull(code, NULL, 16);
    }
    text_clean(account.detail, sizeof account.detail, detail.size > 0 ? detail : field(body, "Exception Subtype:"));
    return conclude(&account, finding, sink);
}

/* The stacks are nearly all of a report, and are left unread. */
static json_t *parse_before_stacks(struct bytes body)
{
    struct buffer head = {.limit = CRASH_REPORT_MAX};
    struct bytes stacks = body;

    if (!bytes_skip_past(&stacks, STACKS_KEY))
        return parse(body);
    buffer_append(&head, body.data, body.size - stacks.size);
    buffer_append(&head, "[]}", strlen("[]}"));
    json_t *report = head.overflowed ? NULL : parse(buffer_bytes(&head));
    buffer_done(&head);
    return report;
}

static struct bytes best_detail(json_t *report)
{
    const json_t *termination = json_object_get(report, "termination");
    const struct bytes details[] = {
        text_of(json_array_get(json_object_get(termination, "reasons"), 0)),
        text_at(json_object_get(report, "exceptionReason"), "composed_message"),
        text_at(json_object_get(report, "exception"), "subtype"),
        text_of(json_array_get(json_object_iter_value(json_object_iter(json_object_get(report, "asi"))), 0)),
    };

    for (size_t i = 0; i < ARRAY_LENGTH(details); i++) {
        if (details[i].size > 0)
            return details[i];
    }
    return text_at(termination, "indicator");
}

/* From iOS 15 on. */
static bool read_json_crash(struct bytes body, struct finding *finding, struct finding_sink sink)
{
    json_t *report = parse_before_stacks(body);
    const json_t *exception = json_object_get(report, "exception");
    const json_t *termination = json_object_get(report, "termination");
    const struct bytes type = text_at(exception, "type");
    const struct bytes signal = text_at(exception, "signal");
    struct account account = {.is_survived = is_set(report, "isSimulated") || is_set(report, "isNonFatal"),
                              .code = number_at(termination, "code", UINT32_MAX)};

    finding->pid = (int32_t)number_at(report, "pid", INT32_MAX);
    finding->was_in_front = bytes_is(text_at(report, "procRole"), "Foreground");
    finding->wall_ns = read_date(text_at(report, "captureTime"));
    if (type.size > 0 && signal.size > 0)
        text_format(account.exception, sizeof account.exception, "%s (%s)", type.data, signal.data);
    else
        text_clean(account.exception, sizeof account.exception, type);
    text_clean(account.ender, sizeof account.ender, text_at(termination, "namespace"));
    text_clean(account.detail, sizeof account.detail, best_detail(report));
    json_decref(report);
    return conclude(&account, finding, sink);
}

/* It lists every process. Those with a reason were killed. */
static bool read_memory_kills(struct bytes body, struct finding *finding, struct finding_sink sink)
{
    json_t *report = parse(body);
    const json_t *processes = json_object_get(report, "processes");
    const bool is_read = json_is_array(processes);

    finding->kind = INCIDENT_LOW_MEMORY;
    finding->wall_ns = read_date(text_at(report, "date"));
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        const json_t *states = json_object_get(process, "states");

        finding->pid = (int32_t)number_at(process, "pid", INT32_MAX);
        if (finding->pid == 0 || text_at(process, "reason").size == 0)
            continue;
        finding->was_in_front = false;
        for (size_t state = 0; state < json_array_size(states); state++)
            finding->was_in_front |= bytes_is(text_of(json_array_get(states, state)), "frontmost");
        text_clean(finding->name, sizeof finding->name, text_at(process, "name"));
        text_format(finding->reason, sizeof finding->reason, "Jetsam: %s", text_at(process, "reason").data);
        sink.take(sink.context, finding);
    }
    json_decref(report);
    return is_read;
}

/* "Reason:   UIKit-runloop-Shop: timeout 9850ms" */
static bool read_hang(struct bytes body, struct finding *finding, struct finding_sink sink)
{
    const struct bytes event = field(body, "Event:");

    if (event.size > 0 && hang_kind_named(event) == INCIDENT_NONE)
        return true;
    read_process(body, finding);
    finding->kind = INCIDENT_ANR;
    finding->wall_ns = max_i64(read_date(field(body, "End time:")), read_date(field(body, "Date/Time:")));
    finding->waited_ns = read_wait(field(body, "Reason:"), ": timeout ", NS_PER_MS);
    text_clean(finding->reason, sizeof finding->reason, field(body, "Reason:"));
    if (event.size == 0 || finding->pid == 0 || !is_known(finding->waited_ns))
        return false;
    sink.take(sink.context, finding);
    return true;
}

static bool read_body(const json_t *header, struct bytes body, struct finding *finding, struct finding_sink sink)
{
    static const struct {
        const char *bug_types;
        bool (*read)(struct bytes body, struct finding *finding, struct finding_sink sink);
    } FORMS[] = {
        {"309", read_json_crash},
        {"109", read_text_crash},
        {"298", read_memory_kills},
        {"222 223 228 328", read_hang},
        {"142 145 202 227 288 308 310 385", NULL}, /* Of resources, faults and stacks: the process lives on. */
    };
    char bug_type[WORD_MAX];

    text_clean(bug_type, sizeof bug_type, text_at(header, "bug_type"));
    if (is_set(header, "is_simulated"))
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(FORMS); i++) {
        if (text_in_list(FORMS[i].bug_types, bug_type))
            return !FORMS[i].read || FORMS[i].read(body, finding, sink);
    }
    return bug_type[0] && !finding->name[0]; /* Most others are statistics, about no process. */
}

bool crash_report_read(struct bytes content, struct finding_sink sink)
{
    struct finding unknown = {.kind = INCIDENT_DIED, .wall_ns = UNKNOWN, .waited_ns = UNKNOWN};
    struct bytes line = bytes_of_text("");

    bytes_take_part(&content, '\n', &line);
    json_t *header = parse(line);
    text_clean(unknown.name, sizeof unknown.name, text_at(header, "app_name"));
    text_format(unknown.reason, sizeof unknown.reason, "a report of type \"%s\" on \"%s\" cannot be read",
                text_at(header, "bug_type").data, unknown.name);

    struct finding finding = unknown;
    const bool is_read = read_body(header, content, &finding, sink);
    json_decref(header);
    if (!is_read)
        sink.take(sink.context, &unknown);
    return is_read;
}
