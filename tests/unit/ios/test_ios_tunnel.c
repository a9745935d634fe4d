/* What stands between an iOS 17 phone and its services: the handshake, a daemon's answer, and the directory. */
#include "unit/support/unit.h"

#include "capture/ios/link/service_directory.h"
#include "capture/ios/link/tunnel.h"
#include "capture/ios/link/tunnel_daemon.h"
#include "capture/ios/wire/xpc.h"
#include "unit/ios/played_stream.h"

#define OK "HTTP/1.0 200 OK\r\nServer: x\r\n\r\n"
#define TUNNELD(port) OK "{\"U\":[{\"tunnel-address\":\"fd00::1\",\"tunnel-port\":" #port "}]}"
#define GO_IOS(relay)                                                                                                  \
    OK "[{\"udid\":\"V\",\"address\":\"fd00::9\",\"rsdPort\":9},{\"udid\":\"U\",\"address\":\"fd00::1\","              \
       "\"rsdPort\":58783,\"userspaceTun\":true,\"userspaceTunPort\":" #relay "}]"
#define OFFER(address, port)                                                                                           \
    "{\"clientParameters\":{\"address\":\"fd00::2\"},\"serverAddress\":\"" address "\",\"serverRSDPort\":" #port "}"

enum { ROUNDS = 300, DATA = 0, SETTINGS = 4, GOAWAY = 7 };

static struct buffer handshake_of(const char *text)
{
    struct buffer out = {.limit = KIB};

    buffer_printf(&out, "CDTunnel");
    buffer_append_be(&out, strlen(text), 2);
    buffer_printf(&out, "%s`", text); /* The first byte of a packet follows. */
    return out;
}

static void a_handshake_is_taken_whole_or_not_at_all(void **state)
{
    static const char *const wrong[] = {
        OFFER("fd00::1", 0), OFFER("fd00::1", 65536), OFFER("fd00::1", 4294967376), OFFER("10.0.0.1", 80), "[]", "{"};
    struct buffer sent = handshake_of(OFFER("fd00::1", 58783));
    struct handshake handshake;
    struct error err;

    (void)state;
    for (size_t size = 0; size + 1 < sent.size; size++) {
        struct bytes part = bytes_of(sent.data, size);

        assert_int_equal(handshake_take(&part, &handshake, &err), -EAGAIN);
        assert_int_equal(part.size, size);
    }
    struct bytes rest = buffer_bytes(&sent);
    assert_int_equal(handshake_take(&rest, &handshake, &err), 0);
    assert_true(bytes_is(rest, "`"));
    assert_int_equal(handshake.directory_port, 58783);
    assert_memory_equal(handshake.phone_address, ((uint8_t[16]){0xfd, [15] = 1}), 16);
    assert_memory_equal(handshake.own_address, ((uint8_t[16]){0xfd, [15] = 2}), 16);
    buffer_done(&sent);
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
        sent = handshake_of(wrong[i]);
        rest = buffer_bytes(&sent);
        assert_int_equal(handshake_take(&rest, &handshake, &err), -EPROTO);
        buffer_done(&sent);
    }
}

static void either_daemon_names_this_phones_tunnel(void **state)
{
    static const char *const wrong[] = {TUNNELD(0), TUNNELD(65536), TUNNELD(4294967376), GO_IOS(0), GO_IOS(4294967376),
                                        OK "{}",    OK "[]",        OK "<html>",         OK,        ""};
    struct daemon_tunnel tunnel;

    (void)state;
    assert_true(daemon_read_answer(bytes_of_text(GO_IOS(60106)), "U", &tunnel));
    assert_string_equal(tunnel.address, "fd00::1");
    assert_int_equal(tunnel.directory_port, 58783);
    assert_int_equal(tunnel.relay_port, 60106);
    assert_true(daemon_read_answer(bytes_of_text(TUNNELD(58784)), "U", &tunnel));
    assert_int_equal(tunnel.directory_port, 58784);
    assert_int_equal(tunnel.relay_port, 0);
    assert_false(daemon_read_answer(bytes_of_text(TUNNELD(58784)), "W", &tunnel));
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
        assert_false(daemon_read_answer(bytes_of_text(wrong[i]), "U", &tunnel));
}

static void put_frame(struct buffer *out, unsigned type, unsigned stream, struct bytes payload)
{
    buffer_append_be(out, payload.size, 3);
    buffer_append_be(out, type << 8, 2);
    buffer_append_be(out, stream, 4);
    buffer_append(out, payload.data, payload.size);
}

/* The list in frames of random sizes, with those of another stream between them. */
static struct buffer directory_of(uint64_t *seed)
{
    const struct value list = DICTIONARY_VALUE(
        PAIR("Properties", DICTIONARY_VALUE(PAIR("UniqueDeviceID", TEXT_VALUE("U")))),
        PAIR("Services", DICTIONARY_VALUE(PAIR("S", DICTIONARY_VALUE(PAIR("Port", TEXT_VALUE("50123")))))));
    struct buffer messages = {.limit = KIB};
    struct buffer out = {.limit = 16 * KIB};
    struct bytes part = {0};

    xpc_write(&messages, &(struct xpc_message){.flags = XPC_ALWAYS});
    xpc_write(&messages, &(struct xpc_message){.flags = XPC_ALWAYS | XPC_HAS_DATA, .body = list});
    put_frame(&out, SETTINGS, 0, bytes_of_text(""));
    for (struct bytes rest = buffer_bytes(&messages); rest.size > 0;) {
        assert_true(bytes_take(&rest, 1 + random_below(seed, rest.size), &part));
        put_frame(&out, DATA, 3, bytes_of_text("other"));
        put_frame(&out, DATA, 1, part);
    }
    buffer_done(&messages);
    return out;
}

static int find_port(struct bytes sent, size_t step, const char *udid, const char *service, uint16_t *port)
{
    struct playback playback = {sent, step};
    struct stream stream = played_stream(&playback);
    struct error err;

    return directory_find_port(&stream, udid, service, port, &err);
}

static void the_directory_reads_alike_however_it_is_cut(void **state)
{
    struct buffer farewell = {.limit = KIB};
    uint64_t seed = 1;
    uint16_t port = 0;

    (void)state;
    for (int round = 0; round < 20; round++) {
        struct buffer sent = directory_of(&seed);
        const size_t step = 1 + random_below(&seed, 40);

        port = 0;
        assert_int_equal(find_port(buffer_bytes(&sent), step, "U", "S", &port), 0);
        assert_int_equal(port, 50123);
        assert_int_equal(find_port(buffer_bytes(&sent), step, "U", "T", &port), -ENOSYS);
        assert_int_equal(find_port(buffer_bytes(&sent), step, "V", "S", &port), -EPROTO);
        assert_int_equal(find_port(bytes_of(sent.data, random_below(&seed, sent.size)), step, "U", "S", &port), -EPIPE);
        buffer_done(&sent);
    }
    put_frame(&farewell, GOAWAY, 0, bytes_of_text("12345678"));
    assert_int_equal(find_port(buffer_bytes(&farewell), 1, "U", "S", &port), -EPROTO);
    buffer_done(&farewell);
}

static void damage_gives_a_port_or_an_error(void **state)
{
    uint64_t seed = 2;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer sent[] = {directory_of(&seed), handshake_of(OFFER("fd00::1", 58783)), {.limit = KIB}};
        struct bytes offer = buffer_bytes(&sent[1]);
        struct handshake handshake;
        struct daemon_tunnel tunnel;
        struct error err;
        uint16_t port = 0;

        buffer_printf(&sent[2], "%s", round % 2 ? TUNNELD(58784) : GO_IOS(60106));
        for (size_t i = 0; i < ARRAY_LENGTH(sent); i++)
            random_damage(&seed, sent[i].data, sent[i].size);
        assert_true(find_port(buffer_bytes(&sent[0]), 100, "U", "S", &port) < 0 || port > 0);
        assert_true(handshake_take(&offer, &handshake, &err) < 0 || handshake.directory_port > 0);
        assert_true(!daemon_read_answer(buffer_bytes(&sent[2]), "U", &tunnel) || tunnel.directory_port > 0);
        for (size_t i = 0; i < ARRAY_LENGTH(sent); i++)
            buffer_done(&sent[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handshake_is_taken_whole_or_not_at_all),
        cmocka_unit_test(either_daemon_names_this_phones_tunnel),
        cmocka_unit_test(the_directory_reads_alike_however_it_is_cut),
        cmocka_unit_test(damage_gives_a_port_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
