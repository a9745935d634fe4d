/* Results to and from the messages of schemas/jankd.proto. Encoders append to `out`, and report a full buffer through
 * `out->overflowed`. Decoders trust nothing: they clean text, check every bound, and return 0 or -EBADMSG. */
#pragma once
#include "base/buffer.h"
#include "model/alert.h"
#include "transport/topic.h"

#define SEQ_MAX ((uint64_t)TIME_MAX_NS)

struct stamp {
    uint64_t store_id; /* 0 if there is none, and so for `seq`. */
    uint64_t seq;
    int64_t wall_ns; /* May be UNKNOWN. Travels in milliseconds. */
    bool clock_synchronised;
};

/* The first fields of any status, state, summary or alert. What is absent is not written. */
void stamp_encode(const struct stamp *stamp, struct buffer *out);
MUST_CHECK int stamp_decode(struct bytes payload, struct stamp *stamp, struct error *err);

/* These two carry their own time; the outbox puts the store's id and the number in front. */
void summary_encode(const struct summary *summary, struct buffer *out);
void alert_encode(const struct alert *alert, struct buffer *out);
MUST_CHECK int summary_decode(struct bytes payload, struct summary *summary, struct error *err);
MUST_CHECK int alert_decode(struct bytes payload, struct alert *alert, struct error *err);

/* A note stands for summaries that were dropped: it has their periods as gaps, their losses, and how many they and
 * their frames were. It starts empty, and ends as a part of a later encoded summary of the same phone. */
void dropped_note_add(struct buffer *note, struct bytes summary);
void dropped_note_attach(struct bytes note, struct buffer *summary);

struct last_numbers {
    uint64_t summary;
    uint64_t alert;
};

/* A message is a stamp followed by these, as protobuf merges what is joined. */
void last_numbers_encode(struct last_numbers last, struct buffer *out);
void state_encode(const struct device_state *state, struct buffer *out);
void status_encode(const struct rack_status *status, struct buffer *out);
MUST_CHECK int state_decode(struct bytes payload, struct device_state *state, struct last_numbers *last,
                            struct error *err);
MUST_CHECK int status_decode(struct bytes payload, struct rack_status *status, struct error *err);

struct range {
    char device[DEVICE_ID_MAX];
    enum topic_kind kind; /* TOPIC_SUMMARY or TOPIC_ALERT. */
    uint64_t store_id;    /* 0 for whichever the rack has. */
    uint64_t first_seq;
    uint64_t last_seq;
    int64_t max_age_ns; /* UNKNOWN unless it is history that is asked for. */
};

struct query {
    char id[DEVICE_ID_MAX];
    struct range range;
};

void query_encode(const struct query *query, struct buffer *out);

/* After a failure `query->id` is empty, unless there is someone to tell. */
MUST_CHECK int query_decode(struct bytes payload, struct query *query, struct error *err);

struct reply {
    struct range range;
    uint64_t newest_seq;
    struct bytes rest; /* Borrowed; for reply_take_message(). */
};

/* A reply is its messages and its head, in any order; or an error alone. */
void reply_encode_message(enum topic_kind kind, struct bytes payload, struct buffer *out);
void reply_encode_head(const struct reply *reply, struct buffer *out);
void reply_encode_error(const char *error, struct buffer *out);

/* -EREMOTE, with the rack's words, for a reply that is an error. */
MUST_CHECK int reply_decode(struct bytes payload, struct reply *reply, struct error *err);
bool reply_take_message(struct reply *reply, struct bytes *payload);

#define CONFIG_VERSION_MAX (UINT64_C(1) << 53)

/* After a key's name. */
#define CONFIG_ONLY_LOCAL                                                                                              \
    "can be set only in the rack's own file: remote config never names a broker, credential, path, address or program"
