#include "agent/worker/link.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"

#define IS_CLEAN(array) is_clean(array, sizeof(array))

size_t link_order_size(const struct link_order *order)
{
    switch (order->type) {
    case LINK_START:
        return sizeof *order;
    case LINK_PROFILE:
    case LINK_STOP:
        return offsetof(struct link_order, start);
    default:
        return 0;
    }
}

struct item_header {
    uint16_t type;
    uint16_t size;
};

static void close_item(struct link_packet *packet, enum link_report_type type, size_t size)
{
    memcpy(packet->content + packet->size, &(struct item_header){(uint16_t)type, (uint16_t)size},
           sizeof(struct item_header));
    packet->size += sizeof(struct item_header) + size;
}

/* NULL if there is none. */
static uint8_t *room_for(struct link_packet *packet, size_t size)
{
    const size_t start = packet->size + sizeof(struct item_header);

    return start + size <= sizeof packet->content ? packet->content + start : NULL;
}

bool link_put(struct link_packet *packet, enum link_report_type type, struct bytes member)
{
    uint8_t *room = room_for(packet, member.size);

    if (room && member.size > 0)
        memcpy(room, member.data, member.size);
    if (room)
        close_item(packet, type, member.size);
    return room != NULL;
}

bool link_put_record(struct link_packet *packet, const struct record *record)
{
    uint8_t *room = room_for(packet, PACKED_RECORD_MAX);

    if (room)
        close_item(packet, LINK_RECORDS, record_pack(record, room));
    return room != NULL;
}

static bool take_item(struct bytes *packet, enum link_report_type *type, struct bytes *member)
{
    struct item_header header;
    struct bytes taken;

    if (!bytes_take(packet, sizeof header, &taken))
        return false;
    memcpy(&header, taken.data, sizeof header);
    *type = (enum link_report_type)header.type;
    return bytes_take(packet, header.size, member);
}

/* SIZE_MAX for a type that does not exist. */
static size_t member_size(const struct link_report *report)
{
    switch (report->type) {
    case LINK_STATUS:
        return sizeof report->status;
    case LINK_HEARTBEAT:
        return sizeof report->may_block_ns;
    case LINK_EPOCH_END:
        return 0;
    case LINK_FAILURE:
        return sizeof report->failure;
    case LINK_RECORDING:
        return report->piece.block.size <= RECORDER_PIECE_MAX ? sizeof(struct block) + report->piece.block.size
                                                              : SIZE_MAX;
    default:
        return SIZE_MAX;
    }
}

/* Records that follow each other make one report. */
static bool take_report(struct bytes *packet, struct link_report *report)
{
    enum link_report_type type = 0;
    struct bytes member;

    report->record_count = 0;
    for (struct bytes rest = *packet;
         report->record_count < LINK_BATCH_MAX && take_item(&rest, &type, &member) && type == LINK_RECORDS;
         *packet = rest) {
        if (!record_unpack(member, &report->records[report->record_count++]))
            return false;
    }
    report->type = LINK_RECORDS;
    if (report->record_count > 0)
        return true;
    if (!take_item(packet, &report->type, &member) ||
        member.size > sizeof *report - offsetof(struct link_report, records))
        return false;
    report->piece.block.size = 0;
    memcpy((uint8_t *)report + offsetof(struct link_report, records), member.data, member.size);
    return member.size == member_size(report);
}

static bool is_clean(const char *text, size_t capacity)
{
    char cleaned[ERROR_MESSAGE_MAX];
    size_t size = 0;

    while (size < capacity && text[size] >= ' ' && text[size] <= '~')
        size++;
    if (size < capacity && !text[size])
        return true;
    return memchr(text, 0, capacity) && text_copy(cleaned, sizeof cleaned, text) && strcmp(cleaned, text) == 0;
}

/* Read as a byte, since loading any other value as a bool is undefined. */
static bool is_flag(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

static bool is_time(int64_t time_ns)
{
    return !is_known(time_ns) || is_valid_time(time_ns);
}

/* Also for a time that was derived by subtracting. */
static bool is_span(int64_t span_ns)
{
    return !is_known(span_ns) || (span_ns >= -TIME_MAX_NS && span_ns <= TIME_MAX_NS);
}

static bool is_explanation(const struct explanation *explanation)
{
    for (const struct hop *hop = explanation->chain; hop < explanation->chain + CHAIN_HOPS; hop++) {
        if ((unsigned)hop->cause >= CAUSE_COUNT || !is_valid_time(hop->spent_ns) || !IS_CLEAN(hop->culprit))
            return false;
    }
    return (unsigned)explanation->cause < CAUSE_COUNT && (unsigned)explanation->thread < CAUSE_THREAD_COUNT &&
           is_span(explanation->evidence_ns) && IS_CLEAN(explanation->culprit) &&
           (unsigned)explanation->stage < CAUSE_COUNT && is_flag(&explanation->has_usual) &&
           is_span(explanation->usual_ns) && is_valid_time(explanation->left_ns);
}

static bool is_incident(const struct incident *incident)
{
    return (unsigned)incident->kind < INCIDENT_KIND_COUNT && is_time(incident->since_ns) &&
           is_flag(&incident->is_over) && IS_CLEAN(incident->app) && IS_CLEAN(incident->reason);
}

/* The fault functions name the part that is wrong, or give NULL. */
static const char *frame_fault(const struct frame *frame)
{
    if ((unsigned)frame->kind > FRAME_DISPLAY || (unsigned)frame->source >= SOURCE_COUNT ||
        (unsigned)frame->verdict > VERDICT_MISSED)
        return "frame kind";
    if (!is_flag(&frame->drawn) || !is_flag(&frame->unfinished) || !is_flag(&frame->opens_window) ||
        !is_flag(&frame->follows_gap) || !is_flag(&frame->on_time_finish) || !is_flag(&frame->gpu_composition))
        return "frame flag";
    if (!is_time(frame->start_ns) || !is_time(frame->end_ns) || !is_time(frame->present_ns) ||
        !is_span(frame->expected_start_ns) || !is_span(frame->deadline_ns) || !is_span(frame->refresh_ns) ||
        !is_span(frame->input_latency_ns) || !is_known(frame_time_ns(frame)) || !is_valid_time(frame->shown_late_ns) ||
        !is_valid_time(frame->shared_ns))
        return "frame time";
    if (!is_explanation(&frame->cause) || !is_explanation(&frame->second_cause) ||
        (unsigned)frame->stage.stage >= CAUSE_COUNT)
        return "cause";
    return IS_CLEAN(frame->app) && IS_CLEAN(frame->layer) ? NULL : "frame name";
}

static const char *record_fault(const struct record *record)
{
    const bool has_time = is_known(record->time_ns);

    if (!is_time(record->time_ns))
        return "time";
    switch (record->type) {
    case RECORD_FRAME:
        return has_time ? frame_fault(&record->frame) : "time";
    case RECORD_SOURCE:
        return (unsigned)record->source < SOURCE_COUNT ? NULL : "source";
    case RECORD_TICK:
        return has_time && is_span(record->tick.complete_ns) ? NULL : "tick";
    case RECORD_GAP:
        return is_span(record->gap.start_ns) && is_loss(record->gap.reason) ? NULL : "gap";
    case RECORD_LOSS:
        return is_loss(record->loss.kind) && IS_CLEAN(record->loss.detail) ? NULL : "loss";
    case RECORD_GAUGE:
        return IS_CLEAN(record->gauge.name) ? NULL : "gauge";
    case RECORD_INCIDENT:
        return has_time && is_incident(&record->incident) ? NULL : "incident";
    case RECORD_VITAL:
        return vital_is_sound(&record->vital, record->time_ns) && IS_CLEAN(record->vital.app) &&
                       IS_CLEAN(record->vital.name)
                   ? NULL
                   : "vital";
    case RECORD_FACT:
        return IS_CLEAN(record->fact.name) && IS_CLEAN(record->fact.value) ? NULL : "fact";
    default:
        return "record type";
    }
}

static const char *status_fault(const struct live_status *status)
{
    const struct phone_problem *problem = &status->problem;

    if ((unsigned)status->state >= LIVE_STATE_COUNT || status->rank < 0 || !is_flag(&status->yields) ||
        !is_flag(&status->reads_slowly) || status->note_count > LIVE_NOTES_MAX)
        return "state";
    for (size_t i = 0; i < status->note_count; i++) {
        if (!IS_CLEAN(status->notes[i].subject) || !IS_CLEAN(status->notes[i].text))
            return "note";
    }
    if (!IS_CLEAN(problem->name) || !IS_CLEAN(problem->reason) || !IS_CLEAN(problem->fix))
        return "problem";
    if (!IS_CLEAN(status->rung) || !IS_CLEAN(status->model) || !IS_CLEAN(status->os_version) ||
        !IS_CLEAN(status->os_build) || !IS_CLEAN(status->own_serial))
        return "description";
    return NULL;
}

static const char *piece_fault(const struct block *block)
{
    const bool is_workers = block->kind == 0 || (block->kind >= BLOCK_HEAD && block->kind <= BLOCK_TICK);

    return is_workers && is_time(block->time_ns) && (!is_known(block->wall_ns) || is_valid_wall_time(block->wall_ns)) &&
                   is_known(block->time_ns) == is_known(block->wall_ns)
               ? NULL
               : "block";
}

static const char *report_fault(const struct link_report *report)
{
    const char *fault = NULL;

    switch (report->type) {
    case LINK_RECORDS:
        for (size_t i = 0; i < report->record_count && !fault; i++)
            fault = record_fault(&report->records[i]);
        return fault;
    case LINK_STATUS:
        return status_fault(&report->status);
    case LINK_HEARTBEAT:
        return report->may_block_ns >= 0 && report->may_block_ns <= LINK_BLOCK_MAX_NS ? NULL : "heartbeat";
    case LINK_FAILURE:
        return IS_CLEAN(report->failure.message) ? NULL : "failure text";
    case LINK_RECORDING:
        return piece_fault(&report->piece.block);
    default:
        return NULL;
    }
}

int link_take(struct bytes *packet, struct link_report *report, struct error *err)
{
    if (!take_report(packet, report))
        return error_set(err, -EBADMSG, "a message fits no known type");
    const char *fault = report_fault(report);

    return fault ? error_set(err, -EBADMSG, "a message holds an invalid %s", fault) : 0;
}
