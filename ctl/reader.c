#include "ctl/reader.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/random.h"

#define GOODBYE_NS (200 * NS_PER_MS)

static struct mqtt *spare; /* A closed reader's connection. One run of jankctl has one broker. */

static bool take_over_spare(struct reader *reader, const struct mqtt_settings *settings)
{
    struct mqtt_event unwanted;

    while (spare && mqtt_is_up(spare) && mqtt_next(spare, clock_mono_ns(), &unwanted))
        continue;
    if (!spare || !mqtt_is_up(spare) || mqtt_in_flight(spare) > 0) {
        reader_hang_up();
        return false;
    }
    reader->mqtt = spare;
    spare = NULL;
    mqtt_resubscribe(reader->mqtt, settings->filters);
    return true;
}

bool reader_open(struct reader *reader, const struct options *options, const enum topic_kind *kinds, size_t kind_count)
{
    struct mqtt_settings settings = {.url = options->broker,
                                     .access = &options->access,
                                     .client_id = reader->id,
                                     .packet_max = 2 * MESSAGE_MAX,
                                     .queue_max = 8 * MIB};
    struct topic_text filters[MQTT_FILTERS_MAX];
    struct error err;

    text_format(reader->id, sizeof reader->id, "jankctl-%015" PRIx64, random_id() >> 4);
    for (size_t i = 0; i <= kind_count; i++) {
        filters[i] = i < kind_count ? topic_name(kinds[i], options->rack, options->device)
                                    : topic_name(TOPIC_REPLY, options->rack, reader->id);
        settings.filters[i] = filters[i].text;
    }
    if (take_over_spare(reader, &settings) || mqtt_open(&settings, &reader->mqtt, &err) == 0)
        return true;
    log_error("%s", err.message);
    return false;
}

void reader_close(struct reader *reader)
{
    if (!reader->mqtt)
        return;
    reader_hang_up();
    spare = reader->mqtt;
    reader->mqtt = NULL;
}

void reader_hang_up(void)
{
    mqtt_close(spare, true, GOODBYE_NS);
    spare = NULL;
}

struct table_key reader_key(enum topic_kind kind, const char *rack, const char *leaf)
{
    return (struct table_key){bytes_hash(bytes_of_text(rack)) + kind, bytes_hash(bytes_of_text(leaf))};
}

int reader_finish_output(void)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE || errno == EINTR)
        return EXIT_DONE;
    log_error("writing the output: %s", strerror(errno));
    return EXIT_FAILED;
}
