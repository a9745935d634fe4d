#include "recording/recording_requests.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "recording/segment.h"
#include "transport/random.h"

enum { SHORT_ID_MIN = 6, SEGMENTS_A_REPLY = 256 };

static struct phone_recording *recording_of(const struct recording_service *service, const char *device)
{
    struct phone_recording *recording = NULL;

    for (size_t i = 0; (recording = service->recording_at(service->context, i)); i++) {
        if (strcmp(phone_recording_recent(recording)->device, device) == 0)
            break;
    }
    return recording;
}

static int no_index(const struct recording_service *service, struct error *err)
{
    return error_set(err, -EIO, "its recordings cannot be read: %s", segment_store_problem(service->store));
}

/* From the segment, in memory or on disk, that says most about that moment. */
static bool position_at(struct segment_index *index, const struct phone_recording *recording, const char *device,
                        int64_t wall_ns, struct position *position)
{
    const struct segment *near =
        recording ? recent_segments_near_wall(phone_recording_recent(recording), wall_ns) : NULL;
    struct segment stored;

    if ((!near || near->start_wall_ns > wall_ns) && segment_index_near(index, device, wall_ns, &stored) &&
        (!near || stored.id < near->id))
        near = &stored;
    if (near)
        *position = (struct position){near->stream, segment_time_at(near, wall_ns)};
    return near != NULL;
}

static int resolve_range(const struct recording_service *service, struct segment_index *index,
                         const Jankd__V1__SessionQuery *query, struct pin *pin, struct error *err)
{
    const struct phone_recording *recording = recording_of(service, pin->device);
    const int64_t last_ns = GET_MS(query, last_ms);
    struct stretch *stretch = &pin->stretch;

    if (recording && phone_recording_is_running(recording))
        phone_recording_extend_to_now(recording, stretch);
    const int64_t now_ns = max_i64(stretch->to_wall_ns, clock_wall_ns() - (stretch->to_wall_ns > 0 ? 5 * NS_PER_S : 0));
    stretch->to_wall_ns = query->has_to_ms ? min_i64(GET_MS(query, to_ms), now_ns) : now_ns;
    stretch->from_wall_ns = is_known(last_ns) ? max_i64(0, now_ns - last_ns) : GET_MS(query, from_ms);
    if (!is_valid_wall_time(stretch->from_wall_ns) || stretch->to_wall_ns < stretch->from_wall_ns)
        return error_set(err, -EINVAL, "the range is empty, or lies in the future");
    if (position_at(index, recording, pin->device, stretch->from_wall_ns, &stretch->from) &&
        position_at(index, recording, pin->device, stretch->to_wall_ns, &stretch->to))
        return 1;
    if (recording && !phone_recording_is_on(recording))
        return error_set(err, -ENOENT, "%s is not recorded, as [recording] record is off", pin->device);
    return error_set(err, -ENOENT, "it has no recording of %s", pin->device);
}

/* 1 with the stretch in `pin`; 0 if this rack knows of no such pin. */
static int resolve(const struct recording_service *service, struct segment_index *index, const struct request *request,
                   struct pin *pin, struct buffer *preface, struct error *err)
{
    const Jankd__V1__SessionQuery *query = request->body;

    *pin = (struct pin){0};
    if (query->pin) {
        char id[PIN_ID_MAX];

        if (!text_copy(id, sizeof id, query->pin))
            return 0;
        if (strlen(id) >= SHORT_ID_MIN && segment_index_complete_id(index, (enum pin_kind)query->kind, id) > 1)
            return error_set(err, -ENOTUNIQ, "several ids begin with %s; give more of it", id);
        return segment_index_get_pin(index, (enum pin_kind)query->kind, id, pin, preface);
    }
    if (!request->device)
        return error_set(err, -EINVAL, "a range needs a device");
    text_copy(pin->device, sizeof pin->device, request->device);
    if (query->stretch)
        return stretch_take(query->stretch, &pin->stretch) ? 1 : error_set(err, -EINVAL, "the stretch is not whole");
    return resolve_range(service, index, query, pin, err);
}

static void reply_session(const struct request *request, const struct pin *pin, const struct segment *segments,
                          size_t count, const char *problem)
{
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    Jankd__V1__Session session = JANKD__V1__SESSION__INIT;
    struct arena arena = {0};

    session.device = (char *)pin->device;
    session.stretch = stretch_put(&arena, &pin->stretch);
    PUT_IF(&session, open, pin->is_open, true);
    PUT_IF(&session, more, count == SEGMENTS_A_REPLY, true);
    PUT_TEXT(&session, problem, problem);
    PUT_IF(&session, preface, pin->preface.size > 0,
           ((ProtobufCBinaryData){pin->preface.size, (uint8_t *)pin->preface.data}));
    LIST_RESERVE(&arena, &session, segments, count);
    while (session.n_segments < count) {
        session.segments[session.n_segments] = segment_put(&arena, &segments[session.n_segments]);
        session.n_segments++;
    }
    reply.session = &session;
    requests_reply(request->requests, &request->asker, &reply);
    arena_done(&arena);
}

static int describe_session(const struct recording_service *service, const struct request *request,
                            struct buffer *preface, struct error *err)
{
    const Jankd__V1__SessionQuery *query = request->body;
    struct segment_index *index = segment_store_index(service->store);
    struct segment segments[SEGMENTS_A_REPLY];
    char problem[ERROR_MESSAGE_MAX];
    struct pin pin;

    if (!index)
        return no_index(service, err);
    const int found = resolve(service, index, request, &pin, preface, err);
    segment_store_check(service->store);
    if (found == 0)
        requests_reply(request->requests, &request->asker, NULL);
    if (found <= 0)
        return found;

    struct phone_recording *recording = recording_of(service, pin.device);
    if (recording && pin.is_open)
        phone_recording_extend_to_now(recording, &pin.stretch);
    if (recording)
        phone_recording_keep(recording, &pin.stretch);
    if (!(index = segment_store_index(service->store)))
        return no_index(service, err);
    const size_t count =
        segment_index_within(index, pin.device, &pin.stretch, query->after_id, segments, SEGMENTS_A_REPLY);
    segment_store_check(service->store);
    text_copy(problem, sizeof problem, segment_store_problem(service->store));
    reply_session(request, &pin, segments, count, problem);
    return 0;
}

static int serve_session(void *service, const struct request *request, struct error *err)
{
    struct buffer preface = {.limit = PREFACE_MAX};
    const int result = describe_session(service, request, &preface, err);

    buffer_done(&preface);
    return result;
}

/* A reply that finds no room is dropped: the asker's window then stops, and it asks again. */
static int serve_chunk(void *context, const struct request *request, struct error *err)
{
    const struct recording_service *service = context;
    const Jankd__V1__Chunk *wanted = request->body;
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    Jankd__V1__Chunk chunk = JANKD__V1__CHUNK__INIT;
    uint8_t data[CHUNK_BYTES];

    if (!wanted->has_segment || !is_valid_time(wanted->segment) || !is_valid_time(wanted->offset))
        return error_set(err, -EINVAL, "a chunk needs a segment and an offset");
    const int64_t size = segment_store_read(service->store, wanted->segment, wanted->offset, data, sizeof data);
    PUT(&chunk, segment, wanted->segment);
    PUT(&chunk, offset, wanted->offset);
    PUT_IF(&chunk, data, size >= 0, ((ProtobufCBinaryData){(size_t)max_i64(size, 0), data}));
    if (size < 0 && size != -ENOENT && size != -EIO)
        return error_set(err, (int)size, "segment %" PRId64 " cannot be read: %s", wanted->segment,
                         strerror((int)-size));
    reply.chunk = &chunk;
    requests_reply_bulk(request->requests, &request->asker, &reply);
    return 0;
}

static void add_listed(struct arena *arena, Jankd__V1__Sessions *sessions, const struct listed *listed)
{
    Jankd__V1__Listed *line = LIST_ADD(arena, sessions, listed, jankd__v1__listed__descriptor);

    PUT_ENUM(line, kind, listed->pin.kind);
    PUT_TEXT(line, id, listed->pin.id);
    PUT_TEXT(line, device, listed->pin.device);
    PUT_TEXT(line, rule, listed->pin.rule);
    PUT_MS(line, from_ms, listed->pin.stretch.from_wall_ns);
    PUT_IF(line, to_ms, !listed->pin.is_open, listed->pin.stretch.to_wall_ns / NS_PER_MS);
    PUT(line, bytes, listed->bytes);
}

/* What each phone has in memory. */
static void add_histories(const struct recording_service *service, const char *device, struct arena *arena,
                          Jankd__V1__Sessions *sessions)
{
    const struct phone_recording *recording = NULL;

    for (size_t i = 0; i < SESSIONS_LISTED_MAX && (recording = service->recording_at(service->context, i)); i++) {
        const struct recent_segments *recent = phone_recording_recent(recording);
        const struct segment *oldest = recent_segments_near_wall(recent, 0);

        if (!oldest || (device && strcmp(device, recent->device) != 0))
            continue;
        Jankd__V1__Listed *line = LIST_ADD(arena, sessions, listed, jankd__v1__listed__descriptor);
        line->device = (char *)recent->device;
        PUT(line, in_memory, true);
        PUT_MS(line, from_ms, oldest->start_wall_ns);
        PUT_IF(line, to_ms, !phone_recording_is_running(recording),
               recent_segments_near_wall(recent, INT64_MAX)->end_wall_ns / NS_PER_MS);
        PUT(line, bytes, recent->bytes);
    }
}

static int serve_sessions(void *context, const struct request *request, struct error *err)
{
    const struct recording_service *service = context;
    const Jankd__V1__SessionsQuery *query = request->body;
    struct segment_index *index = segment_store_index(service->store);
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    Jankd__V1__Sessions sessions = JANKD__V1__SESSIONS__INIT;
    struct arena arena = {0};
    struct listed *listed = index ? malloc((SESSIONS_LISTED_MAX + 1) * sizeof *listed) : NULL;

    if (!listed)
        return index ? error_set(err, -ENOMEM, "out of memory") : no_index(service, err);
    const int64_t since_ns = query->has_max_age_ms ? known_difference(clock_wall_ns(), GET_MS(query, max_age_ms)) : 0;
    const size_t count = segment_index_list(index, request->device, since_ns, listed, SESSIONS_LISTED_MAX + 1);
    segment_store_check(service->store);
    LIST_RESERVE(&arena, &sessions, listed, 2 * (size_t)SESSIONS_LISTED_MAX);
    add_histories(service, request->device, &arena, &sessions);
    for (size_t i = 0; i < min_size(count, SESSIONS_LISTED_MAX); i++)
        add_listed(&arena, &sessions, &listed[i]);
    PUT_IF(&sessions, more, count > SESSIONS_LISTED_MAX, true);
    reply.sessions = &sessions;
    requests_reply(request->requests, &request->asker, &reply);
    arena_done(&arena);
    free(listed);
    return 0;
}

static int serve_record(void *context, const struct request *request, struct error *err)
{
    const struct recording_service *service = context;
    const Jankd__V1__Record *record = request->body;
    const int64_t duration_ns = GET_MS(record, duration_ms);
    struct phone_recording *recording = recording_of(service, request->device);
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    char id[PIN_ID_MAX];

    if (duration_ns < NS_PER_S || duration_ns > RECORD_DURATION_MAX_S * NS_PER_S)
        return error_set(err, -EINVAL, "a recording lasts from 1 s to 1 h");
    if (recording && !phone_recording_is_on(recording))
        return error_set(err, -EPERM, "%s is not recorded, as [recording] record is off", request->device);
    if (!recording || !phone_recording_is_running(recording))
        return error_set(err, -EAGAIN, "%s is not being captured; see jankctl devices", request->device);
    if (!segment_store_make_room(service->store, 0))
        return error_set(err, -ENOSPC, "it cannot record: %s", segment_store_problem(service->store));
    text_format(id, sizeof id, "%016" PRIx64, random_id());
    if (!phone_recording_record(recording, id, duration_ns))
        return error_set(err, -EBUSY, "%s already has %d recordings going", request->device, OPEN_PINS_MAX);
    reply.record_id = id;
    requests_reply(request->requests, &request->asker, &reply);
    return 0;
}

void recording_service_open(struct recording_service *service, struct requests *requests)
{
    static const struct request_row rows[] = {
        {"sessions", 0, serve_sessions},
        {"session", 0, serve_session},
        {"chunk", 0, serve_chunk},
        {"record", REQUEST_COMMAND | REQUEST_NEEDS_PHONE, serve_record},
    };

    requests_serve(requests, rows, ARRAY_LENGTH(rows), service);
}
