// dialect.c: splits a sample by each separator in turn, and keeps the reading that explains most.
//
// A line that could be data is never passed over in silence: the layout says what is in doubt.
#include "format/csv/dialect.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/small.h"

enum {
    SAMPLE_BYTES = 64 << 10,
    LARGEST_SAMPLE = 16 << 20,
    ENOUGH_LINES = 200, // that begin as a number does
    MOST_LINES = 4000,
};

typedef struct line {
    const char *start, *end;
    int number; // from 1
    wf_record record;
    wf_cell_kind *kinds;
    bool is_comment;
    int numbers, words;
    size_t number_bytes;
} line;

// The sample, as one separator splits it.
typedef struct reading {
    wf_csv_dialect dialect;
    line *lines;
    int line_count;
    const char *end; // of the last line
    int width;       // the cells in a typical line of data
    bool *numeric;   // by column
    size_t number_bytes;
    const line *header;
    const line *rival;   // a line above the header that could be the header instead
    const line *units;   // the line below the header, if that is no data
    const line *dropped; // one that is passed over, but has numbers and the width of the data
    bool row_names;      // the header has no cell for the first column
    int first_data;
} reading;

// A stray control character is allowed. Binary formats have more.
bool wf_looks_like_text(const uint8_t *head, size_t size) {
    size_t controls = 0;
    for (size_t i = 0; i < size && i < 64; i++)
        controls += head[i] < ' ' && !isspace(head[i]) && head[i] != '\33';
    return controls <= 1;
}

// Between blanks, "x [mm]" is one name.
static void join_units(wf_record *record) {
    int kept = 0;
    for (int i = 0; i < record->count; i++) {
        wf_text_cell cell = record->cells[i], *before = &record->cells[kept - (kept > 0)];
        if (kept && wf_is_in_brackets(cell) && isalpha((unsigned char)cell.text[1]) &&
            !wf_is_in_brackets(*before))
            before->size = (size_t)(cell.text + cell.size - before->text);
        else
            record->cells[kept++] = cell;
    }
    record->used -= record->count - kept;
    record->count = kept;
}

static void classify(line *l, wf_arena *arena) {
    l->kinds = WF_NEW(arena, wf_cell_kind, (size_t)l->record.count);
    for (int i = 0; i < l->record.count; i++) {
        l->kinds[i] = wf_classify_cell(l->record.cells[i], &(wf_marks){0});
        l->words += l->kinds[i] == WF_CELL_TEXT;
        if (l->kinds[i] <= WF_CELL_TEXT) continue;
        l->numbers++;
        l->number_bytes += l->record.cells[i].size + 1;
    }
}

// Split at blanks, "1, 2" and "1 , 2" are numbers too, but must lose to the comma's reading.
static void discount_separators(line *l) {
    for (const wf_text_cell *cell = l->record.cells; cell < l->record.cells + l->record.count;
         cell++) {
        if (!cell->size || l->number_bytes <= 2) continue;
        if (strchr(",;|", cell->text[0]) || strchr(",;|", cell->text[cell->size - 1]))
            l->number_bytes -= 2;
    }
}

static void split_sample(reading *r, const char *at, const char *end, wf_arena *arena) {
    const wf_csv_dialect *dialect = &r->dialect;
    const wf_csv_options *stated = &dialect->stated;
    for (int numeric = 0, number = 1;
         at < end && numeric < ENOUGH_LINES && r->line_count < MOST_LINES;) {
        const char *comment = wf_comment_text(dialect, at), *text = comment ? comment : at;
        const char *line_end = (const char *)rawmemchr(at, dialect->line_end) + 1;
        line l = {at, .number = number, .is_comment = comment != NULL};
        l.end = wf_split_record(dialect, text, comment ? line_end : end, &l.record);
        at = l.end ? l.end : line_end; // a quote that is left open is reported among the data
        number += (int)wf_count_lines(dialect, l.start, (size_t)(at - l.start));
        if (!l.end || !l.record.used || l.number < stated->header) continue;
        l.record.room = l.record.count;
        l.record.cells = WF_NEW(arena, wf_text_cell, (size_t)l.record.room);
        wf_split_record(dialect, text, end, &l.record);
        classify(&l, arena);
        if (isblank(dialect->separator)) discount_separators(&l);
        if (dialect->separator == ' ' && !l.numbers) {
            join_units(&l.record);
            l.words = l.record.count;
        }
        if (l.number < stated->data && l.number != stated->header && (stated->header || l.numbers))
            continue;
        if (l.number == stated->header) l.number_bytes = 0;
        numeric += l.numbers && !l.is_comment;
        WF_PUSH(arena, r->lines, r->line_count, l);
    }
    r->end = at;
}

static bool is_typical(const reading *r, const line *l) {
    return !l->is_comment && l->numbers && l->record.count == r->width;
}

// The width is that of the lines which hold most of the numbers.
static void measure(reading *r, wf_arena *arena) {
    int widest = 0;
    for (const line *l = r->lines; l < r->lines + r->line_count; l++)
        if (l->record.count > widest) widest = l->record.count;
    size_t *bytes = WF_NEW(arena, size_t, (size_t)widest + 1);
    for (const line *l = r->lines; l < r->lines + r->line_count; l++) {
        if (l->is_comment) continue;
        bytes[l->record.count] += l->number_bytes;
        if (bytes[l->record.count] > bytes[r->width]) r->width = l->record.count;
    }
    r->number_bytes = bytes[r->width];
    int *votes = WF_NEW(arena, int, (size_t)r->width);
    for (const line *l = r->lines; l < r->lines + r->line_count; l++) {
        if (!is_typical(r, l)) continue;
        if (l->record.used > r->dialect.columns) r->dialect.columns = l->record.used;
        for (int i = 0; i < r->width; i++)
            votes[i] += l->kinds[i] > WF_CELL_TEXT ? 2 : l->kinds[i] == WF_CELL_TEXT ? -1 : 0;
    }
    r->numeric = WF_NEW(arena, bool, (size_t)r->width);
    for (int i = 0; i < r->width; i++) r->numeric[i] = votes[i] > 0;
}

// It has a number in each column of numbers. A title that a spreadsheet padded does not.
static bool is_plain_data(const reading *r, const line *l) {
    if (!is_typical(r, l)) return false;
    for (int i = 0; i < r->width; i++)
        if (r->numeric[i] && l->kinds[i] <= WF_CELL_TEXT) return false;
    return true;
}

static int misplaced_words(const reading *r, const line *l) {
    int count = 0;
    for (int i = 0; i < r->width && i < l->record.count; i++)
        count += r->numeric[i] && l->kinds[i] == WF_CELL_TEXT;
    return count;
}

// As wide as the data, with no word in a column of numbers. Some of those may be missing.
static bool fits_data(const reading *r, const line *l) {
    return !l->is_comment && l->record.count == r->width && !misplaced_words(r, l) &&
           memchr(r->numeric, true, (size_t)r->width);
}

static bool is_rule(wf_text_cell cell) {
    return cell.size && strspn(cell.text, "-=:") >= cell.size;
}

static int dashes_in(const line *l) {
    int count = 0;
    for (int i = 0; i < l->record.used; i++) count += is_rule(l->record.cells[i]);
    return count;
}

// A line of units, or a rule, under the header.
static bool is_decoration(const reading *r, const line *l) {
    bool missing = false;
    for (int i = 0; i < l->record.used; i++) {
        wf_text_cell cell = l->record.cells[i];
        if (!cell.size || is_rule(cell) || wf_is_in_brackets(cell)) continue;
        missing |= l->kinds[i] == WF_CELL_EMPTY;
        if (l->kinds[i] != WF_CELL_EMPTY && (l->kinds[i] > WF_CELL_TEXT || !wf_is_usual_unit(cell)))
            return false;
    }
    return l->words ? !fits_data(r, l) : !l->numbers && !missing;
}

// The last of several columns may lack a name.
static bool spans_columns(const reading *r, const line *l) {
    int used = l->record.used, columns = r->dialect.columns;
    if (used > 1 && used == columns - 1 && l->record.count == r->width) return true;
    return used >= columns && used <= r->width;
}

// R leaves out the cell above its quoted row names.
static bool lacks_corner(const reading *r, const line *l, const line *data) {
    if (data == r->lines + r->line_count) return false;
    return data == l + 1 && l->record.count == r->width - 1 && *data->start == '"' &&
           *l->start == '"' && !l->numbers;
}

// Whether a line may be the first record where no header line says so. It is not if most of its
// cells are words where numbers belong, as in Opera's "1 X [MM]".
static bool may_be_data(const reading *r, const line *l) {
    if (fits_data(r, l)) return true;
    if (l->is_comment || l->record.count != r->width || (l->words && !l->numbers)) return false;
    return misplaced_words(r, l) <= l->numbers;
}

// Pandas calls columns that have no names 0, 1 and so on, and writes 1.0 for a whole float.
static bool counts_columns(const reading *r, const line *l) {
    const line *end = r->lines + r->line_count;
    if (l != r->lines || l + 1 == end || (r->width > 1 && r->dialect.separator != ','))
        return false;
    for (int i = 0; i < r->width; i++) {
        char name[16];
        size_t size = (size_t)snprintf(name, sizeof name, "%d", i);
        if (l->record.cells[i].size != size || memcmp(l->record.cells[i].text, name, size) != 0)
            return false;
        for (const line *below = l + 1; below < end; below++)
            if (!is_typical(r, below) || below->kinds[i] == WF_CELL_INTEGER) return false;
    }
    return true;
}

// The last line of names above `data`, or else the last comment that may be one.
static const line *find_names(reading *r, const line *data) {
    const line *names = NULL, *comment = NULL;
    for (const line *l = r->lines; l < data; l++) {
        if (l->numbers || !l->words || fits_data(r, l)) continue;
        if (!spans_columns(r, l) && !lacks_corner(r, l, data)) continue;
        const line **last = l->is_comment ? &comment : &names;
        if (*last && *last == l - 1 && is_decoration(r, l)) continue;
        // An empty line parts a title from the table.
        if (!l->is_comment) r->rival = names && l[-1].end == l->start ? names : NULL;
        *last = l;
    }
    if (names || comment) return names ? names : comment;
    // Some names are numbers, as over a matrix, but the first is not.
    for (const line *l = r->lines; l < data; l++)
        if (is_typical(r, l) && spans_columns(r, l) && l->kinds[0] <= WF_CELL_TEXT &&
            (l->words ? !fits_data(r, l) || l->numbers > 1 : !l->record.cells[0].size))
            return l;
    bool is_first = data == r->lines && r->line_count;
    return is_first && !r->dialect.stated.data && counts_columns(r, data) ? data : NULL;
}

static void find_header(reading *r) {
    const wf_csv_options *stated = &r->dialect.stated;
    const line *lines = r->lines, *end = lines + r->line_count, *data = lines;
    while (data < end && (stated->data ? data->number < stated->data : !is_plain_data(r, data)))
        data++;
    if (!stated->header) r->header = find_names(r, data);
    if (lines < end && lines->number == stated->header) r->header = lines;

    const line *first = r->header ? r->header + 1 : lines;
    if (r->header && first < (stated->data ? data : end) && is_decoration(r, first))
        r->units = first++;
    if (stated->data) first = data;
    for (; (!r->header || r->header->is_comment) && first < data && !may_be_data(r, first); first++)
        if (is_typical(r, first) && !r->dropped) r->dropped = first;
    r->first_data = (int)(first - lines);
    if (!r->header) return;
    r->row_names = !spans_columns(r, r->header) && lacks_corner(r, r->header, r->header + 1);
    int named = r->header->record.used + r->row_names;
    if (named > r->dialect.columns || !spans_columns(r, r->header)) r->dialect.columns = named;
}

// With no number anywhere, the widest line is taken for the header.
static void find_lone_header(reading *r) {
    int stated = r->dialect.stated.header;
    for (const line *l = r->lines; l < r->lines + r->line_count; l++) {
        if (stated ? l->number != stated : l->is_comment || l->record.used <= r->dialect.columns)
            continue;
        r->header = l;
        r->dialect.columns = l->record.used;
        r->first_data = (int)(l - r->lines) + 1;
    }
}

static size_t number_bytes_before(const reading *r, const char *end) {
    size_t bytes = 0;
    for (const line *l = r->lines; l < r->lines + r->line_count && l->start < end; l++)
        if (is_typical(r, l)) bytes += l->number_bytes;
    return bytes;
}

// "98,99.5" is no name above the number 99,100.5, if the rival reads it as a line of numbers.
static bool is_named(const reading *r, const reading *rival) {
    if (!r->header || r->header->is_comment) return false;
    if (r->dialect.stated.header) return true;
    for (const line *l = rival->lines; l < rival->lines + rival->line_count; l++)
        if (l->start == r->header->start)
            return (r->dialect.columns > 1 && !(r->header->numbers && r->header->words)) ||
                   l->words || !is_plain_data(rival, l);
    return true;
}

static bool is_better(const reading *a, const reading *b) {
    if (!a->number_bytes != !b->number_bytes) return a->number_bytes;
    if (!a->number_bytes) return b->dialect.columns < 2 && a->dialect.columns > 1;
    bool a_named = is_named(a, b);
    if (a_named != is_named(b, a)) return a_named;
    // Under the names "x,y", 1,2 is two numbers, although ,3 and a cut line would read as one too.
    if (a_named && (a->dialect.columns > 1) != (b->dialect.columns > 1))
        return a->dialect.columns > 1;
    // A reading that passes over lines samples further, and must not win by that.
    size_t a_bytes = number_bytes_before(a, b->end), b_bytes = number_bytes_before(b, a->end);
    if (a_bytes != b_bytes) return a_bytes > b_bytes;
    return a->dialect.columns > b->dialect.columns;
}

static void name_columns(const reading *r, wf_arena *arena, wf_csv_dialect *dialect) {
    const char **names = WF_NEW(arena, const char *, (size_t)dialect->columns);
    for (int i = 0; i < dialect->columns; i++)
        names[i] = i < r->row_names
                       ? ""
                       : wf_name_of_cell(r->header->record.cells[i - r->row_names], arena);
    dialect->names = names;
    if (!r->header->words) return; // so the same line further down is a row
    dialect->header =
        (wf_text_cell){r->header->start, (size_t)(r->header->end - r->header->start) - 1};
    if (dialect->header.text[dialect->header.size - 1] == '\r') dialect->header.size--;
}

static const char *const *find_units(const reading *r, const wf_csv_dialect *dialect,
                                     wf_arena *arena) {
    const char **units = WF_NEW(arena, const char *, (size_t)dialect->columns);
    for (int i = r->row_names; dialect->names && i < dialect->columns; i++) {
        const char *name = dialect->names[i];
        units[i] = wf_bare_unit(name + wf_name_without_unit(name), arena);
        if (units[i] || !r->units || i >= r->units->record.count) continue;
        wf_text_cell cell = r->units->record.cells[i];
        if (!is_rule(cell) && r->units->kinds[i] != WF_CELL_EMPTY)
            units[i] = wf_bare_unit(wf_name_of_cell(cell, arena), arena);
    }
    return units;
}

// What a column's own cells show. Between tabs, which is how spreadsheets of every language save
// text, 20 beside 1.234 suggests thousands. Anywhere it does beside 33.000.
static wf_marks marks_in_column(const reading *r, int column) {
    wf_marks marks = 0;
    bool whole = false, grouped = false;
    for (const line *l = r->lines + r->first_data; l < r->lines + r->line_count; l++) {
        if (l->is_comment || column >= l->record.count) continue;
        wf_text_cell cell = l->record.cells[column];
        wf_cell_kind kind = wf_classify_cell(cell, &marks);
        whole |= kind == WF_CELL_INTEGER;
        grouped |= kind == WF_CELL_REAL && memchr(cell.text, '.', cell.size) &&
                   (r->dialect.separator == '\t' || cell.text[cell.size - 1] == '0');
    }
    return marks ? marks : whole && grouped ? WF_MARKS_IN_DOUBT : 0;
}

// A column that shows no decimal mark follows the others.
static void find_marks(const reading *r, bool sampled_all, wf_arena *arena,
                       wf_csv_dialect *dialect) {
    wf_marks *marks = WF_NEW(arena, wf_marks, (size_t)dialect->columns);
    dialect->column_marks = marks;
    if (dialect->stated.decimal) {
        dialect->marks = dialect->stated.decimal == '.'
                             ? WF_DECIMAL_POINTS | WF_ONLY_POINTS
                             : WF_DECIMAL_COMMAS | WF_GROUPING_POINTS | WF_ONLY_COMMAS;
        for (int i = 0; i < dialect->columns; i++) marks[i] = dialect->marks;
        return;
    }
    for (int i = 0; i < dialect->columns; i++) {
        marks[i] = marks_in_column(r, i);
        dialect->marks |= marks[i] & ~(wf_marks)WF_MARKS_IN_DOUBT;
    }
    if (dialect->separator == ';') dialect->marks |= WF_MARKS_IN_DOUBT;
    for (int i = 0; i < dialect->columns; i++) {
        if (marks[i] == WF_GROUPING_POINTS) marks[i] |= WF_DECIMAL_COMMAS;
        if (!(marks[i] & (WF_DECIMAL_POINTS | WF_DECIMAL_COMMAS))) marks[i] |= dialect->marks;
        // A decimal comma further down would put the 1.234 above it in doubt.
        if (!sampled_all && wf_quick_mark(marks[i]) == '.') marks[i] |= WF_ONLY_POINTS;
    }
}

static bool is_unsigned_column(const reading *r, int column, wf_marks marks) {
    wf_scalar value;
    for (const line *l = r->lines + r->first_data; l < r->lines + r->line_count; l++)
        if (!l->is_comment && column < l->record.count && l->kinds[column] >= WF_CELL_INTEGER &&
            wf_parse_cell(l->record.cells[column], marks, WF_U64, &value, NULL))
            return false;
    return true;
}

WF_PRINTF(2, 3) static const char *phrase(wf_arena *arena, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return wf_arena_copy(arena, text, strlen(text));
}

static void find_doubts(const reading *r, wf_arena *arena, wf_text_layout *out) {
    const wf_csv_options *stated = &r->dialect.stated;
    if (!r->header) return;
    if (r->rival)
        out->header_doubt =
            phrase(arena,
                   "line %d or line %d could be the header; say which with --csv "
                   "header=%d or --csv header=%d",
                   r->rival->number, r->header->number, r->rival->number, r->header->number);
    else if (r->header->numbers && !stated->header)
        out->header_doubt = phrase(arena,
                                   "line %d could be a header with numbers for names, or a row; "
                                   "say which with --csv header=%d or --csv header=none",
                                   r->header->number, r->header->number);
    if (r->units && fits_data(r, r->units) && !stated->data)
        out->dashes_doubt = phrase(arena,
                                   "line %d could be a rule, or a row of missing values; say where "
                                   "the data begin with --csv data=%d or --csv data=%d",
                                   r->units->number, r->units->number + 1, r->units->number);
}

static void describe(const reading *r, wf_arena *arena, wf_text_layout *out) {
    wf_csv_dialect *dialect = &out->dialect;
    *dialect = r->dialect;
    if (r->header) name_columns(r, arena, dialect);
    out->units = find_units(r, dialect, arena);
    find_marks(r, out->sampled_all, arena, dialect);
    find_doubts(r, arena, out);
    const line *first = r->lines + r->first_data;
    wf_cell_kind *kinds = WF_NEW(arena, wf_cell_kind, (size_t)dialect->columns);
    for (const line *l = first; l < r->lines + r->line_count; l++)
        for (int i = 0; !l->is_comment && i < dialect->columns && i < l->record.count; i++)
            if (l->kinds[i] > kinds[i]) kinds[i] = l->kinds[i];
    for (int i = 0; i < dialect->columns; i++)
        if (kinds[i] == WF_CELL_HUGE && !is_unsigned_column(r, i, dialect->column_marks[i]))
            kinds[i] = WF_CELL_REAL;
    out->kinds = kinds;
    dialect->text_first = kinds[0] <= WF_CELL_TEXT;
    for (const line *l = r->lines; l < first && (!r->header || r->header->is_comment); l++) {
        if (l->is_comment || l->words || !l->numbers || out->stray_line) continue;
        out->stray = l->record;
        out->stray_line = (uint64_t)l->number;
    }
}

// A file of carriage returns may have gained a line feed at its end.
static char find_line_end(const char *text, size_t size) {
    const char *feed = memchr(text, '\n', size);
    if (feed && feed < text + size - 1) return '\n';
    size -= feed != NULL;
    while (feed && size && text[size - 1] == '\r') size--;
    return memchr(text, '\r', size) ? '\r' : '\n';
}

// Reads whole lines, and enough of them. *end is behind the last.
static wf_status read_sample(const wf_input_file *file, wf_arena *arena, wf_csv_dialect *dialect,
                             char **text, char **end, wf_error *err) {
    for (size_t size = SAMPLE_BYTES;; size *= 4) {
        if (size > file->size) size = file->size;
        *text = wf_arena_alloc(arena, size + 2, 1);
        WF_TRY(wf_input_file_read(file, 0, size, *text, err));
        dialect->line_end = find_line_end(*text, size);
        bool whole = size == file->size;
        if (whole) (*text)[size++] = dialect->line_end;
        uint64_t lines = wf_count_lines(dialect, *text, size);
        if (!whole && lines < ENOUGH_LINES && size < LARGEST_SAMPLE) continue;
        if (!lines) return wf_fail(err, WF_EDATA, "its first line is longer than 16 MiB");
        *end = (char *)memrchr(*text, dialect->line_end, size) + 1;
        return WF_OK;
    }
}

static reading read_by(char separator, const wf_csv_dialect *dialect, const char *text,
                       const char *end, wf_arena *arena) {
    reading r = {.dialect = *dialect};
    r.dialect.separator = separator;
    split_sample(&r, text, end, arena);
    measure(&r, arena);
    (r.number_bytes ? find_header : find_lone_header)(&r);
    return r;
}

// Whether each line of data that commas split, such as 1,5, is also one number.
static bool is_one_number_a_line(const reading *r) {
    if (r->dialect.separator != ',' || r->header || r->width < 2) return false;
    for (const line *l = r->lines + r->first_data; l < r->lines + r->line_count; l++) {
        wf_text_cell whole = {l->start, strcspn(l->start, "\r\n")};
        wf_cell_kind kind = wf_classify_cell(whole, &(wf_marks){0});
        if (!l->is_comment && (kind < WF_CELL_INTEGER || kind > WF_CELL_REAL)) return false;
    }
    return true;
}

static reading choose_reading(const wf_csv_dialect *dialect, const char *text, const char *end,
                              wf_arena *arena) {
    const wf_csv_options *stated = &dialect->stated;
    if (stated->separator) return read_by((char)stated->separator, dialect, text, end, arena);
    reading best = {0};
    for (const char *separator = ",\t;| "; *separator; separator++) {
        // Of those that do not occur, one stands for all: it reads a single column.
        if (*separator != '|' && !memchr(text, *separator, (size_t)(end - text))) continue;
        reading r = read_by(*separator, dialect, text, end, arena);
        if (stated->decimal == ',' && is_one_number_a_line(&r)) continue;
        if (!best.dialect.separator || is_better(&r, &best)) best = r;
    }
    return best;
}

// NULL if the sample does not reach the line that the options name.
static const char *find_data(const reading *r, const char *text, const char *end) {
    if (!r->dialect.stated.data) return r->first_data ? r->lines[r->first_data - 1].end : text;
    for (int number = 1; number < r->dialect.stated.data; number++) {
        if (text == end) return NULL;
        text = (const char *)rawmemchr(text, r->dialect.line_end) + 1;
    }
    return text;
}

wf_status wf_sniff_text(const wf_input_file *file, const wf_csv_options *stated, wf_arena *arena,
                        wf_text_layout *out, wf_error *err) {
    wf_csv_dialect dialect = {.stated = *stated};
    char *text, *end;
    WF_TRY(read_sample(file, arena, &dialect, &text, &end, err));
    const char *start = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    reading best = choose_reading(&dialect, start, end, arena);
    const char *data = find_data(&best, start, end);
    if (!data || (stated->header > 0 && !best.header))
        return wf_fail(err, WF_EDATA, "it has nothing on line %d, which the CSV options name",
                       data ? stated->header : stated->data);
    bool is_prose = best.dialect.separator == ' ' ||
                    (best.dialect.columns == 1 && best.first_data < best.line_count);
    if (!best.dialect.columns || (!best.number_bytes && is_prose && stated->header <= 0))
        return wf_fail(err, WF_EDATA, "not a ROOT, NumPy or CSV file: it is text with no numbers");
    *out = (wf_text_layout){.data_at = wf_smaller((uint64_t)(data - text), file->size),
                            .sampled_all = (uint64_t)(best.end - text) >= file->size};
    describe(&best, arena, out);
    if (!stated->separator && !stated->decimal && is_one_number_a_line(&best))
        out->shape_doubt = "its commas could part the columns, or lie within numbers; say which "
                           "with --csv separator=comma or --csv decimal=comma";
    // One dash is as likely a missing value, which no kernel may lose.
    if (out->dashes_doubt && dashes_in(best.units) == 1)
        return wf_fail(err, WF_EDATA, "%s", out->dashes_doubt);
    // A line of sizes, which is checked, vouches for what else lies above a map.
    if (!best.dropped || out->stray_line) return WF_OK;
    int number = best.dropped->number;
    return wf_fail(
        err, WF_EDATA,
        "line %d could be a title, or a faulty row; if it is a title, give --csv data=%d", number,
        best.lines[best.first_data - 1].number + 1);
}

wf_status wf_refuse_stray_line(const wf_text_layout *layout, wf_error *err) {
    if (!layout->stray_line) return WF_OK;
    wf_error_set(err, "it has %d cell%s, but other lines have %d", layout->stray.used,
                 layout->stray.used == 1 ? "" : "s", layout->dialect.columns);
    wf_prefix_place(&layout->dialect, layout->stray_line, -1, err);
    return WF_EDATA;
}

wf_csv_dialect wf_dialect_copy(const wf_csv_dialect *dialect, wf_arena *arena) {
    wf_csv_dialect copy = *dialect;
    copy.column_marks =
        wf_arena_copy(arena, copy.column_marks, (size_t)copy.columns * sizeof(wf_marks));
    if (!dialect->names) return copy;
    const char **names = WF_NEW(arena, const char *, (size_t)copy.columns);
    for (int i = 0; i < copy.columns; i++)
        names[i] = wf_arena_copy(arena, dialect->names[i], strlen(dialect->names[i]));
    copy.names = names;
    copy.header.text = wf_arena_copy(arena, copy.header.text, copy.header.size);
    return copy;
}
