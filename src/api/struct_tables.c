// struct_tables.c: binds a table of structs, by dealing its members out to the tables that hold
// them.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "data/convert.h"
#include "format/phrases.h"

static int count_tables(const wf_table_decl *declared) {
    int count = 0;
    for (int m = 0; m < declared->member_count; m++)
        if (declared->members[m].table >= count) count = declared->members[m].table + 1;
    return count;
}

wf_status wf_job_keep_members(wf_job *job, int index, void *const *values, size_t rows,
                              wf_error *err) {
    const wf_table_decl *declared = &job->module->tables[index];
    int count = count_tables(declared);
    for (int k = 0; k < count; k++)
        if (rows > WF_MAX_CHUNK / (size_t)wf_shape_width(&declared[k].shape))
            return wf_fail(err, WF_EUSAGE, "it is given more than 2^30 values");
    char **tables = calloc((size_t)count + 1, sizeof *tables);
    bool has_room = tables;
    for (int k = 0; has_room && k < count; k++)
        has_room = (tables[k] = malloc(rows * wf_shape_bytes(declared[k].shape) + 1)) != NULL;
    for (int m = 0; has_room && rows && m < declared->member_count; m++) {
        const wf_table_member *member = &declared->members[m];
        size_t size = wf_shape_bytes(member->shape);
        wf_copy_strided(tables[member->table] +
                            (size_t)member->column * wf_type_size(member->shape.type),
                        (int64_t)wf_shape_bytes(declared[member->table].shape), values[m],
                        (int64_t)size, rows, size);
    }
    for (int k = 0; tables && k < count; k++) {
        if (has_room)
            wf_job_keep_table(job, index + k,
                              (wf_table){tables[k], (int32_t)rows, .present = true});
        else
            free(tables[k]);
    }
    free(tables);
    return has_room ? WF_OK : wf_out_of_memory(err);
}

// In the member's type, from malloc.
static wf_status gather(const wf_table_member *member, const wf_table_column *column, size_t rows,
                        void **out, wf_error *err) {
    size_t width = (size_t)wf_shape_width(&member->shape);
    if (rows > WF_MAX_CHUNK / width)
        return wf_fail(err, WF_EUSAGE, "it is given more than 2^30 values");
    if (!column->stride || !column->values || (unsigned)column->type > WF_F64)
        return wf_convert_given(member->shape.type, column->type, column->values, rows * width, out,
                                err);
    size_t size = width * wf_type_size(column->type);
    void *dense = malloc(rows * size + 1);
    if (!dense) return wf_out_of_memory(err);
    wf_copy_strided(dense, (int64_t)size, column->values, column->stride, rows, size);
    wf_status status =
        wf_convert_given(member->shape.type, column->type, dense, rows * width, out, err);
    free(dense);
    return status;
}

static wf_status gather_all(const wf_table_decl *declared, const wf_table_column *columns,
                            int count, size_t rows, void **values, wf_error *err) {
    for (int m = 0; m < declared->member_count; m++) {
        const char *name = declared->members[m].name;
        const wf_table_column *column = NULL;
        for (int i = 0; i < count && !column; i++)
            if (columns[i].name && strcmp(columns[i].name, name) == 0) column = &columns[i];
        if (!column) return wf_fail(err, WF_EUSAGE, "no column is given for the member '%s'", name);
        wf_status status = gather(&declared->members[m], column, rows, &values[m], err);
        if (status) wf_error_prefix(err, "member '%s': ", name);
        WF_TRY(status);
    }
    return WF_OK;
}

wf_status wf_job_set_table_columns(wf_job *job, const char *name, const wf_table_column *columns,
                                   int count, size_t rows, wf_error *err) {
    WF_IN_STANDARD_STATE;
    int index;
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_TABLE, name, &index, err));
    const wf_table_decl *declared = &job->module->tables[index];
    if (!declared->member_count)
        return wf_fail(err, WF_EUSAGE, "table '%s' holds no structs, so it takes one array", name);
    void **values = calloc((size_t)declared->member_count, sizeof *values);
    if (!values) return wf_out_of_memory(err);
    wf_status status = gather_all(declared, columns, count, rows, values, err);
    if (!status) status = wf_job_keep_members(job, index, values, rows, err);
    if (status) wf_error_prefix(err, "table '%s': ", name);
    for (int m = 0; m < declared->member_count; m++) free(values[m]);
    free(values);
    return status;
}
