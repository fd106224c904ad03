// table.c: a table in any format, read as each of several declarations. A grid's coordinates must
// rise and fit its cells, and a mask must be in order.
#include <string.h>

#include "format/root/file.h"
#include "format/visit.h"
#include "fuzz/fuzz.h"
#include "source/source.h"
#include "source/table.h"

enum { MOST_HISTOGRAMS = 8 };

typedef struct declaration {
    wf_type type;
    int grid_rank, width;
} declaration;

static void check_grid(const wf_table_values *table, int rank) {
    size_t cells = 1;
    for (int k = 0; k < rank; k++) {
        REQUIRE(table->coordinate_counts[k] > table->binned);
        cells *= table->coordinate_counts[k] - table->binned;
        for (size_t i = 1; i < table->coordinate_counts[k]; i++)
            REQUIRE(table->coordinates[k][i - 1] < table->coordinates[k][i]);
    }
    REQUIRE(cells == table->rows);
}

static void check_mask(const uint32_t (*rows)[3], size_t count) {
    for (size_t i = 0; i < count; i++) {
        REQUIRE(rows[i][1] <= rows[i][2]);
        REQUIRE(!i || rows[i - 1][0] < rows[i][0] ||
                (rows[i - 1][0] == rows[i][0] && rows[i - 1][2] + UINT64_C(1) < rows[i][1]));
    }
}

static bool read_as(const char *path, const char *choice, declaration d, bool is_mask) {
    wf_shape shape = {d.type, true, d.width > 1, .extents = {d.width}};
    wf_text name = {0};
    wf_text_printf(&name, "%s%s%s", path, *choice ? ":" : "", choice);
    wf_arena arena = {0};
    static const char *const axes[] = {"z", "r", "y"};
    wf_table_request request = {"t", &shape, d.grid_rank, .axis_names = *choice ? axes : NULL};
    wf_table_values table;
    bool accepted =
        SUCCEEDS(wf_table_read(name.data, &request, &arena, &table, &error), STATUS(EDATA));
    if (accepted) {
        wf_text_append(&name, table.values, table.rows * (size_t)d.width * wf_type_size(d.type));
        if (d.grid_rank) check_grid(&table, d.grid_rank);
        if (is_mask) check_mask(table.values, table.rows);
    }
    wf_arena_release(&arena);
    wf_text_release(&name);
    return accepted;
}

static bool read_histograms(const char *path, const wf_root_keys *keys) {
    bool accepted = false;
    for (int i = 0; i < keys->count && i < MOST_HISTOGRAMS; i++) {
        wf_root_string kind = keys->items[i].key.class_name;
        int rank = kind.text[2] == '3' ? 3 : kind.text[2] == '2' ? 2 : 1;
        declaration d = {i % 3 ? WF_F64 : WF_F32, rank, 1 + i % 2};
        accepted |= read_as(path, keys->items[i].path, d, false);
    }
    return accepted;
}

static bool read_structs(const char *path) {
    static const wf_table_member members[] = {
        {"a", .shape.type = WF_I16},
        {"at.g", .shape = {WF_F32, .rank = 2, .extents = {1, 2}, .is_complex = true}, .table = 1}};
    wf_shape first = {WF_I16, true, 1, .extents = {1}};
    wf_table_request request = {"t", &first, .members = members, .member_count = 2};
    wf_arena arena = {0};
    wf_text copy = {0};
    wf_table_values table;
    bool accepted = SUCCEEDS(wf_table_read(path, &request, &arena, &table, &error), STATUS(EDATA));
    for (int m = 0; accepted && m < request.member_count; m++)
        wf_text_append(&copy, table.members[m], table.rows * wf_shape_bytes(members[m].shape));
    wf_text_release(&copy);
    wf_arena_release(&arena);
    return accepted;
}

static bool read_sheet(const char *path) {
    static const declaration tried[] = {{WF_I32, 0, 1}, {WF_F32, 0, 2}, {WF_F64, 1, 1},
                                        {WF_F64, 2, 1}, {WF_F32, 2, 2}, {WF_F64, 3, 3}};
    bool accepted = read_as(path, "r,2,value", tried[2], false);
    accepted |= read_structs(path);
    accepted |= read_as(path, "r,z,Br,Bz", tried[4], false);
    accepted |= read_as(path, "comments=skip", tried[3], false);
    static const char *const options[] = {"header=2,decimal=comma,totals=skip,blanks=missing",
                                          "data=3,comments=data", "header=none,separator=blank"};
    for (size_t i = 0; i < WF_COUNT_OF(tried); i++) {
        accepted |= read_as(path, "", tried[i], false);
        accepted |= read_as(path, options[i % 3], tried[i], false);
    }
    return accepted;
}

static wf_status read_table(wf_visit *visit, void *context, wf_error *err) {
    (void)err;
    bool *accepted = context;
    if (visit->format == &wf_root_format)
        *accepted = read_histograms(visit->path,
                                    &((const wf_root_file *)visit->contents.detail)->histograms);
    else if (visit->format == &wf_json_format)
        *accepted = read_as(visit->path, "", (declaration){WF_U32, 0, 3}, true);
    else
        *accepted = read_sheet(visit->path);
    return WF_OK;
}

bool fuzz(const char *bytes, size_t size) {
    bool accepted = false;
    SUCCEEDS(wf_visit_file(as_file(bytes, size), read_table, &accepted, &error), STATUS(EDATA));
    return accepted;
}
