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

// Looks for GPUs in the background.
typedef struct wf_gpu_startup {
    wf_runner *runner;
    pthread_t thread;
    int searches;     // how many it has started: first for CUDA, then for OpenCL
    bool searching;   // the thread has yet to be joined
    atomic_bool done; // and that would not block
    wf_device_info *found;
    int found_count, adopted; // how many it has found, and how many of those have pools
    double began, ended;      // the latest search
    double driver_seconds;    // what the first search took
    double price;             // the seconds to start and stop a GPU here; 0 until looked up
    double forgone;           // those that a GPU might have saved in earlier runs
} wf_gpu_startup;

// The job can do without GPUs if there is no memory for this.
static wf_gpu_startup *startup_of(wf_runner *runner) {
    if (!runner->startup && (runner->startup = calloc(1, sizeof *runner->startup)))
        runner->startup->runner = runner;
    return runner->startup;
}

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
static void note_price(const wf_gpu_startup *startup, double price) {
    if (price < least_price) return;
    price = fmin(price, 1.5 * startup->price);
    wf_cache cache;
    wf_cache_key key = price_key(&cache);
    wf_cache_store(&cache, key, &price, sizeof price);
}

// ---- The search

static void *search(void *argument) {
    wf_gpu_startup *startup = argument;
    wf_find_gpus(kinds[startup->searches - 1], &startup->found, &startup->found_count);
    startup->ended = wf_now();
    atomic_store(&startup->done, true);
    pthread_cond_signal(&startup->runner->attention);
    return NULL;
}

static void start_search(wf_runner *runner) {
    wf_gpu_startup *startup = runner->startup;
    startup->searches++;
    startup->began = wf_now();
    atomic_store(&startup->done, false);
    startup->searching = wf_thread_start(&startup->thread, search, startup, NULL) == WF_OK;
}

static void end_search(wf_gpu_startup *startup) {
    pthread_join(startup->thread, NULL);
    startup->searching = false;
    if (!startup->adopted) startup->driver_seconds = startup->ended - startup->began;
}

static void adopt_found(wf_runner *runner) {
    wf_gpu_startup *startup = runner->startup;
    end_search(startup);
    wf_trace_name(runner->run->trace, (wf_trace_line){0, 1}, "warpfold", "search for GPUs");
    wf_trace_span(runner->run->trace, (wf_trace_line){0, 1}, kinds[startup->searches - 1],
                  startup->began, startup->ended, (wf_range){0});
    const wf_placement *placement = &runner->placement;
    for (; startup->adopted < startup->found_count; startup->adopted++) {
        if (placement->gpu_ranks > 1 &&
            startup->adopted % placement->gpu_ranks != placement->gpu_rank)
            continue; // another rank on this machine takes it
        // The job can do without one that finds no memory.
        wf_runner_add_pool(runner, startup->found[startup->adopted].name, WF_POLICY_ON_DEMAND,
                           NULL);
    }
}

void wf_gpu_startup_free(wf_gpu_startup *startup, double seconds) {
    if (!startup) return;
    if (startup->searching) end_search(startup);
    if (seconds > 0) note_price(startup, startup->driver_seconds + seconds);
    free(startup->found);
    free(startup);
}

// ---- The decision

// The share of the CPU's time that a GPU could save.
static double gain(wf_runner *runner) {
    wf_device_pool *cpu = runner->pools;
    bool compiles = !wf_plan_cache_trouble(cpu->plans);
    pthread_mutex_lock(&runner->lock);
    double speed_up = cpu->plan && cpu->plan->is_fallback && compiles ? INTERPRETER_SLOWDOWN : 1;
    double seconds = cpu->plan ? wf_cost_each(&cpu->load.pace->cost) : 0;
    double share = wf_balancer_gain(&runner->balancer, &cpu->load, seconds / speed_up) / speed_up;
    pthread_mutex_unlock(&runner->lock);
    return share;
}

void wf_count_forgone(wf_runner *runner, double seconds) {
    // A GPU would be no quicker at a run that is over in the time of a few launches.
    if (runner->automatic && seconds > 1e-3 && startup_of(runner))
        runner->startup->forgone += gain(runner) * seconds;
}

// Whether the job promises to repay the price so many times over. An early promise counts for less.
static bool repays(wf_runner *runner, double times, double elapsed, double left) {
    wf_gpu_startup *startup = runner->startup;
    double trust = fmin(1, (startup->forgone + elapsed) / WF_SETTLING_SECONDS);
    if (runner->balancer.packed_bytes > 0) left -= WF_FIRST_BATCH_SECONDS;
    double saved = startup->forgone + trust * gain(runner) * fmax(left, 0);
    if (trust < least_trust || saved < least_price) return false;
    if (startup->price == 0) startup->price = look_up_price();
    return saved > times * startup->price;
}

// Returns whether the gpu has yet to join.
static bool ready_gpu(wf_runner *runner, wf_device_pool *gpu) {
    pthread_mutex_lock(&runner->lock);
    int size = runner->run->size;
    bool ready = gpu->plan;
    bool untried = gpu->load.unpacks && gpu->load.workers && gpu->load.batch_seconds == 0;
    pthread_mutex_unlock(&runner->lock);
    if (ready) {
        runner->startup->forgone = 0;
        return untried;
    }
    const wf_ready_plan *plan = wf_plan_cache_start(gpu->plans, size);
    pthread_mutex_lock(&runner->lock);
    if (plan) wf_pool_use(gpu, plan, NULL); // without memory for that, it joins later
    pthread_mutex_unlock(&runner->lock);
    return plan || wf_plan_cache_improve(gpu->plans, 0, 0);
}

// OpenCL's loader starts every driver that it knows, and most often finds nothing new. So it is
// asked only if the job is plainly long even with all that CUDA has to offer.
int wf_start_gpus(wf_runner *runner, double elapsed, double left) {
    wf_gpu_startup *startup = startup_of(runner);
    if (!startup) return 0;
    if (startup->searching && atomic_load(&startup->done)) adopt_found(runner);
    bool starting = startup->searching;
    for (wf_device_pool *gpu = runner->pools->next; gpu; gpu = gpu->next)
        starting |= ready_gpu(runner, gpu);
    if (starting) runner->last_setup = wf_now();
    bool settled = !starting && (!startup->searches || wf_is_steady(runner));
    if (settled && startup->searches < (int)WF_COUNT_OF(kinds) &&
        repays(runner, startup->searches ? PLAINLY : 1, elapsed, left))
        start_search(runner);
    return startup->searching;
}
