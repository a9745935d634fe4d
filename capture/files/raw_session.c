#include "capture/files/raw_session.h"

#include <errno.h>
#include <stdlib.h>

#include "base/spool.h"
#include "capture/android/live/dump_replay.h"
#include "capture/android/perfetto/perfetto_file.h"
#include "capture/chunk_reader.h"
#include "capture/ios/dtx_recap.h"

enum { RESUME_START, RESUME_FROM, RESUME_TO };

struct playback {
    struct event_sink sink;
    struct chunk_reader reader;
    struct spool trace;
    bool is_iphone;
    bool has_polls;
    int code;
    struct error *err;

    /* Decoding begins where a segment does. What it gives up to the tick that was asked for is not passed on. */
    int64_t from_ns;
    int64_t to_ns;
    enum { BEFORE, WITHIN, AFTER } place;

    struct ios_decoder *decoder; /* NULL until the next recap. */
    bool is_in_recap;
    bool has_ticked;

    struct dump_replay *replay;
    enum frame_source source; /* As the trace says. */
    int64_t polled_complete_ns;
    bool is_noted[LOSS_COUNT]; /* In the trace, since its last tick. */
};

static bool next_chunk(struct playback *playback, struct chunk *chunk)
{
    const int code = playback->code < 0 ? 0 : chunk_reader_next(&playback->reader, chunk, playback->err);

    if (code < 0)
        playback->code = code;
    return code > 0;
}

static void run_out_of_memory(struct playback *playback)
{
    playback->code = error_set(playback->err, -ENOMEM, "out of memory");
}

static void resume(struct playback *playback, const struct chunk *chunk)
{
    playback->from_ns = chunk_time(chunk, RESUME_FROM);
    playback->to_ns = chunk_time(chunk, RESUME_TO);
    playback->place = is_known(playback->from_ns) ? BEFORE : WITHIN;
}

static void pass_tick(struct playback *playback, int64_t time_ns)
{
    if (playback->place == BEFORE && time_ns >= playback->from_ns)
        playback->place = WITHIN;
    else if (playback->place == WITHIN && is_known(playback->to_ns) && time_ns >= playback->to_ns)
        playback->place = AFTER;
}

static void take_decoded(void *context, const struct event *event)
{
    struct playback *playback = context;
    const bool stays_in_force = event->type == EVENT_SOURCE || event->type == EVENT_FACT;

    if (playback->place != AFTER && (stays_in_force || (playback->place == WITHIN && !playback->is_in_recap))) {
        event_emit(playback->sink, event);
        playback->has_ticked |= event->type == EVENT_TICK;
    }
    if (event->type == EVENT_TICK && !playback->is_in_recap)
        pass_tick(playback, event->time_ns);
}

static void drop_decoder(struct playback *playback)
{
    ios_decoder_free(playback->decoder);
    playback->decoder = NULL;
    playback->is_in_recap = false;
}

static void begin_recap(struct playback *playback, const struct chunk *chunk)
{
    if (playback->has_ticked)
        event_emit_gap(playback->sink, LOSS_RECORDING_GAPS, UNKNOWN, chunk_time(chunk, 0));
    playback->decoder = ios_decoder_new((struct event_sink){take_decoded, playback}, (struct ios_observer){0});
    playback->is_in_recap = playback->decoder != NULL;
    if (!playback->decoder)
        run_out_of_memory(playback);
}

static void play_iphone(struct playback *playback)
{
    for (struct chunk chunk; next_chunk(playback, &chunk);) {
        if (chunk.kind == CHUNK_RESUME) {
            drop_decoder(playback);
            resume(playback, &chunk);
        } else if (chunk.kind == CHUNK_RECAP && !playback->decoder) {
            begin_recap(playback, &chunk);
        }
        if (chunk.stream == STREAM_RECAP && playback->is_in_recap) {
            recap_play(playback->decoder, &chunk);
            playback->is_in_recap = chunk.kind != CHUNK_RECAP_END;
        } else if (chunk.stream == STREAM_INSTRUMENTS && playback->decoder && chunk.kind == CHUNK_CLOSED) {
            ios_decoder_finish(playback->decoder);
            drop_decoder(playback);
        } else if (chunk.stream == STREAM_INSTRUMENTS && playback->decoder) {
            ios_decoder_take(playback->decoder, &chunk);
        }
    }
    drop_decoder(playback);
}

/* A run's bounds, and what the rack knew of the phone. */
static void take_preface(void *context, const struct event *event)
{
    const struct playback *playback = context;

    if (event->type == EVENT_MARK || (event->type == EVENT_FACT && !is_known(event->time_ns)))
        event_emit(playback->sink, event);
}

/* LOSS_NONE for any other event. */
static enum loss loss_of(const struct event *event)
{
    return event->type == EVENT_GAP ? event->gap.reason : event->type == EVENT_LOSS ? event->loss.kind : LOSS_NONE;
}

static void take_polled(void *context, const struct event *event)
{
    struct playback *playback = context;
    const enum loss loss = loss_of(event);

    if (event->type == EVENT_TICK) {
        playback->polled_complete_ns = event->tick.complete_ns;
        pass_tick(playback, event->time_ns);
    } else if (playback->place == WITHIN && (event->type == EVENT_FRAME || (loss && !playback->is_noted[loss]))) {
        event_emit(playback->sink, event);
    }
}

static void resume_polls(struct playback *playback, const struct chunk *start)
{
    const uint64_t offset = playback->reader.offset;

    resume(playback, start);
    dump_replay_free(playback->replay);
    playback->replay = dump_replay_new((struct event_sink){take_polled, playback}, chunk_time(start, RESUME_START));
    if (!playback->replay)
        run_out_of_memory(playback);
    for (struct chunk chunk; next_chunk(playback, &chunk) && chunk.kind != CHUNK_RESUME;) {
        if (!dump_replay_look_ahead(playback->replay, &chunk))
            break;
    }
    playback->reader.offset = offset;
}

/* Repeats what the poller did before the trace's tick at `time_ns`. */
static void poll_until(struct playback *playback, int64_t time_ns)
{
    struct chunk chunk;

    for (uint64_t offset = playback->reader.offset; next_chunk(playback, &chunk); offset = playback->reader.offset) {
        const int64_t deed_ns = chunk.kind == CHUNK_POLLER ? chunk_time(&chunk, POLLER_TIME) : UNKNOWN;

        if (deed_ns > time_ns) {
            playback->reader.offset = offset;
            return;
        }
        if (playback->place == BEFORE && deed_ns > playback->from_ns) /* That tick may have been a trace's. */
            playback->place = WITHIN;
        if (chunk.kind == CHUNK_RESUME)
            resume_polls(playback, &chunk);
        else if (playback->replay)
            dump_replay_take(playback->replay, &chunk);
        if (deed_ns == time_ns && chunk_number(&chunk, POLLER_DEED) == POLLER_POLLED)
            return;
    }
}

/* What the poller says again if it is still so. Any other loss stands as it was noted. */
static bool is_polled_again(const struct event *event)
{
    const enum loss loss = loss_of(event);

    return (event->type == EVENT_FRAME && source_is_polled(event->frame.source)) || loss == LOSS_POLL_GAPS ||
           loss == LOSS_BLIND_POLLS || loss == LOSS_VANISHED_LAYERS || loss == LOSS_LATE_FIRST_POLLS;
}

static void take_traced(void *context, const struct event *event)
{
    struct playback *playback = context;
    struct event passed = *event;

    if (event->type == EVENT_SOURCE)
        playback->source = event->source;
    const bool is_polled = source_is_polled(playback->source);
    if (is_polled && is_polled_again(event))
        return;
    playback->is_noted[loss_of(event)] = true;
    if (event->type == EVENT_TICK) {
        playback->polled_complete_ns = UNKNOWN;
        poll_until(playback, event->time_ns);
        memset(playback->is_noted, 0, sizeof playback->is_noted);
        if (is_polled)
            passed.tick.complete_ns = min_i64(playback->polled_complete_ns, event->tick.complete_ns);
    }
    event_emit(playback->sink, &passed);
}

/* Takes the trace out, and finds what kind of phone it was. */
static void survey(struct playback *playback)
{
    const uint64_t offset = playback->reader.offset;

    for (struct chunk chunk; next_chunk(playback, &chunk);) {
        playback->is_iphone |= chunk.kind == CHUNK_RECAP;
        playback->has_polls |= chunk.kind == CHUNK_POLLER;
        if (chunk.kind == CHUNK_TRACE)
            playback->code = spool_append(&playback->trace, chunk.content, playback->err);
    }
    chunk_reader_report(&playback->reader, playback->sink);
    playback->reader.offset = offset;
}

static void play(struct playback *playback, const struct read_options *options)
{
    const struct input trace = {playback->trace.fd, playback->trace.size};
    const struct event_sink sink = playback->is_iphone   ? (struct event_sink){take_preface, playback}
                                   : playback->has_polls ? (struct event_sink){take_traced, playback}
                                                         : playback->sink;
    const int code = trace.size > 0 ? perfetto_format.read(&trace, options, sink, playback->err) : 0;

    if (code < 0)
        playback->code = code;
    if (playback->is_iphone)
        play_iphone(playback);
    else if (playback->has_polls)
        poll_until(playback, TIME_MAX_NS);
}

static int read_session(const struct input *input, const struct read_options *options, struct event_sink sink,
                        struct error *err)
{
    struct playback *playback = calloc(1, sizeof *playback);

    if (!playback)
        return error_set(err, -ENOMEM, "out of memory");
    playback->sink = sink;
    playback->err = err;
    playback->code = chunk_reader_open(&playback->reader, input, err);
    survey(playback);
    if (playback->code == 0)
        play(playback, options);
    const int code = playback->code;
    dump_replay_free(playback->replay);
    spool_done(&playback->trace);
    free(playback);
    return code;
}

static bool recognises(struct bytes head)
{
    return bytes_starts_with(head, RAW_FILE_MAGIC);
}

const struct file_format raw_session_format = {.kind = "raw_session",
                                               .recognises = recognises,
                                               .read = read_session,
                                               .no_frames_advice = "the phone's answers show none"};
