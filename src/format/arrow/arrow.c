// arrow.c: takes over Arrow's arrays, and sees their schema as columns.
#include "format/arrow/arrow.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/match.h"

// ---- Ownership

void wf_arrow_drop(wf_arrow_data *data) {
    if (!data || --data->users) return;
    for (size_t i = 0; i < data->batch_count; i++) data->batches[i].release(&data->batches[i]);
    if (data->schema.release) data->schema.release(&data->schema);
    free(data->batches);
    free(data->starts);
    free(data);
}

static wf_arrow_data *new_data(void) {
    wf_arrow_data *data = malloc(sizeof *data);
    if (!data) return NULL;
    *data = (wf_arrow_data){.starts = calloc(1, sizeof *data->starts), .users = 1};
    if (data->starts) return data;
    free(data);
    return NULL;
}

// Moves the array, unless it fails or the array is empty.
static wf_status add_batch(wf_arrow_data *data, struct ArrowArray *array, wf_error *err) {
    size_t count = data->batch_count;
    if (array->length < 0 || (uint64_t)array->length > INT64_MAX - data->starts[count])
        return wf_fail(err, WF_EDATA, "an Arrow array has the length %" PRId64, array->length);
    if (!array->length) return WF_OK;
    if ((count & (count - 1)) == 0) {
        struct ArrowArray *batches = realloc(data->batches, (2 * count + 1) * sizeof *batches);
        if (batches) data->batches = batches;
        uint64_t *starts = realloc(data->starts, (2 * count + 2) * sizeof *starts);
        if (starts) data->starts = starts;
        if (!batches || !starts) return wf_out_of_memory(err);
    }
    data->starts[count + 1] = data->starts[count] + (uint64_t)array->length;
    data->batches[data->batch_count++] = *array;
    array->release = NULL;
    return WF_OK;
}

static wf_status finish(wf_status status, wf_arrow_data *data, wf_arrow_data **out) {
    if (status)
        wf_arrow_drop(data);
    else
        *out = data;
    return status;
}

static wf_status already_released(wf_error *err) {
    return wf_fail(err, WF_EUSAGE, "the Arrow data are null, or have been released or used before");
}

wf_status wf_arrow_take_array(struct ArrowSchema *schema, struct ArrowArray *array,
                              wf_arrow_data **out, wf_error *err) {
    wf_arrow_data *data = new_data();
    bool alive = schema && schema->release && array && array->release;
    wf_status status = !alive ? already_released(err)
                       : data ? add_batch(data, array, err)
                              : wf_out_of_memory(err);
    if (!status) {
        data->schema = *schema;
        schema->release = NULL;
    }
    if (schema && schema->release) schema->release(schema);
    if (array && array->release) array->release(array);
    return finish(status, data, out);
}

static wf_status drain(struct ArrowArrayStream *stream, wf_arrow_data *data, wf_error *err) {
    struct ArrowSchema schema = {0};
    int code = stream->get_schema(stream, &schema);
    if (!code) data->schema = schema;
    while (!code) {
        struct ArrowArray array = {0};
        if ((code = stream->get_next(stream, &array))) break;
        if (!array.release) return data->schema.release ? WF_OK : already_released(err);
        wf_status status = add_batch(data, &array, err);
        if (array.release) array.release(&array);
        WF_TRY(status);
    }
    const char *reason = stream->get_last_error(stream);
    return wf_fail(err, WF_EIO, "the Arrow stream failed after %" PRIu64 " entries: %s",
                   data->starts[data->batch_count], reason ? reason : strerror(code));
}

wf_status wf_arrow_take_stream(struct ArrowArrayStream *stream, wf_arrow_data **out,
                               wf_error *err) {
    if (!stream || !stream->release) return already_released(err);
    wf_arrow_data *data = new_data();
    wf_status status = data ? drain(stream, data, err) : wf_out_of_memory(err);
    stream->release(stream);
    return finish(status, data, out);
}

// ---- The schema

typedef struct path {
    wf_stored_column column;
    wf_arrow_step steps[WF_ARROW_DEEPEST];
    int depth;
} path;

typedef struct flattening {
    wf_arena *arena;
    wf_stored_column *columns;
    path *paths;
    int column_count, path_count;
} flattening;

static const struct {
    char code;
    wf_type type;
    int size;
} numbers[] = {{'b', WF_BOOL, 0}, {'c', WF_I8, 1},  {'C', WF_U8, 1},  {'s', WF_I16, 2},
               {'S', WF_U16, 2},  {'i', WF_I32, 4}, {'I', WF_U32, 4}, {'l', WF_I64, 8},
               {'L', WF_U64, 8},  {'e', WF_F32, 2}, {'f', WF_F32, 4}, {'g', WF_F64, 8},
               {'n', WF_U8, 1}};

static void add_column(flattening *f, path *p, const char *refusal) {
    p->column.refusal = refusal;
    WF_PUSH(f->arena, f->columns, f->column_count, p->column);
    WF_PUSH(f->arena, f->paths, f->path_count, *p);
}

static void flatten(flattening *f, const struct ArrowSchema *schema, path p);

static void flatten_fields(flattening *f, const struct ArrowSchema *schema, path p) {
    const char *outer = p.column.name;
    for (int64_t i = 0; i < schema->n_children; i++) {
        const struct ArrowSchema *field = schema->children[i];
        const char *name = field && field->name ? field->name : "";
        p.column.name = name;
        if (outer) {
            char *joined = wf_arena_alloc(f->arena, strlen(outer) + strlen(name) + 2, 1);
            stpcpy(stpcpy(stpcpy(joined, outer), "."), name);
            p.column.name = joined;
            p.column.alias = name;
        }
        p.steps[p.depth - 1] = (wf_arrow_step){WF_ARROW_STRUCT, .child = i};
        flatten(f, field, p);
    }
}

// Fills in the step into a list. Returns NULL, or why there is none.
static const char *enter_list(const char *format, wf_shape *shape, wf_arrow_step *step) {
    shape->is_string = strcmp(format, "u") == 0 || strcmp(format, "U") == 0;
    if (shape->is_string || strcmp(format, "+l") == 0 || strcmp(format, "+L") == 0) {
        if (shape->rank) return "it holds lists or strings within fixed arrays";
        if (shape->nested == WF_MAX_RANK - 1) return "it is nested too deeply";
        *step = (wf_arrow_step){WF_ARROW_LIST, .size = strpbrk(format, "lu") ? 4 : 8,
                                .is_string = shape->is_string};
        shape->nested += shape->open;
        shape->open = true;
        return NULL;
    }
    if (strcmp(format, "vu") == 0) return "it holds string views; cast it to large_string first";
    if (strncmp(format, "+w:", 3) != 0) return "it does not hold plain numbers";
    *step = (wf_arrow_step){WF_ARROW_FIXED, .size = strtoll(format + 3, NULL, 10)};
    if (shape->rank == WF_MAX_RANK || step->size < 1 ||
        step->size > WF_MAX_CHUNK / wf_shape_width(shape))
        return "its arrays are empty or too large";
    shape->extents[shape->rank++] = (int32_t)step->size;
    return NULL;
}

static void flatten(flattening *f, const struct ArrowSchema *schema, path p) {
    const char *format = schema && schema->format ? schema->format : "";
    if (!p.column.shape.is_string) p.column.file_type = format;
    const char *refusal = !*format || (schema->n_children && !schema->children) ? "it is malformed"
                          : schema->dictionary ? "it is dictionary-encoded; decode it first"
                          : p.depth == WF_ARROW_DEEPEST ? "it is nested too deeply"
                                                        : NULL;
    if (refusal) {
        add_column(f, &p, refusal);
        return;
    }
    wf_arrow_step *step = &p.steps[p.depth++];
    for (size_t i = 0; i < WF_COUNT_OF(numbers); i++) {
        if (format[0] != numbers[i].code || format[1]) continue;
        *step =
            (wf_arrow_step){WF_ARROW_VALUES, .size = numbers[i].size, .are_null = *format == 'n'};
        p.column.shape.type = numbers[i].type;
        add_column(f, &p, NULL);
        return;
    }
    static const struct ArrowSchema characters = {.format = "c"};
    if (strcmp(format, "+s") == 0)
        flatten_fields(f, schema, p);
    else if ((refusal = enter_list(format, &p.column.shape, step)))
        add_column(f, &p, refusal);
    else if (step->is_string)
        flatten(f, &characters, p);
    else
        flatten(f, schema->n_children == 1 ? schema->children[0] : NULL, p);
}

wf_stored_column *wf_arrow_list(const struct ArrowSchema *schema, wf_arena *arena, int *count) {
    flattening f = {.arena = arena};
    flatten(&f, schema, (path){0});
    *count = f.column_count;
    return f.columns;
}

bool wf_arrow_has_fields(const wf_arrow_data *data) {
    return data->schema.format && strcmp(data->schema.format, "+s") == 0;
}

static wf_status find_column(flattening *f, wf_arrow_data *data, const wf_input *input,
                             wf_arrow_column **out, wf_error *err) {
    jmp_buf on_failure;
    if (setjmp(on_failure)) return wf_out_of_memory(err);
    f->arena->on_failure = &on_failure;
    flatten(f, &data->schema, (path){0});
    f->arena->on_failure = NULL;
    wf_catalog catalog = {
        .columns = f->columns, .column_count = f->column_count, .in_memory = true};
    int index;
    *out = NULL;
    WF_TRY(wf_match_input(&catalog, input, &index, err));
    if (index < 0) return WF_OK;
    const path *p = &f->paths[index];
    const char *name = p->column.name ? p->column.name : input->name;
    wf_arrow_column *column = malloc(sizeof *column + strlen(name) + 1);
    if (!column) return wf_out_of_memory(err);
    *column = (wf_arrow_column){data, *input, .stored = p->column.shape};
    column->input.columns = NULL; // they are the caller's
    memcpy(column->steps, p->steps, sizeof p->steps);
    strcpy(column->name, name);
    data->users++;
    *out = column;
    return WF_OK;
}

wf_status wf_arrow_column_new(wf_arrow_data *data, const wf_input *input, wf_arrow_column **out,
                              wf_error *err) {
    wf_arena arena = {0};
    wf_status status = find_column(&(flattening){.arena = &arena}, data, input, out, err);
    wf_arena_release(&arena);
    if (status) wf_error_prefix(err, "Arrow data: ");
    return status;
}

void wf_arrow_column_free(wf_arrow_column *column) {
    if (column) wf_arrow_drop(column->data);
    free(column);
}
