#include "capture/files/table_layout.h"

#include <ctype.h>

#define SEPARATORS "\t;,|\n " /* In the order they are tried. */
enum { LIST_SHARE_PERCENT = 80, UNIT_TEXT_MAX = 16 };

/* For each role, the best come first. */
static const struct known_column {
    const char *name;
    enum column_role role;
    enum table_values values;
    int64_t unit_ns;
    const char *beside; /* If set, the row holds only where this column shows whose table it is. */
    bool skips_dropped;
} KNOWN_COLUMNS[] = {
    {"frametime", COLUMN_TIMES, VALUES_FRAME_TIMES, NS_PER_MS, "swapchainaddress", false}, /* PresentMon 2 */
    {"frametime", COLUMN_TIMES, VALUES_FRAME_TIMES, NS_PER_MS, "gamethreadtime", false},   /* Unreal */
    {"frametime", COLUMN_TIMES, VALUES_FRAME_TIMES, 0, NULL, false},
    {"frametimes", COLUMN_TIMES, VALUES_FRAME_TIMES, 0, NULL, false},
    {"ftime", COLUMN_TIMES, VALUES_FRAME_TIMES, NS_PER_MS, NULL, false},                 /* PerfDog */
    {"msbetweendisplaychange", COLUMN_TIMES, VALUES_FRAME_TIMES, NS_PER_MS, NULL, true}, /* PresentMon, FrameView */
    {"msbetweenpresents", COLUMN_TIMES, VALUES_FRAME_TIMES, NS_PER_MS, NULL, false},
    {"frameinterval", COLUMN_TIMES, VALUES_FRAME_TIMES, 0, NULL, false},
    {"frameduration", COLUMN_TIMES, VALUES_FRAME_TIMES, 0, NULL, false},
    {"present", COLUMN_TIMES, VALUES_PRESENT_TIMES, 0, NULL, false},
    {"presenttime", COLUMN_TIMES, VALUES_PRESENT_TIMES, 0, NULL, false},
    {"presenttimes", COLUMN_TIMES, VALUES_PRESENT_TIMES, 0, NULL, false},
    {"presenttimestamp", COLUMN_TIMES, VALUES_PRESENT_TIMES, 0, NULL, false},
    {"actualpresenttime", COLUMN_TIMES, VALUES_PRESENT_TIMES, 1, "desiredpresenttime", false}, /* devlib */
    {"actualpresenttime", COLUMN_TIMES, VALUES_PRESENT_TIMES, 0, NULL, false},
    {"frametimestamp", COLUMN_TIMES, VALUES_PRESENT_TIMES, 0, NULL, false},
    {.name = "interval", .role = COLUMN_TIMES},
    {.name = "duration", .role = COLUMN_TIMES},
    {.name = "timestamp", .role = COLUMN_TIMES},
    {.name = "time", .role = COLUMN_TIMES},

    {.name = "timein", .role = COLUMN_CLOCK}, /* PresentMon's TimeInSeconds and TimeInMs */
    {.name = "cpustarttime", .role = COLUMN_CLOCK},
    {.name = "cpustarttimein", .role = COLUMN_CLOCK},
    {.name = "cpustartqpctime", .role = COLUMN_CLOCK},
    {.name = "cpustartdatetime", .role = COLUMN_CLOCK},
    {.name = "elapsed", .role = COLUMN_CLOCK, .unit_ns = 1, .beside = "cpuload"}, /* MangoHud */
    {.name = "elapsed", .role = COLUMN_CLOCK},
    {.name = "elapsedtime", .role = COLUMN_CLOCK},
    {.name = "timestamp", .role = COLUMN_CLOCK},
    {.name = "time", .role = COLUMN_CLOCK},
    {.name = "datetime", .role = COLUMN_CLOCK},

    {.name = "application", .role = COLUMN_APP},
    {.name = "app", .role = COLUMN_APP},
    {.name = "package", .role = COLUMN_APP},
    {.name = "processname", .role = COLUMN_APP},
    {.name = "process", .role = COLUMN_APP},
    {.name = "processid", .role = COLUMN_PID},
    {.name = "pid", .role = COLUMN_PID},
    {.name = "swapchainaddress", .role = COLUMN_LAYER},
    {.name = "layer", .role = COLUMN_LAYER},
    {.name = "dropped", .role = COLUMN_DROPPED, .beside = "msbetweenpresents"},
    {.name = "displayedtime", .role = COLUMN_SHOWN_FOR},
    {.name = "msbetweendisplaychange", .role = COLUMN_SHOWN_FOR},
    {.name = "fps", .role = COLUMN_FPS},
    {.name = "events", .role = COLUMN_EVENTS, .beside = "gamethreadtime"},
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

static size_t rank_of(const struct known_column *known, enum table_values wanted)
{
    const bool is_other_kind = wanted != VALUES_UNSTATED && known->values != VALUES_UNSTATED && known->values != wanted;

    return (size_t)(known - KNOWN_COLUMNS) + (is_other_kind ? ARRAY_LENGTH(KNOWN_COLUMNS) : 0);
}

static bool has_column(struct bytes header, char separator, const char *name)
{
    for (struct bytes cell; cells_next(&header, separator, &cell);) {
        if (cell_is_named(cell, name))
            return true;
    }
    return false;
}

static void use_column(struct table_layout *layout, const struct known_column *known, size_t position, int64_t unit_ns)
{
    layout->columns[known->role] = position;
    if (known->role == COLUMN_CLOCK)
        layout->clock_unit_ns = unit_ns;
    if (known->role != COLUMN_TIMES)
        return;
    layout->values = known->values;
    layout->unit_ns = unit_ns;
    layout->skips_dropped = known->skips_dropped;
}

static struct table_layout layout_of_one_column(char separator)
{
    struct table_layout layout = {.separator = separator, .header_cells = 1, .needed_cells = 1};

    for (size_t role = 0; role < COLUMN_ROLE_COUNT; role++)
        layout.columns[role] = role == COLUMN_TIMES || role == COLUMN_FIRST ? 0 : NO_COLUMN;
    return layout;
}

static bool read_header_with(struct bytes line, char separator, enum table_values wanted, struct table_layout *layout)
{
    const struct known_column *best[COLUMN_ROLE_COUNT] = {0};
    struct written_number number;
    struct bytes rest = line;
    struct bytes cell;

    *layout = layout_of_one_column(separator);
    layout->columns[COLUMN_FIRST] = NO_COLUMN;
    for (size_t position = 0; cells_next(&rest, separator, &cell); position++) {
        if (number_parse(cell, &number))
            return false;
        if (cell.size == 0)
            continue;
        layout->columns[COLUMN_FIRST] = min_size(layout->columns[COLUMN_FIRST], position);
        layout->needed_cells = layout->header_cells = position + 1;
        const int64_t unit_ns = take_unit(&cell);
        for (const struct known_column *known = KNOWN_COLUMNS; known < KNOWN_COLUMNS + ARRAY_LENGTH(KNOWN_COLUMNS);
             known++) {
            if ((best[known->role] && rank_of(best[known->role], wanted) <= rank_of(known, wanted)) ||
                !cell_is_named(cell, known->name) || (known->beside && !has_column(line, separator, known->beside)))
                continue;
            best[known->role] = known;
            use_column(layout, known, position, unit_ns ? unit_ns : known->unit_ns);
        }
    }
    if (layout->columns[COLUMN_CLOCK] == layout->columns[COLUMN_TIMES])
        layout->columns[COLUMN_CLOCK] = NO_COLUMN;
    /* Prose also has the word "time" between spaces. */
    return best[COLUMN_TIMES] && (separator != ' ' || layout->values != VALUES_UNSTATED);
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

static unsigned first_cell_of(struct bytes cell)
{
    static const char *const labels[] = {"total",  "totals", "sum", "average", "avg",    "mean",
                                         "median", "min",    "max", "minimum", "maximum"};
    struct written_number number;

    if (cell.size == 0)
        return FIRST_IS_EMPTY;
    if (number_parse(cell, &number))
        return FIRST_IS_NUMBER;
    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        if (cell_is_named(cell, labels[i]))
            return (unsigned)FIRST_IS_LABEL << i;
    }
    return FIRST_IS_TEXT;
}

/* False if the cells do not match the header: with one too many or too few, none is known to be in its column. */
static bool split_row(const struct table_layout *layout, struct bytes line, struct table_row *row)
{
    struct bytes cell;
    size_t count = 0;
    size_t filled = 0;

    while (layout->separator == '\n' && (bytes_ends_with(line, ",") || bytes_ends_with(line, ";")))
        line.size--;
    const bool ends_empty = layout->separator != ' ' && bytes_ends_with(line, (const char[]){layout->separator, 0});
    for (; cells_next(&line, layout->separator, &cell); count++) {
        for (size_t role = 0; role < COLUMN_ROLE_COUNT; role++) {
            if (layout->columns[role] == count)
                row->cells[role] = cell;
        }
        filled = cell.size > 0 ? count + 1 : filled;
    }
    return layout->columns[COLUMN_EVENTS] != NO_COLUMN ||
           (filled <= layout->header_cells &&
            (filled >= layout->needed_cells || count + ends_empty >= layout->header_cells));
}

static bool is_dropped(const struct table_layout *layout, const struct table_row *row)
{
    const struct bytes flag = row->cells[COLUMN_DROPPED];
    const struct bytes shown_for = row->cells[COLUMN_SHOWN_FOR];
    struct written_number number;

    if (layout->columns[COLUMN_DROPPED] != NO_COLUMN)
        return bytes_is(flag, "1") || cell_is_named(flag, "true");
    return cell_is_named(shown_for, "na") || (shown_for.size > 0 && number_parse(shown_for, &number) && !number.digits);
}

static enum row_kind take_header_again(struct table_layout *layout, struct bytes line)
{
    struct table_layout again;

    if (!read_header_with(line, layout->separator, layout->values, &again) || again.values != layout->values)
        return ROW_UNREADABLE;
    if (again.unit_ns != 0 && again.unit_ns != layout->unit_ns)
        return ROW_OTHER_UNIT;
    if (again.header_cells != layout->header_cells)
        layout->needed_cells = layout->header_cells = again.header_cells;
    memcpy(layout->columns, again.columns, sizeof layout->columns);
    layout->skips_dropped = again.skips_dropped;
    return ROW_NO_DATA;
}

struct table_row table_read_row(struct table_layout *layout, struct bytes line)
{
    struct table_row row = {.kind = ROW_NO_DATA};

    if (is_blank_or_rule(line) || bytes_starts_with(line, "```") || bytes_starts_with(line, "# "))
        return row;
    const bool matches_header = split_row(layout, line, &row);
    const struct bytes first = row.cells[COLUMN_FIRST];
    const struct bytes events = row.cells[COLUMN_EVENTS];

    /* Unreal ends with a row of "[key],value". */
    if (bytes_starts_with(events, "[") && bytes_ends_with(events, "]"))
        return row;
    row.first_is = layout->columns[COLUMN_EVENTS] == NO_COLUMN ? first_cell_of(first) : FIRST_IS_TEXT;
    const bool has_number = row.cells[COLUMN_TIMES].size > 0 && number_parse(row.cells[COLUMN_TIMES], &row.number);
    if (matches_header && is_dropped(layout, &row) && (has_number || layout->skips_dropped))
        row.kind = ROW_DROPPED;
    else
        row.kind = matches_header && has_number ? ROW_NUMBER : take_header_again(layout, line);
    if (!has_number)
        row.number = (struct written_number){0};
    return row;
}

bool table_next_line(struct bytes *head, struct bytes *line)
{
    if (!bytes_take_part(head, '\n', line))
        return false;
    while (bytes_ends_with(*line, "\r"))
        line->size--;
    return true;
}

/* Spreadsheets and people leave out a last cell that is empty. That is safe in columns which never hold a number. */
static void find_needed_cells(struct bytes rows, struct table_layout *layout)
{
    struct written_number number;
    size_t needed = 0;

    for (struct bytes line; table_next_line(&rows, &line);) {
        size_t count = 0;
        size_t numbers_end = 0;

        for (struct bytes cell; cells_next(&line, layout->separator, &cell); count++)
            numbers_end = number_parse(cell, &number) ? count + 1 : numbers_end;
        if (count == layout->header_cells && numbers_end > needed)
            needed = numbers_end;
    }
    if (needed > layout->columns[COLUMN_TIMES])
        layout->needed_cells = needed;
}

/* Titles may name a column too, so the header is the last line before the numbers that does. */
static bool find_header(struct bytes head, enum table_values wanted, struct table_layout *layout)
{
    struct bytes line;
    struct bytes rows = head;
    bool is_found = false;
    bool has_numbers = false;

    for (uint64_t line_number = 1; table_next_line(&head, &line); line_number++) {
        struct table_layout trial = *layout;
        const struct table_row row = is_found ? table_read_row(&trial, line) : (struct table_row){0};
        const int64_t unit_ns = unit_from_text(row.cells[COLUMN_TIMES]);

        has_numbers = (row.kind == ROW_NUMBER || row.kind == ROW_DROPPED) && row.first_is < FIRST_IS_LABEL;
        if (has_numbers)
            break;
        if (read_header(line, wanted, layout))
            is_found = true;
        else if (unit_ns)
            layout->unit_ns = unit_ns;
        else
            continue;
        layout->first_line = line_number + 1;
        rows = head;
    }
    if (is_found)
        find_needed_cells(rows, layout);
    return has_numbers || (is_found && layout->values != VALUES_UNSTATED);
}

/* One number on each line, below any title. The title's last line may end in the unit. */
static bool find_list(struct bytes head, struct table_layout *layout)
{
    struct bytes line;
    size_t rows = 0;
    size_t numbers = 0;

    *layout = layout_of_one_column('\n');
    for (uint64_t line_number = 1; table_next_line(&head, &line); line_number++) {
        struct table_layout trial = *layout;
        const struct table_row row = table_read_row(&trial, line);

        if (row.kind == ROW_NUMBER && numbers++ == 0)
            layout->first_line = line_number;
        if (numbers == 0 && !is_blank_or_rule(line)) {
            layout->unit_ns = take_unit(&line);
            layout->columns[COLUMN_FPS] = cell_is_named(line, "fps") ? 0 : NO_COLUMN;
        }
        rows += numbers > 0 && row.kind != ROW_NO_DATA && row.first_is < FIRST_IS_LABEL;
    }
    return numbers > 1 && numbers * 100 >= rows * LIST_SHARE_PERCENT;
}

bool table_find_layout(struct bytes head, enum table_values wanted, struct table_layout *layout)
{
    *layout = layout_of_one_column('\n');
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

    for (; table_next_line(&head, &line); lines++)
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
