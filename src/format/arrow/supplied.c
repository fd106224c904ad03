// supplied.c: a format that the caller supplies, whose files turn into Arrow's batches.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/arrow/arrow.h"

enum { LEAST_READ = 1 << 16 }; // entries, since a call to the caller may cost much

// Both the contents' detail and a selection, which also has the rest.
typedef struct supplied {
    const wf_file_format *format;
    const wf_input_file *file;
    wf_file_layout layout;
    wf_input *inputs;   // by slot, each with the one name that it has here
    const char **names; // of those that are read
    size_t name_count;
} supplied;

wf_status wf_supplied_open(const wf_file_format *format, wf_input_file *file, wf_arena *arena,
                           wf_contents *out, wf_error *err) {
    supplied *s = WF_NEW(arena, supplied, 1);
    *s = (supplied){format, .file = file};
    *out =
        (wf_contents){WF_NEW(arena, wf_tree_name, 1), 1, .detail = s, .format_name = format->name};
    wf_error own = {""};
    wf_status status = format->open(format->context, file, file->size, &s->layout, &own);
    if (status) return wf_fail(err, status, "%s", own.message);
    file->close_handle = format->close;
    file->handle = s->layout.handle;
    const uint64_t *ends = s->layout.group_ends;
    bool sound = s->layout.schema;
    for (size_t i = 1; i < s->layout.groups; i++) sound &= ends[i] >= ends[i - 1];
    return sound ? WF_OK
                 : wf_fail(err, WF_EDATA,
                           "damaged: it has no schema, or its groups of entries are out of order");
}

static wf_status read_catalog(const wf_contents *contents, const char *tree, wf_arena *arena,
                              wf_catalog *out, wf_error *err) {
    (void)tree; // it is meant for the ROOT files of the same job
    const supplied *s = contents->detail;
    const wf_file_layout *layout = &s->layout;
    *out = (wf_catalog){.entries = layout->groups ? layout->group_ends[layout->groups - 1] : 0,
                        .detail = s,
                        .converts = true};
    wf_stored_column *columns = wf_arrow_list(layout->schema, arena, &out->column_count);
    for (int i = 0; contents->measures && s->format->measure && i < out->column_count; i++)
        s->format->measure(layout->handle, columns[i].name, &columns[i].bytes,
                           &columns[i].file_bytes);
    out->columns = columns;
    return wf_fingerprint_sample(s->file, arena, out->fingerprint, err);
}

static wf_status select_columns(const wf_catalog *catalog, const int *columns, int slots,
                                wf_arena *arena, const void **out, wf_error *err) {
    (void)err;
    supplied *s = wf_arena_copy(arena, catalog->detail, sizeof *s);
    s->inputs = wf_arena_copy(arena, catalog->inputs, (size_t)slots * sizeof *s->inputs);
    s->names = WF_NEW(arena, const char *, (size_t)slots);
    for (int slot = 0; slot < slots; slot++) {
        if (columns[slot] < 0) continue;
        const char *name = catalog->columns[columns[slot]].name;
        s->inputs[slot].columns = &s->names[s->name_count];
        s->inputs[slot].column_count = 1;
        s->names[s->name_count++] = name ? wf_arena_copy(arena, name, strlen(name)) : "";
    }
    *out = s;
    return WF_OK;
}

// The last end of a group up to the target, or else the first beyond it.
static uint64_t cut(const void *selection, uint64_t begin, uint64_t target) {
    const supplied *s = selection;
    if (!s->name_count) return target;
    const uint64_t *end = s->layout.group_ends, *last = end + s->layout.groups - 1;
    while (end < last && (*end <= begin || end[1] <= target || end[1] - begin <= LEAST_READ)) end++;
    return *end;
}

// The batch that all slots take their entries from.
typedef struct supplied_state {
    wf_arrow_data *data;
    void *buffers;
} supplied_state;

static void *new_state(int slots, const wf_extents *fetched) {
    supplied_state *state = calloc(1, sizeof *state);
    if (state && (state->buffers = wf_plain_new(slots, fetched))) return state;
    free(state);
    return NULL;
}

static void forget(void *opaque) {
    supplied_state *state = opaque;
    wf_arrow_drop(state->data);
    state->data = NULL;
}

static void free_state(void *state) {
    forget(state);
    wf_plain_free(((supplied_state *)state)->buffers);
    free(state);
}

static wf_status load(const supplied *s, supplied_state *state, uint64_t begin, uint64_t end,
                      wf_error *err) {
    forget(state);
    struct ArrowSchema schema = {0};
    struct ArrowArray array = {0};
    wf_error own = {""};
    wf_status status = s->format->read(s->layout.handle, begin, end, s->names, s->name_count,
                                       &schema, &array, &own);
    if (status)
        return wf_fail(err, status == WF_EFAULT ? WF_EDATA : status,
                       "entries %" PRIu64 " to %" PRIu64 ": %s", begin, end - 1, own.message);
    WF_TRY(wf_arrow_take_array(&schema, &array, &state->data, err));
    if (!state->data->batch_count || state->data->starts[1] != end - begin) {
        forget(state);
        return wf_fail(err, WF_EDATA, "damaged: it does not hold entries %" PRIu64 " to %" PRIu64,
                       begin, end - 1);
    }
    state->data->starts[0] = begin;
    state->data->starts[1] = end;
    return WF_OK;
}

static wf_status decode(const void *selection, void *opaque, int slot, uint64_t begin, uint64_t end,
                        wf_stored_values *out, wf_error *err) {
    const supplied *s = selection;
    supplied_state *state = opaque;
    if (!state->data || begin < state->data->starts[0] || end > state->data->starts[1])
        WF_TRY(load(s, state, begin, end, err));
    wf_arrow_column *column;
    WF_TRY(wf_arrow_column_new(state->data, &s->inputs[slot], &column, err));
    if (!column)
        return wf_fail(err, WF_EDATA, "column '%s' was listed, but not read",
                       *s->inputs[slot].columns);
    wf_status status = wf_arrow_format.decode(column, state->buffers, slot, begin, end, out, err);
    wf_arrow_column_free(column);
    return status;
}

const wf_format wf_supplied_format = {
    .catalog = read_catalog,
    .select = select_columns,
    .cut = cut,
    .new_state = new_state,
    .forget = forget,
    .free_state = free_state,
    .decode = decode,
};
