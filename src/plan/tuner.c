// tuner.c: searches, ranks, remembers and studies.
#include "plan/tuner.h"

#include <string.h>

#include "plan/ordering.h"
#include "plan/stopwatch.h"
#include "plan/wisdom.h"

static wf_status space_of(const wf_rig *rig, const wf_contest *contest, const wf_forecast *forecast,
                          wf_search_space *out, wf_error *err) {
    wf_schedule completed;
    unsigned traits;
    WF_TRY(wf_rig_complete(rig, &contest->first->asked, &completed, &traits, err));
    wf_search_space_of(&wf_device_describe(rig->device)->target, traits, &rig->recipe.schedule,
                       &contest->first->made, out);
    wf_follow_hunches(out, forecast);
    return WF_OK;
}

// An earlier winner defends its place whatever the budget, so a short search loses nothing.
wf_status wf_tune_contest(const wf_rig *rig, wf_contest *contest, const wf_forecast *forecast,
                          uint64_t events, bool exhaustive, wf_search_space *space,
                          bool *remembered, wf_error *err) {
    WF_TRY(space_of(rig, contest, forecast, space, err));
    wf_schedule champion = {0};
    bool is_free = memcmp(&space->pinned, &champion, sizeof champion) == 0;
    if (is_free && wf_wisdom_recall(rig->device, rig->module, events, &champion))
        WF_TRY(wf_contest_seed(contest, &champion, err));
    WF_TRY((exhaustive ? wf_search_exhaustively : wf_search_nearby)(contest, space, err));
    *remembered =
        is_free && wf_wisdom_store(rig->device, rig->module, events, &contest->leader->asked);
    return WF_OK;
}

static const char *keep(wf_tuning *tuning, const char *text) {
    return wf_arena_copy(&tuning->arena, text, strlen(text));
}

static wf_status name_job(wf_tuning *tuning, const wf_tune_request *request, wf_error *err) {
    const wf_device_info *info = wf_device_describe(request->rig.device);
    tuning->kernel = keep(tuning, request->rig.module->name);
    tuning->device = keep(tuning, info->name);
    tuning->hardware = keep(tuning, info->description);
    tuning->pinned = wf_tuning_spell(tuning, &request->rig.recipe.schedule, info->target.dialect);
    tuning->events = request->events;
    tuning->exhaustive = request->exhaustive;
    bool named = tuning->kernel && tuning->device && tuning->hardware && tuning->pinned;
    return named ? WF_OK : wf_out_of_memory(err);
}

static wf_status search(const wf_tune_request *request, wf_contest *contest,
                        const wf_forecast *forecast, wf_tuning *tuning, wf_error *err) {
    const wf_rig *rig = &request->rig;
    wf_dialect dialect = wf_device_describe(rig->device)->target.dialect;
    wf_search_space space;
    WF_TRY(wf_tune_contest(rig, contest, forecast, request->events, request->exhaustive, &space,
                           &tuning->remembered, err));
    tuning->seconds = contest->lab->now(contest->lab) - contest->start;
    tuning->combinations = wf_search_space_size(&space);
    WF_TRY(wf_tuning_rank(tuning, contest, dialect, err));
    if (request->study) WF_TRY(wf_tuning_study(tuning, contest, &space, dialect, err));
    wf_error why;
    if (!wf_contest_first_failure(contest, &why)) return WF_OK;
    tuning->failure = keep(tuning, why.message);
    return tuning->failure ? WF_OK : wf_out_of_memory(err);
}

wf_status wf_tune(const wf_tune_request *request, wf_tuning *out, uint64_t *suspect,
                  wf_error *err) {
    WF_TRY(name_job(out, request, err));
    wf_stopwatch watch = {.lab = {.builders = request->threads, .cancelled = request->cancelled},
                          .rig = request->rig,
                          .threads = request->threads};
    // A run that is given a schedule follows no forecast.
    const wf_schedule *pinned = &request->rig.recipe.schedule;
    bool is_free = memcmp(pinned, &(wf_schedule){0}, sizeof *pinned) == 0;
    wf_forecast forecast;
    wf_rig_forecast(&request->rig, request->sample, request->events,
                    is_free ? WF_PATIENT : WF_SCORES_ONLY, request->cancelled, &forecast);
    wf_contest contest = {0};
    wf_status status = wf_stopwatch_open(&watch, request->sample, err);
    if (!status)
        status = wf_contest_open(&contest, &watch.lab, &forecast.schedule, request->budget, err);
    if (!status) status = search(request, &contest, &forecast, out, err);
    out->timed_events = (uint64_t)watch.timed;
    out->verified_events = (uint64_t)watch.rig.proof.events;
    *suspect = watch.rig.suspect;
    wf_contest_close(&contest);
    wf_stopwatch_close(&watch);
    return status;
}
