#include "unit/ios/trace_writer.h"

enum { DEFINE_TABLE = 0x01, END_ROW = 0x02, RESET = 0x64, NIL = 0x68, LIST = 0x69, SIGNPOST_TABLE = 2, WORD_BITS = 14 };

void trace_op(struct buffer *out, unsigned opcode, size_t operand)
{
    buffer_append_le(out, opcode << 8 | operand, 2);
}

static void push_bytes(struct buffer *out, struct bytes item)
{
    const size_t words = item.size == 0 ? 1 : (8 * item.size + WORD_BITS - 1) / WORD_BITS;

    for (size_t index = 0; index < words; index++) {
        unsigned word = index + 1 == words ? 3 : 2;

        for (size_t bit = index * WORD_BITS; bit < (index + 1) * WORD_BITS; bit++)
            word = word << 1 | (bit / 8 < item.size && item.data[bit / 8] >> (7 - bit % 8) & 1);
        buffer_append_le(out, word, 2);
    }
}

void trace_push(struct buffer *out, struct value cell) /* NOLINT(misc-no-recursion) */
{
    struct buffer digits = {.limit = 8};

    if (cell.type == VALUE_ARRAY) {
        for (size_t i = 0; i < cell.count; i++)
            trace_push(out, cell.items[i]);
        trace_op(out, LIST, cell.count);
    } else if (cell.type == VALUE_INTEGER) {
        buffer_append_le(&digits, (uint64_t)cell.integer, 8);
        push_bytes(out, buffer_bytes(&digits));
        buffer_done(&digits);
    } else if (cell.type == VALUE_TEXT) {
        push_bytes(out, cell.bytes);
    } else {
        trace_op(out, NIL, 0);
    }
}

void trace_begin(struct buffer *out)
{
    trace_op(out, RESET, 1);
    trace_op(out, NIL, 0);
    trace_op(out, NIL, 0);
    trace_push(out, TEXT_VALUE("os-signpost"));
    trace_push(out, ARRAY_VALUE(TEXT_VALUE("name"), TEXT_VALUE("category"), TEXT_VALUE("event-type"),
                                TEXT_VALUE("format-string"), TEXT_VALUE("time"), TEXT_VALUE("identifier"),
                                TEXT_VALUE("message"), TEXT_VALUE("subsystem")));
    trace_op(out, DEFINE_TABLE, SIGNPOST_TABLE);
}

void trace_signpost(struct buffer *out, const struct test_signpost *signpost)
{
    const struct value cells[] = {
        TEXT_VALUE(signpost->name),
        TEXT_VALUE(signpost->category),
        TEXT_VALUE(signpost->event_type),
        TEXT_VALUE(signpost->format),
        INTEGER_VALUE(signpost->time),
        INTEGER_VALUE(signpost->identifier),
        signpost->message,
        TEXT_VALUE(strcmp(signpost->name, "HangInterval") == 0 ? "com.apple.hangtracer" : "com.apple.coreanimation")};

    for (size_t i = 0; i < ARRAY_LENGTH(cells); i++)
        trace_push(out, cells[i]);
    trace_op(out, END_ROW, SIGNPOST_TABLE);
}
