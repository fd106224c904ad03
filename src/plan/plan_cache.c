// plan_cache.c: decides which plan runs a chunk, and when a compiler is worth its time.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan/slots.h"
#include "plan/wisdom.h"

// How long a job must be, as far as can be told, to deserve a cheap plan and the best one.
static const double seconds_for_cheap = 0.03, seconds_for_best = 0.05;
static const double finishing_seconds = 3;

static wf_status open_device(wf_plan_cache *cache, const char *name, wf_error *err) {
    if (cache->placement->holder) cache->device = wf_device_retain(cache->placement->holder);
    if (!cache->device) WF_TRY(wf_device_open(name, &cache->device, err));
    // A holder outlives the cache, and compiles nothing in the background.
    wf_device_heed(cache->device,
                   (wf_stop_flags){cache->placement->cancelled,
                                   cache->placement->holder ? NULL : &cache->closing});
    return WF_OK;
}

wf_status wf_plan_cache_open(const char *device, wf_policy policy, const wf_module *module,
                             const wf_placement *placement, pthread_cond_t *bell,
                             wf_plan_cache **out, wf_error *err) {
    wf_plan_cache *cache = malloc(sizeof *cache);
    if (!cache) return wf_out_of_memory(err);
    *cache = (wf_plan_cache){.policy = policy, module, placement, bell, .ended = true};
    snprintf(cache->name, sizeof cache->name, "%s", device);
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->changed, NULL);
    wf_status status = policy == WF_POLICY_ON_DEMAND ? WF_OK : open_device(cache, device, err);
    if (status) wf_plan_cache_close(cache);
    if (!status) *out = cache;
    return status;
}

static void release_slot(wf_plan_slot *slot) {
    wf_plan_free(slot->ready.plan);
    free(slot->why);
}

// The job does not need the plan that is being made, so it leaves at once. But a job that keeps
// coming back would then never get its code, so now and then one gives the compiler a little time.
static void let_compiler_finish(wf_plan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    bool is_busy = cache->background.slot;
    pthread_mutex_unlock(&cache->lock);
    unsigned before = is_busy ? wf_wisdom_count_unfinished(cache->name, cache->module) : 0;
    if (!before || (before & (before - 1))) return;
    double deadline = wf_now() + finishing_seconds;
    pthread_mutex_lock(&cache->lock);
    while (cache->background.slot && wf_now() < deadline)
        wf_wait_until(&cache->changed, &cache->lock, deadline);
    pthread_mutex_unlock(&cache->lock);
}

double wf_plan_cache_close(wf_plan_cache *cache) {
    if (!cache) return 0;
    let_compiler_finish(cache);
    cache->closing = true;
    if (cache->background.has_thread) pthread_join(cache->background.thread, NULL);
    wf_online_tuner_free(cache->tuner);
    double start = wf_now(), opening = cache->opening_seconds;
    for (wf_plan_slots *slots = cache->sizes; slots < cache->sizes + WF_SIZES; slots++) {
        release_slot(&slots->cheap);
        release_slot(&slots->best);
    }
    wf_plan_free(cache->fallback.plan);
    wf_device_close(cache->reference);
    wf_device_close(cache->device);
    pthread_cond_destroy(&cache->changed);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
    return opening > 0 ? opening + wf_now() - start : 0;
}

wf_device *wf_plan_cache_device(const wf_plan_cache *cache) { return cache->device; }

// ---- The workload

void wf_plan_cache_begin(wf_plan_cache *cache, const wf_workload *workload) {
    pthread_mutex_lock(&cache->lock);
    cache->workload = *workload;
    cache->ended = false;
    pthread_mutex_unlock(&cache->lock);
}

void wf_plan_cache_end(wf_plan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    cache->ended = true;
    wf_online_tuner_stop(cache->tuner);
    while (cache->borrowers) pthread_cond_wait(&cache->changed, &cache->lock);
    pthread_mutex_unlock(&cache->lock);
}

bool wf_workload_borrow(wf_plan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    bool lent = !cache->ended && cache->workload.begin < cache->workload.end;
    cache->borrowers += lent;
    pthread_mutex_unlock(&cache->lock);
    return lent;
}

void wf_workload_return(wf_plan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    cache->borrowers--;
    pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
}

// ---- Slots. The lock is held.

// Settles a slot that the caller has marked busy, and drops the lock meanwhile. Only the first plan
// of a device on demand finds it closed, and nothing else uses it until then.
static void make(wf_plan_cache *cache, int size, wf_plan_slot *slot, wf_compile_mode mode) {
    bool in_background = slot == cache->background.slot;
    wf_plan_order order = {cache, size, mode, in_background,
                           in_background ? cache->background.left : 0};
    pthread_mutex_unlock(&cache->lock);
    wf_error err;
    wf_status status = WF_OK;
    wf_plan_slot made = {.began = wf_now()};
    if (!cache->device) {
        status = open_device(cache, cache->name, &err);
        if (!status) cache->opening_seconds = wf_now() - made.began;
    }
    bool is_best = slot == &cache->sizes[size].best;
    if (!status) status = (is_best ? wf_choose_best : wf_choose_cheap)(&order, &made, &err);
    bool failed = status && status != WF_ECANCELLED; // after which a later run may try again
    made.state = failed ? WF_SLOT_FAILED : made.ready.plan ? WF_SLOT_READY : WF_SLOT_UNCACHED;
    made.ready.info = made.ready.plan ? wf_device_describe(cache->device) : NULL;
    made.failure = status;
    made.why = failed ? strdup(err.message) : NULL;
    made.ended = wf_now();
    pthread_mutex_lock(&cache->lock);
    *slot = made;
    pthread_cond_broadcast(&cache->changed);
}

static bool is_open_to(const wf_plan_slot *slot, wf_compile_mode mode) {
    return slot->state == WF_SLOT_UNTRIED ||
           (slot->state == WF_SLOT_UNCACHED && mode == WF_COMPILE);
}

static wf_plan_slot *obtain(wf_plan_cache *cache, int size, wf_plan_slot *slot,
                            wf_compile_mode mode) {
    while (slot->state == WF_SLOT_BUSY) pthread_cond_wait(&cache->changed, &cache->lock);
    if (is_open_to(slot, mode)) {
        slot->state = WF_SLOT_BUSY;
        make(cache, size, slot, mode);
    }
    return slot;
}

// A plan for longer lists serves shorter ones too, and the largest spares changing plans again.
static const wf_ready_plan *find_ready(wf_plan_cache *cache, int least) {
    int most = wf_has_growing_arrays(cache->module) ? WF_SIZES - 1 : 0;
    for (int size = most; size >= least; size--) {
        if (cache->sizes[size].favoured) return cache->sizes[size].favoured;
        if (cache->sizes[size].best.state == WF_SLOT_READY) return &cache->sizes[size].best.ready;
    }
    for (int size = most; size >= least; size--)
        if (cache->sizes[size].cheap.state == WF_SLOT_READY) return &cache->sizes[size].cheap.ready;
    return NULL;
}

static wf_plan_slot *first_slot(wf_plan_cache *cache, int size, bool best) {
    wf_plan_slots *slots = &cache->sizes[size];
    slots->needed = true;
    if (best || cache->policy == WF_POLICY_FIXED || cache->policy == WF_POLICY_ON_DEMAND)
        return obtain(cache, size, &slots->best, WF_COMPILE);
    if (obtain(cache, size, &slots->best, WF_ONLY_IF_CACHED)->state == WF_SLOT_READY)
        return &slots->best;
    if (cache->policy == WF_POLICY_QUICK) return obtain(cache, size, &slots->cheap, WF_COMPILE);
    if (slots->cheap.state != WF_SLOT_UNTRIED) return &slots->cheap; // it may be compiling
    return obtain(cache, size, &slots->cheap, WF_ONLY_IF_CACHED);
}

static bool may_interpret(const wf_plan_cache *cache, int size, wf_status failure) {
    if (cache->placement->holder) return false;
    if (cache->policy == WF_POLICY_LAZY || cache->policy == WF_POLICY_ON_DEMAND) return true;
    // At the least size, what a device declines is more likely the user's schedule than the lists.
    return failure == WF_EDECLINED && wf_has_growing_arrays(cache->module) &&
           (size > 0 || !cache->placement->scheduled);
}

static wf_status fall_back(wf_plan_cache *cache, int size, const wf_plan_slot *slot,
                           wf_error *err) {
    if (slot->failure == WF_ECANCELLED && cache->policy != WF_POLICY_LAZY)
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (!may_interpret(cache, size, slot->failure))
        return wf_fail(err, slot->failure, "%s", slot->why ? slot->why : "out of memory");
    if (cache->fallback.plan) return WF_OK;
    if (!cache->reference) WF_TRY(wf_device_open("reference", &cache->reference, err));
    cache->fallback.info = wf_device_describe(cache->reference);
    cache->fallback.is_fallback = true;
    return wf_plan_make(cache->reference, cache->module, &(wf_recipe){0}, WF_COMPILE,
                        &cache->fallback.plan, err);
}

static void *make_in_background(void *argument) {
    wf_plan_cache *cache = argument;
    pthread_mutex_lock(&cache->lock);
    make(cache, cache->background.size, cache->background.slot, WF_COMPILE);
    cache->background.slot = NULL;
    pthread_mutex_unlock(&cache->lock);
    pthread_cond_signal(cache->bell);
    return NULL;
}

// Where no thread can be had the job goes on as it is, and a later call tries again.
static void start_on(wf_plan_cache *cache, int size, wf_plan_slot *slot, double left) {
    if (cache->background.slot || !is_open_to(slot, WF_COMPILE)) return;
    if (cache->background.has_thread) pthread_join(cache->background.thread, NULL);
    cache->background.has_thread =
        wf_thread_start(&cache->background.thread, make_in_background, cache, NULL) == WF_OK;
    if (!cache->background.has_thread) return;
    cache->background.slot = slot;
    cache->background.size = size;
    cache->background.left = left;
    slot->state = WF_SLOT_BUSY;
}

static void improve(wf_plan_cache *cache, double spent, double left) {
    for (int size = WF_SIZES - 1; size >= 0; size--) {
        wf_plan_slots *slots = &cache->sizes[size];
        if (!slots->needed || slots->cheap.state == WF_SLOT_FAILED) continue;
        if (slots->best.state == WF_SLOT_FAILED) continue;
        if (slots->best.state != WF_SLOT_UNCACHED) return;
        if (slots->cheap.state != WF_SLOT_READY) {
            start_on(cache, size, &slots->cheap, left);
        } else if (spent + left > seconds_for_best) {
            start_on(cache, size, &slots->best, left);
        }
        return;
    }
}

// ---- The executor's calls

wf_status wf_plan_cache_choose(wf_plan_cache *cache, int size, bool best, const wf_ready_plan **out,
                               wf_error *err) {
    pthread_mutex_lock(&cache->lock);
    wf_status status = WF_OK;
    *out = best ? NULL : find_ready(cache, size);
    if (!*out) {
        const wf_plan_slot *slot = first_slot(cache, size, best);
        if (slot->state != WF_SLOT_READY) status = fall_back(cache, size, slot, err);
        *out = slot->state == WF_SLOT_READY ? &slot->ready : &cache->fallback;
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

const wf_ready_plan *wf_plan_cache_start(wf_plan_cache *cache, int size) {
    pthread_mutex_lock(&cache->lock);
    const wf_ready_plan *ready = find_ready(cache, size);
    bool hopeless = !cache->background.slot && cache->background.has_thread && !cache->device;
    if (!ready && !hopeless) start_on(cache, size, &cache->sizes[size].best, 0);
    pthread_mutex_unlock(&cache->lock);
    return ready;
}

bool wf_plan_cache_improve(wf_plan_cache *cache, double spent, double left) {
    bool starts_cheaply = cache->policy == WF_POLICY_QUICK || cache->policy == WF_POLICY_LAZY;
    pthread_mutex_lock(&cache->lock);
    if (starts_cheaply && spent >= WF_SETTLING_SECONDS && spent + left >= seconds_for_cheap)
        improve(cache, spent, left);
    bool busy = cache->background.slot;
    pthread_mutex_unlock(&cache->lock);
    return busy;
}

const char *wf_plan_cache_trouble(wf_plan_cache *cache) {
    const char *why = NULL;
    pthread_mutex_lock(&cache->lock);
    for (wf_plan_slots *slots = cache->sizes; slots < cache->sizes + WF_SIZES && !why; slots++)
        why = slots->cheap.why ? slots->cheap.why : slots->best.why;
    pthread_mutex_unlock(&cache->lock);
    return why;
}

static wf_plan_slot *slot_at(wf_plan_cache *cache, int index) {
    return index % 2 ? &cache->sizes[index / 2].best : &cache->sizes[index / 2].cheap;
}

void wf_plan_cache_forget_failures(wf_plan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    for (int i = 0; i < 2 * WF_SIZES; i++) {
        wf_plan_slot *slot = slot_at(cache, i);
        if (slot->state != WF_SLOT_FAILED) continue;
        release_slot(slot);
        *slot = (wf_plan_slot){.state = WF_SLOT_UNCACHED};
    }
    pthread_mutex_unlock(&cache->lock);
}

void wf_plan_cache_history(wf_plan_cache *cache, wf_plan_visitor *visit, void *context) {
    for (int i = 0; i < 2 * WF_SIZES; i++) {
        pthread_mutex_lock(&cache->lock);
        wf_plan_slot slot = *slot_at(cache, i);
        pthread_mutex_unlock(&cache->lock);
        if (slot.state == WF_SLOT_READY || slot.state == WF_SLOT_FAILED)
            visit(context, i % 2 ? "best plan" : "cheap plan", slot.began, slot.ended);
    }
}
