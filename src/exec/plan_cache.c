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

wf_status wf_unit_open(wf_unit *unit, wf_error *err) {
    pthread_mutex_init(&unit->lock, NULL);
    pthread_cond_init(&unit->changed, NULL);
    if (unit->policy == WF_POLICY_SPARE) return WF_OK;
    WF_TRY(wf_device_open(unit->name, &unit->device, err));
    wf_device_heed(unit->device, unit->placement->cancelled);
    return WF_OK;
}

static void release_tier(wf_tier *tier) {
    if (tier->plan) wf_plan_free(tier->plan);
    free(tier->why);
}

void wf_unit_close(wf_unit *unit) {
    if (unit->has_helper) pthread_join(unit->helper, NULL);
    wf_coach_free(unit->coach);
    for (int size = 0; size < WF_SIZES; size++) {
        release_tier(&unit->sizes[size].cheap);
        release_tier(&unit->sizes[size].best);
        release_tier(&unit->sizes[size].revised);
    }
    if (unit->device) wf_device_close(unit->device);
    pthread_cond_destroy(&unit->changed);
    pthread_mutex_destroy(&unit->lock);
}

int wf_size_of(int32_t longest) {
    int size = 0;
    while (size < WF_SIZES - 1 && WF_SHORTEST_LONGEST << size < longest) size++;
    return size;
}

static wf_recipe recipe_of(const wf_unit *unit, int size, const wf_tier *tier) {
    wf_recipe recipe = {unit->placement->schedule, unit->placement->max_steps,
                        WF_SHORTEST_LONGEST << size};
    if (tier == &unit->sizes[size].cheap) {
        int lanes = wf_isa_lanes(wf_device_describe(unit->device)->target.isa);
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

static wf_status make_plan(wf_plan_choice *d, const wf_tiers *tiers, const wf_tier *tier,
                           wf_error *err) {
    if (tier == &tiers->revised) return wf_draft_revision(d, &tiers->best.forecast, err);
    bool is_free = !d->unit->placement->scheduled && strcmp(d->unit->name, "reference") != 0;
    return is_free && tier == &tiers->best ? wf_draft_best(d, err) : wf_draft_plainly(d, err);
}

wf_tier wf_tier_of(const wf_unit *unit, wf_plan *plan) {
    const wf_device_info *info = wf_device_describe(unit->device);
    return (wf_tier){WF_TIER_READY, plan, info, .pace = pace_of(info, plan)};
}

// Settles a tier that the caller has marked busy. The lock is held before and after, but not
// during. Only a spare's first errand finds the device closed, and nothing else uses it until then.
static void make(wf_unit *unit, int size, wf_tier *tier, wf_compile_mode mode) {
    wf_plan_choice d = {unit, .mode = mode,
                        .in_background = unit->helper_is_busy && tier == unit->errand,
                        .affordable = unit->affordable};
    pthread_mutex_unlock(&unit->lock);
    wf_error err;
    wf_status status = WF_OK;
    double began = wf_now();
    if (!unit->device) {
        status = wf_device_open(unit->name, &unit->device, &err);
        if (!status) unit->opening_seconds = wf_now() - began;
    }
    if (!status) {
        d.recipe = recipe_of(unit, size, tier);
        status = make_plan(&d, &unit->sizes[size], tier, &err);
    }
    pthread_mutex_lock(&unit->lock);
    if (status == WF_ECANCELLED) { // a later run may try again
        *tier = (wf_tier){WF_TIER_UNCACHED, .failure = status};
    } else if (status) {
        *tier = (wf_tier){WF_TIER_FAILED, .failure = status, .why = strdup(err.message)};
    } else if (d.plan) {
        *tier = wf_tier_of(unit, d.plan);
        tier->remembered = d.remembered;
        tier->forecast = d.recipe.schedule;
        tier->revising_seconds = d.revising_seconds;
        tier->pace.foreseen = d.foreseen;
    } else {
        tier->state = WF_TIER_UNCACHED;
    }
    tier->began = began;
    tier->ended = wf_now();
    pthread_cond_broadcast(&unit->changed);
}

static bool is_open_to(const wf_tier *tier, wf_compile_mode mode) {
    return tier->state == WF_TIER_UNTRIED ||
           (tier->state == WF_TIER_UNCACHED && mode == WF_COMPILE);
}

static wf_tier *obtain(wf_unit *unit, int size, wf_tier *tier, wf_compile_mode mode) {
    while (tier->state == WF_TIER_BUSY) pthread_cond_wait(&unit->changed, &unit->lock);
    if (is_open_to(tier, mode)) {
        tier->state = WF_TIER_BUSY;
        make(unit, size, tier, mode);
    }
    return tier;
}

// A plan for longer lists serves shorter ones too, and the largest spares changing plans again.
static wf_tier *find_ready(wf_unit *unit, int least) {
    int most = wf_has_growing_arrays(unit->module) ? WF_SIZES - 1 : 0;
    for (int size = most; size >= least; size--) {
        if (unit->sizes[size].favoured) return unit->sizes[size].favoured;
        if (unit->sizes[size].revised.state == WF_TIER_READY) return &unit->sizes[size].revised;
        if (unit->sizes[size].best.state == WF_TIER_READY) return &unit->sizes[size].best;
    }
    for (int size = most; size >= least; size--)
        if (unit->sizes[size].cheap.state == WF_TIER_READY) return &unit->sizes[size].cheap;
    return NULL;
}

static bool may_interpret(const wf_unit *unit, int size, wf_status failure) {
    if (unit->placement->resident) return false;
    if (unit->policy == WF_POLICY_LAZY || unit->policy == WF_POLICY_SPARE) return true;
    // At the least size, what a device declines is more likely the user's schedule than the lists.
    return failure == WF_EDECLINED && wf_has_growing_arrays(unit->module) &&
           (size > 0 || !unit->placement->scheduled);
}

static wf_status accept(const wf_unit *unit, int size, wf_tier *tier, wf_tier **out,
                        wf_error *err) {
    bool ready = tier->state == WF_TIER_READY;
    if (!ready && tier->failure == WF_ECANCELLED && unit->policy != WF_POLICY_LAZY)
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (!ready && !may_interpret(unit, size, tier->failure))
        return wf_fail(err, tier->failure, "%s", tier->why ? tier->why : "out of memory");
    *out = ready ? tier : unit->interpreter;
    return WF_OK;
}

static wf_tier *first_tier(wf_unit *unit, int size) {
    wf_tiers *tiers = &unit->sizes[size];
    tiers->needed = true;
    if (unit->policy == WF_POLICY_FIXED || unit->policy == WF_POLICY_SPARE)
        return obtain(unit, size, &tiers->best, WF_COMPILE);
    wf_tier *best = obtain(unit, size, &tiers->best, WF_ONLY_IF_CACHED);
    if (best->state == WF_TIER_READY) return best;
    if (unit->policy == WF_POLICY_QUICK) return obtain(unit, size, &tiers->cheap, WF_COMPILE);
    if (tiers->cheap.state != WF_TIER_UNTRIED) return &tiers->cheap; // it may be compiling
    return obtain(unit, size, &tiers->cheap, WF_ONLY_IF_CACHED);
}

wf_status wf_unit_choose(wf_unit *unit, int size, wf_tier **out, wf_error *err) {
    pthread_mutex_lock(&unit->lock);
    wf_tier *tier = find_ready(unit, size);
    wf_status status = accept(unit, size, tier ? tier : first_tier(unit, size), out, err);
    pthread_mutex_unlock(&unit->lock);
    return status;
}

wf_status wf_unit_choose_best(wf_unit *unit, int size, wf_tier **out, wf_error *err) {
    pthread_mutex_lock(&unit->lock);
    wf_tier *best = obtain(unit, size, &unit->sizes[size].best, WF_COMPILE);
    wf_status status = accept(unit, size, best, out, err);
    pthread_mutex_unlock(&unit->lock);
    return status;
}

wf_tier *wf_unit_ready(wf_unit *unit, int size) {
    pthread_mutex_lock(&unit->lock);
    wf_tier *tier = find_ready(unit, size);
    pthread_mutex_unlock(&unit->lock);
    return tier;
}

static void *run_errand(void *argument) {
    wf_unit *unit = argument;
    pthread_mutex_lock(&unit->lock);
    make(unit, unit->errand_size, unit->errand, WF_COMPILE);
    unit->helper_is_busy = false;
    pthread_mutex_unlock(&unit->lock);
    pthread_cond_signal(unit->bell);
    return NULL;
}

// Where no thread can be had the job goes on as it is, and a later call tries again.
static void start_errand(wf_unit *unit, int size, wf_tier *tier) {
    if (unit->helper_is_busy || !is_open_to(tier, WF_COMPILE)) return;
    if (unit->has_helper) pthread_join(unit->helper, NULL);
    unit->errand_size = size;
    unit->errand = tier;
    unit->has_helper = wf_thread_start(&unit->helper, run_errand, unit, NULL) == WF_OK;
    unit->helper_is_busy = unit->has_helper;
    if (unit->has_helper) tier->state = WF_TIER_BUSY;
}

void wf_unit_improve(wf_unit *unit, double spent, double remaining) {
    if (unit->policy != WF_POLICY_QUICK && unit->policy != WF_POLICY_LAZY) return;
    if (spent < WF_SETTLING_SECONDS || spent + remaining < seconds_for_cheap) return;
    pthread_mutex_lock(&unit->lock);
    for (int size = WF_SIZES - 1; size >= 0; size--) {
        wf_tiers *tiers = &unit->sizes[size];
        if (!tiers->needed || tiers->cheap.state == WF_TIER_FAILED) continue;
        if (tiers->best.state == WF_TIER_FAILED) continue;
        if (tiers->best.state != WF_TIER_UNCACHED) break;
        if (tiers->cheap.state != WF_TIER_READY) {
            start_errand(unit, size, &tiers->cheap);
        } else if (spent + remaining > seconds_for_best) {
            start_errand(unit, size, &tiers->best);
        }
        break;
    }
    pthread_mutex_unlock(&unit->lock);
}

void wf_unit_wake_spare(wf_unit *unit, int size) {
    pthread_mutex_lock(&unit->lock);
    bool hopeless = !unit->helper_is_busy && unit->has_helper && !unit->device;
    if (!hopeless && !find_ready(unit, size)) start_errand(unit, size, &unit->sizes[size].best);
    pthread_mutex_unlock(&unit->lock);
}

void wf_unit_revise(wf_unit *unit, double remaining, int cores) {
    pthread_mutex_lock(&unit->lock);
    unit->affordable = remaining * fmin(revising_share * cores, most_revising);
    for (int size = WF_SIZES - 1; size >= 0; size--) {
        wf_tiers *tiers = &unit->sizes[size];
        if (tiers->best.state != WF_TIER_READY) continue;
        double seconds = tiers->best.revising_seconds;
        if (seconds > 0 && seconds < forecasting_share * remaining && !unit->coach &&
            tiers->revised.state == WF_TIER_UNTRIED)
            start_errand(unit, size, &tiers->revised);
        break;
    }
    pthread_mutex_unlock(&unit->lock);
}

bool wf_unit_has_errand(wf_unit *unit) {
    pthread_mutex_lock(&unit->lock);
    bool busy = unit->helper_is_busy;
    pthread_mutex_unlock(&unit->lock);
    return busy;
}

static void trace_tier(const wf_tier *tier, const char *name, wf_timeline *trace,
                       wf_trace_line line) {
    if (tier->state == WF_TIER_READY || tier->state == WF_TIER_FAILED)
        wf_trace_span(trace, line, name, tier->began, tier->ended, (wf_range){0});
}

void wf_unit_trace(wf_unit *unit, wf_timeline *trace, wf_trace_line line) {
    pthread_mutex_lock(&unit->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        trace_tier(&unit->sizes[size].cheap, "cheap plan", trace, line);
        trace_tier(&unit->sizes[size].best, "best plan", trace, line);
        trace_tier(&unit->sizes[size].revised, "revised plan", trace, line);
    }
    pthread_mutex_unlock(&unit->lock);
}

int wf_unit_size_of_best(wf_unit *unit, const wf_tier *tier) {
    for (int size = 0; size < WF_SIZES; size++)
        if (tier == &unit->sizes[size].best || tier == &unit->sizes[size].revised) return size;
    return -1;
}

void wf_unit_favour(wf_unit *unit, int size, wf_tier *tier) {
    pthread_mutex_lock(&unit->lock);
    unit->sizes[size].favoured = tier;
    pthread_mutex_unlock(&unit->lock);
}

const char *wf_unit_trouble(wf_unit *unit) {
    const char *why = NULL;
    pthread_mutex_lock(&unit->lock);
    for (int size = 0; size < WF_SIZES && !why; size++)
        why =
            unit->sizes[size].cheap.why ? unit->sizes[size].cheap.why : unit->sizes[size].best.why;
    pthread_mutex_unlock(&unit->lock);
    return why;
}

static void forget_failure(wf_tier *tier) {
    if (tier->state != WF_TIER_FAILED) return;
    release_tier(tier);
    *tier = (wf_tier){.state = WF_TIER_UNCACHED};
}

void wf_unit_forget_failures(wf_unit *unit) {
    pthread_mutex_lock(&unit->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        forget_failure(&unit->sizes[size].cheap);
        forget_failure(&unit->sizes[size].best);
    }
    pthread_mutex_unlock(&unit->lock);
}

void wf_unit_forget_paces(wf_unit *unit) {
    pthread_mutex_lock(&unit->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        wf_pace_forget(&unit->sizes[size].cheap.pace);
        wf_pace_forget(&unit->sizes[size].best.pace);
        wf_pace_forget(&unit->sizes[size].revised.pace);
        if (unit->sizes[size].favoured) wf_pace_forget(&unit->sizes[size].favoured->pace);
    }
    pthread_mutex_unlock(&unit->lock);
}
