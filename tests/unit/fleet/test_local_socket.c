/* A rack and its commands with no broker between them. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/socket_address.h"
#include "transport/mqtt/local_socket.h"
#include "transport/mqtt/mqtt.h"
#include "unit/support/folder.h"
#include "unit/support/unit.h"

static char url[BROKER_URL_MAX];

static struct mqtt *open_with(bool is_rack, const char *filter)
{
    struct mqtt *mqtt = NULL;
    struct error err;

    assert_int_equal(
        mqtt_open(&(struct mqtt_settings){.url = url, .is_rack = is_rack, .filters = {filter}}, &mqtt, &err), 0);
    return mqtt;
}

/* The next event of this type on `mqtt`; `other` is served meanwhile, and may be NULL. */
static struct mqtt_event await(struct mqtt *mqtt, enum mqtt_event_type type, struct mqtt *other)
{
    struct mqtt_event event;

    for (int turn = 0; turn < 1000; turn++) {
        while (mqtt_next(mqtt, clock_mono_ns(), &event)) {
            if (event.type == type)
                return event;
        }
        while (other && mqtt_next(other, clock_mono_ns(), &event))
            continue;
    }
    fail();
    return event;
}

static void publish(struct mqtt *mqtt, const char *topic, struct bytes payload, bool retained)
{
    mqtt_publish(mqtt, topic, payload, retained, clock_mono_ns());
    await(mqtt, MQTT_ACCEPTED, NULL);
}

static void send_noise(struct mqtt *rack, uint64_t *seed)
{
    uint32_t noise[64];
    struct mqtt_event event;
    struct error err;
    const int fd = socket_open_path(url + strlen(LOCAL_SCHEME), false, &err);

    for (size_t i = 0; i < ARRAY_LENGTH(noise); i++)
        noise[i] = (uint32_t)random_below(seed, 4) * (i % 3 == 0 ? 1 : 4);
    random_damage(seed, (uint8_t *)noise, sizeof noise);
    assert_int_equal(send(fd, noise, sizeof noise, 0), sizeof noise);
    close(fd);
    assert_false(mqtt_next(rack, clock_mono_ns(), &event));
}

static void it_does_what_a_broker_would(void **state)
{
    static uint8_t large[MIB];
    char folder[FOLDER_PATH_MAX];
    struct error err;
    uint64_t seed = 11;

    (void)state;
    large[MIB - 1] = 7;
    folder_make_temporary(folder);
    assert_int_equal(local_socket_url(folder, url, &err), 0);
    struct mqtt *rack = open_with(true, "r/cmd");
    await(rack, MQTT_UP, NULL);
    publish(rack, "r/a/state", bytes_of_text("old"), true);
    publish(rack, "r/b/state", bytes_of_text("cleared"), true);
    publish(rack, "r/a/b/state", bytes_of_text("too deep"), true);
    publish(rack, "r/b/state", bytes_of_text(""), true);
    publish(rack, "r/a/state", bytes_of_text("new"), true);
    for (int round = 0; round < 300; round++)
        send_noise(rack, &seed);

    struct mqtt *reader = open_with(false, "r/+/state");
    struct mqtt_event event = await(reader, MQTT_MESSAGE, rack);
    assert_true(event.retained && bytes_is(event.payload, "new"));
    await(reader, MQTT_UP, rack);
    publish(reader, "r/other", bytes_of_text("not for it"), false);
    publish(reader, "r/cmd", bytes_of_text("go"), false);
    assert_true(bytes_is(await(rack, MQTT_MESSAGE, NULL).payload, "go"));
    publish(rack, "r/c/state", bytes_of(large, sizeof large), true);
    event = await(reader, MQTT_MESSAGE, rack);
    assert_true(!event.retained && event.payload.size == sizeof large && event.payload.data[MIB - 1] == 7);
    mqtt_close(rack, true, 0);
    await(reader, MQTT_DOWN, NULL);
    mqtt_close(reader, true, 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_does_what_a_broker_would)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
