// trial.c: runs a chunk for its time and its digest.
#include "plan/trial.h"

wf_status wf_trial_open(wf_trial *trial, const wf_module *module, wf_plan *plan,
                        const wf_bindings *bindings, wf_error *err) {
    *trial = (wf_trial){.intake.module = module};
    return wf_queue_open(plan, bindings, &trial->queue, err);
}

void wf_trial_close(wf_trial *trial) {
    wf_queue_close(trial->queue);
    wf_intake_release(&trial->intake);
}

wf_status wf_trial_run(wf_trial *trial, const wf_chunk *chunk, double *seconds, wf_error *err) {
    double start = wf_now();
    WF_TRY(wf_intake_submit(&trial->intake, trial->queue, chunk, err));
    WF_TRY(wf_queue_wait(trial->queue, err));
    *seconds = wf_now() - start;
    return WF_OK;
}

wf_status wf_trial_digest(wf_trial *trial, wf_digest *out, wf_error *err) {
    const wf_module *module = trial->intake.module;
    wf_tally *tally;
    WF_TRY(wf_tally_new(module->outputs, module->output_count, &tally, err));
    wf_status status = wf_intake_combine(&trial->intake, trial->queue, tally, err);
    if (!status) wf_tally_digest(tally, out->text);
    wf_tally_free(tally);
    return status;
}
