// work.c: a worker's loop: find a chunk, claim a range of it, and run that.
#include "exec/runner.h"

enum {
    FIRST_ROW_CLAIM = 1 << 10, // events, until it is known how many rows they make
    MOST_ROW_BYTES = 8 << 20   // of one claim
};

// The lock is held. The claim is empty if the chunk is, or if the balancer leaves it to others.
static wf_claim claim_from(wf_worker *worker, wf_shared_chunk *shared) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    uint64_t available = wf_claimable_in(run, shared);
    if (runner->has_rows)
        available = wf_smaller(
            available, run->row_bytes < 0 ? FIRST_ROW_CLAIM
                                          : 1 + (uint64_t)(MOST_ROW_BYTES / (run->row_bytes + 1)));
    wf_claim claim = wf_balancer_take(&runner->balancer, &worker->pool->load, available, wf_now());
    claim.first = shared->next;
    shared->next += claim.events;
    if (claim.events && shared->next > run->frontier) run->frontier = shared->next;
    return claim;
}

static wf_chunk chunk_of(wf_worker *worker, const wf_shared_chunk *shared, wf_range events) {
    const wf_module *module = worker->runner->module;
    for (int i = 0; i < module->input_count; i++)
        worker->columns[i] = wf_column_after(&shared->columns[i], &module->inputs[i].shape,
                                             events.begin - shared->first);
    return (wf_chunk){events.begin, (int32_t)wf_range_size(events), worker->columns};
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

static wf_status run_claim(wf_worker *worker, const wf_shared_chunk *shared, const wf_claim *claim,
                           wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_chunk chunk = chunk_of(worker, shared, wf_claimed(claim));
    wf_rows *rows = runner->has_rows ? worker->rows : NULL;
    for (int i = 0; rows && i < runner->module->output_count; i++) rows[i].count = 0;
    WF_TRY(wf_stream_submit(worker->stream, claim, &chunk, rows, err));
    if (!rows || wf_stream_has_faulted(worker->stream)) return WF_OK;
    return pass_rows_on(worker, wf_claimed(claim), err);
}

// Whatever may take long, such as compiling, is done before any event is claimed.
static wf_status work_on(wf_worker *worker, wf_shared_chunk *shared, wf_error *err) {
    wf_runner *runner = worker->runner;
    const wf_ready_plan *plan;
    WF_TRY(wf_plan_cache_choose(worker->pool->plans, shared->size, false, &plan, err));
    WF_TRY(wf_stream_turn_to(worker->stream, plan, runner->run->task->bindings, err));
    pthread_mutex_lock(&runner->lock);
    wf_status status = wf_pool_use(worker->pool, plan, err);
    wf_claim claim = status ? (wf_claim){0} : claim_from(worker, shared);
    pthread_mutex_unlock(&runner->lock);
    return claim.events ? run_claim(worker, shared, &claim, err) : status;
}

// The lock is held. What other devices cannot reach is left for them to read again.
static wf_status leave(wf_worker *worker, wf_error *err) {
    worker->pool->load.workers -= worker->counted;
    worker->counted = false;
    return worker->chunk.is_private ? wf_shelve_chunk(worker->runner->run, &worker->chunk, err)
                                    : WF_OK;
}

static void settle_in(wf_worker *worker, wf_topology *topology) {
    const wf_device_pool *pool = worker->pool;
    worker->placed = true;
    if (pool->load.is_fed) {
        wf_topology_stay_near(topology, wf_device_describe(wf_plan_cache_device(pool->plans)),
                              pool->worker_count);
    } else {
        wf_topology_stay(topology);
    }
}

// A feeder that finds nothing waits for its claims, and then looks again. With no one to race, it
// leaves the waiting to the delivery, which is quicker to see the end of a short job.
static wf_status take_step(wf_worker *worker, wf_error *err) {
    wf_runner *runner = worker->runner;
    WF_TRY(wf_stream_catch_up(worker->stream, WF_STREAM_DEPTH - 1, err));
    wf_shared_chunk *shared;
    pthread_mutex_lock(&runner->lock);
    bool unattended = runner->run->unattended;
    wf_topology *topology = worker->placed || unattended ? NULL : runner->topology;
    wf_status status = wf_find_chunk(worker, &shared, err);
    if (!status && !shared && (unattended || wf_stream_is_idle(worker->stream)))
        status = leave(worker, err);
    pthread_mutex_unlock(&runner->lock);
    if (!shared) return status || unattended ? status : wf_stream_catch_up(worker->stream, 0, err);

    if (topology) settle_in(worker, topology);
    status = work_on(worker, shared, err);
    pthread_mutex_lock(&runner->lock);
    wf_release_chunk(runner, shared);
    pthread_mutex_unlock(&runner->lock);
    return status;
}

void wf_work(wf_worker *worker) {
    wf_runner *runner = worker->runner;
    wf_error err;
    wf_status status = WF_OK;
    while (!status && worker->counted) status = take_step(worker, &err);
    if (!status) status = wf_stream_secure(worker->stream, &err);
    if (!status) return;
    pthread_mutex_lock(&runner->lock);
    if (leave(worker, &err)) status = WF_ENOMEM;
    pthread_mutex_unlock(&runner->lock);
    if (status == WF_EDEVICE && worker->pool->load.is_fed) {
        wf_stream_give_up(worker->stream, &err);
    } else {
        wf_run_fail(runner, status, &err);
    }
}
