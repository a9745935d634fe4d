/* jankctl watch. */
#include "ctl/commands.h"
#include "ctl/feed_view.h"

int command_watch(int argc, char **argv)
{
    struct options options;
    bool alerts_only = false;
    bool is_live = false;
    const struct command_syntax syntax = {
        .about = "Prints summaries, alerts and changes of state as they come, each once and in order.",
        .options = OPTIONS(
            RACK_OPTION(&options, "only this rack"), DEVICE_OPTION(&options, "only this phone"),
            {"alerts", NULL, "only alerts", .flag = &alerts_only},
            {"live", NULL, "only the FPS of --device over the last second, four times a second", .flag = &is_live},
            {"since", "TIME", "first fetch this much history from the racks, such as 1h",
             .duration_ns = &options.since_ns}),
    };
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return status;
    if (is_live && !options.device)
        return options_mistake("--live needs --device");
    if (is_live && (alerts_only || options.since_ns > 0))
        return options_mistake("--live shows only the present FPS, so it takes neither --alerts nor --since");
    return feed_view_show(&options, is_live ? VIEW_LIVE : alerts_only ? VIEW_ALERTS : VIEW_ALL);
}
