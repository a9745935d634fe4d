#include "transport/mqtt/requests.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "base/table.h"
#include "base/units.h"
#include "base/wire.h"

/* Fields that Command and Query share. They are read in place, so that even a broken request can be answered. */
enum { FIELD_ID = 1, FIELD_NUMBER = 3, FIELD_DEVICE = 4 };

#define NO_ID "-"
#define REFUSAL(name) JANKD__V1__REFUSAL__REFUSAL_##name

struct service {
    const struct request_row *row;
    const ProtobufCFieldDescriptor *field;
    void *context;
};

/* A command that was taken and has not expired, with its reply, so that it is not carried out twice. */
struct logged_command {
    uint64_t content_hash;
    int64_t expires_ns;
    bool is_answered;
    struct buffer reply; /* Empty if it found no room. */
};

struct requests {
    struct request_hooks hooks;
    char run_id[STATUS_WORD_MAX];
    int64_t started_ns;
    struct table *log; /* Of commands. */
    size_t logged_reply_bytes;
    struct buffer packed;
    size_t service_count;
    struct service services[REQUEST_ROWS_MAX];
};

/* A request on its way through the checks. */
struct intake {
    struct request request;
    struct bytes payload;
    char device[DEVICE_ID_MAX];
    struct arena arena;
    const void *message;
    const struct service *service;
    struct error why;
};

static Jankd__V1__RackClock clock_at(struct requests *requests, int64_t now_mono_ns)
{
    Jankd__V1__RackClock clock = JANKD__V1__RACK_CLOCK__INIT;

    clock.run_id = requests->run_id;
    PUT_MS(&clock, uptime_ms, now_mono_ns - requests->started_ns);
    return clock;
}

static int tell_clock(void *requests, const struct request *request, struct error *err)
{
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    Jankd__V1__RackClock clock = clock_at(requests, request->now_mono_ns);

    (void)err;
    reply.clock = &clock;
    requests_reply(requests, &request->asker, &reply);
    return 0;
}

struct requests *requests_new(struct request_hooks hooks, const char *run_id, int64_t started_mono_ns)
{
    static const struct request_row clock_row = {"clock", 0, tell_clock};
    struct requests *requests = calloc(1, sizeof *requests);

    if (!requests || !(requests->log = table_new(LOGGED_COMMANDS_MAX, sizeof(struct logged_command)))) {
        free(requests);
        return NULL;
    }
    requests->hooks = hooks;
    requests->started_ns = started_mono_ns;
    requests->packed.limit = MESSAGE_MAX;
    text_copy(requests->run_id, sizeof requests->run_id, run_id);
    requests_serve(requests, &clock_row, 1, requests);
    return requests;
}

static struct table_key key_of(const struct asker *asker)
{
    return (struct table_key){bytes_hash(bytes_of_text(asker->id)), asker->number};
}

static void expire_commands(struct requests *requests, int64_t now_ns)
{
    struct logged_command *newer = NULL;

    for (struct logged_command *entry = table_oldest(requests->log); entry; entry = newer) {
        newer = table_newer(requests->log, entry);
        if (entry->expires_ns > now_ns)
            continue;
        requests->logged_reply_bytes -= entry->reply.size;
        buffer_done(&entry->reply);
        table_remove(requests->log, entry);
    }
}

void requests_free(struct requests *requests)
{
    if (!requests)
        return;
    expire_commands(requests, INT64_MAX);
    table_free(requests->log);
    buffer_done(&requests->packed);
    free(requests);
}

static const ProtobufCMessageDescriptor *type_of(bool is_command)
{
    return is_command ? &jankd__v1__command__descriptor : &jankd__v1__query__descriptor;
}

void requests_serve(struct requests *requests, const struct request_row *rows, size_t count, void *context)
{
    for (const struct request_row *row = rows; row < rows + count; row++) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(type_of(row->flags & REQUEST_COMMAND), row->field);

        assert(field && field->type == PROTOBUF_C_TYPE_MESSAGE && requests->service_count < REQUEST_ROWS_MAX);
        requests->services[requests->service_count++] = (struct service){row, field, context};
    }
}

/* The bytes last until the next call. */
static struct bytes pack(struct requests *requests, const struct asker *asker, const Jankd__V1__Reply *reply)
{
    const Jankd__V1__Reply done = JANKD__V1__REPLY__INIT;
    Jankd__V1__Reply numbered = reply ? *reply : done;

    if (protobuf_c_message_get_packed_size(&numbered.base) > MESSAGE_MAX - 2 * WIRE_VARINT_MAX) {
        numbered = done;
        numbered.error = (char *)"the answer is too large for one message";
        PUT(&numbered, refusal, REFUSAL(FAILED));
    }
    PUT(&numbered, number, asker->number);
    buffer_clear(&requests->packed);
    message_pack(&numbered.base, &requests->packed);
    return buffer_bytes(&requests->packed);
}

static void post(struct requests *requests, const struct asker *asker, struct bytes reply)
{
    if (!requests->hooks.send(requests->hooks.context, asker->id, reply, false))
        requests->hooks.count(requests->hooks.context, LOSS_REPLIES_DROPPED);
}

void requests_reply(struct requests *requests, const struct asker *asker, const Jankd__V1__Reply *reply)
{
    struct logged_command *entry = asker->is_command ? table_find(requests->log, key_of(asker)) : NULL;
    const struct bytes packed = pack(requests, asker, reply);

    if (entry && !entry->is_answered) {
        entry->is_answered = true;
        entry->reply.limit = min_size(packed.size, LOGGED_REPLY_BYTES_MAX - requests->logged_reply_bytes);
        if (!buffer_append(&entry->reply, packed.data, packed.size))
            requests->hooks.count(requests->hooks.context, LOSS_REPLIES_FORGOTTEN);
        requests->logged_reply_bytes += entry->reply.size;
    }
    post(requests, asker, packed);
}

void requests_fail(struct requests *requests, const struct asker *asker, const struct error *err)
{
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    char clean[ERROR_MESSAGE_MAX];

    text_copy(clean, sizeof clean, err->message);
    reply.error = clean;
    PUT(&reply, refusal, REFUSAL(FAILED));
    requests_reply(requests, asker, &reply);
}

bool requests_reply_bulk(struct requests *requests, const struct asker *asker, const Jankd__V1__Reply *reply)
{
    return requests->hooks.send(requests->hooks.context, asker->id, pack(requests, asker, reply), true);
}

/* Leaves the log alone: what it holds under this number is another command's. Returns false, for the checks. */
static bool refuse(struct intake *intake, Jankd__V1__Refusal refusal)
{
    struct requests *requests = intake->request.requests;
    const struct asker *asker = &intake->request.asker;
    Jankd__V1__RackClock clock = clock_at(requests, intake->request.now_mono_ns);
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    char words[ERROR_MESSAGE_MAX];

    text_format(words, sizeof words, "%s: %s", asker->is_command ? "bad command" : "bad query", intake->why.message);
    reply.error = words;
    reply.clock = &clock;
    PUT(&reply, refusal, refusal);
    requests->hooks.count(requests->hooks.context, asker->is_command ? LOSS_COMMANDS_REFUSED : LOSS_QUERIES_MALFORMED);
    post(requests, asker, pack(requests, asker, &reply));
    return false;
}

#define REFUSE(intake, name, ...) (error_set(&(intake)->why, -EINVAL, __VA_ARGS__), refuse(intake, REFUSAL(name)))

/* Whether all of `source` is clean text that fits. */
static bool take_name(char name[DEVICE_ID_MAX], struct bytes source)
{
    return text_clean(name, DEVICE_ID_MAX, source) && source.size > 0 && bytes_is(source, name);
}

static bool is_path_or_filter(const char *name)
{
    return strpbrk(name, "/\\+#") || strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static bool check_envelope(struct intake *intake, bool is_retained)
{
    struct asker *asker = &intake->request.asker;
    struct wire_field id = {0};
    struct wire_field number = {0};

    wire_find(intake->payload, FIELD_ID, &id);
    asker->number = wire_find(intake->payload, FIELD_NUMBER, &number) ? number.value : 0;
    const bool has_id = take_name(asker->id, id.bytes);
    if (!has_id)
        text_copy(asker->id, sizeof asker->id, NO_ID);
    if (is_retained)
        return REFUSE(intake, RETAINED, "it is retained, and would be carried out at every connect");
    if (intake->payload.size > REQUEST_BYTES_MAX)
        return REFUSE(intake, TOO_LARGE, "it has %zu bytes, and the most is %d", intake->payload.size,
                      REQUEST_BYTES_MAX);
    intake->message = message_unpack(&intake->arena, type_of(asker->is_command), intake->payload, &intake->why);
    if (!intake->message)
        return refuse(intake, REFUSAL(MALFORMED));
    if (!has_id || is_path_or_filter(asker->id))
        return REFUSE(intake, MALFORMED, "its id must be 1 to %d bytes of text without / \\ + or #, and not . or ..",
                      DEVICE_ID_MAX - 1);
    return true;
}

static bool check_body(struct intake *intake)
{
    const struct requests *requests = intake->request.requests;

    for (const struct service *at = requests->services; at < requests->services + requests->service_count; at++) {
        const void *body = NULL;

        if (((at->row->flags & REQUEST_COMMAND) != 0) == intake->request.asker.is_command)
            memcpy(&body, (const char *)intake->message + at->field->offset, sizeof body);
        if (body && intake->service)
            return REFUSE(intake, MALFORMED, "it asks for both %s and %s", intake->service->row->field, at->row->field);
        if (body) {
            intake->service = at;
            intake->request.body = body;
        }
    }
    return intake->service || REFUSE(intake, UNSUPPORTED, "it asks for nothing that this rack knows");
}

static bool check_device(struct intake *intake)
{
    const struct request_hooks *hooks = &intake->request.requests->hooks;
    const bool needs_phone = intake->service->row->flags & REQUEST_NEEDS_PHONE;
    struct wire_field device;

    if (!wire_find(intake->payload, FIELD_DEVICE, &device))
        return !needs_phone || REFUSE(intake, MALFORMED, "it names no device");
    const bool is_text = take_name(intake->device, device.bytes);
    intake->request.device = intake->device;
    if (is_text && hooks->knows_phone(hooks->context, intake->device))
        return true;
    if (!is_text || is_path_or_filter(intake->device))
        return REFUSE(intake, MALFORMED, "its device is no serial of this rack's, and is not fit to be one");
    return !needs_phone || REFUSE(intake, NO_PHONE, "this rack has no phone %s", intake->device);
}

/* No wall clock has a say, so neither end needs to know the date. */
static bool check_deadline(struct intake *intake, int64_t *expires_ns)
{
    const struct requests *requests = intake->request.requests;
    const Jankd__V1__RackClock *expires = ((const Jankd__V1__Command *)intake->message)->expires;
    const int64_t uptime_ns = intake->request.now_mono_ns - requests->started_ns;

    if (!expires || !expires->run_id || !is_known(GET_MS(expires, uptime_ms)))
        return REFUSE(intake, MALFORMED, "it does not say when it expires");
    if (strcmp(expires->run_id, requests->run_id) != 0)
        return REFUSE(intake, OTHER_RUN, "it expired when jankd was restarted");
    const int64_t left_ns = GET_MS(expires, uptime_ms) - uptime_ns;
    if (left_ns <= 0)
        return REFUSE(intake, EXPIRED, "it expired %s ago", units_duration(-left_ns).text);
    if (left_ns > COMMAND_LIFE_MAX_NS)
        return REFUSE(intake, MALFORMED, "it must expire within %s", units_duration(COMMAND_LIFE_MAX_NS).text);
    *expires_ns = intake->request.now_mono_ns + left_ns;
    return true;
}

/* A retry of a command that is still being carried out gets nothing: its one reply is yet to come. */
static bool answer_retry(struct intake *intake, const struct logged_command *entry)
{
    if (entry->content_hash != bytes_hash(intake->payload))
        return REFUSE(intake, REPEATED, "it repeats the id and number of another command");
    if (entry->is_answered && entry->reply.size == 0)
        return REFUSE(intake, REPEATED, "it repeats a command whose reply is no longer kept");
    if (entry->is_answered)
        post(intake->request.requests, &intake->request.asker, buffer_bytes(&entry->reply));
    return false;
}

/* A retry is recognised before the phone is looked for, as the command itself may have removed it. */
static bool admit_command(struct intake *intake)
{
    struct table *log = intake->request.requests->log;
    const struct asker *asker = &intake->request.asker;
    int64_t expires_ns = 0;

    expire_commands(intake->request.requests, intake->request.now_mono_ns);
    struct logged_command *entry = table_find(log, key_of(asker));
    if (entry)
        return answer_retry(intake, entry);
    if (!check_deadline(intake, &expires_ns) || !check_body(intake) || !check_device(intake))
        return false;
    entry = table_add(log, key_of(asker));
    if (!entry)
        return REFUSE(intake, BUSY, "the rack already has %d commands that have not expired", LOGGED_COMMANDS_MAX);
    *entry = (struct logged_command){.content_hash = bytes_hash(intake->payload), .expires_ns = expires_ns};
    return true;
}

void requests_take(struct requests *requests, enum topic_kind kind, struct bytes payload, bool is_retained,
                   int64_t now_mono_ns)
{
    struct intake intake = {
        .request = {.asker.is_command = kind == TOPIC_COMMAND, .now_mono_ns = now_mono_ns, .requests = requests},
        .payload = payload};

    if (payload.size == 0)
        return; /* Someone has cleared a retained one. */
    if (check_envelope(&intake, is_retained) &&
        (kind == TOPIC_COMMAND ? admit_command(&intake) : check_body(&intake) && check_device(&intake)) &&
        intake.service->row->serve(intake.service->context, &intake.request, &intake.why) < 0)
        requests_fail(requests, &intake.request.asker, &intake.why);
    arena_done(&intake.arena);
}
