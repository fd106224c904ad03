// online_tuner.c: the lab of a running job. The search has a thread of its own, and times a plan by
// having the plan cache hand it the workers' next slices.
#include "exec/online_tuner.h"

#include <math.h>
#include <stdlib.h>

#include "exec/runner.h"
#include "plan/sample.h"
#include "plan/tuner.h"

enum { PROOF_BYTES = 4 << 20 };

// A search may cost this share of the time that the job has left, and last for that share of it.
static const double loss_share = 0.05, wall_share = 0.5;
static const double settling_seconds =
    2; // by then a GPU has joined, and lists have shown their size
static const double least_seconds = 5;
static const double least_compiling = 2; // core seconds: a search needs a few candidates
static const double copy_bound = 2e9;    // bytes a second; a GPU that takes more waits for the host

// Outlets keep queues on a slot for as long as they like, so it lasts as long as the online tuner.
typedef struct candidate {
    wf_plan_slot slot;
    struct candidate *next;
} candidate;

typedef struct wf_online_tuner {
    wf_lab lab;
    wf_plan_cache *plans;
    wf_schedule usual; // the plan cache's default
    int size, workers;
    double rate; // of the pool, in events a second, when the search began
    double start;
    pthread_t thread;

    pthread_mutex_t task_lock; // held while the task's source or bindings are in use
    const wf_task *task;
    atomic_bool resting;
    wf_candidates candidates;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t observed;
    const wf_plan_slot *timed;
    double events, seconds; // that `timed` has run
    double best;            // seconds for each event
    double loss;            // seconds that the search has cost the job
    double horizon; // the least estimate yet of the seconds from `start` to the end of the job
    candidate *built;
    wf_plan_slot *leader;
    wf_status failure; // until it is reported
    bool tainted;      // it is the default plan, which has run the job, that gives the wrong bits
    wf_error error;
} wf_online_tuner;

// ---- The lab

static wf_status complete(wf_lab *lab, const wf_schedule *asked, wf_schedule *out, wf_error *err) {
    return wf_candidates_complete(&((wf_online_tuner *)lab)->candidates, asked, out, NULL, err);
}

static wf_status check_wanted(const wf_online_tuner *tuner, wf_error *err) {
    return tuner->resting ? wf_fail(err, WF_ECANCELLED, "the run has ended") : WF_OK;
}

// Only the first counts. A fault is left for the run itself to find.
static void note_failure(wf_online_tuner *tuner, wf_status status, const wf_error *err) {
    if (!status || status == WF_ECANCELLED || status == WF_EDECLINED || status == WF_EFAULT) return;
    pthread_mutex_lock(&tuner->lock);
    if (!*tuner->error.message) {
        tuner->failure = status;
        tuner->tainted = status == WF_EINTERNAL && !tuner->built;
        tuner->error = *err;
    }
    pthread_mutex_unlock(&tuner->lock);
}

// A mismatch is noted at once, so that the end of the run cannot overtake it.
static wf_status verify(wf_online_tuner *tuner, wf_plan *plan, wf_error *err) {
    pthread_mutex_lock(&tuner->task_lock);
    wf_status status = check_wanted(tuner, err);
    if (!status) status = wf_candidates_verify(&tuner->candidates, plan, err);
    if (status == WF_EINTERNAL) note_failure(tuner, status, err);
    pthread_mutex_unlock(&tuner->task_lock);
    return status;
}

static wf_status build(wf_lab *lab, const wf_schedule *asked, void **out, wf_schedule *made,
                       wf_error *err) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    double start = wf_now();
    wf_plan *plan;
    WF_TRY(wf_candidates_compile(&tuner->candidates, asked, &plan, made, err));
    wf_status status = verify(tuner, plan, err);
    candidate *p = status ? NULL : calloc(1, sizeof *p);
    if (!p) {
        wf_plan_free(plan);
        return status ? status : wf_out_of_memory(err);
    }
    p->slot = wf_plan_slot_of(tuner->plans, plan);
    p->slot.tuner = tuner;
    pthread_mutex_lock(&tuner->lock);
    p->next = tuner->built;
    tuner->built = p;
    tuner->loss += (wf_now() - start) / lab->builders;
    pthread_mutex_unlock(&tuner->lock);
    *out = &p->slot;
    return WF_OK;
}

static void keep(wf_lab *lab, void *plan) { (void)lab, (void)plan; }

// Waits until each worker has had about one full slice.
static wf_status time_plan(wf_lab *lab, void *plan, double *seconds, wf_error *err) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    wf_plan_slot *slot = plan;
    double enough = slot->pace.longest * tuner->workers;
    pthread_mutex_lock(&tuner->lock);
    tuner->events = tuner->seconds = 0;
    tuner->timed = slot;
    if (!tuner->resting) wf_plan_cache_favour(tuner->plans, tuner->size, slot);
    while (!tuner->resting && tuner->seconds < enough)
        pthread_cond_wait(&tuner->observed, &tuner->lock);
    tuner->timed = NULL;
    wf_status status = check_wanted(tuner, err);
    if (!status) {
        *seconds = tuner->seconds / tuner->events;
        tuner->best = fmin(tuner->best, *seconds);
        tuner->loss += (tuner->seconds - tuner->best * tuner->events) / tuner->workers;
    }
    pthread_mutex_unlock(&tuner->lock);
    return status;
}

static void lead(wf_lab *lab, void *plan) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    pthread_mutex_lock(&tuner->lock);
    if (!tuner->resting) wf_plan_cache_favour(tuner->plans, tuner->size, tuner->leader = plan);
    pthread_mutex_unlock(&tuner->lock);
}

// This clock reaches 1 when either allowance is spent.
static double share_spent(wf_lab *lab) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    pthread_mutex_lock(&tuner->lock);
    double loss = tuner->plans->placement->tuning == WF_TUNING_ALWAYS ? 0 : tuner->loss;
    double share = fmax(loss / loss_share, (wf_now() - tuner->start) / wall_share) / tuner->horizon;
    pthread_mutex_unlock(&tuner->lock);
    return share;
}

void wf_online_tuner_observe(const wf_claim *claim, double seconds) {
    const wf_plan_slot *slot =
        (const wf_plan_slot *)((const char *)claim->pace - offsetof(wf_plan_slot, pace));
    wf_online_tuner *tuner = slot->tuner;
    if (!tuner) return;
    pthread_mutex_lock(&tuner->lock);
    if (tuner->timed == slot) {
        tuner->events += (double)claim->events;
        tuner->seconds += seconds;
        if (tuner->seconds >= slot->pace.longest * tuner->workers)
            pthread_cond_signal(&tuner->observed);
    }
    pthread_mutex_unlock(&tuner->lock);
}

// ---- The search

static wf_status take_proof(wf_online_tuner *tuner, wf_event_sample *sample, wf_error *err) {
    WF_TRY(check_wanted(tuner, err));
    const wf_task *task = tuner->task;
    wf_event_sample_request request = {task->source, task->begin, task->end, PROOF_BYTES, 0};
    WF_TRY(wf_event_sample_take(sample, tuner->candidates.module, &request, err));
    if (wf_size_of_chunk(tuner->candidates.module, &sample->chunk, 0) > tuner->size)
        return wf_fail(err, WF_EDECLINED, "the job's first lists are too long for its plans");
    bool waits_for_host = wf_device_describe(tuner->candidates.device)->is_gpu &&
                          tuner->rate * (double)sample->bytes / sample->chunk.events > copy_bound;
    if (waits_for_host && tuner->plans->placement->tuning != WF_TUNING_ALWAYS)
        return wf_fail(err, WF_EDECLINED, "a faster kernel would only wait for its columns");
    return wf_candidates_prove(&tuner->candidates, &sample->chunk, err);
}

static void *search(void *argument) {
    wf_online_tuner *tuner = argument;
    wf_error err;
    wf_event_sample sample = {0};
    pthread_mutex_lock(&tuner->task_lock);
    wf_status status = take_proof(tuner, &sample, &err);
    wf_forecast forecast;
    uint64_t events = tuner->plans->placement->events;
    if (!status)
        wf_candidates_forecast(&tuner->candidates, &sample.chunk, events, WF_SCORES_ONLY,
                               tuner->task->cancelled, &forecast);
    pthread_mutex_unlock(&tuner->task_lock);

    wf_race race = {0};
    wf_search_space space;
    bool remembered;
    if (!status) status = wf_race_open(&race, &tuner->lab, &tuner->usual, 1, &err);
    if (!status)
        status = wf_tune_race(&tuner->candidates, &race, &forecast, events, false, &space,
                              &remembered, &err);
    if (!status) status = wf_race_first_failure(&race, &err);
    wf_race_close(&race);
    wf_event_sample_release(&sample);

    pthread_mutex_lock(&tuner->lock);
    if (!tuner->resting) wf_plan_cache_favour(tuner->plans, tuner->size, tuner->leader);
    pthread_mutex_unlock(&tuner->lock);
    note_failure(tuner, status, &err);
    return NULL;
}

static void release(wf_online_tuner *tuner) {
    for (candidate *p = tuner->built, *next; p; p = next) {
        next = p->next;
        wf_plan_free(p->slot.plan);
        free(p);
    }
    pthread_cond_destroy(&tuner->observed);
    pthread_mutex_destroy(&tuner->lock);
    pthread_mutex_destroy(&tuner->task_lock);
    free(tuner);
}

void wf_online_tuner_free(wf_online_tuner *tuner) {
    if (!tuner) return;
    pthread_join(tuner->thread, NULL);
    release(tuner);
}

// How many slices the pool runs at once.
static int workers_of(const wf_device_pool *pool) {
    return pool->load.is_fed ? 1 : pool->worker_count;
}

// The job can do without a search that there is no memory or thread for.
static void start(wf_runner *runner, wf_device_pool *pool, const wf_plan_slot *slot, int size,
                  double rate, double left) {
    wf_plan_cache *plans = &pool->plans;
    const wf_task *task = runner->run->task;
    wf_online_tuner *tuner = malloc(sizeof *tuner);
    if (!tuner) return;
    *tuner = (wf_online_tuner){{runner->balancer.cores, &tuner->resting, complete, build, keep,
                                time_plan, share_spent, lead},
                               .plans = plans,
                               .usual = slot->forecast,
                               .size = size,
                               .workers = workers_of(pool),
                               .rate = rate,
                               .start = wf_now(),
                               .horizon = left,
                               .task = task,
                               .candidates = {.device = plans->device,
                                              .module = runner->module,
                                              .bindings = task->bindings,
                                              .recipe = {.max_steps = runner->placement.max_steps,
                                                         .longest = WF_SHORTEST_LONGEST << size}},
                               .best = INFINITY};
    pthread_mutex_init(&tuner->task_lock, NULL);
    pthread_mutex_init(&tuner->lock, NULL);
    pthread_cond_init(&tuner->observed, NULL);
    if (wf_thread_start(&tuner->thread, search, tuner, NULL)) {
        release(tuner);
    } else {
        plans->tuner = tuner;
    }
}

// ---- The supervisor's part

// A candidate with the wrong bits has run none of the job, so a warning will do if it is heard.
static void pass_on_failure(wf_runner *runner, wf_online_tuner *tuner) {
    pthread_mutex_lock(&tuner->lock);
    wf_status failure = tuner->failure;
    tuner->failure = WF_OK;
    pthread_mutex_unlock(&tuner->lock);
    if (!failure) return;
    const wf_listener *listener = runner->run->task->listener;
    if (tuner->tainted || (failure == WF_EINTERNAL && !listener->warning)) {
        wf_run_fail(runner, failure, &tuner->error);
    } else if (listener->warning) {
        wf_error warning = tuner->error;
        wf_error_prefix(&warning, "tuning met with trouble, which does not affect the result: ");
        listener->warning(listener->warning_context, warning.message);
    }
}

// The first estimate may have been far too long, and a better plan shortens the job too.
static void revise_horizon(wf_online_tuner *tuner, double left) {
    pthread_mutex_lock(&tuner->lock);
    if (left > 0) tuner->horizon = fmin(tuner->horizon, wf_now() - tuner->start + left);
    pthread_mutex_unlock(&tuner->lock);
}

// Only the fastest pool is tuned, since it does most of the job.
static void consider(wf_runner *runner, double elapsed, double left) {
    bool always = runner->placement.tuning == WF_TUNING_ALWAYS;
    if (elapsed < (always ? WF_SETTLING_SECONDS : settling_seconds)) return;
    wf_device_pool *fastest = NULL;
    const wf_plan_slot *slot = NULL;
    double fastest_rate = 0;
    pthread_mutex_lock(&runner->lock);
    WF_EACH_POOL (pool, runner) {
        double each = pool->slot && pool->hired ? wf_cost_each(&pool->slot->pace.cost) : 0;
        double own = each > 0 ? workers_of(pool) / each : 0;
        if (own <= fastest_rate) continue;
        fastest = pool;
        slot = pool->slot;
        fastest_rate = own;
    }
    pthread_mutex_unlock(&runner->lock);
    if (!slot || fastest->plans.tuner) return;
    int size = wf_plan_cache_size_of_best(&fastest->plans, slot);
    // Where a supply hands out the events, this run's part of what is left is unknown. OpenCL on
    // a CPU compiles under a lock that its kernels need too, so there a search stalls the job.
    bool repays = !slot->info->target.serial && !runner->run->task->supply &&
                  left >= least_seconds &&
                  loss_share * left * runner->balancer.cores >= least_compiling;
    if (size >= 0 && left > 0 && (always || (repays && !slot->remembered)))
        start(runner, fastest, slot, size, fastest_rate, left);
}

void wf_online_tuner_steer(wf_runner *runner, double elapsed, double left) {
    WF_EACH_POOL (pool, runner) {
        if (!pool->plans.tuner) continue;
        revise_horizon(pool->plans.tuner, left);
        pass_on_failure(runner, pool->plans.tuner);
    }
    const wf_placement *placement = &runner->placement;
    bool may_search = placement->tuning == WF_TUNING_AUTO || placement->tuning == WF_TUNING_ALWAYS;
    if (may_search && !placement->scheduled && !placement->resident)
        consider(runner, elapsed, left);
}

void wf_online_tuner_rest(wf_runner *runner) {
    WF_EACH_POOL (pool, runner) {
        wf_online_tuner *tuner = pool->plans.tuner;
        if (!tuner || tuner->resting) continue;
        pthread_mutex_lock(&tuner->task_lock);
        pthread_mutex_lock(&tuner->lock);
        tuner->resting = true;
        wf_plan_cache_favour(tuner->plans, tuner->size, tuner->leader);
        pthread_cond_signal(&tuner->observed);
        pthread_mutex_unlock(&tuner->lock);
        pthread_mutex_unlock(&tuner->task_lock);
        pass_on_failure(runner, tuner);
    }
}
