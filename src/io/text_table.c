#include "io/text_table.h"

#include "base/interrupt.h"
#include "io/numeral.h"

enum { LONG_WORD = 4 }; /* more letters than a stray suffix has: "1.5f", "7ull" */
enum { FIRST_YEAR = 1900, LAST_YEAR = 2100 };

/* What programs write for a missing value. A row of these is no header. */
#define MISSING_VALUES u8"NA N/A null none nil missing - -- ? . \u2013 \u2014"

/* In the order tried. Beside a semicolon or a tab, a comma is a decimal mark. */
#define SEPARATORS ";\t|, "
#define SEPARATORS_BUT_COMMA ";\t| "

typedef struct {
    RowSize size;
    uint64_t numbers;
    uint64_t near_misses; /* not numbers, but meant as data: "1.2.3", "$5", "NA" */
    uint64_t words;
    bool opens_with_word;
} CellCounts;

/* In ASCII, or from U+FF10 to U+FF19, which East Asian keyboards type. */
static bool starts_with_any_digit(Span text)
{
    return span_starts_with_digit(text) ||
           (span_accept(&text, "\xef\xbc") && !span_is_empty(text) &&
            (unsigned char)*text.start >= 0x90 && (unsigned char)*text.start <= 0x99);
}

/* Of any script. In UTF-8, dashes, currencies and other symbols start with these four bytes. */
static bool starts_with_letter(Span text)
{
    char first = *text.start;
    return (unsigned char)first < 0xc2
               ? strchr(LETTERS "_", first) != NULL
               : !strchr("\xc2\xcb\xe2\xef", first) || span_accept(&text, u8"\u00b5");
}

/* Digits with only symbols around them: "$5", "(1.5)". */
static bool is_digits_in_symbols(Span cell)
{
    bool has_digit = false, has_letter = false;
    for (Span rest = cell; !span_is_empty(rest); rest.start++) {
        has_digit |= starts_with_any_digit(rest);
        has_letter |= starts_with_letter(rest);
    }
    return has_digit && !has_letter;
}

static bool is_meant_as_value(Span cell)
{
    return numeral_begins(cell) || span_is_one_of(cell, MISSING_VALUES) ||
           split_is_sheet_error(cell);
}

static CellCounts count_cells(const Table *table, Span line, char separator)
{
    CellCounts counts = {0};
    Cells cells = split_cells(line, separator);
    bool spaces_group = separator != ',' || table->spaces_group;
    uint64_t in_symbols = 0;
    for (Span cell; split_next_cell(&cells, &cell) && !interrupt_requested();) {
        bool is_first = counts.size.cells++ == 0;
        if (span_is_empty(cell) || (is_first && table->has_index))
            continue;
        bool opens_like_comment = cell.start == line.start && *cell.start == '#';
        if (numeral_reads(cell, 0, spaces_group)) {
            counts.numbers++;
        } else if (is_meant_as_value(cell) || opens_like_comment) {
            counts.near_misses++;
        } else {
            counts.words++;
            in_symbols += is_digits_in_symbols(cell);
            counts.opens_with_word |= counts.size.width == 0;
        }
        counts.size.width = counts.size.cells;
    }
    /* Those are meant as values, except in a title: "--- 1 ---" alone, or "Run (1)". */
    bool is_title = (counts.size.cells == 1 && table->rows.columns > 1) ||
                    (cells.separator == ' ' && counts.words > in_symbols);
    if (in_symbols && !is_title) {
        counts.words -= in_symbols;
        counts.near_misses += in_symbols;
        counts.opens_with_word &= counts.words > 0;
    }
    return counts;
}

/* The first of the candidates that splits the line into at least so many numbers alone, or 0. */
static char try_separators(const Table *table, Span line, const char *candidates, uint64_t least)
{
    for (; *candidates; candidates++) {
        if (least > 1 && *candidates != ' ' && !span_contains(line, *candidates))
            continue;
        CellCounts counts = count_cells(table, line, *candidates);
        if (counts.numbers + table->has_index >= least && counts.numbers > 0 &&
            counts.words + counts.near_misses == 0)
            return *candidates;
    }
    return 0;
}

/* A lone number gets the comma, so that "1,5" below it is a ragged row and not a guess. */
static char separator_of_lone_number(const Table *table, Span line, const char *candidates)
{
    if (!candidates[1])
        return try_separators(table, line, candidates, 1);
    if (line.end[-1] == '\t' && !span_contains(line, ','))
        return try_separators(table, line, "\t", 1);
    bool may_be_comma = strchr(candidates, ',') && !span_contains(line, ';');
    return try_separators(table, line, may_be_comma ? ",;|" : ";|", 1);
}

/* "1,2;" is one number, unless the decimal mark is known to be the point. */
static bool is_number_and_semicolon(Span line, char decimal_mark)
{
    Cells cells = split_cells(line, ';');
    Span cell;
    return split_next_cell(&cells, &cell) && !cells.finished && span_is_empty(cells.rest) &&
           numeral_reads(cell, decimal_mark, false);
}

/* Learns the separator and the columns from the first line that is all numbers, if there is one.
 * One lone number is weak evidence, since it may be a row with its other cells empty. */
static void find_separator(Table *table, const char *candidates, char decimal_mark)
{
    Lines lines = table->rows;
    for (int lone_numbers = 0;
         lone_numbers < 2 && split_next_filled_line(&lines) && !interrupt_requested();) {
        char found = try_separators(table, lines.line, candidates, 2);
        if (found && !(candidates[1] && is_number_and_semicolon(lines.line, decimal_mark))) {
            table->rows.separator = found;
            table->rows.columns = count_cells(table, lines.line, found).size.width;
            return;
        }
        found = separator_of_lone_number(table, lines.line, candidates);
        if (found && lone_numbers++ == 0) {
            table->rows.separator = found;
            table->rows.columns = 1;
        }
    }
}

static char likeliest_separator(Span line, const char *candidates)
{
    while (candidates[1] && !span_contains(line, *candidates))
        candidates++;
    return *candidates;
}

/* -1 unless the cell is all digits. */
static int64_t label_value(Span cell)
{
    int64_t value = span_starts_with_digit(cell) ? (int64_t)span_take_number(&cell, INT32_MAX) : -1;
    return span_is_empty(cell) ? value : -1;
}

bool table_may_be_first_label(double value)
{
    return value == 0 || (value >= FIRST_YEAR && value <= LAST_YEAR);
}

Labels table_labels(Cells cells)
{
    int64_t first = -1, previous = -1, count = 0;
    bool counts_up = true;
    for (Span cell; split_next_cell(&cells, &cell) && !span_is_empty(cell); count++) {
        int64_t value = label_value(cell);
        if (value < 0 || value == previous)
            return LABELS_NONE;
        if (count == 0)
            first = value;
        counts_up &= value == first + count;
        previous = value;
    }
    return counts_up && table_may_be_first_label((double)first) ? LABELS_COUNTING : LABELS_WHOLE;
}

Cells table_cells(const Table *table, Span line)
{
    Cells cells = split_cells(line, table->rows.separator);
    if (table->has_index)
        split_next_cell(&cells, &line);
    return cells;
}

static bool has_long_word(Span line)
{
    int letters = 0;
    for (const char *next = line.start; next < line.end && letters < LONG_WORD; next++)
        letters = strchr(LETTERS, *next) ? letters + 1 : 0;
    return letters == LONG_WORD;
}

/* As "$5" and "about 5" have, but not the names "x1", "col_1" and "m^2". */
static bool has_free_digit(Span line)
{
    bool in_name = false;
    for (; !span_is_empty(line); line.start++) {
        if (!starts_with_any_digit(line))
            in_name = strchr(LETTERS "_^", *line.start) != NULL;
        else if (!in_name)
            return true;
    }
    return false;
}

static bool has_year(Span line)
{
    while (!span_is_empty(line)) {
        uint64_t number = span_take_number(&line, INT32_MAX);
        if (number >= FIRST_YEAR && number <= LAST_YEAR)
            return true;
        line.start += !span_is_empty(line);
    }
    return false;
}

/* The line under Markdown's header. A bare "-|-" could be a row of missing values. */
static bool is_markdown_rule(Span line)
{
    return span_is_made_of(line, "|-: \t") && span_contains(line, '|') &&
           (*line.start == '|' || span_contains(line, ':') ||
            memmem(line.start, span_length(line), "--", 2));
}

/* Steps over the next line if it is that rule. */
static void accept_markdown_rule(Lines *lines)
{
    Lines below = *lines;
    if (split_next_filled_line(&below) && is_markdown_rule(below.line))
        *lines = below;
}

/* A line with numbers in it is a heading only if it cannot be a row, as "Run 7" above three
 * columns cannot, or if Markdown's rule marks it as the header. */
static bool is_heading(const Table *table, Lines lines, CellCounts counts)
{
    Span line = lines.line;
    if (counts.size.width == 0)
        return false;
    Span below = split_next_filled_line(&lines) ? lines.line : (Span){line.end, line.end};
    if (is_markdown_rule(below) && table->header.width != counts.size.width)
        return true;
    /* In a single column, no neighbouring cell gives a damaged value away. */
    if (lines.columns == 1 && has_free_digit(line) &&
        count_cells(table, below, lines.separator).numbers > 0)
        return false;
    if (counts.numbers + counts.near_misses == 0)
        return true;
    if (lines.columns == 0 || counts.size.width == lines.columns)
        return false;
    return counts.opens_with_word || (counts.size.width == 1 && has_long_word(line));
}

static Span first_cell(const Lines *lines)
{
    Cells cells = split_cells(lines->line, lines->separator);
    Span cell;
    split_next_cell(&cells, &cell);
    return cell;
}

/* Whether the first column, from the current line on, holds text or counts from 0 or 1. */
static bool has_row_labels(Lines lines)
{
    int64_t first = label_value(first_cell(&lines));
    if (first != 0 && first != 1)
        return !numeral_reads(first_cell(&lines), 0, true);
    return !split_next_filled_line(&lines) || label_value(first_cell(&lines)) == first + 1;
}

/* pandas and R write a header whose first cell is empty, above their index. If the current line is
 * one, starts the table below it. Numbers that do not count up could be a row that lacks a value.
 */
static bool take_index_header(Table *table, Lines lines, CellCounts header)
{
    Span corner;
    Cells names = split_cells(lines.line, lines.separator);
    split_next_cell(&names, &corner);
    bool is_named = header.words + 1 == header.size.width;
    if (!span_is_empty(corner) || table->header.width == header.size.width ||
        !(is_named || table_labels(names) == LABELS_COUNTING))
        return false;
    Lines rows = lines;
    accept_markdown_rule(&rows);
    Lines below = rows;
    if (!split_next_filled_line(&below))
        return false;
    CellCounts row = count_cells(table, below.line, lines.separator);
    if (row.numbers == 0 || row.size.width != header.size.width ||
        span_is_empty(first_cell(&below)))
        return false;

    table->has_index |= !is_named || has_row_labels(below);
    table->index_header = lines.number;
    table->header = header.size;
    table->rows = rows;
    table->rows.columns = header.size.width;
    return true;
}

/* Moves `rows` past the headings, and returns whether any line is left. A date, or a lone cell, is
 * a title only if a header for all the columns follows it. */
static bool pass_headings(Table *table, const char *candidates)
{
    bool awaits_header = false;
    for (Lines lines = table->rows; split_next_filled_line(&lines) && !interrupt_requested();) {
        /* If no line is all numbers, the first that was meant to be is the one to report. */
        if (lines.columns == 0)
            table->rows.separator = lines.separator = likeliest_separator(lines.line, candidates);
        CellCounts counts = count_cells(table, lines.line, lines.separator);
        bool is_full = counts.size.width == lines.columns;
        if (take_index_header(table, lines, counts))
            return true;
        if (!is_heading(table, lines, counts)) {
            bool is_row = is_full && counts.words + counts.near_misses == 0;
            if (is_row || !(has_year(lines.line) || (counts.size.width <= 1 && !is_full)))
                return true;
            awaits_header = true;
        } else if (!awaits_header || is_full) {
            awaits_header = false;
            accept_markdown_rule(&lines);
            table->rows = lines;
            table->header = counts.size;
        }
    }
    return awaits_header;
}

bool table_find(Lines text, const LoadOptions *options, Table *out, Error *err)
{
    const char given[] = {options->separator, '\0'};
    const char *usual = options->decimal_mark == ',' ? SEPARATORS_BUT_COMMA : SEPARATORS;
    const char *candidates = *given ? given : usual;
    *out = (Table){.rows = text, .spaces_group = *given, .has_index = options->index == INDEX_DROP};
    find_separator(out, candidates, options->decimal_mark);
    bool has_rows = pass_headings(out, candidates);
    out->has_index &= options->index != INDEX_KEEP;
    /* MATLAB's "1 234;" is two numbers. */
    out->spaces_group |= out->rows.separator != ',' && out->rows.columns > 1;
    return interrupt_poll(err) &&
           (has_rows || fail(err, ERROR_FILE, "it holds no rows of numbers"));
}
