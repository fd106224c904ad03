// skim.c: gathers the chosen events' columns, a slice at a time, on the thread that ran them.
#include "sink/skim.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "format/rows_format.h"
#include "source/friend_chain.h"
#include "source/patterns.h"

enum { SLICE_BYTES = 32 << 20, READ_BYTES = 32 << 20, MOST_COPIED_BYTES = 1 << 29 };

typedef struct gatherer {
    struct gatherer *next; // among those that are idle
    wf_reader *reader;
    wf_rows rows;
} gatherer;

struct wf_skim {
    wf_arena arena;
    const wf_output *output; // NULL for a tree that is copied
    wf_output layout;        // the columns, and then the output's own fields
    int column_count;
    int *counted_like; // by column: an earlier or later one with its lengths, or -1
    wf_source *source;
    uint64_t read_events; // that are read at once
    pthread_mutex_t lock;
    gatherer *idle;
};

static bool has_field(const wf_output *output, const char *name) {
    for (int i = 1; output && i < output->field_count; i++)
        if (strcmp(output->fields[i].name, name) == 0) return true;
    return false;
}

// Each list is checked against the first of its counter, and so is a column that is that counter.
static void link_counters(wf_skim *skim, wf_field *fields) {
    for (int i = 0; i < skim->column_count; i++) {
        if (fields[i].counter && has_field(skim->output, fields[i].counter))
            fields[i].counter = NULL;
        skim->counted_like[i] = -1;
    }
    for (int i = 0; i < skim->column_count; i++) {
        if (!fields[i].counter || skim->counted_like[i] >= 0) continue;
        for (int k = 0; k < skim->column_count; k++) {
            const char *name = fields[k].shape.open ? fields[k].counter : fields[k].name;
            if (k != i && name && strcmp(name, fields[i].counter) == 0) skim->counted_like[k] = i;
        }
    }
}

static wf_status set_up(wf_skim *skim, const char *patterns, wf_source_request request,
                        wf_arena *arena, wf_error *err) {
    wf_matched_columns matched;
    WF_TRY(wf_match_patterns(&request, patterns, arena, &matched, err));
    int own = skim->output ? skim->output->field_count - 1 : 0, count = 0;
    wf_field *fields = WF_NEW(arena, wf_field, (size_t)(matched.count + own));
    skim->counted_like = WF_NEW(arena, int, (size_t)matched.count);
    if (!fields || !skim->counted_like) return wf_out_of_memory(err);
    size_t bytes = 1;
    for (int i = 0; i < matched.count; i++) {
        if (has_field(skim->output, matched.fields[i].name)) continue;
        matched.inputs[count] = matched.inputs[i];
        fields[count++] = matched.fields[i];
        bytes += wf_shape_bytes(matched.fields[i].shape) * (matched.fields[i].shape.open ? 4 : 1);
    }
    for (int i = 0; i < own; i++) fields[count + i] = skim->output->fields[1 + i];
    skim->layout.kind = WF_OUTPUT_ROWS;
    skim->layout.fields = fields;
    skim->layout.field_count = count + own;
    skim->column_count = request.input_count = count;
    skim->read_events = READ_BYTES / bytes + 1;
    link_counters(skim, fields);
    request.inputs = matched.inputs;
    return wf_source_open(&request, &skim->source, err);
}

wf_status wf_skim_open(const wf_output *output, wf_source_request request, wf_skim **out,
                       wf_error *err) {
    wf_skim *skim = calloc(1, sizeof *skim);
    if (!skim) return wf_out_of_memory(err);
    pthread_mutex_init(&skim->lock, NULL);
    skim->output = output;
    skim->layout.name = output->name;
    wf_status status = set_up(skim, output->keep, request, &skim->arena, err);
    if (status)
        wf_skim_close(skim);
    else
        *out = skim;
    return status;
}

static void release(gatherer *g) {
    wf_reader_close(g->reader);
    wf_rows_release(&g->rows);
}

void wf_skim_close(wf_skim *skim) {
    if (!skim) return;
    for (gatherer *g = skim->idle, *next; g; g = next) {
        next = g->next;
        release(g);
        free(g);
    }
    wf_source_close(skim->source);
    pthread_mutex_destroy(&skim->lock);
    wf_arena_release(&skim->arena);
    free(skim);
}

const wf_output *wf_skim_layout(const wf_skim *skim) { return &skim->layout; }
const wf_source *wf_skim_source(const wf_skim *skim) { return skim->source; }
int wf_skim_column_count(const wf_skim *skim) { return skim->column_count; }

// ---- Gathering

// Consecutive entries of a chunk.
typedef struct run {
    int32_t begin, end;
} run;

typedef struct choice {
    const run *runs;
    size_t run_count, rows;
} choice;

static wf_status extend(wf_row_array *array, size_t size, uint8_t **out, wf_error *err) {
    size_t before = array->added;
    WF_TRY(wf_row_array_add(array, before + size, err));
    *out = wf_row_array_next(array) + before;
    return WF_OK;
}

static wf_status gather_values(wf_row_array *array, const wf_column *column, size_t width,
                               const choice *c, wf_error *err) {
    const int32_t *offsets = column->offsets;
    size_t items = offsets ? 0 : c->rows;
    for (const run *r = c->runs; offsets && r < c->runs + c->run_count; r++)
        items += (size_t)(offsets[r->end] - offsets[r->begin]);
    uint8_t *to;
    WF_TRY(extend(array, items * width, &to, err));
    for (const run *r = c->runs; items && r < c->runs + c->run_count; r++) {
        size_t begin = (size_t)(offsets ? offsets[r->begin] : r->begin);
        size_t size = ((size_t)(offsets ? offsets[r->end] : r->end) - begin) * width;
        to = mempcpy(to, (const uint8_t *)column->values + begin * width, size);
    }
    return WF_OK;
}

static wf_status gather_ends(wf_row_array *array, int64_t items, const int32_t *offsets,
                             const choice *c, wf_error *err) {
    uint8_t *room;
    WF_TRY(extend(array, c->rows * sizeof items, &room, err));
    int64_t *to = (int64_t *)room;
    for (const run *r = c->runs; r < c->runs + c->run_count; r++)
        for (int32_t i = r->begin; i < r->end; i++) *to++ = items += offsets[i + 1] - offsets[i];
    return WF_OK;
}

static wf_status check_lengths(const wf_skim *skim, const wf_chunk *chunk, int index,
                               wf_error *err) {
    const wf_field *fields = skim->layout.fields;
    const wf_column *column = &chunk->columns[index];
    const int32_t *model = chunk->columns[skim->counted_like[index]].offsets,
                  *own = column->offsets;
    bool is_list = fields[index].shape.open;
    for (int32_t i = 0; (!is_list || own != model) && i < chunk->events; i++) {
        wf_scalar length =
            is_list ? (wf_scalar)(own[i + 1] - own[i])
                    : wf_scalar_load(fields[index].shape.type, column->values, (size_t)i);
        if (length != (wf_scalar)(model[i + 1] - model[i]))
            return wf_fail(err, WF_EDATA,
                           "'%s' and '%s' would share a counter, but differ in event %" PRIu64,
                           fields[index].name, fields[skim->counted_like[index]].name,
                           chunk->first_event + (uint64_t)i);
    }
    return WF_OK;
}

// Appends to the columns' arrays, and returns how many bytes they have.
static wf_status gather(const wf_skim *skim, const wf_chunk *chunk, const choice *c, wf_rows *rows,
                        size_t *bytes, wf_error *err) {
    wf_row_array *array = rows->arrays;
    for (int i = 0; i < skim->column_count; i++, array++) {
        const wf_shape *shape = &skim->layout.fields[i].shape;
        wf_column column = chunk->columns[i];
        size_t width = wf_shape_bytes(*shape);
        if (skim->counted_like[i] >= 0) WF_TRY(check_lengths(skim, chunk, i, err));
        if (shape->open) {
            WF_TRY(gather_ends(array, (int64_t)(array[1].added / width), column.offsets, c, err));
            array++;
        } else {
            column.offsets = NULL;
        }
        WF_TRY(gather_values(array, &column, width, c, err));
    }
    rows->count += c->rows;
    for (*bytes = 0; array > rows->arrays;) *bytes += (--array)->added;
    return WF_OK;
}

// Gives the slice the output's own fields, of its rows from `first` on.
static wf_status add_own_fields(const wf_skim *skim, const wf_rows *given, size_t first,
                                wf_rows *slice, wf_error *err) {
    const wf_row_array *from = given->arrays + 1;
    wf_row_array *to = slice->arrays + slice->array_count - (given->array_count - 1);
    for (int f = 1; f < skim->output->field_count; f++) {
        const wf_shape *shape = &skim->output->fields[f].shape;
        size_t begin = first, end = first + slice->count, width = wf_shape_bytes(*shape);
        uint8_t *room;
        if (shape->open) {
            const int64_t *ends = (const int64_t *)wf_row_array_next(from++);
            begin = first ? (size_t)ends[first - 1] : 0;
            end = (size_t)ends[end - 1];
            WF_TRY(extend(to++, slice->count * sizeof *ends, &room, err));
            for (size_t i = 0; i < slice->count; i++)
                ((int64_t *)room)[i] = ends[first + i] - (int64_t)begin;
        }
        WF_TRY(extend(to++, (end - begin) * width, &room, err));
        if (end > begin)
            memcpy(room, wf_row_array_next(from) + begin * width, (end - begin) * width);
        from++;
    }
    return WF_OK;
}

// Reads from the first of the events on, and gathers those of them that the chunk holds.
static wf_status gather_next(const wf_skim *skim, gatherer *g, const uint64_t *events, size_t count,
                             run *runs, size_t *bytes, wf_error *err) {
    uint64_t begin = events[0], end;
    uint64_t wanted = wf_smaller(events[count - 1] + 1 - begin, skim->read_events);
    WF_TRY(wf_source_cut(skim->source, begin, wanted, &end, err));
    choice c = {.runs = runs};
    for (; c.rows < count && events[c.rows] < end; c.rows++) {
        int32_t at = (int32_t)(events[c.rows] - begin);
        if (!c.run_count || runs[c.run_count - 1].end != at) runs[c.run_count++].begin = at;
        runs[c.run_count - 1].end = at + 1;
    }
    wf_chunk chunk;
    wf_status status = wf_reader_read(g->reader, begin, events[c.rows - 1] + 1, &chunk, err);
    WF_TRY(status == WF_EFAULT ? WF_EDATA : status);
    return gather(skim, &chunk, &c, &g->rows, bytes, err);
}

// Each slice is encoded behind its size.
static wf_status encode_slices(const wf_skim *skim, gatherer *g, const wf_rows_writer *writer,
                               const wf_rows *rows, run *runs, wf_text *out, wf_error *err) {
    const uint64_t *events = (const uint64_t *)wf_row_array_next(rows->arrays);
    for (size_t first = 0; first < rows->count; first += g->rows.count) {
        WF_TRY(wf_rows_start(&g->rows, &skim->layout, err));
        for (size_t bytes = 0, at = first; at < rows->count && bytes < SLICE_BYTES;
             at = first + g->rows.count)
            WF_TRY(gather_next(skim, g, events + at, rows->count - at, runs, &bytes, err));
        WF_TRY(add_own_fields(skim, rows, first, &g->rows, err));
        wf_text slice = {0};
        wf_status status = wf_rows_encode(writer, &g->rows, &slice, err);
        wf_text_append(out, &slice.size, sizeof slice.size);
        if (slice.size) wf_text_append(out, slice.data, slice.size);
        wf_text_append(out, "\0\0\0\0\0\0\0", -slice.size % sizeof slice.size);
        wf_text_release(&slice);
        WF_TRY(status);
    }
    return wf_text_status(out, err);
}

wf_status wf_skim_encode(wf_skim *skim, const wf_rows_writer *writer, const wf_rows *rows,
                         wf_text *out, wf_error *err) {
    if (!rows->count) return WF_OK;
    pthread_mutex_lock(&skim->lock);
    gatherer *g = skim->idle;
    if (g) skim->idle = g->next;
    pthread_mutex_unlock(&skim->lock);
    if (!g && !(g = calloc(1, sizeof *g))) return wf_out_of_memory(err);
    run *runs = malloc(rows->count * sizeof *runs);
    wf_status status = runs ? WF_OK : wf_out_of_memory(err);
    if (!status && !g->reader) status = wf_reader_open(skim->source, &g->reader, err);
    if (!status) status = encode_slices(skim, g, writer, rows, runs, out, err);
    free(runs);
    pthread_mutex_lock(&skim->lock);
    g->next = skim->idle;
    skim->idle = g;
    pthread_mutex_unlock(&skim->lock);
    return status;
}

wf_status wf_skim_write(wf_rows_writer *writer, const wf_text *encoded, wf_error *err) {
    for (size_t at = 0, size; at < encoded->size; at += size + -size % sizeof size) {
        memcpy(&size, encoded->data + at, sizeof size);
        at += sizeof size;
        WF_TRY(wf_rows_write(writer, &(wf_text){encoded->data + at, .size = size}, err));
    }
    return WF_OK;
}

// ---- Whole trees

static wf_status gather_parts(const wf_skim *skim, gatherer *g, const bool *wanted, wf_error *err) {
    WF_TRY(wf_reader_open(skim->source, &g->reader, err));
    WF_TRY(wf_rows_start(&g->rows, &skim->layout, err));
    for (int i = 0; i < wf_source_part_count(skim->source); i++) {
        const wf_source_part *part = wf_source_part_at(skim->source, i);
        uint64_t last = part->first_event + (wanted[i] ? part->entries : 0);
        for (uint64_t begin = part->first_event, end; begin < last; begin = end) {
            wf_chunk chunk;
            size_t bytes;
            WF_TRY(wf_source_cut(skim->source, begin, skim->read_events, &end, err));
            WF_TRY(wf_reader_read(g->reader, begin, end, &chunk, err));
            choice all = {&(run){0, chunk.events}, 1, (size_t)chunk.events};
            WF_TRY(gather(skim, &chunk, &all, &g->rows, &bytes, err));
            if (bytes > MOST_COPIED_BYTES)
                return wf_fail(err, WF_EUSAGE, "it has more than %d MiB; skim it by itself",
                               MOST_COPIED_BYTES >> 20);
        }
    }
    return WF_OK;
}

wf_status wf_skim_copy_tree(wf_source_request request, const bool *wanted, wf_arena *arena,
                            wf_side_tree *out, wf_error *err) {
    const char *slash = strrchr(request.tree, '/');
    wf_skim skim = {.layout.name = slash ? slash + 1 : request.tree};
    gatherer g = {0};
    request.friends = &(wf_friend_chains){.replace_recorded = true};
    wf_status status = set_up(&skim, "*", request, arena, err);
    if (!status) status = gather_parts(&skim, &g, wanted, err);
    if (!status) status = wf_batch_of_rows(&skim.layout, &g.rows, true, &out->batch, err);
    if (status) wf_error_prefix(err, "cannot copy the tree '%s': ", request.tree);
    out->layout = skim.layout;
    release(&g);
    wf_source_close(skim.source);
    return status;
}
