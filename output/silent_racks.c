#include "output/silent_racks.h"

#include <stdlib.h>

#include "output/page/html.h"

void racks_asked_done(struct racks_asked *racks)
{
    free(racks->silent);
    *racks = (struct racks_asked){0};
}

void racks_asked_write_members(const struct racks_asked *racks, struct json *json)
{
    json_count(json, "racks_answered", racks->answered);
    json_open_array(json, "racks_silent");
    for (size_t i = 0; i < racks->silent_count; i++) {
        json_open_object(json, NULL);
        json_text(json, "rack", racks->silent[i].name);
        json_text(json, "why", racks->silent[i].why);
        json_close_object(json);
    }
    json_close_array(json);
}

void racks_asked_write_html(const struct racks_asked *racks, FILE *out)
{
    if (racks->silent_count == 0)
        return;
    html(out, "<h2>Racks that are missing from this</h2>\n<ul>\n");
    for (size_t i = 0; i < racks->silent_count; i++)
        html(out, "<li><b>%s</b> %s</li>\n", racks->silent[i].name, racks->silent[i].why);
    html(out, "</ul>\n");
}
