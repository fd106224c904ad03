// gpu_startup.c: under `auto`, decides when the machine's GPUs are worth starting, and finds them.
//
// Starting and stopping a driver has a price, which a short job must not pay. The price is measured
// whenever it is paid, and kept in the cache.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/cache.h"
#include "device/survey.h"
#include "exec/runner.h"

enum {
    INTERPRETER_SLOWDOWN = 200, // a guess, to judge a job's length before it is compiled
    PLAINLY = 4                 // times the price: a job that is worth a search by OpenCL
};

static const char *const kinds[] = {"cuda", "opencl"};
static const double usual_price = 0.45, least_trust = 0.2;
static const double least_price = 0.05; // less means that someone else had started the driver

// ---- The price

static wf_cache_key price_key(wf_cache *cache) {
    char machine[256] = ""; // a cache may serve a whole cluster
    gethostname(machine, sizeof machine - 1);
    wf_cache_locate(cache);
    wf_cache_key key = {0};
    wf_cache_key_add_string(&key, "the price of a GPU");
    wf_cache_key_add_string(&key, machine);
    return key;
}

static double look_up_price(void) {
    wf_cache cache;
    wf_cache_key key = price_key(&cache);
    wf_text note = {0};
    double price = usual_price;
    if (wf_cache_load(&cache, key, &note) && note.size == sizeof price)
        memcpy(&price, note.data, sizeof price);
    wf_text_release(&note);
    return price;
}

// It rises only by steps, since too high a price is seldom paid and so seldom corrected.
static void note_price(const wf_scout *scout, double price) {
    if (price < least_price) return;
    price = fmin(price, 1.5 * scout->price);
    wf_cache cache;
    wf_cache_key key = price_key(&cache);
    wf_cache_store(&cache, key, &price, sizeof price);
}

// ---- The search

static void *search(void *argument) {
    wf_runner *runner = argument;
    wf_scout *scout = &runner->scout;
    wf_find_gpus(kinds[scout->searches - 1], &scout->found, &scout->found_count);
    scout->ended = wf_now();
    atomic_store(&scout->done, true);
    pthread_cond_signal(&runner->attention);
    return NULL;
}

static void start_search(wf_runner *runner) {
    wf_scout *scout = &runner->scout;
    scout->searches++;
    scout->began = wf_now();
    atomic_store(&scout->done, false);
    scout->searching = wf_thread_start(&scout->thread, search, runner, NULL) == WF_OK;
}

static void end_search(wf_scout *scout) {
    pthread_join(scout->thread, NULL);
    scout->searching = false;
    if (!scout->adopted) scout->driver_seconds = scout->ended - scout->began;
}

static void adopt_found(wf_runner *runner) {
    wf_scout *scout = &runner->scout;
    end_search(scout);
    wf_trace_span(runner->run->trace, (wf_trace_line){0, 1}, kinds[scout->searches - 1],
                  scout->began, scout->ended, (wf_range){0});
    const wf_placement *placement = &runner->placement;
    for (; scout->adopted < scout->found_count; scout->adopted++) {
        if (placement->gpu_ranks > 1 &&
            scout->adopted % placement->gpu_ranks != placement->gpu_rank)
            continue; // another rank on this machine takes it
        // The job can do without one that finds no memory.
        wf_runner_add_team(runner, scout->found[scout->adopted].name, WF_POLICY_SPARE, NULL);
    }
}

void wf_scout_retire(wf_scout *scout, double seconds) {
    if (scout->searching) end_search(scout);
    if (seconds > 0) note_price(scout, scout->driver_seconds + seconds);
    free(scout->found);
}

// ---- The decision

// The share of the CPU's time that a GPU could save.
static double gain(wf_runner *runner) {
    wf_team *cpu = runner->teams;
    bool compiles = !wf_unit_trouble(&cpu->unit);
    pthread_mutex_lock(&runner->lock);
    double speed_up = cpu->tier == cpu->unit.interpreter && compiles ? INTERPRETER_SLOWDOWN : 1;
    double seconds = cpu->tier ? wf_cost_each(&cpu->tier->pace.cost) : 0;
    double share = wf_board_gain(&runner->board, seconds / speed_up) / speed_up;
    pthread_mutex_unlock(&runner->lock);
    return share;
}

void wf_count_forgone(wf_runner *runner, double seconds) {
    // A GPU would be no quicker at a run that is over in the time of a few launches.
    if (runner->automatic && seconds > 1e-3) runner->scout.forgone += gain(runner) * seconds;
}

// Whether the job promises to repay the price so many times over. An early promise counts for less.
static bool repays(wf_runner *runner, double times, double elapsed, double left) {
    wf_scout *scout = &runner->scout;
    double trust = fmin(1, (scout->forgone + elapsed) / WF_SETTLING_SECONDS);
    double saved = scout->forgone + trust * gain(runner) * left;
    if (trust < least_trust || saved < least_price) return false;
    if (scout->price == 0) scout->price = look_up_price();
    return saved > times * scout->price;
}

// Returns whether the spare has yet to join.
static bool ready_spare(wf_runner *runner, wf_team *spare) {
    pthread_mutex_lock(&runner->lock);
    int size = runner->run->size;
    bool ready = spare->tier;
    pthread_mutex_unlock(&runner->lock);
    if (ready) {
        runner->scout.forgone = 0;
        return false;
    }
    wf_unit_wake_spare(&spare->unit, size);
    bool starting = wf_unit_has_errand(&spare->unit);
    wf_tier *tier = wf_unit_ready(&spare->unit, size);
    pthread_mutex_lock(&runner->lock);
    if (tier) wf_team_use(spare, tier);
    pthread_mutex_unlock(&runner->lock);
    return starting || tier;
}

// OpenCL's loader starts every driver that it knows, and most often finds nothing new. So it is
// asked only if the job is plainly long even with all that CUDA has to offer.
int wf_call_spares(wf_runner *runner, double elapsed, double left) {
    wf_scout *scout = &runner->scout;
    if (scout->searching && atomic_load(&scout->done)) adopt_found(runner);
    bool starting = scout->searching;
    for (wf_team *spare = runner->teams->next; spare; spare = spare->next)
        starting |= ready_spare(runner, spare);
    if (starting) runner->last_errand = wf_now();
    bool settled = !starting && (!scout->searches || wf_is_steady(runner));
    if (settled && scout->searches < (int)WF_COUNT_OF(kinds) &&
        repays(runner, scout->searches ? PLAINLY : 1, elapsed, left))
        start_search(runner);
    return scout->searching;
}
