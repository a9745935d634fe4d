#include "capture/android/live/dump_replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include "capture/android/dumpsys/context_text.h"
#include "capture/android/live/phone_context.h"

enum { SHELLS_MAX = 16, LOOK_AHEAD_POLLS = 300 };

#define LOOK_AHEAD_NS (11 * NS_PER_S)

struct open_shell {
    uint16_t stream; /* 0 for none. */
    size_t line_size;
    uint8_t line[SCRIPT_MAX];
    struct buffer unread;
    struct shell_result result;
};

struct answer {
    uint64_t command; /* Its hash. */
    bool is_dump;     /* Of one app or layer. Given again at the next poll, it would pass for a still screen. */
    uint64_t serial;  /* 0 while the place is free. */
    struct buffer text;
};

struct dump_replay {
    struct android_phone phone; /* First, so that `phone.adb` leads back here. */
    struct live live;
    struct android_settings settings;
    struct event_sink sink;
    int64_t start_ns;

    const struct rung *rung; /* NULL while none runs. */
    void *state;
    bool is_starting;
    bool is_muted;

    int64_t looked_from_ns;
    size_t looked_polls;
    bool is_looking_ahead;

    struct open_shell shells[SHELLS_MAX];
    uint64_t last_serial;
    struct answer answers[REPLAYED_ANSWERS_MAX];
};

bool source_is_polled(enum frame_source source)
{
    return source == SOURCE_FRAMESTATS || source == SOURCE_LATENCY;
}

void dump_replay_note(const struct android_phone *phone, enum poller_deed deed)
{
    int64_t numbers[POLLER_NUMBERS] = {deed,       phone->now_ns,          phone->source,
                                       phone->sdk, phone->settings->games, phone->counted_ns};

    if (source_is_polled(phone->source))
        live_tap(phone->live, CHUNK_POLLER, 0, chunk_numbers(numbers, ARRAY_LENGTH(numbers)));
}

/* That of `command`, or else the place that has waited longest. */
static struct answer *find_answer(struct dump_replay *replay, uint64_t command)
{
    struct answer *oldest = replay->answers;

    for (struct answer *answer = replay->answers; answer < replay->answers + REPLAYED_ANSWERS_MAX; answer++) {
        if (answer->serial != 0 && answer->command == command)
            return answer;
        oldest = answer->serial < oldest->serial ? answer : oldest;
    }
    return oldest;
}

static void forget_answer(struct answer *answer)
{
    buffer_done(&answer->text);
    *answer = (struct answer){.text.limit = SHELL_TEXT_MAX};
}

static void keep_answer(struct dump_replay *replay, struct bytes command, struct bytes text)
{
    const uint64_t hash = bytes_hash(command);
    const bool is_dump = bytes_contains(command, "'");
    struct answer *answer = find_answer(replay, hash);

    if (replay->is_looking_ahead && (is_dump || answer->serial != 0))
        return;
    forget_answer(answer);
    answer->command = hash;
    answer->is_dump = is_dump;
    answer->serial = ++replay->last_serial;
    buffer_append(&answer->text, text.data, text.size);
}

static void recall(const struct adb_phone *adb, struct bytes command, struct buffer *out)
{
    struct dump_replay *replay = (struct dump_replay *)((char *)adb - offsetof(struct android_phone, adb));
    const uint64_t hash = bytes_hash(command);
    const struct answer *answer = find_answer(replay, hash);

    if (replay->is_starting && bytes_is(command, UPTIME_COMMAND))
        buffer_printf(out, "%" PRId64 ".00 0.00\n", replay->phone.now_ns / NS_PER_S);
    else if (answer->command == hash)
        buffer_append(out, answer->text.data, answer->text.size);
}

static void forget_shell(struct open_shell *shell)
{
    buffer_done(&shell->unread);
    buffer_done(&shell->result.out);
    *shell = (struct open_shell){.unread.limit = 2 * RECORDING_CHUNK_MAX, .result.out.limit = SHELL_TEXT_MAX};
}

static void take_answers(struct dump_replay *replay, const struct open_shell *shell)
{
    struct bytes commands[SCRIPT_COMMANDS_MAX];
    struct bytes line = bytes_of(shell->line, shell->line_size);
    struct script_output output;
    size_t count = 0;

    while (count < SCRIPT_COMMANDS_MAX && script_take_command(&line, &commands[count]))
        count++;
    if (!script_split(buffer_bytes(&shell->result.out), count, &output))
        return;
    for (size_t i = 0; i < count; i++)
        keep_answer(replay, commands[i], output.of[i]);
}

static void take_shell_chunk(struct dump_replay *replay, const struct chunk *chunk)
{
    const uint16_t wanted = chunk->kind == CHUNK_OPENED ? 0 : chunk->stream;
    struct open_shell *shell = replay->shells;
    struct bytes content = chunk->content;
    struct error ignored;

    while (shell < replay->shells + SHELLS_MAX && shell->stream != wanted)
        shell++;
    if (shell == replay->shells + SHELLS_MAX || chunk->stream == 0)
        return;
    if (chunk->kind == CHUNK_OPENED && bytes_take_prefix(&content, SHELL_SERVICE) && content.size <= SCRIPT_MAX) {
        forget_shell(shell);
        shell->stream = chunk->stream;
        shell->line_size = content.size;
        memcpy(shell->line, content.data, content.size);
    } else if (chunk->kind == CHUNK_FROM_PHONE) {
        buffer_append(&shell->unread, content.data, content.size);
        content = buffer_bytes(&shell->unread);
        const int code = shell_result_take(&shell->result, &content, &ignored);
        buffer_drop_front(&shell->unread, shell->unread.size - content.size);
        if (shell->result.has_exited)
            take_answers(replay, shell);
        if (code < 0 || shell->result.has_exited)
            forget_shell(shell);
    } else if (chunk->kind == CHUNK_CLOSED) {
        forget_shell(shell);
    }
}

static void forget_shells(struct dump_replay *replay)
{
    for (size_t i = 0; i < SHELLS_MAX; i++)
        forget_shell(&replay->shells[i]);
}

bool dump_replay_look_ahead(struct dump_replay *replay, const struct chunk *chunk)
{
    const int64_t time_ns = chunk->kind == CHUNK_POLLER ? chunk_time(chunk, POLLER_TIME) : UNKNOWN;

    replay->is_looking_ahead = true;
    take_shell_chunk(replay, chunk);
    if (!is_known(replay->looked_from_ns))
        replay->looked_from_ns = time_ns;
    replay->looked_polls += is_known(time_ns);
    return known_difference(time_ns, replay->looked_from_ns) < LOOK_AHEAD_NS && replay->looked_polls < LOOK_AHEAD_POLLS;
}

static void end_rung(struct dump_replay *replay)
{
    if (replay->rung)
        replay->rung->close(replay->state);
    replay->rung = NULL;
    replay->state = NULL;
}

static void start_rung(struct dump_replay *replay, int64_t source, int64_t time_ns)
{
    struct error ignored;

    end_rung(replay);
    replay->rung = source == SOURCE_FRAMESTATS ? &framestats_rung : &latency_rung;
    replay->phone.now_ns = time_ns;
    replay->is_starting = true;
    if (replay->rung->start(&replay->phone, &replay->state, &ignored) < 0)
        end_rung(replay);
    replay->is_starting = false;
}

/* A poll that cannot be repeated is a gap. */
static void poll_again(struct dump_replay *replay, int64_t time_ns)
{
    struct android_phone *phone = &replay->phone;
    const uint64_t displays = bytes_hash(bytes_of_text(DISPLAYS_COMMAND));
    const struct answer *panel = find_answer(replay, displays);
    struct error ignored;

    if (panel->command == displays)
        phone->panel_refresh_ns = parse_panel_refresh_ns(buffer_bytes(&panel->text));
    if (replay->rung && context_read_foreground(phone, &ignored) == 0)
        replay->rung->step(replay->state, &ignored);
    if (phone->tick_ns < time_ns)
        event_emit_gap(replay->sink, LOSS_RECORDING_DAMAGED, UNKNOWN, time_ns);
    for (struct answer *answer = replay->answers; answer < replay->answers + REPLAYED_ANSWERS_MAX; answer++) {
        if (answer->is_dump)
            forget_answer(answer);
    }
}

static void take_deed(struct dump_replay *replay, const struct chunk *chunk)
{
    const int64_t deed = chunk_number(chunk, POLLER_DEED);
    const int64_t time_ns = chunk_time(chunk, POLLER_TIME);
    const bool is_first = !is_known(replay->phone.now_ns) && is_known(replay->start_ns);

    if (!is_known(time_ns))
        return;
    replay->phone.sdk = chunk_number(chunk, POLLER_SDK);
    replay->phone.counted_ns = chunk_time(chunk, POLLER_COUNTED);
    replay->settings.games = chunk_number(chunk, POLLER_GAMES) != 0;
    if (deed == POLLER_STARTED || (deed == POLLER_POLLED && !replay->rung))
        start_rung(replay, chunk_number(chunk, POLLER_SOURCE),
                   deed == POLLER_POLLED && is_first ? min_i64(replay->start_ns, time_ns) : time_ns);
    if (deed == POLLER_POLLED)
        poll_again(replay, time_ns);
    else if (deed == POLLER_ENDED)
        end_rung(replay);
}

void dump_replay_take(struct dump_replay *replay, const struct chunk *chunk)
{
    if (replay->is_looking_ahead)
        forget_shells(replay);
    replay->is_looking_ahead = false;
    if (chunk->kind == CHUNK_POLLER)
        take_deed(replay, chunk);
    else
        take_shell_chunk(replay, chunk);
}

static void pass_event(void *context, const struct event *event)
{
    const struct dump_replay *replay = context;

    if (!replay->is_muted)
        event_emit(replay->sink, event);
}

struct dump_replay *dump_replay_new(struct event_sink sink, int64_t start_ns)
{
    struct dump_replay *replay = calloc(1, sizeof *replay);
    struct error ignored;

    if (!replay)
        return NULL;
    settings_init(&android_setting_table, &replay->settings);
    replay->live = (struct live){.settings = &replay->settings, .events = {pass_event, replay}};
    replay->sink = sink;
    replay->start_ns = start_ns;
    replay->looked_from_ns = UNKNOWN;
    if (android_phone_init(&replay->phone, &replay->live, &ignored) < 0) {
        free(replay);
        return NULL;
    }
    replay->phone.adb.recall = recall;
    return replay;
}

void dump_replay_free(struct dump_replay *replay)
{
    if (!replay)
        return;
    replay->is_muted = true;
    end_rung(replay);
    android_phone_done(&replay->phone);
    forget_shells(replay);
    for (size_t i = 0; i < REPLAYED_ANSWERS_MAX; i++)
        forget_answer(&replay->answers[i]);
    free(replay);
}
