// tuner.c: searches, ranks, remembers and studies.
#include "plan/tuner.h"

#include <string.h>

#include "plan/ordering.h"
#include "plan/stopwatch.h"
#include "plan/wisdom.h"

static wf_status space_of(const wf_candidates *candidates, const wf_race *race,
                          const wf_forecast *forecast, wf_search_space *out, wf_error *err) {
    wf_schedule completed;
    unsigned traits;
    WF_TRY(wf_candidates_complete(candidates, &race->first->asked, &completed, &traits, err));
    wf_search_space_of(&wf_device_describe(candidates->device)->target, traits,
                       &candidates->recipe.schedule, &race->first->made, out);
    wf_order_search(out, forecast);
    return WF_OK;
}

// An earlier winner defends its place whatever the budget, so a short search loses nothing.
wf_status wf_tune_race(const wf_candidates *candidates, wf_race *race, const wf_forecast *forecast,
                       uint64_t events, bool exhaustive, wf_search_space *space, bool *remembered,
                       wf_error *err) {
    WF_TRY(space_of(candidates, race, forecast, space, err));
    wf_schedule champion = {0};
    bool is_free = memcmp(&space->pinned, &champion, sizeof champion) == 0;
    if (is_free && wf_wisdom_recall(candidates->device, candidates->module, events, &champion))
        WF_TRY(wf_race_seed(race, &champion, err));
    WF_TRY((exhaustive ? wf_search_exhaustively : wf_search_nearby)(race, space, err));
    *remembered = is_free && wf_wisdom_store(candidates->device, candidates->module, events,
                                             &race->leader->asked);
    return WF_OK;
}

static const char *keep(wf_tuning *tuning, const char *text) {
    return wf_arena_copy(&tuning->arena, text, strlen(text));
}

static wf_status name_job(wf_tuning *tuning, const wf_tune_request *request, wf_error *err) {
    const wf_device_info *info = wf_device_describe(request->candidates.device);
    tuning->kernel = keep(tuning, request->candidates.module->name);
    tuning->device = keep(tuning, info->name);
    tuning->hardware = keep(tuning, info->description);
    tuning->pinned =
        wf_tuning_spell(tuning, &request->candidates.recipe.schedule, info->target.dialect);
    tuning->events = request->events;
    tuning->exhaustive = request->exhaustive;
    bool named = tuning->kernel && tuning->device && tuning->hardware && tuning->pinned;
    return named ? WF_OK : wf_out_of_memory(err);
}

static wf_status search(const wf_tune_request *request, wf_race *race, const wf_forecast *forecast,
                        wf_tuning *tuning, wf_error *err) {
    const wf_candidates *candidates = &request->candidates;
    wf_dialect dialect = wf_device_describe(candidates->device)->target.dialect;
    wf_search_space space;
    WF_TRY(wf_tune_race(candidates, race, forecast, request->events, request->exhaustive, &space,
                        &tuning->remembered, err));
    tuning->seconds = race->lab->now(race->lab) - race->start;
    tuning->combinations = wf_search_space_size(&space);
    WF_TRY(wf_tuning_rank(tuning, race, dialect, err));
    if (request->study) WF_TRY(wf_tuning_study(tuning, race, &space, dialect, err));
    wf_error why;
    if (!wf_race_first_failure(race, &why)) return WF_OK;
    tuning->failure = keep(tuning, why.message);
    return tuning->failure ? WF_OK : wf_out_of_memory(err);
}

wf_status wf_tune(const wf_tune_request *request, const wf_preview *preview, wf_tuning *out,
                  uint64_t *suspect, wf_error *err) {
    WF_TRY(name_job(out, request, err));
    wf_stopwatch watch = {.lab = {.builders = request->threads, .cancelled = request->cancelled},
                          .candidates = request->candidates,
                          .threads = request->threads};
    const wf_forecast *forecast = &preview->forecast;
    wf_race race = {0};
    wf_status status = wf_stopwatch_open(&watch, &preview->sample.chunk, err);
    if (!status)
        status = wf_race_open(&race, &watch.lab, &forecast->schedule, request->budget, err);
    if (!status) status = search(request, &race, forecast, out, err);
    out->timed_events = (uint64_t)watch.timed;
    out->verified_events = (uint64_t)watch.candidates.proof.events;
    *suspect = watch.candidates.suspect;
    wf_race_close(&race);
    wf_stopwatch_close(&watch);
    return status;
}
