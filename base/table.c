#include "base/table.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKETS_AN_ENTRY = 2, FIRST_BUCKET_BITS = 6 };

/* Entries are numbered from 1, and 0 is none. Each header is followed by its value. */
struct entry {
    struct table_key key;
    uint32_t self;
    uint32_t chained; /* The next entry of the bucket, or of the free list. */
    uint32_t older;
    uint32_t newer;
};

struct table {
    uint8_t *entries;
    uint32_t *buckets;
    size_t stride;
    size_t capacity;
    size_t count;
    uint32_t bucket_bits; /* Grows with `ever_used`, so that a table with few entries stays in the cache. */
    uint32_t ever_used;
    uint32_t first_free;
    uint32_t oldest;
    uint32_t newest;
};

static struct entry *entry_at(const struct table *table, uint32_t number)
{
    return (struct entry *)(table->entries + (number - 1) * table->stride);
}

static void *value_at(const struct table *table, uint32_t number)
{
    return number ? entry_at(table, number) + 1 : NULL;
}

static uint32_t *bucket_of(const struct table *table, struct table_key key)
{
    const uint64_t mixed = (key.high * 0xbf58476d1ce4e5b9U + key.low) * 0x9e3779b97f4a7c15U;

    return &table->buckets[mixed >> (64 - table->bucket_bits)]; /* The top bits spread counted keys evenly. */
}

struct table *table_new(size_t capacity, size_t value_size)
{
    struct table *table = calloc(1, sizeof *table);
    size_t buckets = 1 << FIRST_BUCKET_BITS;

    if (!table)
        return NULL;
    while (buckets < capacity * BUCKETS_AN_ENTRY)
        buckets *= 2;
    table->stride = sizeof(struct entry) + (value_size + 7) / 8 * 8;
    table->capacity = capacity;
    table->bucket_bits = FIRST_BUCKET_BITS;
    table->entries = malloc(capacity * table->stride);
    table->buckets = malloc(buckets * sizeof *table->buckets);
    if (!table->entries || !table->buckets) {
        table_free(table);
        return NULL;
    }
    memset(table->buckets, 0, sizeof *table->buckets << FIRST_BUCKET_BITS);
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    free(table->entries);
    free(table->buckets);
    free(table);
}

void *table_find(const struct table *table, struct table_key key)
{
    for (uint32_t number = *bucket_of(table, key); number;) {
        struct entry *entry = entry_at(table, number);

        if (entry->key.low == key.low && entry->key.high == key.high)
            return entry + 1;
        number = entry->chained;
    }
    return NULL;
}

static void link_as_newest(struct table *table, struct entry *entry)
{
    entry->older = table->newest;
    entry->newer = 0;
    *(table->newest ? &entry_at(table, table->newest)->newer : &table->oldest) = entry->self;
    table->newest = entry->self;
}

static void unlink_from_ages(struct table *table, const struct entry *entry)
{
    *(entry->older ? &entry_at(table, entry->older)->newer : &table->oldest) = entry->newer;
    *(entry->newer ? &entry_at(table, entry->newer)->older : &table->newest) = entry->older;
}

/* Each chain splits in two and keeps its order, in which an entry hides older ones with its key. */
static void double_buckets(struct table *table)
{
    for (size_t old = (size_t)1 << table->bucket_bits++; old-- > 0;) {
        uint32_t *pair = &table->buckets[2 * old];
        uint32_t *ends[] = {pair, pair + 1};

        for (uint32_t number = table->buckets[old]; number;) {
            struct entry *entry = entry_at(table, number);
            uint32_t **end = &ends[bucket_of(table, entry->key) - pair];

            **end = number;
            *end = &entry->chained;
            number = entry->chained;
        }
        *ends[0] = *ends[1] = 0;
    }
}

static uint32_t take_free_entry(struct table *table)
{
    const uint32_t number = table->first_free;

    if (number) {
        table->first_free = entry_at(table, number)->chained;
        return number;
    }
    if (table->ever_used * BUCKETS_AN_ENTRY >= 1U << table->bucket_bits)
        double_buckets(table);
    return ++table->ever_used;
}

void *table_add_unset(struct table *table, struct table_key key)
{
    if (table_is_full(table))
        return NULL;
    const uint32_t number = take_free_entry(table);
    struct entry *entry = entry_at(table, number);
    uint32_t *bucket = bucket_of(table, key);

    *entry = (struct entry){.key = key, .self = number, .chained = *bucket};
    *bucket = number;
    link_as_newest(table, entry);
    table->count++;
    return entry + 1;
}

void *table_add(struct table *table, struct table_key key)
{
    void *value = table_add_unset(table, key);

    return value ? memset(value, 0, table->stride - sizeof(struct entry)) : NULL;
}

void *table_add_evicting(struct table *table, struct table_key key, uint64_t *evicted)
{
    if (table_is_full(table)) {
        table_remove(table, entry_at(table, table->oldest) + 1);
        ++*evicted;
    }
    return table_add(table, key);
}

void table_remove(struct table *table, void *value)
{
    struct entry *entry = (struct entry *)value - 1;
    uint32_t *link = bucket_of(table, entry->key);

    while (*link != entry->self)
        link = &entry_at(table, *link)->chained;
    *link = entry->chained;
    unlink_from_ages(table, entry);
    entry->chained = table->first_free;
    table->first_free = entry->self;
    table->count--;
}

void table_clear(struct table *table)
{
    while (table->oldest)
        table_remove(table, entry_at(table, table->oldest) + 1);
}

void table_make_newest(struct table *table, void *value)
{
    struct entry *entry = (struct entry *)value - 1;

    if (entry->newer) {
        unlink_from_ages(table, entry);
        link_as_newest(table, entry);
    }
}

void table_keep(struct table *table, void *value)
{
    if (table->count >= table->capacity / 2)
        table_make_newest(table, value);
}

void *table_oldest(const struct table *table)
{
    return value_at(table, table->oldest);
}

void *table_newer(const struct table *table, const void *value)
{
    return value_at(table, ((const struct entry *)value - 1)->newer);
}

size_t table_count(const struct table *table)
{
    return table->count;
}

bool table_is_full(const struct table *table)
{
    return table->count == table->capacity;
}
