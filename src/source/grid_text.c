// grid_text.c: the layouts in which people write grids: a line for each cell, or a matrix.
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "source/grid.h"

// The columns that place an item along one axis.
typedef struct axis_columns {
    int low, high; // one column for a node, or for a bin that is written as an interval
    const char *name;
} axis_columns;

typedef struct layout {
    axis_columns *axes;
    int *values;
    int axis_count, value_count;
    bool binned;
} layout;

static wf_text_cell cell_of(const char *text) { return (wf_text_cell){text, strlen(text)}; }

// ---- Intervals: [20, 30)  (20,30]  20-30  -2.5 to -1  20..30  20:30

static bool parse_edge(const char *begin, const char *end, wf_marks marks, double *out) {
    while (begin < end && *begin == ' ') begin++;
    while (end > begin && end[-1] == ' ') end--;
    wf_scalar bits;
    if (wf_parse_cell((wf_text_cell){begin, (size_t)(end - begin)}, marks, WF_F64, &bits, NULL))
        return false;
    wf_scalar_store(WF_F64, out, 0, bits);
    return true;
}

static bool parse_interval(wf_text_cell cell, wf_marks marks, double *low, double *high) {
    static const char *const joints[] = {";", ", ", "..", ":", "to", "\u2013", "-", "_", ","};
    if (cell.size < 3) return false;
    const char *begin = cell.text, *end = begin + cell.size;
    bool bracketed = strchr("[(", *begin) && strchr("])", end[-1]);
    bool closed_above = *begin == '(' && end[-1] == ']';
    begin += bracketed;
    end -= bracketed;
    for (size_t i = 0; i < WF_COUNT_OF(joints) - !bracketed; i++) {
        size_t size = strlen(joints[i]);
        for (const char *at = begin + 1; at + size < end; at++) {
            if (memcmp(at, joints[i], size) != 0 || !parse_edge(begin, at, marks, low) ||
                !parse_edge(at + size, end, marks, high))
                continue;
            // The doubles in (a, b] are those in the bin between their successors.
            if (closed_above && isfinite(*low)) *low = nextafter(*low, INFINITY);
            if (closed_above) *high = nextafter(*high, INFINITY);
            return true;
        }
    }
    return false;
}

static bool is_interval(const wf_sheet *sheet, wf_text_cell cell) {
    double low, high;
    return parse_interval(cell, sheet->layout.dialect.marks, &low, &high);
}

// ---- Edges that the header names: pt_low and pt_high, etaMin and etaMax, low_x and high_x

static const char *const edge_words[][2] = {{"lower", "upper"}, {"low", "high"},   {"low", "up"},
                                            {"low", "hi"},      {"lo", "hi"},      {"min", "max"},
                                            {"from", "to"},     {"left", "right"}, {"start", "end"},
                                            {"start", "stop"},  {"begin", "end"}};

// If two names differ only by the words for the two edges, what they share; else NULL.
static const char *shared_stem(const char *low, const char *high, wf_arena *arena) {
    for (size_t w = 0; w < WF_COUNT_OF(edge_words); w++) {
        size_t low_size = strlen(edge_words[w][0]), high_size = strlen(edge_words[w][1]);
        for (const char *at = low; (at = strcasestr(at, edge_words[w][0])); at++) {
            size_t before = (size_t)(at - low);
            if (strncasecmp(low, high, before) != 0 ||
                strncasecmp(high + before, edge_words[w][1], high_size) != 0 ||
                strcasecmp(at + low_size, high + before + high_size) != 0)
                continue;
            char *stem = wf_arena_copy(arena, low, strlen(low));
            if (before) stem[before] = 0;
            for (; before && strchr("_ .-", stem[before - 1]); before--) stem[before - 1] = 0;
            return before ? stem : stem + low_size + strspn(stem + low_size, "_ .-");
        }
    }
    return NULL;
}

// Takes the first `rank` intervals or pairs of edges for the axes. What is left are values, but for
// a column that is called as an axis is, which holds the bins' centres.
static layout find_named_bins(const wf_sheet *sheet, int rank, wf_arena *arena) {
    layout l = {.binned = true};
    bool *taken = WF_NEW(arena, bool, (size_t)sheet->columns);
    for (int low = 0; low < sheet->columns && l.axis_count < rank; low++) {
        axis_columns axis = {low, low, NULL};
        if (sheet->rows && is_interval(sheet, wf_sheet_cell(sheet, 0, low)))
            axis.name = wf_sheet_name(sheet, low);
        for (int high = 0; high < sheet->columns && !axis.name; high++)
            axis = (axis_columns){
                low, high,
                shared_stem(wf_sheet_name(sheet, low), wf_sheet_name(sheet, high), arena)};
        if (!axis.name) continue;
        taken[axis.low] = taken[axis.high] = true;
        WF_PUSH(arena, l.axes, l.axis_count, axis);
    }
    for (int i = 0; i < sheet->columns; i++) {
        for (int k = 0; k < l.axis_count; k++)
            taken[i] |= *l.axes[k].name && i < l.axes[k].low &&
                        wf_names_are_alike(l.axes[k].name, wf_sheet_name(sheet, i));
        if (!taken[i]) WF_PUSH(arena, l.values, l.value_count, i);
    }
    return l;
}

static layout by_position(const wf_sheet *sheet, int rank, bool binned, wf_arena *arena) {
    layout l = {.binned = binned};
    int column = 0;
    for (; l.axis_count < rank; column += 1 + binned) {
        axis_columns axis = {column, column + binned, wf_sheet_name(sheet, column)};
        WF_PUSH(arena, l.axes, l.axis_count, axis);
    }
    for (; column < sheet->columns; column++) WF_PUSH(arena, l.values, l.value_count, column);
    return l;
}

// Nodes, whose coordinates are the columns that the kernel names. It has no axes if one is lacking.
static layout find_named_nodes(const wf_sheet *sheet, const wf_table_request *table,
                               wf_arena *arena) {
    layout l = {0};
    const char **names = WF_NEW(arena, const char *, (size_t)sheet->columns);
    for (int i = 0; i < sheet->columns; i++) names[i] = wf_sheet_name(sheet, i);
    for (int k = 0; table->axis_names && k < table->grid_rank; k++) {
        int column = wf_find_axis(table->axis_names[k], names, sheet->columns);
        if (column < 0) return (layout){0};
        WF_PUSH(arena, l.axes, l.axis_count, ((axis_columns){column, column, names[column]}));
        names[column] = NULL;
    }
    for (int i = 0; i < sheet->columns; i++)
        if (names[i]) WF_PUSH(arena, l.values, l.value_count, i);
    return l;
}

// ---- The order of a map's columns, on which the kernel's indices depend

// The place, from 1, that a name such as "z_cm" or "Br [T]" has in x, y, z and in r, phi, z; else
// 0. A component has a letter before it, and perhaps an underscore.
static int usual_place(const char *name, bool is_component) {
    static const struct {
        const char *word;
        int place;
    } directions[] = {{"x", 1}, {"r", 1}, {"rho", 1}, {"y", 2}, {"phi", 2}, {"z", 3}};
    if (is_component && *name) name += 1 + (name[1] == '_');
    for (size_t i = 0; i < WF_COUNT_OF(directions); i++) {
        size_t size = strlen(directions[i].word);
        if (!strncasecmp(name, directions[i].word, size) && !isalnum((unsigned char)name[size]))
            return directions[i].place;
    }
    return 0;
}

static void put_column(wf_text *list, const wf_sheet *sheet, int column) {
    const char *name = wf_sheet_name(sheet, column), *comma = list->size ? "," : "";
    if (*name && !strpbrk(name, ", []()"))
        wf_text_printf(list, "%s%s", comma, name);
    else
        wf_text_printf(list, "%s%d", comma, sheet->chosen[column] + 1);
}

// As a choice behind a file has them.
static void list_columns(const wf_sheet *sheet, const layout *l, const int *values, wf_text *list) {
    for (const axis_columns *axis = l->axes; axis < l->axes + l->axis_count; axis++) {
        put_column(list, sheet, axis->low);
        if (axis->high != axis->low) put_column(list, sheet, axis->high);
    }
    for (int i = 0; i < l->value_count; i++) put_column(list, sheet, values[i]);
}

static bool names_error(const wf_sheet *sheet, int column) {
    const char *name = wf_sheet_name(sheet, column);
    return strcasestr(name, "err") || strcasestr(name, "uncert");
}

// Values have a usual order if they are a vector's components, or a number and its error.
static wf_status check_components(const wf_sheet *sheet, const layout *l, wf_error *err) {
    int usual[3], named = 0;
    for (int place = 1; place <= 3; place++)
        for (int i = 0; i < l->value_count && named < 3; i++)
            if (usual_place(wf_sheet_name(sheet, l->values[i]), true) == place)
                usual[named++] = l->values[i];
    if (l->value_count == 2 && names_error(sheet, l->values[0]) &&
        !names_error(sheet, l->values[1]))
        for (named = 0; named < 2; named++) usual[named] = l->values[1 - named];
    if (named != l->value_count || !memcmp(usual, l->values, (size_t)named * sizeof *usual))
        return WF_OK;
    wf_text sorted = {0}, present = {0};
    list_columns(sheet, l, usual, &sorted);
    list_columns(sheet, l, l->values, &present);
    wf_status status =
        sorted.failed || present.failed
            ? wf_out_of_memory(err)
            : wf_fail(err, WF_EDATA,
                      "its values are in an unusual order, and the kernel's indices would "
                      "follow it; write FILE:%s for the usual one, or FILE:%s to keep it",
                      sorted.data, present.data);
    wf_text_release(&sorted);
    wf_text_release(&present);
    return status;
}

// Only x, y, z and r, phi, z have an order that a kernel may rely on without saying so.
static wf_status check_axes(const wf_sheet *sheet, const layout *l, const wf_table_request *table,
                            const wf_axis_names *axes, wf_error *err) {
    int named = 0, rising = 0;
    for (int k = 0, before = 0; k < table->grid_rank; k++) {
        int place = usual_place(axes->names[k], false);
        named += *axes->names[k] != 0;
        rising += place > before;
        before = place;
    }
    if (table->axis_names || named < 2 || rising == table->grid_rank) return WF_OK;
    wf_text names = {0}, columns = {0};
    wf_put_axis_names(&names, axes->names, table->grid_rank);
    list_columns(sheet, l, l->values, &columns);
    wf_status status =
        names.failed || columns.failed
            ? wf_out_of_memory(err)
            : wf_fail(err, WF_EDATA,
                      "its axes are %s, and nothing says which is which in table '%s'. In the "
                      "order of the kernel's indices, either name the axes behind the declaration, "
                      "as in `from %s`, or name the columns behind the file, as in FILE:%s",
                      names.data, table->name, names.data, columns.data);
    wf_text_release(&names);
    wf_text_release(&columns);
    return status;
}

// ---- Reading

static wf_scatter new_scatter(const wf_table_request *table, bool binned, size_t count,
                              wf_arena *arena) {
    wf_scatter s = {table->grid_rank, binned, .count = count};
    s.item_size = wf_shape_bytes(*table->shape);
    s.values = wf_arena_alloc(arena, count, s.item_size);
    s.lines = WF_NEW(arena, uint64_t, count);
    for (int k = 0; k < s.rank; k++) {
        char *name = wf_arena_alloc(arena, 24, 1);
        snprintf(name, 24, "axis %d", k);
        s.axis_names[k] = name;
        s.low[k] = WF_NEW(arena, double, count);
        s.high[k] = binned ? WF_NEW(arena, double, count) : NULL;
    }
    return s;
}

static wf_status read_place(const wf_sheet *sheet, size_t row, axis_columns axis, wf_scatter *s,
                            int k, size_t item, wf_error *err) {
    if (!s->binned || axis.low != axis.high) {
        WF_TRY(wf_sheet_number(sheet, row, axis.low, WF_F64, s->low[k], item, err));
        if (!s->binned) return WF_OK;
        return wf_sheet_number(sheet, row, axis.high, WF_F64, s->high[k], item, err);
    }
    const wf_csv_dialect *dialect = &sheet->layout.dialect;
    wf_text_cell cell = wf_sheet_cell(sheet, row, axis.low);
    if (parse_interval(cell, dialect->marks, &s->low[k][item], &s->high[k][item])) return WF_OK;
    wf_error_set(err, "'%.*s' is not a bin, such as [20, 30) or 20-30", (int)cell.size, cell.text);
    wf_prefix_place(dialect, sheet->lines[row], sheet->chosen[axis.low], err);
    return WF_EDATA;
}

static wf_status read_lines(const wf_sheet *sheet, const layout *l, const wf_table_request *table,
                            wf_arena *arena, wf_scatter *s, wf_error *err) {
    *s = new_scatter(table, l->binned, sheet->rows, arena);
    for (int k = 0; k < l->axis_count; k++)
        if (*l->axes[k].name) s->axis_names[k] = l->axes[k].name;
    for (size_t row = 0; row < sheet->rows; row++) {
        s->lines[row] = sheet->lines[row];
        for (int k = 0; k < l->axis_count; k++)
            WF_TRY(read_place(sheet, row, l->axes[k], s, k, row, err));
        for (int i = 0; i < l->value_count; i++)
            WF_TRY(wf_sheet_number(sheet, row, l->values[i], table->shape->type,
                                   s->values + row * s->item_size, (size_t)i, err));
    }
    return WF_OK;
}

// Reads the header of a matrix's column as a place along its second axis.
static bool parse_heading(const wf_sheet *sheet, int column, bool binned, double edges[2]) {
    wf_text_cell name = cell_of(wf_sheet_name(sheet, column));
    wf_marks marks = sheet->layout.dialect.marks;
    return binned ? parse_interval(name, marks, &edges[0], &edges[1])
                  : parse_edge(name.text, name.text + name.size, marks, &edges[0]);
}

static bool is_matrix(const wf_sheet *sheet, bool binned) {
    double edges[2];
    for (int column = 1; column < sheet->columns; column++)
        if (!parse_heading(sheet, column, binned, edges)) return false;
    return sheet->columns > 1;
}

static wf_status read_matrix(const wf_sheet *sheet, bool binned, const wf_table_request *table,
                             wf_arena *arena, wf_scatter *s, wf_error *err) {
    *s = new_scatter(table, binned, sheet->rows * (size_t)(sheet->columns - 1), arena);
    for (size_t row = 0, item = 0; row < sheet->rows; row++) {
        for (int column = 1; column < sheet->columns; column++, item++) {
            double edges[2] = {0};
            parse_heading(sheet, column, binned, edges);
            s->lines[item] = sheet->lines[row];
            s->low[1][item] = edges[0];
            if (binned) s->high[1][item] = edges[1];
            WF_TRY(read_place(sheet, row, (axis_columns){0}, s, 0, item, err));
            WF_TRY(wf_sheet_number(sheet, row, column, table->shape->type, s->values, item, err));
        }
    }
    return WF_OK;
}

// The corner names the axis that runs down, and behind a slash the other: "eta/pt".
static void name_matrix(const wf_sheet *sheet, wf_arena *arena, wf_axis_names *out) {
    const char *corner = wf_sheet_name(sheet, 0);
    char *down = wf_arena_copy(arena, corner, strlen(corner));
    out->names[0] = down;
    out->names[1] = "";
    int depth = 0;
    for (char *at = down; *at; at++) {
        depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
        if (depth || at == down || !strchr("/\\", *at) || wf_is_usual_unit(cell_of(at + 1)))
            continue;
        out->names[1] = at + 1 + strspn(at + 1, " ");
        for (*at = 0; at > down && at[-1] == ' ';) *--at = 0;
        return;
    }
}

static wf_status scatter_of(const wf_sheet *sheet, const wf_table_request *table, wf_arena *arena,
                            wf_scatter *out, wf_axis_names *axes, wf_error *err) {
    int rank = table->grid_rank, width = wf_shape_width(table->shape);
    for (int binned = 0; binned < 2 && rank == 2 && width == 1; binned++) {
        if (!is_matrix(sheet, binned)) continue;
        name_matrix(sheet, arena, axes);
        layout all = by_position(sheet, 0, false, arena);
        if (sheet->by_default) WF_TRY(check_axes(sheet, &all, table, axes, err));
        return read_matrix(sheet, binned, table, arena, out, err);
    }
    layout l = find_named_bins(sheet, rank, arena), nodes = find_named_nodes(sheet, table, arena);
    if (!l.axis_count && nodes.axis_count) l = nodes;
    bool by_name = l.axes && l.axis_count == rank && (!l.binned || l.axes->low != l.axes->high);
    if (l.axis_count < rank && sheet->columns == 2 * rank + width)
        l = by_position(sheet, rank, true, arena);
    else if (!l.axis_count && sheet->columns == rank + width)
        l = by_position(sheet, rank, false, arena);
    if (l.axis_count == rank && l.value_count == width) {
        for (int k = 0; k < rank; k++) axes->names[k] = l.axes[k].name;
        // Edges and axes that are found by name show that the header is one.
        if (!by_name) WF_TRY(wf_sheet_check_header(sheet, err));
        if (sheet->by_default) WF_TRY(check_axes(sheet, &l, table, axes, err));
        if (sheet->by_default) WF_TRY(check_components(sheet, &l, err));
        return read_lines(sheet, &l, table, arena, out, err);
    }
    if (l.axis_count)
        wf_error_set(err,
                     "it has %s along %d ax%ss and %d other column%s, but table '%s' is declared "
                     "with %d ax%ss and %d value%s in each cell",
                     l.binned ? "bins" : "nodes", l.axis_count, l.axis_count == 1 ? "i" : "e",
                     l.value_count, l.value_count == 1 ? "" : "s", table->name, rank,
                     rank == 1 ? "i" : "e", width, width == 1 ? "" : "s");
    else
        wf_error_set(err,
                     "it has %d column%s, but table '%s' needs %d for a node or %d for a bin's "
                     "edges, and then %d for the values",
                     sheet->columns, sheet->columns == 1 ? "" : "s", table->name, rank, 2 * rank,
                     width);
    return sheet->columns > rank + width ? wf_sheet_advise_choice(sheet, err) : WF_EDATA;
}

// A line of sizes above the data shows whether whole planes are missing.
static wf_status check_sizes(const wf_sheet *sheet, int rank, wf_error *err) {
    const wf_record *sizes = &sheet->layout.stray;
    if (!sheet->layout.stray_line) return WF_OK;
    double promised = 1;
    for (int k = 0; k < sizes->used && (k < rank || sizes->used <= rank); k++) {
        wf_scalar size;
        promised *= wf_parse_cell(sizes->cells[k], 0, WF_U32, &size, NULL) ? NAN : (double)size;
    }
    if (promised == (double)sheet->rows) return WF_OK;
    if (isnan(promised)) return wf_refuse_stray_line(&sheet->layout, err);
    wf_error_set(err, "its sizes promise %.0f lines of values, but %zu follow", promised,
                 sheet->rows);
    wf_prefix_place(&sheet->layout.dialect, sheet->layout.stray_line, -1, err);
    return WF_EDATA;
}

wf_status wf_grid_of_sheet(const wf_sheet *sheet, const wf_table_request *table, wf_arena *arena,
                           wf_table_values *out, wf_error *err) {
    wf_scatter scatter = {0};
    wf_axis_names axes = {.are_columns = true, .in_order = !sheet->by_default};
    WF_TRY(scatter_of(sheet, table, arena, &scatter, &axes, err));
    WF_TRY(wf_grid_arrange(&scatter, arena, out, err));
    WF_TRY(wf_grid_match_axes(table, &axes, scatter.item_size, arena, out, err));
    return check_sizes(sheet, table->grid_rank, err);
}
