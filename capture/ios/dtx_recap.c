#include "capture/ios/dtx_recap.h"

#include <stdlib.h>

#include "capture/ios/decode/samples.h"
#include "capture/ios/decode/signposts.h"

static void drop(struct recap *recap, size_t index)
{
    struct recapped *kept = &recap->kept[index];

    recap->bytes -= kept->content.size;
    buffer_done(&kept->content);
    memmove(kept, kept + 1, (--recap->count - index) * sizeof *kept);
}

void recap_done(struct recap *recap)
{
    while (recap->count > 0)
        drop(recap, recap->count - 1);
}

static bool has_room(const struct recap *recap, size_t size)
{
    return recap->count < RECAP_MESSAGES_MAX && recap->bytes + size <= RECAP_SIZE_MAX;
}

/* Takes over `entry.content`. */
static void keep(struct recap *recap, enum chunk_kind kind, struct recapped entry)
{
    for (size_t i = recap->count; i > 0; i--) {
        if (recap->kept[i - 1].key == entry.key && recap->kept[i - 1].channel == entry.channel &&
            recap->kept[i - 1].chunk.kind == kind)
            drop(recap, i - 1);
    }
    for (size_t i = 0; i < recap->count && !has_room(recap, entry.content.size);) {
        if (recap->kept[i].is_lasting)
            i++;
        else
            drop(recap, i);
    }
    if (entry.content.overflowed || !has_room(recap, entry.content.size)) {
        buffer_done(&entry.content);
        return;
    }
    entry.chunk = chunk_now(kind, STREAM_RECAP, buffer_bytes(&entry.content));
    recap->bytes += entry.content.size;
    recap->kept[recap->count++] = entry;
}

static uint64_t key_of(const char *name)
{
    return bytes_hash(bytes_of_text(name));
}

void recap_take_call(struct recap *recap, int32_t channel, const char *selector, struct bytes detail,
                     struct bytes message)
{
    struct recapped entry = {key_of(selector) + bytes_hash(detail), channel, true, .content.limit = RECAP_SIZE_MAX};

    buffer_append(&entry.content, message.data, message.size);
    keep(recap, CHUNK_TO_PHONE, entry);
}

/* 0 for a sample, which says nothing that later ones need. The gauge's counts as a first, from which the next is timed.
 */
static uint64_t key_of_message(const struct dtx_message *message, const struct value *object)
{
    if (message->type == DTX_CALL)
        return bytes_hash(message->arguments); /* The capabilities, and the states of apps. */
    if (!object)
        return 0;
    if (message->address.conversation > 0)
        return foreground_is_list(object) ? key_of("list") : 0;
    if (tap_control(object))
        return tap_is_time_mapping(tap_control(object)) ? key_of("time mapping") : 0;
    return samples_is_gauge(object) || gpu_counters_is_schema(object) ? key_of("first") : 0;
}

void recap_take_message(struct recap *recap, const struct dtx_message *message, const struct value *object)
{
    struct recapped entry = {.key = key_of_message(message, object),
                             .channel = (int32_t)min_i64(llabs(message->address.channel), INT32_MAX),
                             .is_lasting = message->type != DTX_CALL || recap->count <= 1, /* After our greeting. */
                             .content.limit = RECAP_SIZE_MAX};

    if (entry.key == 0)
        return;
    dtx_write(&entry.content, message);
    keep(recap, CHUNK_FROM_PHONE, entry);
}

void recap_take_chunk(struct recap *recap, const struct chunk *chunk)
{
    const bool is_app = chunk->kind == CHUNK_APP;
    struct recapped entry = {is_app ? bytes_hash(chunk->content) : 0, .is_lasting = !is_app, .content.limit = KIB};

    if (!is_app && chunk->kind != CHUNK_DESCRIPTION && chunk->kind != CHUNK_LOOK)
        return;
    buffer_append(&entry.content, chunk->content.data, chunk->content.size);
    keep(recap, chunk->kind, entry);
}

void recap_forget_channel(struct recap *recap, int32_t channel)
{
    for (size_t i = recap->count; i > 0 && channel != 0; i--) {
        if (recap->kept[i - 1].channel == channel)
            drop(recap, i - 1);
    }
}

static void tell_clocks(struct live *live, enum chunk_kind kind, const struct clocks *clocks)
{
    int64_t numbers[1 + PHONE_CLOCK_COUNT] = {clocks->now_ns};

    memcpy(numbers + 1, clocks->offsets_ns, sizeof clocks->offsets_ns);
    live_tap(live, kind, STREAM_RECAP, chunk_numbers(numbers, ARRAY_LENGTH(numbers)));
}

/* A reader that lacks it says so itself, as it would of a phone that sent no tables. */
static void tell_activity(struct live *live, const struct ios_inside *inside)
{
    struct buffer words = {.limit = 2 * ACTIVITY_MEMORY_SIZE};
    struct buffer message = {.limit = words.limit + KIB};

    activity_write_state(inside->activity, &words);
    if (words.size > 0 && !words.overflowed)
        dtx_write(&message, &(struct dtx_message){.address.channel = -inside->activity_channel,
                                                  .type = DTX_DATA,
                                                  .payload = buffer_bytes(&words)});
    if (message.size > 0 && !message.overflowed)
        live_tap(live, CHUNK_FROM_PHONE, STREAM_RECAP, buffer_bytes(&message));
    buffer_done(&words);
    buffer_done(&message);
}

void recap_tell(const struct recap *recap, struct ios_decoder *decoder, struct live *live)
{
    if (!live->wants_recap)
        return;
    const struct ios_inside inside = ios_decoder_inside(decoder);
    if (inside.is_mid_message)
        return;
    live->wants_recap = false;
    tell_clocks(live, CHUNK_RECAP, inside.clocks);
    for (size_t i = 0; i < recap->count; i++)
        live_tap_chunk(live, &recap->kept[i].chunk);
    tell_activity(live, &inside);
    live_tap(live, CHUNK_SAMPLED, STREAM_RECAP, samples_write_rows(inside.samples, (int64_t[SAMPLED_NUMBERS_MAX]){0}));
    tell_clocks(live, CHUNK_RECAP_END, inside.clocks);
}

void recap_play(struct ios_decoder *decoder, const struct chunk *chunk)
{
    struct clocks *clocks = ios_decoder_inside(decoder).clocks;

    if (chunk->kind != CHUNK_RECAP && chunk->kind != CHUNK_RECAP_END) {
        ios_decoder_take(decoder, chunk);
        return;
    }
    clocks_advance(clocks, chunk_time(chunk, 0));
    for (size_t i = 0; i < PHONE_CLOCK_COUNT; i++) {
        const int64_t offset_ns = chunk_number(chunk, 1 + i);
        const bool is_sound = is_known(clocks->now_ns) && offset_ns >= -TIME_MAX_NS && offset_ns <= TIME_MAX_NS;

        clocks->offsets_ns[i] = is_sound ? offset_ns : UNKNOWN;
    }
}
