/* DTX, the message framing of Instruments: fragments, compression and the arguments of calls. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "capture/ios/wire/value.h"
#include "model/losses.h"

enum {
    DTX_HEADER_SIZE = 32,
    DTX_UNFINISHED_PATIENCE = 16, /* Whole messages that may pass one whose next fragment does not come. */
};

enum dtx_type { DTX_ACKNOWLEDGEMENT, DTX_DATA, DTX_CALL, DTX_OBJECT, DTX_ERROR, DTX_COMPRESSED = 7 };
enum dtx_argument_type { DTX_TEXT = 1, DTX_ARCHIVE = 2, DTX_INT32 = 3, DTX_INT64 = 6, DTX_REAL = 9, DTX_NULL = 10 };

struct dtx_address {
    uint32_t identifier;
    uint32_t conversation;
    int32_t channel; /* What the phone starts on the host's channel N comes on -N. */
    bool expects_reply;
};

/* Borrowed for the call. A DTX_COMPRESSED payload has been unpacked. */
struct dtx_message {
    struct dtx_address address;
    enum dtx_type type;
    struct bytes arguments;
    struct bytes payload;
};

struct dtx_argument {
    enum dtx_argument_type type;
    struct value value;
};

struct dtx_handler {
    void (*message)(void *context, const struct dtx_message *message);

    /* `loss` names what went wrong. `address` is NULL if any number of messages of any channel may be gone. */
    void (*damage)(void *context, enum loss loss, const struct dtx_address *address);
    void *context;
};

struct dtx_unfinished {
    bool in_use;
    struct dtx_address address;
    uint32_t next_fragment;
    uint32_t size;
    unsigned passed_by;
    struct buffer body;
};

struct dtx_parser {
    struct dtx_handler handler;
    bool is_searching; /* For the next header, after damage. */
    struct buffer pending;
    struct buffer unpacked;
    struct dtx_unfinished unfinished[DTX_UNFINISHED_MAX];
};

void dtx_parser_init(struct dtx_parser *parser, struct dtx_handler handler);
void dtx_parser_done(struct dtx_parser *parser);

/* Any split of a stream gives the same calls. After damage it goes on at the next header. */
void dtx_parser_feed(struct dtx_parser *parser, struct bytes content);

/* Whether a stream that ended here would have lost part of a message. */
bool dtx_parser_is_mid_message(const struct dtx_parser *parser);

bool dtx_starts_with_header(struct bytes content);

/* Replaces the content of `out`. False if the blocks are damaged, of an unknown kind or larger than its limit. */
MUST_CHECK bool dtx_unpack(struct bytes packed, struct buffer *out);

/* Fills in at most DTX_ARGUMENTS_MAX, with archives decoded into `arena`, and returns how many. */
MUST_CHECK int dtx_read_arguments(struct bytes arguments, struct value_arena *arena, struct dtx_argument *out,
                                  struct error *err);

/* Writers append one frame; check `out->overflowed`. Arguments are archives or integers. */
void dtx_write(struct buffer *out, const struct dtx_message *message);
void dtx_write_call(struct buffer *out, struct dtx_address address, const char *selector,
                    const struct dtx_argument *arguments, size_t count);
void dtx_write_acknowledgement(struct buffer *out, struct dtx_address request);
