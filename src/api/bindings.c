// bindings.c: what a public job gives its kernel besides events: the seed, parameters and tables.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "data/convert.h"
#include "format/phrases.h"
#include "front/import/import.h"
#include "source/grid_axes.h"
#include "source/mask.h"

void wf_job_set_seed(wf_job *job, uint64_t seed) {
    job->bindings.revision += seed != job->bindings.seed;
    job->bindings.seed = seed;
}

// A parameter may be the length of a loop. A step as small as a fit takes leaves the job's speed
// much as it was.
static bool is_small_step(const wf_shape *shape, const void *old, const void *values) {
    size_t size = wf_type_size(shape->type);
    for (size_t at = 0; at < wf_shape_bytes(*shape); at += size) {
        double from = 0, to = 0;
        wf_convert(WF_F64, &from, shape->type, (const char *)old + at, 1);
        wf_convert(WF_F64, &to, shape->type, (const char *)values + at, 1);
        if (!(fabs(to - from) <= fabs(from) / 2)) return false;
    }
    return true;
}

// Takes over `values`, whatever `status` is.
static wf_status keep_param(wf_job *job, int index, void *values, wf_status status, wf_error *err) {
    const wf_param *param = &job->module->params[index];
    const void *old = job->param_values[index];
    if (status) wf_error_prefix(err, "param '%s': ", param->name);
    if (status || (old && memcmp(old, values, wf_shape_bytes(param->shape)) == 0)) {
        free(values);
        return status;
    }
    if (!old || !is_small_step(&param->shape, old, values))
        wf_job_tell_runners(job, wf_runner_forget_paces);
    job->bindings.revision++;
    free(job->params[index]);
    job->param_values[index] = job->params[index] = values;
    return WF_OK;
}

static wf_status check_count(const wf_shape *shape, size_t count, wf_error *err) {
    int32_t width = wf_shape_width(shape);
    if (count == (size_t)width) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "it holds %d %s, but is given %zu", width,
                   width == 1 ? "value" : "values", count);
}

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    for (size_t n = strlen(text); n && strchr(" \t\r\n", text[n - 1]); n--) text[n - 1] = 0;
    return text;
}

static wf_status refuse_shape(const wf_shape *shape, wf_error *err) {
    return wf_fail(err, WF_EUSAGE, "it is declared %s, but its values are given in another shape",
                   shape->rank ? wf_spell_dimensions(shape).text : "as one value");
}

// Values may stand in brackets, as in [[1, 2], [3, 4]], which must then have the declared shape.
// One pair around them all says nothing of it. Turns the brackets into blanks.
static wf_status take_brackets(const wf_shape *shape, char *text, wf_error *err) {
    int deepest = 0, depth = 0;
    for (const char *c = text; *c == '[' || *c == ' '; c++) deepest += *c == '[';
    if (deepest > WF_MAX_RANK || (deepest > 1 && deepest < shape->rank))
        return refuse_shape(shape, err);
    int32_t commas[WF_MAX_RANK + 1] = {0}; // by depth, within the open brackets
    for (char *c = text; *c; c++) {
        if (*c == ',') {
            commas[depth]++;
        } else if (*c == '[' && depth < deepest) {
            commas[++depth] = 0;
            *c = ' ';
        } else if (*c == ']' && depth) {
            int k = shape->rank - 1 - (deepest - depth);
            if (deepest > 1 && commas[depth] + 1 != (k < 0 ? 1 : shape->extents[k]))
                return refuse_shape(shape, err);
            depth--;
            *c = ' ';
        } else if (depth != deepest && !isspace((unsigned char)*c)) {
            return refuse_shape(shape, err);
        }
    }
    return depth || (deepest && commas[0]) ? refuse_shape(shape, err) : WF_OK;
}

static wf_status parse_value(wf_type type, const char *text, void *values, size_t index,
                             wf_error *err) {
    wf_scalar value;
    WF_TRY(wf_parse_scalar(type, text, &value, err));
    wf_scalar_store(type, values, index, value);
    return WF_OK;
}

// As in "1.5", "2i" or "1.5 - 2*I"; or as Python writes it, "(1.5-2j)".
static wf_status parse_complex(wf_type type, char *text, void *values, size_t index,
                               wf_error *err) {
    char *end = text + strlen(text);
    if (*text == '(' && end[-1] == ')') {
        *--end = 0;
        text++;
    }
    if (end == text || !strchr("ijI", end[-1]))
        return parse_value(type, text, values, 2 * index, err);
    *--end = 0;
    text = trimmed(text);
    end = text + strlen(text);
    if (end > text + 1 && end[-1] == '*') end[-1] = 0;
    char *sign = text;
    for (char *c = text; *c; c++)
        if ((*c == '+' || *c == '-') && c > text && !strchr("eEpP", c[-1])) sign = c;
    bool negative = *sign == '-';
    char *digits = sign + (negative || *sign == '+');
    if (sign > text) *sign = 0;
    if (sign > text) WF_TRY(parse_value(type, trimmed(text), values, 2 * index, err));
    digits = trimmed(digits);
    WF_TRY(parse_value(type, *digits ? digits : "1", values, 2 * index + 1, err));
    if (negative && type == WF_F32) ((float *)values)[2 * index + 1] *= -1;
    if (negative && type == WF_F64) ((double *)values)[2 * index + 1] *= -1;
    return WF_OK;
}

static wf_status parse_values(wf_shape shape, char *text, void *values, wf_error *err) {
    size_t count = 1;
    for (const char *c = text; *c; c++) count += *c == ',';
    // Otherwise the parts are listed one by one, as a result records them.
    bool is_complex = shape.is_complex && count != (size_t)wf_shape_width(&shape);
    shape.rank -= is_complex;
    shape.is_complex = false;
    WF_TRY(check_count(&shape, count, err));
    WF_TRY(take_brackets(&shape, text, err));
    for (size_t i = 0; text; i++) {
        char *item = trimmed(strsep(&text, ","));
        WF_TRY(is_complex ? parse_complex(shape.type, item, values, i, err)
                          : parse_value(shape.type, item, values, i, err));
    }
    return WF_OK;
}

wf_status wf_job_set_param_text(wf_job *job, const char *name, const char *text, wf_error *err) {
    WF_IN_STANDARD_STATE;
    int index;
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_PARAM, name, &index, err));
    const wf_shape *shape = &job->module->params[index].shape;
    void *values = calloc(1, wf_shape_bytes(*shape));
    char *copy = strdup(text);
    wf_status status =
        values && copy ? parse_values(*shape, copy, values, err) : wf_out_of_memory(err);
    free(copy);
    return keep_param(job, index, values, status, err);
}

wf_status wf_convert_given(wf_type to, wf_type from, const void *values, size_t count, void **out,
                           wf_error *err) {
    if ((unsigned)from > WF_F64) return wf_fail(err, WF_EUSAGE, "the values' type is unknown");
    if (count && !values) return wf_fail(err, WF_EUSAGE, "the values are a null pointer");
    *out = calloc(count + 1, wf_type_size(to));
    if (!*out) return wf_out_of_memory(err);
    size_t fitting = count ? wf_convert(to, *out, from, values, count) : 0;
    if (fitting == count) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "the type %s cannot hold %s unchanged", wf_type_name(to),
                   wf_format_value(from, values, fitting).text);
}

wf_status wf_job_set_param(wf_job *job, const char *name, wf_type type, const void *values,
                           size_t count, wf_error *err) {
    WF_IN_STANDARD_STATE;
    int index;
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_PARAM, name, &index, err));
    const wf_shape *shape = &job->module->params[index].shape;
    void *converted = NULL;
    wf_status status = check_count(shape, count, err);
    if (!status) status = wf_convert_given(shape->type, type, values, count, &converted, err);
    return keep_param(job, index, converted, status, err);
}

void wf_job_keep_table(wf_job *job, int index, wf_table table) {
    const wf_shape *shape = &job->module->tables[index].shape;
    wf_table *old = &job->tables[index];
    if (old->present == table.present && old->rows == table.rows &&
        (!table.rows ||
         memcmp(old->values, table.values, (size_t)table.rows * wf_shape_bytes(*shape)) == 0)) {
        free((void *)table.values);
        return;
    }
    wf_job_tell_runners(job, wf_runner_forget_bindings);
    free((void *)old->values);
    if (table.present) wf_table_hash(shape, &table, table.hash);
    *old = table;
}

void wf_job_reset_tables(wf_job *job) {
    for (int i = 0; i < job->module->table_count; i++) wf_job_keep_table(job, i, (wf_table){0});
}

void wf_job_reset_params(wf_job *job) {
    for (int i = 0; i < job->module->param_count; i++) {
        free(job->params[i]);
        job->params[i] = NULL;
        job->param_values[i] = job->module->params[i].initial;
    }
    job->bindings.seed = 0;
    job->bindings.revision++;
    wf_job_tell_runners(job, wf_runner_forget_paces);
}

static wf_table copy_of(const void *values, size_t rows, size_t row_size) {
    void *copy = malloc(rows * row_size + 1);
    if (copy && rows) memcpy(copy, values, rows * row_size);
    return (wf_table){copy, (int32_t)rows, .present = true};
}

static wf_status sort_if_mask(const wf_table_decl *declared, wf_table *table, wf_error *err) {
    if (!declared->is_mask) return WF_OK;
    size_t rows = (size_t)table->rows;
    WF_TRY(wf_mask_sort((uint32_t *)table->values, &rows, err));
    table->rows = (int32_t)rows;
    return WF_OK;
}

static wf_table_request request_for(const wf_table_decl *declared) {
    return (wf_table_request){declared->name,        &declared->shape,  declared->grid_rank,
                              declared->axis_names,  declared->is_mask, declared->members,
                              declared->member_count};
}

// Gives copies to a table, and to the hidden ones behind a grid.
static wf_status keep_values(wf_job *job, int index, const wf_table_values *given, wf_error *err) {
    const wf_table_decl *declared = &job->module->tables[index];
    if (given->members) return wf_job_keep_members(job, index, given->members, given->rows, err);
    wf_table tables[WF_MAX_RANK + 2];
    int count = 0;
    tables[count++] = copy_of(given->values, given->rows, wf_shape_bytes(declared->shape));
    for (int k = 0; k < declared->grid_rank; k++)
        tables[count++] =
            copy_of(given->coordinates[k], given->coordinate_counts[k], sizeof(double));
    if (declared->grid_rank) tables[count++] = copy_of(&given->binned, given->binned, sizeof(bool));
    bool copied = true;
    for (int i = 0; i < count; i++) copied &= tables[i].values != NULL;
    wf_status status = copied ? sort_if_mask(declared, tables, err) : wf_out_of_memory(err);
    for (int i = 0; i < count; i++) {
        if (status)
            free((void *)tables[i].values);
        else
            wf_job_keep_table(job, index + i, tables[i]);
    }
    return status;
}

static wf_status find_table(const wf_job *job, const char *name, int *index, wf_error *err) {
    WF_TRY(wf_find_declared(job->module, WF_DECLARED_TABLE, name, index, err));
    if (!job->module->tables[*index].hidden) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "'%s' is part of a table, which is bound as a whole", name);
}

wf_status wf_job_set_table_file(wf_job *job, const char *name, const char *path, wf_error *err) {
    WF_IN_STANDARD_STATE;
    int index;
    WF_TRY(find_table(job, name, &index, err));
    wf_table_request request = request_for(&job->module->tables[index]);
    wf_arena arena = {0};
    wf_table_values values;
    wf_status status = wf_table_read(path, &request, &arena, &values, err);
    if (!status) status = wf_keep_string(&job->table_files[index], path, err);
    if (!status && (status = keep_values(job, index, &values, err)))
        wf_error_prefix(err, "table '%s': ", name);
    wf_arena_release(&arena);
    return status;
}

static wf_status check_rows(const wf_shape *shape, size_t count, wf_error *err) {
    size_t width = (size_t)wf_shape_width(shape);
    if (!shape->open) return check_count(shape, count, err);
    if (count % width)
        return wf_fail(err, WF_EUSAGE, "%zu values do not make rows of %zu", count, width);
    if (count > WF_MAX_CHUNK) return wf_fail(err, WF_EUSAGE, "it is given more than 2^30 values");
    return WF_OK;
}

wf_status wf_job_set_table(wf_job *job, const char *name, wf_type type, const void *values,
                           size_t count, wf_error *err) {
    WF_IN_STANDARD_STATE;
    int index;
    WF_TRY(find_table(job, name, &index, err));
    if (job->module->tables[index].grid_rank)
        return wf_fail(err, WF_EUSAGE, "table '%s' is a grid, so it needs coordinates too", name);
    if (!wf_is_one_table(job->module->tables[index].members,
                         job->module->tables[index].member_count))
        return wf_fail(err, WF_EUSAGE,
                       "table '%s' holds structs, so it needs a column for each member", name);
    const wf_shape *shape = &job->module->tables[index].shape;
    void *converted = NULL;
    wf_status status = check_rows(shape, count, err);
    if (!status) status = wf_convert_given(shape->type, type, values, count, &converted, err);
    wf_table table = {converted, (int32_t)(count / (size_t)wf_shape_width(shape)), .present = true};
    if (!status) status = sort_if_mask(&job->module->tables[index], &table, err);
    if (status) {
        free(converted);
        wf_error_prefix(err, "table '%s': ", name);
        return status;
    }
    wf_job_keep_table(job, index, table);
    return WF_OK;
}

static wf_status take_axes(const wf_table_decl *declared, const wf_grid_axis *axes, int rank,
                           size_t count, wf_table_values *grid, wf_error *err) {
    if (rank != declared->grid_rank || !rank)
        return wf_fail(err, WF_EUSAGE, "it is declared with %d axes, but is given %d",
                       declared->grid_rank, rank);
    double needed = wf_shape_width(&declared->shape);
    for (int k = 0; k < rank; k++) {
        const double *x = grid->coordinates[k] = axes[k].coordinates;
        size_t n = grid->coordinate_counts[k] = axes[k].count;
        if (!x || n <= grid->binned) return wf_fail(err, WF_EUSAGE, "axis %d is empty", k);
        for (size_t i = 0; i < n; i++)
            if ((i && !(x[i - 1] < x[i])) || (!grid->binned && !isfinite(x[i])))
                return wf_fail(err, WF_EUSAGE, "coordinate %zu of axis %d is %s", i, k,
                               isfinite(x[i]) ? "not above the one before" : "not finite");
        needed *= (double)(n - grid->binned);
    }
    if (needed == (double)count) return check_rows(&declared->shape, count, err);
    return wf_fail(err, WF_EUSAGE, "its axes need %.0f values, but it is given %zu", needed, count);
}

wf_status wf_job_set_grid(wf_job *job, const char *name, wf_grid_kind kind,
                          const wf_grid_axis *axes, int rank, wf_type type, const void *values,
                          size_t count, wf_error *err) {
    return wf_job_set_named_grid(job, name, kind, axes, NULL, rank, type, values, count, err);
}

wf_status wf_job_set_named_grid(wf_job *job, const char *name, wf_grid_kind kind,
                                const wf_grid_axis *axes, const char *const *axis_names, int rank,
                                wf_type type, const void *values, size_t count, wf_error *err) {
    WF_IN_STANDARD_STATE;
    int index;
    WF_TRY(find_table(job, name, &index, err));
    const wf_table_decl *declared = &job->module->tables[index];
    wf_table_values grid = {.rows = count / (size_t)wf_shape_width(&declared->shape),
                            .binned = kind == WF_GRID_OF_BINS};
    void *converted = NULL;
    wf_status status = take_axes(declared, axes, rank, count, &grid, err);
    if (!status)
        status = wf_convert_given(declared->shape.type, type, values, count, &converted, err);
    grid.values = converted;
    wf_axis_names given = {0};
    for (int k = 0; !status && axis_names && k < rank; k++) given.names[k] = axis_names[k];
    wf_table_request request = request_for(declared);
    wf_arena arena = {0};
    if (!status)
        status = wf_grid_match_axes(&request, &given, wf_shape_bytes(declared->shape), &arena,
                                    &grid, err);
    if (!status) status = keep_values(job, index, &grid, err);
    wf_arena_release(&arena);
    if (status) wf_error_prefix(err, "table '%s': ", name);
    free(converted);
    return status;
}

wf_status wf_job_check_bindings(const wf_job *job, wf_error *err) {
    const wf_module *module = job->module;
    for (int i = 0; i < module->param_count; i++) {
        const char *name = module->params[i].name;
        if (!job->bindings.params[i])
            return wf_fail(err, WF_EUSAGE, "param '%s' needs a value (--set %s=VALUE)", name, name);
    }
    for (int i = 0; i < module->table_count; i++) {
        const char *name = module->tables[i].name;
        if (!job->tables[i].present && !module->tables[i].optional)
            return wf_fail(err, WF_EUSAGE, "table '%s' needs values (--table %s=FILE)", name, name);
    }
    return wf_import_check_given(module, err);
}
