/* text_read.c: a table of numbers as an array. A first pass checks the rows and gathers what the
 * whole file says about points and commas; a second stores the values. */
#include "base/encoding.h"
#include "base/interrupt.h"
#include "io/formats.h"
#include "io/numeral.h"
#include "io/text_table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_QUOTED_BYTES = 40, DOS_END_OF_FILE = 0x1a };

#define ONE_OR_TWO "give decimal=\",\" for one, or decimal=\".\" for two"
#define LEAVE_OR_KEEP "give skip=%d to leave it out, or skip=%d to keep it"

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
    bool has_shape; /* in a comment, so gridsh saved the file */
    uint64_t rows;
    RowSize first_row;
    int first_line;
    Span first_text;

    MarkUse point, comma;
    bool groups_thousands; /* some cell certainly does so with a point or a comma */
    bool has_whole_below;  /* some cell below the first row is written as a whole number */

    /* Each row so far could be one number with a decimal comma, or two numbers: "3,5". */
    bool may_be_one_column;
    Cell first_pair, padded; /* the first such row, and the first with a zero to spare: "3,05" */
} FirstPass;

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

/* `column` counts values, and the message counts the file's columns. */
static bool empty_cell(const FirstPass *pass, int line, uint64_t column, Error *err)
{
    column += pass->table.has_index;
    if (column == 1 && line == pass->first_line && pass->table.header.width <= 1 &&
        pass->table.rows.columns > 1)
        return fail_at(err, ERROR_FILE, line,
                       "column 1 is empty; write nan for a missing value, or give skip=%d and "
                       "index=true if this line is a header above a column of labels",
                       line);
    return fail_at(err, ERROR_FILE, line,
                   "column %" PRIu64 " is empty; write nan for a missing value", column);
}

/* Whether the second row has no number in this column either. */
static bool is_text_column(const Table *table, uint64_t column)
{
    Lines lines = table->rows;
    split_next_filled_line(&lines);
    if (!split_next_filled_line(&lines))
        return false;
    Cells cells = table_cells(table, lines.line);
    Span cell = {0};
    while (column > 0 && split_next_cell(&cells, &cell))
        column--;
    return column == 0 && !numeral_reads(cell, 0, table->spaces_group);
}

/* Between numbers, where it looks like a separator. */
static bool has_no_break_space(Span cell)
{
    return span_is_made_of(cell, u8"0123456789+-.,eE\u00a0") &&
           memmem(cell.start, span_length(cell), u8"\u00a0", strlen(u8"\u00a0"));
}

static bool not_a_number(const FirstPass *pass, Cell cell, Error *err)
{
    Phrase advice = {0};
    uint64_t column = cell.column + pass->table.has_index;
    if (!span_is_empty(cell.text) && *cell.text.start == '#')
        strcpy(advice.chars,
               "; write nan for a missing value, or a space after the # of a comment");
    else if (has_no_break_space(cell.text))
        strcpy(advice.chars, "; it holds a no-break space, which does not separate cells");
    else if (pass->table.rows.separator == '\t' && span_contains(cell.text, ' ') &&
             span_is_made_of(cell.text, "0123456789+-.,eE "))
        strcpy(advice.chars, "; if spaces separate cells as tabs do, give separator=\" \"");
    else if (cell.line == pass->first_line && !is_text_column(&pass->table, cell.column))
        snprintf(advice.chars, sizeof advice.chars,
                 "; if this line is a heading, put # before it or give skip=%d", cell.line);
    else if (cell.line == pass->first_line && column == 1 && pass->table.header.width > 1)
        strcpy(advice.chars, "; if this column holds labels, give index=true");
    return fail_at(err, ERROR_FILE, cell.line, "%s in column %" PRIu64 " is not a number%s",
                   quote(cell.text).chars, column, advice.chars);
}

static bool note_cell(FirstPass *pass, Cell cell, Error *err)
{
    bool spaces_group = pass->table.spaces_group;
    Numeral by_point, by_comma;
    bool point_reads = numeral_scan(cell.text, (Notation){'.', spaces_group}, &by_point);
    if (point_reads && !by_point.has_decimal_mark && !by_point.has_group_mark) {
        if (pass->rows && !pass->has_whole_below)
            pass->has_whole_below = span_is_made_of(cell.text, "-0123456789");
        return true;
    }
    bool comma_reads = numeral_scan(cell.text, (Notation){',', spaces_group}, &by_comma);
    if (!point_reads && !comma_reads)
        return not_a_number(pass, cell, err);

    if (point_reads && comma_reads) {
        keep_first(by_point.has_decimal_mark ? &pass->point.doubtful : &pass->comma.doubtful, cell);
    } else {
        keep_first(point_reads ? &pass->point.proof : &pass->comma.proof, cell);
        pass->groups_thousands |= point_reads ? by_point.has_group_mark : by_comma.has_group_mark;
    }
    return true;
}

/* Separators may trail a row, as a loop around printf leaves them, unless another row or the
 * header shows that a value belongs there. */
static bool check_row_size(const FirstPass *pass, RowSize size, int line, Error *err)
{
    RowSize first = pass->first_row;
    if (first.width < size.width && size.width <= first.cells)
        return empty_cell(pass, pass->first_line, first.width + 1, err);
    if (size.width < first.width && size.width < size.cells)
        return empty_cell(pass, line, size.width + 1, err);
    if (size.width != first.width) {
        bool commas_may_be_decimal =
            pass->table.rows.separator == ',' && size.width + first.width == 3;
        return fail_at(
            err, ERROR_FILE, line, "this row has %s value%s, but the one on line %d has %s%s",
            text_count(size.width).chars, size.width == 1 ? "" : "s", pass->first_line,
            text_count(first.width).chars,
            commas_may_be_decimal ? "; if the commas are decimal, give decimal=\",\"" : "");
    }
    if (size.width < size.cells && size.cells + pass->table.has_index == pass->table.header.width)
        return empty_cell(pass, line, size.width + 1, err);
    return true;
}

static void note_as_one_column(FirstPass *pass, const Lines *lines)
{
    Cells words = split_cells(lines->line, lines->separator == ';' ? ';' : ' ');
    Span word;
    Numeral numeral;
    pass->may_be_one_column = split_next_cell(&words, &word) && span_is_empty(words.rest) &&
                              numeral_scan(word, (Notation){.decimal_mark = ','}, &numeral) &&
                              numeral.has_decimal_mark && pass->first_row.cells == 2;
    if (!pass->may_be_one_column)
        return;
    keep_first(&pass->first_pair, (Cell){word, lines->number, 1});
    Span decimals = {(const char *)memchr(word.start, ',', span_length(word)) + 1, word.end};
    if (span_accept(&decimals, "0") && span_starts_with_digit(decimals))
        keep_first(&pass->padded, (Cell){word, lines->number, 1});
}

static bool note_row(FirstPass *pass, const Lines *lines, Error *err)
{
    if (pass->rows == 0) {
        pass->first_line = lines->number;
        pass->first_text = lines->line;
    }
    RowSize size = {0};
    Cells cells = table_cells(&pass->table, lines->line);
    for (Span text; split_next_cell(&cells, &text);) {
        size.cells++;
        if (span_is_empty(text))
            continue;
        if (++size.width < size.cells)
            return empty_cell(pass, lines->number, size.width, err);
        if (!interrupt_poll(err) || !note_cell(pass, (Cell){text, lines->number, size.width}, err))
            return false;
    }
    if (size.width == 0)
        return empty_cell(pass, lines->number, 1, err);
    if (pass->rows++ == 0)
        pass->first_row = size;
    if (pass->may_be_one_column)
        note_as_one_column(pass, lines);
    return check_row_size(pass, size, lines->number, err);
}

static bool check_two_columns(const FirstPass *pass, Error *err)
{
    if (!pass->may_be_one_column)
        return true;
    bool read_as_two = pass->table.rows.separator == ',';
    if (read_as_two && pass->padded.line)
        return fail_at(err, ERROR_FILE, pass->padded.line,
                       "%s could be one number or two; " ONE_OR_TWO,
                       quote(pass->padded.text).chars);
    if (read_as_two && pass->table.header.cells == 1)
        return fail_at(err, ERROR_FILE, pass->first_line,
                       "under a heading of one column, these rows could be one number with a "
                       "decimal comma or two numbers; " ONE_OR_TWO);
    /* With decimal=".", "1,234;" is still one number. */
    if (pass->table.header.cells != 2 && !pass->has_shape)
        io_warn(pass->options->warnings, pass->first_line,
                "%s could be one number or two, and was read as %s; give decimal=\",\" for one, or "
                "%s for two",
                quote(pass->first_pair.text).chars, read_as_two ? "two" : "one",
                pass->comma.doubtful.line ? "separator=\",\"" : "decimal=\".\"");
    return true;
}

/* Whether the rows open like "1 200", and each is one number, or numbers with commas between. */
static bool spaces_could_group(Lines lines)
{
    for (bool is_first = true; split_next_filled_line(&lines) && !interrupt_requested();) {
        Cells cells = split_cells(lines.line, ',');
        for (Span cell; split_next_cell(&cells, &cell); is_first = false) {
            if (!numeral_reads(cell, 0, true) || (is_first && !span_contains(cell, ' ')))
                return false;
        }
    }
    return true;
}

static bool check_spaces(const FirstPass *pass, Error *err)
{
    const Table *table = &pass->table;
    if (pass->options->separator || table->has_index || table->header.width == table->rows.columns)
        return true;
    bool has_commas = pass->comma.proof.line || pass->comma.doubtful.line;
    if (table->rows.separator == ' ' && has_commas && spaces_could_group(table->rows))
        return fail_at(err, ERROR_FILE, pass->first_line,
                       "the spaces in %s could mark thousands or separate cells; give "
                       "separator=\" \" if spaces separate cells, separator=\",\" if commas do, or "
                       "separator=\";\" if each line is one number",
                       quote(pass->first_text).chars);
    Cells cells = split_cells(pass->first_text, '\t');
    for (Span cell;
         table->rows.separator == '\t' && !has_commas && split_next_cell(&cells, &cell);) {
        if (span_contains(cell, ' ')) {
            io_warn(
                pass->options->warnings, pass->first_line,
                "%s could be one number or several, and was read as one; give `separator=\"\\t\"` "
                "for one, or `separator=\" \"` for several",
                quote(cell).chars);
            break;
        }
    }
    return true;
}

static bool note_rows(FirstPass *pass, Error *err)
{
    const Table *table = &pass->table;
    pass->may_be_one_column = strchr(",;", table->rows.separator) && !table->has_index &&
                              !pass->options->separator && !pass->options->decimal_mark;
    Lines lines = table->rows;
    while (split_next_filled_line(&lines)) {
        if (!note_row(pass, &lines, err))
            return false;
    }
    if (lines.doubtful_line)
        io_warn(pass->options->warnings, lines.doubtful_line,
                "%s could be a spreadsheet's error, and was read as a comment; write nan for a "
                "missing value, or a space after the # of a comment",
                quote(lines.doubtful_comment).chars);
    if (table->index_header && pass->options->index == INDEX_UNSAID)
        io_warn(
            pass->options->warnings, table->index_header,
            "this header has no name for the first column, which could be an index, and was %s; "
            "give index=true to leave it out, or index=false to keep it",
            table->has_index ? "left out" : "kept");
    return check_spaces(pass, err) && check_two_columns(pass, err) && interrupt_poll(err);
}

/* Where no cell settles it, semicolons go with decimal commas, and other separators with points. */
static bool choose_decimal_mark(const FirstPass *pass, char *mark, Error *err)
{
    *mark = pass->options->decimal_mark;
    if (*mark)
        return true;
    Cell point = pass->point.proof, comma = pass->comma.proof;
    if (point.line && comma.line) {
        Cell earlier = point.text.start < comma.text.start ? point : comma;
        Cell later = point.text.start < comma.text.start ? comma : point;
        return fail_at(err, ERROR_FILE, later.line,
                       "%s here and %s on line %d disagree on the decimal mark; use points in both",
                       quote(later.text).chars, quote(earlier.text).chars, earlier.line);
    }
    bool by_comma = comma.line || (!point.line && pass->table.rows.separator == ';');
    Cell doubtful = by_comma ? pass->point.doubtful : pass->comma.doubtful;
    if (doubtful.line && !pass->groups_thousands)
        return fail_at(err, ERROR_FILE, doubtful.line,
                       "the %s in %s could mark decimals or thousands; say which the decimal "
                       "mark is, with decimal=\".\" or decimal=\",\"",
                       by_comma ? "point" : "comma", quote(doubtful.text).chars);
    if (by_comma && !comma.line && pass->comma.doubtful.line && !pass->may_be_one_column)
        io_warn(pass->options->warnings, pass->comma.doubtful.line,
                "the comma in %s could mark thousands, and was read as the decimal mark; give "
                "decimal=\",\" if it is, or decimal=\".\" if not",
                quote(pass->comma.doubtful.text).chars);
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
        shape->extents[shape->rank++] = span_take_number(&text, UINT64_MAX);
    } while (span_accept(&text, " x "));
    return true;
}

/* A lone row or column has rank 1, as in NumPy, unless the first line gives the shape. */
static bool choose_shape(Span text, const FirstPass *pass, Shape *shape, Error *err)
{
    uint64_t rows = pass->rows, columns = pass->first_row.width;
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

static bool store_rows(const FirstPass *pass, char decimal_mark, HostArray *array, Error *err)
{
    Notation notation = {decimal_mark, pass->table.spaces_group};
    uint64_t index = 0;
    for (Lines lines = pass->table.rows; split_next_filled_line(&lines);) {
        Cells cells = table_cells(&pass->table, lines.line);
        for (uint64_t column = 1; column <= pass->first_row.width; column++) {
            if (!interrupt_poll(err))
                return false;
            Span text = {0};
            Numeral numeral;
            if (!split_next_cell(&cells, &text) || !numeral_scan(text, notation, &numeral))
                return not_a_number(pass, (Cell){text, lines.number, column}, err);
            if (!numeral_store(&numeral, array->dtype, host_array_element(array, index++), err))
                return fail_at(err, err->kind, lines.number, "%s in column %" PRIu64 " %s",
                               quote(text).chars, column + pass->table.has_index, err->text);
        }
    }
    return true;
}

static bool check_first_row(const FirstPass *pass, Error *err)
{
    uint64_t width = pass->first_row.width;
    bool is_known = pass->options->has_skip || pass->has_shape ||
                    pass->table.header.width == width + pass->table.has_index;
    Labels labels = table_labels(table_cells(&pass->table, pass->first_text));
    if (is_known || pass->has_whole_below || pass->rows == 1 || labels == LABELS_NONE ||
        (labels == LABELS_WHOLE && width == 1))
        return true;
    int line = pass->first_line;
    if (labels == LABELS_COUNTING && width > 1)
        return fail_at(err, ERROR_FILE, line,
                       "this row counts up in whole numbers above rows of decimals, so it could be "
                       "a header; " LEAVE_OR_KEEP,
                       line, line - 1);
    io_warn(pass->options->warnings, line,
            "this row of whole numbers above rows of decimals could be a header, and was read as "
            "data; " LEAVE_OR_KEEP,
            line, line - 1);
    return true;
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
    if (span_contains(text, '\0'))
        return fail(err, ERROR_FILE, "it holds binary data, not text");
    if (!span_is_empty(text) && text.end[-1] == DOS_END_OF_FILE)
        text.end--;
    DType dtype = options->has_dtype ? options->dtype : DTYPE_F32;
    Lines lines = skip_lines(text, options->skip);
    FirstPass pass = {.options = options, .has_shape = span_accept(&text, SHAPE_COMMENT)};
    char decimal_mark;
    Shape shape;
    return table_find(lines, options, &pass.table, err) && note_rows(&pass, err) &&
           check_first_row(&pass, err) && choose_decimal_mark(&pass, &decimal_mark, err) &&
           choose_shape(lines.rest, &pass, &shape, err) &&
           host_array_create(out, &shape, dtype, err) && store_rows(&pass, decimal_mark, out, err);
}

bool io_read_text(Bytes file, const LoadOptions *options, HostArray *out, Error *err)
{
    Span bytes = {(const char *)file.data, (const char *)file.data + file.size};
    DecodedText decoded = {0};
    bool ok =
        encoding_decode_file(bytes, &decoded, err) && read_table(decoded.text, options, out, err);
    free(decoded.converted);
    return ok;
}
