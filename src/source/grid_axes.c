// grid_axes.c: finds each axis by its name, and transposes the cells.
#include "source/grid_axes.h"

#include <ctype.h>
#include <string.h>

#include "base/small.h"
#include "format/csv/names.h"

// Letter case does not count, nor does the markup of TLatex and TeX.
static bool spells(const char *at, const char *end, const char *axis) {
    static const char markup[] = " _#\\{}$";
    for (;; at++, axis++) {
        while (at < end && strchr(markup, *at)) at++;
        axis += strspn(axis, markup);
        if (at == end || !*axis) return at == end && !*axis;
        if (tolower((unsigned char)*at) != tolower((unsigned char)*axis)) return false;
    }
}

enum { WHOLLY, BUT_FOR_UNIT, BY_LAST_WORD, WAYS };

static bool stands_for(const char *name, const char *axis, int way) {
    const char *end = name + (way == WHOLLY ? strlen(name) : wf_name_without_unit(name));
    if (way == WHOLLY || spells(name, end, axis)) return spells(name, end, axis);
    for (const char *at = end; at-- > name;) {
        if (way == BY_LAST_WORD && *at == ' ') return spells(at, end, axis);
        if (strchr("_ /", *at) &&
            wf_is_usual_unit((wf_text_cell){at + 1, (size_t)(end - at) - 1}) &&
            spells(name, at, axis))
            return true;
    }
    return way == BY_LAST_WORD && wf_is_digit(end[-1]) && spells(name, end - 1, axis); // eta1, eta2
}

static bool is_named(const char *name) { return name && *name; }

int wf_find_axis(const char *axis, const char *const *names, int count) {
    int found = -1;
    for (int way = WHOLLY; way < WAYS && found < 0; way++) {
        for (int i = 0; i < count; i++) {
            if (!is_named(names[i]) || !stands_for(names[i], axis, way)) continue;
            if (found >= 0) return -1;
            found = i;
        }
    }
    return found;
}

void wf_put_axis_names(wf_text *text, const char *const *names, int count) {
    for (int k = 0; k < count; k++)
        wf_text_printf(text, "%s\"%s\"", k ? ", " : "", names[k] ? names[k] : "");
}

static wf_status refuse(const wf_table_request *table, const wf_axis_names *given, wf_error *err) {
    wf_text text = {0};
    wf_text_put(&text, "its axes are ");
    wf_put_axis_names(&text, given->names, table->grid_rank);
    wf_text_printf(&text, ", but table '%s' is declared from ", table->name);
    wf_put_axis_names(&text, table->axis_names, table->grid_rank);
    wf_text_put(&text, "; declare it with those names");
    if (given->are_columns)
        wf_text_put(&text, ", or name the columns behind the file in the kernel's order, as in "
                           "FILE:A,B,C");
    wf_status status = wf_text_status(&text, err);
    if (!status) status = wf_fail(err, WF_EDATA, "%s", text.data);
    wf_text_release(&text);
    return status;
}

// `from` gives, for each new axis, its old place.
static wf_status transpose(wf_table_values *grid, const int *from, int rank, size_t cell_size,
                           wf_arena *arena, wf_error *err) {
    const wf_table_values old = *grid;
    size_t strides[WF_MAX_RANK], stride = cell_size;
    for (int k = rank; k-- > 0; stride *= old.coordinate_counts[k] - old.binned) {
        strides[k] = stride;
        grid->coordinates[k] = old.coordinates[from[k]];
        grid->coordinate_counts[k] = old.coordinate_counts[from[k]];
    }
    char *values = wf_arena_alloc(arena, old.rows, cell_size);
    if (!values) return wf_out_of_memory(err);
    for (size_t cell = 0; cell < old.rows; cell++) {
        size_t at = 0, rest = cell;
        for (int k = rank; k-- > 0;) {
            size_t length = grid->coordinate_counts[k] - old.binned;
            at += rest % length * strides[from[k]];
            rest /= length;
        }
        memcpy(values + cell * cell_size, (const char *)old.values + at, cell_size);
    }
    grid->values = values;
    return WF_OK;
}

wf_status wf_grid_match_axes(const wf_table_request *table, const wf_axis_names *given,
                             size_t cell_size, wf_arena *arena, wf_table_values *grid,
                             wf_error *err) {
    if (!table->axis_names) return WF_OK;
    int rank = table->grid_rank, from[WF_MAX_RANK];
    bool taken[WF_MAX_RANK] = {0}, moved = false;
    for (int k = 0; k < rank; k++) {
        from[k] = wf_find_axis(table->axis_names[k], given->names, rank);
        if (from[k] < 0) continue;
        if (taken[from[k]]) return refuse(table, given, err);
        taken[from[k]] = true;
        moved |= from[k] != k;
    }
    for (int k = 0; k < rank; k++)
        if (is_named(given->names[k]) && !taken[k] && (moved || !given->in_order))
            return refuse(table, given, err);
    for (int k = 0, spare = 0; k < rank; k++) {
        if (from[k] >= 0) continue;
        while (taken[spare]) spare++;
        from[k] = spare++;
    }
    return moved ? transpose(grid, from, rank, cell_size, arena, err) : WF_OK;
}
