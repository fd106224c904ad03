// supervise.c: what the calling thread does while workers run a job: it keeps them supplied and as
// many as the balancer wants, calls for better plans and GPUs, takes snapshots, and reports
// progress.
#include <math.h>

#include "exec/runner.h"

enum { MANY_EVENTS = 1 << 16 }; // worth every thread from the start

static const double first_look = 500e-6, longest_look = 0.01, progress_period = 0.05;
static const double pausing_seconds = 0.7; // that a cancelled run may spend on reaching a snapshot
static const double placing_seconds = 0.5; // a job with this much left repays a look at the cores
static const double stalled_seconds = 10;  // that a GPU's claim is overdue before the user is told

typedef struct supervisor {
    wf_runner *runner;
    wf_run *run;
    double now;
    double rate;         // the latest that was known
    double reported;     // progress
    double looked;       // for stalls
    double saved;        // the latest snapshot
    uint64_t saved_done; // and the events that it had
    double cancelled_at; // or 0
} supervisor;

void wf_report_progress(const wf_run *run, uint64_t done) {
    const wf_listener *listener = run->task->listener;
    if (listener->progress) listener->progress(listener->progress_context, done, run->total);
}

// ---- Events

static bool wants_events(supervisor *s) {
    const wf_balancer *balancer = &s->runner->balancer;
    pthread_mutex_lock(&s->runner->lock);
    bool wants = balancer->open_ended && !s->run->failure && !s->run->faulted && !s->cancelled_at &&
                 (double)balancer->unclaimed <= s->rate * WF_SUPPLY_SECONDS;
    pthread_mutex_unlock(&s->runner->lock);
    return wants;
}

static wf_status draw_supply(supervisor *s, wf_error *err) {
    const wf_supply *supply = s->run->task->supply;
    while (supply && wants_events(s)) {
        wf_range range = {0};
        bool last = false;
        WF_TRY(supply->next(supply->context, s->rate, &range, &last, err));
        WF_TRY(wf_run_give(s->runner, range, err));
        pthread_mutex_lock(&s->runner->lock);
        s->runner->balancer.open_ended = !last;
        pthread_mutex_unlock(&s->runner->lock);
        if (range.begin == range.end) break;
    }
    return WF_OK;
}

// ---- Snapshots

// The lock is held.
static wf_status call_pause(supervisor *s, wf_error *err) {
    wf_run *run = s->run;
    const wf_snapshots *snapshots = run->task->snapshots;
    WF_TRY(wf_run_heed_cancellation(run, err));
    if (!snapshots) return WF_OK;
    if (!s->cancelled_at && atomic_load(run->task->cancelled)) s->cancelled_at = s->now;
    if (s->cancelled_at && run->task->sink && s->now - s->cancelled_at > pausing_seconds)
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    // However short the period is, the workers get a turn.
    bool due = snapshots->period > 0 && s->now - s->saved >= snapshots->period &&
               run->done != s->saved_done;
    bool ending = !s->runner->balancer.open_ended && !s->runner->balancer.unclaimed;
    if (s->cancelled_at || (due && !ending)) wf_run_pause(run);
    return WF_OK;
}

// No worker is at work, so nothing needs the lock.
static wf_status take_snapshot(supervisor *s, wf_error *err) {
    wf_run *run = s->run;
    const wf_snapshots *snapshots = run->task->snapshots;
    bool cancelled = atomic_load(run->task->cancelled);
    double start = wf_now();
    wf_run_gather(s->runner);
    run->pause = UINT64_MAX;
    if (!run->failure && !run->faulted)
        WF_TRY(snapshots->take(snapshots->context, run->result, err));
    s->saved = wf_now();
    s->saved_done = run->done;
    wf_trace_span(run->trace, (wf_trace_line){0}, "snapshot", start, s->saved, (wf_range){0});
    return cancelled ? wf_fail(err, WF_ECANCELLED, "the run was cancelled") : WF_OK;
}

// ---- Devices and threads

static void look_at_cores(wf_runner *runner) {
    runner->topology_sought = true;
    int computing = 0;
    WF_EACH_POOL (pool, runner) computing += pool->load.is_fed ? 0 : pool->worker_count;
    wf_topology *topology = wf_topology_load(computing);
    pthread_mutex_lock(&runner->lock);
    runner->topology = topology;
    pthread_mutex_unlock(&runner->lock);
}

// Only a job that has columns to copy, and might have a GPU to copy them to, looks these up.
static void recall_flows(wf_runner *runner) {
    runner->knows_flows = true;
    if (!runner->module->input_count || !(runner->automatic || runner->pools->next)) return;
    wf_flows flows = wf_flows_recall();
    pthread_mutex_lock(&runner->lock);
    runner->balancer.flows = flows;
    pthread_mutex_unlock(&runner->lock);
}

// Only the fastest device is tuned, since it does most of the job.
static void tune_fastest(wf_runner *runner, double elapsed, double left) {
    wf_run_outlook run = {.elapsed = elapsed,
                          .left = left,
                          .is_shared = runner->run->task->supply,
                          .cores = runner->balancer.cores};
    wf_plan_cache *fastest = NULL;
    bool is_unpacking = false; // a kernel cannot be timed among the decoders
    pthread_mutex_lock(&runner->lock);
    WF_EACH_POOL (pool, runner) {
        double each = pool->plan && pool->hired ? wf_cost_each(&pool->load.pace->cost) : 0;
        is_unpacking |= pool->load.unpacks && pool->hired;
        int width = pool->load.is_fed ? 1 : pool->worker_count;
        if (each == 0 || width / each <= run.rate) continue;
        fastest = pool->plans;
        run.plan = pool->plan;
        run.rate = width / each;
        run.width = width;
        run.turn = pool->load.pace->longest;
    }
    pthread_mutex_unlock(&runner->lock);
    if (fastest && !is_unpacking) wf_plan_cache_tune(fastest, &run);
}

// Starts what would make the rest of the job quicker. Returns how many threads are busy with that.
static int speed_up(supervisor *s, double left) {
    wf_runner *runner = s->runner;
    double elapsed = s->now - s->run->start;
    if (!runner->knows_flows && runner->spent + elapsed > WF_SETTLING_SECONDS / 5)
        recall_flows(runner);
    if (!s->run->is_weighed && runner->automatic &&
        runner->spent + elapsed > WF_SETTLING_SECONDS / 5)
        wf_weigh_input(runner);
    bool may_move = runner->automatic && !runner->module->is_direct; // or its memory is the host's
    int busy = may_move ? wf_start_gpus(runner, elapsed, left) : 0;
    WF_EACH_POOL (pool, runner)
        busy += wf_plan_cache_improve(pool->plans, runner->spent + elapsed, left);
    if (busy) runner->last_setup = s->now;
    bool is_long = elapsed > WF_STEADYING_SECONDS && left > placing_seconds;
    if (is_long && wf_is_steady(runner) && !runner->topology_sought) look_at_cores(runner);
    if (!busy) tune_fastest(runner, elapsed, left);
    wf_warn_about_tuning(runner);
    return busy;
}

// The lock is held. A small job starts on one thread, in case that is all that it needs.
static int workers_wanted(const supervisor *s, const wf_device_pool *pool) {
    const wf_runner *runner = s->runner;
    const wf_device_load *load = &pool->load;
    uint64_t events = runner->balancer.unclaimed;
    if (load->workers >= load->quota || (pool->on_demand && !pool->plan) ||
        !wf_has_claimable_events(runner) ||
        !(load->unpacks ? wf_batch_offer(runner, pool, 0)
                        : wf_balancer_offer(&runner->balancer, load, s->now)))
        return 0;
    if (!pool->hired && events < MANY_EVENTS && runner->seconds_per_event == 0) return 1;
    return (int)wf_smaller((uint64_t)load->quota, events + (uint64_t)load->workers);
}

// The job can do without threads that the system refuses, while it has any.
static wf_status hire(supervisor *s, wf_error *err) {
    wf_runner *runner = s->runner;
    const wf_device_pool *failed = NULL;
    wf_status refusal = WF_OK;
    bool has_device = false;
    WF_EACH_POOL (pool, runner) {
        pthread_mutex_lock(&runner->lock);
        int wanted = workers_wanted(s, pool);
        has_device |= pool->load.most_workers > 0;
        if (pool->failed) failed = pool;
        pthread_mutex_unlock(&runner->lock);
        wf_status status = wf_pool_hire(pool, wanted, err);
        if (status) refusal = status;
    }
    if (failed && !has_device) return wf_fail(err, WF_EDEVICE, "%s", failed->failure.message);
    pthread_mutex_lock(&runner->lock);
    if (s->run->working) refusal = WF_OK;
    pthread_mutex_unlock(&runner->lock);
    return refusal;
}

// A thread that waits in a driver cannot be called back, so all that can be done is to say why the
// job stands still. A long gap between looks counts for little: the process may have been stopped.
static void watch_for_stalls(supervisor *s) {
    wf_runner *runner = s->runner;
    double gap = fmin(s->now - s->looked, 10 * longest_look);
    s->looked = s->now;
    WF_EACH_POOL (pool, runner) {
        if (!pool->load.is_fed) continue;
        pthread_mutex_lock(&runner->lock);
        bool is_overdue = wf_balancer_is_overdue(&runner->balancer, &pool->load, s->now);
        pthread_mutex_unlock(&runner->lock);
        bool was_told = pool->overdue >= stalled_seconds;
        pool->overdue = is_overdue ? pool->overdue + gap : 0;
        if (!was_told && pool->overdue >= stalled_seconds)
            wf_warn_about_stall(pool, s->run->task->listener);
    }
}

static wf_status steer(supervisor *s, wf_error *err) {
    wf_runner *runner = s->runner;
    wf_run *run = s->run;
    pthread_mutex_lock(&runner->lock);
    wf_status status = call_pause(s, err);
    double rate = wf_balancer_rate(&runner->balancer, s->now);
    // A quick pool can finish all that it was supplied between two looks, and so never show a rate.
    if (rate == 0 && run->task->supply && s->now > run->start)
        rate = fmax(s->rate, (double)run->done / (s->now - run->start));
    if (rate > 0) s->rate = rate;
    // With a supply, the job's length is anyone's guess.
    uint64_t rest = runner->balancer.unclaimed;
    if (runner->balancer.open_ended) rest += run->task->end - run->given_end;
    bool stopping = run->faulted || s->cancelled_at;
    uint64_t done = run->done;
    pthread_mutex_unlock(&runner->lock);
    WF_TRY(status);

    WF_TRY(draw_supply(s, err));
    int busy = stopping ? 0 : speed_up(s, s->rate > 0 ? (double)rest / s->rate : 0);
    pthread_mutex_lock(&runner->lock);
    WF_EACH_POOL (pool, runner) wf_choose_unpacking(runner, pool);
    wf_balancer_staff(&runner->balancer, busy, s->now);
    pthread_mutex_unlock(&runner->lock);
    WF_TRY(hire(s, err));
    wf_warn_about_failures(runner, run->task->listener);
    watch_for_stalls(s);
    if (s->now - s->reported >= progress_period) {
        wf_report_progress(run, done);
        s->reported = s->now;
    }
    return WF_OK;
}

// ---- The loop

typedef enum duty { STEER, WAIT, SNAPSHOT, FINISH } duty;

// The lock is held.
static duty duty_now(const supervisor *s) {
    const wf_run *run = s->run;
    if (run->working) return WAIT;
    if (run->failure) return FINISH;
    if (wf_has_claimable_events(s->runner)) return STEER;
    if (run->pause != UINT64_MAX) return SNAPSHOT;
    return s->runner->balancer.open_ended && !run->faulted ? WAIT : FINISH;
}

// Looks come quickly at first, while there is much to learn about the job.
static duty await_duty(supervisor *s) {
    wf_runner *runner = s->runner;
    pthread_mutex_lock(&runner->lock);
    if (duty_now(s) == WAIT) {
        double now = wf_now(), pause = fmax(first_look, (now - s->run->start) / 2);
        wf_wait_until(&runner->attention, &runner->lock, now + fmin(pause, longest_look));
    }
    duty next = duty_now(s);
    if (next == WAIT && !s->run->failure) next = STEER;
    pthread_mutex_unlock(&runner->lock);
    return next;
}

void wf_supervise(wf_runner *runner) {
    wf_run *run = runner->run;
    supervisor s = {runner, run, .reported = run->start, .looked = run->start, .saved = run->start};
    for (duty next = STEER; next != FINISH; next = await_duty(&s)) {
        wf_error err;
        s.now = wf_now();
        wf_status status = next == STEER      ? steer(&s, &err)
                           : next == SNAPSHOT ? take_snapshot(&s, &err)
                                              : WF_OK;
        if (status) wf_run_fail(runner, status, &err);
    }
}
