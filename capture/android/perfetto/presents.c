#include "capture/android/perfetto/presents.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/wire.h"
#include "capture/android/buffer_stages.h"
#include "capture/android/perfetto/recent_frames.h"

enum { BUFFER_EVENT = 1, FRAME_NUMBER = 1, TYPE = 2, LAYER_NAME = 3, DURATION = 4 };
enum { TYPE_QUEUE = 2, TYPE_ACQUIRE_FENCE = 4, TYPE_LATCH = 5, TYPE_PRESENT_FENCE = 8 };

/* The least recently used layer makes room; it has nothing waiting, so nothing is lost. */
enum { LAYERS_MAX = 64, HELD_MAX = 16, LAYER_BYTES_MAX = 512 };
#define HOLD_NS (500 * NS_PER_MS)

struct present {
    int64_t time_ns;
    uint32_t number;
};

/* Of a layer whose buffers' stages are told. */
struct game {
    struct buffer_stages stages;
    struct buffer_on_way {
        uint32_t number;
        struct buffer_times times;
    } on_way[2 * HELD_MAX]; /* By number, in a circle. */
};

struct layer {
    struct present last;
    bool follows_gap;
    size_t held_count;
    struct present held[HELD_MAX + 1];
    uint64_t key;
    size_t name_size;
    uint8_t name[LAYER_BYTES_MAX];
};

struct present_decoder {
    struct event_sink sink;
    struct table *layers;
    struct table *games;
    struct recent_frames recent;
    int64_t counted_ns; /* Presents up to here are not this trace's to count. */
};

enum buffer_event_use buffer_event_use_of(struct bytes graphics_frame_event)
{
    struct bytes event = wire_field_of(graphics_frame_event, BUFFER_EVENT).bytes;
    struct bytes rest = event;
    struct bytes layer;
    uint64_t type = 0;

    if (!wire_take_number(&rest, FRAME_NUMBER, &type) || !wire_take_number(&rest, TYPE, &type) ||
        !wire_take_bytes(&rest, LAYER_NAME, &layer)) {
        type = wire_field_of(event, TYPE).value;
        layer = wire_field_of(event, LAYER_NAME).bytes;
    }
    if (type == TYPE_PRESENT_FENCE)
        return BUFFER_EVENT_DECODED;
    if (!bytes_contains(layer, "SurfaceView") && !bytes_contains(layer, "NativeActivity"))
        return BUFFER_EVENT_DROPPED;
    return type == TYPE_QUEUE || type == TYPE_ACQUIRE_FENCE || type == TYPE_LATCH ? BUFFER_EVENT_DECODED
                                                                                  : BUFFER_EVENT_RECORDED;
}

struct present_decoder *present_decoder_new(struct event_sink sink)
{
    struct present_decoder *decoder = calloc(1, sizeof *decoder);

    if (!decoder)
        return NULL;
    decoder->sink = sink;
    decoder->counted_ns = UNKNOWN;
    decoder->layers = table_new(LAYERS_MAX, sizeof(struct layer));
    decoder->games = table_new(LAYERS_MAX, sizeof(struct game));
    if (decoder->layers && decoder->games)
        return decoder;
    present_decoder_free(decoder);
    return NULL;
}

void present_decoder_free(struct present_decoder *decoder)
{
    if (!decoder)
        return;
    table_free(decoder->layers);
    table_free(decoder->games);
    recent_frames_done(&decoder->recent);
    free(decoder);
}

static struct buffer_times *times_of(struct game *game, uint32_t number)
{
    struct buffer_on_way *buffer = &game->on_way[number % ARRAY_LENGTH(game->on_way)];

    if (buffer->number != number)
        *buffer = (struct buffer_on_way){number, {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
    return &buffer->times;
}

static struct game *game_of(const struct present_decoder *decoder, const struct layer *layer)
{
    return table_find(decoder->games, (struct table_key){.low = layer->key});
}

static struct grown_stage stage_of_last(struct game *game, const struct layer *layer)
{
    if (!game)
        return (struct grown_stage){0};
    struct buffer_times *times = times_of(game, layer->last.number);

    if (layer->follows_gap)
        game->stages = (struct buffer_stages){0};
    times->present_ns = layer->last.time_ns;
    return buffer_stages_take(&game->stages, *times);
}

static void release_layer(struct present_decoder *decoder, struct layer *layer, int64_t now_ns)
{
    while (layer->held_count > 0 &&
           (layer->held_count > HELD_MAX || layer->held[0].time_ns + HOLD_NS < now_ns ||
            (is_known(layer->last.time_ns) && layer->held[0].number == layer->last.number + 1))) {
        struct source_frame frame = source_frame_unknown(SOURCE_BUFFER_EVENTS);

        layer->last = layer->held[0];
        memmove(layer->held, layer->held + 1, --layer->held_count * sizeof layer->held[0]);
        frame.layer = bytes_of(layer->name, layer->name_size);
        frame.token = layer->last.number;
        frame.present_ns = layer->last.time_ns;
        frame.stage = stage_of_last(game_of(decoder, layer), layer);
        frame.follows_gap = layer->follows_gap;
        layer->follows_gap = false;
        if (frame.present_ns > decoder->counted_ns)
            event_emit_frame(decoder->sink, &frame);
    }
}

static struct layer *layer_named(struct present_decoder *decoder, struct bytes name)
{
    const struct table_key key = {.low = bytes_hash(name)};
    struct layer *layer = table_find(decoder->layers, key);

    if (layer) {
        table_make_newest(decoder->layers, layer);
        return layer;
    }
    if (table_is_full(decoder->layers)) {
        layer = table_oldest(decoder->layers);
        release_layer(decoder, layer, INT64_MAX);
        if (game_of(decoder, layer))
            table_remove(decoder->games, game_of(decoder, layer));
        table_remove(decoder->layers, layer);
    }
    layer = table_add(decoder->layers, key);
    layer->key = key.low;
    layer->last.time_ns = UNKNOWN;
    layer->name_size = min_size(name.size, sizeof layer->name);
    memcpy(layer->name, name.data, layer->name_size);
    return layer;
}

/* A present that is already held, or not after the last one sent, is a second session's, and gives false. */
static bool hold(struct layer *layer, struct present present)
{
    size_t at = layer->held_count;

    while (at > 0 && layer->held[at - 1].time_ns > present.time_ns)
        at--;
    if (present.time_ns <= (at > 0 ? layer->held[at - 1].time_ns : layer->last.time_ns))
        return false;
    memmove(layer->held + at + 1, layer->held + at, (layer->held_count++ - at) * sizeof present);
    layer->held[at] = present;
    return true;
}

void present_decoder_take(struct present_decoder *decoder, const struct backlog_entry *entry)
{
    struct present present = {.time_ns = entry->time_ns};
    struct bytes name = {0};
    uint64_t type = 0;
    struct wire_field field;

    if (entry->ends_trace) {
        present_decoder_release(decoder, INT64_MAX);
        decoder->counted_ns = entry->time_ns;
        return;
    }
    if (entry->follows_loss) {
        present_decoder_release(decoder, INT64_MAX);
        TABLE_FOR_EACH (struct layer, layer, decoder->layers)
            layer->follows_gap = true;
        event_emit_gap(decoder->sink, LOSS_FRAME_PACKETS_DROPPED, UNKNOWN, entry->time_ns);
    }
    struct bytes rest = wire_find(entry->payload, BUFFER_EVENT, &field) ? field.bytes : name;
    while (wire_next(&rest, &field)) {
        if (field.number == FRAME_NUMBER)
            present.number = (uint32_t)field.value;
        else if (field.number == TYPE)
            type = field.value;
        else if (field.number == LAYER_NAME)
            name = field.bytes;
        else if (field.number == DURATION && field.value <= TIME_MAX_NS)
            present.time_ns = entry->time_ns + (int64_t)field.value;
    }
    if (rest.size > 0 || name.size == 0 || !is_valid_time(present.time_ns)) {
        event_emit_loss(decoder->sink, LOSS_MALFORMED_FRAMES, 1, NULL);
        return;
    }
    struct layer *layer = layer_named(decoder, name);
    if (type != TYPE_PRESENT_FENCE) {
        struct game *game = game_of(decoder, layer);
        struct buffer_times *times =
            times_of(game ? game : table_add(decoder->games, (struct table_key){.low = layer->key}), present.number);

        *(type == TYPE_QUEUE   ? &times->queued_ns
          : type == TYPE_LATCH ? &times->latched_ns
                               : &times->ready_ns) = present.time_ns;
        return;
    }
    if (hold(layer, present))
        recent_frames_add(&decoder->recent, entry, present.number);
    else if (entry->session > 0 && recent_frames_lack(&decoder->recent, entry, present.number))
        event_emit_loss(decoder->sink, LOSS_OVERLAPPING_FRAMES, 1, NULL);
    release_layer(decoder, layer, present.time_ns);
}

void present_decoder_release(struct present_decoder *decoder, int64_t now_ns)
{
    TABLE_FOR_EACH (struct layer, layer, decoder->layers)
        release_layer(decoder, layer, now_ns);
}
