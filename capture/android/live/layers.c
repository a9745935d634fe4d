#include "capture/android/live/layers.h"

#include <stdlib.h>

#include "base/text.h"
#include "capture/android/dumpsys/latency.h"
#include "capture/android/dumpsys/layer_list.h"

/* A new layer must be found before its 127 rows have turned over. */
#define LIST_PERIOD_NS (700 * NS_PER_MS)

enum { PLACES = 2 * LAYERS_FOLLOWED_MAX };
enum { FULL_DUMP_FRAMES = 125 }; /* Of 127 rows, the last few may be pending. */

struct followed {
    struct latency *decoder; /* NULL while the place is free. */
    char name[LISTED_NAME_MAX];
    bool is_chosen; /* If not, it is owed one more poll. */
    bool is_asked;
    bool was_drawing;
    size_t part;
    int64_t not_before_ns;
    int64_t polled_ns;
};

struct layers {
    struct android_phone *phone;
    bool wants_windows;
    bool wants_surface_views;
    int64_t listed_ns; /* UNKNOWN when the list is out of date. */
    uint64_t left_out;
    struct layer_list list;
    struct followed followed[PLACES];
};

struct layers *layers_new(struct android_phone *phone, bool wants_windows, bool wants_surface_views)
{
    struct layers *layers = calloc(1, sizeof *layers);

    if (layers) {
        layers->phone = phone;
        layers->wants_windows = wants_windows;
        layers->wants_surface_views = wants_surface_views;
        layers->listed_ns = UNKNOWN;
    }
    return layers;
}

static void forget(struct followed *layer)
{
    if (layer->decoder)
        latency_finish(layer->decoder);
    latency_free(layer->decoder);
    *layer = (struct followed){0};
}

void layers_free(struct layers *layers)
{
    if (!layers)
        return;
    for (struct followed *layer = layers->followed; layer < layers->followed + PLACES; layer++)
        forget(layer);
    free(layers);
}

static bool follow(struct layers *layers, const char *name)
{
    struct followed *place = NULL;

    for (struct followed *layer = layers->followed; layer < layers->followed + PLACES; layer++) {
        if (layer->decoder && strcmp(layer->name, name) == 0) {
            layer->is_chosen = true;
            return true;
        }
        if (!layer->decoder)
            place = layer;
    }
    if (!place || !(place->decoder = latency_new(layers->phone->events)))
        return false;
    memcpy(place->name, name, strlen(name) + 1);
    place->is_chosen = true;
    place->not_before_ns = layers->phone->complete_ns;
    place->polled_ns = UNKNOWN;
    latency_follow(place->decoder, bytes_of_text(name), bytes_of_text(layers->list.package));
    return true;
}

static bool is_wanted(const struct layers *layers, enum layer_role role)
{
    if (role == LAYER_WINDOW)
        return layers->wants_windows;
    return layers->wants_surface_views && role == layers->list.choices[0].role; /* Never a mere parent. */
}

static void follow_choices(struct layers *layers)
{
    uint64_t left_out = layers->list.left_out;
    size_t count = 0;

    for (struct followed *layer = layers->followed; layer < layers->followed + PLACES; layer++)
        layer->is_chosen = false;
    for (size_t i = 0; i < layers->list.count; i++) {
        const struct listed_layer *choice = &layers->list.choices[i];

        if (is_wanted(layers, choice->role) && (++count > LAYERS_FOLLOWED_MAX || !follow(layers, choice->name)))
            left_out++;
    }
    if (left_out > layers->left_out)
        event_emit_loss(layers->phone->events, LOSS_UNFOLLOWED_LAYERS, left_out - layers->left_out, NULL);
    layers->left_out = left_out;
}

int layers_choose(struct layers *layers, const char *app, struct error *err)
{
    const struct android_phone *phone = layers->phone;
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output = {0};

    if (strcmp(app, layers->list.package) == 0 && is_known(layers->listed_ns) &&
        phone->now_ns - layers->listed_ns < LIST_PERIOD_NS)
        return 0;
    const size_t names = script_add(&script, "dumpsys SurfaceFlinger --list");
    const bool needs_list = app[0] && (layers->wants_windows || layers->wants_surface_views);
    const int code = needs_list ? shell_run(&shell, &phone->adb, &script, &output, err) : 0;
    if (code == 0) {
        layer_list_init(&layers->list, app);
        layer_list_feed(&layers->list, output.of[names]);
        layer_list_end(&layers->list);
        layers->listed_ns = phone->now_ns;
        follow_choices(layers);
    }
    shell_close(&shell);
    return code;
}

bool layers_is_empty(const struct layers *layers)
{
    for (size_t i = 0; i < PLACES; i++) {
        if (layers->followed[i].decoder)
            return false;
    }
    return true;
}

/* A name that would make the line too long is left out alone, and then counts as a layer that does not answer. */
void layers_ask(struct layers *layers, struct script *script)
{
    for (struct followed *layer = layers->followed; layer < layers->followed + PLACES; layer++) {
        if (!layer->decoder)
            continue;
        struct script longer = *script;
        layer->part = script_add_quoting(&longer, "dumpsys SurfaceFlinger --latency ", layer->name, "");
        layer->is_asked = !longer.overflowed;
        if (layer->is_asked)
            *script = longer;
    }
}

static struct poll_report take_dump(struct followed *layer, const struct script_output *output, struct poll_clock clock)
{
    clock.not_before_ns = max_i64(clock.not_before_ns, layer->not_before_ns);
    latency_set_clock(layer->decoder, clock);
    latency_feed(layer->decoder, layer->is_asked ? output->of[layer->part] : (struct bytes){0});
    return latency_end_poll(layer->decoder);
}

struct layers_report layers_take(struct layers *layers, const struct script_output *output, struct poll_clock clock)
{
    const struct android_phone *phone = layers->phone;
    struct layers_report all = {.best = POLL_UNKNOWN_TEXT, .pending_ns = UNKNOWN};
    bool has_chosen = false;

    for (struct followed *layer = layers->followed; layer < layers->followed + PLACES; layer++) {
        if (!layer->decoder)
            continue;
        const struct poll_report report = take_dump(layer, output, clock);
        const bool is_gone = report.outcome == POLL_NO_TARGET;

        /* A layer takes its rows with it, those since the last poll too. */
        if (is_gone && layer->was_drawing)
            event_emit_gap(phone->events, LOSS_VANISHED_LAYERS, layer->polled_ns, phone->now_ns);
        if (!is_known(layer->polled_ns) && report.new_frames >= FULL_DUMP_FRAMES)
            event_emit_gap(phone->events, LOSS_LATE_FIRST_POLLS, max_i64(layer->not_before_ns, clock.not_before_ns),
                           phone->now_ns);
        if (is_gone)
            layers->listed_ns = UNKNOWN;
        has_chosen = has_chosen || layer->is_chosen;
        if (is_gone || !layer->is_chosen) {
            forget(layer);
            continue;
        }
        layer->was_drawing = report.new_frames > 0;
        layer->polled_ns = phone->now_ns;
        all.best = report.outcome > all.best ? report.outcome : all.best;
        if (is_known(report.pending_ns))
            all.pending_ns = is_known(all.pending_ns) ? min_i64(all.pending_ns, report.pending_ns) : report.pending_ns;
    }
    all.is_mute = has_chosen && all.best < POLL_NO_ROWS;
    return all;
}
