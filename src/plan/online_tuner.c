// online_tuner.c: the lab of a running job. The search has a thread of its own, and times a plan by
// having the cache hand it the workers' next events. Those count toward the result, so the job
// loses only the compilers' time and what slow candidates waste.
#include <math.h>
#include <stdlib.h>

#include "plan/slots.h"
#include "plan/tuner.h"

enum { PROOF_BYTES = 4 << 20 };

// A search may cost this share of the time that the job has left, and last for that share of it.
static const double loss_share = 0.05, wall_share = 0.5;
static const double settling =
    2; // seconds, by when a GPU has joined and lists have shown their size
static const double least_seconds = 5;
static const double least_compiling = 2; // core seconds: a search needs a few candidates
static const double copy_bound = 2e9;    // bytes a second; a GPU that takes more waits for the host

// Streams keep queues on a plan for as long as they like, so it lasts as long as the tuner.
typedef struct candidate {
    wf_ready_plan ready;
    struct candidate *next;
} candidate;

typedef struct wf_online_tuner {
    wf_lab lab;
    wf_plan_cache *cache;
    wf_run_outlook run; // when the search began
    wf_schedule usual;  // the default
    int size;
    double start;
    pthread_t thread;
    wf_candidates candidates;
    atomic_bool stopped;

    // The cache's lock guards the rest.
    const wf_ready_plan *timed, *leader;
    double events, seconds; // that `timed` has run
    double best;            // seconds for each event
    double loss;            // seconds that the search has cost the job
    double horizon; // the least estimate yet of the seconds from `start` to the end of the job
    candidate *built;
    wf_status failure; // until it is reported
    bool tainted;      // it is the default plan, which has run the job, that gives the wrong bits
    wf_error error;
} wf_online_tuner;

static void lock(wf_online_tuner *tuner) { pthread_mutex_lock(&tuner->cache->lock); }
static void unlock(wf_online_tuner *tuner) { pthread_mutex_unlock(&tuner->cache->lock); }

static bool is_forced(const wf_plan_cache *cache) {
    return cache->placement->tuning == WF_TUNING_ALWAYS;
}

static void favour(wf_online_tuner *tuner, const wf_ready_plan *plan) {
    if (!tuner->stopped) tuner->cache->sizes[tuner->size].favoured = plan;
}

static wf_status run_has_ended(wf_error *err) {
    return wf_fail(err, WF_ECANCELLED, "the run has ended");
}

// Borrows the workload of the run that began the search, and of no later one.
static wf_status borrow(wf_online_tuner *tuner, wf_error *err) {
    if (!wf_workload_borrow(tuner->cache)) return run_has_ended(err);
    if (!tuner->stopped) return WF_OK;
    wf_workload_return(tuner->cache);
    return run_has_ended(err);
}

// Only the first counts. A fault is left for the run itself to find.
static void note_failure(wf_online_tuner *tuner, wf_status status, const wf_error *err) {
    if (!status || status == WF_ECANCELLED || status == WF_EDECLINED || status == WF_EFAULT) return;
    lock(tuner);
    if (!*tuner->error.message) {
        tuner->failure = status;
        tuner->tainted = status == WF_EINTERNAL && !tuner->built;
        tuner->error = *err;
    }
    unlock(tuner);
}

// ---- The lab

static wf_status complete(wf_lab *lab, const wf_schedule *asked, wf_schedule *out, wf_error *err) {
    return wf_candidates_complete(&((wf_online_tuner *)lab)->candidates, asked, out, NULL, err);
}

// A mismatch is noted at once, so that the end of the run cannot overtake it.
static wf_status verify(wf_online_tuner *tuner, wf_plan *plan, wf_error *err) {
    WF_TRY(borrow(tuner, err));
    wf_status status = wf_candidates_verify(&tuner->candidates, plan, err);
    if (status == WF_EINTERNAL) note_failure(tuner, status, err);
    wf_workload_return(tuner->cache);
    return status;
}

static wf_status build(wf_lab *lab, const wf_schedule *asked, void **out, wf_schedule *made,
                       wf_error *err) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    double start = wf_now();
    wf_plan *plan;
    WF_TRY(wf_candidates_compile(&tuner->candidates, asked, &plan, made, err));
    wf_status status = verify(tuner, plan, err);
    candidate *added = status ? NULL : malloc(sizeof *added);
    if (!added) {
        wf_plan_free(plan);
        return status ? status : wf_out_of_memory(err);
    }
    lock(tuner);
    *added = (candidate){{.plan = plan, .info = tuner->run.plan->info}, tuner->built};
    tuner->built = added;
    tuner->loss += (wf_now() - start) / lab->builders;
    unlock(tuner);
    *out = &added->ready;
    return WF_OK;
}

static void keep(wf_lab *lab, void *plan) { (void)lab, (void)plan; }

// That is when each worker has had about one full turn.
static bool is_timed(const wf_online_tuner *tuner) {
    return tuner->seconds >= tuner->run.turn * tuner->run.width;
}

static wf_status time_plan(wf_lab *lab, void *plan, double *seconds, wf_error *err) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    lock(tuner);
    tuner->events = tuner->seconds = 0;
    favour(tuner, tuner->timed = plan);
    while (!tuner->stopped && !is_timed(tuner))
        pthread_cond_wait(&tuner->cache->changed, &tuner->cache->lock);
    tuner->timed = NULL;
    wf_status status = tuner->stopped ? run_has_ended(err) : WF_OK;
    if (!status) {
        *seconds = tuner->seconds / tuner->events;
        tuner->best = fmin(tuner->best, *seconds);
        tuner->loss += (tuner->seconds - tuner->best * tuner->events) / tuner->run.width;
    }
    unlock(tuner);
    return status;
}

static void lead(wf_lab *lab, void *plan) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    lock(tuner);
    favour(tuner, tuner->leader = plan);
    unlock(tuner);
}

// This clock reaches 1 when either allowance is spent.
static double share_spent(wf_lab *lab) {
    wf_online_tuner *tuner = (wf_online_tuner *)lab;
    lock(tuner);
    double loss = is_forced(tuner->cache) ? 0 : tuner->loss;
    double share = fmax(loss / loss_share, (wf_now() - tuner->start) / wall_share) / tuner->horizon;
    unlock(tuner);
    return share;
}

// ---- The search

static wf_status take_proof(wf_online_tuner *tuner, wf_preview *preview, wf_error *err) {
    WF_TRY(wf_preview_take(preview, err));
    if (preview->recipe.longest > tuner->candidates.recipe.longest)
        return wf_fail(err, WF_EDECLINED, "the job's first lists are too long for its plans");
    const wf_kept *sample = &preview->sample;
    if (tuner->run.plan->info->is_gpu && !is_forced(tuner->cache) &&
        tuner->run.rate * (double)sample->bytes / sample->chunk.events > copy_bound)
        return wf_fail(err, WF_EDECLINED, "a faster kernel would only wait for its columns");
    return wf_candidates_prove(&tuner->candidates, &sample->chunk, err);
}

static void *search(void *argument) {
    wf_online_tuner *tuner = argument;
    wf_plan_cache *cache = tuner->cache;
    wf_error err;
    wf_preview preview = {.module = cache->module,
                          .device = cache->device,
                          .recipe = tuner->candidates.recipe,
                          .most_bytes = PROOF_BYTES,
                          .ambition = WF_SCORES_ONLY,
                          .cancelled = &tuner->stopped};
    if (borrow(tuner, &err)) return NULL;
    preview.workload = cache->workload;
    wf_status status = take_proof(tuner, &preview, &err);
    wf_workload_return(cache);

    wf_race race = {0};
    wf_search_space space;
    bool remembered;
    if (!status) status = wf_race_open(&race, &tuner->lab, &tuner->usual, 1, &err);
    if (!status)
        status = wf_tune_race(&tuner->candidates, &race, &preview.forecast,
                              cache->placement->events, false, &space, &remembered, &err);
    if (!status) status = wf_race_first_failure(&race, &err);
    wf_race_close(&race);
    wf_preview_release(&preview);

    lock(tuner);
    favour(tuner, tuner->leader);
    unlock(tuner);
    note_failure(tuner, status, &err);
    return NULL;
}

// The lock is held. The job can do without a search that there is no memory or thread for.
static void start(wf_plan_cache *cache, const wf_run_outlook *run, int size) {
    wf_online_tuner *tuner = malloc(sizeof *tuner);
    if (!tuner) return;
    *tuner = (wf_online_tuner){
        {run->cores, &tuner->stopped, complete, build, keep, time_plan, share_spent, lead},
        .cache = cache,
        .run = *run,
        .usual = cache->sizes[size].best.schedule,
        .size = size,
        .start = wf_now(),
        .horizon = run->left,
        .candidates = {.device = cache->device,
                       .module = cache->module,
                       .bindings = cache->workload.bindings,
                       .recipe = {.max_steps = cache->placement->max_steps,
                                  .longest = WF_SHORTEST_LONGEST << size}},
        .best = INFINITY};
    if (wf_thread_start(&tuner->thread, search, tuner, NULL)) {
        free(tuner);
    } else {
        cache->tuner = tuner;
    }
}

// OpenCL on a CPU compiles under a lock that its kernels need too, so there a search stalls the
// job.
static bool repays(const wf_plan_cache *cache, const wf_run_outlook *run,
                   const wf_plan_slot *best) {
    if (cache->placement->scheduled || cache->placement->holder) return false;
    if (is_forced(cache)) return run->elapsed >= WF_SETTLING_SECONDS;
    return cache->placement->tuning == WF_TUNING_AUTO && run->elapsed >= settling &&
           !best->remembered && !run->plan->info->target.serial && !run->is_shared &&
           run->left >= least_seconds && loss_share * run->left * run->cores >= least_compiling;
}

// ---- The cache's calls

// The first estimate of the job may have been far too long, and a better plan shortens it too.
void wf_plan_cache_tune(wf_plan_cache *cache, const wf_run_outlook *run) {
    if (!(run->left > 0)) return;
    pthread_mutex_lock(&cache->lock);
    wf_online_tuner *tuner = cache->tuner;
    if (tuner) tuner->horizon = fmin(tuner->horizon, wf_now() - tuner->start + run->left);
    for (int size = 0; size < WF_SIZES && !cache->tuner; size++) {
        const wf_plan_slot *best = &cache->sizes[size].best;
        if (run->plan == &best->ready && repays(cache, run, best)) start(cache, run, size);
    }
    pthread_mutex_unlock(&cache->lock);
}

void wf_plan_cache_observe(wf_plan_cache *cache, const wf_ready_plan *plan, uint64_t events,
                           double seconds) {
    pthread_mutex_lock(&cache->lock);
    wf_online_tuner *tuner = cache->tuner;
    if (tuner && tuner->timed == plan) {
        tuner->events += (double)events;
        tuner->seconds += seconds;
        if (is_timed(tuner)) pthread_cond_broadcast(&cache->changed);
    }
    pthread_mutex_unlock(&cache->lock);
}

wf_status wf_plan_cache_tuning_failure(wf_plan_cache *cache, bool *tainted, wf_error *err) {
    pthread_mutex_lock(&cache->lock);
    wf_online_tuner *tuner = cache->tuner;
    wf_status failure = tuner ? tuner->failure : WF_OK;
    if (failure) {
        *tainted = tuner->tainted;
        *err = tuner->error;
        tuner->failure = WF_OK;
    }
    pthread_mutex_unlock(&cache->lock);
    return failure;
}

void wf_online_tuner_stop(wf_online_tuner *tuner) {
    if (!tuner) return;
    favour(tuner, tuner->leader);
    tuner->stopped = true;
    pthread_cond_broadcast(&tuner->cache->changed);
}

void wf_online_tuner_free(wf_online_tuner *tuner) {
    if (!tuner) return;
    pthread_join(tuner->thread, NULL);
    for (candidate *c = tuner->built, *next; c; c = next) {
        next = c->next;
        wf_plan_free(c->ready.plan);
        free(c);
    }
    free(tuner);
}
