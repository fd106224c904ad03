// tuner.c: searches, ranks, remembers and studies.
#include "tune/tuner.h"

#include <string.h>

#include "tune/stopwatch.h"
#include "tune/wisdom.h"

wf_status wf_space_of_rig(const wf_rig *rig, const wf_contest *contest, wf_search_space *out,
                          wf_error *err) {
    wf_schedule completed;
    unsigned traits;
    WF_TRY(wf_rig_complete(rig, &contest->first->asked, &completed, &traits, err));
    wf_search_space_of(&wf_device_describe(rig->device)->target, traits, &contest->first->asked,
                       &contest->first->made, out);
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

static wf_status search(const wf_tune_request *request, wf_contest *contest, wf_tuning *tuning,
                        wf_error *err) {
    const wf_rig *rig = &request->rig;
    wf_dialect dialect = wf_device_describe(rig->device)->target.dialect;
    wf_search_space space;
    WF_TRY(wf_space_of_rig(rig, contest, &space, err));
    tuning->combinations = wf_search_space_size(&space);

    // An earlier winner defends its place whatever the budget, so a short search loses nothing.
    wf_schedule champion;
    bool is_free = !*tuning->pinned;
    if (is_free && wf_wisdom_recall(rig->device, rig->module, request->events, &champion))
        WF_TRY(wf_contest_seed(contest, &champion, err));
    WF_TRY((request->exhaustive ? wf_search_exhaustively : wf_search_nearby)(contest, &space, err));
    tuning->seconds = contest->lab->now(contest->lab) - contest->start;
    WF_TRY(wf_tuning_rank(tuning, contest, dialect, err));
    tuning->remembered = is_free && wf_wisdom_store(rig->device, rig->module, request->events,
                                                    &contest->leader->asked);
    return request->study ? wf_tuning_study(tuning, contest, &space, dialect, err) : WF_OK;
}

wf_status wf_tune(const wf_tune_request *request, wf_tuning *out, uint64_t *suspect,
                  wf_error *err) {
    WF_TRY(name_job(out, request, err));
    wf_stopwatch watch = {.lab = {request->threads, request->cancelled},
                          .rig = request->rig,
                          .threads = request->threads};
    wf_contest contest = {0};
    wf_status status = wf_stopwatch_open(&watch, request->sample, err);
    if (!status)
        status = wf_contest_open(&contest, &watch.lab, &request->rig.recipe.schedule,
                                 request->budget, err);
    if (!status) status = search(request, &contest, out, err);
    out->timed_events = (uint64_t)watch.timed;
    out->verified_events = (uint64_t)watch.rig.proof.events;
    *suspect = watch.rig.suspect;
    wf_contest_close(&contest);
    wf_stopwatch_close(&watch);
    return status;
}
