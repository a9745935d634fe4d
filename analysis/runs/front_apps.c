#include "analysis/runs/front_apps.h"

#include "analysis/tally/moment.h"
#include "base/text.h"

static bool is_listed(const struct front_apps *apps, const char *process)
{
    const struct bytes package = process_package(process);

    for (size_t i = 0; i < apps->count; i++) {
        if (bytes_is(package, apps->names[i]))
            return true;
    }
    return false;
}

static void add(struct front_apps *apps, const char *process, struct losses *losses)
{
    if (!process[0] || is_listed(apps, process) || !app_filter_takes(APPS_IN_FRONT, 0, process))
        return;
    if (apps->count < RUN_PROCESSES_MAX)
        text_clean(apps->names[apps->count++], APP_NAME_MAX, process_package(process));
    else
        losses_add(losses, LOSS_PROCESSES_NOT_FOLLOWED, 1);
}

void front_apps_take_fact(struct front_apps *apps, const char *name, bool is_before_run, struct losses *losses)
{
    if (is_before_run)
        apps->count = 0;
    apps->is_told = true;
    add(apps, name, losses);
}

static bool drew_earlier(const struct front_apps *apps, const char *process)
{
    for (size_t i = 0; i < apps->earlier_count; i++) {
        if (apps->earlier[i] == package_of(process))
            return true;
    }
    return false;
}

void front_apps_take_frame(struct front_apps *apps, const struct frame *frame, bool is_before_run,
                           struct losses *losses)
{
    char package[APP_NAME_MAX];

    if (is_listed(apps, frame->app))
        return;
    if (is_before_run && apps->earlier_count < RUN_PROCESSES_MAX && !drew_earlier(apps, frame->app))
        apps->earlier[apps->earlier_count++] = package_of(frame->app);
    if (is_before_run)
        return;
    text_clean(package, sizeof package, process_package(frame->app));
    bool is_in_front =
        !apps->is_told || (frame->opens_window && !drew_earlier(apps, frame->app) && frame_layer_is_of(frame, package));
    for (size_t i = 0; i < apps->count; i++)
        is_in_front |= frame_layer_is_of(frame, apps->names[i]);
    if (is_in_front)
        add(apps, frame->app, losses);
}

bool front_apps_have(const struct front_apps *apps, const char *process)
{
    return !apps->is_told || is_listed(apps, process);
}

void front_apps_name(const struct front_apps *apps, char filter[RUN_TEXT_MAX])
{
    char names[RUN_TEXT_MAX] = "";
    bool fits = apps->count > 0;

    for (size_t i = 0; i < apps->count && fits; i++)
        fits =
            text_format(names + strlen(names), sizeof names - strlen(names), "%s%s", i > 0 ? "," : "", apps->names[i]);
    if (fits)
        memcpy(filter, names, sizeof names);
}
