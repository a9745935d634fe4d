/* Instruments says much only once: its channels, its clocks, the tables and strings of the signpost stream. A recording
 * must be readable from any of its segments, so each repeats that in a recap: CHUNK_RECAP, chunks on STREAM_RECAP, and
 * CHUNK_RECAP_END. The first and the last hold the newest time and the offset of each of the phone's clocks. */
#pragma once
#include "capture/ios/decode/ios_decoder.h"
#include "capture/live.h"

/* Zeroed is empty. */
struct recap {
    size_t count;
    size_t bytes;
    struct recapped { /* Oldest first. */
        uint64_t key; /* A later one with the same key replaces it. */
        int32_t channel;
        bool is_lasting; /* Others give way when there is no room. */
        struct chunk chunk;
        struct buffer content;
    } kept[RECAP_MESSAGES_MAX];
};

void recap_done(struct recap *recap);

/* `message` is a call as it is sent. `detail` tells calls of one selector apart, and may be empty. */
void recap_take_call(struct recap *recap, int32_t channel, const char *selector, struct bytes detail,
                     struct bytes message);

void recap_take_message(struct recap *recap, const struct dtx_message *message, const struct value *object);

/* Any other chunk that the decoder is given. */
void recap_take_chunk(struct recap *recap, const struct chunk *chunk);

void recap_forget_channel(struct recap *recap, int32_t channel);

/* Sends the recap if one is wanted, and the decoder stands between two messages. */
void recap_tell(const struct recap *recap, struct ios_decoder *decoder, struct live *live);

/* Gives a new decoder one chunk of a recap. */
void recap_play(struct ios_decoder *decoder, const struct chunk *chunk);
