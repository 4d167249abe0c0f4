/* text_read.c: a table of numbers as an array. A first pass checks the rows and gathers what the
 * whole file says about points and commas; a second stores the values. */
#include "base/interrupt.h"
#include "io/formats.h"
#include "io/numeral.h"
#include "io/text_decode.h"
#include "io/text_table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_QUOTED_BYTES = 40 };

#define ONE_OR_TWO "give decimal=\",\" for one, or decimal=\".\" for two"

typedef struct {
    Span text;
    int line; /* 0 if there is no such cell */
    uint64_t column;
} Cell;

/* The first cells that show how the file uses one mark, the point or the comma. */
typedef struct {
    Cell proof;    /* reads only with this as the decimal mark: "1.5", "1,234,567" */
    Cell doubtful; /* has this mark, and reads either way: "1.234" */
} MarkUse;

typedef struct {
    const LoadOptions *options;
    Table table;
    uint64_t rows;
    RowSize first_row;
    int first_line;

    MarkUse point, comma;
    bool groups_thousands; /* some cell certainly does so with a point or a comma */

    /* Two columns of digits may be one column with decimal commas. */
    bool may_be_one_column;
    Cell padded; /* the first such row that has a zero to spare after its comma: "3,05" */
} Survey;

/* Short, and with nothing in it that would upset a terminal. */
static Phrase quote(Span text)
{
    size_t length = span_length(text);
    if (length > MAX_QUOTED_BYTES) {
        length = MAX_QUOTED_BYTES;
        while (length > 0 && (text.start[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
            length--;
    }
    Phrase phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "'%.*s%s'", (int)length, text.start,
             length < span_length(text) ? "..." : "");
    for (char *c = phrase.chars; *c; c++) {
        if ((unsigned char)*c < ' ')
            *c = *c == '\t' ? ' ' : '?';
    }
    return phrase;
}

static void keep_first(Cell *first, Cell cell)
{
    if (!first->line)
        *first = cell;
}

static bool empty_cell(int line, uint64_t column, Error *err)
{
    return fail_at(err, ERROR_FILE, line,
                   "column %" PRIu64 " is empty; write nan for a missing value", column);
}

static bool not_a_number(const Survey *survey, Cell cell, Error *err)
{
    return fail_at(err, ERROR_FILE, cell.line, "%s in column %" PRIu64 " is not a number%s",
                   quote(cell.text).chars, cell.column,
                   survey->rows ? "" : "; if this line is a heading, put # before it");
}

static bool survey_cell(Survey *survey, Cell cell, Error *err)
{
    bool spaces_group = survey->table.spaces_group;
    Numeral by_point, by_comma;
    bool point_reads = numeral_scan(cell.text, (Notation){'.', spaces_group}, &by_point);
    if (point_reads && !by_point.has_decimal_mark && !by_point.has_group_mark)
        return true;
    bool comma_reads = numeral_scan(cell.text, (Notation){',', spaces_group}, &by_comma);
    if (!point_reads && !comma_reads)
        return not_a_number(survey, cell, err);

    if (point_reads && comma_reads) {
        keep_first(by_point.has_decimal_mark ? &survey->point.doubtful : &survey->comma.doubtful,
                   cell);
    } else {
        keep_first(point_reads ? &survey->point.proof : &survey->comma.proof, cell);
        survey->groups_thousands |= point_reads ? by_point.has_group_mark : by_comma.has_group_mark;
    }
    return true;
}

/* Separators may trail a row, as a loop around printf leaves them, unless another row or the
 * header shows that a value belongs there. */
static bool check_row_size(const Survey *survey, RowSize size, int line, Error *err)
{
    RowSize first = survey->first_row;
    if (first.width < size.width && size.width <= first.cells)
        return empty_cell(survey->first_line, first.width + 1, err);
    if (size.width < first.width && size.width < size.cells)
        return empty_cell(line, size.width + 1, err);
    if (size.width != first.width) {
        bool commas_may_be_decimal =
            survey->table.separator == ',' && size.width + first.width == 3;
        return fail_at(
            err, ERROR_FILE, line, "this row has %s value%s, but the one on line %d has %s%s",
            text_count(size.width).chars, size.width == 1 ? "" : "s", survey->first_line,
            text_count(first.width).chars,
            commas_may_be_decimal ? "; if the commas are decimal, give decimal=\",\"" : "");
    }
    if (size.width < size.cells && size.cells == survey->table.header.width)
        return empty_cell(line, size.width + 1, err);
    return true;
}

static void survey_as_one_column(Survey *survey, const Lines *lines)
{
    Cells words = split_cells(lines->line, ' ');
    Span word;
    Numeral numeral;
    survey->may_be_one_column = split_next_cell(&words, &word) && words.finished &&
                                numeral_scan(word, (Notation){.decimal_mark = ','}, &numeral) &&
                                numeral.has_decimal_mark && survey->first_row.cells == 2;
    if (!survey->may_be_one_column)
        return;
    Span decimals = {(const char *)memchr(word.start, ',', span_length(word)) + 1, word.end};
    if (span_accept(&decimals, "0") && span_starts_with_digit(decimals))
        keep_first(&survey->padded, (Cell){word, lines->number, 1});
}

static bool survey_row(Survey *survey, const Lines *lines, Error *err)
{
    RowSize size = {0};
    Cells cells = split_cells(lines->line, survey->table.separator);
    for (Span text; split_next_cell(&cells, &text);) {
        size.cells++;
        if (span_is_empty(text))
            continue;
        if (++size.width < size.cells)
            return empty_cell(lines->number, size.width, err);
        if (!interrupt_poll(err) ||
            !survey_cell(survey, (Cell){text, lines->number, size.width}, err))
            return false;
    }
    if (size.width == 0)
        return empty_cell(lines->number, 1, err);
    if (survey->rows++ == 0) {
        survey->first_row = size;
        survey->first_line = lines->number;
    }
    if (survey->may_be_one_column)
        survey_as_one_column(survey, lines);
    return check_row_size(survey, size, lines->number, err);
}

static bool check_two_columns(const Survey *survey, Error *err)
{
    if (!survey->may_be_one_column)
        return true;
    if (survey->padded.line)
        return fail_at(err, ERROR_FILE, survey->padded.line,
                       "%s could be one number or two; " ONE_OR_TWO,
                       quote(survey->padded.text).chars);
    if (survey->table.header.cells == 1)
        return fail_at(err, ERROR_FILE, survey->first_line,
                       "under a heading of one column, these rows could be one number with a "
                       "decimal comma or two numbers; " ONE_OR_TWO);
    return true;
}

static bool survey_rows(Survey *survey, Error *err)
{
    survey->may_be_one_column = survey->table.separator == ',' && !survey->options->decimal_mark;
    for (Lines lines = survey->table.rows; split_next_filled_line(&lines);) {
        if (!survey_row(survey, &lines, err))
            return false;
    }
    return check_two_columns(survey, err);
}

/* Where no cell settles it, semicolons go with decimal commas, and other separators with points. */
static bool choose_decimal_mark(const Survey *survey, char *mark, Error *err)
{
    *mark = survey->options->decimal_mark;
    if (*mark)
        return true;
    Cell point = survey->point.proof, comma = survey->comma.proof;
    if (point.line && comma.line) {
        Cell earlier = point.text.start < comma.text.start ? point : comma;
        Cell later = point.text.start < comma.text.start ? comma : point;
        return fail_at(err, ERROR_FILE, later.line,
                       "%s here and %s on line %d disagree on the decimal mark; use points in both",
                       quote(later.text).chars, quote(earlier.text).chars, earlier.line);
    }
    bool by_comma = comma.line || (!point.line && survey->table.separator == ';');
    Cell doubtful = by_comma ? survey->point.doubtful : survey->comma.doubtful;
    if (doubtful.line && !survey->groups_thousands)
        return fail_at(err, ERROR_FILE, doubtful.line,
                       "the %s in %s could mark decimals or thousands; say which the decimal "
                       "mark is, with decimal=\".\" or decimal=\",\"",
                       by_comma ? "point" : "comma", quote(doubtful.text).chars);
    *mark = by_comma ? ',' : '.';
    return true;
}

/* extents: digits {" x " digits} */
static bool scan_extents(Span text, Shape *shape)
{
    *shape = (Shape){0};
    do {
        if (shape->rank == MAX_RANK || !span_starts_with_digit(text))
            return false;
        uint64_t *extent = &shape->extents[shape->rank++];
        for (; span_starts_with_digit(text) && *extent < UINT64_MAX / 100; text.start++)
            *extent = 10 * *extent + (uint64_t)(*text.start - '0');
    } while (span_accept(&text, " x "));
    return true;
}

/* A lone row or column has rank 1, as in NumPy, unless the first line gives the shape. */
static bool choose_shape(Span text, const Survey *survey, Shape *shape, Error *err)
{
    uint64_t rows = survey->rows, columns = survey->first_row.width;
    if (!span_accept(&text, SHAPE_COMMENT)) {
        bool is_vector = rows == 1 || columns == 1;
        *shape = is_vector ? (Shape){1, {rows * columns}} : (Shape){2, {rows, columns}};
        return true;
    }
    if (!scan_extents(text, shape) || !shape_check(shape, err))
        return fail_at(err, ERROR_FILE, 1, "this comment does not give a valid shape");
    Layout layout = shape_layout(shape);
    if (layout.planes * layout.height != rows || layout.width * layout.channels != columns)
        return fail_at(err, ERROR_FILE, 1,
                       "the shape here is %s, but the table below is %" PRIu64 " x %" PRIu64
                       "; if the file was edited and not cut off, remove this line",
                       shape_format(shape).chars, rows, columns);
    return true;
}

static bool store_rows(const Survey *survey, char decimal_mark, HostArray *array, Error *err)
{
    Notation notation = {decimal_mark, survey->table.spaces_group};
    uint64_t index = 0;
    for (Lines lines = survey->table.rows; split_next_filled_line(&lines);) {
        Cells cells = split_cells(lines.line, survey->table.separator);
        for (uint64_t column = 1; column <= survey->first_row.width; column++) {
            if (!interrupt_poll(err))
                return false;
            Span text = {0};
            Numeral numeral;
            if (!split_next_cell(&cells, &text) || !numeral_scan(text, notation, &numeral))
                return not_a_number(survey, (Cell){text, lines.number, column}, err);
            if (!numeral_store(&numeral, array->dtype, host_array_element(array, index++), err))
                return fail_at(err, err->kind, lines.number, "%s in column %" PRIu64 " %s",
                               quote(text).chars, column, err->text);
        }
    }
    return true;
}

static bool check_first_row(Span text, const Survey *survey, Error *err)
{
    bool is_known = survey->options->has_skip || span_accept(&text, SHAPE_COMMENT) ||
                    survey->table.header.width == survey->first_row.width;
    if (is_known || !table_opens_with_labels(&survey->table))
        return interrupt_poll(err);
    return fail_at(err, ERROR_FILE, survey->first_line,
                   "this row counts up in whole numbers above rows of decimals, so it could be a "
                   "header; give skip=%d to leave it out, or skip=%d to keep it",
                   survey->first_line, survey->first_line - 1);
}

static Lines skip_lines(Span text, int count)
{
    Lines lines = {.rest = text};
    while (lines.number < count && split_next_line(&lines))
        continue;
    return lines;
}

static bool read_table(Span text, const LoadOptions *options, HostArray *out, Error *err)
{
    DType dtype = options->has_dtype ? options->dtype : DTYPE_F32;
    Lines lines = skip_lines(text, options->skip);
    Survey survey = {.options = options};
    char decimal_mark;
    Shape shape;
    HostArray array;
    if (!table_find(lines, options->decimal_mark == ',', &survey.table, err) ||
        !survey_rows(&survey, err) || !check_first_row(text, &survey, err) ||
        !choose_decimal_mark(&survey, &decimal_mark, err) ||
        !choose_shape(lines.rest, &survey, &shape, err) ||
        !host_array_create(&array, &shape, dtype, err))
        return false;
    if (!store_rows(&survey, decimal_mark, &array, err)) {
        host_array_free(&array);
        return false;
    }
    *out = array;
    return true;
}

bool io_read_text(Bytes file, const LoadOptions *options, HostArray *out, Error *err)
{
    DecodedText decoded;
    if (!io_decode_text(file, &decoded, err))
        return false;
    bool ok = read_table(decoded.text, options, out, err);
    free(decoded.converted);
    return ok;
}
