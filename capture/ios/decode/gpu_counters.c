#include "capture/ios/decode/gpu_counters.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"

enum { KIND_SCHEMA = 0, KIND_ROWS = 1, SCHEMA_LENGTH = 6, ROWS_LENGTH = 7, SCHEMA_RAW_FIELDS = 1, CELL_SIZE = 8 };
enum { APS_SCHEMA_LENGTH = 5, APS_ROWS_LENGTH = 8, FIELD_NAME_MAX = 40 };

struct batch {
    size_t rows;
    int64_t counted_ns;
    double sums[GPU_FIELDS_MAX];
};

const char *gpu_state_name(enum gpu_state state)
{
    static const char *const names[] = {"not-captured", "no-rows", "not-decodable", "valid", "missing"};

    return names[state];
}

static void enter(struct gpu_counters *counters, enum gpu_state state, int64_t now_ns)
{
    if (counters->state != state)
        event_emit_fact(counters->sink, now_ns, FACT_GPU_COUNTERS, bytes_of_text(gpu_state_name(state)));
    counters->state = state;
    counters->has_previous_row &= state == GPU_VALID;
}

void gpu_counters_started(struct gpu_counters *counters, int64_t now_ns)
{
    if (counters->state == GPU_NOT_CAPTURED)
        enter(counters, GPU_NO_ROWS, now_ns);
}

static bool is_kind(const struct value *message, int64_t kind, size_t length)
{
    return value_length(message) == length && value_integer(value_at(message, 0)) == kind;
}

bool gpu_counters_is_schema(const struct value *message)
{
    return is_kind(message, KIND_SCHEMA, SCHEMA_LENGTH) && value_is(value_at(message, 4), VALUE_DICTIONARY);
}

static void describe_field(struct gpu_field *field, struct bytes name, bool is_absolute)
{
    char plain[FIELD_NAME_MAX + 1] = "";

    for (size_t i = 0; i < min_size(name.size, FIELD_NAME_MAX); i++)
        plain[i] = (char)(name.data[i] < 0x80 && isalnum(name.data[i]) ? tolower(name.data[i]) : '_');
    field->is_cumulative = !is_absolute && !bytes_starts_with(name, "GRC_"); /* Those describe the sample itself. */
    snprintf(field->gauge, sizeof(field->gauge), "experimental_gpu_%s%s", plain, field->is_cumulative ? "_per_s" : "");
}

static bool take_schema(struct gpu_counters *counters, const struct value *schema)
{
    const struct value *fields = value_get_numbered(schema, SCHEMA_RAW_FIELDS);
    const size_t count = value_length(fields);

    counters->row_fields = 0;
    counters->has_previous_row = false;
    for (size_t i = 0; i < min_size(count, GPU_FIELDS_MAX); i++) {
        const struct value *field = value_at(fields, i);

        if (value_text(value_at(field, 0)).size == 0)
            return false;
        describe_field(&counters->fields[i], value_text(value_at(field, 0)), value_is_true(value_at(field, 1)));
    }
    event_emit_loss(counters->sink, LOSS_GPU_FIELDS_OVER_LIMIT, count - min_size(count, GPU_FIELDS_MAX), NULL);
    counters->row_fields = count;
    return count > 0;
}

/* A row that goes back, in time or in a cumulative field, is a reset: what came before it is forgotten. */
static void add_row(struct gpu_counters *counters, struct bytes row, const struct clocks *clocks, struct batch *batch)
{
    uint64_t cell = 0;

    bytes_take_le(&row, CELL_SIZE, &cell);
    const int64_t time_ns = clocks_ticks_to_ns(clocks, (int64_t)cell);
    bool continues = counters->has_previous_row && time_ns > counters->previous_row_ns;
    for (size_t i = 0; i < GPU_FIELDS_MAX && bytes_take_le(&row, CELL_SIZE, &cell); i++) {
        struct gpu_field *field = &counters->fields[i];

        continues &= !field->is_cumulative || cell >= field->previous;
        batch->sums[i] += (double)(field->is_cumulative ? cell - field->previous : cell);
        field->previous = cell;
    }
    if (continues) {
        batch->rows++;
        batch->counted_ns += time_ns - counters->previous_row_ns;
    } else {
        *batch = (struct batch){0};
    }
    counters->has_previous_row = is_known(time_ns);
    counters->previous_row_ns = time_ns;
}

static void emit_batch(const struct gpu_counters *counters, const struct batch *batch, int64_t now_ns)
{
    for (size_t i = 0; i < min_size(counters->row_fields, GPU_FIELDS_MAX); i++) {
        const struct gpu_field *field = &counters->fields[i];
        const double divisor = field->is_cumulative ? (double)batch->counted_ns / NS_PER_S : (double)batch->rows;

        event_emit_gauge(counters->sink, now_ns, field->gauge, batch->sums[i] / divisor);
    }
}

static bool take_rows(struct gpu_counters *counters, const struct value *message, const struct clocks *clocks,
                      int64_t mono_ns)
{
    const struct value *data = value_at(message, 4);
    const size_t row_size = (1 + counters->row_fields) * CELL_SIZE;
    struct batch batch = {0};
    struct bytes row;

    if (counters->row_fields == 0 || !value_is(data, VALUE_DATA) || data->bytes.size % row_size != 0 ||
        value_integer(value_at(message, 3)) != (int64_t)(data->bytes.size / row_size))
        return false;
    for (struct bytes rows = data->bytes; bytes_take(&rows, row_size, &row);)
        add_row(counters, row, clocks, &batch);
    if (batch.rows > 0 && is_known(clocks->now_ns)) {
        emit_batch(counters, &batch, clocks->now_ns);
        counters->last_row_mono_ns = mono_ns;
        enter(counters, GPU_VALID, clocks->now_ns);
    }
    return true;
}

static void count_shape(struct gpu_counters *counters, const struct value *message)
{
    static const char letters[] = "nbiirtduamo"; /* By enum value_type. */
    char name[GPU_SHAPE_NAME_MAX] = {letters[message->type]};
    size_t index = 0;

    if (message->type == VALUE_ARRAY) {
        const size_t shown = min_size(message->count, sizeof(name) - sizeof("[]"));

        name[0] = '[';
        for (size_t i = 0; i < shown; i++)
            name[1 + i] = letters[message->items[i].type];
        name[1 + shown] = ']';
    }
    while (index < min_size(counters->shape_count, GPU_SHAPES_MAX - 1) &&
           strcmp(counters->shapes[index].name, name) != 0)
        index++;
    snprintf(counters->shapes[index].name, GPU_SHAPE_NAME_MAX, "%s", index < GPU_SHAPES_MAX - 1 ? name : "other");
    counters->shapes[index].count++;
    counters->shape_count += index == counters->shape_count;
}

void gpu_counters_take(struct gpu_counters *counters, const struct value *message, const struct clocks *clocks,
                       int64_t mono_ns)
{
    bool is_decodable = false;

    if (gpu_counters_is_schema(message)) {
        gpu_counters_started(counters, clocks->now_ns);
        is_decodable = take_schema(counters, value_at(message, 4));
    } else if (is_kind(message, KIND_ROWS, ROWS_LENGTH)) {
        is_decodable = take_rows(counters, message, clocks, mono_ns);
    } else {
        count_shape(counters, message);
        if (value_length(message) != APS_SCHEMA_LENGTH && value_length(message) != APS_ROWS_LENGTH)
            return;
    }
    if (!is_decodable) {
        event_emit_loss(counters->sink, LOSS_GPU_MESSAGES_NOT_DECODABLE, 1, NULL);
        enter(counters, GPU_NOT_DECODABLE, clocks->now_ns);
    }
}

void gpu_counters_check_freshness(struct gpu_counters *counters, int64_t now_ns, int64_t mono_ns)
{
    const int64_t age_ns = known_difference(mono_ns, counters->last_row_mono_ns);

    if (counters->state == GPU_VALID && is_known(age_ns) && (age_ns < 0 || age_ns > GPU_FRESH_NS))
        enter(counters, GPU_MISSING, now_ns);
}

void gpu_counters_tell_shapes(const struct gpu_counters *counters, int64_t now_ns)
{
    struct buffer text = {.limit = KIB};

    for (size_t i = 0; i < counters->shape_count; i++)
        buffer_printf(&text, "%s%s %" PRIu64, i > 0 ? ", " : "", counters->shapes[i].name, counters->shapes[i].count);
    if (text.size > 0)
        event_emit_fact(counters->sink, now_ns, FACT_GPU_OTHER_MESSAGES, buffer_bytes(&text));
    buffer_done(&text);
}
