#include "analysis/report/spooled_list.h"

static size_t block_bytes(const struct spooled_list *list)
{
    return SPOOLED_BLOCK_BYTES - SPOOLED_BLOCK_BYTES % list->item_size;
}

void spooled_list_add(struct spooled_list *list, const void *item)
{
    if (list->tail_bytes + list->item_size > SPOOLED_BLOCK_BYTES && list->failure == 0) {
        list->failure = spool_append(&list->spool, bytes_of(list->tail, list->tail_bytes), &list->failure_cause);
        list->tail_bytes = 0;
    }
    if (list->failure < 0)
        return;
    memcpy(list->tail + list->tail_bytes, item, list->item_size);
    list->tail_bytes += list->item_size;
    list->count++;
}

int spooled_list_read(const struct spooled_list *list, uint64_t first, uint64_t end,
                      void (*visit)(void *context, const void *item), void *context, struct error *err)
{
    alignas(max_align_t) uint8_t block[SPOOLED_BLOCK_BYTES];
    const uint64_t end_offset = (end < list->count ? end : list->count) * list->item_size;

    if (list->failure < 0) {
        *err = list->failure_cause;
        return list->failure;
    }
    for (uint64_t offset = first * list->item_size; offset < end_offset;) {
        const size_t in_block = block_bytes(list) - (size_t)(offset % block_bytes(list));
        const size_t size = end_offset - offset < in_block ? (size_t)(end_offset - offset) : in_block;
        const bool is_spooled = offset < list->spool.size;
        const uint8_t *items = is_spooled ? block : list->tail + (offset - list->spool.size);
        const int code = is_spooled ? spool_read(&list->spool, offset, block, size, err) : 0;

        if (code < 0)
            return code;
        for (size_t at = 0; at < size; at += list->item_size)
            visit(context, items + at);
        offset += size;
    }
    return 0;
}

void spooled_list_done(struct spooled_list *list)
{
    spool_done(&list->spool);
}
