/* The host's side of one Instruments connection: calls and acknowledgements. All bytes, both ways, go to the decoder.
 */
#pragma once
#include <errno.h>

#include "capture/ios/dtx_recap.h"
#include "capture/ios/link/service_stream.h"

/* A call that the phone has answered with an error. The connection goes on. */
enum { CALL_REFUSED = -EREMOTEIO };

struct call {
    int32_t channel;
    const char *selector;
    const struct dtx_argument *arguments;
    size_t argument_count;
    void (*take_reply)(void *context, const struct value *reply); /* May be NULL. */
    void *context;
};

#define ARGUMENTS(...)                                                                                                 \
    .arguments = (struct dtx_argument[]){__VA_ARGS__},                                                                 \
    .argument_count = sizeof((struct dtx_argument[]){__VA_ARGS__}) / sizeof(struct dtx_argument)

struct instruments {
    struct stream *stream;
    struct recap recap;
    struct ios_decoder *decoder;
    struct buffer out;
    uint32_t last_identifier;
    int32_t last_channel;
    int64_t heard_mono_ns; /* When the last whole message came. */
    int32_t stopped_tap;   /* The last channel to say that it has sent all its data. */

    uint32_t open_question; /* The identifier of the call of instruments_ask() that has no answer yet, or 0. */
    bool was_refused;       /* The last that has one. */

    const struct call *awaited;
    int reply_code;
    struct error reply_error;
};

/* Exchanges capabilities. Call instruments_close() whatever comes of it. */
MUST_CHECK int instruments_open(struct instruments *instruments, struct stream *stream, struct error *err);
void instruments_close(struct instruments *instruments);

/* Takes what comes until the deadline, or less. -ETIMEDOUT only if the phone has been silent for too long. */
MUST_CHECK int instruments_pump(struct instruments *instruments, int64_t deadline_mono_ns, struct error *err);

/* The first pumps until the reply comes; the second asks for none. */
MUST_CHECK int instruments_call(struct instruments *instruments, const struct call *call, struct error *err);
MUST_CHECK int instruments_tell(struct instruments *instruments, const struct call *call, struct error *err);

/* For a slow call whose reply is for the decoder alone: nothing waits for it. One at a time. */
MUST_CHECK int instruments_ask(struct instruments *instruments, const struct call *call, struct error *err);

/* CALL_REFUSED also if the service is not offered. `*channel` is 0 after any failure, and after closing. */
MUST_CHECK int instruments_open_channel(struct instruments *instruments, enum ios_service service, int32_t *channel,
                                        struct error *err);
MUST_CHECK int instruments_close_channel(struct instruments *instruments, int32_t *channel, struct error *err);

/* For the decoder and the recording, with the time now. */
void instruments_note(struct instruments *instruments, enum chunk_kind kind, struct bytes content);
