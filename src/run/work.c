// work.c: a worker's loop: find a batch, claim a slice of it, and run the slice.
#include "run/runner.h"

enum {
    LEAST_READ = 1 << 14,      // events; a read costs far more to start than a slice does
    FIRST_ROW_SLICE = 1 << 10, // events, until it is known how many rows they make
    MOST_ROW_BYTES = 8 << 20   // of one slice
};

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static void wake_all(wf_runner *runner) {
    pthread_cond_broadcast(&runner->batch_read);
    wf_order_abandon(&runner->run->order);
}

void wf_run_fail(wf_runner *runner, wf_status status, const wf_error *err) {
    pthread_mutex_lock(&runner->lock);
    if (!runner->run->failure) {
        runner->run->failure = status;
        runner->run->error = *err;
    }
    runner->run->limit = 0;
    pthread_mutex_unlock(&runner->lock);
    wake_all(runner);
}

void wf_run_suspect(wf_runner *runner, uint64_t event) {
    pthread_mutex_lock(&runner->lock);
    runner->run->faulted = true;
    runner->run->limit = smaller(runner->run->limit, event);
    pthread_mutex_unlock(&runner->lock);
    wake_all(runner);
}

int wf_size_of_chunk(const wf_module *module, const wf_chunk *chunk, int least) {
    int size = least;
    for (int i = 0; wf_has_growing_arrays(module) && chunk->events && i < module->input_count;
         i++) {
        int needed = module->inputs[i].shape.open ? wf_size_of(chunk->columns[i].longest) : 0;
        if (needed > size) size = needed;
    }
    return size;
}

// Those that follow, up to `claim`, are called with the runner's lock held.

static uint64_t fair_share(const wf_run *run) {
    return run->crew > 1 ? run->unclaimed / (2 * (uint64_t)run->crew) : UINT64_MAX;
}

static uint64_t slice_size(const wf_runner *runner, const wf_tier *tier) {
    const wf_run *run = runner->run;
    if (runner->placement.resident && !runner->has_rows) return WF_MAX_CHUNK;
    // Those who feed one queue do not race each other to the end.
    bool alone = !tier->info->on_host && runner->team_count == 1;
    uint64_t events = wf_pace_slice(&tier->pace, alone ? UINT64_MAX : fair_share(run));
    if (!runner->has_rows) return events;
    if (run->row_bytes < 0) return smaller(events, FIRST_ROW_SLICE);
    return smaller(events, 1 + (uint64_t)(MOST_ROW_BYTES / (run->row_bytes + 1)));
}

static uint64_t read_size(const wf_worker *worker) {
    const wf_runner *runner = worker->runner;
    const wf_tier *tier = worker->team->tier;
    uint64_t events = tier ? smaller(slice_size(runner, tier), fair_share(runner->run)) : 0;
    return events > LEAST_READ ? events : LEAST_READ;
}

// Drops the lock while it reads.
static wf_status read_batch(wf_worker *worker, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    uint64_t begin = run->cursor, end;
    uint64_t wanted = smaller(read_size(worker), run->limit - begin);
    WF_TRY(wf_source_cut(run->task->source, begin, wanted, &end, err));
    run->cursor = end = smaller(end, run->limit);
    run->reading++;
    pthread_mutex_unlock(&runner->lock);

    double start = wf_now();
    wf_chunk chunk = {0};
    wf_status status =
        worker->reader ? WF_OK : wf_reader_open(run->task->source, &worker->reader, err);
    if (!status) status = wf_reader_read(worker->reader, begin, end, &chunk, err);
    if (status == WF_EFAULT) {
        end = begin + (uint64_t)chunk.events;
        wf_run_suspect(runner, end);
        status = WF_OK;
    }

    pthread_mutex_lock(&runner->lock);
    run->busy += wf_now() - start;
    run->reading--;
    if (!status) {
        int size = wf_size_of_chunk(runner->module, &chunk, run->table_size);
        worker->batch = (wf_batch){chunk.columns, begin, begin, end, size};
        if (size > run->size) run->size = size;
    }
    pthread_cond_broadcast(&runner->batch_read);
    return status;
}

static bool has_events(const wf_run *run, const wf_batch *batch) {
    return batch->next < smaller(batch->end, run->limit);
}

// The cursor is spent, so no batch will be read over, and its owner need not wait for helpers.
static wf_batch *earliest_batch(const wf_runner *runner) {
    wf_batch *earliest = NULL;
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        for (int i = 0; i < team->hired; i++) {
            wf_batch *batch = &team->workers[i].batch;
            if (has_events(runner->run, batch) && (!earliest || batch->next < earliest->next))
                earliest = batch;
        }
    }
    return earliest;
}

// *out is NULL when nothing is left.
static wf_status find_batch(wf_worker *worker, wf_batch **out, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    for (;;) {
        if (atomic_load(run->task->cancelled))
            return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
        *out = run->task->source ? &worker->batch : &run->generated;
        if (has_events(run, *out)) return WF_OK;
        if (run->cursor < run->limit) {
            WF_TRY(read_batch(worker, err));
            continue;
        }
        *out = earliest_batch(runner);
        if (*out || !run->reading) return WF_OK;
        pthread_cond_wait(&runner->batch_read, &runner->lock);
    }
}

// The slice is empty if others have emptied the batch meanwhile.
static wf_chunk claim(wf_worker *worker, wf_batch *batch, const wf_tier *tier) {
    const wf_module *module = worker->runner->module;
    wf_run *run = worker->runner->run;
    if (!has_events(run, batch)) return (wf_chunk){0};
    uint64_t first = batch->next, skipped = first - batch->first;
    uint64_t events =
        smaller(slice_size(worker->runner, tier), smaller(batch->end, run->limit) - first);
    batch->next += events;
    run->unclaimed -= events;
    for (int i = 0; i < module->input_count; i++)
        worker->columns[i] = wf_column_after(&batch->columns[i], &module->inputs[i].shape, skipped);
    return (wf_chunk){first, (int32_t)events, worker->columns};
}

static wf_status pass_rows_on(wf_worker *worker, const wf_chunk *slice, size_t *bytes,
                              wf_error *err) {
    const wf_module *module = worker->runner->module;
    wf_run *run = worker->runner->run;
    if (!worker->row_tally)
        WF_TRY(wf_tally_new(module->outputs, module->output_count, &worker->row_tally, err));
    for (int i = 0; i < module->output_count; i++) {
        wf_rows *rows = &worker->rows[i];
        if (!rows->count) continue;
        WF_TRY(wf_rows_settle(rows, &module->outputs[i], err));
        wf_tally_add_rows(worker->row_tally, i, rows);
        *bytes += rows->count * wf_row_words(&module->outputs[i]) * sizeof *rows->words;
    }
    if (!run->task->sink) return WF_OK;
    uint64_t end = slice->first_event + (uint64_t)slice->events;
    return wf_order_deliver(&run->order, slice->first_event, end, worker->rows, err);
}

static wf_status run_slice(wf_worker *worker, wf_batch *batch, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    wf_tier *tier;
    WF_TRY(wf_unit_choose(&worker->team->unit, batch->size, &tier, err));

    pthread_mutex_lock(&runner->lock);
    worker->team->tier = tier;
    wf_chunk slice = claim(worker, batch, tier);
    uint64_t events = (uint64_t)slice.events;
    bool timed = tier->info->on_host || runner->has_rows ||
                 (!runner->placement.resident && wf_pace_wants_timing(&tier->pace, events));
    pthread_mutex_unlock(&runner->lock);
    if (!events) return WF_OK;

    wf_rows *rows = runner->has_rows ? worker->rows : NULL;
    for (int i = 0; rows && i < runner->module->output_count; i++) rows[i].count = 0;
    wf_outlet *outlet = tier->info->on_host ? &worker->outlet : &worker->team->outlet;
    double seconds = 0;
    WF_TRY(wf_outlet_submit(runner, outlet, tier, &slice, rows, timed ? &seconds : NULL, err));

    pthread_mutex_lock(&runner->lock);
    bool faulted = run->faulted;
    if (timed && !faulted) wf_pace_measure(&tier->pace, events, seconds);
    run->busy += seconds;
    run->done += events;
    if (tier == worker->team->unit.interpreter) run->interpreted += events;
    pthread_mutex_unlock(&runner->lock);
    if (!rows || faulted) return WF_OK;

    size_t bytes = 0;
    WF_TRY(pass_rows_on(worker, &slice, &bytes, err));
    pthread_mutex_lock(&runner->lock);
    run->row_bytes = (double)bytes / (double)events;
    pthread_mutex_unlock(&runner->lock);
    return WF_OK;
}

void wf_work(wf_worker *worker) {
    wf_runner *runner = worker->runner;
    wf_error err;
    wf_status status = WF_OK;
    while (!status) {
        wf_batch *batch = NULL;
        pthread_mutex_lock(&runner->lock);
        status = find_batch(worker, &batch, &err);
        pthread_mutex_unlock(&runner->lock);
        if (!status && !batch) return;
        if (!status) status = run_slice(worker, batch, &err);
    }
    wf_run_fail(runner, status, &err);
}
