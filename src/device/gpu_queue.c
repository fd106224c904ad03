// gpu_queue.c: feeds chunks to a GPU, and brings its totals and rows back.
//
// Kernels run one after another on one stream, and all add to one array of totals. Chunks take
// turns at two slots of device memory, so that the next one's columns arrive while this one runs.
#include <stdlib.h>

#include "base/pages.h"
#include "device/gpu_digits.h"
#include "device/gpu_rows.h"
#include "device/gpu_sparse.h"
#include "device/staging.h"
#include "emit/arguments.h"
#include "fold/sparse.h"

enum {
    SLOTS = 2,
    EVENTS_ARGUMENT = 1,
    TOTALS_ARGUMENT = 3,
    WORD = sizeof(uint64_t),
    SMALL_TOTALS = 256 << 10, // to copy this many bytes is quicker than to ask twice
    MOST_PINNED_TOTALS = 64 << 20,
    TAKER_BLOCK = 256,
    MIRROR_AT = 256,           // in the inbox; a write that splits the host's cache lines is slow
    ARRAY_ALIGNMENT = 128,     // in a bundle
    GENEROUS_BYTES = 16 << 20, // a smaller buffer at least doubles when it grows
};

typedef struct growing_buffer {
    wf_gpu_buffer buffer;
    size_t size;
} growing_buffer;

// A column's values, its offsets or its presence.
typedef struct column_part {
    enum { ON_HOST, ON_DEVICE, NUMBER } kind;
    const void *address;
    size_t size; // in bytes, if it is on the host; or the number
} column_part;

typedef struct chunk_slot {
    growing_buffer *columns; // for each part of a column; a bundle takes only the first
    wf_gpu_fence done;       // behind its kernel, and a copy of the fault word
    bool fenced;             // `done` has been placed, and not yet waited for
} chunk_slot;

typedef struct wf_gpu_pipeline {
    wf_queue *queue;
    wf_gpu *gpu;
    const wf_gpu_driver *driver;
    const wf_module *module;
    const wf_layout *layout;

    wf_gpu_stream stream;
    wf_staging staging;
    wf_gpu_buffer data, totals;
    growing_buffer records; // what each block leaves for another to add up
    wf_gpu_argument *arguments;
    int argument_count;
    column_part *parts; // of the latest chunk
    int part_count;
    uint64_t *bundle_head; // NULL unless the columns are bundled

    chunk_slot slots[SLOTS];
    int turn;     // the slot of the latest chunk
    bool running; // that chunk may not have ended

    wf_gpu_pinned inbox; // a fault word for each slot, and then the mirror if the totals are small
    uint64_t *mirror;    // the host's copy of the totals
    wf_gpu_fence mirrored;
    wf_gpu_digits *digits; // of sums with many cells, which do not go to the mirror

    // A chunk whose rows did not fit runs again, and its first totals are thrown away. So a kernel
    // with rows has the device's totals moved here after every chunk.
    wf_tally *settled;
    wf_gpu_rows *rows;

    wf_gpu_sparse *sparse;
    wf_gpu_buffer waste; // totals for the launches that must not count
} pipeline;

// Whether the totals are copied whole. Their head always is, but most of a sum's planes are empty.
static bool has_small_totals(const pipeline *p) {
    return (p->layout->words - p->layout->head_words) * WORD <= SMALL_TOTALS &&
           p->layout->words * WORD <= MOST_PINNED_TOTALS;
}

static uint64_t *fault_word(const pipeline *p, int slot) {
    return (uint64_t *)p->inbox.bytes + slot;
}

static void note_fault(pipeline *p, uint64_t word) {
    if (word) wf_queue_note_fault(p->queue, ~word);
}

// Nothing may be using the buffer, and what it holds is lost if it grows.
static wf_status reserve(pipeline *p, growing_buffer *held, size_t size, wf_error *err) {
    if (held->buffer && held->size >= size) return WF_OK;
    // The next chunk may be a little longer, and to free a buffer stalls the whole device.
    size += size / 8 + 256;
    if (size < 2 * held->size && size < GENEROUS_BYTES) size = 2 * held->size;
    p->driver->release(p->gpu, held->buffer);
    *held = (growing_buffer){0};
    WF_TRY(p->driver->allocate(p->gpu, size, &held->buffer, err));
    held->size = size;
    return WF_OK;
}

// ---- Totals

static void mark_idle(pipeline *p) {
    p->running = false;
    for (int i = 0; i < SLOTS; i++) p->slots[i].fenced = false;
}

// Copies some words to the mirror, and clears them on the device.
static wf_status take_words(pipeline *p, size_t at, size_t words, wf_error *err) {
    WF_TRY(p->driver->download(p->gpu, p->stream, p->totals, at * WORD, words * WORD,
                               p->mirror + at, err));
    WF_TRY(p->driver->place(p->gpu, p->stream, &p->mirrored, err)); // no one waits for the clearing
    return p->driver->zero(p->gpu, p->stream, p->totals, at * WORD, words * WORD, err);
}

// The same for all words, by a kernel. That follows another sooner than a copy does.
static wf_status launch_taker(pipeline *p, void *taker, wf_error *err) {
    wf_gpu_kernel kernel = {.function = taker, .block = TAKER_BLOCK};
    wf_gpu_argument arguments[] = {wf_gpu_buffer_argument(p->totals),
                                   wf_gpu_buffer_argument(p->mirror),
                                   wf_gpu_narrow_argument((int32_t)p->layout->words)};
    int blocks = (int)((p->layout->words - 1) / TAKER_BLOCK + 1);
    WF_TRY(p->driver->launch(p->gpu, p->stream, &kernel, blocks, arguments, WF_COUNT_OF(arguments),
                             err));
    return p->driver->place(p->gpu, p->stream, &p->mirrored, err);
}

// Waits for every kernel, moves all totals that are in use to the mirror, and notes any fault.
static wf_status take_totals(pipeline *p, wf_error *err) {
    bool small = has_small_totals(p);
    void *taker = small ? ((const wf_gpu_plan *)p->queue->plan)->kernel.taker : NULL;
    WF_TRY(taker ? launch_taker(p, taker, err)
                 : take_words(p, 0, small ? p->layout->words : p->layout->head_words, err));
    WF_TRY(wf_gpu_await(p->gpu, &p->mirrored, err));
    mark_idle(p);
    note_fault(p, p->mirror[WF_FAULT_WORD]);
    if (small) return WF_OK;
    if (p->digits) WF_TRY(wf_gpu_digits_take(p->digits, p->totals, p->mirror, err));
    for (wf_span span = {0}; wf_layout_next_span(p->layout, p->mirror, &span);) {
        wf_pages_expect_dense(p->mirror + span.at, span.words * WORD);
        WF_TRY(take_words(p, span.at, span.words, err));
    }
    return wf_gpu_await(p->gpu, &p->mirrored, err);
}

static wf_status add_taken(pipeline *p, wf_tally *into, wf_error *err) {
    return wf_tally_add_carried(into, p->layout, p->mirror, wf_gpu_digits_taken(p->digits), err);
}

static wf_status copy_fault_word(pipeline *p, wf_error *err) {
    return p->driver->download(p->gpu, p->stream, p->totals, WF_FAULT_WORD * WORD, WORD,
                               fault_word(p, p->turn), err);
}

static wf_status wait_for_all(pipeline *p, wf_error *err) {
    if (!p->running) return WF_OK;
    WF_TRY(copy_fault_word(p, err));
    WF_TRY(p->driver->finish(p->gpu, p->stream, err));
    mark_idle(p);
    note_fault(p, *fault_word(p, p->turn));
    return WF_OK;
}

static wf_status drain(pipeline *p, wf_tally *into, wf_error *err) {
    if (!p->settled) {
        WF_TRY(take_totals(p, err));
        return p->queue->faulted ? WF_OK : add_taken(p, into, err);
    }
    wf_tally *full = p->settled, *empty;
    WF_TRY(wf_tally_new(p->module->outputs, p->module->output_count, &empty, err));
    p->settled = empty;
    wf_status status = wf_tally_add(into, full, err);
    wf_tally_free(full);
    return status;
}

// ---- Chunks

static wf_status fence_latest(pipeline *p, wf_error *err) {
    WF_TRY(copy_fault_word(p, err));
    WF_TRY(p->driver->place(p->gpu, p->stream, &p->slots[p->turn].done, err));
    p->slots[p->turn].fenced = true;
    return WF_OK;
}

static wf_status await_slot(pipeline *p, int index, wf_error *err) {
    chunk_slot *slot = &p->slots[index];
    if (!slot->fenced) return WF_OK;
    WF_TRY(wf_gpu_await(p->gpu, &slot->done, err));
    slot->fenced = false;
    note_fault(p, *fault_word(p, index));
    return WF_OK;
}

// Moves on to the next slot, when its kernel has ended. The latest chunk gets its fence only now,
// so that a lone chunk and its drain pay for none.
static wf_status take_turn(pipeline *p, wf_error *err) {
    if (!p->running) return WF_OK;
    WF_TRY(fence_latest(p, err));
    p->turn = (p->turn + 1) % SLOTS;
    return await_slot(p, p->turn, err);
}

static wf_status catch_up(pipeline *p, int unfinished, wf_error *err) {
    if (!p->running) return WF_OK;
    WF_TRY(await_slot(p, (p->turn + 1) % SLOTS, err));
    // After a fault, the latest chunk may hold an earlier one.
    if (unfinished && !p->queue->faulted) return WF_OK;
    WF_TRY(fence_latest(p, err));
    WF_TRY(await_slot(p, p->turn, err));
    mark_idle(p);
    return WF_OK;
}

static void pass(pipeline *p, wf_gpu_argument argument) {
    p->arguments[p->argument_count++] = argument;
}

// Each of these sets the part for a column's values, and the next for a list's offsets.
static void find_on_host(const wf_shape *shape, const wf_column *column, int32_t events,
                         column_part *parts) {
    size_t item = wf_shape_bytes(*shape), first = 0, items = (size_t)events;
    if (shape->open) {
        first = (size_t)column->offsets[0];
        items = (size_t)column->offsets[events] - first;
        parts[1] = (column_part){ON_HOST, column->offsets, ((size_t)events + 1) * sizeof(int32_t)};
    }
    const char *values = items ? (const char *)column->values + first * item : NULL;
    parts[0] = (column_part){ON_HOST, values, items * item};
}

static wf_status find_on_device(pipeline *p, const wf_shape *shape, const wf_column *column,
                                column_part *parts, wf_error *err) {
    int32_t first = 0; // the kernel expects its values to start at item offsets[0]
    if (shape->open && !column->from_zero) {
        WF_TRY(p->driver->download(p->gpu, p->stream, (wf_gpu_buffer)column->offsets, 0,
                                   sizeof first, &first, err));
        WF_TRY(p->driver->finish(p->gpu, p->stream, err));
    }
    uintptr_t values = (uintptr_t)column->values + (size_t)first * wf_shape_bytes(*shape);
    parts[0] = (column_part){ON_DEVICE, (const void *)values, 0};
    if (shape->open) parts[1] = (column_part){ON_DEVICE, column->offsets, 0};
    return WF_OK;
}

static wf_status find_parts(pipeline *p, const wf_chunk *chunk, wf_error *err) {
    column_part *next = p->parts;
    for (int i = 0; i < p->module->input_count; i++) {
        const wf_input *input = &p->module->inputs[i];
        const wf_column *column = &chunk->columns[i];
        if (column->space) {
            WF_TRY(find_on_device(p, &input->shape, column, next, err));
        } else {
            find_on_host(&input->shape, column, chunk->events, next);
        }
        next += 1 + input->shape.open;
        if (input->optional) *next++ = (column_part){NUMBER, NULL, column->present};
    }
    return WF_OK;
}

static wf_status pass_parts(pipeline *p, growing_buffer *held, wf_error *err) {
    for (const column_part *part = p->parts; part < p->parts + p->part_count; part++, held++) {
        if (part->kind == ON_HOST) {
            WF_TRY(reserve(p, held, part->size, err));
            WF_TRY(wf_staging_send(&p->staging, part->address, part->size, held->buffer, 0, err));
        }
        pass(p, part->kind == NUMBER    ? wf_gpu_narrow_argument((int32_t)part->size)
                : part->kind == ON_HOST ? wf_gpu_buffer_argument(held->buffer)
                                        : wf_gpu_buffer_argument((wf_gpu_buffer)part->address));
    }
    return WF_OK;
}

static wf_status pass_bundle(pipeline *p, growing_buffer *bundle, wf_error *err) {
    size_t head_bytes = (size_t)p->part_count * WORD, size = head_bytes;
    for (int i = 0; i < p->part_count; i++) {
        if (p->parts[i].kind != ON_HOST) continue;
        p->bundle_head[i] = (size + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT;
        size = p->bundle_head[i] + p->parts[i].size;
    }
    WF_TRY(reserve(p, bundle, size, err));
    for (int i = 0; i < p->part_count; i++) {
        const column_part *part = &p->parts[i];
        uint64_t *word = &p->bundle_head[i];
        if (part->kind == NUMBER) *word = part->size;
        if (part->kind == ON_DEVICE) *word = (uintptr_t)part->address - (uintptr_t)bundle->buffer;
        if (part->kind == ON_HOST)
            WF_TRY(wf_staging_send(&p->staging, part->address, part->size, bundle->buffer, *word,
                                   err));
    }
    pass(p, wf_gpu_buffer_argument(bundle->buffer));
    return wf_staging_send(&p->staging, p->bundle_head, head_bytes, bundle->buffer, 0, err);
}

// Sets every argument but those for rows, in the order that emit.h gives.
static wf_status pass_chunk(pipeline *p, const wf_chunk *chunk, wf_error *err) {
    p->argument_count = 0;
    pass(p, wf_gpu_wide_argument(chunk->first_event));
    pass(p, wf_gpu_narrow_argument(chunk->events));
    pass(p, wf_gpu_buffer_argument(p->data));
    pass(p, wf_gpu_buffer_argument(p->totals));
    pass(p, wf_gpu_wide_argument(p->queue->stream_shift));
    WF_TRY(find_parts(p, chunk, err));
    WF_TRY((p->bundle_head ? pass_bundle : pass_parts)(p, p->slots[p->turn].columns, err));
    if (p->module->is_direct) pass(p, wf_gpu_buffer_argument(p->queue->bindings->memory));
    p->queue->copying = p->staging.seconds;
    return wf_staging_precede(&p->staging, p->stream, err);
}

static int blocks_for(const pipeline *p, int32_t events) {
    const wf_program *program = &p->queue->plan->program;
    const wf_schedule *schedule = &program->schedule;
    int64_t needed = (events - 1) / ((int64_t)wf_events_at_once(schedule) * schedule->unroll) + 1;
    int64_t wanted = schedule->events
                         ? (events - 1) / ((int64_t)schedule->block * schedule->events) + 1
                         : (int64_t)p->gpu->base.info.compute_units * schedule->blocks;
    // Light events come in batches. Blocks that would not spare a round of those only cost set-up.
    if (schedule->unroll > 1 && !schedule->events)
        wanted = (needed - 1) / ((needed - 1) / wanted + 1) + 1;
    int64_t least = (events - 1) / program->block_events + 1;
    if (wanted < least) wanted = least;
    return (int)(needed < wanted ? needed : wanted);
}

static wf_status pass_records(pipeline *p, int blocks, wf_error *err) {
    size_t size = (1 + (size_t)blocks * p->queue->plan->program.record_words) * WORD;
    if (p->records.size < size) {
        WF_TRY(p->driver->finish(p->gpu, p->stream, err));
        WF_TRY(reserve(p, &p->records, size, err));
        WF_TRY(p->driver->zero(p->gpu, p->stream, p->records.buffer, 0,
                               p->records.size / WORD * WORD, err));
    }
    pass(p, wf_gpu_buffer_argument(p->records.buffer));
    return WF_OK;
}

static wf_status launch(pipeline *p, int32_t events, wf_error *err) {
    const wf_gpu_plan *plan = (const wf_gpu_plan *)p->queue->plan;
    const wf_program *program = &plan->base.program;
    int blocks = blocks_for(p, events);
    if (program->record_words) WF_TRY(pass_records(p, blocks, err));
    p->running = true;
    p->arguments[EVENTS_ARGUMENT] = wf_gpu_narrow_argument(events);
    WF_TRY(p->driver->launch(p->gpu, p->stream, &plan->kernel, blocks, p->arguments,
                             p->argument_count, err));
    if (!program->record_words || program->schedule.finish != WF_FINISH_PASS) return WF_OK;
    p->arguments[EVENTS_ARGUMENT] = wf_gpu_narrow_argument(-blocks);
    return p->driver->launch(p->gpu, p->stream, &plan->kernel, 1, p->arguments, p->argument_count,
                             err);
}

// ---- Rows

static wf_status try_rows(pipeline *p, int32_t events, wf_rows *rows, wf_error *err) {
    int common = p->argument_count;
    WF_TRY(wf_gpu_rows_prepare(p->rows, events, rows, p->arguments + common, err));
    p->argument_count += 2;
    WF_TRY(launch(p, events, err));
    p->argument_count = common;
    return take_totals(p, err);
}

// ---- Sparse outputs

typedef struct attempt {
    pipeline *p;
    wf_rows *rows;
    int sparse_argument;
} attempt;

static wf_status launch_attempt(void *context, int32_t events, bool real, wf_error *err) {
    const attempt *a = context;
    pipeline *p = a->p;
    p->argument_count = a->sparse_argument;
    pass(p, wf_gpu_buffer_argument(wf_gpu_sparse_buffer(p->sparse)));
    if (p->settled) return try_rows(p, events, a->rows, err);
    if (!real && !p->waste) {
        WF_TRY(p->driver->allocate(p->gpu, p->layout->words * WORD, &p->waste, err));
        WF_TRY(p->driver->zero(p->gpu, p->stream, p->waste, 0, p->layout->words * WORD, err));
    }
    p->arguments[TOTALS_ARGUMENT] = wf_gpu_buffer_argument(real ? p->totals : p->waste);
    return launch(p, events, err);
}

// Any further launch of the chunk leaves the sparse outputs alone.
static wf_status run_sparse(pipeline *p, int32_t events, wf_rows *rows, wf_error *err) {
    attempt a = {p, rows, p->argument_count};
    WF_TRY(wf_gpu_sparse_run(p->sparse, events, launch_attempt, &a, err));
    p->arguments[a.sparse_argument] = wf_gpu_buffer_argument(wf_gpu_sparse_buffer(p->sparse));
    if (!p->settled || p->queue->faulted || wf_gpu_rows_fitted(p->rows, p->mirror)) return WF_OK;
    return wf_gpu_sparse_ignore(p->sparse, err);
}

static wf_status run_with_rows(pipeline *p, int32_t events, wf_rows *rows, wf_error *err) {
    // Many threads may be waiting for rows that go to the host, but one for those that stay.
    p->mirrored.sleeps = true;
    for (int i = 0; i < p->module->output_count; i++)
        if (rows[i].array_count && rows[i].arrays->buffer.space) p->mirrored.sleeps = false;
    WF_TRY((p->sparse ? run_sparse : try_rows)(p, events, rows, err));
    if (!p->queue->faulted && !wf_gpu_rows_fitted(p->rows, p->mirror))
        WF_TRY(try_rows(p, events, rows, err));
    if (p->queue->faulted) return WF_OK;
    if (!wf_gpu_rows_fitted(p->rows, p->mirror))
        return wf_fail(err, WF_EDEVICE, "%s cannot hold the rows of %d events at once",
                       p->gpu->base.info.name, (int)events);
    WF_TRY(wf_gpu_rows_collect(p->rows, p->mirror, rows, err));
    return add_taken(p, p->settled, err);
}

static wf_status submit(pipeline *p, const wf_chunk *chunk, wf_rows *rows, wf_error *err) {
    WF_TRY(take_turn(p, err));
    WF_TRY(pass_chunk(p, chunk, err));
    if (p->settled) return run_with_rows(p, chunk->events, rows, err);
    WF_TRY(p->sparse ? run_sparse(p, chunk->events, NULL, err) : launch(p, chunk->events, err));
    // A chunk that is still in flight may hold an earlier fault than the one that was seen.
    return p->queue->faulted ? wait_for_all(p, err) : WF_OK;
}

// ---- Opening and closing

static wf_status open_on_host(pipeline *p, wf_error *err) {
    p->part_count = wf_column_arguments(p->module);
    size_t parts = (size_t)p->part_count;
    p->arguments = calloc(10 + parts, sizeof *p->arguments);
    p->parts = calloc(parts + 1, sizeof *p->parts);
    bool bundles = wf_bundles_columns(p->module, &p->gpu->base.info.target);
    p->bundle_head = bundles ? calloc(parts + 1, WORD) : NULL;
    if (!p->arguments || !p->parts || (bundles && !p->bundle_head)) return wf_out_of_memory(err);
    for (int i = 0; i < SLOTS; i++) {
        p->slots[i].done.sleeps = true; // other chunks keep the device busy meanwhile
        p->slots[i].columns = calloc(parts + 1, sizeof *p->slots[i].columns);
        if (!p->slots[i].columns) return wf_out_of_memory(err);
    }
    if (!p->queue->plan->program.row_places) return WF_OK;
    return wf_tally_new(p->module->outputs, p->module->output_count, &p->settled, err);
}

static wf_status open_on_device(pipeline *p, wf_error *err) {
    const wf_text *data = &p->queue->data;
    size_t size = p->layout->words * WORD;
    bool small = has_small_totals(p);
    WF_TRY(p->driver->open_stream(p->gpu, &p->stream, err));
    WF_TRY(p->driver->allocate(p->gpu, data->size, &p->data, err));
    WF_TRY(p->driver->upload(p->gpu, p->stream, p->data, 0, data->size, data->data, err));
    WF_TRY(p->driver->allocate(p->gpu, size, &p->totals, err));
    WF_TRY(p->driver->zero(p->gpu, p->stream, p->totals, 0, size, err));
    WF_TRY(p->driver->pin(p->gpu, p->stream, MIRROR_AT + (small ? size : 0), &p->inbox, err));
    if (p->settled)
        WF_TRY(wf_gpu_rows_open((const wf_gpu_plan *)p->queue->plan, p->stream, &p->rows, err));
    WF_TRY(wf_gpu_digits_open(p->gpu, p->stream, p->layout, &p->digits, err));
    if (wf_has_sparse_outputs(p->module->outputs, p->module->output_count))
        WF_TRY(wf_gpu_sparse_open(p->queue->plan, p->stream, &p->sparse, err));
    p->mirror = small ? (uint64_t *)p->inbox.bytes + MIRROR_AT / WORD : wf_pages_map(size);
    return p->mirror ? WF_OK : wf_out_of_memory(err);
}

static void close_on_device(pipeline *p) {
    p->driver->finish(p->gpu, p->stream, NULL);
    wf_staging_release(&p->staging);
    p->driver->release(p->gpu, p->records.buffer);
    for (chunk_slot *slot = p->slots; slot < p->slots + SLOTS; slot++) {
        for (int i = 0; i < p->part_count; i++) p->driver->release(p->gpu, slot->columns[i].buffer);
        p->driver->remove(p->gpu, &slot->done);
    }
    wf_gpu_rows_close(p->rows);
    wf_gpu_sparse_close(p->sparse);
    p->driver->release(p->gpu, p->waste);
    wf_gpu_digits_close(p->digits);
    p->driver->remove(p->gpu, &p->mirrored);
    p->driver->release(p->gpu, p->data);
    p->driver->release(p->gpu, p->totals);
    p->driver->unpin(p->gpu, p->stream, &p->inbox);
    p->driver->close_stream(p->gpu, p->stream);
}

static pipeline *pipeline_of(wf_queue *queue) { return ((wf_gpu_queue *)queue)->pipeline; }

static wf_status leave(pipeline *p, wf_status status) {
    wf_gpu_leave(p->gpu);
    return status;
}

wf_status wf_gpu_open_queue(wf_queue *queue, wf_error *err) {
    pipeline *p = malloc(sizeof *p);
    if (!p) return wf_out_of_memory(err);
    wf_gpu *gpu = (wf_gpu *)queue->plan->device;
    *p = (pipeline){.queue = queue,
                    .gpu = gpu,
                    .driver = gpu->driver,
                    .module = queue->plan->module,
                    .layout = &queue->plan->program.layout,
                    .staging = {.gpu = gpu}};
    ((wf_gpu_queue *)queue)->pipeline = p;
    WF_TRY(open_on_host(p, err));
    WF_TRY(wf_gpu_enter(gpu, err));
    return leave(p, open_on_device(p, err));
}

void wf_gpu_close_queue(wf_queue *queue) {
    pipeline *p = pipeline_of(queue);
    if (!p) return;
    if (p->stream && wf_gpu_enter(p->gpu, NULL) == WF_OK) {
        close_on_device(p);
        wf_gpu_leave(p->gpu);
    }
    if (!has_small_totals(p)) wf_pages_unmap(p->mirror, p->layout->words * WORD);
    if (p->settled) wf_tally_free(p->settled);
    for (int i = 0; i < SLOTS; i++) free(p->slots[i].columns);
    free(p->bundle_head);
    free(p->parts);
    free(p->arguments);
    free(p);
}

// The tables lie behind the rest of the data, and stay as they are.
wf_status wf_gpu_refresh(wf_queue *queue, wf_error *err) {
    pipeline *p = pipeline_of(queue);
    size_t size = wf_packer_head_bytes(&queue->plan->packer);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    return leave(p, p->driver->upload(p->gpu, p->stream, p->data, 0, size, queue->data.data, err));
}

wf_status wf_gpu_submit(wf_queue *queue, const wf_chunk *chunk, wf_rows *rows, wf_error *err) {
    pipeline *p = pipeline_of(queue);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    return leave(p, submit(p, chunk, rows, err));
}

wf_status wf_gpu_hold_queue(wf_queue *queue, wf_queue *earlier, wf_error *err) {
    pipeline *p = pipeline_of(queue), *other = pipeline_of(earlier);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    wf_status status = p->driver->place(p->gpu, other->stream, &other->mirrored, err);
    return leave(p, status ? status : p->driver->hold(p->gpu, p->stream, &other->mirrored, err));
}

wf_status wf_gpu_catch_up(wf_queue *queue, int unfinished, wf_error *err) {
    pipeline *p = pipeline_of(queue);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    return leave(p, catch_up(p, unfinished, err));
}

wf_status wf_gpu_wait(wf_queue *queue, wf_error *err) {
    pipeline *p = pipeline_of(queue);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    return leave(p, wait_for_all(p, err));
}

wf_status wf_gpu_drain_sparse(wf_queue *queue, wf_tally *into, wf_error *err) {
    pipeline *p = pipeline_of(queue);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    return leave(p, wf_gpu_sparse_drain(p->sparse, queue->bindings->entry_list, into, err));
}

wf_status wf_gpu_drain(wf_queue *queue, wf_tally *into, wf_error *err) {
    pipeline *p = pipeline_of(queue);
    WF_TRY(wf_gpu_enter(p->gpu, err));
    return leave(p, drain(p, into, err));
}
