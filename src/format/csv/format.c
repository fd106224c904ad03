// format.c: delimited text as a format: its header's cells as columns.
#include <stdlib.h>
#include <string.h>

#include "format/csv/read.h"

typedef struct csv_file {
    wf_text_layout layout;
    const wf_input_file *file;
} csv_file;

// The file's columns that make up one of the catalog's.
typedef struct span {
    int first, count;
} span;

typedef struct csv_catalog {
    const csv_file *csv;
    wf_csv_index index;
    span *spans;
} csv_catalog;

// The layout depends on the options, and so is left to the catalog.
static wf_status open_file(const wf_input_file *file, wf_arena *arena, wf_contents *out,
                           wf_error *err) {
    (void)err;
    *out = (wf_contents){WF_NEW(arena, wf_tree_name, 1), 1, .detail = file};
    return WF_OK;
}

// Reads "[1][2]" behind a name's stem. Returns how many indexes there are, or 0.
static int parse_indexes(const char *at, long indexes[WF_MAX_RANK]) {
    int rank = 0;
    for (char *end; *at == '[' && rank < WF_MAX_RANK; at = end + 1) {
        indexes[rank++] = strtol(at + 1, &end, 10);
        if (end == at + 1 || *end != ']') return 0;
    }
    return *at ? 0 : rank;
}

// Columns x[0], x[1] and so on, all there and in C order, are one array. Returns how many it takes.
static int find_array(const wf_csv_dialect *dialect, int first, wf_shape *shape) {
    const char *const *names = dialect->names + first;
    size_t stem = strcspn(names[0], "[");
    long indexes[WF_MAX_RANK], width = 1;
    int count = 1;
    while (first + count < dialect->columns && strncmp(names[0], names[count], stem + 1) == 0)
        count++;
    wf_shape array = {.rank = stem ? parse_indexes(names[count - 1] + stem, indexes) : 0};
    for (int k = 0; k < array.rank; k++) {
        if (indexes[k] < 0 || indexes[k] >= count || (width *= indexes[k] + 1) > count) return 1;
        array.extents[k] = (int32_t)indexes[k] + 1;
    }
    if (!array.rank || width != count) return 1;
    for (int i = 0; i < count; i++) {
        if (parse_indexes(names[i] + stem, indexes) != array.rank) return 1;
        for (int k = array.rank, rest = i; k-- > 0; rest /= array.extents[k])
            if (indexes[k] != rest % array.extents[k]) return 1;
    }
    *shape = array;
    return count;
}

// The type is only a suggestion, since cells are parsed to the declared one.
static void choose_type(const wf_text_layout *layout, const span *cells, wf_stored_column *column) {
    wf_cell_kind kind = WF_CELL_EMPTY;
    for (int i = cells->first; i < cells->first + cells->count; i++)
        if (layout->kinds[i] > kind) kind = layout->kinds[i];
    bool whole = kind == WF_CELL_LONG || (kind == WF_CELL_INTEGER && layout->sampled_all);
    column->shape.type = kind == WF_CELL_TRUTH ? WF_BOOL : whole ? WF_I64 : WF_F64;
    if (kind == WF_CELL_HUGE) column->shape.type = WF_U64;
    column->file_type = "text";
    if (kind == WF_CELL_TEXT) column->refusal = "it holds words, not numbers";
    column->shape.open = kind == WF_CELL_LIST && !column->shape.rank;
}

static void list_columns(const csv_file *csv, wf_arena *arena, csv_catalog *detail,
                         wf_catalog *out) {
    const wf_csv_dialect *dialect = &csv->layout.dialect;
    wf_stored_column *columns = WF_NEW(arena, wf_stored_column, (size_t)dialect->columns);
    const char **units = WF_NEW(arena, const char *, (size_t)dialect->columns);
    detail->spans = WF_NEW(arena, span, (size_t)dialect->columns);
    for (int first = 0; first < dialect->columns; out->column_count++) {
        wf_stored_column *column = &columns[out->column_count];
        span *cells = &detail->spans[out->column_count];
        *cells = (span){first, .count = dialect->columns};
        if (dialect->names) {
            const char *name = dialect->names[first];
            cells->count = find_array(dialect, first, &column->shape);
            size_t size = column->shape.rank ? strcspn(name, "[") : strlen(name);
            column->name = wf_arena_copy(arena, name, size);
            if (wf_name_without_unit(column->name) < size)
                column->alias = wf_arena_copy(arena, name, wf_name_without_unit(name));
        } else if (cells->count > 1) {
            column->shape = (wf_shape){.rank = 1, .extents = {cells->count}};
        }
        units[out->column_count] = csv->layout.units[first];
        choose_type(&csv->layout, cells, column);
        column->bytes = out->entries * (uint64_t)cells->count * wf_type_size(column->shape.type);
        column->file_bytes = csv->file->size / (uint64_t)dialect->columns * (uint64_t)cells->count;
        first += cells->count;
    }
    out->columns = columns;
    if (!dialect->stated.any_units) out->units = units;
}

// Passing over an empty line would set each later row beside another event's.
static wf_status check_gaps(const csv_file *csv, const wf_csv_index *index, wf_error *err) {
    const wf_csv_dialect *dialect = &csv->layout.dialect;
    if (index->gap_at == UINT64_MAX || dialect->stated.blanks) return WF_OK;
    wf_error_set(err, "it is empty, so beside other files it could be a missing value or no row; "
                      "say which with --csv blanks=missing or --csv blanks=skip");
    wf_csv_prefix_place(csv->file, dialect, index->gap_at, -1, err);
    return WF_EDATA;
}

static wf_status read_catalog(const wf_contents *contents, const char *tree, wf_arena *arena,
                              wf_catalog *out, wf_error *err) {
    (void)tree; // it is meant for the ROOT files of the same job
    csv_file *csv = WF_NEW(arena, csv_file, 1);
    csv->file = contents->detail;
    wf_csv_options stated;
    WF_TRY(wf_csv_options_parse(contents->csv, &stated, err));
    WF_TRY(wf_sniff_text(csv->file, &stated, arena, &csv->layout, err));
    WF_TRY(wf_refuse_stray_line(&csv->layout, err));
    csv_catalog *detail = WF_NEW(arena, csv_catalog, 1);
    wf_csv_index *index = &detail->index;
    detail->csv = csv;
    WF_TRY(wf_csv_index_build(csv->file, &csv->layout, contents->threads, arena, index, err));
    if (contents->beside_others) WF_TRY(check_gaps(csv, index, err));
    *out = (wf_catalog){
        .entries = index->blocks[index->count].first_entry, .is_text = true, .detail = detail};
    memcpy(out->fingerprint, index->fingerprint, sizeof out->fingerprint);
    if (memcmp(&stated, &(wf_csv_options){0}, sizeof stated) != 0) // they make other events of it
        wf_fingerprint_add(out->fingerprint, &stated, sizeof stated);
    out->doubt = csv->layout.header_doubt ? csv->layout.header_doubt : csv->layout.shape_doubt;
    list_columns(csv, arena, detail, out);
    return WF_OK;
}

static int by_column(const void *a, const void *b) {
    const wf_csv_target *x = a, *y = b;
    return x->column != y->column ? x->column - y->column : x->slot - y->slot;
}

// A kernel settles a doubt if it could not run on the other reading.
static wf_status check_doubts(const wf_text_layout *layout, const wf_input *inputs,
                              const int *columns, int slots, wf_error *err) {
    bool found = false, needed = false;
    for (int slot = 0; slot < slots; slot++) {
        found |= columns[slot] >= 0 || (inputs[slot].unused && !inputs[slot].optional);
        needed |= columns[slot] >= 0 && !inputs[slot].optional;
    }
    const char *doubt = found ? NULL : layout->header_doubt;
    if (!doubt && !needed) doubt = layout->dashes_doubt;
    return doubt ? wf_fail(err, WF_EDATA, "%s", doubt) : WF_OK;
}

static wf_status select_columns(const wf_catalog *catalog, const int *columns, int slots,
                                wf_arena *arena, const void **out, wf_error *err) {
    const csv_catalog *detail = catalog->detail;
    WF_TRY(check_doubts(&detail->csv->layout, catalog->inputs, columns, slots, err));
    wf_csv_selection *csv = WF_NEW(arena, wf_csv_selection, 1);
    *csv =
        (wf_csv_selection){detail->csv->file, wf_dialect_copy(&detail->csv->layout.dialect, arena),
                           .index = detail->index};
    csv->index.blocks =
        wf_arena_copy(arena, csv->index.blocks, (csv->index.count + 1) * sizeof(wf_csv_block));
    for (int slot = 0; slot < slots; slot++) {
        if (columns[slot] < 0) continue;
        const span *cells = &detail->spans[columns[slot]];
        const wf_input *input = &catalog->inputs[slot];
        bool lists =
            !catalog->columns[columns[slot]].shape.rank && (input->shape.open || input->shape.rank);
        for (int i = 0; i < cells->count; i++) {
            wf_csv_target target = {cells->first + i, slot, i, lists ? 0 : cells->count,
                                    .input = input};
            target.marks = csv->dialect.column_marks[target.column];
            target.mark = wf_quick_mark(target.marks);
            if (target.mark == csv->dialect.separator) target.mark = WF_NO_MARK;
            WF_PUSH(arena, csv->targets, csv->target_count, target);
        }
    }
    WF_PUSH(arena, csv->targets, csv->target_count, (wf_csv_target){.column = -1});
    qsort(csv->targets, (size_t)--csv->target_count, sizeof *csv->targets, by_column);
    *out = csv;
    return WF_OK;
}

const wf_format wf_csv_format = {
    .name = "csv",
    .recognises = wf_looks_like_text,
    .open = open_file,
    .catalog = read_catalog,
    .select = select_columns,
    .cut = wf_csv_cut,
    .new_state = wf_csv_new_state,
    .forget = wf_csv_forget,
    .free_state = wf_csv_free_state,
    .decode = wf_csv_read,
};
