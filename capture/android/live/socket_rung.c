/* The first rung: a finite session on traced's consumer socket. To renew it or change its plan,
 * the next session starts while the last still runs, and the decoder drops what both recorded. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/live/dump_rungs.h"
#include "capture/android/live/other_tools.h"
#include "capture/android/live/trace_config.h"
#include "capture/android/live/traced_consumer.h"
#include "capture/android/perfetto/perfetto_stream.h"
#include "capture/android/perfetto/trace_packet.h"

/* How often traced is asked who else traces and what it offers: often while that decides about ftrace. */
#define LOOK_OFTEN_NS NS_PER_S
#define LOOK_SELDOM_NS (30 * NS_PER_S)

#define SILENCE_NS (10 * NS_PER_S)
#define FLUSH_MARGIN_NS (20 * NS_PER_MS) /* /proc/uptime is that coarse, and two clocks drift. */
#define UNFLUSHED_DELAY_NS (3 * NS_PER_S)

/* A data source that never answers a flush must not keep the old session running until it expires. */
enum { START_FLUSHES_MAX = 3 };

struct session {
    struct consumer consumer;
    struct trace_plan plan;
    int64_t began_ns; /* No later than the truth. */
    int start_flushes;
    bool has_started;
    enum { TAKES_ALL, TAKES_FRAMES, HAS_FRAMES } last_read; /* See read_last(). */
};

struct tracer {
    struct android_phone *phone;
    struct perfetto_stream *stream;
    struct poller *layers;
    struct session current;
    struct session next;
    uint64_t session_count;

    int64_t read_ns;  /* When the last read ended. */
    int64_t whole_ns; /* Everything traced before this has been read. */
    int64_t read_mono_ns;
    int64_t flushed_ns; /* The same for the kernel's events alone, but later. See fetch(). */
    int64_t looked_ns;
    enum live_profile looked_for;
    int64_t refused_mono_ns; /* When a next session was last refused. */
    int64_t ftrace_since_ns;
    uint64_t seen_events;
    uint32_t refused_events;
};

static bool same_plan(struct trace_plan a, struct trace_plan b)
{
    return a.timeline == b.timeline && a.buffer_events == b.buffer_events && a.deep == b.deep;
}

static int make_plan(struct android_phone *phone, const struct traced_state *state, const struct session *own,
                     struct trace_plan *plan, const char **no_ftrace, struct error *err)
{
    const bool wants_ftrace = !state->has_timeline || phone->live->profile == LIVE_PROFILE_DEEP;
    bool has_company = false;
    const int code = wants_ftrace ? other_tools_look(phone, state, own != NULL,
                                                     own && trace_plan_uses_ftrace(own->plan), &has_company, err)
                                  : 0;

    if (code < 0)
        return code;
    *no_ftrace = has_company          ? "another tool is tracing, and jankd leaves ftrace to it"
                 : !state->has_ftrace ? "traced offers no ftrace, as happens while someone runs atrace"
                                      : NULL;
    *plan =
        (struct trace_plan){.timeline = state->has_timeline,
                            .buffer_events = state->has_buffer_events && phone->settings->games,
                            .deep = phone->live->profile == LIVE_PROFILE_DEEP && !*no_ftrace && !phone->overload.is_on};
    if (!plan->timeline && *no_ftrace)
        return error_set(err, has_company ? -EBUSY : -ENODATA, "no FrameTimeline, and no slices: %s", *no_ftrace);
    return 0;
}

static int choose_plan(struct tracer *tracer, const struct session *own, struct trace_plan *plan, struct error *err)
{
    struct android_phone *phone = tracer->phone;
    struct traced_state state = {0};
    const char *no_ftrace = NULL;
    int code = consumer_query(&tracer->current.consumer, &state, err);

    tracer->looked_ns = phone->now_ns;
    tracer->looked_for = phone->live->profile;
    if (code < 0 || (code = make_plan(phone, &state, own, plan, &no_ftrace, err)) < 0)
        return code;
    const char *not_deep = phone->overload.is_on ? "the host cannot keep up" : no_ftrace;
    phone_note(phone, "deep", phone->live->profile == LIVE_PROFILE_DEEP ? not_deep : NULL);
    return 0;
}

static int connect_traced(struct android_phone *phone, struct consumer *consumer, struct consumer *beside,
                          struct error *err)
{
    if (phone->sdk < SDK_ANDROID_11)
        return error_set(err, -ENOTSUP, "needs Android 11");
    const int code = consumer_open(consumer, &phone->adb, beside, err);
    if (code == -EACCES)
        return error_set(err, code,
                         "the phone refuses traced's socket; if traced is off, `adb shell setprop "
                         "persist.traced.enable 1` starts it for good");
    return code;
}

/* A flush is answered only by data sources that have started. */
static int confirm_start(struct session *session, struct error *err)
{
    const int code = consumer_flush(&session->consumer, &session->has_started, err);

    session->has_started = session->has_started || ++session->start_flushes >= START_FLUSHES_MAX;
    if (code == 0 && session->consumer.has_ended)
        return error_set(err, -ECONNREFUSED, "traced refuses a session: %s", session->consumer.end_reason);
    return code;
}

static int enable(struct tracer *tracer, struct session *session, struct trace_plan plan, struct error *err)
{
    const struct android_settings *settings = tracer->phone->settings;

    session->plan = plan;
    session->began_ns = tracer->phone->now_ns;
    const struct trace_config config = {plan, settings->session_ns, ++tracer->session_count, settings->atrace_apps};
    const int code = consumer_enable(&session->consumer, &config, err);
    return code < 0 ? code : confirm_start(session, err);
}

static void close_session(struct session *session)
{
    consumer_close(&session->consumer);
    *session = (struct session){0};
}

static void announce_plan(struct tracer *tracer)
{
    struct android_phone *phone = tracer->phone;
    const struct trace_plan plan = tracer->current.plan;

    phone->status.rank = plan.timeline ? RANK_TIMELINE : RANK_SLICES;
    phone_set_source(phone, plan.timeline ? SOURCE_FRAMETIMELINE : SOURCE_SLICES);
    phone_set_profile(phone, plan.deep ? LIVE_PROFILE_DEEP : LIVE_PROFILE_LIGHT);
    tracer->ftrace_since_ns = phone->now_ns;
    poller_expect_buffer_events(tracer->layers, plan.buffer_events);
}

static bool must_drop_deep(const struct tracer *tracer)
{
    return tracer->current.plan.deep && tracer->phone->overload.is_on;
}

static void take_packet(void *context, struct bytes encoded)
{
    struct tracer *tracer = context;
    struct session *session = &tracer->current;
    struct packet packet;
    struct wire_field statistics;

    if (session->last_read == TAKES_FRAMES && packet_parse(encoded, &packet) && packet.kind == PACKET_FTRACE)
        session->last_read = HAS_FRAMES;
    if (trace_plan_uses_ftrace(session->plan) && wire_find(encoded, PACKET_FTRACE_STATS, &statistics))
        tracer->refused_events |= trace_plan_refusals(session->plan, statistics.bytes);
    if (session->last_read != HAS_FRAMES)
        perfetto_stream_take(tracer->stream, encoded);
}

static bool has_enough(void *context, size_t part_size)
{
    struct tracer *tracer = context;
    const struct session *session = &tracer->current;

    overload_take_part(&tracer->phone->overload, part_size, clock_mono_ns());
    return session->consumer.has_ended ? session->last_read == HAS_FRAMES : must_drop_deep(tracer);
}

static int read_buffers(struct tracer *tracer, struct error *err)
{
    return consumer_read(&tracer->current.consumer, (struct read_sink){{take_packet, tracer}, has_enough}, err);
}

/* The kernel's buffer is read last, so its first packet shows that all frames and names have come. In an overload the
 * rest stays on the phone, unless the frames themselves are slices. */
static int read_last(struct tracer *tracer, struct error *err)
{
    struct session *session = &tracer->current;
    int code = consumer_stop(&session->consumer, err);

    if (must_drop_deep(tracer) && session->plan.timeline)
        session->last_read = TAKES_FRAMES;
    if (code == 0)
        code = read_buffers(tracer, err);
    return code < 0 || consumer_is_reading(&session->consumer) ? code : consumer_free_session(&session->consumer, err);
}

static void report_ftrace(struct tracer *tracer)
{
    const struct perfetto_status *status = perfetto_stream_status(tracer->stream);
    char names[PHONE_SENTENCE_MAX];
    char text[PHONE_SENTENCE_MAX];

    tracer->seen_events |= status->seen_events;
    if (tracer->refused_events != 0) {
        trace_plan_refused_events(tracer->current.plan, tracer->refused_events, names, sizeof names);
        text_format(text, sizeof text, "the phone lacks or forbids: %s", names);
        phone_note(tracer->phone, "refused_events", text);
    }
    if (tracer->phone->now_ns - tracer->ftrace_since_ns < SILENCE_NS)
        return;
    trace_plan_silent_events(tracer->current.plan, tracer->seen_events, tracer->refused_events, names, sizeof names);
    text_format(text, sizeof text, "granted, but not seen yet: %s", names);
    phone_note(tracer->phone, "silent_events", names[0] ? text : NULL);
}

/* traced stamps each read from Android 12 on; before, the shell has to tell the time. */
static int read_clock(struct tracer *tracer, struct error *err)
{
    const int64_t service_ns = perfetto_stream_status(tracer->stream)->service_ns;

    if (service_ns <= max_i64(tracer->read_ns, tracer->phone->now_ns))
        return phone_read_clock(tracer->phone, err);
    tracer->phone->now_ns = service_ns;
    return 0;
}

/* When a flush began at the earliest, on the phone's clock. Counting from both reads keeps that true whichever of the
 * two clocks runs faster. */
static int64_t flush_start_ns(const struct tracer *tracer, int64_t flush_mono_ns)
{
    return min_i64(tracer->read_ns + (flush_mono_ns - tracer->read_mono_ns),
                   tracer->phone->now_ns - (clock_mono_ns() - flush_mono_ns)) -
           FLUSH_MARGIN_NS;
}

/* One flush and read. The flush began after the last read had ended, so it proves all that came before that. Frames
 * that wait for their kernel events would then alert a read late, so those go by the flush's own start. An overload
 * leaves the read under way, for the session's last fetch to complete. */
static int fetch(struct tracer *tracer, bool is_last, struct error *err)
{
    struct consumer *consumer = &tracer->current.consumer;
    const int64_t flush_mono_ns = clock_mono_ns();
    bool is_whole = false;
    int code = consumer_flush(consumer, &is_whole, err);
    const bool was_cut = consumer->has_ended;

    if (code == 0)
        code = is_last ? read_last(tracer, err) : read_buffers(tracer, err);
    if (code == 0 && !is_last && consumer_is_reading(consumer))
        return 0;
    event_emit_loss(tracer->phone->events, LOSS_OVERSIZED_PACKETS, consumer->joiner.oversized, NULL);
    consumer->joiner.oversized = 0;
    if (code == 0)
        code = read_clock(tracer, err);
    if (code < 0)
        return code;
    overload_end_read(&tracer->phone->overload, clock_mono_ns());
    if (is_known(tracer->read_ns))
        tracer->whole_ns = max_i64(tracer->whole_ns, tracer->read_ns - (is_whole ? 0 : UNFLUSHED_DELAY_NS));
    if (is_known(tracer->read_ns) && is_whole)
        tracer->flushed_ns = flush_start_ns(tracer, flush_mono_ns);
    tracer->read_ns = tracer->phone->now_ns;
    tracer->read_mono_ns = clock_mono_ns();
    if (trace_plan_uses_ftrace(tracer->current.plan))
        report_ftrace(tracer);
    if (was_cut || (!is_last && consumer->has_ended))
        return error_set(err, -ECONNRESET, "traced ended the session: %s", consumer->end_reason);
    return 0;
}

static int release_and_tick(struct tracer *tracer, struct error *err)
{
    const bool waits_for_cpus = trace_plan_uses_ftrace(tracer->current.plan);
    int64_t complete_ns = known_difference(tracer->whole_ns, FRAME_SETTLE_NS);

    perfetto_stream_release(tracer->stream,
                            waits_for_cpus ? max_i64(tracer->whole_ns, tracer->flushed_ns) : TIME_MAX_NS);
    int code = phone_fetch_stages(tracer->phone, err);
    if (code == 0 && (code = poller_audit_trace(tracer->layers, &complete_ns, err)) == 0)
        phone_tick(tracer->phone, tracer->read_ns, complete_ns);
    return code;
}

static int hand_over(struct tracer *tracer, struct error *err)
{
    const bool plan_changes = !same_plan(tracer->current.plan, tracer->next.plan);
    int code = fetch(tracer, true, err);

    if (code < 0)
        return code;
    if (!trace_plan_uses_ftrace(tracer->next.plan))
        perfetto_stream_release(tracer->stream, TIME_MAX_NS); /* No CPU has any more to come. */
    if ((code = release_and_tick(tracer, err)) < 0)
        return code;
    close_session(&tracer->current);
    tracer->current = tracer->next;
    tracer->current.consumer.beside = NULL;
    tracer->next = (struct session){0};
    perfetto_stream_begin_session(tracer->stream);
    if (plan_changes)
        announce_plan(tracer);
    return 0;
}

/* The running session goes on if the next is refused, unless it has to get out of another tool's way. */
static int start_next(struct tracer *tracer, struct trace_plan plan, struct error *err)
{
    struct session *next = &tracer->next;
    const bool is_first_try = !adb_stream_is_open(&next->consumer.stream);
    int code = is_first_try ? connect_traced(tracer->phone, &next->consumer, &tracer->current.consumer, err)
                            : confirm_start(next, err);

    if (code == 0 && is_first_try)
        code = enable(tracer, next, plan, err);
    phone_note(tracer->phone, "renewal", code < 0 ? err->message : NULL);
    if (code == 0)
        return 0;
    close_session(next);
    tracer->refused_mono_ns = clock_mono_ns();
    return tracer->current.plan.deep && !plan.deep ? code : 0;
}

static int look_ahead(struct tracer *tracer, struct error *err)
{
    const struct android_phone *phone = tracer->phone;
    const struct session *current = &tracer->current;
    const bool cares = trace_plan_uses_ftrace(current->plan) || phone->live->profile == LIVE_PROFILE_DEEP;
    const bool is_old = phone->now_ns - current->began_ns >= phone->settings->session_ns / 2;
    struct trace_plan plan;

    if (adb_stream_is_open(&tracer->next.consumer.stream))
        return start_next(tracer, tracer->next.plan, err);
    if (!is_old && phone->live->profile == tracer->looked_for &&
        phone->now_ns - tracer->looked_ns < (cares ? LOOK_OFTEN_NS : LOOK_SELDOM_NS))
        return 0;
    const int code = choose_plan(tracer, current, &plan, err);
    if (code < 0 || (!is_old && same_plan(plan, current->plan)))
        return code;
    if (tracer->refused_mono_ns != 0 && clock_mono_ns() - tracer->refused_mono_ns < phone->settings->retry_ns)
        return 0;
    return start_next(tracer, plan, err);
}

/* At once, even in the middle of a read: until the deep session stops, it goes on adding to what has to be read. */
static int drop_deep(struct tracer *tracer, struct error *err)
{
    struct android_phone *phone = tracer->phone;
    struct trace_plan light = tracer->current.plan;
    int code = 0;

    phone_say_overloaded(phone, phone->live->profile == LIVE_PROFILE_DEEP);
    live_report(phone->live, &phone->status);
    light.deep = false;
    close_session(&tracer->next);
    while (code == 0 && !tracer->next.has_started)
        code = start_next(tracer, light, err);
    return code < 0 ? code : hand_over(tracer, err);
}

static int tracer_step(void *state, struct error *err)
{
    struct tracer *tracer = state;
    int code = tracer->next.has_started ? hand_over(tracer, err) : 0;

    if (code == 0 && !must_drop_deep(tracer))
        code = fetch(tracer, false, err);
    if (code < 0)
        return code;
    if (must_drop_deep(tracer))
        return drop_deep(tracer, err);
    code = release_and_tick(tracer, err);
    return code < 0 || tracer->phone->live->stopping ? code : look_ahead(tracer, err);
}

/* The last tick comes before the session stops, so that it vouches for no untraced time. A next session holds nothing
 * that the current one lacks. */
static int tracer_drain(void *state, struct error *err)
{
    struct tracer *tracer = state;

    close_session(&tracer->next);
    int code = fetch(tracer, false, err);
    if (code == 0)
        code = release_and_tick(tracer, err);
    return code < 0 ? code : fetch(tracer, true, err);
}

static int tracer_check(struct android_phone *phone, struct error *err)
{
    struct consumer consumer = {0};
    struct traced_state state = {0};
    struct trace_plan plan;
    const char *no_ftrace = NULL;
    int code = connect_traced(phone, &consumer, NULL, err);

    if (code == 0)
        code = consumer_query(&consumer, &state, err);
    consumer_close(&consumer);
    return code < 0 ? code : make_plan(phone, &state, NULL, &plan, &no_ftrace, err);
}

static int tracer_start(struct android_phone *phone, void **state, struct error *err)
{
    struct tracer *tracer = calloc(1, sizeof *tracer);
    struct trace_plan plan;

    *state = tracer;
    if (!tracer)
        return error_set(err, -ENOMEM, "out of memory");
    tracer->phone = phone;
    tracer->read_ns = tracer->whole_ns = UNKNOWN;
    overload_begin(&phone->overload, clock_mono_ns());
    int code = connect_traced(phone, &tracer->current.consumer, NULL, err);
    if (code == 0 &&
        (!(tracer->stream = perfetto_stream_new(phone->events)) || !(tracer->layers = poller_new_beside_trace(phone))))
        code = error_set(err, -ENOMEM, "out of memory");
    if (code == 0 && (code = choose_plan(tracer, NULL, &plan, err)) == 0 &&
        (code = enable(tracer, &tracer->current, plan, err)) == 0)
        announce_plan(tracer);
    return code;
}

static void tracer_close(void *state)
{
    static const char *const notes[] = {"deep", "renewal", "refused_events", "silent_events"};
    struct tracer *tracer = state;

    if (!tracer)
        return;
    close_session(&tracer->next);
    close_session(&tracer->current);
    poller_close(tracer->layers);
    if (tracer->stream)
        perfetto_stream_finish(tracer->stream);
    perfetto_stream_free(tracer->stream);
    for (size_t i = 0; i < ARRAY_LENGTH(notes); i++)
        phone_note(tracer->phone, notes[i], NULL);
    free(tracer);
}

const struct rung consumer_socket_rung = {tracer_check, tracer_start, tracer_step,
                                          tracer_drain, tracer_close, .period_percent = 100};
