/* A hash table of fixed capacity that also keeps its entries in order of age. Values never move, and memory is touched
 * only as far as the table has ever been full. */
#pragma once
#include "base/basics.h"

struct table_key {
    uint64_t high;
    uint64_t low;
};

struct table;

/* NULL when out of memory. */
struct table *table_new(size_t capacity, size_t value_size);
void table_free(struct table *table);

void *table_find(const struct table *table, struct table_key key);

/* A zeroed value, as the newest entry. NULL when full: the caller evicts and counts. An entry with the same key is
 * hidden until this one is removed. */
void *table_add(struct table *table, struct table_key key);

/* table_add() without the zeroing, for a large value that the caller fills in. */
void *table_add_unset(struct table *table, struct table_key key);

/* table_add(), but a full table first loses its oldest entry, and `*evicted` goes up by one. */
void *table_add_evicting(struct table *table, struct table_key key, uint64_t *evicted);

void table_remove(struct table *table, void *value);
void table_clear(struct table *table);
void table_make_newest(struct table *table, void *value);

/* table_make_newest() where age only decides what is evicted: it costs nothing until the table is half full. */
void table_keep(struct table *table, void *value);

/* Both give NULL at the end. To remove while walking, ask for the newer one first. */
void *table_oldest(const struct table *table);
void *table_newer(const struct table *table, const void *value);

size_t table_count(const struct table *table);
bool table_is_full(const struct table *table);

#define TABLE_FOR_EACH(type, value, table)                                                                             \
    for (__typeof__(type) *(value) = table_oldest(table); (value); (value) = table_newer(table, value))

static inline struct table_key table_key(int64_t high, int64_t low)
{
    return (struct table_key){.high = (uint64_t)high, .low = (uint64_t)low};
}
