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
    return line;
}

static const char *skip_empty_cells(const wf_csv_dialect *dialect, const char *at) {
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

const char *wf_skip_line(const wf_csv_dialect *dialect, const char *line, const char *end) {
    const char *next = skip_empty_cells(dialect, line);
    if (next) return next;
    if (wf_comment_text(dialect, line)) {
        wf_record record = {0};
        next = (const char *)rawmemchr(line, dialect->line_end) + 1;
        bool is_record = dialect->text_first && line[1] != ' ' &&
                         wf_split_record(dialect, line, next, &record) &&
                         record.count == dialect->columns;
        if (!is_record) return next;
    }
    size_t size = dialect->header.size;
    if (!size) return NULL;
    if (line[0] == '\xef' && line[1] == '\xbb' && line[2] == '\xbf') line += 3;
    if ((size_t)(end - line) <= size || memcmp(line, dialect->header.text, size) != 0) return NULL;
    return skip_empty_cells(dialect, line + size);
}

wf_status wf_check_cell_count(const wf_csv_dialect *dialect, int count, int used, wf_error *err) {
    if (count >= dialect->columns && used <= dialect->columns) return WF_OK;
    if (count > dialect->columns) count = used;
    return wf_fail(err, WF_EDATA, "it has %d cell%s, but %s %d", count, count == 1 ? "" : "s",
                   dialect->names ? "the header has" : "other lines have", dialect->columns);
}

wf_status wf_check_last_record(const wf_csv_dialect *dialect, const char *at, const char *end,
                               wf_error *err) {
    wf_text_cell cell;
    while (*at == dialect->separator) at++;
    if (!wf_scan_cell(dialect, at, end, &cell) || !wf_cell_labels_totals(cell)) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "the last line begins with '%.*s', as a line of totals does; delete it, or "
                   "rename it if it is data",
                   (int)cell.size, cell.text);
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
