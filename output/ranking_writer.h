/* What `jankctl top` shows. */
#pragma once
#include "model/ranking.h"
#include "output/silent_racks.h"

struct ranking_view {
    const struct ranking *ranking; /* Sorted. */
    const struct racks_asked *racks;
    const char *app; /* NULL for all. */
    int64_t since_ns;
    int64_t most_rows;
};

void ranking_print_json(const struct ranking_view *view);
void ranking_print_text(const struct ranking_view *view);
void ranking_write_html(const struct ranking_view *view, FILE *out);
