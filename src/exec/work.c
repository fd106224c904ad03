// work.c: a worker's loop: find a chunk, claim a range of it, and run that.
#include "exec/runner.h"

// The lock is held. The claim is empty if the chunk is, or if the balancer leaves it to others.
static wf_claim claim_from(wf_worker *worker, wf_shared_chunk *shared) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    uint64_t available = wf_smaller(wf_claimable_in(run, shared), run->order.most_events);
    wf_claim claim = (shared->is_batch ? wf_balancer_claim : wf_balancer_take)(
        &runner->balancer, &worker->pool->load, available, wf_now());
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
    if (!claim.events) return status;
    wf_chunk chunk = chunk_of(worker, shared, wf_claimed(&claim));
    return wf_stream_submit(worker->stream, &claim, &chunk, err);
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
    if (!status && shared->is_batch) status = wf_end_batch(worker, err);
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
    if (status == WF_EDEVICE && worker->pool->load.is_fed && !runner->run->task->sets) {
        wf_stream_give_up(worker->stream, &err);
    } else {
        wf_run_fail(runner, status, &err);
    }
}
