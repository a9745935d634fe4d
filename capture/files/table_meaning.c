#include "capture/files/table_meaning.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

enum { SAMPLE_MAX = 512, RISES_NEEDED = 7, CLOCK_STEPS_NEEDED = 3 };
#define CLOCK_TOLERANCE 0.1

/* What most frame times lie between: closely enough that only one unit can fit, and so loosely that none is refused. */
#define USUAL_MIN_NS (2 * NS_PER_MS)
#define USUAL_MAX_NS NS_PER_S
#define POSSIBLE_MIN_NS (100 * NS_PER_US)
#define POSSIBLE_MAX_NS (10 * NS_PER_S)

/* The first rows of the file's first stream. */
struct sample {
    size_t count;
    struct written_number numbers[SAMPLE_MAX];
    struct written_number clocks[SAMPLE_MAX];
    bool has_clock[SAMPLE_MAX];
};

uint64_t table_stream_of(const struct table_row *row)
{
    return (bytes_hash(table_app_of(row)) * 31 + bytes_hash(row->cells[COLUMN_PID])) * 31 +
           bytes_hash(row->cells[COLUMN_LAYER]);
}

struct bytes table_app_of(const struct table_row *row)
{
    const struct bytes name = row->cells[COLUMN_APP];
    struct written_number number;

    /* "Process" is also the name of a stage of Android's frames. */
    return name.size == 0 || number_parse(name, &number) ? bytes_of("", 0) : name;
}

/* A number, or a time of day that may follow a date. */
static bool parse_clock(struct bytes cell, struct written_number *clock)
{
    const uint8_t *colon = cell.size > 0 ? memchr(cell.data, ':', cell.size) : NULL;
    int64_t hours = 0;
    int64_t minutes = 0;

    if (!colon)
        return cell.size > 0 && number_parse(cell, clock);
    while (colon > cell.data && isdigit(colon[-1]))
        colon--;
    bytes_skip(&cell, (size_t)(colon - cell.data));
    if (!bytes_take_integer(&cell, &hours) || !bytes_take_prefix(&cell, ":") || !bytes_take_integer(&cell, &minutes) ||
        !bytes_take_prefix(&cell, ":") || hours > 99 || minutes < 0 || minutes > 59)
        return false;
    size_t size = 0;
    while (size < cell.size && (isdigit(cell.data[size]) || cell.data[size] == '.' || cell.data[size] == ','))
        size++;
    if (!number_parse(bytes_of(cell.data, size), clock))
        return false;
    const int64_t seconds_ns = number_to_ns(clock, clock->ambiguous, NS_PER_S);
    *clock = (struct written_number){.exponent = -9};
    clock->digits = (uint64_t)((hours * 60 + minutes) * 60 * NS_PER_S + max_i64(0, seconds_ns));
    return is_known(seconds_ns);
}

/* In the unit that it is written in. */
static double value_of(const struct written_number *number, char decimal_mark)
{
    const bool marks_thousands = number->ambiguous && number->ambiguous != (decimal_mark ? decimal_mark : '.');

    return (double)number->digits * pow(10, number->exponent + (marks_thousands ? 3 : 0)) *
           (number->is_negative ? -1 : 1);
}

int64_t table_clock_ns(const struct table_meaning *meaning, const struct table_row *row)
{
    struct written_number clock;

    if (meaning->clock_unit_ns == 0 || !parse_clock(row->cells[COLUMN_CLOCK], &clock) || clock.is_negative)
        return UNKNOWN;
    return number_to_ns(&clock, meaning->decimal_mark, meaning->clock_unit_ns);
}

static void take_sample(struct bytes head, struct table_layout layout, struct sample *sample)
{
    struct bytes line;
    uint64_t stream = 0;

    for (uint64_t number = 1; sample->count < SAMPLE_MAX && table_next_line(&head, &line); number++) {
        if (number < layout.first_line)
            continue;
        const struct table_row row = table_read_row(&layout, line);
        const bool has_time = row.kind == ROW_NUMBER || (row.kind == ROW_DROPPED && !layout.skips_dropped);

        if (!has_time || row.number.digits == 0 || row.number.is_negative ||
            (sample->count > 0 && table_stream_of(&row) != stream))
            continue;
        stream = table_stream_of(&row);
        sample->has_clock[sample->count] = parse_clock(row.cells[COLUMN_CLOCK], &sample->clocks[sample->count]);
        sample->numbers[sample->count++] = row.number;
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
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->has_clock[i] && sample->clocks[i].decimal_mark)
            return sample->clocks[i].decimal_mark;
    }
    const bool point_fits = is_usual_with_mark(sample, meaning, '.');
    if (point_fits == is_usual_with_mark(sample, meaning, ','))
        return 0;
    return point_fits ? '.' : ',';
}

/* The clock's steps against the frame times of the rows within them. */
struct clock_steps {
    size_t count;
    size_t agreeing; /* At the scale that was tried. */
    size_t backward;
    size_t standing;
    double clock_sum;
    double frame_sum;
};

static bool agree(double clock_step, double frame_time)
{
    return fabs(clock_step - frame_time) <= CLOCK_TOLERANCE * frame_time;
}

static struct clock_steps measure_clock(const struct sample *sample, char decimal_mark, double scale)
{
    struct clock_steps steps = {0};
    double last = NAN;
    double frames = 0;

    for (size_t i = 0; i < sample->count; i++) {
        const double clock = sample->has_clock[i] ? value_of(&sample->clocks[i], decimal_mark) * scale : NAN;

        frames += value_of(&sample->numbers[i], decimal_mark);
        steps.standing += clock == last;
        if (isnan(clock) || clock == last)
            continue;
        steps.backward += clock < last;
        if (clock > last) {
            steps.count++;
            steps.agreeing += agree(clock - last, frames);
            steps.clock_sum += clock - last;
            steps.frame_sum += frames;
        }
        last = clock;
        frames = 0;
    }
    return steps;
}

/* Frame times fill the time between their rows: step by step, or in all where the clock is read at another point of
 * each frame. The two columns may differ by any unit, so a known one on either side settles the other. */
static int check_clock(const struct sample *sample, const struct table_layout *layout, struct table_meaning *meaning,
                       struct error *err)
{
    for (int power = -9; power <= 9; power += 3) {
        const double scale = pow(10, power);
        const struct clock_steps steps = measure_clock(sample, meaning->decimal_mark, scale);

        if (steps.count < CLOCK_STEPS_NEEDED || steps.backward * 10 > steps.count)
            return 0;
        if (steps.agreeing * 2 <= steps.count && !agree(steps.clock_sum, steps.frame_sum))
            continue;
        const double frame_unit_ns = (double)layout->clock_unit_ns / scale;
        if (meaning->unit_ns == 0 && frame_unit_ns < 2e9)
            meaning->unit_ns = llround(frame_unit_ns);
        const double clock_unit_ns = (double)meaning->unit_ns * scale;
        if (steps.standing * 2 < steps.count && clock_unit_ns < 2e9)
            meaning->clock_unit_ns = llround(clock_unit_ns);
        return 0;
    }
    return error_set(err, -EINVAL,
                     "holds readings, not frames: its frame times do not add up to the time between its rows. Log a "
                     "row for each frame (MangoHud: log_interval=0), or if each row is one, head the column of its "
                     "time `present` and set --values present-times");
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

/* --values present-times picks a table's clock as its times, which turns no readings of FPS into frames. */
static int check_frame_times_beside(struct bytes head, struct error *err)
{
    struct table_layout layout;
    struct sample sample = {0};
    struct table_meaning meaning = {.values = VALUES_FRAME_TIMES};

    if (!table_find_layout(head, VALUES_FRAME_TIMES, &layout) || layout.values != VALUES_FRAME_TIMES)
        return 0;
    take_sample(head, layout, &sample);
    meaning.decimal_mark = find_decimal_mark(&sample, meaning);
    return check_clock(&sample, &layout, &meaning, err);
}

int table_find_meaning(struct bytes head, const struct table_layout *layout, const struct read_options *options,
                       struct table_meaning *meaning, struct error *err)
{
    struct sample sample = {0};

    take_sample(head, *layout, &sample);
    *meaning = (struct table_meaning){.values = options->values ? options->values : layout->values,
                                      .unit_ns = options->unit_ns ? options->unit_ns : layout->unit_ns};
    if (meaning->values == VALUES_UNSTATED && layout->columns[COLUMN_FPS] != NO_COLUMN)
        return error_set(err, -EINVAL,
                         "holds FPS readings, not frames: export the frame times instead, or set --values if each row "
                         "is a frame");
    if (layout->values == VALUES_UNSTATED && layout->columns[COLUMN_FPS] != NO_COLUMN &&
        check_frame_times_beside(head, err) < 0)
        return -EINVAL;
    if (meaning->unit_ns == 0 && sample.count > 0)
        meaning->unit_ns = sample.numbers[0].unit_ns;
    meaning->decimal_mark = find_decimal_mark(&sample, *meaning);
    if ((layout->values == VALUES_FRAME_TIMES || meaning->values == VALUES_FRAME_TIMES) &&
        check_clock(&sample, layout, meaning, err) < 0)
        return -EINVAL;
    if (meaning->unit_ns == 0)
        return ask_for_unit(&sample, *meaning, "does not say which unit its times are in", err);

    if (meaning->values == VALUES_UNSTATED) {
        meaning->values = values_by_shape(&sample, *meaning);
        if (meaning->values == VALUES_FRAME_TIMES && check_clock(&sample, layout, meaning, err) < 0)
            return -EINVAL;
    }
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
