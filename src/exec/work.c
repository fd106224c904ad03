// work.c: a worker's loop: find a batch, claim a slice of it, and run the slice.
#include "exec/online_tuner.h"
#include "exec/runner.h"

enum {
    FIRST_ROW_SLICE = 1 << 10, // events, until it is known how many rows they make
    MOST_ROW_BYTES = 8 << 20   // of one slice
};

// The lock is held. The slice is empty if the batch is, or if the balancer leaves it to others.
static wf_slice claim_from(wf_worker *worker, wf_batch *batch) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    uint64_t available = wf_batch_events(run, batch);
    if (runner->has_rows)
        available = wf_smaller(
            available, run->row_bytes < 0 ? FIRST_ROW_SLICE
                                          : 1 + (uint64_t)(MOST_ROW_BYTES / (run->row_bytes + 1)));
    wf_claim claim = wf_balancer_take(&runner->balancer, &worker->pool->load, available, wf_now());
    wf_slice slice = {claim, {batch->next, batch->next + claim.events}};
    batch->next = slice.events.end;
    if (claim.events && slice.events.end > run->frontier) run->frontier = slice.events.end;
    return slice;
}

static wf_chunk chunk_of(wf_worker *worker, const wf_batch *batch, wf_range events) {
    const wf_module *module = worker->runner->module;
    for (int i = 0; i < module->input_count; i++)
        worker->columns[i] = wf_column_after(&batch->columns[i], &module->inputs[i].shape,
                                             events.begin - batch->first);
    return (wf_chunk){events.begin, (int32_t)wf_range_size(events), worker->columns};
}

void wf_slice_ended(wf_worker *worker, const wf_slice *slice, const wf_plan_slot *slot) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    wf_device_pool *pool = worker->pool;
    bool interpreted = slot == pool->plans.interpreter;
    double now = wf_now(), start = slice->claim.start;
    pthread_mutex_lock(&runner->lock);
    if (run->faulted) { // it may have been cut short
        wf_balancer_drop(&pool->load, &slice->claim);
    } else {
        start = wf_balancer_finish(&pool->load, &slice->claim, now);
    }
    run->busy += now - start;
    run->done += slice->claim.events;
    if (interpreted) run->interpreted += slice->claim.events;
    pthread_mutex_unlock(&runner->lock);
    wf_online_tuner_observe(&slice->claim, now - start);
    if (slice->claim.pace->shared) {
        wf_trace_span(run->trace, (wf_trace_line){pool->number, WF_LINE_DEVICE}, "compute", start,
                      now, slice->events);
    } else {
        wf_worker_trace(worker, interpreted ? "interpret" : "compute", start, now, slice->events);
    }
}

static wf_status tally_rows(wf_worker *worker, size_t *bytes, wf_error *err) {
    const wf_module *module = worker->runner->module;
    if (!worker->row_tally)
        WF_TRY(wf_tally_new(module->outputs, module->output_count, &worker->row_tally, err));
    for (int i = 0; i < module->output_count; i++) {
        wf_rows *rows = &worker->rows[i];
        if (!rows->count) continue;
        *bytes += rows->count * wf_row_words(&module->outputs[i]) * sizeof *rows->words;
        WF_TRY(wf_rows_settle(rows, &module->outputs[i], err));
        wf_tally_add_rows(worker->row_tally, i, rows);
    }
    return WF_OK;
}

static wf_status pass_rows_on(wf_worker *worker, wf_range events, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    double start = wf_now();
    size_t bytes = 0;
    WF_TRY(tally_rows(worker, &bytes, err));
    WF_TRY(wf_order_deliver(&run->order, events, worker->rows, err));
    double end = wf_now();
    wf_worker_trace(worker, "rows", start, end, events);
    pthread_mutex_lock(&runner->lock);
    run->row_bytes = (double)bytes / (double)wf_range_size(events);
    wf_cost_add(&runner->balancer.writing, wf_range_size(events), end - start,
                2 * runner->balancer.cores);
    pthread_mutex_unlock(&runner->lock);
    return WF_OK;
}

static wf_status run_slice(wf_worker *worker, const wf_batch *batch, const wf_slice *slice,
                           wf_plan_slot *slot, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_chunk chunk = chunk_of(worker, batch, slice->events);
    wf_rows *rows = runner->has_rows ? worker->rows : NULL;
    for (int i = 0; rows && i < runner->module->output_count; i++) rows[i].count = 0;
    bool on_host = slot->info->on_host;
    WF_TRY(on_host ? wf_outlet_submit(runner, &worker->outlet, &chunk, rows, err)
                   : wf_feed_submit(worker, slice, &chunk, rows, err));
    if (on_host) wf_slice_ended(worker, slice, slot);
    bool faulted = !(on_host ? worker->outlet.queue : worker->feed.outlet.queue);
    return rows && !faulted ? pass_rows_on(worker, slice->events, err) : WF_OK;
}

// Whatever may take long, such as compiling, is done before any event is claimed.
static wf_status work_on(wf_worker *worker, wf_batch *batch, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_plan_slot *slot;
    WF_TRY(wf_plan_cache_choose(&worker->pool->plans, batch->size, &slot, err));
    WF_TRY(slot->info->on_host
               ? wf_outlet_turn_to(runner, &worker->outlet, slot, runner->run->task->bindings, err)
               : wf_feed_turn_to(worker, slot, err));
    pthread_mutex_lock(&runner->lock);
    wf_pool_use(worker->pool, slot);
    wf_slice slice = claim_from(worker, batch);
    pthread_mutex_unlock(&runner->lock);
    return slice.claim.events ? run_slice(worker, batch, &slice, slot, err) : WF_OK;
}

// The lock is held.
static void leave(wf_worker *worker) {
    worker->pool->load.workers -= worker->counted;
    worker->counted = false;
}

static void settle_in(wf_worker *worker, wf_topology *topology) {
    const wf_device_pool *pool = worker->pool;
    worker->placed = true;
    if (pool->load.is_fed) {
        wf_topology_stay_near(topology, wf_device_describe(pool->plans.device), pool->worker_count);
    } else {
        wf_topology_stay(topology);
    }
}

// A feeder that finds nothing waits for its slices, and then looks again. With no one to race, it
// leaves the waiting to the delivery, which is quicker to see the end of a short job.
static wf_status take_step(wf_worker *worker, wf_error *err) {
    wf_runner *runner = worker->runner;
    WF_TRY(wf_feed_catch_up(worker, WF_FEED_DEPTH - 1, err));
    wf_batch *batch;
    pthread_mutex_lock(&runner->lock);
    bool unattended = runner->run->unattended;
    wf_topology *topology = worker->placed || unattended ? NULL : runner->topology;
    wf_status status = wf_find_batch(worker, &batch, err);
    if (!batch && (unattended || !worker->feed.flying_count)) leave(worker);
    pthread_mutex_unlock(&runner->lock);
    if (!batch) return status || unattended ? status : wf_feed_catch_up(worker, 0, err);

    if (topology) settle_in(worker, topology);
    status = work_on(worker, batch, err);
    pthread_mutex_lock(&runner->lock);
    wf_release_batch(runner, batch);
    pthread_mutex_unlock(&runner->lock);
    return status;
}

void wf_work(wf_worker *worker) {
    wf_runner *runner = worker->runner;
    wf_error err;
    wf_status status = WF_OK;
    while (!status && worker->counted) status = take_step(worker, &err);
    if (!status) status = wf_feed_deliver(worker, &err);
    if (!status) return;
    pthread_mutex_lock(&runner->lock);
    leave(worker);
    pthread_mutex_unlock(&runner->lock);
    if (status == WF_EDEVICE && worker->pool->load.is_fed) {
        wf_feed_give_up(worker, &err);
    } else {
        wf_run_fail(runner, status, &err);
    }
}
