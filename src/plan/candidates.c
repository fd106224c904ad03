// candidates.c: builds plans on a real device, and believes none before it has matched the
// reference.
#include "plan/candidates.h"

#include <inttypes.h>
#include <string.h>

#include "data/kept.h"
#include "device/host.h"

// The proof grows 3, 15, 63, …: always odd, so that it ends inside a gang and inside a block.
enum { FIRST_PROOF = 3, LARGEST_PROOF = 65535 };
static const double proof_seconds = 0.01; // in the interpreter

static wf_status run_once(const wf_candidates *candidates, wf_plan *plan, const wf_chunk *chunk,
                          wf_digest *digest, double *seconds, uint64_t *suspect, wf_error *err) {
    wf_trial trial;
    wf_status status = wf_trial_open(&trial, candidates->module, plan, candidates->bindings, err);
    if (!status) status = wf_trial_run(&trial, chunk, seconds, err);
    if (!status) status = wf_trial_digest(&trial, digest, err);
    if (status == WF_EFAULT) *suspect = wf_queue_fault(trial.queue);
    wf_trial_close(&trial);
    return status;
}

static wf_status grow_proof(wf_candidates *candidates, const wf_chunk *sample, wf_plan *interpreter,
                            wf_kept *on_host, wf_error *err) {
    candidates->proof = *sample;
    double seconds = 0;
    for (int32_t events = FIRST_PROOF; events <= LARGEST_PROOF && seconds < proof_seconds;
         events = 4 * events + 3) {
        candidates->proof.events = events < sample->events ? events : sample->events;
        const wf_module *module = candidates->module;
        wf_kept_release(on_host);
        WF_TRY(wf_kept_copy(on_host, module->inputs, module->input_count, &candidates->proof, NULL,
                            err));
        WF_TRY(run_once(candidates, interpreter, &on_host->chunk, &candidates->digest, &seconds,
                        &candidates->suspect, err));
        if (events >= sample->events) break;
    }
    return WF_OK;
}

wf_status wf_candidates_prove(wf_candidates *candidates, const wf_chunk *sample, wf_error *err) {
    wf_device *reference;
    WF_TRY(wf_device_open("reference", &reference, err));
    wf_plan *interpreter = NULL;
    wf_kept on_host = {0};
    wf_status status = wf_plan_make(reference, candidates->module, &candidates->recipe, WF_COMPILE,
                                    &interpreter, err);
    if (!status) status = grow_proof(candidates, sample, interpreter, &on_host, err);
    wf_kept_release(&on_host);
    wf_plan_free(interpreter);
    wf_device_close(reference);
    return status;
}

wf_status wf_candidates_mismatch(const wf_candidates *candidates, const wf_plan *plan,
                                 const char *other, const wf_chunk *chunk, wf_error *err) {
    return wf_fail(err, WF_EINTERNAL,
                   "--device %s --schedule %s disagrees with %s on --events %" PRIu64 ":%" PRIu64
                   "; this is a bug in Warpfold or in the device's compiler",
                   wf_device_describe(candidates->device)->name, wf_plan_schedule(plan), other,
                   chunk->first_event, chunk->first_event + (uint64_t)chunk->events);
}

wf_status wf_candidates_verify(const wf_candidates *candidates, wf_plan *plan, wf_error *err) {
    wf_digest digest;
    double seconds;
    uint64_t suspect;
    wf_status status =
        run_once(candidates, plan, &candidates->proof, &digest, &seconds, &suspect, err);
    bool differs = status ? status == WF_EFAULT : strcmp(digest.text, candidates->digest.text) != 0;
    return differs
               ? wf_candidates_mismatch(candidates, plan, "the reference", &candidates->proof, err)
               : status;
}

static wf_recipe recipe_for(const wf_candidates *candidates, const wf_schedule *schedule) {
    wf_recipe recipe = candidates->recipe;
    recipe.schedule = *schedule;
    return recipe;
}

wf_status wf_candidates_complete(const wf_candidates *candidates, const wf_schedule *asked,
                                 wf_schedule *out, unsigned *traits, wf_error *err) {
    wf_recipe recipe = recipe_for(candidates, asked);
    wf_program program;
    wf_float_mode saved = wf_float_mode_enter(); // lowering folds constants
    wf_status status =
        wf_program_make(candidates->module, &wf_device_describe(candidates->device)->target,
                        &recipe, &program, err);
    wf_float_mode_leave(&saved);
    if (status) return status;
    *out = program.schedule;
    if (traits) *traits = program.traits;
    wf_program_release(&program);
    return WF_OK;
}

wf_status wf_candidates_compile(const wf_candidates *candidates, const wf_schedule *asked,
                                wf_plan **out, wf_schedule *made, wf_error *err) {
    wf_recipe recipe = recipe_for(candidates, asked);
    wf_status status =
        wf_plan_make(candidates->device, candidates->module, &recipe, WF_COMPILE, out, err);
    if (status) {
        wf_text spelt = {0};
        wf_schedule_print(asked, wf_device_describe(candidates->device)->target.dialect, &spelt);
        if (status == WF_EDEVICE && spelt.size)
            wf_error_prefix(err, "with --schedule %s: ", spelt.data);
        wf_text_release(&spelt);
        return status;
    }
    status = wf_schedule_parse(wf_plan_schedule(*out), made, err);
    if (status) wf_plan_free(*out);
    return status;
}
