// cpu.c: runs generated C on the calling thread.
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "device/backend.h"
#include "device/compiler.h"
#include "device/host.h"
#include "device/library.h"
#include "device/rounding.h"
#include "emit/prelude/frame.h"
#include "fold/collector.h"
#include "fold/tiles.h"

enum { PREFETCH_DISTANCE = 2048 }; // bytes

typedef struct entry_points {
    void (*main)(wf_frame *);
    void (*rounding)(wf_rounding_sheet *, int cases);
} entry_points;

typedef struct cpu_plan {
    wf_plan base;
    wf_image image;
    entry_points code;
} cpu_plan;

typedef struct cpu_queue {
    wf_queue base;
    wf_frame frame;
    wf_frame_column *columns;
    wf_tiles *tiles;
    wf_collector *collectors; // for each output, if any is sparse
    void **arrays;            // of the rows, for each field of each output
    // These serve the callbacks, while a chunk runs.
    jmp_buf escape;
    wf_rows *rows;
    wf_status status;
    wf_error *err;
} cpu_queue;

static wf_status open_device(wf_device *device, int index, wf_error *err) {
    (void)index, (void)err;
    wf_host_describe(device->info.description, sizeof device->info.description);
    device->info.target.isa = wf_host_isa();
    device->info.on_host = true;
    device->info.compute_units = wf_usable_cores();
    return WF_OK;
}

static void identify(const wf_device *device, wf_cache_key *key) {
    wf_c_compiler compiler;
    if (wf_compiler_find(&compiler, NULL)) return;
    wf_compiler_identify(&compiler, &(wf_schedule){.isa = (int)device->info.target.isa}, key);
}

static void inspect(const wf_device *device, wf_device_facts *out) {
    (void)device;
    wf_host_inspect("", out);
    wf_c_compiler compiler;
    if (!wf_compiler_find(&compiler, NULL)) memcpy(out->compiler, compiler.path, PATH_MAX);
}

// Some source, and where its machine code is to go.
typedef struct host_code {
    const wf_text *source;
    const wf_schedule *schedule;
    const wf_stop_flags *stop;
    wf_image *image;
    entry_points *entries;
} host_code;

static wf_status load(const host_code *code, const wf_text *object, wf_error *err) {
    static const wf_library_symbol symbols[] = {{"wf_main", offsetof(entry_points, main)},
                                                {"wf_rounding", offsetof(entry_points, rounding)}};
    return wf_image_load(code->image, object, symbols, WF_COUNT_OF(symbols), code->entries, err);
}

static wf_status test_rounding(const host_code *code, const wf_c_compiler *compiler,
                               wf_error *err) {
    wf_float_mode_enter(); // merely loading code that was linked with -ffast-math changes the mode
    wf_rounding_sheet sheet;
    wf_rounding_pose(&sheet);
    code->entries->rounding(&sheet, WF_ROUNDING_CASES);
    wf_status status = wf_rounding_check(&sheet, err);
    if (status)
        wf_error_prefix(err, "the C compiler %s failed the rounding self-test: ", compiler->path);
    return status;
}

// The self-test rides along with every kernel, so that it needs no compiler run of its own, and
// only code that has passed it enters the cache.
static wf_status build(const host_code *code, const wf_c_compiler *compiler, wf_text *object,
                       wf_error *err) {
    wf_text source = {0};
    wf_text_append(&source, code->source->data, code->source->size);
    wf_text_printf(&source, "\n%s", wf_rounding_source());
    wf_status status = wf_text_status(&source, err);
    if (!status)
        status = wf_compiler_run(compiler, code->schedule, &source, code->stop, object, err);
    wf_text_release(&source);
    if (!status) status = load(code, object, err);
    return status ? status : test_rounding(code, compiler, err);
}

static wf_status obtain(const host_code *code, wf_compile_mode mode, bool *ready, wf_error *err) {
    wf_c_compiler compiler;
    WF_TRY(wf_compiler_find(&compiler, err));

    wf_cache cache;
    wf_cache_locate(&cache);
    wf_cache_key key = {0};
    wf_compiler_identify(&compiler, code->schedule, &key);
    wf_cache_key_add(&key, code->source->data, code->source->size);
    wf_cache_key_add_string(&key, wf_rounding_source());

    wf_text cached = {0};
    *ready = wf_cache_load(&cache, key, &cached) && load(code, &cached, NULL) == WF_OK;
    wf_text_release(&cached);
    if (*ready || mode == WF_ONLY_IF_CACHED) return WF_OK;

    wf_text object = {0};
    wf_status status = build(code, &compiler, &object, err);
    if (!status) wf_cache_store(&cache, key, object.data, object.size);
    wf_text_release(&object);
    *ready = !status;
    return status;
}

static wf_status compile(wf_plan *base, wf_compile_mode mode, bool *ready, wf_error *err) {
    cpu_plan *plan = (cpu_plan *)base;
    const wf_program *program = &base->program;
    if (program->schedule.isa > (int)base->device->info.target.isa)
        return wf_fail(err, WF_EDECLINED, "this processor lacks the schedule's instruction set");
    host_code code = {&program->source, &program->schedule, &base->device->stop, &plan->image,
                      &plan->code};
    return obtain(&code, mode, ready, err);
}

static void obtain_prologue(wf_plan *plan, wf_compile_mode mode, const wf_stop_flags *stop) {
    wf_prologue prologue = wf_packer_prologue(&plan->packer);
    wf_text source = {0};
    wf_schedule schedule = {.isa = (int)wf_host_isa()};
    entry_points entries;
    host_code code = {&source, &schedule, stop, &plan->prologue.image, &entries};
    bool ready = false;
    if (!wf_prologue_print(&prologue, &source, NULL)) obtain(&code, mode, &ready, NULL);
    if (ready) plan->packer.code = (wf_prologue_code *)entries.main;
    wf_text_release(&source);
}

// Code pays where loops repeat the steps, each of which takes a compiler far longer than a run.
// Many steps take it seconds, which only many repeats make worth waiting for.
void wf_compile_prologue(wf_plan *plan, wf_compile_mode mode) {
    enum { LEAST_WORK = 4000, MANY_STEPS = 5000 };
    wf_prologue prologue = wf_packer_prologue(&plan->packer);
    int repeats = prologue.step_count < MANY_STEPS ? 4 : 100;
    if (prologue.work >= LEAST_WORK && prologue.work / repeats >= prologue.step_count)
        obtain_prologue(plan, mode, &plan->device->stop);
}

static void *compile_in_background(void *argument) {
    wf_plan *plan = argument;
    obtain_prologue(plan, WF_COMPILE, &(wf_stop_flags){.abandoned = &plan->prologue.is_abandoned});
    return NULL;
}

// The compiler's time, too, grows with the steps. So what it takes to repay it is a number of runs.
void wf_count_prologue_run(wf_plan *plan) {
    enum { LEAST_STEPS = 30, RUNS = 2000 };
    wf_compiled_prologue *own = &plan->prologue;
    if (plan->packer.code || own->runs > RUNS || ++own->runs != RUNS) return;
    own->has_thread = wf_packer_prologue(&plan->packer).step_count >= LEAST_STEPS &&
                      wf_thread_start(&own->thread, compile_in_background, plan, NULL) == WF_OK;
}

void wf_release_prologue(wf_plan *plan) {
    plan->prologue.is_abandoned = true;
    if (plan->prologue.has_thread) pthread_join(plan->prologue.thread, NULL);
    wf_image_unload(&plan->prologue.image);
}

static void free_plan(wf_plan *base) { wf_image_unload(&((cpu_plan *)base)->image); }

static cpu_queue *queue_of(wf_frame *frame) {
    return (cpu_queue *)((char *)frame - offsetof(cpu_queue, frame));
}

static void on_fault(wf_frame *frame, unsigned long event) {
    cpu_queue *queue = queue_of(frame);
    wf_queue_note_fault(&queue->base, event);
    _longjmp(queue->escape, 1);
}

static unsigned long *on_append(wf_frame *frame, int index) {
    cpu_queue *queue = queue_of(frame);
    const wf_output *output = &queue->base.plan->module->outputs[index];
    uint64_t *record;
    queue->status = wf_records_append(&queue->rows[index].records, output, &record, queue->err);
    if (queue->status) _longjmp(queue->escape, 1);
    return record;
}

static int on_miss(wf_frame *frame, int tile, int lanes, const double *values, const int *cells,
                   unsigned long active, const unsigned long *missed, int settled) {
    cpu_queue *queue = queue_of(frame);
    wf_gang_fills gang = {tile, lanes, values, cells, active, missed, settled};
    bool taken;
    queue->status = wf_tiles_miss(queue->tiles, &gang, &taken, queue->err);
    if (queue->status) _longjmp(queue->escape, 1);
    return taken;
}

static void on_full(wf_frame *frame, unsigned long word) {
    cpu_queue *queue = queue_of(frame);
    queue->status = wf_tiles_relieve(queue->tiles, word, queue->err);
    if (queue->status) _longjmp(queue->escape, 1);
}

_Static_assert((int)WF_POSTS_STRIDE == WF_POSTED_STRIDE, "a collector expects this stride");

static wf_status collect(cpu_queue *queue, int output, wf_error *err) {
    wf_frame_posts *posts = &queue->frame.posts[output];
    wf_posted posted = {posts->columns, posts->count, 1, WF_POSTS_STRIDE};
    posts->count = 0;
    WF_TRY(wf_collect(&queue->collectors[output], &posted, err));
    memcpy(posts->bar, queue->collectors[output].bar, sizeof posts->bar);
    posts->most = wf_collector_is_near(&queue->collectors[output]) ? WF_POSTS / 4 : WF_POSTS;
    return WF_OK;
}

static void on_posts(wf_frame *frame, int output) {
    cpu_queue *queue = queue_of(frame);
    queue->status = collect(queue, output, queue->err);
    if (queue->status) _longjmp(queue->escape, 1);
}

static wf_status open_posts(cpu_queue *queue, wf_error *err) {
    const wf_module *module = queue->base.plan->module;
    if (!wf_has_sparse_outputs(module->outputs, module->output_count)) return WF_OK;
    queue->frame.collect = on_posts;
    queue->frame.posts = calloc((size_t)module->output_count, sizeof(wf_frame_posts));
    if (!queue->frame.posts) return wf_out_of_memory(err);
    queue->collectors = calloc((size_t)module->output_count, sizeof(wf_collector));
    if (!queue->collectors) return wf_out_of_memory(err);
    for (int i = 0; i < module->output_count; i++) {
        const wf_output *output = &module->outputs[i];
        if (!wf_output_is_sparse(output)) continue;
        queue->collectors[i] = wf_collector_of(output);
        queue->frame.posts[i] = (wf_frame_posts){
            calloc((size_t)wf_posted_words(output) * WF_POSTS_STRIDE, sizeof(uint64_t)),
            .most = WF_POSTS, .bar = {UINT64_MAX, UINT64_MAX}};
        if (!queue->frame.posts[i].columns) return wf_out_of_memory(err);
    }
    return WF_OK;
}

static wf_status drain_sparse(wf_queue *base, wf_tally *into, wf_error *err) {
    cpu_queue *queue = (cpu_queue *)base;
    for (int i = 0; i < base->plan->module->output_count; i++) {
        if (!queue->collectors[i].output) continue;
        WF_TRY(collect(queue, i, err));
        WF_TRY(wf_collector_drain(&queue->collectors[i], into, i, err));
        memcpy(queue->frame.posts[i].bar, queue->collectors[i].bar, sizeof queue->collectors->bar);
    }
    return WF_OK;
}

static wf_status open_queue(wf_queue *base, wf_error *err) {
    cpu_queue *queue = (cpu_queue *)base;
    const wf_program *program = &base->plan->program;
    queue->columns = calloc((size_t)base->plan->module->input_count + 1, sizeof *queue->columns);
    queue->arrays = calloc((size_t)program->row_places + 1, sizeof *queue->arrays);
    queue->frame = (wf_frame){
        .columns = queue->columns,
        .rows = calloc((size_t)base->plan->module->output_count + 1, sizeof(wf_frame_rows)),
        .data = base->data.data,
        .totals = wf_array_new(program->layout.words * sizeof(uint64_t)),
        .scratch = wf_pages_map(program->scratch_bytes),
        .append = on_append,
        .miss = on_miss,
        .relieve = on_full,
        .fault = on_fault};
    WF_TRY(wf_tiles_new(&program->layout, queue->frame.totals, &queue->tiles, err));
    queue->frame.records = (unsigned long *)wf_tiles_records(queue->tiles);
    queue->frame.bases = wf_tiles_bases(queue->tiles);
    wf_array_expect_dense(queue->frame.totals, program->layout.words * sizeof(uint64_t));
    bool complete = queue->columns && queue->arrays && queue->frame.rows && queue->frame.totals &&
                    queue->frame.scratch;
    return complete ? open_posts(queue, err) : wf_out_of_memory(err);
}

static void close_queue(wf_queue *base) {
    cpu_queue *queue = (cpu_queue *)base;
    const wf_program *program = &base->plan->program;
    wf_tiles_free(queue->tiles);
    for (int i = 0; queue->collectors && i < base->plan->module->output_count; i++) {
        wf_collector_clear(&queue->collectors[i]);
        free(queue->frame.posts[i].columns);
    }
    free(queue->collectors);
    free(queue->frame.posts);
    wf_array_free(queue->frame.totals, program->layout.words * sizeof(uint64_t));
    wf_pages_unmap(queue->frame.scratch, program->scratch_bytes);
    free(queue->columns);
    free(queue->arrays);
    free(queue->frame.rows);
}

static void run_frame(cpu_queue *queue) {
    if (_setjmp(queue->escape) == 0) ((cpu_plan *)queue->base.plan)->code.main(&queue->frame);
}

static wf_status size_arrays(const wf_output *output, wf_rows *rows, size_t count, wf_error *err) {
    for (int f = 0; f < output->field_count; f++)
        WF_TRY(wf_row_array_add(&rows->arrays[f], count * wf_shape_bytes(output->fields[f].shape),
                                err));
    return WF_OK;
}

static wf_status open_columns(cpu_queue *queue, wf_rows *rows, wf_error *err) {
    const wf_module *module = queue->base.plan->module;
    const wf_program *program = &queue->base.plan->program;
    for (int o = 0; o < module->output_count; o++) {
        const wf_row_plan *plan = &program->rows[o];
        if (!wf_is_direct(plan->route)) continue;
        int slack = plan->route == WF_ROWS_COMPACTED ? program->schedule.lanes : 0;
        WF_TRY(size_arrays(&module->outputs[o], &rows[o],
                           (size_t)queue->frame.events + (size_t)slack, err));
        void **arrays = queue->arrays + plan->places_at;
        for (int f = 0; f < rows[o].array_count; f++)
            arrays[f] = wf_row_array_next(&rows[o].arrays[f]);
        queue->frame.rows[o] = (wf_frame_rows){.arrays = arrays};
    }
    return WF_OK;
}

static wf_status close_columns(const cpu_queue *queue, wf_rows *rows, wf_error *err) {
    const wf_module *module = queue->base.plan->module;
    const wf_program *program = &queue->base.plan->program;
    for (int o = 0; o < module->output_count; o++) {
        if (!wf_is_direct(program->rows[o].route)) continue;
        rows[o].count = queue->frame.rows[o].count;
        rows[o].hash = queue->frame.rows[o].hash;
        WF_TRY(size_arrays(&module->outputs[o], &rows[o], rows[o].count, err));
    }
    return WF_OK;
}

static wf_status submit(wf_queue *base, const wf_chunk *chunk, wf_rows *rows, wf_error *err) {
    cpu_queue *queue = (cpu_queue *)base;
    for (int i = 0; i < base->plan->module->input_count; i++) {
        const wf_column *column = &chunk->columns[i];
        queue->columns[i] = (wf_frame_column){column->values, column->offsets, column->present,
                                              column->next ? column->next : PREFETCH_DISTANCE};
    }
    queue->frame.first_event = chunk->first_event;
    queue->frame.stream_shift = base->stream_shift;
    queue->frame.events = chunk->events;
    queue->rows = rows;
    queue->err = err;
    if (rows) WF_TRY(open_columns(queue, rows, err));
    run_frame(queue);
    return queue->status || !rows ? queue->status : close_columns(queue, rows, err);
}

static bool looks_finite(const wf_queue *base) {
    const cpu_queue *queue = (const cpu_queue *)base;
    return !queue->collectors && wf_tiles_look_finite(queue->tiles) &&
           wf_totals_look_finite(&base->plan->program.layout, queue->frame.totals);
}

static wf_status drain(wf_queue *base, wf_tally *into, wf_error *err) {
    const wf_layout *layout = &base->plan->program.layout;
    const cpu_queue *queue = (cpu_queue *)base;
    WF_TRY(wf_tiles_reserve(queue->tiles, into, err));
    WF_TRY(wf_tally_add_totals(into, layout, queue->frame.totals, err));
    wf_tiles_drain(queue->tiles, into);
    wf_totals_clear(layout, queue->frame.totals);
    return WF_OK;
}

const wf_backend wf_backend_cpu = {
    .kind = "cpu",
    .typical = {.dialect = WF_DIALECT_C, .isa = WF_ISA_PORTABLE},
    .device_size = sizeof(wf_device),
    .plan_size = sizeof(cpu_plan),
    .queue_size = sizeof(cpu_queue),
    .open = open_device,
    .identify = identify,
    .inspect = inspect,
    .compile = compile,
    .free_plan = free_plan,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .submit = submit,
    .looks_finite = looks_finite,
    .drain = drain,
    .drain_sparse = drain_sparse,
};
