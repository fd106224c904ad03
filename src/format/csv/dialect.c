// dialect.c: splits a sample by each separator in turn, and keeps the reading that explains most.
//
// Only lines above the header, or lines with no number above all the data, are ever passed over.
#include "format/csv/dialect.h"

#include <ctype.h>
#include <string.h>

#include "base/unicode.h"

enum {
    SAMPLE_BYTES = 64 << 10,
    LARGEST_SAMPLE = 16 << 20,
    ENOUGH_LINES = 200, // that begin as a number does
    MOST_LINES = 4000,
};

typedef struct line {
    const char *start, *end;
    wf_record record;
    wf_cell_kind *kinds;
    bool is_comment;
    int numbers, words;
    size_t number_bytes;
    wf_marks marks;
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
    bool row_names; // the header has no cell for the first column
    int first_data;
} reading;

// A stray control character is allowed. Binary formats have more.
bool wf_looks_like_text(const uint8_t *head, size_t size) {
    size_t controls = 0;
    for (size_t i = 0; i < size; i++)
        controls += head[i] < ' ' && !isspace(head[i]) && head[i] != '\33';
    return controls <= 1;
}

static bool is_unit(wf_text_cell cell) {
    return cell.size > 1 && strchr("[(", cell.text[0]) && strchr("])", cell.text[cell.size - 1]);
}

// Between blanks, "x [mm]" is one name.
static void join_units(wf_record *record) {
    int kept = 0;
    for (int i = 0; i < record->count; i++) {
        wf_text_cell cell = record->cells[i], *before = &record->cells[kept - (kept > 0)];
        if (kept && is_unit(cell) && isalpha((unsigned char)cell.text[1]) && !is_unit(*before))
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
        l->kinds[i] = wf_classify_cell(l->record.cells[i], &l->marks);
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
    for (int numeric = 0; at < end && numeric < ENOUGH_LINES && r->line_count < MOST_LINES;) {
        const char *comment = wf_comment_text(dialect, at), *text = comment ? comment : at;
        const char *line_end = (const char *)rawmemchr(at, dialect->line_end) + 1;
        line l = {at, .is_comment = comment != NULL};
        l.end = wf_split_record(dialect, text, comment ? line_end : end, &l.record);
        at = l.end ? l.end : line_end; // a quote that is left open is reported among the data
        if (!l.end || !l.record.used) continue;
        l.record.room = l.record.count;
        l.record.cells = WF_NEW(arena, wf_text_cell, (size_t)l.record.room);
        wf_split_record(dialect, text, end, &l.record);
        classify(&l, arena);
        if (isblank(dialect->separator)) discount_separators(&l);
        if (dialect->separator == ' ' && !l.numbers) {
            join_units(&l.record);
            l.words = l.record.count;
        }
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

static bool is_usual_unit(wf_text_cell cell) {
    static const char units[] =
        " m cm mm um nm s ms us ns ps rad mrad deg T mT G kG Tesla eV keV MeV"
        " GeV TeV GeV/c MeV/c GeV/c^2 GeV/c2 kg g K V A Hz pb fb % ";
    for (const char *at = units; (at = memmem(at, strlen(at), cell.text, cell.size)); at++)
        if (at[-1] == ' ' && at[cell.size] == ' ') return true;
    return false;
}

// A line of units, or a rule, under the header.
static bool is_decoration(const line *l) {
    int dashes = 0;
    for (int i = 0; i < l->record.used; i++) {
        wf_text_cell cell = l->record.cells[i];
        dashes += cell.size == 1 && *cell.text == '-';
        bool is_rule = cell.size > 1 && strspn(cell.text, "-=:") >= cell.size;
        if (l->kinds[i] > WF_CELL_TEXT && !is_unit(cell)) return false;
        if (cell.size && !is_rule && !is_unit(cell) && l->kinds[i] != WF_CELL_EMPTY &&
            (*cell.text == ' ' || !is_usual_unit(cell)))
            return false;
    }
    return l->words > 0 || dashes > 1;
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
    if (l->is_comment || l->record.count != r->width || (l->words && !l->numbers)) return false;
    int misplaced = 0;
    for (int i = 0; i < r->width; i++) misplaced += r->numeric[i] && l->kinds[i] == WF_CELL_TEXT;
    return misplaced <= l->numbers;
}

static void find_header(reading *r) {
    const line *lines = r->lines, *end = lines + r->line_count, *data = lines, *comment = NULL;
    while (data < end && !is_plain_data(r, data)) data++;
    for (const line *l = lines; l < data; l++) {
        if (l->numbers || !l->words || !(spans_columns(r, l) || lacks_corner(r, l, data))) continue;
        if (l->is_comment ? comment == l - 1 : r->header == l - 1)
            if (is_decoration(l)) continue;
        *(l->is_comment ? &comment : &r->header) = l;
    }
    // Some names are numbers, as over a matrix, but the first is not.
    for (const line *l = lines; l < data && !r->header && !comment; l++)
        if (is_typical(r, l) && spans_columns(r, l) && l->kinds[0] <= WF_CELL_TEXT &&
            (l->words || l->numbers > 1))
            r->header = l;
    if (!r->header) r->header = comment;

    const line *first = r->header ? r->header + 1 : lines;
    if (r->header && first < end && is_decoration(first)) first++;
    if (!r->header || r->header->is_comment)
        while (first < data && !may_be_data(r, first)) first++;
    r->first_data = (int)(first - lines);
    if (!r->header) return;
    r->row_names = !spans_columns(r, r->header);
    int named = r->header->record.used + r->row_names;
    if (named > r->dialect.columns) r->dialect.columns = named;
}

// With no number anywhere, the widest line is taken for the header.
static void find_lone_header(reading *r) {
    for (const line *l = r->lines; l < r->lines + r->line_count; l++) {
        if (l->is_comment || l->record.used <= r->dialect.columns) continue;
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
    for (const line *l = rival->lines; l < rival->lines + rival->line_count; l++)
        if (l->start == r->header->start)
            return r->dialect.columns > 1 || l->words || !is_plain_data(rival, l);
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

// Names that are not UTF-8 are taken for Latin-1.
static const char *name_of(wf_text_cell cell, wf_arena *arena) {
    char *name = wf_arena_alloc(arena, 2 * cell.size + 1, 1), *to = name;
    for (const char *at = cell.text, *end = at + cell.size; at < end;) {
        uint32_t code;
        int size = wf_utf8_decode(at, &code);
        if (size) {
            to = mempcpy(to, at, (size_t)size);
        } else if (*at & 0x80) {
            *to++ = (char)(0xc0 | (unsigned char)*at >> 6);
            *to++ = (char)(*at & 0xbf);
        }
        at += size > 1 ? size : 1 + (at[0] == '"' && at[1] == '"');
    }
    return name;
}

static void name_columns(const reading *r, wf_arena *arena, wf_csv_dialect *dialect) {
    const char **names = WF_NEW(arena, const char *, (size_t)dialect->columns);
    for (int i = 0; i < dialect->columns; i++)
        names[i] =
            i < r->row_names ? "" : name_of(r->header->record.cells[i - r->row_names], arena);
    dialect->names = names;
    dialect->header =
        (wf_text_cell){r->header->start, (size_t)(r->header->end - r->header->start) - 1};
    if (dialect->header.text[dialect->header.size - 1] == '\r') dialect->header.size--;
}

static bool is_unsigned_column(const reading *r, int column, wf_marks marks) {
    wf_scalar value;
    for (const line *l = r->lines + r->first_data; l < r->lines + r->line_count; l++)
        if (!l->is_comment && column < l->record.count && l->kinds[column] >= WF_CELL_INTEGER &&
            wf_parse_cell(l->record.cells[column], marks, WF_U64, &value, NULL))
            return false;
    return true;
}

static void describe(const reading *r, const char *text, wf_arena *arena, wf_text_layout *out) {
    wf_csv_dialect *dialect = &out->dialect;
    *dialect = r->dialect;
    if (r->header) name_columns(r, arena, dialect);
    if (r->header && r->header->numbers)
        out->doubtful_line = 1 + wf_count_lines(dialect, text, (size_t)(r->header->start - text));
    const line *first = r->lines + r->first_data;
    out->data_at = r->first_data ? (uint64_t)(first[-1].end - text) : 0;
    wf_cell_kind *kinds = WF_NEW(arena, wf_cell_kind, (size_t)dialect->columns);
    for (const line *l = first; l < r->lines + r->line_count; l++) {
        if (l->is_comment) continue;
        dialect->marks |= l->marks;
        for (int i = 0; i < dialect->columns && i < l->record.count; i++)
            if (l->kinds[i] > kinds[i]) kinds[i] = l->kinds[i];
    }
    for (int i = 0; i < dialect->columns; i++)
        if (kinds[i] == WF_CELL_HUGE && !is_unsigned_column(r, i, dialect->marks))
            kinds[i] = WF_CELL_REAL;
    out->kinds = kinds;
    dialect->text_first = kinds[0] == WF_CELL_TEXT;
    for (const line *l = r->lines; l < first && (!r->header || r->header->is_comment); l++) {
        if (l->is_comment || l->words || !l->numbers || out->stray_line) continue;
        out->stray = l->record;
        out->stray_line = 1 + wf_count_lines(dialect, text, (size_t)(l->start - text));
    }
}

// Semicolons are what decimal commas bring about.
static void presume_marks(wf_csv_dialect *dialect, const char *data, const char *end) {
    if (dialect->separator == ';' && !dialect->marks && memchr(data, ',', (size_t)(end - data)))
        dialect->marks = WF_DECIMAL_COMMAS;
}

// Reads whole lines, and enough of them. *end is behind the last.
static wf_status read_sample(const wf_input_file *file, wf_arena *arena, wf_csv_dialect *dialect,
                             char **text, char **end, wf_error *err) {
    for (size_t size = SAMPLE_BYTES;; size *= 4) {
        if (size > file->size) size = file->size;
        *text = wf_arena_alloc(arena, size + 2, 1);
        WF_TRY(wf_input_file_read(file, 0, size, *text, err));
        dialect->line_end = !memchr(*text, '\n', size) && memchr(*text, '\r', size) ? '\r' : '\n';
        bool whole = size == file->size;
        if (whole) (*text)[size++] = dialect->line_end;
        uint64_t lines = wf_count_lines(dialect, *text, size);
        if (!whole && lines < ENOUGH_LINES && size < LARGEST_SAMPLE) continue;
        if (!lines) return wf_fail(err, WF_EDATA, "its first line is longer than 16 MiB");
        *end = (char *)memrchr(*text, dialect->line_end, size) + 1;
        return WF_OK;
    }
}

wf_status wf_sniff_text(const wf_input_file *file, wf_arena *arena, wf_text_layout *out,
                        wf_error *err) {
    wf_csv_dialect dialect = {0};
    char *text, *end;
    WF_TRY(read_sample(file, arena, &dialect, &text, &end, err));
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    reading best = {0};
    for (const char *separator = ",\t;| "; *separator; separator++) {
        // Of those that do not occur, one stands for all: it reads a single column.
        bool occurs = memchr(text, *separator, (size_t)(end - text));
        if (!occurs && *separator != '|') continue;
        reading r = {.dialect = dialect};
        r.dialect.separator = *separator;
        split_sample(&r, text + mark, end, arena);
        measure(&r, arena);
        (r.number_bytes ? find_header : find_lone_header)(&r);
        if (!best.dialect.separator || is_better(&r, &best)) best = r;
    }
    bool is_prose = best.dialect.separator == ' ' ||
                    (best.dialect.columns == 1 && best.first_data < best.line_count);
    if (!best.dialect.columns || (!best.number_bytes && is_prose))
        return wf_fail(err, WF_EDATA, "not a ROOT, NumPy or CSV file: it is text with no numbers");
    *out = (wf_text_layout){.sampled_all = (uint64_t)(best.end - text) >= file->size};
    describe(&best, text, arena, out);
    if (out->data_at < mark) out->data_at = mark;
    presume_marks(&out->dialect, text + out->data_at, end);
    if (out->data_at > file->size) out->data_at = file->size;
    return WF_OK;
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
    if (!dialect->names) return copy;
    const char **names = WF_NEW(arena, const char *, (size_t)copy.columns);
    for (int i = 0; i < copy.columns; i++)
        names[i] = wf_arena_copy(arena, dialect->names[i], strlen(dialect->names[i]));
    copy.names = names;
    copy.header.text = wf_arena_copy(arena, copy.header.text, copy.header.size);
    return copy;
}

static int folded(char c) { return c == ' ' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

bool wf_names_are_alike(const char *a, const char *b) {
    for (; folded(*a) == folded(*b); a++, b++)
        if (!*a) return true;
    return false;
}

size_t wf_name_without_unit(const char *name) {
    size_t size = strlen(name), stem = strcspn(name, "[(");
    if (!stem || !is_unit((wf_text_cell){name + stem, size - stem}) ||
        isdigit(name[stem + 1] & 0x7f))
        return size;
    while (stem > 1 && name[stem - 1] == ' ') stem--;
    return stem;
}
