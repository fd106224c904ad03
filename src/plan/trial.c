// trial.c: runs a chunk for its time and its digest.
#include "plan/trial.h"

#include <xxhash.h>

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
    trial->chunk = *chunk;
    WF_TRY(wf_intake_start(&trial->intake, err));
    double start = wf_now();
    WF_TRY(wf_intake_submit(&trial->intake, trial->queue, chunk, err));
    WF_TRY(wf_queue_wait(trial->queue, err));
    *seconds = wf_now() - start;
    return WF_OK;
}

// Rows are hashed before they are stored, so their digest alone would not show one out of place.
static wf_status hash_columns(wf_trial *trial, wf_tally *into, wf_error *err) {
    wf_intake *in = &trial->intake;
    WF_TRY(wf_intake_start(in, err));
    for (int i = 0; i < in->module->output_count; i++) in->rows[i].unwanted = false;
    WF_TRY(wf_intake_submit(in, trial->queue, &trial->chunk, err));
    for (int i = 0; i < in->module->output_count; i++)
        for (int k = 0; in->rows[i].count && k < in->rows[i].array_count; k++) {
            const wf_row_array *array = &in->rows[i].arrays[k];
            wf_tally_add_rows(into, i, 0, XXH3_64bits(array->buffer.bytes, array->added));
        }
    return WF_OK;
}

wf_status wf_trial_digest(wf_trial *trial, wf_digest *out, wf_error *err) {
    const wf_module *module = trial->intake.module;
    wf_tally *tally;
    WF_TRY(wf_tally_new(module->outputs, module->output_count, &tally, err));
    wf_status status = trial->intake.rows ? hash_columns(trial, tally, err) : WF_OK;
    if (!status) status = wf_intake_combine(&trial->intake, trial->queue, tally, err);
    if (!status) wf_tally_digest(tally, out->text);
    wf_tally_free(tally);
    return status;
}
