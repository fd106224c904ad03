// run.c: supervises one run: hires workers, calls for better plans and a GPU when the job turns out
// to be long, reports progress, and gathers the totals.
#include <math.h>

#include "run/runner.h"

enum {
    MANY_EVENTS = 1 << 16,     // worth every thread from the start
    INTERPRETER_SLOWDOWN = 200 // a guess, to judge a job's length before it is compiled
};

static const double brief_seconds = 200e-6; // of work: less than it takes to share it out
static const double first_look = 500e-6, longest_look = 0.01, progress_period = 0.05;
static const double gpu_worth_seconds = 0.8; // CUDA takes 0.4 s to start, and then compiles

static bool is_spare(const wf_team *team) { return team->unit.policy == WF_POLICY_SPARE; }

static int size_of_tables(const wf_module *module, const wf_bindings *bindings) {
    int32_t longest = 0;
    for (int i = 0; wf_has_growing_arrays(module) && i < module->table_count; i++)
        if (bindings->tables[i].rows > longest) longest = bindings->tables[i].rows;
    return wf_size_of(longest);
}

// The size of plan that the task starts with. Trouble in reading is left for the run to report.
static int first_size(const wf_runner *runner, const wf_task *task) {
    int size = size_of_tables(runner->module, task->bindings);
    wf_reader *reader;
    if (!wf_has_growing_arrays(runner->module) || !task->source || task->begin == task->end ||
        wf_reader_open(task->source, &reader, NULL))
        return size;
    uint64_t end;
    wf_chunk chunk;
    if (!wf_source_cut(task->source, task->begin, MANY_EVENTS, &end, NULL) &&
        !wf_reader_read(reader, task->begin, end < task->end ? end : task->end, &chunk, NULL))
        size = wf_size_of_chunk(runner->module, &chunk, size);
    wf_reader_close(reader);
    return size;
}

// Does before the clock starts whatever the first slices would have had to wait for.
static wf_status get_ready(wf_runner *runner, const wf_task *task, bool best, wf_error *err) {
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        if (is_spare(team)) continue;
        if (best || !team->tier) {
            bool waits = best || team->unit.policy != WF_POLICY_LAZY;
            if (!waits && wf_has_growing_arrays(runner->module)) continue;
            int size = first_size(runner, task);
            WF_TRY(best ? wf_unit_choose_best(&team->unit, size, &team->tier, err)
                        : wf_unit_choose(&team->unit, size, &team->tier, err));
        }
        wf_outlet *outlet = team->tier->info->on_host ? &team->workers->outlet : &team->outlet;
        WF_TRY(wf_outlet_turn_to(runner, outlet, team->tier, task->bindings, err));
    }
    return WF_OK;
}

wf_status wf_runner_prepare(wf_runner *runner, const wf_task *task, wf_error *err) {
    return get_ready(runner, task, true, err);
}

// What the supervisor saw at one moment.
typedef struct outlook {
    uint64_t done, unclaimed;
    int size;
    bool stopping;
} outlook;

// The seconds that a team alone would take over the rest of the job, or 0 if that is unknown.
static double seconds_left(wf_runner *runner, const wf_team *team, bool *interpreting) {
    pthread_mutex_lock(&runner->lock);
    *interpreting = !team->tier || team->tier == team->unit.interpreter;
    double rate = team->tier ? team->tier->pace.rate : 0;
    double events = (double)runner->run->unclaimed;
    pthread_mutex_unlock(&runner->lock);
    return rate > 0 ? events / (rate * team->worker_count) : 0;
}

static void call_spare(wf_runner *runner, wf_team *spare, const outlook *now, double elapsed) {
    if (spare->hired || spare->retired) return;
    bool interpreting;
    double left = seconds_left(runner, runner->teams, &interpreting);
    if (interpreting && !wf_unit_trouble(&runner->teams->unit)) left /= INTERPRETER_SLOWDOWN;
    wf_tier *tier = wf_unit_ready(&spare->unit, now->size);
    if (!tier && elapsed > WF_SETTLING_SECONDS && left > gpu_worth_seconds)
        wf_unit_wake_spare(&spare->unit, now->size);
    if (!tier || left < WF_SETTLING_SECONDS) return;
    spare->retired =
        wf_outlet_turn_to(runner, &spare->outlet, tier, runner->run->task->bindings, NULL);
    if (spare->retired) return;
    pthread_mutex_lock(&runner->lock);
    spare->tier = tier;
    runner->run->crew += spare->worker_count;
    pthread_mutex_unlock(&runner->lock);
    wf_team_hire(spare, spare->worker_count, NULL);
}

static int useful_workers(const wf_team *team, uint64_t events) {
    return events < (uint64_t)team->worker_count ? (int)events : team->worker_count;
}

static void steer(wf_runner *runner, const outlook *now, double elapsed) {
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        if (is_spare(team)) {
            call_spare(runner, team, now, elapsed);
            continue;
        }
        // The job can do without threads that the system refuses.
        wf_team_hire(team, useful_workers(team, now->unclaimed + (uint64_t)team->hired), NULL);
        bool interpreting;
        double left = seconds_left(runner, team, &interpreting);
        wf_unit_improve(&team->unit, runner->spent + elapsed, left);
    }
}

static void report_progress(const wf_task *task, uint64_t done) {
    const wf_listener *listener = task->listener;
    if (listener->progress)
        listener->progress(listener->progress_context, done, task->end - task->begin);
}

static void supervise(wf_runner *runner, double start) {
    wf_run *run = runner->run;
    double reported = start;
    pthread_mutex_lock(&runner->lock);
    while (run->working) {
        double time = wf_now(), pause = fmin(fmax(first_look, (time - start) / 2), longest_look);
        wf_wait_until(&runner->all_done, &runner->lock, time + pause);
        if (!run->working) break;
        outlook now = {run->done, run->unclaimed, run->size, run->faulted || run->failure};
        pthread_mutex_unlock(&runner->lock);
        time = wf_now();
        if (!now.stopping) steer(runner, &now, time - start);
        if (time - reported >= progress_period) {
            report_progress(run->task, now.done);
            reported = time;
        }
        pthread_mutex_lock(&runner->lock);
    }
    pthread_mutex_unlock(&runner->lock);
}

// Whether waking another thread would cost more than it could save.
static bool is_brief(const wf_runner *runner, uint64_t events) {
    if (runner->placement.resident) return !runner->has_rows;
    const wf_tier *tier = runner->teams->tier;
    return tier && tier->info->on_host && runner->seconds_per_event > 0 &&
           runner->seconds_per_event * (double)events < brief_seconds;
}

static void run_events(wf_runner *runner, double start) {
    wf_run *run = runner->run;
    uint64_t events = run->unclaimed;
    if (is_brief(runner, events)) {
        run->crew = runner->teams->hired = 1;
        wf_unit_improve(&runner->teams->unit, runner->spent, 0);
        wf_work(runner->teams->workers);
        return;
    }
    wf_team *end = runner->teams + runner->team_count;
    for (wf_team *team = runner->teams; team < end; team++)
        if (!is_spare(team)) run->crew += useful_workers(team, events);
    for (wf_team *team = runner->teams; team < end; team++) {
        if (is_spare(team)) continue;
        wf_error err;
        wf_status status = wf_team_hire(team, 1, &err);
        if (status) wf_run_fail(runner, status, &err);
        if (!status && (events >= MANY_EVENTS || runner->seconds_per_event > 0))
            wf_team_hire(team, useful_workers(team, events), NULL);
    }
    supervise(runner, start);
}

// Even after a fault every queue is drained, since a lower one may be hiding there.
static void gather_outlet(wf_runner *runner, wf_outlet *outlet) {
    wf_error err;
    wf_status status = runner->run->failure ? WF_OK : wf_outlet_drain(runner, outlet, &err);
    if (status) wf_run_fail(runner, status, &err);
    if (runner->run->failure) wf_outlet_close(outlet);
}

static void gather_worker(wf_runner *runner, wf_worker *worker) {
    gather_outlet(runner, &worker->outlet);
    worker->batch = (wf_batch){0};
    if (!worker->row_tally) return;
    wf_error err;
    wf_status status = wf_tally_add(runner->run->result->tally, worker->row_tally, &err);
    if (status) wf_run_fail(runner, status, &err);
    wf_tally_free(worker->row_tally);
    worker->row_tally = NULL;
}

static void gather(wf_runner *runner) {
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        for (int i = 0; i < team->hired; i++) gather_worker(runner, &team->workers[i]);
        gather_outlet(runner, &team->outlet);
        team->hired = 0;
    }
}

static wf_status conclude(wf_runner *runner, const wf_run *run, wf_error *err) {
    const wf_task *task = run->task;
    if (run->failure) return wf_fail(err, run->failure, "%s", run->error.message);
    if (run->faulted)
        return wf_explain_fault(runner->module, task, runner->teams->unit.device, run->limit, err);
    if (task->begin < task->end) {
        WF_TRY(wf_record_cover(run->result, task->begin, task->end, err));
        runner->seconds_per_event = run->busy / (double)(task->end - task->begin);
    }
    report_progress(task, run->done);
    return wf_warn_about_run(runner, run, err);
}

wf_status wf_runner_run(wf_runner *runner, const wf_task *task, wf_result **out, wf_error *err) {
    WF_TRY(get_ready(runner, task, false, err));
    wf_run run = {.task = task,
                  .table_size = size_of_tables(runner->module, task->bindings),
                  .cursor = task->source ? task->begin : task->end,
                  .limit = task->end,
                  .unclaimed = task->end - task->begin,
                  .row_bytes = -1};
    run.size = run.table_size;
    run.generated = (wf_batch){NULL, task->begin, task->begin, task->end, run.size};
    WF_TRY(wf_result_of_task(runner->module, task, &run.result, err));
    wf_order_open(&run.order, task->sink, runner->module->output_count, task->begin);
    pthread_mutex_init(&run.result_lock, NULL);

    runner->run = &run;
    double start = wf_now();
    if (run.unclaimed) run_events(runner, start);
    gather(runner);
    run.result->seconds = wf_now() - start;
    runner->spent += run.result->seconds;
    runner->run = NULL;

    pthread_mutex_destroy(&run.result_lock);
    wf_order_close(&run.order);
    wf_status status = conclude(runner, &run, err);
    if (status) {
        wf_record_free(run.result);
        return status;
    }
    *out = run.result;
    return WF_OK;
}
