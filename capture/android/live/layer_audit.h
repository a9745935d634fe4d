/* Holds the presents that SurfaceFlinger lists for a layer against the frames that the running source reports. That
 * finds a layer which the source cannot see, such as a page in Chrome, and a source that has fallen silent. Pure. */
#pragma once
#include "model/bounds.h"
#include "model/event.h"

enum cover {
    COVER_ROWS = 1 << 0,     /* FrameTimeline's, by layer. */
    COVER_BUFFERS = 1 << 1,  /* Buffer events, by layer. */
    COVER_WINDOWS = 1 << 2,  /* Slices and framestats, which stand for any ordinary window. */
    COVER_POLLED = 1 << 3,   /* --latency. */
    COVER_COMPOSED = 1 << 4, /* FrameTimeline's display frames. */

    COVER_JUDGED = COVER_ROWS | COVER_WINDOWS,
    COVER_DRAWN = COVER_JUDGED | COVER_BUFFERS | COVER_POLLED,
};

enum { COVER_SPANS_MAX = 64 }; /* The one that ended first makes room. */

/* When frames were reported lately. Zeroed has none. */
struct sightings {
    int64_t unknown_until_ns; /* Up to here frames were lost, or spans have made room: no absence proves anything. */
    struct cover_span {
        enum cover kind;
        uint64_t layer;
        int64_t from_ns;
        int64_t until_ns;
    } spans[COVER_SPANS_MAX];
};

void sightings_see(struct sightings *sightings, const struct event *event);

/* Whether any of these kinds of frames were reported from that time on. */
bool sightings_have_since(const struct sightings *sightings, unsigned kinds, int64_t since_ns);

/* Whether the screen was composed throughout the second from that time, with no frame of any layer to show for it. */
bool sightings_lack_a_layer(const struct sightings *sightings, int64_t from_ns);

enum layer_nature {
    NATURE_UNKNOWN,
    NATURE_WINDOW, /* The UI toolkit draws it, so every source but --latency should judge its frames. */
    NATURE_OWN,    /* The app draws it by other means. */
    NATURE_SURFACE_VIEW,
};

/* Whether `gfxinfo framestats` shows frames of the window that has this layer. */
enum layer_nature layer_nature_of(struct bytes gfxinfo, const char *layer);

/* Start one from its first two fields. */
struct layer_audit {
    uint64_t layer; /* bytes_hash() of its name. */
    enum layer_nature nature;

    /* Presents that no source has reported yet, and where some may be missing; both times are 0 if none are. */
    size_t count;
    struct held_present {
        int64_t time_ns;
        bool follows_gap;
    } held[HELD_PRESENTS_MAX];
    int64_t gap_from_ns;
    int64_t gap_until_ns;
};

void audit_hold(struct layer_audit *audit, struct held_present present);
void audit_note_gap(struct layer_audit *audit, int64_t from_ns, int64_t until_ns);

struct audit_scene {
    const struct sightings *sightings;
    bool has_timeline;
    bool has_buffer_events;
    int64_t started_ns;  /* Of the source. */
    int64_t complete_ns; /* It has reported all that it will up to here; may be UNKNOWN. */
};

enum audit_finding {
    AUDIT_NOTHING,
    AUDIT_PENDING,       /* Its presents may yet prove unreported, so no watermark may pass audit_first_ns(). */
    AUDIT_NEEDS_NATURE,  /* Set it, and ask again. */
    AUDIT_UNREPORTED,    /* Only --latency shows this layer's frames, the held ones among them. */
    AUDIT_SILENT_SOURCE, /* The source should have reported them. */
};

/* Drops the presents that have been reported. */
enum audit_finding audit_review(struct layer_audit *audit, const struct audit_scene *scene);
int64_t audit_first_ns(const struct layer_audit *audit);

/* Whether the source is reporting this very layer, so that there is no need to ask about it. */
bool audit_is_covered(const struct layer_audit *audit, const struct audit_scene *scene);
