#include "io/text_table.h"

#include "base/interrupt.h"

#include <ctype.h>

/* What programs write for a missing value. A row of these is no header. */
#define MISSING_VALUES "NA N/A null none nil missing - -- ? . " SPREADSHEET_ERRORS

typedef struct {
    RowSize size;
    uint64_t numbers;
    uint64_t near_misses; /* not numbers, but meant as data: "1.2.3", "NA" */
    uint64_t words;
    bool opens_with_word;
} Census;

Notation table_notation(char separator, char decimal_mark)
{
    return (Notation){decimal_mark, .spaces_group = separator == ';'};
}

static bool is_number(Span cell, char separator)
{
    Numeral numeral;
    return numeral_scan(cell, table_notation(separator, '.'), &numeral) ||
           numeral_scan(cell, table_notation(separator, ','), &numeral);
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

/* Semicolons and tabs go first, since beside them a comma is a decimal mark. A lone number gets
 * the comma, so that "1,5" below it is a ragged row and not a guess. */
static char separator_of_row(Span line)
{
    char separator = try_separators(line, ";\t|, ", 2);
    return separator ? separator : try_separators(line, ",;", 1);
}

static char likeliest_separator(Span line)
{
    const char *candidate = ";\t|, ";
    while (*candidate != ' ' && !span_contains(line, *candidate))
        candidate++;
    return *candidate;
}

static bool has_long_word(Span line)
{
    int letters = 0;
    for (const char *next = line.start; next < line.end && letters < 4; next++)
        letters = (unsigned char)*next < 0x80 && isalpha(*next) ? letters + 1 : 0;
    return letters == 4;
}

/* A line with numbers in it is a heading only if it cannot be a row, as "Run 7" above three
 * columns cannot. `columns` is 0 if no row has shown how many there are. */
static bool is_heading(Span line, const Census *census, uint64_t columns)
{
    if (census->numbers + census->near_misses == 0)
        return true;
    if (columns == 0 || census->size.width == columns)
        return false;
    return census->opens_with_word || (census->size.width == 1 && has_long_word(line));
}

bool table_find(Span text, Table *out, Error *err)
{
    char separator = 0;
    Lines lines = {.rest = text};
    while (!separator && split_next_filled_line(&lines)) {
        if (!interrupt_poll(err))
            return false;
        separator = separator_of_row(lines.line);
    }
    uint64_t columns = separator ? take_census(lines.line, separator).size.width : 0;

    /* If no line is all numbers, the first that was meant to be is the one to report. */
    Table table = {.rows = {.rest = text}};
    for (lines = table.rows; split_next_filled_line(&lines); table.rows = lines) {
        table.separator = separator ? separator : likeliest_separator(lines.line);
        Census census = take_census(lines.line, table.separator);
        if (!interrupt_poll(err))
            return false;
        if (!is_heading(lines.line, &census, columns)) {
            *out = table;
            return true;
        }
        table.header = census.size;
    }
    return fail(err, ERROR_FILE, "it holds no rows of numbers");
}
