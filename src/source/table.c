// table.c: reads a kernel's table from a file of any format.
#include "source/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "data/convert.h"
#include "format/phrases.h"
#include "format/root/histogram.h"
#include "format/visit.h"
#include "io/url.h"
#include "source/grid.h"
#include "source/mask.h"

typedef struct table_reading {
    const wf_table_request *table;
    const char *name, *choice;
    const wf_shape *shape;
    wf_arena *kept;
    wf_table_values *out;
    const void *selection; // these two are of a NumPy format
    void *state;
} table_reading;

static size_t row_size(const table_reading *t) { return wf_shape_bytes(*t->shape); }

static wf_status make_rows(table_reading *t, size_t rows, char **values, wf_error *err) {
    if (rows > WF_MAX_CHUNK / (size_t)wf_shape_width(t->shape))
        return wf_fail(err, WF_EDATA, "table '%s' would have more than 2^30 values", t->name);
    t->out->rows = rows;
    t->out->values = *values = wf_arena_alloc(t->kept, rows, row_size(t));
    return *values ? WF_OK : wf_out_of_memory(err);
}

// Converts values into their place, which begins at a row.
static wf_status put(const table_reading *t, char *values, size_t row, wf_type from,
                     const void *stored, size_t count, wf_error *err) {
    wf_type to = t->shape->type;
    size_t good = wf_convert(to, values + row * row_size(t), from, stored, count);
    if (good == count) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "row %zu: table '%s' is declared %s, which cannot hold the value %s unchanged; "
                   "declare it %s",
                   row + good / (size_t)wf_shape_width(t->shape), t->name, wf_type_name(to),
                   wf_format_value(from, stored, good).text, wf_type_name(from));
}

// Copies a grid, whose values are of type `from`, out of the visit's arena.
static wf_status keep_grid(table_reading *t, const wf_table_values *grid, wf_type from,
                           wf_error *err) {
    char *values;
    *t->out = *grid;
    WF_TRY(make_rows(t, grid->rows, &values, err));
    for (int k = 0; k < t->table->grid_rank; k++) {
        t->out->coordinates[k] = wf_arena_copy(t->kept, grid->coordinates[k],
                                               grid->coordinate_counts[k] * sizeof(double));
        if (!t->out->coordinates[k]) return wf_out_of_memory(err);
    }
    return put(t, values, 0, from, grid->values, grid->rows * (size_t)wf_shape_width(t->shape),
               err);
}

// ---- NumPy

static wf_status check_shape(const table_reading *t, const wf_shape *stored, uint64_t entries,
                             wf_error *err) {
    const wf_shape *declared = t->shape;
    if (!stored->open && stored->rank == declared->rank &&
        memcmp(stored->extents, declared->extents, (size_t)stored->rank * sizeof(int32_t)) == 0)
        return WF_OK;
    if (t->table->member_count && t->shape == t->table->shape)
        return wf_fail(
            err, WF_EDATA,
            "its array is [%" PRIu64 "]%s, but the structs of table '%s' hold %d numbers", entries,
            wf_spell_dimensions(stored).text, t->name, wf_shape_width(declared));
    wf_shape advised = wf_shape_to_advise(*stored, declared);
    return wf_fail(err, WF_EDATA,
                   "its array is [%" PRIu64
                   "]%s, which does not suit `table %s %s%s`; declare it as `table %s %s[]%s`",
                   entries, wf_spell_dimensions(&advised).text, wf_spell_type(declared), t->name,
                   wf_spell_dimensions(declared).text, wf_spell_type(&advised), t->name,
                   wf_spell_dimensions(&advised).text);
}

static void release_array(table_reading *t) {
    if (t->selection) wf_npy_format.release(t->selection);
    if (t->state) wf_npy_format.free_state(t->state);
    t->selection = t->state = NULL;
}

static wf_status read_column(wf_visit *visit, table_reading *t, wf_catalog catalog, int index,
                             wf_error *err) {
    const wf_format *format = visit->format;
    const wf_stored_column *column = &catalog.columns[index];
    if (column->refusal)
        return wf_fail(err, WF_EDATA, "its array (%s) cannot be read: %s", column->file_type,
                       column->refusal);
    if (catalog.lengths) catalog.entries = catalog.lengths[index];
    WF_TRY(check_shape(t, &column->shape, catalog.entries, err));
    // It must outlive the visit, to be released however that ends.
    t->kept->on_failure = visit->arena.on_failure;
    WF_TRY(format->select(&catalog, &index, 1, t->kept, &t->selection, err));

    char *values;
    WF_TRY(make_rows(t, catalog.entries, &values, err));
    if (!(t->state = format->new_state(1, NULL))) return wf_out_of_memory(err);
    for (uint64_t begin = 0, end; begin < catalog.entries; begin = end) {
        end = format->cut(t->selection, begin, catalog.entries);
        wf_stored_values stored;
        WF_TRY(format->decode(t->selection, t->state, 0, begin, end, &stored, err));
        WF_TRY(put(t, values, begin, column->shape.type, stored.values, stored.count, err));
    }
    return WF_OK;
}

// With `flat`, a name may have "_" for each ".". Returns -1 if there is none.
static int find_array(const wf_catalog *catalog, const char *wanted, bool flat) {
    for (int i = 0; i < catalog->column_count; i++) {
        const char *name = catalog->columns[i].name, *at = wanted;
        for (; name && *at && (*name == *at || (flat && *name == '_' && *at == '.')); at++) name++;
        if (name && !*name && !*at) return i;
    }
    return -1;
}

// The array of a member is "TABLE.MEMBER", or just "MEMBER".
static wf_status read_member(wf_visit *visit, table_reading *t, const wf_catalog *catalog,
                             const wf_table_member *member, wf_error *err) {
    const char *prefix = t->choice ? t->choice : t->table->name;
    char *name = wf_arena_alloc(&visit->arena, strlen(prefix) + strlen(member->name) + 2, 1);
    stpcpy(stpcpy(stpcpy(name, prefix), "."), member->name);
    int index = -1;
    for (int way = 0; way < (t->choice ? 2 : 4) && index < 0; way++)
        index = find_array(catalog, way < 2 ? name : member->name, way % 2);
    if (index < 0)
        return wf_fail(
            err, WF_EDATA,
            "it has no field or array '%s' for table '%s'; `warpfold ls` shows its names",
            t->choice ? name : member->name, t->table->name);
    t->name = name;
    t->shape = &member->shape;
    WF_TRY(read_column(visit, t, *catalog, index, err));
    release_array(t);
    return WF_OK;
}

static wf_status read_members(wf_visit *visit, table_reading *t, const wf_catalog *catalog,
                              wf_error *err) {
    const wf_table_request *table = t->table;
    t->out->members = WF_NEW(t->kept, void *, (size_t)table->member_count);
    if (!t->out->members) return wf_out_of_memory(err);
    for (int m = 0; m < table->member_count; m++) {
        size_t rows = t->out->rows;
        WF_TRY(read_member(visit, t, catalog, &table->members[m], err));
        t->out->members[m] = (void *)t->out->values;
        if (m && t->out->rows != rows)
            return wf_fail(err, WF_EDATA, "'%s' has %zu rows, but '%s' has %zu",
                           table->members[m].name, t->out->rows, table->members->name, rows);
    }
    return WF_OK;
}

static wf_status read_array(wf_visit *visit, table_reading *t, wf_error *err) {
    wf_catalog catalog;
    WF_TRY(visit->format->catalog(&visit->contents, NULL, &visit->arena, &catalog, err));
    int index = catalog.column_count == 1 && !t->choice
                    ? 0
                    : find_array(&catalog, t->choice ? t->choice : t->name, false);
    bool is_matrix = index >= 0 && t->table->member_count > 1 &&
                     wf_is_one_table(t->table->members, t->table->member_count);
    if (t->table->member_count && !is_matrix) return read_members(visit, t, &catalog, err);
    if (index >= 0) return read_column(visit, t, catalog, index, err);
    return wf_fail(err, WF_EDATA,
                   "it has no array '%s'; write FILE:NAME, with a name that `warpfold ls` shows",
                   t->choice ? t->choice : t->name);
}

// ---- Text

static wf_status read_mask(wf_visit *visit, table_reading *t, wf_error *err) {
    if (t->table->grid_rank || t->shape->rank != 1 || t->shape->extents[0] != 3 || t->choice)
        return wf_fail(
            err, WF_EDATA,
            "JSON is read as a whole luminosity mask, which needs `table uint32_t %s[][3]`",
            t->name);
    const uint32_t *rows;
    size_t count;
    char *values;
    WF_TRY(wf_mask_read(&visit->file, &visit->arena, &rows, &count, err));
    WF_TRY(make_rows(t, count, &values, err));
    return put(t, values, 0, WF_U32, rows, 3 * count, err);
}

static wf_status read_rows(const wf_sheet *sheet, table_reading *t, wf_error *err) {
    int width = wf_shape_width(t->shape);
    WF_TRY(wf_refuse_stray_line(&sheet->layout, err));
    WF_TRY(wf_sheet_check_header(sheet, err));
    for (int i = 1; t->table->is_mask && sheet->by_default && i < sheet->columns; i++)
        if (strncasecmp(wf_sheet_name(sheet, i), "run", 3) == 0)
            return wf_fail(err, WF_EDATA,
                           "a mask's rows are run, first block, last block, but '%s' is column %d; "
                           "name the columns behind the file in that order, as in FILE:A,B,C",
                           wf_sheet_name(sheet, i), i + 1);
    if (sheet->columns != width) {
        wf_error_set(err, "it has %d column%s, but the rows of `table %s %s%s` hold %d",
                     sheet->columns, sheet->columns == 1 ? "" : "s", wf_spell_type(t->shape),
                     t->name, wf_spell_dimensions(t->shape).text, width);
        return sheet->columns > width ? wf_sheet_advise_choice(sheet, err) : WF_EDATA;
    }
    char *values;
    WF_TRY(make_rows(t, sheet->rows, &values, err));
    for (size_t row = 0; row < sheet->rows; row++)
        for (int i = 0; i < width; i++)
            WF_TRY(wf_sheet_number(sheet, row, i, t->shape->type, values + row * row_size(t),
                                   (size_t)i, err));
    return WF_OK;
}

static wf_status read_structs(wf_visit *visit, const wf_sheet *sheet, table_reading *t,
                              wf_error *err) {
    void **members = t->out->members = WF_NEW(t->kept, void *, (size_t)t->table->member_count);
    if (!members) return wf_out_of_memory(err);
    for (int m = 0; m < t->table->member_count; m++) {
        char *values;
        t->shape = &t->table->members[m].shape;
        WF_TRY(make_rows(t, sheet->rows, &values, err));
        members[m] = values;
    }
    return wf_members_of_sheet(sheet, t->table, &visit->arena, members, err);
}

static wf_status read_text(wf_visit *visit, table_reading *t, wf_error *err) {
    wf_sheet sheet;
    WF_TRY(wf_sheet_read(&visit->file, t->choice, &visit->arena, &sheet, err));
    if (t->table->member_count) return read_structs(visit, &sheet, t, err);
    if (!t->table->grid_rank) return read_rows(&sheet, t, err);
    wf_table_values grid;
    WF_TRY(wf_grid_of_sheet(&sheet, t->table, &visit->arena, &grid, err));
    return keep_grid(t, &grid, t->shape->type, err);
}

// ---- ROOT

static wf_status read_histogram(wf_visit *visit, table_reading *t, wf_error *err) {
    wf_root_histogram h;
    size_t width = (size_t)wf_shape_width(t->shape);
    WF_TRY(wf_root_histogram_read(visit->contents.detail, t->choice, &visit->arena, &h, err));
    if (h.rank != t->table->grid_rank || width > 2) {
        const char *open = &"[][][]"[6 - 2 * h.rank];
        return wf_fail(err, WF_EDATA,
                       "histogram '%s' needs `table grid double %s%s`, or `%s%s[2]` for its "
                       "contents and errors",
                       h.path, t->name, open, t->name, open);
    }
    double *values = WF_NEW(&visit->arena, double, h.bin_count *width);
    for (size_t i = 0; i < h.bin_count; i++) {
        values[i * width] = h.contents[i];
        if (width == 1) continue;
        double error = sqrt(h.variances[i]); // it is not stored, so it may be rounded
        values[2 * i + 1] = t->shape->type == WF_F32 ? (float)error : error;
    }
    wf_table_values grid = {values, h.bin_count, .binned = true};
    for (int k = 0; k < h.rank; k++) {
        grid.coordinates[k] = h.axes[k].edges;
        grid.coordinate_counts[k] = (size_t)h.axes[k].bins + 1;
    }
    wf_axis_names axes = {.names = {h.titles[0], h.titles[1], h.titles[2]}};
    WF_TRY(wf_grid_match_axes(t->table, &axes, width * sizeof *values, &visit->arena, &grid, err));
    return keep_grid(t, &grid, WF_F64, err);
}

static wf_status read_table(wf_visit *visit, void *context, wf_error *err) {
    table_reading *t = context;
    if (t->table->member_count &&
        (visit->format == &wf_root_format || visit->format == &wf_json_format))
        return wf_fail(err, WF_EDATA, "table '%s' holds structs, and needs text, .npy or .npz",
                       t->name);
    if (visit->format == &wf_root_format) return read_histogram(visit, t, err);
    if (visit->format == &wf_json_format) return read_mask(visit, t, err);
    if (visit->format == &wf_csv_format) return read_text(visit, t, err);
    if (!t->table->grid_rank) return read_array(visit, t, err);
    return wf_fail(err, WF_EDATA,
                   "an array has no coordinates; grid '%s' needs a text file or a ROOT histogram",
                   t->name);
}

// The longest beginning that is a file, and ends at a colon, is the file.
static const char *split_choice(char *path) {
    if (wf_is_remote(path)) return wf_url_split_choice(path);
    if (access(WF_LOCAL(path), F_OK) == 0) return NULL;
    for (char *colon = path + strlen(path); (colon = memrchr(path, ':', (size_t)(colon - path)));) {
        *colon = 0;
        if (access(WF_LOCAL(path), F_OK) == 0) return colon[1] ? colon + 1 : NULL;
        *colon = ':';
    }
    return NULL;
}

// A table's CSV options stand behind its file, where those of the events have --csv.
static void respell_options(wf_error *err) {
    static const char of_events[] = "--csv ", of_table[] = "FILE:";
    for (char *at = err->message; (at = strstr(at, of_events));) {
        const char *rest = at + strlen(of_events);
        memmove(mempcpy(at, of_table, strlen(of_table)), rest, strlen(rest) + 1);
    }
}

wf_status wf_table_read(const char *path, const wf_table_request *table, wf_arena *arena,
                        wf_table_values *out, wf_error *err) {
    char *file = wf_arena_copy(arena, path, strlen(path));
    if (!file) return wf_out_of_memory(err);
    *out = (wf_table_values){0};
    table_reading t = {table, table->name, split_choice(file), table->shape, arena, .out = out};
    wf_status status = wf_visit_file(file, read_table, &t, err);
    arena->on_failure = NULL;
    if (status && err) respell_options(err);
    release_array(&t);
    return status;
}
