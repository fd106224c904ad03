// sets.c: runs a claim's events once for each of a task's sets of params.
//
// A core takes them a block at a time, so that only the first set reads a block from memory. One
// queue serves all sets, and is drained after each. Blocks grow until that costs little.
#include <math.h>
#include <stdlib.h>

#include "exec/runner.h"

enum { BLOCK_BYTES = 256 << 10, WORK_PER_SWITCH = 50, BLOCK_MULTIPLE = 1 << 10 };

// The seconds that all sets together have spent on a block.
typedef struct block_times {
    double computing, switching;
} block_times;

static wf_status run_set(wf_run *run, size_t index, wf_queue *queue, const wf_chunk *block,
                         block_times *times, wf_error *err) {
    const wf_param_set *set = &run->task->sets[index];
    if (atomic_load(run->task->cancelled))
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    double start = wf_now();
    WF_TRY(wf_queue_follow(queue, &set->bindings, err));
    double switched = wf_now();
    WF_TRY(wf_queue_submit(queue, block, NULL, err));
    double computed = wf_now();
    pthread_mutex_t *lock = &run->set_locks[index % WF_SET_LOCKS];
    pthread_mutex_lock(lock);
    wf_status status = wf_queue_drain(queue, set->tally, err);
    pthread_mutex_unlock(lock);
    times->computing += computed - switched;
    times->switching += wf_now() - computed + switched - start;
    return status;
}

// Workers start at different sets, so as not to wait for each other.
static wf_status run_block(wf_worker *worker, wf_queue *queue, const wf_chunk *block,
                           block_times *times, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_device_pool *pool = worker->pool;
    size_t count = runner->run->task->set_count, first = (size_t)(worker - pool->workers);
    for (size_t i = 0; i < count; i++) {
        if (pool->load.is_fed) { // the balancer times a GPU from its last sign of life
            pthread_mutex_lock(&runner->lock);
            pool->load.mark = wf_now();
            pthread_mutex_unlock(&runner->lock);
        }
        WF_TRY(run_set(runner->run, (first + i) % count, queue, block, times, err));
    }
    return WF_OK;
}

wf_status wf_run_sets(wf_worker *worker, wf_queue *queue, const wf_chunk *chunk, double *seconds,
                      wf_error *err) {
    wf_runner *runner = worker->runner;
    const wf_module *module = runner->module;
    const wf_task *task = runner->run->task;
    pthread_mutex_lock(&runner->lock);
    double bytes = worker->pool->load.is_fed ? 0 : runner->balancer.event_bytes;
    pthread_mutex_unlock(&runner->lock);
    double wanted = bytes > 0 ? BLOCK_BYTES / bytes : WF_MAX_CHUNK;

    *seconds = 0;
    wf_chunk block = {.first_event = chunk->first_event, .columns = worker->columns};
    for (int32_t left = chunk->events; left; left -= block.events) {
        for (int i = 0; i < module->input_count; i++)
            worker->columns[i] = wf_column_after(&worker->columns[i], &module->inputs[i].shape,
                                                 (uint64_t)block.events);
        block.first_event += (uint64_t)block.events;
        block.events = (int32_t)fmin(left, ceil(wanted / BLOCK_MULTIPLE) * BLOCK_MULTIPLE);
        block_times times = {0};
        WF_TRY(run_block(worker, queue, &block, &times, err));
        *seconds += times.computing / (double)task->set_count;
        wanted = fmax(wanted, block.events * WORK_PER_SWITCH * times.switching / times.computing);
    }
    return WF_OK;
}
