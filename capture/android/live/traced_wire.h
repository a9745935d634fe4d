/* The frames of traced's consumer socket, and what travels in them. Pure. */
#pragma once
#include "base/error.h"
#include "base/wire.h"
#include "model/bounds.h"

enum { IPC_FRAME_MAX = 4 + 128 * 1024 };

enum ipc_method { IPC_ENABLE, IPC_DISABLE, IPC_FLUSH, IPC_READ, IPC_FREE, IPC_QUERY, IPC_METHOD_COUNT };

/* The ids that this traced gives its consumer service and methods. */
struct ipc_port {
    uint64_t service;
    uint64_t methods[IPC_METHOD_COUNT];
};

/* Both report a full buffer through `out->overflowed`. */
void ipc_put_bind(struct buffer *out, uint64_t request);
void ipc_put_call(struct buffer *out, uint64_t request, const struct ipc_port *port, enum ipc_method method,
                  struct bytes arguments);

struct ipc_reply {
    uint64_t request;
    bool success;
    bool has_more;
    struct bytes result; /* A call's result, or the whole answer to a bind. */
};

/* Gives -EAGAIN, and consumes nothing, until a whole frame is there; -EBADMSG for anything but a reply. */
MUST_CHECK int ipc_take_reply(struct bytes *cursor, struct ipc_reply *reply, struct error *err);

/* Fails if a method is missing. */
MUST_CHECK int ipc_read_port(struct bytes result, struct ipc_port *port, struct error *err);

/* Zeroed offers nothing. */
struct traced_state {
    bool has_timeline;
    bool has_buffer_events;
    bool has_ftrace;
    uint64_t sessions; /* Android's own among them, and stopped ones. */

    /* From Android 13: a sum over the sessions that other adb tools run or are about to start; 0 for none. */
    bool lists_sessions;
    uint64_t adb_sessions_identity;
};

/* Adds a TracingServiceState, which may come in several parts. */
MUST_CHECK int traced_state_add(struct traced_state *state, struct bytes message, struct error *err);

struct packet_sink {
    void (*take)(void *context, struct bytes packet);
    void *context;
};

/* Joins slices into packets, across results. Start one as `{.packet.limit = TRACE_PACKET_MAX}`. */
struct packet_joiner {
    struct buffer packet;
    uint64_t oversized; /* Packets left out. */
};

MUST_CHECK int packet_joiner_take(struct packet_joiner *joiner, struct bytes read_result, struct packet_sink sink,
                                  struct error *err);
