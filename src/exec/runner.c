// runner.c: makes and ends what outlasts a run: pools, their workers, and the workers' threads.
#include "exec/runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *serve(void *argument) {
    wf_worker *worker = argument;
    wf_runner *runner = worker->runner;
    pthread_mutex_lock(&runner->lock);
    while (!runner->closing) {
        if (!worker->has_work) {
            pthread_cond_wait(&worker->called, &runner->lock);
            continue;
        }
        pthread_mutex_unlock(&runner->lock);
        wf_work(worker);
        pthread_mutex_lock(&runner->lock);
        worker->has_work = false;
        if (--runner->run->working == 0) pthread_cond_signal(&runner->attention);
    }
    pthread_mutex_unlock(&runner->lock);
    return NULL;
}

// Threads are started outside the lock, so that those who are at work need not wait.
wf_status wf_pool_hire(wf_device_pool *pool, int count, wf_error *err) {
    for (int i = 0; i < count || (count && i < pool->hired); i++) {
        wf_worker *worker = &pool->workers[i];
        wf_runner *runner = worker->runner;
        if (!worker->has_thread) WF_TRY(wf_thread_start(&worker->thread, serve, worker, err));
        worker->has_thread = true;
        pthread_mutex_lock(&runner->lock);
        bool taken = pool->load.workers < count && !worker->has_work && !worker->barred;
        if (taken) {
            if (pool->hired <= i) pool->hired = i + 1;
            pool->load.workers++;
            runner->run->working++;
            worker->has_work = worker->counted = true;
        }
        pthread_mutex_unlock(&runner->lock);
        if (taken) pthread_cond_signal(&worker->called);
    }
    return WF_OK;
}

// One feeder is enough for a GPU that needs nothing but launches.
static wf_status add_workers(wf_runner *runner, wf_device_pool *pool, wf_error *err) {
    bool has_chores = wf_has_chunk_outputs(runner->module) ||
                      (runner->module->input_count && !runner->placement.holder);
    int count = pool->load.is_fed && !has_chores ? 1 : runner->balancer.cores;
    if (pool->load.is_fed && has_chores && count < WF_LEAST_UNPACKING_FEEDERS)
        count = WF_LEAST_UNPACKING_FEEDERS;
    pool->workers = calloc((size_t)count, sizeof *pool->workers);
    if (!pool->workers) return wf_out_of_memory(err);
    while (pool->worker_count < count) {
        wf_worker *worker = &pool->workers[pool->worker_count++];
        worker->runner = runner;
        worker->pool = pool;
        pthread_cond_init(&worker->called, NULL);
        worker->columns = calloc((size_t)runner->module->input_count + 1, sizeof(wf_column));
        worker->stream = wf_stream_new(worker);
        if (!worker->columns || !worker->stream) return wf_out_of_memory(err);
    }
    pool->load.most_workers = count;
    return WF_OK;
}

static void dismiss(wf_worker *worker) {
    if (worker->has_thread) pthread_join(worker->thread, NULL);
    wf_stream_free(worker->stream);
    wf_worker_close_unpacker(worker);
    free(worker->columns);
    pthread_cond_destroy(&worker->called);
}

// Returns the seconds that a GPU on demand took to open and to close, or 0 if it never opened.
static double disband(wf_device_pool *pool) {
    for (int i = 0; i < pool->worker_count; i++) dismiss(&pool->workers[i]);
    wf_gpu_decoders_free(pool->unpacking.decoders);
    pthread_mutex_destroy(&pool->unpacking.setup);
    double seconds = wf_plan_cache_close(pool->plans);
    for (wf_paced_plan *paced = pool->paces, *next; paced; paced = next) {
        next = paced->next;
        free(paced);
    }
    free(pool->workers);
    free(pool);
    return seconds;
}

wf_status wf_pool_use(wf_device_pool *pool, const wf_ready_plan *plan, wf_error *err) {
    wf_paced_plan *paced = pool->paces;
    while (paced && paced->plan != plan) paced = paced->next;
    if (!paced) {
        if (!(paced = malloc(sizeof *paced))) return wf_out_of_memory(err);
        wf_pace_kind kind = !plan->info->on_host                         ? WF_PACE_GPU
                            : strcmp(plan->info->name, "reference") == 0 ? WF_PACE_INTERPRETER
                                                                         : WF_PACE_CPU;
        *paced = (wf_paced_plan){plan, wf_pace_of(kind, wf_plan_granule(plan->plan)), pool->paces};
        paced->pace.foreseen = plan->foreseen;
        pool->paces = paced;
    }
    pool->plan = plan;
    pool->load.pace = &paced->pace;
    return WF_OK;
}

static wf_status equip_pool(wf_runner *runner, wf_device_pool *pool, const char *name,
                            wf_policy policy, wf_error *err) {
    WF_TRY(wf_plan_cache_open(name, policy, runner->module, &runner->placement, &runner->attention,
                              &pool->plans, err));
    if (runner->run) wf_plan_cache_begin(pool->plans, &runner->run->workload);
    pool->on_demand = policy == WF_POLICY_ON_DEMAND;
    const wf_device_info *info =
        pool->on_demand ? NULL : wf_device_describe(wf_plan_cache_device(pool->plans));
    snprintf(pool->name, sizeof pool->name, "%s", info ? info->name : name);
    pool->load.is_fed = !info || !info->on_host;
    WF_EACH_POOL (other, runner)
        if (strcmp(other->name, pool->name) == 0)
            return wf_fail(err, WF_EUSAGE, "the list of devices has %s twice", pool->name);
    return add_workers(runner, pool, err);
}

static void enlist(wf_runner *runner, wf_device_pool *pool) {
    wf_device_pool *last = runner->pools;
    while (last && last->next) last = last->next;
    pool->number = last ? last->number + 1 : 1;
    pthread_mutex_lock(&runner->lock);
    *(last ? &last->next : &runner->pools) = pool;
    *(last ? &last->load.next : &runner->balancer.loads) = &pool->load;
    pthread_mutex_unlock(&runner->lock);
}

wf_status wf_runner_add_pool(wf_runner *runner, const char *name, wf_policy policy, wf_error *err) {
    wf_device_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return wf_out_of_memory(err);
    pthread_mutex_init(&pool->unpacking.setup, NULL);
    wf_status status = equip_pool(runner, pool, name, policy, err);
    if (status) {
        disband(pool);
        return status;
    }
    enlist(runner, pool);
    return WF_OK;
}

static wf_status add_named_pool(wf_runner *runner, const char *name, wf_error *err) {
    if (!*name) return wf_fail(err, WF_EUSAGE, "the list of devices has an empty name");
    if (strcmp(name, "auto") == 0)
        return wf_fail(err, WF_EUSAGE, "'auto' cannot be part of a list of devices");
    char numbered[32];
    bool takes_turns = runner->placement.gpu_ranks > 1 && strcmp(name, "cuda") == 0;
    int gpus = takes_turns ? wf_device_count(name, NULL) : 0;
    if (gpus > 1) {
        snprintf(numbered, sizeof numbered, "cuda:%d", runner->placement.gpu_rank % gpus);
        name = numbered;
    }
    bool starts_cheaply = strcmp(name, "cpu") == 0 && !runner->placement.scheduled;
    return wf_runner_add_pool(runner, name, starts_cheaply ? WF_POLICY_QUICK : WF_POLICY_FIXED,
                              err);
}

static wf_status add_pools(wf_runner *runner, const char *devices, wf_error *err) {
    const wf_device *holder = runner->placement.holder;
    if (holder)
        return wf_runner_add_pool(runner, wf_device_describe(holder)->name, WF_POLICY_FIXED, err);
    runner->automatic = !devices;
    if (!devices)
        return wf_runner_add_pool(
            runner, "cpu", runner->placement.scheduled ? WF_POLICY_FIXED : WF_POLICY_LAZY, err);
    char *names = strdup(devices), *rest = names;
    wf_status status = names ? WF_OK : wf_out_of_memory(err);
    while (rest && !status) status = add_named_pool(runner, strsep(&rest, ","), err);
    free(names);
    return status;
}

wf_status wf_runner_open(const wf_module *module, const wf_placement *placement, wf_runner **out,
                         wf_error *err) {
    wf_runner *runner = calloc(1, sizeof *runner);
    if (!runner) return wf_out_of_memory(err);
    runner->module = module;
    runner->placement = *placement;
    runner->placement.devices = NULL; // it is the caller's
    runner->balancer.cores = placement->threads ? placement->threads : wf_usable_cores();
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->chunk_free, NULL);
    pthread_cond_init(&runner->attention, NULL);

    wf_status status = add_pools(runner, placement->devices, err);
    if (status) {
        wf_runner_close(runner);
        return status;
    }
    *out = runner;
    return WF_OK;
}

void wf_runner_forget_paces(wf_runner *runner) {
    if (!runner) return;
    runner->seconds_per_event = 0;
    runner->balancer.writing = (wf_cost){0};
    WF_EACH_POOL (pool, runner)
        for (wf_paced_plan *paced = pool->paces; paced; paced = paced->next)
            wf_pace_forget(&paced->pace);
}

void wf_runner_forget_bindings(wf_runner *runner) {
    if (!runner) return;
    wf_runner_forget_paces(runner);
    WF_EACH_POOL (pool, runner)
        for (int i = 0; i < pool->worker_count; i++) wf_stream_close(pool->workers[i].stream);
}

void wf_runner_forget_source(wf_runner *runner) {
    if (!runner) return;
    runner->seconds_per_event = 0;
    WF_EACH_POOL (pool, runner)
        pool->load.reading = pool->load.copying = pool->load.fetching = pool->load.batches =
            (wf_cost){0};
    wf_runner_close_readers(runner);
}

void wf_runner_close_readers(wf_runner *runner) {
    if (!runner) return;
    WF_EACH_POOL (pool, runner) {
        for (int i = 0; i < pool->worker_count; i++) {
            if (pool->workers[i].reader) wf_reader_close(pool->workers[i].reader);
            pool->workers[i].reader = NULL;
            wf_worker_close_unpacker(&pool->workers[i]);
        }
    }
}

void wf_runner_close(wf_runner *runner) {
    if (!runner) return;
    wf_runner_forget_bindings(runner);
    wf_runner_forget_source(runner);
    pthread_mutex_lock(&runner->lock);
    runner->closing = true;
    WF_EACH_POOL (pool, runner)
        for (int i = 0; i < pool->worker_count; i++) pthread_cond_signal(&pool->workers[i].called);
    pthread_mutex_unlock(&runner->lock);
    double gpu_seconds = 0;
    for (wf_device_pool *pool = runner->pools, *next; pool; pool = next) {
        next = pool->next;
        double seconds = disband(pool);
        if (gpu_seconds == 0) gpu_seconds = seconds;
    }
    wf_gpu_startup_free(runner->startup, gpu_seconds);
    wf_topology_free(runner->topology);
    pthread_cond_destroy(&runner->attention);
    pthread_cond_destroy(&runner->chunk_free);
    pthread_mutex_destroy(&runner->lock);
    free(runner);
}
