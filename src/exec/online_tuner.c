// online_tuner.c: the lab of a running job. The search has a thread of its own, and times a plan by
// having the unit hand it the workers' next slices.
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

// Outlets keep queues on a tier for as long as they like, so it lasts as long as the coach.
typedef struct pupil {
    wf_tier tier;
    struct pupil *next;
} pupil;

typedef struct wf_coach {
    wf_lab lab;
    wf_unit *unit;
    wf_schedule usual; // the unit's default
    int size, workers;
    double rate; // of the team, in events a second, when the search began
    double start;
    pthread_t thread;

    pthread_mutex_t task_lock; // held while the task's source or bindings are in use
    const wf_task *task;
    atomic_bool resting;
    wf_rig rig;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t observed;
    const wf_tier *timed;
    double events, seconds; // that `timed` has run
    double best;            // seconds for each event
    double loss;            // seconds that the search has cost the job
    double horizon; // the least estimate yet of the seconds from `start` to the end of the job
    pupil *pupils;
    wf_tier *leader;
    wf_status failure; // until it is reported
    bool tainted;      // it is the default plan, which has run the job, that gives the wrong bits
    wf_error error;
} wf_coach;

// ---- The lab

static wf_status complete(wf_lab *lab, const wf_schedule *asked, wf_schedule *out, wf_error *err) {
    return wf_rig_complete(&((wf_coach *)lab)->rig, asked, out, NULL, err);
}

static wf_status check_wanted(const wf_coach *coach, wf_error *err) {
    return coach->resting ? wf_fail(err, WF_ECANCELLED, "the run has ended") : WF_OK;
}

// Only the first counts. A fault is left for the run itself to find.
static void note_failure(wf_coach *coach, wf_status status, const wf_error *err) {
    if (!status || status == WF_ECANCELLED || status == WF_EDECLINED || status == WF_EFAULT) return;
    pthread_mutex_lock(&coach->lock);
    if (!*coach->error.message) {
        coach->failure = status;
        coach->tainted = status == WF_EINTERNAL && !coach->pupils;
        coach->error = *err;
    }
    pthread_mutex_unlock(&coach->lock);
}

// A mismatch is noted at once, so that the end of the run cannot overtake it.
static wf_status verify(wf_coach *coach, wf_plan *plan, wf_error *err) {
    pthread_mutex_lock(&coach->task_lock);
    wf_status status = check_wanted(coach, err);
    if (!status) status = wf_rig_verify(&coach->rig, plan, err);
    if (status == WF_EINTERNAL) note_failure(coach, status, err);
    pthread_mutex_unlock(&coach->task_lock);
    return status;
}

static wf_status build(wf_lab *lab, const wf_schedule *asked, void **out, wf_schedule *made,
                       wf_error *err) {
    wf_coach *coach = (wf_coach *)lab;
    double start = wf_now();
    wf_plan *plan;
    WF_TRY(wf_rig_compile(&coach->rig, asked, &plan, made, err));
    wf_status status = verify(coach, plan, err);
    pupil *p = status ? NULL : calloc(1, sizeof *p);
    if (!p) {
        wf_plan_free(plan);
        return status ? status : wf_out_of_memory(err);
    }
    p->tier = wf_tier_of(coach->unit, plan);
    p->tier.coach = coach;
    pthread_mutex_lock(&coach->lock);
    p->next = coach->pupils;
    coach->pupils = p;
    coach->loss += (wf_now() - start) / lab->builders;
    pthread_mutex_unlock(&coach->lock);
    *out = &p->tier;
    return WF_OK;
}

static void keep(wf_lab *lab, void *plan) { (void)lab, (void)plan; }

// Waits until each worker has had about one full slice.
static wf_status time_plan(wf_lab *lab, void *plan, double *seconds, wf_error *err) {
    wf_coach *coach = (wf_coach *)lab;
    wf_tier *tier = plan;
    double enough = tier->pace.longest * coach->workers;
    pthread_mutex_lock(&coach->lock);
    coach->events = coach->seconds = 0;
    coach->timed = tier;
    if (!coach->resting) wf_unit_favour(coach->unit, coach->size, tier);
    while (!coach->resting && coach->seconds < enough)
        pthread_cond_wait(&coach->observed, &coach->lock);
    coach->timed = NULL;
    wf_status status = check_wanted(coach, err);
    if (!status) {
        *seconds = coach->seconds / coach->events;
        coach->best = fmin(coach->best, *seconds);
        coach->loss += (coach->seconds - coach->best * coach->events) / coach->workers;
    }
    pthread_mutex_unlock(&coach->lock);
    return status;
}

static void lead(wf_lab *lab, void *plan) {
    wf_coach *coach = (wf_coach *)lab;
    pthread_mutex_lock(&coach->lock);
    if (!coach->resting) wf_unit_favour(coach->unit, coach->size, coach->leader = plan);
    pthread_mutex_unlock(&coach->lock);
}

// This clock reaches 1 when either allowance is spent.
static double share_spent(wf_lab *lab) {
    wf_coach *coach = (wf_coach *)lab;
    pthread_mutex_lock(&coach->lock);
    double loss = coach->unit->placement->tuning == WF_TUNING_ALWAYS ? 0 : coach->loss;
    double share = fmax(loss / loss_share, (wf_now() - coach->start) / wall_share) / coach->horizon;
    pthread_mutex_unlock(&coach->lock);
    return share;
}

void wf_coach_observe(const wf_ticket *ticket, double seconds) {
    const wf_tier *tier = (const wf_tier *)((const char *)ticket->pace - offsetof(wf_tier, pace));
    wf_coach *coach = tier->coach;
    if (!coach) return;
    pthread_mutex_lock(&coach->lock);
    if (coach->timed == tier) {
        coach->events += (double)ticket->events;
        coach->seconds += seconds;
        if (coach->seconds >= tier->pace.longest * coach->workers)
            pthread_cond_signal(&coach->observed);
    }
    pthread_mutex_unlock(&coach->lock);
}

// ---- The search

static wf_status take_proof(wf_coach *coach, wf_event_sample *specimen, wf_error *err) {
    WF_TRY(check_wanted(coach, err));
    const wf_task *task = coach->task;
    wf_event_sample_request request = {task->source, task->begin, task->end, PROOF_BYTES, 0};
    WF_TRY(wf_event_sample_take(specimen, coach->rig.module, &request, err));
    if (wf_size_of_chunk(coach->rig.module, &specimen->chunk, 0) > coach->size)
        return wf_fail(err, WF_EDECLINED, "the job's first lists are too long for its plans");
    bool waits_for_host =
        wf_device_describe(coach->rig.device)->is_gpu &&
        coach->rate * (double)specimen->bytes / specimen->chunk.events > copy_bound;
    if (waits_for_host && coach->unit->placement->tuning != WF_TUNING_ALWAYS)
        return wf_fail(err, WF_EDECLINED, "a faster kernel would only wait for its columns");
    return wf_rig_prove(&coach->rig, &specimen->chunk, err);
}

static void *search(void *argument) {
    wf_coach *coach = argument;
    wf_error err;
    wf_event_sample specimen = {0};
    pthread_mutex_lock(&coach->task_lock);
    wf_status status = take_proof(coach, &specimen, &err);
    wf_forecast forecast;
    uint64_t events = coach->unit->placement->events;
    if (!status)
        wf_rig_forecast(&coach->rig, &specimen.chunk, events, WF_SCORES_ONLY,
                        coach->task->cancelled, &forecast);
    pthread_mutex_unlock(&coach->task_lock);

    wf_contest contest = {0};
    wf_search_space space;
    bool remembered;
    if (!status) status = wf_contest_open(&contest, &coach->lab, &coach->usual, 1, &err);
    if (!status)
        status = wf_tune_contest(&coach->rig, &contest, &forecast, events, false, &space,
                                 &remembered, &err);
    if (!status) status = wf_contest_first_failure(&contest, &err);
    wf_contest_close(&contest);
    wf_event_sample_release(&specimen);

    pthread_mutex_lock(&coach->lock);
    if (!coach->resting) wf_unit_favour(coach->unit, coach->size, coach->leader);
    pthread_mutex_unlock(&coach->lock);
    note_failure(coach, status, &err);
    return NULL;
}

static void release(wf_coach *coach) {
    for (pupil *p = coach->pupils, *next; p; p = next) {
        next = p->next;
        wf_plan_free(p->tier.plan);
        free(p);
    }
    pthread_cond_destroy(&coach->observed);
    pthread_mutex_destroy(&coach->lock);
    pthread_mutex_destroy(&coach->task_lock);
    free(coach);
}

void wf_coach_free(wf_coach *coach) {
    if (!coach) return;
    pthread_join(coach->thread, NULL);
    release(coach);
}

// How many slices the team runs at once.
static int workers_of(const wf_team *team) { return team->player.is_fed ? 1 : team->worker_count; }

// The job can do without a search that there is no memory or thread for.
static void start(wf_runner *runner, wf_team *team, const wf_tier *tier, int size, double rate,
                  double left) {
    wf_unit *unit = &team->unit;
    const wf_task *task = runner->run->task;
    wf_coach *coach = malloc(sizeof *coach);
    if (!coach) return;
    *coach = (wf_coach){
        {runner->board.cores, &coach->resting, complete, build, keep, time_plan, share_spent, lead},
        .unit = unit,
        .usual = tier->forecast,
        .size = size,
        .workers = workers_of(team),
        .rate = rate,
        .start = wf_now(),
        .horizon = left,
        .task = task,
        .rig = {.device = unit->device,
                .module = runner->module,
                .bindings = task->bindings,
                .recipe = {.max_steps = runner->placement.max_steps,
                           .longest = WF_SHORTEST_LONGEST << size}},
        .best = INFINITY};
    pthread_mutex_init(&coach->task_lock, NULL);
    pthread_mutex_init(&coach->lock, NULL);
    pthread_cond_init(&coach->observed, NULL);
    if (wf_thread_start(&coach->thread, search, coach, NULL)) {
        release(coach);
    } else {
        unit->coach = coach;
    }
}

// ---- The supervisor's part

// A candidate with the wrong bits has run none of the job, so a warning will do if it is heard.
static void pass_on_failure(wf_runner *runner, wf_coach *coach) {
    pthread_mutex_lock(&coach->lock);
    wf_status failure = coach->failure;
    coach->failure = WF_OK;
    pthread_mutex_unlock(&coach->lock);
    if (!failure) return;
    const wf_listener *listener = runner->run->task->listener;
    if (coach->tainted || (failure == WF_EINTERNAL && !listener->warning)) {
        wf_run_fail(runner, failure, &coach->error);
    } else if (listener->warning) {
        wf_error warning = coach->error;
        wf_error_prefix(&warning, "tuning met with trouble, which does not affect the result: ");
        listener->warning(listener->warning_context, warning.message);
    }
}

// The first estimate may have been far too long, and a better plan shortens the job too.
static void revise_horizon(wf_coach *coach, double left) {
    pthread_mutex_lock(&coach->lock);
    if (left > 0) coach->horizon = fmin(coach->horizon, wf_now() - coach->start + left);
    pthread_mutex_unlock(&coach->lock);
}

// Only the fastest team is tuned, since it does most of the job.
static void consider(wf_runner *runner, double elapsed, double left) {
    bool always = runner->placement.tuning == WF_TUNING_ALWAYS;
    if (elapsed < (always ? WF_SETTLING_SECONDS : settling_seconds)) return;
    wf_team *fastest = NULL;
    const wf_tier *tier = NULL;
    double fastest_rate = 0;
    pthread_mutex_lock(&runner->lock);
    WF_EACH_TEAM (team, runner) {
        double each = team->tier && team->hired ? wf_cost_each(&team->tier->pace.cost) : 0;
        double own = each > 0 ? workers_of(team) / each : 0;
        if (own <= fastest_rate) continue;
        fastest = team;
        tier = team->tier;
        fastest_rate = own;
    }
    pthread_mutex_unlock(&runner->lock);
    if (!tier || fastest->unit.coach) return;
    int size = wf_unit_size_of_best(&fastest->unit, tier);
    // Where a supply hands out the events, this run's part of what is left is unknown. OpenCL on
    // a CPU compiles under a lock that its kernels need too, so there a search stalls the job.
    bool repays = !tier->info->target.serial && !runner->run->task->supply &&
                  left >= least_seconds &&
                  loss_share * left * runner->board.cores >= least_compiling;
    if (size >= 0 && left > 0 && (always || (repays && !tier->remembered)))
        start(runner, fastest, tier, size, fastest_rate, left);
}

void wf_coach_steer(wf_runner *runner, double elapsed, double left) {
    WF_EACH_TEAM (team, runner) {
        if (!team->unit.coach) continue;
        revise_horizon(team->unit.coach, left);
        pass_on_failure(runner, team->unit.coach);
    }
    const wf_placement *placement = &runner->placement;
    bool may_search = placement->tuning == WF_TUNING_AUTO || placement->tuning == WF_TUNING_ALWAYS;
    if (may_search && !placement->scheduled && !placement->resident)
        consider(runner, elapsed, left);
}

void wf_coach_rest(wf_runner *runner) {
    WF_EACH_TEAM (team, runner) {
        wf_coach *coach = team->unit.coach;
        if (!coach || coach->resting) continue;
        pthread_mutex_lock(&coach->task_lock);
        pthread_mutex_lock(&coach->lock);
        coach->resting = true;
        wf_unit_favour(coach->unit, coach->size, coach->leader);
        pthread_cond_signal(&coach->observed);
        pthread_mutex_unlock(&coach->lock);
        pthread_mutex_unlock(&coach->task_lock);
        pass_on_failure(runner, coach);
    }
}
