#include "capture/android/live/layer_audit.h"

#include "base/text.h"
#include "capture/android/dumpsys/framestats.h"

/* Frames this close make one span, and a frame is shown no later than this after its end. */
#define NEAR_NS (250 * NS_PER_MS)

/* Each source holds a layer's last few frames back. */
enum { UNREPORTED_MIN = 6 };

/* Buffer events hold back one for each buffer, and a video has many. */
#define BUFFERS_LATE_NS (1500 * NS_PER_MS)

/* A session's data sources may take this long to start. */
#define WARM_UP_NS (2 * NS_PER_S)

#define ANY_LAYER 0
#define ROOT_CLASS "/android.view.ViewRootImpl@"

static void cover(struct sightings *sightings, enum cover kind, uint64_t layer, int64_t from_ns, int64_t until_ns)
{
    struct cover_span *oldest = sightings->spans;

    if (!is_known(until_ns))
        return;
    from_ns = is_known(from_ns) ? min_i64(from_ns, until_ns) : until_ns;
    for (struct cover_span *span = sightings->spans; span < sightings->spans + COVER_SPANS_MAX; span++) {
        if (span->kind == kind && span->layer == layer && from_ns - NEAR_NS <= span->until_ns &&
            span->from_ns - NEAR_NS <= until_ns) {
            span->from_ns = min_i64(span->from_ns, from_ns);
            span->until_ns = max_i64(span->until_ns, until_ns);
            return;
        }
        oldest = span->until_ns < oldest->until_ns ? span : oldest;
    }
    sightings->unknown_until_ns = max_i64(sightings->unknown_until_ns, oldest->until_ns);
    *oldest = (struct cover_span){kind, layer, from_ns, until_ns};
}

/* A window without a render thread has only its "draw". */
static bool is_drawing(struct bytes slice)
{
    return bytes_starts_with(slice, "DrawFrame") || bytes_is(slice, "draw") || bytes_starts_with(slice, "draw-");
}

void sightings_see(struct sightings *sightings, const struct event *event)
{
    const struct timeline_row *row = &event->timeline;
    const struct source_frame *frame = &event->frame;

    if (event->type == EVENT_TIMELINE && row->is_actual) {
        struct bytes layer = row->layer;

        bytes_take_prefix(&layer, "TX - ");
        cover(sightings, row->is_display ? COVER_COMPOSED : COVER_ROWS, row->is_display ? ANY_LAYER : bytes_hash(layer),
              row->start_ns, event->time_ns);
    } else if (event->type == EVENT_FRAME && source_can(frame->source, FILLS_IN_LAYERS)) {
        cover(sightings, frame->source == SOURCE_LATENCY ? COVER_POLLED : COVER_BUFFERS, bytes_hash(frame->layer),
              UNKNOWN, event->time_ns);
    } else if (event->type == EVENT_FRAME) {
        cover(sightings, COVER_WINDOWS, ANY_LAYER, frame->start_ns, event->time_ns);
    } else if (event->type == EVENT_SLICE_BEGIN && is_drawing(event->marker.name)) {
        cover(sightings, COVER_WINDOWS, ANY_LAYER, UNKNOWN, event->time_ns);
    } else if (event->type == EVENT_GAP || event->type == EVENT_KERNEL_GAP) {
        sightings->unknown_until_ns = max_i64(sightings->unknown_until_ns, event->time_ns);
    }
}

static bool overlaps(const struct sightings *sightings, unsigned kinds, uint64_t layer, int64_t from_ns,
                     int64_t until_ns)
{
    for (const struct cover_span *span = sightings->spans; span < sightings->spans + COVER_SPANS_MAX; span++) {
        if ((span->kind & kinds) && (layer == ANY_LAYER || span->layer == ANY_LAYER || span->layer == layer) &&
            span->from_ns <= until_ns && span->until_ns >= from_ns)
            return true;
    }
    return false;
}

bool sightings_have_since(const struct sightings *sightings, unsigned kinds, int64_t since_ns)
{
    return overlaps(sightings, kinds, ANY_LAYER, since_ns, INT64_MAX);
}

bool sightings_lack_a_layer(const struct sightings *sightings, int64_t from_ns)
{
    const int64_t until_ns = from_ns + NS_PER_S;

    if (from_ns <= sightings->unknown_until_ns || overlaps(sightings, COVER_DRAWN, ANY_LAYER, from_ns, until_ns))
        return false;
    for (const struct cover_span *span = sightings->spans; span < sightings->spans + COVER_SPANS_MAX; span++) {
        if (span->kind == COVER_COMPOSED && span->from_ns <= from_ns && span->until_ns >= until_ns)
            return true;
    }
    return false;
}

/* "\tTITLE/android.view.ViewRootImpl@1f (visibility=0)", and then the window's rows, if it has a renderer. */
enum layer_nature layer_nature_of(struct bytes gfxinfo, const char *layer)
{
    char title[POLLED_NAME_MAX];
    struct bytes line;
    bool is_its_window = false;

    while (bytes_take_part(&gfxinfo, '\n', &line)) {
        struct bytes rest = line = bytes_trim(line);
        int64_t flags = 0;

        if (bytes_skip_past(&rest, ROOT_CLASS)) {
            text_clean(title, sizeof title, bytes_of(line.data, line.size - rest.size - strlen(ROOT_CLASS)));
            is_its_window = title[0] && strstr(layer, title);
        } else if (is_its_window && bytes_take_integer(&line, &flags) && bytes_starts_with(line, ",")) {
            return NATURE_WINDOW;
        }
    }
    return NATURE_OWN;
}

void audit_note_gap(struct layer_audit *audit, int64_t from_ns, int64_t until_ns)
{
    if (audit->gap_until_ns == 0)
        audit->gap_from_ns = from_ns;
    audit->gap_until_ns = max_i64(audit->gap_until_ns, until_ns);
}

void audit_hold(struct layer_audit *audit, struct held_present present)
{
    if (audit->count < HELD_PRESENTS_MAX)
        audit->held[audit->count++] = present;
    else
        audit_note_gap(audit, audit->held[audit->count - 1].time_ns, present.time_ns);
}

/* The kinds of frames that stand for this layer's. Analysis takes a window's buffer events only beside FrameTimeline.
 */
static unsigned kinds_for(const struct layer_audit *audit, const struct audit_scene *scene)
{
    if (audit->nature == NATURE_SURFACE_VIEW)
        return COVER_BUFFERS;
    if (!scene->has_timeline)
        return COVER_WINDOWS;
    return audit->nature == NATURE_OWN ? COVER_ROWS | COVER_BUFFERS : COVER_ROWS;
}

/* Any layer's row shows that the source lives, so that a vendor's way to name layers cannot condemn it. */
static bool is_reported(const struct layer_audit *audit, const struct audit_scene *scene, size_t index)
{
    const int64_t time_ns = audit->held[index].time_ns;

    return time_ns <= scene->sightings->unknown_until_ns ||
           overlaps(scene->sightings, kinds_for(audit, scene),
                    audit->nature == NATURE_WINDOW ? ANY_LAYER : audit->layer, time_ns - NEAR_NS, time_ns + NEAR_NS);
}

bool audit_is_covered(const struct layer_audit *audit, const struct audit_scene *scene)
{
    const unsigned kinds = kinds_for(audit, scene);

    return (kinds != COVER_WINDOWS || audit->nature == NATURE_WINDOW) &&
           overlaps(scene->sightings, kinds, audit->layer, scene->complete_ns, INT64_MAX);
}

static void drop(struct layer_audit *audit, size_t count)
{
    if (count == 0)
        return;
    if (audit->held[count - 1].time_ns >= audit->gap_until_ns || count == audit->count)
        audit->gap_from_ns = audit->gap_until_ns = 0;
    audit->count -= count;
    memmove(audit->held, audit->held + count, audit->count * sizeof audit->held[0]);
}

/* A source that reports the layer again needs no help. Only where frames name no layer may they be another's. */
static bool outlives_a_report(const struct layer_audit *audit, const struct audit_scene *scene, size_t first)
{
    return kinds_for(audit, scene) == COVER_WINDOWS && audit->nature != NATURE_WINDOW &&
           audit->held[first].time_ns > scene->started_ns + WARM_UP_NS;
}

/* Leaves the first run of unreported presents that matters at the front, and gives its length. */
static size_t find_run(struct layer_audit *audit, const struct audit_scene *scene)
{
    size_t first = 0;
    size_t end = 0;

    for (; end < audit->count; end++) {
        if (!is_reported(audit, scene, end))
            continue;
        if (end - first >= UNREPORTED_MIN && outlives_a_report(audit, scene, first))
            break;
        first = end + 1;
    }
    drop(audit, first);
    return end - first;
}

enum audit_finding audit_review(struct layer_audit *audit, const struct audit_scene *scene)
{
    const size_t length = find_run(audit, scene);
    size_t settled = 0;

    while (settled < length && audit->held[settled].time_ns <= scene->complete_ns)
        settled++;
    const enum audit_finding undecided = settled < length ? AUDIT_PENDING : AUDIT_NOTHING;
    if (settled < UNREPORTED_MIN)
        return length < UNREPORTED_MIN ? AUDIT_NOTHING : undecided;
    if (audit->nature == NATURE_UNKNOWN)
        return AUDIT_NEEDS_NATURE;
    if (audit->nature == NATURE_WINDOW) {
        const bool is_late_enough = audit->held[settled - UNREPORTED_MIN].time_ns > scene->started_ns + WARM_UP_NS;

        return is_late_enough || settled == HELD_PRESENTS_MAX ? AUDIT_SILENT_SOURCE : undecided;
    }
    const bool awaits_buffers =
        scene->has_buffer_events &&
        (audit->nature == NATURE_SURFACE_VIEW ||
         (scene->has_timeline && overlaps(scene->sightings, COVER_BUFFERS, audit->layer, 0, INT64_MAX)));
    return awaits_buffers && audit->held[settled - 1].time_ns - audit->held[0].time_ns < BUFFERS_LATE_NS
               ? undecided
               : AUDIT_UNREPORTED;
}

int64_t audit_first_ns(const struct layer_audit *audit)
{
    return audit->gap_until_ns != 0 ? min_i64(audit->gap_from_ns, audit->held[0].time_ns) : audit->held[0].time_ns;
}
