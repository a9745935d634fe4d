#include "capture/files/table_layout.h"

#include <ctype.h>
#include <errno.h>

#include "base/cells.h"

#define SEPARATORS "\t;,|\n " /* In the order they are tried. */
enum { LIST_SHARE_PERCENT = 80, UNIT_TEXT_MAX = 16 };

/* The best come first. The last rows say that a column holds times, but not which. */
static const struct column_name {
    const char *name;
    enum table_values values;
    int64_t unit_ns;
} COLUMN_NAMES[] = {
    {"frametime", VALUES_FRAME_TIMES, 0},
    {"frametimes", VALUES_FRAME_TIMES, 0},
    {"ftime", VALUES_FRAME_TIMES, NS_PER_MS},                  /* PerfDog */
    {"msbetweendisplaychange", VALUES_FRAME_TIMES, NS_PER_MS}, /* PresentMon and FrameView */
    {"msbetweenpresents", VALUES_FRAME_TIMES, NS_PER_MS},
    {"frameinterval", VALUES_FRAME_TIMES, 0},
    {"frameduration", VALUES_FRAME_TIMES, 0},
    {"present", VALUES_PRESENT_TIMES, 0},
    {"presenttime", VALUES_PRESENT_TIMES, 0},
    {"presenttimes", VALUES_PRESENT_TIMES, 0},
    {"presenttimestamp", VALUES_PRESENT_TIMES, 0},
    {"actualpresenttime", VALUES_PRESENT_TIMES, 0},
    {"frametimestamp", VALUES_PRESENT_TIMES, 0},
    {"interval", VALUES_UNSTATED, 0},
    {"duration", VALUES_UNSTATED, 0},
    {"timestamp", VALUES_UNSTATED, 0},
    {"time", VALUES_UNSTATED, 0},
};

/* Splits "frame_time_ms", "Frame time (ms)" or "FrameTimeMs" before its unit, if it ends in one. */
static int64_t take_unit(struct bytes *name)
{
    for (size_t at = 0; at < name->size; at++) {
        const bool starts_word = at == 0 || (name->data[at - 1] < 0x80 && !isalnum(name->data[at - 1])) ||
                                 (islower(name->data[at - 1]) && isupper(name->data[at]));
        const struct bytes rest = bytes_of(name->data + at, name->size - at);
        const int64_t unit_ns = starts_word && rest.size <= UNIT_TEXT_MAX ? unit_from_text(rest) : 0;

        if (unit_ns) {
            name->size = at;
            return unit_ns;
        }
    }
    return 0;
}

static size_t rank_of(const struct column_name *known, enum table_values wanted)
{
    const bool is_other_kind = wanted != VALUES_UNSTATED && known->values != VALUES_UNSTATED && known->values != wanted;

    return (size_t)(known - COLUMN_NAMES) + (is_other_kind ? ARRAY_LENGTH(COLUMN_NAMES) : 0);
}

static bool read_header_with(struct bytes line, char separator, enum table_values wanted, struct table_layout *layout)
{
    struct written_number number;
    struct bytes cell;
    size_t best_rank = SIZE_MAX;

    *layout = (struct table_layout){.separator = separator};
    for (; cells_next(&line, separator, &cell); layout->header_cells++) {
        if (number_parse(cell, &number))
            return false;
        const int64_t unit_ns = take_unit(&cell);
        layout->has_fps_column |= cell_is_named(cell, "fps");
        for (const struct column_name *known = COLUMN_NAMES; known < COLUMN_NAMES + ARRAY_LENGTH(COLUMN_NAMES);
             known++) {
            if (cell_is_named(cell, known->name) && rank_of(known, wanted) < best_rank) {
                best_rank = rank_of(known, wanted);
                layout->column = layout->header_cells;
                layout->values = known->values;
                layout->unit_ns = unit_ns ? unit_ns : known->unit_ns;
            }
        }
    }
    /* Prose also has the word "time" between spaces. */
    return best_rank != SIZE_MAX && (separator != ' ' || layout->values != VALUES_UNSTATED);
}

static bool read_header(struct bytes line, enum table_values wanted, struct table_layout *layout)
{
    struct table_layout found;

    for (const char *separator = SEPARATORS; *separator; separator++) {
        const bool occurs = *separator == '\n' || (line.size > 0 && memchr(line.data, *separator, line.size));

        if (occurs && read_header_with(line, *separator, wanted, &found)) {
            *layout = found;
            return true;
        }
    }
    return false;
}

static bool is_blank_or_rule(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (isalnum(line.data[i]) || line.data[i] >= 0x80)
            return false;
    }
    return true;
}

static bool has_no_data(struct bytes line, char separator)
{
    static const char *const totals[] = {"total", "sum", "average", "avg", "mean", "median", "min", "max"};
    struct bytes rest = line;
    struct bytes first = {0};

    cells_next(&rest, separator, &first);
    for (size_t i = 0; i < ARRAY_LENGTH(totals); i++) {
        if (cell_is_named(first, totals[i]))
            return true;
    }
    return is_blank_or_rule(line) || bytes_starts_with(line, "```") || bytes_starts_with(line, "# ");
}

/* With commas between cells, "3,16,7" under two names is a decimal comma gone astray, not the value 16. */
static bool find_cell(const struct table_layout *layout, struct bytes line, struct bytes *found)
{
    struct bytes cell;
    int64_t next_value = 0;
    bool digits_follow = false;
    size_t filled = 0;

    *found = bytes_of("", 0);
    while (layout->separator == '\n' && (bytes_ends_with(line, ",") || bytes_ends_with(line, ";")))
        line.size--;
    for (size_t position = 0; cells_next(&line, layout->separator, &cell); position++) {
        if (position == layout->column)
            *found = cell;
        digits_follow |= position == layout->column + 1 && bytes_to_integer(cell, &next_value);
        filled = cell.size > 0 ? position + 1 : filled;
    }
    return filled <= layout->header_cells || !digits_follow;
}

enum table_row table_read_row(const struct table_layout *layout, struct bytes line, struct written_number *number)
{
    struct table_layout again;
    struct bytes cell;

    if (has_no_data(line, layout->separator))
        return ROW_NO_DATA;
    if (find_cell(layout, line, &cell) && number_parse(cell, number))
        return ROW_NUMBER;
    const bool is_header = read_header(line, layout->values, &again) && again.column == layout->column;
    return is_header ? ROW_NO_DATA : ROW_UNREADABLE;
}

static bool next_line(struct bytes *head, struct bytes *line)
{
    if (!bytes_take_part(head, '\n', line))
        return false;
    while (bytes_ends_with(*line, "\r"))
        line->size--;
    return true;
}

/* Titles may name a column too, so the header is the last line before the numbers that does. */
static bool find_header(struct bytes head, enum table_values wanted, struct table_layout *layout)
{
    struct written_number number;
    struct bytes line;
    struct bytes cell;
    bool is_found = false;

    for (uint64_t line_number = 1; next_line(&head, &line); line_number++) {
        if (is_found && table_read_row(layout, line, &number) == ROW_NUMBER)
            return true;
        if (read_header(line, wanted, layout)) {
            is_found = true;
            layout->first_line = line_number + 1;
        } else if (is_found && find_cell(layout, line, &cell) && unit_from_text(cell)) {
            layout->unit_ns = unit_from_text(cell);
            layout->first_line = line_number + 1;
        }
    }
    return is_found && layout->values != VALUES_UNSTATED;
}

/* One number on each line, below any title. The title's last line may end in the unit. */
static bool find_list(struct bytes head, struct table_layout *layout)
{
    struct written_number number;
    struct bytes line;
    size_t rows = 0;
    size_t numbers = 0;

    *layout = (struct table_layout){.separator = '\n', .header_cells = 1};
    for (uint64_t line_number = 1; next_line(&head, &line); line_number++) {
        const enum table_row row = table_read_row(layout, line, &number);

        if (row == ROW_NUMBER && numbers++ == 0)
            layout->first_line = line_number;
        if (numbers == 0 && !is_blank_or_rule(line)) {
            layout->unit_ns = take_unit(&line);
            layout->has_fps_column = cell_is_named(line, "fps");
        }
        rows += numbers > 0 && row != ROW_NO_DATA;
    }
    return numbers > 1 && numbers * 100 >= rows * LIST_SHARE_PERCENT;
}

bool table_find_layout(struct bytes head, enum table_values wanted, struct table_layout *layout)
{
    return find_header(head, wanted, layout) || find_list(head, layout);
}

static bool is_all_numbers(struct bytes line, char separator)
{
    struct written_number number;
    struct bytes cell;
    size_t count = 0;

    for (; cells_next(&line, separator, &cell); count++) {
        if (bytes_ends_with(cell, ","))
            cell.size--;
        if (!number_parse(cell, &number))
            return false;
    }
    return count > 1;
}

static char separator_of_numbers(struct bytes line)
{
    for (const char *separator = "\t; ,"; *separator; separator++) {
        if (is_all_numbers(line, *separator))
            return *separator;
    }
    return 0;
}

bool table_is_numeric(struct bytes head)
{
    struct bytes line;
    size_t lines = 0;
    size_t numeric = 0;

    for (; next_line(&head, &line); lines++)
        numeric += separator_of_numbers(line) != 0;
    return numeric * 2 > lines;
}

char table_single_line_separator(struct bytes head)
{
    head = bytes_trim(head);
    bytes_take_prefix(&head, "[");
    while (head.size > 0 && !isdigit(head.data[head.size - 1]))
        head.size--;
    if (bytes_contains(head, "\n"))
        return 0;
    return separator_of_numbers(head);
}

void table_split_single_line(uint8_t *text, size_t size, char separator)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == (uint8_t)separator || text[i] == '[' || text[i] == ']')
            text[i] = '\n';
    }
}

/* What the numbers mean */

enum { SAMPLE_MAX = 512, RISES_NEEDED = 7 };

/* What most frame times lie between: closely enough that only one unit can fit, and so loosely that none is refused. */
#define USUAL_MIN_NS (2 * NS_PER_MS)
#define USUAL_MAX_NS NS_PER_S
#define POSSIBLE_MIN_NS (100 * NS_PER_US)
#define POSSIBLE_MAX_NS (10 * NS_PER_S)

struct sample {
    size_t count;
    struct written_number numbers[SAMPLE_MAX];
};

static void take_sample(struct bytes head, const struct table_layout *layout, struct sample *sample)
{
    struct bytes line;

    for (uint64_t number = 1; sample->count < SAMPLE_MAX && next_line(&head, &line); number++) {
        struct written_number *next = &sample->numbers[sample->count];

        if (number >= layout->first_line && table_read_row(layout, line, next) == ROW_NUMBER)
            sample->count += next->digits > 0 && !next->is_negative;
    }
}

/* Whether, read this way, at least half of the sample's frame times lie in the range. */
static bool fits(const struct sample *sample, struct table_meaning meaning, int64_t min_ns, int64_t max_ns)
{
    const bool are_steps = meaning.values == VALUES_PRESENT_TIMES;
    int64_t previous_ns = UNKNOWN;
    size_t inside = 0;

    for (size_t i = 0; i < sample->count; i++) {
        const int64_t value_ns = number_to_ns(&sample->numbers[i], meaning.decimal_mark, meaning.unit_ns);
        const int64_t frame_ns = are_steps ? known_difference(value_ns, previous_ns) : value_ns;

        inside += frame_ns >= min_ns && frame_ns <= max_ns;
        previous_ns = value_ns;
    }
    return inside > 0 && inside * 2 + are_steps >= sample->count;
}

static bool is_usual(const struct sample *sample, struct table_meaning meaning)
{
    return fits(sample, meaning, USUAL_MIN_NS, USUAL_MAX_NS);
}

/* Present times rise, in steps of a frame. Frame times are each about a frame, and do not keep rising. */
static enum table_values values_by_shape(const struct sample *sample, struct table_meaning meaning)
{
    size_t rises = 0;

    for (size_t i = 1; i < sample->count; i++) {
        rises += number_to_ns(&sample->numbers[i], meaning.decimal_mark, meaning.unit_ns) >
                 number_to_ns(&sample->numbers[i - 1], meaning.decimal_mark, meaning.unit_ns);
    }
    if (rises >= RISES_NEEDED && rises * 10 >= (sample->count - 1) * 9)
        meaning.values = VALUES_PRESENT_TIMES;
    else if (sample->count > 2 && rises * 10 <= (sample->count - 1) * 7)
        meaning.values = VALUES_FRAME_TIMES;
    else
        return VALUES_UNSTATED;
    return is_usual(sample, meaning) ? meaning.values : VALUES_UNSTATED;
}

static bool is_usual_with_mark(const struct sample *sample, struct table_meaning meaning, char decimal_mark)
{
    meaning.decimal_mark = decimal_mark;
    return meaning.values == VALUES_UNSTATED ? values_by_shape(sample, meaning) != VALUES_UNSTATED
                                             : is_usual(sample, meaning);
}

static char find_decimal_mark(const struct sample *sample, struct table_meaning meaning)
{
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->numbers[i].decimal_mark)
            return sample->numbers[i].decimal_mark;
    }
    const bool point_fits = is_usual_with_mark(sample, meaning, '.');
    if (point_fits == is_usual_with_mark(sample, meaning, ','))
        return 0;
    return point_fits ? '.' : ',';
}

static int ask_for_unit(const struct sample *sample, struct table_meaning meaning, const char *problem,
                        struct error *err)
{
    static const char *const names[] = {"ns", "us", "ms", "s"};

    meaning.unit_ns = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++, meaning.unit_ns *= 1000) {
        if (is_usual_with_mark(sample, meaning, meaning.decimal_mark))
            return error_set(err, -EINVAL, "%s: set --unit ns, us, ms or s (the values would fit --unit %s)", problem,
                             names[i]);
    }
    return error_set(err, -EINVAL, "%s: set --unit ns, us, ms or s, and --values present-times or frame-times",
                     problem);
}

int table_find_meaning(struct bytes head, const struct table_layout *layout, const struct read_options *options,
                       struct table_meaning *meaning, struct error *err)
{
    struct sample sample = {0};

    take_sample(head, layout, &sample);
    *meaning = (struct table_meaning){.values = options->values ? options->values : layout->values,
                                      .unit_ns = options->unit_ns ? options->unit_ns : layout->unit_ns};
    if (meaning->values == VALUES_UNSTATED && layout->has_fps_column)
        return error_set(err, -EINVAL,
                         "holds FPS readings, not frames: export the frame times instead, or set --values if each row "
                         "is a frame");
    if (meaning->unit_ns == 0 && sample.count > 0)
        meaning->unit_ns = sample.numbers[0].unit_ns;
    meaning->decimal_mark = find_decimal_mark(&sample, *meaning);
    if (meaning->unit_ns == 0)
        return ask_for_unit(&sample, *meaning, "does not say which unit its times are in", err);

    if (meaning->values == VALUES_UNSTATED)
        meaning->values = values_by_shape(&sample, *meaning);
    if (meaning->values == VALUES_UNSTATED)
        return error_set(err, -EINVAL,
                         "does not say what its times are: set --values present-times (when each frame was shown) or "
                         "--values frame-times (how long after the one before)");
    if (options->unit_ns == 0 && sample.count > RISES_NEEDED &&
        !fits(&sample, *meaning, POSSIBLE_MIN_NS, POSSIBLE_MAX_NS))
        return ask_for_unit(&sample, *meaning, "has times that no screen gives in the unit and order that it names",
                            err);
    return 0;
}
