/* Every recorded iPhone file against expected.json, which an independent decoder made. */
#include <jansson.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "capture/ios/decode/foreground.h"
#include "capture/ios/wire/activity_trace.h"
#include "capture/ios/wire/dtx.h"
#include "capture/ios/wire/keyed_archive.h"
#include "capture/ios/wire/plists.h"
#include "capture/ios/wire/xpc.h"
#include "unit/support/unit.h"

enum { INLINE_DATA_MAX = 128 };

static struct value_arena arena;
static const char *file_name;

static json_t *hex_of(struct bytes content)
{
    char text[2 * INLINE_DATA_MAX + 1] = "";

    for (size_t i = 0; i < content.size; i++)
        snprintf(text + 2 * i, 3, "%02x", content.data[i]);
    return json_string(text);
}

static json_t *digest_of(struct bytes content)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];

    return hex_of(bytes_of(SHA256(content.data, content.size, digest), sizeof digest));
}

static json_t *data_to_json(struct bytes data)
{
    if (data.size <= INLINE_DATA_MAX)
        return json_pack("{s:o}", "$data", hex_of(data));
    return json_pack("{s:I, s:o}", "$data_length", (json_int_t)data.size, "sha256", digest_of(data));
}

static json_t *text_to_json(struct bytes text)
{
    return json_stringn((const char *)text.data, text.size);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the files. */
static json_t *to_json(const struct value *value, bool types_integers);

static json_t *pairs_to_json(const struct value *value, bool types_integers)
{
    const bool has_text_keys = value->count == 0 || value->items[0].type == VALUE_TEXT;
    json_t *out = has_text_keys ? json_object() : json_array();

    for (size_t i = 0; i < value->count; i++) {
        const struct value *key = &value->items[2 * i];
        json_t *member = to_json(key + 1, types_integers);

        if (has_text_keys)
            json_object_setn_new(out, (const char *)key->bytes.data, key->bytes.size, member);
        else
            json_array_append_new(out, json_pack("[o, o]", to_json(key, false), member));
    }
    if (value->type == VALUE_INSTANCE)
        json_object_set_new(out, "$class", text_to_json(value_class(value)));
    return has_text_keys ? out : json_pack("{s:o}", "$pairs", out);
}

static json_t *to_json(const struct value *value, bool types_integers)
{
    json_t *out = NULL;

    switch (value->type) {
    case VALUE_BOOL:
        return json_boolean(value->integer);
    case VALUE_INTEGER:
    case VALUE_UNSIGNED:
        out = json_integer(value->integer);
        return types_integers ? json_pack("{s:o}", value->type == VALUE_INTEGER ? "$int64" : "$uint64", out) : out;
    case VALUE_REAL:
        return json_real(value->real);
    case VALUE_TEXT:
        return text_to_json(value->bytes);
    case VALUE_DATA:
        return data_to_json(value->bytes);
    case VALUE_ARRAY:
        out = json_array();
        for (size_t i = 0; i < value->count; i++)
            json_array_append_new(out, to_json(&value->items[i], types_integers));
        return out;
    case VALUE_DICTIONARY:
    case VALUE_INSTANCE:
        return pairs_to_json(value, types_integers);
    default:
        return json_null();
    }
}

static void check_plist(plist_t dictionary, json_t *expected)
{
    const char *key = NULL;
    json_t *member = NULL;
    double real = 0;

    assert_int_equal(plist_dict_get_size(dictionary), json_object_size(expected));
    json_object_foreach(expected, key, member)
    {
        if (json_is_string(member)) {
            assert_true(bytes_is(plists_text(dictionary, key), json_string_value(member)));
        } else if (json_is_integer(member)) {
            assert_int_equal(plists_integer(dictionary, key), json_integer_value(member));
        } else if (json_is_real(member)) {
            plist_get_real_val(plists_get(dictionary, key), &real);
            assert_true(real == json_real_value(member));
        } else if (json_is_object(member)) {
            check_plist(plists_get(dictionary, key), member);
        } else {
            assert_int_equal(plists_length(dictionary, key), json_array_size(member));
            for (uint32_t i = 0; i < json_array_size(member); i++)
                check_plist(plist_array_get_item(plists_get(dictionary, key), i), json_array_get(member, i));
        }
    }
}
/* NOLINTEND(misc-no-recursion) */

/* Frees `found`. */
static void check(json_t *expected, const char *key, json_t *found)
{
    if (!json_equal(json_object_get(expected, key), found))
        fail_msg("%s: %s is %.600s", file_name, key, json_dumps(found, JSON_ENCODE_ANY));
    json_decref(found);
}

static void check_count(json_t *expected, const char *key, int64_t count)
{
    check(expected, key, json_integer(count));
}

static struct value unarchive(struct bytes content)
{
    struct value value;
    struct error err;

    if (keyed_archive_decode(content, &arena, &value, &err) < 0)
        fail_msg("%s: %s", file_name, err.message);
    return value;
}

static void check_process_list(json_t *expected, struct bytes payload)
{
    const struct value list = unarchive(payload);
    struct foreground foreground = {0};
    json_t *in_front = json_array();
    int64_t pid_sum = 0;
    int64_t applications = 0;

    for (size_t i = 0; i < value_length(&list); i++) {
        pid_sum += value_integer(value_get(value_at(&list, i), "pid"));
        applications += value_is_true(value_get(value_at(&list, i), "isApplication"));
        if (value_is_true(value_get(value_at(&list, i), "foregroundRunning")))
            json_array_append_new(in_front, to_json(value_at(&list, i), false));
    }
    check(expected, "sha256", digest_of(payload));
    check_count(expected, "array_length", list.count);
    check_count(expected, "pid_sum", pid_sum);
    check_count(expected, "applications", applications);
    check(expected, "first", to_json(value_at(&list, 0), false));
    check(expected, "last", to_json(value_at(&list, list.count - 1), false));
    check(expected, "foreground", in_front);

    assert_true(foreground_is_list(&list));
    foreground_take_list(&foreground, &list, 0);
    assert_string_equal(foreground.latest.name, "MobileMail");
}

static void refuse_row(void *context, const struct activity_row *row)
{
    (void)context;
    fail_msg("a row of %s", row->table->name);
}

static void refuse_break(void *context, enum loss loss)
{
    (void)context;
    fail_msg("%s: %s", file_name, loss_name(loss));
}

static void check_activity(json_t *expected, struct bytes payload)
{
    struct activity *activity = activity_new((struct activity_handler){refuse_row, refuse_break, NULL});
    json_t *tables = json_array();

    assert_true(activity_starts_with_reset(payload));
    activity_feed(activity, payload);
    for (int id = 0; activity->tables[id].name[0]; id++) {
        const struct activity_table *table = &activity->tables[id];
        json_t *columns = json_array();

        for (size_t i = 0; i < table->column_count; i++)
            json_array_append_new(columns, json_string(table->columns[i]));
        json_array_append_new(tables, json_pack("{s:i, s:s, s:o}", "id", id, "name", table->name, "columns", columns));
    }
    check(expected, "tables", tables);
    const struct value filled = value_of_items(VALUE_ARRAY, activity->stack, activity->depth);
    check(expected, "stack_at_end", to_json(&filled, false));
    activity_free(activity);
}

static void check_call(json_t *expected, const struct dtx_message *message)
{
    const struct value selector = unarchive(message->payload);
    struct dtx_argument arguments[DTX_ARGUMENTS_MAX];
    struct error err;
    const int count = dtx_read_arguments(message->arguments, &arena, arguments, &err);
    json_t *found = json_array();

    for (int i = 0; i < count; i++)
        json_array_append_new(
            found, json_pack("{s:i, s:o}", "type", arguments[i].type, "value", to_json(&arguments[i].value, false)));
    check(expected, "selector", to_json(&selector, false));
    check(expected, "aux", found);
}

struct dtx_check {
    json_t *file;
    size_t count;
};

static void check_message(void *context, const struct dtx_message *message)
{
    struct dtx_check *progress = context;
    json_t *expected = json_array_get(json_object_get(progress->file, "messages"), progress->count++);

    check_count(expected, "identifier", message->address.identifier);
    check_count(expected, "conversation", message->address.conversation);
    check_count(expected, "channel", message->address.channel);
    check(expected, "expects_reply", json_boolean(message->address.expects_reply));
    check_count(expected, "type", message->type);
    check_count(expected, "aux_length", (int64_t)message->arguments.size);
    if (message->type != DTX_COMPRESSED)
        check_count(expected, "payload_length", (int64_t)message->payload.size);
    if (message->type == DTX_CALL) {
        check_call(expected, message);
    } else if (json_object_get(expected, "payload_summary")) {
        check_process_list(json_object_get(expected, "payload_summary"), message->payload);
    } else if (message->type == DTX_OBJECT) {
        const struct value object = unarchive(message->payload);

        check(expected, "payload", to_json(&object, false));
    } else if (message->type != DTX_ACKNOWLEDGEMENT) {
        check(expected, "payload", data_to_json(message->payload));
    }
    if (json_object_get(progress->file, "activity_trace"))
        check_activity(json_object_get(progress->file, "activity_trace"), message->payload);
}

static void refuse_damage(void *context, enum loss loss, const struct dtx_address *address)
{
    (void)address;
    refuse_break(context, loss);
}

static void check_dtx(json_t *expected, struct bytes content)
{
    struct dtx_check progress = {.file = expected};
    struct dtx_parser parser;

    dtx_parser_init(&parser, (struct dtx_handler){check_message, refuse_damage, &progress});
    dtx_parser_feed(&parser, content);
    check_count(expected, "message_count", (int64_t)progress.count);
    check_count(expected, "trailing_bytes", (int64_t)parser.pending.size);
    dtx_parser_done(&parser);
}

static void check_archive(json_t *expected, struct bytes content)
{
    const struct value value = unarchive(content);
    json_t *rootless = json_object_get(json_object_get(expected, "value"), "$top");

    check(rootless ? json_object_get(expected, "value") : expected, rootless ? "$top" : "value",
          to_json(&value, false));
}

static void check_xpc(json_t *expected, struct bytes content)
{
    struct buffer again = {.limit = MIB};
    struct bytes rest = content;
    struct xpc_message message;
    struct error err;

    assert_int_equal(xpc_take(&rest, &arena, &message, &err), 0);
    check_count(expected, "flags", message.flags);
    check_count(expected, "message_id", (int64_t)message.id);
    check(expected, "body", to_json(&message.body, true));
    xpc_write(&again, &message);
    assert_int_equal(again.size, content.size);
    assert_memory_equal(again.data, content.data, content.size);
    buffer_done(&again);
}

static void check_next_plist(struct bytes *rest, enum plist_framing framing, json_t *expected)
{
    plist_t message = NULL;
    struct error err;

    if (!expected)
        return;
    assert_int_equal(plists_take(rest, framing, &message, &err), 0);
    check_plist(message, json_object_get(expected, "plist"));
    plist_free(message);
}

static void check_mux(json_t *expected, struct bytes content)
{
    check_next_plist(&content, FRAMING_USBMUX, json_object_get(expected, "packet"));
    check_next_plist(&content, FRAMING_LOCKDOWN, json_object_get(expected, "then_lockdown"));
    assert_int_equal(content.size, 0);
}

static void check_lockdown(json_t *expected, struct bytes content)
{
    check_next_plist(&content, FRAMING_LOCKDOWN, expected);
    assert_int_equal(content.size, 0);
}

static void check_file(json_t *expected)
{
    static const struct {
        const char *format;
        void (*check)(json_t *expected, struct bytes content);
    } formats[] = {{"dtx", check_dtx},
                   {"archive", check_archive},
                   {"xpc", check_xpc},
                   {"mux", check_mux},
                   {"lockdown", check_lockdown}};
    const char *format = json_string_value(json_object_get(expected, "format"));
    char path[256];
    size_t index = 0;

    while (index < ARRAY_LENGTH(formats) - 1 && strcmp(formats[index].format, format) != 0)
        index++;
    assert_string_equal(formats[index].format, format);
    text_format(path, sizeof path, "ios/%s", file_name);
    struct buffer content = corpus_read(path);
    arena.used = 0;
    formats[index].check(expected, buffer_bytes(&content));
    buffer_done(&content);
}

static void every_file_decodes_to_its_expected_values(void **state)
{
    struct buffer text = corpus_read("ios/expected.json");
    json_t *all = json_loadb((const char *)text.data, text.size, 0, NULL);
    json_t *expected = NULL;

    (void)state;
    assert_true(value_arena_init(&arena, ARCHIVE_ARENA_SIZE));
    assert_true(json_object_size(json_object_get(all, "files")) > 0);
    json_object_foreach(json_object_get(all, "files"), file_name, expected) check_file(expected);
    value_arena_done(&arena);
    json_decref(all);
    buffer_done(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_file_decodes_to_its_expected_values)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
