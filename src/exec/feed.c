// feed.c: keeps a GPU supplied with slices, and knows at every moment which events would be lost
// with it.
//
// Each feeder has a queue of its own, so several read and copy for one GPU without waiting for each
// other. Events count as held from before they are submitted until their totals are in the result.
#include <string.h>

#include "exec/runner.h"

static const double delivery_period = 10; // the most seconds of work that a failure can undo

static void land(wf_worker *worker, int flying) {
    wf_feed *feed = &worker->feed;
    while (feed->flying_count > flying) {
        wf_slice_ended(worker, feed->flying, NULL);
        memmove(feed->flying, feed->flying + 1, (size_t)--feed->flying_count * sizeof(wf_slice));
    }
}

wf_status wf_feed_catch_up(wf_worker *worker, int flying, wf_error *err) {
    if (worker->feed.flying_count <= flying) return WF_OK;
    WF_TRY(wf_outlet_catch_up(worker->runner, &worker->feed.outlet, flying, err));
    land(worker, flying);
    return WF_OK;
}

wf_status wf_feed_deliver(wf_worker *worker, wf_error *err) {
    wf_feed *feed = &worker->feed;
    if (!feed->held.count) return WF_OK;
    double start = wf_now();
    WF_TRY(wf_outlet_drain(worker->runner, &feed->outlet, err));
    feed->held.count = 0;
    land(worker, 0);
    wf_worker_trace(worker, "deliver", start, wf_now(), (wf_range){0});
    return WF_OK;
}

wf_status wf_feed_turn_to(wf_worker *worker, wf_plan_slot *slot, wf_error *err) {
    wf_feed *feed = &worker->feed;
    bool overdue = feed->held.count && wf_now() - feed->held_since > delivery_period;
    if (feed->outlet.slot == slot && !overdue) return WF_OK;
    WF_TRY(wf_feed_catch_up(worker, 0, err));
    WF_TRY(wf_feed_deliver(worker, err));
    wf_runner *runner = worker->runner;
    return wf_outlet_turn_to(runner, &feed->outlet, slot, runner->run->task->bindings, err);
}

static void count_copying(wf_worker *worker, uint64_t events, double seconds) {
    wf_device_load *load = &worker->pool->load;
    pthread_mutex_lock(&worker->runner->lock);
    wf_cost_add(&load->copying, events, seconds, 2 * load->workers);
    pthread_mutex_unlock(&worker->runner->lock);
}

wf_status wf_feed_submit(wf_worker *worker, const wf_slice *slice, const wf_chunk *chunk,
                         wf_rows *rows, wf_error *err) {
    wf_feed *feed = &worker->feed;
    feed->flying[feed->flying_count++] = *slice;
    if (!feed->held.count) feed->held_since = slice->claim.start;
    WF_TRY(wf_ranges_add(&feed->held, slice->events, err));

    double before = wf_queue_copy_seconds(feed->outlet.queue);
    WF_TRY(wf_outlet_submit(worker->runner, &feed->outlet, chunk, rows, err));
    wf_worker_trace(worker, "submit", slice->claim.start, wf_now(), slice->events);
    double copying = feed->outlet.queue ? wf_queue_copy_seconds(feed->outlet.queue) - before : 0;
    if (copying > 0) count_copying(worker, slice->claim.events, copying);
    // Rows cannot be taken back, so they are passed on only when their totals are safe.
    return rows ? wf_feed_deliver(worker, err) : WF_OK;
}

// The lock is held.
static wf_status hand_back(wf_worker *worker, wf_error *err) {
    wf_runner *runner = worker->runner;
    wf_run *run = runner->run;
    wf_feed *feed = &worker->feed;
    while (feed->flying_count) {
        const wf_claim *claim = &feed->flying[--feed->flying_count].claim;
        wf_balancer_drop(&worker->pool->load, claim);
        run->done += claim->events;
    }
    for (const wf_range *range = feed->held.at; feed->held.count; range++, feed->held.count--) {
        WF_TRY(wf_ranges_add(&run->pending, *range, err));
        runner->balancer.unclaimed += wf_range_size(*range);
        run->done -= wf_range_size(*range);
    }
    return wf_shelve_batch(run, &run->generated, err); // so that the earliest events come first
}

// The lock is held. Other feeders go on while their own queues work, since the device may only have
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

void wf_feed_give_up(wf_worker *worker, const wf_error *cause) {
    wf_runner *runner = worker->runner;
    wf_error err;
    double start = wf_now();
    pthread_mutex_lock(&runner->lock);
    bar(worker, cause);
    wf_status status = hand_back(worker, &err);
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->attention);
    if (status) wf_run_fail(runner, status, &err);
    wf_outlet_close(&worker->feed.outlet);
    wf_worker_trace(worker, "fail", start, wf_now(), (wf_range){0});
}
