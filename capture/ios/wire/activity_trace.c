#include "capture/ios/wire/activity_trace.h"

#include <stdlib.h>

#include "base/text.h"

enum { WORD_IS_PUSH = 0x8000, WORD_ENDS_ITEM = 0x4000, BITS_IN_WORD = 14, OPERAND_ON_STACK = 0xFF };
enum { STATE_NESTING_MAX = 32 };

enum opcode {
    OP_DEFINE_TABLE = 0x01,
    OP_END_ROW = 0x02,
    OP_MARK_TIME = 0x05,
    OP_RESET = 0x64,
    OP_COPY = 0x65,
    OP_SET_PADDING = 0x66,
    OP_NIL = 0x68,
    OP_LIST = 0x69,
    OP_DROP = 0x6A,
    OP_CHECK_DEPTH = 0x6B,
};

struct activity *activity_new(struct activity_handler handler)
{
    struct activity *activity = calloc(1, sizeof(*activity));

    if (!activity || !value_arena_init(&activity->memory, ACTIVITY_MEMORY_SIZE)) {
        free(activity);
        return NULL;
    }
    activity->handler = handler;
    activity_await_reset(activity);
    return activity;
}

void activity_free(struct activity *activity)
{
    if (activity)
        value_arena_done(&activity->memory);
    free(activity);
}

void activity_await_reset(struct activity *activity)
{
    activity->is_in_step = false;
    activity->half_word = -1;
}

bool activity_starts_with_reset(struct bytes content)
{
    return content.size >= 2 && content.data[0] == 1 && content.data[1] == OP_RESET;
}

const struct value *activity_cell(const struct activity_row *row, const char *column)
{
    for (size_t i = 0; i < row->table->column_count; i++)
        if (strcmp(row->table->columns[i], column) == 0)
            return &row->cells[i];
    return NULL;
}

bool activity_number(const struct value *cell, uint64_t *number)
{
    struct bytes digits = value_text(cell);

    *number = 0;
    return value_is(cell, VALUE_TEXT) && digits.size <= 8 &&
           (digits.size == 0 || bytes_take_le(&digits, digits.size, number));
}

/* Each step gives LOSS_NONE, or why the stream cannot be followed. */
static enum loss push(struct activity *activity, struct value value, size_t memory_below)
{
    if (activity->depth == ACTIVITY_STACK_MAX)
        return LOSS_TRACE_TOO_LARGE;
    activity->memory_below[activity->depth] = (uint32_t)memory_below;
    activity->stack[activity->depth++] = value;
    return LOSS_NONE;
}

/* A value only refers to memory that was taken before it was pushed, so memory is freed as the stack shrinks. */
static enum loss drop(struct activity *activity, size_t count)
{
    if (count > activity->depth)
        return LOSS_TRACE_INCONSISTENT;
    activity->depth -= count;
    if (count > 0)
        activity->memory.used = activity->memory_below[activity->depth];
    return LOSS_NONE;
}

static bool pop_number(struct activity *activity, uint64_t *number)
{
    return activity->depth > 0 && activity_number(&activity->stack[activity->depth - 1], number) && !drop(activity, 1);
}

static void clear_item(struct activity *activity)
{
    activity->item_size = 0;
    activity->item_bits = 0;
    activity->item_bit_count = 0;
}

static enum loss end_item(struct activity *activity)
{
    const size_t memory_below = activity->memory.used;
    size_t size = activity->item_size;

    activity->item[size++] = (uint8_t)(activity->item_bits << (8 - activity->item_bit_count));
    while (size > 0 && activity->item[size - 1] == 0)
        size--;
    clear_item(activity);
    uint8_t *copy = value_arena_take(&activity->memory, size, 1);
    if (!copy)
        return LOSS_TRACE_TOO_LARGE;
    return push(activity, value_of_bytes(VALUE_TEXT, bytes_of(memcpy(copy, activity->item, size), size)), memory_below);
}

static enum loss add_to_item(struct activity *activity, unsigned word)
{
    if (activity->item_size + 3 > ACTIVITY_ITEM_MAX)
        return LOSS_TRACE_TOO_LARGE;
    activity->item_bits = activity->item_bits << BITS_IN_WORD | (word & (WORD_ENDS_ITEM - 1));
    for (activity->item_bit_count += BITS_IN_WORD; activity->item_bit_count >= 8; activity->item_bit_count -= 8)
        activity->item[activity->item_size++] = (uint8_t)(activity->item_bits >> (activity->item_bit_count - 8));
    return word & WORD_ENDS_ITEM ? end_item(activity) : LOSS_NONE;
}

static enum loss make_list(struct activity *activity, size_t count)
{
    if (count == OPERAND_ON_STACK) /* Nobody knows whether the stack then holds a count or a depth. */
        return LOSS_TRACE_UNKNOWN_OPCODE;
    if (count > activity->depth)
        return LOSS_TRACE_INCONSISTENT;
    const size_t first = activity->depth - count;
    const size_t memory_below = count > 0 ? activity->memory_below[first] : activity->memory.used;
    struct value *items = value_arena_take(&activity->memory, count, sizeof(*items));
    if (!items)
        return LOSS_TRACE_TOO_LARGE;
    memcpy(items, &activity->stack[first], count * sizeof(*items));
    activity->depth = first;
    return push(activity, value_of_items(VALUE_ARRAY, items, count), memory_below);
}

static enum loss copy_value(struct activity *activity, size_t distance)
{
    uint64_t position = activity->depth - min_size(distance, activity->depth); /* From 1 at the bottom. */

    if ((distance == OPERAND_ON_STACK && !pop_number(activity, &position)) || position == 0 ||
        position > activity->depth)
        return LOSS_TRACE_INCONSISTENT;
    return push(activity, activity->stack[position - 1], activity->memory.used);
}

static enum loss define_table(struct activity *activity, size_t id)
{
    const size_t operands = 4; /* nil, nil, name, columns */

    if (activity->depth < operands)
        return LOSS_TRACE_INCONSISTENT;
    const struct value *columns = &activity->stack[activity->depth - 1];
    const struct bytes name = value_text(&activity->stack[activity->depth - 2]);
    if (name.size == 0 || columns->type != VALUE_ARRAY)
        return LOSS_TRACE_INCONSISTENT;
    if (id >= ACTIVITY_TABLES_MAX || columns->count > ACTIVITY_COLUMNS_MAX)
        return LOSS_TRACE_TOO_LARGE;
    struct activity_table *table = &activity->tables[id];
    text_clean(table->name, sizeof(table->name), name);
    table->column_count = columns->count;
    for (size_t i = 0; i < columns->count; i++)
        text_clean(table->columns[i], sizeof(table->columns[i]), value_text(&columns->items[i]));
    return drop(activity, operands);
}

static enum loss end_row(struct activity *activity, size_t id)
{
    if (id >= ACTIVITY_TABLES_MAX || !activity->tables[id].name[0] ||
        activity->tables[id].column_count > activity->depth)
        return LOSS_TRACE_INCONSISTENT;
    const struct activity_table *table = &activity->tables[id];
    const struct activity_row row = {.table = table, .cells = &activity->stack[activity->depth - table->column_count]};
    activity->handler.row(activity->handler.context, &row);
    return drop(activity, table->column_count);
}

static enum loss operate(struct activity *activity, unsigned opcode, size_t operand)
{
    uint64_t depth = 0;

    switch (opcode) {
    case OP_DEFINE_TABLE:
        return define_table(activity, operand);
    case OP_END_ROW:
        return end_row(activity, operand);
    case OP_MARK_TIME:
        return LOSS_NONE;
    case OP_COPY:
        return copy_value(activity, operand);
    case OP_SET_PADDING:
        return operand == 0 ? LOSS_NONE : LOSS_TRACE_UNKNOWN_OPCODE;
    case OP_NIL:
        return push(activity, (struct value){.type = VALUE_NULL}, activity->memory.used);
    case OP_LIST:
        return make_list(activity, operand);
    case OP_DROP:
        return drop(activity, operand);
    case OP_CHECK_DEPTH:
        return pop_number(activity, &depth) && depth == activity->depth ? LOSS_NONE : LOSS_TRACE_INCONSISTENT;
    default:
        return LOSS_TRACE_UNKNOWN_OPCODE;
    }
}

static void take_word(struct activity *activity, unsigned word)
{
    enum loss loss = LOSS_NONE;

    if (word >> 8 == OP_RESET) { /* No word of an item looks like it, so it can be found from anywhere. */
        activity->is_in_step = true;
        activity->depth = 0;
        activity->memory.used = 0;
        clear_item(activity);
    } else if (!activity->is_in_step) {
        return;
    } else if (word & WORD_IS_PUSH) {
        loss = add_to_item(activity, word);
    } else {
        loss = activity->item_size > 0 ? LOSS_TRACE_INCONSISTENT : operate(activity, word >> 8, word & 0xFF);
    }
    if (loss) {
        activity->is_in_step = false;
        activity->handler.broken(activity->handler.context, loss);
    }
}

void activity_feed(struct activity *activity, struct bytes content)
{
    for (size_t i = 0; i < content.size; i++) {
        const int low = activity->half_word;

        activity->half_word = low < 0 ? content.data[i] : -1;
        if (low >= 0)
            take_word(activity, (unsigned)content.data[i] << 8 | (unsigned)low);
    }
}

static void write_operation(struct buffer *out, enum opcode opcode, size_t operand)
{
    buffer_append_le(out, (unsigned)opcode << 8 | operand, 2);
}

/* `bit_count` bits of `item`, which goes on in zeros. */
static void write_bits(struct buffer *out, struct bytes item, size_t bit_count, bool ends)
{
    for (size_t at = 0; at < bit_count; at += BITS_IN_WORD) {
        unsigned bits = 0;

        for (size_t i = at / 8; i < at / 8 + 3; i++)
            bits = bits << 8 | (i < item.size ? item.data[i] : 0);
        bits = bits >> (24 - BITS_IN_WORD - at % 8) & (WORD_ENDS_ITEM - 1);
        buffer_append_le(out, WORD_IS_PUSH | (ends && at + BITS_IN_WORD >= bit_count ? WORD_ENDS_ITEM : 0) | bits, 2);
    }
}

static void write_text(struct buffer *out, struct bytes text)
{
    write_bits(out, text, text.size > 0 ? 8 * text.size : 1, true);
}

/* Copies make lists share their items, so only the limit of `out` bounds this walk. */
static void write_value(struct buffer *out, const struct value *value)
{
    struct {
        const struct value *value;
        size_t written;
    } path[STATE_NESTING_MAX] = {{value, 0}};

    for (size_t depth = 1; depth > 0 && !out->overflowed;) {
        const struct value *last = path[depth - 1].value;

        if (last->type == VALUE_ARRAY && path[depth - 1].written < last->count) {
            out->overflowed = depth == STATE_NESTING_MAX;
            if (!out->overflowed) {
                path[depth].value = &last->items[path[depth - 1].written++];
                path[depth++].written = 0;
            }
            continue;
        }
        if (last->type == VALUE_TEXT)
            write_text(out, value_text(last));
        else
            write_operation(out, last->type == VALUE_ARRAY ? OP_LIST : OP_NIL, value_length(last));
        depth--;
    }
}

/* The words of an item that is not finished yet, and half of the next. */
static void write_unfinished(const struct activity *activity, struct buffer *out)
{
    struct buffer item = {.limit = ACTIVITY_ITEM_MAX + 1};

    buffer_append(&item, activity->item, activity->item_size);
    buffer_append_le(&item, (uint8_t)(activity->item_bits << (8 - activity->item_bit_count)), 1);
    write_bits(out, buffer_bytes(&item), 8 * activity->item_size + activity->item_bit_count, false);
    out->overflowed |= item.overflowed;
    buffer_done(&item);
    if (activity->half_word >= 0)
        buffer_append_le(out, (uint64_t)activity->half_word, 1);
}

void activity_write_state(const struct activity *activity, struct buffer *out)
{
    if (!activity->is_in_step)
        return;
    write_operation(out, OP_RESET, 1);
    for (size_t id = 0; id < ACTIVITY_TABLES_MAX; id++) {
        const struct activity_table *table = &activity->tables[id];

        if (!table->name[0])
            continue;
        write_operation(out, OP_NIL, 0);
        write_operation(out, OP_NIL, 0);
        write_text(out, bytes_of_text(table->name));
        for (size_t i = 0; i < table->column_count; i++)
            write_text(out, bytes_of_text(table->columns[i]));
        write_operation(out, OP_LIST, table->column_count);
        write_operation(out, OP_DEFINE_TABLE, id);
    }
    for (size_t i = 0; i < activity->depth; i++)
        write_value(out, &activity->stack[i]);
    write_unfinished(activity, out);
}
