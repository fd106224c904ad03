// batch.c: finds a worker its next events: in its own batch, in a new one, or in someone else's.
#include "exec/runner.h"

enum { LEAST_READ = 1 << 14 }; // events; a read costs far more to start than a slice does

static const double gate_period = 0.002; // between looks at a gate that is shut

int wf_size_of_chunk(const wf_module *module, const wf_chunk *chunk, int least) {
    int size = least;
    for (int i = 0; wf_has_growing_arrays(module) && chunk->events && i < module->input_count;
         i++) {
        int needed = module->inputs[i].shape.open ? wf_size_of(chunk->columns[i].longest) : 0;
        if (needed > size) size = needed;
    }
    return size;
}

// What a GPU would need copied, for each event of a chunk that is not empty.
static double bytes_per_event(const wf_module *module, const wf_chunk *chunk) {
    double bytes = 0;
    for (int i = 0; i < module->input_count; i++) {
        const wf_shape *shape = &module->inputs[i].shape;
        const int32_t *offsets = chunk->columns[i].offsets;
        if (chunk->columns[i].on_device) continue;
        double item = (double)wf_shape_bytes(*shape);
        bytes += shape->open ? item * (offsets[chunk->events] - offsets[0]) / chunk->events +
                                   sizeof *offsets
                             : item;
    }
    return bytes;
}

static uint64_t stop_of(const wf_run *run) { return wf_smaller(run->limit, run->pause); }

static bool has_events_before(const wf_batch *batch, uint64_t event) {
    return batch->next < wf_smaller(batch->end, event);
}

uint64_t wf_batch_events(const wf_run *run, const wf_batch *batch) {
    uint64_t end = wf_smaller(batch->end, stop_of(run));
    return end > batch->next ? end - batch->next : 0;
}

wf_status wf_shelve_batch(wf_run *run, wf_batch *batch, wf_error *err) {
    wf_range rest = {batch->next, batch->end};
    batch->end = batch->next;
    return wf_ranges_add(&run->pending, rest, err);
}

void wf_release_batch(wf_runner *runner, wf_batch *batch) {
    if (--batch->users == 0) pthread_cond_broadcast(&runner->batch_free);
}

static wf_batch *earliest_batch(const wf_runner *runner, uint64_t before, bool only_deserted) {
    wf_batch *earliest = NULL;
    WF_EACH_POOL (pool, runner) {
        for (wf_worker *owner = pool->workers; owner < pool->workers + pool->hired; owner++) {
            if (!has_events_before(&owner->batch, before) || (only_deserted && owner->counted))
                continue;
            earliest = &owner->batch;
            before = earliest->next;
        }
    }
    return earliest;
}

bool wf_has_claimable_events(const wf_runner *runner) {
    const wf_run *run = runner->run;
    uint64_t stop = stop_of(run);
    return wf_ranges_first_event(&run->pending) < stop ||
           has_events_before(&run->generated, stop) || earliest_batch(runner, stop, false);
}

// Drops the lock while it reads.
static wf_status read_batch(wf_worker *worker, uint64_t wanted, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    WF_TRY(wf_shelve_batch(run, &worker->batch, err));
    uint64_t begin = run->pending.at->begin, end = wf_smaller(run->pending.at->end, run->limit),
             cut;
    wanted = wf_smaller(wanted > LEAST_READ ? wanted : LEAST_READ, end - begin);
    WF_TRY(wf_source_cut(run->task->source, begin, wanted, &cut, err));
    end = wf_ranges_take(&run->pending, wf_smaller(cut, end)).end;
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
    double finish = wf_now();
    wf_worker_trace(worker, "read", start, finish, (wf_range){begin, end});

    pthread_mutex_lock(&runner->lock);
    run->busy += finish - start;
    run->reading--;
    if (!status && chunk.events) {
        int size = wf_size_of_chunk(runner->module, &chunk, run->table_size);
        worker->batch = (wf_batch){chunk.columns, begin, begin, end, .size = size};
        if (size > run->size) run->size = size;
        wf_cost_add(&runner->balancer.reading, end - begin, finish - start,
                    2 * runner->balancer.cores);
        runner->balancer.event_bytes = bytes_per_event(runner->module, &chunk);
    }
    pthread_cond_broadcast(&runner->batch_free);
    return status;
}

static uint64_t offer_to(const wf_worker *worker) {
    const wf_runner *runner = worker->runner;
    const wf_device_load *load = &worker->pool->load;
    return load->workers > load->quota && !load->is_fed
               ? 0
               : wf_balancer_offer(&runner->balancer, load, wf_now());
}

// A batch that is at hand, with events before the gate. Others' batches come last, so that data
// stay in the cache that they were read into.
static wf_batch *batch_at_hand(wf_worker *worker, uint64_t gate) {
    wf_run *run = worker->runner->run;
    wf_batch *own = run->task->source ? &worker->batch : &run->generated;
    if (!run->task->source && own->next == own->end && run->pending.count) {
        wf_range range = wf_ranges_take(&run->pending, UINT64_MAX);
        own->next = range.begin;
        own->end = range.end;
    }
    if (has_events_before(own, gate)) return own;
    return earliest_batch(worker->runner, gate, wf_ranges_first_event(&run->pending) < gate);
}

wf_status wf_find_batch(wf_worker *worker, wf_batch **out, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    *out = NULL;
    for (;;) {
        WF_TRY(wf_run_heed_cancellation(run, err));
        uint64_t wanted = offer_to(worker);
        if (!wanted) return WF_OK;
        uint64_t gate = wf_smaller(stop_of(run), wf_order_gate(&run->order));
        *out = batch_at_hand(worker, gate);
        if (*out) {
            (*out)->users++;
            return WF_OK;
        }
        if (wf_ranges_first_event(&run->pending) < gate && !worker->batch.users) {
            WF_TRY(read_batch(worker, wanted, err));
        } else if (run->reading || wf_has_claimable_events(runner)) {
            wf_wait_until(&runner->batch_free, &runner->lock, wf_now() + gate_period);
        } else {
            return WF_OK;
        }
    }
}
