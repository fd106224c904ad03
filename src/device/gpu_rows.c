// gpu_rows.c: lays out a chunk's memory for rows, as emit/prelude/row_places.h describes it, and
// collects the columns.
//
// A column whose size is known before it is written goes straight into an array on the same device.
// Any other is copied to its array afterwards.
#include "device/gpu_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "emit/prelude/row_places.h"

_Static_assert((int)WF_PLACE_COLUMNS == (int)WF_PLACES_BEFORE_COLUMNS,
               "lowering leaves room for these");

enum {
    WORD = sizeof(uint64_t),
    ALIGNMENT = 256,
    GUESSED_ITEMS = 32, // in a row with lists, until a chunk has shown how many there are
    MOST_GUESSED_WORDS = 1 << 23
};

typedef struct spool {
    double words_per_event; // in the latest chunk; negative before the first
    size_t hash_at;
} spool;

struct wf_gpu_rows {
    const wf_module *module;
    const wf_program *program;
    wf_gpu *gpu;
    wf_gpu_stream stream;
    wf_gpu_kernel order; // loaded only if rows are spooled
    int32_t events;      // of the chunk in hand

    wf_buffer work, places, guide, columns; // on the device
    uint64_t *host_places, *sent_places;
    spool *spools;    // for each output
    wf_buffer mirror; // of a spool's guide and sizes
};

wf_status wf_gpu_rows_open(const wf_gpu_plan *plan, wf_gpu_stream stream, wf_gpu_rows **out,
                           wf_error *err) {
    wf_gpu_rows *r = *out = calloc(1, sizeof *r);
    if (!r) return wf_out_of_memory(err);
    r->module = plan->base.module;
    r->program = &plan->base.program;
    r->gpu = (wf_gpu *)plan->base.device;
    r->stream = stream;
    r->work.space = r->places.space = r->guide.space = r->columns.space = &r->gpu->base.space;
    size_t places = (size_t)r->program->row_places;
    r->host_places = calloc(2 * places, WORD);
    r->spools = calloc((size_t)r->module->output_count, sizeof *r->spools);
    if (!r->host_places || !r->spools) return wf_out_of_memory(err);
    r->sent_places = memset(r->host_places + places, 0xff, places * WORD);
    for (int o = 0; o < r->module->output_count; o++) r->spools[o].words_per_event = -1;
    WF_TRY(wf_buffer_reserve(&r->places, places * WORD, 0, err));
    const char *source = plan->base.program.row_order.data;
    if (!source) return WF_OK;
    r->order.block = wf_spool_tile(&r->gpu->base.info.target);
    r->order.shared_bytes = (WF_HASH_PIECES + (size_t)r->order.block) * sizeof(uint32_t);
    bool ready;
    return wf_gpu_obtain(r->gpu, source, "wf_order_rows", WF_COMPILE, &r->order, &ready, err);
}

void wf_gpu_rows_close(wf_gpu_rows *r) {
    if (!r) return;
    wf_buffer *buffers[] = {&r->work, &r->places, &r->guide, &r->columns, &r->mirror};
    for (size_t i = 0; i < WF_COUNT_OF(buffers); i++) wf_buffer_release(buffers[i]);
    r->gpu->driver->unload(r->gpu, &r->order);
    free(r->host_places);
    free(r->spools);
    free(r);
}

static uint64_t *places_of(const wf_gpu_rows *r, int output) {
    return r->host_places + r->program->rows[output].places_at;
}

// Returns where `size` more bytes start in a buffer that so far ends at *end.
static size_t take(size_t *end, size_t size) {
    size_t at = *end;
    *end += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return at;
}

static size_t tiles_of(const wf_gpu_rows *r, int tile) {
    return (size_t)(r->events - 1) / (size_t)tile + 1;
}

// A spool counts the rows, and the items of each list.
static size_t streams_of(const wf_output *output) {
    return 1 + (size_t)(wf_row_array_count(output) - output->field_count);
}

static size_t sizes_bytes(const wf_gpu_rows *r, const wf_output *output) {
    return tiles_of(r, wf_spool_tile(&r->gpu->base.info.target)) * streams_of(output) *
           sizeof(uint32_t);
}

// Returns how many bytes at the start of the work buffer must be zero: 0 for none at all.
static size_t place_marks(wf_gpu_rows *r) {
    const wf_schedule *schedule = &r->program->schedule;
    size_t end = ALIGNMENT;
    for (int o = 0; o < r->module->output_count; o++) {
        uint64_t *places = places_of(r, o);
        wf_row_route route = r->program->rows[o].route;
        if (route == WF_ROWS_COMPACTED)
            places[WF_PLACE_MARKS] =
                take(&end, tiles_of(r, schedule->block * schedule->unroll) * WORD);
        if (route != WF_ROWS_APPENDED) continue;
        places[WF_PLACE_MARKS] = take(&end, (size_t)r->events * sizeof(uint32_t));
        places[WF_PLACE_SIZES] = take(&end, sizes_bytes(r, &r->module->outputs[o]));
        r->spools[o].hash_at = take(&end, (size_t)WF_HASH_PIECES * WORD);
    }
    return end == ALIGNMENT ? 0 : end;
}

static size_t spool_room(const wf_gpu_rows *r, int o) {
    const wf_output *output = &r->module->outputs[o];
    double known = r->spools[o].words_per_event;
    double guess =
        (double)(1 + wf_row_head_words(output) + GUESSED_ITEMS * (size_t)wf_row_has_lists(output));
    return (size_t)(known < 0 ? fmin(guess * r->events, MOST_GUESSED_WORDS)
                              : fmin(1.25 * known * r->events + 4096, UINT32_MAX));
}

static bool is_here(const wf_gpu_rows *r, const wf_row_array *array) {
    return array->buffer.space == r->work.space;
}

static bool is_written_in_place(const wf_gpu_rows *r, int output, const wf_row_array *array) {
    return r->program->rows[output].route == WF_ROWS_STORED && is_here(r, array);
}

static uint64_t distance(const wf_buffer *from, const wf_row_array *to) {
    return (uintptr_t)wf_row_array_next(to) - (uintptr_t)from->bytes;
}

static wf_status place_columns(wf_gpu_rows *r, wf_rows *rows, size_t end, wf_error *err) {
    const wf_module *module = r->module;
    for (int o = 0; o < module->output_count; o++) {
        uint64_t *places = places_of(r, o);
        if (r->program->rows[o].route == WF_ROWS_APPENDED) {
            places[WF_SPOOL_ROOM] = spool_room(r, o);
            places[WF_PLACE_SPOOL] = take(&end, places[WF_SPOOL_ROOM] * WORD);
            continue;
        }
        for (int f = 0; f < module->outputs[o].field_count; f++) {
            size_t size = (size_t)r->events * wf_shape_bytes(module->outputs[o].fields[f].shape);
            if (is_written_in_place(r, o, &rows[o].arrays[f])) {
                WF_TRY(wf_row_array_add(&rows[o].arrays[f], size, err));
            } else {
                places[WF_PLACE_COLUMNS + f] = take(&end, size);
            }
        }
    }
    WF_TRY(wf_buffer_reserve(&r->work, end, 0, err));
    for (int o = 0; o < module->output_count; o++)
        for (int f = 0; f < module->outputs[o].field_count; f++)
            if (is_written_in_place(r, o, &rows[o].arrays[f]))
                places_of(r, o)[WF_PLACE_COLUMNS + f] = distance(&r->work, &rows[o].arrays[f]);
    return WF_OK;
}

wf_status wf_gpu_rows_prepare(wf_gpu_rows *r, int32_t events, wf_rows *rows, wf_gpu_argument out[2],
                              wf_error *err) {
    const wf_gpu_driver *driver = r->gpu->driver;
    r->events = events;
    size_t zeroed = place_marks(r), size = (size_t)r->program->row_places * WORD;
    WF_TRY(place_columns(r, rows, zeroed, err));
    out[0] = wf_gpu_buffer_argument(r->work.bytes);
    out[1] = wf_gpu_buffer_argument(r->places.bytes);
    if (zeroed) WF_TRY(driver->zero(r->gpu, r->stream, r->work.bytes, 0, zeroed, err));
    if (memcmp(r->sent_places, r->host_places, size) == 0) return WF_OK;
    memcpy(r->sent_places, r->host_places, size);
    return driver->upload(r->gpu, r->stream, r->places.bytes, 0, size, r->sent_places, err);
}

bool wf_gpu_rows_fitted(wf_gpu_rows *r, const uint64_t *totals) {
    bool fitted = true;
    for (int o = 0; o < r->module->output_count; o++) {
        if (r->program->rows[o].route != WF_ROWS_APPENDED) continue;
        uint64_t words = totals[r->program->layout.row_counters[o]];
        r->spools[o].words_per_event = (double)words / r->events;
        fitted &= words <= places_of(r, o)[WF_SPOOL_ROOM];
    }
    return fitted;
}

static unsigned __int128 join_pieces(const uint64_t *pieces) {
    unsigned __int128 hash = 0;
    for (int i = 0; i < WF_HASH_PIECES; i++) hash += (unsigned __int128)pieces[i] << 16 * i;
    return hash;
}

// Starts to copy what has been added to an array from where it was written.
static wf_status deliver(wf_gpu_rows *r, const wf_buffer *from, size_t at, wf_row_array *array,
                         wf_error *err) {
    const wf_gpu_driver *driver = r->gpu->driver;
    if (!array->added) return WF_OK;
    return (is_here(r, array) ? driver->copy : driver->download)(
        r->gpu, r->stream, from->bytes, at, array->added, wf_row_array_next(array), err);
}

static wf_status collect_columns(wf_gpu_rows *r, int o, const uint64_t *counter, wf_rows *rows,
                                 bool *copying, wf_error *err) {
    const wf_output *output = &r->module->outputs[o];
    rows->count = r->program->rows[o].route == WF_ROWS_STORED ? (size_t)r->events : counter[0];
    rows->hash = join_pieces(counter + 1);
    for (int f = 0; f < output->field_count; f++) {
        wf_row_array *array = &rows->arrays[f];
        array->added = rows->count * wf_shape_bytes(output->fields[f].shape);
        if (rows->unwanted || is_written_in_place(r, o, array)) continue;
        *copying = true;
        WF_TRY(wf_row_array_add(array, array->added, err));
        WF_TRY(deliver(r, &r->work, places_of(r, o)[WF_PLACE_COLUMNS + f], array, err));
    }
    return WF_OK;
}

// ---- Spools

// Turns each tile's sizes into the sums of those before it, and leaves the totals behind them.
static wf_status sum_sizes(wf_gpu_rows *r, const wf_output *output, size_t at, uint32_t *sizes,
                           wf_error *err) {
    const wf_gpu_driver *driver = r->gpu->driver;
    size_t streams = streams_of(output), bytes = sizes_bytes(r, output);
    memset(sizes, 0, streams * sizeof *sizes);
    WF_TRY(driver->download(r->gpu, r->stream, r->work.bytes, at, bytes, sizes + streams, err));
    WF_TRY(driver->finish(r->gpu, r->stream, err));
    for (size_t i = 0; i < bytes / sizeof *sizes; i++) sizes[i + streams] += sizes[i];
    return driver->upload(r->gpu, r->stream, r->work.bytes, at, bytes, sizes, err);
}

// Describes the fields, and makes room in the arrays. `totals` has one number for each stream.
static wf_status describe_fields(const wf_output *output, const uint32_t *totals, wf_rows *rows,
                                 wf_spool_guide *guide, wf_error *err) {
    wf_spool_field *fixed = (wf_spool_field *)(guide + 1), *list = fixed + guide->fixed_count;
    wf_row_array *array = rows->arrays;
    rows->count = *totals;
    for (size_t f = 0, word = 2; f < (size_t)output->field_count; f++) {
        const wf_shape *shape = &output->fields[f].shape;
        size_t width = (size_t)wf_shape_width(shape), item = wf_shape_bytes(*shape);
        if (shape->open) WF_TRY(wf_row_array_add(array++, rows->count * sizeof(int64_t), err));
        WF_TRY(wf_row_array_add(array, (shape->open ? *++totals : rows->count) * item, err));
        *(shape->open ? list++ : fixed++) =
            (wf_spool_field){word, width, item / width, wf_type_is_float(shape->type),
                             .first_item = array++->size / item};
        word += shape->open ? 1 : width;
    }
    return WF_OK;
}

// An output's arrays are all in one space. Those of the host lie in `columns`, one after another.
static wf_status place_fields(wf_gpu_rows *r, const wf_output *output, const wf_rows *rows,
                              wf_spool_guide *guide, wf_error *err) {
    bool here = is_here(r, rows->arrays);
    size_t end = 0;
    for (int i = 0; !here && i < rows->array_count; i++) take(&end, rows->arrays[i].added);
    WF_TRY(wf_buffer_reserve(&r->columns, end, 0, err));
    wf_spool_field *fixed = (wf_spool_field *)(guide + 1), *list = fixed + guide->fixed_count;
    const wf_row_array *array = rows->arrays;
    end = 0;
    for (int f = 0; f < output->field_count; f++) {
        bool open = output->fields[f].shape.open;
        wf_spool_field *field = open ? list++ : fixed++;
        for (int ends = open; ends >= 0; ends--, array++)
            *(ends ? &field->ends : &field->values) =
                here ? distance(&r->columns, array) : take(&end, array->added);
    }
    return WF_OK;
}

static wf_status launch_order(wf_gpu_rows *r, const wf_spool_guide *guide, size_t size,
                              wf_error *err) {
    const wf_gpu_driver *driver = r->gpu->driver;
    WF_TRY(wf_buffer_reserve(&r->guide, size, 0, err));
    WF_TRY(driver->upload(r->gpu, r->stream, r->guide.bytes, 0, size, guide, err));
    wf_gpu_argument arguments[] = {
        wf_gpu_buffer_argument(r->work.bytes), wf_gpu_buffer_argument(r->columns.bytes),
        wf_gpu_buffer_argument(r->guide.bytes), wf_gpu_narrow_argument(r->events)};
    const wf_gpu_kernel *kernel = &r->order;
    return driver->launch(r->gpu, r->stream, kernel, (int)tiles_of(r, kernel->block), arguments,
                          WF_COUNT_OF(arguments), err);
}

static wf_status collect_spool(wf_gpu_rows *r, int o, wf_rows *rows, wf_error *err) {
    const wf_gpu_driver *driver = r->gpu->driver;
    const wf_output *output = &r->module->outputs[o];
    const uint64_t *places = places_of(r, o);
    size_t lists = streams_of(output) - 1, fields = (size_t)output->field_count, end = 0;
    size_t guide_bytes = sizeof(wf_spool_guide) + fields * sizeof(wf_spool_field);
    take(&end, guide_bytes);
    size_t hash_at = take(&end, (size_t)WF_HASH_PIECES * WORD), bytes = sizes_bytes(r, output);
    WF_TRY(wf_buffer_reserve(&r->mirror, end + bytes + (1 + lists) * sizeof(uint32_t), 0, err));
    wf_spool_guide *guide = (wf_spool_guide *)r->mirror.bytes;
    uint64_t *pieces = (uint64_t *)(r->mirror.bytes + hash_at);
    uint32_t *sizes = (uint32_t *)(r->mirror.bytes + end);
    *guide =
        (wf_spool_guide){places[WF_PLACE_MARKS],   places[WF_PLACE_SIZES], places[WF_PLACE_SPOOL],
                         r->spools[o].hash_at,     fields - lists,         lists,
                         wf_row_head_words(output)};
    WF_TRY(sum_sizes(r, output, guide->sizes, sizes, err));
    WF_TRY(describe_fields(output, sizes + bytes / sizeof *sizes, rows, guide, err));
    WF_TRY(place_fields(r, output, rows, guide, err));
    WF_TRY(launch_order(r, guide, guide_bytes, err));
    end = 0;
    for (int i = 0; i < rows->array_count && !rows->unwanted && !is_here(r, rows->arrays); i++)
        WF_TRY(deliver(r, &r->columns, take(&end, rows->arrays[i].added), &rows->arrays[i], err));
    WF_TRY(driver->download(r->gpu, r->stream, r->work.bytes, guide->hash,
                            (size_t)WF_HASH_PIECES * WORD, pieces, err));
    WF_TRY(driver->finish(r->gpu, r->stream, err));
    rows->hash = join_pieces(pieces);
    return WF_OK;
}

wf_status wf_gpu_rows_collect(wf_gpu_rows *r, const uint64_t *totals, wf_rows *rows,
                              wf_error *err) {
    bool copying = false;
    wf_status status = WF_OK;
    for (int o = 0; o < r->module->output_count && !status; o++) {
        wf_row_route route = r->program->rows[o].route;
        const uint64_t *counter = totals + r->program->layout.row_counters[o];
        if (wf_is_direct(route)) status = collect_columns(r, o, counter, &rows[o], &copying, err);
        if (route == WF_ROWS_APPENDED && *counter) status = collect_spool(r, o, &rows[o], err);
    }
    if (!copying && !status) return WF_OK;
    // Even after a failure, no copy may outlive the arrays.
    wf_status finished = r->gpu->driver->finish(r->gpu, r->stream, status ? NULL : err);
    return status ? status : finished;
}
