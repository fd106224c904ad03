// chunks.c: finds a worker its next events: in its own chunk, in a new one, or in someone else's.
#include "exec/runner.h"

enum { LEAST_READ = 1 << 14 }; // events; a read costs far more to start than a claim does

static const double gate_period = 0.002; // between looks at a gate that is shut

// What a GPU would need copied, for each event of a chunk that is not empty.
static double bytes_per_event(const wf_module *module, const wf_chunk *chunk) {
    double bytes = 0;
    for (int i = 0; i < module->input_count; i++) {
        const wf_shape *shape = &module->inputs[i].shape;
        const int32_t *offsets = chunk->columns[i].offsets;
        if (chunk->columns[i].space) continue;
        double item = (double)wf_shape_bytes(*shape);
        bytes += shape->open ? item * (offsets[chunk->events] - offsets[0]) / chunk->events +
                                   sizeof *offsets
                             : item;
    }
    return bytes;
}

static uint64_t stop_of(const wf_run *run) { return wf_smaller(run->limit, run->pause); }

static bool has_events_before(const wf_shared_chunk *chunk, uint64_t event) {
    return chunk->next < wf_smaller(chunk->end, event);
}

uint64_t wf_claimable_in(const wf_run *run, const wf_shared_chunk *chunk) {
    uint64_t end = wf_smaller(chunk->end, stop_of(run));
    return end > chunk->next ? end - chunk->next : 0;
}

wf_status wf_shelve_chunk(wf_run *run, wf_shared_chunk *chunk, wf_error *err) {
    wf_range rest = {chunk->next, chunk->end};
    chunk->end = chunk->next;
    return wf_ranges_add(&run->pending, rest, err);
}

void wf_release_chunk(wf_runner *runner, wf_shared_chunk *chunk) {
    if (--chunk->users == 0) pthread_cond_broadcast(&runner->chunk_free);
}

// Among those that a pool can reach, or all if it is NULL.
static wf_shared_chunk *earliest_chunk(const wf_runner *runner, const wf_device_pool *reacher,
                                       uint64_t before, bool only_deserted) {
    wf_shared_chunk *earliest = NULL;
    WF_EACH_POOL (pool, runner) {
        for (wf_worker *owner = pool->workers; owner < pool->workers + pool->hired; owner++) {
            if (!has_events_before(&owner->chunk, before) || (only_deserted && owner->counted) ||
                (owner->chunk.is_private && reacher && (reacher != pool || owner->chunk.is_batch)))
                continue;
            earliest = &owner->chunk;
            before = earliest->next;
        }
    }
    return earliest;
}

bool wf_has_claimable_events(const wf_runner *runner) {
    const wf_run *run = runner->run;
    uint64_t stop = stop_of(run);
    return wf_ranges_first_event(&run->pending) < stop ||
           has_events_before(&run->generated, stop) || earliest_chunk(runner, NULL, stop, false);
}

// Gives the worker's device the first pending events, about as many as it wants. To find where they
// had best end may open a file, so the lock is dropped, and *out is empty if another was quicker.
static wf_status take_range(wf_worker *worker, uint64_t wanted, wf_range *out, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    uint64_t begin = run->pending.at->begin, end = wf_smaller(run->pending.at->end, run->limit);
    if (!worker->pool->load.is_fed)
        wanted = wf_smaller(wanted, wf_source_events_in_cache(run->task->source));
    wanted = wf_smaller(wanted > LEAST_READ ? wanted : LEAST_READ, end - begin);
    pthread_mutex_unlock(&runner->lock);
    wf_source_read_up_to(run->task->source, end);
    wf_status status = wf_source_cut(run->task->source, begin, wanted, &end, err);
    pthread_mutex_lock(&runner->lock);
    if (!status && wf_ranges_first_event(&run->pending) == begin && begin < stop_of(run))
        *out = wf_ranges_take(&run->pending, wf_smaller(end, run->limit));
    return status;
}

// Fetches and decodes a range for the worker's device. No lock is held. The chunk stops short of an
// event that faults.
static wf_status decode(wf_worker *worker, wf_range range, wf_chunk *out, wf_error *err) {
    wf_runner *runner = worker->runner;
    if (!worker->reader) WF_TRY(wf_reader_open(runner->run->task->source, &worker->reader, err));
    wf_status status = wf_reader_read(worker->reader, range.begin, range.end, out, err);
    if (status != WF_EFAULT) return status;
    wf_run_suspect(runner, range.begin + (uint64_t)out->events);
    return WF_OK;
}

void wf_adopt_chunk(wf_worker *worker, const wf_chunk *chunk) {
    const wf_module *module = worker->runner->module;
    wf_run *run = worker->runner->run;
    uint64_t first = chunk->first_event;
    int size = wf_size_of_chunk(module, chunk, run->table_size);
    worker->chunk = (wf_shared_chunk){chunk->columns, first, first, first + (uint64_t)chunk->events,
                                      .size = size};
    for (int i = 0; i < module->input_count; i++)
        worker->chunk.is_private |= chunk->columns[i].space != NULL;
    if (size > run->size) run->size = size;
}

// Drops the lock meanwhile.
static wf_status read_chunk(wf_worker *worker, uint64_t wanted, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    wf_range range = {0};
    WF_TRY(wf_shelve_chunk(run, &worker->chunk, err));
    WF_TRY(take_range(worker, wanted, &range, err));
    if (range.begin == range.end) return WF_OK;
    run->reading++;
    pthread_mutex_unlock(&runner->lock);

    double start = wf_now();
    wf_chunk chunk = {0};
    wf_status status = decode(worker, range, &chunk, err);
    if (!status) range.end = range.begin + (uint64_t)chunk.events;
    double finish = wf_now();
    wf_worker_trace(worker, "read", start, finish, range);

    pthread_mutex_lock(&runner->lock);
    run->busy += finish - start;
    run->reading--;
    if (!status && chunk.events) {
        wf_device_load *load = &worker->pool->load;
        wf_adopt_chunk(worker, &chunk);
        wf_cost_add(&load->reading, wf_range_size(range), finish - start, 2 * load->workers);
        runner->balancer.event_bytes = bytes_per_event(runner->module, &chunk);
    }
    pthread_cond_broadcast(&runner->chunk_free);
    return status;
}

static uint64_t offer_to(const wf_worker *worker) {
    const wf_runner *runner = worker->runner;
    const wf_device_load *load = &worker->pool->load;
    if (worker->chunk.is_batch && worker->chunk.next < worker->chunk.end) return 1;
    wf_choose_unpacking(runner, worker->pool);
    if (load->unpacks) return wf_batch_offer(runner, worker->pool, worker->capacity);
    return load->workers > load->quota && !load->is_fed
               ? 0
               : wf_balancer_offer(&runner->balancer, load, wf_now());
}

// A chunk that is at hand, with events before the gate. Others' chunks come last, so that data
// stay in the cache that they were read into.
static wf_shared_chunk *chunk_at_hand(wf_worker *worker, uint64_t gate) {
    wf_run *run = worker->runner->run;
    wf_shared_chunk *own = run->task->source ? &worker->chunk : &run->generated;
    if (!run->task->source && own->next == own->end && run->pending.count) {
        wf_range range = wf_ranges_take(&run->pending, UINT64_MAX);
        own->next = range.begin;
        own->end = range.end;
    }
    if (has_events_before(own, gate)) return own;
    return earliest_chunk(worker->runner, worker->pool, gate,
                          wf_ranges_first_event(&run->pending) < gate);
}

wf_status wf_find_chunk(wf_worker *worker, wf_shared_chunk **out, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    *out = NULL;
    for (;;) {
        WF_TRY(wf_run_heed_cancellation(run, err));
        bool is_overdue = run->patience > 0 && run->busy > run->patience;
        if (run->unattended && (is_overdue || !runner->balancer.unclaimed)) return WF_OK;
        uint64_t wanted = offer_to(worker);
        if (!wanted) return WF_OK;
        uint64_t gate = wf_smaller(stop_of(run), wf_order_gate(&run->order));
        *out = chunk_at_hand(worker, gate);
        if (*out) {
            (*out)->users++;
            return WF_OK;
        }
        if (wf_ranges_first_event(&run->pending) < gate && !worker->chunk.users) {
            WF_TRY((worker->pool->load.unpacks ? wf_read_batch : read_chunk)(worker, wanted, err));
        } else if (run->reading || wf_has_claimable_events(runner)) {
            wf_wait_until(&runner->chunk_free, &runner->lock, wf_now() + gate_period);
        } else {
            return WF_OK;
        }
    }
}
