// run.c: one run from start to end: it is set up, its ranges are given to it, and its totals are
// gathered into a result.
#include <inttypes.h>

#include "exec/runner.h"
#include "fold/sparse.h"
#include "source/chain.h"

enum { FIRST_LOOK_EVENTS = 1 << 16 };

// Seconds of work that take less than sharing them out would, on a core and on a GPU.
static const double brief_on_host = 200e-6, brief_on_gpu = 1e-3;
// The same where there is no one to share with, and only Ctrl-C and progress have to wait.
static const double brief_on_one_core = 20e-3;

// The size of plan that the task starts with. Trouble in reading is left for the run to report.
static int first_size(const wf_runner *runner, const wf_task *task) {
    int size = wf_size_of_tables(runner->module, task->bindings);
    wf_reader *reader;
    if (!wf_has_growing_arrays(runner->module) || !task->source || task->begin == task->end ||
        wf_reader_open(task->source, &reader, NULL))
        return size;
    uint64_t end;
    wf_chunk chunk;
    if (!wf_source_cut(task->source, task->begin, FIRST_LOOK_EVENTS, &end, NULL) &&
        !wf_reader_read(reader, task->begin, end < task->end ? end : task->end, &chunk, NULL))
        size = wf_size_of_chunk(runner->module, &chunk, size);
    wf_reader_close(reader);
    return size;
}

// Does before the clock starts whatever the first claims would have had to wait for.
static wf_status get_ready(wf_runner *runner, const wf_task *task, bool best, wf_error *err) {
    WF_EACH_POOL (pool, runner) {
        if (pool->on_demand) continue;
        if (best || !pool->plan) {
            bool waits = best || !runner->automatic || runner->placement.scheduled;
            if (!waits && wf_has_growing_arrays(runner->module)) continue;
            const wf_ready_plan *plan;
            WF_TRY(wf_plan_cache_choose(pool->plans, first_size(runner, task), best, &plan, err));
            WF_TRY(wf_pool_use(pool, plan, err));
        }
        WF_TRY(wf_stream_turn_to(pool->workers->stream, pool->plan, task->bindings, err));
    }
    return WF_OK;
}

// The caller may mend the cause of a failure, and call again.
static void forget_failures(wf_runner *runner) {
    WF_EACH_POOL (pool, runner)
        if (!pool->on_demand) wf_plan_cache_forget_failures(pool->plans);
}

wf_status wf_runner_prepare(wf_runner *runner, const wf_task *task, wf_error *err) {
    wf_workload workload = wf_workload_of(task);
    WF_EACH_POOL (pool, runner) wf_plan_cache_begin(pool->plans, &workload);
    wf_status status = get_ready(runner, task, true, err);
    WF_EACH_POOL (pool, runner) wf_plan_cache_end(pool->plans);
    if (status) forget_failures(runner);
    return status;
}

// ---- Stopping early

static void wake_all(wf_runner *runner) {
    wf_order_abandon(&runner->run->order);
    pthread_cond_broadcast(&runner->chunk_free);
}

void wf_run_fail(wf_runner *runner, wf_status status, const wf_error *err) {
    pthread_mutex_lock(&runner->lock);
    if (!runner->run->failure) {
        runner->run->failure = status;
        runner->run->error = *err;
    }
    runner->run->limit = 0;
    pthread_mutex_unlock(&runner->lock);
    wake_all(runner);
}

void wf_run_suspect(wf_runner *runner, uint64_t event) {
    pthread_mutex_lock(&runner->lock);
    runner->run->faulted = true;
    runner->run->limit = wf_smaller(runner->run->limit, event);
    pthread_mutex_unlock(&runner->lock);
    wake_all(runner);
}

// Rows are written in order, so with a sink the gaps between the claims must first be filled.
void wf_run_pause(wf_run *run) {
    if (run->pause == UINT64_MAX) run->pause = run->task->sink ? run->frontier : 0;
}

wf_status wf_run_heed_cancellation(wf_run *run, wf_error *err) {
    if (!atomic_load(run->task->cancelled)) return WF_OK;
    if (!run->task->snapshots) return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    wf_run_pause(run);
    return WF_OK;
}

// ---- Ranges in, and totals out

wf_status wf_run_give(wf_runner *runner, wf_range range, wf_error *err) {
    wf_run *run = runner->run;
    if (range.begin == range.end) return WF_OK;
    if (range.begin < run->given_end || range.end < range.begin || range.end > run->task->end)
        return wf_fail(err, WF_EINTERNAL,
                       "events %" PRIu64 ":%" PRIu64 " are out of order, or outside the job",
                       range.begin, range.end);
    run->given_end = range.end;
    WF_TRY(wf_order_expect(&run->order, range, err));
    WF_TRY(wf_ranges_add(&run->uncovered, range, err));
    pthread_mutex_lock(&runner->lock);
    wf_status status = wf_ranges_add(&run->pending, range, err);
    runner->balancer.unclaimed += wf_range_size(range);
    pthread_mutex_unlock(&runner->lock);
    return status;
}

static wf_status give_ranges(wf_runner *runner, const wf_task *task, wf_error *err) {
    runner->balancer.unclaimed = 0;
    runner->balancer.open_ended = task->supply;
    for (size_t i = 0; task->ranges && i < task->range_count; i++)
        WF_TRY(wf_run_give(runner, task->ranges[i], err));
    if (task->ranges && !task->supply) runner->run->total = runner->balancer.unclaimed;
    if (task->ranges || task->supply) return WF_OK;
    return wf_run_give(runner, (wf_range){task->begin, task->end}, err);
}

// All that was given to the run and is not pending is now in the tally.
static wf_status cover(wf_run *run, wf_error *err) {
    const wf_ranges *pending = &run->pending;
    size_t next = 0;
    for (size_t i = 0; i < run->uncovered.count; i++) {
        wf_range rest = run->uncovered.at[i];
        for (; next < pending->count && pending->at[next].begin < rest.end; next++) {
            WF_TRY(wf_result_cover(run->result, rest.begin, pending->at[next].begin, err));
            rest.begin = pending->at[next].end;
        }
        WF_TRY(wf_result_cover(run->result, rest.begin, rest.end, err));
    }
    run->uncovered.count = 0;
    for (size_t i = 0; i < pending->count; i++)
        WF_TRY(wf_ranges_add(&run->uncovered, pending->at[i], err));
    return WF_OK;
}

// The workers whose queues may hold totals of the run's result.
static int holders_in(const wf_device_pool *pool, const wf_run *run) {
    return run->task->into ? pool->worker_count : pool->hired;
}

static bool may_defer(const wf_runner *runner) {
    bool may = runner->run->task->defers && !runner->run->faulted;
    WF_EACH_POOL (pool, runner)
        for (int i = 0; may && i < pool->hired; i++)
            may = wf_stream_looks_finite(pool->workers[i].stream);
    return may && wf_tally_looks_finite(runner->run->result->tally);
}

// Even after a fault every queue is drained, since a lower one may be hiding there.
static wf_status gather(wf_runner *runner, wf_error *err) {
    wf_run *run = runner->run;
    WF_TRY(wf_shelve_chunk(run, &run->generated, err));
    bool defers = may_defer(runner);
    bool joins = !defers && !run->faulted &&
                 wf_has_sparse_outputs(runner->module->outputs, runner->module->output_count);
    WF_EACH_POOL (pool, runner)
        if (joins && !pool->load.is_fed && holders_in(pool, run) > 1)
            WF_TRY(wf_streams_join(pool->workers, holders_in(pool, run), err));
    WF_EACH_POOL (pool, runner)
        for (int i = 0; i < (defers ? pool->hired : holders_in(pool, run)); i++) {
            WF_TRY(wf_shelve_chunk(run, &pool->workers[i].chunk, err));
            if (!defers) WF_TRY(wf_stream_drain(pool->workers[i].stream, err));
        }
    run->seconds = wf_now() - run->start;
    run->result->seconds = run->seconds + (run->task->into ? run->result->seconds : 0);
    return run->faulted ? WF_OK : cover(run, err);
}

void wf_run_gather(wf_runner *runner) {
    wf_error err;
    wf_status status = runner->run->failure ? WF_OK : gather(runner, &err);
    if (status) wf_run_fail(runner, status, &err);
}

// ---- The run

// A device that failed in an earlier run gets another chance.
static void muster(wf_device_pool *pool) {
    for (int i = 0; pool->failed && i < pool->worker_count; i++) pool->workers[i].barred = false;
    pool->failed = pool->failure_told = false;
    pool->overdue = 0;
    pool->hired = 0;
    pool->load.backlog = 0;
    pool->load.unpacks = false;
    pool->unpacking.declined_end = 0;
    pool->unpacking.refusals = 0;
    for (int i = 0; i < pool->worker_count; i++) pool->workers[i].is_equipped = false;
    pool->load.most_workers = pool->worker_count;
}

// The pool with which the calling thread does the job alone, if waking another would cost more than
// it could save. Resident columns need no reading, and so only one thread anyway. A job in memory
// that has changed is likely to be as brief as it was, and gets its workers if it proves not to be.
static wf_device_pool *pool_for_brief_job(const wf_runner *runner) {
    const wf_task *task = runner->run->task;
    wf_device_pool *chosen = runner->pools;
    if (task->supply || task->snapshots) return NULL;
    bool stays = !wf_has_chunk_outputs(runner->module) ||
                 (task->sink && task->sink->on_device && task->source && !task->from_files);
    if (runner->placement.holder && stays && !task->sets) return chosen;
    WF_EACH_POOL (pool, runner)
        if (chosen->load.is_fed && !pool->load.is_fed) chosen = pool;
    bool is_alone = !runner->automatic && !runner->pools->next && chosen->worker_count == 1;
    double brief = chosen->load.is_fed ? brief_on_gpu
                   : is_alone          ? brief_on_one_core
                                       : brief_on_host;
    brief /= runner->balancer.repeats;
    double each = runner->seconds_per_event;
    if (each == 0 && !chosen->load.is_fed && (!task->from_files || task->source->held_count))
        each = runner->stale_seconds;
    if (!chosen->load.is_fed) runner->run->patience = 2 * brief;
    return each > 0 && each * (double)runner->balancer.unclaimed < brief ? chosen : NULL;
}

static void run_events(wf_runner *runner) {
    wf_run *run = runner->run;
    wf_device_pool *pool = pool_for_brief_job(runner);
    if (pool) {
        wf_plan_cache_improve(pool->plans, runner->spent, 0);
        run->unattended = pool->workers->counted = true;
        pool->hired = pool->load.workers = pool->load.quota = 1;
        wf_work(pool->workers);
        run->unattended = false;
        if (!wf_has_claimable_events(runner)) return;
    }
    wf_supervise(runner);
}

// Leaves nothing of a failed run for the next one to find.
static void discard(wf_worker *worker) {
    wf_stream_close(worker->stream);
    worker->chunk = (wf_shared_chunk){0};
}

static wf_status conclude(wf_runner *runner, const wf_run *run, wf_error *err) {
    wf_warn_about_tuning(runner);
    if (run->failure) {
        WF_EACH_POOL (pool, runner)
            for (int i = 0; i < holders_in(pool, run); i++) discard(&pool->workers[i]);
        return wf_fail(err, run->failure, "%s", run->error.message);
    }
    if (run->faulted && run->task->fault_event) *run->task->fault_event = run->limit;
    if (run->faulted && run->task->sets) return wf_fail(err, WF_EFAULT, "an event failed");
    if (run->faulted) return wf_explain_fault(runner->module, run->task, run->limit, err);
    if (run->done)
        runner->seconds_per_event = runner->stale_seconds = run->busy / (double)run->done;
    runner->spent += run->seconds;
    wf_count_forgone(runner, run->seconds);
    wf_report_progress(run, run->done);
    return wf_warn_about_run(runner, run, err);
}

static wf_status perform(wf_runner *runner, wf_run *run, wf_error *err) {
    const wf_task *task = run->task;
    WF_EACH_POOL (pool, runner) {
        muster(pool);
        wf_plan_cache_begin(pool->plans, &run->workload);
    }
    // With one feeder each chunk is the next, so that its rows need no second copy.
    bool only_feeds = !runner->pools->next && runner->pools->load.is_fed &&
                      (!task->source || (runner->placement.holder && !task->from_files));
    if (only_feeds && task->sink && task->sink->appends) runner->pools->load.most_workers = 1;
    WF_TRY(get_ready(runner, task, false, err));
    if (!task->into) WF_TRY(wf_result_of_task(runner->module, task, &run->result, err));
    WF_TRY(give_ranges(runner, task, err));
    run->size = run->generated.size = run->table_size;
    runner->balancer.is_resident = runner->placement.holder;
    runner->balancer.packed_bytes = 0;
    runner->balancer.repeats = task->sets ? (double)task->set_count : 1;
    WF_EACH_POOL (pool, runner)
        if (pool->load.is_fed && !run->is_weighed) wf_weigh_input(runner);
    run->start = runner->balancer.start = wf_now();
    if (runner->balancer.unclaimed || task->supply) run_events(runner);
    wf_run_gather(runner);
    wf_trace_span(run->trace, (wf_trace_line){0}, "run", run->start, run->start + run->seconds,
                  (wf_range){0});
    return WF_OK;
}

wf_status wf_runner_run(wf_runner *runner, const wf_task *task, wf_result **out, wf_error *err) {
    wf_run run = {.task = task,
                  .workload = wf_workload_of(task),
                  .table_size = wf_size_of_tables(runner->module, task->bindings),
                  .given_end = task->begin,
                  .limit = task->end,
                  .pause = UINT64_MAX,
                  .total = task->end - task->begin,
                  .result = task->into,
                  .order = {runner->module, task->sink, .next = task->begin,
                            task->supply ? task->supply->written : NULL,
                            task->supply ? task->supply->context : NULL}};
    if (task->trace) WF_TRY(wf_trace_open(task->trace, &run.trace, err));
    wf_order_open(&run.order);
    pthread_mutex_init(&run.result_lock, NULL);
    pthread_mutex_t set_locks[WF_SET_LOCKS];
    for (int i = 0; task->sets && i < WF_SET_LOCKS; i++) pthread_mutex_init(&set_locks[i], NULL);
    run.set_locks = set_locks;
    runner->run = &run;
    wf_status status = perform(runner, &run, err);
    WF_EACH_POOL (pool, runner) wf_plan_cache_end(pool->plans);
    if (!status) status = conclude(runner, &run, err);
    if (run.trace) wf_finish_trace(runner, &run);
    runner->run = NULL;

    pthread_mutex_destroy(&run.result_lock);
    for (int i = 0; task->sets && i < WF_SET_LOCKS; i++) pthread_mutex_destroy(&set_locks[i]);
    wf_order_close(&run.order);
    wf_ranges_release(&run.pending);
    wf_ranges_release(&run.uncovered);
    if (status) {
        forget_failures(runner);
        if (!task->into) wf_result_free(run.result);
        return status;
    }
    *out = run.result;
    return WF_OK;
}
