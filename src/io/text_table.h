/* text_table.h: finds where a text file's numbers start, and what separates them. */
#pragma once

#include "io/io.h"
#include "io/text_split.h"

#include <stdint.h>

typedef struct {
    uint64_t cells;
    uint64_t width; /* the cells up to the last one that is not empty */
} RowSize;

typedef struct {
    Lines rows;        /* its next filled line is the first row */
    bool spaces_group; /* whether "1 234" is one number */
    bool has_index;    /* whether the first column labels the rows */
    RowSize header;    /* of the last heading above the rows; zero if there is none */
    int index_header;  /* the line of a header that has no name for the first column, or 0 */
} Table;

/* Passes over titles and headers, but never a line that could be a damaged row. The rows are not
 * checked. */
bool table_find(Lines text, const LoadOptions *options, Table *out, Error *err);
/* The cells of a row, without its label. */
Cells table_cells(const Table *table, Span line);

typedef enum {
    LABELS_NONE,
    LABELS_WHOLE,   /* whole numbers, each unlike the one before */
    LABELS_COUNTING /* from 0, as pandas numbers its columns, or from a year */
} Labels;

/* How much a row of numbers looks like a header. */
Labels table_labels(Cells cells);
/* Whether a row that counts may start with this value. */
bool table_may_be_first_label(double value);
