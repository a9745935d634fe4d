#include "capture/android/live/other_tools.h"

#define TRACING_ON_COMMAND "cat /sys/kernel/tracing/tracing_on || cat /sys/kernel/debug/tracing/tracing_on"

/* A session that has left ftrace off for this long does not use it. Macrobenchmark waits as long for it. */
#define FTRACE_STARTS_WITHIN_NS (5 * NS_PER_S)

int other_tools_look(struct android_phone *phone, const struct traced_state *state, uint64_t own_sessions,
                     bool uses_ftrace, bool *need_ftrace, struct error *err)
{
    struct other_tools *others = &phone->others;
    struct script script = {0};
    struct script_output output = {0};
    uint64_t identity = state->adb_sessions_identity;

    /* Before Android 13 traced only counts. IORap talks to it directly, and tools run the command. */
    if (!state->lists_sessions && state->sessions > own_sessions) {
        const size_t pids = script_add(&script, "pidof perfetto");
        const int code = phone_run(phone, &script, &output, err);

        if (code < 0)
            return code;
        identity = bytes_trim(output.of[pids]).size > 0 ? bytes_hash(output.of[pids]) : 0;
    }
    if (identity != others->identity)
        *others = (struct other_tools){.identity = identity, .ftrace_on_ns = phone->now_ns};
    if (identity != 0 && !others->leave_ftrace_off) {
        script = (struct script){0};
        const size_t is_on = script_add(&script, TRACING_ON_COMMAND);
        const int code = uses_ftrace ? 0 : phone_run(phone, &script, &output, err);

        if (code < 0)
            return code;
        if (uses_ftrace || !bytes_is(bytes_trim(output.of[is_on]), "0"))
            others->ftrace_on_ns = phone->now_ns;
        others->leave_ftrace_off = phone->now_ns - others->ftrace_on_ns >= FTRACE_STARTS_WITHIN_NS;
    }
    *need_ftrace = identity != 0 && !others->leave_ftrace_off;
    return 0;
}
