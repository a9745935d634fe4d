#include "capture/ios/decode/signposts.h"

#include "base/clock.h"
#include "base/text.h"

#define MAPPING_KEY(name) "DTActivityTraceTapDeviceMach" name "Key"

#define STATUS_TIME_MAPPING 0x90000005
#define STATUS_RECORDS_LOST 0x88000064
#define STATUS_BAD_PREDICATE 0x800001F4
#define STATUS_LOGGING_FAILED_FIRST 0x80000384
#define STATUS_LOGGING_FAILED_LAST 0x80000393

enum signpost_result { SIGNPOST_NO_FRAME, SIGNPOST_FRAME, SIGNPOST_UNKNOWN_LAYOUT };

struct arguments {
    size_t count;
    struct argument {
        struct bytes name;
        const struct value *pair; /* [type, value], or NULL if the tap has taken it out. */
    } list[SIGNPOST_ARGUMENTS_MAX];
};

static struct bytes cell_text(const struct activity_row *row, const char *column)
{
    return value_text(activity_cell(row, column));
}

/* "public, name=prev_frame" gives prev_frame, and "public, signpost.description:end_time" end_time. */
static struct bytes name_in(struct bytes annotations)
{
    struct bytes name = bytes_of_text("");
    struct bytes part;

    while (bytes_take_part(&annotations, ',', &part)) {
        part = bytes_trim(part);
        if (bytes_take_prefix(&part, "name="))
            return part;
        if (bytes_take_prefix(&part, "signpost.description:") || bytes_take_prefix(&part, "signpost.generator:") ||
            bytes_take_prefix(&part, "signpost.telemetry:"))
            name = part;
    }
    return name;
}

static bool read_format(struct bytes format, struct arguments *arguments)
{
    struct bytes skipped;

    arguments->count = 0;
    while (bytes_take_until(&format, '%', &skipped)) {
        struct bytes annotations = {0};

        if (bytes_take_prefix(&format, "%"))
            continue;
        if (arguments->count == SIGNPOST_ARGUMENTS_MAX ||
            (bytes_take_prefix(&format, "{") && !bytes_take_until(&format, '}', &annotations)))
            return false;
        arguments->list[arguments->count++] = (struct argument){.name = name_in(annotations)};
    }
    return true;
}

static bool is_interval_time(struct bytes name)
{
    return bytes_is(name, "begin_time") || bytes_is(name, "end_time");
}

static const struct value *next_argument(const struct value *message, size_t *index)
{
    while (*index < value_length(message)) {
        const struct value *pair = value_at(message, (*index)++);

        if (!bytes_is(value_text(value_at(pair, 0)), "narrative-text"))
            return pair;
    }
    return NULL;
}

/* False unless the message holds exactly the arguments expected. */
static bool match_arguments(const struct value *message, bool lacks_interval_times, struct arguments *arguments)
{
    size_t index = 0;

    for (size_t i = 0; i < arguments->count; i++) {
        struct argument *argument = &arguments->list[i];

        argument->pair = NULL;
        if (!(lacks_interval_times && is_interval_time(argument->name)) &&
            !(argument->pair = next_argument(message, &index)))
            return false;
    }
    return !next_argument(message, &index);
}

static const struct argument *find(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (bytes_is(arguments->list[i].name, name))
            return &arguments->list[i];
    return NULL;
}

static bool find_bits(const struct arguments *arguments, const char *name, uint64_t *bits)
{
    const struct argument *argument = find(arguments, name);
    const struct bytes type = value_text(argument ? value_at(argument->pair, 0) : NULL);

    return argument && (bytes_starts_with(type, "uint64") || bytes_is(type, "address")) &&
           activity_number(value_at(argument->pair, 1), bits);
}

static int64_t in_range(uint64_t number)
{
    return number <= TIME_MAX_NS ? (int64_t)number : UNKNOWN;
}

static int64_t find_number(const struct arguments *arguments, const char *name)
{
    uint64_t bits = 0;

    return find_bits(arguments, name, &bits) ? in_range(bits) : UNKNOWN;
}

static enum signpost_result read_update(const struct arguments *arguments, struct swap *swap)
{
    const int64_t base = find_number(arguments, "base_mct");
    uint64_t bits = 0;

    if (!is_known(base) || !find_bits(arguments, "FrameLifetimeInterval", &bits))
        return SIGNPOST_UNKNOWN_LAYOUT;
    swap->begin = base + (int64_t)(bits >> 32);
    swap->present = base + (int64_t)(bits & UINT32_MAX);
    swap->previous_present = find_number(arguments, "FramePrevious");
    swap->display = find_bits(arguments, "args1", &bits) ? (int64_t)(bits >> 48 & 0xFF) : UNKNOWN;
    swap->refresh = find_bits(arguments, "args2", &bits) ? (int64_t)(bits & UINT32_MAX) : UNKNOWN;
    if (find_bits(arguments, "FrameInputTime", &bits))
        swap->input = base + (int64_t)(bits & UINT32_MAX);
    if (find_bits(arguments, "FrameRender", &bits)) {
        swap->render_begin = base + (int64_t)(bits >> 32);
        swap->render_end = base + (int64_t)(bits & UINT32_MAX);
    }
    if (find_bits(arguments, "FrameGPUExecute", &bits))
        swap->gpu_end = base + (int64_t)(bits & UINT32_MAX);
    return SIGNPOST_FRAME;
}

static int64_t time_of(const struct activity_row *row)
{
    uint64_t bits = 0;

    return activity_number(activity_cell(row, "time"), &bits) ? in_range(bits) : UNKNOWN;
}

static int64_t either(int64_t first, int64_t second)
{
    return is_known(first) ? first : second;
}

static void complete_from_begin(const struct tap *tap, struct swap *swap)
{
    for (size_t age = 1; age <= min_size(tap->begun, SIGNPOST_OPEN_MAX); age++) {
        const struct swap *begun = &tap->open[(tap->begun - age) % SIGNPOST_OPEN_MAX];

        if (begun->id != swap->id || (is_known(swap->display) && begun->display != swap->display))
            continue;
        swap->begin = either(swap->begin, begun->begin);
        swap->previous_present = either(swap->previous_present, begun->previous_present);
        swap->refresh = either(swap->refresh, begun->refresh);
        swap->input = either(swap->input, begun->input);
        swap->seed = either(swap->seed, begun->seed);
        swap->display = begun->display;
        return;
    }
}

static struct render *find_render(struct tap *tap, int64_t seed, int64_t display)
{
    for (size_t age = 1; age <= min_size(tap->rendered, SIGNPOST_OPEN_MAX) && is_known(seed); age++) {
        struct render *render = &tap->renders[(tap->rendered - age) % SIGNPOST_OPEN_MAX];

        if (render->seed == seed && (!is_known(display) || render->display == display))
            return render;
    }
    return NULL;
}

/* It is logged as the pass ends, and before the frame. A pass that was skipped made no frame. */
static void read_render(struct tap *tap, const struct activity_row *row, const struct arguments *arguments,
                        int64_t seed)
{
    const struct bytes event_type = cell_text(row, "event-type");
    const bool is_begin = bytes_is(event_type, "Begin");
    struct render told = {seed, find_number(arguments, "display_id"), find_number(arguments, "begin_time"), UNKNOWN};

    if (find(arguments, "skipped_render_reason"))
        return;
    if (bytes_is(event_type, "End")) {
        struct render *begun = find_render(tap, seed, told.display);

        if (begun)
            begun->end = time_of(row);
        return;
    }
    told.begin = either(told.begin, is_begin ? time_of(row) : UNKNOWN);
    told.end = is_begin ? UNKNOWN : time_of(row);
    tap->renders[tap->rendered++ % SIGNPOST_OPEN_MAX] = told;
}

/* Newer taps turn the one event into a Begin and an End row, and move its two times into their `time` column. */
static enum signpost_result read_lifetime(struct tap *tap, const struct activity_row *row,
                                          const struct arguments *arguments, struct swap *swap)
{
    const struct bytes event_type = cell_text(row, "event-type");
    const int64_t row_time = time_of(row);

    swap->begin = find_number(arguments, "begin_time");
    swap->present = find_number(arguments, "end_time");
    swap->previous_present = find_number(arguments, "prev_frame");
    swap->refresh = find_number(arguments, "refresh_interval");
    swap->display = find_number(arguments, "display_id");
    swap->seed = find_number(arguments, "frame_seed");
    swap->input = find_number(arguments, "input_time");
    if (bytes_is(event_type, "Begin")) {
        swap->begin = either(swap->begin, row_time);
        tap->open[tap->begun++ % SIGNPOST_OPEN_MAX] = *swap;
        return SIGNPOST_NO_FRAME;
    }
    if (bytes_is(event_type, "End") && find(arguments, "end_time")) {
        swap->present = either(swap->present, row_time);
        complete_from_begin(tap, swap);
    }
    const struct render *render = find_render(tap, swap->seed, swap->display);
    if (render) {
        swap->render_begin = render->begin;
        swap->render_end = render->end;
    }
    return is_known(swap->present) ? SIGNPOST_FRAME : SIGNPOST_UNKNOWN_LAYOUT;
}

static bool read_arguments(const struct activity_row *row, struct arguments *arguments)
{
    const struct value *message = activity_cell(row, "message");
    const bool is_event = bytes_is(cell_text(row, "event-type"), "Event");

    if (!read_format(cell_text(row, "format-string"), arguments))
        return false;
    /* Whether both rows of an interval carry the message is not known. */
    return (!is_event && value_length(message) == 0) || match_arguments(message, false, arguments) ||
           (!is_event && match_arguments(message, true, arguments));
}

static enum signpost_result read_frame(struct tap *tap, const struct activity_row *row, struct swap *swap)
{
    const struct bytes name = cell_text(row, "name");
    const struct bytes category = cell_text(row, "category");
    const bool is_update = bytes_is(name, "FrameUpdate");
    const bool is_late = bytes_is(category, SIGNPOST_LATE_CATEGORY);
    struct arguments arguments;
    uint64_t identifier = 0;

    if (!bytes_is(cell_text(row, "subsystem"), SIGNPOST_SUBSYSTEM))
        return SIGNPOST_NO_FRAME;
    if (bytes_is(name, "RenderInterval") && activity_number(activity_cell(row, "identifier"), &identifier) &&
        read_arguments(row, &arguments))
        read_render(tap, row, &arguments, in_range(identifier));
    if ((!is_late && !bytes_is(category, SIGNPOST_CATEGORY)) || (!is_update && !bytes_is(name, "FrameLifetime")))
        return SIGNPOST_NO_FRAME;
    if (!activity_number(activity_cell(row, "identifier"), &identifier) || !read_arguments(row, &arguments))
        return SIGNPOST_UNKNOWN_LAYOUT;
    *swap = (struct swap){.id = (int64_t)(identifier & UINT32_MAX), .is_late = is_late};
    swap->input = swap->seed = swap->render_begin = swap->render_end = swap->gpu_end = UNKNOWN;
    return is_update ? read_update(&arguments, swap) : read_lifetime(tap, row, &arguments, swap);
}

static struct bytes find_text(const struct arguments *arguments, const char *name)
{
    const struct argument *argument = find(arguments, name);

    return value_text(argument ? value_at(argument->pair, 1) : NULL);
}

static bool begin_hang(struct tap *tap, const struct activity_row *row, const struct arguments *arguments)
{
    const struct bytes type = find_text(arguments, "string2");
    uint64_t pid = 0;

    tap->hang = (struct finding){.kind = hang_kind_named(type), .wall_ns = UNKNOWN};
    if (activity_number(value_at(activity_cell(row, "process"), 0), &pid) && pid <= INT32_MAX)
        tap->hang.pid = (int32_t)pid;
    text_clean(tap->hang.name, sizeof tap->hang.name, find_text(arguments, "attribute"));
    text_format(tap->hang.reason, sizeof tap->hang.reason, "its main thread was blocked (%.*s)", (int)type.size,
                type.data);
    return type.size > 0;
}

/* One event with two times, or a Begin and an End row. */
static bool read_hang(struct tap *tap, const struct activity_row *row)
{
    struct clocks *clocks = tap->timeline->clocks;
    const struct bytes event_type = cell_text(row, "event-type");
    const bool is_end = bytes_is(event_type, "End");
    struct arguments arguments;

    if (!read_arguments(row, &arguments) || (!is_end && !begin_hang(tap, row, &arguments)))
        return false;
    if (bytes_is(event_type, "Begin")) {
        tap->hang_begin = either(find_number(&arguments, "begin_time"), time_of(row));
        return true;
    }
    const int64_t begin = is_end ? tap->hang_begin : find_number(&arguments, "begin_time");
    const int64_t end = either(find_number(&arguments, "end_time"), is_end ? time_of(row) : UNKNOWN);
    const int64_t end_ns = clocks_place(clocks, PHONE_CLOCK_CONTINUOUS, clocks_ticks_to_ns(clocks, end));
    tap->hang_begin = UNKNOWN;
    tap->hang.waited_ns = known_difference(clocks_ticks_to_ns(clocks, end), clocks_ticks_to_ns(clocks, begin));
    if (tap->hang.waited_ns < 0 || !is_known(end_ns))
        return false;
    if (tap->hang.kind != INCIDENT_NONE)
        health_take_hang(tap->health, &tap->hang, end_ns);
    return true;
}

static void lose(struct tap *tap, enum loss loss, uint64_t count)
{
    event_emit_loss(tap->timeline->sink, loss, count, NULL);
    timeline_doubt(tap->timeline);
}

static void take_row(void *context, const struct activity_row *row)
{
    struct tap *tap = context;
    struct swap swap;

    if (strcmp(row->table->name, "os-signpost") != 0)
        return;
    if (bytes_is(cell_text(row, "subsystem"), HANG_SUBSYSTEM) && bytes_is(cell_text(row, "name"), "HangInterval")) {
        event_emit_loss(tap->timeline->sink, LOSS_HANG_SIGNPOSTS_UNREADABLE, !read_hang(tap, row), NULL);
        return;
    }
    const enum signpost_result result = read_frame(tap, row, &swap);
    if (result == SIGNPOST_NO_FRAME)
        return;
    tap->has_unknown_layout = result == SIGNPOST_UNKNOWN_LAYOUT;
    if (tap->has_unknown_layout) {
        lose(tap, LOSS_SIGNPOSTS_UNKNOWN_LAYOUT, 1);
    } else if (timeline_take_swap(tap->timeline, &swap)) {
        tap->is_broken = false;
    } else {
        lose(tap, tap->timeline->clocks->denominator == 0 ? LOSS_SIGNPOSTS_WITHOUT_TIMEBASE : LOSS_SIGNPOSTS_OFF_CLOCK,
             1);
        tap->is_broken = true; /* A new tap maps the clocks anew. */
    }
}

static void take_break(void *context, enum loss loss)
{
    struct tap *tap = context;

    lose(tap, loss, 1);
    tap->is_broken = true;
}

bool tap_init(struct tap *tap, struct timeline *timeline, struct app_health *health)
{
    *tap = (struct tap){.timeline = timeline,
                        .health = health,
                        .hang_begin = UNKNOWN,
                        .activity = activity_new((struct activity_handler){take_row, take_break, tap})};
    return tap->activity != NULL;
}

void tap_done(struct tap *tap)
{
    activity_free(tap->activity);
    tap->activity = NULL;
}

void tap_start(struct tap *tap)
{
    if (tap->timeline->source == SOURCE_SIGNPOSTS)
        timeline_doubt(tap->timeline);
    activity_await_reset(tap->activity);
    timeline_tap_started(tap->timeline);
    tap->is_broken = false;
}

void tap_break(struct tap *tap)
{
    activity_await_reset(tap->activity);
    timeline_doubt(tap->timeline);
    tap->is_broken = true;
}

void tap_take_data(struct tap *tap, struct bytes content)
{
    activity_feed(tap->activity, content);
    if (!tap->activity->is_in_step && !tap->is_broken && content.size > 1)
        take_break(tap, LOSS_TRACE_WITHOUT_TABLES);
}

const struct value *tap_control(const struct value *object)
{
    return value_get(object, "DTTapMessagePlist");
}

/* 0 if there is none. */
static uint32_t status_of(const struct value *control)
{
    return (uint32_t)value_integer(value_get(control, "status"));
}

bool tap_is_time_mapping(const struct value *control)
{
    return status_of(control) == STATUS_TIME_MAPPING;
}

static void map_clocks(struct clocks *clocks, const struct value *info)
{
    const double wall_s = value_number(value_get(info, "DTActivityTraceTapDeviceTimeIntervalSince1970Key"));
    const bool is_dated = wall_s > 0 && wall_s * NS_PER_S < (double)WALL_MAX_NS;

    clocks_set_timebase(clocks, value_integer(value_get(info, MAPPING_KEY("TimebaseNumerator"))),
                        value_integer(value_get(info, MAPPING_KEY("TimebaseDenominator"))));
    clocks_map(clocks, clocks_ticks_to_ns(clocks, value_integer(value_get(info, MAPPING_KEY("AbsoluteTime")))),
               clocks_ticks_to_ns(clocks, value_integer(value_get(info, MAPPING_KEY("ContinuousTime")))),
               is_dated ? (int64_t)(wall_s * NS_PER_S) : UNKNOWN);
}

void tap_take_control(struct tap *tap, const struct value *control)
{
    const uint32_t status = status_of(control);
    struct bytes notice = value_text(value_get(control, "notice"));
    int64_t count = 0;

    if (status == STATUS_TIME_MAPPING) {
        map_clocks(tap->timeline->clocks, value_get(control, "info"));
    } else if (status == STATUS_RECORDS_LOST) {
        lose(tap, LOSS_SIGNPOSTS_LOST_ON_PHONE, bytes_take_integer(&notice, &count) && count > 0 ? (uint64_t)count : 1);
    } else if (status == STATUS_BAD_PREDICATE ||
               (status >= STATUS_LOGGING_FAILED_FIRST && status <= STATUS_LOGGING_FAILED_LAST)) {
        text_clean(tap->refusal, sizeof(tap->refusal), notice.size > 0 ? notice : bytes_of_text("no reason given"));
        lose(tap, LOSS_SIGNPOSTS_REFUSED, 1);
        timeline_tap_refused(tap->timeline);
        tap->is_broken = true;
    } else if (value_get(control, "heart") && !tap->is_broken) {
        timeline_take_heartbeat(tap->timeline, value_integer(value_get(control, "heart")));
    }
}
