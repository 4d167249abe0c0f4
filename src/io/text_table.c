#include "io/text_table.h"

#include "base/interrupt.h"
#include "io/numeral.h"

enum { LONG_WORD = 4 }; /* more letters than a stray suffix has: "1.5f", "7ull" */
enum { FIRST_YEAR = 1900, LAST_YEAR = 2100 };

/* What programs write for a missing value. A row of these is no header. */
#define MISSING_VALUES "NA N/A null none nil missing - -- ? . " SPREADSHEET_ERRORS

/* In the order tried. Beside a semicolon or a tab, a comma is a decimal mark. */
#define SEPARATORS ";\t|, "
#define SEPARATORS_BUT_COMMA ";\t| "

typedef struct {
    RowSize size;
    uint64_t numbers;
    uint64_t near_misses; /* not numbers, but meant as data: "1.2.3", "NA" */
    uint64_t words;
    bool opens_with_word;
} Census;

static bool is_number(Span cell, char separator)
{
    bool spaces_group = separator == ';';
    Numeral numeral;
    return numeral_scan(cell, (Notation){'.', spaces_group}, &numeral) ||
           numeral_scan(cell, (Notation){',', spaces_group}, &numeral);
}

static Census take_census(Span line, char separator)
{
    Census census = {0};
    Cells cells = split_cells(line, separator);
    for (Span cell; split_next_cell(&cells, &cell) && !interrupt_requested();) {
        census.size.cells++;
        if (span_is_empty(cell))
            continue;
        if (is_number(cell, separator)) {
            census.numbers++;
        } else if (numeral_begins(cell) || span_is_one_of(cell, MISSING_VALUES)) {
            census.near_misses++;
        } else {
            census.words++;
            census.opens_with_word |= census.size.width == 0;
        }
        census.size.width = census.size.cells;
    }
    return census;
}

/* The first of the candidates that splits the line into numbers alone, or 0. */
static char try_separators(Span line, const char *candidates, uint64_t least_numbers)
{
    for (; *candidates; candidates++) {
        if (least_numbers > 1 && *candidates != ' ' && !span_contains(line, *candidates))
            continue;
        Census census = take_census(line, *candidates);
        if (census.numbers >= least_numbers && census.words + census.near_misses == 0)
            return *candidates;
    }
    return 0;
}

/* A lone number gets the comma, so that "1,5" below it is a ragged row and not a guess. */
static char separator_of_lone_number(Span line, const char *candidates)
{
    bool tab_trails = line.end[-1] == '\t' && !span_contains(line, ',');
    if (tab_trails)
        return try_separators(line, "\t", 1);
    return try_separators(line, strchr(candidates, ',') ? ",;" : ";", 1);
}

/* Learns from the first line that is all numbers; both results are 0 if there is none. One lone
 * number is weak evidence, since it may be a row with its other cells empty. */
static bool find_separator(Lines lines, const char *candidates, char *separator, uint64_t *columns,
                           Error *err)
{
    *separator = 0;
    *columns = 0;
    int lone_numbers = 0;
    while (lone_numbers < 2 && split_next_filled_line(&lines)) {
        if (!interrupt_poll(err))
            return false;
        char found = try_separators(lines.line, candidates, 2);
        if (found) {
            *separator = found;
            *columns = take_census(lines.line, found).size.width;
            break;
        }
        found = separator_of_lone_number(lines.line, candidates);
        if (found && lone_numbers++ == 0) {
            *separator = found;
            *columns = 1;
        }
    }
    return true;
}

static char likeliest_separator(Span line, const char *candidates)
{
    const char *candidate = candidates;
    while (*candidate != ' ' && !span_contains(line, *candidate))
        candidate++;
    return *candidate;
}

static bool is_ascii_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool has_long_word(Span line)
{
    int letters = 0;
    for (const char *next = line.start; next < line.end && letters < LONG_WORD; next++)
        letters = is_ascii_letter(*next) ? letters + 1 : 0;
    return letters == LONG_WORD;
}

/* U+FF10 to U+FF19, which East Asian keyboards type. */
static bool starts_with_wide_digit(Span text)
{
    return span_accept(&text, "\xef\xbc") && !span_is_empty(text) &&
           (unsigned char)*text.start >= 0x90 && (unsigned char)*text.start <= 0x99;
}

/* As "$5" and "about 5" have, but not the names "x1", "col_1" and "m^2". */
static bool has_free_digit(Span line)
{
    bool in_name = false;
    for (; !span_is_empty(line); line.start++) {
        if (!span_starts_with_digit(line) && !starts_with_wide_digit(line))
            in_name = is_ascii_letter(*line.start) || *line.start == '_' || *line.start == '^';
        else if (!in_name)
            return true;
    }
    return false;
}

static bool number_follows(Lines lines, char separator)
{
    return split_next_filled_line(&lines) && take_census(lines.line, separator).numbers > 0;
}

/* A line with numbers in it is a heading only if it cannot be a row, as "Run 7" above three
 * columns cannot. `columns` is 0 if no row has shown how many there are. */
static bool is_heading(const Lines *lines, char separator, uint64_t columns)
{
    Census census = take_census(lines->line, separator);
    if (census.size.width == 0)
        return false;
    /* In a single column, no neighbouring cell gives a damaged value away. */
    if (columns == 1 && has_free_digit(lines->line) && number_follows(*lines, separator))
        return false;
    if (census.numbers + census.near_misses == 0)
        return true;
    if (columns == 0 || census.size.width == columns)
        return false;
    return census.opens_with_word || (census.size.width == 1 && has_long_word(lines->line));
}

bool table_find(Lines text, bool has_decimal_commas, Table *out, Error *err)
{
    const char *candidates = has_decimal_commas ? SEPARATORS_BUT_COMMA : SEPARATORS;
    char separator;
    uint64_t columns;
    if (!find_separator(text, candidates, &separator, &columns, err))
        return false;

    /* If no line is all numbers, the first that was meant to be is the one to report. */
    Table table = {.rows = text};
    table.spaces_group = separator == ';' && columns > 1; /* MATLAB's "1 234;" is two numbers */
    for (Lines lines = table.rows; split_next_filled_line(&lines); table.rows = lines) {
        table.separator = separator ? separator : likeliest_separator(lines.line, candidates);
        bool heading = is_heading(&lines, table.separator, columns);
        if (!interrupt_poll(err))
            return false;
        if (!heading) {
            *out = table;
            return true;
        }
        table.header = take_census(lines.line, table.separator).size;
    }
    return fail(err, ERROR_FILE, "it holds no rows of numbers");
}

static bool is_whole(Span cell)
{
    span_accept(&cell, "-");
    bool has_digit = span_starts_with_digit(cell);
    while (span_starts_with_digit(cell))
        cell.start++;
    return has_digit && span_is_empty(cell);
}

/* -1 unless the cell is a few digits. */
static int64_t label_value(Span cell)
{
    int64_t value = span_is_empty(cell) ? -1 : 0;
    for (; span_starts_with_digit(cell) && value < INT32_MAX; cell.start++)
        value = 10 * value + (*cell.start - '0');
    return span_is_empty(cell) ? value : -1;
}

bool table_may_be_first_label(double value)
{
    return value == 0 || (value >= FIRST_YEAR && value <= LAST_YEAR);
}

static bool counts_up(Cells cells)
{
    int64_t first = 0, count = 0;
    for (Span cell; split_next_cell(&cells, &cell) && !span_is_empty(cell); count++) {
        if (count == 0)
            first = label_value(cell);
        if (label_value(cell) != first + count)
            return false;
    }
    return count > 1 && table_may_be_first_label((double)first);
}

bool table_opens_with_labels(const Table *table)
{
    Lines lines = table->rows;
    if (!split_next_filled_line(&lines) || !counts_up(split_cells(lines.line, table->separator)))
        return false;
    int first_line = lines.number, last_line = first_line;
    while (split_next_filled_line(&lines) && !interrupt_requested()) {
        last_line = lines.number;
        Cells cells = split_cells(lines.line, table->separator);
        for (Span cell; split_next_cell(&cells, &cell);) {
            if (is_whole(cell))
                return false;
        }
    }
    return last_line > first_line;
}
