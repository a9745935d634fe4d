#include "model/ranking.h"

#include <stdlib.h>

#include "base/text.h"

enum { PHONES_BYTES_MAX = 1024 * 1024 };

/* Load varies from day to day, so less than this is no change. */
static const double growth_factor = 1.5;

const char *const rank_part_names[PART_COUNT] = {"app", "screen", "cause", "culprit", "model", "version"};

bool rank_by_shows(enum rank_by by, enum rank_part part)
{
    static const unsigned shown[RANK_BY_COUNT] = {
        [RANK_BY_CAUSE] = 1U << PART_APP | 1U << PART_SCREEN | 1U << PART_CAUSE | 1U << PART_CULPRIT,
        [RANK_BY_SCREEN] = 1U << PART_APP | 1U << PART_SCREEN,
        [RANK_BY_APP] = 1U << PART_APP,
        [RANK_BY_MODEL] = 1U << PART_MODEL,
        [RANK_BY_VERSION] = 1U << PART_APP | 1U << PART_VERSION,
    };

    return shown[by] >> part & 1;
}

struct ranking *ranking_new(enum rank_by by)
{
    struct ranking *ranking = calloc(1, sizeof *ranking);

    if (!ranking || !(ranking->table = table_new(RANKED_ROWS_MAX, sizeof(struct ranked_row)))) {
        free(ranking);
        return NULL;
    }
    ranking->by = by;
    ranking->from_ms = ranking->history_from_ms = UNKNOWN;
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    if (!ranking)
        return;
    TABLE_FOR_EACH (struct ranked_row, row, ranking->table)
        buffer_done(&row->phones);
    table_free(ranking->table);
    free(ranking);
}

static struct table_key key_of(enum rank_by by, const char *const parts[PART_COUNT])
{
    struct table_key key = {0};

    for (enum rank_part part = 0; part < PART_COUNT; part++) {
        const uint64_t hash = bytes_hash(bytes_of_text(rank_by_shows(by, part) && parts[part] ? parts[part] : ""));

        key.high = key.high * 31 + hash;
        key.low = key.low * 1000003 + hash;
    }
    return key;
}

struct ranked_row *ranking_find(const struct ranking *ranking, const char *const parts[PART_COUNT])
{
    return table_find(ranking->table, key_of(ranking->by, parts));
}

static void add_to_rest(struct ranking *ranking, uint64_t frames, int64_t lost_ns)
{
    ranking->other_frames += frames;
    ranking->other_lost_ns = saturating_add(ranking->other_lost_ns, lost_ns);
}

static void drop_cheaper_than(struct ranking *ranking, int64_t lost_ns)
{
    struct ranked_row *cheapest = NULL;

    TABLE_FOR_EACH (struct ranked_row, row, ranking->table) {
        if (row->lost_ns < (cheapest ? cheapest->lost_ns : lost_ns))
            cheapest = row;
    }
    if (!cheapest)
        return;
    add_to_rest(ranking, cheapest->frames, cheapest->lost_ns);
    buffer_done(&cheapest->phones);
    table_remove(ranking->table, cheapest);
}

struct ranked_row *ranking_add(struct ranking *ranking, const char *const parts[PART_COUNT], uint64_t frames,
                               int64_t lost_ns)
{
    struct ranked_row *row = ranking_find(ranking, parts);

    if (!row && table_is_full(ranking->table) && lost_ns > 0)
        drop_cheaper_than(ranking, lost_ns);
    if (!row && (row = table_add(ranking->table, key_of(ranking->by, parts)))) {
        row->first_ms = UNKNOWN;
        row->phones.limit = PHONES_BYTES_MAX;
        for (enum rank_part part = 0; part < PART_COUNT; part++)
            text_copy(row->parts[part], RANK_TEXT_MAX, rank_by_shows(ranking->by, part) ? parts[part] : NULL);
    }
    if (!row) {
        add_to_rest(ranking, frames, lost_ns);
        return NULL;
    }
    row->frames += frames;
    row->lost_ns = saturating_add(row->lost_ns, lost_ns);
    return row;
}

void ranked_row_add_earlier(struct ranked_row *row, int64_t earlier_lost_ns, int64_t lost_ns)
{
    row->has_earlier = true;
    row->earlier_lost_ns = saturating_add(row->earlier_lost_ns, earlier_lost_ns);
    row->comparable_lost_ns = saturating_add(row->comparable_lost_ns, lost_ns);
}

void ranked_row_add_first(struct ranked_row *row, int64_t first_ms, const char *version)
{
    const bool is_earlier = is_known(first_ms) && (!is_known(row->first_ms) || first_ms < row->first_ms);

    if (is_earlier)
        row->first_ms = first_ms;
    if (version && version[0] && is_known(first_ms) && (!row->first_version[0] || first_ms < row->first_version_ms)) {
        row->first_version_ms = first_ms;
        text_copy(row->first_version, sizeof row->first_version, version);
    }
}

size_t ranked_row_phones(const struct ranked_row *row)
{
    return row->phones.size / sizeof(uint32_t);
}

void ranked_row_add_phone(struct ranked_row *row, uint32_t digest)
{
    const size_t count = ranked_row_phones(row);
    size_t low = 0;

    if (!buffer_reserve(&row->phones, sizeof digest))
        return;
    uint32_t *digests = (void *)row->phones.data;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (digests[middle] < digest)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < count && digests[low] == digest)
        return;
    memmove(&digests[low + 1], &digests[low], (count - low) * sizeof digest);
    digests[low] = digest;
    row->phones.size += sizeof digest;
}

void ranked_row_add_model(struct ranked_row *row, const char *model)
{
    char clean[STATUS_NAME_MAX];

    text_copy(clean, sizeof clean, model);
    for (size_t i = 0; i < row->model_count; i++) {
        if (strcmp(row->models[i], clean) == 0)
            return;
    }
    if (clean[0] && row->model_count < RANKED_MODELS_MAX)
        text_copy(row->models[row->model_count++], sizeof clean, clean);
    else
        row->has_more_models |= clean[0] != '\0';
}

static int by_cost(const void *a, const void *b)
{
    const struct ranked_row *first = *(struct ranked_row *const *)a;
    const struct ranked_row *second = *(struct ranked_row *const *)b;

    if (first->lost_ns != second->lost_ns)
        return first->lost_ns > second->lost_ns ? -1 : 1;
    if (first->frames != second->frames)
        return first->frames > second->frames ? -1 : 1;
    if (first->earlier_lost_ns != second->earlier_lost_ns)
        return first->earlier_lost_ns > second->earlier_lost_ns ? -1 : 1;
    return memcmp(first->parts, second->parts, sizeof first->parts);
}

void ranking_sort(struct ranking *ranking)
{
    ranking->count = 0;
    TABLE_FOR_EACH (struct ranked_row, row, ranking->table)
        ranking->sorted[ranking->count++] = row;
    qsort(ranking->sorted, ranking->count, sizeof(struct ranked_row *), by_cost);
}

const char *ranked_row_course(const struct ranking *ranking, const struct ranked_row *row)
{
    const double now = (double)row->comparable_lost_ns;
    const double earlier = (double)row->earlier_lost_ns;

    if (!is_known(ranking->history_from_ms) || ranking->history_from_ms >= ranking->from_ms)
        return NULL;
    if (row->first_ms >= ranking->from_ms)
        return "new";
    if (!row->has_earlier)
        return NULL;
    return now > earlier * growth_factor ? "growing" : now * growth_factor < earlier ? "falling" : "steady";
}
