// unpack.c: lets a GPU's feeders send it packed bytes, and decides when they should.
//
// A feeder takes a batch of events, fetches it, sleeps while the device unpacks it, and claims it
// whole. It has one batch at a time, so the stages overlap because there are several feeders. What
// the device declines becomes pending again, and is then decoded by a core.
#include "emit/arguments.h"
#include "exec/runner.h"
#include "source/unpacking.h"

enum { LEAST_CAPACITY = 16 << 20, MOST_BACKING_OFF = 6 };

// Rows are written in order, so one large batch would keep all the other workers waiting.
void wf_weigh_input(wf_runner *runner) {
    wf_run *run = runner->run;
    const wf_task *task = run->task;
    bool forced = wf_must_unpack();
    wf_event_weight weight;
    run->is_weighed = true;
    if (!task->source || runner->placement.holder ||
        (!forced && wf_has_chunk_outputs(runner->module)) ||
        !wf_should_unpack(task->source, task->begin, run->total, &weight))
        return;
    pthread_mutex_lock(&runner->lock);
    run->weight = weight;
    run->must_unpack = forced;
    runner->balancer.packed_bytes = weight.packed;
    pthread_mutex_unlock(&runner->lock);
}

// OpenCL has no way to put columns that are on the device into a bundle.
void wf_choose_unpacking(const wf_runner *runner, wf_device_pool *pool) {
    const wf_run *run = runner->run;
    const wf_device_info *info = pool->plan ? pool->plan->info : NULL;
    pool->load.unpacks = info && !info->on_host && run->weight.room > 0 &&
                         (info->is_gpu || run->must_unpack) &&
                         wf_ranges_first_event(&run->pending) >= pool->unpacking.declined_end &&
                         (info->target.dialect == WF_DIALECT_CUDA ||
                          !wf_bundles_columns(runner->module, &info->target));
    // A device that is a CPU leaves no core idle for further feeders, and Oclgrind takes only one.
    if (pool->load.unpacks && !info->is_gpu && pool->load.most_workers > runner->balancer.cores)
        pool->load.most_workers = runner->balancer.cores;
}

// ---- Memory

static wf_status size_batches(const wf_worker *worker, double room, uint64_t *capacity,
                              wf_error *err) {
    const wf_run *run = worker->runner->run;
    wf_pool_unpacking *shared = &worker->pool->unpacking;
    if (!shared->decoders) {
        wf_device *device = wf_plan_cache_device(worker->pool->plans);
        WF_TRY(wf_unpacking_memory(device, &shared->memory, err));
        WF_TRY(wf_gpu_decoders_new(device, &shared->decoders, err));
    }
    uint64_t feeders = wf_smaller((uint64_t)worker->pool->worker_count, WF_MOST_UNPACKING_FEEDERS);
    *capacity = wf_batch_capacity(shared->memory / feeders, room, run->total);
    return WF_OK;
}

// A card that others have filled meanwhile gets smaller batches. No lock is held.
static wf_status equip(wf_worker *worker, uint64_t event, double room, wf_error *err) {
    wf_pool_unpacking *shared = &worker->pool->unpacking;
    uint64_t capacity;
    pthread_mutex_lock(&shared->setup);
    wf_status status = size_batches(worker, room, &capacity, err);
    pthread_mutex_unlock(&shared->setup);
    WF_TRY(status);
    if (capacity > 2 * worker->capacity) wf_worker_close_unpacker(worker);
    for (; !worker->unpacker; capacity /= 2) {
        worker->capacity = capacity;
        if (!capacity || (wf_unpacker_open(shared->decoders, capacity, &worker->unpacker, NULL) &&
                          capacity < LEAST_CAPACITY))
            return WF_EDECLINED;
    }
    status = wf_unpacker_prepare(worker->unpacker, worker->runner->run->task->source, event, err);
    return status == WF_EDECLINED ? WF_OK : status;
}

void wf_worker_close_unpacker(wf_worker *worker) {
    wf_unpacker_close(worker->unpacker);
    worker->unpacker = NULL;
    worker->capacity = 0;
}

// ---- Batches

uint64_t wf_batch_offer(const wf_runner *runner, const wf_device_pool *pool, uint64_t capacity) {
    const wf_run *run = runner->run;
    uint64_t most = wf_smaller(wf_batch_events(capacity, run->weight.room), run->order.most_events);
    return wf_balancer_batch(&runner->balancer, &pool->load, (double)most, wf_now());
}

// What is rare in one range is often common in its file, so the cores get more after each refusal.
static void note_refusal(wf_pool_unpacking *shared, wf_range range) {
    uint64_t more = wf_range_size(range) * ((UINT64_C(1) << shared->refusals) - 1);
    shared->declined_end = wf_larger(shared->declined_end, range.end + more);
    if (shared->refusals < MOST_BACKING_OFF) shared->refusals++;
}

// The lock is held, and dropped meanwhile. No more feeders read at once than the job has cores.
static wf_status fetch(wf_worker *worker, wf_range *range, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    wf_event_weight weight;
    run->fetching++;
    pthread_mutex_unlock(&runner->lock);
    worker->batch_start = wf_now();
    bool weighed = !wf_source_weigh(run->task->source, range->end - 1, &weight);
    wf_status status =
        wf_unpacker_start(worker->unpacker, run->task->source, range->begin, &range->end, err);
    double end = wf_now();
    wf_worker_trace(worker, "fetch", worker->batch_start, end, *range);
    pthread_mutex_lock(&runner->lock);
    run->fetching--;
    pthread_cond_broadcast(&runner->chunk_free);
    run->busy += end - worker->batch_start;
    if (weighed) run->weight.room = weight.room;
    wf_device_load *load = &worker->pool->load;
    if (!status)
        wf_cost_add(&load->fetching, wf_range_size(*range), end - worker->batch_start,
                    2 * load->workers);
    return status;
}

static wf_status await_columns(wf_worker *worker, wf_range range, wf_chunk *chunk, wf_error *err) {
    pthread_mutex_unlock(&worker->runner->lock);
    double start = wf_now();
    wf_status status = wf_unpacker_finish(worker->unpacker, chunk, err);
    wf_worker_trace(worker, status ? "decline" : "unpack", start, wf_now(), range);
    pthread_mutex_lock(&worker->runner->lock);
    return status;
}

static wf_status unpack_batch(wf_worker *worker, uint64_t wanted, wf_error *err) {
    wf_run *run = worker->runner->run;
    wf_device_pool *pool = worker->pool;
    uint64_t begin = wf_ranges_first_event(&run->pending);
    // A launch has one file's random numbers, and OpenCL's buffers cannot be cut for several.
    uint64_t limit =
        wf_smaller(run->limit, wf_stream_run_of(&run->task->bindings->streams, begin).end);
    wf_range taken = wf_ranges_take(&run->pending, wf_smaller(begin + wanted, limit)),
             range = taken;
    wf_chunk chunk;
    run->reading++;
    pool->load.unpacking += wf_range_size(taken);
    wf_status status = fetch(worker, &range, err);
    if (!status) status = await_columns(worker, range, &chunk, err);
    pool->load.unpacking -= wf_range_size(taken);
    run->reading--;
    pthread_cond_broadcast(&worker->runner->chunk_free);
    if (status == WF_EDECLINED) note_refusal(&pool->unpacking, range);
    if (!status) {
        pool->unpacking.refusals = 0;
        wf_adopt_chunk(worker, &chunk);
        worker->chunk.is_batch = true;
        taken.begin = range.end;
    }
    WF_TRY(wf_ranges_add(&run->pending, taken, status ? NULL : err));
    return status == WF_EDECLINED ? WF_OK : status;
}

// A feeder gets ready before it takes any events, since that may take a compiler's time.
wf_status wf_read_batch(wf_worker *worker, uint64_t wanted, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    WF_TRY(wf_shelve_chunk(run, &worker->chunk, err));
    if (worker->is_equipped && run->fetching >= runner->balancer.cores) {
        pthread_cond_wait(&runner->chunk_free, &runner->lock);
        return WF_OK;
    }
    if (worker->is_equipped) return unpack_batch(worker, wanted, err);
    uint64_t event = wf_ranges_first_event(&run->pending);
    double room = run->weight.room;
    pthread_mutex_unlock(&runner->lock);
    double start = wf_now();
    wf_status status = equip(worker, event, room, err);
    wf_worker_trace(worker, "equip", start, wf_now(), (wf_range){0});
    pthread_mutex_lock(&runner->lock);
    worker->is_equipped = !status;
    if (status == WF_EDECLINED) worker->pool->unpacking.declined_end = UINT64_MAX;
    return status == WF_EDECLINED ? WF_OK : status;
}

wf_status wf_end_batch(wf_worker *worker, wf_error *err) {
    wf_runner *runner = worker->runner;
    WF_TRY(wf_stream_catch_up(worker->stream, 0, err));
    pthread_mutex_lock(&runner->lock);
    wf_shared_chunk *chunk = &worker->chunk;
    wf_balancer_end_batch(&worker->pool->load, chunk->next - chunk->first,
                          wf_now() - worker->batch_start);
    wf_status status = wf_shelve_chunk(runner->run, chunk, err);
    pthread_mutex_unlock(&runner->lock);
    return status;
}
