// cell.h: reads the number in a cell of text, straight into a type and correctly rounded.
#ifndef WF_FORMAT_CSV_CELL_H
#define WF_FORMAT_CSV_CELL_H

#include "data/type.h"

// Some byte that is no part of a number follows the text.
typedef struct wf_text_cell {
    const char *text;
    size_t size;
} wf_text_cell;

// What a column's numbers show of its habits. That matters only for the likes of 1,234 and 1.234.
typedef unsigned wf_marks;
enum {
    WF_DECIMAL_POINTS = 1,
    WF_DECIMAL_COMMAS = 2,
    WF_GROUPING_POINTS = 4,
    WF_MARKS_IN_DOUBT = 8, // so 1.234 needs decimal points to be shown, and 1,234 decimal commas
    WF_ONLY_POINTS = 16,   // so a number that shows the other habit is an error
    WF_ONLY_COMMAS = 32,
};

// The decimal mark that wf_scan_number may take without asking, which may be WF_NO_MARK.
char wf_quick_mark(wf_marks);
#define WF_NO_MARK '0' // it never follows a run of digits

typedef enum wf_cell_kind {
    WF_CELL_EMPTY, // or a word for that, such as NA
    WF_CELL_TEXT,
    WF_CELL_TRUTH,
    WF_CELL_INTEGER,
    WF_CELL_LONG, // an integer of 16 digits or more, which a double may not hold
    WF_CELL_HUGE, // one that int64_t does not hold
    WF_CELL_REAL,
    WF_CELL_LIST
} wf_cell_kind;

// Also adds what the cell shows to *marks.
wf_cell_kind wf_classify_cell(wf_text_cell, wf_marks *marks);
bool wf_cell_is_empty(wf_text_cell);
// "Total" or the like. "Mean" and "Sum" also name ordinary things, so they count only at the end.
bool wf_cell_labels_totals(wf_text_cell, bool in_last_row);
bool wf_is_spreadsheet_error(const char *text); // it begins with #N/A, #DIV/0! or the like

// A list is [1, 2.5] or [1 2.5], or several of those within brackets.
bool wf_cell_is_list(wf_text_cell);
bool wf_next_item(wf_text_cell *list,
                  wf_text_cell *item); // takes it off the list; false if there is none

// The quick way, for a number as C prints one but with the given decimal mark. Returns the place
// behind it, or NULL where wf_parse_cell must decide. It may look ahead as far as `limit`.
const char *wf_scan_number(const char *at, const char *limit, char mark, wf_type, wf_scalar *out);

// Reads any number. An empty cell is an error.
wf_status wf_parse_cell(wf_text_cell, wf_marks, wf_type, wf_scalar *out, wf_error *err);

#endif
