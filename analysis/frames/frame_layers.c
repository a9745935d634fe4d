#include "analysis/frames/frame_layers.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

/* A window's first frames inflate views, compile shaders and run the launch animation. */
enum { OPENING_FRAMES = 3 };
#define OPENING_NS NS_PER_S

/* Splash screens and wallpapers show a few buffers that FrameTimeline never reports, and so does any window where a
 * trace begins or ends. A game keeps going. Each row takes back two presents, so that an ordinary window stays at the
 * lower end, however its presents and rows are batched. */
enum { PRESENTS_TO_PROVE_A_GAME = 32, SURPLUS_MAX = 64, SURPLUS_MIN = -128, ROW_WEIGHT = 2 };

enum { ROWS_KEPT = 64 };
#define SAME_PRESENT_NS (2 * NS_PER_MS)   /* Under half a period at 240 Hz. */
#define SHOWN_WITHIN_NS (100 * NS_PER_MS) /* Of its end, for a row whose display frame is not known. */
#define ROWS_LAG_MAX_NS (10 * NS_PER_S)   /* An older row is of another boot or recording. */

struct layer_source {
    int64_t surplus;         /* Of presents over rows. */
    int64_t counted_from_ns; /* The latest unbroken run of presents that became frames; 0 for none. */
    int64_t counted_until_ns;
    uint64_t row_count;
    struct kept_row {
        int64_t ready_ns;
        int64_t display_token; /* UNKNOWN once its present has come. */
    } rows[ROWS_KEPT];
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

int64_t layer_name_key(struct bytes name)
{
    bytes_take_prefix(&name, "TX - ");
    return (int64_t)(bytes_hash(name) >> 1);
}

static struct layer_source *source_of(struct layers *layers, int64_t key)
{
    struct layer_source *source = table_find(layers->sources, table_key(0, key));
    uint64_t evicted = 0; /* `by_id` fills at the same pace, and is counted. */

    if (!source)
        source = table_add_evicting(layers->sources, table_key(0, key), &evicted);
    table_keep(layers->sources, source);
    return source;
}

bool layers_note_present(struct layers *layers, struct bytes name, bool has_timeline)
{
    if (bytes_contains(name, "SurfaceView"))
        return true;
    struct layer_source *source = source_of(layers, layer_name_key(name));

    source->surplus = min_i64(source->surplus + 1, SURPLUS_MAX);
    if (has_timeline && source->surplus > PRESENTS_TO_PROVE_A_GAME && layer_package(name).size > 0)
        return true;
    source->counted_until_ns = 0;
    return false;
}

static bool was_shown_at(const struct kept_row *row, int64_t present_ns, const struct expectations *expectations)
{
    if (!is_known(row->display_token) || present_ns + SAME_PRESENT_NS < row->ready_ns)
        return false;
    const struct display_frame *display = expectations_display(expectations, row->display_token);

    if (display && is_known(display->present_ns))
        return llabs(display->present_ns - present_ns) < SAME_PRESENT_NS;
    return present_ns - row->ready_ns < SHOWN_WITHIN_NS;
}

/* Polled presents run ahead of a trace, and a layer's last row is written only at the compositor's next frame. */
static bool was_counted(const struct layer_source *source, const struct kept_row *row,
                        const struct expectations *expectations)
{
    return source->counted_until_ns > 0 && row->ready_ns < source->counted_until_ns &&
           row->ready_ns > source->counted_until_ns - ROWS_LAG_MAX_NS &&
           (row->ready_ns >= source->counted_from_ns || was_shown_at(row, source->counted_from_ns, expectations));
}

bool layers_take_repeated_row(struct layers *layers, const struct timeline_row *row,
                              const struct expectations *expectations)
{
    if (row->present_type == PRESENT_DROPPED)
        return false;
    struct layer_source *source = source_of(layers, layer_name_key(row->layer));
    const struct kept_row kept = {max_i64(row->start_ns, row->end_ns), row->display_token};

    source->surplus = max_i64(source->surplus - ROW_WEIGHT, SURPLUS_MIN);
    if (was_counted(source, &kept, expectations))
        return true;
    source->rows[source->row_count++ % ROWS_KEPT] = kept;
    return false;
}

bool layers_take_repeated_present(struct layers *layers, int64_t key, int64_t present_ns,
                                  const struct expectations *expectations)
{
    struct layer_source *source = source_of(layers, key);
    const uint64_t oldest = source->row_count > ROWS_KEPT ? source->row_count - ROWS_KEPT : 0;

    for (uint64_t i = oldest; i < source->row_count; i++) {
        if (was_shown_at(&source->rows[i % ROWS_KEPT], present_ns, expectations)) {
            source->rows[i % ROWS_KEPT].display_token = UNKNOWN;
            return true;
        }
    }
    /* So many rows have overtaken it that rows are this layer's rule. */
    if (oldest > 0 && present_ns < source->rows[oldest % ROWS_KEPT].ready_ns + SHOWN_WITHIN_NS)
        return true;
    if (source->counted_until_ns == 0 || present_ns < source->counted_until_ns)
        source->counted_from_ns = present_ns;
    source->counted_until_ns = present_ns;
    return false;
}
