// sheet.h: a whole file of delimited text as rows of cells, for the sake of a table.
#ifndef WF_FORMAT_CSV_SHEET_H
#define WF_FORMAT_CSV_SHEET_H

#include "format/csv/dialect.h"

typedef struct wf_sheet {
    wf_text_layout layout;
    size_t rows;
    int columns;         // how many were chosen
    bool by_default;     // they are all there are, in the file's order
    bool by_name;        // the header was asked for a name, and has it
    int *chosen;         // each one's place in the file
    wf_text_cell *cells; // by row, then by chosen column
    uint64_t *lines;     // by row
} wf_sheet;

// `choice` is NULL, or a comma list of columns, by name or by number from 1, and then of CSV
// options. With no columns in it, all are chosen. The arena must have `on_failure` set.
wf_status wf_sheet_read(const wf_input_file *, const char *choice, wf_arena *, wf_sheet *out,
                        wf_error *err);

// Fails if the header might be a row, or lie on another line. For a caller that uses no name.
wf_status wf_sheet_check_header(const wf_sheet *, wf_error *err);

static inline wf_text_cell wf_sheet_cell(const wf_sheet *sheet, size_t row, int column) {
    return sheet->cells[row * (size_t)sheet->columns + (size_t)column];
}

const char *wf_sheet_name(const wf_sheet *, int column); // "" if it has none

// Stores a cell's number as element `index` of `values`. A message names the place.
wf_status wf_sheet_number(const wf_sheet *, size_t row, int column, wf_type, void *values,
                          size_t index, wf_error *err);

// Ends a message about the number of columns with how to choose some. Yields WF_EDATA.
wf_status wf_sheet_advise_choice(const wf_sheet *, wf_error *err);

#endif
