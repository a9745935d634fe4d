#include "capture/android/perfetto/note.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/wire.h"

enum {
    KIND = 1,
    TIME,
    NAME,
    TEXT,
    NUMBER,
    START,
    END,
    DEADLINE,
    PRESENT,
    REFRESH,
    TOKEN,
    PID,
    FLAGS,
    STAGE,
    TOOK,
    USUAL,
    INPUT_LATENCY,
    FIELD_COUNT
};
enum { VERDICT_MASK = 3, FOLLOWS_GAP = 4, OPENS_WINDOW = 8, TELLS_DROPS = 16 };
enum { NOTES_LOSSES = 1 };

static void put_known(struct buffer *out, uint32_t number, int64_t value)
{
    if (is_known(value))
        wire_put_number(out, number, (uint64_t)value);
}

static void put_stage(struct buffer *out, const struct grown_stage *stage)
{
    if (stage->stage == CAUSE_NONE)
        return;
    wire_put_number(out, STAGE, stage->stage);
    put_known(out, TOOK, stage->took_ns);
    put_known(out, USUAL, stage->usual_ns);
}

static void put_frame(struct buffer *out, const struct source_frame *frame)
{
    wire_put_number(out, NUMBER, frame->source);
    wire_put_number(out, FLAGS,
                    frame->verdict | (frame->follows_gap ? FOLLOWS_GAP : 0) | (frame->opens_window ? OPENS_WINDOW : 0) |
                        (frame->tells_drops ? TELLS_DROPS : 0));
    wire_put_number(out, PID, (uint32_t)frame->pid);
    wire_put_bytes(out, NAME, frame->app);
    wire_put_bytes(out, TEXT, frame->layer);
    put_known(out, REFRESH, frame->refresh_ns);
    put_known(out, TOKEN, frame->token);
    put_known(out, START, frame->start_ns);
    put_known(out, END, frame->end_ns);
    put_known(out, DEADLINE, frame->deadline_ns);
    put_known(out, PRESENT, frame->present_ns);
    put_known(out, INPUT_LATENCY, frame->input_latency_ns > 0 ? frame->input_latency_ns : UNKNOWN);
    put_stage(out, &frame->stage);
}

static void put_incident(struct buffer *out, const struct incident *incident)
{
    wire_put_number(out, NUMBER, incident->kind);
    if (incident->kind == INCIDENT_NONE)
        return;
    wire_put_number(out, FLAGS, incident->is_over);
    wire_put_number(out, PID, (uint32_t)incident->pid);
    wire_put_text(out, NAME, incident->app);
    wire_put_text(out, TEXT, incident->reason);
    put_known(out, START, incident->since_ns);
}

static void put_vital(struct buffer *out, const struct vital *vital)
{
    wire_put_number(out, NUMBER, vital->kind);
    wire_put_number(out, FLAGS, vital->launch);
    wire_put_number(out, PID, (uint32_t)vital->pid);
    wire_put_text(out, NAME, vital->app);
    wire_put_text(out, TEXT, vital->name);
    put_known(out, START, vital->kind == VITAL_MEMORY ? UNKNOWN : vital->since_ns);
    put_known(out, TOKEN, vital->amount);
}

static void put_members(struct buffer *out, enum note_kind kind, const struct event *event)
{
    uint64_t bits = 0;

    if (kind != NOTE_FRAME)
        put_known(out, TIME, event->time_ns);
    switch (kind) {
    case NOTE_HEAD:
        wire_put_number(out, FLAGS, NOTES_LOSSES);
        wire_put_number(out, NUMBER, NOTE_VERSION);
        break;
    case NOTE_SOURCE:
        wire_put_number(out, NUMBER, event->source);
        break;
    case NOTE_TICK:
        put_known(out, END, event->tick.complete_ns);
        put_known(out, NUMBER, event->tick.host_wall_ns);
        break;
    case NOTE_GAP:
        wire_put_text(out, NAME, loss_name(event->gap.reason));
        put_known(out, START, event->gap.start_ns);
        break;
    case NOTE_LOSS:
        wire_put_text(out, NAME, loss_name(event->loss.kind));
        wire_put_text(out, TEXT, event->loss.detail ? event->loss.detail : "");
        wire_put_number(out, NUMBER, event->loss.count);
        break;
    case NOTE_GAUGE:
        memcpy(&bits, &event->gauge.value, sizeof bits);
        wire_put_text(out, NAME, event->gauge.name);
        wire_put_number(out, NUMBER, bits);
        break;
    case NOTE_FACT:
        wire_put_text(out, NAME, event->fact.name);
        wire_put_bytes(out, TEXT, event->fact.value);
        break;
    case NOTE_FRAME:
        put_frame(out, &event->frame);
        break;
    case NOTE_STAGE:
        wire_put_number(out, PID, (uint32_t)event->stage.pid);
        put_known(out, TOKEN, event->stage.token);
        put_stage(out, &event->stage.grown);
        break;
    case NOTE_INCIDENT:
        put_incident(out, event->incident);
        break;
    case NOTE_VITAL:
        put_vital(out, event->vital);
        break;
    case NOTE_MARK:
        wire_put_number(out, NUMBER, event->mark.role);
        wire_put_bytes(out, TEXT, event->mark.name);
        break;
    default:
        break;
    }
}

size_t note_open_packet(struct buffer *out)
{
    const size_t packet = wire_open(out, TRACE_PACKET);

    wire_put_number(out, PACKET_SEQUENCE, NOTE_SEQUENCE);
    return packet;
}

static void put_note(struct buffer *out, enum note_kind kind, const struct event *event)
{
    const size_t packet = note_open_packet(out);
    const size_t note = wire_open(out, PACKET_NOTE);

    wire_put_number(out, KIND, kind);
    put_members(out, kind, event);
    wire_close(out, note);
    wire_close(out, packet);
}

static const enum event_type EVENT_OF[NOTE_KIND_COUNT] = {
    [NOTE_SOURCE] = EVENT_SOURCE, [NOTE_TICK] = EVENT_TICK,         [NOTE_GAP] = EVENT_GAP,
    [NOTE_LOSS] = EVENT_LOSS,     [NOTE_GAUGE] = EVENT_GAUGE,       [NOTE_FACT] = EVENT_FACT,
    [NOTE_FRAME] = EVENT_FRAME,   [NOTE_INCIDENT] = EVENT_INCIDENT, [NOTE_MARK] = EVENT_MARK,
    [NOTE_STAGE] = EVENT_STAGE,   [NOTE_VITAL] = EVENT_VITAL,       [NOTE_TRACE_END] = EVENT_TRACE_END,
};

void note_put_event(struct buffer *out, const struct event *event)
{
    for (enum note_kind kind = NOTE_SOURCE; kind < NOTE_KIND_COUNT; kind++) {
        if (EVENT_OF[kind] == event->type)
            put_note(out, kind, event);
    }
}

void note_put_head(struct buffer *out, int64_t after_ns)
{
    put_note(out, NOTE_HEAD, &(struct event){.time_ns = after_ns});
}

void note_put_session(struct buffer *out)
{
    put_note(out, NOTE_SESSION, &(struct event){.time_ns = UNKNOWN});
}

struct fields {
    int64_t of[FIELD_COUNT]; /* UNKNOWN where absent. */
    uint64_t number;
    struct bytes name;
    struct bytes text;
};

static bool read_fields(struct bytes payload, struct fields *fields)
{
    static const unsigned times[] = {TIME, START, END, DEADLINE, PRESENT, REFRESH, TOOK, USUAL};
    struct wire_field field;

    *fields = (struct fields){0};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields->of[i] = UNKNOWN;
    while (wire_next(&payload, &field)) {
        if (field.number == NAME)
            fields->name = field.bytes;
        else if (field.number == TEXT)
            fields->text = field.bytes;
        else if (field.number < FIELD_COUNT)
            fields->of[field.number] = (int64_t)field.value;
        if (field.number == NUMBER)
            fields->number = field.value;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(times); i++) {
        if (is_known(fields->of[times[i]]) && !is_valid_time(fields->of[times[i]]))
            return false;
    }
    return payload.size == 0;
}

/* None for a stage of a later version. */
static struct grown_stage read_stage(const int64_t *of)
{
    if (of[STAGE] <= CAUSE_UNKNOWN || of[STAGE] >= CAUSE_COUNT || !is_known(of[TOOK]))
        return (struct grown_stage){0};
    return (struct grown_stage){(enum cause)of[STAGE], of[TOOK], of[USUAL]};
}

static bool read_frame(const struct fields *fields, struct event *event)
{
    const int64_t *of = fields->of;
    const uint64_t flags = (uint64_t)of[FLAGS];

    event->frame = (struct source_frame){.source = (enum frame_source)fields->number,
                                         .verdict = (enum verdict)(flags & VERDICT_MASK),
                                         .follows_gap = flags & FOLLOWS_GAP,
                                         .opens_window = flags & OPENS_WINDOW,
                                         .tells_drops = flags & TELLS_DROPS,
                                         .pid = (int32_t)of[PID],
                                         .app = fields->name,
                                         .layer = fields->text,
                                         .token = of[TOKEN],
                                         .start_ns = of[START],
                                         .end_ns = of[END],
                                         .deadline_ns = of[DEADLINE],
                                         .present_ns = of[PRESENT],
                                         .refresh_ns = of[REFRESH],
                                         .input_latency_ns = is_valid_time(of[INPUT_LATENCY]) ? of[INPUT_LATENCY] : 0,
                                         .stage = read_stage(of)};
    event->time_ns = max_i64(of[PRESENT], max_i64(of[END], of[START]));
    return is_known(event->time_ns) && fields->number < SOURCE_COUNT && event->frame.verdict <= VERDICT_MISSED;
}

static bool read_incident(const struct fields *fields, struct note *note)
{
    note->incident = (struct incident){.kind = (enum incident_kind)fields->number,
                                       .pid = (int32_t)fields->of[PID],
                                       .since_ns = fields->of[START],
                                       .is_over = fields->of[FLAGS] == 1};
    text_clean(note->incident.app, sizeof note->incident.app, fields->name);
    text_clean(note->incident.reason, sizeof note->incident.reason, fields->text);
    note->event.incident = &note->incident;
    return is_known(note->event.time_ns) && fields->number < INCIDENT_KIND_COUNT;
}

static bool read_vital(const struct fields *fields, struct note *note)
{
    if (fields->number >= VITAL_KIND_COUNT || (uint64_t)fields->of[FLAGS] >= LAUNCH_TYPE_COUNT)
        return false;
    note->vital = (struct vital){.kind = (enum vital_kind)fields->number,
                                 .launch = (enum launch_type)fields->of[FLAGS],
                                 .pid = (int32_t)fields->of[PID],
                                 .since_ns = fields->of[START],
                                 .amount = fields->of[TOKEN]};
    text_clean(note->vital.app, sizeof note->vital.app, fields->name);
    text_clean(note->vital.name, sizeof note->vital.name, fields->text);
    note->event.vital = &note->vital;
    return vital_is_sound(&note->vital, note->event.time_ns);
}

static bool read_members(const struct fields *fields, struct note *note)
{
    struct event *event = &note->event;

    switch (note->kind) {
    case NOTE_SOURCE:
        event->source = (enum frame_source)fields->number;
        return fields->number < SOURCE_COUNT;
    case NOTE_TICK:
        event->tick.complete_ns = fields->of[END];
        event->tick.host_wall_ns = is_valid_wall_time(fields->of[NUMBER]) ? fields->of[NUMBER] : UNKNOWN;
        return is_known(event->time_ns);
    case NOTE_GAP:
        event->gap.reason = loss_named(note->name);
        event->gap.start_ns = fields->of[START];
        return fields->name.size > 0 && fields->name.size < LOSS_NAME_MAX;
    case NOTE_LOSS:
        text_clean(note->detail, sizeof note->detail, fields->text);
        event->loss.kind = loss_named(note->name);
        event->loss.count = fields->number;
        event->loss.detail = note->detail[0] ? note->detail : NULL;
        return fields->name.size > 0 && fields->name.size < LOSS_NAME_MAX;
    case NOTE_GAUGE:
        event->gauge.name = note->name;
        memcpy(&event->gauge.value, &fields->number, sizeof event->gauge.value);
        return is_known(event->time_ns) && !isinf(event->gauge.value);
    case NOTE_FACT:
        event->fact.name = note->name;
        event->fact.value = fields->text;
        return true;
    case NOTE_FRAME:
        return read_frame(fields, event);
    case NOTE_STAGE:
        event->stage = (struct fetched_stage){
            .pid = (int32_t)fields->of[PID], .token = fields->of[TOKEN], .grown = read_stage(fields->of)};
        return is_known(event->time_ns);
    case NOTE_INCIDENT:
        return read_incident(fields, note);
    case NOTE_VITAL:
        return read_vital(fields, note);
    case NOTE_MARK:
        event->mark.role = (enum mark_role)fields->number;
        event->mark.name = fields->text;
        return is_known(event->time_ns) && fields->number < MARK_ROLE_COUNT;
    default:
        return true;
    }
}

bool note_read(struct bytes payload, struct note *note)
{
    struct fields fields;

    if (!read_fields(payload, &fields))
        return false;
    note->kind = (uint64_t)fields.of[KIND] < NOTE_KIND_COUNT ? (enum note_kind)fields.of[KIND] : NOTE_UNKNOWN;
    note->version = fields.number;
    note->notes_losses = (uint64_t)fields.of[FLAGS] & NOTES_LOSSES;
    note->event = (struct event){.type = EVENT_OF[note->kind], .time_ns = fields.of[TIME]};
    text_clean(note->name, sizeof note->name, note->kind == NOTE_FRAME ? (struct bytes){0} : fields.name);
    return read_members(&fields, note);
}
