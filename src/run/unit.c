// unit.c: decides which plan runs a chunk, and when a compiler is worth its time.
#include "run/unit.h"

#include <stdlib.h>
#include <string.h>

// How long a job must be, as far as can be told, to deserve a search of the cache for a cheap plan,
// a compile of one, and a compile of the best. No compiler starts on an estimate from less than
// WF_SETTLING_SECONDS.
static const double seconds_for_search = 0.012, seconds_for_cheap = 0.03, seconds_for_best = 0.05;

wf_status wf_unit_open(wf_unit *unit, wf_error *err) {
    pthread_mutex_init(&unit->lock, NULL);
    pthread_cond_init(&unit->changed, NULL);
    if (unit->policy == WF_POLICY_SPARE) return WF_OK;
    return wf_device_open(unit->name, &unit->device, err);
}

static void release_tier(wf_tier *tier) {
    if (tier->plan) wf_plan_free(tier->plan);
    free(tier->why);
}

void wf_unit_close(wf_unit *unit) {
    if (unit->has_helper) pthread_join(unit->helper, NULL);
    for (int size = 0; size < WF_SIZES; size++) {
        release_tier(&unit->sizes[size].cheap);
        release_tier(&unit->sizes[size].best);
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

// Settles a tier that the caller has marked busy. The lock is held before and after, but not
// during. Only a spare's first errand finds the device closed, and nothing else uses it until then.
static void make(wf_unit *unit, int size, wf_tier *tier, wf_compile_mode mode) {
    pthread_mutex_unlock(&unit->lock);
    wf_error err;
    wf_plan *plan = NULL;
    wf_status status = unit->device ? WF_OK : wf_device_open(unit->name, &unit->device, &err);
    if (!status) {
        wf_recipe recipe = recipe_of(unit, size, tier);
        status = wf_plan_make(unit->device, unit->module, &recipe, mode, &plan, &err);
    }
    pthread_mutex_lock(&unit->lock);
    if (status) {
        *tier = (wf_tier){WF_TIER_FAILED, .failure = status, .why = strdup(err.message)};
    } else if (plan) {
        const wf_device_info *info = wf_device_describe(unit->device);
        *tier = (wf_tier){WF_TIER_READY, plan, info, .pace = wf_pace_of(info, plan)};
    } else {
        tier->state = WF_TIER_UNCACHED;
    }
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
    for (int size = most; size >= least; size--)
        if (unit->sizes[size].best.state == WF_TIER_READY) return &unit->sizes[size].best;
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
    if (best->state == WF_TIER_READY || unit->policy == WF_POLICY_LAZY) return best;
    return obtain(unit, size, &tiers->cheap, WF_COMPILE);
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
    make(unit, unit->errand_size, unit->errand, unit->errand_mode);
    unit->helper_is_busy = false;
    pthread_mutex_unlock(&unit->lock);
    return NULL;
}

// Where no thread can be had the job goes on as it is, and a later call tries again.
static void start_errand(wf_unit *unit, int size, wf_tier *tier, wf_compile_mode mode) {
    if (unit->helper_is_busy || !is_open_to(tier, mode)) return;
    if (unit->has_helper) pthread_join(unit->helper, NULL);
    unit->errand_size = size;
    unit->errand = tier;
    unit->errand_mode = mode;
    unit->has_helper = wf_thread_start(&unit->helper, run_errand, unit, NULL) == WF_OK;
    unit->helper_is_busy = unit->has_helper;
    if (unit->has_helper) tier->state = WF_TIER_BUSY;
}

void wf_unit_improve(wf_unit *unit, double spent, double remaining) {
    if (unit->policy != WF_POLICY_QUICK && unit->policy != WF_POLICY_LAZY) return;
    if (spent + remaining < seconds_for_search) return;
    double length = spent < WF_SETTLING_SECONDS ? 0 : spent + remaining;
    pthread_mutex_lock(&unit->lock);
    for (int size = WF_SIZES - 1; size >= 0; size--) {
        wf_tiers *tiers = &unit->sizes[size];
        if (!tiers->needed || tiers->cheap.state == WF_TIER_FAILED) continue;
        if (tiers->best.state == WF_TIER_FAILED) continue;
        if (tiers->best.state != WF_TIER_UNCACHED) break;
        if (tiers->cheap.state != WF_TIER_READY) {
            bool patient = length < seconds_for_cheap;
            start_errand(unit, size, &tiers->cheap, patient ? WF_ONLY_IF_CACHED : WF_COMPILE);
        } else if (length > seconds_for_best) {
            start_errand(unit, size, &tiers->best, WF_COMPILE);
        }
        break;
    }
    pthread_mutex_unlock(&unit->lock);
}

void wf_unit_wake_spare(wf_unit *unit, int size) {
    pthread_mutex_lock(&unit->lock);
    bool hopeless = !unit->helper_is_busy && unit->has_helper && !unit->device;
    if (!hopeless && !find_ready(unit, size))
        start_errand(unit, size, &unit->sizes[size].best, WF_COMPILE);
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

void wf_unit_forget_paces(wf_unit *unit) {
    pthread_mutex_lock(&unit->lock);
    for (int size = 0; size < WF_SIZES; size++) {
        wf_pace_forget(&unit->sizes[size].cheap.pace);
        wf_pace_forget(&unit->sizes[size].best.pace);
    }
    pthread_mutex_unlock(&unit->lock);
}
