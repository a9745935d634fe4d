#include "analysis/frames/frame_layers.h"

#include <ctype.h>

#include "base/text.h"

/* A window's first frames inflate views, compile shaders and run the launch animation. */
enum { OPENING_FRAMES = 3 };
#define OPENING_NS NS_PER_S

/* Splash screens and wallpapers show a few buffers that FrameTimeline never reports. A game keeps going. */
enum { PRESENTS_TO_PROVE_A_GAME = 32 };

struct layer_source {
    bool in_timeline;
    uint32_t presents;
};

bool layers_init(struct layers *layers)
{
    *layers = (struct layers){.by_id = table_new(FRAME_LAYERS_MAX, sizeof(struct layer)),
                              .sources = table_new(FRAME_LAYERS_MAX, sizeof(struct layer_source))};
    return layers->by_id && layers->sources;
}

void layers_done(struct layers *layers)
{
    table_free(layers->by_id);
    table_free(layers->sources);
}

struct bytes layer_package(struct bytes name)
{
    struct bytes before;
    size_t size = 0;

    /* These show an app's name, but the system draws them. */
    if (bytes_contains(name, "Surface(name=") || bytes_contains(name, "ActivityRecord{") ||
        !bytes_take_until(&name, '/', &before))
        return bytes_of(NULL, 0);
    for (; size < before.size; size++) {
        const uint8_t character = before.data[before.size - 1 - size];

        if (!isalnum(character) && character != '.' && character != '_')
            break;
    }
    bytes_skip(&before, before.size - size);
    return bytes_contains(before, ".") ? before : bytes_of(NULL, 0);
}

struct layer *layers_get(struct layers *layers, int64_t owner, struct bytes name, int64_t time_ns)
{
    const struct table_key key = {.high = (uint64_t)owner, .low = bytes_hash(name)};
    struct layer *layer = table_find(layers->by_id, key);

    if (!layer) {
        if (table_is_full(layers->by_id)) {
            layer = table_oldest(layers->by_id);
            layers->evicted += layer->used_ns + 60 * NS_PER_S > time_ns;
            table_remove(layers->by_id, layer);
        }
        layer = table_add(layers->by_id, key);
        layer->id = bytes_hash(bytes_of(&key, sizeof key));
        layers->names_cut += !text_clean(layer->name, sizeof layer->name, name);
        text_clean(layer->package, sizeof layer->package, layer_package(name));
    }
    table_keep(layers->by_id, layer);
    layer->used_ns = time_ns;
    return layer;
}

bool layer_opens_window(struct layer *layer, const struct frame *frame)
{
    const int64_t began_ns = is_known(frame->start_ns) ? frame->start_ns : frame_time_ns(frame);

    if (layer->frames == 0)
        layer->opened_ns = is_known(frame->end_ns) ? frame->end_ns : frame_time_ns(frame);
    layer->frames += frame->drawn;
    return layer->frames <= OPENING_FRAMES || began_ns < layer->opened_ns + OPENING_NS;
}

void layers_note_foreground(struct layers *layers, struct bytes app)
{
    if (bytes_hash(app) == layers->foreground)
        return;
    layers->foreground = bytes_hash(app);
    TABLE_FOR_EACH (struct layer, layer, layers->by_id) {
        if (!layer->name[0])
            layer->frames = 0;
    }
}

static struct layer_source *source_of(struct layers *layers, struct bytes name)
{
    const struct table_key key = {.low = bytes_hash(name)};
    struct layer_source *source = table_find(layers->sources, key);
    uint64_t evicted = 0; /* `by_id` fills at the same pace, and is counted. */

    if (!source)
        source = table_add_evicting(layers->sources, key, &evicted);
    table_keep(layers->sources, source);
    return source;
}

void layers_note_timeline_frame(struct layers *layers, struct bytes name)
{
    bytes_take_prefix(&name, "TX - ");
    source_of(layers, name)->in_timeline = true;
}

bool layers_present_is_new(struct layers *layers, struct bytes name, bool has_timeline)
{
    struct layer_source *source = source_of(layers, name);

    if (source->in_timeline)
        return false;
    if (bytes_contains(name, "SurfaceView"))
        return true;
    source->presents += source->presents <= PRESENTS_TO_PROVE_A_GAME;
    return has_timeline && source->presents > PRESENTS_TO_PROVE_A_GAME && layer_package(name).size > 0;
}
