/* The stream of activitytracetap: 16-bit words for a stack machine that defines tables and fills in their rows. */
#pragma once
#include "base/buffer.h"
#include "capture/ios/wire/value.h"
#include "model/losses.h"

enum { ACTIVITY_NAME_MAX = 32 };

struct activity_table {
    char name[ACTIVITY_NAME_MAX]; /* Empty while undefined. */
    size_t column_count;
    char columns[ACTIVITY_COLUMNS_MAX][ACTIVITY_NAME_MAX];
};

/* A cell is null, an array, or text without its trailing zero bytes, which may stand for a number. */
struct activity_row {
    const struct activity_table *table;
    const struct value *cells;
};

struct activity_handler {
    void (*row)(void *context, const struct activity_row *row);

    /* The stack can no longer be trusted: nothing more is read until the phone's next reset. */
    void (*broken)(void *context, enum loss loss);
    void *context;
};

struct activity {
    struct activity_handler handler;
    bool is_in_step;
    int half_word; /* The first byte of a word that was split between messages, or -1. */
    struct activity_table tables[ACTIVITY_TABLES_MAX];

    struct value_arena memory;
    size_t depth;
    struct value stack[ACTIVITY_STACK_MAX];
    uint32_t memory_below[ACTIVITY_STACK_MAX]; /* What stays in use when this value is popped. */

    uint32_t item_bits;
    unsigned item_bit_count;
    size_t item_size;
    uint8_t item[ACTIVITY_ITEM_MAX];
};

/* NULL when out of memory. */
struct activity *activity_new(struct activity_handler handler);
void activity_free(struct activity *activity);

void activity_feed(struct activity *activity, struct bytes content);

/* Part of the stream was lost, or another one follows. */
void activity_await_reset(struct activity *activity);

/* Appends words that bring a new machine to this one's state; none while it awaits a reset. */
void activity_write_state(const struct activity *activity, struct buffer *out);

bool activity_starts_with_reset(struct bytes content);

/* NULL if the table has no such column. */
const struct value *activity_cell(const struct activity_row *row, const char *column);
MUST_CHECK bool activity_number(const struct value *cell, uint64_t *number);
