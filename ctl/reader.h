/* jankctl's connection to the broker. */
#pragma once
#include "base/table.h"
#include "ctl/options.h"
#include "transport/mqtt/mqtt.h"
#include "transport/topic.h"

struct reader {
    struct mqtt *mqtt;
    char id[STATUS_WORD_MAX]; /* Random; racks reply to it. */
};

/* Subscribes to `kinds` in their order, for the rack and phone of `options`, and last to replies. So by MQTT_UP a
 * broker that keeps order has sent all that it retains. Logs a failure. */
MUST_CHECK bool reader_open(struct reader *reader, const struct options *options, const enum topic_kind *kinds,
                            size_t kind_count);

/* The connection stays, for the next reader to take over, until reader_hang_up(). */
void reader_close(struct reader *reader);
void reader_hang_up(void);

/* A table key for a topic. */
struct table_key reader_key(enum topic_kind kind, const char *rack, const char *leaf);

/* Flushes stdout; EXIT_FAILED, logged, if anything written to it was lost. A reader that went away is no failure. */
int reader_finish_output(void);
