// draft.c: looks for a plan's schedule where that is cheapest, and has the plan made.
#include "exec/draft.h"

#include <math.h>
#include <string.h>

#include "device/cache.h"
#include "plan/wisdom.h"

static const double usual_forecast = 0.03; // seconds

// The cache knows code by its source, which takes milliseconds to generate: more than a small job
// does. So each plan for the CPU leaves a note under a key that is quick to make, and a plan
// without one is not looked for. A note that is lost or stale costs only time.
static wf_status make_noted_plan(const wf_plan_cache *plans, const wf_recipe *recipe,
                                 wf_compile_mode mode, wf_plan **out, wf_error *err) {
    wf_cache cache;
    wf_cache_locate(&cache);
    wf_cache_key key = {0};
    wf_cache_key_add_string(&key, "note " WF_VERSION);
    wf_cache_key_add(&key, plans->module->fingerprint, sizeof plans->module->fingerprint);
    wf_cache_key_add(&key, &recipe->schedule, sizeof recipe->schedule);
    wf_cache_key_add(&key, &recipe->max_steps, sizeof recipe->max_steps);
    wf_cache_key_add(&key, &recipe->longest, sizeof recipe->longest);
    wf_text note = {0};
    bool noted = wf_cache_load(&cache, key, &note);
    wf_text_release(&note);

    *out = NULL;
    if (!noted && mode == WF_ONLY_IF_CACHED) return WF_OK;
    WF_TRY(wf_plan_make(plans->device, plans->module, recipe, mode, out, err));
    if (!noted) wf_cache_store(&cache, key, "", 0);
    return WF_OK;
}

static wf_status follow_recipe(wf_plan_choice *d, wf_compile_mode mode, wf_error *err) {
    const wf_plan_cache *plans = d->plans;
    if (strcmp(plans->name, "cpu") == 0)
        return make_noted_plan(plans, &d->recipe, mode, &d->plan, err);
    return wf_plan_make(plans->device, plans->module, &d->recipe, mode, &d->plan, err);
}

wf_status wf_draft_plainly(wf_plan_choice *d, wf_error *err) {
    return follow_recipe(d, d->mode, err);
}

static bool take_outlook(const wf_plan_choice *d, wf_ambition ambition, wf_outlook *out) {
    const wf_plan_cache *plans = d->plans;
    *out = (wf_outlook){plans->device, plans->module, d->recipe, ambition,
                        .in_background = d->in_background};
    return wf_outlook_take(out, plans->lender);
}

// The schedule is remembered only once its code is in the cache.
static wf_status follow_outlook(wf_plan_choice *d, const wf_outlook *outlook, wf_error *err) {
    const wf_plan_cache *plans = d->plans;
    const wf_device_info *info = wf_device_describe(plans->device);
    d->recipe.schedule = outlook->forecast.schedule;
    WF_TRY(wf_draft_plainly(d, err));
    wf_wisdom_store_default(plans->device, plans->module, &d->recipe.schedule, outlook->seconds);
    d->foreseen = outlook->forecast.seconds_each * (info->on_host ? info->compute_units : 1);
    // Patience changes only a CPU's choices.
    d->revising_seconds = info->on_host ? fmax(outlook->seconds, usual_forecast) : 0;
    return WF_OK;
}

// A forecast is made only where a compile is due anyway, which takes far longer.
static wf_status draft_default(wf_plan_choice *d, wf_error *err) {
    const wf_plan_cache *plans = d->plans;
    const wf_placement *placement = plans->placement;
    double seconds = 0;
    bool known =
        wf_wisdom_recall_default(plans->device, plans->module, &d->recipe.schedule, &seconds);
    bool suits = wf_forecast_suits(&wf_device_describe(plans->device)->target, placement->events,
                                   placement->resident);
    d->revising_seconds = suits ? fmax(seconds, usual_forecast) : 0;
    wf_outlook outlook;
    bool fresh = false;
    if (suits && !known && d->mode == WF_COMPILE) {
        WF_TRY(follow_recipe(d, WF_ONLY_IF_CACHED, err));
        if (d->plan) return WF_OK;
        fresh = take_outlook(d, WF_FRUGAL, &outlook);
    }
    wf_status status = fresh ? follow_outlook(d, &outlook, err) : wf_draft_plainly(d, err);
    if (!(known || fresh) || status != WF_EDECLINED) return status;
    d->recipe.schedule = placement->schedule; // the forecast's may not suit longer lists
    return wf_draft_plainly(d, err);
}

// A winner may no longer suit the device.
wf_status wf_draft_best(wf_plan_choice *d, wf_error *err) {
    const wf_plan_cache *plans = d->plans;
    wf_recipe winner = d->recipe;
    d->remembered =
        plans->placement->tuning != WF_TUNING_OFF &&
        wf_wisdom_recall(plans->device, plans->module, plans->placement->events,
                         &winner.schedule) &&
        wf_plan_make(plans->device, plans->module, &winner, d->mode, &d->plan, NULL) == WF_OK;
    return d->remembered ? WF_OK : draft_default(d, err);
}

wf_status wf_draft_revision(wf_plan_choice *d, const wf_schedule *followed, wf_error *err) {
    wf_outlook outlook;
    if (!take_outlook(d, WF_PATIENT, &outlook)) return WF_OK;
    if (memcmp(&outlook.forecast.schedule, followed, sizeof *followed) != 0 &&
        outlook.seconds + outlook.forecast.compiling < d->affordable)
        return follow_outlook(d, &outlook, err);
    wf_wisdom_store_default(d->plans->device, d->plans->module, followed, outlook.seconds);
    return WF_OK;
}
