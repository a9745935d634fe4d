/* Where a page's figures come from, and how to get at the raw data. */
#include <inttypes.h>

#include "output/page/sections.h"

enum { SHORT_FACT_MAX = 40 };

/* One word for the shell, whatever it holds: people paste these commands. */
static void write_argument(FILE *out, const char *option, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/@+";
    const bool needs_quotes = !word[0] || word[strspn(word, plain)];

    html(out, " %s%s", option, needs_quotes ? "'" : "");
    for (; *word; word++)
        html(out, "%s", *word == '\'' ? "'\\''" : (const char[]){*word, '\0'});
    html(out, "%s", needs_quotes ? "'" : "");
}

static void write_analyze_command(const struct run_result *result, const char *file, FILE *out)
{
    html(out, "<pre>jankd analyze");
    write_argument(out, file[0] == '-' ? "./" : "", file);
    if (result->app[0])
        write_argument(out, "--app ", result->app);
    if (result->worst_count > 0 && is_known(late_frame_handle(&result->worst[0])))
        write_argument(out, "--explain ", label_of("%" PRId64, late_frame_handle(&result->worst[0])).text);
    else
        write_argument(out, "--frames ", "frames.csv");
    html(out, "</pre>");
}

void page_write_raw_session(const struct run_result *result, FILE *out)
{
    static const char session[] = "session.pftrace";

    if (!result->label.id[0] && !result->file[0])
        return;
    html(out, "<section id=\"raw\"><h2>The raw session</h2>\n");
    if (result->label.id[0]) {
        html(out,
             "<p class=\"note\">Fetch it while the rack still has it, and open it in Perfetto or look closer:</p>\n"
             "<pre>jankctl pull");
        if (result->rack[0])
            write_argument(out, "--rack ", result->rack);
        if (result->device[0])
            write_argument(out, "--device ", result->device);
        write_argument(out, "--run ", result->label.id);
        write_argument(out, "-o ", session);
        html(out, "</pre>");
    } else {
        html(out, "<p class=\"note\">This page was made from a capture file. To look closer:</p>\n");
    }
    write_analyze_command(result, result->label.id[0] ? session : result->file, out);
    html(out, "</section>\n");
}

static void write_fact(FILE *out, const char *name, const char *value, const char *remark)
{
    if (value[0])
        html(out, "<div class=\"%s\"><dt>%s<dd>%s%s</div>\n", strlen(value) > SHORT_FACT_MAX ? "long" : "short", name,
             value, remark);
}

void page_write_conditions(const struct run_result *result, FILE *out)
{
    const int64_t status = result->command_status;

    html(out, "<section id=\"conditions\"><h2>Conditions</h2><dl class=\"facts\">\n");
    write_fact(out, "run", result->label.id, "");
    write_fact(out, "rack", result->rack, "");
    write_fact(out, "device", result->device, "");
    write_fact(out, "file", result->file, "");
    write_fact(out, "command", result->command, is_known(status) ? label_of(" (exit %" PRId64 ")", status).text : "");
    for (size_t i = 0; i < result->conditions.count; i++)
        write_fact(out, result->conditions.list[i].name, result->conditions.list[i].value,
                   result->conditions.list[i].changed ? " (changed on the way)" : "");
    html(out, "</dl></section>\n");
}
