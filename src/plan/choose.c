// choose.c: looks for a plan's schedule where that is cheapest, and has the plan made.
#include <math.h>
#include <string.h>

#include "plan/preview.h"
#include "plan/slots.h"
#include "plan/wisdom.h"

enum { SAMPLE_BYTES = 4 << 20 };

// A job with this much left outlasts the slower compile that a patient forecast may choose.
static const double seconds_for_patience = 10;

static wf_recipe recipe_of(const wf_plan_order *order, const wf_schedule *schedule) {
    return (wf_recipe){.schedule = *schedule,
                       .max_steps = order->cache->placement->max_steps,
                       .longest = WF_SHORTEST_LONGEST << order->size};
}

static wf_status follow(const wf_plan_order *order, const wf_schedule *schedule,
                        wf_compile_mode mode, wf_plan_slot *out, wf_error *err) {
    const wf_plan_cache *cache = order->cache;
    wf_recipe recipe = recipe_of(order, schedule);
    out->schedule = *schedule;
    return wf_plan_make(cache->device, cache->module, &recipe, mode, &out->ready.plan, err);
}

// Nothing is cheaper than code for the usual rules that is in the cache already.
wf_status wf_choose_cheap(const wf_plan_order *order, wf_plan_slot *out, wf_error *err) {
    follow(order, &order->cache->placement->schedule, WF_ONLY_IF_CACHED, out, NULL);
    if (out->ready.plan) return WF_OK;
    int lanes = wf_isa_lanes(wf_device_describe(order->cache->device)->target.isa);
    wf_schedule cheap = {.lanes = lanes, .effort = 1, .inlining = 1};
    return follow(order, &cheap, order->mode, out, err);
}

static bool forecast(const wf_plan_order *order, wf_forecast *out) {
    wf_plan_cache *cache = order->cache;
    if (!wf_workload_borrow(cache)) return false;
    wf_preview preview = {.module = cache->module,
                          .workload = cache->workload,
                          .device = cache->device,
                          .recipe = recipe_of(order, &cache->placement->schedule),
                          .most_events = WF_FORECAST_EVENTS,
                          .most_bytes = SAMPLE_BYTES,
                          .most_seconds = INFINITY,
                          .ambition = order->left > seconds_for_patience ? WF_PATIENT : WF_FRUGAL,
                          .cancelled =
                              order->in_background ? &cache->ended : cache->placement->cancelled};
    wf_preview_take(&preview, NULL); // the run itself reports any trouble
    wf_preview_release(&preview);
    wf_workload_return(cache);
    *out = preview.forecast;
    return preview.has_forecast;
}

// A forecast is made once, and remembered when its code is in the cache.
static wf_status follow_forecast(const wf_plan_order *order, wf_plan_slot *out, wf_error *err) {
    const wf_plan_cache *cache = order->cache;
    const wf_placement *placement = cache->placement;
    const wf_device_info *info = wf_device_describe(cache->device);
    wf_forecast made = {.schedule = placement->schedule};
    bool known = wf_wisdom_recall_default(cache->device, cache->module, &made.schedule);
    bool wanted = !known && !cache->module->is_direct &&
                  wf_forecast_suits(&info->target, placement->events, placement->holder);
    if (wanted && order->mode == WF_ONLY_IF_CACHED) return WF_OK;
    bool fresh = wanted && forecast(order, &made);
    wf_status status = follow(order, known || fresh ? &made.schedule : &placement->schedule,
                              order->mode, out, err);
    if ((known || fresh) && status == WF_EDECLINED) // it may not suit longer lists
        return follow(order, &placement->schedule, order->mode, out, err);
    if (status || !fresh) return status;
    wf_wisdom_store_default(cache->device, cache->module, &made.schedule);
    out->ready.foreseen = made.seconds_each * (info->on_host ? info->compute_units : 1);
    return WF_OK;
}

static bool recall_winner(const wf_plan_cache *cache, wf_schedule *out) {
    uint64_t points = cache->placement->most_points;
    return (points && wf_wisdom_recall(cache->device, cache->module, points, out)) ||
           wf_wisdom_recall(cache->device, cache->module, cache->placement->events, out);
}

// The user's schedule, or else the winner of a search if it still suits the device, or else a
// forecast, or else the usual rules.
wf_status wf_choose_best(const wf_plan_order *order, wf_plan_slot *out, wf_error *err) {
    const wf_plan_cache *cache = order->cache;
    const wf_placement *placement = cache->placement;
    if (placement->scheduled || strcmp(cache->name, "reference") == 0)
        return follow(order, &placement->schedule, order->mode, out, err);
    wf_recipe winner = recipe_of(order, &placement->schedule);
    out->remembered =
        placement->tuning != WF_TUNING_OFF && recall_winner(cache, &winner.schedule) &&
        !wf_plan_make(cache->device, cache->module, &winner, order->mode, &out->ready.plan, NULL);
    return out->remembered ? WF_OK : follow_forecast(order, out, err);
}
