// record.h: splits delimited text into records and cells.
//
// Text that is given here ends with the line end, so that no loop needs to look for its end.
#ifndef WF_FORMAT_CSV_RECORD_H
#define WF_FORMAT_CSV_RECORD_H

#include "base/arena.h"
#include "format/csv/cell.h"
#include "format/csv/options.h"

// How a file is written.
typedef struct wf_csv_dialect {
    char separator; // ' ' stands for any run of blanks
    char line_end;  // '\n', or '\r' in a file that has no other
    wf_csv_options stated;
    wf_marks marks; // of the whole file
    int columns;
    const wf_marks *column_marks;
    const char *const *names; // NULL if there is no header
    wf_text_cell header;      // its line, which files that were joined repeat
    bool text_first;          // so a record may begin as a comment does
} wf_csv_dialect;

static inline bool wf_is_blank(const wf_csv_dialect *dialect, char c) {
    return (c == ' ' || c == '\t' || c == '\r' || c == '\n') && c != dialect->line_end &&
           (c != dialect->separator || c == ' ');
}

// Reads the cell at `at`, without its blanks and quotes. Returns the place of the separator or line
// end behind it, or NULL if its quote is still open at `end`.
const char *wf_scan_cell(const wf_csv_dialect *, const char *at, const char *end,
                         wf_text_cell *out);

// Steps from behind a cell to the next. Returns false at the end of the record, with *at behind it.
bool wf_next_cell(const wf_csv_dialect *, const char **at);

typedef struct wf_record {
    wf_text_cell *cells; // the caller's, with room for `room`; more are only counted
    int room, count;
    int used; // up to the last cell that is not empty
} wf_record;

// Returns the start of the next record, or NULL as wf_scan_cell does.
const char *wf_split_record(const wf_csv_dialect *, const char *at, const char *end, wf_record *);

// If a line begins with a comment's mark, the text behind that; else NULL.
const char *wf_comment_text(const wf_csv_dialect *, const char *line);

// If a line among the data is no record, the start of the next; else NULL. Such lines are comments,
// repeats of the header, and those with nothing in any cell, unless the options say otherwise.
const char *wf_skip_line(const wf_csv_dialect *, const char *line, const char *end);

// If a line has nothing in any cell, the start of the next; else NULL.
const char *wf_skip_empty_line(const wf_csv_dialect *, const char *at);

// A quick test for "Total", "Subtotal" or "Grand total".
static inline bool wf_may_label_totals(const char *at) {
    int first = *at | ' ';
    const char *rest = first == 't' ? "ot" : first == 's' ? "ub" : first == 'g' ? "ra" : NULL;
    return rest && (at[1] | ' ') == rest[0] && (at[2] | ' ') == rest[1];
}

// A quick test of a line's beginning. If false, wf_skip_line would give NULL, and so would
// wf_doubt_record for any record but the last.
static inline bool wf_may_be_no_record(const wf_csv_dialect *dialect, const char *line) {
    char first = *line;
    if (dialect->header.size && first == dialect->header.text[0]) return true;
    if (first == '"' && line[1] > '"')
        return wf_may_label_totals(line + 1) || dialect->stated.totals;
    return first < '-' || first == '/' || first == ';' || first == '|' || (first & 0x80) ||
           (first > '9' && (wf_may_label_totals(line) || dialect->stated.totals));
}

// Fails unless a record has the dialect's columns. Empty cells may follow those.
wf_status wf_check_cell_count(const wf_csv_dialect *, int count, int used, wf_error *err);

// NULL, or why a record may be something else: a spreadsheet's totals, or a comment.
const char *wf_doubt_record(const wf_csv_dialect *, const char *at, const char *end, bool is_last);

// Puts "line L, column C: " in front of a message. `column` may be -1.
void wf_prefix_place(const wf_csv_dialect *, uint64_t line, int column, wf_error *err);

uint64_t wf_count_lines(const wf_csv_dialect *, const char *text, size_t size);

#endif
