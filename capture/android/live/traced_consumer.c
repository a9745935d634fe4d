#include "capture/android/live/traced_consumer.h"

#include <errno.h>

#include "base/text.h"

enum { ENABLE_CONFIG = 1, ENABLED_ERROR = 3, FLUSH_TIMEOUT = 1, QUERIED_STATE = 1 };
enum { FLUSH_TIMEOUT_MS = 1000, LAST_FLUSH_TIMEOUT_MS = 400 };

static int send_frame(struct consumer *consumer, struct buffer *frame, struct error *err)
{
    const int code = frame->overflowed ? error_set(err, -ENOMEM, "out of memory")
                                       : adb_stream_send(&consumer->stream, buffer_bytes(frame), err);

    buffer_done(frame);
    return code;
}

static int call(struct consumer *consumer, enum ipc_method method, struct bytes arguments, struct error *err)
{
    struct buffer frame = {.limit = IPC_FRAME_MAX};

    ipc_put_call(&frame, ++consumer->last_request, &consumer->port, method, arguments);
    return send_frame(consumer, &frame, err);
}

static void note_end(struct consumer *consumer, const struct ipc_reply *reply)
{
    struct wire_field error;
    const bool has_reason = wire_find(reply->result, ENABLED_ERROR, &error) && error.bytes.size > 0;

    consumer->has_ended = true;
    text_clean(consumer->end_reason, sizeof consumer->end_reason,
               has_reason ? error.bytes : bytes_of_text("it expired, or was stopped from outside"));
}

struct reader {
    int (*take)(void *context, const struct ipc_reply *reply, struct error *err); /* Or NULL. */
    void *context;
    bool needs_session; /* Stop waiting when it ends: traced never answers a flush of no session. */
    bool may_have_enough;
};

static int take_read_part(struct consumer *consumer, const struct ipc_reply *reply, struct error *err)
{
    const struct read_sink sink = consumer->sink;

    if (!reply->has_more)
        consumer->read_request = 0;
    if (!reply->success)
        return error_set(err, -EIO, "traced refuses to read the session");
    const int code = packet_joiner_take(&consumer->joiner, reply->result, sink.packets, err);
    consumer->has_enough = sink.has_enough(sink.packets.context, reply->result.size);
    return code;
}

/* Takes the replies that have arrived, up to the last one to `request`; -EAGAIN if that is still to come. */
static int take_replies(struct consumer *consumer, uint64_t request, struct reader reader, struct error *err)
{
    struct bytes rest = buffer_bytes(&consumer->stream.in);
    struct ipc_reply reply;
    bool is_done = false;
    int code = 0;

    while (code == 0 && !is_done && (code = ipc_take_reply(&rest, &reply, err)) == 0) {
        if (reply.request == consumer->enable_request)
            note_end(consumer, &reply);
        if (consumer_is_reading(consumer) && reply.request == consumer->read_request)
            code = take_read_part(consumer, &reply, err);
        else if (reply.request == request && reader.take)
            code = reader.take(reader.context, &reply, err);
        is_done = (reply.request == request && !reply.has_more) || (reader.needs_session && consumer->has_ended) ||
                  (reader.may_have_enough && consumer->has_enough);
    }
    adb_stream_keep(&consumer->stream, rest);
    return code;
}

static int receive(struct consumer *consumer, struct error *err)
{
    struct consumer *beside = consumer->beside;

    if (!beside || !consumer_is_reading(beside))
        return adb_stream_receive(&consumer->stream, err);
    int code = take_replies(beside, beside->read_request, (struct reader){0}, err);
    if (code == -EAGAIN)
        code = adb_stream_await_either(&consumer->stream, &beside->stream, err);
    if (code == 0 && consumer_is_reading(beside))
        code = adb_stream_pump(&beside->stream, err);
    if (code == 0 || code == -EAGAIN)
        code = adb_stream_pump(&consumer->stream, err);
    return code == -EAGAIN ? 0 : code;
}

/* Waits for the last reply to `request`. */
static int await(struct consumer *consumer, uint64_t request, struct reader reader, struct error *err)
{
    int code = 0;

    while ((code = take_replies(consumer, request, reader, err)) == -EAGAIN && (code = receive(consumer, err)) == 0)
        continue;
    return code;
}

static int ask(struct consumer *consumer, enum ipc_method method, struct bytes arguments, struct reader reader,
               struct error *err)
{
    const int code = call(consumer, method, arguments, err);

    return code < 0 ? code : await(consumer, consumer->last_request, reader, err);
}

static int take_port(void *port, const struct ipc_reply *reply, struct error *err)
{
    return reply->success ? ipc_read_port(reply->result, port, err)
                          : error_set(err, -ENOSYS, "traced has no consumer service");
}

int consumer_open(struct consumer *consumer, const struct adb_phone *phone, struct consumer *beside, struct error *err)
{
    struct buffer frame = {.limit = IPC_FRAME_MAX};

    *consumer =
        (struct consumer){.joiner.packet.limit = TRACE_PACKET_MAX, .enable_request = UINT64_MAX, .beside = beside};
    int code =
        adb_stream_open(&consumer->stream, phone, "localfilesystem:/dev/socket/traced_consumer", IPC_FRAME_MAX, err);
    if (code == 0) {
        ipc_put_bind(&frame, ++consumer->last_request);
        code = send_frame(consumer, &frame, err);
    }
    if (code == 0)
        code = await(consumer, consumer->last_request, (struct reader){.take = take_port, .context = &consumer->port},
                     err);
    if (code == 0)
        return 0;
    consumer_close(consumer);
    return error_wrap(err, code, "opening traced's consumer socket");
}

void consumer_close(struct consumer *consumer)
{
    adb_stream_close(&consumer->stream);
    buffer_done(&consumer->joiner.packet);
    *consumer = (struct consumer){0};
}

static int take_state(void *state, const struct ipc_reply *reply, struct error *err)
{
    struct wire_field part;

    if (!reply->success)
        return error_set(err, -EACCES, "traced does not tell its state");
    return wire_find(reply->result, QUERIED_STATE, &part) ? traced_state_add(state, part.bytes, err) : 0;
}

int consumer_query(struct consumer *consumer, struct traced_state *state, struct error *err)
{
    *state = (struct traced_state){0};
    return ask(consumer, IPC_QUERY, (struct bytes){0}, (struct reader){.take = take_state, .context = state}, err);
}

int consumer_enable(struct consumer *consumer, const struct trace_config *config, struct error *err)
{
    struct buffer arguments = {.limit = IPC_FRAME_MAX};
    const size_t opened = wire_open(&arguments, ENABLE_CONFIG);

    trace_config_put(&arguments, config);
    wire_close(&arguments, opened);
    const int code = arguments.overflowed ? error_set(err, -ENOMEM, "out of memory")
                                          : call(consumer, IPC_ENABLE, buffer_bytes(&arguments), err);
    consumer->enable_request = consumer->last_request;
    buffer_done(&arguments);
    return code;
}

static int take_success(void *success, const struct ipc_reply *reply, struct error *err)
{
    (void)err;
    *(bool *)success = reply->success;
    return 0;
}

int consumer_flush(struct consumer *consumer, bool *is_whole, struct error *err)
{
    struct buffer arguments = {.limit = 2 * WIRE_VARINT_MAX};

    *is_whole = false;
    if (consumer->has_ended)
        return 0;
    wire_put_number(&arguments, FLUSH_TIMEOUT,
                    consumer->stream.live->stopping ? LAST_FLUSH_TIMEOUT_MS : FLUSH_TIMEOUT_MS);
    const struct reader reader = {.take = take_success, .context = is_whole, .needs_session = true};
    const int code = ask(consumer, IPC_FLUSH, buffer_bytes(&arguments), reader, err);
    buffer_done(&arguments);
    return code;
}

int consumer_read(struct consumer *consumer, struct read_sink sink, struct error *err)
{
    const int code = call(consumer, IPC_READ, (struct bytes){0}, err);

    consumer->read_request = consumer->last_request;
    consumer->sink = sink;
    consumer->has_enough = false;
    return code < 0 ? code : await(consumer, consumer->read_request, (struct reader){.may_have_enough = true}, err);
}

int consumer_stop(struct consumer *consumer, struct error *err)
{
    int code = consumer->has_ended ? 0 : call(consumer, IPC_DISABLE, (struct bytes){0}, err);

    if (code == 0 && !consumer->has_ended)
        code = await(consumer, consumer->enable_request, (struct reader){0}, err);
    if (code == 0 && consumer_is_reading(consumer))
        code = await(consumer, consumer->read_request, (struct reader){0}, err);
    return code;
}

int consumer_free_session(struct consumer *consumer, struct error *err)
{
    return ask(consumer, IPC_FREE, (struct bytes){0}, (struct reader){0}, err);
}
