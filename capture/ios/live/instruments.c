#include "capture/ios/live/instruments.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/ios/decode/signposts.h"

enum { OUT_MAX = 256 * 1024, TAP_STOPPED = 5 };

void instruments_note(struct instruments *instruments, enum chunk_kind kind, struct bytes content)
{
    struct chunk chunk = chunk_now(kind, STREAM_INSTRUMENTS, content);

    while (content.size > 0 && bytes_take(&content, min_size(content.size, RECORDING_CHUNK_MAX), &chunk.content)) {
        live_tap_chunk(instruments->stream->live, &chunk);
        recap_take_chunk(&instruments->recap, &chunk);
        ios_decoder_take(instruments->decoder, &chunk);
        if (kind != CHUNK_TO_PHONE)
            recap_tell(&instruments->recap, instruments->decoder, instruments->stream->live);
    }
}

static bool is_refusal(const struct dtx_message *message, const struct value *object)
{
    return message->type == DTX_ERROR || bytes_is(value_class(object), "NSError");
}

static void take_reply(struct instruments *instruments, const struct dtx_message *message, const struct value *object)
{
    const struct call *call = instruments->awaited;
    char text[PHONE_SENTENCE_MAX / 2];

    instruments->awaited = NULL;
    instruments->reply_code = 0;
    if (is_refusal(message, object)) {
        text_clean(text, sizeof text, value_text(value_get(value_get(object, "NSUserInfo"), "NSLocalizedDescription")));
        instruments->reply_code =
            error_set(&instruments->reply_error, CALL_REFUSED, "the phone refused %s %s", call->selector, text);
    } else if (call->take_reply) {
        call->take_reply(call->context, object);
    }
}

static void see_message(void *context, const struct dtx_message *message, const struct value *object)
{
    struct instruments *instruments = context;

    instruments->heard_mono_ns = clock_mono_ns();
    if (message->address.expects_reply)
        dtx_write_acknowledgement(&instruments->out, message->address);
    if (value_integer(value_get(tap_control(object), "k")) == TAP_STOPPED && message->address.channel > INT32_MIN)
        instruments->stopped_tap = -message->address.channel;
    recap_take_message(&instruments->recap, message, object);
    if (message->address.conversation == 1 && message->address.identifier == instruments->open_question) {
        instruments->open_question = 0;
        instruments->was_refused = is_refusal(message, object);
    }
    if (instruments->awaited && message->address.conversation == 1 &&
        message->address.identifier == instruments->last_identifier)
        take_reply(instruments, message, object);
}

static int flush(struct instruments *instruments, struct error *err)
{
    if (instruments->out.overflowed)
        return error_set(err, -ENOBUFS, "no room for a message to the phone");
    instruments_note(instruments, CHUNK_TO_PHONE, buffer_bytes(&instruments->out));
    const int code = stream_send(instruments->stream, buffer_bytes(&instruments->out), err);
    buffer_clear(&instruments->out);
    return code;
}

/* Bytes alone are no sign of life: after a wrong length they would be taken for one endless message. */
int instruments_pump(struct instruments *instruments, int64_t deadline_mono_ns, struct error *err)
{
    struct stream *stream = instruments->stream;
    const int64_t silent_at_ns = instruments->heard_mono_ns + stream->patience_ns;
    int code = stream_receive(stream, min_i64(deadline_mono_ns, silent_at_ns), err);

    if (code < 0 && code != -ETIMEDOUT)
        return code;
    instruments_note(instruments, CHUNK_FROM_PHONE, buffer_bytes(&stream->in));
    buffer_clear(&stream->in);
    if (clock_mono_ns() >= instruments->heard_mono_ns + stream->patience_ns)
        return error_set(err, -ETIMEDOUT, "no message came for %s", units_duration(stream->patience_ns).text);
    code = flush(instruments, err);
    /* A phone that always has more must not keep the worker from its heartbeat and its orders. */
    if (code == 0 && live_wait(stream->live, NULL, 0, 0) == -ECANCELED)
        return error_set(err, -ECANCELED, "the time to drain is used up");
    return code;
}

static int send_call(struct instruments *instruments, const struct call *call, bool expects_reply, struct error *err)
{
    const struct dtx_address address = {
        .identifier = ++instruments->last_identifier, .channel = call->channel, .expects_reply = expects_reply};
    const size_t start = instruments->out.size;

    dtx_write_call(&instruments->out, address, call->selector, call->arguments, call->argument_count);
    if (!instruments->out.overflowed)
        recap_take_call(&instruments->recap, call->channel, call->selector,
                        value_text(call->argument_count > 1 ? &call->arguments[1].value : NULL),
                        bytes_of(instruments->out.data + start, instruments->out.size - start));
    return flush(instruments, err);
}

int instruments_tell(struct instruments *instruments, const struct call *call, struct error *err)
{
    return send_call(instruments, call, false, err);
}

int instruments_ask(struct instruments *instruments, const struct call *call, struct error *err)
{
    const int code = send_call(instruments, call, true, err);

    instruments->open_question = instruments->last_identifier;
    return code;
}

int instruments_call(struct instruments *instruments, const struct call *call, struct error *err)
{
    const int64_t deadline_ns = stream_deadline(instruments->stream);
    int code = send_call(instruments, call, true, err);

    instruments->awaited = call;
    while (code == 0 && instruments->awaited) {
        code = instruments_pump(instruments, deadline_ns, err);
        if (code == 0 && instruments->awaited && clock_mono_ns() >= deadline_ns)
            code = error_set(err, -ETIMEDOUT, "no answer came to %s", call->selector);
    }
    instruments->awaited = NULL;
    if (code == 0 && instruments->reply_code < 0)
        return error_set(err, instruments->reply_code, "%s", instruments->reply_error.message);
    return code;
}

int instruments_open_channel(struct instruments *instruments, enum ios_service service, int32_t *channel,
                             struct error *err)
{
    const int32_t code = ++instruments->last_channel;
    const struct call request = {
        .selector = "_requestChannelWithCode:identifier:",
        ARGUMENTS({DTX_INT32, INTEGER_VALUE(code)}, {DTX_ARCHIVE, TEXT_VALUE(ios_service_name(service))})};

    *channel = 0;
    if (!ios_decoder_progress(instruments->decoder).offers[service])
        return error_set(err, CALL_REFUSED, "the phone does not offer %s", ios_service_name(service));
    const int status = instruments_call(instruments, &request, err);
    if (status == 0)
        *channel = code;
    return status;
}

int instruments_close_channel(struct instruments *instruments, int32_t *channel, struct error *err)
{
    const struct call cancel = {.selector = "_channelCanceled:", ARGUMENTS({DTX_INT32, INTEGER_VALUE(*channel)})};
    const int code = *channel != 0 ? instruments_tell(instruments, &cancel, err) : 0;

    recap_forget_channel(&instruments->recap, *channel);
    *channel = 0;
    return code;
}

int instruments_open(struct instruments *instruments, struct stream *stream, struct error *err)
{
    const struct value capabilities = DICTIONARY_VALUE(PAIR("com.apple.private.DTXConnection", INTEGER_VALUE(1)),
                                                       PAIR("com.apple.private.DTXBlockCompression", INTEGER_VALUE(0)));
    const struct call greeting = {.selector = "_notifyOfPublishedCapabilities:",
                                  ARGUMENTS({DTX_ARCHIVE, capabilities})};
    const int64_t deadline_ns = stream_deadline(stream);

    *instruments = (struct instruments){
        .stream = stream,
        .decoder = ios_decoder_new(stream->live->events, (struct ios_observer){see_message, instruments}),
        .out.limit = OUT_MAX,
        .heard_mono_ns = clock_mono_ns()};
    if (!instruments->decoder)
        return error_set(err, -ENOMEM, "out of memory");
    int code = instruments_tell(instruments, &greeting, err);
    while (code == 0 && !ios_decoder_progress(instruments->decoder).is_greeted)
        code = clock_mono_ns() < deadline_ns ? instruments_pump(instruments, deadline_ns, err)
                                             : error_set(err, -ETIMEDOUT, "the phone published no capabilities");
    return code;
}

void instruments_close(struct instruments *instruments)
{
    if (instruments->decoder) {
        live_tap(instruments->stream->live, CHUNK_CLOSED, STREAM_INSTRUMENTS, (struct bytes){0});
        ios_decoder_finish(instruments->decoder);
    }
    recap_done(&instruments->recap);
    ios_decoder_free(instruments->decoder);
    buffer_done(&instruments->out);
    *instruments = (struct instruments){0};
}
