/* What `jankctl trend` shows. */
#pragma once
#include "model/trend.h"
#include "output/silent_racks.h"

/* One key of a remote config that was changed. */
struct config_note {
    int64_t wall_ns;
    char target[RACK_NAME_MAX];
    char author[STATUS_NAME_MAX];
    char text[RUN_TEXT_MAX];
};

struct trend_view {
    const struct trend *trend;       /* Judged. */
    const struct racks_asked *racks; /* NULL if the results came from files. */
    size_t note_count;
    const struct config_note *notes; /* In order of time. */
};

void trend_print_json(const struct trend_view *view);
void trend_print_text(const struct trend_view *view);
void trend_write_html(const struct trend_view *view, FILE *out);
