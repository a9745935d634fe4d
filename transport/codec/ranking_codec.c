#include "transport/codec/ranking_codec.h"

enum { ROWS_MAX = 512, TOP_BYTES = 2 * REPLY_BYTES };

static Jankd__V1__TopRow *row_put(struct arena *arena, const struct ranked_row *row)
{
    Jankd__V1__TopRow *message = arena_message(arena, &jankd__v1__top_row__descriptor);

    PUT_TEXT(message, app, row->parts[PART_APP]);
    PUT_TEXT(message, screen, row->parts[PART_SCREEN]);
    PUT_TEXT(message, cause, row->parts[PART_CAUSE]);
    PUT_TEXT(message, culprit, row->parts[PART_CULPRIT]);
    PUT_TEXT(message, model, row->parts[PART_MODEL]);
    PUT_TEXT(message, version, row->parts[PART_VERSION]);
    PUT(message, frames, row->frames);
    PUT(message, lost_ns, row->lost_ns);
    PUT_IF(message, earlier_lost_ns, row->has_earlier, row->earlier_lost_ns);
    message->n_phones = ranked_row_phones(row);
    message->phones = (void *)row->phones.data;
    LIST_RESERVE(arena, message, models, row->model_count);
    for (; message->n_models < row->model_count; message->n_models++)
        message->models[message->n_models] = (char *)row->models[message->n_models];
    PUT_IF(message, more_models, row->has_more_models, true);
    PUT_KNOWN(message, first_ms, row->first_ms);
    PUT_TEXT(message, first_version, row->first_version);
    PUT_TEXT(message, example, row->example.id);
    PUT_IF(message, example_kind, message->example != NULL,
           row->example.is_run ? JANKD__V1__PIN_KIND__PIN_RUN : JANKD__V1__PIN_KIND__PIN_ALERT);
    PUT_IF(message, example_lost_ns, message->example != NULL, row->example.lost_ns);
    return message;
}

void ranking_put(struct arena *arena, const struct ranking *ranking, Jankd__V1__Top *top)
{
    size_t bytes = 0;

    PUT(top, other_frames, ranking->other_frames);
    PUT(top, other_lost_ns, ranking->other_lost_ns);
    PUT_KNOWN(top, from_ms, ranking->from_ms);
    PUT_KNOWN(top, history_from_ms, ranking->history_from_ms);
    LIST_RESERVE(arena, top, rows, ROWS_MAX);
    for (size_t i = 0; i < ranking->count; i++) {
        const struct ranked_row *row = ranking->sorted[i];

        if (top->n_rows < ROWS_MAX && bytes < TOP_BYTES) {
            top->rows[top->n_rows] = row_put(arena, row);
            bytes += protobuf_c_message_get_packed_size(&top->rows[top->n_rows++]->base);
        } else {
            top->other_frames += row->frames;
            top->other_lost_ns = saturating_add(top->other_lost_ns, row->lost_ns);
        }
    }
}

static int64_t amount_ns(int64_t value)
{
    return max_i64(0, value);
}

static void row_take(struct ranking *ranking, const char *rack, const Jankd__V1__TopRow *message)
{
    const char *const parts[PART_COUNT] = {message->app,     message->screen, message->cause,
                                           message->culprit, message->model,  message->version};
    struct ranked_row *row = ranking_add(ranking, parts, message->frames, amount_ns(message->lost_ns));

    if (!row)
        return;
    if (message->has_earlier_lost_ns)
        ranked_row_add_earlier(row, amount_ns(message->earlier_lost_ns), amount_ns(message->lost_ns));
    ranked_row_add_first(row, GET_KNOWN(message, first_ms), message->first_version);
    for (size_t i = 0; i < message->n_phones; i++)
        ranked_row_add_phone(row, message->phones[i]);
    for (size_t i = 0; i < message->n_models; i++)
        ranked_row_add_model(row, message->models[i]);
    row->has_more_models |= message->more_models;

    /* It goes into a command that people paste. */
    if (message->example && run_id_is_valid(message->example) && message->example_lost_ns > row->example.lost_ns) {
        row->example = (struct example){.is_run = message->example_kind == JANKD__V1__PIN_KIND__PIN_RUN,
                                        .lost_ns = message->example_lost_ns};
        GET_TEXT(row->example.id, message, example);
        text_copy(row->example.rack, sizeof row->example.rack, rack);
    }
}

static int64_t earlier_of(int64_t a, int64_t b)
{
    return is_known(a) && is_known(b) ? min_i64(a, b) : max_i64(a, b);
}

void ranking_take(struct ranking *ranking, const char *rack, const Jankd__V1__Top *top)
{
    ranking->other_frames += top->other_frames;
    ranking->other_lost_ns = saturating_add(ranking->other_lost_ns, amount_ns(top->other_lost_ns));
    ranking->from_ms = max_i64(ranking->from_ms, GET_KNOWN(top, from_ms)); /* A wrong clock is behind. */
    ranking->history_from_ms = earlier_of(ranking->history_from_ms, GET_KNOWN(top, history_from_ms));
    for (size_t i = 0; i < top->n_rows; i++)
        row_take(ranking, rack, top->rows[i]);
}
