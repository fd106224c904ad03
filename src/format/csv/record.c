// record.c: cells as RFC 4180 quotes them, with blanks around them ignored.
#include "format/csv/record.h"

#include <inttypes.h>
#include <string.h>

static bool ends_cell(const wf_csv_dialect *dialect, char c) {
    return c == dialect->separator || c == dialect->line_end ||
           (dialect->separator == ' ' && wf_is_blank(dialect, c));
}

// The quote that closes the one at `at`, or NULL.
static const char *closing_quote(const char *at, const char *end) {
    for (at++; (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at[1] != '"') return at;
    return NULL;
}

const char *wf_scan_cell(const wf_csv_dialect *dialect, const char *at, const char *end,
                         wf_text_cell *out) {
    while (wf_is_blank(dialect, *at)) at++;
    const char *first = at, *closing = NULL;
    if (*at == '"' && !(at = closing = closing_quote(at, end))) return NULL;
    while (!ends_cell(dialect, *at)) at++;
    const char *last = at;
    while (last > first && wf_is_blank(dialect, last[-1])) last--;
    if (closing == last - 1) {
        for (first++, last--; first < last && *first == ' ';) first++;
        while (last > first && last[-1] == ' ') last--;
    }
    *out = (wf_text_cell){first, (size_t)(last - first)};
    return at;
}

bool wf_next_cell(const wf_csv_dialect *dialect, const char **at) {
    const char *next = *at;
    if (dialect->separator == ' ') {
        while (wf_is_blank(dialect, *next)) next++;
        if (*next == '#' && next[1] == ' ') next = rawmemchr(next, dialect->line_end);
        *at = next + (*next == dialect->line_end);
    } else {
        *at = next + 1;
    }
    return *next != dialect->line_end;
}

const char *wf_split_record(const wf_csv_dialect *dialect, const char *at, const char *end,
                            wf_record *record) {
    record->count = record->used = 0;
    do {
        wf_text_cell cell;
        if (!(at = wf_scan_cell(dialect, at, end, &cell))) return NULL;
        if (record->count < record->room) record->cells[record->count] = cell;
        record->count++;
        if (cell.size) record->used = record->count;
    } while (wf_next_cell(dialect, &at));
    return at;
}

const char *wf_comment_text(const wf_csv_dialect *dialect, const char *line) {
    while (wf_is_blank(dialect, *line)) line++;
    if (*line != '#' && *line != '%' && *line != '!' && (line[0] != '/' || line[1] != '/'))
        return NULL;
    if (wf_is_spreadsheet_error(line)) return NULL;
    for (char mark = *line; *line == mark;) line++;
    if (dialect->stated.comments == WF_TAKEN && *line != ' ') return NULL;
    return line;
}

const char *wf_skip_empty_line(const wf_csv_dialect *dialect, const char *at) {
    const char *first = at;
    int quotes = 0;
    // 0x1a is how DOS ended a file.
    for (; *at != dialect->line_end; at++) {
        if (*at == '"' && at[1] == '"')
            quotes++, at++;
        else if (*at != dialect->separator && *at != 0x1a && !wf_is_blank(dialect, *at))
            return NULL;
    }
    // A lone "" is how the empty cell of a lone column is written.
    bool is_null = quotes == 1 && dialect->columns == 1 && *first == '"';
    return is_null ? NULL : at + 1;
}

// Where the first column has labels, "#12,0.5" may be a record, or one that was commented out.
static bool looks_like_record(const wf_csv_dialect *dialect, const char *line,
                              const char *comment) {
    if (!dialect->text_first || dialect->stated.comments || *comment == ' ') return false;
    const char *end = (const char *)rawmemchr(line, dialect->line_end) + 1;
    int count = 0, values = 0;
    do {
        wf_text_cell cell;
        if (!(line = wf_scan_cell(dialect, line, end, &cell))) return false;
        values += cell.size && wf_classify_cell(cell, &(wf_marks){0}) != WF_CELL_TEXT;
        count++;
    } while (wf_next_cell(dialect, &line));
    return values && count == dialect->columns;
}

static bool is_totals(const wf_csv_dialect *dialect, const char *at, const char *end,
                      bool is_last) {
    wf_text_cell cell;
    while (*at == dialect->separator || wf_is_blank(dialect, *at)) at++;
    if (!is_last && !wf_may_label_totals(at + (*at == '"'))) return false;
    return wf_scan_cell(dialect, at, end, &cell) && cell.size > 2 && *cell.text > '9' &&
           wf_cell_labels_totals(cell, is_last);
}

const char *wf_skip_line(const wf_csv_dialect *dialect, const char *line, const char *end) {
    const char *next = wf_skip_empty_line(dialect, line), *comment;
    if (next) {
        bool has_cells = dialect->columns == 1
                             ? *line != 0x1a
                             : dialect->separator != ' ' &&
                                   memchr(line, dialect->separator, (size_t)(next - line));
        return dialect->stated.blanks == WF_TAKEN && has_cells ? NULL : next;
    }
    if (((comment = wf_comment_text(dialect, line)) &&
         !looks_like_record(dialect, line, comment)) ||
        (dialect->stated.totals == WF_PASSED_OVER && is_totals(dialect, line, end, true)))
        return (const char *)rawmemchr(line, dialect->line_end) + 1;
    size_t size = dialect->header.size;
    if (!size) return NULL;
    if (line[0] == '\xef' && line[1] == '\xbb' && line[2] == '\xbf') line += 3;
    if ((size_t)(end - line) <= size || memcmp(line, dialect->header.text, size) != 0) return NULL;
    return wf_skip_empty_line(dialect, line + size);
}

wf_status wf_check_cell_count(const wf_csv_dialect *dialect, int count, int used, wf_error *err) {
    if (count >= dialect->columns && used <= dialect->columns) return WF_OK;
    if (count > dialect->columns) count = used;
    return wf_fail(err, WF_EDATA, "it has %d cell%s, but %s %d", count, count == 1 ? "" : "s",
                   dialect->names ? "the header has" : "other lines have", dialect->columns);
}

const char *wf_doubt_record(const wf_csv_dialect *dialect, const char *at, const char *end,
                            bool is_last) {
    if (wf_comment_text(dialect, at))
        return "it begins as a comment does, but has the cells of a row; say which it is with "
               "--csv comments=skip or --csv comments=data";
    if (!dialect->stated.totals && is_totals(dialect, at, end, is_last))
        return "it begins as a line of totals does, which would count the others twice; say what "
               "it is with --csv totals=skip or --csv totals=data";
    return NULL;
}

void wf_prefix_place(const wf_csv_dialect *dialect, uint64_t line, int column, wf_error *err) {
    if (column < 0)
        wf_error_prefix(err, "line %" PRIu64 ": ", line);
    else if (dialect->names && *dialect->names[column])
        wf_error_prefix(err, "line %" PRIu64 ", column '%s': ", line, dialect->names[column]);
    else
        wf_error_prefix(err, "line %" PRIu64 ", column %d: ", line, column + 1);
}

uint64_t wf_count_lines(const wf_csv_dialect *dialect, const char *text, size_t size) {
    uint64_t lines = 0;
    for (const char *end = text + size;
         (text = memchr(text, dialect->line_end, (size_t)(end - text))); text++)
        lines++;
    return lines;
}
