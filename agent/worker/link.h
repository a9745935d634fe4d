/* The messages between the supervisor and a worker: on a SOCK_SEQPACKET pair. Both ends are one build, so they are
 * plain structs. The supervisor trusts none of what it gets. */
#pragma once
#include <limits.h>

#include "capture/live.h"
#include "model/record.h"
#include "model/status.h"
#include "recording/writer/recorder.h"

enum { LINK_FD = 3, LINK_BATCH_MAX = 16, LINK_PACKET_MAX = 48 * 1024 };

/* A worker that has nothing else to say sends a heartbeat this often. */
#define LINK_HEARTBEAT_NS NS_PER_S
#define LINK_BLOCK_MAX_NS (600 * NS_PER_S)

/* An upgrade may put a newer worker under a running supervisor. */
#define LINK_BUILD JANKD_VERSION

#define LINK_GAUGE_RECEIVED "received_bytes" /* That of struct live. */

enum link_order_type { LINK_START = 1, LINK_PROFILE, LINK_STOP };

/* From the supervisor. LINK_START comes first, and only it carries `start`. */
struct link_order {
    enum link_order_type type;
    enum live_profile profile;
    bool records;
    bool is_in_run;
    struct link_start {
        char build[PHONE_WORD_MAX];
        uint64_t report_size; /* With `settings_size`, it tells apart builds of one version. */
        uint64_t settings_size;
        bool tells_received; /* Each tick is followed by the gauge LINK_GAUGE_RECEIVED. */

        /* Above 0 for a trial, which ends by itself after this much of the phone's time. Its pieces of recording are
         * plain chunks, of all that passed. */
        int64_t trial_ns;
        struct found_phone phone;
        char id[DEVICE_ID_MAX];
        _Alignas(max_align_t) uint8_t settings[LIVE_SETTINGS_MAX];
    } start;
};

enum link_report_type {
    LINK_RECORDS = 1,
    LINK_STATUS,
    LINK_HEARTBEAT,
    LINK_EPOCH_END, /* Every record of the epoch has been sent. */
    LINK_FAILURE,   /* The worker's last words. */
    LINK_RECORDING,
};

/* From a worker. Only the member that `type` names is set. */
struct link_report {
    enum link_report_type type;
    uint32_t record_count;
    union {
        struct record records[LINK_BATCH_MAX];
        struct live_status status;
        int64_t may_block_ns; /* In a heartbeat: how much later than usual the next may come. */
        struct error failure;
        struct recorder_piece piece;
    };
};

/* The bytes to send; 0 for a type that does not exist. */
size_t link_order_size(const struct link_order *order);

/* A worker's reports share a packet, so that a read of the phone wakes the supervisor once. Zeroed is empty. */
struct link_packet {
    size_t size;
    uint8_t content[LINK_PACKET_MAX];
};

/* `member` is the part of a struct link_report that `type` names; of a piece, only as much as is used. Both are false,
 * and add nothing, if the packet has no room. */
bool link_put(struct link_packet *packet, enum link_report_type type, struct bytes member);
bool link_put_record(struct link_packet *packet, const struct record *record);

/* Takes the next report, if it is one that a sound worker could have sent: after 0, every enum and count is in range,
 * every time is safe to subtract and all text is clean. */
MUST_CHECK int link_take(struct bytes *packet, struct link_report *report, struct error *err);
