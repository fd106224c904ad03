// plan_cache.c: decides which plan runs a chunk, and when a compiler is worth its time.
#include "exec/plan_cache.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exec/draft.h"
#include "exec/online_tuner.h"

// How long a job must be, as far as can be told, to deserve a cheap plan and the best one.
static const double seconds_for_cheap = 0.03, seconds_for_best = 0.05;

// Of the time that a job has left: a forecast's share of one core, and a revision's of all. The job
// must also outlast a revision, or its end would wait for the compiler.
static const double forecasting_share = 0.03, revising_share = 0.05, most_revising = 0.5;

wf_status wf_plan_cache_open(wf_plan_cache *plans, wf_error *err) {
    pthread_mutex_init(&plans->lock, NULL);
    pthread_cond_init(&plans->changed, NULL);
    if (plans->policy == WF_POLICY_ON_DEMAND) return WF_OK;
    WF_TRY(wf_device_open(plans->name, &plans->device, err));
    wf_device_heed(plans->device, plans->placement->cancelled);
    return WF_OK;
}

static void release_slot(wf_plan_slot *slot) {
    if (slot->plan) wf_plan_free(slot->plan);
    free(slot->why);
}

void wf_plan_cache_close(wf_plan_cache *plans) {
    if (plans->has_helper) pthread_join(plans->helper, NULL);
    wf_online_tuner_free(plans->tuner);
    for (int size = 0; size < WF_SIZES; size++) {
        release_slot(&plans->sizes[size].cheap);
        release_slot(&plans->sizes[size].best);
        release_slot(&plans->sizes[size].revised);
    }
    if (plans->device) wf_device_close(plans->device);
    pthread_cond_destroy(&plans->changed);
    pthread_mutex_destroy(&plans->lock);
}

int wf_size_of(int32_t longest) {
    int size = 0;
    while (size < WF_SIZES - 1 && WF_SHORTEST_LONGEST << size < longest) size++;
    return size;
}

static wf_recipe recipe_of(const wf_plan_cache *plans, int size, const wf_plan_slot *slot) {
    wf_recipe recipe = {plans->placement->schedule, plans->placement->max_steps,
                        WF_SHORTEST_LONGEST << size};
    if (slot == &plans->sizes[size].cheap) {
        int lanes = wf_isa_lanes(wf_device_describe(plans->device)->target.isa);
        recipe.schedule = (wf_schedule){.lanes = lanes, .effort = 1, .inlining = 1};
    }
    return recipe;
}

static wf_pace pace_of(const wf_device_info *info, const wf_plan *plan) {
    wf_pace_kind kind = !info->on_host                         ? WF_PACE_GPU
                        : strcmp(info->name, "reference") == 0 ? WF_PACE_INTERPRETER
                                                               : WF_PACE_CPU;
    return wf_pace_of(kind, wf_plan_granule(plan));
}

static wf_status make_plan(wf_plan_choice *d, const wf_plan_slots *slots, const wf_plan_slot *slot,
                           wf_error *err) {
    if (slot == &slots->revised) return wf_draft_revision(d, &slots->best.forecast, err);
    bool is_free = !d->plans->placement->scheduled && strcmp(d->plans->name, "reference") != 0;
    return is_free && slot == &slots->best ? wf_draft_best(d, err) : wf_draft_plainly(d, err);
}

wf_plan_slot wf_plan_slot_of(const wf_plan_cache *plans, wf_plan *plan) {
    const wf_device_info *info = wf_device_describe(plans->device);
    return (wf_plan_slot){WF_SLOT_READY, plan, info, .pace = pace_of(info, plan)};
}

// Settles a slot that the caller has marked busy. The lock is held before and after, but not
// during. Only a spare's first errand finds the device closed, and nothing else uses it until then.
static void make(wf_plan_cache *plans, int size, wf_plan_slot *slot, wf_compile_mode mode) {
    wf_plan_choice d = {plans, .mode = mode,
                        .in_background = plans->helper_is_busy && slot == plans->errand,
                        .affordable = plans->affordable};
    pthread_mutex_unlock(&plans->lock);
    wf_error err;
    wf_status status = WF_OK;
    double began = wf_now();
    if (!plans->device) {
        status = wf_device_open(plans->name, &plans->device, &err);
        if (!status) plans->opening_seconds = wf_now() - began;
    }
    if (!status) {
        d.recipe = recipe_of(plans, size, slot);
        status = make_plan(&d, &plans->sizes[size], slot, &err);
    }
    pthread_mutex_lock(&plans->lock);
    if (status == WF_ECANCELLED) { // a later run may try again
        *slot = (wf_plan_slot){WF_SLOT_UNCACHED, .failure = status};
    } else if (status) {
        *slot = (wf_plan_slot){WF_SLOT_FAILED, .failure = status, .why = strdup(err.message)};
    } else if (d.plan) {
        *slot = wf_plan_slot_of(plans, d.plan);
        slot->remembered = d.remembered;
        slot->forecast = d.recipe.schedule;
        slot->revising_seconds = d.revising_seconds;
        slot->pace.foreseen = d.foreseen;
    } else {
        slot->state = WF_SLOT_UNCACHED;
    }
    slot->began = began;
    slot->ended = wf_now();
    pthread_cond_broadcast(&plans->changed);
}

static bool is_open_to(const wf_plan_slot *slot, wf_compile_mode mode) {
    return slot->state == WF_SLOT_UNTRIED ||
           (slot->state == WF_SLOT_UNCACHED && mode == WF_COMPILE);
}

static wf_plan_slot *obtain(wf_plan_cache *plans, int size, wf_plan_slot *slot,
                            wf_compile_mode mode) {
    while (slot->state == WF_SLOT_BUSY) pthread_cond_wait(&plans->changed, &plans->lock);
    if (is_open_to(slot, mode)) {
        slot->state = WF_SLOT_BUSY;
        make(plans, size, slot, mode);
    }
    return slot;
}

// A plan for longer lists serves shorter ones too, and the largest gpu_startup.changing plans
// again.
static wf_plan_slot *find_ready(wf_plan_cache *plans, int least) {
    int most = wf_has_growing_arrays(plans->module) ? WF_SIZES - 1 : 0;
    for (int size = most; size >= least; size--) {
        if (plans->sizes[size].favoured) return plans->sizes[size].favoured;
        if (plans->sizes[size].revised.state == WF_SLOT_READY) return &plans->sizes[size].revised;
        if (plans->sizes[size].best.state == WF_SLOT_READY) return &plans->sizes[size].best;
    }
    for (int size = most; size >= least; size--)
        if (plans->sizes[size].cheap.state == WF_SLOT_READY) return &plans->sizes[size].cheap;
    return NULL;
}

static bool may_interpret(const wf_plan_cache *plans, int size, wf_status failure) {
    if (plans->placement->resident) return false;
    if (plans->policy == WF_POLICY_LAZY || plans->policy == WF_POLICY_ON_DEMAND) return true;
    // At the least size, what a device declines is more likely the user's schedule than the lists.
    return failure == WF_EDECLINED && wf_has_growing_arrays(plans->module) &&
           (size > 0 || !plans->placement->scheduled);
}

static wf_status accept(const wf_plan_cache *plans, int size, wf_plan_slot *slot,
                        wf_plan_slot **out, wf_error *err) {
    bool ready = slot->state == WF_SLOT_READY;
    if (!ready && slot->failure == WF_ECANCELLED && plans->policy != WF_POLICY_LAZY)
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (!ready && !may_interpret(plans, size, slot->failure))
        return wf_fail(err, slot->failure, "%s", slot->why ? slot->why : "out of memory");
    *out = ready ? slot : plans->interpreter;
    return WF_OK;
}

static wf_plan_slot *first_slot(wf_plan_cache *plans, int size) {
    wf_plan_slots *slots = &plans->sizes[size];
    slots->needed = true;
    if (plans->policy == WF_POLICY_FIXED || plans->policy == WF_POLICY_ON_DEMAND)
        return obtain(plans, size, &slots->best, WF_COMPILE);
    wf_plan_slot *best = obtain(plans, size, &slots->best, WF_ONLY_IF_CACHED);
    if (best->state == WF_SLOT_READY) return best;
    if (plans->policy == WF_POLICY_QUICK) return obtain(plans, size, &slots->cheap, WF_COMPILE);
    if (slots->cheap.state != WF_SLOT_UNTRIED) return &slots->cheap; // it may be compiling
    return obtain(plans, size, &slots->cheap, WF_ONLY_IF_CACHED);
}

wf_status wf_plan_cache_choose(wf_plan_cache *plans, int size, wf_plan_slot **out, wf_error *err) {
    pthread_mutex_lock(&plans->lock);
    wf_plan_slot *slot = find_ready(plans, size);
    wf_status status = accept(plans, size, slot ? slot : first_slot(plans, size), out, err);
    pthread_mutex_unlock(&plans->lock);
    return status;
}

wf_status wf_plan_cache_choose_best(wf_plan_cache *plans, int size, wf_plan_slot **out,
                                    wf_error *err) {
    pthread_mutex_lock(&plans->lock);
    wf_plan_slot *best = obtain(plans, size, &plans->sizes[size].best, WF_COMPILE);
    wf_status status = accept(plans, size, best, out, err);
    pthread_mutex_unlock(&plans->lock);
    return status;
}

wf_plan_slot *wf_plan_cache_ready(wf_plan_cache *plans, int size) {
    pthread_mutex_lock(&plans->lock);
    wf_plan_slot *slot = find_ready(plans, size);
    pthread_mutex_unlock(&plans->lock);
    return slot;
}

static void *run_errand(void *argument) {
    wf_plan_cache *plans = argument;
    pthread_mutex_lock(&plans->lock);
    make(plans, plans->errand_size, plans->errand, WF_COMPILE);
    plans->helper_is_busy = false;
    pthread_mutex_unlock(&plans->lock);
    pthread_cond_signal(plans->bell);
    return NULL;
}

// Where no thread can be had the job goes on as it is, and a later call tries again.
static void start_errand(wf_plan_cache *plans, int size, wf_plan_slot *slot) {
    if (plans->helper_is_busy || !is_open_to(slot, WF_COMPILE)) return;
    if (plans->has_helper) pthread_join(plans->helper, NULL);
    plans->errand_size = size;
    plans->errand = slot;
    plans->has_helper = wf_thread_start(&plans->helper, run_errand, plans, NULL) == WF_OK;
    plans->helper_is_busy = plans->has_helper;
    if (plans->has_helper) slot->state = WF_SLOT_BUSY;
}

void wf_plan_cache_improve(wf_plan_cache *plans, double spent, double remaining) {
    if (plans->policy != WF_POLICY_QUICK && plans->policy != WF_POLICY_LAZY) return;
    if (spent < WF_SETTLING_SECONDS || spent + remaining < seconds_for_cheap) return;
    pthread_mutex_lock(&plans->lock);
    for (int size = WF_SIZES - 1; size >= 0; size--) {
        wf_plan_slots *slots = &plans->sizes[size];
        if (!slots->needed || slots->cheap.state == WF_SLOT_FAILED) continue;
        if (slots->best.state == WF_SLOT_FAILED) continue;
        if (slots->best.state != WF_SLOT_UNCACHED) break;
        if (slots->cheap.state != WF_SLOT_READY) {
            start_errand(plans, size, &slots->cheap);
        } else if (spent + remaining > seconds_for_best) {
            start_errand(plans, size, &slots->best);
        }
        break;
    }
    pthread_mutex_unlock(&plans->lock);
}

void wf_plan_cache_start(wf_plan_cache *plans, int size) {
    pthread_mutex_lock(&plans->lock);
    bool hopeless = !plans->helper_is_busy && plans->has_helper && !plans->device;
    if (!hopeless && !find_ready(plans, size)) start_errand(plans, size, &plans->sizes[size].best);
    pthread_mutex_unlock(&plans->lock);
}

void wf_plan_cache_revise(wf_plan_cache *plans, double remaining, int cores) {
    pthread_mutex_lock(&plans->lock);
    plans->affordable = remaining * fmin(revising_share * cores, most_revising);
    for (int size = WF_SIZES - 1; size >= 0; size--) {
        wf_plan_slots *slots = &plans->sizes[size];
        if (slots->best.state != WF_SLOT_READY) continue;
        double seconds = slots->best.revising_seconds;
        if (seconds > 0 && seconds < forecasting_share * remaining && !plans->tuner &&
            slots->revised.state == WF_SLOT_UNTRIED)
            start_errand(plans, size, &slots->revised);
        break;
    }
    pthread_mutex_unlock(&plans->lock);
}

bool wf_plan_cache_has_errand(wf_plan_cache *plans) {
    pthread_mutex_lock(&plans->lock);
    bool busy = plans->helper_is_busy;
    pthread_mutex_unlock(&plans->lock);
    return busy;
}

static void trace_slot(const wf_plan_slot *slot, const char *name, wf_timeline *trace,
                       wf_trace_line line) {
    if (slot->state == WF_SLOT_READY || slot->state == WF_SLOT_FAILED)
        wf_trace_span(trace, line, name, slot->began, slot->ended, (wf_range){0});
}

void wf_plan_cache_trace(wf_plan_cache *plans, wf_timeline *trace, wf_trace_line line) {
    pthread_mutex_lock(&plans->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        trace_slot(&plans->sizes[size].cheap, "cheap plan", trace, line);
        trace_slot(&plans->sizes[size].best, "best plan", trace, line);
        trace_slot(&plans->sizes[size].revised, "revised plan", trace, line);
    }
    pthread_mutex_unlock(&plans->lock);
}

int wf_plan_cache_size_of_best(wf_plan_cache *plans, const wf_plan_slot *slot) {
    for (int size = 0; size < WF_SIZES; size++)
        if (slot == &plans->sizes[size].best || slot == &plans->sizes[size].revised) return size;
    return -1;
}

void wf_plan_cache_favour(wf_plan_cache *plans, int size, wf_plan_slot *slot) {
    pthread_mutex_lock(&plans->lock);
    plans->sizes[size].favoured = slot;
    pthread_mutex_unlock(&plans->lock);
}

const char *wf_plan_cache_trouble(wf_plan_cache *plans) {
    const char *why = NULL;
    pthread_mutex_lock(&plans->lock);
    for (int size = 0; size < WF_SIZES && !why; size++)
        why = plans->sizes[size].cheap.why ? plans->sizes[size].cheap.why
                                           : plans->sizes[size].best.why;
    pthread_mutex_unlock(&plans->lock);
    return why;
}

static void forget_failure(wf_plan_slot *slot) {
    if (slot->state != WF_SLOT_FAILED) return;
    release_slot(slot);
    *slot = (wf_plan_slot){.state = WF_SLOT_UNCACHED};
}

void wf_plan_cache_forget_failures(wf_plan_cache *plans) {
    pthread_mutex_lock(&plans->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        forget_failure(&plans->sizes[size].cheap);
        forget_failure(&plans->sizes[size].best);
    }
    pthread_mutex_unlock(&plans->lock);
}

void wf_plan_cache_forget_paces(wf_plan_cache *plans) {
    pthread_mutex_lock(&plans->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        wf_pace_forget(&plans->sizes[size].cheap.pace);
        wf_pace_forget(&plans->sizes[size].best.pace);
        wf_pace_forget(&plans->sizes[size].revised.pace);
        if (plans->sizes[size].favoured) wf_pace_forget(&plans->sizes[size].favoured->pace);
    }
    pthread_mutex_unlock(&plans->lock);
}
