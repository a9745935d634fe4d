/* What the codecs share: bounded memory for protobuf-c, and fields whose absence means unknown. */
#pragma once
#include <math.h>

#include "base/text.h"
#include "model/losses.h"
#include "schemas/jankd.pb-c.h"
#include "transport/codec/codec.h"

/* Memory for one message's tree, freed all at once. Zeroed is empty. Its cap also stops a payload that would unpack
 * into far more than its own size. */
struct arena {
    uint8_t *memory;
    size_t used;
};

void arena_done(struct arena *arena);

/* For encoders, whose needs are bounded by the result types, so it never returns NULL. */
void *arena_array(struct arena *arena, size_t count, size_t size);
void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type);

void message_pack(const ProtobufCMessage *message, struct buffer *out);

/* NULL, with the reason in `err`, unless the payload is of that type and within bounds. */
void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes payload,
                     struct error *err);

#define PUT(message, field, value) ((message)->has_##field = 1, (message)->field = (value))
#define PUT_IF(message, field, condition, value) ((message)->has_##field = (condition), (message)->field = (value))
#define PUT_KNOWN(message, field, value) PUT_IF(message, field, is_known(value), value)
#define PUT_MS(message, field, value_ns) PUT_IF(message, field, is_known(value_ns), (value_ns) / NS_PER_MS)
#define PUT_NUMBER(message, field, value) PUT_IF(message, field, isfinite(value), value)
#define PUT_ENUM(message, field, value) PUT_IF(message, field, (value) != 0, (__typeof__((message)->field))(value))
#define PUT_TEXT(message, field, value) ((message)->field = (value)[0] ? (char *)(value) : NULL)

/* A number too large to compute with is unknown, and an enum value from a newer schema is `otherwise`. */
#define GET_KNOWN(message, field) bounded_or_unknown((message)->has_##field, (message)->field)
#define GET_MS(message, field) ms_to_ns((message)->has_##field, (message)->field)
#define GET_NUMBER(message, field) ((message)->has_##field && isfinite((message)->field) ? (message)->field : NAN)
#define GET_ENUM(message, field, count, otherwise)                                                                     \
    ((unsigned)(message)->field < (count) ? (unsigned)(message)->field : (otherwise))
#define GET_TEXT(out, message, field) text_copy(out, sizeof(out), (message)->field)

/* Makes room for `count` entries of a repeated message field, and adds one. */
#define LIST_RESERVE(arena, message, field, count) ((message)->field = arena_array(arena, count, sizeof(void *)))
#define LIST_ADD(arena, message, field, type) ((message)->field[(message)->n_##field++] = arena_message(arena, &(type)))

static inline int64_t bounded_or_unknown(bool present, int64_t value)
{
    return present && value >= -TIME_MAX_NS && value <= TIME_MAX_NS ? value : UNKNOWN;
}

static inline int64_t ms_to_ns(bool present, int64_t value_ms)
{
    return present && value_ms >= 0 && value_ms <= INT64_MAX / NS_PER_MS ? value_ms * NS_PER_MS : UNKNOWN;
}

Jankd__V1__Loss **losses_put(struct arena *arena, const struct losses *losses);
void losses_take(struct losses *losses, Jankd__V1__Loss *const *list, size_t count);

/* The message borrows the text. `summary` is the one whose apps they may point at, or NULL. */
Jankd__V1__Signature **signatures_put(struct arena *arena, const struct signature_cost *list, size_t count,
                                      const struct summary *summary);
struct signature_cost signature_take(const Jankd__V1__Signature *entry, const struct summary *summary);

/* The message borrows the reasons. */
void gaps_put(struct arena *arena, Jankd__V1__Summary *message, const struct capture_gap *gaps, size_t count);
struct capture_gap gap_take(const Jankd__V1__Gap *entry);

/* No run is a NULL message. Tags that do not fit a label are an error. */
Jankd__V1__Run *run_label_put(struct arena *arena, const struct run_label *label);
MUST_CHECK int run_label_take(struct run_label *label, const Jankd__V1__Run *message, struct error *err);

/* The schema's GaugeId for a gauge, or 0. An id from a newer schema is named "gauge_N". */
unsigned gauge_id_of(const char *name);
void gauge_name_of(unsigned id, char name[READING_NAME_MAX]);

/* The point is the second that ends at the message's `end_ns`. */
Jankd__V1__LiveFps live_fps_put(struct fps_point point);
struct fps_point live_fps_take(const Jankd__V1__LiveFps *message);

/* A checkup's message borrows its text. Taking adds to what `checkup` has. */
Jankd__V1__Checkup *checkup_put(struct arena *arena, const struct checkup *checkup);
void checkup_take(struct checkup *checkup, const Jankd__V1__Checkup *message);
