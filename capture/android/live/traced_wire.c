#include "capture/android/live/traced_wire.h"

#include <errno.h>

#include "capture/android/live/trace_config.h"

enum { LENGTH_SIZE = 4 };
enum { FRAME_REQUEST = 2, FRAME_BIND, FRAME_BIND_REPLY, FRAME_CALL, FRAME_CALL_REPLY, FRAME_ERROR };
enum { BIND_NAME = 1 };
enum { BOUND_SERVICE = 2, BOUND_METHOD, METHOD_ID = 1, METHOD_NAME };
enum { CALL_SERVICE = 1, CALL_METHOD, CALL_ARGUMENTS };
enum { REPLY_SUCCESS = 1, REPLY_HAS_MORE, REPLY_RESULT };
enum { STATE_DATA_SOURCE = 2, STATE_SESSIONS, SOURCE_DESCRIPTOR = 1, DESCRIPTOR_NAME = 1 };
enum { STATE_SESSION = 6, STATE_LISTS_SESSIONS, SESSION_ID = 1, SESSION_UID, SESSION_STATE, SESSION_NAME };
enum { UID_ROOT = 0, UID_SHELL = 2000 };
enum { READ_SLICE = 2, SLICE_DATA = 1, SLICE_IS_LAST };

static const char *const METHOD_NAMES[IPC_METHOD_COUNT] = {"EnableTracing", "DisableTracing", "Flush",
                                                           "ReadBuffers",   "FreeBuffers",    "QueryServiceState"};

static int malformed(struct error *err)
{
    return error_set(err, -EBADMSG, "traced's answer is not in its protocol");
}

static size_t open_frame(struct buffer *out, uint64_t request)
{
    const size_t start = out->size;

    buffer_append_le(out, 0, LENGTH_SIZE);
    wire_put_number(out, FRAME_REQUEST, request);
    return start;
}

static void close_frame(struct buffer *out, size_t start)
{
    for (size_t i = 0; i < LENGTH_SIZE && !out->overflowed; i++)
        out->data[start + i] = (uint8_t)((out->size - start - LENGTH_SIZE) >> (8 * i));
}

void ipc_put_bind(struct buffer *out, uint64_t request)
{
    const size_t frame = open_frame(out, request);
    const size_t bind = wire_open(out, FRAME_BIND);

    wire_put_text(out, BIND_NAME, "ConsumerPort");
    wire_close(out, bind);
    close_frame(out, frame);
}

void ipc_put_call(struct buffer *out, uint64_t request, const struct ipc_port *port, enum ipc_method method,
                  struct bytes arguments)
{
    const size_t frame = open_frame(out, request);
    const size_t call = wire_open(out, FRAME_CALL);

    wire_put_number(out, CALL_SERVICE, port->service);
    wire_put_number(out, CALL_METHOD, port->methods[method]);
    wire_put_bytes(out, CALL_ARGUMENTS, arguments);
    wire_close(out, call);
    close_frame(out, frame);
}

static bool read_call_reply(struct bytes message, struct ipc_reply *reply)
{
    struct wire_field field;

    while (wire_next(&message, &field)) {
        if (field.number == REPLY_SUCCESS)
            reply->success = field.value != 0;
        else if (field.number == REPLY_HAS_MORE)
            reply->has_more = field.value != 0;
        else if (field.number == REPLY_RESULT)
            reply->result = field.bytes;
    }
    return message.size == 0;
}

int ipc_take_reply(struct bytes *cursor, struct ipc_reply *reply, struct error *err)
{
    struct bytes rest = *cursor;
    struct bytes frame;
    struct wire_field field;
    uint64_t size = 0;
    bool is_reply = false;

    if (!bytes_take_le(&rest, LENGTH_SIZE, &size))
        return -EAGAIN;
    if (size > IPC_FRAME_MAX - LENGTH_SIZE)
        return malformed(err);
    if (!bytes_take(&rest, size, &frame))
        return -EAGAIN;
    *reply = (struct ipc_reply){0};
    while (wire_next(&frame, &field)) {
        if (field.number == FRAME_REQUEST) {
            reply->request = field.value;
        } else if (field.number == FRAME_CALL_REPLY) {
            is_reply = read_call_reply(field.bytes, reply);
        } else if (field.number == FRAME_BIND_REPLY || field.number == FRAME_ERROR) {
            is_reply = true;
            reply->success = field.number == FRAME_BIND_REPLY && wire_field_of(field.bytes, REPLY_SUCCESS).value != 0;
            reply->result = field.bytes;
        }
    }
    if (!is_reply || frame.size > 0)
        return malformed(err);
    *cursor = rest;
    return 0;
}

int ipc_read_port(struct bytes result, struct ipc_port *port, struct error *err)
{
    struct wire_field field;

    *port = (struct ipc_port){.service = wire_field_of(result, BOUND_SERVICE).value};
    while (wire_next(&result, &field)) {
        for (size_t i = 0; field.number == BOUND_METHOD && i < IPC_METHOD_COUNT; i++) {
            if (bytes_is(wire_field_of(field.bytes, METHOD_NAME).bytes, METHOD_NAMES[i]))
                port->methods[i] = wire_field_of(field.bytes, METHOD_ID).value;
        }
    }
    for (size_t i = 0; i < IPC_METHOD_COUNT; i++) {
        if (port->methods[i] == 0)
            return error_set(err, -ENOSYS, "traced has no method %s", METHOD_NAMES[i]);
    }
    return 0;
}

static bool is_other_adb_tools(struct bytes session)
{
    const uint64_t uid = wire_field_of(session, SESSION_UID).value;
    const struct bytes state = wire_field_of(session, SESSION_STATE).bytes;

    return (uid == UID_SHELL || uid == UID_ROOT) && !bytes_starts_with(state, "DISABL") &&
           !bytes_starts_with(state, "CLONED") && !trace_config_is_own(wire_field_of(session, SESSION_NAME).bytes);
}

int traced_state_add(struct traced_state *state, struct bytes message, struct error *err)
{
    struct wire_field field;

    while (wire_next(&message, &field)) {
        if (field.number == STATE_SESSIONS)
            state->sessions = field.value;
        if (field.number == STATE_LISTS_SESSIONS)
            state->lists_sessions = field.value != 0;
        if (field.number == STATE_SESSION && is_other_adb_tools(field.bytes))
            state->adb_sessions_identity += wire_field_of(field.bytes, SESSION_ID).value;
        if (field.number != STATE_DATA_SOURCE)
            continue;
        const struct bytes name =
            wire_field_of(wire_field_of(field.bytes, SOURCE_DESCRIPTOR).bytes, DESCRIPTOR_NAME).bytes;
        state->has_timeline |= bytes_is(name, DATA_SOURCE_TIMELINE);
        state->has_buffer_events |= bytes_is(name, DATA_SOURCE_BUFFER_EVENTS);
        state->has_ftrace |= bytes_is(name, DATA_SOURCE_FTRACE);
    }
    return message.size == 0 ? 0 : malformed(err);
}

static bool join_slice(struct packet_joiner *joiner, struct bytes slice, struct packet_sink sink)
{
    struct buffer *packet = &joiner->packet;
    struct wire_field field;
    uint64_t is_last = 0;

    if (wire_take_bytes(&slice, SLICE_DATA, &field.bytes))
        buffer_append(packet, field.bytes.data, field.bytes.size);
    wire_take_number(&slice, SLICE_IS_LAST, &is_last);
    while (wire_next(&slice, &field)) {
        if (field.number == SLICE_DATA)
            buffer_append(packet, field.bytes.data, field.bytes.size);
        else if (field.number == SLICE_IS_LAST)
            is_last = field.value;
    }
    if (is_last) {
        if (packet->overflowed)
            joiner->oversized++;
        else
            sink.take(sink.context, buffer_bytes(packet));
        buffer_clear(packet);
    }
    return slice.size == 0;
}

int packet_joiner_take(struct packet_joiner *joiner, struct bytes read_result, struct packet_sink sink,
                       struct error *err)
{
    struct wire_field field;

    while (wire_next(&read_result, &field)) {
        if (field.number == READ_SLICE && !join_slice(joiner, field.bytes, sink))
            return malformed(err);
    }
    return read_result.size == 0 ? 0 : malformed(err);
}
