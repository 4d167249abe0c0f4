/* text_table.h: finds where a text file's numbers start, and what separates them. */
#pragma once

#include "base/error.h"
#include "io/text_split.h"

#include <stdint.h>

typedef struct {
    uint64_t cells;
    uint64_t width; /* the cells up to the last one that is not empty */
} RowSize;

typedef struct {
    char separator;    /* as split_cells takes it */
    bool spaces_group; /* whether "1 234" is one number */
    Lines rows;        /* its next filled line is the first row */
    RowSize header;    /* of the last heading above the rows; zero if there is none */
} Table;

/* Passes over titles and headers, but never a line that could be a damaged row. The rows are not
 * checked. With `has_decimal_commas`, no comma separates. */
bool table_find(Lines text, bool has_decimal_commas, Table *out, Error *err);

/* Whether the first row numbers the columns, as pandas does, from 0 or from a year, and no cell
 * below it is written as a whole number. */
bool table_opens_with_labels(const Table *table);
/* Whether such a row may start with this value. */
bool table_may_be_first_label(double value);
