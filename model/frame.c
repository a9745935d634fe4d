#include "model/frame.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

void frame_init(struct frame *frame, enum frame_kind kind, enum frame_source source)
{
    memset(frame, 0, sizeof *frame); /* Padding too: frames are sent to another process as they are. */
    frame->kind = kind;
    frame->source = source;
    frame->display_token = frame->token = UNKNOWN;
    frame->start_ns = frame->end_ns = frame->expected_start_ns = frame->deadline_ns = UNKNOWN;
    frame->present_ns = frame->refresh_ns = UNKNOWN;
    frame->cause.evidence_ns = frame->second_cause.evidence_ns = UNKNOWN;
}

int64_t frame_time_ns(const struct frame *frame)
{
    if (is_known(frame->present_ns))
        return frame->present_ns;
    return is_known(frame->end_ns) ? frame->end_ns : frame->start_ns;
}

int64_t frame_overrun_ns(const struct frame *frame)
{
    return known_difference(frame->end_ns, frame->deadline_ns);
}

int64_t frame_begin_ns(const struct frame *frame)
{
    if (is_known(frame->start_ns) && is_known(frame->expected_start_ns))
        return min_i64(frame->start_ns, frame->expected_start_ns);
    return max_i64(frame->start_ns, frame->expected_start_ns);
}

int64_t frame_duration_ns(const struct frame *frame)
{
    return known_difference(frame->end_ns, frame_begin_ns(frame));
}

int64_t frame_length_ns(const struct frame *frame)
{
    const int64_t duration_ns = frame_duration_ns(frame);

    return is_known(duration_ns) ? duration_ns : known_difference(frame->present_ns, frame->start_ns);
}

struct lateness frame_lateness(const struct frame *frame)
{
    const int64_t overrun_ns = frame_overrun_ns(frame);
    struct lateness late = {overrun_ns, is_known(frame->end_ns) ? frame->end_ns : frame_time_ns(frame)};

    if (frame->verdict != VERDICT_MISSED)
        return (struct lateness){0, late.until_ns};
    if (!is_known(overrun_ns)) /* No deadline was told, or it had expired. */
        late.length_ns = known_difference(frame_length_ns(frame), max_i64(0, frame->refresh_ns));
    /* A dropped frame may lie for long on a hidden layer. Beyond its own turn, only what has a cause counts. */
    if (frame_was_dropped(frame))
        late.length_ns =
            min_i64(late.length_ns, max_i64(known_difference(frame->deadline_ns, frame->expected_start_ns),
                                            frame->cause.cause > CAUSE_UNKNOWN ? frame->cause.evidence_ns : 0));
    if (frame->shown_late_ns > max_i64(0, late.length_ns))
        late = (struct lateness){frame->shown_late_ns, frame_time_ns(frame)};
    late.length_ns = min_i64(max_i64(0, late.length_ns), TIME_MAX_NS);
    return late;
}

int64_t frame_lost_ns(const struct frame *frame)
{
    return max_i64(0, frame_lateness(frame).length_ns - frame->shared_ns);
}

int64_t frame_lost_to_second_ns(const struct frame *frame)
{
    const double second_ns = (double)frame->second_cause.evidence_ns;
    const double both_ns = (double)max_i64(0, frame->cause.evidence_ns) + second_ns;

    if (frame->second_cause.cause <= CAUSE_UNKNOWN || frame->second_cause.cause >= CAUSE_COUNT || second_ns <= 0)
        return 0;
    const int64_t lost_ns = frame_lost_ns(frame);
    return min_i64(lost_ns,
                   (int64_t)((double)lost_ns * second_ns / fmax(both_ns, (double)frame_lateness(frame).length_ns)));
}

enum cause frame_cause(const struct frame *missed)
{
    return missed->cause.cause > CAUSE_NONE && missed->cause.cause < CAUSE_COUNT ? missed->cause.cause : CAUSE_UNKNOWN;
}

bool frame_was_dropped(const struct frame *frame)
{
    return frame->present_type == PRESENT_DROPPED || (frame->jank_type & JANK_DROPPED);
}

bool frame_is_late_by_app(const struct frame *frame)
{
    return (frame->jank_type & JANK_MASK_APP) ||
           (frame->verdict == VERDICT_MISSED && source_can(frame->source, SEES_ONLY_APP));
}

/* A dropped frame ends when the next one replaces it, however long a hidden layer leaves it lying. */
bool frame_is_frozen(const struct frame *frame, int64_t over_ns)
{
    const bool is_late = frame->verdict == VERDICT_MISSED || source_can(frame->source, LISTS_INTERVALS);

    return is_late && frame->drawn && !frame_was_dropped(frame) && frame_length_ns(frame) > over_ns;
}

enum jank_tag frame_jank_tag(const struct frame *frame)
{
    return jank_tag_of(frame->jank_type, frame->present_type, frame->kind == FRAME_DISPLAY);
}

static bool is_system_process(const char *name)
{
    static const char *const processes[] = {"com.android.systemui", "system_server", "/system/bin/surfaceflinger",
                                            "surfaceflinger", "com.apple.springboard"};
    const struct bytes package = process_package(name);

    for (size_t i = 0; i < ARRAY_LENGTH(processes); i++) {
        if (bytes_is(package, processes[i]))
            return true;
    }
    return false;
}

bool frame_is_of_system_ui(const struct frame *frame)
{
    static const char *const layers[] = {"StatusBar", "NavigationBar", "NotificationShade", "ScreenDecor",
                                         "Taskbar",   "VolumeDialog",  "Splash Screen",     "Wallpaper",
                                         "ColorFade", "leash",         "Transition Root",   "BootAnimation"};

    for (size_t i = 0; !frame->app[0] && i < ARRAY_LENGTH(layers); i++) {
        if (strstr(frame->layer, layers[i]))
            return true;
    }
    return is_system_process(frame->app);
}

bool frame_layer_is_of(const struct frame *frame, const char *package)
{
    const char *found = strstr(frame->layer, package);

    return found && found[strlen(package)] == '/' && (found == frame->layer || found[-1] == ' ' || found[-1] == '[');
}

/* The home screen comes to the front between the apps of a test, and is not what is being tested. */
static bool is_home_screen(const char *name)
{
    return text_in_list(
        "com.android.launcher*, com.google.android.apps.*launcher, com.sec.android.app.launcher, "
        "com.miui.home, com.mi.android.globallauncher, com.huawei.android.launcher, com.oppo.launcher, "
        "net.oneplus.launcher, com.bbk.launcher2, com.motorola.launcher3, com.nothing.launcher, SpringBoard",
        name);
}

bool app_filter_takes(const char *filter, int32_t pid, const char *name)
{
    char text[APP_NAME_MAX];

    if (strcmp(filter, APPS_IN_FRONT) == 0)
        return !is_system_process(name) && !is_home_screen(name) && strcmp(name, "none") != 0;
    if (!filter[0] || strcmp(filter, name) == 0 || text_in_list(filter, name))
        return true;
    text_clean(text, sizeof text, process_package(name));
    if (strchr(name, ':') && text_in_list(filter, text))
        return true;
    text_format(text, sizeof text, "%" PRId32, pid);
    return pid > 0 && text_in_list(filter, text);
}

struct app_label app_label_of(int32_t pid, const char *name)
{
    struct app_label label = {"the screen"};

    if (name[0])
        text_copy(label.text, sizeof label.text, name);
    else if (pid != 0)
        text_format(label.text, sizeof label.text, "process %" PRId32, pid);
    return label;
}
