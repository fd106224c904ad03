// stream.c: keeps a device supplied with events, and knows at every moment which would be lost with
// it.
//
// Each worker has a queue of its own, so several read and copy for one GPU without waiting for each
// other. On a core a claim has ended as soon as it is submitted, and nothing can be lost.
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "exec/runner.h"
#include "fold/sparse.h"

static const double securing_period = 10; // the most seconds of work that a failure can undo
static const double long_drain = 5e-4;    // seconds

struct wf_stream {
    wf_worker *worker;
    const wf_ready_plan *plan;
    wf_queue *queue;
    wf_intake intake;
    uint64_t events;                  // submitted since the last drain
    wf_claim flying[WF_STREAM_DEPTH]; // not known to have ended, oldest first
    int flying_count;
    wf_ranges at_risk; // from before they are submitted until their totals are in the result
    double at_risk_since;
};

wf_stream *wf_stream_new(wf_worker *worker) {
    wf_stream *stream = calloc(1, sizeof *stream);
    if (stream) *stream = (wf_stream){worker, .intake.module = worker->runner->module};
    return stream;
}

static void close_queue(wf_stream *stream) {
    wf_queue_close(stream->queue);
    wf_intake_release(&stream->intake);
    stream->queue = NULL;
    stream->events = 0;
}

void wf_stream_close(wf_stream *stream) {
    close_queue(stream);
    stream->flying_count = 0;
    stream->at_risk.count = 0;
}

void wf_stream_free(wf_stream *stream) {
    if (!stream) return;
    close_queue(stream);
    wf_ranges_release(&stream->at_risk);
    free(stream);
}

bool wf_stream_is_idle(const wf_stream *stream) { return !stream->flying_count; }

bool wf_stream_looks_finite(const wf_stream *stream) {
    return !stream->events || wf_queue_looks_finite(stream->queue);
}

// A fault spoils the queue. Lower events may yet come, and they get a fresh one.
static wf_status absorb_fault(wf_stream *stream, wf_status status) {
    if (status != WF_EFAULT) return status;
    wf_run_suspect(stream->worker->runner, wf_queue_fault(stream->queue));
    close_queue(stream);
    return WF_OK;
}

static void account_for(const wf_stream *stream, const wf_claim *claim) {
    wf_device_pool *pool = stream->worker->pool;
    wf_runner *runner = stream->worker->runner;
    wf_run *run = runner->run;
    bool interpreted = stream->plan->is_fallback;
    double now = wf_now(), start = claim->start;
    pthread_mutex_lock(&runner->lock);
    if (run->faulted) { // it may have been cut short
        wf_balancer_drop(&pool->load, claim);
    } else {
        start = wf_balancer_finish(&pool->load, claim, now);
    }
    run->busy += now - start;
    run->done += claim->events;
    if (interpreted) run->interpreted += claim->events;
    pthread_mutex_unlock(&runner->lock);
    wf_plan_cache_observe(pool->plans, stream->plan, claim->events, now - start);
    wf_trace_line line = wf_worker_line(stream->worker);
    if (!stream->plan->info->on_host) line.member = WF_LINE_DEVICE;
    wf_trace_span(run->trace, line, interpreted ? "interpret" : "compute", start, now,
                  wf_claimed(claim));
}

static void land(wf_stream *stream, int flying) {
    while (stream->flying_count > flying) {
        account_for(stream, stream->flying);
        memmove(stream->flying, stream->flying + 1,
                (size_t)--stream->flying_count * sizeof(wf_claim));
    }
}

wf_status wf_stream_catch_up(wf_stream *stream, int flying, wf_error *err) {
    if (stream->flying_count <= flying) return WF_OK;
    if (stream->queue) WF_TRY(absorb_fault(stream, wf_queue_catch_up(stream->queue, flying, err)));
    land(stream, flying);
    return WF_OK;
}

wf_status wf_stream_drain(wf_stream *stream, wf_error *err) {
    if (stream->events) {
        wf_run *run = stream->worker->runner->run;
        wf_device_share share = {stream->plan->info->name, wf_plan_schedule(stream->plan->plan),
                                 stream->events};
        stream->events = 0;
        pthread_mutex_lock(&run->result_lock);
        wf_status status =
            wf_intake_combine(&stream->intake, stream->queue, run->result->tally, err);
        if (!status) status = wf_result_add_device(run->result, &share, err);
        pthread_mutex_unlock(&run->result_lock);
        WF_TRY(absorb_fault(stream, status));
    }
    stream->at_risk.count = 0;
    land(stream, 0);
    return WF_OK;
}

typedef struct joining {
    const wf_worker *workers;
    wf_tally **tallies; // one for each
    int first, step;
} joining;

static wf_status drain_apart(void *context, int index, wf_error *err) {
    const joining *j = context;
    const wf_stream *stream = j->workers[j->first + index].stream;
    const wf_module *module = stream->intake.module;
    wf_tally **tally = &j->tallies[j->first + index];
    WF_TRY(wf_tally_new(module->outputs, module->output_count, tally, err));
    return stream->events ? wf_queue_drain(stream->queue, *tally, err) : WF_OK;
}

static wf_status join_pair(void *context, int index, wf_error *err) {
    const joining *j = context;
    wf_tally **pair = j->tallies + (size_t)2 * (size_t)(index * j->step);
    wf_status status = wf_tally_take(pair[0], pair[j->step], err);
    wf_tally_free(pair[j->step]);
    pair[j->step] = NULL;
    return status;
}

// The first drain shows whether the others are worth their threads.
wf_status wf_streams_join(const wf_worker *workers, int count, wf_error *err) {
    joining j = {workers, calloc((size_t)count, sizeof(wf_tally *)), .step = 1};
    if (!j.tallies) return wf_out_of_memory(err);
    double start = wf_now();
    wf_status status = drain_apart(&j, 0, err);
    int threads = wf_now() - start > long_drain ? count : 1;
    j.first = 1;
    if (!status) status = wf_in_parallel(count - 1, threads, drain_apart, &j, err);
    for (; !status && j.step < count; j.step *= 2)
        status = wf_in_parallel((count + j.step - 1) / (2 * j.step), threads, join_pair, &j, err);
    if (!status) status = wf_tally_take(workers->runner->run->result->tally, *j.tallies, err);
    for (int i = 0; i < count; i++) wf_tally_free(j.tallies[i]);
    free(j.tallies);
    return status;
}

wf_status wf_stream_secure(wf_stream *stream, wf_error *err) {
    if (!stream->at_risk.count) return WF_OK;
    double start = wf_now();
    WF_TRY(wf_stream_drain(stream, err));
    wf_worker_trace(stream->worker, "deliver", start, wf_now(), (wf_range){0});
    return WF_OK;
}

wf_status wf_stream_turn_to(wf_stream *stream, const wf_ready_plan *plan,
                            const wf_bindings *bindings, wf_error *err) {
    bool overdue = stream->at_risk.count && wf_now() - stream->at_risk_since > securing_period;
    if (stream->plan != plan || !stream->queue || overdue) {
        WF_TRY(wf_stream_catch_up(stream, 0, err));
        WF_TRY(wf_stream_secure(stream, err));
    }
    if (stream->plan == plan && stream->queue) return WF_OK;
    WF_TRY(wf_stream_drain(stream, err));
    close_queue(stream);
    stream->plan = plan;
    return wf_queue_open(plan->plan, bindings, &stream->queue, err);
}

static void count_copying(const wf_worker *worker, uint64_t events, double seconds) {
    wf_device_load *load = &worker->pool->load;
    pthread_mutex_lock(&worker->runner->lock);
    wf_cost_add(&load->copying, events, seconds, 2 * load->workers);
    pthread_mutex_unlock(&worker->runner->lock);
}

// What a sink has been given cannot be taken back, so the totals must first be safe.
static wf_status pass_on(wf_stream *stream, wf_range events, wf_error *err) {
    wf_runner *runner = stream->worker->runner;
    if (!stream->intake.rows) return WF_OK;
    WF_TRY(wf_stream_secure(stream, err));
    if (!stream->queue) return WF_OK; // after a fault
    double start = wf_now();
    WF_TRY(wf_order_deliver(&runner->run->order, events, &stream->intake,
                            !stream->plan->info->on_host, err));
    double end = wf_now();
    wf_worker_trace(stream->worker, "rows", start, end, events);
    pthread_mutex_lock(&runner->lock);
    wf_cost_add(&runner->balancer.writing, wf_range_size(events), end - start,
                2 * runner->balancer.cores);
    pthread_mutex_unlock(&runner->lock);
    return WF_OK;
}

// The claim is timed as if it had run once, so that a pace holds for any number of sets.
static wf_status submit_sets(wf_stream *stream, const wf_chunk *chunk, wf_error *err) {
    double seconds;
    WF_TRY(wf_run_sets(stream->worker, stream->queue, chunk, &seconds, err));
    WF_TRY(wf_queue_follow(stream->queue, stream->worker->runner->run->task->bindings, err));
    stream->flying[stream->flying_count - 1].start = wf_now() - seconds;
    return wf_stream_catch_up(stream, 0, err);
}

wf_status wf_stream_submit(wf_stream *stream, const wf_claim *claim, const wf_chunk *chunk,
                           wf_error *err) {
    bool on_host = stream->plan->info->on_host;
    WF_TRY(wf_order_receive(&stream->worker->runner->run->order, wf_claimed(claim), &stream->intake,
                            err));
    stream->flying[stream->flying_count++] = *claim;
    if (!stream->at_risk.count) stream->at_risk_since = claim->start;
    if (!on_host) WF_TRY(wf_ranges_add(&stream->at_risk, wf_claimed(claim), err));
    stream->events += claim->events;
    if (stream->worker->runner->run->task->sets)
        return absorb_fault(stream, submit_sets(stream, chunk, err));
    double before = wf_queue_copy_seconds(stream->queue);
    WF_TRY(absorb_fault(stream, wf_intake_submit(&stream->intake, stream->queue, chunk, err)));
    if (on_host) WF_TRY(wf_stream_catch_up(stream, 0, err));
    if (!on_host)
        wf_worker_trace(stream->worker, "submit", claim->start, wf_now(), wf_claimed(claim));
    double copying = stream->queue ? wf_queue_copy_seconds(stream->queue) - before : 0;
    if (copying > 0) count_copying(stream->worker, claim->events, copying);
    return pass_on(stream, wf_claimed(claim), err);
}

// The lock is held.
static wf_status hand_back(const wf_stream *stream, wf_error *err) {
    wf_runner *runner = stream->worker->runner;
    wf_run *run = runner->run;
    for (int i = 0; i < stream->flying_count; i++) {
        wf_balancer_drop(&stream->worker->pool->load, &stream->flying[i]);
        run->done += stream->flying[i].events;
    }
    for (size_t i = 0; i < stream->at_risk.count; i++) {
        wf_range range = stream->at_risk.at[i];
        WF_TRY(wf_ranges_add(&run->pending, range, err));
        runner->balancer.unclaimed += wf_range_size(range);
        run->done -= wf_range_size(range);
    }
    return wf_shelve_chunk(run, &run->generated, err); // so that the earliest events come first
}

// The lock is held. Other workers go on while their own queues work, since the device may only have
// been short of memory for one more. None is added.
static void bar(wf_worker *worker, const wf_error *cause) {
    wf_device_pool *pool = worker->pool;
    if (!pool->failed) pool->failure = *cause;
    pool->failed = worker->barred = true;
    pool->load.most_workers = 0;
    for (int i = 0; i < pool->worker_count; i++) {
        pool->workers[i].barred |= i >= pool->hired;
        pool->load.most_workers += !pool->workers[i].barred;
    }
}

void wf_stream_give_up(wf_stream *stream, const wf_error *cause) {
    wf_runner *runner = stream->worker->runner;
    wf_error err;
    double start = wf_now();
    pthread_mutex_lock(&runner->lock);
    bar(stream->worker, cause);
    wf_status status = hand_back(stream, &err);
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->attention);
    if (status) wf_run_fail(runner, status, &err);
    wf_stream_close(stream);
    wf_worker_trace(stream->worker, "fail", start, wf_now(), (wf_range){0});
}
