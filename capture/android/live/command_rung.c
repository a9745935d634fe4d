/* The second rung: short runs of the `perfetto` command, each of which starts before the last ends. A run gives its
 * trace only at its end, so frames and ticks come in batches. It never uses ftrace. */
#include <errno.h>
#include <stdlib.h>

#include "capture/android/live/dump_rungs.h"
#include "capture/android/live/trace_config.h"
#include "capture/android/live/traced_wire.h"
#include "capture/android/perfetto/perfetto_stream.h"

#define STRIDE_NS (2 * NS_PER_S)
#define RUN_NS (3500 * NS_PER_MS)

/* traced allows five sessions to all adb tools together. */
enum { RUNS_MAX = 2 };
enum { TRACE_PACKET = 1, PACKET_TIMESTAMP = 8, PACKET_SERVICE_EVENT = 69, SERVICE_STARTED = 2, SERVICE_DISABLED = 5 };

struct run {
    struct shell shell;
    int64_t launched_ns;
    int64_t started_ns; /* From the trace; UNKNOWN until it has told. */
    int64_t ended_ns;
};

struct relay {
    struct android_phone *phone;
    struct perfetto_stream *stream;
    struct poller *layers;
    struct trace_plan plan;
    struct run runs[RUNS_MAX]; /* Oldest first. */
    size_t run_count;
    uint64_t launches;
    int64_t covered_ns; /* The end of the last finished run. */
};

static int command_failure(const struct shell_result *result, struct error *err)
{
    return error_set(err, -EIO, "perfetto ended with status %d%s%s", result->status, result->complaint[0] ? ": " : "",
                     result->complaint);
}

static int query(struct android_phone *phone, struct traced_state *state, struct error *err)
{
    struct script script = {0};
    struct script_output output;
    const size_t answer = script_add(&script, "perfetto --query-raw");

    *state = (struct traced_state){0};
    if (phone->sdk < SDK_ANDROID_12)
        return error_set(err, -ENOTSUP, "needs Android 12");
    int code = phone_run(phone, &script, &output, err);
    if (code == 0)
        code = phone->shell.result.status != 0 ? command_failure(&phone->shell.result, err)
                                               : traced_state_add(state, output.of[answer], err);
    return code == 0 && !state->has_timeline ? error_set(err, -ENODATA, "traced offers no FrameTimeline") : code;
}

static int launch(struct relay *relay, struct error *err)
{
    const struct android_phone *phone = relay->phone;
    const struct trace_config config = {relay->plan, RUN_NS, ++relay->launches, ""};
    struct run *run = &relay->runs[relay->run_count++];
    struct buffer encoded = {.limit = TRACE_CONFIG_MAX};
    struct script script = {0};

    *run = (struct run){.launched_ns = phone->now_ns, .started_ns = UNKNOWN, .ended_ns = UNKNOWN};
    script_add(&script, "perfetto -c - -o -");
    trace_config_put(&encoded, &config);
    int code = encoded.overflowed ? error_set(err, -ENOMEM, "out of memory")
                                  : shell_start(&run->shell, &phone->adb, &script, TRACE_PACKET_MAX, err);
    if (code == 0)
        code = shell_feed(&run->shell, buffer_bytes(&encoded), err);
    buffer_done(&encoded);
    return code;
}

static void note_span(struct run *run, struct bytes packet)
{
    struct wire_field event;
    struct wire_field time;
    struct wire_field flag;

    if (!wire_find(packet, PACKET_SERVICE_EVENT, &event) || !wire_find(packet, PACKET_TIMESTAMP, &time) ||
        time.value > TIME_MAX_NS)
        return;
    if (wire_find(event.bytes, SERVICE_STARTED, &flag))
        run->started_ns = (int64_t)time.value;
    if (wire_find(event.bytes, SERVICE_DISABLED, &flag))
        run->ended_ns = (int64_t)time.value;
}

/* Only the oldest run is read, so that two traces never mix in the decoder. */
static int read_oldest(struct relay *relay, struct error *err)
{
    struct run *run = &relay->runs[0];
    struct buffer *trace = &run->shell.result.out;
    int code = 0;

    do {
        code = shell_pump(&run->shell, err);
        struct bytes rest = buffer_bytes(trace);
        struct wire_field field;
        while (wire_next(&rest, &field)) {
            if (field.number == TRACE_PACKET) {
                note_span(run, field.bytes);
                perfetto_stream_take(relay->stream, field.bytes);
            }
        }
        buffer_drop_front(trace, trace->size - rest.size);
    } while (code == 0 && !run->shell.result.has_exited);
    if (code == -EAGAIN && relay->phone->now_ns - run->launched_ns > ADB_PATIENCE_NS)
        return error_set(err, -ETIMEDOUT, "perfetto does not end");
    return code;
}

/* Runs that others cut short, or that started late, leave a hole between their own time stamps. */
static int retire_oldest(struct relay *relay, struct error *err)
{
    struct run *run = &relay->runs[0];

    if (run->shell.result.status != 0)
        return command_failure(&run->shell.result, err);
    if (run->shell.result.out.size > 0 || !is_known(run->started_ns) || !is_known(run->ended_ns))
        return error_set(err, -EBADMSG, "perfetto's output is not a whole trace");
    if (is_known(relay->covered_ns) && run->started_ns > relay->covered_ns)
        event_emit_gap(relay->phone->events, LOSS_SESSION_GAPS, relay->covered_ns, run->started_ns);
    relay->covered_ns = max_i64(relay->covered_ns, run->ended_ns);
    perfetto_stream_release(relay->stream, TIME_MAX_NS);
    perfetto_stream_begin_session(relay->stream);
    shell_close(&run->shell);
    memmove(&relay->runs[0], &relay->runs[1], --relay->run_count * sizeof *run);
    return 0;
}

static int collect(struct relay *relay, struct error *err)
{
    int code = 0;

    while (code == 0 && relay->run_count > 0 && (code = read_oldest(relay, err)) == 0)
        code = retire_oldest(relay, err);
    int64_t complete_ns = known_difference(relay->covered_ns, FRAME_SETTLE_NS);
    struct error why;
    int polls = phone_fetch_stages(relay->phone, &why);
    if (polls < 0 || (polls = poller_audit_trace(relay->layers, &complete_ns, &why)) < 0) {
        *err = why;
        return polls;
    }
    if (is_known(relay->covered_ns))
        phone_tick(relay->phone, relay->covered_ns, complete_ns);
    return code == -EAGAIN ? 0 : code;
}

static int relay_step(void *state, struct error *err)
{
    struct relay *relay = state;
    int code = phone_read_clock(relay->phone, err);

    if (code == 0)
        code = collect(relay, err);
    if (code < 0 || relay->run_count == RUNS_MAX)
        return code;
    if (relay->run_count > 0 && relay->phone->now_ns - relay->runs[relay->run_count - 1].launched_ns < STRIDE_NS)
        return 0;
    return launch(relay, err);
}

/* The command cannot be made to hand over early, so what its runs hold is lost. */
static int relay_drain(void *state, struct error *err)
{
    struct relay *relay = state;
    struct android_phone *phone = relay->phone;
    const int code = collect(relay, err);

    if (code == 0 && phone->live->stopping && relay->run_count > 0)
        event_emit_gap(phone->events, LOSS_SESSION_GAPS, relay->covered_ns, max_i64(relay->covered_ns, phone->now_ns));
    return code;
}

static int relay_check(struct android_phone *phone, struct error *err)
{
    struct traced_state offered;

    return query(phone, &offered, err);
}

static int relay_start(struct android_phone *phone, void **state, struct error *err)
{
    struct traced_state offered;
    const int code = query(phone, &offered, err);

    if (code < 0)
        return code;
    struct relay *relay = calloc(1, sizeof *relay);
    *state = relay;
    if (!relay)
        return error_set(err, -ENOMEM, "out of memory");
    relay->phone = phone;
    relay->covered_ns = is_known(phone->tick_ns) ? phone->now_ns : UNKNOWN;
    relay->plan =
        (struct trace_plan){.timeline = true, .buffer_events = offered.has_buffer_events && phone->settings->games};
    relay->stream = perfetto_stream_new(phone->events);
    relay->layers = poller_new_beside_trace(phone);
    if (!relay->stream || !relay->layers)
        return error_set(err, -ENOMEM, "out of memory");
    phone->status.rank = RANK_PERFETTO;
    phone_set_source(phone, SOURCE_FRAMETIMELINE);
    phone_set_profile(phone, LIVE_PROFILE_LIGHT);
    poller_expect_buffer_events(relay->layers, relay->plan.buffer_events);
    return 0;
}

static void relay_close(void *state)
{
    struct relay *relay = state;

    if (!relay)
        return;
    for (size_t i = 0; i < relay->run_count; i++)
        shell_close(&relay->runs[i].shell);
    poller_close(relay->layers);
    if (relay->stream)
        perfetto_stream_finish(relay->stream);
    perfetto_stream_free(relay->stream);
    free(relay);
}

const struct rung perfetto_rung = {relay_check, relay_start, relay_step,
                                   relay_drain, relay_close, .period_percent = 50};
